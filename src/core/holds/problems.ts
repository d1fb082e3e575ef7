import { sortedUnique } from '../../model/collections.ts';
import type { Problem } from '../../model/problem.ts';
import { NEVER_LINKED } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { failbackCommand, failbackSubject } from '../orders/failback-preview.ts';
import { problem } from '../reconciler/reasons.ts';

export function holdProblems(state: HostState): Problem[] {
  const { host, policy, clusters, holds = [], awaitsHolds } = state;
  const commandFor = (tag: string) => failbackCommand(failbackSubject(state), tag);
  const held = holds.filter(({ cluster }) => clusters.some(({ tag, barred }) => tag === cluster && barred));
  const problems: Problem[] = sortedUnique(held.map(({ cluster }) => cluster)).map((tag) =>
    problem('Held', { host, tag, command: commandFor(tag) }),
  );
  if (!policy.manualFailback) return problems;
  const own = awaitsHolds && clusters.find(({ heard }) => heard === 'local');
  if (own) problems.push(problem('HoldsUnheard', { host, tags: awaitsHolds, command: commandFor(own.tag) }));
  const polled = clusters.filter(({ linkVersion }) => linkVersion === NEVER_LINKED).map(({ tag }) => tag);
  if (polled.length > 0) problems.push(problem('HoldsNotShared', { host, tags: polled }));
  else if (!policy.quorum && clusters.length > 1) problems.push(problem('ManualWithoutQuorum', { host }));
  return problems;
}
