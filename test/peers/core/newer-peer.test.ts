import { describe, expect, it } from 'vitest';
import { STANDING_REASONS } from '../../../src/model/standing.ts';
import { DOWN, HOST, POLICY, PROBE, PROBED, UP } from '../facts.ts';
import { Stage } from './stage.ts';

const weights = [{ tag: 'us', weight: 3 }];

it('has no reason for a Standing that the first release would drop', () => {
  const released = `Healthy BackendUnhealthy BackendNotFound NoAddress ProbeFailed ProbePending Drained FailbackDelay
    NotAdvertised PeerSilent NotHeard`;
  expect(released.split(/\s+/)).toEqual(expect.arrayContaining([...STANDING_REASONS]));
});

describe.each(['link', 'relay'])('from a newer peer, heard by %s', (heard) => {
  function told(standing, policy, tamper = (frame) => frame) {
    const stage = new Stage();
    const relayed = [];
    stage.network.tamper = (frame) => {
      if (frame.startsWith('{"type":"facts","tag":"us"')) relayed.push(JSON.parse(frame));
      return tamper(frame);
    };
    if (heard === 'relay') stage.network.cut('eu', 'us');
    stage.start('us', ['eu', 'za']).announce(standing, HOST, policy);
    stage.start('za', ['eu', 'us']);
    const eu = stage.start('eu', ['us', 'za']);
    stage.clock.advance(15_000);
    return { stage, eu, lastSent: relayed.at(-1) };
  }

  it.each([
    [
      { ...UP, reason: 'Warming' },
      { ...UP, detail: 'Warming' },
    ],
    [
      { ...DOWN, reason: 'Shed' },
      { ...DOWN, reason: 'NotAdvertised', detail: 'Shed: no ready pod' },
    ],
    [
      { ...DOWN, detail: 'x'.repeat(999) },
      { ...DOWN, detail: 'x'.repeat(300) },
    ],
    [{ ...UP, readyEndpoints: 7 }, UP],
    [{ ...UP, ready: -1 }, UP],
  ])('a Standing is kept, in words that every release knows (%#)', (sent, standing) => {
    const { eu, lastSent } = told(sent, POLICY);
    expect(eu.sees('us')).toMatchObject({ heard, policy: POLICY });
    expect(eu.sees('us').standing).toEqual(standing);
    expect(lastSent.standings).toEqual([heard === 'relay' ? standing : sent]);
  });

  it.each([
    [{ strategy: { type: 'latency' } }, { strategy: { type: 'roundRobin' } }],
    [
      { strategy: { type: 'weighted', weights, mode: 'later' } },
      { strategy: { type: 'weighted', weights, mode: 'draw' } },
    ],
    [{ strategy: { ...POLICY.strategy, quorum: 2 }, later: true }, {}],
    [{ whenAllDown: { type: 'nearest' } }, {}],
    [{ whenAllDown: { type: 'alias', hostname: 'a..b' } }, {}],
    [{ probe: { ...PROBE, protocol: 'quic' } }, { probe: undefined }],
    [{ probe: { ...PROBE, method: 'HEAD' } }, { probe: undefined }],
    [{ share: { weights, mode: 'later' } }, {}],
    [{ geoMap: [{ clients: ['asn:64496'], tiers: [['us']] }] }, {}],
    [{ externals: [{ tag: 'old', targets: ['a b'] }] }, {}],
    [{ probe: { ...PROBE, path: '/ HTTP/1.1\r\nHost: other' } }, { probe: undefined }],
    [{ probe: { ...PROBE, intervalSeconds: 0 } }, { probe: undefined }],
  ])('a Policy with %j becomes the nearest that we can follow', (sent, nearest) => {
    const { eu } = told(UP, { ...PROBED, ...sent });
    expect(eu.sees('us')).toMatchObject({ heard, standing: UP });
    expect(eu.sees('us').policy).toEqual({ ...PROBED, ...nearest });
  });

  it('fields, and further places in the row of a host, are skipped', () => {
    const widen = (frame) => frame.replace(/}$/, ',"later":[1]}').replace(',0,0]', ',0,0,{"later":1}]');
    expect(told(UP, POLICY, widen).eu.sees('us')).toMatchObject({ heard, standing: UP, policy: POLICY });
  });

  it('frames of other types are skipped, both ways, and the link stays up', () => {
    let frames = 0;
    let hellos = 0;
    const { stage, eu } = told(UP, POLICY);
    eu.changes.length = 0;
    stage.network.tamper = (frame) => {
      if (frame.includes('"hello"')) hellos++;
      const spare = frame.includes('"ping"') || (frame.includes('"heartbeat"') && ++frames % 97 === 0);
      return spare ? '{"type":"forecast","tag":7}' : frame;
    };
    stage.clock.advance(20_000);
    expect([frames > 97, hellos, eu.changes]).toEqual([true, 0, []]);
  });
});

it('warns once of a Policy that it can follow only in part', () => {
  const stage = new Stage();
  const { eu, us } = stage.pair(UP, { policy: { ...POLICY, strategy: { type: 'latency' } } });
  us.announce(UP, HOST, { ...POLICY, strategy: { type: 'cost' } });
  stage.clock.advance(100);
  expect(eu.lines.filter(({ level }) => level === 40)).toMatchObject([{ peer: 'us', host: HOST }]);
});

it('takes a refusal for a reason that it does not know as a refusal, and polls', () => {
  const stage = new Stage();
  stage.network.tamper = (frame) => frame.replace('NotListed', 'Later');
  stage.start('us', []);
  const eu = stage.start('eu', ['us']);
  stage.clock.advance(3000);
  expect(eu.status('us')).toMatchObject({ transport: 'poll', error: { reason: 'LinkWrongVersion' } });
});
