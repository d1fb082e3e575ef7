// What the geoip database and the number of names add to the responder's CPU for a query.
import { HOSTS, writeGeoDatabase } from './dns-hosts.ts';
import { costsOf, micro, writeQueries } from './dns-load.ts';
import { startOurs } from './dns-servers.ts';
import { inLab, report, type Target } from './figures.ts';

const FEW_HOSTS = 100;

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const database = writeGeoDatabase(lab.directory);
    const queries = writeQueries(lab, HOSTS, 'subnet');
    const costs = await costsOf([
      { server: await startOurs(lab, 'failover', HOSTS), queries },
      { server: await startOurs(lab, 'geoip', HOSTS, { database }), queries },
      { server: await startOurs(lab, 'failover', FEW_HOSTS), queries: writeQueries(lab, FEW_HOSTS, 'subnet') },
      { server: await startOurs(lab, 'echo'), queries },
    ]);
    const [plain, geo, few, echo] = costs.map(({ micros }) => micros);
    const compare = (what: string, cost: number, base: number, target?: Target) =>
      report(`${what} (${micro(cost)}, ${micro(base)})`, cost / base, 'times', target);
    compare('geoip against a plain answer', geo, plain, { atMost: 1.5 });
    compare(`${HOSTS} names against ${FEW_HOSTS}`, plain, few, { atMost: 1.2 });
    compare("a plain answer against a bare echo on Node's dgram", plain, echo);
  });
}
