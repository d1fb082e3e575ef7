import { type Hold, type HoldMark, MAX_SERIAL } from '../../model/hold.ts';
import type { Clock } from '../../model/time.ts';
import { isSamePair } from './merge.ts';

/** Holds that are placed within this time are the same objects. Nobody can give a failback in between. */
const SHARED_MS = 20;
/** The replicas of a cluster see one failure within this time of each other. */
const TWIN_MS = 30_000;

/** Makes this replica's holds. Serials go by the clock, so that they also rise in a cluster that has lost its memory. */
export class Placer {
  readonly #tag: string;
  readonly #clock: Clock;
  /** Each hold that this replica placed, with the highest serial of an earlier hold that it replaced on any host. */
  readonly #replaced = new WeakMap<Hold, number>();
  #batch: { readonly serial: number; readonly at: number; readonly holds: Hold[] } | undefined;
  #highest = 0;

  constructor(tag: string, clock: Clock) {
    this.#tag = tag;
    this.#clock = clock;
  }

  /** The same object for as long as like holds are the same objects. */
  get openBatch(): object | undefined {
    return this.#batch && Math.abs(this.#clock.now() - this.#batch.at) <= SHARED_MS ? this.#batch : undefined;
  }

  /** Later holds get a higher serial than these. */
  outbid(marks: readonly HoldMark[]): void {
    for (const { by, serial } of marks) {
      if (by !== this.#tag || serial < this.#highest) continue;
      this.#highest = serial;
      this.#batch = undefined;
    }
  }

  /** `known` are the host's holds so far. */
  place(cluster: string, cause: Hold['cause'], known: readonly Hold[]): Hold {
    const earlier = known.filter((hold) => hold.cluster === cluster && hold.by === this.#tag);
    this.outbid(earlier);
    const at = this.#clock.now();
    if (!this.#batch || Math.abs(at - this.#batch.at) > SHARED_MS) {
      this.#highest = Math.min(MAX_SERIAL, Math.max(this.#highest + 1, Math.ceil(at)));
      this.#batch = { serial: this.#highest, at, holds: [] };
    }
    const { serial, holds } = this.#batch;
    const shared = holds.find((hold) => hold.cluster === cluster && hold.cause === cause);
    const hold = shared ?? { cluster, by: this.#tag, serial, cause };
    if (!shared) holds.push(hold);
    this.#replaced.set(hold, Math.max(this.#replaced.get(hold) ?? 0, earlier[0]?.serial ?? 0));
    return hold;
  }

  /**
   * Takes another replica's hold for the same failure in place of ours. Ours may be known to nobody else, and would then
   * outlast the failback that names the other. If it is known, it comes back from those who know it, and wins.
   */
  yielding(known: readonly Hold[], heard: readonly Hold[]): readonly Hold[] {
    const twinOf = (hold: Hold) =>
      this.#replaced.has(hold)
        ? heard.find(
            (other) =>
              isSamePair(other, hold) &&
              !other.ended &&
              other.serial < hold.serial &&
              other.serial > Math.max(hold.serial - TWIN_MS, this.#replaced.get(hold) ?? 0),
          )
        : undefined;
    return known.some(twinOf) ? known.map((hold) => twinOf(hold) ?? hold) : known;
  }
}
