// An Authority uses its objects and its caller's buffers again for every query. No reply may show it.
import { expect, it } from 'vitest';
import { openGeoDatabase } from '../../../src/dns/server/geo/database.ts';
import { GeoLocator } from '../../../src/dns/server/geo/locator.ts';
import { alias, authorityWith, fullName, manyAddresses, record, serving } from '../support/authority.ts';
import { header, query } from '../support/packets.ts';
import { city, databaseFile, FIELDS, rule, steered } from '../support/world.ts';

const file = databaseFile({ '20.1.0.0/16': city('EU', 'DE'), '20.2.0.0/16': city('NA', 'US') });
const SOURCE = Uint8Array.of(20, 1, 0, 9);

/** Every answer has one address or none, so that nothing rotates. */
const content = {
  hosts: {
    app: serving('127.0.1.1', '2001:db8::1'),
    sticky: steered({ eu: 1, us: 1 }, { mode: 'sticky' }),
    map: steered(
      { eu: 1, us: 1 },
      { rules: ['country:US=us', '30.0.0.0/8=za,stop'].map(rule), ranking: { by: 'tiers', tiers: [['eu']] } },
    ),
    '*.wild': alias('map'),
    large: serving(...manyAddresses(100)),
    failing: alias('leased'),
  },
  statics: { text: [record('TXT', 'secret')] },
};

const ask = (name: string, type = 'A', subnet?: string) => query(fullName(name), type, { edns: {}, subnet });
const long = ask(`${'x'.repeat(63)}.y.wild`, 'A', '20.2.3.0/24');
const PACKETS = [
  query(fullName('app')),
  ask('App', 'AAAA'),
  ask('app', 'MX', '2001:db8:1:2::/64'),
  ask('sticky', 'A', '2001:db8::/32'),
  ask('map'),
  ask('map', 'A', '10.1.0.0/24'),
  ask('map', 'A', '30.1.0.0/16'),
  ask('large'),
  ask('text', 'TXT'),
  ask('@', 'NS'),
  ask('no.such'),
  ask('example.org.'),
  header([1]),
  long,
  ...[11, 40, 105, long.length - 10, long.length - 1].map((size) => long.subarray(0, size)),
];

it.each(['beside', 'over'])(
  'gives each query the bytes that it gets first, whatever came before, with the reply %s the query',
  async (place) => {
    const database = await openGeoDatabase(file);
    function server(filler: number, isOver = false) {
      const { authority } = authorityWith(content, {
        now() {
          throw new Error('no clock');
        },
      });
      authority.names.set(fullName('leased'), { ttl: 30, answer: serving('127.0.1.1'), lease: 'lease' });
      authority.useGeo(new GeoLocator(database, FIELDS));
      const packet = Buffer.alloc(1232, filler);
      const reply = isOver ? packet : Buffer.alloc(1232, filler);
      return (bytes: Buffer) =>
        reply.toString('hex', 0, authority.answer(packet, bytes.copy(packet), SOURCE, 'udp', reply));
    }

    const answer = server(0xff, place === 'over');
    for (const packet of PACKETS) {
      const first = server(0)(packet);
      for (const before of PACKETS) {
        answer(before);
        expect(answer(packet)).toBe(first);
      }
      expect(() => answer(ask('failing', 'A', '20.2.3.0/24'))).toThrow('no clock');
      expect(answer(packet)).toBe(first);
    }
  },
);
