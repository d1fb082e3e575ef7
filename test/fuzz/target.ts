// What must hold for any packet at all. The fuzzer and the property tests both check it.
import assert from 'node:assert/strict';
import { decode } from 'dns-packet';
import { Packet } from 'dns2';
import type { AuthorityOptions } from '../../src/dns/server/authority.ts';
import { GeoLocator } from '../../src/dns/server/geo/locator.ts';
import type { Transport } from '../../src/dns/wire/reply.ts';
import {
  alias,
  authorityWith,
  clusters,
  fullName,
  manyAddresses,
  record,
  serving,
  ZONE,
} from '../dns/support/authority.ts';
import { header, opt, option, query, question, words } from '../dns/support/packets.ts';
import { createValidator, type Proof } from './signed.ts';
import { makeZoneKey, type ZoneKey } from './zone-key.ts';

const FLEET = clusters({ eu: ['127.0.1.1', '2001:db8::1'], us: ['127.0.2.1', '127.0.1.1'], za: ['2001:db8::3'] });
const WEIGHTED = FLEET.map((cluster, index) => ({ ...cluster, weight: index + 1 }));
const STEERED = {
  type: 'steered',
  clusters: WEIGHTED,
  rules: [
    { clients: ['10.1.0.0/16', '2001:db8::/60'], tiers: [['gone']], stop: true },
    { clients: ['10.1.2.0/25', 'country:DE'], tiers: [['za'], ['eu', 'us']] },
  ],
  ranking: { by: 'distance' },
  mode: 'sticky',
} as const;
const CONTENT = {
  hosts: {
    '@': serving('127.0.1.1'),
    a: serving('127.0.1.1'),
    b: serving(...manyAddresses(31)),
    c: alias('x.w'),
    d: { type: 'weighted', mode: 'draw', clusters: WEIGHTED },
    e: { type: 'empty' },
    g: { type: 'geo', clusters: FLEET },
    l: alias('l'),
    m: STEERED,
    f: { ...STEERED, fallback: { type: 'alias', hostname: fullName('m') } },
    k: { ...STEERED, ranking: { by: 'tiers', tiers: [['za']] }, lastKnown: clusters({ gone: ['127.0.4.1'] }) },
    o: { type: 'weighted', mode: 'order', clusters: WEIGHTED },
    u: { type: 'unknown' },
    '*.w': { type: 'clusters', clusters: FLEET },
    '*.v': alias('cdn.example.net.'),
    'localtargets-a': serving('127.0.1.1'),
  },
  statics: {
    a: [record('TXT', 'x'.repeat(300), 'x', 'y'), record('CAA', '0 issue "ca.example.net"')],
    d: [record('MX', `20 ${fullName('a')}`, '10 mail.example.net'), record('HTTPS', '1 . alpn=h2,h3 port=8443')],
    '_sip._tcp': [record('SRV', `1 2 5060 ${fullName('a')}`), record('SVCB', `0 ${fullName('d')}`)],
    't.s.w': [record('A', '127.0.3.1')],
    n: [record('CNAME', fullName('z'))],
  },
} as const;

/** Valid queries, to start from. */
export const SEEDS: readonly Buffer[] = [
  ...Object.keys({ ...CONTENT.hosts, ...CONTENT.statics }).map((name) => query(fullName(name))),
  ...['AAAA', 'TXT', 'NS', 'SOA', 'ANY'].map((type) => query(fullName('@'), type, { edns: {} })),
  ...['10.1.2.0/24', '2001:db8::/56'].flatMap((subnet) =>
    [...'gmfk'].map((name) => query(fullName(name), 'A', { subnet })),
  ),
  query(fullName('b'), 'A', { edns: { size: 600, flags: 0x8000, options: [option(10, [1, 2, 3, 4, 5, 6, 7, 8])] } }),
  Buffer.concat([header([1, 0, 1, 1]), question(fullName('@'), 'IXFR'), words(0xc00c, 6, 1, 0, 0, 0), opt()]),
];

const [DO, CO] = [0x8000, 0x4000];
/** Of 255 and 254 bytes, so that no name fits beneath them. */
const LONGEST_NAMES = [43, 42].map((size) => [63, 63, 63, size].map((length) => 'z'.repeat(length)).join('.'));
const RECORD_FORMS = { a: [16, 257], d: [15, 65], '_sip._tcp': [33, 64] };
/** NS, CNAME, SOA, AAAA, DS, RRSIG, NSEC, DNSKEY, CDS, CDNSKEY and ANY. */
const SPECIAL_TYPES = [2, 5, 6, 28, 43, 46, 47, 48, 59, 60, 255];

/** Valid queries with DO. */
export const SIGNED_SEEDS: readonly Buffer[] = [
  ...Object.keys({ ...CONTENT.hosts, ...CONTENT.statics }).map((name) => [name, 1, DO] as const),
  ...['z', 'n', 'w', 's.w', 'x.w', 'x.v', '_acme-challenge.a', ...LONGEST_NAMES].flatMap((name) =>
    [DO, DO | CO].map((flags) => [name, 16, flags] as const),
  ),
  ...['@', 'c', 'z'].flatMap((name) => SPECIAL_TYPES.map((type) => [name, type, DO] as const)),
  ...Object.entries(RECORD_FORMS).flatMap(([name, types]) => types.map((type) => [name, type, DO] as const)),
].map(([name, type, flags]) => query(fullName(name), type, { edns: { flags } }));

/** Any two of these give the same replies to the same series of packets, unless the key is for ECDSA. */
export function createAuthority(key?: ZoneKey, options: Partial<AuthorityOptions> = {}) {
  // The clock stands still, so any source but loopback is over the limit after its first query.
  const { authority } = authorityWith(CONTENT, { rateLimit: 1, acmeChallengeZone: 'acme.example.net', ...options });
  if (key) authority.setSigning(ZONE.name, key.signing);
  const find = ([first = 0]: readonly number[]) => ({ record: first % 3 || undefined, prefixLength: 8 });
  const records = [
    {},
    { site: 'eu', country: { iso_code: 'DE' } },
    { site: 'us', location: { latitude: 1, longitude: 2 } },
  ];
  const database = { find, read: ([first = 0]: readonly number[]) => records[first % 3], hasLocations: true };
  authority.useGeo(new GeoLocator(database, ['site'], new Map([['us', { latitude: 39, longitude: -77 }]])));
  return authority;
}

/** Gives a function that returns the reply to a packet, and throws if anything is wrong with it. */
export function createTarget(): (packet: Buffer) => Buffer | undefined {
  const authority = createAuthority();
  return (packet) => {
    // The id has no other effect, so it lets a mutation choose how the packet arrives.
    const transport = packet[0] & 1 ? 'tcp' : 'udp';
    const limited = transport === 'udp' && packet[1] >= 0xe0;
    const reply = authority.respond(packet, limited ? '2001:db8::53' : '127.0.0.1', transport);
    const isQuery = packet.length >= 12 && packet[2] < 0x80;
    if (!limited || !isQuery) assert.equal(reply !== undefined, isQuery, 'every query gets a reply, and nothing else');
    if (reply) checkReply(packet, reply, transport);
    return reply;
  };
}

/** As `createTarget`, for a signed zone. With no time between queries, the budgets for signatures run out. */
export function createSignedTarget(msPerQuery = 10) {
  const key = makeZoneKey(13);
  const validate = createValidator(ZONE.name, key);
  let now = 0;
  // The date runs fast, so that signatures grow old in a run.
  const wallClock = () => Date.UTC(2030, 0) + 1000 * now;
  const [signed, unsigned] = [createAuthority(key, { now: () => now, wallClock }), createAuthority()];
  return (packet: Buffer, transport: Transport): { reply?: Buffer; proof: Proof } => {
    now += msPerQuery;
    const [reply, plain] = [
      signed.respond(packet, '127.0.0.1', transport),
      unsigned.respond(packet, '127.0.0.1', 'tcp'),
    ];
    assert.equal(reply === undefined, plain === undefined, 'signing does not change what gets a reply');
    if (!reply) return { proof: 'unsigned' };
    checkReply(packet, reply, transport);
    const proof = validate(reply, wallClock() / 1000);
    if (proof === 'no name' || proof === 'no data') {
      assert.equal(plain[3] & 0xf, proof === 'no name' ? 3 : 0, 'a name exists just if it does when unsigned');
    }
    return { reply, proof };
  };
}

function checkReply(packet: Buffer, reply: Buffer, transport: string): void {
  const { header, answers, authorities, errors } = Packet.parse(reply);
  const { additionals } = decode(reply);
  assert.equal(decode.bytes, reply.length, 'no bytes are left over');
  const [edns] = additionals;
  const subnet = edns?.options[0];
  // dns2 fails on valid IPv6 client subnets of an odd number of bytes, such as a /56.
  const beyondDns2 = subnet?.family === 2 && subnet.data.length % 2 === 1;
  assert.deepEqual(
    errors.filter(({ section }) => !(beyondDns2 && section === 'additionals')),
    [],
    'dns2 can parse it',
  );
  assert(header.qr === 1 && header.id === packet.readUInt16BE(0), 'it is a reply to this query');
  const questionEnd = 12 + questionOf(reply).length;
  assert(reply.subarray(12, questionEnd).equals(packet.subarray(12, questionEnd)), 'the question is echoed');
  if (transport === 'udp') assert(reply.length <= (edns ? 1232 : 512), 'it fits a datagram');
  if (header.tc || !header.aa) {
    assert(answers.length + authorities.length === 0, 'an error or a truncated reply has no records');
    assert(reply.length <= packet.length, 'an error or a truncated reply is no larger than its query');
  }
}

/** The bytes of a reply's question; none when it has none. */
export function questionOf(reply: Buffer): Buffer {
  if (reply.readUInt16BE(4) === 0) return Buffer.alloc(0);
  let end = 12;
  while (reply[end] > 0) end += reply[end] + 1;
  return reply.subarray(12, end + 5);
}
