import type { HostPort } from '../../model/addresses.ts';
import type { Cancel } from '../../model/time.ts';
import type { FleetPorts } from './ports.ts';
import { FAST_TIMING, TIMING } from './timing.ts';

type KnockerOptions = Pick<FleetPorts, 'zones' | 'clock' | 'ask'> & {
  /** Empty while no knock is wanted. */
  addresses(): readonly HostPort[];
  /** Called in place of the fleet's tick, which is too coarse, while the replies are overdue. */
  onOverdue(): void;
};

/**
 * A second witness beside the link: a steady stream of DNS queries, which every release answers. Any reply shows that
 * the site is there, and nothing more. So a lack of them can hasten a verdict, and no reply can put one off.
 */
export class Knocker {
  readonly #options: KnockerOptions;
  #repliedAt = Number.NEGATIVE_INFINITY;
  #repliedBy: HostPort | undefined;
  #turn = 0;
  #cancel: Cancel;

  constructor(options: KnockerOptions) {
    this.#options = options;
    this.#cancel = options.clock.after(FAST_TIMING.knockMs, () => this.#knock());
  }

  /**
   * How long there has been no sign of the site, which was last heard in another way at `aliveAt`. It is 0 if the
   * replies ended well before that, as behind a firewall: their lack then says nothing.
   */
  goneMs(aliveAt: number): number {
    if (aliveAt - this.#repliedAt > TIMING.sameMomentMs) return 0;
    return this.#options.clock.now() - Math.max(aliveAt, this.#repliedAt);
  }

  stop(): void {
    this.#cancel();
  }

  #knock(): void {
    const { clock, zones, ask, addresses, onOverdue } = this.#options;
    this.#cancel = clock.after(FAST_TIMING.knockMs, () => this.#knock());
    const [choices, [zone]] = [addresses(), zones];
    if (choices.length === 0 || !zone) return;
    const waitedMs = clock.now() - this.#repliedAt;
    const kept = waitedMs < 2 * FAST_TIMING.knockMs ? this.#repliedBy : undefined;
    const server = kept ?? (choices[this.#turn++ % choices.length] as HostPort);
    ask(server, zone.name, 'A', ({ type }) => {
      if (type !== 'answer' && type !== 'rejected') return;
      this.#repliedAt = clock.now();
      this.#repliedBy = server;
    });
    if (waitedMs >= FAST_TIMING.probeMs && waitedMs < TIMING.silentMs) onOverdue();
  }
}
