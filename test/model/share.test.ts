import fc from 'fast-check';
import { expect, it } from 'vitest';
import { sameJson } from '../../src/model/collections.ts';
import { shareParts } from '../../src/model/share.ts';

it('holds equal parts once, at any depth', () => {
  const known = { labels: { app: 'shop' }, rules: [{ host: 'a', port: { number: 80 } }] };
  const next = { labels: { app: 'shop' }, rules: [{ host: 'b', port: { number: 80 } }] };
  expect(shareParts(next, known)).toBe(false);
  expect(next.labels).toBe(known.labels);
  expect(next.rules[0].port).toBe(known.rules[0].port);
  expect(next.rules[0].host).toBe('b');
});

it('changes the value of neither, and tells whether they are equal', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, '0', ''),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('0', 'a', 'length', '__proto__'), tie('value'), { maxKeys: 2 }),
    ),
  }));
  const text = value.map((each) => JSON.stringify(each));
  const property = fc.property(text, text, (one, other) => {
    const [next, known] = [JSON.parse(one), JSON.parse(other)];
    expect(shareParts(next, known)).toBe(sameJson(JSON.parse(one), JSON.parse(other)));
    expect([sameJson(next, JSON.parse(one)), JSON.stringify(known)]).toEqual([true, other]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
