import { describe, expect, it } from 'vitest';
import { endpointSlice, ingress, service } from '../../../local-playground/lab/objects.ts';
import { HANDOVER_MS } from '../../../src/core/reconciler/revision.ts';
import { policyJson } from '../../../src/http/admin/policy-json.ts';
import { readPolicy, readStanding } from '../../../src/peers/core/fact-schemas.ts';
import { down, HOST, up, World } from './world.ts';

const ADDRESS = { eu: '127.0.1.1', us: '127.0.2.1', za: '127.0.3.1' };
const TAGS = Object.keys(ADDRESS);

const failover = (primary, revision, more) => ({
  strategy: 'failover',
  'primary-geotag': primary,
  ...(revision !== undefined && { 'policy-revision': String(revision) }),
  ...more,
});
const route = (tag, annotations, name = 'app') =>
  ingress({ name, service: 'app', hosts: [HOST], addresses: [ADDRESS[tag]], annotations });

function cluster(tag, annotations, env = {}) {
  const others = TAGS.filter((other) => other !== tag).join();
  const world = new World({ env: { CLUSTER_GEO_TAG: tag, EXT_GSLB_CLUSTERS_GEO_TAGS: others, ...env } });
  if (annotations) world.put([service({ name: 'app' }), endpointSlice({ name: 'app' }), route(tag, annotations)]);
  return world.start();
}

/** A Report as it arrives over the link. */
function tell(world, from, frame, rest) {
  const { policy, standing } = JSON.parse(frame);
  return world.hear(from, readStanding(standing), { heard: 'link', policy: readPolicy(policy).policy, ...rest });
}
const frameOf = (world) => JSON.stringify(world.reports.get(HOST));
const named = (world) => TAGS.find((tag) => world.answer().includes(ADDRESS[tag]));
const stateOf = (world) => world.reconciler.hosts.get(HOST);

/** Clusters whose frames wait, in order on each link, until the test delivers them. */
class Fleet {
  links = {};
  #sent = {};

  constructor(annotations) {
    this.worlds = Object.fromEntries(
      Object.entries(annotations).map(([tag, own]) => [tag, own instanceof World ? own : cluster(tag, own)]),
    );
    this.settle();
  }

  edit(tag, annotations) {
    this.worlds[tag].apply(route(tag, annotations));
    return this.#send();
  }

  deliver(link) {
    const [from, to] = link.split('>');
    tell(this.worlds[to], from, this.links[link].shift());
    return this.#send();
  }

  waiting() {
    return Object.keys(this.links).filter((link) => this.links[link].length > 0);
  }

  settle() {
    for (this.#send(); this.waiting().length > 0; ) this.deliver(this.waiting()[0]);
    return this;
  }

  wait(ms) {
    for (const world of Object.values(this.worlds)) world.wait(ms);
    return this.settle();
  }

  names() {
    return Object.fromEntries(Object.entries(this.worlds).map(([tag, world]) => [tag, named(world)]));
  }

  #send() {
    for (const [from, world] of Object.entries(this.worlds)) {
      const frame = frameOf(world);
      if (frame === this.#sent[from]) continue;
      this.#sent[from] = frame;
      for (const to of Object.keys(this.worlds).filter((tag) => tag !== from)) {
        this.links[`${from}>${to}`] = [...(this.links[`${from}>${to}`] ?? []), frame];
      }
    }
    return this;
  }
}

/** Plays the edits in turn, amid every order of delivery. No time passes, so no wait runs out. */
function explore(start, edits) {
  const seen = new Set();
  const found = { crossed: 0, ends: new Set() };
  const play = (steps) => {
    const [fleet, left] = [new Fleet(start), [...edits]];
    for (const step of steps) step === 'edit' ? fleet.edit(...left.shift()) : fleet.deliver(step);
    return { fleet, left };
  };
  const visit = (steps, { fleet, left } = play(steps)) => {
    const key = JSON.stringify([left.length, fleet.links, Object.values(fleet.worlds).map(stateOf)]);
    if (seen.has(key)) return;
    seen.add(key);
    const names = fleet.names();
    if (Object.entries(names).some(([tag, other]) => other !== tag && names[other] === tag)) found.crossed++;
    const next = [...fleet.waiting(), ...(left.length > 0 ? ['edit'] : [])];
    if (next.length === 0) found.ends.add(Object.values(names).join());
    for (const step of next) visit([...steps, step]);
  };
  visit([]);
  return { crossed: found.crossed, ends: [...found.ends] };
}

describe('a staggered change of primary, with frames in every order', () => {
  const two = { eu: failover('eu'), us: failover('eu') };
  const three = { ...two, za: failover('eu') };
  const toUs = failover('us', 1);

  it('has two clusters name each other when there is no revision', () => {
    expect(explore(two, [['eu', failover('us')]]).crossed).toBeGreaterThan(0);
  });

  it.each([
    [
      'from the old primary',
      two,
      [
        ['eu', toUs],
        ['us', toUs],
      ],
      'us,us',
    ],
    [
      'from the new primary',
      two,
      [
        ['us', toUs],
        ['eu', toUs],
      ],
      'us,us',
    ],
    ['from the old primary of three', three, [['eu', toUs]], 'us,us,us'],
    ['from a third cluster', three, [['za', toUs]], 'us,us,us'],
    [
      'overtaken by a change back',
      two,
      [
        ['eu', toUs],
        ['us', failover('eu', 2)],
      ],
      'eu,eu',
    ],
    ['removed in the new primary', { ...two, us: toUs }, [['us', failover('eu')]], 'eu,eu'],
    ['removed in the old primary', { ...two, eu: toUs }, [['eu', failover('eu')]], 'eu,eu'],
  ])(
    'never does with one: %s',
    (_, start, edits, end) => {
      expect(explore(start, edits)).toEqual({ crossed: 0, ends: [end] });
    },
    60_000,
  );
});

describe('policy-revision', () => {
  it('changes no frame at 0', () => {
    expect(frameOf(cluster('eu', failover('eu', 0)))).toBe(frameOf(cluster('eu', failover('eu'))));
    expect(frameOf(cluster('eu', failover('eu')))).not.toMatch(/revision|namespace|follows/);
  });

  it('gives the Policy also where there is no route, and notes what it supersedes', () => {
    const fleet = new Fleet({ eu: failover('eu'), us: failover('us', 3), za: undefined }).wait(HANDOVER_MS);
    const { eu, us, za } = fleet.worlds;
    expect(fleet.names()).toEqual({ eu: 'us', us: 'us', za: 'us' });
    expect([eu, us, za].map((world) => stateOf(world).policyFrom)).toEqual(['us', 'us', 'us']);
    expect(eu.problems().map(({ message }) => message)).toEqual([
      `${HOST} follows policy-revision 3 from cluster us, and this route has 0`,
    ]);
    expect(us.reasons()).toEqual([]);
  });

  it('leaves no ghost when it is removed', () => {
    const fleet = new Fleet({ eu: failover('eu'), us: failover('eu'), za: failover('eu') });
    const frames = Object.values(fleet.worlds).map(frameOf);
    fleet.edit('za', failover('us', 1)).settle();
    expect(fleet.worlds.eu.reports.get(HOST).policy).toEqual(JSON.parse(frames[0]).policy);
    expect(fleet.edit('za', failover('eu')).settle().names()).toEqual({ eu: 'eu', us: 'eu', za: 'eu' });
    expect(Object.values(fleet.worlds).map(frameOf)).toEqual(frames);
  });

  it('leaves equal revisions their own Policies, as drift', () => {
    const fleet = new Fleet({ eu: failover('eu', 2), us: failover('us', 2) });
    expect(fleet.names()).toEqual({ eu: 'eu', us: 'us' });
    expect(fleet.worlds.eu.reasons()).toEqual(['PolicyDrift']);
  });

  it('counts a younger route in the same namespace', () => {
    const world = cluster('eu', failover('eu'))
      .apply(route('eu', failover('us', 1), 'next'))
      .hear('us', up(ADDRESS.us));
    expect([named(world), world.reasons(), world.reasons('Ingress/default/next')]).toEqual([
      'us',
      ['PolicySuperseded'],
      [],
    ]);
  });

  it('counts nothing from another namespace, here or where there is no route', () => {
    const foreign = frameOf(cluster('us', failover('us', 9))).replaceAll('"default"', '"other"');
    const eu = tell(cluster('eu', failover('eu')), 'us', foreign).wait(HANDOVER_MS);
    const za = tell(tell(cluster('za'), 'eu', frameOf(eu)), 'us', foreign);
    expect([named(eu), named(za), eu.reasons()]).toEqual(['eu', 'eu', ['PolicyDrift']]);
  });

  it('counts nothing from a peer that has gone back to link version 1', () => {
    const frame = frameOf(cluster('us', failover('us', 1)));
    expect(named(tell(cluster('eu', failover('eu')), 'us', frame, { linkVersion: 1 }))).toBe('eu');
  });

  it('waits only so long for a member that never follows, and then reports it', () => {
    const eu = tell(cluster('eu', failover('eu')), 'us', frameOf(cluster('us', failover('eu'))));
    eu.apply(route('eu', failover('us', 1))).wait(HANDOVER_MS - 1);
    expect([named(eu), eu.reasons()]).toEqual(['eu', []]);
    expect([named(eu.wait(1)), eu.reasons()]).toEqual(['us', ['PolicyDrift']]);
  });

  it('does not wait for a member that is polled, or down', () => {
    const edited = (world) => stateOf(world.apply(route('eu', failover('us', 1)))).policy.revision;
    const frame = frameOf(cluster('us', failover('eu')));
    expect(edited(tell(cluster('eu', failover('eu')), 'us', frame, { heard: 'poll' }))).toBe(1);
    expect(edited(tell(cluster('eu', failover('eu')), 'us', frame, { standing: down(ADDRESS.us) }))).toBe(1);
  });

  it('is still said to be followed by a cluster that an order drains', () => {
    const eu = tell(cluster('eu', failover('eu')), 'us', frameOf(cluster('us', failover('us', 1))));
    eu.order({ cluster: 'eu' });
    expect(eu.wait().reports.get(HOST).standing).toMatchObject({ reason: 'Drained', follows: { revision: 1 } });
  });

  it('outlasts a restart while its holder is silent, until the holder says otherwise', () => {
    const before = new Fleet({ us: failover('eu'), eu: failover('us', 1) }).worlds.us;
    const us = before.successor().hear('eu', up(ADDRESS.eu), { heard: 'poll' }).start().wait(60_000);
    expect([named(us), stateOf(us).policyFrom]).toEqual(['us', 'eu']);
    expect(named(us.successor().hear('eu', up(ADDRESS.eu), { heard: 'poll' }).start())).toBe('us');
    expect(named(tell(us, 'eu', frameOf(cluster('eu', failover('eu')))))).toBe('eu');
  });

  it('stores no header of an adopted probe', () => {
    const secret = failover('us', 1, { probe: 'https:443/', 'probe-headers': 'X-Token: hush' });
    const us = tell(cluster('us', failover('eu')), 'eu', frameOf(cluster('eu', secret).wait(5000)));
    expect(JSON.stringify(stateOf(us).policy)).toContain('hush');
    const { policy } = stateOf(us.successor().start());
    expect([policy.revision, policy.probe.headers]).toEqual([1, []]);
  });

  it('runs its probe on its externals, and leaves a cluster its own', () => {
    const revised = failover('cdn', 1, { external: 'cdn=127.0.9.1', probe: 'tcp:443' });
    const eu = tell(cluster('eu', failover('eu')), 'us', frameOf(cluster('us', revised).wait(5000)));
    expect(eu.targets.map(({ address }) => address)).toEqual(['127.0.9.1']);
    expect(eu.followed.get(HOST).probe.port).toBe(443);
  });
});

it.each([
  ['us', 'us', 1],
  ['za', 'eu', undefined],
  ['none', 'eu', undefined],
])(
  "with ORDERS_FROM=%s, a revision in us leaves eu naming %s, and the API's policy says %s",
  (from, primary, revision) => {
    const eu = cluster('eu', failover('eu'), { ORDERS_FROM: from });
    tell(eu, 'us', frameOf(cluster('us', failover('us', 1)))).wait(HANDOVER_MS);
    expect([named(eu), policyJson(stateOf(eu).policy).revision]).toEqual([primary, revision]);
  },
);
