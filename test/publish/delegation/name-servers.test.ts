import { setImmediate } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DnsClient } from '../../../src/dns/client/client.ts';
import { watchNameServers } from '../../../src/publish/delegation/name-servers.ts';
import { RCODE, record, scriptedServer } from '../../dns/client/scripted-server.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { recordingLog } from '../../support/log.ts';
import { nameServer, settingsOf, WAIT } from './support/cluster.ts';

const ZONE = 'cloud.example.com';
// Only chooses the provider: these tests send nothing to a grid.
const INFOBLOX = { INFOBLOX_GRID_HOST: '127.0.0.1', INFOBLOX_WAPI_USERNAME: 'u', INFOBLOX_WAPI_PASSWORD: 'p' };
const referral = (...names) => ({ authorities: names.map((name) => record(ZONE, 'NS', name)) });
const [EU, US, ZA] = ['eu', 'us', 'za'].map(nameServer);

async function watch(env, first, peers = () => []) {
  let reply = first;
  const { server } = await scriptedServer(({ name }) => (name === ZONE ? reply : { flags: RCODE.REFUSED }));
  const settings = settingsOf({ EDGE_DNS_SERVERS: `127.0.0.1:${server.port}`, ...env });
  const [dns, clock, stop, told] = [new DnsClient(), new FakeClock(), new AbortController(), []];
  const timers = vi.spyOn(clock, 'after');
  onTestFinished(() => stop.abort() ?? dns.close());
  const onChange = (...change) => told.push(change);
  await watchNameServers({ settings, dns, clock, log: recordingLog().log, signal: stop.signal, onChange, peers });
  async function later(next, ms = 30_000) {
    reply = next;
    timers.mockClear();
    clock.advance(ms);
    await vi.waitFor(() => expect(timers).toHaveBeenCalled(), WAIT);
  }
  return { told, later, clock };
}

describe('the NS set at the apex', () => {
  const PEERS = { EXT_GSLB_CLUSTERS_GEO_TAGS: 'us' };

  it("is the configured one at first, and then the parent's", async () => {
    const { told, later } = await watch(PEERS, referral(ZA, US.toUpperCase(), EU));
    await later(referral(EU, ZA, US));
    expect(told).toEqual([
      [ZONE, [EU, US], undefined],
      [ZONE, [EU, US, ZA], undefined],
    ]);
  });

  it.each([
    ['SERVFAIL', { flags: RCODE.SERVFAIL }],
    ['NXDOMAIN', { flags: RCODE.NXDOMAIN }],
    ['a referral upwards', { authorities: [record('com', 'NS', 'a.example.net')] }],
    ["a resolver's copy of our own answer", { answers: [record(ZONE, 'NS', US)] }],
  ])('stays as it was after %s', async (_case, reply) => {
    const { told, later } = await watch(PEERS, referral(EU, US, ZA));
    await later(reply);
    expect(told.at(-1)[1]).toEqual([EU, US, ZA]);
  });
});

describe('discovering peers', () => {
  const names = [EU, nameServer('us-east-1'), 'ns1.example.com', 'gslb-ns-za-other.example.com'];

  it.each([
    ['with Infoblox and no peers', INFOBLOX, ['us-east-1']],
    ['under another prefix', { ...INFOBLOX, GLUEA_PREFIX: 'ns-' }, []],
    ['with configured peers', { ...INFOBLOX, EXT_GSLB_CLUSTERS_GEO_TAGS: 'za' }, undefined],
    ['with ExternalDNS', { EXTDNS_ENABLED: 'true' }, undefined],
  ])('%s', async (_case, env, tags) => {
    expect((await watch(env, referral(...names))).told.at(-1)[2]).toEqual(tags);
  });

  it('takes a witness that the parent lists for no name server and no cluster', async () => {
    const witness = { WITNESS_TAGS: 'za', PEER_LINK_ADDRESSES: 'za=127.0.0.9', PEER_KEY: 'k'.repeat(32) };
    const { told } = await watch({ ...INFOBLOX, ...witness }, referral(EU, US, ZA));
    expect(told.at(-1)).toEqual([ZONE, [EU, US], ['us']]);
  });

  it('keeps a peer that is out of the set for as long as it is heard', async () => {
    const us = { tag: 'us', lastHeardAt: undefined };
    const { told, later, clock } = await watch(INFOBLOX, referral(EU), () => [us]);
    us.lastHeardAt = clock.now() + 600_000;
    await later(referral(EU), 600_000);
    expect(told.at(-1)[2]).toEqual(['us']);
    await later(referral(EU), 301_000);
    expect(told.at(-1)[2]).toEqual([]);
  });

  it.each([
    ['asks again when the first read fails', 1000, 1000, ['us']],
    ['waits 5 s for a parent that is away', 60_000, 5000, []],
  ])('%s', async (_case, awayMs, waitMs, expected) => {
    const [clock, stop] = [new FakeClock(), new AbortController()];
    onTestFinished(() => stop.abort());
    const start = clock.now();
    const query = async ({ name }) => {
      if (name !== ZONE || clock.now() - start < awayMs) throw new Error('no reply');
      return { rcode: 'NOERROR', authoritative: false, answers: [], additionals: [], ...referral(EU, US) };
    };
    const settings = settingsOf({ EDGE_DNS_SERVERS: '127.0.0.1', ...INFOBLOX });
    const [onChange, done] = [vi.fn(), vi.fn()];
    const { log } = recordingLog();
    void watchNameServers({ settings, dns: { query }, clock, log, signal: stop.signal, onChange }).then(done);
    for (await setImmediate(); done.mock.calls.length === 0; await setImmediate()) clock.advance(500);
    expect([clock.now() - start, onChange.mock.lastCall[2]]).toEqual([waitMs, expected]);
  });

  it('forgets a peer only after five minutes out of the set, and never for a lost parent', async () => {
    const { told, later } = await watch(INFOBLOX, referral(EU, US));
    await later({ flags: RCODE.SERVFAIL }, 3_600_000);
    await later(referral(EU));
    expect(told.at(-1)).toEqual([ZONE, [EU], ['us']]);
    await later(referral(EU), 300_000);
    expect(told.at(-1)).toEqual([ZONE, [EU], []]);
  });
});
