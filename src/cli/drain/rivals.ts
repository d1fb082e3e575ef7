// The controller watches the two ConfigMaps apart. That it has seen an announcement in one says nothing of the other.
import { readDrainEntries, readOrderEntries } from '../../core/orders/stored.ts';
import { DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import { type DrainOrder, ORDER_LIMITS, ORDERS_CONFIG_MAP } from '../../model/order.ts';
import { hasEnded, unlessForbidden } from '../orders/give.ts';
import { isSameOrder, listOrders } from '../orders/listing.ts';
import type { OrderRequest } from '../orders/request.ts';

/**
 * What was lately written to the ConfigMap that `order` does not go to: the ids of its announcements, and whether the
 * controller lacks one of its drains. Older entries are left out, so that one which the controller refuses blocks nothing.
 */
export async function storedRivals({ shelf, admin, now, withoutOrders }: OrderRequest, { local, origin }: DrainOrder) {
  if (!admin || withoutOrders) return { ids: [], lagging: false };
  const entries = await shelf.read(local ? ORDERS_CONFIG_MAP : DRAIN_CONFIG_MAP).catch(unlessForbidden);
  const { orders, announcements } = local ? readOrderEntries(entries, origin) : readDrainEntries(entries, origin);
  const isRecent = (at = -Infinity) => Math.abs(now() - at) < ORDER_LIMITS.announcementMs;
  const drains = orders.filter((each) => each.kind === 'drain' && isRecent(each.at) && !hasEnded(each, now()));
  const listed = drains.length > 0 ? (await listOrders(admin, { kind: 'drain', ended: 'true' })).items : [];
  return {
    ids: announcements.filter(({ at }) => isRecent(at)).map(({ id }) => id),
    lagging: drains.some((each) => !listed.some((item) => isSameOrder(item, each) && item.version >= each.version)),
  };
}
