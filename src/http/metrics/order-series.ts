// No label holds a subject, an author or a reason, so these series do not grow with the orders.
import { orderKey } from '../../model/order.ts';
import { lacksLease } from '../admin/host-json.ts';
import { type Labelled, series } from './exposition.ts';
import type { MetricsOptions } from './metrics.ts';

/** Makes the function that renders them. It remembers when it first saw each drain that has no time. */
export function orderGauges({ orders, settings, clock, view, quorum }: MetricsOptions): () => string[] {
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
    const held = new Map<string, { manual: number; auto: number }>();
    let gated = 0;
    let unleased = 0;
    for (const state of view.hosts.values()) {
      const { holds, policy, awaitsHolds } = state;
      if (lacksLease(state, quorum)) unleased++;
      if (awaitsHolds) gated++;
      if (!holds) continue;
      for (const geotag of new Set(holds.map(({ cluster }) => (tags.includes(cluster) ? cluster : '_other')))) {
        const counts = held.get(geotag) ?? { manual: 0, auto: 0 };
        counts[policy.manualFailback ? 'manual' : 'auto']++;
        held.set(geotag, counts);
      }
    }
    return [
      series(
        'gslb_lite_holds',
        'Hosts for which the member is held.',
        [...tags, '_other'].flatMap((geotag) =>
          (['manual', 'auto'] as const).map(
            (failback): Labelled => [{ geotag, failback }, held.get(geotag)?.[failback] ?? 0],
          ),
        ),
      ),
      series('gslb_lite_hosts_without_quorum', 'Hosts that get SERVFAIL, as this replica has no lease.', unleased),
      series('gslb_lite_hosts_awaiting_holds', "Hosts that get SERVFAIL until the peers' holds are heard.", gated),
      series(
        'gslb_lite_orders',
        'Orders in force.',
        ['drain', 'shift'].map((kind) => [{ kind }, inForce.filter((order) => order.kind === kind).length]),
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
