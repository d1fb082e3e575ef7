// Which members a move leaves held, and what a hold does to a member.

import { clustersOf, type Decision } from '../../model/decision.ts';
import type { Hold } from '../../model/hold.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import { isEligible } from '../../strategies/decide.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { ineligible } from '../health/standing.ts';
import { beneathOrder } from '../orders/apply.ts';

export function canHaveHolds({ strategy, manualFailback, failbackDelaySeconds }: Policy): boolean {
  return (manualFailback === true || failbackDelaySeconds > 0) && descriptorOf(strategy).oneSite === true;
}

/** Whether we hear its holds now, and so also any that it places. */
export function tellsHolds(member: ClusterStanding | undefined): boolean {
  return member?.holds !== undefined && (member.heard === 'link' || member.heard === 'relay');
}

/** The members that get the traffic on their merits. Last known addresses, answered when all are down, take nothing over. */
export function servingIn(decision: Decision, members: readonly ClusterStanding[]): string[] {
  const answered = clustersOf(decision.answer);
  return members
    .filter(({ tag, standing }) => standing.eligible && answered.some((member) => member.tag === tag))
    .map(({ tag }) => tag);
}

/** As a last resort too. */
export function wouldAnswer(own: string, { answer }: Decision): boolean {
  const lastKnown = answer.type === 'steered' ? (answer.lastKnown ?? []) : [];
  return [...clustersOf(answer), ...lastKnown].some(({ tag }) => tag === own);
}

export function isUndecided({ heard, standing }: ClusterStanding): boolean {
  return standing.reason === 'ProbePending' || (heard === 'pending' && standing.reason !== 'Drained');
}

/** It has told its holds and never a Standing, as a cluster does whose gate is shut. */
export function mayBeGated({ standing, holds }: ClusterStanding): boolean {
  return standing.reason === 'NotHeard' && holds !== undefined;
}

/** Undefined unless the member is out because it failed or vanished. */
export function causeOf(member: ClusterStanding): Hold['cause'] | undefined {
  const { reason } = member.standing;
  if (isEligible(member) || isUndecided(member) || reason === 'Drained' || reason === 'Held') return undefined;
  return member.standing.eligible || reason === 'PeerSilent' || reason === 'NotHeard' ? 'silent' : 'failed';
}

/** Those that would take the host from `tag` if they came up, but for any that is known to have no route for it. */
export function rankedAbove(tag: string, { strategy }: Policy, members: readonly ClusterStanding[]): ClusterStanding[] {
  const tags = members.map((member) => member.tag);
  const ranking = descriptorOf(strategy).rank(strategy, tags);
  const tiers = ranking.by === 'tiers' ? ranking.tiers : [];
  const placeOf = (member: string) => tiers.findIndex((tier) => tier.includes(member));
  return members.filter(({ tag: other, standing, policy }) => {
    return placeOf(other) < placeOf(tag) && (policy !== undefined || standing.reason !== 'NotAdvertised');
  });
}

/** Whether a peer's delay is running. Undefined while that cannot be told. */
export function isRecovering(member: ClusterStanding): boolean | undefined {
  const { eligible, reason } = beneathOrder(member.standing);
  if (member.heard === 'expired') return false;
  if (member.heard === 'held' || isUndecided(member) || reason === 'Drained') return undefined;
  return eligible || reason === 'FailbackDelay';
}

/** A member that is out anyway keeps its reason. Under a delay, so does one that is only the last resort. */
export function withHolds(
  members: readonly ClusterStanding[],
  holds: readonly Hold[],
  manual: boolean,
): readonly ClusterStanding[] {
  if (holds.length === 0) return members;
  return members.map((member) => {
    const hold = holds.find(({ cluster }) => cluster === member.tag);
    if (!hold || !(manual || isEligible(member))) return member;
    const { standing } = member;
    if (!standing.eligible && standing.reason !== 'FailbackDelay') return { ...member, barred: true };
    const why = `held by ${hold.by} since it ${hold.cause === 'silent' ? 'fell silent' : 'failed'}`;
    const out = manual
      ? ineligible('Held', standing.addresses, `${why}, until gslb-lite failback`)
      : ineligible('FailbackDelay', standing.addresses, `${why}, until it has been healthy for the delay`);
    return { ...member, standing: { ...standing, ...out }, ...(manual && { barred: true }) };
  });
}

/** For the Decision. Every last resort goes by a member's addresses, so a held one shows none. */
export function withoutHeldAddresses(member: ClusterStanding): ClusterStanding {
  const { standing, barred } = member;
  const isHeld = barred || standing.reason === 'Held' || standing.order?.over === 'Held';
  return isHeld ? { ...member, standing: { ...standing, eligible: false, addresses: [] } } : member;
}
