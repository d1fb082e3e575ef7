// The ways in which one tier's members divide its traffic. Every weight here is above 0.
import { mix } from '../../wire/hash.ts';
import type { Pool } from '../zone/answers.ts';
import type { PoolList } from './pool-list.ts';

const FACES = 2 ** 30;

/** Draws by weight. `random` only seeds it, because each fraction that a function returns is an object on the heap. */
export class Dice {
  #state: number;
  #keys = new Float64Array(0);

  constructor(random: () => number) {
    this.#state = (random() * 2 ** 32) | 0;
  }

  /** One of the items, each with a chance in proportion to its weight. */
  draw(items: PoolList): Pool {
    let total = 0;
    for (let index = 0; index < items.count; index++) total += items.at(index).weight;
    let rest = (this.#roll() / FACES) * total;
    for (let index = 0; index < items.count - 1; index++) {
      rest -= items.at(index).weight;
      if (rest < 0) return items.at(index);
    }
    return items.at(items.count - 1);
  }

  /** Sorts the items into the order in which repeated draws would give them (Efraimidis and Spirakis). */
  order(items: PoolList): void {
    if (this.#keys.length < items.count) this.#keys = new Float64Array(items.count);
    const keys = this.#keys;
    for (let index = 0; index < items.count; index++) {
      const item = items.at(index);
      const key = -Math.log(1 - this.#roll() / FACES) / item.weight;
      let place = index;
      for (; place > 0 && (keys[place - 1] as number) > key; place--) {
        keys[place] = keys[place - 1] as number;
        items.put(place, items.at(place - 1));
      }
      keys[place] = key;
      items.put(place, item);
    }
  }

  /** SplitMix32, cut to a whole number below FACES. */
  #roll(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return mix(this.#state) >>> 2;
  }
}

/** The clients in a /24 or a /56 stick together. */
export const stickyBits = (address: Uint8Array) => (address.length === 4 ? 24 : 56);

/**
 * Weighted rendezvous hashing: the first of `Dice.order`, with a hash of host, client and member for chance. Name servers
 * of different releases must agree, so the hash can never change.
 */
export function stick(items: PoolList, hostSeed: number, address: Uint8Array): Pool | undefined {
  let client = hostSeed;
  for (let at = 0; at < stickyBits(address) / 8; at++) client = mix(client ^ (address[at] ?? 0));
  let first: Pool | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (let index = 0; index < items.count; index++) {
    const item = items.at(index);
    const key = -Math.log(((mix(client ^ item.seed) >>> 0) + 0.5) / 2 ** 32) / item.weight;
    if (key >= least) continue;
    first = item;
    least = key;
  }
  return first;
}

export function seedOf(text: string): number {
  let seed = text.length;
  for (let at = 0; at < text.length; at++) seed = mix(seed ^ text.charCodeAt(at));
  return seed;
}
