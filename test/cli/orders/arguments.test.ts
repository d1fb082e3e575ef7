import { expect, it } from 'vitest';
import { readReason, readSpan, readSubject } from '../../../src/cli/orders/arguments.ts';
import { meantSubject } from '../../../src/cli/orders/checks.ts';

it.each([
  [undefined, 'all'],
  [' App.Example.com. ', 'host/app.example.com'],
  ['https://app.example.com:8443/cart?x', 'host/app.example.com'],
  ['host/app.example.com', 'host/app.example.com'],
  ['*.example.com', 'host/*.example.com'],
  ['ing/web', 'Ingress/shop/web'],
  ['ingress.networking.k8s.io/web.v2', 'Ingress/shop/web.v2'],
  ['HTTPRoute/blog/web', 'HTTPRoute/blog/web'],
  ['ns/blog', 'namespace/blog'],
  ['Namespace/blog', 'namespace/blog'],
  ['group/db', 'group/shop/db'],
  ['group/blog/db', 'group/blog/db'],
])('reads the subject %j', (typed, subject) => {
  expect(readSubject(typed, 'shop').subject).toBe(subject);
});

it.each(['', 'app', 'all', 'eu:90', 'namespace/a/b', 'host/app', 'a.example.com,b.example.com'])(
  'refuses the subject %j',
  (typed) => expect(() => readSubject(typed, 'shop')).toThrow(/is not a route such as/),
);

it('reads times with their units, and no others', () => {
  const read = (typed) => readSpan('--for', typed) / 1000;
  expect(['90s', '1h30m', '1.5H', '2 hours', '10 min', '1d'].map(read)).toEqual([90, 5400, 5400, 7200, 600, 86_400]);
  for (const typed of ['', '30', '0s', '-1h', '500ms', '1 month', '1h30', '366d']) {
    expect(() => read(typed), typed).toThrow(/--for takes a time/);
  }
});

it('refuses a reason that would be cut', () => {
  expect(readReason('x'.repeat(200))).toHaveLength(200);
  expect(() => readReason('x'.repeat(201))).toThrow(/201 characters/);
});

it('suggests only a subject that is close', () => {
  const known = ['host/shop.example.com', 'Ingress/shop/web', 'namespace/shop'];
  const typed = ['host/shpo.example.com', 'Ingress/default/web', 'namespace/shops', 'host/mail.example.com'];
  expect(typed.map((subject) => meantSubject(subject, known))).toEqual([...known, undefined]);
});
