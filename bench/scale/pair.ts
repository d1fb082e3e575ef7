import { setTimeout } from 'node:timers/promises';
import type { Controller } from '../../local-playground/lab/controller.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import type { Lab } from '../../local-playground/lab/lab.ts';
import type { ApiSite } from '../../local-playground/lab/site.ts';
import { waitUntil } from '../../local-playground/lab/wait.ts';
import { timed } from '../figures.ts';
import { untilAnswered } from './sweep.ts';
import { metricOf, sliceOf } from './tenants.ts';

export type Cluster = ApiSite & { readonly controller: Controller; readonly spare?: Controller };

/** Two linked clusters with the same routes. `eu` is the primary, and the one that is measured. */
export type Pair = { readonly eu: Cluster; readonly us: Cluster; readonly routes: number };

export async function startPair(lab: Lab, sites: readonly ApiSite[], routes: number, env = {}): Promise<Pair> {
  const fleet = await Fleet.start(lab, sites, {
    linked: true,
    replicas: { eu: 2 },
    env: () => ({ LOG_FORMAT: 'simple', ...env }),
  });
  const clusters = sites.map((site) => ({
    ...site,
    controller: fleet.controller(site.tag),
    spare: fleet.replicas(site.tag)[1],
  }));
  await clusters[0].spare.stop();
  await untilWritten(...clusters);
  return { eu: clusters[0], us: clusters[1], routes };
}

/** Two rolling restarts, as the chart's Deployment makes them, which end on the first replica. Gives the slower start. */
export async function roll(eu: Cluster): Promise<number> {
  const times: number[] = [];
  for (const [next, last] of [
    [eu.spare, eu.controller],
    [eu.controller, eu.spare],
  ]) {
    times.push(await timed(() => next.start()));
    await last.stop();
    await untilWritten({ ...eu, controller: next });
  }
  return Math.max(...times);
}

export async function stopPair({ eu, us }: Pair): Promise<void> {
  await Promise.all([eu.controller.stop(), us.controller.stop()]);
}

/** Scrapes the metrics every few seconds, as Prometheus would, until each leads and has nothing left to write. */
export async function untilWritten(...clusters: Cluster[]): Promise<void> {
  for (const { controller } of clusters) {
    await setTimeout(1000);
    const isDone = async () =>
      /^gslb_lite_leader 1$[\s\S]*^gslb_lite_write_queue_depth 0$/m.test(await controller.text('/metrics'));
    await waitUntil(`${controller.tag} to finish writing`, isDone, { intervalMs: 5000, timeoutMs: 600_000 });
  }
}

export function queueDepth({ controller }: Cluster): Promise<number> {
  return metricOf(controller, 'gslb_lite_write_queue_depth');
}

/** From before the EndpointSlice write in eu is sent, until it is confirmed and until us gives the new answer. */
export async function timeChange({ eu, us }: Pair, tenant: number, ready: boolean) {
  const [sliceMs, answerMs] = await Promise.all([
    timed(() => eu.objects.apply(sliceOf(tenant, ready))),
    timed(() => untilAnswered(us.controller, [tenant], ready ? eu.address : us.address)),
  ]);
  return { sliceMs, answerMs };
}
