import { orderKey } from '../../src/model/order.ts';
import { ROUTE } from './order-plan.ts';

export const ORDER_INVARIANTS = {
  same: 'once connected, all replicas have the same orders, and none is older than a stored one',
  lastWord: 'an order replaces the one that its giver could see, whatever the clocks say',
  ended: 'an order that has ended does not come back, in a replica or in one that restarts from what it stored',
  expiry: "once all is quiet, no order is in force past its expiry by the cluster's own clock",
  informed: 'a starting replica has the orders of a linked peer before it answers',
  obeyed: 'answers agree with the orders',
};

/** Hosts are decided anew in later turns of the event loop. */
const APPLY_MS = 50;

const shared = ({ book }) => book.statuses().flatMap(({ order }) => (order.local ? [] : order));
const names = (orders) => orders.map(({ reason }) => reason).join();
const covers = ({ subject }, { name, hosts }) =>
  subject === 'all' || subject === `host/${hosts[0]}` || (subject === ROUTE && name === 'plain');

/** Takes the place of Invariants in histories with orders, which move traffic on purpose. */
export class OrderInvariants {
  violations = {};
  checks = Object.fromEntries(Object.keys(ORDER_INVARIANTS).map((name) => [name, 0]));
  #world;
  /** By replica: since when each order is in force, and what each other replica had when this one started. */
  #watched = new Map();

  constructor(world) {
    this.#world = world;
  }

  get #replicas() {
    return this.#world.sites.flatMap(({ replicas }) => replicas);
  }

  beforeStep() {}
  beforeEvent() {}
  afterEvent() {}
  observeHost() {}

  /** To be called before the replica reads anything. */
  watch(replica) {
    const since = new Map();
    this.#watched.set(replica, { since, atStart: new Map(this.#replicas.map((other) => [other, shared(other)])) });
    replica.endedOrders = new Set(replica.site.orders.contents.ended);
    replica.book.subscribe(() => {
      const inForce = replica.book.inForce().flatMap(({ local, reason }) => (local ? [] : reason));
      for (const name of since.keys()) if (!inForce.includes(name) && since.delete(name)) replica.endedOrders.add(name);
      for (const name of inForce) {
        this.#check('ended', !replica.endedOrders.has(name), replica, `${name} is back`);
        if (!since.has(name)) since.set(name, this.#world.clock.now());
      }
    });
  }

  afterOrder(replica, key, name) {
    const winner = shared(replica).find((order) => orderKey(order) === key);
    this.#check('lastWord', winner?.reason === name, replica, `${name} lost to ${winner?.reason}`);
  }

  afterPhase(replica) {
    if (!replica.ready) return;
    const { atStart } = this.#watched.get(replica);
    const has = (orders, order) =>
      orders?.some((each) => orderKey(each) === orderKey(order) && each.version >= order.version);
    for (const { tag } of replica.fleet.status().filter(({ transport }) => transport === 'link')) {
      // Any of them may be the one that it is linked to.
      const known = this.#world.site(tag).slots.map((slot) => atStart.get(slot.replica));
      for (const order of (known[0] ?? []).filter((each) => known.every((orders) => has(orders, each)))) {
        this.#check('informed', has(shared(replica), order), replica, `it lacks ${order.reason}, which ${tag} had`);
      }
    }
    this.#checkDrains(replica, 0);
  }

  observe(replica) {
    this.#checkDrains(replica, APPLY_MS);
  }

  checkAgreement() {
    const { sites, plan, clock } = this.#world;
    const [first] = this.#replicas;
    const stored = sites.flatMap(({ orders }) => [...orders.contents.given, ...orders.contents.kept]);
    for (const replica of this.#replicas) {
      const orders = shared(replica);
      const versions = new Map(orders.map((order) => [orderKey(order), order.version]));
      const current = stored.every((order) => versions.get(orderKey(order)) >= order.version);
      const said = `[${names(orders)}], and ${first.name} has [${names(shared(first))}]`;
      this.#check('same', current && names(orders) === names(shared(first)), replica, said);
      const inForce = replica.book.inForce();
      const local = inForce.flatMap(({ local, cluster }) => (local ? cluster : [])).join();
      const drained = sites.flatMap(({ drained, tag }) => (drained ? tag : [])).join();
      this.#check('same', local === drained, replica, `it shows [${local}] as drained, and [${drained}] are`);
      // A clock that steps forward does not hurry a timer.
      const now = clock.now() + Math.min(...replica.site.orders.skews);
      for (const { until, reason } of inForce) this.#check('expiry', !(until < now), replica, `${reason} lasts`);
      for (const application of plan.applications) {
        const [answer, right] = [replica.answer(application.hosts[0]), this.#rightAnswer(application, inForce)];
        if (right === undefined) continue;
        this.#check('obeyed', answer === right, replica, `${application.name} has [${answer}], not [${right}]`);
      }
    }
  }

  /** Undefined while a skewed clock has one cluster drained in its own eyes and not in this replica's. */
  #rightAnswer(application, inForce) {
    const drains = (orders, tag) => orders.some((order) => order.cluster === tag && covers(order, application));
    const left = this.#world.sites.filter(({ tag }) => !drains(inForce, tag));
    if (left.some(({ tag, replicas }) => replicas.some(({ book }) => drains(book.inForce(), tag)))) return undefined;
    const shifts = inForce.filter((order) => order.kind === 'shift' && covers(order, application));
    const [shift] = ['host/', ROUTE, 'all'].flatMap((start) =>
      shifts.filter(({ subject }) => subject.startsWith(start)),
    );
    const preferred = [shift?.shares[0].tag, ...(application.order ?? [])];
    const [chosen] = preferred.flatMap((tag) => left.filter((site) => site.tag === tag));
    return (chosen ? [chosen] : left).map(({ address }) => address).join();
  }

  #checkDrains(replica, graceMs) {
    const { since } = this.#watched.get(replica);
    const { plan, clock } = this.#world;
    for (const order of replica.book.inForce()) {
      if (order.kind !== 'drain' || order.local || since.get(order.reason) > clock.now() - graceMs) continue;
      for (const { name, hosts } of plan.applications.filter((application) => covers(order, application))) {
        const answered = replica.answer(hosts[0])?.includes(this.#world.site(order.cluster).address);
        this.#check('obeyed', !answered, replica, `${name} has ${order.cluster} despite ${order.reason}`);
      }
    }
  }

  #check(invariant, holds, replica, what) {
    this.checks[invariant]++;
    if (!holds) this.violations[invariant] ??= `${this.#world.clock.now()} ms: ${replica.name}: ${what}`;
  }
}
