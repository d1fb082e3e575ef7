/** Each part grows on its own, so that no change has to move more than a small share of the values. */
const PART_BITS = 4;
const MIN_SLOTS = 8;
/** Marks a free slot. No stored hash is 0, as each has its top bit set. */
const FREE = 0;
const TAKEN = 1 << 31;

/** Open addressing with linear probing. The hashes lie apart from the values, so a miss touches no value. */
export class HashPart<Value> {
  #hashes = new Int32Array(MIN_SLOTS);
  #values = new Array<Value | undefined>(MIN_SLOTS).fill(undefined);
  #count = 0;

  /** The next slot with this hash, or -1. `after` is the slot that was given last. */
  slotOf(hash: number, after = (hash - 1) | 0): number {
    const hashes = this.#hashes;
    const mask = hashes.length - 1;
    for (let slot = (after + 1) & mask; hashes[slot] !== FREE; slot = (slot + 1) & mask) {
      if (hashes[slot] === (hash | TAKEN)) return slot;
    }
    return -1;
  }

  at(slot: number): Value {
    return this.#values[slot] as Value;
  }

  add(hash: number, value: Value): void {
    if (++this.#count * 4 > this.#hashes.length * 3) this.#resize(this.#hashes.length * 2);
    this.#place(hash | TAKEN, value);
  }

  delete(hash: number, value: Value): void {
    let slot = this.slotOf(hash);
    while (slot >= 0 && this.#values[slot] !== value) slot = this.slotOf(hash, slot);
    if (slot < 0) return;
    const hashes = this.#hashes;
    const mask = hashes.length - 1;
    // A search stops at a free slot, so each later value of the run moves into the gap if its search passes there.
    for (let next = (slot + 1) & mask; hashes[next] !== FREE; next = (next + 1) & mask) {
      const moved = hashes[next] ?? FREE;
      if (((next - moved) & mask) < ((next - slot) & mask)) continue;
      hashes[slot] = moved;
      this.#values[slot] = this.#values[next];
      slot = next;
    }
    hashes[slot] = FREE;
    this.#values[slot] = undefined;
    if (--this.#count * 8 < hashes.length && hashes.length > MIN_SLOTS) this.#resize(hashes.length / 2);
  }

  #place(hash: number, value: Value | undefined): void {
    const mask = this.#hashes.length - 1;
    let slot = hash & mask;
    while (this.#hashes[slot] !== FREE) slot = (slot + 1) & mask;
    this.#hashes[slot] = hash;
    this.#values[slot] = value;
  }

  #resize(slots: number): void {
    const hashes = this.#hashes;
    const values = this.#values;
    this.#hashes = new Int32Array(slots);
    this.#values = new Array<Value | undefined>(slots).fill(undefined);
    for (let slot = 0; slot < hashes.length; slot++) {
      if (hashes[slot] !== FREE) this.#place(hashes[slot] ?? FREE, values[slot]);
    }
  }
}

/** Values by a 32-bit hash, for keys that are never made into a string. The caller tells equal hashes apart. */
export class HashIndex<Value> {
  readonly #parts = Array.from({ length: 2 ** PART_BITS }, () => new HashPart<Value>());

  partOf(hash: number): HashPart<Value> {
    return this.#parts[hash >>> (32 - PART_BITS)] as HashPart<Value>;
  }
}
