// How Standings and Decisions read to an operator. The log, the API, the metrics and the page all take it from here.
import { isIpv6 } from '../../model/addresses.ts';
import {
  type Answer,
  clustersOf,
  type Decision,
  type DecisionReason,
  type HostCondition,
} from '../../model/decision.ts';
import type { ClusterStanding, StandingReason } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { plainAnswer } from './plain-answer.ts';

/** An expired Standing still says what was last heard, which is no longer believed. */
export function reasonOf(member: ClusterStanding): StandingReason {
  return member.heard === 'expired' && hasRoute(member) !== false ? 'PeerSilent' : member.standing.reason;
}

/**
 * Undefined when it cannot be told: to a poll, a host that is down looks like one that is not there. A silent peer is
 * taken at its last word.
 */
export function hasRoute({ standing, heard, policy, polled }: ClusterStanding): boolean | undefined {
  if (heard === 'local' || heard === 'external' || policy !== undefined || standing.eligible) return true;
  if (standing.reason !== 'NotAdvertised') return undefined;
  if (heard === 'link' || heard === 'relay') return false;
  return (heard === 'held' || heard === 'expired') && !polled && standing.addresses.length === 0 ? false : undefined;
}

/** The reasons that settle a host's state by themselves. With any other, the clusters do. */
const CONDITIONS: Partial<Record<DecisionReason, HostCondition>> = {
  AllDown: 'Down',
  AllDownLastKnown: 'Down',
  AllDownFallback: 'Down',
  AwaitingPeers: 'Pending',
  FromSnapshot: 'Pending',
  Failover: 'FailedOver',
  Standby: 'FailedOver',
};

export function conditionOf(state: HostState): HostCondition {
  const { decision, clusters } = state;
  if (isDown(state)) return 'Down';
  return (
    CONDITIONS[decision.reason] ?? (clusters.some(isOut) || strandsClients(decision.answer) ? 'Degraded' : 'Healthy')
  );
}

/** Also while the strategy chooses, as a last resort, among members that have been silent for too long. */
export function isDown({ decision, clusters }: Pick<HostState, 'decision' | 'clusters'>): boolean {
  if (CONDITIONS[decision.reason] === 'Down') return true;
  const serving = clustersOf(decision.answer);
  const isSilent = (tag: string) => clusters.some((member) => member.tag === tag && member.heard === 'expired');
  return serving.length > 0 && !isPending(decision) && serving.every(({ tag }) => isSilent(tag));
}

export function isPending({ reason }: Decision): boolean {
  return CONDITIONS[reason] === 'Pending';
}

/** The members that took over, where a failover order chose another tier. A change within a tier is no failover. */
export function takenOverBy(before: HostState, after: HostState): string[] {
  const [from, to] = [activeMembers(before.decision), activeMembers(after.decision)];
  const { strategy, geoMap } = after.policy;
  const mapped = geoMap?.find(({ clients }) => clients.includes('*'))?.tiers ?? [];
  const tiers = [...mapped, ...(('tiers' in strategy && strategy.tiers) || [])];
  const tier = tiers.find((tags) => tags.some((tag) => to.includes(tag))) ?? to;
  return from.length === 0 || from.some((tag) => tier.includes(tag)) ? [] : to;
}

function activeMembers({ reason, answer }: Decision): string[] {
  return reason === 'Primary' || reason === 'Failover' ? servingTags(plainAnswer(answer)) : [];
}

/** Weights and locations give each query a part of the addresses. It takes the reason, as the API gives no Answer. */
export function variesByQuery(reason: string): boolean {
  return ['Weighted', 'Standby', 'GeoIp', 'Nearest', 'Shifted'].includes(reason);
}

function isOut(cluster: ClusterStanding): boolean {
  return !isEligible(cluster) && cluster.heard !== 'pending' && hasRoute(cluster) !== false;
}

/** Whether a rule that ends in `stop` has no member left. */
function strandsClients(answer: Answer): boolean {
  if (answer.type !== 'steered' || !answer.rules) return false;
  const serving = servingTags(answer);
  return answer.rules.some(({ stop, tiers }) => stop && !tiers.flat().some((tag) => serving.includes(tag)));
}

/** How DNS is served here. */
export type Serving = { readonly addresses: readonly unknown[]; readonly geoip?: unknown };

/** Our responder places no client without a database. CoreDNS, which answers when ours is off, has its own. */
export function lacksDatabase({ addresses, geoip }: Serving): boolean {
  return addresses.length > 0 && !geoip;
}

export function asServed(decision: Decision, dns: Serving): Decision {
  const { answer } = decision;
  if (!lacksDatabase(dns)) return decision;
  if (answer.type === 'steered' && answer.ranking.by !== 'tiers') {
    return { ...decision, answer: { ...answer, ranking: { by: 'tiers', tiers: [servingTags(answer)] } } };
  }
  if (answer.type !== 'geo') return decision;
  return { ...decision, answer: { type: 'clusters', clusters: answer.clusters } };
}

export function servingTags(answer: Answer): string[] {
  return clustersOf(answer).map(({ tag }) => tag);
}

/**
 * Each cluster's expected part of the queries for A, or for AAAA when there is no IPv4 address. Undefined when it
 * depends on where the clients are.
 */
export function sharesOf(given: Answer): ReadonlyMap<string, number> | undefined {
  const mapped = given.type === 'steered' && given.rules?.some(({ clients }) => !clients.includes('*'));
  if (mapped && (given.clusters.length > 1 || strandsClients(given))) return undefined;
  const answer = plainAnswer(given);
  if (answer.type === 'geo' && answer.clusters.length > 1) return undefined;
  const clusters = clustersOf(answer);
  const ipv6 = clusters.every(({ addresses }) => addresses.every(isIpv6));
  const parts = clusters.map(({ tag, addresses }, index) => {
    const count = addresses.filter((address) => isIpv6(address) === ipv6).length;
    const weight = answer.type === 'weighted' && count > 0 ? answer.clusters[index]?.weight : undefined;
    return { tag, part: weight ?? count };
  });
  const whole = parts.reduce((sum, { part }) => sum + part, 0) || 1;
  return new Map(parts.map(({ tag, part }) => [tag, Math.round((part / whole) * 10_000) / 10_000]));
}
