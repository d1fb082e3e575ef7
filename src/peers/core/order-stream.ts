// A replica's book of orders on one connection. It goes in rounds: each is the difference between two whole books, and
// the reader takes a round only when it is complete, so it never sees a book that the sender did not have.
import {
  type BookLine,
  type BookLines,
  lineKey,
  ORDER_LIMITS,
  type OrderExchange,
  type OrderFault,
  textOfOrder,
} from '../../model/order.ts';
import { announcementSchema, orderSchema } from '../../model/order-schema.ts';
import { MAX_BOOK_LENGTH, MAX_ORDERS_PER_FRAME, type Notice } from './protocol.ts';

type OrdersFrame = Extract<Notice, { type: 'orders' }>;
type OrderChange = OrdersFrame['changes'][number];

const NO_LINES: BookLines = new Map();
const KINDS: readonly unknown[] = ['drain', 'shift', 'failback'];
/** What an entry is reckoned to cost besides its text. */
const OVERHEAD = 200;
const MAX_FAULTS = 20;

/** However slow the reader, this holds one book and one round. */
export class OrderSender {
  readonly #book: Pick<OrderExchange, 'lines'>;
  #sent = NO_LINES;
  #round: OrderChange[] = [];

  constructor(book: Pick<OrderExchange, 'lines'>) {
    this.#book = book;
  }

  /** Undefined when the reader has been sent all there is. */
  next(): OrdersFrame | undefined {
    if (this.#round.length === 0) this.#beginRound();
    if (this.#round.length === 0) return undefined;
    const changes = this.#round.splice(0, MAX_ORDERS_PER_FRAME);
    return { type: 'orders', changes, more: this.#round.length > 0 };
  }

  #beginRound(): void {
    const lines = this.#book.lines();
    if (lines === this.#sent) return;
    for (const key of this.#sent.keys()) if (!lines.has(key)) this.#round.push([key, null]);
    for (const [key, line] of lines) {
      const { text, ...entry } = line;
      if (line === this.#sent.get(key)) continue;
      this.#round.push([key, text.length > ORDER_LIMITS.textLength ? null : entry]);
    }
    this.#sent = lines;
  }
}

/** An entry that cannot be read, or that there is no room for, is reported. It costs no other, and not the link. */
export class OrderReader {
  readonly #tag: string;
  readonly #book: Pick<OrderExchange, 'lines' | 'setPeer'>;
  readonly #faults = new Map<string, OrderFault>();
  #lines = NO_LINES;
  #arriving: Map<string, BookLine> | undefined;
  #length = 0;
  #shown = false;

  constructor(tag: string, book: Pick<OrderExchange, 'lines' | 'setPeer'>) {
    this.#tag = tag;
    this.#book = book;
  }

  take({ changes, more }: OrdersFrame): void {
    const lines = this.#arriving ?? new Map(this.#lines);
    for (const [key, entry] of changes) {
      this.#length -= lengthOf(lines.get(key));
      lines.delete(key);
      this.#faults.delete(key);
      const line = entry === null ? undefined : this.#read(key, entry);
      if (line) lines.set(key, line);
      this.#length += lengthOf(line);
    }
    this.#arriving = more ? lines : undefined;
    if (more) return;
    this.#lines = lines;
    this.#show();
  }

  /** The peer's hosts have come. Its orders come before them, so it has none if none came. */
  synced(): void {
    if (!this.#shown) this.#show();
  }

  close(): void {
    if (this.#shown) this.#book.setPeer(this.#tag, undefined);
  }

  #show(): void {
    this.#shown = true;
    this.#book.setPeer(this.#tag, { lines: this.#lines, faults: [...this.#faults.values()] });
  }

  #read(key: string, entry: unknown): BookLine | undefined {
    const line = readLine(entry);
    if (line === 'unknown') return undefined;
    if (!line || lineKey(line) !== key) return this.#refuse(key, 'MalformedOrder', 'it is not a valid order');
    if (this.#length + lengthOf(line) > MAX_BOOK_LENGTH) {
      return this.#refuse(key, 'TooManyOrders', `the peer's orders come to over ${MAX_BOOK_LENGTH / 2 ** 20} MiB`);
    }
    const ours = this.#book.lines().get(key);
    return ours?.text === line.text && !ours.hearsay === !line.hearsay ? ours : line;
  }

  #refuse(key: string, reason: string, message: string): undefined {
    if (this.#faults.size < MAX_FAULTS) this.#faults.set(key, { where: `peer ${this.#tag}: ${key}`, reason, message });
  }
}

const lengthOf = (line: BookLine | undefined): number => (line ? line.text.length + OVERHEAD : 0);

function readLine(entry: unknown): BookLine | 'unknown' | undefined {
  if (typeof entry !== 'object') return undefined;
  const told = entry as { order?: { kind?: unknown } | null; announcement?: unknown; hearsay?: unknown };
  const hearsay = told.hearsay === true ? { hearsay: true } : {};
  if (told.announcement !== undefined) {
    const announcement = announcementSchema.safeParse(told.announcement).data;
    return announcement && { announcement, text: textOfOrder(announcement), ...hearsay };
  }
  const kind = told.order?.kind;
  if (told.order === undefined || (typeof kind === 'string' && !KINDS.includes(kind))) return 'unknown';
  const order = orderSchema.safeParse(told.order).data;
  return order && { order, text: textOfOrder(order), ...hearsay };
}
