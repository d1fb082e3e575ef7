// What a failback would do to one host, by the code that makes the real Decisions.
import type { Decision } from '../../model/decision.ts';
import type { Subject } from '../../model/order.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { decisionFor } from '../reconciler/decision.ts';
import { withDrains } from './apply.ts';
import { covering, type OrderIndex } from './subjects.ts';

/** The narrowest subject whose failback keeps the host with its group. */
export function failbackSubject({ host, policy: { group, namespace } }: HostState): Subject {
  return group && namespace ? `group/${namespace}/${group}` : `host/${host}`;
}

/** `index` has the orders in force. `unfit` says that one of the `freed` members would still not be eligible. */
export function afterFailback(
  state: HostState,
  freed: readonly string[],
  index: OrderIndex,
): { decision: Decision; unfit: boolean } {
  const isFreed = ({ tag }: ClusterStanding) => freed.includes(tag);
  const base = (state.beforeDrains ?? state.clusters).map((member) => (isFreed(member) ? unheld(member) : member));
  const members = withDrains(base, covering(index, state));
  const order = state.orders?.find((each) => each.kind === 'shift');
  return {
    decision: decisionFor(state, state.policy, members, state.decision, order && { order, done: state.rampDone }),
    unfit: members.some((member) => isFreed(member) && !isEligible(member)),
  };
}

function unheld({ barred: _, ...member }: ClusterStanding): ClusterStanding {
  const { reason } = member.standing;
  if (reason !== 'Held' && reason !== 'FailbackDelay') return member;
  return { ...member, standing: { ...member.standing, eligible: true, reason: 'Healthy' } };
}
