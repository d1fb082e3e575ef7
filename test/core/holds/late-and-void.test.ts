import { describe, expect, it } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { marksOf } from '../../../src/model/hold.ts';
import { down, HOST, up, World } from '../reconciler/world.ts';

const [EU, US] = ['127.0.1.1', '127.0.2.1'];
const UNHEARD = { eligible: false, reason: 'NotHeard', addresses: [] };
const SILENT = { heard: 'expired' };
const linked = (...holds) => ({ heard: 'link', holds });
const ON_EU = { cluster: 'eu', by: 'us', serial: 1000, cause: 'failed' };

const app = (tag, rest, more = { failback: 'manual' }) =>
  application({
    name: 'app',
    addresses: [{ eu: EU, us: US }[tag]],
    annotations: { strategy: 'failover', 'primary-geotag': 'eu,us', ...more },
    ...rest,
  });
const site = (tag, peers) =>
  new World({ env: { CLUSTER_GEO_TAG: tag, EXT_GSLB_CLUSTERS_GEO_TAGS: peers }, linked: true }).put(app(tag));
const state = (world) => world.reconciler.hosts.get(HOST);
const told = (world) => linked(...state(world).holdRecord.holds);
const running = () => site('eu', 'us').hear('us', up(US), linked()).start();
const failed = () => running().apply(app('eu', { ready: false }));

describe('a cluster that owes a hold', () => {
  it.each([
    ['is told as ended', (eu) => eu.hear('us', up(US), linked({ ...ON_EU, ended: true }))],
    [
      'comes after its failback',
      (eu) => eu.order({ kind: 'failback', through: marksOf([ON_EU]) }).hear('us', up(US), linked(ON_EU)),
    ],
    [
      'ended while its controller was down',
      (eu) =>
        eu
          .successor()
          .hear('us', up(US), linked({ ...ON_EU, ended: true }))
          .start(),
    ],
  ])("returns if the taker's hold %s", (_, change) => {
    expect(change(failed()).apply(app('eu')).answer()).toEqual([EU]);
  });

  it('does not take the end of an earlier hold for that', () => {
    const eu = running()
      .hear('us', up(US), linked({ ...ON_EU, ended: true }))
      .apply(app('eu', { ready: false }));
    expect(eu.apply(app('eu')).answer()).toEqual([US]);
  });

  it('is let in by the failback that opens its gate', () => {
    const eu = failed().successor().put(app('eu')).hear('us', UNHEARD, SILENT).start();
    expect(eu.reasons()).toContain('HoldsUnheard');
    expect(eu.order({ kind: 'failback', cluster: 'eu', through: [] }).answer()).toEqual([EU]);
  });

  it('stays out when it is drained, recovers and is undrained', () => {
    const eu = failed().order({ cluster: 'eu' }).apply(app('eu')).order({ cluster: 'eu', withdrawn: true });
    expect(eu.answer()).toEqual([US]);
  });

  it.each([[{}], [{ 'failback-delay-seconds': '1' }]])('owes none once its annotations are %j', (more) => {
    const eu = failed()
      .apply(app('eu', { ready: false }, more))
      .apply(app('eu', {}, more));
    expect(eu.wait(2000).answer()).toEqual([EU]);
  });
});

it.each([
  ['drain', { cluster: 'eu' }],
  ['shift', { kind: 'shift', shares: [{ tag: 'us', weight: 1 }] }],
])('a cluster owes nothing for a failure during a %s', (_, order) => {
  const eu = running()
    .order(order)
    .apply(app('eu', { ready: false }))
    .apply(app('eu'));
  expect(eu.order({ ...order, withdrawn: true }).answer()).toEqual([EU]);
});

it('holds and voids come to rest where only third parties carry them', () => {
  const start = (tag, other, address) =>
    site(tag, `${other},za`).hear(other, up(address), linked()).hear('za', down(), linked()).start();
  const [eu, us] = [start('eu', 'us', US), start('us', 'eu', EU)];
  eu.majoritySince = eu.clock.now();
  eu.wait(10_000).hear('us', up(US), SILENT);
  us.wait(10_000).hear('eu', up(EU), SILENT);
  const serials = new Set();
  for (let round = 0; round < 50; round++) {
    eu.wait(50).hear('za', down(), told(us));
    us.wait(50).hear('za', down(), told(eu));
    serials.add(state(us).holdRecord.holds[0].serial);
  }
  expect(serials.size).toBeLessThan(3);
});
