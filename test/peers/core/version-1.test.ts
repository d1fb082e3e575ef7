import { describe, expect, it } from 'vitest';
import { k8gbAnnotations } from '../../../local-playground/lab/objects.ts';
import { parseAnnotations } from '../../../src/core/policy/parse.ts';
import { holderOf, olderPeerProblems } from '../../../src/core/reconciler/older-peers.ts';
import { MAX_FRAME_BYTES } from '../../../src/peers/core/protocol.ts';
import { reduced } from '../../../src/peers/core/version-1.ts';
import { DOWN, HOST, manyHosts, POLICY, UP } from '../facts.ts';
import { Stage } from './stage.ts';

const policyOf = (annotations) => parseAnnotations(k8gbAnnotations(annotations), []).config.policy;
const failover = (order, more) => ({ strategy: 'failover', 'primary-geotag': order, ...more });
const spread = (more) => ({ strategy: 'roundRobin', ...more });
const OLD = 'old=127.0.9.1';
const FULL = policyOf(failover('us+za,eu', { 'geo-map': '10.0.0.0/8=us,stop', probe: 'grpc:50051' }));
const NEAREST = policyOf(failover('us,za,eu'));

/** Every link to or from a cluster in `older` is negotiated down to version 1. */
function mixedStage(...tags) {
  const stage = new Stage();
  const older = new Set(tags);
  const frames = [];
  stage.network.tamper = (frame) => {
    frames.push(frame);
    const { type, from, to } = JSON.parse(frame);
    return type === 'hello' && (older.has(from) || older.has(to)) ? frame.replace('[1,2]', '[1]') : frame;
  };
  const start = (tag, options) => stage.start(tag, ['eu', 'us', 'za'], options);
  const sent = (type) => frames.filter((frame) => frame.startsWith(`{"type":"${type}"`));
  return { stage, clock: stage.clock, older, frames, start, sent };
}

const warnings = (node, policy = FULL) =>
  olderPeerProblems({ host: HOST, policy, clusters: node.fleet.standings(HOST) }).map(({ message }) => message);

describe('the nearest Policy of version 1', () => {
  it.each([
    failover('us,eu', { probe: 'https:443/up', fallback: '127.0.9.1' }),
    spread({ weights: 'eu:1,us:0', 'weight-mode': 'order' }),
    spread(),
    { strategy: 'geoip' },
  ])('is the same object for %j', (annotations) => {
    const policy = policyOf(annotations);
    expect(reduced(policy)).toBe(policy);
  });

  it.each([
    [failover('us+eu,za'), failover('eu,us,za')],
    [failover('eu+us+za,ap', { weights: 'us:1,za:9' }), failover('za,us,eu,ap')],
    [failover('old,us', { external: OLD }), failover('us')],
    [{ strategy: 'nearest', weights: 'eu:1' }, { strategy: 'geoip' }],
    [spread({ weights: 'eu:1,us:3', 'weight-mode': 'sticky' }), spread({ weights: 'eu:1,us:3' })],
    [spread({ 'weight-by': 'ready-endpoints' }), spread()],
    [spread({ weights: 'eu:9,old:1', external: OLD }), spread({ weights: 'eu:9' })],
    [spread({ weights: 'old:1', external: OLD }), spread()],
    [spread({ 'geo-map': '*=eu,stop', probe: 'tcp:80' }), spread({ probe: 'tcp:80' })],
    [spread({ probe: 'http:80/', 'probe-status': '401' }), spread()],
    [spread({ probe: 'http:80/', 'probe-headers': 'Authorization: secret' }), spread()],
  ])('of %j is %j', (given, nearest) => {
    expect(reduced(policyOf(given))).toEqual(policyOf(nearest));
  });
});

describe('version 2', () => {
  it('carries the count of ready endpoints, and only when it changes', () => {
    const { stage, clock, frames, sent } = mixedStage();
    const { eu, us } = stage.pair({ ...UP, ready: 10 }, { policy: FULL });
    expect(eu.status('us').linkVersion).toBe(2);
    expect(eu.sees('us')).toMatchObject({ policy: FULL, standing: { ready: 10 } });
    frames.length = 0;
    for (const ready of [10, 12, 12]) {
      us.announce({ ...UP, ready }, HOST, FULL);
      clock.advance(100);
    }
    expect([sent('facts').length, eu.sees('us').standing.ready]).toEqual([1, 12]);
  });

  it('carries a revision, and a change in the one that is followed', () => {
    const { stage, clock } = mixedStage();
    const policy = { ...POLICY, revision: 2, namespace: 'shop' };
    const { eu, us } = stage.pair(UP, { policy });
    const follows = { revision: 3, namespace: 'shop' };
    us.announce({ ...UP, follows }, HOST, policy);
    clock.advance(100);
    expect(eu.sees('us')).toMatchObject({ policy, standing: { follows } });
  });

  // Tiers of one letter grow most on their way from an annotation to JSON.
  const tiers = [...'abcdefghijklmnopqrstuvwx'].join();
  const rules = Array.from({ length: 1000 }, (_, at) => `10.${at >> 8}.${at & 255}.0/24=${tiers}`);
  const targets = Array.from({ length: 16 }, (_, at) => `${'h'.repeat(60).concat('.').repeat(3)}n${at}.example.net`);
  const external = Array.from({ length: 16 }, (_, at) => `old${at}=${targets}`).join(';');
  const LARGE = policyOf(spread({ 'geo-map': rules.join(';'), external }));

  it('sends the largest Policy once, for all its hosts and their changes', () => {
    const { clock, frames, sent, start } = mixedStage();
    const [eu, us] = [start('eu'), start('us')];
    const hosts = manyHosts(600);
    for (const standing of [UP, DOWN]) {
      for (const host of hosts) us.announce(standing, host, LARGE);
      clock.advance(2000);
    }
    expect(LARGE.geoMap).toHaveLength(1000);
    expect(eu.sees('us', hosts[599])).toMatchObject({ standing: DOWN, policy: LARGE });
    expect(new Set(hosts.map((host) => eu.sees('us', host).policy)).size).toBe(1);
    expect(frames.filter((frame) => frame.includes('geoMap'))).toHaveLength(1);
    expect(sent('policy')[0].length).toBeLessThan(MAX_FRAME_BYTES / 2);
    // Two batches for each round, and one that the Policy itself filled.
    expect(sent('facts')).toHaveLength(5);
  });

  it('numbers Policies anew past its limit, and the link stays up', () => {
    const { clock, sent, start } = mixedStage();
    const [eu, us] = [start('eu'), start('us')];
    // A field that the reader skips makes a long frame that is quick to check.
    const hosts = manyHosts(40);
    for (const [at, host] of hosts.entries()) us.announce(UP, host, { ...POLICY, ttl: at + 1, later: 'x'.repeat(5e5) });
    clock.advance(2000);
    expect(hosts.map((host) => eu.sees('us', host).policy.ttl)).toEqual(hosts.map((_, at) => at + 1));
    expect(sent('policy').filter((frame) => frame.includes('"number":0,'))).toHaveLength(3);
    expect(sent('snapshot')).toHaveLength(2);
  });
});

describe('an older peer', () => {
  it.each(['link', 'relay'])('is sent the nearest Policy by %s', (heard) => {
    const { stage, clock, start } = mixedStage('eu');
    if (heard === 'relay') stage.network.cut('eu', 'us');
    const [eu, us, za] = ['eu', 'us', 'za'].map((tag) => start(tag));
    us.announce(UP, HOST, FULL);
    clock.advance(15_000);
    expect([eu.sees('us').heard, eu.sees('us').policy, za.sees('us').policy]).toEqual([heard, NEAREST, FULL]);
  });

  it('is named until it is upgraded, and again after a rollback, whatever its link does between', () => {
    const { stage, clock, older, start } = mixedStage('za');
    const [eu] = ['eu', 'us', 'za'].map((tag) => start(tag));
    eu.fleet.follow(HOST, FULL);
    eu.fleet.follow('plain.cloud.example.com', POLICY);
    clock.advance(2000);
    const named = [expect.stringContaining('of za run an older release, which ignores stop')];
    expect(warnings(eu)).toEqual(named);
    expect(warnings(eu, policyOf(failover('us+za')))).toEqual([]);
    expect(eu.sees('za', 'plain.cloud.example.com')).not.toHaveProperty('linkVersion');

    function reconnect() {
      eu.changes.length = 0;
      stage.network.cut('eu', 'za');
      clock.advance(20_000);
      stage.network.heal('eu', 'za');
      clock.advance(8000);
      const told = eu.changes.filter(({ host }) => host === HOST);
      const versions = told.map(({ standings }) => standings[1].linkVersion ?? 2);
      return versions.filter((version, at) => version !== versions[at - 1]);
    }
    expect(reconnect()).toEqual([1]);
    older.clear();
    expect([reconnect(), warnings(eu)]).toEqual([[1, 2], []]);
    expect(reconnect()).toEqual([2]);
    older.add('za');
    expect([reconnect(), warnings(eu)]).toEqual([[2, 1], named]);
  });

  it('may be one that is only polled, once it has had time to link', () => {
    const { clock, start } = mixedStage();
    const [eu] = [start('eu'), start('us'), start('za', { linked: false })];
    eu.fleet.follow(HOST, FULL);
    clock.advance(5000);
    expect([eu.status('za').transport, warnings(eu)]).toEqual(['poll', []]);
    eu.changes.length = 0;
    clock.advance(10_000);
    expect(warnings(eu)).toEqual([expect.stringContaining('of za may ignore stop')]);
    expect(eu.changes).toHaveLength(1);
  });

  it.each([
    [FULL, 'za'],
    [NEAREST, 'us'],
  ])('gives way as a holder only to what it cannot say (%#)', (policy, holder) => {
    const { clock, start } = mixedStage('us');
    const [eu, us, za] = ['eu', 'us', 'za'].map((tag) => start(tag));
    us.announce(UP, HOST, POLICY);
    za.announce(UP, HOST, policy);
    clock.advance(2000);
    expect(holderOf(eu.fleet.standings(HOST)).tag).toBe(holder);
  });
});

describe('while a peer is heard through a relay', () => {
  function partitioned(policy, ...older) {
    const { stage, clock, start } = mixedStage(...older);
    const [eu, us] = ['eu', 'us', 'za'].map((tag) => start(tag));
    us.announce(UP, HOST, policy);
    clock.advance(2000);
    stage.network.cut('eu', 'us');
    clock.advance(5000);
    expect(eu.sees('us').heard).toBe('relay');
    function afterTelling(standing, next) {
      us.announce(standing, HOST, next);
      clock.advance(100);
      return eu.sees('us');
    }
    return { stage, eu, afterTelling };
  }

  it('an older one takes nothing from the Policy that we knew, and its changes still arrive', () => {
    const { stage, eu, afterTelling } = partitioned(FULL, 'za');
    expect(afterTelling(DOWN, FULL)).toMatchObject({ standing: DOWN, policy: FULL });
    expect(afterTelling(UP, { ...FULL, ttl: 5 }).policy).toEqual({ ...FULL, ttl: 5 });
    afterTelling(UP, NEAREST);
    stage.network.heal('eu', 'us');
    stage.clock.advance(8000);
    expect(eu.sees('us').policy).toEqual(NEAREST);
  });

  it('an older one shows no difference from our route but in what it can carry', () => {
    const { eu, afterTelling } = partitioned(NEAREST, 'za');
    eu.fleet.follow(HOST, FULL);
    eu.changes.length = 0;
    eu.announce(UP, HOST, FULL);
    expect(eu.changes).toHaveLength(1);
    expect(afterTelling(UP, FULL).policy).toEqual(FULL);
    expect(afterTelling(UP, { ...FULL, ttl: 5 }).policy).toEqual({ ...FULL, ttl: 5 });
  });

  it('an older one lends the peer no revision of ours, and takes none of its own', () => {
    const revised = { ...NEAREST, revision: 2, namespace: 'shop' };
    const seenBeside = (ours, theirs) => {
      const { eu, afterTelling } = partitioned(theirs, 'za');
      eu.fleet.follow(HOST, ours);
      eu.announce(UP, HOST, ours);
      return afterTelling(UP, theirs).policy.revision;
    };
    expect([seenBeside(revised, NEAREST), seenBeside(NEAREST, revised)]).toEqual([undefined, 2]);
  });

  it('a current one can take a rule away', () => {
    expect(partitioned(FULL).afterTelling(UP, NEAREST).policy).toEqual(NEAREST);
  });
});
