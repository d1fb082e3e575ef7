import type { Link } from './link.ts';
import { TIMING } from './timing.ts';

type LinkNews = Pick<Link, 'refusedAt' | 'startingAt' | 'failedSince'>;

/**
 * Whether a peer may hold hosts that we have not been told of. Only a link, ours or a relay's, can name them. A refusal
 * outlasts the peer's silence, since the usual cure for one is to restart that peer with other settings.
 */
export class Doubt {
  unsure = true;
  readonly #link: LinkNews;
  readonly #startedAt: number;
  /** When it last named its hosts, or was up with no link to name them on. */
  #clearedAt: number | undefined;
  /** Its first refusal since it named its hosts. A later one does not prolong the doubt. */
  #refusedSince: number | undefined;
  /** Since when it has been heard, without a break, in a way that names no hosts. */
  #polledSince: number | undefined;

  constructor(link: LinkNews, now: number) {
    this.#link = link;
    this.#startedAt = now;
  }

  /** `complete` is undefined while the peer is not heard, and otherwise says whether all its hosts are known. */
  review(now: number, complete: boolean | undefined): void {
    this.#polledSince = complete === false ? (this.#polledSince ?? now) : undefined;
    if (complete || this.#hasNoLink(now)) this.#clearedAt = now;
    if (complete) this.#refusedSince = undefined;
    const refused = !complete && this.#link.refusedAt >= (this.#clearedAt ?? this.#startedAt);
    if (refused) this.#refusedSince ??= now;
    const since = refused ? this.#refusedSince : this.#clearedAt === undefined ? this.#startedAt : undefined;
    this.unsure = since !== undefined && now - since < TIMING.unsureMs;
  }

  #hasNoLink(now: number): boolean {
    const { refusedAt, startingAt } = this.#link;
    if (this.#polledSince === undefined || !this.#link.failedSince(this.#polledSince)) return false;
    const refusingUntil = this.#refusedSince === undefined ? refusedAt : Math.max(refusedAt, this.#polledSince);
    return now - Math.max(refusingUntil, startingAt) >= TIMING.refusalMs;
  }
}
