import { MAX_PAGE_SIZE } from '../../http/admin/api.ts';
import type { OrderPage } from '../../http/admin/orders-api.ts';
import { sortedUnique } from '../../model/collections.ts';
import { ORDER_LIMITS } from '../../model/order.ts';
import type { AdminClient, ApiQuery } from '../admin-client.ts';

/** Every page as one. */
export async function listOrders(admin: AdminClient, query: ApiQuery): Promise<OrderPage> {
  let all = await admin.get<OrderPage>('orders', { ...query, limit: MAX_PAGE_SIZE });
  while (all.continue !== undefined) {
    const page = await admin.get<OrderPage>('orders', { ...query, limit: MAX_PAGE_SIZE, continue: all.continue });
    const highestVersion = Math.max(all.highestVersion, page.highestVersion);
    all = { ...all, ...page, continue: page.continue, highestVersion, items: [...all.items, ...page.items] };
  }
  return all;
}

/** The member of each local drain in force. These count towards a limit of their own cluster's, and no other. */
export function locallyDrained({ items }: OrderPage): string[] {
  return items.flatMap(({ local, state, cluster }) => (local && state === 'inForce' && cluster) || []);
}

export function unlistedWarnings(page: OrderPage): string[] {
  const members = locallyDrained(page);
  const limit = ORDER_LIMITS.inForce;
  return sortedUnique(members)
    .filter((tag) => members.filter((each) => each === tag).length >= limit)
    .map(
      (tag) =>
        `${tag} has ${limit} local drains or more. Any further one drains, but previews and --wait do not see it, ` +
        `and only ${tag} can lift it`,
    );
}

type OrderTarget = {
  readonly kind: string;
  readonly subject: string;
  readonly cluster?: string;
  readonly local?: true;
};

/** Whether the two are versions of one order. */
export function isSameOrder(a: OrderTarget, b: OrderTarget): boolean {
  return listingKey(a) === listingKey(b);
}

/** As `orderKey`, for an order or its JSON. */
export function listingKey({ kind, subject, cluster, local }: OrderTarget): string {
  return [kind, subject, cluster, local].join(' ');
}
