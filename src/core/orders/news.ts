import { type Order, type OrderRecord, orderKey } from '../../model/order.ts';
import type { Weight } from '../../model/steering.ts';
import { quote } from '../../model/text.ts';
import { digestOf, keptEntry } from './stored.ts';

export const ORDER_EVENT_REASONS = ['OrderGiven', 'OrderWithdrawn', 'OrderReplaced', 'OrderExpired'] as const;

/** The beginning or the end of an order. */
export type OrderNews = {
  readonly reason: (typeof ORDER_EVENT_REASONS)[number];
  readonly id: string;
  readonly order: Order;
  /** The order that ended it. */
  readonly by?: Order;
};

const ids = new WeakMap<Order, string>();

/** The same in every replica, for one version of one order. */
export function idOfOrder(order: Order): string {
  const id = ids.get(order) ?? digestOf(keptEntry({ ...order, expired: undefined }).value);
  ids.set(order, id);
  return id;
}

/** What has happened since the orders in `told`, which is by id, were those in force. Ends come first. */
export function newsSince(told: ReadonlyMap<string, Order>, book: OrderRecord, tag: string, now: number): OrderNews[] {
  const statuses = book.statuses();
  const heard = [tag, ...book.summary().linked];
  const byKey = new Map(statuses.map((status) => [orderKey(status.order), status]));
  const news: OrderNews[] = [];
  for (const [id, order] of told) {
    const status = byKey.get(orderKey(order));
    const by = status && idOfOrder(status.order) !== id ? status.order : undefined;
    if (by) news.push({ reason: by.withdrawn ? 'OrderWithdrawn' : 'OrderReplaced', id, order, by });
    else if (status?.state === 'inForce') continue;
    else if (status || (order.until ?? Infinity) <= now) news.push({ reason: 'OrderExpired', id, order });
    // A peer's local drain is not kept over a restart. That it is missing means something only if the peer is heard.
    else if (!('local' in order) || heard.includes(order.origin)) news.push({ reason: 'OrderWithdrawn', id, order });
  }
  for (const { order, state } of statuses) {
    if (state === 'inForce' && !told.has(idOfOrder(order)))
      news.push({ reason: 'OrderGiven', id: idOfOrder(order), order });
  }
  return news;
}

export function markTold(told: Map<string, Order>, { reason, id, order }: OrderNews): void {
  if (reason === 'OrderGiven') told.set(id, order);
  else told.delete(id);
}

/** One line, in which what people typed is quoted. */
export function describeNews({ reason, order, by }: OrderNews): string {
  const what =
    order.kind === 'drain'
      ? `the drain of ${order.cluster} for ${order.subject}`
      : order.kind === 'shift'
        ? `the shift of ${order.subject} to ${sharesText(order.shares)}`
        : `the failback of ${order.subject}`;
  if (reason === 'OrderExpired') return `${what} has expired`;
  if (reason !== 'OrderGiven') {
    return `${what} was ${reason === 'OrderReplaced' ? 'replaced' : 'withdrawn'}${by ? whoAndWhy(by) : ''}`;
  }
  return `${what} was given${whoAndWhy(order)}`;
}

function whoAndWhy({ origin, author, reason, until }: Order): string {
  const who = author ? ` by ${quote(author)}` : '';
  const expiry = until === undefined ? '' : `, until ${new Date(until).toISOString()}`;
  return ` in ${origin}${who}${expiry}${reason ? `: ${quote(reason, reason.length)}` : ''}`;
}

function sharesText(shares: readonly Weight[]): string {
  return shares.map(({ tag, weight }) => `${tag}:${weight}`).join(',');
}
