// Two linked sites on manifests, with 10,000 hosts and then with 100,000: does anything grow faster than the hosts do?
import { setTimeout } from 'node:timers/promises';
import { Fleet } from '../local-playground/lab/fleet.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { folderSites, type Site } from '../local-playground/lab/site.ts';
import { draft } from './drafts.ts';
import { inLab, megabytes, percentile, range, report, timed } from './figures.ts';
import { timeLoss } from './scale/loss.ts';
import { untilAnswered } from './scale/sweep.ts';
import { objectsOf } from './scale/tenants.ts';

const [FEW, MANY] = [10_000, 100_000];
const HOSTS_PER_FILE = 2000;
const FAILURES = 10;
/** Short, so that waiting does not hide the work. */
const PEER_TIMEOUT_SECONDS = 3;

export async function run(): Promise<void> {
  const few = await inLab((lab) => measure(lab, FEW));
  const many = await inLab((lab) => measure(lab, MANY));
  const compare = (what: string, figure: keyof typeof few, unit: string) => {
    const both = [few, many].map((each) => `${Math.round(each[figure])} ${unit}`).join(', ');
    report(`  ${what} (${both})`, many[figure] / few[figure], 'times', { atMost: 11 });
  };
  console.log(`${MANY} hosts against ${FEW}`);
  compare('both sites start', 'startMs', 'ms');
  compare('peak memory', 'peakMb', 'MB');
  compare("a site's loss, past the timeout", 'lossMs', 'ms');
  report(`one application fails among ${FEW}: median of ${FAILURES}`, few.failoverMs, 'ms');
  report(`  among ${MANY}`, many.failoverMs, 'ms', { atMost: 100 });
  report('  the same, slowest', many.slowestMs, 'ms', { atMost: 100 });
}

async function measure(lab: Lab, hosts: number) {
  const sites = folderSites(lab, ['eu', 'us']);
  const tenants = range(0, hosts);
  for (const site of sites) deploy(site, hosts);
  const env = () => ({ PEER_TIMEOUT_SECONDS: String(PEER_TIMEOUT_SECONDS) });
  const started = performance.now();
  const [eu, us] = (await Fleet.start(lab, sites, { linked: true, env })).controllers;
  const startMs = performance.now() - started;
  await untilAnswered(us, tenants, sites[0].address);
  // The journal is still catching up with the start.
  await setTimeout(hosts / 10);

  const failures: number[] = [];
  for (const ready of range(0, 2 * FAILURES).map((round) => round % 2 === 1)) {
    const put = draftFirst(sites[0], ready);
    await setTimeout(200);
    put();
    const ms = await timed(() => untilAnswered(us, [0], sites[ready ? 0 : 1].address));
    if (!ready) failures.push(ms);
  }

  const lossMs = (await timeLoss(eu, us, tenants, sites[1].address)) - PEER_TIMEOUT_SECONDS * 1000;
  const peakMb = megabytes(us.pid, 'VmHWM');
  eu.resume();
  return { startMs, peakMb, lossMs, failoverMs: percentile(failures, 0.5), slowestMs: Math.max(...failures) };
}

function deploy(site: Site, hosts: number): void {
  draftFirst(site, true)();
  for (let from = 1; from < hosts; from += HOSTS_PER_FILE) {
    const objects = range(from, Math.min(hosts, from + HOSTS_PER_FILE)).flatMap((tenant) => objectsOf(tenant, site));
    draft(site, `from-${from}`, objects)();
  }
}

/** The application that fails has a file of its own, so that its failure is not timed with the parsing of others. */
function draftFirst(site: Site, ready: boolean): () => void {
  const objects = objectsOf(0, site).filter(({ kind }) => ready || kind !== 'EndpointSlice');
  return draft(site, 'first', objects);
}
