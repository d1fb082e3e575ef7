// What happens when every answer changes at once.
import { setTimeout } from 'node:timers/promises';
import { waitUntil } from '../../local-playground/lab/wait.ts';
import { apiWrites } from '../api-writes.ts';
import { cpuSeconds, eachOf, megabytes, percentile, range, report, timed } from '../figures.ts';
import { type Cluster, type Pair, queueDepth, timeChange, untilWritten } from './pair.ts';
import { untilAnswered } from './sweep.ts';
import { drainMap, nameOf, sliceOf } from './tenants.ts';

const SPARED = 20;
const IDLE_MS = 120_000;
const endpointOf = (tenant: number) => ({
  apiVersion: 'externaldns.k8s.io/v1alpha1',
  kind: 'DNSEndpoint',
  metadata: nameOf(tenant),
});

async function setDrain({ eu, us, routes }: Pair, keys: string[], tenants = range(0, routes)): Promise<unknown> {
  const expected = keys.length > 0 ? us.address : eu.address;
  return Promise.all([eu.objects.apply(drainMap(keys)), untilAnswered(us.controller, tenants, expected)]);
}

/** The first drain meets an idle process, as a real one does: V8 has shrunk the heap, and has compiled none of this. */
export async function measureDrain(pair: Pair): Promise<void> {
  await setTimeout(IDLE_MS);
  for (const when of ['after two idle minutes', 'once more']) {
    const drainMs = await timed(() => setDrain(pair, ['all']));
    await setDrain(pair, []);
    await untilWritten(pair.eu, pair.us);
    report(`Drained ${when}, until all answers elsewhere have changed`, drainMs, 'ms', { atMost: 2000 });
  }
}

/** The backlog comes from draining all routes but a few, which then fail one by one. */
export async function measureBacklog(pair: Pair): Promise<void> {
  const { eu, us, routes } = pair;
  const drained = range(SPARED, routes);
  const keys = drained.map(nameOf).map(({ namespace, name }) => `Ingress_${namespace}_${name}`);
  await setDrain(pair, keys, drained);
  await waitUntil('the backlog', async () => (await queueDepth(eu)) >= drained.length * 0.9, { intervalMs: 1000 });
  const depth = await queueDepth(eu);
  const [answers, afterSlice, writes]: number[][] = [[], [], []];
  for (const tenant of range(0, SPARED)) {
    const isWritten = async () =>
      !JSON.stringify((await eu.apiServer.client.get(endpointOf(tenant))).spec).includes('localtargets-');
    const written = timed(() => waitUntil('the DNSEndpoint', isWritten, { intervalMs: 20 }));
    const { sliceMs, answerMs } = await timeChange(pair, tenant, false);
    answers.push(answerMs);
    afterSlice.push(answerMs - sliceMs);
    writes.push(await written);
  }
  const waiting = `${depth} to ${await queueDepth(eu)} writes pending`;
  report(`One application fails, ${waiting}: slowest of ${SPARED}`, Math.max(...answers), 'ms', { atMost: 500 });
  report('  the same, median', percentile(answers, 0.5), 'ms');
  report('  after the API server has confirmed the EndpointSlice: slowest', Math.max(...afterSlice), 'ms');
  report('  until its own DNSEndpoint is written: slowest', Math.max(...writes), 'ms');
  await eu.objects.apply(...range(0, SPARED).map((tenant) => sliceOf(tenant)));
  await setDrain(pair, []);
  await untilWritten(eu, us);
  report('Most resident memory, through these bursts', megabytes(eu.controller.pid, 'VmHWM'), 'MB', { atMost: 250 });
}

/** With no other replica, the peer finds every host silent, and works through that on the same cores. */
export async function measureLoneRestart({ eu, us }: Pair): Promise<void> {
  const writes = await apiWrites([eu, us]);
  for (const when of ['', ' once more']) {
    await eu.controller.stop();
    const before = cpuSeconds(eu.apiServer.pid);
    const startMs = await timed(() => eu.controller.start());
    report(`A cluster's only replica restarts${when}, until ready`, startMs / 1000, 's', { atMost: 10 });
    report('  CPU of the controller', cpuSeconds(eu.controller.pid), 's');
    report('  CPU of its API server', cpuSeconds(eu.apiServer.pid) - before, 's');
    await untilWritten(eu, us);
  }
  report('  writes in either cluster', (await apiWrites([eu, us])) - writes, '', { atMost: 0 });
}

/** For a controller that runs alone, with no limit on its writes. It takes turns with a bare loop of like requests. */
export async function measureWriteRate(eu: Cluster, routes: number): Promise<void> {
  const [ours, bare]: number[][] = [[], []];
  for (const round of range(0, 2)) {
    await eu.objects.apply(drainMap(round % 2 === 0 ? ['all'] : []));
    ours.push(await writesPerSecond(eu));
    await untilWritten(eu);
    await eu.controller.stop();
    let looping = true;
    const loop = eachOf(range(0, routes), 16, async (tenant) => looping && rewrite(eu, tenant, round));
    bare.push(await writesPerSecond(eu));
    looping = false;
    await loop;
    await eu.controller.start();
    await untilWritten(eu);
  }
  const mean = (rates: number[]) => rates.reduce((sum, rate) => sum + rate) / rates.length;
  report('DNSEndpoint writes', mean(ours), '/s');
  report('A bare keep-alive loop, 16 at once', mean(bare), '/s');
  report('  ours, of that', (mean(ours) / mean(bare)) * 100, '%', { atLeast: 70 });
}

function rewrite({ apiServer }: Cluster, tenant: number, round: number): Promise<unknown> {
  const record = {
    dnsName: `tenant-${tenant}.cloud.example.com`,
    recordType: 'A',
    recordTTL: round + 1,
    targets: ['127.0.1.1'],
  };
  const endpoints = [
    { ...record, labels: { strategy: 'failover' } },
    { ...record, dnsName: `localtargets-${record.dnsName}` },
  ];
  return apiServer.client.patch(endpointOf(tenant), { spec: { endpoints } });
}

async function writesPerSecond(eu: Cluster): Promise<number> {
  await setTimeout(4000);
  const before = await apiWrites([eu], 'dnsendpoints');
  const start = performance.now();
  await setTimeout(8000);
  return ((await apiWrites([eu], 'dnsendpoints')) - before) / ((performance.now() - start) / 1000);
}
