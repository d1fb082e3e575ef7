// Two linked clusters on real API servers, at 100, 1,000 and 10,000 routes. It redraws docs/images/scale.svg.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Lab } from '../local-playground/lab/lab.ts';
import { REPOSITORY } from '../local-playground/lab/programs.ts';
import { type ApiSite, apiSites } from '../local-playground/lab/site.ts';
import { inLab, report } from './figures.ts';
import { measureBacklog, measureDrain, measureLoneRestart, measureWriteRate } from './scale/bursts.ts';
import { startPair, stopPair } from './scale/pair.ts';
import { plot } from './scale/plot.ts';
import { measureSoak } from './scale/soak.ts';
import { measureSteady, type Steady } from './scale/steady.ts';
import { addBackground, addTenants } from './scale/tenants.ts';

const SIZES = [100, 1000, 10_000];
const MOST = Math.max(...SIZES);
const UNUSED_SLICES = 20_000;
const SOAK_MINUTES = 10;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const sites = await apiSites(lab, ['eu', 'us']);
    await Promise.all(sites.map((site) => addBackground(site, UNUSED_SLICES)));
    await measureSizes(lab, sites);

    const pair = await startPair(lab, sites, MOST);
    await measureDrain(pair);
    await measureBacklog(pair);
    await measureSoak(pair, SOAK_MINUTES);
    await measureLoneRestart(pair);
    await stopPair(pair);

    const { eu } = await startPair(lab, sites.slice(0, 1), MOST, { WRITE_QPS: '100000' });
    await measureWriteRate(eu, MOST);
  });
}

async function measureSizes(lab: Lab, sites: readonly ApiSite[]): Promise<void> {
  const sizes: Steady[] = [];
  for (const routes of SIZES) {
    await Promise.all(sites.map((site) => addTenants(site, sizes.at(-1)?.routes ?? 0, routes)));
    const pair = await startPair(lab, sites, routes);
    sizes.push(await measureSteady(pair));
    await stopPair(pair);
    reportSteady(sizes.at(-1), sizes[0]);
  }
  writeFileSync(join(REPOSITORY, 'docs/images/scale.svg'), plot(sizes));
}

function reportSteady(size: Steady, smallest: Steady): void {
  console.log(`${size.routes} routes`);
  report('  one application fails, until the answer elsewhere changes: median', size.medianMs, 'ms');
  report('  the same, p99', size.p99Ms, 'ms', { atMost: 250 });
  if (size !== smallest) report('  that p99, of the one at 100', size.p99Ms / smallest.p99Ms, 'times', { atMost: 1.5 });
  report('  start until ready', size.startMs / 1000, 's', { atMost: 10 });
  report('  writes after a restart with nothing changed', size.restartWrites, '', { atMost: 0 });
  report('  idle CPU', size.idlePercent, '%', { atMost: 2 });
  report('  idle writes, the Lease aside', size.idleWrites, '', { atMost: 0 });
  report('  resident memory when idle', size.idleMb, 'MB');
  report('  most resident memory', size.peakMb, 'MB', { atMost: size.routes <= 100 ? 160 : 250 });
}
