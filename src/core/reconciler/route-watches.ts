import type { ProbeResult, ProbeTarget, Resolution, Watch } from '../../model/ports.ts';
import type { Cancel } from '../../model/time.ts';
import type { ReconcilerOptions } from './options.ts';

/** What one evaluation of a route follows outside the cache: lookups, probes and the time. */
export class RouteWatches {
  readonly #options: Pick<ReconcilerOptions, 'clock' | 'prober' | 'resolver'>;
  readonly #wake: (host?: string) => void;
  readonly #lookups: Watch<Resolution>[] = [];
  readonly #probes: Watch<ProbeResult>[] = [];
  #probed: { readonly host: string; readonly wake: () => void } | undefined;
  #alarm: { readonly time: number; readonly cancel: Cancel } | undefined;

  /** `wake` is given a host when only its probes have changed. */
  constructor(options: Pick<ReconcilerOptions, 'clock' | 'prober' | 'resolver'>, wake: (host?: string) => void) {
    this.#options = options;
    this.#wake = wake;
  }

  get isEmpty(): boolean {
    return this.#lookups.length + this.#probes.length === 0 && !this.#alarm;
  }

  /** Whether a first probe or first lookup is still out. */
  get isWaiting(): boolean {
    return [...this.#lookups, ...this.#probes].some((watch) => watch.current().state === 'pending');
  }

  resolve(hostname: string): Resolution {
    const watch = this.#options.resolver.watch(hostname, () => this.#wake());
    this.#lookups.push(watch);
    return watch.current();
  }

  probe(target: ProbeTarget): ProbeResult {
    const { host } = target;
    if (this.#probed?.host !== host) this.#probed = { host, wake: this.#wake.bind(undefined, host) };
    const watch = this.#options.prober.watch(target, this.#probed.wake);
    this.#probes.push(watch);
    return watch.current();
  }

  /** Takes the place of a probe that was failing, and whose headers a restart has lost. */
  stillFailing(): ProbeResult {
    const result = { state: 'failing', detail: 'it failed before a restart, and the probe cannot be sent' } as const;
    this.#probes.push({ current: () => result, stop() {} });
    return result;
  }

  /** By the order in which they were asked for. */
  probeResult(index: number): ProbeResult {
    return this.#probes[index]?.current() ?? { state: 'pending' };
  }

  wakeAt(time: number): void {
    if (this.#alarm && this.#alarm.time <= time) return;
    const { clock } = this.#options;
    this.#alarm?.cancel();
    this.#alarm = { time, cancel: clock.after(Math.max(1, time - clock.now()), () => this.#wake()) };
  }

  stop(): void {
    for (const watch of this.#lookups) watch.stop();
    for (const watch of this.#probes) watch.stop();
    this.#alarm?.cancel();
  }
}
