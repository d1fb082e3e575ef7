import type { Cancel, Clock } from '../model/time.ts';

/** A host may be withdrawn before it is ever followed. A large snapshot may take longer, as long as it advances. */
const LONGEST_PAUSE_MS = 10_000;

/**
 * Passes on whether we are unsure. The snapshot that ends the doubt brings hosts that have no answer yet, and they would
 * get NXDOMAIN meanwhile, so "sure" waits until each is followed.
 */
export class UnsureGate {
  readonly #clock: Clock;
  readonly #report: (unsure: boolean) => void;
  #awaited = new Set<string>();
  #cancel: Cancel | undefined;
  #reported: boolean | undefined;

  constructor(clock: Clock, report: (unsure: boolean) => void) {
    this.#clock = clock;
    this.#report = report;
  }

  set(unsure: boolean, unfollowed: Iterable<string> = []): void {
    this.close();
    this.#awaited = new Set(unsure ? [] : unfollowed);
    if (this.#awaited.size > 0) this.#sureAfter(LONGEST_PAUSE_MS);
    else if (unsure !== this.#reported) {
      this.#reported = unsure;
      this.#report(unsure);
    }
  }

  followed(host: string): void {
    // The last one's answer is set later in the same turn.
    if (this.#awaited.delete(host)) this.#sureAfter(this.#awaited.size > 0 ? LONGEST_PAUSE_MS : 0);
  }

  close(): void {
    this.#cancel?.();
    this.#awaited.clear();
  }

  #sureAfter(ms: number): void {
    this.#cancel?.();
    this.#cancel = this.#clock.after(ms, () => this.set(false));
  }
}
