import { expect, it } from 'vitest';
import { canonicalValue, packValue, type StaticType } from '../../../src/dns/forms/forms.ts';
import { seededRandom } from '../support/authority.ts';

function canonical(type: StaticType, text: string): string {
  const read = canonicalValue(type, text);
  if ('expected' in read) throw new Error(read.expected);
  return read.value;
}
const hex = (type: StaticType, text: string) => Buffer.from(packValue(type, text), 'latin1').toString('hex');

const FOO_COM = '03666f6f 076578616d706c65 03636f6d 00';
const FOO_ORG = '03666f6f 076578616d706c65 036f7267 00';
const ODD_PROTOCOLS = `0010 ${FOO_ORG} 0001 000c 08 665c6f6f2c626172 02 6832`;
const VECTORS = [
  ['0 foo.example.com.', `0000 ${FOO_COM}`],
  ['1 .', '0001 00'],
  ['16 foo.example.com. port=53', `0010 ${FOO_COM} 0003 0002 0035`],
  ['1 foo.example.com. key667=hello', `0001 ${FOO_COM} 029b 0005 68656c6c6f`],
  [String.raw`1 foo.example.com. key667="hello\210qoo"`, `0001 ${FOO_COM} 029b 0009 68656c6c6fd2716f6f`],
  [
    '1 foo.example.com. (\n ipv6hint="2001:db8::1,2001:db8::53:1"\n )',
    `0001 ${FOO_COM} 0006 0020 20010db8000000000000000000000001 20010db8000000000000000000530001`,
  ],
  [
    '1 example.com. ( ipv6hint="2001:db8:122:344::192.0.2.33" )',
    '0001 076578616d706c65 03636f6d 00 0006 0010 20010db80122034400000000c0000221',
  ],
  [
    '16 foo.example.org. ( alpn=h2,h3-19 mandatory=ipv4hint,alpn ipv4hint=192.0.2.1 )',
    `0010 ${FOO_ORG} 0000 0004 0001 0004 0001 0009 02 6832 05 68332d3139 0004 0004 c0000201`,
  ],
  [String.raw`16 foo.example.org. alpn="f\\\\oo\\,bar,h2"`, ODD_PROTOCOLS],
  [String.raw`16 foo.example.org. alpn=f\\\092oo\092,bar,h2`, ODD_PROTOCOLS],
];

it.each(VECTORS)('packs %j as RFC 9460 appendix D does', (text, bytes) => {
  expect(hex('SVCB', canonical('SVCB', text))).toBe(bytes.replaceAll(' ', ''));
});

const SPELLINGS: [StaticType, string, string][] = [
  ['MX', ' 010\tMail.Example.com ', '10 mail.example.com.'],
  ['MX', '0 .', '0 .'],
  ['SRV', '0 0 0 .', '0 0 0 .'],
  ['SRV', '10  5 5060 SIP.example.com.', '10 5 5060 sip.example.com.'],
  ['CAA', '0 ISSUE ca.example.net', '0 issue "ca.example.net"'],
  ['CAA', '0 issuewild ;', '0 issuewild ";"'],
  ['CAA', '128 note "é \\"x\\""', String.raw`128 note "\195\169 \"x\""`],
  ['HTTPS', '1 . Port="443" no-default-alpn ALPN=h3', '1 . alpn="h3" no-default-alpn port=443'],
  ['HTTPS', String.raw`1 . key3="\000\053" key1=\002h2 key9=""`, '1 . alpn="h2" port=53 key9'],
  ['HTTPS', '1 . ipv6hint="2001:DB8:0::1, ::1" ech=AAE', '1 . ech=AAE= ipv6hint=2001:db8::1,::1'],
  ['TXT', '"kept"', '"kept"'],
];

it.each(SPELLINGS)('gives %s %j one text', (type, text, expected) => {
  expect(canonical(type, text)).toBe(expected);
});

it.each<[StaticType, unknown, string]>([
  // RFC 9460 appendix D.3.
  ['SVCB', '1 foo.example.com. ( key123=abc key123=def )', 'key123 is given twice'],
  ...['mandatory', 'alpn', 'port', 'ipv4hint', 'ipv6hint'].map((key): [StaticType, string, string] => [
    'SVCB',
    `1 foo.example.com. ${key}`,
    `${key} needs a value`,
  ]),
  ['SVCB', '1 foo.example.com. no-default-alpn=abc', 'takes no value'],
  ['SVCB', '1 foo.example.com. mandatory=key123', 'lists key123, which is not given'],
  ['SVCB', '1 foo.example.com. mandatory=mandatory', 'cannot list itself'],
  ['SVCB', '1 foo.example.com. ( mandatory=key123,key123 key123=abc )', 'each key once'],

  ['HTTPS', '0 cdn.example.net alpn=h2', 'takes no parameters'],
  ['HTTPS', '1 alpn=h2', 'the target "alpn=h2" is not a hostname'],
  ['HTTPS', '1 . no-default-alpn', 'needs alpn'],
  ['HTTPS', '1 . alpn="h2, h3"', 'a space around'],
  ['HTTPS', '1 . alpn=h2,,h3', 'an empty protocol'],
  ['HTTPS', `1 . alpn=${'h'.repeat(256)}`, 'over 255 bytes'],
  ['HTTPS', '1 . key1=h2', 'cut short'],
  ['HTTPS', '1 . key3=443', 'must be 2 bytes'],
  ['HTTPS', '1 . key65535', 'key0 to key65534'],
  ['HTTPS', '1 . ipv4hint=::1', '"::1" in ipv4hint is not an IPv4 address'],
  ['HTTPS', '1 . ech=a*b', 'not base64'],
  ['HTTPS', String.raw`1 . key9=\256`, 'the escape'],
  ['HTTPS', `1 . key9=${'a'.repeat(4096)}`, 'it is over 4096 bytes'],
  ['HTTPS', `1 . key9=${'é'.repeat(600)}`, 'with quotes and escapes it is over 4096 bytes'],
  ['MX', 'mail.example.com', 'the preference "mail.example.com" is not a number'],
  ['MX', '10 127.0.0.1', 'not an address'],
  ['MX', '10 .', '"0 ."'],
  ['MX', 10, 'of the form "preference host"'],
  ['SRV', '1 2 65536 a.example', 'the port "65536" is not a number from 0 to 65535'],
  ['SRV', '1 2 3', 'the target is missing'],
  ['CAA', '256 issue ";"', 'from 0 to 255'],
  ['CAA', '0 issue "ca.example.net', 'a quote is not closed'],
  ['CAA', '0 issue “ca.example.net”', 'the issuer is not a domain name'],
  ['CAA', '0 issue ca.example.net; account=1', '4 fields, not 3'],
])('refuses %s value %#, naming the cause', (type, text, cause) => {
  expect(canonicalValue(type, text)).toEqual({ expected: expect.stringContaining(cause) });
});

it('refuses a mangled value, or gives text that gives itself and the same bytes', () => {
  const random = seededRandom(9460);
  const pick = <Item>(items: ArrayLike<Item>) => items[Math.floor(random() * items.length)];
  const seeds = [...SPELLINGS, ...VECTORS.map(([text]) => ['SVCB', text] as const)];
  let accepted = 0;
  for (let round = 0; round < 5000; round++) {
    const [type, seed] = pick(seeds);
    const at = Math.floor(random() * seed.length);
    const text = seed.slice(0, at) + pick('"\\,=. ()019aZé\n\0:;') + seed.slice(at + pick([0, 1, 2]));
    const read = canonicalValue(type, text);
    if ('expected' in read) continue;
    accepted++;
    expect([canonical(type, read.value), hex(type, read.value)], text).toEqual([read.value, hex(type, text)]);
  }
  expect(accepted).toBeGreaterThan(500);
});
