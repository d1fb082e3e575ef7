// A host's list of members.
import { compareText } from '../../model/collections.ts';
import type { HostMemory } from '../../model/memory.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';

export function joined(
  members: readonly ClusterStanding[],
  more: readonly ClusterStanding[],
): readonly ClusterStanding[] {
  return more.length === 0 ? members : members.concat(more).sort((a, b) => compareText(a.tag, b.tag));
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
