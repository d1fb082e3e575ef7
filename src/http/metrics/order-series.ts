// No label holds a subject, an author or a reason, so these series do not grow with the orders.
import { orderKey } from '../../model/order.ts';
import { ORDER_KINDS } from '../admin/order-list.ts';
import { series } from './exposition.ts';
import type { MetricsOptions } from './metrics.ts';

/** Makes the function that renders them. It remembers when it first saw each drain that has no time. */
export function orderGauges({ orders, settings, clock }: MetricsOptions): () => string[] {
  const tags = [settings.tag, ...settings.peerTags];
  let since = new Map<string, number>();
  return () => {
    const now = clock.now();
    const inForce = orders?.inForce() ?? [];
    const statuses = orders?.statuses() ?? [];
    const { linked = [], faults = [] } = orders?.summary() ?? {};
    const before = since;
    since = new Map();
    const ages = new Map<string, number>();
    for (const order of inForce) {
      if (order.kind !== 'drain') continue;
      const at = order.at ?? before.get(orderKey(order)) ?? now;
      since.set(orderKey(order), at);
      const geotag = tags.includes(order.cluster) ? order.cluster : '_other';
      ages.set(geotag, Math.max(ages.get(geotag) ?? 0, Math.round((now - at) / 1000)));
    }
    return [
      series(
        'gslb_lite_orders',
        'Orders in force.',
        ORDER_KINDS.map((kind) => [{ kind }, inForce.filter((order) => order.kind === kind).length]),
      ),
      series('gslb_lite_order_faults', 'Orders that are left out.', faults.length),
      series(
        'gslb_lite_drain_age_seconds',
        "The age of the member's oldest drain.",
        Array.from(ages, ([geotag, age]) => [{ geotag }, age]),
      ),
      series(
        'gslb_lite_peer_orders_lacking',
        'Orders of which the linked peer has another version, or none.',
        linked.map((peer) => [{ peer }, statuses.filter(({ lacks }) => lacks.includes(peer)).length]),
      ),
    ];
  };
}
