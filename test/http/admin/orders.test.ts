import { afterEach, beforeEach, expect, it } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { adminAt, getAll } from '../../../src/cli/admin-client.ts';
import { checkOrders } from '../../../src/cli/doctor/orders.ts';
import { FAILOVER, gslb, Site } from './site.ts';

const HOST = 'app.cloud.example.com';
const DRAIN = { kind: 'drain', subject: 'all', cluster: 'eu', origin: 'us', version: 1, author: 'on-call' };
const SHIFT = { kind: 'shift', subject: `host/${HOST}`, origin: 'eu', version: 2, shares: [{ tag: 'za', weight: 1 }] };

let site: Site;
let disabled: { reason: string; message: string } | undefined;
beforeEach(async () => {
  disabled = undefined;
  const objects = application({ name: 'app', annotations: FAILOVER, addresses: ['127.0.1.1'] });
  site = await new Site().start(objects, { ordersDisabled: () => disabled });
});
afterEach(() => site.close());

function give(...given) {
  site.orders.setStored({ given });
  site.reconciler.flush();
}

it('lists orders by page and filter, with the peers that none reaches', async () => {
  const many = Array.from({ length: 600 }, (_, index) => ({ ...DRAIN, subject: `namespace/n${index}` }));
  give(...many, SHIFT, { ...DRAIN, version: 9, withdrawn: true });
  site.peers = [
    { ...site.peers[0], linkVersion: 1 },
    { ...site.peers[1], transport: 'poll' },
  ];
  expect(await getAll(adminAt(site.url), 'orders')).toHaveLength(601);
  expect(await site.get('orders?cluster=za')).toMatchObject({
    items: [{ kind: 'shift', shares: { za: 1 }, state: 'inForce', has: ['eu'] }],
    inForce: 601,
    highestVersion: 9,
    unreached: [
      { tag: 'us', why: 'older' },
      { tag: 'za', why: 'polled' },
    ],
  });
  expect((await site.get('orders?subject=all')).total).toBe(0);
  expect((await site.get('orders?subject=all&ended=true')).items).toMatchObject([{ state: 'withdrawn' }]);
  expect((await site.get('orders?kind=move')).reason).toBe('BadParameter');
});

it('has doctor report missing rights, a malformed order and a peer that lacks one', async () => {
  const findings = async () => (await checkOrders(adminAt(site.url), await site.get('cluster')))[0].findings;
  give(DRAIN);
  site.orders.setPeer('us', { lines: site.orders.lines(), faults: [] });
  expect(await findings()).toEqual([]);
  disabled = { reason: 'Forbidden', message: 'it may not watch gslb-lite-orders' };
  site.orders.setStored({ faults: [{ where: 'gslb-lite-orders/x', reason: 'OrderMalformed', message: 'not JSON' }] });
  site.orders.setPeer('za', { lines: new Map(), faults: [] });
  expect((await findings()).map(({ reason, message }) => `${reason}: ${message}`)).toEqual([
    expect.stringMatching(/^OrdersOff: .*may not watch/),
    expect.stringMatching(/^OrderLeftOut: gslb-lite-orders\/x .*not JSON/),
    'OrdersDisagree: za has another version, or none, of: drain eu for all',
  ]);
});

it('shows the order behind an answer, and its reason stays text', async () => {
  give({ ...DRAIN, reason: 'new \u001b[2J\nkernel' });
  expect(await site.get(`hosts/${HOST}`)).toMatchObject({ answer: { clusters: ['us'] }, orders: [DRAIN] });
  for (const command of [['explain', HOST], ['status']]) {
    const { stdout } = await gslb(...command, '--server', site.url);
    expect(stdout).toMatch(/drain eu for all, given by on-call in us: new .*kernel/);
    expect(stdout).not.toContain('\u001b');
  }
});

it("gives each host's answer without a member, or with it drained, under the orders in force", async () => {
  const supposed = async (query: string) => (await site.get(`hosts?${query}`)).items[0].supposed?.answer.clusters;
  expect(await supposed('')).toBeUndefined();
  expect(await supposed('without=eu')).toEqual(['us']);
  expect(await supposed('without=eu&drained=us')).toEqual(['za']);
  expect((await site.get('hosts?drained=asia')).reason).toBe('BadParameter');
  give(SHIFT);
  expect(await supposed('drained=us')).toEqual(['za']);
  expect(await supposed('drained=za')).toEqual(['eu']);
  expect(await site.get(`hosts/${HOST}?without=us`)).toMatchObject({ without: { answer: { reason: 'Shifted' } } });
});

it('previews an order, and gives none', async () => {
  expect(await site.get('orders/preview?kind=drain&subject=all&cluster=eu')).toMatchObject({
    covered: { count: 1, hosts: [HOST] },
    moves: [{ from: ['eu'], to: ['us'] }],
    stranded: { count: 0 },
  });
  const shift = await site.get(`orders/preview?kind=shift&subject=host/${HOST}&shares=za:10,us:90`);
  expect(shift.moves).toMatchObject([{ to: ['us', 'za'] }]);
  expect((await site.get('orders')).total).toBe(0);
});

it('adds up a preview over more hosts than are judged at once', async () => {
  const apps = Array.from({ length: 600 }, (_, index) => {
    const annotations = index < 590 ? FAILOVER : { strategy: 'roundRobin', 'dns-ttl-seconds': '90' };
    return application({ name: `app${index}`, annotations, addresses: ['127.0.1.1'] });
  });
  site.apply(...apps.flat());
  const preview = await site.get('orders/preview?kind=drain&subject=all&cluster=eu');
  expect(preview).toMatchObject({ covered: { count: 601 }, moves: [{ count: 591 }, { count: 10 }], longestTtl: 90 });
  expect([preview.covered.hosts.length, preview.shares]).toEqual([10, undefined]);
});

it("counts others' announced drains in a preview, and not its own", async () => {
  const announced = (cluster) => ({ id: cluster, subject: 'all', cluster, origin: 'eu', at: site.clock.now() });
  site.orders.setStored({ announcements: ['eu', 'us', 'za'].map(announced) });
  site.orders.setPeer('us', { lines: new Map(), faults: [] });
  expect(await site.get('orders/preview?kind=drain&subject=all&cluster=eu&announcement=eu')).toMatchObject({
    stranded: { count: 1 },
    announcement: { known: true, unseenBy: ['us'], rivals: [{ id: 'us' }, { id: 'za' }] },
  });
});

it.each([
  ['subject=all&cluster=eu', 'kind'],
  ['kind=drain&subject=shop&cluster=eu', 'subject'],
  ['kind=drain&subject=all', 'cluster'],
  ['kind=drain&subject=all&cluster=us&local=true', 'cluster'],
  ['kind=shift&subject=all&shares=eu', 'shares'],
  ['kind=shift&subject=all&shares=eu:0', 'shares'],
  ['kind=shift&subject=all&shares=eu:1,eu:2', 'shares'],
])('refuses to preview %s', async (query, field) => {
  expect(await site.get(`orders/preview?${query}`)).toMatchObject({
    code: 400,
    message: expect.stringContaining(field),
  });
});
