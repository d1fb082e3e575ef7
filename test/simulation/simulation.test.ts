// The real Reconciler, peer logic and probe scheduler, in 2 to 5 clusters, on a simulated clock and network.
//
//   SIMULATION_HISTORIES=10000 npx vitest run test/simulation    a longer run
//   SIMULATION_SEED=469 npx vitest run test/simulation           one history again; with both, a run from that seed on
//
// To add a fault, say what it does in faults.ts and when it is drawn in steps.ts. What is then true goes in truth.ts,
// what must hold in invariants.ts, and a way to make that fail in sabotage.ts.
import { beforeAll, describe, expect, it } from 'vitest';
import { importReleased } from '../../local-playground/lab/release.ts';
import { describeWith } from '../support/requires.ts';
import { loadRelease } from './core.ts';
import { INVARIANTS } from './invariants.ts';
import { ORDER_INVARIANTS } from './order-invariants.ts';
import { BLAMING_PEERS, BROKEN_ORDER_RULES, BROKEN_RULES, FAULTS_OF_THE_RELEASE } from './sabotage.ts';
import { shrink } from './shrink.ts';
import { planOf, playHistory } from './world.ts';

const BATCH = 100;
const DEFAULT_COUNT = 80;
/** Of the histories, this share is played again with peers of the released version. */
const WITH_RELEASE = 0.2;
/** So many more histories, as a share, are played with orders. */
const WITH_ORDERS = 0.3;
/** How many histories a broken rule may survive. */
const TRIES = 200;
const SLOW = { timeout: 600_000 };
const first = Number(process.env.SIMULATION_SEED ?? 1);
const count = Number(process.env.SIMULATION_HISTORIES ?? (process.env.SIMULATION_SEED ? 1 : DEFAULT_COUNT));

function itHolds(histories, options) {
  const batches = Array.from({ length: Math.ceil(histories / BATCH) }, (_, index) => [
    first + index * BATCH,
    first + Math.min(histories, (index + 1) * BATCH) - 1,
  ]);
  it.each(batches)('in histories %i to %i', SLOW, async (from, to) => {
    for (let seed = from; seed <= to; seed++) {
      const [broken] = Object.keys((await playHistory(seed, options)).violations);
      const { violations = {}, story = [] } = broken ? await shrink(seed, options, broken) : {};
      expect(violations, [`SIMULATION_SEED=${seed}`, ...story, ''].join('\n')).toEqual({});
    }
  });
}

async function seedThatBreaks(invariant, options, where = () => true) {
  for (let seed = 1, tried = 0; tried < TRIES && seed < 100 * TRIES; seed++) {
    if (!where(planOf(seed, { orders: options.orders }))) continue;
    tried++;
    if ((await playHistory(seed, { ...options, until: invariant })).violations[invariant]) return seed;
  }
  return expect.fail(`no history broke "${INVARIANTS[invariant] ?? ORDER_INVARIANTS[invariant]}"`);
}

describe('every invariant holds', () => itHolds(count, {}));

describeWith(['release'], 'the released version', () => {
  const options = {};
  beforeAll(async () => {
    options.older = await loadRelease((path) => importReleased(`${path}.js`));
  });

  describe("breaks no invariant as a peer of today's", () => itHolds(Math.ceil(count * WITH_RELEASE), options));

  it.each(FAULTS_OF_THE_RELEASE)('is caught by $invariant, when $fault', SLOW, async ({ invariant, where }) => {
    const caught = await seedThatBreaks(invariant, { current: options.older, sabotage: BLAMING_PEERS }, where);
    expect((await playHistory(caught)).violations).toEqual({});
  });
});

it('gives the same history for the same seed', async () => {
  const frames = [[], []];
  const play = (sent) => playHistory(2, { sabotage: { frame: (text) => sent.push(text) && text } });
  expect(await play(frames[0])).toEqual(await play(frames[1]));
  expect(frames[0].length).toBeGreaterThan(100);
  expect(frames[0]).toEqual(frames[1]);
});

it('shrinks a failure to the steps that cause it', SLOW, async () => {
  const [{ invariant, sabotage }] = BROKEN_RULES;
  const where = ({ steps, newcomer }) => !newcomer && steps.length > 5 && !steps.some(({ harmless }) => harmless);
  const seed = await seedThatBreaks(invariant, { sabotage }, where);
  const { violations, plan } = await shrink(seed, { sabotage }, invariant);
  expect(violations).toHaveProperty(invariant);
  expect(plan.steps.map(({ fault }) => fault)).toEqual(['backend', 'mendAll']);
});

describe('an invariant fails when its rule is broken on purpose', () => {
  it.each(BROKEN_RULES)('$invariant, when $rule', SLOW, async ({ invariant, sabotage, patch, where }) => {
    const undo = patch?.();
    const caught = await seedThatBreaks(invariant, { sabotage }, where).finally(undo);
    expect((await playHistory(caught)).violations).toEqual({});
  });

  it('for each of them', () => {
    expect(new Set(BROKEN_RULES.map(({ invariant }) => invariant))).toEqual(new Set(Object.keys(INVARIANTS)));
  });
});

describe('with orders', () => {
  const orders = true;
  describe('every invariant holds', () => itHolds(Math.ceil(count * WITH_ORDERS), { orders }));

  it.each(BROKEN_ORDER_RULES)('$invariant fails when $rule', SLOW, async ({ invariant, sabotage, patch, where }) => {
    const undo = patch?.();
    const caught = await seedThatBreaks(invariant, { orders, sabotage }, where).finally(undo);
    expect((await playHistory(caught, { orders })).violations).toEqual({});
  });

  it('each invariant has a rule that is broken on purpose', () => {
    const broken = BROKEN_ORDER_RULES.map(({ invariant }) => invariant);
    expect(new Set(broken)).toEqual(new Set(Object.keys(ORDER_INVARIANTS)));
  });
});
