import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openGeoDatabase } from '../../../../src/dns/server/geo/database.ts';
import { GeoLocator } from '../../../../src/dns/server/geo/locator.ts';
import { steerClient } from '../../../../src/dns/server/steering/explain.ts';
import { toWireName } from '../../../../src/dns/wire/names.ts';
import { alias, authorityWith, fill, fullName } from '../../support/authority.ts';
import { query } from '../../support/packets.ts';
import { PATIENCE, responderWith, udpClient } from '../../support/sockets.ts';
import { city, databaseFile, FIELDS, ipv4Of, ipv6Of, rule, steered, tagsOf, tiers } from '../../support/world.ts';

const database = await openGeoDatabase(
  databaseFile({
    '20.1.0.0/16': city('EU', 'DE', [52.5, 13.4], 'BE'),
    '20.2.0.0/16': city('EU', 'GB', [51.4, -1.3], 'ENG', 'WBK'),
    '20.3.0.0/16': city('NA', 'US', [47.6, -122.3], 'WA'),
    '20.4.0.0/16': city('NA', 'US', [25.8, -80.2], 'FL'),
    '20.5.0.0/16': city('OC', 'WS', [-13.8, -171.8]),
    '20.6.0.0/16': city('AF', 'ZA'),
    '10.9.0.0/16': city('EU', 'DE', [52.5, 13.4]),
    '127.0.3.0/24': city('AS', 'JP', [35.7, 139.7]),
    '127.0.4.0/24': city('AF', 'ZA', [-26.2, 28.1]),
  }),
);
const countriesFile = databaseFile({ '20.1.0.0/16': city('EU', 'DE') });
// Frankfurt, Amsterdam and Virginia. The database has `jp`, is wrong about `us`, and knows nothing of `za`.
const locations = new Map([
  ['de', { latitude: 50.1, longitude: 8.7 }],
  ['eu', { latitude: 52.4, longitude: 4.9 }],
  ['us', { latitude: 38.9, longitude: -77.4 }],
]);
const ALL = { de: 1, eu: 1, jp: 1, us: 1, za: 1 };
const byTiers = (text: string) => ({ by: 'tiers', tiers: tiers(text) }) as const;
const mapped = (rules: string[], more = {}, members: Record<string, number> = ALL) =>
  steered(members, { rules: rules.map(rule), ranking: byTiers('za'), ...more });

function serve(answer, { geo = database, hosts = {} } = {}) {
  const { authority, ask } = authorityWith({ hosts: { app: answer, ...hosts } });
  if (geo) authority.useGeo(new GeoLocator(geo, FIELDS, locations));
  const gets = (subnet: string, type = 'A', source = '20.3.0.1') => {
    const { values, scope } = ask('app', type, { subnet, source });
    return `${tagsOf(values)} /${scope}`;
  };
  return { authority, ask, gets };
}

describe('a geo-map', () => {
  const answer = mapped([
    'continent:EU,continent:NA=eu',
    'country:US,country:GB=us',
    'subdivision:US-WA,subdivision:GB-WBK=jp',
    'subdivision:GB-ENG=za',
    '20.3.4.0/22,2001:db8:1::/48=de',
    '20.3.5.0/24=eu+us',
    '*=de+jp',
  ]);
  it.each([
    ['the longest network', '20.3.5.0/24', 'eu+us /24'],
    ['a network, for no more than lies outside the one within it', '20.3.6.0/24', 'de /23'],
    ['a subdivision, short of the network within it', '20.3.0.0/24', 'jp /22'],
    ['the smaller of two subdivisions', '20.2.0.0/24', 'jp /16'],
    ['a country', '20.4.0.0/24', 'us /16'],
    ['a continent', '20.1.0.0/24', 'eu /16'],
    ['*', '20.5.0.0/24', 'de+jp /16'],
    ['an IPv6 network', '2001:db8:1:100::/56', 'de /48'],
  ])('matches %s', (_, subnet, expected) => {
    expect(serve(answer).gets(subnet)).toBe(expected);
  });

  it.each([
    ['in a network', '20.1.0.0/24', 'de /16'],
    ['in two halves of one rule', '30.0.0.0/24', 'eu /24'],
    ['next to a network', '20.0.0.0/24', 'za /16'],
    ['far from every network, short of a private one', '200.0.0.0/24', 'za /5'],
    ['in a family that has no network, but never 0', '2001:db8::/56', 'za /1'],
    ['whose subnet an edge divides: as the network around it, and longer than the subnet', '20.2.0.0/24', 'us /26'],
    ['whose subnet is wider than the networks at its start', '20.2.0.0/15', 'za /26'],
    ['that withholds its subnet', '0.0.0.0/0', 'za /0'],
  ])('needs no database for the scope of a client %s', (_, subnet, expected) => {
    const rules = ['20.1.0.0/16=de', '30.0.0.0/25,30.0.0.128/25=eu', '20.2.0.0/16=us', '20.2.0.0/26=jp'];
    expect(serve(mapped(rules), { geo: null }).gets(subnet)).toBe(expected);
  });

  it('has scope 0 when every client gets the same', () => {
    expect(serve(mapped(['*=de'])).gets('20.1.0.0/24')).toBe('de /0');
    expect(serve(mapped(['country:DE=de']), { geo: null }).gets('20.1.0.0/24')).toBe('za /0');
  });

  it.each([
    ['ignores one that nobody has placed, for no more than that range', '192.168.1.0/24', 'us /16'],
    ['ignores one of IPv6 too', 'fd00:1::/56', 'us /7'],
    ['uses one that a rule names', '10.1.0.0/24', 'eu /16'],
    ['uses one that the database has', '10.9.0.0/24', 'de /16'],
  ])('of private subnets, %s', (_, subnet, expected) => {
    expect(serve(mapped(['10.1.0.0/16=eu', 'country:DE=de', 'country:US=us'])).gets(subnet)).toBe(expected);
  });

  it('goes from the most specific rule to the strategy, and not to another rule', () => {
    expect(serve(mapped(['country:DE=de', 'continent:EU=eu'], {}, { eu: 1, za: 1 })).gets('20.1.0.0/24')).toBe(
      'za /16',
    );
  });

  it('is indexed once for all the hosts that have it', () => {
    const other = { ...answer, clusters: answer.clusters.slice(1) };
    const { names } = serve(answer, { hosts: { other } }).authority;
    const [first, second] = ['app', 'other'].map((name) => names.find(toWireName(fullName(name)), 1).answer.steering);
    expect([first === second, first.map.rules.length, first.map === second.map]).toEqual([false, 7, true]);
  });
});

describe('a stop rule with no member', () => {
  const stopped = (more = {}) => mapped(['20.1.0.0/16=de,eu,stop'], more, { za: 1 });
  const [inside, outside] = [{ subnet: '20.1.0.0/24' }, { subnet: '20.0.0.0/24' }];

  it('gives its clients the fallback’s addresses', () => {
    const { ask } = serve(stopped({ fallback: { type: 'addresses', addresses: ['127.0.9.1'] } }));
    expect(ask('app', 'A', inside)).toMatchObject({ values: ['127.0.9.1'], scope: 16 });
    expect(ask('app', 'A', outside).values).toEqual([ipv4Of('za')]);
  });

  it('gives only them a CNAME, for every type, with the longest scope in the chain', () => {
    const sorry = mapped(['20.1.0.0/20=us']);
    const { ask } = serve(stopped({ fallback: alias('sorry') }), { hosts: { sorry } });
    expect(ask('app', 'A', inside)).toMatchObject({ values: [fullName('sorry'), ipv4Of('us')], scope: 20 });
    for (const type of ['CNAME', 'MX', 'ANY'])
      expect(ask('app', type, inside)).toMatchObject({ values: [fullName('sorry')], scope: 16 });
    expect(ask('app', 'A', outside).values).toEqual([ipv4Of('za')]);
  });

  it('gives the last known addresses of its own members alone', () => {
    const { gets } = serve(stopped({ lastKnown: steered({ de: 1, eu: 1, us: 1 }).clusters }));
    expect([gets(inside.subnet), gets(inside.subnet, 'AAAA')]).toEqual(['de+eu /16', 'de+eu /16']);
  });

  it('leaves other clients no empty answer to cache for it, when all is down', () => {
    const { ask, gets } = serve(stopped({ clusters: [], lastKnown: steered({ de: 1 }).clusters }));
    expect([gets(inside.subnet), ask('app', 'A', outside).rcode]).toEqual(['de /16', 'SERVFAIL']);
  });

  it('gives SERVFAIL with neither, or with an alias at the apex', () => {
    const { ask } = serve(stopped(), { hosts: { '@': stopped({ fallback: alias('sorry') }) } });
    const asked = [ask('app', 'A', inside), ask('@', 'A', inside), ask('@', 'SOA', inside), ask('app', 'A', outside)];
    expect(asked.map(({ rcode }) => rcode)).toEqual(['SERVFAIL', 'SERVFAIL', 'NOERROR', 'NOERROR']);
  });
});

describe('tiers', () => {
  const clusters = [
    { tag: 'de', weight: 1, addresses: [ipv4Of('de')] },
    { tag: 'eu', weight: 0, addresses: [ipv4Of('eu'), ipv6Of('eu')] },
    { tag: 'us', weight: 1, addresses: [ipv4Of('us'), ipv6Of('us')] },
  ];
  it.each([
    ['de,us', {}, ['de /0', 'us /0']],
    ['de,us', { oneSite: true }, ['de /0', ' /0']],
    ['jp,de+eu,us', {}, ['de /0', 'us /0']],
    ['eu,us', { mode: 'draw' }, ['eu /0', 'eu /0']],
  ])('%s %j give A and AAAA', (order, more, expected) => {
    const { gets } = serve(steered({}, { clusters, ranking: byTiers(order), ...more }));
    expect(['A', 'AAAA'].map((type) => gets('20.1.0.0/24', type))).toEqual(expected);
  });
});

describe('nearest', () => {
  const nearest = (members: Record<string, number> = ALL) => steered(members, { ranking: { by: 'distance' } });
  it.each([
    ['the closest', ALL, '20.2.0.0/24', 'eu'],
    ['the closest alone, when the next is 150 km farther', ALL, '20.1.0.0/24', 'de'],
    ['the location that was set before the database’s', ALL, '20.3.0.0/24', 'us'],
    ['the database’s location, across the date line', ALL, '20.5.0.0/24', 'jp'],
    ['a member with no location last', { jp: 1, za: 1 }, '20.2.0.0/24', 'jp'],
    ['a client with no location what geoip would', { de: 1, za: 1 }, '20.6.0.0/24', 'za'],
  ])('gives %s', (_, members, subnet, tags) => {
    expect(serve(nearest(members)).gets(subnet)).toBe(`${tags} /16`);
  });

  it.each([
    [0.89, 'de+eu'],
    [0.91, 'de'],
  ])('puts a member that is %f degrees farther in the tier %s', (degrees, tags) => {
    const { authority, gets } = serve(nearest({ de: 1, eu: 1 }));
    const south = (latitude: number) => ({ latitude, longitude: 13.4 });
    authority.useGeo(
      new GeoLocator(
        database,
        FIELDS,
        new Map([
          ['de', south(40)],
          ['eu', south(40 - degrees)],
        ]),
      ),
    );
    expect(gets('20.1.0.0/24')).toBe(`${tags} /16`);
  });

  it('warns once of a database with no locations, and answers as geoip', async () => {
    const { responder, address, lines } = await responderWith({ geoip: { database: countriesFile, fields: FIELDS } });
    onTestFinished(() => responder.close());
    const warnings = () => lines.filter(({ msg }) => /no locations/.test(msg));
    await responder.setPhase('ready');
    expect([database.hasLocations, warnings()]).toEqual([true, []]);
    fill(responder, { hosts: { app: nearest(), other: nearest() } });
    await responder.stats();
    const reply = await (await udpClient(address)).ask(query(fullName('app'), 'A', { subnet: '20.1.0.0/24' }));
    expect(tagsOf(reply.values)).toBe('de');
    await expect.poll(warnings, PATIENCE).toMatchObject([{ msg: expect.stringContaining(fullName('app')) }]);
  });
});

describe('shares', () => {
  const WEIGHTS = { de: 50, eu: 30, jp: 15, us: 5 };
  const CLIENTS = Array.from({ length: 6000 }, (_, at) => `30.${at >> 8}.${at & 0xff}.0/24`);
  const firsts = ({ ask }, type = 'A', clients = CLIENTS, name = 'app') =>
    clients.map((subnet) => tagsOf(ask(name, type, { subnet }).values.slice(0, 1)));
  function expectShares(got: string[], weights: Record<string, number>) {
    const total = Object.values(weights).reduce((sum, weight) => sum + weight);
    expect(new Set(got)).toEqual(new Set(Object.keys(weights)));
    for (const [tag, weight] of Object.entries(weights))
      expect(Math.abs(got.filter((each) => each === tag).length / got.length - weight / total)).toBeLessThan(0.02);
  }
  const sticky = (weights: Record<string, number>) => steered(weights, { mode: 'sticky' });

  it.each(['draw', 'order', 'sticky'] as const)('under %s are within 2 points of the tier’s weights', (mode) => {
    const answer = steered({ ...WEIGHTS, za: 100 }, { mode, ranking: byTiers('de+eu+jp+us,za') });
    expectShares(firsts(serve(answer)), WEIGHTS);
  });

  it('under sticky move only the clients of a lost member, by the weights that are left', () => {
    const { eu: _, ...left } = WEIGHTS;
    const [before, after] = [firsts(serve(sticky(WEIGHTS))), firsts(serve(sticky(left)))];
    expect(before.filter((tag, at) => tag !== 'eu' && tag !== after[at])).toEqual([]);
    expectShares(after, left);
  });

  it('under sticky hold for IPv6 clients, by their /56', () => {
    const server = serve(sticky(WEIGHTS));
    const clients = (last: string) =>
      CLIENTS.map((_, at) => `2001:db8:${at >> 8}:${(at & 0xff).toString(16)}${last}::/64`);
    const got = firsts(server, 'A', clients('00'));
    expectShares(got, WEIGHTS);
    expect(firsts(server, 'A', clients('ff').slice(0, 200))).toEqual(got.slice(0, 200));
    expect([server.gets('2001:db8::/64'), server.gets('30.0.0.9/32')].join()).toMatch(/56,.*24$/);
  });

  it('under sticky are the same for A and AAAA and by source address, and differ by host', () => {
    const server = serve(sticky(WEIGHTS), { hosts: { other: sticky(WEIGHTS) } });
    const some = CLIENTS.slice(0, 200);
    const got = firsts(server, 'A', some);
    expect(firsts(server, 'AAAA', some)).toEqual(got);
    const bySource = some.map((subnet) => server.ask('app', 'A', { source: subnet.replace('0/24', '77') }).values);
    expect(bySource.map(tagsOf)).toEqual(got);
    expect(firsts(server, 'A', some, 'other')).not.toEqual(got);
  });

  it('under sticky stay as they are, since name servers of different releases must agree', () => {
    expect(firsts(serve(sticky(WEIGHTS)), 'A', CLIENTS.slice(0, 16)).join(' ')).toMatchInlineSnapshot(
      `"eu jp jp de eu de de us de de de eu jp eu de de"`,
    );
  });
});

it('counts answers for 1,000 members by name, and the rest together', () => {
  const { authority, ask } = serve(steered({ de: 1 }));
  for (let at = 0; at <= 1005; at++) {
    const clusters = [{ tag: `old-${at % 1005}`, addresses: ['127.0.9.1'] }];
    fill(authority.names, { hosts: { app: { type: 'clusters', clusters } } });
    ask('app', 'A');
  }
  const { answers } = authority.counters.snapshot();
  expect([answers.length, answers[0], answers.at(-1)]).toEqual([
    1001,
    { cluster: 'old-0', count: 2 },
    { cluster: '_other', count: 5 },
  ]);
});

it('explains the rule, the tier and the share', () => {
  const rules = ['20.0.0.0/8,20.1.0.0/16=za,de+eu,stop', 'country:DE=de'].map(rule);
  const answer = steered({ de: 3, eu: 1 }, { rules, ranking: { by: 'distance' }, mode: 'draw' });
  const explain = (client: string, more = {}) =>
    steerClient({ host: fullName('app'), answer, client, geo: { database, fields: FIELDS }, locations, ...more });
  expect(explain('20.1.2.3')).toEqual({
    rule: { index: 0, client: '20.1.0.0/16', stop: true },
    tier: { from: 'rule', index: 1 },
    members: [
      { tag: 'de', addresses: [ipv4Of('de')], share: 0.75 },
      { tag: 'eu', addresses: [ipv4Of('eu')], share: 0.25 },
    ],
    outcome: 'members',
    scope: 8,
  });
  expect(explain('10.9.0.1').rule).toEqual({ index: 1, client: 'country:DE', stop: false });
  const { tier } = explain('10.9.0.1', { answer: { ...answer, rules: undefined } });
  expect(tier).toEqual({ from: 'strategy', distanceKm: expect.closeTo(422, -1) });
});

it('sends a geo-map to the responder’s thread once, and follows a change of it', async () => {
  const { responder, address } = await responderWith();
  onTestFinished(() => responder.close());
  let copies = 0;
  const toJSON = () => {
    copies++;
    return rule('20.1.0.0/16=de,eu');
  };
  const rules = [{ ...rule('20.1.0.0/16=de,eu'), toJSON }];
  const client = await udpClient(address);
  async function afterSetting(answer) {
    fill(responder, { hosts: Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`app-${at}`, answer])) });
    await responder.setPhase('ready');
    return tagsOf((await client.ask(query(fullName('app-299'), 'A', { subnet: '20.1.0.0/24' }))).values);
  }
  expect(await afterSetting(steered(ALL, { rules }))).toBe('de');
  expect(await afterSetting(steered({ eu: 1, us: 1 }, { rules }))).toBe('eu');
  expect(await afterSetting(steered({ eu: 1, us: 1 }, { rules: [rule('20.1.0.0/16=us')] }))).toBe('us');
  expect(copies).toBe(1);
});

it('frees a geo-map in the responder’s thread once no host has it', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const started = once(process, 'worker');
  const { responder } = await responderWith();
  onTestFinished(() => responder.close());
  const [thread] = await started;
  const use = (tag: string) => fill(responder, { hosts: { app: mapped([`20.1.0.0/16=${tag}`]) } });
  async function held() {
    collectGarbage();
    await responder.stats();
    await responder.stats();
    const heap = await text(await thread.getHeapSnapshot());
    return ['former', 'latter'].filter((tag) => heap.includes(`"${tag}-map"`));
  }
  use('former-map');
  use('latter-map');
  await expect.poll(held, { timeout: 20_000 }).toEqual(['latter']);
}, 30_000);
