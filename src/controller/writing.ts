import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Metrics } from '../http/metrics/metrics.ts';
import type { ApiClient } from '../kube/api/client.ts';
import { runElection } from '../kube/api/lease.ts';
import type { HostnameResolver } from '../model/ports.ts';
import type { ReconcilerView, RouteState } from '../model/state.ts';
import { Delegation } from '../publish/delegation/delegation.ts';
import { OrderKeeper } from '../publish/orders/keeper.ts';
import { Publisher } from '../publish/records/publisher.ts';
import type { RunningOrders } from './orders.ts';
import type { Runtime } from './runtime.ts';

/** What only the leader does. Without an API server there is nobody to elect and nothing to publish but delegation. */
export function prepareWriting(
  runtime: Runtime,
  {
    view,
    resolver,
    orders,
    onTerm,
  }: {
    readonly view: ReconcilerView;
    readonly resolver: HostnameResolver;
    readonly orders: RunningOrders;
    onTerm(until: number): void;
  },
  client: ApiClient | undefined,
  observers: Pick<Metrics, 'onWrite' | 'delegationObserver'>,
) {
  const { settings, mappers, store, clock, log } = runtime;
  const { qps, leaseName, leaseSeconds } = settings.writes;
  const shared = { store, view, routeKinds: mappers.map(({ kind }) => kind), clock, log };
  const delegation = new Delegation({ ...shared, settings, client, resolver, observer: observers.delegationObserver });
  const publisher = client && new Publisher({ ...shared, client, scope: settings, qps, onWrite: observers.onWrite });
  const keeper = client && new OrderKeeper({ ...orders, settings, store, client, clock, log });

  let current: AbortSignal | undefined;
  async function lead(term: AbortSignal): Promise<void> {
    current = term;
    await Promise.all([publisher?.run(term), delegation.run(term), keeper?.run(term)]);
  }
  const identity = `${hostname()}_${randomUUID()}`;
  const lease = { namespace: settings.namespace, name: leaseName, identity, leaseSeconds };
  return {
    isLeader: () => current?.aborted === false,
    queueDepth: () => publisher?.depth ?? 0,
    delegation: () => delegation.status(),
    problemsOf: (route: RouteState) => publisher?.problemsOf(route) ?? [],
    /** Resolves once the signal has aborted, the last write is over and the Lease is released. */
    run(signal: AbortSignal) {
      if (client) return runElection({ ...lease, client, clock, log, signal, lead, onTerm });
      onTerm(Number.POSITIVE_INFINITY);
      signal.addEventListener('abort', () => onTerm(0));
      return lead(signal);
    },
  };
}
