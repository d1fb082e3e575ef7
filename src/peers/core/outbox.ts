import type { OrderExchange } from '../../model/order.ts';
import type { RecordExchange } from '../../model/shared-records.ts';
import type { Cancel, Clock } from '../../model/time.ts';
import { packBatch } from './batch.ts';
import type { FactTable } from './facts.ts';
import { OrderSender } from './order-stream.ts';
import type { Channel } from './ports.ts';
import { encode, type Notice } from './protocol.ts';
import { RecordSender } from './record-stream.ts';
import { PolicyWording } from './wording.ts';

/** How many more changes than hosts may wait before a snapshot is the cheaper way to catch up. */
const BACKLOG_SLACK = 1000;

type Stream = {
  readonly table: FactTable;
  begun: boolean;
  /** The hosts that the snapshot has yet to cover. Absent once it is synced. */
  snapshot?: Set<string>;
  readonly changed: Set<string>;
};

/**
 * What one subscriber has yet to be told. It keeps names, and reads each Fact when its turn comes, so changes to a
 * host coalesce and a slow reader costs no more than one name for each host.
 */
export class Outbox {
  readonly #channel: Channel;
  readonly #clock: Clock;
  readonly #streams = new Map<string, Stream>();
  readonly #dropped = new Set<string>();
  #wording = this.#wordingOf(1);
  #rounds: (OrderSender | RecordSender)[] = [];
  #blocked = false;
  #cancelFlush: Cancel | undefined;

  constructor(channel: Channel, clock: Clock) {
    this.#channel = channel;
    this.#clock = clock;
  }

  /** To be called before the first stream. */
  speak(version: number, orders?: OrderExchange, records?: RecordExchange): void {
    if (orders && version > 1) this.#rounds.push(new OrderSender(orders));
    if (records && version > 1) this.#rounds.push(new RecordSender(records));
    this.#wording = this.#wordingOf(version);
  }

  /** Streams the table from a new snapshot, or with undefined tells the subscriber that the stream has ended. */
  restart(tag: string, table: FactTable | undefined): void {
    if (table) {
      this.#streams.set(tag, { table, begun: false, snapshot: new Set(table.facts.keys()), changed: new Set() });
    } else if (this.#streams.delete(tag)) this.#dropped.add(tag);
    this.#flushSoon();
  }

  changed(tag: string, host: string): void {
    const stream = this.#streams.get(tag);
    if (!stream) return;
    if (!stream.snapshot?.has(host)) stream.changed.add(host);
    if (stream.changed.size > stream.table.facts.size + BACKLOG_SLACK) this.restart(tag, stream.table);
    this.#flushSoon();
  }

  /** The orders or the shared records have changed. */
  roundDue(): void {
    if (this.#rounds.length > 0) this.#flushSoon();
  }

  /** For a frame that is worthless when late. */
  sendUnlessBlocked(frame: string): void {
    if (!this.#blocked && this.#dropped.size === 0) this.#blocked = !this.#channel.send(frame);
  }

  drained(): void {
    this.#blocked = false;
    this.#flushSoon();
  }

  close(): void {
    this.#cancelFlush?.();
    this.#rounds = [];
    this.#streams.clear();
    this.#dropped.clear();
  }

  #flushSoon(): void {
    if (!this.#blocked) this.#cancelFlush ??= this.#clock.after(0, () => this.#flush());
  }

  // One batch of each stream for each turn of the event loop: a snapshot stalls neither us nor another stream.
  #flush(): void {
    this.#cancelFlush = undefined;
    if (this.#blocked) return;
    for (const tag of this.#dropped) this.#send({ type: 'dropped', tag });
    this.#dropped.clear();
    let midRound = false;
    for (const sender of this.#rounds) {
      const frame = sender.next();
      if (!frame) continue;
      midRound ||= frame.more;
      this.#send(frame);
      this.#flushSoon();
    }
    for (const [tag, stream] of this.#streams) {
      // A starting replica answers once it has a snapshot, and must by then have the rounds. Changes need not wait.
      if (midRound && stream.snapshot) continue;
      if (!stream.begun) this.#send({ type: 'snapshot', tag, complete: stream.table.complete });
      stream.begun = true;
      const waiting = stream.snapshot ?? stream.changed;
      if (waiting.size > 0) this.#send(packBatch(tag, waiting, stream.table, this.#wording));
      if (stream.snapshot?.size === 0) {
        stream.snapshot = undefined;
        this.#send({ type: 'synced', tag });
      }
      if (stream.snapshot || stream.changed.size > 0) this.#flushSoon();
    }
  }

  #wordingOf(version: number): PolicyWording {
    return new PolicyWording(version, (frame) => this.#write(frame));
  }

  #send(notice: Notice): void {
    this.#write(encode(notice));
  }

  #write(frame: string): void {
    if (!this.#channel.send(frame)) this.#blocked = true;
  }
}
