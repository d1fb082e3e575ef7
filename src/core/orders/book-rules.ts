// Which orders count. Clusters that have heard the same choose the same, in whatever order it arrived.
import { compareText } from '../../model/collections.ts';
import { DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import {
  type BookLine,
  type BookLines,
  EVERYTHING,
  ORDER_LIMITS,
  type Order,
  type OrderFault,
  orderKey,
  textOfOrder,
} from '../../model/order.ts';

export type OrderLine = BookLine & { readonly order: Order };

export const lineOf = (order: Order): OrderLine => ({ order, text: textOfOrder(order) });

/** Of two orders with one key. */
export function beats(a: OrderLine, b: OrderLine): boolean {
  const ahead =
    a.order.version - b.order.version ||
    compareText(b.order.origin, a.order.origin) ||
    Number(a.order.withdrawn ?? false) - Number(b.order.withdrawn ?? false) ||
    compareText(b.text, a.text);
  return ahead > 0;
}

const VERSION_HEADROOM = 2 ** 32;

/**
 * The time from which a version is believable. Under a fixed limit, an order at the limit could never be outbid. This
 * one rises by one each millisecond, and no wrong clock brings it near a version that was reached by counting.
 */
export function believableFrom({ version }: Order): number {
  return version <= VERSION_HEADROOM ? Number.NEGATIVE_INFINITY : version - VERSION_HEADROOM;
}

/**
 * Takes out of `lines` what the limits leave no room for, and returns the faults of those that wait for room. The
 * oldest stay in force, so a flood displaces nothing. An ended order stays while it is `needed` against a lower version.
 */
export function applyLimits(
  lines: Map<string, OrderLine>,
  ended: (line: OrderLine) => boolean,
  needed: ReadonlySet<string>,
): Map<string, OrderFault> {
  const oldestFirst = [...lines].sort(([a, x], [b, y]) => x.order.version - y.order.version || compareText(a, b));
  const surplus = oldestFirst.filter(([, line]) => !ended(line)).slice(ORDER_LIMITS.inForce);
  const old = oldestFirst.filter(([, line]) => ended(line)).slice(0, -ORDER_LIMITS.ended);
  for (const [key] of old) if (!needed.has(key)) lines.delete(key);
  for (const [key] of surplus.slice(ORDER_LIMITS.inForce)) lines.delete(key);
  const message = `${ORDER_LIMITS.inForce} older orders are in force, so this one waits until one of them ends`;
  return new Map(surplus.map(([where]) => [where, { where, reason: 'TooManyOrders', message }]));
}

/**
 * A local drain acts through its cluster's Standings, whether or not it is in the book. There may be one for each route,
 * and the book is worked out in one turn of the event loop, in every cluster. One that left the book would be reported as
 * withdrawn, so those that were `told` keep their places, also over a restart, and then those that were listed `before`.
 */
export function limitLocalDrains(
  drains: readonly Order[],
  told: readonly Order[],
  before: BookLines,
  now: number,
): { listed: readonly Order[]; unlisted: OrderFault[] } {
  const limit = ORDER_LIMITS.inForce;
  if (drains.length <= limit) return { listed: drains, unlisted: [] };
  const hasExpired = ({ until = Number.POSITIVE_INFINITY }: Order) => until <= now;
  const toldKeys = new Set(told.map(orderKey));
  function rankOf(drain: Order): number {
    if (hasExpired(drain)) return 3;
    if (toldKeys.has(orderKey(drain))) return 0;
    return before.has(orderKey(drain)) ? 1 : 2;
  }
  const ofRoutes = drains.filter(({ subject }) => subject !== EVERYTHING);
  const ranked = [0, 1, 2, 3].flatMap((rank) => ofRoutes.filter((drain) => rankOf(drain) === rank));
  const message = `it has over ${limit} drains of routes; all of them drain, but the rest are not listed and get no Event`;
  return {
    listed: [...drains.filter(({ subject }) => subject === EVERYTHING), ...ranked.slice(0, limit)],
    unlisted: ranked.slice(limit).every(hasExpired)
      ? []
      : [{ where: DRAIN_CONFIG_MAP, reason: 'TooManyOrders', message }],
  };
}
