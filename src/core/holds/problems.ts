import { sortedUnique } from '../../model/collections.ts';
import type { Problem } from '../../model/problem.ts';
import { NEVER_LINKED } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { problem } from '../reconciler/reasons.ts';

export function holdProblems({ host, policy, clusters, holds = [], awaitsHolds }: HostState): Problem[] {
  const held = holds.filter(({ cluster }) => clusters.some(({ tag, barred }) => tag === cluster && barred));
  const problems: Problem[] = sortedUnique(held.map(({ cluster }) => cluster)).map((tag) =>
    problem('Held', { host, tag }),
  );
  if (!policy.manualFailback) return problems;
  if (awaitsHolds) problems.push(problem('HoldsUnheard', { host, tags: awaitsHolds }));
  const polled = clusters.filter(({ linkVersion }) => linkVersion === NEVER_LINKED).map(({ tag }) => tag);
  if (polled.length > 0) problems.push(problem('HoldsNotShared', { host, tags: polled }));
  else if (!policy.quorum && clusters.length > 1) problems.push(problem('ManualWithoutQuorum', { host }));
  return problems;
}
