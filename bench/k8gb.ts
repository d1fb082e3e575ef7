// The same failovers in a pair of k8gb clusters and in a pair of ours, all on default settings.
import { setTimeout } from 'node:timers/promises';
import { addressesOf } from '../local-playground/lab/dns.ts';
import { Fleet } from '../local-playground/lab/fleet.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { BIND_ADDRESS, delegationTo, startParentBind } from '../local-playground/lab/name-servers.ts';
import {
  isIsolated,
  k8gbCoreDnsService,
  k8gbCrds,
  startK8gb,
  startK8sCrd,
} from '../local-playground/lab/neighbours.ts';
import { application, endpointSlice, ZONE } from '../local-playground/lab/objects.ts';
import { findProgram } from '../local-playground/lab/programs.ts';
import { type ApiSite, apiSites } from '../local-playground/lab/site.ts';
import { waitUntil } from '../local-playground/lab/wait.ts';
import { inLab, percentile, range, report, runIsolated, timed } from './figures.ts';

const NAMES = range(0, 10).map((index) => `app-${index}`);
const NAME_SERVERS = { eu: '127.0.1.53', us: '127.0.2.53' };
const K8GB_POLL_MS = 30_000;

type Pair = readonly [eu: ApiSite, us: ApiSite];

export async function run(): Promise<void> {
  const missing = ['k8gb', 'coredns-k8s-crd', 'named'].filter((name) => !findProgram(name));
  if (!process.env.K8GB_CRDS) missing.push('K8GB_CRDS');
  if (missing.length > 0) return console.log(`k8gb is left out: it needs ${missing.join(', ')} (docs/contributing.md)`);
  if (!isIsolated()) return runIsolated(import.meta.url);

  await inLab(async (lab) => {
    const sites = await deployedPair(lab);
    await startK8gbPair(lab, sites);
    await measure('k8gb', sites, (host) => addressesOf(53, host, { host: NAME_SERVERS.us }));
  });
  for (const linked of [false, true]) {
    await inLab(async (lab) => {
      const sites = await deployedPair(lab);
      const fleet = await Fleet.start(lab, sites, { linked, env: () => ({ DNS_RATE_LIMIT: '0' }) });
      await measure(linked ? 'ours, linked' : 'ours, polling', sites, (host) =>
        addressesOf(fleet.controller('us').ports.dns, host),
      );
    });
  }
}

async function deployedPair(lab: Lab): Promise<Pair> {
  const sites = await apiSites(lab, ['eu', 'us']);
  const annotations = { strategy: 'failover', 'primary-geotag': 'eu' };
  for (const { objects, address } of sites)
    await objects.apply(...NAMES.flatMap((name) => application({ name, annotations, addresses: [address] })));
  return sites;
}

async function startK8gbPair(lab: Lab, [eu, us]: Pair): Promise<void> {
  await startParentBind(lab, delegationTo(NAME_SERVERS));
  for (const [{ apiServer, tag }, peer, host] of [
    [eu, us, NAME_SERVERS.eu],
    [us, eu, NAME_SERVERS.us],
  ] as const) {
    await apiServer.installCrds(k8gbCrds());
    await apiServer.client.apply(k8gbCoreDnsService(host));
    await startK8sCrd(lab, { apiServer, host });
    await startK8gb(lab, { apiServer, tag, peers: [peer.tag], parent: `${BIND_ADDRESS}:53` });
  }
}

/** Each host fails once in eu, at a random moment of its own share of k8gb's polling period. */
async function measure(subject: string, [eu, us]: Pair, askUs: (host: string) => Promise<string[]>): Promise<void> {
  const untilAnswer = (name: string, { address }: ApiSite) =>
    waitUntil(
      `${subject} to answer ${name} with ${address}`,
      async () => (await askUs(`${name}.${ZONE}`)).join() === address,
      { intervalMs: 10, timeoutMs: 4 * K8GB_POLL_MS },
    );
  for (const name of NAMES) await untilAnswer(name, eu);
  const times = await Promise.all(
    NAMES.map(async (name, index) => {
      await setTimeout(((index + Math.random()) / NAMES.length) * K8GB_POLL_MS);
      return timed(() => Promise.all([eu.objects.apply(endpointSlice({ name, ready: false })), untilAnswer(name, us)]));
    }),
  );
  report(`Beside k8gb, ${NAMES.length} failovers in a pair: ${subject}, median`, percentile(times, 0.5), 'ms');
  report('The same, slowest', Math.max(...times), 'ms');
}
