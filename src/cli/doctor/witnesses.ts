import type { Cluster, PeerJson } from '../../http/admin/api.ts';
import { type Check, check } from './check.ts';
import { finding } from './reasons.ts';

/** A vote needs direct contact, by a link that can carry it. */
function canVote({ state, transport, linkVersion = 0 }: PeerJson): boolean {
  return state === 'up' && transport === 'link' && linkVersion >= 2;
}

/** Whether this member is in touch with a majority. A fleet has witnesses for no other end, so only then is it asked. */
export function checkMajority({ tag, witnesses }: Cluster, peers: readonly PeerJson[]): Check[] {
  if (!witnesses) return [];
  const members = peers.length + 1;
  const missing = peers.filter((peer) => !canVote(peer)).map((peer) => peer.tag);
  const linked = members - missing.length;
  const remedy = 'Mend those links, and upgrade any older member. Until then `quorum` hosts get SERVFAIL here.';
  return [
    check('peers', `${tag} is linked with a majority: ${linked} of ${members} members, itself included`, [
      members < 3 && finding('TooFewMembers', { members }, 'Add a cluster or a witness.'),
      2 * linked <= members && finding('MajorityNotLinked', { tag, linked, members, missing }, remedy),
    ]),
  ];
}
