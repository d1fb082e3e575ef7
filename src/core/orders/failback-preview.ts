// What a failback would do to one host, by the code that makes the real Decisions.
import type { Decision } from '../../model/decision.ts';
import type { Subject } from '../../model/order.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { alone, groupKey } from '../health/group.ts';
import { withDrains } from './apply.ts';
import { orderCommand } from './commands.ts';
import { covering, type OrderIndex } from './subjects.ts';
import { redecider } from './suppose.ts';

/** The narrowest subject whose failback keeps the host with its group. */
export function failbackSubject({ host, policy }: HostState): Subject {
  return groupKey(policy) ?? `host/${host}`;
}

/**
 * For a host alone, or for all of one group. `index` has the orders in force. `freed` gives the members of a host whose holds
 * end. `unfit` says that one of them would still not be eligible.
 */
export function afterFailback(
  hosts: readonly HostState[],
  freed: (state: HostState) => readonly string[],
  index: OrderIndex,
): { state: HostState; decision: Decision; unfit: boolean }[] {
  function membersOf(each: HostState): readonly ClusterStanding[] {
    const tags = freed(each);
    const base = alone(each.beforeDrains ?? each.clusters);
    return withDrains(
      base.map((member) => (tags.includes(member.tag) ? unheld(member) : member)),
      covering(index, each),
    );
  }
  const redecide = redecider(membersOf, hosts);
  return hosts.map((state) => {
    const { clusters, decision } = redecide(state);
    const unfit = clusters.some((member) => freed(state).includes(member.tag) && !isEligible(member));
    return { state, decision, unfit };
  });
}

function unheld({ barred: _, ...member }: ClusterStanding): ClusterStanding {
  const { reason } = member.standing;
  if (reason !== 'Held' && reason !== 'FailbackDelay') return member;
  return { ...member, standing: { ...member.standing, eligible: true, reason: 'Healthy' } };
}

export function failbackCommand(subject: Subject, cluster: string): string {
  return orderCommand('failback', subject, '--cluster', cluster);
}
