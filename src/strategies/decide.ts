// Every cluster runs this on the same Standings, sorted by tag, and so they agree without talking about it.
import { clustersOf, type Decision, type DecisionReason } from '../model/decision.ts';
import type { Policy } from '../model/policy.ts';
import type { ClusterStanding } from '../model/standing.ts';
import type { Choice } from './descriptor.ts';
import { simplest, steer } from './pipeline.ts';
import { descriptorOf } from './registry.ts';
import { preferencesOf, shareOf } from './steering.ts';

const AWAITING: Choice = { answer: { type: 'unknown' }, reason: 'AwaitingPeers' };
const EMPTY: Choice = { answer: { type: 'empty' }, reason: 'AllDown' };

/** For the Decisions in which the strategy has no part. */
const RULES: Partial<Record<DecisionReason, string>> = {
  AllDown: 'No cluster is eligible, so the answer has no records.',
  AllDownLastKnown: 'No cluster is eligible, so the last known addresses are answered.',
  AllDownFallback: 'No cluster is eligible, so the fallback is answered.',
  AwaitingPeers:
    'The peers are being asked about this host. Until they reply, resolvers get SERVFAIL and try another cluster.',
};

const STOPPED = 'Clients of a geo-map rule that ends in stop get only its own members';

const SHARES = {
  draw: 'Each query gets one member of the tier, drawn by weight',
  order: 'Every address of the tier is answered, ordered by weight',
  sticky: 'Each client network keeps to one member of the tier, chosen by weight',
};

/** Eligible, and heard recently enough to be believed. */
export function isEligible({ standing, heard }: ClusterStanding): boolean {
  return standing.eligible && heard !== 'expired';
}

export function decide(policy: Policy, clusters: readonly ClusterStanding[]): Decision {
  const { answer, reason } =
    choose(policy, clusters, clusters.filter(isEligible)) ??
    // A silent peer that was last eligible is a better guess than no answer.
    choose(
      policy,
      clusters,
      clusters.filter(({ standing }) => standing.eligible),
    ) ??
    (clusters.some(({ heard }) => heard === 'pending') ? AWAITING : allDown(policy, clusters));
  return { answer, ttl: policy.ttl, reason };
}

/** The rule behind a Decision, in a sentence for each step that has a part in it. */
export function ruleOf(policy: Policy, clusters: readonly ClusterStanding[], decision: Decision): string {
  const { strategy, share, geoMap } = policy;
  const { answer, reason } = decision;
  const preferences = preferencesOf(policy);
  const closed = preferences.every(({ stop }) => stop);
  const fixed = RULES[reason];
  if (fixed && closed && reason !== 'AwaitingPeers')
    return fixed.replace('No cluster', 'No member that the geo-map allows');
  if (fixed) return answer.type === 'steered' ? `${fixed} ${STOPPED}, at their last known addresses.` : fixed;
  const serving = clustersOf(answer).map(({ tag }) => tag);
  if (clusters.some(({ tag, heard }) => heard === 'expired' && serving.includes(tag))) {
    return 'No cluster is known to be eligible, so the strategy chooses among the silent ones that last were.';
  }
  const { fallback, lastKnown } = answer.type === 'steered' ? answer : {};
  // With a rule for `*`, the strategy's tiers may have no part, and the answer does not hold them.
  const ranks = preferences.some(({ tiers }) => tiers.length === 0);
  return [
    geoMap &&
      `A client gets the first tier with an eligible member in its geo-map rule${ranks ? '. For the others:' : closed ? '.' : ', and failing that in the strategy.'}`,
    ranks && descriptorOf(strategy).explain(strategy, decision),
    share && reason !== 'Standby' && `${SHARES[share.mode]}${share.by ? ' times ready endpoints' : ''}.`,
    (fallback || lastKnown) &&
      `A rule that ends in stop has no eligible member, so its clients get ${fallback ? 'the fallback' : 'the last known addresses of its own'}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Undefined when no client can get any of `usable`. */
function choose(
  policy: Policy,
  members: readonly ClusterStanding[],
  usable: readonly ClusterStanding[],
): Choice | undefined {
  if (usable.length === 0) return undefined;
  const descriptor = descriptorOf(policy.strategy);
  const pipeline = {
    ranking: descriptor.rank(policy.strategy, members),
    share: shareOf(policy),
    oneSite: descriptor.oneSite,
  };
  const steered = steer(policy, pipeline, members, usable);
  if (steered.answer.clusters.length === 0) return undefined;
  return steered.awaited ? AWAITING : { answer: simplest(steered.answer), reason: descriptor.reason(steered) };
}

function allDown(policy: Policy, members: readonly ClusterStanding[]): Choice {
  const { whenAllDown } = policy;
  if (whenAllDown.type === 'addresses' || whenAllDown.type === 'alias')
    return { answer: whenAllDown, reason: 'AllDownFallback' };
  const known = members.filter(
    ({ standing }) => whenAllDown.type === 'all' && standing.reason !== 'Drained' && standing.addresses.length > 0,
  );
  const preferences = preferencesOf(policy);
  if (!preferences.some(({ stop }) => stop)) {
    const clusters = known.map(({ tag, standing }) => ({ tag, addresses: standing.addresses }));
    return clusters.length > 0 ? { answer: { type: 'clusters', clusters }, reason: 'AllDownLastKnown' } : EMPTY;
  }
  const { answer } = steer(policy, { ranking: { by: 'tiers', tiers: [known.map(({ tag }) => tag)] } }, members, known);
  const answersAll = answer.clusters.length > 0 || (preferences.every(({ stop }) => stop) && answer.lastKnown?.length);
  return { answer, reason: answersAll ? 'AllDownLastKnown' : 'AllDown' };
}
