import type { Reader } from './reader.ts';
import type { Settings } from './settings.ts';

/** Witnesses are reached by the link alone, and have no glue to be found by. */
export function checkWitnesses(reader: Reader, settings: Settings): void {
  const { tag, peerTags, witnessTags = [], peers, delegation, webhook } = settings;
  const fault = (message: string) => reader.fault('WITNESS_TAGS', message);
  if (witnessTags.length === 0) return;
  if (!peers.link) fault('a witness is reached by the link alone: set PEER_KEY or PEER_KEY_FILE');
  for (const witness of witnessTags) {
    if (witness === tag || peers.addresses.has(witness) || peers.link?.addresses.has(witness)) continue;
    if (reader.faults.some((one) => one.startsWith('PEER_'))) break;
    fault(`${witness} has no glue to be found by: give its address in PEER_LINK_ADDRESSES, as ${witness}=host:port`);
  }
  if (!witnessTags.includes(tag)) return;
  if (peerTags.length === 0) fault(`${tag} is a witness of no cluster: list them in EXT_GSLB_CLUSTERS_GEO_TAGS`);
  if (delegation.provider.type !== 'none') {
    fault(`${tag} is a witness, which is no name server: unset EXTDNS_ENABLED and INFOBLOX_GRID_HOST`);
  }
  if (webhook) fault(`${tag} is a witness, which reads no routes: unset WEBHOOK_ADDRESS`);
}

export function isWitness({ tag, witnessTags }: Pick<Settings, 'tag' | 'witnessTags'>): boolean {
  return witnessTags?.includes(tag) ?? false;
}
