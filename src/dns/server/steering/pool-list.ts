import type { Pool } from '../zone/answers.ts';

/** A list that is filled again for each query. An array would give up its storage whenever it was emptied. */
export class PoolList {
  count = 0;
  readonly #pools: Pool[] = [];

  /** For an index below `count`. */
  at(index: number): Pool {
    return this.#pools[index] as Pool;
  }

  put(index: number, pool: Pool): void {
    this.#pools[index] = pool;
  }

  clear(): void {
    this.count = 0;
  }

  push(pool: Pool): void {
    this.#pools[this.count++] = pool;
  }

  fill(pools: readonly Pool[]): void {
    this.count = 0;
    for (const pool of pools) this.push(pool);
  }

  /** Drops the standby members, unless there is no other, and then those that lack the family. */
  keepUsable(): void {
    const { count } = this;
    let hasActive = false;
    for (let index = 0; index < count; index++) hasActive ||= isActive(this.at(index));
    this.count = 0;
    for (let index = 0; index < count; index++) {
      const pool = this.at(index);
      if (hasFamily(pool) && isActive(pool) === hasActive) this.push(pool);
    }
  }

  toArray(): Pool[] {
    return this.#pools.slice(0, this.count);
  }
}

export const hasFamily = ({ start, end }: Pool) => end > start;
export const isActive = ({ weight }: Pool) => weight > 0;
