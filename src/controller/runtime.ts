import { once } from 'node:events';
import type { ObjectStore } from '../kube/store/store.ts';
import type { Mapper } from '../mappers/mapper.ts';
import type { HoldRecord } from '../model/hold.ts';
import type { Log } from '../model/log.ts';
import type { Store } from '../model/object.ts';
import type { Clock } from '../model/time.ts';
import type { Settings } from '../runtime/settings/settings.ts';
import { pause } from '../runtime/waits.ts';

/** What every part of one running controller shares. */
export type Runtime = Pick<Lifecycle, 'fail' | 'defer'> & {
  readonly settings: Settings;
  readonly mappers: readonly Mapper[];
  readonly store: ObjectStore;
  readonly clock: Clock;
  readonly log: Log;
  /** False inside another program, which we must never tune or end. */
  readonly ownsProcess: boolean;
  /** Aborts when the controller stops answering, after the shutdown delay. */
  readonly signal: AbortSignal;
};

/** For the parts that answers come from. Their objects may be a snapshot's. */
export type ReadingRuntime = Omit<Runtime, 'store'> & {
  readonly store: Store;
  readonly restoredHolds?: (host: string) => HoldRecord | undefined;
  readonly isLeader?: () => boolean;
};

/** The order in which a controller stops: unready, then the Lease, then after the delay everything else. */
export class Lifecycle {
  readonly #stopping = new AbortController();
  readonly #closing = new AbortController();
  /** Aborts when a stop is asked for. The replica is unready from then on, but still answers. */
  readonly stopping: AbortSignal = this.#stopping.signal;
  /** Aborts when it answers no more. */
  readonly closing: AbortSignal = this.#closing.signal;
  readonly #closers: (() => unknown)[] = [];
  #failure: { readonly error: unknown } | undefined;

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  readonly stop = (): void => this.#stopping.abort();

  /** Stops the controller at once: it can no longer do its job. */
  readonly fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.#stopping.abort();
    this.#closing.abort();
  };

  /** Registers something to close at the end. The last one registered is closed first. */
  readonly defer = (close: () => unknown): void => {
    this.#closers.push(close);
  };

  /** Waits for a stop and carries it out. Rejects with the failure, if one was the cause. */
  async finish(delayMs: () => number): Promise<void> {
    if (!this.stopping.aborted) await once(this.stopping, 'abort');
    await pause(delayMs(), this.closing);
    this.#closing.abort();
    for (const close of this.#closers.toReversed()) await close();
    if (this.#failure) throw this.#failure.error;
  }
}
