// Latency at a low rate, where a batch holds one query: batching must cost that query nothing.
import { HOSTS } from './dns-hosts.ts';
import { dnsperf, micro, readLatencies, readSummary, writeQueries } from './dns-load.ts';
import { startOurs } from './dns-servers.ts';
import { inLab, percentile, report } from './figures.ts';

const RATE = 1000;
const ROUNDS = 7;
const ROUND_SECONDS = 0.7;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const queries = writeQueries(lab, HOSTS, 'resolver');
    const transports = ['batched', 'dgram'] as const;
    const servers = await Promise.all(transports.map((transport) => startOurs(lab, 'failover', HOSTS, { transport })));
    for (const { port } of servers) await dnsperf(port, queries, ['-n', '1', '-t', '1']).output;
    const latencies = servers.map((): number[] => []);
    let lost = 0;
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, { port }] of servers.entries()) {
        const output = await dnsperf(port, queries, ['-l', `${ROUND_SECONDS}`, '-Q', `${RATE}`, '-t', '1', '-v'])
          .output;
        lost += readSummary(output).lost;
        latencies[at].push(...readLatencies(output));
      }
    }
    console.log(`latency at ${RATE} queries a second, of ${latencies[0].length} queries each; ${lost} lost`);
    for (const [what, share] of Object.entries({ median: 0.5, p99: 0.99 })) {
      const [batched, dgram] = latencies.map((each) => percentile(each, share) * 1000);
      report(`  ${what}, batched against dgram (${micro(batched)}, ${micro(dgram)})`, batched / dgram, 'times', {
        atMost: 1,
      });
    }
  });
}
