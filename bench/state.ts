// What holds and quorum cost when a site is lost, on manifests. STATE_HOSTS=200 gives a quick run.
import { setTimeout } from 'node:timers/promises';
import { CLI } from '../local-playground/lab/controller.ts';
import { Fleet } from '../local-playground/lab/fleet.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { freePort } from '../local-playground/lab/ports.ts';
import { buildRelease, RELEASED_CLI } from '../local-playground/lab/release.ts';
import { folderSites, WebServer } from '../local-playground/lab/site.ts';
import { waitUntil } from '../local-playground/lab/wait.ts';
import { cpuSeconds, inLab, percentile, range, report, timed } from './figures.ts';
import { deploy } from './fleet.ts';
import { timeLoss } from './scale/loss.ts';
import { untilAnswered } from './scale/sweep.ts';
import { FAILOVER, metricOf } from './scale/tenants.ts';

const HOSTS = Number(process.env.STATE_HOSTS ?? 10_000);
const ROUNDS = 5;
/** Short, so that waiting does not hide the work. */
const PEER_TIMEOUT_SECONDS = 3;

export async function run(): Promise<void> {
  await buildRelease();
  const [released, today] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    released.push(await inLab((lab) => timeSiteLoss(lab, RELEASED_CLI, FAILOVER)));
    today.push(await inLab((lab) => timeSiteLoss(lab, CLI, { ...FAILOVER, failback: 'manual' })));
  }
  const median = (losses, figure) =>
    percentile(
      losses.map((loss) => loss[figure]),
      0.5,
    );
  console.log(`A site of ${HOSTS} hosts is lost, with a timeout of ${PEER_TIMEOUT_SECONDS} s: medians of ${ROUNDS}`);
  report('  until all answers change: the release', median(released, 'ms'), 'ms');
  report('    today, with failback: manual', median(today, 'ms'), 'ms');
  report('    ratio', median(today, 'ms') / median(released, 'ms'), '', { atMost: 1 });
  report("  the survivor's CPU time meanwhile: the release", median(released, 'cpuMs'), 'ms');
  report('    today', median(today, 'cpuMs'), 'ms');
  report('    ratio', median(today, 'cpuMs') / median(released, 'cpuMs'), '');

  const moves = await inLab(timeQuorumMoves);
  report(`A site vanishes, until a quorum host with a probe moves: slowest of ${ROUNDS}`, Math.max(...moves), 'ms', {
    atMost: 8000,
  });
}

function untilLinked({ controllers }: Fleet): Promise<unknown> {
  const isLinked = async (each) => (await each.json('/api/v1/peers')).items.every((peer) => peer.transport === 'link');
  return Promise.all(controllers.map((each) => waitUntil(`${each.tag} to be linked`, () => isLinked(each))));
}

/** A new fleet each time, since the first loss leaves its holds. */
async function timeSiteLoss(lab: Lab, cli: string, annotations: Record<string, string>) {
  const sites = folderSites(lab, ['eu', 'us']);
  const tenants = range(0, HOSTS);
  for (const site of sites) deploy(site, tenants, annotations);
  const env = () => ({ PEER_TIMEOUT_SECONDS: String(PEER_TIMEOUT_SECONDS) });
  const fleet = await Fleet.start(lab, sites, { linked: true, cli: { eu: cli, us: cli }, env });
  const [eu, us] = fleet.controllers;
  await untilLinked(fleet);
  await untilAnswered(us, tenants, sites[0].address);
  await setTimeout(1000);
  const cpu = cpuSeconds(us.pid);
  const ms = await timeLoss(eu, us, tenants, sites[1].address);
  const cpuMs = (cpuSeconds(us.pid) - cpu) * 1000;
  if (annotations.failback) {
    const held = await metricOf(us, 'gslb_lite_holds{.*"eu".*"manual".*}');
    if (held !== HOSTS) throw new Error(`${held} of ${HOSTS} hosts are held`);
  }
  return { ms, cpuMs };
}

/** Two clusters and a witness, on default settings. */
async function timeQuorumMoves(lab: Lab): Promise<number[]> {
  const sites = folderSites(lab, ['eu', 'us', 'witness']);
  const port = await freePort();
  const ingresses: WebServer[] = [];
  for (const site of sites.slice(0, 2)) {
    const ingress = await new WebServer(site, port).start();
    lab.defer(() => ingress.stop());
    ingresses.push(ingress);
    deploy(site, [0], { ...FAILOVER, quorum: 'true', probe: `http:${port}/` });
  }
  const fleet = await Fleet.start(lab, sites, { linked: true, env: () => ({ WITNESS_TAGS: 'witness' }) });
  const [eu, us] = fleet.controllers;
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await untilLinked(fleet);
    for (const each of [eu, us]) await untilAnswered(each, [0], sites[0].address);
    await setTimeout(1000);
    ingresses[0].behaviour = 'frozen';
    eu.pause();
    times.push(await timed(() => untilAnswered(us, [0], sites[1].address)));
    ingresses[0].behaviour = 'serving';
    eu.resume();
  }
  return times;
}
