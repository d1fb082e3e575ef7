import type { ClusterFacts, Mapper } from '../../mappers/mapper.ts';
import type { HoldRecord } from '../../model/hold.ts';
import { isSelected, type LabelSelector } from '../../model/kinds/selector.ts';
import type { Zone } from '../../model/names.ts';
import type { KubeObject, Store } from '../../model/object.ts';
import type { OrderView } from '../../model/order.ts';
import type { HostnameResolver, PeerFeed, PeerView, Prober } from '../../model/ports.ts';
import type { Clock } from '../../model/time.ts';
import type { Serving } from '../health/condition.ts';

/** The settings that decide what a route means here. */
export type Scope = {
  readonly tag: string;
  readonly peerTags: readonly string[];
  /** ORDERS_FROM: the peers whose orders and Policy revisions count here. Absent for all. */
  readonly ordersFrom?: readonly string[];
  /** WITNESS_TAGS: the members, perhaps this one, that vote and relay and are no name servers. */
  readonly witnessTags?: readonly string[];
  readonly zones: readonly Zone[];
  readonly namespace: string;
  readonly exposedIps: readonly string[];
  readonly ignoredStatusCidrs?: readonly string[];
  readonly routes: {
    readonly namespaces: readonly string[];
    readonly selector: LabelSelector;
    readonly hostNamespaces: readonly { readonly name: string; readonly namespaces: readonly string[] }[];
    readonly staticNamespaces: readonly string[];
    readonly clusterDomain: string;
    readonly namespaceLimit: number;
  };
  /** Absent where it is not known how DNS is served. */
  readonly dns?: Serving;
};

export type ReconcilerOptions = {
  readonly store: Store;
  readonly mappers: readonly Mapper[];
  readonly scope: Scope;
  readonly clock: Clock;
  readonly prober: Prober;
  readonly resolver: HostnameResolver;
  readonly peers: PeerView & PeerFeed;
  readonly orders?: OrderView;
  /** A host's `holdRecord` as a snapshot has it. It is asked for when the host appears, and joins what the DNSEndpoint has. */
  readonly restoredHolds?: (host: string) => HoldRecord | undefined;
  /** Whether this replica is the one that stores holds. Absent where there is no other. */
  readonly isLeader?: () => boolean;
  /** Runs one slice of work, for tracing. */
  readonly around?: (work: () => void, waiting: { routes: number; hosts: number }) => void;
};

/** Whether WATCH_NAMESPACES and ROUTE_SELECTOR let the object be a route. One that is being deleted is none. */
export function isInScope(object: KubeObject, { routes }: Scope): boolean {
  return !object.metadata.deletionTimestamp && isSelected(object, routes);
}

/** With no peers configured, the other clusters' tags are not known, so none can be checked. */
export function knownTags({ tag, peerTags }: Scope): string[] {
  return peerTags.length > 0 ? [tag, ...peerTags] : [];
}

export function clusterFacts({ routes, exposedIps }: Pick<Scope, 'routes' | 'exposedIps'>): ClusterFacts {
  return {
    clusterDomain: routes.clusterDomain,
    someNamespacesOnly: routes.namespaces.length > 0,
    exposed: exposedIps.length > 0,
  };
}
