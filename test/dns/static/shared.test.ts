import { expect, it } from 'vitest';
import { TYPE } from '../../../src/dns/wire/constants.ts';
import { sharedName } from '../../../src/model/shared-records.ts';
import { fullName } from '../support/authority.ts';
import { entry, sharingSite, staticEndpoint } from './sharing-site.ts';

const sharing = (...entries) => sharingSite(staticEndpoint('one', entries));
const told = (name, ...entries) => [
  fullName(name),
  sharedName(entries.map(([recordType, ...targets]) => ({ recordType, recordTTL: 30, targets }))),
];

/** A site with its own entries, which hears the peers in the order given. */
function joined(own, peers) {
  const site = sharingSite(staticEndpoint('own', own, false));
  for (const [tag, entries] of Object.entries(peers))
    site.records.setPeer(tag, sharing(...entries).records.lines(), []);
  return site;
}

it('adds up TXT records under the lowest TTL', () => {
  const { ask } = joined([entry('x', 'TXT', 'ours')], {
    za: [{ ...entry('x', 'TXT', 'za', 'ours'), recordTTL: 5 }],
    eu: [entry('x', 'TXT', 'eu')],
  });
  expect(ask('x', 'TXT').answers).toEqual(['eu', 'ours', 'za'].map((text) => `${fullName('x')} 5 TXT ${text}`));
});

it('takes each other type from this cluster, or else from the lowest tag', () => {
  const { ask, remove, records } = joined([entry('x', 'A', '127.0.0.9')], {
    za: [entry('x', 'A', '127.0.0.3'), entry('x', 'AAAA', '::3')],
    eu: [entry('x', 'A', '127.0.0.1')],
  });
  expect([ask('x').values, ask('x', 'AAAA').values]).toEqual([['127.0.0.9'], ['::3']]);
  remove('own');
  expect(ask('x').values).toEqual(['127.0.0.1']);
  records.setPeer('eu', new Map(), []);
  expect(ask('x').values).toEqual(['127.0.0.3']);
});

it('lets the first cluster with a record decide whether the name is an alias', () => {
  const [alias, text] = [entry('x', 'CNAME', 'cdn.example.net'), entry('x', 'TXT', 'text')];
  const values = (own, peers) => joined(own, peers).ask('x', 'TXT').values;
  expect(values([alias], { eu: [text] })).toEqual(['cdn.example.net']);
  expect(values([text], { eu: [alias] })).toEqual(['text']);
  expect(values([], { za: [text], eu: [alias] })).toEqual(['cdn.example.net']);
  expect(values([], { za: [alias], eu: [text] })).toEqual(['text']);
});

it('answers with the same text as the cluster that shares it', () => {
  const quoted = entry('x', 'TXT', '"\\"kept\\""');
  expect([sharing(quoted), joined([], { eu: [quoted] })].map(({ ask }) => ask('x', 'TXT').values)).toEqual([
    ['"kept"'],
    ['"kept"'],
  ]);
});

it.each([
  ['CAA', '0 issue "ca.example.net"'],
  ['MX', '10 Mail.example.com.'],
  ['SRV', '10 5 5060 sip.example.com'],
  ['HTTPS', '1 . port=8443 alpn=h2,h3'],
  ['SVCB', '0 cdn.example.net'],
])('reads a peer’s %s record as it would its own', (type, target) => {
  const written = entry('x', type, target);
  const [own, shared] = [joined([written], {}), joined([], { eu: [written] })].map(
    ({ ask }) => ask('x', TYPE[type]).answers,
  );
  expect([own.length, shared]).toEqual([1, own]);
});

it('offers only what is labelled, valid and served here, and nothing of a peer', () => {
  const { records } = sharingSite(
    staticEndpoint('a', [entry('both', 'TXT', 'private'), entry('taken', 'A', '127.0.0.1')], false),
    staticEndpoint('b', [
      entry('both', 'TXT', 'public'),
      entry('taken', 'CNAME', 'a.example.net'),
      entry('x', 'A', 'x'),
    ]),
  );
  records.setPeer('eu', new Map([told('theirs', ['TXT', 'text'])]), []);
  expect([...records.lines()]).toMatchObject([told('both', ['TXT', 'public'])]);
});

it('checks a peer’s records as its own, says so once, and skips a type of a later release', () => {
  const { ask, lines, records } = sharingSite();
  const names = new Map([
    told('x.example.org.', ['TXT', 'text']),
    told('localtargets-app', ['A', '127.0.0.1']),
    told('x', ['A', 'nonsense'], ['TXT', 'good']),
    told('later', ['LATER', 'anything'], ['TXT', 'good']),
  ]);
  records.setPeer('eu', names, []);
  records.setPeer('eu', names, []);
  expect([ask('x').values, ask('x', 'TXT').values, ask('later', 'TXT').values]).toEqual([[], ['good'], ['good']]);
  expect(lines).toMatchObject(
    ['is outside', 'reserved', 'not an IPv4 address'].map((cause) => ({
      reason: 'SharedRecordRefused',
      msg: expect.stringMatching(`that eu shares .*${cause}`),
    })),
  );
});

it('leaves a route’s host its addresses', () => {
  const site = sharingSite();
  const app = told('app', ['A', '127.0.0.66'], ['TXT', 'beside']);
  site.records.setPeer('eu', new Map([app]), []);
  expect(site.ask('app').values).toEqual(['127.0.0.66']);
  site.names.set(fullName('app'), { ttl: 30, answer: { type: 'unknown' } });
  expect([site.ask('app').rcode, site.ask('app', 'TXT').values]).toEqual(['SERVFAIL', ['beside']]);
  site.records.setPeer('eu', new Map([told('app', ['CNAME', 'cdn.example.net'])]), []);
  expect(site.ask('app').rcode).toBe('SERVFAIL');
});

it('names what is over a limit, shares the oldest, and still serves the rest itself', () => {
  const text = (letter) => letter.repeat(4000);
  const many = Array.from({ length: 1100 }, (_, at) => entry(`n${at}`, 'TXT', text('n')));
  const { ask, lines, records } = sharingSite(
    staticEndpoint('new', many, true, { creationTimestamp: '2030-01-02T00:00:00Z' }),
    staticEndpoint('old', [entry('z', 'TXT', text('z')), entry('big', 'TXT', ...[...'abcde'].map(text))], true, {
      creationTimestamp: '2030-01-01T00:00:00Z',
    }),
  );
  expect(['z', 'big', 'n0', 'n999'].map((name) => records.lines().has(fullName(name)))).toEqual([
    true,
    false,
    true,
    false,
  ]);
  expect(ask('n999').rcode).toBe('NOERROR');
  expect(lines).toMatchObject([
    { reason: 'StaticRecordNotShared', msg: expect.stringMatching(/^the records of big\..* over 16384 characters/) },
    { reason: 'StaticRecordNotShared', msg: expect.stringContaining(`${1101 - records.lines().size} names are not`) },
  ]);
});
