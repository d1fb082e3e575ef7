// The entries of the three ConfigMaps. Each is one line of JSON with a `format`, and is read apart from the others.
import { createHash } from 'node:crypto';
import type * as z from 'zod/mini';
import { compareText } from '../../model/collections.ts';
import { DRAIN_CONFIG_MAP, drainKey, routeKeyOf } from '../../model/kinds/drain.ts';
import type { Labels } from '../../model/object.ts';
import {
  type Announcement,
  type DrainOrder,
  EVERYTHING,
  type KeptOrder,
  ORDER_LIMITS,
  ORDERS_CONFIG_MAP,
  type Order,
  type OrderFault,
  orderKey,
} from '../../model/order.ts';
import { announcementSchema, isSubject, orderSchema } from '../../model/order-schema.ts';
import { parseJson } from '../../model/schemas.ts';

const FORMAT = 1;
const ANNOUNCEMENT_PREFIX = 'announcement.';
/** In the state ConfigMap, the entry that says which orders have had their Event. */
export const TOLD_KEY = 'told';
/** What the API server allows the data of one ConfigMap. */
export const MAX_STORED_BYTES = 1024 * 1024;
const READABLE_KEY_LENGTH = 80;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

export type StoredEntry = { readonly key: string; readonly value: string };
export type StoredEntries = {
  readonly orders: KeptOrder[];
  readonly announcements: Announcement[];
  readonly faults: OrderFault[];
};

type EntryFields = Readonly<Record<string, unknown>>;

/** A local drain's entry goes in the drain ConfigMap, and any other's in the orders ConfigMap. */
export function orderEntry(order: Order): StoredEntry {
  if (order.kind !== 'drain' || !order.local) return keptEntry(order);
  const { author, reason, at, until } = order;
  return { key: drainKey(order.subject), value: valueFor({ author, reason, at, until }) };
}

/** The whole order. Those with one `orderKey` have one key, so that a new version replaces the old. */
export function keptEntry({ expired, ...order }: KeptOrder): StoredEntry {
  const key = orderKey(order);
  const readable = key.replace(/[^\w-]+/g, (marks) => (marks === '.' ? '.' : '_')).slice(0, READABLE_KEY_LENGTH);
  return {
    key: `${readable}_${digestOf(key)}`,
    value: valueFor({ ...(orderSchema.safeParse(order).data ?? order), expired }),
  };
}

export function announcementEntry(announcement: Announcement): StoredEntry {
  return { key: ANNOUNCEMENT_PREFIX + announcement.id, value: valueFor(announcement) };
}

export function isAnnouncementKey(key: string): boolean {
  return key.startsWith(ANNOUNCEMENT_PREFIX);
}

/** Reads the orders or the state ConfigMap. An entry that names no origin was given in the cluster `tag`. */
export function readOrderEntries(data: Labels | undefined, tag: string, name = ORDERS_CONFIG_MAP): StoredEntries {
  const read: StoredEntries = { orders: [], announcements: [], faults: [] };
  for (const [key, value] of sortedEntries(data)) {
    if (key === TOLD_KEY && name !== ORDERS_CONFIG_MAP) continue;
    const fault = (why: string) => read.faults.push(faultAt(name, key, `it is left out, because ${why}`));
    if (isAnnouncementKey(key)) {
      const announcement = readValue(announcementSchema, value, { origin: tag });
      if (typeof announcement === 'string') fault(announcement);
      else read.announcements.push(announcement);
      continue;
    }
    const order = readValue(orderSchema, value, { origin: tag });
    if (typeof order === 'string') fault(order);
    else if (name === ORDERS_CONFIG_MAP && 'local' in order) fault(`a local drain belongs in ${DRAIN_CONFIG_MAP}`);
    else
      read.orders.push(
        name !== ORDERS_CONFIG_MAP && fieldsIn(value)?.expired === true ? { ...order, expired: true } : order,
      );
  }
  return read;
}

/** Reads the drain ConfigMap of the cluster `tag`. Expired drains are among the orders. */
export function readDrainEntries(data: Labels | undefined, tag: string): StoredEntries & { orders: DrainOrder[] } {
  const entries = sortedEntries(data);
  const announced = Object.fromEntries(entries.filter(([key]) => isAnnouncementKey(key)));
  const { announcements, faults } = readOrderEntries(announced, tag, DRAIN_CONFIG_MAP);
  const orders: DrainOrder[] = [];
  for (const [key, value] of entries) {
    if (isAnnouncementKey(key)) continue;
    const subject = routeKeyOf(key);
    if (subject !== EVERYTHING && !(/^[A-Z]/.test(subject) && isSubject(subject))) {
      faults.push(
        faultAt(DRAIN_CONFIG_MAP, key, 'it drains nothing, because its key is not all or Kind_namespace_name'),
      );
      continue;
    }
    const { fault, ...details } = readDrainDetails(value);
    if (fault) faults.push(faultAt(DRAIN_CONFIG_MAP, key, `it drains with no details and no expiry, because ${fault}`));
    orders.push({ kind: 'drain', subject, origin: tag, version: 0, ...details, cluster: tag, local: true });
  }
  return { orders, announcements, faults };
}

export type DrainDetails = Pick<Order, 'author' | 'reason' | 'at' | 'until'> & { readonly fault?: string };

/** The value of a local drain's key. One with no `format` is a note, which serves as the reason. */
export function readDrainDetails(value: unknown): DrainDetails {
  if (fieldsIn(value)?.format === undefined) {
    const note = typeof value === 'string' ? value.trim().slice(0, ORDER_LIMITS.reasonLength) : '';
    return note ? { reason: note } : {};
  }
  const rest = { kind: 'drain', subject: EVERYTHING, origin: 'any', cluster: 'any', version: 0 };
  const order = readValue(orderSchema, value, rest);
  if (typeof order === 'string') return { fault: order };
  const { author, reason, at, until } = order;
  return Object.fromEntries(Object.entries({ author, reason, at, until }).filter(([, field]) => field !== undefined));
}

/** Whether a later release wrote it. Such an entry is not ours to mend. */
export function isOfLaterFormat(value: unknown): boolean {
  return Number(fieldsIn(value)?.format) > FORMAT;
}

/** To be held against MAX_STORED_BYTES. */
export function storedBytes(data: Labels): number {
  return Object.entries(data).reduce((sum, [key, value]) => sum + key.length + Buffer.byteLength(value), 0);
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

function valueFor(fields: object): string {
  return JSON.stringify({ format: FORMAT, ...fields }, (key, value) =>
    (key === 'at' || key === 'until') && typeof value === 'number' ? new Date(value).toISOString() : value,
  );
}

/** What the value holds, or as text what is wrong with it. */
function readValue<Value extends object>(
  schema: z.ZodMiniType<Value>,
  value: unknown,
  defaults: object,
): Value | string {
  const fields = fieldsIn(value);
  if (!fields) return 'it is not a JSON object';
  if (fields.format !== FORMAT) return `its format is not ${FORMAT}`;
  const times = ['at', 'until'].flatMap((name) => {
    const text = fields[name];
    if (text === undefined) return [];
    return [[name, typeof text === 'string' && TIME.test(text) ? Date.parse(text) : Number.NaN]];
  });
  const { data, error } = schema.safeParse({ ...defaults, ...fields, ...Object.fromEntries(times) });
  return data ?? `its field ${error?.issues[0]?.path.join('.')} is missing or not valid`;
}

function fieldsIn(value: unknown): EntryFields | undefined {
  // A parse that fails is slow, and there may be a note for every route.
  return typeof value === 'string' && /^\s*\{/.test(value) ? (parseJson(value) as EntryFields | undefined) : undefined;
}

function sortedEntries(data: Labels | undefined): [string, string][] {
  return Object.entries(data ?? {}).sort(([a], [b]) => compareText(a, b));
}

function faultAt(name: string, key: string, message: string): OrderFault {
  return { where: `${name}/${key}`, reason: 'MalformedOrder', message };
}
