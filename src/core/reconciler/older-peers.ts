// Every peer is a name server for the zone, so a promise in a Policy holds only if each of them can keep it.
import type { Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import { type ClusterStanding, NEVER_LINKED } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { problem } from './reasons.ts';

/** What a Policy may promise, and the first link version whose peers keep it. */
const PROMISES: readonly { readonly feature: string; readonly since: number; isMadeBy(policy: Policy): boolean }[] = [
  { feature: 'stop in geo-map', since: 2, isMadeBy: ({ geoMap }) => geoMap?.some(({ stop }) => stop) ?? false },
  { feature: 'failback: manual', since: 2, isMadeBy: ({ manualFailback }) => manualFailback === true },
  { feature: 'group', since: 2, isMadeBy: ({ group }) => group !== undefined },
  { feature: 'quorum', since: 2, isMadeBy: ({ quorum }) => quorum === true },
];

export function olderPeerProblems({ host, policy, clusters }: HostState): Problem[] {
  if (clusters.every(({ linkVersion }) => linkVersion === undefined)) return [];
  const problems: Problem[] = [];
  for (const { feature, since } of PROMISES.filter(({ isMadeBy }) => isMadeBy(policy))) {
    const behind = clusters.filter(({ linkVersion = since }) => linkVersion < since);
    const older = behind.filter(({ linkVersion }) => linkVersion !== NEVER_LINKED);
    const unknown = behind.filter(({ linkVersion }) => linkVersion === NEVER_LINKED);
    if (older.length > 0) problems.push(problem('OlderPeer', { host, feature, tags: tagsOf(older) }));
    if (unknown.length > 0) problems.push(problem('OlderPeer.unlinked', { host, feature, tags: tagsOf(unknown) }));
  }
  return problems;
}

/**
 * Whose Policy answers a host that has no route here: the lowest tag's. Where the host uses what is new, holders that
 * can say so come first, and then those that may.
 */
export function holderOf(peers: readonly ClusterStanding[]): ClusterStanding | undefined {
  const holders = peers.filter(({ policy }) => policy);
  const current = holders.find(({ linkVersion }) => linkVersion === undefined);
  return current ?? holders.find(({ linkVersion }) => linkVersion === NEVER_LINKED) ?? holders[0];
}

function tagsOf(clusters: readonly ClusterStanding[]): string {
  return clusters.map(({ tag }) => tag).join(', ');
}
