// A restart while the API server cannot list a kind.
import { describe, expect, it } from 'vitest';
import { application, endpointSlice, gateway, httpRoute, service } from '../../../local-playground/lab/objects.ts';
import { DNS_ENDPOINT } from '../../../src/model/kinds/dns-endpoint.ts';
import { MEMORY_ANNOTATION } from '../../../src/model/memory.ts';
import { kindOf } from '../../support/kinds.ts';
import { down, HOST, up, World } from './world.ts';

const [EU, US] = ['127.0.1.1', '127.0.2.1'];
const KEY = 'HTTPRoute/default/app';
const failover = { strategy: 'failover', 'primary-geotag': 'eu' };
const GATEWAY = gateway({ name: 'gw', addresses: [EU] });
const routeWith = (more) => httpRoute({ name: 'app', annotations: { ...failover, ...more }, gateway: { name: 'gw' } });

describe.each(['HTTPRoute', 'Gateway'])('while %s is unread', (unread) => {
  function restarted({ ready = true, more = {} } = {}) {
    const route = routeWith(more);
    const missing = unread === 'Gateway' ? GATEWAY : route;
    const other = application({ name: 'other', addresses: [EU], annotations: failover });
    const first = new World().put([
      GATEWAY,
      route,
      service({ name: 'app' }),
      endpointSlice({ name: 'app', ready }),
      ...other,
    ]);
    first.probes.set(EU, { state: 'passing' });
    const world = first.hear('us', up(US)).start().successor().remove(missing).hear('us', up(US));
    world.store.setUnread(kindOf(missing), true);
    const read = (...objects) => {
      world.put(objects).store.setUnread(kindOf(missing), false);
      return world.wait();
    };
    return { world: world.start(), missing, read };
  }

  it('a host stays as it was, and other kinds are served', () => {
    const { world } = restarted();
    expect([world.answer(), world.reasons(KEY), world.reconciler.routes.get(KEY).remembered]).toEqual([
      [EU],
      ['KindUnread'],
      true,
    ]);
    expect([world.answer('other.cloud.example.com'), world.reconciler.phase]).toEqual([[EU], 'ready']);
    expect(restarted({ ready: false }).world.answer()).toEqual([US]);
  });

  it('a probe and a drain still take it out', () => {
    const probed = restarted({ more: { probe: 'tcp:80' } }).world;
    probed.probes.set(EU, { state: 'failing', detail: 'ECONNREFUSED' });
    const drain = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'gslb-lite-drain', namespace: 'k8gb' },
      data: { all: '' },
    };
    expect([probed.wait().answer(), restarted().world.apply(drain).answer()]).toEqual([[US], [US]]);
  });

  it('peers are told of it for as long as of a stale view', () => {
    const { world, missing, read } = restarted();
    expect(world.wait(149_000).reports.get(HOST).standing.eligible).toBe(true);
    expect([world.wait(1000).reports.get(HOST).standing, world.answer()]).toEqual([undefined, [EU]]);
    expect(read(missing).reports.get(HOST).standing.eligible).toBe(true);
  });

  it('it is judged again once the kind is read', () => {
    const { world, missing, read } = restarted();
    world.apply(endpointSlice({ name: 'app', ready: false }));
    expect([read(missing).answer(), world.reconciler.routes.get(KEY).remembered]).toEqual([[US], undefined]);
  });

  it('it goes if the object turns out to be gone', () => {
    expect(restarted().read().local()?.eligible).toBeFalsy();
  });
});

it('gives the clients of a stop rule their last known addresses after a restart with that peer dead', () => {
  const annotations = { strategy: 'roundRobin', 'geo-map': '10.0.0.0/8=us,stop' };
  const first = new World().put(application({ name: 'app', addresses: ['192.0.2.1'], annotations })).start();
  const second = first.hear('us', down('192.0.2.2')).successor();
  const unheard = { eligible: false, reason: 'NotHeard', addresses: [] };
  // It restarts once more while it waits for the peer.
  const next = second.hear('us', unheard, { heard: 'pending' }).start().successor();
  next.hear('us', unheard, { heard: 'pending' }).start().hear('us', unheard, { heard: 'expired' });
  const { answer } = next.wait(100).reconciler.hosts.get(HOST).decision;
  expect(answer.lastKnown).toEqual([{ tag: 'us', addresses: ['192.0.2.2'] }]);
  expect(answer.clusters.map(({ tag }) => tag)).toEqual(['eu']);
});

it.each([
  ['probe-status', 'fine'],
  ['probe-body', 'x'.repeat(5000)],
  ['probe-headers', 'no colon'],
  ['probe-host', 'not a host'],
  ['probe-tls-verify', 'maybe'],
])('opens a memory with a mistake in %s, which the first release stored unread', (name, value) => {
  const annotations = { strategy: 'roundRobin', probe: 'https:443/healthz' };
  const first = new World().put(application({ name: 'app', addresses: [EU], annotations })).start();
  let world = first
    .successor()
    .put(application({ name: 'app', addresses: [EU], annotations: { ...annotations, [name]: value } }));
  const [stored] = world.store.list(DNS_ENDPOINT);
  const memory = JSON.parse(stored.metadata.annotations[MEMORY_ANNOTATION]);
  memory.annotations[`k8gb.io/${name}`] = value;
  const metadata = { ...stored.metadata, annotations: { [MEMORY_ANNOTATION]: JSON.stringify(memory) } };
  world.store.put(DNS_ENDPOINT, { ...stored, metadata });
  for (let restarts = 0; restarts < 2; restarts++) {
    expect(world.start().reasons()).toContain('InvalidAnnotation');
    expect(world.followed.get(HOST)).toEqual(first.followed.get(HOST));
    world = world.successor();
  }
});

it("keeps a failing external's last known addresses over a restart at which its name does not resolve", () => {
  const annotations = {
    strategy: 'roundRobin',
    probe: 'tcp:80',
    external: 'old=lb.example.net',
    'geo-map': '10.0.0.0/8=old,stop',
  };
  function run(world, resolution) {
    world.names.set('lb.example.net', resolution);
    world.probes.set(EU, { state: 'passing' });
    world.probes.set(US, { state: 'failing', detail: 'refused' });
    return world.start().reconciler.hosts.get(HOST).decision.answer.lastKnown;
  }
  const first = new World().put(application({ name: 'app', addresses: [EU], annotations }));
  const known = [{ tag: 'old', addresses: [US] }];
  expect(run(first, { state: 'resolved', addresses: [US] })).toEqual(known);
  expect(run(first.successor(), { state: 'failed', detail: 'timeout' })).toEqual(known);
});
