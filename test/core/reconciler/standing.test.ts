import { describe, expect, it } from 'vitest';
import { application, endpointSlice, ingress } from '../../../local-playground/lab/objects.ts';
import { down, HOST, up, World } from './world.ts';

const [EU, EU2, US] = ['127.0.1.1', '127.0.1.2', '127.0.2.1'];
const failover = { strategy: 'failover', 'primary-geotag': 'eu' };
const app = (more = {}, addresses = [EU]) => ({ name: 'app', addresses, annotations: { ...failover, ...more } });
const pods = (ready) => endpointSlice({ name: 'app', ready });
const world = (...args) => new World().put(application(app(...args))).hear('us', up(US));
const PASSING = { state: 'passing' };
const FAILING = { state: 'failing', detail: 'ECONNREFUSED' };

describe('probes', () => {
  it('withdraws each address on its own, and the cluster with the last', () => {
    const site = world({ probe: 'tcp:80' }, [EU, EU2]).start();
    site.probes.set(EU, PASSING);
    site.probes.set(EU2, FAILING);
    expect(site.wait().answer()).toEqual([EU]);
    site.probes.set(EU, FAILING);
    expect([site.wait().answer(), site.local().reason]).toEqual([[US], 'ProbeFailed']);
  });

  it('moves no traffic when a probe is added, and holds back a new address until it passes', () => {
    const site = world().start();
    expect(site.apply(ingress(app({ probe: 'tcp:80' }, [EU, EU2]))).answer()).toEqual([EU]);
    site.probes.set(EU2, PASSING);
    expect(site.wait().answer()).toEqual([EU, EU2]);
  });

  it('counts an address that the guard refuses as unprobed, and says so', () => {
    const site = world({ probe: 'tcp:80' });
    site.probes.set(EU, { state: 'refused', detail: 'guarded' });
    expect([site.start().answer(), site.reasons()]).toEqual([[EU], ['ProbeRefused']]);
  });

  it('does not trust an address from an annotation', () => {
    const trusted = (more) => world({ probe: 'tcp:80', ...more }).start().targets[0].trusted;
    expect([trusted({}), trusted({ 'exposed-ip-addresses': EU })]).toEqual([true, false]);
  });
});

describe('the failback delay', () => {
  const recovered = () => world({ 'failback-delay-seconds': '60' }).start().apply(pods(false)).apply(pods(true));

  it('does not hold back a route that is healthy from the start', () => {
    expect(world({ 'failback-delay-seconds': '60' }).start().answer()).toEqual([EU]);
  });

  it('runs from the recovery, and from the start again after a relapse', () => {
    const site = recovered().wait(59_000);
    expect([site.answer(), site.local().reason]).toEqual([[US], 'FailbackDelay']);
    expect(site.apply(pods(false)).apply(pods(true)).wait(59_000).answer()).toEqual([US]);
    expect(site.wait(1000).answer()).toEqual([EU]);
  });

  it('ends when no other cluster is eligible, and stays ended', () => {
    const site = recovered().hear('us', down(US));
    expect(site.answer()).toEqual([EU]);
    expect(site.hear('us', up(US)).answer()).toEqual([EU]);
  });

  it('goes on across a restart, although the peers are not heard at first', () => {
    const next = recovered().wait(30_000).successor();
    next.settled = false;
    next.start().wait(1000).hear('us', up(US));
    next.settled = true;
    expect(next.wait(28_000).answer()).toEqual([US]);
    expect(next.wait(1000).answer()).toEqual([EU]);
  });

  it('starts at the restart when the host recovered while the controller was away', () => {
    const next = recovered().apply(pods(false)).successor().put(pods(true)).hear('us', up(US)).start();
    expect([next.wait(59_000).answer(), next.wait(1000).answer()]).toEqual([[US], [EU]]);
  });

  it('is not started by a drain', () => {
    const delay = { 'failback-delay-seconds': '60' };
    const site = world({ ...delay, drain: 'true' }).start();
    expect([site.answer(), site.apply(ingress(app(delay))).answer()]).toEqual([[US], [EU]]);
  });

  const delay = { 'failback-delay-seconds': '60' };
  const drained = ingress(app({ ...delay, drain: 'true' }));
  const restart = (site) => site.successor().hear('us', up(US));

  it('is not started by a first deployment, even with a restart in it', () => {
    const deploying = () => world(delay).put(pods(false)).start();
    expect(deploying().apply(pods(true)).answer()).toEqual([EU]);
    expect(restart(deploying()).start().apply(pods(true)).answer()).toEqual([EU]);
    expect(deploying().apply(pods(true)).apply(pods(false)).apply(pods(true)).answer()).toEqual([US]);
  });

  it('is started by a failure while the controller was away', () => {
    expect(restart(world(delay).start()).put(pods(false)).start().apply(pods(true)).answer()).toEqual([US]);
  });

  it('is not started by maintenance during a drain, even if the pods are back only after it', () => {
    const maintained = () => world(delay).start().apply(drained).apply(pods(false));
    expect(
      maintained()
        .apply(pods(true))
        .apply(ingress(app(delay)))
        .answer(),
    ).toEqual([EU]);
    expect(
      maintained()
        .apply(ingress(app(delay)))
        .apply(pods(true))
        .answer(),
    ).toEqual([EU]);
    expect(
      restart(maintained())
        .start()
        .apply(pods(true))
        .apply(ingress(app(delay)))
        .answer(),
    ).toEqual([EU]);
  });

  describe('of a host with two routes', () => {
    const blue = (more, ready) => application({ ...app({ ...delay, ...more }), name: 'blue', hosts: [HOST], ready });

    it('is started when the live one fails while the other is drained', () => {
      const site = world(delay)
        .put(blue({ drain: 'true' }, false))
        .start();
      expect(site.apply(pods(false)).apply(pods(true)).local().reason).toBe('FailbackDelay');
    });

    it('is not started by maintenance of the drained one while the other is idle', () => {
      const site = world(delay).put(blue({}, false)).start().apply(drained).apply(pods(false));
      expect(
        site
          .apply(pods(true))
          .apply(ingress(app(delay)))
          .answer(),
      ).toEqual([EU]);
    });
  });

  it('is neither ended nor started anew by a drain that comes while it runs', () => {
    const site = recovered()
      .wait(30_000)
      .apply(drained)
      .apply(pods(false))
      .apply(pods(true))
      .apply(ingress(app(delay)));
    expect([site.wait(29_000).answer(), site.wait(1000).answer()]).toEqual([[US], [EU]]);
  });
});

describe('the drain ConfigMap', () => {
  it.each([
    ['k8gb', { all: '' }, [US]],
    ['k8gb', { Ingress_default_app: 'since today' }, [US]],
    ['k8gb', { Ingress_default_other: '' }, [EU]],
    ['tenant', { all: '' }, [EU]],
  ])('in %s with %o', (namespace, data, expected) => {
    const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'gslb-lite-drain', namespace }, data };
    const site = world().start().apply(configMap);
    expect([site.answer(), site.remove(configMap).wait().answer()]).toEqual([expected, [EU]]);
  });
});

describe('a stale view', () => {
  it('goes on answering, and withholds its Standing from peers until it is current', () => {
    const site = world().start();
    site.reconciler.setStale(true);
    expect([site.wait().answer(), site.reports.get(HOST).standing]).toEqual([[EU], undefined]);
    site.reconciler.setStale(false);
    expect(site.wait().reports.get(HOST).standing.eligible).toBe(true);
  });

  it('still speaks for a host that a probe vouches for', () => {
    const site = world({ probe: 'tcp:80' });
    site.probes.set(EU, PASSING);
    site.start().reconciler.setStale(true);
    expect(site.wait().reports.get(HOST).standing.eligible).toBe(true);
  });
});

describe('hosts that peers hold', () => {
  const policyOf = (more) => world(more).start().reconciler.hosts.get(HOST).policy;

  it("answers one that is only elsewhere under the lowest-tagged holder's Policy, and never announces it", () => {
    const site = new World().start();
    site.hear('za', up('127.0.3.1'), { heard: 'link', policy: policyOf({ 'primary-geotag': 'za' }) });
    site.hear('us', up(US), { heard: 'link', policy: policyOf({ 'primary-geotag': 'us' }) });
    expect([site.answer(), site.reconciler.hosts.get(HOST).policyFrom, site.reports.size]).toEqual([[US], 'us', 0]);
  });

  it('goes on answering a host removed here while a polled peer is eligible, also after a blip', () => {
    const site = world().start().remove(ingress(app())).wait();
    expect(site.answer()).toEqual([US]);
    expect(site.hear('us', down()).answer()).toBeUndefined();
    expect(site.wait(60_000).hear('us', up(US)).answer()).toEqual([US]);
    expect(site.hear('us', down()).wait(300_000).followed.size).toBe(0);
  });

  it('takes up a host that was removed here just while the polled peer was down', () => {
    const site = world().start().hear('us', down()).remove(ingress(app())).wait(60_000);
    expect([site.answer(), site.followed.size, site.hear('us', up(US)).answer()]).toEqual([undefined, 1, [US]]);
  });

  it('warns of a fallback that the wildcard itself would answer', () => {
    const wildcard = { ...app({ fallback: 'sorry.shop.cloud.example.com' }), hosts: ['*.shop.cloud.example.com'] };
    expect(new World().put(application(wildcard)).start().reasons()).toEqual(['FallbackUnusable']);
  });

  it('reports a differing Policy, naming the annotation', () => {
    const site = world().start();
    expect(site.hear('us', up(US), { heard: 'link', policy: structuredClone(policyOf({})) }).problems()).toEqual([]);
    site.hear('us', up(US), { heard: 'link', policy: policyOf({ 'dns-ttl-seconds': '5' }) });
    expect(site.problems()).toMatchObject([{ reason: 'PolicyDrift', message: expect.stringMatching(/us.*dns-ttl/) }]);
  });

  it('gives no CNAME at the apex', () => {
    const apex = { ...app({ fallback: 'cdn.example.net' }), hosts: ['cloud.example.com'], ready: false };
    const site = new World().put(application(apex)).start();
    expect(site.reconciler.hosts.get('cloud.example.com').decision.answer).toEqual({ type: 'empty' });
    expect(site.reasons()).toContain('FallbackUnusable');
  });
});

describe('starting', () => {
  it('does nothing before the first sync', () => {
    const site = world().wait(60_000);
    expect([site.reconciler.phase, site.reconciler.hosts.size]).toEqual(['syncing', 0]);
  });

  it('waits for the first probe, then for the peers', () => {
    const site = world({ probe: 'tcp:80' }).hear('za', down(), { heard: 'pending' }).start().wait(1000);
    expect(site.reconciler.phase).toBe('syncing');
    site.probes.set(EU, PASSING);
    expect(site.wait(1000).reconciler.phase).toBe('listening');
    expect(site.hear('za', down()).reconciler.phase).toBe('ready');
  });

  it('waits about five seconds for a silent peer, and no longer', () => {
    const site = world();
    site.settled = false;
    expect([site.start().wait(4900).reconciler.phase, site.wait(100).reconciler.phase]).toEqual(['listening', 'ready']);
  });

  it('takes the last valid Policy and the peers in the answer from the DNSEndpoint', () => {
    const before = world({ 'primary-geotag': 'us' })
      .start()
      .apply(ingress(app({ 'primary-geotag': '' })));
    const next = before.successor().hear('us', up(US)).start();
    expect([next.answer(), next.remembered.get(HOST)]).toEqual([[US], { us: [US] }]);
  });

  it('lets a new name wait for the primary, but never a name that already has an answer', () => {
    const site = new World().start().hear('us', down(), { heard: 'pending' });
    const reason = () => site.reconciler.hosts.get(HOST).decision.reason;
    site.apply(application(app({ 'primary-geotag': 'us' })));
    expect(reason()).toBe('AwaitingPeers');
    site.hear('us', down()).hear('us', down(), { heard: 'pending' });
    expect(reason()).toBe('Failover');
  });
});

it('gives hosts that fail together one Decision, and each its own cause', () => {
  const named = (name, ready) => application({ ...app(), name, ready });
  const all = (ready) => [...named('a', ready), ...named('b', ready), ...named('c', ready)];
  const hosts = ['a', 'b', 'c'].map((name) => `${name}.cloud.example.com`);
  const site = new World().put(all(true));
  for (const host of hosts) site.hear('us', host === hosts[2] ? down(US) : up(US), { host });
  site.start().apply(all(false));
  const [a, b] = hosts.map((host) => site.reconciler.hosts.get(host));
  expect(a.decision).toBe(b.decision);
  expect(hosts.map((host) => site.answer(host))).toEqual([[US], [US], []]);
  expect(hosts.map((host) => site.local(host).detail)).toEqual(
    ['a', 'b', 'c'].map((name) => `Service/default/${name} has no ready endpoint`),
  );
});
