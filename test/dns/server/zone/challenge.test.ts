import { expect, it } from 'vitest';
import { TYPE } from '../../../../src/dns/wire/constants.ts';
import { toWireName } from '../../../../src/dns/wire/names.ts';
import { alias, authorityWith, fullName, record, serving } from '../../support/authority.ts';

const UP = serving('127.0.1.1');
const ofLength = (length: number) => `${`${'a'.repeat(59)}.`.repeat(3)}${'b'.repeat(length - 198)}`;
const acmeChallengeZone = 'acme.example.org';
const { ask, authority } = authorityWith(
  {
    hosts: {
      '@': UP,
      app: UP,
      down: serving(),
      unknown: { type: 'unknown' },
      cdn: alias('cdn.example.net.'),
      '*.shop': UP,
      'own.shop': UP,
      'deep.corp': UP,
      manual: UP,
      'localtargets-app': UP,
      [ofLength(236)]: UP,
      [ofLength(237)]: UP,
    },
    statics: { '_acme-challenge.manual': [record('TXT', 'token')], fixed: [record('A', '127.0.2.1')] },
  },
  { acmeChallengeZone },
);
const challenge = (host: string) => `_acme-challenge.${fullName(host)}.`;

it.each(['@', 'app', 'down', 'unknown', 'cdn', 'shop', 'own.shop', 'any.shop', 'a.b.shop', ofLength(236)])(
  'hands on the challenge of %s',
  (host) => {
    for (const type of ['TXT', 'A', 'CNAME', 'ANY']) {
      expect(ask(challenge(host), type, { tcp: true }).answers).toEqual([
        `_acme-challenge.${fullName(host)} 30 CNAME ${fullName(host)}.${acmeChallengeZone}`,
      ]);
    }
  },
);

it.each(['missing', 'corp', 'fixed', 'x.own.shop', '*.shop', 'localtargets-app', ofLength(237)])(
  'has no alias for %s',
  (host) => expect(ask(challenge(host), 'TXT').rcode).toBe('NXDOMAIN'),
);

it('gives way to a static record, whatever type is asked for', () => {
  expect(ask(challenge('manual'), 'TXT').values).toEqual(['token']);
  expect(ask(challenge('manual'), 'CNAME')).toMatchObject({ rcode: 'NOERROR', answers: [] });
});

it('goes with its host, and is not there without the setting', () => {
  const own = authorityWith({ hosts: { app: UP } }, { acmeChallengeZone });
  own.authority.names.set(fullName('app'), undefined);
  expect(own.ask(challenge('app'), 'TXT').rcode).toBe('NXDOMAIN');
  expect(authorityWith({ hosts: { app: UP } }).ask(challenge('app'), 'TXT').rcode).toBe('NXDOMAIN');
});

it('is followed to a target in our own zone', () => {
  const target = `${fullName('app')}.acme`;
  const content = { hosts: { app: UP, other: UP }, statics: { [target]: [record('TXT', 'token')] } };
  const own = authorityWith(content, { acmeChallengeZone: fullName('acme') });
  expect(own.ask(challenge('app'), 'TXT').values).toEqual([fullName(target), 'token']);
  expect(own.ask(challenge('other'), 'TXT')).toMatchObject({ rcode: 'NXDOMAIN', values: [expect.any(String)] });
});

it('has a wildcard’s labels only where strangers can vary the name', () => {
  const labels = (host: string) => authority.names.find(toWireName(challenge(host).slice(0, -1)), TYPE.TXT).labels;
  expect(['any.shop', 'shop'].map(labels)).toEqual(['\x01*\x04shop', '\x0f_acme-challenge\x04shop']);
});
