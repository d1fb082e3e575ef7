import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { Delegation } from '../../../src/publish/delegation/delegation.ts';
import { MAX_ROUTE_HEARTBEATS_PER_ROUND } from '../../../src/publish/delegation/infoblox/heartbeats.ts';
import { Infoblox } from '../../../src/publish/delegation/infoblox/infoblox.ts';
import { underIntermediate } from '../../support/certificate.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { recordingLog } from '../../support/log.ts';
import { describeWith } from '../../support/requires.ts';
import { nameServer, reconcile, SkippingClock, settingsOf, WAIT } from './support/cluster.ts';
import { type Certificate, makeCertificate, PASSWORD, StandIn } from './support/stand-in.ts';

const EU = `${nameServer('eu')} 127.0.1.53`;
const US = `${nameServer('us')} 127.0.2.53`;
const { signal } = new AbortController();

describeWith(['openssl'], 'delegation through Infoblox', () => {
  const lab = new Lab();
  let certificate: Certificate;
  let grid: StandIn;
  beforeAll(() => {
    certificate = makeCertificate(lab.directory);
  });
  beforeEach(async () => {
    grid = await StandIn.start(certificate);
  });
  afterAll(() => lab.close());

  /** One cluster's provider, with rounds driven by the test. */
  function cluster(env = {}, clock = new FakeClock()) {
    const settings = settingsOf({ ...grid.env, ...env });
    const routes = reconcile(settings);
    const events = [];
    const options = { settings, infoblox: settings.delegation.provider, view: routes.view, clock };
    const infoblox = new Infoblox({ ...options, log: recordingLog().log, observer: (event) => events.push(event) });
    const publish = (glue = ['127.0.1.53']) => infoblox.publish(settings.zones[0], glue, signal);
    return { ...routes, infoblox, clock, events, publish, beat: () => infoblox.beat('example.com', signal) };
  }

  /** The whole loop with no API server, as under `run --manifests`. */
  function running(env = {}) {
    const settings = settingsOf({ ...grid.env, NAMESERVER_IPS: '127.0.1.53', ...env });
    const routes = reconcile(settings);
    const clock = new SkippingClock();
    const { log, lines } = recordingLog();
    const delegation = new Delegation({ ...routes, settings, routeKinds: [], clock, log });
    const term = new AbortController();
    const ended = delegation.run(term.signal);
    const stop = () => {
      term.abort();
      return ended;
    };
    onTestFinished(stop);
    return { ...routes, delegation, clock, lines, stop, status: () => delegation.status()[0] };
  }

  function seed(...entries: string[]) {
    const servers = entries.map((entry) => ({ name: entry.split(' ')[0], address: entry.split(' ')[1] }));
    grid.objects.create('zone_delegated', { fqdn: 'cloud.example.com', delegate_to: servers });
  }

  describe('the entries', () => {
    it('creates the delegation with both families and an explicit TTL, and then writes no more', async () => {
      const { publish, events } = cluster({ NS_RECORD_TTL: '45' });
      await publish(['127.0.1.53', '2001:db8::53']);
      await publish(['127.0.1.53', '2001:db8::53']);
      expect(grid.entries()).toEqual([EU, `${nameServer('eu')} 2001:db8::53`]);
      expect(grid.objects.all('zone_delegated')).toMatchObject([{ delegated_ttl: 45, use_delegated_ttl: true }]);
      expect(grid.writes).toHaveLength(1);
      expect(events).toContainEqual({ type: 'request', request: 'ZoneCreate', ok: true, seconds: 0 });
      expect(events.at(-1)).toEqual({ type: 'zoneUpdate', zone: 'cloud.example.com', ok: true });
    });

    it("swaps its own entries and keeps everyone else's", async () => {
      seed(US, `${nameServer('eu').toUpperCase()} 127.0.9.9`, 'legacy.example.com 127.0.3.53');
      const { nameServers } = await cluster().publish();
      expect(grid.entries()).toEqual([EU, US, 'legacy.example.com 127.0.3.53']);
      expect(nameServers).toEqual([nameServer('eu'), nameServer('us'), 'legacy.example.com']);
    });

    it('removes the entry of a cluster that has become a witness', async () => {
      seed(US, `${nameServer('w')} 127.0.0.9`);
      await cluster({ WITNESS_TAGS: 'w', PEER_LINK_ADDRESSES: 'w=127.0.0.9', PEER_KEY: 'k'.repeat(32) }).publish();
      expect(grid.entries()).toEqual([EU, US]);
    });

    it('only adds to its own entries while its glue is partial', async () => {
      seed(US, `${nameServer('eu')} 127.0.9.9`);
      await cluster().infoblox.publish(settingsOf().zones[0], ['127.0.1.53'], signal, true);
      expect(grid.entries()).toEqual([EU, US, `${nameServer('eu')} 127.0.9.9`]);
    });

    it('stays within its view', async () => {
      seed(US);
      const { publish } = cluster({ INFOBLOX_DNS_VIEW: 'outside world' });
      await publish(['127.0.9.9']);
      await publish();
      expect([grid.entries(), grid.entries('cloud.example.com', 'outside world')]).toEqual([[US], [EU]]);
    });

    it('does not fight a cluster that has another TTL', async () => {
      const [eu, us] = [cluster(), cluster({ CLUSTER_GEO_TAG: 'us', NS_RECORD_TTL: '60' })];
      for (let round = 0; round < 3; round++) {
        await eu.publish();
        await us.publish(['127.0.2.53']);
      }
      expect(grid.writes).toHaveLength(2);
    });

    it.each([
      ['create it', []],
      ['update it', ['legacy.example.com 127.0.3.53']],
    ])('ends with both clusters when two race to %s', async (_case, existing) => {
      if (existing.length > 0) seed(...existing);
      const held = [];
      // Both have read before either writes.
      grid.intercept = async ({ method }) => {
        if (method === 'GET' || held.length === 2) return;
        await new Promise((release) => held.push(release) === 2 && held.map((each) => each()));
      };
      await Promise.all([cluster().publish(), cluster({ CLUSTER_GEO_TAG: 'us' }).publish(['127.0.2.53'])]);
      expect(grid.writes).toHaveLength(3);
      expect(grid.entries()).toEqual([EU, US, ...existing]);
    });

    it('puts back an entry that a racing write has lost, while running', async () => {
      const eu = running();
      await expect.poll(() => eu.status().lastSuccessAt, WAIT).toBeDefined();
      const [{ _ref }] = grid.objects.all('zone_delegated');
      grid.objects.update(_ref, { delegate_to: [{ name: nameServer('us'), address: '127.0.2.53' }] });
      await expect.poll(() => eu.clock.skip(1000) ?? grid.entries(), WAIT).toEqual([EU, US]);
    });

    it('delegates each of several zones, and leaves them when it stops', async () => {
      const eu = running({ DNS_ZONES: 'example.com:cloud.example.com;example.org:a.b.example.org' });
      await expect.poll(() => eu.delegation.status().every((zone) => zone.lastSuccessAt), WAIT).toBe(true);
      await expect.poll(() => grid.calls.filter(({ path }) => path === 'record:txt'), WAIT).toHaveLength(4);
      await eu.stop();
      expect([grid.entries(), grid.entries('a.b.example.org')]).toEqual([
        [EU],
        ['gslb-ns-eu-a-b.example.org 127.0.1.53'],
      ]);
      expect(grid.sessions.size).toBe(0);
    });

    it('leaves the delegation alone while it has no glue', async () => {
      seed(EU, US);
      const eu = running({ NAMESERVER_IPS: undefined });
      await expect.poll(() => eu.status().error?.reason, WAIT).toBe('NoGlue');
      expect(grid.writes).toEqual([]);
    });

    it('makes no call for a route', async () => {
      const eu = cluster();
      await eu.publish();
      await eu.beat();
      grid.calls.length = 0;
      for (let index = 0; index < 200; index++) eu.addRoute(`app-${index}`);
      await eu.publish();
      await eu.beat();
      await eu.infoblox.release('app-0', signal);
      expect(grid.calls).toHaveLength(1);
    });
  });

  describe('a grid that fails', () => {
    it.each([
      ['an HTML page', 'HTTP 200 and no WAPI reply'],
      ['an HTML 404', 'HTTP 404 and no WAPI reply'],
      ['a 503', 'HTTP 503'],
      ['JSON of another shape', 'no WAPI reply'],
      ['a reply without end', 'the body is larger than 1 MiB'],
      ['a reset', 'socket hang up'],
      ['a hang', 'no reply within 1 s'],
      ['a hang in the body', 'no reply within 1 s'],
    ])('does not take %s for absence', async (fault, message) => {
      grid.intercept = ({ method }) => (method === 'GET' ? fault : undefined);
      const { publish, events } = cluster(fault.includes('hang') ? { INFOBLOX_HTTP_REQUEST_TIMEOUT: '1' } : {});
      const error = { reason: 'InfobloxUnavailable', message: expect.stringContaining(message) };
      await expect(publish()).rejects.toMatchObject(error);
      expect(grid.writes).toEqual([]);
      expect(events.map(({ ok }) => ok)).toEqual([false, false]);
    });

    it.each([
      [{ INFOBLOX_DNS_VIEW: 'a&b' }, 'View a&b not found'],
      [{ INFOBLOX_WAPI_VERSION: '9.9' }, 'Unknown WAPI version'],
    ])("passes on the grid's reason for refusing %o", async (env, message) => {
      const error = { reason: 'InfobloxRejected', message: expect.stringContaining(message) };
      await expect(cluster(env).publish()).rejects.toMatchObject(error);
    });

    it('keeps the password and control characters out of its messages', async () => {
      grid.intercept = () => 'an error that quotes the request';
      const { message } = await cluster()
        .publish()
        .catch((error) => error);
      expect(message).toBe('Infoblox answered ZoneRead with HTTP 400:  [2J[redacted] Basic [redacted]');
    });

    it('tries a refused password once in 15 minutes, even across terms', async () => {
      const eu = cluster({ INFOBLOX_WAPI_PASSWORD: `not ${PASSWORD}`, SPLIT_BRAIN_CHECK: 'true' });
      for (let minute = 0; minute <= 15; minute++) {
        await expect(eu.publish()).rejects.toMatchObject({ reason: 'InfobloxUnauthorized' });
        await expect(eu.beat()).rejects.toMatchObject({ reason: 'InfobloxUnauthorized' });
        await eu.infoblox.rest();
        expect(grid.calls).toHaveLength(minute < 15 ? 1 : 2);
        eu.clock.advance(60_000);
      }
    });

    it('keeps one session, and logs in again when that has ended', async () => {
      const { publish } = cluster();
      await publish();
      expect(grid.sessions.size).toBe(1);
      grid.sessions.clear();
      await expect(publish()).resolves.toMatchObject({ wrote: false });
    });

    it('backs off, logs the fault once, and recovers unaided', async () => {
      const attempts = [];
      grid.intercept = ({ path }) => {
        if (path === 'zone_delegated') attempts.push(eu.clock.now());
        return attempts.length <= 5 ? 'a 503' : undefined;
      };
      const eu = running();
      await expect.poll(() => eu.status().error?.reason, WAIT).toBe('InfobloxUnavailable');
      await expect.poll(() => eu.clock.skip(1000) ?? eu.status().lastSuccessAt, WAIT).toBeDefined();
      expect(attempts[5] - attempts[4]).toBeGreaterThanOrEqual(16_000);
      expect(eu.lines.filter(({ msg }) => msg === 'cannot keep the delegation')).toHaveLength(1);
      await expect.poll(() => eu.status().error, WAIT).toBeUndefined();
    });

    it('ends its term in the middle of a hang', async () => {
      grid.intercept = () => 'a hang';
      const eu = running({ INFOBLOX_HTTP_REQUEST_TIMEOUT: '3600' });
      await expect.poll(() => grid.calls, WAIT).toHaveLength(1);
      await eu.stop();
      expect(eu.lines).toEqual([]);
    });
  });

  describe('TLS', () => {
    it('sends nothing to a grid that it cannot verify, unless told to', async () => {
      await expect(cluster({ INFOBLOX_CA_FILE: undefined }).publish()).rejects.toThrow(/self.signed.*INFOBLOX_CA_FILE/);
      expect(grid.calls).toEqual([]);
      await cluster({ INFOBLOX_CA_FILE: undefined, INFOBLOX_SSL_VERIFY: 'false' }).publish();
      expect(grid.entries()).toEqual([EU]);
    });

    it('refuses a trusted certificate for another name', async () => {
      grid = await StandIn.start(makeCertificate(lab.directory, 'DNS:other.example.com'));
      await expect(cluster().publish()).rejects.toThrow('does not match');
    });

    it('trusts a CA file that holds only an intermediate', async () => {
      const issued = underIntermediate(lab.directory, 'grid', 'IP:127.0.0.1');
      grid = await StandIn.start(issued);
      await cluster({ INFOBLOX_CA_FILE: issued.caFile }).publish();
      expect(grid.entries()).toEqual([EU]);
    });

    it('names a CA file that is missing', async () => {
      await expect(cluster({ INFOBLOX_CA_FILE: `${lab.directory}/none.crt` }).publish()).rejects.toThrow('none.crt');
    });
  });

  describe('heartbeats', () => {
    const CHECK = { SPLIT_BRAIN_CHECK: 'true', EXT_GSLB_CLUSTERS_GEO_TAGS: 'us' };
    const OWN = 'gslb-lite-heartbeat-eu.example.com';
    const OLD = '2029-12-31T23:00:00';
    const putText = (route: string, text: string) =>
      grid.objects.create('record:txt', { name: `${route}-heartbeat-us.example.com`, text });

    async function rounds(eu, count: number, between = () => {}) {
      for (let round = 0; round < count; round++) {
        await between();
        await eu.publish().catch(() => {});
        eu.clock.advance(30_000);
      }
    }

    it("are written and renewed in k8gb-lite's form", async () => {
      const eu = cluster(CHECK);
      eu.addRoute('shop');
      eu.addRoute('x'.repeat(60));
      await eu.beat();
      eu.clock.advance(30_000);
      await eu.beat();
      const fields = { text: '2030-01-01T00:00:30', ttl: 30, use_ttl: true };
      expect(grid.objects.all('record:txt')).toMatchObject([
        { name: OWN, ...fields },
        { name: 'shop-heartbeat-eu.example.com', ...fields },
      ]);
    });

    it('take a fixed number of writes a round, and reach every route in turn', async () => {
      const eu = cluster(CHECK);
      for (let index = 0; index < 2 * MAX_ROUTE_HEARTBEATS_PER_ROUND; index++) eu.addRoute(`app-${index}`);
      for (let round = 1; round <= 4; round++) {
        eu.clock.advance(60_000);
        await eu.beat();
        expect(grid.writes).toHaveLength(round * (MAX_ROUTE_HEARTBEATS_PER_ROUND + 1));
      }
      expect(grid.textNames()).toHaveLength(2 * MAX_ROUTE_HEARTBEATS_PER_ROUND + 1);
      expect(grid.objects.all('record:txt').filter(({ text }) => text < '2030-01-01T00:03:00')).toEqual([]);
    });

    it("go with the last route of their name, and spare another's record there", async () => {
      const eu = cluster(CHECK);
      const name = 'shop-heartbeat-eu.example.com';
      grid.objects.create('record:txt', { name, text: 'v=spf1 -all' });
      eu.addRoute('shop', 'one');
      eu.addRoute('shop', 'two');
      await eu.beat();
      eu.removeRoute('shop', 'one');
      await eu.infoblox.release('shop', signal);
      expect(grid.textNames()).toEqual([OWN, name, name]);
      eu.removeRoute('shop', 'two');
      await eu.beat();
      expect(grid.objects.search('record:txt', { name, _return_fields: 'text' })).toMatchObject([
        { text: 'v=spf1 -all' },
      ]);
    });

    it('are not left to age when the check is turned off in one cluster', async () => {
      await cluster().beat();
      expect(grid.textNames()).toEqual([]);
      grid.objects.create('record:txt', { name: OWN, text: OLD });
      await cluster().beat();
      expect(grid.objects.all('record:txt')).toMatchObject([{ text: '2030-01-01T00:00:00' }]);
    });

    it.each([
      ['is too old', { 'gslb-lite': OLD }, {}, [EU]],
      ['is too old, and the peer was discovered', { 'gslb-lite': OLD }, { EXT_GSLB_CLUSTERS_GEO_TAGS: '' }, [EU]],
      ["is k8gb-lite's and too old", { shop: OLD }, {}, [EU]],
      ['is too old, but the check is off', { 'gslb-lite': OLD }, { SPLIT_BRAIN_CHECK: 'false' }, [EU, US]],
      ['is too old, but it is no peer of ours', { 'gslb-lite': OLD }, { EXT_GSLB_CLUSTERS_GEO_TAGS: 'za' }, [EU, US]],
      ["is too old, but a route's is fresh", { 'gslb-lite': OLD, shop: '2030-01-01T00:00:00' }, {}, [EU, US]],
      ['is fresh', { 'gslb-lite': '2030-01-01T00:00:00' }, {}, [EU, US]],
      ['is missing', {}, {}, [EU, US]],
      ['is not a time', { 'gslb-lite': '1' }, {}, [EU, US]],
    ])('judge a peer whose heartbeat %s', async (_case, texts, env, entries) => {
      seed(US);
      for (const [route, text] of Object.entries(texts)) putText(route, text);
      const eu = cluster({ ...CHECK, ...env });
      eu.addRoute('shop');
      await rounds(eu, 6);
      expect(grid.entries()).toEqual(entries);
    });

    it('give a peer the longest threshold of any route', async () => {
      seed(US);
      putText('gslb-lite', OLD);
      const eu = cluster(CHECK);
      eu.addRoute('hasty', 'default', { 'splitbrain-threshold-seconds': '1' });
      eu.addRoute('patient', 'default', { 'splitbrain-threshold-seconds': '7200' });
      await rounds(eu, 6);
      expect(grid.entries()).toEqual([EU, US]);
    });

    it('drop no peer while they cannot be read', async () => {
      seed(US);
      putText('gslb-lite', OLD);
      grid.intercept = ({ path }) => (path === 'record:txt' ? 'a 503' : undefined);
      await rounds(cluster(CHECK), 6);
      expect(grid.entries()).toEqual([EU, US]);
    });

    it('drop no peer just after an outage of the grid, which no peer could write through', async () => {
      seed(US);
      putText('gslb-lite', OLD);
      const eu = cluster(CHECK);
      await rounds(eu, 1);
      grid.intercept = () => 'a 503';
      await rounds(eu, 20);
      grid.intercept = () => undefined;
      await rounds(eu, 3);
      expect(grid.entries()).toEqual([EU, US]);
    });

    it('drop no peer while our own cannot be written', async () => {
      seed(US);
      putText('gslb-lite', OLD);
      grid.intercept = ({ method, path }) => (method !== 'GET' && path.startsWith('record:txt') ? 'a 503' : undefined);
      const eu = cluster(CHECK);
      await rounds(eu, 6, () => expect(eu.beat()).rejects.toThrow());
      expect(grid.entries()).toEqual([EU, US]);
    });

    it('drop no peer whose clock is an hour slow', async () => {
      seed(US);
      const us = cluster({ CLUSTER_GEO_TAG: 'us', SPLIT_BRAIN_CHECK: 'true' }, new FakeClock(Date.parse(`${OLD}Z`)));
      await rounds(cluster(CHECK), 6, () => us.clock.advance(30_000) ?? us.beat());
      expect(grid.entries()).toEqual([EU, US]);
    });
  });
});
