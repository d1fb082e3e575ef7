import { describe, expect, it } from 'vitest';
import { DOWN, HOST, manyHosts, POLICY, PROBED, UP } from '../facts.ts';
import { Stage } from './stage.ts';

it('brings a host that we do not follow, with its Policy and reason, and each change at once', () => {
  const stage = new Stage();
  const { eu, us } = stage.pair(UP);
  const theirs = 'theirs.cloud.example.com';
  us.announce(DOWN, theirs, PROBED);
  stage.clock.advance(5);
  expect(eu.changes.at(-1)).toEqual({
    host: theirs,
    standings: [{ tag: 'us', heard: 'link', standing: DOWN, policy: PROBED }],
  });
  expect(eu.status('us')).toMatchObject({ state: 'up', transport: 'link', hosts: 2 });
  us.fleet.announce(theirs, undefined);
  stage.clock.advance(5);
  const standing = { eligible: false, reason: 'NotAdvertised', addresses: [] };
  expect(eu.changes.at(-1)).toEqual({ host: theirs, standings: [{ tag: 'us', heard: 'link', standing }] });
  expect(stage.network.traffic.queries).toBe(0);
});

it('tells nothing before it is opened, and is waited for', () => {
  const stage = new Stage();
  const us = stage.start('us', ['eu'], { open: false });
  const eu = stage.start('eu', ['us']);
  us.announce(UP);
  stage.clock.advance(1500);
  expect(eu.sees('us').policy).toBeUndefined();
  expect(eu.status('us').error.reason).toBe('LinkNotReady');
  expect([eu.fleet.settled(), us.fleet.settled()]).toEqual([false, false]);
  us.fleet.open();
  stage.clock.advance(500);
  expect(eu.sees('us').policy).toEqual(POLICY);
  expect([eu.fleet.settled(), us.fleet.settled()]).toEqual([true, true]);
});

it('is waited for when the peer comes up just after a dial has failed', () => {
  const stage = new Stage();
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(900);
  stage.start('us', ['eu']).announce(UP);
  stage.timeUntil(() => eu.fleet.settled());
  expect(eu.changes).toMatchObject([{ host: HOST, standings: [{ policy: POLICY }] }]);
});

it('costs the same when idle at 1 host and at 10,000', () => {
  const [few, many] = [1, 10_000].map((count) => {
    const stage = new Stage();
    const { us } = stage.pair(UP);
    for (const host of manyHosts(count)) us.announce(UP, host);
    stage.clock.advance(8000);
    const before = stage.network.traffic.bytes;
    stage.clock.advance(60_000);
    return stage.network.traffic.bytes - before;
  });
  expect(many).toBe(few);
});

describe('a reconnect', () => {
  function replaced(options) {
    const stage = new Stage();
    const hosts = manyHosts(2000);
    const [first, second] = ['us-1', 'us-2'].map((name) => stage.start('us', ['eu'], { name }));
    for (const host of hosts) for (const replica of [first, second]) replica.announce(UP, host);
    const eu = stage.start('eu', ['us'], { at: { us: ['us-1', 'us-2'] }, ...options });
    for (const host of hosts) eu.fleet.follow(host, POLICY);
    stage.clock.advance(2000);
    eu.changes.length = 0;
    return { stage, hosts, eu, first, second };
  }

  it('to another replica changes nothing that is the same there, and polls nothing', () => {
    const { stage, hosts, eu, second } = replaced();
    second.fleet.announce(hosts[7], undefined);
    second.announce(DOWN, hosts[1999]);
    stage.network.remove('us-1');
    stage.clock.advance(5000);
    expect(eu.changes.map(({ host, standings }) => [host, standings[0].standing.reason])).toEqual([
      [hosts[7], 'NotAdvertised'],
      [hosts[1999], 'BackendUnhealthy'],
    ]);
    expect(stage.network.traffic.queries).toBe(0);
  });

  it('shows nothing of a snapshot that is not whole', () => {
    const { stage, hosts, eu, second } = replaced({ required: true });
    for (const host of hosts) second.announce(DOWN, host);
    stage.network.tamper = (frame) => (frame.includes('"synced"') ? undefined : frame);
    stage.network.remove('us-1');
    stage.clock.advance(5000);
    expect(hosts.filter((host) => !eu.sees('us', host).standing.eligible)).toEqual([]);
    expect(eu.status('us').state).toBe('silent');
  });

  it('leaves a replica that has frozen', () => {
    const { stage, hosts, eu, first } = replaced({ required: true });
    first.process.pause();
    stage.clock.advance(3500);
    expect(eu.sees('us', hosts[0]).heard).toBe('link');
  });

  it('leaves a replica whose view is stale for one whose view is not', () => {
    const { stage, hosts, eu, first } = replaced();
    for (const host of hosts) first.announce(undefined, host);
    stage.clock.advance(20_000);
    expect(eu.changes).toEqual([]);
  });

  it('stops looking when every replica is stale', () => {
    const { stage, hosts, first, second } = replaced();
    const snapshots = [];
    stage.network.tamper = (frame) =>
      frame === '{"type":"synced","tag":"us"}' ? snapshots.push(frame) && frame : frame;
    for (const replica of [first, second]) replica.announce(undefined, hosts[0]);
    stage.clock.advance(60_000);
    expect(snapshots).toHaveLength(5);
  });

  it('does not take a Standing that it cannot read for a stale view', () => {
    const { stage, hosts, first } = replaced();
    const frames = [];
    stage.network.tamper = (frame) => frames.push(frame) && frame;
    first.announce({ ...UP, addresses: ['lb.example.net'] }, hosts[0]);
    stage.clock.advance(10_000);
    expect(frames.filter((frame) => frame.includes('"hello"'))).toEqual([]);
  });
});

describe('a link that is refused is reported, logged once, and the peer is polled', () => {
  const replacing = (from, to) => (frame) => frame.replace(from, to);
  const batch = (fields) =>
    replacing(
      /^\{"type":"facts".*/,
      JSON.stringify({ type: 'facts', tag: 'us', policies: [], standings: [], hosts: [], gone: [], ...fields }),
    );

  it.each([
    { reason: 'LinkWrongPeer', message: 'this is cluster "za", not "us"', tag: 'za' },
    { reason: 'LinkNotListed', message: '"eu" is not in its EXT_GSLB', peers: [] },
    {
      reason: 'LinkWrongVersion',
      message: 'version 1, 2 and',
      tamper: replacing('"versions":[1,2],"from"', '"versions":[3],"from"'),
    },
    { reason: 'LinkWrongVersion', message: 'version 3', tamper: replacing('"version":2', '"version":3') },
    {
      reason: 'LinkBadFrame',
      message: 'a Policy that was not sent',
      tamper: replacing('"policies":[', '"policies":[0,'),
    },
    { reason: 'LinkBadFrame', message: 'not JSON', tamper: replacing('"synced"', '') },
    {
      reason: 'LinkBadFrame',
      message: 'malformed at "complete"',
      tamper: replacing('"complete":true', '"complete":1'),
    },
    { reason: 'LinkBadFrame', message: 'out of turn', tamper: replacing('"welcome"', '"synced"') },
    { reason: 'LinkBadFrame', message: 'an entry that it lacks', tamper: batch({ hosts: [[HOST, 0, 0]] }) },
    { reason: 'LinkBadFrame', message: 'malformed at "gone"', tamper: batch({ gone: manyHosts(501) }) },
  ])('$reason: $message', ({ reason, message, tag = 'us', peers = ['eu'], tamper = (frame) => frame }) => {
    const stage = new Stage();
    stage.network.tamper = tamper;
    stage.start(tag, peers, { name: 'us' }).announce(UP);
    const eu = stage.start('eu', ['us']);
    eu.fleet.follow(HOST, POLICY);
    stage.clock.advance(20_000);
    expect(eu.status('us')).toMatchObject({
      transport: 'poll',
      error: { reason, message: expect.stringContaining(message) },
    });
    expect(eu.sees('us')).toEqual({ tag: 'us', heard: 'poll', standing: UP });
    expect(eu.lines.filter(({ peer, level }) => peer === 'us' && level === 40)).toMatchObject([{ reason }]);
    expect(eu.fleet.settled()).toBe(true);
  });
});

it('falls back to polling before the peer is silent, and keeps the Policy', () => {
  const stage = new Stage();
  const { eu } = stage.pair(UP);
  eu.changes.length = 0;
  stage.network.cut('eu', 'us', 'link');
  stage.clock.advance(20_000);
  expect(eu.changes).toEqual([{ host: HOST, standings: [{ tag: 'us', heard: 'poll', standing: UP, policy: POLICY }] }]);
  stage.network.heal('eu', 'us');
  stage.clock.advance(5000);
  const { queries } = stage.network.traffic;
  stage.clock.advance(5000);
  expect([eu.sees('us').heard, stage.network.traffic.queries]).toEqual(['link', queries]);
});

it('never polls when the link is required', () => {
  const stage = new Stage();
  const { eu } = stage.pair(UP, { required: true });
  stage.network.cut('eu', 'us', 'link');
  stage.clock.advance(20_000);
  expect([eu.sees('us').heard, stage.network.traffic.queries]).toEqual(['expired', 0]);
});

it('follows peers that are discovered and dropped, in order of tag', () => {
  const stage = new Stage();
  const { eu } = stage.pair(UP);
  stage.start('ap', ['eu'], { linked: false }).announce(UP);
  eu.fleet.setTags(['us', 'eu', 'ap']);
  stage.clock.advance(500);
  expect(eu.fleet.standings(HOST)).toMatchObject([
    { tag: 'ap', heard: 'poll' },
    { tag: 'us', heard: 'link' },
  ]);
  eu.fleet.setTags(['ap']);
  expect(eu.changes.at(-1)).toMatchObject({ host: HOST, standings: [{ tag: 'ap' }] });
});
