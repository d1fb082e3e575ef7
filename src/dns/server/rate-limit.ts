// Response rate limiting: a forged source address must not turn us into an amplifier aimed at its owner.
import ipaddr from 'ipaddr.js';

/** `slip` is an empty reply with TC. It is no larger than the query, and sends a real client to TCP. */
type RateRuling = 'answer' | 'slip' | 'drop';

type RateLimitOptions = {
  /** Replies a second for each prefix, and the size of a burst. 0 for no limit. */
  readonly perSecond: number;
  /** Networks or single addresses. */
  readonly exempt: readonly string[];
  /** Limiters with the same table are one limit. They need the same rate and the same clock. */
  readonly table?: RateTable;
  /** Milliseconds. */
  readonly now: () => number;
  readonly random: () => number;
};

type ExemptNetwork = { readonly bytes: readonly number[]; readonly bits: number };

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const IPV4_PREFIX_BYTES = 3;
const IPV6_PREFIX_BYTES = 7;
const SLOT_BITS = 16;

/** In memory that threads can share. */
export type RateTable = {
  readonly seed: number;
  /** The tick at which each slot's budget is whole again. A tick pays for one reply, and ticks wrap at 32 bits. */
  readonly paidOffAt: Int32Array;
  readonly slipNext: Uint8Array;
};

export function createRateTable(random: () => number): RateTable {
  return {
    seed: Math.floor(random() * 2 ** 32) | 0,
    paidOffAt: new Int32Array(new SharedArrayBuffer(2 ** SLOT_BITS * Int32Array.BYTES_PER_ELEMENT)),
    slipNext: new Uint8Array(new SharedArrayBuffer(2 ** SLOT_BITS)),
  };
}

/**
 * Prefixes (/24 and /56) are hashed into a table of fixed size, and those that collide share a budget. Nothing is ever
 * evicted, so a flood from many prefixes can neither grow the table nor reset a victim's account.
 */
export class RateLimiter {
  readonly #perSecond: number;
  readonly #exempt: readonly ExemptNetwork[];
  readonly #now: () => number;
  readonly #table: RateTable;
  /** By slot. */
  #peers = new Map<number, ExemptNetwork[]>();

  constructor({ perSecond, exempt, now, random, table = createRateTable(random) }: RateLimitOptions) {
    this.#perSecond = perSecond;
    this.#exempt = [...LOOPBACK, ...exempt].map(parseNetwork);
    this.#now = now;
    this.#table = table;
  }

  setPeerAddresses(addresses: readonly string[]): void {
    this.#peers = new Map();
    for (const peer of addresses.filter((address) => ipaddr.isValid(address)).map(parseNetwork)) {
      const slot = this.#slotOf(Uint8Array.from(peer.bytes));
      this.#peers.set(slot, [...(this.#peers.get(slot) ?? []), peer]);
    }
  }

  /** A poll is never dropped, because a peer's polls may leave its cluster from an address that we do not know. */
  admit(bytes: Uint8Array, isPoll: boolean): RateRuling {
    if (this.#perSecond === 0 || isAmong(this.#exempt, bytes)) return 'answer';
    const slot = this.#slotOf(bytes);
    if (isPoll && isAmong(this.#peers.get(slot), bytes)) return 'answer';
    if (this.#charge(slot)) return 'answer';
    return isPoll || Atomics.xor(this.#table.slipNext, slot, 1) === 0 ? 'slip' : 'drop';
  }

  #charge(slot: number): boolean {
    const { paidOffAt } = this.#table;
    for (;;) {
      // The slot is read before the clock, so no thread has written it at a later tick than ours.
      const paidOff = Atomics.load(paidOffAt, slot);
      const tick = ((this.#now() * this.#perSecond) / 1000) | 0;
      const ahead = (paidOff - tick) | 0;
      if (ahead === this.#perSecond) return false;
      // Nobody can owe more than a burst, so a slot that seems to is one whose ticks have wrapped.
      const debt = ahead > 0 && ahead < this.#perSecond ? ahead : 0;
      if (Atomics.compareExchange(paidOffAt, slot, paidOff, (tick + debt + 1) | 0) === paidOff) return true;
    }
  }

  #slotOf(bytes: Uint8Array): number {
    const length = bytes.length === 4 ? IPV4_PREFIX_BYTES : IPV6_PREFIX_BYTES;
    let hash = this.#table.seed;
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

function isAmong(networks: readonly ExemptNetwork[] | undefined, address: Uint8Array): boolean {
  if (networks) for (const network of networks) if (contains(network, address)) return true;
  return false;
}

function contains({ bytes, bits }: ExemptNetwork, address: Uint8Array): boolean {
  if (bytes.length !== address.length) return false;
  for (let at = 0; at * 8 < bits; at++) {
    const ignored = Math.max(0, (at + 1) * 8 - bits);
    if (((bytes[at] ?? 0) ^ (address[at] ?? 0)) >> ignored !== 0) return false;
  }
  return true;
}
