// Ten minutes of endpoint changes, with routes coming and going.
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { apiWrites } from '../api-writes.ts';
import { eachOf, megabytes, range, report } from '../figures.ts';
import { type Pair, roll, untilWritten } from './pair.ts';
import { hostOf, metricOf, objectsOf, sliceOf } from './tenants.ts';

const RATE = 200;
/** One change in this many takes an application down or brings it back. The others replace its pods. */
const FLIP_EVERY = 10;
/** Each second a route is added and an earlier one deleted, in both clusters. */
const PASSING_ROUTES = 30;
const SCRAPE_MS = 10_000;

export async function measureSoak(pair: Pair, minutes: number): Promise<void> {
  const { eu, us, routes } = pair;
  const seconds = minutes * 60;
  const start = performance.now();
  const until = (second: number) => setTimeout(Math.max(0, start + second * 1000 - performance.now()));
  const down = new Set<number>();

  const changing = eachOf(range(0, seconds * RATE), 16, async (change) => {
    await until(change / RATE);
    const tenant = (change * 7919) % routes;
    const flips = change % FLIP_EVERY === 0;
    if (flips && !down.delete(tenant)) down.add(tenant);
    const slice = sliceOf(tenant, !down.has(tenant), 1 + Math.floor(change / routes));
    // Not a server-side apply, which costs the API server too much to keep this rate on a shared core.
    await eu.apiServer.client.patch(slice, { endpoints: slice.endpoints });
  }).then(() => (seconds * RATE) / ((performance.now() - start) / 1000));
  const passing = eachOf(range(0, seconds), 1, async (second) => {
    await until(second);
    for (const site of [eu, us]) {
      await site.objects.apply(...objectsOf(routes + second, site));
      const [service, slice, route] = objectsOf(routes + second - PASSING_ROUTES, site);
      // No garbage collector runs here: the controller itself must remove the DNSEndpoint.
      if (second >= PASSING_ROUTES) await site.objects.delete(route, slice, service);
    }
  });
  const heap: number[] = [];
  while (performance.now() - start < seconds * 1000) {
    await setTimeout(SCRAPE_MS);
    heap.push((await metricOf(eu.controller, 'nodejs_heap_size_used_bytes')) / 1e6);
  }
  const [rate] = await Promise.all([changing, passing]);
  await untilWritten(eu, us);

  // The heap is a sawtooth, so its floor in a stretch of time stands for what is live.
  const third = Math.floor(heap.length / 3);
  const [early, late] = [Math.min(...heap.slice(0, third)), Math.min(...heap.slice(-third))];
  report(`Endpoint changes for ${minutes} minutes`, rate, '/s', { atLeast: RATE * 0.99 });
  report('  lowest heap in the first third', early, 'MB');
  report('  lowest heap in the last third', late, 'MB', { atMost: early * 1.1 });
  report('  most resident memory', megabytes(eu.controller.pid, 'VmHWM'), 'MB', { atMost: 250 });

  const answers = async () => {
    const all: unknown[] = [];
    await eachOf(range(0, routes + seconds), 8, async (tenant) => {
      all[tenant] = await addressesOf(eu.controller.ports.dns, hostOf(tenant)).catch(String);
    });
    return all;
  };
  const [soaked, writes] = [await answers(), await apiWrites([eu, us])];
  await roll(eu);
  const differing = (await answers()).filter((answer, tenant) => !isDeepStrictEqual(answer, soaked[tenant]));
  report("  answers that differ from a fresh start's", differing.length, '', { atMost: 0 });
  report('  objects that the fresh start rewrites', (await apiWrites([eu, us])) - writes, '', { atMost: 0 });
}
