import { expect, it } from 'vitest';
import { DOWN, HOST, manyHosts, POLICY, PROBED, UP } from '../facts.ts';
import { Stage } from './stage.ts';

/** us holds HOST, everyone follows it, and every probe fails, so that the second rule cannot pass unseen. */
function fleetOf(tags, options = {}) {
  const stage = new Stage();
  stage.probeOutcome = () => 'fails';
  const nodes = Object.fromEntries(tags.map((tag) => [tag, stage.start(tag, tags, options[tag])]));
  nodes.us.announce(UP, HOST, PROBED);
  for (const { fleet } of Object.values(nodes)) fleet.follow(HOST, PROBED);
  stage.clock.advance(3000);
  nodes.eu.changes.length = 0;
  return { stage, ...nodes };
}

const heardOfUs = ({ changes }) => changes.map(({ standings }) => standings.find(({ tag }) => tag === 'us').heard);

it('hears a peer through a third across a partition, and first-hand again when it heals', () => {
  const { stage, eu, us } = fleetOf(['eu', 'us', 'za']);
  stage.network.cut('eu', 'us');
  stage.clock.advance(60_000);
  expect(eu.sees('us')).toEqual({ tag: 'us', heard: 'relay', via: 'za', standing: UP, policy: PROBED });
  expect(eu.status('us')).toMatchObject({ state: 'up', transport: 'relay', via: 'za' });
  expect(heardOfUs(eu)).toEqual(['relay']);
  const logged = eu.lines.filter(({ peer }) => peer === 'us').map(({ msg }) => msg);
  expect(logged).toEqual(['Peer us is linked', 'Peer us is heard through za']);

  us.announce(DOWN, HOST, PROBED);
  expect(stage.timeUntil(() => !eu.sees('us').standing.eligible)).toBeLessThan(50);
  us.fleet.announce(HOST, undefined);
  stage.clock.advance(50);
  expect(eu.sees('us')).toMatchObject({ heard: 'relay', standing: { reason: 'NotAdvertised' } });

  stage.network.heal('eu', 'us');
  stage.clock.advance(5000);
  expect(eu.status('us').transport).toBe('link');
});

it("does not reach the second rule while the relay's snapshot is on its way", () => {
  const { stage, eu } = fleetOf(['eu', 'us', 'za']);
  stage.network.tamper = (frame) => (frame === '{"type":"synced","tag":"us"}' ? undefined : frame);
  stage.network.cut('eu', 'us');
  stage.clock.advance(8000);
  expect(eu.changes).toEqual([]);
});

it("waits for a relay's snapshot that holds up its heartbeats for seconds", () => {
  const { stage, eu, us } = fleetOf(['eu', 'us', 'za']);
  for (const host of manyHosts(5000)) us.announce(UP, host);
  stage.clock.advance(1000);
  stage.network.route('eu', 'za').bytesPerMs = 40;
  stage.network.cut('eu', 'us');
  stage.clock.advance(10_000);
  expect(eu.sees('us')).toMatchObject({ heard: 'relay', standing: UP });
});

it('lets the peer expire when nothing follows such a snapshot', () => {
  const { stage, eu, us } = fleetOf(['eu', 'us', 'za']);
  for (const host of manyHosts(5000)) us.announce(UP, host);
  stage.clock.advance(1000);
  stage.network.route('eu', 'za').bytesPerMs = 40;
  stage.network.tamper = (frame) => {
    if (frame === '{"type":"synced","tag":"us"}') stage.network.tamper = () => undefined;
    return frame;
  };
  stage.network.cut('eu', 'us');
  stage.clock.advance(30_000);
  expect(eu.sees('us', manyHosts(1)[0]).heard).toBe('expired');
});

it('leaves a relay that only polls for one that is linked', () => {
  const { stage, eu, us } = fleetOf(['ap', 'eu', 'us', 'za']);
  stage.network.cut('za', 'us', 'link');
  for (const from of ['ap', 'eu']) stage.network.cut(from, 'us');
  stage.clock.advance(8000);
  expect(eu.sees('us').via).toBe('za');
  stage.network.heal('ap', 'us');
  const [added] = manyHosts(1);
  us.announce(UP, added);
  stage.clock.advance(6000);
  expect(eu.sees('us', added)).toMatchObject({ via: 'ap', standing: UP });
});

it('moves to another relay without a gap', () => {
  const { stage, eu } = fleetOf(['ap', 'eu', 'us', 'za']);
  stage.network.cut('eu', 'us');
  stage.clock.advance(5000);
  const { via } = eu.sees('us');
  stage.network.cut(via, 'us');
  stage.clock.advance(20_000);
  expect(eu.sees('us').via).toBe(via === 'ap' ? 'za' : 'ap');
  expect(new Set(heardOfUs(eu))).toEqual(new Set(['relay']));
});

it('relays one hop only', () => {
  const { stage, eu, za } = fleetOf(['ap', 'eu', 'us', 'za']);
  for (const [from, to] of [
    ['eu', 'us'],
    ['eu', 'ap'],
    ['za', 'us'],
  ])
    stage.network.cut(from, to);
  stage.clock.advance(6000);
  expect([za.sees('us').heard, eu.sees('us').heard]).toEqual(['relay', 'probe']);
});

it('is not kept waiting by sightings, and asks for no relay, when a peer vanishes for all', () => {
  const { stage, eu } = fleetOf(['eu', 'us', 'za']);
  const frames = [];
  stage.network.tamper = (frame) => frames.push(frame) && frame;
  stage.probeOutcome = () => 'hangs';
  for (const from of ['eu', 'za']) stage.network.cut(from, 'us');
  expect(stage.timeUntil(() => !eu.sees('us').standing.eligible)).toBeLessThan(3500);
  expect(frames.filter((frame) => frame.includes('"relay"'))).toEqual([]);
});

it('relays a peer that is only polled, also for a host that we follow later', () => {
  const { stage, eu, us, za } = fleetOf(['eu', 'us', 'za'], { us: { linked: false } });
  const [later, unknown] = manyHosts(2);
  us.announce(UP, later);
  za.fleet.follow(later, POLICY);
  stage.network.cut('eu', 'us');
  stage.clock.advance(15_000);
  expect(heardOfUs(eu).filter((heard) => heard !== 'pending')).toEqual(['relay']);
  for (const host of [later, unknown]) eu.fleet.follow(host, POLICY);
  us.announce(DOWN);
  stage.clock.advance(2500);
  expect(eu.sees('us')).toMatchObject({ heard: 'relay', standing: { eligible: false } });
  expect(eu.sees('us', later)).toMatchObject({ heard: 'relay', standing: UP });
  expect(eu.sees('us', unknown)).toMatchObject({ heard: 'held', standing: { reason: 'NotHeard' } });
});

it('takes nothing that was polled, even through a relay, when the link is required', () => {
  const { stage, eu, za } = fleetOf(['eu', 'us', 'za'], { us: { linked: false }, eu: { required: true } });
  stage.clock.advance(10_000);
  expect(za.sees('us').heard).toBe('poll');
  expect(eu.sees('us')).toMatchObject({ heard: 'expired', standing: { reason: 'NotHeard' } });
});
