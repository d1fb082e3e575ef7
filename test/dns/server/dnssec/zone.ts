import type { Answer } from '../../../../src/model/decision.ts';
import { alias, type Content, clusters, manyAddresses, record, serving } from '../../support/authority.ts';

const members = clusters({ eu: ['127.0.1.9', '127.0.1.2', '2001:db8::1'], us: ['127.0.2.1', '127.0.1.2'] });
const weighted = (mode: 'draw' | 'order' | 'sticky'): Answer => ({
  type: 'steered',
  clusters: members.map((member) => ({ ...member, weight: 1 })),
  ranking: { by: 'tiers', tiers: [['eu', 'us']] },
  mode,
});

export const CONTENT: Content = {
  hosts: {
    app: { type: 'clusters', clusters: members },
    draw: weighted('draw'),
    order: weighted('order'),
    sticky: weighted('sticky'),
    down: serving(),
    '*.wild': serving('127.0.1.1'),
    one: alias('two'),
    two: alias('app'),
    dangling: alias('gone.away'),
    outward: alias('elsewhere.example.net.'),
    large: serving(...manyAddresses(200).reverse()),
  },
  statics: {
    static: [
      record('TXT', 'longer text', 'b', 'Aa'),
      record('MX', '20 b.example.net', '10 mail.cloud.example.com'),
      record('SRV', '1 2 443 app.cloud.example.com'),
      record('CAA', '0 issue "Example.net"'),
      record('HTTPS', '1 . alpn=h2'),
      record('SVCB', '0 app.cloud.example.com'),
    ],
  },
};
export const ACME = { acmeChallengeZone: 'acme.example.net' };

const DENIAL = (name: string) => ['@ SOA', `${name} NSEC`];

/** The name and type asked for, and the sets of the answer and of the authority section. */
export const SHAPES: [string, string | number, string[], string[]][] = [
  ...['app', 'draw', 'order', 'sticky', 'a.b.wild', '*.wild', 'large'].map((name): (typeof SHAPES)[number] => [
    name,
    'A',
    [`${name} A`],
    [],
  ]),
  ...['SOA', 'NS', 'DNSKEY', 'CDS', 'CDNSKEY'].map((type): (typeof SHAPES)[number] => ['@', type, [`@ ${type}`], []]),
  ...['TXT', 'MX', 'SRV', 'CAA'].map((type): (typeof SHAPES)[number] => ['static', type, [`static ${type}`], []]),
  ['static', 64, ['static UNKNOWN_64'], []],
  ['static', 65, ['static UNKNOWN_65'], []],
  ['app', 'AAAA', ['app AAAA'], []],
  ['app', 'ANY', ['app A'], []],
  ['one', 'A', ['one CNAME', 'two CNAME', 'app A'], []],
  ['one', 'CNAME', ['one CNAME'], []],
  ['one', 'TXT', ['one CNAME', 'two CNAME'], DENIAL('app')],
  ['dangling', 'A', ['dangling CNAME'], DENIAL('gone.away')],
  ['outward', 'CNAME', ['outward CNAME'], []],
  ['_acme-challenge.app', 'CNAME', ['_acme-challenge.app CNAME'], []],
  ['_acme-challenge.x.wild', 'CNAME', ['_acme-challenge.x.wild CNAME'], []],
  ['down', 'A', [], DENIAL('down')],
  ['down', 'ANY', [], DENIAL('down')],
  ['wild', 'A', [], DENIAL('wild')],
  ['x.wild', 'AAAA', [], DENIAL('x.wild')],
  ['app', 'DS', [], DENIAL('app')],
  ['app', 'DNSKEY', [], DENIAL('app')],
  ['@', 'A', [], DENIAL('@')],
  ['no.such', 'A', [], DENIAL('no.such')],
  ['*.none', 'A', [], DENIAL('*.none')],
  ...['app', '@', 'one', 'no.such'].map((name): (typeof SHAPES)[number] => [name, 'NSEC', [`${name} NSEC`], []]),
];

/** The labels of a name under the zone that takes `size` bytes, with `first` as its first. */
export function longName(first: string, size: number): string[] {
  const left = size - (first.length + 1) - 19 - 2 * 64;
  const filler = left > 64 ? ['f'.repeat(63), 'f'.repeat(left - 65)] : ['f'.repeat(left - 1)];
  return [first, ...filler, 'g'.repeat(63), 'h'.repeat(63), 'cloud', 'example', 'com'];
}
