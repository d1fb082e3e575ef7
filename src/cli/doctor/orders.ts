import type { Cluster } from '../../http/admin/api.ts';
import type { ListedOrder, OrderPage } from '../../http/admin/orders-api.ts';
import { orderName, some } from '../../http/admin/page/words.ts';
import { sortedUnique } from '../../model/collections.ts';
import { type AdminClient, getAll } from '../admin-client.ts';
import { type Check, check } from './check.ts';
import { finding } from './reasons.ts';

const FAULTS_SHOWN = 10;
const UPGRADE = "`helm upgrade` restores the chart's roles. Drains of this cluster work without them.";
const MEND = 'Mend or delete that entry in the cluster that holds it. No other order is affected.';
const COMPARE =
  'A new order takes a moment. If it stays so, compare ORDERS_FROM in both clusters, and run doctor there.';

export async function checkOrders(admin: AdminClient, cluster: Cluster): Promise<Check[]> {
  if (!cluster.orders) return [];
  const { disabled, faults } = await admin.get<OrderPage>('orders', { limit: 1 });
  const orders = await getAll<ListedOrder>(admin, 'orders', { ended: 'true' });
  const disagreements = sortedUnique(orders.flatMap(({ lacks }) => lacks)).map((tag) => {
    const names = orders
      .filter(({ lacks }) => lacks.includes(tag))
      .map((order) => orderName(order) + (order.state === 'inForce' ? '' : ` (${order.state})`));
    return finding('OrdersDisagree', { tag, orders: some(names, 3) }, COMPARE);
  });
  return [
    check('orders', 'every order can be read, and the linked clusters have the same', [
      disabled && finding('OrdersOff', disabled, UPGRADE),
      ...faults.slice(0, FAULTS_SHOWN).map((fault) => finding('OrderLeftOut', fault, MEND)),
      ...disagreements,
    ]),
  ];
}
