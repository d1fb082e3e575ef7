import { describe, expect, it } from 'vitest';
import { hasRoute } from '../../../src/core/health/condition.ts';
import { SERVFAIL } from '../../simulation/site.ts';
import { DOWN, HOST, healthy, manyHosts, POLICY, PROBED, UP } from '../facts.ts';
import { Stage } from './stage.ts';

describe.each([
  { heard: 'link', linked: true },
  { heard: 'poll', linked: false },
])('a peer heard by $heard that falls silent', ({ heard, linked }) => {
  function silenced(standing, options = {}) {
    const stage = new Stage();
    const nodes = stage.pair(standing, { linked, ...options });
    expect(nodes.eu.sees('us').heard).toBe(heard);
    stage.network.cut('eu', 'us');
    return { stage, ...nodes };
  }

  it('is held after 2 s, expires after its timeout, and is believed again when heard', () => {
    const { stage, eu } = silenced(UP);
    stage.clock.advance(1400);
    expect(eu.sees('us').heard).toBe(heard);
    stage.clock.advance(900);
    expect(eu.sees('us')).toMatchObject({ heard: 'held', standing: UP });
    expect(eu.status('us')).toMatchObject({ state: 'silent', transport: 'none' });
    stage.clock.advance(7000);
    expect(eu.sees('us').heard).toBe('held');
    stage.clock.advance(1000);
    expect(eu.changes.at(-1).standings).toMatchObject([{ heard: 'expired', standing: UP }]);
    expect(eu.status('us').state).toBe('expired');
    stage.network.heal('eu', 'us');
    stage.clock.advance(5000);
    expect(eu.sees('us')).toMatchObject({ heard, standing: UP });
    expect(eu.status('us').error).toBeUndefined();
  });

  it('is still known to lack a host only if the link said so', () => {
    const stage = new Stage();
    const { eu } = stage.pair(UP, { linked });
    const host = `only-here.${HOST}`;
    eu.fleet.follow(host, POLICY);
    stage.clock.advance(15_000);
    const known = linked ? false : undefined;
    expect(hasRoute(eu.sees('us', host))).toBe(known);
    stage.network.cut('eu', 'us');
    stage.timeUntil(() => eu.sees('us', host).heard === 'expired');
    expect(hasRoute(eu.sees('us', host))).toBe(known);
  });

  it('is withdrawn within 4 s when our probe of it hangs, and keeps its addresses', () => {
    const { stage, eu } = silenced(UP, { policy: PROBED });
    stage.probeOutcome = () => 'hangs';
    expect(stage.timeUntil(() => !eu.sees('us').standing.eligible)).toBeLessThan(3500);
    expect(eu.sees('us')).toMatchObject({
      heard: 'probe',
      standing: { reason: 'ProbeFailed', addresses: UP.addresses },
    });
  });

  it('is probed from 1 s on, which moves nothing before 2 s and ends when it is heard', () => {
    const { stage, eu } = silenced(UP, { policy: PROBED });
    stage.probeOutcome = () => 'fails';
    eu.changes.length = 0;
    expect(stage.timeUntil(() => eu.prober.active === 1)).toBeLessThanOrEqual(1250);
    stage.network.heal('eu', 'us');
    stage.clock.advance(3000);
    expect([eu.prober.active, eu.changes]).toEqual([0, []]);
  });

  it('is not probed while it is heard', () => {
    const stage = new Stage();
    let probes = 0;
    stage.probeOutcome = () => probes++;
    stage.pair(UP, { linked, policy: PROBED });
    stage.clock.advance(60_000);
    expect(probes).toBe(0);
  });

  it('holds while our probe passes, until the split-brain threshold', () => {
    const { stage, eu } = silenced(UP, { policy: { ...PROBED, splitBrainSeconds: 60 } });
    stage.clock.advance(59_000);
    expect(eu.sees('us')).toMatchObject({ heard: 'probe', standing: UP });
    stage.clock.advance(1500);
    expect(eu.sees('us').heard).toBe('expired');
    expect(eu.prober.active).toBe(0);
  });

  it('does not become the last resort once our probe has found it dead', () => {
    const { stage, eu } = silenced(UP, { policy: { ...PROBED, splitBrainSeconds: 20 } });
    stage.probeOutcome = () => 'fails';
    stage.clock.advance(30_000);
    expect(eu.sees('us')).toMatchObject({ heard: 'expired', standing: { eligible: false, reason: 'PeerSilent' } });
  });

  it('is probed as untrusted, and falls to the timeout when the guard refuses', () => {
    const targets = [];
    const refused = { current: () => ({ state: 'refused', detail: 'guarded' }), stop() {} };
    const prober = { watch: (target) => targets.push(target) && refused };
    const { stage, eu } = silenced(UP, { policy: PROBED, prober });
    stage.clock.advance(5000);
    expect(targets).toEqual([
      { probe: PROBED.probe, host: HOST, address: '127.0.2.1', trusted: false, presumedUp: true },
    ]);
    expect(eu.sees('us').heard).toBe('held');
    stage.clock.advance(6000);
    expect(eu.sees('us').heard).toBe('expired');
  });

  it('is not probed back to life when it was not eligible', () => {
    const { stage, eu } = silenced(DOWN, { policy: PROBED });
    stage.clock.advance(5000);
    expect(eu.sees('us')).toMatchObject({ heard: 'held', standing: { eligible: false } });
    expect(eu.prober.active).toBe(0);
  });

  it('loses a dead address, but not a family that we cannot reach', () => {
    const { stage, eu } = silenced(healthy('127.0.2.1', '127.0.2.2', '2001:db8::1'), { policy: PROBED });
    stage.probeOutcome = ({ address }) => (address === '127.0.2.1' ? 'passes' : 'fails');
    stage.clock.advance(4000);
    expect(eu.sees('us').standing).toEqual(healthy('127.0.2.1', '2001:db8::1'));
  });

  it.each([
    ['it is heard again', ({ stage }) => stage.network.heal('eu', 'us')],
    ['the host is no longer followed', ({ eu }) => eu.fleet.follow(HOST, undefined)],
    ['the Policy loses its probe', ({ eu }) => eu.fleet.follow(HOST, POLICY)],
    ['it is no longer a peer', ({ eu }) => eu.fleet.setTags([])],
    ['we stop', ({ eu }) => eu.fleet.close()],
  ])('is no longer probed when %s', (_, act) => {
    const setting = silenced(UP, { policy: PROBED });
    setting.stage.clock.advance(4000);
    expect(setting.eu.prober.active).toBe(1);
    act(setting);
    setting.stage.clock.advance(5000);
    expect(setting.eu.prober.active).toBe(0);
  });

  it('is silent for the one host that it withholds', () => {
    const stage = new Stage();
    const { eu, us } = stage.pair(UP, { linked });
    const other = 'other.cloud.example.com';
    us.announce(UP, other);
    eu.fleet.follow(other, POLICY);
    us.announce(undefined);
    stage.clock.advance(5000);
    expect(eu.sees('us')).toMatchObject({ heard: 'held', standing: UP });
    stage.clock.advance(7000);
    expect([eu.sees('us').heard, eu.sees('us', other).heard, eu.status('us').state]).toEqual(['expired', heard, 'up']);
    us.announce(UP);
    stage.clock.advance(1100);
    expect(eu.sees('us').heard).toBe(heard);
  });

  it('is not blamed for a pause of ours', () => {
    const stage = new Stage();
    const { eu } = stage.pair(UP, { linked, policy: PROBED });
    eu.changes.length = 0;
    for (const ms of [3000, 12_000, 120_000]) {
      eu.process.pause();
      stage.clock.advance(ms);
      eu.process.resume();
      stage.clock.advance(3000);
    }
    expect(eu.changes).toEqual([]);
  });

  it('has all of 10,000 hosts expire together', () => {
    const stage = new Stage();
    const { eu, us } = stage.pair(UP, { linked });
    const hosts = manyHosts(10_000);
    for (const host of hosts) {
      us.announce(UP, host);
      eu.fleet.follow(host, POLICY);
    }
    stage.clock.advance(6000);
    stage.network.cut('eu', 'us');
    stage.clock.advance(10_500);
    expect(new Set(hosts.map((host) => eu.sees('us', host).heard))).toEqual(new Set(['expired']));
  });
});

describe('a peer that has not been heard', () => {
  it.each([
    ['does not answer', ['us'], 'PollUnanswered'],
    ['has no address', [], 'PeerAddressUnknown'],
  ])('is pending for 2 s and then silent, when it %s', (_, addresses, reason) => {
    const stage = new Stage();
    const eu = stage.start('eu', ['us'], { at: { us: addresses } });
    eu.fleet.follow(HOST, POLICY);
    const standing = { eligible: false, reason: 'NotHeard', addresses: [] };
    expect(eu.sees('us')).toEqual({ tag: 'us', heard: 'pending', standing });
    stage.clock.advance(2000);
    expect(eu.changes).toEqual([{ host: HOST, standings: [{ tag: 'us', heard: 'held', standing }] }]);
    expect(eu.status('us')).toMatchObject({ state: 'silent', lastHeardAt: undefined, error: { reason } });
    expect(eu.fleet.settled()).toBe(false);
    eu.fleet.follow('new.cloud.example.com', POLICY);
    expect(eu.sees('us', 'new.cloud.example.com').heard).toBe('held');
    stage.clock.advance(8000);
    expect(eu.sees('us').heard).toBe('expired');
  });

  it('counts as eligible where it is remembered, for a full timeout from then', () => {
    const stage = new Stage();
    const eu = stage.start('eu', ['us']);
    stage.clock.advance(20_000);
    eu.fleet.follow(HOST, POLICY, { us: UP.addresses });
    expect(eu.sees('us')).toMatchObject({ heard: 'held', standing: UP });
    stage.clock.advance(9700);
    expect(eu.sees('us').heard).toBe('held');
    stage.clock.advance(500);
    expect(eu.sees('us').heard).toBe('expired');
  });

  it('is believed over what we remember, once it is heard', () => {
    const stage = new Stage();
    const { eu } = stage.pair(DOWN);
    eu.fleet.follow(HOST, POLICY, { us: UP.addresses });
    expect(eu.sees('us').standing).toEqual(DOWN);
  });
});

it('waits for three missed polls even when the timeout is shorter', () => {
  const stage = new Stage();
  const { eu } = stage.pair(UP, { linked: false, settings: { timeoutSeconds: 1 } });
  stage.network.cut('eu', 'us');
  expect(stage.timeUntil(() => eu.sees('us').heard === 'expired')).toBeGreaterThan(3000);
});

describe('a remembered peer whose address has never been found', () => {
  function restarted() {
    const stage = new Stage();
    const at = { us: [] };
    const eu = stage.start('eu', ['us'], { linked: false, at });
    eu.fleet.follow(HOST, { ...POLICY, splitBrainSeconds: 60 }, { us: UP.addresses });
    const secondsToExpiry = () => Math.round(stage.timeUntil(() => eu.sees('us').heard === 'expired', 90_000) / 1000);
    return { stage, at, secondsToExpiry };
  }

  it('holds until the split-brain threshold', () => {
    expect(restarted().secondsToExpiry()).toBe(60);
  });

  it('gets its full timeout once it can be asked', () => {
    const { stage, at, secondsToExpiry } = restarted();
    stage.clock.advance(30_000);
    at.us = ['us'];
    expect(secondsToExpiry()).toBe(10);
  });
});

describe('a linked peer whose only replica restarts', () => {
  function restarted({ policy = POLICY, downMs = 1000 } = {}) {
    const stage = new Stage();
    const { eu } = stage.pair(UP, { policy });
    stage.network.remove('us');
    stage.clock.advance(downMs);
    const us = Object.assign(stage.start('us', ['eu'], { open: false }), { answer: () => SERVFAIL });
    const untilExpired = () => stage.timeUntil(() => eu.sees('us').heard === 'expired');
    return { stage, eu, us, untilExpired };
  }

  it.each([0, 1000, 3000, 7000])('never expires in a start of 20 s, after %i ms down', (downMs) => {
    const { stage, eu, us } = restarted({ downMs });
    stage.clock.advance(20_000);
    us.announce(UP);
    us.fleet.open();
    stage.clock.advance(15_000);
    expect(eu.changes.filter(({ standings }) => standings[0].heard === 'expired')).toEqual([]);
    expect(eu.sees('us').heard).toBe('link');
  });

  it('expires after three timeouts when it never gets ready', () => {
    expect(restarted().untilExpired()).toBeCloseTo(29_000, -3);
  });

  it('expires one timeout after it vanishes in its start', () => {
    const { stage, untilExpired } = restarted();
    stage.clock.advance(5000);
    stage.network.cut('eu', 'us');
    expect(untilExpired()).toBeCloseTo(10_000, -3);
  });

  it('stays expired when it begins to start too late', () => {
    const { stage, eu } = restarted({ downMs: 11_000 });
    stage.clock.advance(5000);
    expect([eu.status('us').state, eu.sees('us').heard]).toEqual(['expired', 'expired']);
  });

  it('is withdrawn as soon as ever when our probe of it fails', () => {
    const { stage, eu } = restarted({ policy: PROBED });
    stage.probeOutcome = () => 'hangs';
    expect(stage.timeUntil(() => !eu.sees('us').standing.eligible)).toBeLessThan(3500);
  });
});
