import type { Cancel, Clock } from '../../model/clock.ts';

export const TICK_MS = 250;
export const HEARTBEAT_MS = 500;
/** Two heartbeats are overdue: polling and a relay are tried, so that one is in place before the peer is silent. */
export const QUIET_MS = 1250;
/** From here on the rules for a silent peer apply. */
export const SILENT_MS = 2000;
export const MISSED_ATTEMPTS = 3;
/** A peer that keeps saying that it is starting is believed for this many timeouts in all. */
export const STARTING_TIMEOUTS = 3;
export const POLL_TIMEOUT_MS = 1000;

/** The most that one gap between two ticks can count for. */
const LONGEST_GAP_MS = 2 * TICK_MS;

/**
 * Time during which this process was running, and so could have heard a peer. It stands still while we are stopped or
 * busy, so our own pause is never taken for a peer's silence. It starts at 0.
 */
export class AwakeClock implements Clock {
  readonly #clock: Clock;
  #counted = 0;
  #tickedAt: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#tickedAt = clock.now();
  }

  now(): number {
    return this.#counted + Math.min(this.#clock.now() - this.#tickedAt, LONGEST_GAP_MS);
  }

  after(ms: number, callback: () => void): Cancel {
    return this.#clock.after(ms, callback);
  }

  /** To be called every TICK_MS. */
  tick(): void {
    this.#counted = this.now();
    this.#tickedAt = this.#clock.now();
  }
}
