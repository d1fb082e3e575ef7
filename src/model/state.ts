// What the reconciler has worked out. DNS, publishing, metrics and the status routes all read these.
import type { Decision } from './decision.ts';
import type { Hold, HoldRecord } from './hold.ts';
import type { Zone } from './names.ts';
import type { KubeObject, ResourceKind } from './object.ts';
import type { Order } from './order.ts';
import type { Policy, RouteConfig } from './policy.ts';
import type { ProbeResult } from './ports.ts';
import type { Problem } from './problem.ts';
import type { ClusterStanding, Standing } from './standing.ts';

export type Health = 'Healthy' | 'Unhealthy' | 'NotFound';

export type BackendHealth = {
  /** `Service/shop/web`, or a few words such as `redirect`. */
  readonly name: string;
  readonly health: Health;
  /** Ready endpoints, where the backend has any to count. */
  readonly ready?: number;
  /** We read no endpoints for it. It is taken to be healthy, and counts only where the host has no other kind. */
  readonly unchecked?: true;
};

/** One host of one route, judged alone. */
export type RouteHostState = {
  readonly host: string;
  readonly zone: Zone;
  readonly health: Health;
  readonly backends: readonly BackendHealth[];
  /** This cluster's own, healthy or not. */
  readonly addresses: readonly string[];
  readonly probes: readonly { readonly address: string; readonly result: ProbeResult }[];
  readonly standing: Standing;
};

/** An object that has opted in. It is replaced whole on each change. */
export type RouteState = {
  /** `Ingress/shop/app`. */
  readonly key: string;
  readonly kind: ResourceKind;
  readonly object: KubeObject;
  /** The last valid one. Absent when the route never was valid; it then has no hosts. */
  readonly config?: RouteConfig;
  /** The annotations that `config` was read from. */
  readonly validAnnotations?: Readonly<Record<string, string>>;
  /** The hosts that lie in our zones and that this namespace may claim, sorted. Another namespace may hold them. */
  readonly hosts: readonly RouteHostState[];
  /** The route's own. `ReconcilerView.problemsOf` adds those that depend on other routes and on peers. */
  readonly problems: readonly Problem[];
  /**
   * Its kind, or one that its Mapper reads, has yet to be read, so its hosts are as its DNSEndpoint has them and nothing
   * of it may be written. `object` may then have no more than a name, a namespace and a uid.
   */
  readonly remembered?: true;
};

/** `failed`: the delay starts when the host is next healthy. A number: the time at which the running delay ends. */
export type Failback = 'failed' | number;

/** A name that we answer for. It is replaced whole on each change. */
export type HostState = {
  readonly host: string;
  readonly zone: Zone;
  readonly policy: Policy;
  /** The tag of the cluster whose Policy this is. */
  readonly policyFrom: string;
  /** Keys of the routes that serve it here, oldest first. The first gives the Policy and holds the records. */
  readonly routes: readonly string[];
  /** Absent when no route here has the host. */
  readonly local?: Standing;
  /** True while `local` is kept from peers because our view is stale. */
  readonly withheld: boolean;
  /** Only unchecked backends keep it up here, and nobody has said that this is meant. */
  readonly unchecked?: true;
  readonly failback?: Failback;
  /** Those in force, sorted by cluster and placer. Absent when there are none. */
  readonly holds?: readonly Hold[];
  /** What is stored of its holds. Absent unless it is a `failover` host with a delay or `failback: manual`. */
  readonly holdRecord?: HoldRecord;
  /** The peers whose holds we have yet to hear since our start. Present only while that makes the answer SERVFAIL. */
  readonly awaitsHolds?: readonly string[];
  /** Those in force that cover it and bear on it. Absent when there are none. */
  readonly orders?: readonly Order[];
  /** How far its shift has come, from 0 to below 1. Absent unless that is on its way. */
  readonly rampDone?: number;
  /** `clusters` as they were before our orders drained any. Absent when that changed none. */
  readonly beforeDrains?: readonly ClusterStanding[];
  /** What is wrong with its externals. Absent when nothing is. */
  readonly problems?: readonly Problem[];
  /** Every cluster and external, sorted by tag; our cluster only when it has the host. */
  readonly clusters: readonly ClusterStanding[];
  readonly decision: Decision;
};

/**
 * - `syncing`: waiting for the first sync, the first probes and the first lookups.
 * - `listening`: our own Standings are complete and told to peers; waiting for the first round with them.
 * - `ready`: answering clients and writing.
 */
export type Phase = 'syncing' | 'listening' | 'ready';

export type ReconcilerEvent =
  /** The route came, went or changed, or one of its hosts did in more than how a peer is heard. */
  | { readonly type: 'route'; readonly key: string }
  | { readonly type: 'host'; readonly host: string; readonly before?: HostState; readonly after?: HostState }
  | { readonly type: 'phase'; readonly phase: Phase };

export interface ReconcilerView {
  readonly phase: Phase;
  readonly routes: ReadonlyMap<string, RouteState>;
  readonly hosts: ReadonlyMap<string, HostState>;
  /** True while very many answers are changing, for four seconds at most. Work that can wait leaves them the CPU. */
  readonly inBurst: boolean;
  /**
   * Sorted, and free of times and counters, so that an unchanged fault gives an unchanged list. With a host,
   * those that concern it.
   */
  problemsOf(route: RouteState, host?: string): readonly Problem[];
  /** The routes whose last evaluation looked this object up. */
  dependentsOf(kind: ResourceKind, object: KubeObject): readonly RouteState[];
  /** Listeners run synchronously, and must only take note. */
  subscribe(listener: (event: ReconcilerEvent) => void): void;
}

export function routeKey(kind: string, namespace: string, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

export function parseRouteKey(key: string): { kind: string; namespace: string; name: string } {
  const first = key.indexOf('/');
  const second = key.indexOf('/', first + 1);
  return { kind: key.slice(0, first), namespace: key.slice(first + 1, second), name: key.slice(second + 1) };
}

export function namespaceOf(key: string | undefined): string | undefined {
  return key && parseRouteKey(key).namespace;
}
