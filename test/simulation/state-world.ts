import { Random } from './random.ts';
import { StateInvariants } from './state-invariants.ts';
import { drawFleet, drawSteps, STATE_FAULTS } from './state-plan.ts';
import { World } from './world.ts';

/** Starting a fleet costs more than a history, so this many consecutive seeds are played on one. */
export const SEEDS_PER_FLEET = 20;
const CHECK_MS = 200;

export const fleetOf = (seed) => drawFleet(new Random(Math.ceil(seed / SEEDS_PER_FLEET)));

/**
 * Plays the histories of one fleet, from its first up to the seed `last`, and yields each. A history ends with the fleet
 * healed and at rest. After one that fails, the fleet is started afresh.
 */
export async function* playFleet(last, sabotage = {}) {
  let world;
  for (let seed = last - ((last - 1) % SEEDS_PER_FLEET); seed <= last; seed++) {
    world ??= new StateWorld(seed, { plan: fleetOf(seed), sabotage, Checks: StateInvariants });
    const history = await world.playSteps(drawSteps(new Random(~seed), world.plan));
    if (Object.keys(history.violations).length > 0) world = undefined;
    yield { seed, ...history };
  }
}

class StateWorld extends World {
  #broken = false;

  async playSteps(steps) {
    const startedAt = this.clock.now();
    const told = [];
    this.invariants.begin();
    try {
      if (startedAt === 0) for (const site of this.sites) this.later(this.random.between(0, 300), () => site.start());
      for (const step of steps) {
        if (step.once) await this.#pass(step.patienceMs, step.once);
        await this.#pass(step.waitMs);
        if (this.#broken) break;
        told.push([this.clock.now(), step]);
        this.invariants.beforeStep(step);
        if (step.fault !== 'nothing') this.happen(() => STATE_FAULTS[step.fault](this, this.site(step.tag), step));
      }
      if (!this.#broken) this.invariants.checkRest();
    } catch (error) {
      this.invariants.violations.threw = error.stack;
    }
    const { violations, checks } = this.invariants;
    const story = () => [JSON.stringify(this.plan), ...told.map(([at, step]) => `${at} ms: ${JSON.stringify(step)}`)];
    return { violations, checks, story, lastedMs: this.clock.now() - startedAt };
  }

  // Answers are looked at whenever one changes, and also now and then, since an answer can be wrong by not changing.
  async #pass(ms, condition) {
    for (let left = ms; left > 0 && !this.#broken; left -= CHECK_MS) {
      if (condition && !this.busy && this.invariants.reached(condition)) return;
      await this.clock.advance(Math.min(left, CHECK_MS));
      this.invariants.check();
      this.#broken = this.invariants.failed;
    }
  }
}
