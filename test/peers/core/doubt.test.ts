import { expect, it } from 'vitest';
import { Doubt } from '../../../src/peers/core/doubt.ts';
import { HOST, POLICY, UP } from '../facts.ts';
import { Stage } from './stage.ts';

const secondsUnsure = (stage, { fleet }) => Math.round(stage.timeUntil(() => !fleet.unsure(), 400_000) / 1000);

it.each([
  ['links', 0, (stage) => stage.start('us', ['eu'])],
  ['has no key, and is polled', 0, (stage) => stage.start('us', ['eu'], { linked: false })],
  ['is away', 300, () => {}],
  ['never gets ready', 300, (stage) => stage.start('us', ['eu'], { open: false })],
  ['does not list us', 300, (stage) => stage.start('us', [])],
  ['is another cluster', 300, (stage) => stage.start('za', ['eu'], { name: 'us' })],
])('with a key, and a peer that %s, is unsure for %i s', (_, seconds, startPeer) => {
  const stage = new Stage();
  startPeer(stage);
  const eu = stage.start('eu', ['us']);
  expect(eu.fleet.unsure()).toBe(true);
  expect(secondsUnsure(stage, eu)).toBe(seconds);
  stage.clock.advance(400_000);
  expect(eu.unsure).toEqual([true, false]);
});

it('is never unsure with no key, or with no peer', () => {
  const stage = new Stage();
  const nodes = [stage.start('eu', ['us'], { linked: false }), stage.start('za', [])];
  stage.clock.advance(5000);
  expect(nodes.map(({ unsure }) => unsure)).toEqual([[], []]);
});

it('is not made sure by polls that are answered just before the refusal', () => {
  const stage = new Stage();
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(20_000);
  stage.start('us', []);
  stage.clock.advance(20_000);
  expect(eu.unsure).toEqual([true]);
});

it("knows the peer's hosts by the time it is sure, once the peer lists us", () => {
  const stage = new Stage();
  const us = stage.start('us', []);
  us.announce(UP);
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(60_000);
  us.fleet.setTags(['eu']);
  expect(secondsUnsure(stage, eu)).toBeLessThanOrEqual(2);
  expect(eu.sees('us', HOST).policy).toEqual(POLICY);
});

it.each([1000, 9000, 60_000])('stays unsure while the peer that refused us is away for %i ms to restart', (awayMs) => {
  const stage = new Stage();
  stage.start('us', []);
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(20_000);
  stage.network.remove('us');
  stage.clock.advance(awayMs);
  const us = stage.start('us', ['eu'], { open: false });
  us.announce(UP);
  stage.clock.advance(30_000);
  expect(eu.unsure).toEqual([true]);
  us.fleet.open();
  expect(secondsUnsure(stage, eu)).toBeLessThanOrEqual(1);
  expect(eu.sees('us', HOST).policy).toEqual(POLICY);
});

it.each([
  ['never returns', 280, () => {}],
  ['returns with no key', 10, (stage) => stage.start('us', ['eu'], { linked: false })],
])('after 20 s of refusals by a peer that %s, is unsure for %i s more', (_, seconds, startPeer) => {
  const stage = new Stage();
  stage.start('us', []);
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(20_000);
  stage.network.remove('us');
  startPeer(stage);
  expect(secondsUnsure(stage, eu)).toBeCloseTo(seconds, -0.7);
});

/** The seconds in which a peer that answers polls is in doubt, while most dials go to addresses that are down. */
function secondsInDoubt(hear) {
  const link = { refusedAt: -Infinity, startingAt: -Infinity, failedSince: () => true };
  const doubt = new Doubt(link, 0);
  return [...Array(1000).keys()].filter((second) => {
    hear(link, second);
    doubt.review(second * 1000, false);
    return doubt.unsure;
  });
}

it('is sure 300 s after the first refusal, however far apart the others come', () => {
  const seconds = secondsInDoubt((link, second) => {
    if (second % 20 === 0) link.refusedAt = second * 1000;
  });
  expect([seconds[0], seconds.at(-1)]).toEqual([0, 289]);
});

it('stays unsure while one replica is starting and another is down', () => {
  const seconds = secondsInDoubt((link, second) => {
    if (second % 5 === 0 && second <= 60) link.startingAt = second * 1000;
  });
  expect(seconds).toEqual([...Array(70).keys()]);
});

it('is sure when a relay names the hosts of the peer that refuses us', () => {
  const stage = new Stage();
  stage.start('us', ['za']);
  stage.start('za', ['eu', 'us']);
  stage.network.nodes.get('us').answer = () => undefined;
  expect(secondsUnsure(stage, stage.start('eu', ['us', 'za']))).toBeLessThan(4);
});

it('stays sure while a known peer is silent or restarts, and is unsure anew when it refuses us', () => {
  const stage = new Stage();
  const { eu } = stage.pair(UP);
  stage.network.remove('us');
  stage.clock.advance(400_000);
  const us = stage.start('us', ['eu'], { open: false });
  stage.clock.advance(10_000);
  expect(eu.unsure).toEqual([true, false]);
  us.fleet.setTags([]);
  stage.timeUntil(() => eu.fleet.unsure());
  expect(secondsUnsure(stage, eu)).toBe(300);
});

it('is sure once the peer in doubt is no longer one', () => {
  const { fleet, unsure } = new Stage().start('eu', ['us']);
  fleet.setTags([]);
  expect(unsure).toEqual([true, false]);
});
