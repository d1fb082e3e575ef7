import { expect, it } from 'vitest';
import { k8gbAnnotations } from '../../../local-playground/lab/objects.ts';
import { parseAnnotations } from '../../../src/core/policy/parse.ts';
import { BatchReader, packBatch } from '../../../src/peers/core/batch.ts';
import { decodeNotice, encode } from '../../../src/peers/core/protocol.ts';
import { PolicyWording } from '../../../src/peers/core/wording.ts';
import { ZONES } from '../../simulation/site.ts';
import { HOST, healthy, POLICY, UP } from '../facts.ts';

function carry(entries, reader = new BatchReader(ZONES)) {
  const facts = new Map(entries);
  const wording = new PolicyWording(2, (frame) => {
    const { number, policy } = decodeNotice(frame);
    reader.define(number, policy, frame.length);
  });
  const batch = packBatch('us', new Set(facts.keys()), { complete: true, facts }, wording);
  return reader.unpack(decodeNotice(encode(batch)));
}

it.each([
  { strategy: 'failover', 'primary-geotag': 'eu-west-1,us', 'failback-delay-seconds': '3600' },
  { strategy: 'roundRobin', weights: 'eu-west-1:0,us:1000', 'weight-mode': 'order', 'dns-ttl-seconds': '86400' },
  { strategy: 'geoip', 'when-all-down': 'all', 'dns-ttl-seconds': '1' },
  { strategy: 'roundRobin', fallback: '2001:DB8::1, 192.0.2.9, 192.0.2.10' },
  { strategy: 'roundRobin', fallback: 'Sorry.example.org.' },
  { strategy: 'roundRobin', probe: 'tcp:5432', 'probe-interval-seconds': '3600', 'probe-timeout-seconds': '60' },
  { strategy: 'roundRobin', probe: `https:443/${'x'.repeat(1000)}?a=b`, 'probe-rise': '100', 'probe-fall': '1' },
  { strategy: 'failover', 'primary-geotag': 'eu+za,us', weights: 'eu:1,za:2', 'weight-by': 'ready-endpoints' },
  { strategy: 'nearest', 'weight-mode': 'sticky', external: 'old=lb.example.net,127.0.9.1' },
  { strategy: 'geoip', 'geo-map': 'country:DE,AT=eu,stop; 2001:db8::/32=us+za; *=us' },
])('carries unchanged the Policy of annotations %#', (annotations) => {
  const { policy } = parseAnnotations(k8gbAnnotations(annotations), []).config;
  expect(carry([[HOST, { policy, standing: UP }]]).changes.get(HOST)).toStrictEqual({ policy, standing: UP });
});

it('shares equal Policies across batches', () => {
  const reader = new BatchReader(ZONES);
  const [one, other] = [1, 2].map(() => carry([[HOST, { policy: { ...POLICY } }]], reader).changes.get(HOST).policy);
  expect(one).toBe(other);
});

it('refuses Policies that are numbered out of turn, or without end', () => {
  const reader = new BatchReader(ZONES);
  expect(() => reader.define(1, POLICY, 100)).toThrow('out of turn');
  for (let number = 0; number < 16; number++) reader.define(number, POLICY, 2 ** 20);
  expect(() => reader.define(16, POLICY, 100)).toThrow('too many');
  expect(() => reader.define(0, POLICY, 100)).not.toThrow();
});

it('lets a peer speak only for hosts in our zones', () => {
  const ours = ['cloud.example.com', '*.cloud.example.com', HOST];
  const others = [
    'notcloud.example.com',
    'cloud.example.com.evil.test',
    'localtargets-app.cloud.example.com',
    'App.cloud.example.com',
    'a b.cloud.example.com',
    `${'a'.repeat(64)}.cloud.example.com`,
  ];
  const { changes } = carry([...others, ...ours].map((host) => [host, { policy: POLICY, standing: UP }]));
  expect([...changes.keys()]).toEqual(ours);
});

it.each([
  ['standing', healthy('lb.example.net')],
  ['standing', healthy('2001:DB8::1')],
  ['standing', healthy()],
  ['standing', healthy(...Array.from({ length: 257 }, (_, index) => `2001:db8::${index + 1}`))],
  ['standing', { ...UP, eligible: 'yes' }],
  ['policy', { ...POLICY, ttl: -1 }],
  ['policy', {}],
])('leaves out a bad %s, and nothing else (%#)', (part, value) => {
  const good = { policy: POLICY, standing: UP };
  const other = 'other.cloud.example.com';
  const { changes, unreadable } = carry([
    [HOST, { ...good, [part]: value }],
    [other, good],
  ]);
  expect(Object.fromEntries(changes)).toEqual({ [HOST]: { ...good, [part]: undefined }, [other]: good });
  expect(unreadable).toEqual([HOST]);
});
