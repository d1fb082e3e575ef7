import { describe, expect, it } from 'vitest';
import { matchesSelector } from '../../../src/model/kinds/selector.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';

const BASE = { CLUSTER_GEO_TAG: 'eu', DNS_ZONE: 'cloud.example.com', EDGE_DNS_ZONE: 'example.com' };
const INFOBLOX = { INFOBLOX_GRID_HOST: 'grid', INFOBLOX_WAPI_USERNAME: 'u', INFOBLOX_WAPI_PASSWORD: 'p' };
const [KEY, OTHER_KEY] = ['k', 'o'].map((letter) => letter.repeat(32));
const read = (env) => readSettings({ ...BASE, ...env });

function faults(env) {
  try {
    return read(env) && [];
  } catch (error) {
    return error.faults;
  }
}

describe('DNSSEC settings', () => {
  const keys = { DNSSEC_KEY_DIR: '/keys', DNS_ZONES: 'example.com:b.example.com' };

  it('sign every zone, or those named, or none', () => {
    expect(read(keys).dnssec).toEqual({ dir: '/keys', zones: ['b.example.com', 'cloud.example.com'] });
    expect(read({ ...keys, DNSSEC_ZONES: ' B.example.com., ' }).dnssec.zones).toEqual(['b.example.com']);
    expect(read({}).dnssec).toBeUndefined();
    const inner = 'in.cloud.example.com';
    expect(read({ ...keys, DNS_ZONES: `example.com:${inner}`, DNSSEC_ZONES: inner }).dnssec.zones).toEqual([inner]);
  });

  it.each([
    [{ DNSSEC_ZONES: 'cloud.example.com' }, 'DNSSEC_KEY_DIR: is required'],
    [{ ...keys, DNSSEC_ZONES: 'example.com' }, 'example.com is not among the zones served'],
    [{ ...keys, DNS_ADDRESS: 'off' }, 'only the built-in responder signs'],
    [{ ...keys, DNS_ZONES: 'example.com:in.cloud.example.com' }, 'in.cloud.example.com lies inside it'],
  ])('refuse %j', (env, fault) => expect(faults(env)).toEqual([expect.stringContaining(fault)]));
});

describe('settings', () => {
  it('need only a tag and a zone, and default to no server at all', () => {
    expect(readSettings({ CLUSTER_GEO_TAG: 'eu', DNS_ZONE: 'cloud.example.com' })).toMatchObject({
      zones: [{ name: 'cloud.example.com', parent: 'example.com', negativeTtl: 5 }],
      peerTags: [],
      parentServers: [],
      resolvers: [],
      namespace: 'k8gb',
      dns: { addresses: [{ host: '0.0.0.0', port: 5353 }] },
      peers: { link: undefined, timeoutSeconds: 10, pollQps: 200 },
      delegation: { provider: { type: 'none' } },
    });
  });

  it.each([
    [{ CLUSTER_GEO_TAG: ' EU-West-1\r\n' }, { tag: 'eu-west-1' }],
    [{ DNS_ZONE: 'Cloud.Example.COM.' }, { zones: [{ name: 'cloud.example.com' }] }],
    [
      { DNS_ZONE: '', DNS_ZONES: 'a.io : x.a.io : 30;\n b.io:y.b.io;' },
      { zones: [{ negativeTtl: 30 }, { negativeTtl: 5 }] },
    ],
    [{ EXT_GSLB_CLUSTERS_GEO_TAGS: 'za; US,eu,', EDGE_DNS_SERVERS: 'ns' }, { peerTags: ['us', 'za'] }],
    [{ PEER_ADDRESSES: 'us = 127.0.0.1:5354, za=dns.za.example.net' }, { peerTags: ['us', 'za'] }],
    [
      { EDGE_DNS_SERVERS: '[::1]:54, ::1' },
      {
        parentServers: [
          { host: '::1', port: 54 },
          { host: '::1', port: 53 },
        ],
      },
    ],
    [{ EDGE_DNS_SERVER: 'ns', EDGE_DNS_SERVER_PORT: '54' }, { parentServers: [{ host: 'ns', port: 54 }] }],
    [{ METRICS_ADDRESS: ':9090' }, { metricsAddress: { host: '0.0.0.0', port: 9090 } }],
    [
      { DNS_ADDRESS: 'OFF', METRICS_ADDRESS: '0' },
      { dns: { addresses: [] }, metricsAddress: undefined },
    ],
    [
      { PEER_TIMEOUT_SECONDS: '30s', RECONCILE_REQUEUE_SECONDS: '0' },
      { peers: { timeoutSeconds: 30, maxPollWaitSeconds: 30 } },
    ],
    [{ PEER_KEY: `${KEY}, ${OTHER_KEY}\n` }, { peers: { link: { keys: [KEY, OTHER_KEY] } } }],
    [{ PROBE_ALLOW_CIDRS: '10.0.0.0/8 ::1' }, { probes: { allowCidrs: ['10.0.0.0/8', '::1/128'] } }],
    [{ CLUSTER_EXPOSED_IPS: '127.0.0.2' }, { delegation: { nameServerIps: ['127.0.0.2'] } }],
    [{ ...INFOBLOX, INFOBLOX_WAPI_VERSION: 'v2' }, { delegation: { provider: { version: '2', verifyTls: true } } }],
    [{ LOG_LEVEL: 'PANIC', NO_COLOR: 'false' }, { log: { level: 'fatal', color: true } }],
    [{ NO_COLOR: 'please' }, { log: { color: false } }],
  ])('read %j as people type it', (env, expected) => {
    expect(read(env)).toMatchObject(expected);
  });

  it.each([
    [{ CLUSTER_GEO_TAG: 'e_u' }, /^CLUSTER_GEO_TAG: "e_u" is not a tag/],
    [{ EDGE_DNS_ZONE: 'ample.com' }, /does not lie under/],
    [{ DNS_ZONES: 'x.a.io:a.io' }, /the parent comes first/],
    [{ DNS_ZONES: 'a.io:x.a.io;a.io:x.a.io' }, /twice/],
    [{ DNS_ZONES: 'a.io:x.y.a.io;a.io:x-y.a.io', EXTDNS_ENABLED: 'true' }, /share one DNSEndpoint/],
    [{ CLUSTER_GEO_TAG: 'a'.repeat(50) }, /label gslb-ns-a+-cloud has 64 characters/],
    [{ EXT_GSLB_CLUSTERS_GEO_TAGS: 'us' }, /^EDGE_DNS_SERVERS: is needed to find us/],
    [{ EXT_GSLB_CLUSTERS_GEO_TAGS: 'us', PEER_ADDRESSES: 'su=127.0.0.1' }, /su is not in/],
    [{ PEER_ADDRESSES: 'us=127.0.0.1:99999' }, /1 to 65535/],
    [{ PEER_ADDRESSES: 'us=127.0.1' }, /not an IP address/],
    [{ PEER_LINK: 'required' }, /needs PEER_KEY/],
    [{ PEER_FAST_FAILOVER: 'true' }, /PEER_FAST_FAILOVER: needs PEER_KEY/],
    [{ PROBE_ALLOW_CIDRS: '10.0.0.0/33' }, /not a network/],
    [{ ROUTE_SELECTOR: 'a in (b' }, /not a label selector/],
    [{ ...INFOBLOX, EXTDNS_ENABLED: 'true' }, /choose one provider/],
  ])('refuse %j, naming the cause', (env, message) => {
    expect(faults(env)).toEqual([expect.stringMatching(message)]);
  });

  it('report every fault at once, and never quote a key', () => {
    const found = faults({ CLUSTER_GEO_TAG: '', LOG_FORMAT: 'xml', PEER_KEY: `${KEY},hunter2` });
    expect(found.map((fault) => fault.split(':')[0]).sort()).toEqual(['CLUSTER_GEO_TAG', 'LOG_FORMAT', 'PEER_KEY']);
    expect(found.join()).not.toMatch(/hunter2|kkkk/);
  });

  it.each([
    ['tier=web, env in (prod, staging)', true],
    ['tier==web,!legacy,env', true],
    ['tier!=web', false],
    ['env notin (prod)', false],
    ['constructor', false],
  ])('read the selector %s', (ROUTE_SELECTOR, matches) => {
    expect(matchesSelector(read({ ROUTE_SELECTOR }).routes.selector, { tier: 'web', env: 'prod' })).toBe(matches);
  });
});
