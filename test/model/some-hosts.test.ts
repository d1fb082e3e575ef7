import { expect, it } from 'vitest';
import { tallyOf } from '../../src/model/some-hosts.ts';

const hosts = [...'abcdefghijklm'].map((letter) => `${letter}.example.com`);

it.each([
  ['by name', hosts],
  ['backwards', hosts.toReversed()],
  ['mixed', hosts.map((_, at) => hosts[(at * 5 + 7) % hosts.length])],
])('counts all hosts and names the first ten by name, when they come %s', (_, met) => {
  expect(tallyOf(met)).toEqual({ count: 13, hosts: hosts.slice(0, 10) });
});
