// Run as a process. Prints, for each kind of query, a reply's summary and the heap bytes that answering one allocates.
import { GCProfiler, getHeapStatistics } from 'node:v8';
import { openGeoDatabase } from '../../../src/dns/server/geo/database.ts';
import { GeoLocator } from '../../../src/dns/server/geo/locator.ts';
import type { Answer, SteeredAnswer } from '../../../src/model/decision.ts';
import { monotonicMs } from '../../../src/runtime/clock.ts';
import { alias, authorityWith, clusters, fullName, manyAddresses, record, serving, ZONE } from './authority.ts';
import { header, query, readReply } from './packets.ts';
import { DO, newKey, signingWith } from './signed.ts';

const QUERIES = 4000;
/** Code allocates until it is optimised, so each kind has this many rounds in which to settle. */
const MAX_ROUNDS = 25;

const members = clusters({ eu: ['20.1.0.1', '20.1.0.2', '2001:db8::1'], us: ['20.2.0.1'] });
const steered = (more: Partial<SteeredAnswer>): Answer => ({
  type: 'steered',
  clusters: members.map((member, index) => ({ ...member, weight: index + 1 })),
  ranking: { by: 'tiers', tiers: [['eu', 'us']] },
  mode: 'all',
  ...more,
});
const { authority } = authorityWith(
  {
    hosts: {
      failover: serving('127.0.1.1', '2001:db8::1'),
      'localtargets-failover': serving('127.0.1.1'),
      all: { type: 'clusters', clusters: members },
      overlap: { type: 'clusters', clusters: clusters({ eu: ['127.0.1.1'], us: ['127.0.1.1', '127.0.1.2'] }) },
      draw: steered({ mode: 'draw' }),
      order: steered({ mode: 'order' }),
      sticky: steered({ mode: 'sticky' }),
      geo: { type: 'geo', clusters: members },
      near: steered({ ranking: { by: 'distance' } }),
      map: steered({
        rules: [
          { clients: ['10.0.0.0/8', 'country:US'], tiers: [['us']] },
          { clients: ['30.0.0.0/8'], tiers: [['za']], stop: true },
        ],
        lastKnown: [{ tag: 'za', addresses: ['127.0.5.1'] }],
      }),
      '*.wild': serving('127.0.1.1'),
      alias: alias('all'),
      large: serving(...manyAddresses(100)),
    },
    statics: { static: [record('A', '127.0.2.1', '127.0.2.2'), record('TXT', 'text')] },
  },
  { rateLimit: 1e8, now: monotonicMs, random: Math.random },
);
authority.names.set(fullName('leased'), { ttl: 30, answer: serving('127.0.1.1'), lease: 'lease' });
authority.names.setLease('lease', monotonicMs() + 3_600_000);
authority.useGeo(new GeoLocator(await openGeoDatabase(process.argv[2]), ['country.iso_code', 'continent.code']));
authority.setSigning(ZONE.name, signingWith([newKey()]));

const signed = (name: string, type = 'A') => query(fullName(name), type, DO);
const ask = (name: string, type = 'A', subnet?: string) => query(fullName(name), type, { edns: {}, subnet });
const KINDS = {
  failover: ask('FailOver'),
  'no EDNS': query(fullName('failover')),
  AAAA: ask('failover', 'AAAA'),
  poll: ask('localtargets-failover'),
  leased: ask('leased'),
  'round robin': ask('all'),
  'shared addresses': ask('overlap'),
  weighted: ask('draw'),
  'weighted order': ask('order'),
  sticky: ask('sticky', 'A', '2001:db8::/56'),
  geoip: ask('geo', 'A', '20.2.3.0/24'),
  'geoip by source': ask('geo'),
  nearest: ask('near', 'A', '20.2.3.0/24'),
  'geo-map network': ask('map', 'A', '10.1.0.0/24'),
  'geo-map country': ask('map', 'A', '20.2.3.0/24'),
  'last known': ask('map', 'A', '30.1.0.0/24'),
  wildcard: ask('a.b.wild'),
  alias: ask('alias'),
  static: ask('static'),
  TXT: ask('static', 'TXT'),
  ANY: ask('failover', 'ANY'),
  NS: ask('@', 'NS'),
  SOA: ask('@', 'SOA'),
  truncated: ask('large'),
  'no data': ask('failover', 'MX'),
  NXDOMAIN: ask('no.such'),
  refused: ask('example.org.'),
  malformed: header([1]),
  signed: signed('FailOver'),
  'signed round robin': signed('all'),
  'signed wildcard': signed('a.b.wild'),
  'signed alias': signed('alias'),
  'signed DNSKEY': signed('@', 'DNSKEY'),
  'signed no data': signed('failover', 'MX'),
  'signed alias with no data': signed('alias', 'MX'),
  'signed NXNAME': signed('no.such'),
};

/** Loopback would pass by the rate limit. No packet is sent. */
const source = Uint8Array.of(20, 1, 0, 9);
const reply = Buffer.alloc(1232);
const answer = (packet: Buffer) => authority.answer(packet, packet.length, source, 'udp', reply);

function repeat(work: (packet: Buffer) => unknown, packet: Buffer, times: number): void {
  for (let count = 0; count < times; count++) work(packet);
}

/** The least of the rounds. One with a collection in it says nothing. */
function bytesEach(work: (packet: Buffer) => unknown, packet: Buffer): number {
  let least = Number.MAX_SAFE_INTEGER;
  for (let round = 0; round < MAX_ROUNDS && least > 0; round++) {
    const profiler = new GCProfiler();
    profiler.start();
    const before = getHeapStatistics().used_heap_size;
    repeat(work, packet, QUERIES);
    const grown = getHeapStatistics().used_heap_size - before;
    // The reading itself takes some hundred bytes, which the rounding drops. The smallest object has 16.
    if (profiler.stop().statistics.length === 0) least = Math.min(least, Math.floor(grown / QUERIES));
  }
  return least;
}

// Mixed, as a server sees them, so that no code is optimised for one kind alone.
for (let round = 0; round < 1000; round++) for (const packet of Object.values(KINDS)) repeat(answer, packet, 2);
const kinds = Object.entries(KINDS).map(([kind, packet]) => {
  const { rcode, answers } = readReply(reply.subarray(0, answer(packet)));
  return [kind, { reply: `${rcode} ${answers.length}`, bytes: bytesEach(answer, packet) }];
});
const control = bytesEach((packet) => reply.subarray(0, answer(packet)), KINDS.failover);
console.log(JSON.stringify({ kinds: Object.fromEntries(kinds), control }));
