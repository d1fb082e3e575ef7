import { describe, expect, it } from 'vitest';
import { endpointSlice, ingress, service } from '../../../local-playground/lab/objects.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { renderStatus } from '../../../src/publish/records/status.ts';
import { HOST, up, World } from './world.ts';

const [EU, US] = ['127.0.1.1', '127.0.2.1'];
const BY_READY = { strategy: 'roundRobin', 'weight-by': 'ready-endpoints' };

function pods(count, name = 'app') {
  const endpoints = Array.from({ length: count }, (_, at) => ({ addresses: [`192.0.2.${at + 1}`] }));
  return [service({ name }), { ...endpointSlice({ name }), endpoints }];
}

const route = (name, backend, annotations = BY_READY) =>
  ingress({ name, service: backend, hosts: [HOST], addresses: [EU], annotations });

const started = (count) =>
  new World()
    .put([...pods(count), route('app', 'app')])
    .hear('us', { ...up(US), ready: 100 })
    .start();

describe('the count of ready endpoints', () => {
  it('is announced only under weight-by', () => {
    const world = started(40);
    expect(world.reports.get(HOST).standing.ready).toBe(40);
    expect(world.apply(route('app', 'app', { strategy: 'roundRobin' })).reports.get(HOST).standing).toEqual(up(EU));
  });

  it('has each Service once, and none of a drained route', () => {
    const drained = route('d', 'third', { ...BY_READY, drain: 'true' });
    const others = [route('b', 'app'), route('c', 'second'), drained, ...pods(20, 'second'), ...pods(30, 'third')];
    expect(started(40).apply(others).local().ready).toBe(60);
  });

  it('moves by a tenth or not at all, in our own answer too, and stays so over a restart', () => {
    const world = started(100);
    const { decision } = world.reconciler.hosts.get(HOST);
    expect([109, 91].map((count) => world.apply(pods(count)).reports.get(HOST).standing.ready)).toEqual([100, 100]);
    expect(world.reconciler.hosts.get(HOST).decision).toBe(decision);
    expect(world.successor().start().local().ready).toBe(100);
    expect([90, 98, 99].map((count) => world.apply(pods(count)).local().ready)).toEqual([90, 90, 99]);
  });

  const repeated = (times, steps) => Array.from({ length: times }, () => steps).flat();
  it.each([
    // The Deployment ends 25 at once, and then one more for each new pod that is ready.
    ['with a quarter surging and unavailable', [...repeated(25, -1), ...repeated(75, [1, -1]), ...repeated(25, 1)], 4],
    ['in four waves of a quarter', repeated(4, [...repeated(25, -1), ...repeated(25, 1)]), 16],
    ['one pod at a time', repeated(100, [1, -1]), 0],
  ])('changes seldom in the 200 steps of a rolling update of 100 pods %s', (_, steps, expected) => {
    const world = started(100);
    const outputs = () => {
      const view = world.reconciler;
      const state = view.routes.get('Ingress/default/app');
      const status = renderStatus(state, view, 'eu', world.problems());
      return [world.reports.get(HOST), renderDnsEndpoint(state, view), status].map((one) => JSON.stringify(one));
    };
    let [count, last] = [100, outputs()];
    const changes = [0, 0, 0];
    for (const step of steps) {
      count += step;
      world.apply(pods(count));
      const next = outputs();
      for (const at of changes.keys()) changes[at] += Number(next[at] !== last[at]);
      last = next;
    }
    const [announcements, records, statuses] = changes;
    expect({ announcements, records, statuses }).toEqual({ announcements: expected, records: expected, statuses: 0 });
  });
});
