// What signing costs a query, and what a flood of names that do not exist does to the hosts that do.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Lab } from '../local-playground/lab/lab.ts';
import { REPOSITORY } from '../local-playground/lab/programs.ts';
import { BUDGETS } from '../src/dns/server/dnssec/budget.ts';
import { clustersOfHost, HOSTS } from './dns-hosts.ts';
import { costsOf, micro, writeQueries } from './dns-load.ts';
import { type Server, startOurs } from './dns-servers.ts';
import { askEveryHost, startRandomNames } from './dnssec-clients.ts';
import { inLab, megabytes, percentile, report } from './figures.ts';

const BEFORE_SIGNING = '86b7c8e';
const DENIALS_PER_SECOND = BUDGETS.other.perSecond;
const FLOOD_RATE = 5 * DENIALS_PER_SECOND;
const FLOOD_SECONDS = Number(process.env.FLOOD_SECONDS ?? 18);
/** Two runs of one build differ by about this. */
const NOISE = 1.05;

const addressAfter = (moves: number) => (index: number) => clustersOfHost(index + moves)[0].addresses[0];

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const signed = await startOurs(lab, 'failover', HOSTS, { signed: true });
    await askEveryHost(signed.port, addressAfter(0));
    await compareCosts(lab, signed);
    const quiet = await move(signed, 1);
    const flood = await startRandomNames(signed.port, FLOOD_RATE);
    let flooded: number;
    try {
      await askThroughFlood(signed, 1);
      flooded = await move(signed, 2);
    } finally {
      const { sent, denied } = flood.stop();
      report('the flood, against the budget for denials', sent / DENIALS_PER_SECOND, 'times', { atLeast: 4.9 });
      report('  denials that were signed, against that budget', denied / DENIALS_PER_SECOND, 'times');
    }
    const times = `${flooded.toFixed(2)} s, ${quiet.toFixed(2)} s`;
    report(`${HOSTS} moved hosts signed, in the flood against without (${times})`, flooded / quiet, 'times', {
      atMost: 2,
    });
  });
}

async function compareCosts(lab: Lab, signed: Server): Promise<void> {
  const dist = buildBeforeSigning(lab);
  const others = await Promise.all([
    startOurs(lab, 'failover', HOSTS),
    ...(dist ? [startOurs(lab, 'failover', HOSTS, { dist })] : []),
  ]);
  const queries = writeQueries(lab, HOSTS, 'validator');
  const costs = await costsOf(others.toSpliced(1, 0, signed).map((server) => ({ server, queries })));
  await Promise.all(others.map((server) => server.process.stop()));
  const [unsigned, cached, before] = costs.map(({ micros }) => micros);
  const compare = (what: string, cost: number, base: number, atMost: number) =>
    report(`${what} (${micro(cost)}, ${micro(base)})`, cost / base, 'times', { atMost });
  compare('a cached signed answer against an unsigned one', cached, unsigned, 1.2);
  if (dist) compare('an unsigned zone against the build before signing', unsigned, before, NOISE);
  else console.log(`commit ${BEFORE_SIGNING} is not in this clone, so the build before signing is left out`);
}

/** Gives its `dist`. It runs on today's dependencies, so that only our own code differs. */
function buildBeforeSigning(lab: Lab): string | undefined {
  if (spawnSync('git', ['cat-file', '-e', BEFORE_SIGNING], { cwd: REPOSITORY }).status !== 0) return undefined;
  const cwd = join(lab.directory, 'before-signing');
  mkdirSync(cwd);
  execFileSync('git', ['archive', `--output=${join(cwd, 'source.tar')}`, BEFORE_SIGNING], { cwd: REPOSITORY });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd });
  symlinkSync(join(REPOSITORY, 'node_modules'), join(cwd, 'node_modules'));
  execFileSync(join(REPOSITORY, 'node_modules/.bin/tsc'), ['--noCheck', '--declaration', 'false'], { cwd });
  return join(cwd, 'dist');
}

/** Seconds until every host has given its new address, signed. */
async function move({ port, process: { pid } }: Server, moves: number): Promise<number> {
  process.kill(pid, 'SIGHUP');
  return (await askEveryHost(port, addressAfter(moves))).seconds;
}

/** The first third of the time is left for the cache of denials to fill. */
async function askThroughFlood({ port, process: { pid } }: Server, moves: number): Promise<void> {
  const thirds: number[][] = [[], [], []];
  let [asked, missed] = [0, 0];
  for (const memory of thirds) {
    for (const end = performance.now() + (FLOOD_SECONDS * 1000) / 3; performance.now() < end; asked += HOSTS) {
      missed += (await askEveryHost(port, addressAfter(moves))).misses;
      memory.push(megabytes(pid, 'VmRSS'));
    }
  }
  report(`in the flood, queries for known hosts with no signed answer, of ${asked}`, missed, '', { atMost: 0 });
  const [, middle, last] = thirds.map((memory) => percentile(memory, 0.5));
  const sizes = `${Math.round(last)} MB, ${Math.round(middle)} MB`;
  report(`  resident memory, last third against the middle (${sizes})`, last / middle, 'times', { atMost: NOISE });
}
