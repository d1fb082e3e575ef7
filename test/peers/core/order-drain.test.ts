import { expect, it } from 'vitest';
import { UP } from '../facts.ts';
import { Stage } from './stage.ts';

const DRAINED = { eligible: false, reason: 'Drained', addresses: UP.addresses };
const ordered = (over) => ({ ...DRAINED, order: { origin: 'eu', over } });

it("hears what lies beneath an order's drain, and believes a stale replica that it has ended", () => {
  const stage = new Stage();
  const { eu, us } = stage.pair(UP);
  for (const said of [ordered('ProbeFailed'), ordered('Healthy')]) {
    us.announce(said);
    stage.clock.advance(100);
    expect(eu.sees('us').standing).toEqual(said);
  }
  us.announce({ ...UP, stale: true });
  stage.clock.advance(100);
  expect(eu.sees('us').standing.eligible).toBe(true);
});
