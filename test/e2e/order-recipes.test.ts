// The recipes of docs/drain.md and docs/state.md as they are written, on two clusters and a witness.
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { endpointSlice } from '../../local-playground/lab/objects.ts';
import { folderSites, optionsFor } from '../../local-playground/lab/site.ts';
import { gslbLite } from '../support/command.ts';
import { codeBlock } from '../support/manual.ts';
import { eventually, hostOf } from './fleet-checks.ts';
import { deploy, expectLinked, expectNeverNamed, expectReplies, FAILOVER } from './state-checks.ts';

const EU = { eu: 'eu', us: 'eu' };
const US = { eu: 'us', us: 'us' };

const lab = new Lab();
const sites = folderSites(lab, ['eu', 'us', 'witness']);
const [eu, us] = sites;
let fleet: Fleet;

/** The arguments of each command in a code block. All are given in eu, so a context is left out. */
function commandsIn(page: string, text: string): string[][] {
  const lines = codeBlock(page, text).replaceAll(' --context eu', '').replace(/#.*/g, '').trim().split('\n');
  return lines.map((line) => [...line.matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word).slice(1));
}

async function give(args: string[]): Promise<string> {
  const { code, stdout, stderr } = await gslbLite([...args, ...optionsFor(eu, fleet.controller('eu'))]);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

beforeAll(async () => {
  await deploy([eu, us], { shop: FAILOVER });
  fleet = await Fleet.start(lab, sites, { linked: true, env: () => ({ WITNESS_TAGS: 'witness' }) });
  await expectLinked(fleet.controllers);
});
afterAll(() => lab.close());

it('takes a cluster out for maintenance', async () => {
  const [preview, drain, undrain] = commandsIn('drain.md', '--for 2h --wait');
  await expectNeverNamed(fleet, 'shop', 'us', async () => expect(await give(preview)).toContain(hostOf('shop')));
  await give(drain);
  expect(await fleet.ask(fleet.controller('us'), hostOf('shop'))).toEqual(['us']);
  await give(undrain);
  await expectReplies(fleet, 'shop', EU);
});

it('moves traffic', async () => {
  const [atOnce, inSteps, cancel] = commandsIn('drain.md', 'eu:90,us:10');
  const answered = async () => Object.keys(await fleet.sample(fleet.controller('us'), hostOf('shop'), 200)).sort();
  await give(atOnce);
  await eventually(answered, ['eu', 'us']);
  await give(inSteps);
  expect(await answered(), 'the ramp has only begun').toEqual(['eu', 'us']);
  await give(cancel);
  await eventually(answered, ['eu']);
});

it('runs an active and a passive database', async () => {
  const annotations = parse(codeBlock('state.md', 'k8gb.io/group: orders'));
  const beside = Object.fromEntries(Object.entries(annotations).filter(([key]) => /group|strategy|primary/.test(key)));
  const expectGroup = (replies) => Promise.all(['db', 'api'].map((name) => expectReplies(fleet, name, replies)));
  const setReady = (ready: boolean) => eu.objects.apply(endpointSlice({ name: 'db', namespace: 'shop', ready }));
  await deploy([eu], { db: annotations, api: beside }, 'shop');
  await expectGroup({ us: 'eu' });
  await deploy([us], { db: annotations, api: beside }, 'shop');
  await expectGroup(EU);

  await setReady(false);
  await expectGroup(US);
  await expectNeverNamed(fleet, 'db', 'eu', async () => {
    await setReady(true);
    const own = async () => (await fleet.controller('eu').json(`/api/v1/hosts/${hostOf('db')}`)).clusters;
    await eventually(own, expect.arrayContaining([expect.objectContaining({ tag: 'eu', reason: 'Held' })]));
  });
  await give(commandsIn('state.md', 'gslb-lite failback group/')[0]);
  await expectGroup(EU);
  await give(commandsIn('state.md', 'gslb-lite shift group/')[0]);
  await expectGroup(US);
});
