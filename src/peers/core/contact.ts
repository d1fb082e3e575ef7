import type { Clock } from '../../model/time.ts';
import type { Peer } from './peer.ts';
import { TIMING } from './timing.ts';

/** For how long this cluster and a majority of the fleet have heard each other, by what the peers' heartbeats say. */
export class MajorityContact {
  readonly #tag: string;
  readonly #awake: Clock;
  readonly #wall: Clock;
  #since: number | undefined;
  #reviewedAt = Number.NEGATIVE_INFINITY;

  constructor(tag: string, awake: Clock, wall: Clock) {
    this.#tag = tag;
    this.#awake = awake;
    this.#wall = wall;
  }

  /** By the wall clock. A pause of this process is a break, since the peers heard nothing meanwhile. */
  get since(): number | undefined {
    return this.#wall.now() - this.#reviewedAt < TIMING.silentMs ? this.#since : undefined;
  }

  /** To be called at each tick. Of two members, neither can tell which was cut off. */
  review(peers: ReadonlyMap<string, Peer>): void {
    let members = 1;
    for (const { link } of peers.values()) {
      const sighting = link?.sighted(this.#tag);
      if (sighting?.linked && this.#awake.now() - sighting.at < TIMING.silentMs) members++;
    }
    const isMajority = peers.size >= 2 && 2 * members > peers.size + 1;
    this.#since = isMajority ? (this.since ?? this.#wall.now()) : undefined;
    this.#reviewedAt = this.#wall.now();
  }
}
