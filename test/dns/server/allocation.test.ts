import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { city, databaseFile } from '../support/world.ts';

const database = databaseFile({
  '20.1.0.0/16': city('EU', 'DE', [50.1, 8.7]),
  '20.2.0.0/16': city('NA', 'US', [39.1, -77.5]),
});

/** The rcode and the number of answers, which show that each kind takes the way that it is named for. */
const REPLIES = {
  'NOERROR 0': ['truncated', 'no data', 'signed no data', 'signed NXNAME'],
  'NOERROR 1': [
    ...['failover', 'no EDNS', 'AAAA', 'poll', 'leased', 'geoip', 'nearest', 'geo-map network', 'geo-map country'],
    ...['last known', 'wildcard', 'TXT', 'ANY', 'SOA'],
  ],
  'NOERROR 2': [
    'shared addresses',
    'geoip by source',
    'static',
    'NS',
    'signed',
    'signed wildcard',
    'signed DNSKEY',
    'signed alias with no data',
  ],
  'NOERROR 3': ['round robin', 'weighted order'],
  'NOERROR 4': ['alias', 'signed round robin'],
  'NOERROR 6': ['signed alias'],
  'NOERROR [12]': ['weighted', 'sticky'],
  'NXDOMAIN 0': ['NXDOMAIN'],
  'REFUSED 0': ['refused'],
  'FORMERR 0': ['malformed'],
};

it('allocates nothing for any kind of query', { timeout: 120_000 }, async () => {
  // Optimising in the main thread makes the result the same however busy the machine is.
  const flags = ['--no-concurrent-recompilation', '--min-semi-space-size=16', '--import', 'tsx'];
  const { stdout } = await promisify(execFile)(process.execPath, [
    ...flags,
    'test/dns/support/heap-probe.ts',
    database,
  ]);
  const { kinds, control } = JSON.parse(stdout);
  const expected = Object.entries(REPLIES).flatMap(([reply, names]) =>
    names.map((name) => [name, { reply: expect.stringMatching(`^${reply}$`), bytes: 0 }]),
  );
  expect(kinds).toEqual(Object.fromEntries(expected));
  expect(control, 'one small object a query is seen').toBeGreaterThanOrEqual(16);
});
