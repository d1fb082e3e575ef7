// Writes an order of any kind: its version, its entry, the limits, and the entries that it clears away.
import {
  announcementEntry,
  isAnnouncementKey,
  MAX_STORED_BYTES,
  orderEntry,
  readDrainDetails,
  readOrderEntries,
  storedBytes,
} from '../../core/orders/stored.ts';
import type { OrderPage } from '../../http/admin/orders-api.ts';
import { hasStatus } from '../../kube/api/client.ts';
import { DRAIN_CONFIG_MAP, routeKeyOf } from '../../model/kinds/drain.ts';
import { messageOf } from '../../model/log.ts';
import type { Labels } from '../../model/object.ts';
import { type DrainOrder, ORDER_LIMITS, ORDERS_CONFIG_MAP, type Order } from '../../model/order.ts';
import { MAX_AUTHOR_LENGTH, orderSchema } from '../../model/order-schema.ts';
import { isSameOrder, listingKey, locallyDrained } from './listing.ts';
import type { OrderRequest } from './request.ts';
import { type EntryChanges, withChanges } from './shelf.ts';

/** The fields that every order has. `give` sets the version. */
export async function signed({ shelf, subject, cluster, reason, forMs, now, warn }: OrderRequest) {
  const author = await shelf.author().catch((error) => {
    // Kubernetes has SelfSubjectReview from 1.28 on.
    if (!hasStatus(error, 404)) warn(`no author is recorded: ${messageOf(error)}`);
    return undefined;
  });
  const at = now();
  const until = forMs === undefined ? undefined : at + forMs;
  return {
    subject,
    origin: cluster?.tag ?? '',
    version: 0,
    author: author?.slice(0, MAX_AUTHOR_LENGTH),
    reason,
    at,
    until,
  };
}

/** Writes the order, and in the same step removes its announcement. A dry run only checks that it could. */
export async function give<Kind extends Order>(request: OrderRequest, draft: Kind, announced?: string): Promise<Kind> {
  const { shelf, known, dryRun, signal } = request;
  const name = mapFor(draft);
  let order = draft;
  const change = (entries: Labels): EntryChanges => {
    if (signal.aborted) throw new Error('interrupted before the order was written');
    if (name === ORDERS_CONFIG_MAP) order = numbered(draft, entries, known);
    const { key, value } = orderEntry(order);
    const changes = {
      ...outdated(request, name, entries),
      ...(announced && { [announcementKey(announced)]: null }),
      [key]: name === DRAIN_CONFIG_MAP && order.withdrawn ? null : value,
    };
    if (!order.withdrawn) checkRoom(request, order, withChanges(entries, changes));
    return changes;
  };
  const written = dryRun ? shelf.read(name).then(change) : shelf.update(name, change);
  await written.catch((error) => explainRefusal(request, name, error));
  // A local drain travels in this cluster's Standings, which every peer hears.
  if (name === ORDERS_CONFIG_MAP) warnOfUnreached(request);
  return order;
}

export async function announce(request: OrderRequest, order: DrainOrder, id: string): Promise<void> {
  const { subject, cluster, origin, author } = order;
  const { key, value } = announcementEntry({ id, subject, cluster, origin, author, at: request.now() });
  const name = mapFor(order);
  await request.shelf.update(name, () => ({ [key]: value })).catch((error) => explainRefusal(request, name, error));
}

export async function retract({ shelf }: OrderRequest, order: DrainOrder, id: string): Promise<void> {
  const key = announcementKey(id);
  await shelf.update(mapFor(order), (entries) => (key in entries ? { [key]: null } : {})).catch(unlessForbidden);
}

/** Whether the order that this one would replace counts. The controller may not have seen one that was just given. */
export async function isInForce({ shelf, known, now }: OrderRequest, order: Order): Promise<boolean> {
  const listed = known?.items.find((item) => isSameOrder(item, order));
  const entries = await shelf.read(ORDERS_CONFIG_MAP).catch(unlessForbidden);
  const [newer] = readOrderEntries(entries, order.origin)
    .orders.filter((each) => isSameOrder(each, order) && each.version > (listed?.version ?? -1))
    .sort((a, b) => b.version - a.version);
  return newer ? !hasEnded(newer, now()) : listed?.state === 'inForce';
}

/** The subjects that the drain ConfigMap drains. */
export async function localDrains({ shelf, known, now }: OrderRequest): Promise<string[]> {
  const entries = Object.entries((await shelf.read(DRAIN_CONFIG_MAP).catch(unlessForbidden)) ?? {});
  return entries
    .filter(([key, value]) => !isAnnouncementKey(key) && !(known && hasEnded(readDrainDetails(value), now())))
    .map(([key]) => routeKeyOf(key))
    .sort();
}

function numbered<Kind extends Order>(draft: Kind, entries: Labels, known: OrderPage | undefined): Kind {
  const stored = readOrderEntries(entries, draft.origin).orders.map(({ version }) => version);
  const order = { ...draft, version: Math.max(known?.highestVersion ?? 0, ...stored) + 1 };
  const { error } = orderSchema.safeParse(order);
  if (error) throw new Error(`the order's ${error.issues[0]?.path.join('.')} is not valid. Nothing was changed`);
  return order;
}

/** Removes what no longer counts. Entries that cannot be read stay, and so does all while the controller has no say. */
export function outdated({ known, cluster, now }: OrderRequest, name: string, entries: Labels): EntryChanges {
  if (!known || !cluster) return {};
  const listing = new Map(known.items.map((item) => [listingKey(item), item]));
  const ended = known.items.filter(({ state, local }) => state !== 'inForce' && !local).map(({ version }) => version);
  const forgottenBelow = ended.length < ORDER_LIMITS.ended ? 0 : Math.min(...ended);
  const allHear = known.unreached.every(({ why }) => why !== 'silent');
  const isOutdated = (key: string, value: string): boolean => {
    if (name === DRAIN_CONFIG_MAP && !isAnnouncementKey(key)) return hasEnded(readDrainDetails(value), now());
    const { orders, announcements } = readOrderEntries({ [key]: value }, cluster.tag);
    if (announcements[0]) return announcements[0].at + 2 * ORDER_LIMITS.announcementMs < now();
    const [order] = orders;
    if (!order) return false;
    const listed = listing.get(listingKey(order));
    if (!listed) return hasEnded(order, now()) && order.version < forgottenBelow;
    // An expired order still ends the lower versions, so it stays while a peer may have one of those.
    const spent =
      listed.version === order.version && listed.state === 'expired' && listed.lacks.length === 0 && allHear;
    // A failback stays for a cluster that is restored with the holds that it ended.
    return listed.version > order.version || (spent && order.kind !== 'failback');
  };
  return Object.fromEntries(
    Object.entries(entries).flatMap(([key, value]) => (isOutdated(key, value) ? [[key, null]] : [])),
  );
}

/** A local drain, a failback, a replacement and a withdrawal are possible however many orders there are. */
function checkRoom({ known, now }: OrderRequest, order: Order, after: Labels): void {
  const refuse = (why: string) =>
    new Error(`${why}. Nothing was changed. Lift some, or give one for a namespace or --all`);
  if (storedBytes(after) > MAX_STORED_BYTES) throw refuse(`the ConfigMap ${mapFor(order)} is full`);
  if (!known || order.kind === 'failback' || mapFor(order) === DRAIN_CONFIG_MAP) return;
  const listed = new Map(known.items.map((item) => [listingKey(item), item]));
  if (listed.get(listingKey(order))?.state === 'inForce') return;
  const unseen = readOrderEntries(after, order.origin).orders.filter((each) => {
    const { state, version = -1 } = listed.get(listingKey(each)) ?? {};
    return state !== 'inForce' && each.version > version && !hasEnded(each, now());
  });
  if (known.inForce - locallyDrained(known).length + unseen.length > ORDER_LIMITS.inForce) {
    throw refuse(`${ORDER_LIMITS.inForce} orders are in force, which is the limit`);
  }
}

function warnOfUnreached({ known, warn }: OrderRequest): void {
  for (const { tag, why } of known?.unreached ?? []) {
    warn(
      why === 'silent'
        ? `${tag} cannot be reached from here, and gets the order when it is linked again`
        : `${tag} cannot hear orders (${why === 'older' ? 'it runs an older release' : `it is ${why}`}), so its answers may differ`,
    );
  }
}

function explainRefusal({ namespace }: OrderRequest, name: string, error: unknown): never {
  if (!hasStatus(error, 403)) throw error;
  throw new Error(`${error.message}. You need "patch" and "create" on the ConfigMap ${namespace}/${name}`);
}

/** The right to one of the two ConfigMaps does not bring that to the other. */
export function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

export function hasEnded(
  { kind, withdrawn, until = Infinity }: Partial<Pick<Order, 'kind' | 'withdrawn' | 'until'>>,
  now: number,
): boolean {
  return kind === 'failback' || withdrawn === true || until <= now;
}

function mapFor(order: Order): string {
  return order.kind === 'drain' && order.local ? DRAIN_CONFIG_MAP : ORDERS_CONFIG_MAP;
}

function announcementKey(id: string): string {
  return announcementEntry({ id, subject: '', cluster: '', origin: '', at: 0 }).key;
}
