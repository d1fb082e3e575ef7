import { readdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { addressesOf } from '../../../local-playground/lab/dns.ts';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application } from '../../../local-playground/lab/objects.ts';
import { folderSites } from '../../../local-playground/lab/site.ts';
import { gslbLite } from '../../support/command.ts';
import { eventually } from '../../support/wait.ts';

const HOST = 'app.cloud.example.com';
const annotations = { strategy: 'failover', 'primary-geotag': 'eu', 'dns-ttl-seconds': '1' };
const lab = new Lab();
const [eu, us] = folderSites(lab, ['eu', 'us']);
let fleet;

const server = ({ tag }) => ['--server', fleet.controller(tag).url];
const run = (site, words, ...more) =>
  gslbLite([...words.split(' '), ...more, '--manifests', site.folder.path, ...server(site)]);
const answers = () => Promise.all([eu, us].map(({ tag }) => addressesOf(fleet.controller(tag).ports.dns, HOST)));
const orders = async ({ tag }) => (await fleet.controller(tag).json('/api/v1/orders')).items;
const stored = ({ folder }) =>
  readdirSync(folder.path)
    .filter((name) => name.includes('gslb-lite'))
    .map((name) => readFileSync(join(folder.path, name), 'utf8'))
    .join();

beforeAll(async () => {
  for (const site of [eu, us])
    await site.objects.apply(...application({ name: 'app', annotations, addresses: [site.address] }));
  fleet = await Fleet.start(lab, [eu, us], { linked: true });
});
beforeEach(async () => {
  for (const site of [eu, us]) {
    const controller = fleet.controller(site.tag);
    await eventually(() => controller.json('/api/v1/orders')).toMatchObject({ items: [], unreached: [] });
    await eventually(() => controller.json(`/api/v1/hosts/${HOST}`)).toMatchObject({
      clusters: [{ eligible: true }, { eligible: true }],
    });
  }
});
afterAll(() => lab.close());

it('drains a peer with a record, and lifts the order and a local drain together', async () => {
  const dry = await run(us, `drain ${HOST} --cluster eu --dry-run`);
  expect([dry.stdout, stored(us)]).toEqual([expect.stringMatching(/eu +us +app\.cloud/), '']);
  const reason = 'disk \u001b[2Jfull';
  expect(await run(us, 'drain ing/app --cluster EU --for 2h --wait --reason', reason)).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(await answers()).toEqual([[us.address], [us.address]]);
  const [order] = await orders(eu);
  expect(order).toMatchObject({ origin: 'us', author: userInfo().username, reason });
  expect(Date.parse(order.until) - Date.parse(order.at)).toBe(7_200_000);
  expect((await gslbLite(['orders', ...server(eu)])).stdout).toMatch(
    /drain eu +Ingress\/default\/app +us .* eu,us +disk \\u001b\[2Jfull/,
  );

  expect(await run(eu, 'drain ing/app --wait')).toMatchObject({ code: 0 });
  expect((await run(us, `undrain ${HOST} --cluster eu`)).stderr).toMatch(/Ingress\/default\/app is still drained/);
  expect(await run(eu, 'undrain ing/app --wait')).toMatchObject({ code: 0, stderr: '' });
  expect(await answers()).toEqual([[eu.address], [eu.address]]);
});

it('lets exactly one of two drains at once pass, and says where to lift it', async () => {
  const results = await Promise.all([eu, us].map((site) => run(site, 'drain --all')));
  expect(results.map(({ code }) => code).sort()).toEqual([0, 1]);
  expect(stored(eu) + stored(us)).not.toContain('announcement');
  const [drained, other] = results[0].code === 0 ? [eu, us] : [us, eu];
  await eventually(answers).toEqual([[other.address], [other.address]]);
  expect(await run(other, `undrain --all --cluster ${drained.tag}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only it can lift'),
  });
  await run(drained, 'undrain --all');
});

it('starts a shift where the one that it replaces has got to', async () => {
  expect(await run(eu, 'shift --all eu=25% us=75% --over 1h')).toMatchObject({ code: 0, stderr: '' });
  await eventually(() => orders(us)).toMatchObject([{ shares: { eu: 25, us: 75 } }]);
  await run(us, 'shift --all us:1 --over 1h');
  await eventually(() => orders(eu)).toMatchObject([{ origin: 'us' }]);
  expect((await orders(eu))[0].ramp.from.eu).toBeGreaterThan(950);
  expect(await run(eu, 'shift --all --cancel')).toMatchObject({ code: 0, stdout: 'Cancelled the shift of --all\n' });
});

it('says that nothing is held, and writes no failback', async () => {
  const stdout = `No cluster is held for ${HOST}, as us sees it\n`;
  expect(await run(us, `failback ${HOST} --wait`)).toEqual(expect.objectContaining({ code: 0, stdout, stderr: '' }));
  expect(stored(us)).not.toContain('failback');
});

it.each([
  ['failback --all --cluster ue', 1, /ue is no member/],
  ['failback apq.cloud.example.com', 1, /did you mean app\.cloud\.example\.com/],
  ['drain --all --cluster ue --force', 1, /ue is no member/],
  ['drain apq.cloud.example.com', 1, /did you mean app\.cloud\.example\.com/],
  [`shift ${HOST} eu:0`, 2, /above 0/],
])('refuses %s', async (words, code, message) => {
  expect(await run(eu, words)).toMatchObject({ code, stderr: expect.stringMatching(message) });
});

it("refuses the folder of the controller's peer", async () => {
  const refused = await gslbLite(['drain', '--all', '--force', '--manifests', us.folder.path, ...server(eu)]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('does not read') });
  expect(stored(us)).not.toContain('announcement');
});
