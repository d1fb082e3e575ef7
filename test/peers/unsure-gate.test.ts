import { expect, it } from 'vitest';
import { UnsureGate } from '../../src/peers/unsure-gate.ts';
import { FakeClock } from '../support/fake-clock.ts';

function awaiting(...hosts) {
  const clock = new FakeClock();
  const reported = [];
  const gate = new UnsureGate(clock, (unsure) => reported.push(unsure));
  gate.set(true);
  gate.set(false, hosts);
  return { clock, gate, reported };
}

it('is sure once every new host is followed', () => {
  const { clock, gate, reported } = awaiting('a', 'b');
  gate.followed('a');
  clock.advance(1000);
  gate.followed('b');
  expect(reported).toEqual([true]);
  clock.advance(0);
  expect(reported).toEqual([true, false]);
});

it('gives up after 10 s in which no host was followed', () => {
  const { clock, gate, reported } = awaiting('a', 'b', 'c');
  for (const host of ['a', 'b']) {
    clock.advance(9000);
    gate.followed(host);
  }
  clock.advance(9000);
  expect(reported).toEqual([true]);
  clock.advance(1000);
  expect(reported).toEqual([true, false]);
});

it('stays unsure when the doubt returns meanwhile', () => {
  const { clock, gate, reported } = awaiting('a');
  gate.set(true);
  gate.followed('a');
  clock.advance(20_000);
  expect(reported).toEqual([true]);
});
