// Response rate limiting: a forged source address must not turn us into an amplifier aimed at its owner.
import ipaddr from 'ipaddr.js';
import { packIp } from '../wire/ip.ts';
import type { Bytes } from '../wire/names.ts';

/** `slip` is an empty reply with TC. It is no larger than the query, and sends a real client to TCP. */
type RateRuling = 'answer' | 'slip' | 'drop';

type RateLimitOptions = {
  /** Replies a second for each prefix, and the size of a burst. 0 for no limit. */
  readonly perSecond: number;
  /** Networks or single addresses. */
  readonly exempt: readonly string[];
  /** Milliseconds. */
  readonly now: () => number;
  readonly random: () => number;
};

type ExemptNetwork = { readonly bytes: readonly number[]; readonly bits: number };

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const IPV4_PREFIX_BYTES = 3;
const IPV6_PREFIX_BYTES = 7;
const SLOT_BITS = 16;
const BURST_MS = 1000;

/**
 * Prefixes (/24 and /56) are hashed into a table of fixed size, and those that collide share a budget. Nothing is ever
 * evicted, so a flood from many prefixes can neither grow the table nor reset a victim's account.
 */
export class RateLimiter {
  readonly #interval: number;
  readonly #exempt: readonly ExemptNetwork[];
  readonly #now: () => number;
  readonly #seed: number;
  /** The time at which each slot's budget is whole again. */
  readonly #paidOffAt = new Float64Array(2 ** SLOT_BITS);
  readonly #slipNext = new Uint8Array(2 ** SLOT_BITS);
  #peers = new Set<Bytes>();

  constructor({ perSecond, exempt, now, random }: RateLimitOptions) {
    this.#interval = perSecond > 0 ? 1000 / perSecond : 0;
    this.#exempt = [...LOOPBACK, ...exempt].map(parseNetwork);
    this.#now = now;
    this.#seed = Math.floor(random() * 2 ** 32) | 0;
  }

  setPeerAddresses(addresses: readonly string[]): void {
    this.#peers = new Set(addresses.filter((address) => ipaddr.isValid(address)).map(packIp));
  }

  /** A poll is never dropped, because a peer's polls may leave its cluster from an address that we do not know. */
  admit(bytes: Uint8Array, isPoll: boolean): RateRuling {
    if (this.#interval === 0) return 'answer';
    for (const network of this.#exempt) if (contains(network, bytes)) return 'answer';
    if (isPoll && this.#peers.has(String.fromCharCode(...bytes))) return 'answer';
    const slot = this.#slotOf(bytes);
    const now = this.#now();
    const debt = Math.max(0, (this.#paidOffAt[slot] ?? 0) - now);
    if (debt + this.#interval / 2 < BURST_MS) {
      this.#paidOffAt[slot] = now + debt + this.#interval;
      return 'answer';
    }
    if (isPoll) return 'slip';
    this.#slipNext[slot] = this.#slipNext[slot] ? 0 : 1;
    return this.#slipNext[slot] ? 'slip' : 'drop';
  }

  #slotOf(bytes: Uint8Array): number {
    const length = bytes.length === 4 ? IPV4_PREFIX_BYTES : IPV6_PREFIX_BYTES;
    let hash = this.#seed;
    for (let at = 0; at < length; at++) {
      hash = Math.imul(hash ^ (bytes[at] ?? 0), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return Math.imul(hash, 0x85ebca6b) >>> (32 - SLOT_BITS);
  }
}

function parseNetwork(text: string): ExemptNetwork {
  const [address, bits] = text.includes('/') ? ipaddr.parseCIDR(text) : [ipaddr.parse(text), undefined];
  const bytes = address.toByteArray();
  return { bytes, bits: bits ?? bytes.length * 8 };
}

function contains({ bytes, bits }: ExemptNetwork, address: Uint8Array): boolean {
  if (bytes.length !== address.length) return false;
  for (let at = 0; at * 8 < bits; at++) {
    const ignored = Math.max(0, (at + 1) * 8 - bits);
    if (((bytes[at] ?? 0) ^ (address[at] ?? 0)) >> ignored !== 0) return false;
  }
  return true;
}
