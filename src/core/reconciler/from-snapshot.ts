import type { HostState } from '../../model/state.ts';

/**
 * A snapshot may be a day behind, and a host with state must not be sent to old data. So it gets SERVFAIL, and our
 * peers hear no Standing for it, whatever a probe says. A peer's Policy counts too: the annotation may be newer than ours.
 */
export function fromSnapshot(state: HostState | undefined): HostState | undefined {
  if (!state || ![state, ...state.clusters].some(({ policy }) => policy?.manualFailback || policy?.quorum))
    return state;
  const decision = { answer: { type: 'unknown' }, ttl: state.decision.ttl, reason: 'FromSnapshot' } as const;
  return { ...state, decision, withheld: state.local !== undefined };
}
