import type { CanonicalSet } from './canonical.ts';

/** A set may be in any of this many slots of the index. */
const WAYS = 8;
/** Well under the size of the smallest entry, so that the index is never the limit. */
const BYTES_PER_SLOT = 64;
// An entry is these four words, the set's bytes, and its signatures.
const SET_SIZE = 0;
const SIGNATURES_SIZE = 4;
const MADE_AT = 8;
const LIFETIME = 12;
const HEAD_SIZE = 16;
const HINTS = 2 ** 16;
const CACHE_LINE = 64;
/** An address with one ECDSA signature lies within this much. */
const USUAL_SIZE = 4 * CACHE_LINE;

const wholeWords = (size: number) => (size + 3) & ~3;

/**
 * Signatures by the whole content of their set, in a ring of fixed size outside the heap: the newest write over the
 * oldest. An entry goes by its offset in `bytes`, and lasts until the next `add`.
 */
export class SignatureCache {
  readonly bytes: Uint8Array;
  readonly #words: DataView;
  /** For each slot, its set's hash and then `#written` as it was when the entry began: one cache miss finds both. */
  readonly #index: Float64Array;
  /** It starts two laps on, so that an unused slot looks written over. */
  #written: number;
  /** Slots, by the hint that they were last found with. */
  readonly #hinted = new Int32Array(HINTS);

  /** `size` is a power of two, and larger than any set. */
  constructor(size: number) {
    this.bytes = new Uint8Array(size);
    this.#words = new DataView(this.bytes.buffer);
    this.#index = new Float64Array((2 * size) / BYTES_PER_SLOT);
    this.#written = 2 * size;
  }

  /** The set's entry, or -1. `hint` is any hash that is known before the set is. */
  find(set: CanonicalSet, hint: number): number {
    const slot = this.#slotOf(set);
    if (slot < 0) return -1;
    this.#hinted[hint & (HINTS - 1)] = slot;
    return this.#entryIn(slot);
  }

  /** Reads what was last found with this hint, for `Lookahead`. The `dnssec` benchmark needs it. */
  touch(hint: number): number {
    const { bytes } = this;
    const entry = this.#entryIn(this.#hinted[hint & (HINTS - 1)] as number);
    let sum = 0;
    for (let at = 0; at < USUAL_SIZE; at += CACHE_LINE) sum ^= bytes[(entry + at) & (bytes.length - 1)] as number;
    return sum;
  }

  /** Times are in seconds. Takes the place of the set's earlier entry. */
  add(set: CanonicalSet, signatures: Uint8Array, madeAt: number, lifetime: number): number {
    const { bytes } = this;
    const size = HEAD_SIZE + wholeWords(set.size) + wholeWords(signatures.length);
    const own = this.#slotOf(set);
    const slot = own < 0 ? this.#oldestSlot(set) : own;
    const left = bytes.length - (this.#written % bytes.length);
    if (size > left) this.#written += left;
    this.#index[2 * slot] = set.hash;
    this.#index[2 * slot + 1] = this.#written;
    this.#written += size;
    const entry = this.#entryIn(slot);
    this.#words.setInt32(entry + SET_SIZE, set.size, true);
    this.#words.setInt32(entry + SIGNATURES_SIZE, signatures.length, true);
    this.#words.setInt32(entry + MADE_AT, madeAt, true);
    this.#words.setInt32(entry + LIFETIME, lifetime, true);
    bytes.set(set.bytes.subarray(0, wholeWords(set.size)), entry + HEAD_SIZE);
    bytes.set(signatures, this.startOf(entry));
    return entry;
  }

  /** Of the entry's signatures. */
  startOf(entry: number): number {
    return entry + HEAD_SIZE + wholeWords(this.#words.getInt32(entry + SET_SIZE, true));
  }

  endOf(entry: number): number {
    return this.startOf(entry) + this.#words.getInt32(entry + SIGNATURES_SIZE, true);
  }

  /** Below 0 if the clock has been put back. */
  ageOf(entry: number, now: number): number {
    return (now - this.#words.getInt32(entry + MADE_AT, true)) | 0;
  }

  lifetimeOf(entry: number): number {
    return this.#words.getInt32(entry + LIFETIME, true);
  }

  #firstSlot({ hash }: CanonicalSet): number {
    return hash & ((this.#index.length >> 1) - WAYS);
  }

  #slotOf(set: CanonicalSet): number {
    for (let slot = this.#firstSlot(set), end = slot + WAYS; slot < end; slot++) {
      if (this.#index[2 * slot] !== set.hash) continue;
      const isIntact = this.#written - this.#positionOf(slot) <= this.bytes.length;
      if (isIntact && this.#holds(this.#entryIn(slot), set)) return slot;
    }
    return -1;
  }

  #oldestSlot(set: CanonicalSet): number {
    let oldest = this.#firstSlot(set);
    for (let slot = oldest + 1, end = oldest + WAYS; slot < end; slot++) {
      if (this.#positionOf(slot) < this.#positionOf(oldest)) oldest = slot;
    }
    return oldest;
  }

  #positionOf(slot: number): number {
    return this.#index[2 * slot + 1] as number;
  }

  #entryIn(slot: number): number {
    return this.#positionOf(slot) & (this.bytes.length - 1);
  }

  #holds(entry: number, { size, words }: CanonicalSet): boolean {
    const own = this.#words;
    if (own.getInt32(entry + SET_SIZE, true) !== size) return false;
    for (let at = 0; at < size; at += 4) {
      if (own.getInt32(entry + HEAD_SIZE + at, true) !== words.getInt32(at, true)) return false;
    }
    return true;
  }
}
