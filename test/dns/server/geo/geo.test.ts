import { mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Reader } from 'maxmind';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { openGeoDatabase } from '../../../../src/dns/server/geo/database.ts';
import { GeoLocator } from '../../../../src/dns/server/geo/locator.ts';
import { steerClient } from '../../../../src/dns/server/steering/explain.ts';
import { ipBytes } from '../../../../src/dns/wire/ip.ts';
import { describeWith, upstreamFile } from '../../../support/requires.ts';
import { authorityWith, clusters, fill } from '../../support/authority.ts';
import { buildMmdb } from '../../support/mmdb.ts';
import { query } from '../../support/packets.ts';
import { PATIENCE, responderWith, udpClient } from '../../support/sockets.ts';

const FIELDS = ['country.iso_code', 'continent.code'];
const place = (country: string, continent: string) => ({
  country: { iso_code: country },
  continent: { code: continent },
});
const WORLD = {
  '127.0.1.0/24': place('DE', 'EU'),
  '127.0.2.0/24': place('IE', 'EU'),
  '127.0.3.0/24': place('US', 'NA'),
  '10.1.0.0/16': place('DE', 'EU'),
  '10.2.0.0/20': place('FR', 'EU'),
  '10.3.0.0/26': place('US', 'NA'),
  '10.4.0.0/16': place('ZA', 'AF'),
  '10.5.0.0/16': place('JP', 'AS'),
  '2001:db8:1::/48': place('US', 'NA'),
};
const [BERLIN, DUBLIN, OHIO, ZA] = ['127.0.1.1', '127.0.2.1', '127.0.3.1', '127.0.4.1'];
// The database does not know the addresses of `za`, so its tag stands for them. It knows better than the tag `jp`.
const FLEET = clusters({ berlin: [BERLIN], dublin: [DUBLIN, '2001:db8:f::2'], jp: [OHIO], za: [ZA, '2001:db8:f::4'] });

const folder = mkdtempSync(join(tmpdir(), 'geo-'));
afterAll(() => rmSync(folder, { recursive: true }));
function save(name: string, bytes: Buffer | string): string {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

function matchClient(database, fields: readonly string[], client: string, fleet: typeof FLEET) {
  const answer = { type: 'geo', clusters: fleet } as const;
  const { members, tier } = steerClient({ host: 'app', answer, client, geo: { database, fields } });
  const clusters = fleet.filter(({ tag }) => members.some((member) => member.tag === tag));
  return { clusters, field: tier.field, value: tier.value };
}

describe('a geoip host', async () => {
  const database = await openGeoDatabase(save('world.mmdb', buildMmdb(WORLD)));
  const hosts = { app: { type: 'geo', clusters: FLEET }, lone: { type: 'geo', clusters: FLEET.slice(0, 1) } } as const;
  const { authority, ask } = authorityWith({ hosts });
  authority.useGeo(new GeoLocator(database, FIELDS));

  it.each([
    ['the same country first', '10.1.2.0/24', [BERLIN], 16],
    ['else the same continent', '10.2.3.0/24', [BERLIN, DUBLIN], 20],
    ['a scope longer than the subnet when the database is finer', '10.3.0.0/24', [OHIO], 26],
    ['the cluster whose tag matches, when its addresses are unknown', '10.4.0.0/24', [ZA], 16],
    ['every cluster when none is near', '10.5.0.0/24', [BERLIN, DUBLIN, OHIO, ZA], 16],
    ['every cluster when unknown, cached for the unknown range only', '11.6.0.0/24', [BERLIN, DUBLIN, OHIO, ZA], 8],
    ['its resolver’s place, when its subnet is private and unknown', '10.6.0.0/24', [ZA], 15],
    ['its place by an IPv6 subnet', '2001:db8:1:100::/56', [OHIO], 48],
  ])('gives a client %s', (_, subnet, addresses, scope) => {
    const reply = ask('app', 'A', { subnet, source: '10.4.0.1' });
    expect([reply.values.sort(), reply.scope]).toEqual([addresses, scope]);
  });

  it('uses the source address when there is no client subnet', () => {
    expect(ask('app', 'A', { source: '10.1.0.9' }).values).toEqual([BERLIN]);
    expect(ask('app', 'A', { source: '2001:db8:1::9' }).values).toEqual([OHIO]);
  });

  it('uses the source address, with scope 0, when the client withholds its subnet', () => {
    expect(ask('app', 'A', { source: '10.1.0.9', subnet: '0.0.0.0/0' })).toMatchObject({ values: [BERLIN], scope: 0 });
  });

  it('chooses among the clusters that have the family asked for', () => {
    expect(ask('app', 'AAAA', { subnet: '10.1.0.0/24' }).values).toEqual(['2001:db8:f::2']);
  });

  it('has scope 0 when there is nothing to choose', () => {
    expect(ask('lone', 'A', { subnet: '10.3.0.0/24' })).toMatchObject({ values: [BERLIN], scope: 0 });
    expect(ask('lone', 'AAAA', { subnet: '10.3.0.0/24' })).toMatchObject({ values: [], scope: 0 });
  });

  it('gives every cluster, with scope 0, when there is no database', () => {
    const reply = authorityWith({ hosts }).ask('app', 'A', { subnet: '10.1.0.0/24' });
    expect(reply).toMatchObject({ values: [BERLIN, DUBLIN, OHIO, ZA], scope: 0 });
  });

  it('can be explained', () => {
    const european = { clusters: FLEET.slice(0, 2), field: 'continent.code', value: 'eu' };
    expect(matchClient(database, FIELDS, '10.2.0.1', FLEET)).toEqual(european);
    expect(matchClient(database, ['constructor.name'], '10.2.0.1', FLEET)).toEqual({ clusters: FLEET });
  });
});

describe('the database file', () => {
  it('may have fields of its own, and only IPv4', async () => {
    const sites = buildMmdb({ '32.0.0.0/8': { datacenter: 'ZA' } }, 4);
    const database = await openGeoDatabase(save('sites.mmdb', sites));
    expect(matchClient(database, ['datacenter'], '32.1.1.1', FLEET).clusters).toEqual(FLEET.slice(3));
    // Its first byte is 32 too.
    expect(matchClient(database, ['datacenter'], '2001:db8::1', FLEET).clusters).toEqual(FLEET);
  });

  it.each([
    ['empty', '', 'incomplete'],
    ['an error page', '<html>401</html>', 'not in MaxMind format'],
    ['half written', buildMmdb(WORLD).subarray(0, 500), 'incomplete'],
    ['missing its start', buildMmdb(WORLD).subarray(800), 'search tree is damaged'],
    ['compressed', gzipSync(buildMmdb(WORLD)), 'unpack'],
  ])('is refused, by name, when it is %s', async (_, bytes, cause) => {
    await expect(openGeoDatabase(save('bad.mmdb', bytes))).rejects.toThrow(new RegExp(`bad.mmdb: .*${cause}`));
  });

  it('is taken up when it appears or changes, and kept when its successor is broken', async () => {
    const file = join(folder, 'mounted.mmdb');
    function mount(name: string, bytes: Buffer | string) {
      symlinkSync(save(name, bytes), `${file}.new`);
      renameSync(`${file}.new`, file);
    }
    const { responder, address, lines } = await responderWith({ geoip: { database: file, fields: FIELDS } });
    onTestFinished(() => responder.close());
    fill(responder, { hosts: { app: { type: 'geo', clusters: FLEET } } });
    await responder.setPhase('ready');
    const client = await udpClient(address);
    const answer = async () =>
      (await client.ask(query('app.cloud.example.com', 'A', { subnet: '10.1.0.0/24' }))).values;
    expect(await answer()).toHaveLength(4);
    expect(lines).toMatchObject([{ msg: expect.stringMatching(/ENOENT.*every cluster/) }]);

    mount('first', buildMmdb(WORLD));
    await expect.poll(answer, PATIENCE).toEqual([BERLIN]);
    mount('second', 'broken');
    await expect.poll(() => lines.at(-1).msg, PATIENCE).toMatch(/incomplete.*last good one stays/);
    expect(await answer()).toEqual([BERLIN]);
    mount('third', buildMmdb({ ...WORLD, '127.0.1.0/24': place('PL', 'EU'), '127.0.2.0/24': place('DE', 'EU') }));
    await expect.poll(answer, PATIENCE).toEqual([DUBLIN]);
  });
});

describe.each([24, 28, 32] as const)('a search tree with records of %i bits', (recordSize) => {
  it('leads where the library’s walk does', async () => {
    const bytes = buildMmdb(WORLD, 6, recordSize);
    const database = await openGeoDatabase(save(`tree-${recordSize}.mmdb`, bytes));
    for (const address of ['10.1.9.9', '10.2.15.1', '10.2.16.1', '10.3.0.63', '2001:db8:1::1', '2001:db8:2::1']) {
      const [record, prefixLength] = new Reader(bytes).getWithPrefixLength(address);
      expect(database.find(ipBytes(address))).toEqual({
        record: record ? expect.any(Number) : undefined,
        prefixLength,
      });
    }
  });
});

describeWith(['upstream'], 'MaxMind’s test databases', () => {
  const open = (kind: string) => openGeoDatabase(upstreamFile('geoip', `GeoLite2-${kind}-Test.mmdb`));
  const fleet = clusters({ london: ['81.2.69.142'], seattle: ['216.160.83.56'], sweden: ['89.160.20.112'] });

  it.each([
    ['Country', '2.125.160.216', FIELDS, ['london']],
    ['Country', '2a02:d180::1', FIELDS, ['london', 'sweden']],
    ['City', '216.160.83.57', ['subdivisions.0.iso_code'], ['seattle']],
    ['City', '2001:218::1', FIELDS, ['london', 'seattle', 'sweden']],
  ])('%s places %s', async (kind, client, fields, tags) => {
    expect(matchClient(await open(kind), fields, client, fleet).clusters.map(({ tag }) => tag)).toEqual(tags);
  });

  it.each(['Country', 'City'])('%s is walked as the library walks it', async (kind) => {
    const database = await open(kind);
    const reader = new Reader(readFileSync(upstreamFile('geoip', `GeoLite2-${kind}-Test.mmdb`)));
    const nearby = fc.nat(255).map((last) => `81.2.69.${last}`);
    const property = fc.property(fc.oneof(fc.ipV4(), fc.ipV6(), nearby), (address) => {
      fc.pre(!(address.includes(':') && address.includes('.')));
      const [record, prefixLength] = reader.getWithPrefixLength(address);
      const found = database.find(ipBytes(address));
      expect([found.record !== undefined, found.prefixLength]).toEqual([record !== null, prefixLength]);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
