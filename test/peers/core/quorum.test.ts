import { describe, expect, test } from 'vitest';
import { votersOf } from '../../../src/core/reconciler/quorum.ts';
import { LEASE_MS } from '../../../src/peers/core/votes.ts';
import { Random } from '../../simulation/random.ts';
import { HOST } from '../facts.ts';
import { Stage } from './stage.ts';

const TAGS = ['eu', 'us', 'w'];

/** Real Fleets, with the test choosing for each, and a responder that obeys `lagMs` late. */
class Votes extends Stage {
  replicas = {};
  frames = [];
  #cuts = new Set();

  add(name, { leads = true, at = {}, lagMs = 1 } = {}) {
    const tag = name.replace(/\d/, '');
    const node = this.start(tag, TAGS, { name, at, voters: TAGS });
    const { quorum } = node.fleet;
    const [choices, names, leases] = [new Map(), new Map(), new Map()];
    const later = (action) => this.clock.after(lagMs, action);
    const changed = (host) => {
      const entry = { choice: choices.get(host), lease: quorum.leaseOf(host) };
      later(() => names.set(host, entry));
    };
    quorum.serve({
      changed,
      setLease: (lease, until) => later(() => leases.set(lease, until)),
      inForce: (done) => later(() => node.process.deliver(done)),
    });
    if (leads) quorum.lead(Number.POSITIVE_INFINITY);
    const { accept } = node;
    // What the listener sends is lost on its own, so a cut can be one-way.
    node.accept = (channel) => {
      let caller;
      const send = (frame) => this.#cuts.has(`${tag}>${caller}`) || channel.send(frame);
      const handler = accept({ send, close: () => channel.close() });
      return {
        drained: () => handler.drained(),
        closed: (error) => handler.closed(error),
        receive: (frame) => {
          const { type, from } = JSON.parse(frame);
          caller ??= from;
          this.frames.push(type);
          if (!this.#cuts.has(`${caller}>${tag}`)) handler.receive(frame);
        },
      };
    };
    this.replicas[name] = {
      ...node,
      quorum,
      choose: (choice, host = HOST) =>
        node.process.deliver(() => {
          choices.set(host, choice);
          quorum.choose(host, choice);
          changed(host);
        }),
      names: (host = HOST) => {
        const { choice, lease } = names.get(host) ?? {};
        return leases.get(lease) > this.clock.now() ? choice : undefined;
      },
    };
    return this.replicas[name];
  }

  cut(...ways) {
    this.#cuts = new Set(ways);
  }

  choose(choice, names = Object.keys(this.replicas)) {
    for (const name of names) this.replicas[name].choose(choice);
  }

  named = () => Object.values(this.replicas).map((replica) => replica.names());

  /** Checks the promise all the way. */
  run(ms) {
    for (let passed = 0; passed < ms; passed += 10) {
      this.clock.advance(10);
      const named = new Set(this.named().filter(Boolean));
      if (named.size > 1) throw new Error(`both are named: ${[...named]}`);
    }
    return this.named();
  }
}

function settled(options = {}) {
  const votes = new Votes();
  for (const tag of TAGS) votes.add(tag, options[tag]);
  votes.choose('eu');
  expect(votes.run(LEASE_MS + 1000)).toEqual(['eu', 'eu', 'eu']);
  return votes;
}

describe('votes', () => {
  test('none is asked for without a quorum host, nor after the last has gone', () => {
    const votes = new Votes();
    for (const tag of TAGS) votes.add(tag);
    votes.run(6000);
    expect(votes.frames).not.toContain('ask');
    votes.choose('eu');
    expect(votes.run(300)).toEqual(['eu', 'eu', 'eu']);
    votes.choose(undefined);
    votes.run(300);
    votes.frames.length = 0;
    votes.run(3000);
    expect(votes.frames).not.toContain('ask');
  });

  test('a fleet in contact hands over without waiting for a lease', () => {
    const votes = settled();
    votes.choose('us');
    expect(votes.run(300)).toEqual(['us', 'us', 'us']);
  });

  test('a handover waits for a slow responder', () => {
    const votes = settled({ eu: { lagMs: 400 } });
    votes.choose('us', ['us', 'w']);
    expect(votes.run(2000)).toEqual([undefined, 'us', 'us']);
  });

  test.each([
    ['both ways', ['eu>us', 'eu>w', 'us>eu', 'w>eu']],
    ['so that it only hears', ['eu>us', 'eu>w']],
    ['so that it is only heard', ['us>eu', 'w>eu']],
  ])('a cluster that is cut off %s stops before the others move', (_, ways) => {
    const votes = settled();
    votes.cut(...ways);
    votes.choose('us', ['us', 'w']);
    expect(votes.run(LEASE_MS + 1000)).toEqual([undefined, 'us', 'us']);
    votes.run(2000);
    expect(TAGS.map((tag) => votes.replicas[tag].quorum.lacks(HOST))).toEqual([true, false, false]);
  });

  test('the witness settles it between two that are cut from each other', () => {
    const votes = settled();
    votes.cut('eu>us', 'us>eu');
    votes.choose('us', ['us']);
    expect(votes.run(10_000)).toEqual(['eu', undefined, 'eu']);
    votes.choose('us', ['w']);
    expect(votes.run(1000)).toEqual([undefined, 'us', 'us']);
  });

  test('a voter that restarts waits out what it granted before', () => {
    const votes = settled();
    votes.cut('eu>us', 'us>eu');
    votes.choose('us', ['us']);
    expect(votes.run(LEASE_MS + 1000)).toEqual(['eu', undefined, 'eu']);
    votes.cut('eu>us', 'us>eu', 'eu>w', 'w>eu');
    votes.replicas.w.fleet.close();
    votes.add('w').choose('us');
    expect(votes.run(LEASE_MS + 1500)).toEqual([undefined, 'us', 'us']);
  });

  test('a replica that does not lead casts no vote, and gets its own cluster’s through a peer', () => {
    const votes = new Votes();
    votes.add('us1', { leads: false });
    votes.add('us2');
    votes.add('w', { at: { us: ['us1', 'us2'] } });
    votes.choose('us');
    expect(votes.run(LEASE_MS + 1000)).toEqual(['us', 'us', 'us']);
    votes.replicas.us2.quorum.lead(0);
    expect(votes.run(LEASE_MS)).toEqual([undefined, undefined, undefined]);
    votes.replicas.us1.quorum.lead(Number.POSITIVE_INFINITY);
    expect(votes.run(LEASE_MS + 1500)).toEqual(['us', 'us', 'us']);
  });

  test('no answer is lost while one cluster changes its leader', () => {
    const votes = settled();
    votes.replicas.us.quorum.lead(0);
    for (let step = 0; step < 100; step++) {
      if (step === 20) votes.replicas.us.quorum.lead(Number.POSITIVE_INFINITY);
      expect(votes.run(100)).toEqual(['eu', 'eu', 'eu']);
    }
  });

  test('more hosts than fit a frame', () => {
    const votes = settled();
    const replicas = Object.values(votes.replicas);
    const hosts = Array.from({ length: 1200 }, (_, at) => `h${at}.example.com`);
    for (const choice of ['eu', 'us']) {
      for (const replica of replicas) for (const host of hosts) replica.choose(choice, host);
      votes.run(1000);
      expect(new Set(replicas.flatMap(({ names }) => hosts.map((host) => names(host))))).toEqual(new Set([choice]));
    }
  });

  test('whatever each replica believes and whichever ways are cut, one cluster is named', () => {
    const ways = TAGS.flatMap((from) => TAGS.filter((to) => to !== from).map((to) => `${from}>${to}`));
    for (let seed = 1; seed <= 15; seed++) {
      const random = new Random(seed);
      const votes = settled({ eu: { lagMs: 30 } });
      for (let step = 0; step < 25; step++) {
        if (random.chance(0.4)) votes.cut(...ways.filter(() => random.chance(0.3)));
        const some = TAGS.filter(() => random.chance(0.6));
        votes.choose(random.pick(['eu', 'us']), some);
        votes.run(random.pick([20, 300, 2000]));
      }
      votes.cut();
      votes.choose('us');
      expect(votes.run(10_000), `seed ${seed}`).toEqual(['us', 'us', 'us']);
    }
  });

  test.each([
    [['us'], [], []],
    [[], ['w', 'x'], []],
    [['us'], ['w'], TAGS],
    [['us', 'w'], ['w'], TAGS],
  ])('with the peers %j and the witnesses %j, the voters are %j', (peerTags, witnessTags, voters) => {
    expect(votersOf({ tag: 'eu', peerTags, witnessTags })).toEqual(voters);
  });
});
