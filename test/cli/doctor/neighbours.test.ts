import { AUTHORITATIVE_ANSWER, RECURSION_AVAILABLE } from 'dns-packet';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ZONE } from '../../../local-playground/lab/objects.ts';
import { checkZone } from '../../../src/cli/doctor/delegation.ts';
import { checkK8gbPeer } from '../../../src/cli/doctor/k8gb-peers.ts';
import { DnsClient } from '../../../src/dns/client/client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { RCODE, record, scriptedServer } from '../../dns/client/scripted-server.ts';

const NAME = 'gslb-ns-eu-cloud.example.com';
const zone = { name: ZONE, parent: 'example.com', nameServers: { eu: NAME } };
const cluster = { tag: 'eu', leader: true, zones: [zone], nameServerIps: ['127.0.0.1'] };
const reasonsOf = (checks) => checks.flatMap(({ findings }) => findings.map(({ reason }) => reason));

describe("doctor, on other people's name servers", () => {
  const SOA = record(ZONE, 'SOA', { mname: `ns1.dns.${ZONE}`, rname: `hostmaster.${ZONE}` });
  const NS = record(ZONE, 'NS', NAME);
  const DS = record(ZONE, 'DS', { keyTag: 1, algorithm: 13, digestType: 2, digest: Buffer.alloc(32) });
  const KEY = record(ZONE, 'DNSKEY', { flags: 257, algorithm: 13, key: Buffer.alloc(64) });
  const plain = { SOA: { answers: [SOA] }, A: { flags: RCODE.NXDOMAIN } };

  it.each([
    ['one that sets no AA, and denies a host that is down', plain, [], []],
    ['a cache', { SOA: { flags: RECURSION_AVAILABLE, answers: [SOA] } }, [], ['NameServerLame']],
    ['a referral', { SOA: { authorities: [NS] } }, [], ['NameServerLame']],
    ['a DS above an unsigned zone', plain, [DS], ['ZoneNotSigned']],
    ['a DS above a key that signs nothing', { ...plain, DNSKEY: { answers: [KEY] } }, [DS], ['ZoneNotSigned']],
  ])('judges %s', async (_, replies, ds, reasons) => {
    const inParent = { NS: [NS], A: [record(NAME, 'A', '127.0.0.1')], DS: ds };
    const parent = await scriptedServer(({ type }) => ({ flags: AUTHORITATIVE_ANSWER, answers: inParent[type] }));
    const child = await scriptedServer(({ type }) => replies[type] ?? {});
    const dns = new DnsClient();
    onTestFinished(() => dns.close());
    const network = { dns, clock: systemClock, parentServers: [parent.server], dnsPort: child.server.port };
    const admin = { get: async () => ({ items: [{ host: `app.${ZONE}`, state: 'Down', answer: { addresses: [] } }] }) };
    expect(reasonsOf(await checkZone({ admin, cluster, zone, network }))).toEqual(reasons);
  });
});

describe('doctor, on a k8gb peer', () => {
  const polling = (addresses: string[], loadBalancedZone = ZONE) => {
    const own = { name: 'gslb-ns-us-cloud.example.com', address: '127.0.2.53' };
    const dnsServers = [own, ...addresses.map((address) => ({ name: NAME, address }))];
    return [{ metadata: { name: 'cloud' }, spec: { loadBalancedZone }, status: { dnsServers } }];
  };

  it.each([
    ['our address', polling(['127.0.0.1']), []],
    ['the old one', polling(['127.0.1.53']), ['PeerHasOldAddress']],
    ['both', polling(['127.0.0.1', '127.0.1.53']), ['PeerHasOldAddress']],
    ['none', polling([]), ['PeerHasOldAddress']],
    ['only another zone', polling(['127.0.0.1'], 'other.example.com'), ['PeerAddressUnchecked']],
    ['an API server that refuses', new Error('forbidden'), ['PeerAddressUnchecked']],
  ])('judges one that has %s', (_, delegations, reasons) => {
    expect(reasonsOf(checkK8gbPeer(cluster, { context: 'us', delegations }))).toEqual(reasons);
  });
});
