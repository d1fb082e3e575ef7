// What must hold for any packet at all. The fuzzer and the property tests both check it.
import assert from 'node:assert/strict';
import { decode } from 'dns-packet';
import { Packet } from 'dns2';
import { GeoLocator } from '../../src/dns/server/geo/locator.ts';
import { alias, authorityWith, clusters, fullName, manyAddresses, record, serving } from '../dns/support/authority.ts';
import { header, opt, option, query, question, words } from '../dns/support/packets.ts';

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
    a: [record('TXT', 'x'.repeat(300))],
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

/** Any two of these give the same replies to the same series of packets. */
export function createAuthority() {
  // The clock stands still, so any source but loopback is over the limit after its first query.
  const { authority } = authorityWith(CONTENT, { rateLimit: 1 });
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
