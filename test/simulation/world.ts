import { CURRENT } from './core.ts';
import { COMPOUND_FAULTS, FAULTS } from './faults.ts';
import { Invariants } from './invariants.ts';
import { Network } from './network.ts';
import { OrderInvariants } from './order-invariants.ts';
import { drawOrderPlan, ORDER_FAULTS } from './order-plan.ts';
import { drawPlan } from './plan.ts';
import { Random } from './random.ts';
import { Site } from './site.ts';
import { Timeline } from './timeline.ts';

const WARM_UP_MS = 2500;
const CHECK_MS = 500;
const ALL_FAULTS = { ...FAULTS, ...ORDER_FAULTS };

/**
 * Plays one history.
 *
 * - `older` is the core of an earlier version, which some replicas then run. `current` replaces today's.
 * - With `orders`, it is one of the histories in order-plan.ts, whose `sabotage` may have `book(book)`, `view`,
 *   `timers` and `version(now)` too.
 * - `plan` replaces the seed's own.
 * - `sabotage` is `{ fleet?(fleet), options?(fleetOptions), frame?(text) }`. It breaks a rule from outside the product.
 * - Time stops once the invariant `until` has failed.
 */
export async function playHistory(seed, options = {}) {
  const world = new World(seed, options);
  await world.play();
  const { violations, checks } = world.invariants;
  return { violations, checks, plan: world.plan, story: world.story };
}

export function planOf(seed, { older, orders } = {}) {
  return orders ? drawOrderPlan(new Random(seed)) : drawPlan(new Random(seed), older !== undefined);
}

export class World {
  clock = new Timeline();
  story = [];
  #until;
  #sites;
  #applications;
  /** When the last of the faults that end by themselves does so. */
  #busyUntil = 0;

  constructor(
    seed,
    { older, orders, current = CURRENT, plan = planOf(seed, { older, orders }), sabotage = {}, until, Checks },
  ) {
    Object.assign(this, { older, current, plan, sabotage });
    this.#until = until;
    this.random = new Random(-seed);
    this.network = new Network(this.clock, this.random);
    this.network.loss = plan.pollLoss;
    if (sabotage.frame) this.network.tamper = sabotage.frame;
    this.sites = plan.sites.map((site) => new Site(this, site));
    this.#sites = new Map(this.sites.map((site) => [site.tag, site]));
    this.#applications = new Map(plan.applications.flatMap((each) => each.hosts.map((host) => [host, each])));
    this.invariants = new (Checks ?? (plan.orders ? OrderInvariants : Invariants))(this);
  }

  site(tag) {
    return this.#sites.get(tag);
  }

  applicationOf(host) {
    return this.#applications.get(host);
  }

  async play() {
    const { steps, ...setting } = this.plan;
    this.story.push(JSON.stringify(setting, (key, value) => (key === 'hosts' ? value.length : value)));
    for (const site of this.sites.filter(({ tag }) => tag !== setting.newcomer)) {
      if (setting.newcomer) site.unlisted.add(setting.newcomer);
      this.later(this.random.between(0, 300), () => site.start());
    }
    await this.#pass(WARM_UP_MS);
    for (const { waitMs, ...step } of steps) {
      await this.#pass(waitMs);
      this.story.push(`${this.clock.now()} ms: ${JSON.stringify(step)}`);
      this.invariants.beforeStep(step);
      this.happen(() => ALL_FAULTS[step.fault](this, this.site(step.tag), step), COMPOUND_FAULTS.includes(step.fault));
    }
    await this.#pass(Math.max(0, this.#busyUntil - this.clock.now()) + setting.calmMs + 1000);
    if (!this.#stopped) this.invariants.checkAgreement();
  }

  later(ms, change) {
    this.#busyUntil = Math.max(this.#busyUntil, this.clock.now() + ms);
    this.clock.after(ms, () => this.happen(change, false));
  }

  onEvent(replica, event) {
    replica.site.memory.changed(replica);
    if (event.type === 'host') this.invariants.observeHost(replica, event.host);
    else if (event.type === 'phase') this.invariants.afterPhase(replica);
  }

  get busy() {
    return this.clock.now() < this.#busyUntil;
  }

  get #stopped() {
    return this.#until in this.invariants.violations;
  }

  happen(change, compound) {
    this.invariants.beforeEvent(compound);
    change();
    if (this.plan.apart) this.#separate(...this.plan.apart);
    for (const { replicas } of this.sites) for (const replica of replicas) replica.sync();
    this.invariants.afterEvent();
  }

  #separate(one, other) {
    this.network.cut(one, other);
    this.network.cut(other, one);
  }

  // Answers are looked at whenever one changes, and also now and then, since an answer can be wrong by not changing.
  async #pass(ms) {
    for (let left = ms; left > 0 && !this.#stopped; left -= CHECK_MS) {
      await this.clock.advance(Math.min(left, CHECK_MS));
      for (const { replicas } of this.sites) for (const replica of replicas) this.invariants.observe(replica);
    }
  }
}
