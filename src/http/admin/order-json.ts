import { failbackCommand, failbackSubject } from '../../core/orders/failback-preview.ts';
import type { Hold } from '../../model/hold.ts';
import type { Order } from '../../model/order.ts';
import type { HostState } from '../../model/state.ts';
import type { Weight } from '../../model/steering.ts';
import { timestamp } from './api.ts';
import type { HoldJson, OrderJson } from './orders-api.ts';

export function orderJson(order: Order): OrderJson {
  const { kind, subject, origin, version, author, reason, at, until } = order;
  const given = { kind, subject, origin, version, author, reason, at: timestamp(at), until: timestamp(until) };
  if (order.kind === 'drain') return { ...given, cluster: order.cluster, local: order.local };
  if (order.kind === 'failback') return { ...given, cluster: order.cluster };
  const { shares, ramp } = order;
  return {
    ...given,
    shares: sharesJson(shares),
    ramp: ramp && { endsAt: timestamp((at ?? 0) + ramp.ms), from: ramp.from && sharesJson(ramp.from) },
  };
}

function sharesJson(shares: readonly Weight[]): Record<string, number> {
  return Object.fromEntries(shares.map(({ tag, weight }) => [tag, weight]));
}

export function holdJson(state: HostState, { cluster, by, serial }: Hold): HoldJson {
  return {
    cluster,
    placedBy: by,
    at: timestamp(serial),
    failback: state.policy.manualFailback ? 'manual' : 'auto',
    until: timestamp(state.holdRecord?.delays?.[cluster]),
    command: failbackCommand(failbackSubject(state), cluster),
  };
}
