import { BatchReader } from './batch.ts';
import type { Fact, FactTable } from './facts.ts';
import type { FleetPorts } from './ports.ts';
import { type Batch, MAX_HOSTS_PER_PEER, type Notice, ProtocolError } from './protocol.ts';

type InboxTable = { readonly complete: boolean; readonly facts: Map<string, Fact>; readonly withheld: Set<string> };

type StreamNotice = Extract<Notice, { type: 'snapshot' | 'facts' | 'synced' | 'dropped' }>;

export type InboxOptions = Pick<FleetPorts, 'zones' | 'log'> & {
  /** A host changed in a table that `tableOf` gives. */
  onChange(tag: string, table: FactTable, host: string): void;
};

/** The tables that one connection has delivered. A snapshot is put together aside, and shown only when whole. */
export class Inbox {
  readonly #options: InboxOptions;
  readonly #reader: BatchReader;
  readonly #synced = new Map<string, InboxTable>();
  readonly #arriving = new Map<string, InboxTable>();
  #warned = false;

  constructor(options: InboxOptions) {
    this.#options = options;
    this.#reader = new BatchReader(options.zones);
  }

  /** Each snapshot gives a new object. */
  tableOf(tag: string): FactTable | undefined {
    return this.#synced.get(tag);
  }

  isArriving(tag: string): boolean {
    return this.#arriving.has(tag);
  }

  /** Whether that table has a host for which no current Standing was sent. */
  withholds(tag: string): boolean {
    return (this.#synced.get(tag)?.withheld.size ?? 0) > 0;
  }

  /** Numbered Policies belong to the connection, and outlast the stream that brought them. */
  define({ number, policy }: Extract<Notice, { type: 'policy' }>, length: number): void {
    this.#reader.define(number, policy, length);
  }

  forget(tag: string): void {
    this.#synced.delete(tag);
    this.#arriving.delete(tag);
  }

  // A relay that was cancelled and asked for again may still deliver the tail of the first stream. That tail finds no
  // table here, and is passed over.
  take(notice: StreamNotice): void {
    const { tag } = notice;
    const arriving = this.#arriving.get(tag);
    if (notice.type === 'snapshot')
      this.#arriving.set(tag, { complete: notice.complete, facts: new Map(), withheld: new Set() });
    else if (notice.type === 'dropped') this.forget(tag);
    else if (notice.type === 'facts') this.#apply(notice, arriving ?? this.#synced.get(tag));
    else if (arriving) {
      this.#arriving.delete(tag);
      this.#synced.set(tag, arriving);
    }
  }

  #apply(batch: Batch, table: InboxTable | undefined): void {
    if (!table) return;
    const { changes, withheld, unreadable } = this.#reader.unpack(batch);
    const shown = table === this.#synced.get(batch.tag);
    for (const [host, fact] of changes) {
      if (fact && withheld.has(host)) table.withheld.add(host);
      else table.withheld.delete(host);
      if (fact) table.facts.set(host, fact);
      else table.facts.delete(host);
      if (shown) this.#options.onChange(batch.tag, table, host);
    }
    if (table.facts.size > MAX_HOSTS_PER_PEER) throw new ProtocolError(`it holds over ${MAX_HOSTS_PER_PEER} hosts`);
    if (unreadable.length > 0 && !this.#warned) {
      this.#warned = true;
      this.#options.log.warn(
        { peer: batch.tag, host: unreadable[0], reason: 'LinkBadFrame' },
        'A peer sent a Policy or a Standing that cannot be followed here in full. Do the releases differ?',
      );
    }
  }
}
