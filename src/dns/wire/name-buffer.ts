import { LOCAL_TARGETS_PREFIX } from '../../model/names.ts';
import { mix } from './hash.ts';
import { type Bytes, nextLabel, WILDCARD_LABEL, type WireName } from './names.ts';

export const MAX_NAME_SIZE = 255;
export const MAX_LABEL_SIZE = 63;
/** A host's `localtargets-` name may be longer than any that can be asked for. */
const CAPACITY = 512;
/** Unknown to strangers, so that they cannot choose names that collide. */
const SEED = (Math.random() * 2 ** 32) | 0;

// Names are handled in words of four bytes, the first lowest: a turn of a loop costs more than the work on one byte.
const wordAt = (bytes: Uint8Array, at: number) =>
  (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16) | ((bytes[at + 3] ?? 0) << 24);
const firstBytes = (word: number, count: number) => (count < 4 ? word & ((1 << (count * 8)) - 1) : word);

/** With no branch, which random case would make unpredictable. Each sum sets a byte's top bit: from A on, and past Z. */
function lowerCase(word: number): number {
  const ascii = word & 0x7f7f7f7f;
  const capitals = (ascii + 0x3f3f3f3f) & ~(ascii + 0x25252525) & ~word & 0x80808080;
  return word | (capitals >>> 2);
}

function hashWord(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

const hashUnder = (label: number, parent: number) => mix((label + parent) | 0);
const WILDCARD_HASH = hashWord(SEED, WILDCARD_LABEL.charCodeAt(0) | (WILDCARD_LABEL.charCodeAt(1) << 8));

/**
 * Holds one name at a time, laid out as a WireName, so that a query's name never becomes a string. Its ancestors go by
 * their `level`: 0 is the name itself, 1 its parent, and `levels - 1` the root.
 */
export class NameBuffer {
  size = 0;
  levels = 0;
  readonly #bytes = new Uint8Array(CAPACITY);
  readonly #words = new DataView(this.#bytes.buffer);
  readonly #starts = new Uint16Array(CAPACITY);
  readonly #hashes = new Int32Array(CAPACITY);

  /** False unless a whole name with no compression stands between `start` and `limit`. */
  read(packet: Uint8Array, start: number, limit: number): boolean {
    const words = this.#words;
    const room = Math.min(limit - start, MAX_NAME_SIZE);
    let size = 0;
    let levels = 0;
    let length: number;
    do {
      length = packet[start + size] ?? 0;
      const end = size + 1 + length;
      if (length > MAX_LABEL_SIZE || end > room) return false;
      this.#starts[levels] = size;
      let hash = SEED;
      for (let at = size; at < end; at += 4) {
        const word = lowerCase(firstBytes(wordAt(packet, start + at), end - at));
        words.setInt32(at, word, true);
        hash = hashWord(hash, word);
      }
      size = end;
      this.#hashes[levels++] = hash;
    } while (length > 0);
    this.#finish(size, levels);
    return true;
  }

  load(name: WireName): this {
    const bytes = this.#bytes;
    for (let at = 0; at < name.length; at++) bytes[at] = name.charCodeAt(at);
    let levels = 0;
    for (let start = 0; start < name.length; start = nextLabel(name, start)) {
      const end = nextLabel(name, start);
      let hash = SEED;
      for (let at = start; at < end; at += 4) hash = hashWord(hash, firstBytes(wordAt(bytes, at), end - at));
      this.#starts[levels] = start;
      this.#hashes[levels++] = hash;
    }
    this.#finish(name.length, levels);
    return this;
  }

  startOf(level: number): number {
    return this.#starts[level] ?? 0;
  }

  /** The level of the ancestor that starts at this byte, or -1. */
  levelAt(offset: number): number {
    for (let level = 0; level < this.levels; level++) if (this.#starts[level] === offset) return level;
    return -1;
  }

  hashOf(level: number): number {
    return this.#hashes[level] ?? 0;
  }

  /** Of `*` under an ancestor. */
  wildcardHashOf(level: number): number {
    return hashUnder(WILDCARD_HASH, this.hashOf(level));
  }

  /** Whether what follows `from` in `text` stands at `offset`. */
  holds(offset: number, text: Bytes, from: number): boolean {
    const bytes = this.#bytes;
    const shift = offset - from;
    if (offset < 0 || shift + text.length > this.size) return false;
    for (let at = from; at < text.length; at++) if (bytes[shift + at] !== text.charCodeAt(at)) return false;
    return true;
  }

  /** Whether it equals or lies under `other`, label by label. Only what follows `from` in `other` counts. */
  endsWith(other: WireName, from = 0): boolean {
    const start = this.size - other.length + from;
    return this.holds(start, other, from) && this.levelAt(start) >= 0;
  }

  /** Whether its ancestor at `level` equals or lies under `other`. */
  isWithin(other: NameBuffer, level: number): boolean {
    const { size } = other;
    const own = this.levels - other.levels;
    const start = this.size - size;
    if (own < level || this.startOf(own) !== start) return false;
    for (let at = 0; at < size; at += 4) {
      const difference = this.#words.getInt32(start + at, true) ^ other.#words.getInt32(at, true);
      if (firstBytes(difference, size - at) !== 0) return false;
    }
    return true;
  }

  isLocalTargets(): boolean {
    return (this.#bytes[0] ?? 0) >= LOCAL_TARGETS_PREFIX.length && this.holds(1, LOCAL_TARGETS_PREFIX, 0);
  }

  /** A copy, to keep. */
  slice(start = 0, end = this.size): Bytes {
    return Buffer.from(this.#bytes.buffer).toString('latin1', start, end);
  }

  /** Turns the hash of each label into that of the name which it begins. */
  #finish(size: number, levels: number): void {
    const hashes = this.#hashes;
    for (let level = levels - 2; level >= 0; level--) {
      hashes[level] = hashUnder(hashes[level] ?? 0, hashes[level + 1] ?? 0);
    }
    this.size = size;
    this.levels = levels;
  }
}
