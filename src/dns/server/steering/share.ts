// The ways in which one tier's members divide its traffic. Every weight here is above 0.
import type { Pool } from '../zone/answers.ts';

/** One of the items, each with a chance in proportion to its weight. `random` gives numbers in [0, 1). */
export function draw(items: readonly Pool[], random: () => number): Pool | undefined {
  let total = 0;
  for (const item of items) total += item.weight;
  let rest = random() * total;
  for (const item of items) {
    rest -= item.weight;
    if (rest < 0) return item;
  }
  return items.at(-1);
}

/** All the items, in the order in which repeated draws would give them (Efraimidis and Spirakis). */
export function drawOrder(items: readonly Pool[], random: () => number): Pool[] {
  return items
    .map((item) => ({ item, key: -Math.log(1 - random()) / item.weight }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

/** The clients in a /24 or a /56 stick together. */
export const stickyBits = (address: readonly number[]) => (address.length === 4 ? 24 : 56);

/**
 * Weighted rendezvous hashing: the first of `drawOrder`, with a hash of host, client and member for chance. Name servers
 * of different releases must agree, so the hash can never change.
 */
export function stick(items: readonly Pool[], hostSeed: number, address: readonly number[]): Pool | undefined {
  let client = hostSeed;
  for (let at = 0; at < stickyBits(address) / 8; at++) client = mix(client ^ (address[at] ?? 0));
  let first: Pool | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const item of items) {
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

/** MurmurHash3's finalizer: each bit of the input moves every bit of the result. */
function mix(input: number): number {
  let value = Math.imul(input ^ (input >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}
