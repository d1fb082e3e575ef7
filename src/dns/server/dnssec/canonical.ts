// RFC 4034 section 6. Sets are read back from the reply, so what is signed is what is sent, whoever wrote it.
import { POINTER, TYPE } from '../../wire/constants.ts';
import { mix } from '../../wire/hash.ts';

/** Type, class, TTL and length of data. */
const FIELDS_SIZE = 10;
/** In `bytes`: the signers' number, the type and the TTL come first. */
export const OWNER_START = 10;
/** Twice the largest reply, as names grow when they are spelled out. */
const CAPACITY = 2 ** 17;
const MAX_RECORDS = Math.ceil(2 ** 16 / (2 + FIELDS_SIZE));
/** Unknown to strangers, so that they cannot choose sets that collide. */
const SEED = (Math.random() * 2 ** 32) | 0;

export const uint16At = (bytes: Uint8Array, at: number) => ((bytes[at] ?? 0) << 8) | (bytes[at + 1] ?? 0);

/** One set of records at a time. Equal sets have equal `bytes`, whatever their order, case and compression. */
export class CanonicalSet {
  /** After the owner comes each record's data, behind its length. Zeros fill the last word. */
  readonly bytes = new Uint8Array(CAPACITY);
  readonly words = new DataView(this.bytes.buffer);
  size = 0;
  hash = 0;
  type = 0;
  ttl = 0;
  ownerEnd = 0;
  /** Where the last record's data starts in the reply. */
  dataAt = 0;
  /** The records' data in the reply's order, each behind its length. */
  readonly #data = new Uint8Array(CAPACITY);
  readonly #starts = new Int32Array(MAX_RECORDS);
  #count = 0;
  #end = 0;

  /** Reads the set that starts at `start` in a reply of ours. Gives where it ends, or -1 if it is too large. */
  read(reply: Uint8Array, start: number, limit: number): number {
    let fields = endOfName(reply, start);
    const type = uint16At(reply, fields);
    this.type = type;
    this.ttl = (uint16At(reply, fields + 4) << 16) | uint16At(reply, fields + 6);
    this.ownerEnd = spellName(reply, start, this.bytes, OWNER_START);
    this.#count = 0;
    this.#end = 0;
    for (;;) {
      this.dataAt = fields + FIELDS_SIZE;
      const end = this.dataAt + uint16At(reply, fields + 8);
      this.#addData(reply, this.dataAt, end);
      if (this.ownerEnd + this.#end + 4 > CAPACITY) return -1;
      // Only along a chain of aliases do two sets of one type follow each other.
      if (end >= limit || type === TYPE.CNAME) return end;
      fields = endOfName(reply, end);
      if (uint16At(reply, fields) !== type) return end;
    }
  }

  /** Completes `bytes`, `size` and `hash`. `signers` is a number that stands for the keys. */
  seal(signers: number): void {
    const { bytes, words } = this;
    const data = this.#data;
    words.setInt32(0, signers);
    words.setUint16(4, this.type);
    words.setInt32(6, this.ttl);
    this.#sort();
    let size = this.ownerEnd;
    for (let index = 0; index < this.#count; index++) {
      const start = this.#starts[index] ?? 0;
      if (index > 0 && this.#compare(this.#starts[index - 1] ?? 0, start) === 0) continue;
      const end = start + 2 + uint16At(data, start);
      for (let at = start; at < end; at++) bytes[size++] = data[at] ?? 0;
    }
    words.setInt32(size, 0);
    let hash = SEED;
    for (let at = 0; at < size; at += 4) {
      hash = Math.imul(hash ^ words.getInt32(at, true), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    this.size = size;
    this.hash = mix(hash);
  }

  #addData(reply: Uint8Array, start: number, end: number): void {
    const { type } = this;
    const data = this.#data;
    const first = this.#end;
    let to = first + 2;
    let at = start;
    for (const names = start + bytesBeforeNames(type); at < names; at++) data[to++] = reply[at] ?? 0;
    for (let names = namesIn(type); names > 0; names--) {
      to = spellName(reply, at, data, to);
      at = endOfName(reply, at);
    }
    for (; at < end; at++) data[to++] = reply[at] ?? 0;
    data[first] = (to - first - 2) >> 8;
    data[first + 1] = to - first - 2;
    this.#starts[this.#count++] = first;
    this.#end = to;
  }

  /** Shell's sort, as the built-in one allocates. */
  #sort(): void {
    const starts = this.#starts;
    const count = this.#count;
    let gap = 1;
    while (gap * 9 < count) gap = gap * 3 + 1;
    for (; gap > 0; gap = (gap / 3) | 0) {
      for (let index = gap; index < count; index++) {
        const moved = starts[index] ?? 0;
        let at = index;
        for (; at >= gap && this.#compare(starts[at - gap] ?? 0, moved) > 0; at -= gap)
          starts[at] = starts[at - gap] ?? 0;
        starts[at] = moved;
      }
    }
  }

  #compare(a: number, b: number): number {
    const data = this.#data;
    const sizeOfA = uint16At(data, a);
    const sizeOfB = uint16At(data, b);
    for (let at = 2, end = 2 + Math.min(sizeOfA, sizeOfB); at < end; at++) {
      const difference = (data[a + at] ?? 0) - (data[b + at] ?? 0);
      if (difference !== 0) return difference;
    }
    return sizeOfA - sizeOfB;
  }
}

/** Those that go into lower case. The names in SVCB, HTTPS and NSEC do not (RFC 3597 section 7, RFC 6840 section 5.1). */
function namesIn(type: number): number {
  if (type === TYPE.SOA) return 2;
  return type === TYPE.CNAME || type === TYPE.NS || type === TYPE.MX || type === TYPE.SRV ? 1 : 0;
}

function bytesBeforeNames(type: number): number {
  return type === TYPE.MX ? 2 : type === TYPE.SRV ? 6 : 0;
}

function endOfName(reply: Uint8Array, start: number): number {
  for (let at = start; ; at += (reply[at] ?? 0) + 1) {
    const length = reply[at] ?? 0;
    if (length === 0) return at + 1;
    if (length >= POINTER) return at + 2;
  }
}

/** Copies a name from a reply of ours, whole and in lower case. Gives where the copy ends. */
export function spellName(reply: Uint8Array, start: number, target: Uint8Array, targetStart: number): number {
  let to = targetStart;
  for (let at = start; ; ) {
    const length = reply[at] ?? 0;
    if (length >= POINTER) {
      at = uint16At(reply, at) & ~(POINTER << 8);
      continue;
    }
    target[to++] = length;
    if (length === 0) return to;
    for (const end = ++at + length; at < end; at++) {
      const byte = reply[at] ?? 0;
      // With no branch, which random case would make unpredictable: both differences are negative only from A to Z.
      target[to++] = byte | ((((0x40 - byte) & (byte - 0x5b)) >> 31) & 0x20);
    }
  }
}
