import type { PeerJson } from '../../http/admin/api.ts';
import { transportText } from '../../http/admin/page/words.ts';
import type { PeerErrorReason } from '../../peers/status.ts';
import { type Check, check } from './check.ts';
import { finding } from './reasons.ts';

const LOOK_THERE = "Run doctor in the peer's cluster, and see that its controller is ready.";
const LOOK_HERE = 'This controller is out of descriptors, ports or memory: raise its limits.';

const REMEDIES: Readonly<Record<string, string>> = {
  PeerAddressUnknown: 'Have the peer publish its glue in the parent zone, or give its address in PEER_ADDRESSES.',
  PollUnanswered: 'See that its controller runs, and open its DNS port, UDP and TCP, to this cluster.',
  PollRejected: 'See that the peer is ready, and that it serves the same zones.',
  LinkUnreachable: 'Set PEER_KEY there too, and open its link port (TCP, PEER_LINK_ADDRESS) to this cluster.',
  LinkWrongKey: 'Give both clusters the same PEER_KEY. While rotating, list the old key and the new.',
  LinkWrongPeer: "Correct the peer's glue or PEER_LINK_ADDRESSES: the address leads to another cluster.",
  LinkNotListed: "Add this cluster's tag to EXT_GSLB_CLUSTERS_GEO_TAGS in the peer, or a witness's to WITNESS_TAGS.",
  LinkWrongVersion: 'Upgrade the older of the two clusters.',
  LinkBadFrame: 'See that the address leads to gslb-lite, and that both clusters run the same release.',
  LinkNotReady: LOOK_THERE,
  LinkLost: LOOK_THERE,
} satisfies Record<PeerErrorReason, string>;

export function checkPeer(peer: PeerJson): Check {
  const { tag, state, transport, error } = peer;
  const cause = error ? ` (${error.reason}: ${error.message})` : '';
  const remedy = error?.ours ? LOOK_HERE : ((error && REMEDIES[error.reason]) ?? LOOK_THERE);
  if (peer.witness) {
    const mend = error?.reason === 'PeerAddressUnknown' ? 'Correct its address in PEER_LINK_ADDRESSES.' : remedy;
    return check('peers', `the witness ${tag} is linked`, [
      transport !== 'link' && finding('WitnessNotLinked', { tag, cause }, mend),
    ]);
  }
  if (state !== 'up') {
    return check('peers', `${tag} is heard`, [finding('PeerNotHeard', { tag, state, cause }, remedy)]);
  }
  const roundabout = transport === 'relay' || (transport === 'poll' && error?.reason.startsWith('Link'));
  return check('peers', `${tag} is heard by ${transportText(peer)}`, [
    roundabout && finding('PeerLinkDown', { tag, transport: transportText(peer), cause }, remedy),
  ]);
}
