import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { addressesOf } from '../../../local-playground/lab/dns.ts';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application } from '../../../local-playground/lab/objects.ts';
import { folderSites, optionsFor } from '../../../local-playground/lab/site.ts';
import { gslbLite } from '../../support/command.ts';
import { eventually, PATIENTLY } from '../../support/wait.ts';

const manual = { strategy: 'failover', 'primary-geotag': 'eu', 'dns-ttl-seconds': '1', failback: 'manual' };
const APPS = {
  db: manual,
  mail: { ...manual, 'primary-geotag': 'us' },
  cart: { ...manual, group: 'shop' },
  till: { ...manual, failback: ' Manual', group: ' SHOP ' },
  blog: { ...manual, failback: 'auto', 'failback-delay-seconds': '3600' },
  wiki: { ...manual, failback: 'auto', 'failback-delay-seconds': '3600' },
};
const DB = 'db.cloud.example.com';
const lab = new Lab();
const [eu, us] = folderSites(lab, ['eu', 'us']);
let fleet;

const server = ({ tag }) => ['--server', fleet.controller(tag).url];
const failback = (words) => gslbLite(['failback', ...words.split(' '), '--manifests', us.folder.path, ...server(us)]);
const get = ({ tag }, path) => fleet.controller(tag).json(`/api/v1/${path}`);
const deploy = (site, name, ready = true) =>
  site.objects.apply(
    ...application({
      name,
      annotations: APPS[name] ?? { ...manual, quorum: ' True ' },
      addresses: [site.address],
      ready,
    }),
  );
const reasons = async (site, name) =>
  (await get(site, `hosts/${name}.cloud.example.com`)).clusters.map(({ reason }) => reason);

const until = (check) => vi.waitFor(check, PATIENTLY);

beforeAll(async () => {
  for (const site of [eu, us]) for (const name of [...Object.keys(APPS), 'fenced']) await deploy(site, name);
  fleet = await Fleet.start(lab, [eu, us], { linked: true });
  for (const site of [eu, us])
    await until(async () => expect((await get(site, 'cluster')).hosts.Healthy).toBeGreaterThanOrEqual(6));
  const failures = [
    [eu, 'db'],
    [us, 'mail'],
    [eu, 'cart'],
    [eu, 'blog'],
    [eu, 'wiki'],
  ];
  for (const [site, name] of failures) await deploy(site, name, false);
  for (const site of [eu, us]) await until(async () => expect((await get(site, 'holds')).total).toBe(6));
  for (const [site, name] of failures) await deploy(site, name);
  for (const [, name] of failures)
    await until(async () => expect(`${await reasons(us, name)}`).toMatch(/Held|FailbackDelay/));
});
afterAll(() => lab.close());

it('shows each hold with the command that ends it', async () => {
  const command = `gslb-lite failback ${DB} --cluster eu`;
  const outputs = await Promise.all(
    [['status'], ['explain', DB], ['orders']].map((words) => gslbLite([...words, ...server(eu)])),
  );
  const [status, explain, orders] = outputs.map(({ stdout }) => stdout);
  expect(status).toMatch(new RegExp(`eu held by us since .*, until a failback +${command}`));
  expect(explain).toMatch(new RegExp(`To end it: +${command}`));
  expect(orders).toMatch(/eu +us .* a failback +gslb-lite failback --all --cluster eu +cart.*db.*till/);
  // With --all, the command for the delays would end the manual holds too.
  expect(orders).toMatch(/gslb-lite failback (blog|wiki)\S+ --cluster eu +blog.*wiki/);
  expect(status).toMatch(/ManualWithoutQuorum +db.* set k8gb.io\/quorum/);
  const first = await get(eu, 'holds?cluster=eu&limit=2');
  expect(first).toMatchObject({
    total: 5,
    items: [{ failback: 'auto' }, { command: 'gslb-lite failback group/default/shop --cluster eu' }],
  });
  expect((await get(eu, `holds?cluster=eu&continue=${first.continue}`)).items).toMatchObject([{ host: DB }, {}, {}]);
  expect(await (await fetch(`${fleet.controller('eu').url}/metrics`)).text()).toMatch(
    /gslb_lite_holds\{geotag="eu",failback="manual"\} 3\n[\s\S]*gslb_lite_hosts_without_quorum 1\n/,
  );
});

it('says why a quorum host gets SERVFAIL', async () => {
  const { stdout } = await gslbLite(['explain', 'fenced.cloud.example.com', ...server(eu)]);
  expect(stdout).toMatch(/Answer: +SERVFAIL.*\nWhy: .*no lease.*three members/);
});

it('shows failback, group and quorum, whatever their case and spaces', async () => {
  expect((await get(eu, 'hosts/fenced.cloud.example.com')).policy).toMatchObject({ failback: 'manual', quorum: true });
  const { stdout } = await gslbLite(['explain', 'till.cloud.example.com', ...server(eu)]);
  expect(stdout).toMatch(/^failback: +manual\ngroup: +shop$/im);
});

it.concurrent.each([
  ['DB.cloud.example.com.', /for db.cloud.example.com\n/],
  ['ingress/db -n default', /for db.cloud.example.com\n/],
  ['Ingress/default/db', /for db.cloud.example.com\n/],
  ['group/Shop -n default', /for cart.*, till.cloud.example.com\n/],
  ['namespace/default --cluster US', /us held by eu.*for mail.*\nStill held for namespace\/default: eu/],
  ['--all --cluster eu', /for cart.*db.*till.*\n.*for blog.*\nStill held for --all: us/],
])('finds the holds of %s', async (words, found) => {
  expect(await failback(`${words} --dry-run`)).toMatchObject({ code: 0, stdout: expect.stringMatching(found) });
});

it('neither guesses the cluster nor frees a part of a group, and shows a dry run', async () => {
  const [all, part, dry] = await Promise.all(['--all', 'cart.cloud.example.com', 'group/shop --dry-run'].map(failback));
  expect(all).toMatchObject({ code: 1, stderr: expect.stringContaining('--cluster which of eu, us') });
  expect(part).toMatchObject({ code: 1, stderr: expect.stringContaining('part of group/default/shop') });
  expect(dry).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringMatching(/Would end: eu held by us[\s\S]*us +eu +cart.*till/),
  });
  expect((await get(us, 'orders?ended=true')).items).toEqual([]);
});

it("ends one host's hold from the other cluster, and no more", async () => {
  const { code, stdout } = await failback(`${DB} --reason restored --wait -o json`);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    0,
    { cluster: 'eu', ended: [{ placedBy: 'us', hosts: [DB] }], warnings: [] },
  ]);
  for (const site of [eu, us]) {
    expect(await addressesOf(fleet.controller(site.tag).ports.dns, DB)).toEqual([eu.address]);
    expect((await get(site, 'holds')).total).toBe(5);
  }
  expect((await gslbLite(['orders', '--ended', ...server(eu)])).stdout).toMatch(/failback eu +db.* done .*restored/);
});

it('writes nothing when there is nothing to end, or a name is wrong', async () => {
  const [again, group, member] = await Promise.all([DB, 'group/shpo', `${DB} --cluster ue`].map(failback));
  expect(again).toMatchObject({ code: 0, stdout: `No cluster is held for ${DB}, as us sees it\n` });
  expect(group).toMatchObject({ code: 1, stderr: expect.stringContaining('did you mean group/default/shop?') });
  expect(member).toMatchObject({ code: 1, stderr: expect.stringContaining('the members are eu, us') });
  expect((await get(us, 'orders?ended=true')).items).toHaveLength(1);
});

it('says what a polled fleet keeps, and that each cluster needs the failback', async () => {
  const polled = new Lab();
  onTestFinished(() => polled.close());
  const sites = folderSites(polled, ['eu', 'us']);
  for (const site of sites) await deploy(site, 'db');
  const pair = await Fleet.start(polled, sites);
  const standby = pair.controller('us');
  const run = (...words) => gslbLite([...words, '--server', standby.url]);
  for (const each of pair.controllers)
    await eventually(() => each.json('/api/v1/cluster')).toMatchObject({ hosts: { Healthy: 1 } });
  await deploy(sites[0], 'db', false);
  for (const each of pair.controllers) await eventually(() => each.json('/api/v1/holds')).toMatchObject({ total: 1 });
  await deploy(sites[0], 'db');
  expect((await run('status')).stdout).toMatch(/HoldsNotShared .*keeps those that it placed.*answers with itself/);
  expect(await run('failback', DB, '--manifests', sites[1].folder.path)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Ended: eu held by us'),
    stderr: expect.stringContaining('run this in eu too'),
  });
  expect(await pair.ask(standby, DB)).toEqual(['us']);
  const atPrimary = await gslbLite(['failback', DB, ...optionsFor(sites[0], pair.controller('eu'))]);
  expect(atPrimary.stdout).toContain('Ended: eu held by eu');
  await eventually(() => pair.ask(standby, DB)).toEqual(['eu']);
});
