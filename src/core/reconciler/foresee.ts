// What the settings alone tell of a Policy's promises, for those who judge a route before it is applied.
import type { Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import type { Scope } from './options.ts';
import { votersOf } from './quorum.ts';
import { problem } from './reasons.ts';

export function foreseenProblems(
  host: string,
  { quorum, manualFailback }: Policy,
  scope: Scope,
  hasLink: boolean,
): Problem[] {
  if (quorum) {
    if (scope.dns?.addresses.length === 0) return [problem('QuorumImpossible.coreDns', { host })];
    return hasLink && votersOf(scope).length > 0 ? [] : [problem('QuorumImpossible', { host })];
  }
  if (!manualFailback || scope.peerTags.length === 0) return [];
  return [
    hasLink ? problem('ManualWithoutQuorum', { host }) : problem('HoldsNotShared', { host, tags: scope.peerTags }),
  ];
}
