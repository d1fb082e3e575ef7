// How many answers held each member, in all and for each host. A query adds to two numbers, and reads no clock.

/** A name's first cell, or 0 while it has had no answer. */
export type Tallied = { tally: number };

export type MemberTally = { readonly member: string; readonly total: number; readonly lastMinute: number };

/** `mark` is to be called this often, so the last minute is the last 55 to 60 seconds. */
export const MARK_EVERY_MS = 5000;
const MARKS = 60_000 / MARK_EVERY_MS;
/** Tenants name the externals, so past this many members the rest are counted together. */
const MAX_MEMBERS = 1000;
const OTHER_MEMBERS = '_other';
/** Pairs of a host and a member that has been answered for it. Any further pair counts only in the member's total. */
export const MAX_CELLS = 2 ** 19;
const CELL_BYTES = 16;

/**
 * A host has a chain of cells, one for each member that it was answered with. The cells' memory is reserved at the
 * start, so that no query allocates, and the system backs only the pages that get used.
 */
export class Tallies {
  readonly #tags: string[] = [];
  readonly #members = new Map<string, number>();
  readonly #totals = new Float64Array(MAX_MEMBERS + 1);
  /** Two views of the cells. Each is a count of 8 bytes, then its member and the next cell in 4 each. */
  readonly #counts: Float64Array;
  readonly #links: Int32Array;
  /** Cell 0 ends a chain. */
  #used = 1;
  #free = 0;
  /** Every cell's count at each of the last marks, oldest first, modulo 2^32. */
  readonly #marks: Uint32Array[] = [];

  constructor(cells = MAX_CELLS) {
    const buffer = new ArrayBuffer((cells + 1) * CELL_BYTES);
    this.#counts = new Float64Array(buffer);
    this.#links = new Int32Array(buffer);
  }

  /** `member` is from `numberOf`. */
  add(name: Tallied, member: number, change: number): void {
    let cell = name.tally;
    while (cell !== 0 && this.#memberAt(cell) !== member) cell = this.#after(cell);
    if (cell === 0) cell = this.#newCell(name, member);
    this.#totals[member] = (this.#totals[member] as number) + change;
    this.#counts[cell * 2] = this.#countAt(cell) + change;
  }

  /** Reads the name's first cell, for `Lookahead`. */
  touch({ tally }: Tallied): number {
    return this.#after(tally);
  }

  /** For a host that is gone. */
  forget(name: Tallied): void {
    while (name.tally !== 0) {
      const cell = name.tally;
      name.tally = this.#after(cell);
      this.#counts[cell * 2] = 0;
      for (const mark of this.#marks) if (cell < mark.length) mark[cell] = 0;
      this.#links[cell * 4 + 3] = this.#free;
      this.#free = cell;
    }
  }

  mark(): void {
    const oldest = this.#marks.length === MARKS ? this.#marks.shift() : undefined;
    const mark = oldest?.length === this.#used ? oldest : new Uint32Array(this.#used);
    for (let cell = 1; cell < mark.length; cell++) mark[cell] = this.#countAt(cell);
    this.#marks.push(mark);
  }

  of({ tally }: Tallied): MemberTally[] {
    const minuteAgo = this.#marks.length === MARKS ? this.#marks[0] : undefined;
    const found: MemberTally[] = [];
    for (let cell = tally; cell !== 0; cell = this.#after(cell)) {
      const total = this.#countAt(cell);
      const member = this.#tags[this.#memberAt(cell)] as string;
      found.push({ member, total, lastMinute: (total - (minuteAgo?.[cell] ?? 0)) >>> 0 });
    }
    return found;
  }

  totals(): { cluster: string; count: number }[] {
    return this.#tags.map((cluster, member) => ({ cluster, count: this.#totals[member] as number }));
  }

  numberOf(tag: string): number {
    const known = this.#members.get(tag);
    if (known !== undefined) return known;
    if (this.#tags.length >= MAX_MEMBERS && tag !== OTHER_MEMBERS) return this.numberOf(OTHER_MEMBERS);
    this.#members.set(tag, this.#tags.length);
    return this.#tags.push(tag) - 1;
  }

  /** Cell 0, whose count nobody reads, when there is no room. */
  #newCell(name: Tallied, member: number): number {
    let cell = this.#free;
    if (cell !== 0) this.#free = this.#after(cell);
    else if (this.#used * 2 < this.#counts.length) cell = this.#used++;
    else return 0;
    this.#links[cell * 4 + 2] = member;
    this.#links[cell * 4 + 3] = name.tally;
    name.tally = cell;
    return cell;
  }

  #countAt(cell: number): number {
    return this.#counts[cell * 2] as number;
  }

  #memberAt(cell: number): number {
    return this.#links[cell * 4 + 2] as number;
  }

  #after(cell: number): number {
    return this.#links[cell * 4 + 3] as number;
  }
}
