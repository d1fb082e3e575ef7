import { describe, expect, it } from 'vitest';
import { idOfOrder } from '../../../src/core/orders/news.ts';
import { readState, renderState } from '../../../src/core/orders/state.ts';
import * as stored from '../../../src/core/orders/stored.ts';
import { Drains } from '../../../src/core/reconciler/drains.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { CONFIG_MAP } from '../../../src/model/kinds/drain.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';
import { FakeClock } from '../../support/fake-clock.ts';

const at = Date.UTC(2030, 0, 1);
const drain = {
  kind: 'drain',
  subject: 'all',
  origin: 'us',
  version: 1,
  author: 'ops',
  reason: 'é\n"',
  at,
  cluster: 'eu',
};
const local = { ...drain, origin: 'eu', version: 0, local: true };
const dataOf = (entries) => Object.fromEntries(entries.map(({ key, value }) => [key, value]));
const long = (last) => `${`${'a'.repeat(62)}.`.repeat(4)}${last}`;

describe('the orders ConfigMap', () => {
  it('has a valid key of its own for every subject, and reads back what was written', () => {
    const subjects = [
      'all',
      'host/*.a.b',
      'host/_.a.b',
      `host/${long('x')}`,
      `host/${long('y')}`,
      `Ingress/a/${long('x')}`,
    ];
    const shift = { kind: 'shift', subject: 'all', origin: 'us', version: 2, at, shares: [{ tag: 'eu', weight: 1 }] };
    const orders = [...subjects.map((subject) => ({ ...drain, subject })), { ...shift, ramp: { ms: 5 } }];
    const data = dataOf(orders.map(stored.orderEntry));
    expect(Object.keys(data).filter((key) => /^\w[\w.-]{0,252}$/.test(key))).toHaveLength(orders.length);
    expect(new Set(stored.readOrderEntries(data, 'eu').orders)).toEqual(new Set(orders));
    expect(stored.orderEntry(drain).value).toContain('"at":"2030-01-01T00:00:00.000Z"');
  });

  const { value } = stored.orderEntry(drain);
  it.each([
    ['{', 'not a JSON object'],
    [7, 'not a JSON object'],
    [value.replace('"format":1', '"format":2'), 'format is not 1'],
    [value.replace('"all"', '"host/A b"'), 'field subject'],
    [value.replace('00.000Z', '00'), 'field at'],
    [value.replace('"us"', '"eu","local":true'), 'belongs in gslb-lite-drain'],
  ])('reports %s, and reads the rest', (bad, why) => {
    expect(stored.readOrderEntries({ bad, good: value }, 'eu')).toMatchObject({
      orders: [drain],
      faults: [{ where: 'gslb-lite-orders/bad', message: expect.stringContaining(why) }],
    });
  });
});

describe('the drain ConfigMap', () => {
  it('holds details, notes and announcements', () => {
    const announcement = { id: 'a1', subject: 'all', cluster: 'eu', origin: 'eu', at };
    const data = dataOf([stored.orderEntry(local), stored.announcementEntry(announcement)]);
    const read = stored.readDrainEntries(
      { ...data, Ingress_a_b: 'by hand', Ingress_a_c: '{"format":1,"until":1}' },
      'eu',
    );
    expect(read).toMatchObject({
      orders: [{ subject: 'Ingress/a/b', reason: 'by hand' }, { subject: 'Ingress/a/c' }, local],
      announcements: [announcement],
      faults: [{ where: 'gslb-lite-drain/Ingress_a_c' }],
    });
  });

  it('names who and why until the expiry, and then wakes the routes', () => {
    const [store, clock, woken] = [new ObjectStore(), new FakeClock(at), []];
    const until = at + 40 * 86_400_000;
    const data = { ...dataOf([stored.orderEntry({ ...local, reason: 'disk', until })]), Ingress_a_b: '{"format":9}' };
    store.put(CONFIG_MAP, { metadata: { name: 'gslb-lite-drain', namespace: 'k8gb' }, data });
    const routes = new Map([['Ingress/a/b'], ['Ingress/a/c']]);
    const drains = new Drains(store, 'k8gb', { clock, routes, wake: (key) => woken.push(key) });
    const details = () => [...routes.keys()].map((key) => drains.of(key, {}));
    details();
    clock.advance(until - at - 1);
    expect([details(), woken]).toEqual([Array(2).fill('drained by "ops": "disk"'), []]);
    clock.advance(1);
    expect([details(), woken]).toEqual([['drained by gslb-lite drain', undefined], [...routes.keys()]]);
  });
});

describe('the state ConfigMap', () => {
  function render(reason) {
    const orders = Array.from({ length: 3000 }, (_, version) => ({
      ...drain,
      subject: `host/app-${version}.cloud.example.com`,
      author: 'system:serviceaccount:ops:deployer',
      version,
      reason,
      ...(version >= 1000 && { withdrawn: true }),
    }));
    const inForce = orders.slice(0, 1000);
    const told = { round: 0, orders: new Map(inForce.map((order) => [idOfOrder(order), order])) };
    const { data, dropped } = renderState(orders, inForce, told, undefined);
    expect(stored.storedBytes(data)).toBeLessThanOrEqual(stored.MAX_STORED_BYTES);
    const read = readState(data, 'eu');
    expect(read.told).toEqual(told);
    return { dropped, versions: read.kept.map(({ version }) => version).sort((a, b) => a - b) };
  }

  it('holds 1,000 orders and 2,000 ended ones', () => {
    expect(render('replacing the disks of the ingress nodes')).toMatchObject({
      dropped: 0,
      versions: { length: 3000 },
    });
  });

  it('gives up the oldest ended ones when they are long, and counts them', () => {
    const { dropped, versions } = render('é'.repeat(200));
    expect(dropped).toBeGreaterThan(0);
    expect([versions[999], versions[1000], versions.at(-1)]).toEqual([999, 1000 + dropped, 2999]);
  });

  it('is empty with no orders, and keeps an expiry', () => {
    const told = { round: 0, orders: new Map() };
    expect(renderState([], [], told, undefined).data).toEqual({});
    const expired = { ...drain, until: at, expired: true };
    expect(readState(renderState([expired], [], told, undefined).data, 'eu').kept).toEqual([expired]);
  });
});

describe('ORDERS_FROM', () => {
  const env = { CLUSTER_GEO_TAG: 'eu', DNS_ZONES: 'example.com:cloud.example.com', PEER_ADDRESSES: 'us=127.0.0.2' };
  const read = (ORDERS_FROM) => readSettings({ ...env, ORDERS_FROM }).ordersFrom;

  it('is tags, all or none', () => {
    expect(['', 'ALL', 'none', 'US, eu'].map(read)).toEqual([undefined, undefined, [], ['us']]);
    expect(() => read('za')).toThrow('za is not a peer');
    expect(() => read('none,us')).toThrow('none cannot stand beside');
  });
});
