import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';

export function needsCurrentView(policy: Policy, members: readonly ClusterStanding[]): boolean {
  return [policy, ...members.map((member) => member.policy)].some((each) => each?.manualFailback || each?.quorum);
}

/**
 * A snapshot may be a day behind, and a host with state must not be sent to old data. So it gets SERVFAIL, and our
 * peers hear no Standing for it, whatever a probe says. A peer's Policy counts too: the annotation may be newer than ours.
 */
export function fromSnapshot(state: HostState | undefined): HostState | undefined {
  if (!state || !needsCurrentView(state.policy, state.clusters)) return state;
  const decision = { answer: { type: 'unknown' }, ttl: state.decision.ttl, reason: 'FromSnapshot' } as const;
  return { ...state, decision, withheld: state.local !== undefined };
}
