// Every measure of the responder. Needs Linux, two cores, dnsperf, taskset and CoreDNS. Each part also runs alone.
import { run as churn } from './dns-churn.ts';
import { run as cpu } from './dns-cpu.ts';
import { run as latency } from './dns-latency.ts';
import { run as names } from './dns-names.ts';
import { run as threads } from './dns-threads.ts';

export async function run(): Promise<void> {
  for (const part of [cpu, names, latency, threads, churn]) await part();
}
