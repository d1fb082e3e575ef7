import { describe, expect, it } from 'vitest';
import { application, ingress } from '../../../local-playground/lab/objects.ts';
import { keepJournal } from '../../../src/controller/journal.ts';
import { conditionOf } from '../../../src/core/health/condition.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { down, HOST, up, World } from './world.ts';

const [EU, US, OLD, NEW] = ['127.0.1.1', '127.0.2.1', '127.0.9.1', '127.0.9.2'];
const LB = 'lb.example.net';
const PASSING = { state: 'passing' };
const FAILING = { state: 'failing', detail: 'ECONNREFUSED' };
const BASE = { strategy: 'failover', 'primary-geotag': 'legacy,eu', external: `legacy=${OLD}` };
const PROBED = { probe: 'tcp:80' };
const NAMED = { external: `legacy=${LB}` };

const app = (more = {}) => application({ name: 'app', addresses: [EU], annotations: { ...BASE, ...more } });
const resolved = (...addresses) => ({ state: 'resolved', addresses });
const stateOf = (world) => world.reconciler.hosts.get(HOST);
const reasonsOf = (world) => world.events.flatMap(({ after }) => after?.decision.reason ?? []);

function started(more = {}, env = {}) {
  const world = new World({ env }).put(app(more));
  for (const address of [EU, OLD]) world.probes.set(address, PASSING);
  world.names.set(LB, resolved(OLD));
  return world.start();
}

describe('an external', () => {
  it('is a member like a cluster, judged by our own untrusted probe in the namespace’s share', () => {
    const world = started(PROBED).hear('us', up(US)).hear('za', up(US));
    expect(stateOf(world).clusters.map(({ tag, heard }) => `${tag} ${heard}`)).toEqual([
      'eu local',
      'legacy external',
      'us poll',
      'za poll',
    ]);
    expect(world.targets.find(({ address }) => address === OLD)).toMatchObject({
      host: HOST,
      trusted: false,
      owner: 'default',
    });
    expect([world.answer(), world.reasons(), conditionOf(stateOf(world))]).toEqual([[OLD], [], 'Healthy']);
    world.probes.set(OLD, FAILING);
    expect([world.wait().answer(), conditionOf(stateOf(world))]).toEqual([[EU], 'FailedOver']);
    world.probes.set(OLD, PASSING);
    expect(world.wait().answer()).toEqual([OLD]);
  });

  it('is told to no peer, and is remembered as none', () => {
    const world = started();
    const { endpoints } = renderDnsEndpoint(world.reconciler.routes.get('Ingress/default/app'), world.reconciler).spec;
    expect(endpoints.map(({ dnsName, targets }) => [dnsName, targets])).toEqual([
      [`localtargets-${HOST}`, [EU]],
      [HOST, [OLD]],
    ]);
    expect(world.reports.get(HOST).standing).toEqual(up(EU));
    expect(world.successor().start().remembered.size).toBe(0);
  });

  it('warns when it is not probed, may not be, or has no address', () => {
    expect(started().reasons()).toEqual(['NothingChecked']);
    const refused = started(PROBED);
    refused.probes.set(OLD, { state: 'refused', detail: 'guarded' });
    refused.events.length = 0;
    expect([refused.wait().answer(), refused.reasons()]).toEqual([[OLD], ['ProbeRefused']]);
    expect(refused.events.map(({ type }) => type)).toContain('route');
    const unknown = started({ ...PROBED, external: 'legacy=gone.example.net' });
    unknown.names.set('gone.example.net', { state: 'failed', detail: 'NXDOMAIN' });
    expect([unknown.wait().answer(), unknown.reasons()]).toEqual([[EU], ['HostnameUnresolved']]);
  });

  it('takes no address from a name that we steer, or that leads to one', () => {
    const direct = started({ ...PROBED, external: 'legacy=other.cloud.example.com' });
    expect([direct.answer(), direct.reasons(), direct.names.watchers.size]).toEqual([[EU], ['AddressSteered'], 0]);
    const aliased = started({ ...PROBED, ...NAMED });
    aliased.names.set(LB, { ...resolved(OLD), aliases: [HOST] });
    expect([aliased.wait().answer(), aliased.reasons()]).toEqual([[EU], ['AddressSteered']]);
  });

  it('may be named by a static record in our zone, for as long as there is one', () => {
    const dnsName = 'old.cloud.example.com';
    const record = {
      apiVersion: 'externaldns.k8s.io/v1alpha1',
      kind: 'DNSEndpoint',
      metadata: { name: 'old', namespace: 'infra', labels: { 'k8gb.io/dnstype': 'local' } },
      spec: { endpoints: [{ dnsName, recordType: 'A', targets: [OLD] }] },
    };
    const world = started({ external: `legacy=${dnsName}` }, { STATIC_NAMESPACES: 'infra' });
    world.names.set(dnsName, resolved(OLD));
    expect([world.answer(), world.apply(record).answer(), world.remove(record).wait().answer()]).toEqual([
      [EU],
      [OLD],
      [EU],
    ]);
  });

  it('keeps its traffic while a new probe, hostname or address is first tried', () => {
    const world = new World().put(app()).start();
    expect(world.apply(app(PROBED)).answer()).toEqual([OLD]);
    expect(world.apply(app({ ...PROBED, ...NAMED })).answer()).toEqual([OLD]);
    world.names.set(LB, resolved(NEW));
    expect(world.wait().answer()).toEqual([OLD]);
    world.probes.set(NEW, PASSING);
    expect([world.wait().answer(), new Set(reasonsOf(world))]).toEqual([[NEW], new Set(['Primary'])]);
  });

  it('gets no traffic from a live host before its first probe has passed', () => {
    const world = started({ ...PROBED, external: `legacy=${OLD}` });
    world.apply(app({ ...PROBED, 'primary-geotag': 'fresh', external: `fresh=${NEW}` }));
    expect(world.answer()).toEqual([EU]);
    world.probes.set(NEW, PASSING);
    expect(world.wait().answer()).toEqual([NEW]);
  });

  it('is not passed over at a first start while its probe is out', () => {
    const world = new World().put(app(PROBED));
    world.probes.set(EU, PASSING);
    expect(world.start().wait(1000).reconciler.phase).toBe('listening');
    expect([world.wait(5000).reconciler.phase, stateOf(world).decision.reason]).toEqual(['ready', 'AwaitingPeers']);
    world.probes.set(OLD, FAILING);
    expect(world.wait().answer()).toEqual([EU]);
  });

  it('keeps its traffic over a restart, though its lookup fails and its probe is slow', () => {
    const world = started({ ...PROBED, ...NAMED }).successor();
    world.probes.set(EU, PASSING);
    world.start().names.set(LB, { state: 'failed', detail: 'SERVFAIL' });
    expect(world.wait(1000).reconciler.phase).toBe('listening');
    expect([world.wait(5000).reconciler.phase, world.answer()]).toEqual(['ready', [OLD]]);
    expect(new Set(reasonsOf(world))).toEqual(new Set(['Primary']));
  });

  it('lets a failback delay run, as any other eligible member does', () => {
    const annotations = { ...BASE, 'primary-geotag': 'eu', 'failback-delay-seconds': '60' };
    const own = (ready) => application({ name: 'app', addresses: [EU], annotations, ready });
    const world = new World().put(own(true)).start().apply(own(false)).apply(own(true));
    expect([world.answer(), world.wait(60_100).answer()]).toEqual([[OLD], [EU]]);
  });

  it('counts against the namespace’s limit, with what its hostnames resolve to', () => {
    const world = started({ ...PROBED, ...NAMED }, { NAMESPACE_ROUTE_LIMIT: '100' });
    expect(world.answer()).toEqual([OLD]);
    world.names.set(LB, resolved(...Array.from({ length: 100 }, (_, at) => `127.0.9.${at + 1}`)));
    expect([world.wait().reasons(), world.probes.watchers.size]).toEqual([['OverLimit'], 0]);
  });

  it('is no longer watched once it or its route has gone', () => {
    const world = started({ ...PROBED, ...NAMED }).apply(
      ingress({ name: 'app', addresses: [EU], annotations: { strategy: 'roundRobin' } }),
    );
    expect([world.answer(), world.probes.watchers.size, world.names.watchers.size]).toEqual([[EU], 0, 0]);
    const other = started({ ...PROBED, ...NAMED })
      .remove(app()[2])
      .wait();
    expect([other.answer(), other.probes.watchers.size, other.names.watchers.size]).toEqual([undefined, 0, 0]);
  });
});

describe('an external of a host that only a peer holds', () => {
  const { policy } = stateOf(started(PROBED));

  it('is probed here too, and its problems are logged once', () => {
    const world = new World();
    const warned = [];
    keepJournal(world.reconciler, { info() {}, warn: ({ host, reason }) => warned.push([host, reason]) });
    world.start().hear('us', up(US), { heard: 'link', policy });
    expect(stateOf(world).decision.reason).toBe('AwaitingPeers');
    expect(world.targets).toMatchObject([{ address: OLD, trusted: false, owner: 'cluster/us' }]);
    world.probes.set(OLD, FAILING);
    expect(world.wait().answer()).toEqual([US]);
    world.probes.set(OLD, { state: 'refused', detail: 'guarded' });
    world.wait().hear('us', down(US), { heard: 'link', policy });
    expect([world.answer(), warned]).toEqual([[OLD], [[HOST, 'ProbeRefused']]]);
  });

  it.each(['eu', 'za'])('cannot pass for the cluster %s', (tag) => {
    const posing = { ...policy, strategy: { type: 'failover', order: [tag] }, externals: [{ tag, targets: [OLD] }] };
    const world = new World().start().hear('us', up(US), { heard: 'link', policy: posing });
    expect([world.answer(), world.targets]).toEqual([[US], []]);
    expect(stateOf(world).problems.map(({ reason }) => reason)).toEqual(['ExternalIsCluster']);
  });
});
