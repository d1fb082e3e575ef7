// Short histories of one application with state. Each begins by taking the primary away, so that none is idle.
import { marksOf } from '../../src/model/hold.ts';
import { FAULTS } from './faults.ts';

export const DELAY_MS = 3000;
const PRIMARY_LOSSES = ['crash', 'crash', 'vanish', 'fail'];
/** A wait for a condition ends after this long, whether or not it has come. */
const PATIENCE_MS = { moved: 6000, held: 9000, linked: 12_000, mended: 12_000, home: 20_000, rest: 20_000 };
/** A hold that only a second replica knows lapses after this long. */
const UNSHARED_MS = 30_000;
const MANUAL = { failback: 'manual' };
const QUORUM = { quorum: 'true' };
const DELAY = { 'failback-delay-seconds': `${DELAY_MS / 1000}` };
const GROUP = { group: 'shop' };
const MIXES = [
  ...[QUORUM, QUORUM, QUORUM, { ...QUORUM, ...MANUAL }, { ...QUORUM, ...MANUAL }, { ...QUORUM, ...GROUP }],
  ...[MANUAL, MANUAL, MANUAL, DELAY, GROUP, { ...GROUP, ...MANUAL }],
];

export function drawFleet(random) {
  const mix = random.pick(MIXES);
  const traits = { quorum: 'quorum' in mix, manual: 'failback' in mix, delay: mix === DELAY, group: 'group' in mix };
  const shape = random.pick(traits.quorum ? ['witness', 'witness', 'three'] : ['two', 'two', 'witness', 'three']);
  const tags = random.shuffled(['ap', 'eu', 'us']).slice(0, shape === 'two' ? 2 : 3);
  const order = tags.slice(0, shape === 'three' ? 3 : 2);
  const doubled = random.chance(0.25) ? random.pick(tags) : undefined;
  const sites = tags.map((tag, index) => {
    const replicas = tag === doubled ? 2 : 1;
    const balanced = replicas > 1 && random.chance(0.5);
    return { tag, address: `127.0.${index + 1}.1`, keyed: true, replicas, balanced, skewMs: 0 };
  });
  const probe = random.chance(0.1) ? { probe: 'http:80/', 'probe-rise': '2', 'probe-fall': '2' } : {};
  const annotations = { strategy: 'failover', 'primary-geotag': order.join(), ...mix, ...probe };
  const applications = (traits.group ? ['db', 'api'] : ['db']).map((name) => {
    return { name, hosts: [`${name}.cloud.example.com`], holders: order, annotations };
  });
  return {
    ...traits,
    orders: traits.manual,
    sites,
    order,
    witnessTags: tags.slice(order.length),
    applications,
    linkRequired: random.chance(0.8),
    settings: { pollQps: 200, maxPollWaitSeconds: 30, timeoutSeconds: 3 },
    responderLagMs: traits.quorum ? random.pick([1, 1, 30]) : 0,
    pollLoss: 0,
    writeLagMs: random.pick([100, 400]),
    leaseMs: random.between(0, 1000),
  };
}

/** A step comes `waitMs` after its condition, `once`. */
export function drawSteps(random, plan) {
  const { order, manual, quorum, delay, group, sites, applications } = plan;
  const [primary, second] = order;
  const once = (condition, waitMs = 0) => ({ once: condition, patienceMs: PATIENCE_MS[condition], waitMs });
  const name = () => random.pick(applications).name;
  const lose = () => ({ fault: random.pick(PRIMARY_LOSSES), tag: primary, name: name() });
  const comeBack = () => ({ fault: 'comeBack', tag: primary, rebuilt: random.chance(0.3) });
  const failback = () => ({ fault: 'failback', tag: random.pick(order) });

  // Each of the six directions between three members is cut or not, so every partition is drawn.
  function partition() {
    const pairs = sites.flatMap((from) => sites.filter((to) => to !== from).map((to) => [from.tag, to.tag]));
    const alone = random.pick([primary, primary, second, undefined, undefined, undefined]);
    const cuts = pairs.filter((pair) => (alone ? pair.includes(alone) : random.chance(0.45)));
    return { fault: 'partition', cuts, by: random.pick(['connection', 'packet']) };
  }

  function anyFault() {
    const [{ tag, replicas }, { tag: from }] = random.shuffled(sites);
    const slot = random.chance(0.5) ? random.between(0, replicas - 1) : undefined;
    const health = { fault: 'backend', tag: random.pick(order), name: name() };
    const faults = [
      { fault: 'restart', tag, slot, downMs: random.between(0, 1500) },
      { fault: 'pause', tag, slot, ms: random.between(500, 5000) },
      { fault: 'delay', from, tag, ms: random.between(1, 150) },
      { fault: 'healNetwork' },
      health,
      partition(),
      ...(quorum ? [partition(), partition()] : []),
      ...(group ? [health, health, health] : []),
      ...(manual ? [{ fault: 'fail', tag: second, name: name() }] : []),
    ];
    return { waitMs: random.between(0, random.pick(quorum ? [500, 2500, 6000] : [500, 2000])), ...random.pick(faults) };
  }
  const some = (min, max) => Array.from({ length: random.between(min, max) }, anyFault);

  /** It comes back before its network does, or reaches only the third member, for longer than a start waits. */
  function stillCutOff() {
    const unreached = random.chance(0.5) ? [second] : sites.map(({ tag }) => tag).filter((tag) => tag !== primary);
    const cuts = unreached.flatMap((tag) => [
      [primary, tag],
      [tag, primary],
    ]);
    return [
      { waitMs: 0, fault: 'partition', cuts, by: 'packet' },
      { waitMs: 5500, fault: 'nothing' },
    ];
  }

  function lossAndReturn() {
    const restarts = sites.filter(({ tag }) => tag !== primary && random.chance(0.4));
    return [
      { ...once('home', random.between(0, 500)), ...lose() },
      { ...once('held'), fault: 'nothing' },
      ...restarts.map(({ tag }) => ({ waitMs: random.between(0, 400), fault: 'restart', tag, downMs: 100 })),
      ...(delay ? [] : some(0, 1)),
      { waitMs: random.between(0, 1500), ...comeBack() },
      ...(manual && random.chance(0.35) ? stillCutOff() : []),
    ];
  }

  const opening = { ...once('home', random.between(0, 500)), ...(quorum ? partition() : lose()) };
  const again = manual && random.chance(0.25) ? [{ ...once('linked', 100), ...failback() }, ...lossAndReturn()] : [];
  const holding = delay || (manual && (!quorum || random.chance(0.5)));
  const lapseMs = manual && sites.some(({ tag, replicas }) => replicas > 1 && order.includes(tag)) ? UNSHARED_MS : 0;
  return [
    ...(holding
      ? [...lossAndReturn(), ...again, ...some(0, 2)]
      : [opening, ...(random.chance(0.6) ? [{ ...once('moved'), fault: 'nothing' }] : []), ...some(2, 4)]),
    { waitMs: random.between(0, quorum ? 4000 : 1500), fault: 'mendState' },
    ...(manual ? [{ ...once('mended', 600), ...failback() }] : []),
    { ...once('rest'), patienceMs: Math.max(PATIENCE_MS.rest, lapseMs + 5000), fault: 'nothing' },
  ];
}

export const STATE_FAULTS = {
  ...FAULTS,
  /** The site is gone, and its machines refuse connections. */
  crash(_, site) {
    site.ingressUp = false;
    site.kill();
  },
  fail: (_, site, { name }) => site.down.add(name),
  comeBack(world, site, { rebuilt }) {
    if (rebuilt) {
      site.kill();
      site.forget();
    }
    for (const { tag } of world.sites) {
      world.network.heal(tag, site.tag);
      world.network.heal(site.tag, tag);
    }
    site.down.clear();
    site.ingressUp = true;
    site.start();
  },
  /** It replaces the last one. A cut stops either the connections that one side opens, or every packet that it sends. */
  partition({ network, sites }, _, { cuts, by }) {
    for (const from of sites) {
      for (const to of sites) {
        const isCut = cuts.some(([one, other]) => one === from.tag && other === to.tag);
        network.route(from.tag, to.tag).cut = isCut ? 'all' : undefined;
        network.route(to.tag, from.tag).repliesCut = isCut && by === 'packet';
      }
    }
    network.release();
  },
  mendState(world) {
    for (const site of world.sites) Object.assign(site, { ingressUp: true }).down.clear();
    for (const from of world.sites) for (const to of world.sites) world.network.route(from.tag, to.tag).delayMs = 5;
    FAULTS.mendAll(world);
  },
  /** As the command does it, for the holds that some ready replica knows. */
  failback(world, site) {
    const replica = site.replicas.find(({ running, ready }) => running && ready);
    if (!replica) return;
    world.invariants.beforeFailback();
    const holds = [...replica.reconciler.hosts.values()].flatMap((state) => state.holds ?? []);
    const earlier = replica.book.failbacks().flatMap(({ through }) => through);
    const through = world.sabotage.marks?.(world) ?? marksOf([...earlier, ...holds]);
    const version = replica.book.summary().highestVersion + 1;
    site.orders.give({ kind: 'failback', subject: 'all', origin: site.tag, version, at: world.clock.now(), through });
  },
};
