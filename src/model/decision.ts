import type { WhenAllDown } from './policy.ts';
import type { GeoRule, Ranking, Share, WeightMode } from './steering.ts';

export type ClusterAddresses = { readonly tag: string; readonly addresses: readonly string[] };
export type WeightedCluster = ClusterAddresses & { readonly weight: number };
/** A drained one is answered only for a rule that has no other. */
export type LastKnownMember = ClusterAddresses & { readonly drained?: true };

/** What is left to settle for each query: the client's rule, then the tier, then the share of it. */
export type SteeredAnswer = {
  readonly type: 'steered';
  /** The members that some client can get. Those with weight 0 are answered, together, when their tier has no other. */
  readonly clusters: readonly WeightedCluster[];
  /** The Policy's own. Their tiers come before the ranking's, and may name members that are not in `clusters`. */
  readonly rules?: readonly GeoRule[];
  readonly ranking: Ranking;
  /** The tier is chosen before the family, so that A and AAAA never name different sites. */
  readonly oneSite?: true;
  /** `all` answers every address of the tier. */
  readonly mode: Share['mode'] | 'all';
  /** For a client to whom none of `clusters` is open. */
  readonly fallback?: Extract<WhenAllDown, { type: 'addresses' | 'alias' }>;
  /** With no fallback, for the clients of a `stop` rule that has no member in `clusters`. With neither they get SERVFAIL. */
  readonly lastKnown?: readonly LastKnownMember[];
};

/** What a query for a host gets. Clusters are sorted by tag, and addresses are sorted. */
export type Answer =
  /** Every address of these clusters, in rotating order. */
  | { readonly type: 'clusters'; readonly clusters: readonly ClusterAddresses[] }
  /** Every weight is above 0. */
  | { readonly type: 'weighted'; readonly mode: WeightMode; readonly clusters: readonly WeightedCluster[] }
  /** The clusters that match the client; otherwise all. */
  | { readonly type: 'geo'; readonly clusters: readonly ClusterAddresses[] }
  /** Only where none of the three above can say it. */
  | SteeredAnswer
  /** Addresses that belong to no cluster, in rotating order. */
  | { readonly type: 'addresses'; readonly addresses: readonly string[] }
  | { readonly type: 'alias'; readonly hostname: string }
  /** NOERROR with no records. */
  | { readonly type: 'empty' }
  /** SERVFAIL, which sends a resolver on to another name server and which a polling peer takes as silence. */
  | { readonly type: 'unknown' };

export const DECISION_REASONS = [
  'Primary',
  'Failover',
  'RoundRobin',
  'Weighted',
  'Standby',
  'GeoIp',
  'Nearest',
  'Shifted',
  'AllDown',
  'AllDownLastKnown',
  'AllDownFallback',
  'AwaitingPeers',
  'FromSnapshot',
] as const;
export type DecisionReason = (typeof DECISION_REASONS)[number];

export type Decision = {
  readonly answer: Answer;
  readonly ttl: number;
  readonly reason: DecisionReason;
};

/** Worst first. */
export const HOST_STATES = ['Down', 'FailedOver', 'Degraded', 'Pending', 'Healthy'] as const;
export type HostCondition = (typeof HOST_STATES)[number];

/**
 * What becomes of a host when a member is lost or drained. `stranded`: the host, or the clients of a `stop` rule, would
 * have no member left, whatever is answered then.
 */
export type Effect = 'unchanged' | 'moved' | 'stranded';

export function clustersOf(answer: Answer): readonly ClusterAddresses[] {
  return 'clusters' in answer ? answer.clusters : [];
}

/** Every address that some query could get, sorted. */
export function addressesOf(answer: Answer): readonly string[] {
  if (answer.type === 'addresses') return answer.addresses;
  const [first, ...others] = clustersOf(answer);
  if (!first || others.length === 0) return first?.addresses ?? [];
  return [...new Set([first, ...others].flatMap((cluster) => cluster.addresses))].sort();
}

/** Whether the strategy's own tiers differ from client to client. */
export function dependsOnPlace(answer: Answer): boolean {
  return answer.type === 'geo' || (answer.type === 'steered' && answer.ranking.by !== 'tiers');
}
