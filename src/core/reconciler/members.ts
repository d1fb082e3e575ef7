// A host's list of members.
import type { HostMemory } from '../../model/memory.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';

/** `members` are sorted by tag, and so is the result. */
export function joined(
  members: readonly ClusterStanding[],
  more: readonly ClusterStanding[],
): readonly ClusterStanding[] {
  return more.reduce(withMember, members);
}

function withMember(members: readonly ClusterStanding[], member: ClusterStanding): readonly ClusterStanding[] {
  const at = members.findIndex(({ tag }) => tag > member.tag);
  return members.toSpliced(at < 0 ? members.length : at, 0, member);
}

/** A peer that has not been heard since a restart has no addresses, and the clients of a `stop` rule still need them. */
export function withLastKnown(
  peers: readonly ClusterStanding[],
  known: HostMemory['lastKnown'],
): readonly ClusterStanding[] {
  if (!known) return peers;
  return peers.map((peer) =>
    peer.standing.reason === 'NotHeard' && Object.hasOwn(known, peer.tag)
      ? { ...peer, standing: { ...peer.standing, addresses: known[peer.tag] ?? [] } }
      : peer,
  );
}

export function unheardIn(state: HostState | undefined): HostMemory['lastKnown'] {
  if (!state?.policy.geoMap) return undefined;
  const unheard = (state.beforeDrains ?? state.clusters).filter(({ standing }) => standing.reason === 'NotHeard');
  return Object.fromEntries(unheard.map(({ tag, standing }) => [tag, [...standing.addresses]]));
}
