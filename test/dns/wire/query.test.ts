// Seeded properties of the query reader and of what is sent back. `npm run fuzz` checks the same for longer.
import { encode } from 'dns-packet';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Query } from '../../../src/dns/wire/query.ts';
import { readWithDig } from '../../fuzz/dig.ts';
import { mutate } from '../../fuzz/mutate.ts';
import { createTarget, SEEDS } from '../../fuzz/target.ts';
import { describeWith } from '../../support/requires.ts';
import { seededRandom } from '../support/authority.ts';
import { header, query, wireName } from '../support/packets.ts';

const check = createTarget();
const uint16 = fc.nat(0xffff);
/** The target picks the transport by the id. */
const udpOrTcp = fc.constantFrom(0, 0x100);

function readQuery(packet: Buffer, size = packet.length): Query {
  const read = new Query();
  expect(read.read(packet, size)).toBe(true);
  return read;
}

function repliesToMutants(count: number): Buffer[] {
  const random = seededRandom(1);
  return Array.from({ length: count }, () => check(mutate(SEEDS, random))).filter((reply) => reply !== undefined);
}

it('reads back what another library encodes', () => {
  const name = fc.domain().filter((domain) => domain.length <= 253);
  const subnet = fc.tuple(fc.nat(255), fc.nat(255), fc.nat(255));
  const property = fc.property(fc.mixedCase(name), uint16, subnet, (asked, udpSize, bytes) => {
    const options = [{ code: 'CLIENT_SUBNET', ip: `${bytes.join('.')}.0`, sourcePrefixLength: 24 }];
    const additionals = [{ type: 'OPT', name: '.', udpPayloadSize: udpSize || 1, options }];
    const read = readQuery(encode({ questions: [{ name: asked, type: 'AAAA' }], additionals }));
    expect(read.question.name.slice()).toBe(wireName(asked.toLowerCase()).toString('latin1'));
    expect(read).toMatchObject({
      malformed: false,
      question: { type: 28, class: 1 },
      edns: { udpSize: udpSize || 1, subnet: { family: 1, prefixLength: 24, address: Uint8Array.of(...bytes, 0) } },
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('finds every valid query malformed once it is cut short', () => {
  for (const seed of SEEDS) {
    expect(readQuery(seed).malformed).toBe(false);
    for (let size = 12; size < seed.length; size++) {
      expect(readQuery(seed.subarray(0, size)).malformed).toBe(true);
      // A transport's buffer still holds the rest of an earlier packet.
      expect(readQuery(seed, size).malformed).toBe(true);
    }
  }
});

it('replies soundly to any bytes after a plausible header', () => {
  const counts = fc.array(fc.nat(2), { minLength: 4, maxLength: 4 });
  const property = fc.property(counts, udpOrTcp, fc.uint8Array({ maxLength: 300 }), (sections, id, body) => {
    expect(check(Buffer.concat([header(sections, 0, id), body]))).toBeDefined();
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('replies soundly to any labels under the zone, of any type', () => {
  const label = fc.uint8Array({ minLength: 1, maxLength: 63 }).map((bytes) => String.fromCharCode(...bytes));
  const labels = fc.array(fc.oneof(label, fc.constantFrom('*', 'w', 'v', 's', 'a', 'c')), { maxLength: 5 });
  const type = fc.oneof(fc.constantFrom(1, 2, 5, 6, 16, 28, 255), uint16);
  const property = fc.property(labels, type, udpOrTcp, (below, asked, id) => {
    expect(check(query([...below, 'cloud', 'example', 'com'], asked, { id }))).toBeDefined();
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('replies soundly to damaged queries, which between them get every rcode', () => {
  const rcodes = new Set(repliesToMutants(10_000).map((reply) => reply[3] & 0xf));
  expect([...rcodes].sort()).toEqual([0, 1, 2, 3, 4, 5]);
});

describeWith(['dig'], 'dig', () => {
  it('can read the replies to damaged queries', async () => {
    expect(await readWithDig(repliesToMutants(300))).toBeGreaterThan(200);
  });

  it('is a check that a bad reply fails', async () => {
    const reply = check(SEEDS[1]);
    await expect(readWithDig([Buffer.concat([reply, Buffer.alloc(1)])])).rejects.toThrow('extra bytes');
  });
});
