// Starts the servers that the DNS benchmark compares, each on the first core and with the same hosts.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { IMAGE_ALLOCATOR, NODE_FLAGS } from '../local-playground/lab/controller.ts';
import { dig } from '../local-playground/lab/dns.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { freePort } from '../local-playground/lab/ports.ts';
import { LabProcess } from '../local-playground/lab/process.ts';
import { program, REPOSITORY } from '../local-playground/lab/programs.ts';
import { clustersOfHost, type HostKind, hostName, ZONE } from './dns-hosts.ts';

export type Server = { readonly port: number; readonly process: LabProcess };

export const SERVER_CORE = '0';

const CURRENT_COREDNS = [1, 12];

export type OurOptions = {
  readonly database?: string;
  readonly transport?: 'batched' | 'dgram';
  readonly threads?: number;
  readonly signed?: boolean;
  /** The folder of another build. */
  readonly dist?: string;
  /** As taskset takes them. */
  readonly cores?: string;
};

export async function startOurs(lab: Lab, kind: HostKind | 'echo', hosts = 0, options: OurOptions = {}) {
  const { database, transport = 'batched', threads = 1, signed, dist = join(REPOSITORY, 'dist'), cores } = options;
  const port = await freePort();
  const subject = [
    join(REPOSITORY, 'bench/dns-subject.ts'),
    JSON.stringify({ port, kind, hosts, database, transport, threads, signed, dist }),
  ];
  const command = [process.execPath, ...NODE_FLAGS, '--import', import.meta.resolve('tsx'), ...subject];
  return start(lab, 'gslb-lite', port, command, cores, IMAGE_ALLOCATOR);
}

const coreDns = () => process.env.COREDNS || program('coredns');

export function coreDnsVersion(): string {
  const version = /CoreDNS-(\S+)/.exec(execFileSync(coreDns(), ['-version'], { encoding: 'utf8' }))?.[1] ?? 'unknown';
  const [major, minor] = version.split('.').map(Number);
  const isCurrent = (major - CURRENT_COREDNS[0] || minor - CURRENT_COREDNS[1]) >= 0 && version !== 'unknown';
  return isCurrent ? version : `${version}, OLDER than ${CURRENT_COREDNS.join('.')}: set COREDNS to a current one`;
}

/** Its file plugin cannot steer, so a weighted or geoip host has one fixed address: a like reply for less work. */
export async function startCoreDns(lab: Lab, kind: HostKind, hosts: number): Promise<Server> {
  const port = await freePort();
  const zoneFile = join(lab.directory, `coredns-${port}.zone`);
  const corefile = join(lab.directory, `Corefile-${port}`);
  writeFileSync(
    zoneFile,
    zoneText(hosts, (index) => addressRecords(kind, index)),
  );
  writeFileSync(corefile, `${ZONE.name}:${port} {\n  bind 127.0.0.1\n  file ${zoneFile}\n  loadbalance\n}\n`);
  return start(lab, 'CoreDNS', port, [coreDns(), '-conf', corefile]);
}

export async function startGdnsd(lab: Lab, kind: HostKind, hosts: number, database = ''): Promise<Server> {
  const port = await freePort();
  const folder = join(lab.directory, `gdnsd-${port}`);
  mkdirSync(join(folder, 'zones'), { recursive: true });
  const options = `listen => 127.0.0.1:${port}, udp_threads => 1, tcp_threads => 1, run_dir => ${folder}/run, state_dir => ${folder}/state`;
  const plugin = gdnsdPlugin(kind, hosts, database);
  writeFileSync(join(folder, 'config'), `options => { ${options} }\nplugins => { ${plugin ?? ''} }\n`);
  const records = (index: number) => (plugin ? [`DYNA ${kind}!h${index}`] : addressRecords(kind, index));
  writeFileSync(join(folder, 'zones', ZONE.name), zoneText(hosts, records));
  return start(lab, 'gdnsd', port, [program('gdnsd'), '-c', folder, 'start']);
}

/** Its plugins have the names of our strategies. The other kinds are plain records. */
function gdnsdPlugin(kind: HostKind, hosts: number, database: string): string | undefined {
  const resources = (of: (clusters: ReturnType<typeof clustersOfHost>) => string) =>
    Array.from({ length: hosts }, (_, index) => `h${index} => { ${of(clustersOfHost(index))} }`).join('\n');
  if (kind === 'weighted') {
    return `weighted => { ${resources((clusters) => clusters.map(({ tag, weight, addresses }) => `${tag} => [${addresses[0]}, ${weight}]`).join(', '))} }`;
  }
  if (kind !== 'geoip') return undefined;
  const map = `geoip2_db => ${database}, datacenters => [eu, us, za], map => { EU => [eu], NA => [us], AF => [za] }`;
  const located = resources(
    (clusters) =>
      `map => world, dcmap => { ${clusters.map(({ tag, addresses }) => `${tag} => ${addresses[0]}`).join(', ')} }`,
  );
  return `geoip => { maps => { world => { ${map} } }, resources => { ${located} } }`;
}

async function start(
  lab: Lab,
  name: string,
  port: number,
  command: readonly string[],
  cores = SERVER_CORE,
  env: Readonly<Record<string, string>> = {},
): Promise<Server> {
  const isReady = async () => (await dig(port, hostName(0), { timeoutMs: 200 })).rcode === 'NOERROR';
  const pinned = new LabProcess({ name, command: program('taskset'), args: ['-c', cores, ...command], env, isReady });
  return { port, process: await lab.own(pinned).start() };
}

function addressRecords(kind: HostKind, index: number): string[] {
  return clustersOfHost(index)
    .slice(0, kind === 'roundRobin' ? undefined : 1)
    .map(({ addresses }) => `A ${addresses[0]}`);
}

function zoneText(hosts: number, recordsOf: (index: number) => readonly string[]): string {
  const lines = [
    `${ZONE.name}. 5 SOA ns.${ZONE.parent}. hostmaster.${ZONE.name}. 1 7200 1800 1209600 5`,
    // CoreDNS adds the NS set to every answer, which no other server here does. With one record that costs it least.
    `${ZONE.name}. 30 NS ns.${ZONE.parent}.`,
  ];
  for (let index = 0; index < hosts; index++) {
    for (const record of recordsOf(index)) lines.push(`${hostName(index)}. 30 ${record}`);
  }
  return `${lines.join('\n')}\n`;
}
