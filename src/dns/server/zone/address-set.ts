import type { PoolList } from '../steering/pool-list.ts';
import type { FamilyAnswer } from './answers.ts';

/** The addresses of one answer at a time, by where each starts in its family's data. */
export class AddressSet {
  count = 0;
  readonly #starts: number[] = [];
  #seen = new Uint8Array(0);

  /** Those of these pools, or all where there are no members. */
  gather({ layout, data }: FamilyAnswer, pools: PoolList): void {
    const { size, firsts } = layout;
    this.count = 0;
    if (layout.pools.length === 0) this.#add(0, data.length, size);
    else for (let index = 0; index < pools.count; index++) this.#add(pools.at(index).start, pools.at(index).end, size);
    if (firsts) this.#dropRepeats(firsts, size);
  }

  startOf(index: number): number {
    return this.#starts[index] ?? 0;
  }

  #add(start: number, end: number, size: number): void {
    for (let at = start; at < end; at += size) this.#starts[this.count++] = at;
  }

  /** RFC 2181 section 5 forbids duplicate records. */
  #dropRepeats(firsts: readonly number[], size: number): void {
    if (this.#seen.length < firsts.length) this.#seen = new Uint8Array(firsts.length);
    const seen = this.#seen.fill(0, 0, firsts.length);
    let kept = 0;
    for (let index = 0; index < this.count; index++) {
      const start = this.startOf(index);
      const first = firsts[start / size] ?? 0;
      if (!seen[first]) this.#starts[kept++] = start;
      seen[first] = 1;
    }
    this.count = kept;
  }
}
