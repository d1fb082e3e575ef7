import { afterAll, beforeAll, expect, it } from 'vitest';
import { addressesOf } from '../../../local-playground/lab/dns.ts';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application } from '../../../local-playground/lab/objects.ts';
import { folderSites } from '../../../local-playground/lab/site.ts';
import { gslbLite } from '../../support/command.ts';
import { eventually } from '../../support/wait.ts';

const manual = { strategy: 'failover', 'primary-geotag': 'eu', 'dns-ttl-seconds': '1', failback: 'manual' };
const APPS = {
  db: manual,
  mail: { ...manual, 'primary-geotag': 'us' },
  cart: { ...manual, group: 'shop' },
  till: { ...manual, group: 'shop' },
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
      annotations: APPS[name] ?? { ...manual, quorum: 'true' },
      addresses: [site.address],
      ready,
    }),
  );
const reasons = async (site, name) =>
  (await get(site, `hosts/${name}.cloud.example.com`)).clusters.map(({ reason }) => reason);

beforeAll(async () => {
  for (const site of [eu, us]) for (const name of [...Object.keys(APPS), 'fenced']) await deploy(site, name);
  fleet = await Fleet.start(lab, [eu, us], { linked: true });
  for (const site of [eu, us]) await eventually(() => get(site, 'cluster')).toMatchObject({ hosts: { Healthy: 5 } });
  const failures = [
    [eu, 'db'],
    [us, 'mail'],
    [eu, 'cart'],
  ];
  for (const [site, name] of failures) await deploy(site, name, false);
  for (const site of [eu, us]) await eventually(() => get(site, 'holds')).toMatchObject({ total: 4 });
  for (const [site, name] of failures) await deploy(site, name);
  for (const [, name] of failures) await eventually(() => reasons(us, name)).toContain('Held');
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
  const first = await get(eu, 'holds?cluster=eu&limit=1');
  expect(first).toMatchObject({ total: 3, items: [{ command: 'gslb-lite failback group/default/shop --cluster eu' }] });
  expect((await get(eu, `holds?cluster=eu&continue=${first.continue}`)).items).toMatchObject([{ host: DB }, {}]);
  expect(await (await fetch(`${fleet.controller('eu').url}/metrics`)).text()).toMatch(
    /gslb_lite_holds\{geotag="eu",failback="manual"\} 3\n[\s\S]*gslb_lite_hosts_without_quorum 1\n/,
  );
});

it('says why a quorum host gets SERVFAIL', async () => {
  const { stdout } = await gslbLite(['explain', 'fenced.cloud.example.com', ...server(eu)]);
  expect(stdout).toMatch(/Answer: +SERVFAIL.*\nWhy: .*no lease.*three members/);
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
    expect((await get(site, 'holds')).total).toBe(3);
  }
});
