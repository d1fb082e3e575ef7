import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { giveAnnounced, judgeAnnounced } from '../../../src/cli/drain/announce.ts';
import { needOrders } from '../../../src/cli/orders/checks.ts';
import { FolderShelf } from '../../../src/cli/orders/folder.ts';
import { give } from '../../../src/cli/orders/give.ts';
import { unlistedWarnings } from '../../../src/cli/orders/listing.ts';
import { waitForEffect } from '../../../src/cli/orders/wait.ts';
import { announcementEntry, orderEntry, readOrderEntries } from '../../../src/core/orders/stored.ts';
import { orderJson } from '../../../src/http/admin/order-json.ts';

const ORDERS = 'gslb-lite-orders';
const NOW = 1_000_000;
const drain = (name, more = {}) => ({
  kind: 'drain',
  subject: `namespace/${name}`,
  cluster: 'us',
  origin: 'eu',
  version: 0,
  ...more,
});
const listed = (order, state, lacks = []) => ({ ...orderJson(order), state, lacks });
const entriesOf = (entries) => Object.fromEntries(entries.map(({ key, value }) => [key, value]));

function site(known = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'orders-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const warnings = [];
  return {
    folder,
    warnings,
    shelf: new FolderShelf(folder, 'k8gb'),
    cluster: { tag: 'eu' },
    known: { items: [], unreached: [], inForce: 0, highestVersion: 0, ...known },
    signal: new AbortController().signal,
    now: () => NOW,
    warn: (message) => warnings.push(message),
  };
}

it('gives orders at once versions of their own, above all that are known, and loses none', async () => {
  const request = site({ highestVersion: 7 });
  await Promise.all(['a', 'b', 'c', 'd'].map((name) => give(request, drain(name))));
  const { orders } = readOrderEntries(await request.shelf.read(ORDERS), 'eu');
  expect(orders.map(({ version }) => version).sort((a, b) => a - b)).toEqual([8, 9, 10, 11]);
  expect(readdirSync(request.folder)).toEqual([`${ORDERS}.yaml`]);
});

it('clears away only what no longer counts', async () => {
  const [beaten, spent, needed, unseen] = ['beaten', 'spent', 'needed', 'unseen'].map((name) =>
    drain(name, { version: 1, until: 5 }),
  );
  const undone = drain('undone', { version: 2, withdrawn: true });
  const request = site({
    items: [
      listed({ ...beaten, version: 3 }, 'inForce'),
      listed(spent, 'expired'),
      listed(needed, 'expired', ['za']),
      listed(undone, 'withdrawn'),
    ],
  });
  const announced = (id, at) => announcementEntry({ id, subject: 'all', cluster: 'us', origin: 'eu', at });
  const gone = entriesOf([orderEntry(beaten), orderEntry(spent), announced('lapsed', 0)]);
  const kept = { ...entriesOf([...[needed, unseen, undone].map(orderEntry), announced('fresh', NOW)]), note: 'mine' };
  await request.shelf.update(ORDERS, () => ({ ...gone, ...kept }));
  const given = await give(request, drain('new'));
  expect(await request.shelf.read(ORDERS)).toEqual({ ...kept, ...entriesOf([orderEntry(given)]) });
});

it('refuses the order after the thousandth, but no replacement, withdrawal or local drain', async () => {
  const request = site({ inForce: 999, items: [listed(drain('old', { version: 1 }), 'inForce')], highestVersion: 1 });
  await give(request, drain('last'));
  await expect(give(request, drain('more'))).rejects.toThrow(/1000 orders are in force/);
  await give(request, drain('old'));
  await give(request, drain('old', { withdrawn: true }));
  await give(request, drain('', { subject: 'all', cluster: 'eu', local: true }));
});

it("gives an order beside a thousand local drains, and warns that their cluster's list may be short", async () => {
  const local = (at) => listed(drain('', { subject: `Ingress/shop/app-${at}`, local: true }), 'inForce');
  const request = site({ inForce: 1000, items: Array.from({ length: 1000 }, (_, at) => local(at)) });
  expect(await give(request, drain('a'))).toMatchObject({ version: 1 });
  expect(unlistedWarnings(request.known)).toEqual([expect.stringMatching(/^us has 1000 local drains or more/)]);
  expect(unlistedWarnings({ items: request.known.items.slice(1) })).toEqual([]);
});

it('names the peers that cannot hear an order, and refuses where there are no orders', async () => {
  const request = site({ unreached: [{ tag: 'za', why: 'polled' }] });
  await give(request, drain('a'));
  expect(request.warnings).toEqual([expect.stringContaining('za cannot hear orders')]);
  expect(() => needOrders({ ...request, admin: {}, withoutOrders: 'eu runs without orders' })).toThrow(
    /eu runs without/,
  );
});

it('rewrites no file that holds anything else', async () => {
  const request = site();
  const map = (name) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, namespace: k8gb}}\n`;
  const [file, text] = [join(request.folder, 'site.yaml'), `${map(ORDERS)}---\n${map('other')}`];
  writeFileSync(file, text);
  await expect(give(request, drain('a'))).rejects.toThrow(/a file of its own/);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

const preview = (count, announcement) => ({
  stranded: { count, hosts: [] },
  announcement: { known: true, unseenBy: [], rivals: [], ...announcement },
});

it.each([
  [0, {}, 'passes'],
  [0, { rivals: [{ id: 'a' }] }, 'passes'],
  [0, { known: false }, 'waits'],
  [0, { unseenBy: ['us'] }, 'waits'],
  [1, { rivals: [{ id: 'c' }] }, 'waits'],
  [1, { rivals: [{ id: 'a' }] }, 'gives up'],
  [1, {}, 'gives up'],
])('with %i hosts stranded and %j, an announced drain %s', (count, announcement, outcome) => {
  const { objection, final } = judgeAnnounced(drain('a'), 'b', preview(count, announcement));
  expect(objection ? (final ? 'gives up' : 'waits') : 'passes').toBe(outcome);
});

it('removes its announcement when interrupted', async () => {
  const [request, interrupt] = [site(), new AbortController()];
  let during;
  const get = async () => {
    during = await request.shelf.read(ORDERS);
    interrupt.abort();
    return preview(0, { unseenBy: ['us'] });
  };
  const giving = giveAnnounced({ ...request, admin: { get }, signal: interrupt.signal }, drain('a'), 'id');
  await expect(giving).rejects.toThrow(/interrupted/);
  expect([Object.keys(during), await request.shelf.read(ORDERS)]).toEqual([['announcement.id'], {}]);
});

it('refuses a drain whose rival shows only after the check first passed', async () => {
  const answers = [preview(0), preview(1, { rivals: [{ id: 'a', cluster: 'za' }] })];
  const request = { ...site(), admin: { get: async () => answers.shift() } };
  await expect(giveAnnounced(request, drain('a'), 'b')).rejects.toThrow(/counting the drain of za/);
  expect(await request.shelf.read(ORDERS)).toEqual({});
});

const ownDrain = drain('', { subject: 'all', cluster: 'eu', local: true, at: NOW });

it.each([
  ['announcement', announcementEntry({ id: 'a', subject: 'all', cluster: 'eu', origin: 'eu', at: NOW })],
  ['drain', orderEntry(ownDrain)],
])('does not pass while the controller lacks a local %s that is stored', async (_, entry) => {
  const answers = [preview(0), preview(0), preview(1)];
  const get = async (path) => (path === 'orders' ? { items: [] } : answers.shift());
  const request = { ...site(), admin: { get } };
  await request.shelf.update('gslb-lite-drain', () => entriesOf([entry]));
  await expect(giveAnnounced(request, drain('a'), 'b')).rejects.toThrow(/last eligible/);
});

it('passes beside a stored drain that the controller has', async () => {
  const get = async (path) => (path === 'orders' ? { items: [listed(ownDrain, 'inForce')] } : preview(0));
  const request = { ...site(), admin: { get } };
  await request.shelf.update('gslb-lite-drain', () => entriesOf([orderEntry(ownDrain)]));
  expect(await giveAnnounced(request, drain('a'), 'b')).toMatchObject({ version: 1 });
});

it('names ORDERS_FROM when it has waited in vain for a linked peer, and not for the controller', async () => {
  const order = drain('a', { version: 1 });
  const wait = (items) => waitForEffect({ ...site(), admin: { get: async () => ({ items }) } }, [order], 0, 0);
  await expect(wait([listed(order, 'inForce', ['za'])])).rejects.toThrow(/by za.*ORDERS_FROM leaves out eu/);
  await expect(wait([])).rejects.toThrow(/not reached the controller$/);
});
