// Every cluster runs this on the same Standings, sorted by tag, and so they agree without talking about it.
import { clustersOf, type Decision, type DecisionReason } from '../model/decision.ts';
import type { Policy } from '../model/policy.ts';
import type { ClusterStanding } from '../model/standing.ts';
import type { Weight } from '../model/steering.ts';
import type { Chosen } from './descriptor.ts';
import { simplest, steer } from './pipeline.ts';
import { descriptorOf } from './registry.ts';
import { preferencesOf, shareOf } from './steering.ts';

const AWAITING: Chosen = { answer: { type: 'unknown' }, reason: 'AwaitingPeers' };
const EMPTY: Chosen = { answer: { type: 'empty' }, reason: 'AllDown' };

/** For the Decisions in which the strategy has no part. */
const RULES: Partial<Record<DecisionReason, string>> = {
  AllDown: 'No cluster is eligible, so the answer has no records.',
  AllDownLastKnown: 'No cluster is eligible, so the last known addresses are answered.',
  AllDownFallback: 'No cluster is eligible, so the fallback is answered.',
  FromSnapshot:
    'This replica answers from its snapshot, which is not trusted for a host with manual failback or quorum.',
  AwaitingPeers:
    'The peers are being asked about this host. Until they reply, resolvers get SERVFAIL and try another cluster.',
};

const STRANDED = 'A rule that ends in stop has no eligible member, so its clients get';

const SHARES = {
  draw: 'Each query gets one member of the tier, drawn by weight',
  order: 'Every address of the tier is answered, ordered by weight',
  sticky: 'Each client network keeps to one member of the tier, chosen by weight',
};

/** Eligible, and heard recently enough to be believed. */
export function isEligible({ standing, heard }: ClusterStanding): boolean {
  return standing.eligible && heard !== 'expired';
}

/** The shares of a `shift` take the place of the Policy's tiers and share, while one of their members can be answered. */
export function decide(policy: Policy, clusters: readonly ClusterStanding[], shift?: readonly Weight[]): Decision {
  const among = (usable: readonly ClusterStanding[]) =>
    (shift && shifted(policy, shift, clusters, usable)) ?? choose(policy, clusters, usable);
  const { answer, reason } =
    among(clusters.filter(isEligible)) ??
    // A silent peer that was last eligible is a better guess than no answer.
    among(clusters.filter(({ standing }) => standing.eligible)) ??
    (clusters.some(({ heard }) => heard === 'pending') ? AWAITING : allDown(policy, clusters));
  return { answer, ttl: policy.ttl, reason };
}

/** The rule behind a Decision, in a sentence for each step that has a part in it. */
export function ruleOf(policy: Policy, clusters: readonly ClusterStanding[], decision: Decision): string {
  const { strategy, share, geoMap } = policy;
  const { answer, reason } = decision;
  const fixed = RULES[reason];
  if (fixed) return reason === 'AwaitingPeers' || reason === 'FromSnapshot' ? fixed : downRule(policy, decision, fixed);
  const serving = clustersOf(answer).map(({ tag }) => tag);
  if (clusters.some(({ tag, heard }) => heard === 'expired' && serving.includes(tag))) {
    return 'No cluster is known to be eligible, so the strategy chooses among the silent ones that last were.';
  }
  if (reason === 'Shifted') {
    const how = answer.type === 'clusters' ? '' : ` ${SHARES[answer.type === 'steered' ? 'sticky' : 'draw']}.`;
    return `A shift takes the place of the strategy, and its eligible members are the only tier.${how}`;
  }
  // With a rule for `*`, the answer may not hold the strategy's tiers.
  const ranks = preferencesOf(policy).some(({ tiers }) => tiers.length === 0);
  const own = ranks ? descriptorOf(strategy).explain(strategy, decision) : undefined;
  const { fallback, lastKnown } = answer.type === 'steered' ? answer : {};
  return [
    geoMap && 'A client gets the first tier of its geo-map rule that has an eligible member.',
    geoMap && own ? `With no rule: ${own}` : own,
    share && reason !== 'Standby' && `${SHARES[share.mode]}${share.by ? ' times ready endpoints' : ''}.`,
    fallback && `${STRANDED} the fallback.`,
    lastKnown && `${STRANDED} its last known addresses, or SERVFAIL if it has none.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function downRule(policy: Policy, { answer, reason }: Decision, usual: string): string {
  const isClosed = preferencesOf(policy).every(({ stop }) => stop);
  const cause = isClosed ? 'No member that the geo-map allows is eligible' : 'No cluster is eligible';
  if (answer.type !== 'steered') return isClosed ? `${cause}, so the fallback is answered.` : usual;
  return reason === 'AllDown'
    ? `${cause}. A rule that ends in stop gives its last known addresses, and any other client gets SERVFAIL.`
    : `${cause}, so the last known addresses are answered. A rule that ends in stop gives only its own.`;
}

/** Undefined when no client can get any of `usable`. */
function choose(
  policy: Policy,
  members: readonly ClusterStanding[],
  usable: readonly ClusterStanding[],
): Chosen | undefined {
  if (usable.length === 0) return undefined;
  const descriptor = descriptorOf(policy.strategy);
  const pipeline = {
    ranking: descriptor.rank(policy.strategy, tagsOf(policy, members)),
    share: shareOf(policy),
    oneSite: descriptor.oneSite,
  };
  const steered = steer(policy, pipeline, members, usable);
  if (steered.answer.clusters.length === 0) return undefined;
  return steered.awaited ? AWAITING : { answer: simplest(steered.answer), reason: descriptor.reason(steered) };
}

/**
 * One tier, in which weight 0 is standby. No other member makes up for a family that these lack: clients that prefer
 * that family would all stay where they were.
 */
function shifted(
  policy: Policy,
  weights: readonly Weight[],
  members: readonly ClusterStanding[],
  usable: readonly ClusterStanding[],
): Chosen | undefined {
  const mode = policy.share?.mode === 'sticky' ? 'sticky' : 'draw';
  const ranking = { by: 'tiers', tiers: [weights.map(({ tag }) => tag)] } as const;
  const { answer, awaited } = steer(policy, { ranking, share: { weights, mode } }, members, usable);
  if (awaited) return AWAITING;
  if (answer.clusters.length === 0) return undefined;
  // A member that is alone needs no weight, so the steps of a ramp leave its answer as it is.
  return { answer: simplest(answer.clusters.length > 1 ? answer : { ...answer, mode: 'all' }), reason: 'Shifted' };
}

/** An external whose first probe is out is `pending`, as a peer would be. */
function tagsOf({ externals }: Policy, members: readonly ClusterStanding[]): string[] {
  const isExternal = ({ tag, heard }: ClusterStanding) =>
    heard === 'external' || (heard === 'pending' && externals?.some((external) => external.tag === tag) === true);
  return members.toSorted((a, b) => Number(isExternal(a)) - Number(isExternal(b))).map(({ tag }) => tag);
}

function allDown(policy: Policy, members: readonly ClusterStanding[]): Chosen {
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
