// Hosts that move together. A member is `whole` when it is eligible for each of them, judged alone. A group only ever
// takes out members that are not whole, so what it does cannot change what it goes by, here or at a peer.
import { compareText, sameJson } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import { isEligible } from '../../strategies/decide.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { hasRoute, reasonOf } from './condition.ts';
import { ineligible } from './standing.ts';

/** All of a group's hosts are decided in one turn of the event loop. */
export const MAX_GROUP_HOSTS = 100;

/** `members` are as `alone` gives them, with holds and drains applied. */
export type GroupHost = {
  readonly host: string;
  readonly policy: Policy;
  readonly members: readonly ClusterStanding[];
};

export type GroupVerdict = {
  /** Sorted. While there is none, each host is decided alone. */
  readonly whole: readonly string[];
  /** By tag: why a member that is eligible for some of the hosts is not whole. */
  readonly causes: ReadonlyMap<string, string>;
  /** The host whose Policy chooses among the whole members. */
  readonly leader: Pick<GroupHost, 'host' | 'policy'>;
};

/** It is also the subject of the orders that cover the group. */
export function groupKey(policy: Policy | undefined): string | undefined {
  return policy?.group && policy.namespace && `group/${policy.namespace}/${policy.group}`;
}

/** The members with what a group did to them taken back. The same array if it did nothing. */
export function alone(members: readonly ClusterStanding[]): readonly ClusterStanding[] {
  const isOut = ({ standing }: ClusterStanding) =>
    standing.reason === 'GroupMemberDown' && standing.addresses.length > 0;
  if (!members.some(isOut)) return members;
  return members.map((member) => {
    const { detail: _, ...standing } = member.standing;
    return isOut(member) ? { ...member, standing: { ...standing, eligible: true, reason: 'Healthy' } } : member;
  });
}

/** Undefined for no hosts, and for too many. */
export function judgeGroup(hosts: readonly GroupHost[]): GroupVerdict | undefined {
  const [first] = hosts;
  if (!first || hosts.length > MAX_GROUP_HOSTS) return undefined;
  const tags = new Set<string>();
  let leader = first;
  for (const each of hosts) {
    for (const member of each.members) if (isEligible(member)) tags.add(member.tag);
    const lead = strictness(each.policy) - strictness(leader.policy) || compareText(leader.host, each.host);
    if (lead > 0) leader = each;
  }
  const causes = new Map<string, string>();
  for (const tag of tags) {
    const cause = causeOf(hosts, tag);
    if (cause) causes.set(tag, cause);
  }
  const whole = [...tags].filter((tag) => !causes.has(tag)).sort();
  return { whole, causes, leader: { host: leader.host, policy: leader.policy } };
}

/** A peer that is yet to be asked about a new host keeps the group until it has answered. */
function causeOf(hosts: readonly GroupHost[], tag: string): string | undefined {
  let found: { host: string; member: ClusterStanding | undefined } | undefined;
  for (const { host, members } of hosts) {
    const member = members.find((each) => each.tag === tag);
    if (member && (isEligible(member) || (member.heard === 'pending' && member.standing.reason !== 'Drained')))
      continue;
    if (!found || compareText(host, found.host) < 0) found = { host, member };
  }
  if (!found) return undefined;
  const { host, member } = found;
  return `${host}, of the same group, ${member && hasRoute(member) !== false ? `is ${reasonOf(member)}` : 'has no route'} there`;
}

function strictness({ quorum, manualFailback, strategy }: Policy): number {
  return quorum ? 3 : manualFailback ? 2 : Number(descriptorOf(strategy).oneSite === true);
}

/** One host's members, with those that are not whole taken out. */
export function together(members: readonly ClusterStanding[], verdict?: GroupVerdict): readonly ClusterStanding[] {
  if (!verdict?.whole.length || verdict.causes.size === 0) return members;
  return members.map((member) => {
    const cause = isEligible(member) && verdict.causes.get(member.tag);
    if (!cause) return member;
    const out = ineligible('GroupMemberDown', member.standing.addresses, cause);
    return { ...member, standing: { ...member.standing, ...out } };
  });
}

export function steersAlike(a: Policy, b: Policy): boolean {
  return a === b || (sameJson(a.strategy, b.strategy) && sameJson(a.share, b.share) && sameJson(a.geoMap, b.geoMap));
}

/** The Policy to decide by: hosts with different primaries would otherwise part while both are whole. */
export function ledBy(policy: Policy, verdict?: GroupVerdict): Policy {
  if (!verdict?.whole.length || steersAlike(policy, verdict.leader.policy)) return policy;
  const { strategy, share, geoMap } = verdict.leader.policy;
  return { ...policy, strategy, share, geoMap };
}
