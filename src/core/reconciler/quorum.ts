// What `quorum` means for a host. The Decision is only this cluster's choice: the responder gives it under a lease.
import { sortedUnique } from '../../model/collections.ts';
import { clustersOf } from '../../model/decision.ts';
import type { Problem } from '../../model/problem.ts';
import type { HostState } from '../../model/state.ts';
import type { ReconcilerOptions, Scope } from './options.ts';
import { problem } from './reasons.ts';

const MIN_VOTERS = 3;

/** The fleet as configured, or none if that is too small. Discovered peers may differ from cluster to cluster. */
export function votersOf({
  tag,
  peerTags,
  witnessTags = [],
}: Pick<Scope, 'tag' | 'peerTags' | 'witnessTags'>): string[] {
  const voters = sortedUnique([tag, ...peerTags, ...witnessTags]);
  return peerTags.length > 0 && voters.length >= MIN_VOTERS ? voters : [];
}

/**
 * What this cluster votes for: a member's tag, or the kind of an answer that names none. It votes as soon as any
 * cluster's Policy asks for a quorum, so that the first to be given the annotation finds a majority.
 */
export function choiceOf(state: HostState | undefined): string | undefined {
  if (!state || !(state.policy.quorum || state.clusters.some(({ policy }) => policy?.quorum))) return undefined;
  const { answer } = state.decision;
  const [first, second] = clustersOf(answer);
  return second || answer.type === 'unknown' ? undefined : (first?.tag ?? `(${answer.type})`);
}

export function quorumProblems(
  { host, policy, decision }: HostState,
  { peers: { quorum }, scope }: ReconcilerOptions,
): Problem[] {
  if (!policy.quorum || !quorum) return [];
  if (scope.dns?.addresses.length === 0 && !scope.witnessTags?.includes(scope.tag))
    return [problem('QuorumImpossible.coreDns', { host })];
  if (!quorum.possible) return [problem('QuorumImpossible', { host })];
  if (clustersOf(decision.answer).length > 1) return [problem('QuorumImpossible.several', { host })];
  return quorum.lacks(host) ? [problem('NoQuorum', { host })] : [];
}
