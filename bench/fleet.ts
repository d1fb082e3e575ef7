// Controllers on manifests: many probes, many clusters, and every host failing in the same instant.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { Fleet } from '../local-playground/lab/fleet.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { endpointSlice } from '../local-playground/lab/objects.ts';
import { folderSites, type Site } from '../local-playground/lab/site.ts';
import { DnsClient } from '../src/dns/client/client.ts';
import { draft } from './drafts.ts';
import { cpuSeconds, inLab, percentile, range, report, timed } from './figures.ts';
import { untilAnswered } from './scale/sweep.ts';
import { drainMap, FAILOVER, hostOf, metricOf, nameOf, objectsOf } from './scale/tenants.ts';

export async function run(): Promise<void> {
  await inLab((lab) => measureMassFailure(lab, 10_000));
  await inLab((lab) => measureProbes(lab, 2000));
  await inLab((lab) => measureAgreement(lab, 10, 1000));
}

const draftSlices = (site: Site, tenants: readonly number[], ready: (tenant: number) => boolean) =>
  draft(
    site,
    'slices',
    tenants.map((tenant) => endpointSlice({ ...nameOf(tenant), ready: ready(tenant) })),
  );

export function deploy(site: Site, tenants: readonly number[], annotations: Record<string, string> = FAILOVER): void {
  const objects = tenants.flatMap((tenant) => objectsOf(tenant, site, annotations));
  draft(
    site,
    'routes',
    objects.filter(({ kind }) => kind !== 'EndpointSlice'),
  )();
  draftSlices(site, tenants, () => true)();
}

/** On manifests, because an API server needs many seconds to take in that many writes. */
async function measureMassFailure(lab: Lab, hosts: number): Promise<void> {
  const sites = folderSites(lab, ['eu', 'us']);
  const tenants = range(0, hosts);
  for (const site of sites) deploy(site, tenants);
  const us = (await Fleet.start(lab, sites, { linked: true })).controller('us');
  const times: number[] = [];
  for (const ready of [false, true, false, true, false]) {
    const put = draftSlices(sites[0], tenants, () => ready);
    await setTimeout(3000);
    put();
    const ms = await timed(() => untilAnswered(us, tenants, sites[ready ? 0 : 1].address));
    if (!ready) times.push(ms);
  }
  report(`${hosts} hosts fail at once, until all answers elsewhere change: slowest of 3`, Math.max(...times), 'ms', {
    atMost: 2000,
  });
}

async function measureProbes(lab: Lab, hosts: number): Promise<void> {
  const [seconds, intervalMs] = [30, 2000];
  const [site] = folderSites(lab, ['eu']);
  const probedAt = new Map<string, number>();
  let longestGapMs = 0;
  const ingress = createServer((request, response) => {
    const now = performance.now();
    longestGapMs = Math.max(longestGapMs, now - (probedAt.get(request.headers.host) ?? now));
    probedAt.set(request.headers.host, now);
    response.end('ok');
  });
  await once(ingress.listen({ host: site.address, port: 0, backlog: 4096 }), 'listening');
  lab.defer(() => ingress.close());
  deploy(site, range(0, hosts), { ...FAILOVER, probe: `http:${ingress.address().port}/healthz` });
  const controller = await lab.controller({ tag: 'eu', manifests: site.folder.path });

  const client = new DnsClient();
  const server = { host: '127.0.0.1', port: controller.ports.dns };
  const latencies: number[] = [];
  let withdrawn = 0;
  const [start, cpu] = [performance.now(), cpuSeconds(controller.pid)];
  while (performance.now() - start < seconds * 1000) {
    const ask = async () => {
      withdrawn += Number(
        (await client.query({ server, name: hostOf(latencies.length % hosts), type: 'A' })).answers.length === 0,
      );
    };
    latencies.push(await timed(ask));
    await setTimeout(1);
  }
  client.close();
  if (probedAt.size !== hosts || withdrawn > 0) throw new Error(`${probedAt.size} probed, ${withdrawn} empty answers`);
  const lateMs = Math.max(longestGapMs, performance.now() - Math.min(...probedAt.values())) - intervalMs;
  report(`${hosts} hosts probed by HTTP every 2 s: latest probe, as the server saw it`, lateMs, 'ms', {
    atMost: intervalMs,
  });
  report('  probes that the controller counts as late', await metricOf(controller, 'gslb_lite_probes_late_total'), '', {
    atMost: 0,
  });
  report(`  DNS p99 of ${latencies.length} queries`, percentile(latencies, 0.99), 'ms', { atMost: 10 });
  report('  CPU', ((cpuSeconds(controller.pid) - cpu) / seconds) * 100, '%');
}

async function measureAgreement(lab: Lab, clusters: number, hosts: number): Promise<void> {
  const sites = folderSites(lab, ['eu', ...range(1, clusters).map((index) => `site${index}`)]);
  const tenants = range(0, hosts);
  for (const site of sites) deploy(site, tenants);
  const { controllers } = await Fleet.start(lab, sites, { linked: true });
  const agree = (asked: number[], { address }: Site) =>
    Promise.all(controllers.map((each) => untilAnswered(each, asked, address)));
  await agree(tenants, sites[0]);

  async function slowest(change: (failed: boolean) => () => void, asked: number[]): Promise<number> {
    const times: number[] = [];
    for (const failed of [true, false, true, false, true, false]) {
      const put = change(failed);
      await setTimeout(2000);
      put();
      times.push(await timed(() => agree(asked, sites[Number(failed)])));
    }
    return Math.max(...times);
  }
  const one = await slowest((failed) => draftSlices(sites[0], tenants, (tenant) => tenant > 0 || !failed), [0]);
  report(`${clusters} clusters of ${hosts} hosts agree after one host changes: slowest of 6`, one, 'ms', {
    atMost: 1000,
  });
  const all = await slowest((failed) => draft(sites[0], 'drain', [drainMap(failed ? ['all'] : [])]), tenants);
  report('  after all hosts change: slowest of 6', all, 'ms', { atMost: 1000 });
}
