import { BURST_POLL_MS } from '../core/reconciler/bursts.ts';
import { type Log, messageOf } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import type { Clock } from '../model/time.ts';
import { sleep, Wakeup } from '../runtime/waits.ts';
import { type ContentSources, Contents } from './contents.ts';
import type { SnapshotFile } from './file.ts';

const ROUTES_PER_TURN = 100;
/** After a write it rests for this long, and for so many times as long as the write took. */
const REST = { leastMs: 100, times: 4 };
const RETRY_MS = 5000;
/** While nothing changes, it is written this often, so that its age stays true. */
const REFRESH_MS = 600_000;
/** What is remembered of a route that was absent at the start waits this long: its file may only be broken. */
const CARRY_MS = 86_400_000;

type SnapshotKeeperOptions = ContentSources & {
  readonly file: SnapshotFile;
  readonly carried: readonly KubeObject[];
  /** For how long the objects have not been known to be true. */
  readonly staleMs: () => number;
  readonly clock: Clock;
  readonly log: Log;
};

/** Keeps the file equal to what the leader would store. No answer waits for it, and no fault of the disk leaves it. */
export class SnapshotKeeper {
  /** Why the last write failed. */
  error: string | undefined;
  /** The `at` of the last one written. */
  at: number | undefined;
  readonly #options: SnapshotKeeperOptions;
  readonly #wakeup: Wakeup;
  readonly #contents: Contents;
  #unsaved = true;

  constructor(options: SnapshotKeeperOptions) {
    this.#options = options;
    this.#wakeup = new Wakeup(options.clock);
    this.#contents = new Contents(options, options.carried, () => this.#wakeup.ring());
  }

  /** Writes once more when the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const { view, clock } = this.#options;
    const cancel = clock.after(CARRY_MS, () => this.#contents.dropAbsent());
    while (!signal.aborted) {
      const began = clock.now();
      await this.#save(REFRESH_MS);
      await sleep(clock, this.error ? RETRY_MS : Math.max(REST.leastMs, REST.times * (clock.now() - began)), signal);
      if (!this.error && this.#contents.waiting === 0) await this.#wakeup.sleep(REFRESH_MS / 10, signal);
      while (view.inBurst && !signal.aborted) await sleep(clock, BURST_POLL_MS, signal);
    }
    cancel();
    await this.#save(0);
  }

  async #save(toleratedMs: number): Promise<void> {
    const { file, staleMs, clock, log } = this.#options;
    const at = clock.now() - staleMs();
    for (let left = this.#contents.waiting; left > 0; left -= ROUTES_PER_TURN) {
      if (this.#contents.render(ROUTES_PER_TURN)) this.#unsaved = true;
      await new Promise<void>((resolve) => clock.after(0, resolve));
    }
    if (!this.#unsaved && at - (this.at ?? 0) <= toleratedMs) return;
    try {
      await file.write(at, this.#contents.lines());
      if (this.error) log.info({ file: file.path }, 'the snapshot is written again');
      [this.at, this.error, this.#unsaved] = [at, undefined, false];
    } catch (error) {
      const message = `${file.path} cannot be written, so a restart will find an old snapshot or none: ${messageOf(error)}`;
      if (!this.error) log.error({ reason: 'SnapshotNotWritten' }, message);
      this.error = message;
    }
  }
}
