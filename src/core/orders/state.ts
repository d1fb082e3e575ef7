// The state ConfigMap: an entry for each order that is kept, and one that says which have had their Event.
import * as z from 'zod/mini';
import type { Labels } from '../../model/object.ts';
import { type KeptOrder, type Order, STATE_CONFIG_MAP } from '../../model/order.ts';
import { parseJson } from '../../model/schemas.ts';
import { idOfOrder } from './news.ts';
import { isOfLaterFormat, keptEntry, MAX_STORED_BYTES, readOrderEntries, storedBytes, TOLD_KEY } from './stored.ts';

/** The orders whose beginning has had its Event and whose end has not, by id. */
export type ToldOrders = {
  readonly orders: Map<string, Order>;
  /** How many local drains have ended. It tells apart the Events of two that are alike. */
  round: number;
};

/** Before the key of a copy that is stored only so that its end can be told. It never counts as an order. */
const COPY_PREFIX = 'told.';

const toldSchema = z.object({ format: z.literal(1), round: z.int(), ids: z.array(z.string()) });

export function readState(data: Labels | undefined, tag: string) {
  const read = (copies: boolean) => {
    const entries = Object.entries(data ?? {}).filter(([key]) => key.startsWith(COPY_PREFIX) === copies);
    return readOrderEntries(Object.fromEntries(entries), tag, STATE_CONFIG_MAP);
  };
  const { orders: kept, faults } = read(false);
  const stored = toldSchema.safeParse(parseJson(data?.[TOLD_KEY] ?? '')).data;
  const ids = new Set(stored?.ids);
  const orders = [...kept, ...read(true).orders].map((order) => [idOfOrder(order), order] as const);
  const told: ToldOrders = { round: stored?.round ?? 0, orders: new Map(orders.filter(([id]) => ids.has(id))) };
  return { kept, faults, told };
}

/**
 * What the ConfigMap should hold. Where not all fits, the orders in force come first, and then the newest ended ones.
 * `dropped` counts the orders that had no room.
 */
export function renderState(
  kept: readonly KeptOrder[],
  inForce: readonly Order[],
  told: ToldOrders,
  present: Labels | undefined,
): { data: Labels; dropped: number } {
  const data = Object.fromEntries(Object.entries(present ?? {}).filter(([, value]) => isOfLaterFormat(value)));
  if (told.orders.size + told.round > 0) {
    data[TOLD_KEY] ??= JSON.stringify({ format: 1, round: told.round, ids: [...told.orders.keys()].sort() });
  }
  const [counting, keptIds] = [new Set(inForce.map(idOfOrder)), new Set(kept.map(idOfOrder))];
  const newestFirst = kept.toSorted((a, b) => b.version - a.version);
  const copies = [...told.orders].filter(([id]) => !keptIds.has(id));
  const entries = [
    ...newestFirst.filter((order) => counting.has(idOfOrder(order))).map(keptEntry),
    ...copies.map(([id, order]) => ({ key: COPY_PREFIX + id, value: keptEntry(order).value })),
    ...newestFirst.filter((order) => !counting.has(idOfOrder(order))).map(keptEntry),
  ];
  let room = MAX_STORED_BYTES - storedBytes(data);
  let dropped = 0;
  for (const { key, value } of entries) {
    room -= storedBytes({ [key]: value });
    if (room >= 0) data[key] ??= value;
    else dropped++;
  }
  return { data, dropped };
}
