// A keyed table on one connection. It goes in rounds: each is the difference between two whole tables, and the reader
// takes a round only when it is complete, so it never sees a table that the sender did not have.
import type { Round } from './protocol.ts';

const NO_LINES: ReadonlyMap<string, never> = new Map<string, never>();
const MAX_FAULTS = 20;

type RoundSource<Line> = {
  readonly type: Round['type'];
  readonly perFrame: number;
  /** A new map after each change, in which an unchanged line is the same object. */
  lines(): ReadonlyMap<string, Line>;
  entryOf(line: Line): unknown;
};

/** However slow the reader, this holds one table and one round. An empty table costs no frame. */
export class RoundSender<Line> {
  readonly #source: RoundSource<Line>;
  #sent: ReadonlyMap<string, Line> = NO_LINES;
  #round: Round['changes'] = [];

  constructor(source: RoundSource<Line>) {
    this.#source = source;
  }

  /** Undefined when the reader has been sent all there is. */
  next(): Round | undefined {
    if (this.#round.length === 0) this.#beginRound();
    if (this.#round.length === 0) return undefined;
    const changes = this.#round.splice(0, this.#source.perFrame);
    return { type: this.#source.type, changes, more: this.#round.length > 0 };
  }

  #beginRound(): void {
    const lines = this.#source.lines();
    if (lines === this.#sent) return;
    for (const key of this.#sent.keys()) if (!lines.has(key)) this.#round.push([key, null]);
    for (const [key, line] of lines) {
      if (line !== this.#sent.get(key)) this.#round.push([key, this.#source.entryOf(line)]);
    }
    this.#sent = lines;
  }
}

type RoundSink<Line, Flaw> = {
  /** The most that the lines may cost together. */
  readonly room: number;
  costOf(line: Line): number;
  /** Neither a line nor a fault, for an entry that is passed over. */
  read(key: string, entry: unknown): { readonly line?: Line; readonly fault?: Flaw };
  noRoomFor(key: string): Flaw;
  show(lines: ReadonlyMap<string, Line>, faults: Flaw[]): void;
};

/** An entry that cannot be read, or that there is no room for, is reported. It costs no other, and not the link. */
export class RoundReader<Line, Flaw> {
  readonly #sink: RoundSink<Line, Flaw>;
  readonly #faults = new Map<string, Flaw>();
  #lines: ReadonlyMap<string, Line> = NO_LINES;
  #arriving: Map<string, Line> | undefined;
  #cost = 0;
  #shown = false;

  constructor(sink: RoundSink<Line, Flaw>) {
    this.#sink = sink;
  }

  get shown(): boolean {
    return this.#shown;
  }

  take({ changes, more }: Round): void {
    const lines = this.#arriving ?? new Map(this.#lines);
    for (const [key, entry] of changes) {
      const before = lines.get(key);
      if (before) this.#cost -= this.#sink.costOf(before);
      lines.delete(key);
      this.#faults.delete(key);
      if (entry !== null) this.#add(lines, key, entry);
    }
    this.#arriving = more ? lines : undefined;
    if (more) return;
    this.#lines = lines;
    this.#show();
  }

  /** The peer's hosts have come. The first round comes before them, so the table is empty if none came. */
  synced(): void {
    if (!this.#shown) this.#show();
  }

  #add(lines: Map<string, Line>, key: string, entry: unknown): void {
    const sink = this.#sink;
    const { line, fault } = sink.read(key, entry);
    if (line && this.#cost + sink.costOf(line) <= sink.room) {
      lines.set(key, line);
      this.#cost += sink.costOf(line);
      return;
    }
    const refusal = line ? sink.noRoomFor(key) : fault;
    if (refusal && this.#faults.size < MAX_FAULTS) this.#faults.set(key, refusal);
  }

  #show(): void {
    this.#shown = true;
    this.#sink.show(this.#lines, [...this.#faults.values()]);
  }
}
