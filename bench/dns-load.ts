// Drives a server with dnsperf, from the second core.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from 'dns-packet';
import type { Lab } from '../local-playground/lab/lab.ts';
import { program } from '../local-playground/lab/programs.ts';
import { clientNetwork, hostName } from './dns-hosts.ts';
import type { Server } from './dns-servers.ts';
import { cpuSeconds, percentile } from './figures.ts';

/** `resolver` is what real resolvers send: EDNS and mixed case. `subnet` adds a client subnet to that. */
export type QueryStyle = 'plain' | 'resolver' | 'subnet';
export type Contender = { readonly server: Server; readonly queries: string };

const LOAD_CORE = '1';
const QUERIES_IN_FILE = 50_000;
const ROUNDS = 11;
const ROUND_SECONDS = 0.8;

/** A file of packets for `dnsperf -B`, which asks for the hosts in a scattered order. */
export function writeQueries(lab: Lab, hosts: number, style: QueryStyle): string {
  const packets = Array.from({ length: QUERIES_IN_FILE }, (_, at) => {
    const name = hostName((at * 7919) % hosts);
    const subnet = { code: 'CLIENT_SUBNET', ip: clientNetwork(at * 104_729), sourcePrefixLength: 24 };
    const opt = { type: 'OPT', name: '.', udpPayloadSize: 1232, options: style === 'subnet' ? [subnet] : [] };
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
 * The median CPU microseconds that each server spends on a query. Each is warmed by one pass through its queries.
 * They then take turns, so that noise falls on all.
 */
export async function costsOf(contenders: readonly Contender[], seconds = ROUND_SECONDS): Promise<number[]> {
  const costs = contenders.map((): number[] => []);
  for (const { server, queries } of contenders) await dnsperf(server.port, queries, ['-n', '1', '-t', '1']).output;
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, contender] of contenders.entries()) costs[at].push(await costOf(contender, seconds));
  }
  return costs.map((each) => percentile(each, 0.5));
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

/** Throws unless every reply was NOERROR: refusing is cheaper than answering. */
export function readSummary(output: string): { completed: number; lost: number } {
  const figure = (pattern: RegExp) => Number(pattern.exec(output)?.[1]);
  const completed = figure(/Queries completed:\s+(\d+)/);
  if (figure(/Response codes:\s+NOERROR (\d+)/) !== completed) throw new Error(`bad replies:\n${output.slice(-1000)}`);
  return { completed, lost: figure(/Queries lost:\s+(\d+)/) };
}

async function costOf({ server, queries }: Contender, seconds: number): Promise<number> {
  const before = cpuSeconds(server.process.pid);
  const output = await dnsperf(server.port, queries, ['-l', String(seconds), '-t', '1']).output;
  return ((cpuSeconds(server.process.pid) - before) * 1e6) / readSummary(output).completed;
}

function mixCase(name: string, seed: number): string {
  const bits = Math.imul(seed + 1, 0x9e3779b1);
  return [...name].map((letter, at) => ((bits >>> at) & 1 ? letter.toUpperCase() : letter)).join('');
}
