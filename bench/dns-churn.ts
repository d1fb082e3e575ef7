// Latency and loss at a steady rate of queries, while a real `gslb-lite run` takes in a change to every route.
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { addressesOf } from '../local-playground/lab/dns.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { endpointSlice, ingress, service } from '../local-playground/lab/objects.ts';
import { program } from '../local-playground/lab/programs.ts';
import { waitUntil } from '../local-playground/lab/wait.ts';
import { clustersOfHost, HOSTS, hostName } from './dns-hosts.ts';
import { dnsperf, readLatencies, readSummary, writeQueries } from './dns-load.ts';
import { SERVER_CORE } from './dns-servers.ts';
import { inLab, percentile, report } from './figures.ts';

type ChurnResult = { seconds: number; completed: number; lost: number; p99Ms: number; worstMs: number };

const ROUTES_PER_FILE = 100;
const RATE = 10_000;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const queries = writeQueries(lab, HOSTS, 'resolver');
    const { seconds, completed, lost, p99Ms, worstMs } = await measureChurn(lab, HOSTS, queries, RATE);
    console.log(`${RATE} queries a second, while ${HOSTS} routes change in ${seconds.toFixed(1)} s`);
    report(`  lost, of ${completed + lost}`, lost, '', { atMost: 0 });
    report('  latency, p99', p99Ms, 'ms', { atMost: 10 });
    report('  latency, worst', worstMs, 'ms');
  });
}

async function measureChurn(lab: Lab, hosts: number, queries: string, rate: number): Promise<ChurnResult> {
  const folder = lab.folder('churn').path;
  const drafts = join(lab.directory, 'churn-drafts');
  mkdirSync(drafts);
  const files = Array.from({ length: hosts / ROUTES_PER_FILE }, (_, file) => file * ROUTES_PER_FILE);
  for (const first of files) {
    writeList(join(folder, `services-${first}.json`), first, (name) => [service({ name }), endpointSlice({ name })]);
    writeList(join(folder, `routes-${first}.json`), first, (name, index) => [route(name, index, 0)]);
    writeList(join(drafts, `routes-${first}.json`), first, (name, index) => [route(name, index, 1)]);
  }
  const controller = await lab.controller({ tag: 'eu', manifests: folder });
  const { dns } = controller.ports;
  // The reconciler and the responder share one core, as they do under a CPU limit of 1.
  execFileSync(program('taskset'), ['-a', '-c', '-p', SERVER_CORE, String(controller.pid)]);
  await dnsperf(dns, queries, ['-l', '2', '-Q', String(rate)]).output;

  // The load covers only the change, so that quiet seconds cannot dilute the percentile.
  const load = dnsperf(dns, queries, ['-l', '120', '-Q', String(rate), '-q', '20000', '-t', '1', '-b', '4096', '-v']);
  lab.defer(load.stop);
  await setTimeout(100);
  const start = performance.now();
  for (const first of files) renameSync(join(drafts, `routes-${first}.json`), join(folder, `routes-${first}.json`));
  for (const index of files.map((first) => first + ROUTES_PER_FILE - 1)) {
    const changed = async () =>
      (await addressesOf(dns, hostName(index), { timeoutMs: 2000 }))[0] === addressOf(index, 1);
    await waitUntil(`${hostName(index)} to change`, changed, { intervalMs: 50 });
  }
  const seconds = (performance.now() - start) / 1000;
  // A query counts as lost only after its timeout, so the load goes on for that long.
  await setTimeout(1100);
  load.stop();
  const output = await load.output;
  await controller.stop();

  const during = readLatencies(output).slice(0, -Math.round(1.1 * rate));
  return { ...readSummary(output), seconds, p99Ms: percentile(during, 0.99), worstMs: percentile(during, 1) };
}

function writeList(file: string, first: number, objectsOf: (name: string, index: number) => readonly object[]): void {
  const items = Array.from({ length: ROUTES_PER_FILE }, (_, at) => objectsOf(`tenant-${first + at}`, first + at));
  writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items: items.flat() }));
}

function route(name: string, index: number, version: number) {
  return ingress({ name, addresses: [addressOf(index, version)], annotations: { strategy: 'roundRobin' } });
}

function addressOf(index: number, version: number): string {
  return clustersOfHost(index)[version].addresses[0];
}
