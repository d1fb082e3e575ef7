import { type Order, orderKey } from '../../model/order.ts';
import type { PeerStatus } from '../../peers/status.ts';
import { findHolds, sumHolds } from './holds.ts';
import { PAGING, pageOf } from './lists.ts';
import { orderJson } from './order-json.ts';
import type { OrderPage } from './orders-api.ts';
import { Parameters } from './request.ts';
import type { Sources } from './sources.ts';

export const ORDER_KINDS = ['drain', 'shift', 'failback'] as const;

export async function listOrders(sources: Sources, query: URLSearchParams): Promise<OrderPage> {
  const { orders, ordersDisabled, peers } = sources;
  const parameters = new Parameters(query, ['kind', 'subject', 'cluster', 'ended', ...PAGING]);
  const kinds = parameters.choices('kind', ORDER_KINDS);
  const subject = parameters.text('subject')?.toLowerCase();
  const clusters = parameters.list('cluster');
  const ended = parameters.choice('ended', ['true', 'false']) === 'true';
  const withHolds = kinds.length === 0 && parameters.text('continue') === undefined;
  const holds = withHolds ? sumHolds(await findHolds(sources, subject, clusters), subject) : undefined;
  const matching = (orders?.statuses() ?? []).filter(
    ({ order, state }) =>
      (ended || state === 'inForce') &&
      (kinds.length === 0 || kinds.includes(order.kind)) &&
      (subject === undefined || order.subject.toLowerCase() === subject) &&
      (clusters.length === 0 || membersOf(order).some((tag) => clusters.includes(tag))),
  );
  const page = pageOf(matching, ({ order }) => orderKey(order), parameters);
  const { highestVersion = 0, linked = [], faults = [] } = orders?.summary() ?? {};
  const disabled = ordersDisabled?.();
  return {
    ...page,
    items: page.items.map(({ order, state, has, lacks }) => ({ ...orderJson(order), state, has, lacks })),
    holds,
    highestVersion,
    inForce: orders?.inForce().length ?? 0,
    disabled: disabled && { reason: disabled.reason, message: disabled.message },
    unreached: peers().flatMap((peer) =>
      peer.witness || linked.includes(peer.tag) ? [] : { tag: peer.tag, why: whyUnreached(peer) },
    ),
    faults: faults.map(({ where, reason, message }) => ({ where, reason, message })),
  };
}

function membersOf(order: Order): string[] {
  return order.kind === 'shift' ? order.shares.map(({ tag }) => tag) : order.cluster ? [order.cluster] : [];
}

function whyUnreached({ state, transport, linkVersion }: PeerStatus): string {
  if (state === 'up' && transport === 'poll') return 'polled';
  return state === 'up' && linkVersion === 1 ? 'older' : 'silent';
}
