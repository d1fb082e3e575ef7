// A seed gives a fleet, its applications and a list of faults. Nothing here depends on how the product behaves.
import { drawSteps } from './steps.ts';

const TAGS = ['ap', 'eu', 'sa', 'us', 'za'];
const FAILBACK_SECONDS = 3;
/** With so many hosts and so few polls a second, a round outlasts the timeout, as it does for thousands of hosts. */
const CROWD = { hosts: 64, pollQps: 16, roundMs: 8500 };

/** With `withOlder`, some clusters run the older version, and a restart may be an upgrade or a rollback. */
export function drawPlan(random, withOlder) {
  const crowded = random.chance(0.06);
  const tags = TAGS.slice(0, crowded ? 2 : random.pick([2, 3, 3, 3, 3, 4, 4, 5]));
  const links = crowded ? 'none' : random.pick(['all', 'all', 'required', 'required', 'mixed', 'mixed', 'none']);
  const timeoutSeconds = crowded ? 5 : random.pick([5, 5, 10]);
  const oldest = withOlder && random.pick(tags);
  const sites = tags.map((tag, index) => {
    const replicas = crowded ? 1 : random.pick(tags.length > 3 ? [1, 1, 1, 1, 2] : [1, 1, 1, 2, 2, 3]);
    return {
      tag,
      address: `127.0.${index + 1}.1`,
      keyed: links !== 'none' && (links !== 'mixed' || random.chance(0.7)),
      replicas,
      balanced: replicas > 1 && random.chance(0.5),
      older: withOlder && (tag === oldest || random.chance(0.25)),
    };
  });
  const roundMs = crowded ? CROWD.roundMs : 0;
  const plan = {
    sites,
    /** A cluster that joins later, before its peers list it. */
    newcomer: !crowded && random.chance(0.12) ? random.pick(tags) : undefined,
    linkRequired: links === 'required',
    settings: { pollQps: crowded ? CROWD.pollQps : 200, maxPollWaitSeconds: 30, timeoutSeconds },
    pollLoss: crowded ? 0 : random.pick([0, 0, 0.02]),
    writeLagMs: random.pick([100, 1000, 4000]),
    leaseMs: random.between(0, 4000),
    applications: drawApplications(random, tags, crowded, withOlder),
    /** How much longer than usual a host may wait for its poll. */
    roundMs,
    /** By this long after a fault, all that follows from it has happened. */
    calmMs: Math.max(timeoutSeconds + FAILBACK_SECONDS + 2, 11) * 1000 + roundMs,
  };
  return { ...plan, steps: drawSteps(random, plan, withOlder) };
}

function drawApplications(random, tags, crowded, withOlder) {
  const application = (name, holders, annotations, more) => {
    return { name, hosts: [`${name}.cloud.example.com`], holders, annotations, ...more };
  };
  const failover = (name, holders, annotations, more) => {
    const order = random.shuffled(holders);
    const strategy = { strategy: 'failover', 'primary-geotag': order.join() };
    return application(name, holders, { ...strategy, ...annotations }, { order, ...more });
  };
  const delay = random.chance(0.5) ? { 'failback-delay-seconds': `${FAILBACK_SECONDS}` } : {};
  const probe = { probe: 'http:80/', 'probe-rise': '2', 'probe-fall': random.pick(['2', '2', '3']) };
  const weights = random.chance(0.5) ? { weights: tags.map((tag, index) => `${tag}:${index + 1}`).join() } : {};
  const hosts = Array.from({ length: crowded ? CROWD.hosts : 0 }, (_, index) => `h${index}.cloud.example.com`);
  const probed = failover('probed', tags, { ...probe, ...delay }, { probed: true });
  // Half of those orders also give two tiers. The older version cannot read them.
  const [first, second, ...rest] = probed.order;
  const tiers = !withOlder && rest.length > 0 && first > second ? [[first, second], rest] : undefined;
  const spread = tiers
    ? { strategy: 'failover', 'primary-geotag': tiers.map((tier) => tier.join('+')).join() }
    : { strategy: 'roundRobin' };
  return [
    probed,
    failover('plain', random.chance(0.5) ? tags : random.shuffled(tags).slice(0, random.between(1, 2))),
    application('spread', tags, { ...spread, ...weights }, { tiers }),
    ...(crowded ? [failover('crowd', tags, {}, { hosts })] : []),
  ];
}
