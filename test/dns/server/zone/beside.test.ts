// Static records of the types that a route does not give, at names that a route serves.
import { describe, expect, it } from 'vitest';
import { TYPE } from '../../../../src/dns/wire/constants.ts';
import { alias, authorityWith, record, serving } from '../../support/authority.ts';

describe.each([
  ['CAA', '0 issue "ca.example.net"'],
  ['MX', '10 mail.example.com.'],
  ['SRV', '1 2 3 sip.example.com.'],
  ['HTTPS', '1 . alpn="h2"'],
  ['SVCB', '0 svc.example.com.'],
] as const)('%s', (type, value) => {
  const names = ['@', 'up', 'down', 'unknown', 'sorry', 'blog.shop', '*.docs', 'alone'];
  const { ask } = authorityWith({
    hosts: {
      up: serving('127.0.1.1'),
      down: serving(),
      unknown: { type: 'unknown' },
      sorry: alias('sorry.example.net.'),
      '*.shop': serving('127.0.1.2'),
      '*': serving('127.0.1.3'),
    },
    statics: Object.fromEntries(names.map((name) => [name, [record(type, value)]])),
  });
  const ttls = (name: string, asked: number) => ask(name, asked).answers.map((line) => line.split(' ')[1]);

  it.each(['@', 'up', 'down', 'unknown', 'blog.shop', 'x.docs'])('is served at %s', (name) => {
    expect(ttls(name, TYPE[type])).toEqual(['60']);
  });

  it('hides no wildcard route, and reaches none of its other names', () => {
    const addresses = ['blog.shop', 'x.blog.shop', 'x.docs', 'alone'].flatMap((name) => ask(name).values);
    expect(addresses).toEqual(['127.0.1.2', '127.0.1.2', '127.0.1.3', '127.0.1.3']);
    expect(ttls('other.shop', TYPE[type])).toEqual([]);
  });

  it('answers ANY where there is no address', () => expect(ttls('down', TYPE.ANY)).toEqual(['60']));

  it('gives way to a CNAME', () => expect(ask('sorry', TYPE[type]).values).toEqual(['sorry.example.net']));
});
