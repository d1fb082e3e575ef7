import { expect, it } from 'vitest';
import { configuredNameServers, peerTagsIn } from '../../../src/publish/delegation/names.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';

const EU = {
  CLUSTER_GEO_TAG: 'eu',
  DNS_ZONES: 'example.com:cloud.example.com',
  EDGE_DNS_SERVERS: '127.0.0.1:9',
  EXT_GSLB_CLUSTERS_GEO_TAGS: 'eu,us',
  WITNESS_TAGS: ' W ',
  PEER_LINK_ADDRESSES: 'w=127.0.0.9',
  PEER_KEY: 'k'.repeat(32),
};
const nameOf = (tag) => `gslb-ns-${tag}-cloud.example.com`;

it.each(['eu,us', 'eu,us,w'])('makes no name server of a witness, with the peers %s', (tags) => {
  const settings = readSettings({ ...EU, EXT_GSLB_CLUSTERS_GEO_TAGS: tags, ORDERS_FROM: 'us,w' });
  expect(settings).toMatchObject({ peerTags: ['us'], witnessTags: ['w'] });
  expect(configuredNameServers(settings, settings.zones[0])).toEqual(['eu', 'us'].map(nameOf));
  expect(peerTagsIn(['us', 'w'].map(nameOf), settings, settings.zones[0])).toEqual(['us']);
});

it("leaves the peers to discovery when only a witness's address is given", () => {
  expect(readSettings({ ...EU, EXT_GSLB_CLUSTERS_GEO_TAGS: undefined }).peerTags).toEqual([]);
});

it.each([
  [{ PEER_KEY: undefined }, 'set PEER_KEY or PEER_KEY_FILE'],
  [{ PEER_LINK_ADDRESSES: undefined }, 'w has no glue to be found by'],
  [{ CLUSTER_GEO_TAG: 'w', EXT_GSLB_CLUSTERS_GEO_TAGS: undefined }, 'w is a witness of no cluster'],
  [{ CLUSTER_GEO_TAG: 'w', EXTDNS_ENABLED: 'true' }, 'unset EXTDNS_ENABLED'],
])('refuses %j', (change, message) => {
  expect(() => readSettings({ ...EU, ...change })).toThrow(message);
});
