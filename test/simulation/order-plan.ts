// Histories in which people give orders. Each order's reason is its name, by which the invariants follow it.
import { orderKey } from '../../src/model/order.ts';

const TAGS = ['ap', 'eu', 'us', 'za'];
const HOUR_MS = 3_600_000;
const CALM_MS = 9000;
export const ROUTE = 'Ingress/default/plain';

export function drawOrderPlan(random) {
  const tags = TAGS.slice(0, random.pick([2, 3, 3, 3, 4]));
  const skew = () => HOUR_MS + random.pick([0, random.between(-3000, 3000), random.between(-HOUR_MS, HOUR_MS)]);
  const sites = tags.map((tag, index) => {
    const replicas = random.pick([1, 1, 2]);
    return { tag, address: `127.0.${index + 1}.1`, keyed: true, replicas, balanced: false, skewMs: skew() };
  });
  const application = (name, annotations, more) => {
    return { name, hosts: [`${name}.cloud.example.com`], holders: tags, annotations, ...more };
  };
  const order = random.shuffled(tags);
  const applications = [
    application('plain', { strategy: 'failover', 'primary-geotag': order.join() }, { order }),
    application('spread', { strategy: 'roundRobin' }),
  ];
  // Few keys, so that orders meet.
  const topics = Array.from({ length: 3 }, () => ({
    kind: random.pick(['drain', 'drain', 'shift']),
    subject: random.pick(['all', 'host/plain.cloud.example.com', 'host/spread.cloud.example.com', ROUTE]),
  })).map((topic) => (topic.kind === 'drain' ? { ...topic, cluster: random.pick(tags) } : topic));

  const steps = Array.from({ length: random.between(8, 16) }, (_, index) => {
    const [tag, from] = random.shuffled(tags);
    const slot = random.chance(0.5) ? random.between(0, sites[tags.indexOf(tag)].replicas - 1) : undefined;
    const give = { fault: 'give', tag, name: `order ${index}`, topic: random.pick(topics), to: random.pick(tags) };
    const faults = [
      { fault: 'restart', tag, slot, downMs: random.between(0, 3000) },
      { fault: 'restart', tag, downMs: random.between(0, 500) },
      { fault: 'pause', tag, slot, ms: random.between(500, 4000) },
      { fault: 'cut', from, tag, both: random.chance(0.7), what: 'all' },
      { fault: 'delay', from, tag, ms: random.between(1, 150) },
      { fault: 'healNetwork' },
      { fault: 'drain', tag },
      { fault: 'stepClock', tag, skewMs: skew() },
      { fault: 'backUp', tag },
      { fault: 'restore', tag, restart: random.chance(0.7) },
      { fault: 'loseCluster', tag },
    ];
    const orders = [give, give, { ...give, withdraw: true }, { ...give, forMs: random.between(500, 4000) }];
    return { waitMs: random.between(0, 1500), ...random.pick(random.chance(0.45) ? orders : faults) };
  });
  return {
    orders: true,
    sites,
    applications,
    /** Two clusters that only a third connects, from start to end. */
    apart: tags.length > 2 && random.chance(0.3) ? tags.slice(0, 2) : undefined,
    linkRequired: true,
    settings: { pollQps: 200, maxPollWaitSeconds: 30, timeoutSeconds: 5 },
    pollLoss: 0,
    writeLagMs: random.pick([100, 1000]),
    leaseMs: random.between(0, 2000),
    calmMs: CALM_MS,
    steps: [
      ...(random.chance(0.3) ? drawEnding(random, tags, topics[0]) : []),
      ...steps,
      { waitMs: 1000, fault: 'mendAll' },
    ],
  };
}

/** An order ends, and then its cluster restarts with a clock that has gone back. Chance alone seldom lines these up. */
function drawEnding(random, tags, topic) {
  const [tag, other] = random.shuffled(tags);
  const give = { waitMs: 0, fault: 'give', tag, name: 'the first order', topic, to: other };
  const withdraw = { ...give, waitMs: 500, tag: other, name: 'its withdrawal', withdraw: true };
  return [
    ...(random.chance(0.5) ? [{ ...give, forMs: 500 }] : [give, withdraw]),
    { waitMs: 2000, fault: 'stepClock', tag, skewMs: 0 },
    { waitMs: 0, fault: 'restart', tag, downMs: 100 },
  ];
}

export const ORDER_FAULTS = {
  /** As the commands do it: one above the highest version that some ready replica has seen. */
  give(world, site, { name, topic, to, withdraw, forMs }) {
    const replica = site.replicas.find(({ running, ready }) => running && ready);
    if (!replica) return;
    const at = world.clock.now() + site.orders.skewMs;
    const order = {
      ...topic,
      origin: site.tag,
      version: world.sabotage.version?.(at) ?? replica.book.summary().highestVersion + 1,
      reason: name,
      ...(topic.kind === 'shift' && { shares: withdraw ? [] : [{ tag: to, weight: 100 }] }),
      ...(withdraw && { withdrawn: true }),
      ...(forMs && { until: at + forMs }),
    };
    site.orders.give(order);
    replica.sync();
    world.invariants.afterOrder(replica, orderKey(order), name);
  },
  stepClock: (_, { orders }, { skewMs }) => orders.skews.push(skewMs),
  backUp: (_, { orders }) => Object.assign(orders, { backup: orders.contents }),
  restore(world, site, { restart }) {
    site.orders.contents = site.orders.backup;
    if (!restart) return;
    site.kill();
    world.later(100, () => site.start());
  },
  /** It is built anew, with nothing stored. */
  loseCluster(world, site) {
    site.kill();
    site.orders.contents = { given: [], kept: [], ended: [] };
    world.later(2000, () => site.start());
  },
};
