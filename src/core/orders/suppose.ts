// What hosts would answer if some members were lost or drained, by the code that makes the real Decisions.
import { sameJson } from '../../model/collections.ts';
import type { Decision, Effect } from '../../model/decision.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { preferencesOf } from '../../strategies/steering.ts';
import { isDown, isPending } from '../health/condition.ts';
import { alone, type GroupVerdict, groupKey, judgeGroup, ledBy, together } from '../health/group.ts';
import { decisionFor } from '../reconciler/decision.ts';
import { asDrained, groupsIn, waived } from './preview.ts';

/** The members `without` fail, and those `drained` are drained, for every host at once. */
export type Supposed = { readonly without?: readonly string[]; readonly drained?: readonly string[] };

export type Supposition = { readonly decision: Decision; readonly effect: Effect };

/**
 * Decides hosts anew, with the members that `membersOf` gives them and the shifts that they have. `hosts` must hold the
 * whole of each group. It is read once, and only if a host of a group is asked about.
 */
export function redecider(membersOf: (state: HostState) => readonly ClusterStanding[], hosts: Iterable<HostState>) {
  let groups: ReturnType<typeof groupsIn> | undefined;
  const verdicts = new Map<string, GroupVerdict | undefined>();

  function verdictFor({ policy }: HostState): GroupVerdict | undefined {
    const key = groupKey(policy);
    if (key === undefined) return undefined;
    if (!verdicts.has(key)) {
      groups ??= groupsIn(hosts);
      const group = (groups.get(key) ?? []).map((each) => ({ ...each, members: membersOf(each) }));
      verdicts.set(key, judgeGroup(group));
    }
    return verdicts.get(key);
  }

  return (state: HostState) => {
    const verdict = verdictFor(state);
    const clusters = together(membersOf(state), verdict);
    const order = state.orders?.find((each) => each.kind === 'shift');
    const shifting = order && { order, done: state.rampDone };
    const policy = ledBy(state.policy, verdict);
    return { policy, clusters, decision: decisionFor(state, policy, clusters, state.decision, shifting) };
  };
}

export function supposer(supposed: Supposed, hosts: ReadonlyMap<string, HostState>): (state: HostState) => Supposition {
  const redecide = redecider((state) => membersIf(state, supposed), hosts.values());
  return (state) => {
    if (isPending(state.decision)) return { decision: state.decision, effect: 'unchanged' };
    const { policy, clusters, decision } = redecide(state);
    if (losesLastMember(policy, state.clusters, clusters)) return { decision, effect: 'stranded' };
    if (sameJson(decision.answer, state.decision.answer)) return { decision, effect: 'unchanged' };
    return { decision, effect: isDown({ decision, clusters }) ? 'stranded' : 'moved' };
  };
}

function membersIf({ clusters }: HostState, { without = [], drained = [] }: Supposed): readonly ClusterStanding[] {
  const members = alone(clusters).map((member) => {
    if (drained.includes(member.tag)) return asDrained(member);
    if (!without.includes(member.tag)) return member;
    const reason = member.standing.reason === 'Drained' ? 'Drained' : 'PeerSilent';
    return { ...member, standing: { ...member.standing, eligible: false, reason } } as const;
  });
  return waived(members);
}

function losesLastMember(policy: Policy, before: readonly ClusterStanding[], after: readonly ClusterStanding[]) {
  return preferencesOf(policy).some(({ tiers, stop }) => {
    const serves = (member: ClusterStanding) =>
      isEligible(member) && (!stop || tiers.some((tier) => tier.includes(member.tag)));
    return before.some(serves) && !after.some(serves);
  });
}
