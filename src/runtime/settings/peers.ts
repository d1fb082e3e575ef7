import type { HostPort } from '../../model/addresses.ts';
import { sortedUnique } from '../../model/collections.ts';
import type { Variable } from './definitions.ts';
import type { Reader } from './reader.ts';
import type { PeerSettings } from './settings.ts';
import { boolean, integer, listener, listOf, oneOf, pairOf, port, seconds, server, tag, text } from './values.ts';

const MIN_KEY_LENGTH = 32;
const MAX_PEERS = 100;

export function readPeers(
  reader: Reader,
  ownTag: string,
): { tags: string[]; witnesses: string[]; peers: PeerSettings } {
  const witnesses = sortedUnique(reader.get('WITNESS_TAGS', listOf(tag)));
  const listed = reader.optional('EXT_GSLB_CLUSTERS_GEO_TAGS', listOf(tag));
  const addressesIn = (variable: Variable, defaultPort: number): Map<string, HostPort[]> => {
    const addresses = new Map<string, HostPort[]>();
    for (const [peer, address] of reader.get(variable, listOf(pairOf('tag=host:port', tag, server(defaultPort))))) {
      if (peer === ownTag) continue;
      if (listed && !listed.includes(peer) && !witnesses.includes(peer))
        reader.fault(variable, `${peer} is not in EXT_GSLB_CLUSTERS_GEO_TAGS`);
      addresses.set(peer, [...(addresses.get(peer) ?? []), address]);
    }
    return addresses;
  };

  const dnsPort = reader.get('PEER_DNS_PORT', port);
  const addresses = addressesIn('PEER_ADDRESSES', dnsPort);
  const address = reader.get('PEER_LINK_ADDRESS', listener(5380));
  const link = {
    keys: reader.get('PEER_KEY', parseKeys),
    keyFile: reader.optional('PEER_KEY_FILE', text),
    address,
    addresses: addressesIn('PEER_LINK_ADDRESSES', address.port),
    required: reader.get('PEER_LINK', oneOf('optional', 'required')) === 'required',
    ...(reader.get('PEER_FAST_FAILOVER', boolean) && { fastFailover: true as const }),
  };
  const linked = reader.isSet('PEER_KEY') || reader.isSet('PEER_KEY_FILE');
  if (link.required && !linked) reader.fault('PEER_LINK', 'required needs PEER_KEY or PEER_KEY_FILE');
  if (link.fastFailover && !linked) reader.fault('PEER_FAST_FAILOVER', 'needs PEER_KEY or PEER_KEY_FILE');

  const named = listed ?? [...addresses.keys(), ...link.addresses.keys()];
  const tags = sortedUnique(named).filter((peer) => peer !== ownTag && !witnesses.includes(peer));
  if (tags.length > MAX_PEERS) reader.fault('EXT_GSLB_CLUSTERS_GEO_TAGS', `lists more than ${MAX_PEERS} peers`);
  else if (tags.length + witnesses.filter((one) => one !== ownTag).length > MAX_PEERS)
    reader.fault('WITNESS_TAGS', `makes more than ${MAX_PEERS} peers`);
  return {
    tags,
    witnesses,
    peers: {
      addresses,
      dnsPort,
      pollQps: reader.get('PEER_POLL_QPS', integer(1, 100_000)),
      // 0 means "on events only" in k8gb. Peers send no events by DNS, so they are polled all the same.
      maxPollWaitSeconds: reader.get('RECONCILE_REQUEUE_SECONDS', seconds(0, 86400)) || 30,
      timeoutSeconds: reader.get('PEER_TIMEOUT_SECONDS', seconds(1, 86400)),
      // A witness polls nobody.
      link: linked ? { ...link, required: link.required || witnesses.includes(ownTag) } : undefined,
    },
  };
}

/** Undefined for all. With no `peerTags` the peers are discovered, and any tag may turn up. */
export function readOrdersFrom(reader: Reader, ownTag: string, peerTags: readonly string[]): string[] | undefined {
  const words = sortedUnique(reader.get('ORDERS_FROM', listOf(tag)));
  if (words.length === 1 && words[0] === 'all') return undefined;
  if (words.length === 1 && words[0] === 'none') return [];
  const tags = words.filter((word) => word !== ownTag);
  for (const word of tags.filter((one) => !peerTags.includes(one))) {
    if (word === 'all' || word === 'none') reader.fault('ORDERS_FROM', `${word} cannot stand beside other words`);
    else if (peerTags.length > 0)
      reader.fault('ORDERS_FROM', `${word} is not a peer; those are ${peerTags.join(', ')}`);
  }
  return tags;
}

/** Keys apart by commas or lines. What it throws never quotes one. */
export function parseKeys(value: string): string[] {
  const found = value.split(/[,\r\n]/).flatMap((key) => key.trim() || []);
  if (found.some((key) => key.length < MIN_KEY_LENGTH) || (value !== '' && found.length === 0)) {
    throw new Error(`a key needs at least ${MIN_KEY_LENGTH} characters; make one with "openssl rand -hex 32"`);
  }
  return found;
}
