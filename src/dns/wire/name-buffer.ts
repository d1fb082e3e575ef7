import { LOCAL_TARGETS_PREFIX } from '../../model/names.ts';
import { mix } from './hash.ts';
import { type Bytes, nextLabel, WILDCARD_LABEL, type WireName } from './names.ts';

export const MAX_NAME_SIZE = 255;
export const MAX_LABEL_SIZE = 63;
/** A host's `localtargets-` name may be longer than any that can be asked for. */
const CAPACITY = 512;
/** Unknown to strangers, so that they cannot choose names that collide. */
const SEED = (Math.random() * 2 ** 32) | 0;
const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, byte) => (byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte));

const hashByte = (hash: number, byte: number) => Math.imul(hash ^ byte, 0x9e3779b1);
const hashUnder = (label: number, parent: number) => mix((label + parent) | 0);
const WILDCARD_HASH = hashByte(hashByte(SEED, WILDCARD_LABEL.charCodeAt(0)), WILDCARD_LABEL.charCodeAt(1));

/**
 * Holds one name at a time, laid out as a WireName, so that a query's name never becomes a string. Its ancestors go by
 * their `level`: 0 is the name itself, 1 its parent, and `levels - 1` the root.
 */
export class NameBuffer {
  size = 0;
  levels = 0;
  readonly #bytes = new Uint8Array(CAPACITY);
  readonly #starts = new Uint16Array(CAPACITY);
  readonly #hashes = new Int32Array(CAPACITY);

  /** False unless a whole name with no compression stands between `start` and `limit`. */
  read(packet: Uint8Array, start: number, limit: number): boolean {
    const bytes = this.#bytes;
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
      for (; size < end; size++) {
        // By table: the case is random, so a branch on it would be mispredicted half the time.
        const byte = LOWER_CASE[packet[start + size] ?? 0] ?? 0;
        bytes[size] = byte;
        hash = hashByte(hash, byte);
      }
      this.#hashes[levels++] = hash;
    } while (length > 0);
    this.#finish(size, levels);
    return true;
  }

  load(name: WireName): this {
    let levels = 0;
    for (let at = 0; at < name.length; ) {
      this.#starts[levels] = at;
      let hash = SEED;
      for (const end = nextLabel(name, at); at < end; at++) {
        const byte = name.charCodeAt(at);
        this.#bytes[at] = byte;
        hash = hashByte(hash, byte);
      }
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
