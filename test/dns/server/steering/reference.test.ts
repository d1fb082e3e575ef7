// The responder against the plainest reading of the manual, on random answers and clients.
import fc from 'fast-check';
import ipaddr from 'ipaddr.js';
import { expect, it } from 'vitest';
import { openGeoDatabase } from '../../../../src/dns/server/geo/database.ts';
import { GeoLocator } from '../../../../src/dns/server/geo/locator.ts';
import { steerClient } from '../../../../src/dns/server/steering/explain.ts';
import { isPrivateIp } from '../../../../src/model/addresses.ts';
import { authorityWith, fullName } from '../../support/authority.ts';
import { city, databaseFile, FIELDS, ipv4Of, ipv6Of, TAGS, tagsOf } from '../../support/world.ts';

const WORLD = {
  '11.0.0.0/23': city('EU', 'DE', [52.5, 13.4], 'BE'),
  '11.0.2.0/25': city('EU', 'FR', [48.9, 2.4]),
  '11.1.0.0/16': city('NA', 'US', [47.6, -122.3], 'WA'),
  '10.0.1.0/24': city('AF', 'ZA'),
  '10.1.0.0/22': city('AS', 'JP', [35.7, 139.7]),
  '2001:db8::/55': city('NA', 'US', [25.8, -80.2], 'FL'),
};
const database = await openGeoDatabase(databaseFile(WORLD));
const locations = new Map([
  ['de', { latitude: 50.1, longitude: 8.7 }],
  ['eu', { latitude: 50.9, longitude: 7 }],
  ['us', { latitude: 38.9, longitude: -77.4 }],
]);
const PLACES = ['*', 'continent:EU', 'continent:NA', 'country:DE', 'country:US', 'country:ZA', 'subdivision:US-WA'];
const FALLBACK = { type: 'addresses', addresses: ['127.0.9.1', '2001:db8:f::9'] };

const lengthOf = (network: string) => Number(network.split('/')[1]);
function holds(network: string, ip: string): boolean {
  const [address, range] = [ipaddr.parse(ip), ipaddr.parseCIDR(network)];
  return address.kind() === range[0].kind() && address.match(range);
}
/** The first `length` bits of one address, and the rest of some bytes. */
function splice(ip: string, length: number, rest: readonly number[] = []): string {
  const bytes = ipaddr
    .parse(ip)
    .toByteArray()
    .map((byte, at) => {
      const free = 0xff >> Math.min(8, Math.max(0, length - at * 8));
      return (byte & ~free) | ((rest[at] ?? 0) & free);
    });
  return ipaddr.fromByteArray(bytes).toString();
}
const alone = (ip: string) => `${ip}/${ip.includes(':') ? 128 : 32}`;

function haversine(a, b): number {
  const [sin, cos] = [Math.sin, Math.cos].map((of) => (degrees: number) => of((degrees * Math.PI) / 180));
  const across = cos(a.latitude) * cos(b.latitude) * sin((a.longitude - b.longitude) / 2) ** 2;
  return 2 * 6371 * Math.asin(Math.sqrt(sin((a.latitude - b.latitude) / 2) ** 2 + across));
}

function rankedTiers({ ranking, clusters }, record): string[][] {
  if (ranking.by === 'tiers') return ranking.tiers;
  let tags = clusters.map(({ tag }) => tag);
  if (ranking.by === 'place' || !record?.location) {
    const codes = [record?.country.iso_code, record?.continent.code];
    return [...codes.map((code) => tags.filter((tag) => tag.toUpperCase() === code)), tags];
  }
  const distance = (tag: string) => (locations.has(tag) ? haversine(record.location, locations.get(tag)) : Infinity);
  const bands = [];
  while (tags.length > 0) {
    const limit = Math.min(...tags.map(distance)) + 100;
    bands.push(tags.filter((tag) => distance(tag) <= limit));
    tags = tags.filter((tag) => distance(tag) > limit);
  }
  return bands;
}

function reference(answer, client: string, source: string, ipv6: boolean): { outcome: string; tags: string[] } {
  const named = answer.rules.flatMap(({ clients }) => clients);
  const networkOf = (ip: string) =>
    named.filter((each) => each.includes('/') && holds(each, ip)).sort((a, b) => lengthOf(b) - lengthOf(a))[0];
  const recordOf = (ip: string) => Object.entries(WORLD).find(([network]) => holds(network, ip))?.[1];
  const ip = isPrivateIp(client) && !networkOf(client) && !recordOf(client) ? source : client;
  const record = recordOf(ip);
  const country = record?.country.iso_code;
  const places = [`subdivision:${country}-${record?.subdivisions[0]?.iso_code}`, `country:${country}`];
  const entry = [networkOf(ip), ...places, `continent:${record?.continent.code}`, '*'].find((each) =>
    named.includes(each),
  );
  const rule = answer.rules.find(({ clients }) => clients.includes(entry));

  const inFamily = (members) =>
    members.filter(({ addresses }) => addresses.some((each) => each.includes(':') === ipv6)).map(({ tag }) => tag);
  const open = [...(rule?.tiers ?? []), ...(rule?.stop ? [] : rankedTiers(answer, record))]
    .map((tier) => answer.clusters.filter(({ tag }) => tier.includes(tag)))
    .filter((tier) => tier.length > 0)
    .map((tier) => inFamily(tier.some(({ weight }) => weight > 0) ? tier.filter(({ weight }) => weight > 0) : tier));
  const outcomeOf = (outcome: string, tags = []) => ({ outcome: tags.length > 0 ? outcome : 'empty', tags });
  if (open.length > 0) return outcomeOf('members', answer.oneSite ? open[0] : open.find((tags) => tags.length > 0));
  if (answer.fallback) return { outcome: 'fallback', tags: [] };
  if (!rule?.stop) return { outcome: 'servfail', tags: [] };
  const own = (answer.lastKnown ?? []).filter(({ tag }) => rule.tiers.flat().includes(tag));
  return own.length > 0 ? outcomeOf('lastKnown', inFamily(own)) : { outcome: 'servfail', tags: [] };
}

// Few values for each part, so that networks nest and clients fall on both sides of their edges.
const pick = fc.constantFrom;
const ipv4 = fc.tuple(pick(8, 10, 11), pick(0, 1), pick(0, 1, 2, 3), pick(0, 64, 129)).map((bytes) => bytes.join('.'));
const ipv6 = fc
  .tuple(pick('2001:db8', 'fd00:1'), pick(0, 80, 100, 200))
  .map(([start, part]) => `${start}:0:${part}::1`);
const prefixOf = (ip, ...lengths: number[]) =>
  fc.tuple(ip, pick(...lengths)).map(([address, length]: [string, number]) => `${splice(address, length)}/${length}`);
const network = fc.oneof(prefixOf(ipv4, 0, 7, 8, 15, 16, 22, 23, 24, 25, 26), prefixOf(ipv6, 0, 32, 55, 56, 57));
const someTiers = fc.array(fc.subarray(TAGS, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 });
const maybe = (value) => fc.option(value, { nil: undefined, freq: 2 });
const members = fc.subarray(TAGS).chain((tags) =>
  fc.tuple(
    ...tags.map((tag) =>
      fc.record({
        tag: fc.constant(tag),
        weight: pick(0, 1, 1, 5),
        addresses: fc.subarray([ipv4Of(tag), ipv6Of(tag)], { minLength: 1 }),
      }),
    ),
  ),
);
const rules = fc
  .uniqueArray(fc.tuple(fc.oneof(network, network, pick(...PLACES)), fc.nat(3)), { selector: ([client]) => client })
  .chain((entries) =>
    fc.tuple(
      ...[0, 1, 2, 3]
        .map((at) => entries.filter(([, rule]) => rule === at))
        .filter((own) => own.length > 0)
        .map((own) =>
          fc.record({ clients: fc.constant(own.map(([client]) => client)), tiers: someTiers, stop: maybe(pick(true)) }),
        ),
    ),
  );
const answers = fc
  .record({
    clusters: members,
    rules,
    ranking: fc.oneof(
      someTiers.map((tiers) => ({ by: 'tiers', tiers })),
      pick({ by: 'place' }, { by: 'distance' }),
    ),
    oneSite: maybe(pick(true)),
    mode: pick('all', 'draw', 'order', 'sticky'),
    fallback: maybe(pick(FALLBACK)),
    lastKnown: maybe(members),
  })
  .map((answer) => ({ ...answer, type: 'steered', oneSite: answer.ranking.by === 'tiers' && answer.oneSite }));
const bytes = fc.array(pick(0, 1, 2, 3, 10, 11, 128, 255), { minLength: 16, maxLength: 16 });
const asked = fc.tuple(fc.oneof(ipv4, ipv4, ipv6), ipv4, fc.boolean(), fc.array(bytes, { minLength: 3, maxLength: 3 }));

it('answers and explains as the reference does, and the same throughout the scope', () => {
  const seen = new Set();
  const property = fc.property(answers, fc.array(asked, { minLength: 5 }), (answer: never, queries) => {
    const { authority, ask } = authorityWith({ hosts: { app: answer } });
    authority.useGeo(new GeoLocator(database, FIELDS, locations));
    const { mode } = answer;
    for (const [client, source, v6, others] of queries) {
      const type = v6 ? 'AAAA' : 'A';
      const expected = reference(answer, client, source, v6);
      const reply = ask('app', type, { subnet: alone(client), source });
      const got = tagsOf(reply.values);
      seen.add(expected.outcome);
      expect(reply.rcode).toBe(expected.outcome === 'servfail' ? 'SERVFAIL' : 'NOERROR');
      expect(reply.values.includes(FALLBACK.addresses[Number(v6)])).toBe(expected.outcome === 'fallback');
      const isActive = ({ tag, weight }) => tag === expected.tags[0] && weight > 0;
      const isOne = /draw|sticky/.test(mode) && expected.outcome === 'members' && answer.clusters.some(isActive);
      expect(isOne ? expected.tags : [expected.tags.join('+')]).toContain(got);

      // An error has no scope.
      for (const other of (reply.rcode === 'NOERROR' ? others : []).map((rest) => splice(client, reply.scope, rest))) {
        expect(reference(answer, other, source, v6)).toEqual(expected);
        if (mode !== 'draw') expect(tagsOf(ask('app', type, { subnet: alone(other), source }).values)).toBe(got);
      }

      const geo = { database, fields: FIELDS };
      const told = steerClient({ host: fullName('app'), answer, client, geo, locations, family: v6 ? 6 : 4 });
      const direct = ask('app', type, { subnet: alone(client), source: client });
      expect({ outcome: told.outcome, tags: told.members.map(({ tag }) => tag) }).toEqual(
        reference(answer, client, client, v6),
      );
      if (told.sticky) expect(told.sticky).toBe(tagsOf(direct.values));
      if (direct.rcode === 'NOERROR') expect(told.scope).toBe(direct.scope);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 250, endOnFailure: true });
  expect([...seen].sort()).toEqual(['empty', 'fallback', 'lastKnown', 'members', 'servfail']);
});
