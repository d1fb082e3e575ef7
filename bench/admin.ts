// What the JSON routes cost the controller at 10,000 hosts, when all is well and when every host has just failed over.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { application, endpointSlice, ZONE } from '../local-playground/lab/objects.ts';
import { FAILOVER, Site } from '../test/http/admin/site.ts';

const HOSTS = 10_000;
const ROUNDS = 15;
const STALL_TARGET_MS = 20;

const LOADS: Readonly<Record<string, readonly string[]>> = {
  'one refresh of the page': ['cluster', 'hosts?sort=severity&limit=50', 'peers', 'changes', 'problems?limit=20'],
  'a search': ['hosts?search=t99&limit=50'],
  'a search for a name that is not served': [`hosts?search=https://nobody.${ZONE}/`],
  'the impact of taking a cluster out': ['impact?cluster=us', 'hosts?drained=us&effect=moved&limit=50'],
  'a page of 500 hosts': ['hosts?limit=500'],
  'explain, for a mistyped name': [`hosts/t12x4.${ZONE}`],
};

export async function run(): Promise<void> {
  const names = Array.from({ length: HOSTS }, (_, index) => `t${index}`);
  const objects = names.flatMap((name) => application({ name, addresses: ['127.0.1.1'], annotations: FAILOVER }));
  const site = await new Site().start(objects);
  try {
    await measure(site, 'all healthy');
    site.apply(...names.map((name) => endpointSlice({ name, ready: false })));
    await measure(site, 'all failed over');
  } finally {
    await site.close();
  }
}

async function measure(site: Site, situation: string): Promise<void> {
  for (const [name, paths] of Object.entries(LOADS)) {
    const times: number[] = [];
    const stalls: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      // Past the age of the last survey, so that every round pays for a new one.
      site.clock.advance(60_000);
      const delay = monitorEventLoopDelay({ resolution: 1 });
      delay.enable();
      await setTimeout(5);
      const start = performance.now();
      await Promise.all(paths.map(async (path) => (await fetch(`${site.url}/api/v1/${path}`)).arrayBuffer()));
      times.push(performance.now() - start);
      await setTimeout(5);
      delay.disable();
      stalls.push(delay.max / 1e6);
    }
    const stall = median(stalls);
    const verdict = `target under ${STALL_TARGET_MS} ms: ${stall < STALL_TARGET_MS ? 'met' : 'missed'}`;
    console.log(
      `${HOSTS} hosts, ${situation}, ${name}: ${median(times).toFixed(0)} ms, longest stall ${stall.toFixed(1)} ms (medians); ${verdict}`,
    );
  }
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}
