import { describe, expect, it } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { choiceOf, quorumProblems } from '../../../src/core/reconciler/quorum.ts';
import { HOST, up, World } from './world.ts';

const [EU, US] = ['127.0.1.1', '127.0.2.1'];
const STATEFUL = [{ quorum: 'true' }, { failback: 'manual' }];
const app = (more) =>
  application({ name: 'app', addresses: [EU], annotations: { strategy: 'failover', 'primary-geotag': 'eu', ...more } });
const stateOf = (world) => world.reconciler.hosts.get(HOST);
const stateWith = (more) => stateOf(new World().put(app(more)).start());

describe('the problems of a quorum host', () => {
  const state = stateWith({ quorum: 'true' });
  const problems = ({ host = state, possible = true, lacks = false, addresses = [{}], witnessTags = [] }) =>
    quorumProblems(host, {
      peers: { quorum: { possible, lacks: () => lacks } },
      scope: { tag: 'eu', dns: { addresses }, witnessTags },
    }).map(({ reason, message }) => `${reason}: ${message}`);
  const clusters = ['eu', 'us'].map((tag) => ({ tag, addresses: [EU] }));
  const both = { ...state, decision: { ...state.decision, answer: { type: 'clusters', clusters } } };

  it.each([
    ['too few members or no link', { possible: false }, /^QuorumImpossible: .*three members/],
    ['CoreDNS', { addresses: [] }, /^QuorumImpossible: .*built-in responder/],
    ['an answer of two clusters', { host: both }, /^QuorumImpossible: .*only one member/],
    ['no lease', { lacks: true }, /^NoQuorum: /],
  ])('name %s', (_, given, expected) => {
    expect(problems(given)).toEqual([expect.stringMatching(expected)]);
  });

  it('are none under a lease, at a witness, or without the annotation', () => {
    expect(problems({})).toEqual([]);
    expect(problems({ addresses: [], witnessTags: ['eu'] })).toEqual([]);
    expect(problems({ host: stateWith({}), possible: false })).toEqual([]);
  });

  it('leave an answer of two clusters with no vote', () => {
    expect([choiceOf(state), choiceOf(both)]).toEqual(['eu', undefined]);
  });
});

describe('a snapshot', () => {
  function recalled(more) {
    const world = new World().put(app(more));
    world.reconciler.enterSnapshot();
    return world.start();
  }
  const WITHHELD = { decision: { answer: { type: 'unknown' }, reason: 'FromSnapshot' }, withheld: true };

  it.each(STATEFUL)('neither answers nor votes for a host with %j, until it is left', (more) => {
    const world = recalled(more);
    expect(stateOf(world)).toMatchObject(WITHHELD);
    expect([choiceOf(stateOf(world)), world.reports.get(HOST).standing]).toEqual([undefined, undefined]);
    world.reconciler.leaveSnapshot(() => {});
    expect(world.wait(50).answer()).toEqual([EU]);
  });

  it.each(STATEFUL)('does not answer a host that has %j at a peer, since it may be older than that', (more) => {
    const world = recalled({}).hear('us', up(US), { heard: 'link', policy: stateWith({}).policy });
    expect(world.answer()).toEqual([EU]);
    world.hear('us', up(US), { heard: 'link', policy: stateWith(more).policy });
    expect(stateOf(world)).toMatchObject(WITHHELD);
  });
});
