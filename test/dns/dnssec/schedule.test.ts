import { expect, it } from 'vitest';
import { readKeyPair } from '../../../src/dns/dnssec/key-file.ts';
import { dutiesAt, nextChange, signingEnd, signingOf } from '../../../src/dns/dnssec/schedule.ts';
import { day, keyTexts } from './key-texts.ts';

const NOW = { Publish: 0, Activate: 0 };
let made = 0;
const keyWith = (flags) => (days) => {
  const texts = keyTexts(String(made++), { flags, days });
  return readKeyPair(texts.key, texts.private);
};
const [ksk, zsk] = [keyWith(257), keyWith(256)];

/** For each key: Published, signs the Keys, signs the Zone, in the CDS. */
const dutiesOn = (keys, count) =>
  dutiesAt(keys, day(count))
    .map((duty) => ['published', 'signsKeys', 'signsZone', 'inCds'].map((name, at) => (duty[name] ? 'PKZC'[at] : '')))
    .map((letters) => letters.join('') || '-')
    .join(' ');

it.each([
  ['one KSK', [ksk(NOW)], ['PKZC'], Infinity],
  ['one ZSK', [zsk(NOW)], ['PKZC'], Infinity],
  ['a key from before there were times', [ksk({})], ['PKZC'], Infinity],
  ['a key that was only made', [ksk({ Created: 0 })], ['-'], Infinity],
  ['Activate alone', [ksk({ Activate: 1 })], ['P', 'PKZC'], Infinity],
  ['Activate before Publish', [ksk({ Activate: 0, Publish: 1 })], ['-', 'PKZC'], Infinity],
  ['the last key', [ksk({ ...NOW, Inactive: 1, Delete: 2 })], ['PKZC', 'PKZC', '-'], 1],
  ['a last ZSK', [ksk(NOW), zsk({ ...NOW, Inactive: 1 })], ['PKC PZ', 'PKZC P'], Infinity],
  ['a last KSK', [ksk({ ...NOW, Inactive: 1, Delete: 2 }), zsk(NOW)], ['PKC PZ', 'PKC PZ', '- PKZ'], 1],
  [
    'a ZSK rollover',
    [ksk(NOW), zsk({ ...NOW, Inactive: 2, Delete: 3 }), zsk({ Publish: 1, Activate: 2 })],
    ['PKC PZ -', 'PKC PZ P', 'PKC P PZ', 'PKC - PZ'],
    Infinity,
  ],
  [
    'a KSK rollover',
    [ksk({ ...NOW, Inactive: 3, Delete: 4 }), ksk({ Publish: 1, Activate: 2, Delete: 9 })],
    ['PKZC -', 'PKZC PC', 'PKZC PKZC', 'P PKZC', '- PKZC'],
    9,
  ],
  ['a gap', [ksk({ ...NOW, Inactive: 1 }), ksk({ Publish: 0, Activate: 2 })], ['PKZC PC', 'PKZC PC', 'P PKZC'], 1],
  ['Sync fields', [ksk({ ...NOW, SyncPublish: 1, SyncDelete: 2 })], ['PKZ', 'PKZC', 'PKZ'], Infinity],
  [
    'a CDS that names no signer',
    [ksk({ ...NOW, SyncDelete: 0 }), ksk({ Activate: 1 })],
    ['PKZ P', 'PKZ PKZC'],
    Infinity,
  ],
  ['a revocation', [ksk({ ...NOW, Revoke: 1 }), ksk(NOW)], ['PKZC PKZC', 'PK PKZC'], Infinity],
  ['a second algorithm', [ksk(NOW), zsk(NOW), { ...ksk(NOW), algorithm: 14 }], ['PKC PZ PKZC'], Infinity],
])('follows %s day by day', (_, keys, days, end) => {
  expect(days.map((_, count) => dutiesOn(keys, count))).toEqual(days);
  expect(signingEnd(keys, day(0))).toBe(day(end));
});

it('changes at the very millisecond, and remembers when it lapsed', () => {
  const keys = [ksk({ ...NOW, Inactive: 1, Delete: 2 })];
  expect([day(1) - 1, day(1), day(2)].map((now) => nextChange(keys, now))).toEqual([day(1), day(2), Infinity]);
  expect([day(2) - 1, day(2)].map((now) => signingOf(dutiesAt(keys, now)) === 'unusable')).toEqual([false, true]);
  expect(signingEnd(keys, day(5))).toBe(day(1));
});

it('publishes a revoked key with its flag, and cannot sign with it alone', () => {
  const keys = [ksk({ ...NOW, Revoke: 1 }), ksk(NOW)];
  const flags = signingOf(dutiesAt(keys, day(1))).dnskeys.map((data) => Buffer.from(data, 'latin1').readUInt16BE());
  expect([flags, signingOf(dutiesAt(keys.slice(0, 1), day(1)))]).toEqual([[257, 385], 'unusable']);
});

it.each([
  [[undefined], 300],
  [[3600, undefined, 600], 600],
  [[604_800], 86_400],
])('gives keys with the TTLs %j one of %i', (ttls, ttl) => {
  const keys = ttls.map((each) => ({ ...ksk(NOW), ttl: each }));
  expect(signingOf(dutiesAt(keys, day(0))).ttl).toBe(ttl);
});
