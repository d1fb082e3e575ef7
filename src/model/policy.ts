import type { Probe } from './probe.ts';
import type { External, GeoRule, Share, Tier, Weight, WeightMode } from './steering.ts';

export type { Probe, Weight, WeightMode };

/** By `type`. A further strategy adds its own from its descriptor's file, with `declare module`. */
export interface Strategies {
  /** `tiers` is there only when one has several members. `order` then lists them tier by tier. */
  failover: { readonly type: 'failover'; readonly order: readonly string[]; readonly tiers?: readonly Tier[] };
  roundRobin: { readonly type: 'roundRobin' };
  /** Round robin with plain weights, sorted by tag. Any other sharing is in the Policy's `share`. */
  weighted: { readonly type: 'weighted'; readonly weights: readonly Weight[]; readonly mode: WeightMode };
  geoip: { readonly type: 'geoip' };
  nearest: { readonly type: 'nearest' };
}

export type Strategy = Strategies[keyof Strategies];

export type WhenAllDown =
  | { readonly type: 'empty' }
  | { readonly type: 'all' }
  | { readonly type: 'addresses'; readonly addresses: readonly string[] }
  | { readonly type: 'alias'; readonly hostname: string };

/** How a host is answered. It should be the same in every cluster, and travels over the peer link as JSON. */
export type Policy = {
  readonly strategy: Strategy;
  readonly ttl: number;
  readonly whenAllDown: WhenAllDown;
  readonly probe?: Probe;
  readonly splitBrainSeconds: number;
  readonly failbackDelaySeconds: number;
  /** `failback: manual`. */
  readonly manualFailback?: true;
  readonly group?: string;
  readonly quorum?: true;
  readonly share?: Share;
  readonly geoMap?: readonly GeoRule[];
  /** Sorted by tag. */
  readonly externals?: readonly External[];
  /** From `policy-revision`. Absent for 0. */
  readonly revision?: number;
  /** Beside a revision or a group, once a host has the Policy: its route's namespace, in which alone they count. */
  readonly namespace?: string;
};

export function isGroupName(name: string): boolean {
  return /^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/.test(name);
}

export type HealthPolicy = 'any' | 'all' | 'none';

/** All that a route's annotations say: the Policy, and what concerns this cluster alone. */
export type RouteConfig = {
  readonly policy: Policy;
  /** From `exposed-hostnames`, else `exposed-ip-addresses`. Empty when neither is set. */
  readonly exposed: readonly string[];
  /** From `hostname`. */
  readonly hostnames: readonly string[];
  readonly extraHosts?: readonly string[];
  readonly skipHosts?: readonly string[];
  readonly healthPolicy: HealthPolicy;
  readonly minReady: number;
  readonly drain: boolean;
};
