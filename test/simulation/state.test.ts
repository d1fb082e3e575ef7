// Short histories of applications with state. `make simulate` plays many more of them, and any one again.
import { describe, expect, it } from 'vitest';
import { STATE_INVARIANTS } from './state-invariants.ts';
import { BROKEN_STATE_RULES } from './state-sabotage.ts';
import { fleetOf, playFleet, SEEDS_PER_FLEET } from './state-world.ts';

const FLEETS = 8;
/** How many fleets a broken rule may survive. */
const TRIES = 10;
const SLOW = { timeout: 600_000 };

it(`every invariant holds in ${FLEETS * SEEDS_PER_FLEET} histories, which have what they are about`, SLOW, async () => {
  const happened = new Set();
  for (let fleet = 1; fleet <= FLEETS; fleet++) {
    for await (const { seed, violations, checks } of playFleet(fleet * SEEDS_PER_FLEET)) {
      expect(violations, `make simulate ARGS='--first ${seed} --count 1'`).toEqual({});
      for (const [name, did] of Object.entries(checks)) if (did) happened.add(name);
    }
  }
  expect(happened).toEqual(new Set(['moved', 'hold', 'lostLease', 'movedGroup']));
});

it.each([
  [361, 'one host of a group is held, and the hold on the other is late'],
  [69_771, 'a group leaves a cluster for a hold on only one of its hosts'],
  [366_914, "a cluster recovers before its taker's hold has reached it"],
  [409_383, 'a cluster fails just after it has voided a hold'],
  [439_199, 'a site with the whole group returns between two dials'],
  [559_654, 'a held cluster fails again, unseen by the cluster that took over'],
  [758_956, 'a link is still down when the network has been mended'],
])('every invariant holds in history %i, where %s', SLOW, async (seed) => {
  for await (const { violations } of playFleet(seed)) expect(violations).toEqual({});
});

async function seedThatBreaks({ invariant, where, sabotage }) {
  for (let last = SEEDS_PER_FLEET, tried = 0; tried < TRIES; last += SEEDS_PER_FLEET) {
    if (!where(fleetOf(last))) continue;
    tried++;
    for await (const { seed, violations } of playFleet(last, sabotage)) if (violations[invariant]) return seed;
  }
  return expect.fail(`no history broke "${STATE_INVARIANTS[invariant]}"`);
}

describe('an invariant fails when its rule is broken on purpose', () => {
  it.each(BROKEN_STATE_RULES)('$invariant, when $rule', SLOW, async (broken) => {
    const undo = broken.patch?.();
    const caught = await seedThatBreaks(broken).finally(undo);
    for await (const { violations } of playFleet(caught)) expect(violations).toEqual({});
  });

  it('for each of them', () => {
    const broken = BROKEN_STATE_RULES.map(({ invariant }) => invariant);
    expect(new Set(broken)).toEqual(new Set(Object.keys(STATE_INVARIANTS)));
  });
});
