// Drives a server from the second core.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { DNSSEC_OK, encode } from 'dns-packet';
import type { Lab } from '../local-playground/lab/lab.ts';
import { program } from '../local-playground/lab/programs.ts';
import { Flood, type Rcode } from './dns-flood.ts';
import { clientNetwork, hostName } from './dns-hosts.ts';
import type { Server } from './dns-servers.ts';
import { percentile, sum, threadSeconds } from './figures.ts';

/**
 * `resolver` is what real resolvers send: EDNS and mixed case. `subnet` adds a client subnet to that, and `missing`
 * asks in that way for names that do not exist. `validator` is `resolver` with DO.
 */
export type QueryStyle = 'plain' | 'resolver' | 'subnet' | 'missing' | 'validator';
export type Contender = { readonly server: Server; readonly queries: string; readonly rcode?: Rcode };
/** CPU microseconds for a query, and the share of its core that the server used. */
export type Cost = { readonly micros: number; readonly busy: number };

const LOAD_CORE = '1';
/** `LOAD=dnsperf` takes the CPU measures with a standard tool, as a check on our own. */
const BY_DNSPERF = process.env.LOAD === 'dnsperf';
const QUERIES_IN_FILE = 50_000;
const MOST_WARMING_SECONDS = 20;
const SETTLE_MS = 5;
const ROUNDS = Number(process.env.ROUNDS ?? 25);
const ROUND_SECONDS = Number(process.env.ROUND_SECONDS ?? 0.1);

/** A file of packets for `dnsperf -B`, which asks for the hosts in a scattered order. */
export function writeQueries(lab: Lab, hosts: number, style: QueryStyle): string {
  const packets = Array.from({ length: QUERIES_IN_FILE }, (_, at) => {
    const name = hostName(style === 'missing' ? hosts + at : (at * 7919) % hosts);
    const subnet = { code: 'CLIENT_SUBNET', ip: clientNetwork(at * 104_729), sourcePrefixLength: 24 };
    const flags = style === 'validator' ? DNSSEC_OK : 0;
    const opt = { type: 'OPT', name: '.', udpPayloadSize: 1232, flags, options: style === 'subnet' ? [subnet] : [] };
    const packet = encode({
      type: 'query',
      questions: [{ type: 'A', name: style === 'plain' ? name : mixCase(name, at) }],
      additionals: style === 'plain' ? [] : [opt],
    });
    return Buffer.concat([Buffer.from([packet.length >> 8, packet.length & 0xff]), packet]);
  });
  const file = join(lab.directory, `queries-${hosts}-${style}`);
  writeFileSync(file, Buffer.concat(packets));
  return file;
}

/**
 * The CPU microseconds that each server spends on a query. Each is warmed by one pass through its queries, and they then
 * take turns. The cores' speed drifts, so a figure is the first server's median times the median ratio to it within a round.
 */
export async function costsOf(contenders: readonly Contender[], seconds = ROUND_SECONDS, rounds = ROUNDS) {
  const costs = contenders.map((): Cost[] => []);
  const floods = contenders.map(({ queries }) => new Flood(queries));
  for (const [at, { server, rcode = 'NOERROR' }] of contenders.entries()) {
    floods[at].run(server.port, Number(LOAD_CORE), rcode, MOST_WARMING_SECONDS, QUERIES_IN_FILE);
  }
  for (let round = 0; round < rounds; round++) {
    for (const [at, contender] of contenders.entries()) costs[at].push(await costOf(contender, floods[at], seconds));
  }
  const median = (each: Cost[], of: (cost: Cost, round: number) => number) => percentile(each.map(of), 0.5);
  const [first] = costs;
  const usual = median(first, ({ micros }) => micros);
  return costs.map(
    (each): Cost => ({
      micros: usual * median(each, ({ micros }, round) => micros / first[round].micros),
      busy: median(each, ({ busy }) => busy),
    }),
  );
}

/** `output` resolves when it ends. It goes through a file: a full pipe would stall dnsperf, and pass for latency. */
export function dnsperf(port: number, queries: string, args: readonly string[]) {
  const command = [program('dnsperf'), '-s', '127.0.0.1', '-p', String(port), '-B', '-d', queries, ...args];
  const file = openSync(`${queries}.out`, 'w');
  const child = spawn(program('taskset'), ['-c', LOAD_CORE, ...command], { stdio: ['ignore', file, file] });
  closeSync(file);
  const output = once(child, 'exit').then(() => readFileSync(`${queries}.out`, 'utf8'));
  return { output, stop: () => child.kill('SIGINT') };
}

/** Throws unless every reply had that rcode: refusing is cheaper than answering. */
export function readSummary(output: string, rcode = 'NOERROR'): { completed: number; lost: number } {
  const figure = (label: string) => Number(new RegExp(`${label}\\s+(\\d+)`).exec(output)?.[1]);
  const completed = figure('Queries completed:');
  if (figure(`Response codes:\\s+${rcode}`) !== completed) throw new Error(`bad replies:\n${output.slice(-1000)}`);
  return { completed, lost: figure('Queries lost:') };
}

/** In milliseconds, from the output of `dnsperf -v`. */
export function readLatencies(output: string): number[] {
  return [...output.matchAll(/^> NOERROR .* ([\d.]+)$/gm)].map(([, latency]) => Number(latency) * 1000);
}

export const micro = (microseconds: number) => `${microseconds.toFixed(1)} µs`;

async function costOf({ server, queries, rcode = 'NOERROR' }: Contender, flood: Flood, seconds: number): Promise<Cost> {
  const used = () => sum(threadSeconds(server.process.pid).values());
  const before = used();
  const completed = BY_DNSPERF
    ? readSummary(await dnsperf(server.port, queries, ['-l', String(seconds), '-t', '1']).output, rcode).completed
    : flood.run(server.port, Number(LOAD_CORE), rcode, seconds);
  // The kernel adds up a thread's time when it goes to sleep.
  await setTimeout(SETTLE_MS);
  const spent = used() - before;
  return { micros: (spent * 1e6) / completed, busy: spent / seconds };
}

function mixCase(name: string, seed: number): string {
  const bits = Math.imul(seed + 1, 0x9e3779b1);
  return [...name].map((letter, at) => ((bits >>> at) & 1 ? letter.toUpperCase() : letter)).join('');
}
