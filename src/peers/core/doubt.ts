import type { Link } from './link.ts';
import { TIMING } from './timing.ts';

/**
 * Whether a peer may hold hosts that we have not been told of. Only a link, ours or a relay's, can name them. A refusal
 * outlasts the peer's silence, since the usual cure for one is to restart that peer with other settings.
 */
export class Doubt {
  unsure = true;
  readonly #link: Pick<Link, 'refusedAt' | 'failedSince'>;
  /** When the doubt began: at our start, or with the first refusal since `#clearedAt`. */
  #since: number | undefined;
  #refused = false;
  /** When it last named its hosts, or was up with no link to name them on. */
  #clearedAt: number;
  /** Since when it has been heard, without a break, in a way that names no hosts. */
  #polledSince: number | undefined;

  constructor(link: Pick<Link, 'refusedAt' | 'failedSince'>, now: number) {
    this.#link = link;
    this.#since = this.#clearedAt = now;
  }

  /** `complete` is undefined while the peer is not heard, and otherwise says whether all its hosts are known. */
  review(now: number, complete: boolean | undefined): void {
    this.#polledSince = complete === false ? (this.#polledSince ?? now) : undefined;
    if (!this.#refused && this.#link.refusedAt >= this.#clearedAt) {
      this.#refused = true;
      this.#since = now;
    }
    if (complete || this.#hasNoLink(now)) {
      this.#refused = false;
      this.#since = undefined;
      this.#clearedAt = now;
    }
    this.unsure = this.#since !== undefined && now - this.#since < TIMING.unsureMs;
  }

  #hasNoLink(now: number): boolean {
    if (this.#polledSince === undefined || !this.#link.failedSince(this.#polledSince)) return false;
    return !this.#refused || now - Math.max(this.#polledSince, this.#link.refusedAt) >= TIMING.refusalMs;
  }
}
