// Several threads on one port: how they share a load, how soon all have a change, and what a further one costs.
import { setTimeout } from 'node:timers/promises';
import { waitUntil } from '../local-playground/lab/wait.ts';
import type { ChangeTimes } from './dns-changes.ts';
import { HOSTS } from './dns-hosts.ts';
import { dnsperf, readSummary, writeQueries } from './dns-load.ts';
import { type Server, startOurs } from './dns-servers.ts';
import { inLab, megabytes, percentile, report, sum, threadSeconds } from './figures.ts';

const THREADS = [1, 2, 4];
/** The kernel picks a thread by the client's port, so the load comes from many. */
const FULL_LOAD = ['-c', '64', '-t', '1'];
const LOAD_SECONDS = 1.5;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const queries = writeQueries(lab, HOSTS, 'resolver');
    const servers = await Promise.all(
      THREADS.map((threads) => startOurs(lab, 'weighted', HOSTS, { threads, cores: '0,1' })),
    );
    console.log('threads, on the two cores that the load also uses: this cannot show how they scale');
    for (const [at, server] of servers.entries()) await reportShares(server, THREADS[at], queries);

    const [alone, ...several] = servers.map(({ process }) => megabytes(process.pid, 'VmRSS'));
    for (const [at, resident] of several.entries()) {
      const threads = THREADS[at + 1];
      report(`  memory of a further thread, of ${threads}`, (resident - alone) / (threads - 1), 'MB', { atMost: 25 });
    }

    const two = servers[THREADS.indexOf(2)];
    const load = dnsperf(two.port, queries, [...FULL_LOAD, '-l', '120']);
    lab.defer(load.stop);
    const { confirmed, seen } = await changesIn(two);
    load.stop();
    const rate = Math.round(Number(/Queries per second:\s+([\d.]+)/.exec(await load.output)?.[1]));
    console.log(`a changed answer, with 2 threads under ${rate} queries a second`);
    for (const [what, times] of Object.entries({
      'every thread has confirmed it': confirmed,
      'every client has it': seen,
    })) {
      const median = percentile(times, 0.5).toFixed(2);
      report(`  until ${what}: p99 of ${times.length} (median ${median} ms)`, percentile(times, 0.99), 'ms', {
        atMost: 5,
      });
    }

    // By now the collector has finished with what the load left.
    const idle = await secondsDuring(servers.at(-1), () => setTimeout(1000));
    report(`CPU of the idle process, with ${THREADS.at(-1)} threads`, sum(idle) * 100, '% of a core');
  });
}

async function reportShares(server: Server, threads: number, queries: string): Promise<void> {
  const load = async (seconds: number) =>
    readSummary(await dnsperf(server.port, queries, [...FULL_LOAD, '-l', String(seconds)]).output);
  // The compiler's threads are busy at first.
  await load(LOAD_SECONDS / 2);
  const seconds = await secondsDuring(server, () => load(LOAD_SECONDS));
  const shares = seconds.slice(0, threads).map((each) => `${Math.round((100 * each) / sum(seconds))}%`);
  console.log(`  with ${threads}, each one's share of the process's CPU: ${shares.join(', ')}`);
}

/** The CPU seconds of each thread, the busiest first. */
async function secondsDuring({ process }: Server, work: () => Promise<unknown>): Promise<number[]> {
  const before = threadSeconds(process.pid);
  await work();
  return [...threadSeconds(process.pid)].map(([id, seconds]) => seconds - (before.get(id) ?? 0)).sort((a, b) => b - a);
}

async function changesIn(server: Server): Promise<ChangeTimes> {
  const printed = () => /^changes (.*)\n/m.exec(server.process.output)?.[1];
  process.kill(server.process.pid, 'SIGUSR2');
  await waitUntil('the changes', async () => !server.process.running || printed() !== undefined, {
    timeoutMs: 100_000,
  });
  if (!server.process.running) throw new Error(`the responder exited:\n${server.process.output}`);
  return JSON.parse(printed());
}
