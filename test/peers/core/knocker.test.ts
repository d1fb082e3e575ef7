import { describe, expect, it } from 'vitest';
import { SERVFAIL } from '../../simulation/site.ts';
import { HOST, POLICY, PROBE, PROBED, UP } from '../facts.ts';
import { Stage } from './stage.ts';

const FALL_1 = { ...PROBED, probe: { ...PROBE, fall: 1 } };
const FAST = { settings: { link: { fastFailover: true } } };
/** Moments throughout a heartbeat's period. */
const PHASES = Array.from({ length: 13 }, (_, index) => index * 40);

/** eu follows a host of us. Only eu has the options, and every probe hangs. */
function fleet({ tags = ['eu', 'us'], policy = FALL_1, options = FAST, afterMs = 0 } = {}) {
  const stage = new Stage();
  const [eu, us] = tags.map((tag) => stage.start(tag, tags, tag === 'eu' ? options : {}));
  const probes = [];
  stage.probeOutcome = (target) => probes.push(target) && 'hangs';
  us.announce(UP, HOST, policy);
  eu.fleet.follow(HOST, policy);
  stage.clock.advance(3000 + afterMs);
  eu.changes.length = 0;
  const vanish = () => {
    for (const tag of tags) stage.network.cut(tag, 'us');
  };
  return { stage, eu, us, probes, vanish };
}

function timeToMove({ stage, eu, vanish }) {
  vanish();
  return stage.timeUntil(() => !eu.sees('us').standing.eligible);
}

const moves = ({ changes }) => changes.filter(({ standings: [us] }) => !us.standing.eligible);

describe('a site that vanishes', () => {
  it.each([[['eu', 'us']], [['eu', 'us', 'za']]])('is withdrawn within 1.4 s among %j', (tags) => {
    const times = PHASES.map((afterMs) => timeToMove(fleet({ tags, afterMs })));
    expect(Math.max(...times)).toBeLessThanOrEqual(1400);
    expect(Math.min(...times)).toBeGreaterThanOrEqual(1200);
  });

  it('takes over 2 s on `probe-fall: 1` alone, which sends no query', () => {
    const times = PHASES.map((afterMs) => timeToMove(fleet({ options: {}, afterMs })));
    expect(Math.max(...times)).toBeGreaterThan(2000);
    expect(fleet({ options: {} }).stage.network.traffic.queries).toBe(0);
  });

  it('is withdrawn as soon when only one of its addresses ever answered', () => {
    const setting = fleet({ options: { ...FAST, at: { us: ['unsendable', 'nowhere', 'us'] } } });
    setting.probes.length = 0;
    setting.stage.clock.advance(10_000);
    expect(setting.probes).toEqual([]);
    expect(timeToMove(setting)).toBeLessThanOrEqual(1400);
  });

  it('is used again when it is heard, and withdrawn as soon the next time', () => {
    const setting = fleet();
    timeToMove(setting);
    setting.stage.network.heal('eu', 'us');
    setting.stage.clock.advance(500);
    expect(setting.eu.sees('us')).toMatchObject({ heard: 'link', standing: UP });
    expect(timeToMove(setting)).toBeLessThanOrEqual(1400);
  });

  it('keeps its whole timeout for a host with no probe', () => {
    const { stage, eu, vanish } = fleet({ policy: POLICY });
    vanish();
    expect(stage.timeUntil(() => eu.sees('us').heard === 'expired')).toBeGreaterThanOrEqual(9500);
  });
});

describe('nothing moves', () => {
  it('in 20 minutes in which a tenth of all round trips are lost, although every probe would fail', () => {
    const { stage, eu } = fleet();
    stage.network.loss = 0.0975;
    stage.clock.advance(600_000);
    stage.network.route('eu', 'us').loss = 0.0975;
    stage.clock.advance(600_000);
    expect(moves(eu)).toEqual([]);
  });

  it('when the path is dead for 1.1 s, although the probe fails at once', () => {
    for (const afterMs of PHASES) {
      const { stage, eu, vanish } = fleet({ afterMs });
      stage.probeOutcome = () => 'fails';
      vanish();
      stage.clock.advance(1100);
      expect(eu.prober.active).toBe(1);
      stage.network.heal('eu', 'us');
      stage.clock.advance(3000);
      expect([moves(eu), eu.prober.active]).toEqual([[], 0]);
    }
  });

  it('while a third cluster hears the peer', () => {
    for (const afterMs of PHASES) {
      const { stage, eu } = fleet({ tags: ['eu', 'us', 'za'], afterMs });
      stage.network.cut('eu', 'us');
      stage.clock.advance(15_000);
      expect([moves(eu), eu.sees('us').heard]).toEqual([[], 'relay']);
    }
  });

  it('when only the controller is gone, so that the probe passes', () => {
    const { stage, eu, vanish } = fleet();
    stage.probeOutcome = () => 'passes';
    vanish();
    stage.clock.advance(60_000);
    expect([moves(eu), eu.sees('us').heard]).toEqual([[], 'probe']);
  });

  it('for a pause of ours', () => {
    const { stage, eu } = fleet();
    stage.probeOutcome = () => 'fails';
    eu.process.pause();
    stage.clock.advance(5000);
    eu.process.resume();
    stage.clock.advance(5000);
    expect(eu.changes).toEqual([]);
  });
});

it('falls back on the usual times where the DNS port is blocked', () => {
  const setting = fleet();
  setting.us.answer = () => undefined;
  setting.stage.clock.advance(2000);
  setting.probes.length = 0;
  setting.stage.clock.advance(10_000);
  expect([setting.probes, setting.eu.changes]).toEqual([[], []]);
  expect(timeToMove(setting)).toBeGreaterThan(1500);
});

it('lets no reply to a knock keep a silent peer believed', () => {
  const { stage, eu, us } = fleet({ policy: POLICY });
  us.answer = (name) => (name.startsWith('localtargets-') ? SERVFAIL : { type: 'answer', addresses: [] });
  stage.network.cut('eu', 'us', 'link');
  expect(stage.timeUntil(() => eu.sees('us').heard === 'expired')).toBeLessThan(12_000);
});

it('knocks 20 times a second, until the peer is taken out', () => {
  const { stage, eu } = fleet();
  const { traffic } = stage.network;
  traffic.queries = 0;
  stage.clock.advance(1000);
  eu.fleet.setTags([]);
  stage.clock.advance(1000);
  expect(traffic.queries).toBe(20);
});
