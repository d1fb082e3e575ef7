// The responder's CPU for a steered query, against a failover query. Needs Linux, two cores, dnsperf and taskset.
import { HOSTS, writeGeoDatabase } from './dns-hosts.ts';
import { costsOf, writeQueries } from './dns-load.ts';
import { startOurs } from './dns-servers.ts';
import { inLab, report } from './figures.ts';

const ROUNDS = 11;
const ROUND_SECONDS = Number(process.env.ROUND_SECONDS ?? 0.8);
/** `geoip` is here to show what the database costs, which `nearest` pays too. */
const KINDS = [
  'failover',
  'tiers',
  'sticky',
  'geo-map of 1 rule',
  'geo-map of 1,000 rules',
  'nearest',
  'geoip',
] as const;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const database = writeGeoDatabase(lab.directory);
    const queries = writeQueries(lab, HOSTS, 'subnet');
    const usesDatabase = (kind: string) => kind === 'nearest' || kind === 'geoip';
    const servers = await Promise.all(
      KINDS.map((kind) => startOurs(lab, kind, HOSTS, usesDatabase(kind) ? { database } : {})),
    );
    const contenders = servers.map((server) => ({ server, queries }));
    const costs = (await costsOf(contenders, ROUND_SECONDS, ROUNDS)).map(({ micros }) => micros);
    const compare = (kind: (typeof KINDS)[number], base: (typeof KINDS)[number], atMost?: number) => {
      const [cost, baseCost] = [costs[KINDS.indexOf(kind)], costs[KINDS.indexOf(base)]];
      const what = `${kind} against ${base} (${cost.toFixed(1)} µs, ${baseCost.toFixed(1)} µs)`;
      report(what, cost / baseCost, 'times', atMost ? { atMost } : undefined);
    };
    for (const kind of KINDS.slice(1)) compare(kind, 'failover', usesDatabase(kind) ? undefined : 1.3);
    compare('nearest', 'geoip', 1.3);
  });
}
