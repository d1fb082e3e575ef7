import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { dig } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, CONTROLLER_NAMESPACE, ZONE } from '../../local-playground/lab/objects.ts';
import { RELEASED_CLI } from '../../local-playground/lab/release.ts';
import { folderSites } from '../../local-playground/lab/site.ts';
import { orderEntry } from '../../src/core/orders/stored.ts';
import { findingsAt } from '../cli/doctor/findings.ts';
import { describeWith } from '../support/requires.ts';

const lab = new Lab();
const [eu, us, w] = folderSites(lab, ['eu', 'us', 'w']);
const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });
const peersOf = async (tag) => (await fleet.controller(tag).json('/api/v1/peers')).items;
const answer = (name) => fleet.ask(fleet.controller('eu'), `${name}.${ZONE}`);
const give = ({ objects, address }, name, more = {}) =>
  objects.apply(...application({ name, addresses: [address], annotations: { strategy: 'roundRobin', ...more } }));
let fleet: Fleet;

beforeAll(async () => {
  for (const site of [eu, us, w]) await give(site, 'app');
  const env = () => ({ WITNESS_TAGS: 'w', PEER_TIMEOUT_SECONDS: '2' });
  // The witness is given neither manifests nor an API server.
  fleet = await Fleet.start(lab, [eu, us, { ...w, folder: undefined }], { linked: true, relayed: true, env });
});
afterAll(() => lab.close());

it('is linked, and is neither a name server nor a member of a host', async () => {
  await soon(() => peersOf('eu')).toMatchObject([
    { transport: 'link' },
    { tag: 'w', witness: true, transport: 'link' },
  ]);
  await soon(async () => (await answer('app')).sort()).toEqual(['eu', 'us']);
  const cluster = await fleet.controller('eu').json('/api/v1/cluster');
  expect(cluster.clusters.map(({ tag }) => tag)).toEqual(['eu', 'us']);
  const { packet } = await dig(fleet.controller('eu').ports.dns, ZONE, { type: 'NS' });
  expect(packet.answers.map(({ ns }) => ns).sort()).toEqual(
    ['eu', 'us'].map((tag) => `gslb-ns-${tag}-cloud.example.com`),
  );
  await expect(dig(fleet.controller('w').ports.dns, ZONE, { tcp: true })).rejects.toThrow('ECONNREFUSED');
  await soon(() => findingsAt(fleet.controller('w').url)).toEqual([]);
  expect(await findingsAt(fleet.controller('eu').url, 'peers')).toEqual([]);
});

it('relays a host that is new during a partition', async () => {
  fleet.cut('eu', 'us');
  await give(us, 'new');
  await soon(() => answer('new')).toEqual(['us']);
  expect((await peersOf('eu'))[0]).toMatchObject({ transport: 'relay', via: 'w' });
});

it('passes on an order', async () => {
  const given = { origin: 'us', version: Date.now(), at: Date.now() };
  const { key, value } = orderEntry({ kind: 'drain', subject: `host/new.${ZONE}`, cluster: 'eu', ...given });
  const metadata = { name: 'gslb-lite-orders', namespace: CONTROLLER_NAMESPACE };
  await us.objects.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { [key]: value } });
  await soon(() => fleet.controller('eu').json('/api/v1/orders')).toMatchObject({ items: [{ origin: 'us' }] });
});

it('carries a hold, and makes up the majority, between clusters that are cut from each other', async () => {
  const annotations = { strategy: 'failover', 'primary-geotag': 'eu', failback: 'manual', quorum: 'true' };
  const deploy = ({ objects, address }, ready) =>
    objects.apply(...application({ name: 'db', addresses: [address], annotations, ready }));
  const replies = () =>
    Promise.all(
      ['eu', 'us'].map(async (tag) => (await dig(fleet.controller(tag).ports.dns, `db.${ZONE}`)).addresses.join()),
    );
  await deploy(eu, true);
  await deploy(us, true);
  await soon(replies).toEqual([eu.address, eu.address]);
  await deploy(eu, false);
  await soon(replies).toEqual([us.address, us.address]);
  await deploy(eu, true);
  await soon(async () => (await fleet.controller('eu').json(`/api/v1/hosts/db.${ZONE}`)).clusters[0]).toMatchObject({
    tag: 'eu',
    reason: 'Held',
  });
  expect(await replies()).toEqual([us.address, us.address]);
  for (const { objects } of [eu, us]) await objects.delete(...application({ name: 'db', addresses: [] }));
});

it('is missed by doctor, and by no host', async () => {
  await fleet.controller('w').stop();
  const found = () => findingsAt(fleet.controller('eu').url, 'peers');
  await soon(found).toContainEqual(expect.stringMatching(/^MajorityNotLinked: eu counts 1 of 3 members.* us, w/));
  fleet.heal('eu', 'us');
  await soon(found).toEqual([expect.stringMatching(/^WitnessNotLinked: the witness w /)]);
  await soon(() => fleet.controller('eu').json(`/api/v1/hosts/app.${ZONE}`)).toMatchObject({ state: 'Healthy' });
  await soon(async () => (await dig(fleet.controller('eu').ports.dns, `none.${ZONE}`)).rcode).toBe('NXDOMAIN');
});

it('probes no host without quorum, where a cluster probes a silent peer', async () => {
  await fleet.controller('w').start();
  const server = createServer((socket) => socket.destroy()).listen(0, us.address);
  onTestFinished(() => server.close());
  await once(server, 'listening');
  await give(us, 'probed', { probe: `tcp:${server.address().port}` });
  await soon(() => answer('probed')).toEqual(['us']);
  await soon(async () => (await peersOf('w'))[1]).toMatchObject({ transport: 'link', hosts: 3 });
  await fleet.controller('us').stop();
  await soon(async () => (await peersOf('w'))[1].state).toBe('expired');
  await soon(() => fleet.controller('eu').text('/metrics')).toMatch(/^gslb_lite_probes_sent_total [1-9]/m);
  expect(await fleet.controller('w').text('/metrics')).toMatch(/^gslb_lite_probes_sent_total 0$/m);
});

describeWith(['release'], 'a released cluster', () => {
  it.each([
    ['lists the witness', ['eu', 'w'], { state: 'up', linkVersion: 1 }],
    ['does not list it', ['eu'], { error: { reason: 'LinkNotListed' } }],
  ])('answers as before when it %s', async (_case, tags, seen) => {
    await Promise.all(['us', 'w'].map((tag) => fleet.controller(tag).stop()));
    const { ports, env } = fleet.controller('us');
    const released = await lab.controller({
      tag: 'us',
      manifests: us.folder.path,
      cli: RELEASED_CLI,
      ports,
      peers: Object.fromEntries(tags.map((tag) => [tag, fleet.controller(tag).ports])),
      env: { PEER_KEY: env.PEER_KEY },
    });
    onTestFinished(() => released.stop());
    await fleet.controller('w').start();
    await soon(async () => (await peersOf('w'))[1]).toMatchObject(seen);
    await soon(() => fleet.ask(released, `app.${ZONE}`)).toEqual(['eu', 'us']);
    await soon(() => answer('app')).toEqual(['eu', 'us']);
    await soon(async () => (await dig(ports.dns, `none.${ZONE}`)).rcode).toBe('NXDOMAIN');
  });
});
