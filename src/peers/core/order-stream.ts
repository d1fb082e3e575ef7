// A replica's book of orders on one connection.
import {
  type BookLine,
  lineKey,
  ORDER_LIMITS,
  type OrderExchange,
  type OrderFault,
  textOfOrder,
} from '../../model/order.ts';
import { announcementSchema, orderSchema } from '../../model/order-schema.ts';
import { MAX_BOOK_LENGTH, MAX_ORDERS_PER_FRAME } from './protocol.ts';
import { RoundReader, RoundSender } from './rounds.ts';

const KINDS: readonly unknown[] = ['drain', 'shift', 'failback'];
/** What an entry is reckoned to cost besides its text. */
const OVERHEAD = 200;

export class OrderSender extends RoundSender<BookLine> {
  constructor(book: Pick<OrderExchange, 'lines'>) {
    super({
      type: 'orders',
      perFrame: MAX_ORDERS_PER_FRAME,
      lines: () => book.lines(),
      entryOf: ({ text, ...entry }) => (text.length > ORDER_LIMITS.textLength ? null : entry),
    });
  }
}

export class OrderReader extends RoundReader<BookLine, OrderFault> {
  readonly #tag: string;
  readonly #book: Pick<OrderExchange, 'setPeer'>;

  constructor(tag: string, book: Pick<OrderExchange, 'lines' | 'setPeer'>) {
    const fault = (key: string, reason: string, message: string) => ({ where: `peer ${tag}: ${key}`, reason, message });
    super({
      room: MAX_BOOK_LENGTH,
      costOf: ({ text }) => text.length + OVERHEAD,
      read(key, entry) {
        const line = readLine(entry);
        if (line === 'unknown') return {};
        if (!line || lineKey(line) !== key) return { fault: fault(key, 'MalformedOrder', 'it is not a valid order') };
        const ours = book.lines().get(key);
        return { line: ours?.text === line.text && !ours.hearsay === !line.hearsay ? ours : line };
      },
      noRoomFor: (key) =>
        fault(key, 'TooManyOrders', `the peer's orders come to over ${MAX_BOOK_LENGTH / 2 ** 20} MiB`),
      show: (lines, faults) => book.setPeer(tag, { lines, faults }),
    });
    this.#tag = tag;
    this.#book = book;
  }

  close(): void {
    if (this.shown) this.#book.setPeer(this.#tag, undefined);
  }
}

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
