import { describe, expect, it } from 'vitest';
import { k8gbAnnotations } from '../../../local-playground/lab/objects.ts';
import { parseAnnotations } from '../../../src/core/policy/parse.ts';
import { descriptorOf } from '../../../src/strategies/registry.ts';
import { externalsSchema, geoMapSchema, shareSchema } from '../../../src/strategies/schemas.ts';
import { needsDatabase, policyDetails, shareOf } from '../../../src/strategies/steering.ts';

const parse = (annotations) =>
  parseAnnotations(k8gbAnnotations({ strategy: 'roundRobin', ...annotations }), ['de', 'eu', 'us']);
const policyOf = (annotations) => parse(annotations).config.policy;
const failover = (tiers, more?) => ({ strategy: 'failover', 'primary-geotag': tiers, ...more });
const many = (count, make, separator) => Array.from({ length: count }, (_, at) => make(at)).join(separator);
const network = (at) => `10.${at >> 8}.${at & 255}.0/24`;

function expectRefused(annotations, ...words) {
  const { type, problems } = parse(annotations);
  expect([type, problems.map(({ reason }) => reason)]).toEqual(['invalid', ['InvalidAnnotation']]);
  for (const each of words) expect(problems[0].message).toContain(each);
}

describe('tiers', () => {
  it.each(['eu+de,us', ' EU + DE ; us ', '[de+eu, us]', 'eu+de,eu,us'])('are read from %j', (text) => {
    expect(policyOf(failover(text)).strategy).toEqual({
      type: 'failover',
      order: ['de', 'eu', 'us'],
      tiers: [['de', 'eu'], ['us']],
    });
  });

  it.each(['eu+', '+eu', 'eu++de', 'eu+,us', 'eu&de'])('are not read from %j', (text) => {
    expectRefused(failover(text), '"eu+de,us"');
  });
});

describe('the share', () => {
  const weights = [{ tag: 'eu', weight: 3 }];
  it.each([
    [{ weights: 'eu:3' }, { weights, mode: 'draw' }],
    [
      { strategy: 'geoip', weights: 'eu:3', 'weight-mode': 'order' },
      { weights, mode: 'order' },
    ],
    [
      { strategy: 'Nearest', 'weight-mode': 'Sticky' },
      { weights: [], mode: 'sticky' },
    ],
    [{ 'weight-by': 'ready_endpoints' }, { weights: [], mode: 'draw', by: 'ready-endpoints' }],
    [failover('eu+de', { weights: 'eu:3' }), { weights, mode: 'draw' }],
    [failover('eu', { weights: 'eu:3', 'geo-map': '*=eu+de' }), { weights, mode: 'draw' }],
  ])('is read from %j', (annotations, share) => {
    expect([shareOf(policyOf(annotations)), parse(annotations).problems]).toEqual([share, []]);
  });

  it.each([{ weights: 'eu:0' }, { 'weight-mode': 'sticky' }, { 'weight-by': 'ready-endpoints' }])(
    'is ignored where no tier has several members: %j',
    (more) => {
      const { config, problems } = parse(failover('eu,us', more));
      expect(config.policy).toEqual(policyOf(failover('eu,us')));
      expect(problems).toMatchObject([{ reason: 'IgnoredAnnotation' }]);
    },
  );

  it('names the one thing to weigh by', () => expectRefused({ 'weight-by': 'cpu' }, 'expected ready-endpoints'));
});

describe('geo-map', () => {
  it.each([
    'country:DE,AT=de,eu; subdivision:US-WA,continent:NA=us+eu; 10.0.0.0/8,2001:db8::/32,192.0.2.7/32=de,stop; *=eu',
    '\ufeff# Offices = later; maybe\r\n Country : de, at = DE, EU # near\r\n\r\nSUBDIVISION:us-wa continent:na=us + eu;\r\n' +
      '10.0.0.0/8, 2001:0DB8:0::/32, 192.0.2.7\t=\tde, STOP\r\n* = eu\r\n',
    '"country:DE,country:AT,DE=de,eu\nsubdivision:US-WA,continent:NA=eu+us\n10.0.0.0/8 2001:db8::/32 192.0.2.7=de stop\n*=eu;"',
  ])('is read from %j', (text) => {
    expect(policyOf({ 'geo-map': text }).geoMap).toEqual([
      { clients: ['country:DE', 'country:AT'], tiers: [['de'], ['eu']] },
      { clients: ['subdivision:US-WA', 'continent:NA'], tiers: [['eu', 'us']] },
      { clients: ['10.0.0.0/8', '2001:db8::/32', '192.0.2.7/32'], tiers: [['de']], stop: true },
      { clients: ['*'], tiers: [['eu']] },
    ]);
  });

  it.each([
    ['10.1.2.3/8=eu', 'the network is 10.0.0.0/8'],
    ['2001:db8::1/32=eu', 'the network is 2001:db8::/32'],
    ['10.0.0.0/33=eu', 'is no network'],
    ['010.0.0.0/8=eu', 'is no network'],
    ['::ffff:10.0.0.0/8=eu', 'is no network'],
    ['DE=eu', 'has no "country:"'],
    ['country:fr=eu', 'country:FR is already in rule 1'],
    ['continent:AM=us', 'there are AF, AN, AS, EU, NA, OC, SA'],
    ['country:UK=eu', 'is GB'],
    ['country:DE,EU=eu', '"EU" is no ISO 3166 code of a country'],
    ['country:Germany=eu', 'such as DE'],
    ['subdivision:WA=us', 'such as US-WA'],
    ['country:DE', 'it has no "="'],
    ['country:DE=de *=eu', 'a ";" may be missing'],
    ['=eu', 'no client'],
    ['*=', 'come tags'],
    ['*=eu:80,us:20', 'come tags'],
    ['*=stop', '"stop" comes last'],
    ['*=eu,stop,us', '"stop" comes last'],
    ['*=eu+stop', '"stop" comes last'],
  ])('names the rule %s, its fault and the accepted form', (rule, fault) => {
    expectRefused(
      { 'geo-map': `country:FR=eu\n${rule}` },
      `in rule 2, ${JSON.stringify(rule)}`,
      fault,
      'expected rules',
    );
  });

  it('has limits, up to which a peer takes it too', () => {
    const rules = (count) => ({ 'geo-map': many(count, (at) => `${network(at)}=eu+de,us,stop`, '\n') });
    const clients = (count) => ({ 'geo-map': `${many(count, (at) => `1.1.${at >> 8}.${at & 255}`, ',')}=eu` });
    expect(geoMapSchema.parse(policyOf(rules(1000)).geoMap)).toHaveLength(1000);
    expect(geoMapSchema.parse(policyOf(clients(5000)).geoMap)[0].clients).toHaveLength(5000);
    expectRefused(rules(1001), 'may have 1 to 1000');
    expectRefused(clients(5001), 'may name 5000');
    expectRefused({ 'geo-map': `*=eu${' '.repeat(65_536)}` }, 'may have 65536');
  });

  it.each([
    [{ 'geo-map': '10.0.0.0/8=eu; *=us' }, false],
    [{ 'geo-map': '10.0.0.0/8,continent:EU=eu' }, true],
    [{ strategy: 'nearest' }, true],
    [{ strategy: 'geoip' }, true],
    [{}, false],
  ])('%j needs a database: %s', (annotations, needs) => expect(needsDatabase(policyOf(annotations))).toBe(needs));
});

describe('external', () => {
  it('is read into sorted members', () => {
    expect(policyOf({ external: ' Old = LB.example.net.\r\nlegacy=127.0.0.8, 127.0.0.7;' }).externals).toEqual([
      { tag: 'legacy', targets: ['127.0.0.7', '127.0.0.8'] },
      { tag: 'old', targets: ['lb.example.net'] },
    ]);
  });

  it.each([
    ['eu=127.0.0.7', "eu is a cluster's tag"],
    ['old=127.0.0.7;OLD=127.0.0.8', 'old is named twice'],
    ['stop=127.0.0.7', 'is not "stop"'],
    ['old dc=127.0.0.7', 'letters, digits and dashes'],
    ['127.0.0.7', 'it has no "="'],
    ['old=https://lb.example.net', 'no scheme'],
    ['old=127.0.0.256', 'IP addresses or hostnames'],
    [`old=${many(17, (at) => `127.0.1.${at}`, ',')}`, '1 to 16 IP addresses'],
    [many(17, (at) => `x${at}=127.0.0.7`, ';'), 'may have 1 to 16'],
  ])('refuses %s', (external, fault) => expectRefused({ external }, fault, 'expected members'));
});

const EVERYTHING = failover('eu+old,us', {
  weights: 'eu:9,old:1',
  'weight-mode': 'sticky',
  'weight-by': 'ready-endpoints',
  'geo-map': 'country:DE,2001:db8::/32=de,old,stop',
  external: 'old=lb.example.net,127.0.0.7',
});

it("takes an external's name for a tag, and warns of any other", () => {
  expect(parse(EVERYTHING).problems).toEqual([]);
  expect(parse({ ...EVERYTHING, external: 'odl=127.0.0.7' }).problems.map(({ message }) => message)).toEqual(
    ['primary-geotag', 'weights', 'geo-map'].map(
      (key) => `k8gb.io/${key} names "old", which is no known cluster: did you mean odl?`,
    ),
  );
});

it('gives the API every field', () => {
  expect(policyDetails(policyOf(EVERYTHING))).toEqual({
    order: ['eu', 'old', 'us'],
    tiers: [['eu', 'old'], ['us']],
    weights: { eu: 9, old: 1 },
    weightMode: 'sticky',
    weightBy: 'ready-endpoints',
    geoMap: [{ clients: ['country:DE', '2001:db8::/32'], tiers: [['de'], ['old']], stop: true }],
    external: { old: ['127.0.0.7', 'lb.example.net'] },
  });
});

describe('what a peer sends', () => {
  const { strategy, share, geoMap, externals } = policyOf(EVERYTHING);
  const { schema } = descriptorOf(strategy);
  const rule = (...clients) => ({ clients, tiers: [['eu']] });

  it('passes unchanged when an annotation gave it', () => {
    const checked = [
      schema.parse(strategy),
      shareSchema.parse(share),
      geoMapSchema.parse(geoMap),
      externalsSchema.parse(externals),
    ];
    expect(JSON.stringify(checked)).toBe(JSON.stringify([strategy, share, geoMap, externals]));
  });

  it.each([
    ['tiers that differ from the order', schema, { ...strategy, order: ['eu'] }],
    ['a weight twice', shareSchema, { ...share, weights: [...share.weights, ...share.weights] }],
    ['host bits', geoMapSchema, [rule('10.0.0.1/8')]],
    ['another spelling', geoMapSchema, [rule('2001:DB8::/32')]],
    ['no prefix length', geoMapSchema, [rule('10.0.0.1')]],
    ['a client twice', geoMapSchema, [rule('*'), rule('*')]],
    ['an empty tier', geoMapSchema, [{ clients: ['*'], tiers: [[]] }]],
    ['too many rules', geoMapSchema, Array.from({ length: 1001 }, (_, at) => rule(network(at)))],
    ['a mistyped address', externalsSchema, [{ tag: 'old', targets: ['127.0.0.256'] }]],
    ['an external twice', externalsSchema, [...externals, ...externals]],
  ])('is refused with %s', (_name, checker, value) => expect(checker.safeParse(value).success).toBe(false));
});
