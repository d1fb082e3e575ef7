// The responder's CPU for a query on each transport, beside CoreDNS's and gdnsd's, which is left out if not installed.
import assert from 'node:assert/strict';
import { findProgram } from '../local-playground/lab/programs.ts';
import { query } from '../test/dns/support/packets.ts';
import { connectTo } from './dns-changes.ts';
import { clientNetwork, clustersOfHost, HOSTS, hostName, writeGeoDatabase } from './dns-hosts.ts';
import { costsOf, micro, type QueryStyle, writeQueries } from './dns-load.ts';
import { coreDnsVersion, type Server, startCoreDns, startGdnsd, startOurs } from './dns-servers.ts';
import { inLab, report } from './figures.ts';

const SERVERS = ['batched', 'dgram', 'CoreDNS', 'gdnsd'];
const STYLES = { plain: 'plain', resolver: 'EDNS, mixed case', subnet: 'client subnet', missing: 'NXDOMAIN' };
const CASES = [
  ['failover', ['plain', 'resolver', 'missing']],
  ['roundRobin', ['plain', 'resolver']],
  ['weighted', ['plain', 'resolver']],
  ['geoip', ['subnet']],
] as const;

export function run(): Promise<void> {
  const hasGdnsd = findProgram('gdnsd') !== undefined;
  console.log(`CoreDNS ${coreDnsVersion()}${hasGdnsd ? '' : '; gdnsd is not installed, and is left out'}`);
  console.log("CPU for a query, and in brackets how busy the server's core was");
  return inLab(async (lab) => {
    const files: Partial<Record<QueryStyle, string>> = {};
    for (const [kind, styles] of CASES) {
      const database = kind === 'geoip' ? writeGeoDatabase(lab.directory) : undefined;
      const servers = await Promise.all([
        startOurs(lab, kind, HOSTS, { database, transport: 'batched' }),
        startOurs(lab, kind, HOSTS, { database, transport: 'dgram' }),
        startCoreDns(lab, kind, HOSTS),
        ...(hasGdnsd ? [startGdnsd(lab, kind, HOSTS, database)] : []),
      ]);
      if (database) for (const server of servers.toSpliced(SERVERS.indexOf('CoreDNS'), 1)) await checkSteering(server);
      for (const style of styles) {
        files[style] ??= writeQueries(lab, HOSTS, style);
        const rcode = style === 'missing' ? 'NXDOMAIN' : 'NOERROR';
        const costs = await costsOf(servers.map((server) => ({ server, queries: files[style], rcode })));
        const shown = costs.map(
          ({ micros, busy }, at) => `${SERVERS[at]} ${micro(micros)} (${Math.round(busy * 100)}%)`,
        );
        console.log(`${kind}, ${STYLES[style]}: ${shown.join(', ')}`);
        const [ours, , coreDns, gdnsd] = costs.map(({ micros }) => micros);
        if (gdnsd) report("  CPU for a query, against gdnsd's", ours / gdnsd, 'times', { atMost: 1.15 });
        report("  queries per CPU second, against CoreDNS's", coreDns / ours, 'times', { atLeast: 2 });
      }
      await Promise.all(servers.map((server) => server.process.stop()));
    }
  });
}

/** A server that ignored the subnet or the database would seem cheap. Clients 0, 2 and 4 are each by one cluster. */
async function checkSteering({ port }: Server): Promise<void> {
  const client = await connectTo(port);
  try {
    for (const [at, { addresses }] of clustersOfHost(1).entries()) {
      const subnet = `${clientNetwork(2 * at)}/24`;
      assert.deepEqual(await client.ask(query(hostName(1), 'A', { subnet })), addresses, `the answer for ${subnet}`);
    }
  } finally {
    client.close();
  }
}
