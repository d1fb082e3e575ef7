import { afterAll, describe, expect, it, vi } from 'vitest';
import { authorityWith, fullName, record, serving, ZONE } from '../../support/authority.ts';
import { type QueryOptions, query, readReply, wireName } from '../../support/packets.ts';
import { checkSigned, DO, DO_AND_CO, newKey, signingWith } from '../../support/signed.ts';
import { ACME, CONTENT, longName, SHAPES } from './zone.ts';

const HOUR = 3_600_000;
const START = Date.UTC(2030, 0, 1);
const KEY = newKey();

vi.useFakeTimers({ toFake: ['setTimeout'] });
afterAll(() => void vi.useRealTimers());

function signedZone(keySigners = [KEY], zoneSigners = keySigners, options = {}) {
  const time = { now: 0, wall: START };
  const clocks = { now: () => time.now, wallClock: () => time.wall };
  const { authority, ask } = authorityWith(CONTENT, { ...ACME, ...clocks, ...options });
  authority.setSigning(ZONE.name, signingWith(keySigners, zoneSigners));
  const raw = (
    name: string | string[],
    type: string | number = 'A',
    how: QueryOptions = DO,
    by: 'udp' | 'tcp' = 'tcp',
  ) => authority.respond(query(typeof name === 'string' ? fullName(name) : name, type, how), '127.0.0.1', by);
  const signed = (...given: Parameters<typeof raw>) => checkSigned(raw(...given), keySigners, zoneSigners);
  const count = (budget: string, outcome = 'made') =>
    authority.counters.snapshot().signatures.find((row) => row.budget === budget && row.outcome === outcome).count;
  /** Asks over UDP until a reply is truncated, and gives how many were not. */
  function flood(nameOf: (index: number) => string) {
    for (let index = 0; ; index++) if (raw(nameOf(index), 'A', DO, 'udp')[2] & 2) return index;
  }
  return { authority, ask, raw, signed, count, flood, time };
}

describe.each([
  ['one key', [KEY], [KEY]],
  ['several keys of each algorithm', [KEY, newKey(15)], [newKey(13, 256), newKey(14, 256), newKey(15, 256)]],
])('with %s', (_, keySigners, zoneSigners) => {
  const { signed, time } = signedZone(keySigners, zoneSigners);
  it.each(SHAPES)('signs %s %s, in any case and at every turn', (name, type, answer, authority) => {
    time.now += 1000;
    for (const asked of [name, name, name, `${fullName(name).toUpperCase()}.`])
      expect(signed(asked, type)).toMatchObject({ rcode: 'NOERROR', flags: 'qr aa', answer, authority });
  });
});

it('claims every type that a name could have but the one asked for', () => {
  const { signed } = signedZone();
  const claims = (name: string, type: string) => signed(name, type).nsec.rrtypes.join(' ');
  expect(claims('down', 'A')).toBe('MX TXT AAAA SRV RRSIG NSEC UNKNOWN_64 UNKNOWN_65 CAA');
  expect(claims('wild', 'CAA')).toBe('A MX TXT AAAA SRV RRSIG NSEC UNKNOWN_64 UNKNOWN_65');
  expect(claims('@', 'DS')).toBe('A NS SOA MX TXT AAAA SRV RRSIG NSEC DNSKEY CDS CDNSKEY UNKNOWN_64 UNKNOWN_65 CAA');
  expect(claims('one', 'NSEC')).toBe('CNAME RRSIG NSEC');
  expect(claims('dangling', 'A')).toBe('RRSIG NSEC UNKNOWN_128');
  expect(signed('No.Such').nsec.nextDomain).toBe('\0.no.such.cloud.example.com');
});

it.each(['DNSKEY', 'CDS', 'CDNSKEY'])('never denies the %s of the apex to a query for its alias', (type) => {
  const { authority, signed, ask } = signedZone();
  authority.names.setStatic(fullName('www'), [record('CNAME', ZONE.name)]);
  expect(signed('www', type)).toMatchObject({ rcode: 'NOERROR', answer: ['www CNAME'], authority: [] });
  expect(ask('www', type).authorities).toEqual([]);
});

it("hides neither a wildcard's addresses nor the static records beside them", () => {
  const { authority, signed } = signedZone();
  authority.names.setStatic(fullName('shop.wild'), [record('TXT', 'text')]);
  for (const type of ['A', 'TXT']) expect(signed('shop.wild', type).answer).toEqual([`shop.wild ${type}`]);
  for (const type of ['MX', 'DS', 'NSEC'])
    expect(signed('shop.wild', type).nsec.rrtypes).toEqual(expect.arrayContaining(['A', 'TXT']));
});

it('gives NXDOMAIN again, and echoes the flag, to a query with CO', () => {
  const { signed, ask } = signedZone();
  const rcodes = ['no.such', 'dangling', 'down'].map((name) => signed(name, 'A', DO_AND_CO).rcode);
  expect(rcodes).toEqual(['NXDOMAIN', 'NXDOMAIN', 'NOERROR']);
  expect([DO_AND_CO, DO].map((how) => ask('no.such', 'A', how).edns.flags)).toEqual([0xc000, 0x8000]);
});

it.each([
  ['ab', 253, ['\0', 'ab'], 1],
  ['ab', 254, ['ab\0'], 1],
  ['ab', 255, ['ac'], 1],
  ['a@', 255, ['a['], 1],
  ['a\xff', 255, ['b'], 1],
  ['a'.repeat(63), 254, [`${'a'.repeat(62)}b`], 1],
  ['\xff\xff', 255, [], 2],
])('finds the name that follows %j in a name of %i bytes', (first, size, labels, dropped) => {
  const name = longName(first, size);
  // With its first label used up, a name is followed by the one that follows its parent's subtree.
  const next = dropped === 1 ? [...labels, ...name.slice(1)] : [`${'f'.repeat(62)}g`, ...name.slice(2)];
  expect(wireName(name)).toHaveLength(size);
  expect(
    signedZone()
      .raw(name)
      .includes(Buffer.concat([wireName(next), Buffer.of(0, 17)])),
  ).toBe(true);
});

it("answers a query for RRSIG with the signature of the name's NSEC", () => {
  const { signed } = signedZone();
  for (const name of ['app', 'one', 'no.such'])
    expect(signed(name, 'RRSIG').message.answers.map(({ data }) => data)).toEqual(signed(name, 'NSEC').signatures);
});

it('changes nothing without DO but the key records, and nothing in another zone', () => {
  const zones = [ZONE, { ...ZONE, name: 'plain.example.com' }];
  const [{ ask }, plain] = [signedZone([KEY], [KEY], { zones }), authorityWith(CONTENT, { ...ACME, zones })];
  for (const [name, type] of SHAPES) {
    if (name === '@' && /KEY|CDS/.test(`${type}`)) expect(ask(name, type).answers).toHaveLength(1);
    else expect(ask(name, type)).toEqual(plain.ask(name, type));
  }
  expect(ask('x.plain.example.com.', 'A', DO_AND_CO)).toEqual(plain.ask('x.plain.example.com.', 'A', DO_AND_CO));
});

it('fails queries with DO while there is no usable key', () => {
  const { authority, ask } = signedZone();
  const rcodes = () => [ask('app', 'A', DO).rcode, ask('app').rcode];
  const broken = { ...signingWith([KEY]), zoneSigners: [{ algorithm: 13, tag: 1, privateKey: 'AAAA' }] };
  expect(() => authority.setSigning(ZONE.name, broken)).toThrow();
  expect(rcodes()).toEqual(['SERVFAIL', 'NOERROR']);
  authority.setSigning(ZONE.name, signingWith([KEY]));
  expect(rcodes()).toEqual(['NOERROR', 'NOERROR']);
  authority.setSigning(ZONE.name, 'unusable');
  expect(rcodes()).toEqual(['SERVFAIL', 'NOERROR']);
});

it('sends a reply whole or not at all, at every size', () => {
  const { authority, raw } = signedZone();
  const whole = raw('one', 'TXT').length;
  for (let size = 512; size < whole + 2; size++) {
    const reply = readReply(raw('one', 'TXT', { edns: { ...DO.edns, size } }, 'udp'));
    expect(reply).toMatchObject(size < whole ? { flags: 'qr aa tc', answers: [], authorities: [] } : { size: whole });
  }
  const texts = (count: number, last: number) => [
    ...Array.from({ length: count }, (_, index) => `${index}`.padEnd(4000, 'x')),
    'y'.repeat(last),
  ];
  // It fits; only the signature does not; the set does not.
  const rcodes = [800, 1000, 2000].map((last) => {
    authority.names.setStatic(fullName('big'), [record('TXT', ...texts(16, last))]);
    const { rcode, answer } = checkSigned(raw('big', 'TXT'), [KEY]);
    return [rcode, answer.length, readReply(raw('big', 'TXT', { edns: {} })).answers.length];
  });
  expect(rcodes).toEqual([
    ['NOERROR', 1, 17],
    ['SERVFAIL', 0, 17],
    ['SERVFAIL', 0, 16],
  ]);
});

describe('the cache', () => {
  it('signs a set once, whatever its order and case, and again for other data or keys', () => {
    const { authority, signed, raw, count } = signedZone();
    for (const name of ['app', 'APP', 'aPp', 'app']) signed(name);
    authority.setSigning(ZONE.name, signingWith([KEY]));
    signed('app');
    expect(count('known')).toBe(1);
    for (const [ttl, address] of [
      [30, '127.0.1.1'],
      [31, '127.0.1.1'],
      [31, '127.0.1.2'],
    ] as const) {
      authority.names.set(fullName('app'), { ttl, answer: serving(address) });
      signed('app');
    }
    const next = { ...newKey(), tag: KEY.tag };
    authority.setSigning(ZONE.name, signingWith([next]));
    checkSigned(raw('app'), [next]);
    expect(count('known')).toBe(5);
  });

  it('keeps signatures from an hour ago to well ahead, as the clock runs and steps', () => {
    const { signed, time, count } = signedZone();
    const made = [0, 21, 27, 500, 499, 499.5].map((hours) => {
      vi.advanceTimersByTime(10);
      time.wall = START + hours * HOUR;
      const [{ inception, expiration }] = signed('app').signatures;
      expect(inception * 1000).toBeLessThanOrEqual(time.wall - HOUR);
      expect(expiration * 1000).toBeGreaterThanOrEqual(time.wall + 22 * HOUR);
      return count('known');
    });
    expect(made).toEqual([1, 1, 2, 3, 4, 4]);
    expect(
      new Set(['draw', 'order', 'sticky'].map((name) => signed(name).signatures[0].expiration)).size,
    ).toBeGreaterThan(1);
  });

  it('serves an old signature while the budget is spent, but not near its end', () => {
    const { signed, time, flood } = signedZone();
    const { signatures } = signed('kept.wild');
    const [old, ending] = [30, 41].map((hours) => {
      time.now += 1000;
      vi.advanceTimersByTime(10);
      time.wall = START + hours * HOUR;
      flood((index) => `${hours}-${index}.wild`);
      return signed('kept.wild', 'A', DO, 'udp');
    });
    expect(old.signatures).toEqual(signatures);
    expect(ending.flags).toBe('qr aa tc');
  });

  it("lets strangers' sets write over each other, and not over known ones", () => {
    const { authority, signed, time, count } = signedZone();
    authority.names.setStatic(fullName('*.text'), [
      record('TXT', ...'abcdefghij'.split('').map((each) => each.repeat(4000))),
    ]);
    signed('app');
    for (let index = 0; index < 120; index++) signed(`${index}.text`, 'TXT');
    time.now += 1000;
    for (const name of ['119.text', '100.text', '0.text']) signed(name, 'TXT');
    signed('app');
    expect([count('known'), count('other')]).toEqual([1, 121]);
  });
});

describe('the budgets', () => {
  it('refuse strangers, keep a share for TCP, go on for known names, and fill again', () => {
    const { authority, signed, flood, count, time } = signedZone();
    expect(flood((index) => `none-${index}`)).toBe(800);
    expect(signed('x.wild', 'A', DO, 'udp')).toMatchObject({ flags: 'qr aa tc', answer: [] });
    expect(authority.counters.snapshot().answers).toEqual([{ cluster: 'eu', count: 0 }]);
    for (let index = 0; index < 200; index++) expect(signed(`tcp-${index}.wild`).rcode).toBe('NOERROR');
    expect(signed('_acme-challenge.x.wild')).toMatchObject({ rcode: 'SERVFAIL', answer: [], authority: [] });
    for (const name of ['app', 'down', 'none-1', '_acme-challenge.app'])
      expect(signed(name, 'A', DO, 'udp').flags).toBe('qr aa');
    expect([count('other'), count('other', 'refused'), count('known', 'refused')]).toEqual([1000, 3, 0]);
    time.now += 300;
    expect(flood((index) => `later-${index}`)).toBe(100);
  });

  it('are one for all who share a table, and charge for each key by its cost', () => {
    const budgetTable = new Int32Array(2);
    const keys = [KEY, newKey(15)];
    expect(signedZone(keys, keys, { budgetTable }).flood((index) => `${index}.wild`)).toBe(266);
    expect(signedZone([KEY], [KEY], { budgetTable }).flood((index) => `${index}.wild`)).toBe(2);
  });

  it('let 10,000 hosts be signed at once, after a flood', { timeout: 30_000 }, () => {
    const { authority, flood, count } = signedZone();
    flood((index) => `none-${index}`);
    for (let index = 0; index < 10_000; index++)
      authority.names.set(fullName(`host-${index}`), { ttl: 30, answer: serving('127.0.1.1') });
    expect(flood((index) => `host-${index}`)).toBe(10_000);
    expect(count('known')).toBe(10_001);
  });
});
