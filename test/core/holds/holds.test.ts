import { describe, expect, it } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { merged } from '../../../src/core/holds/merge.ts';
import { marksOf, readHolds, writeHolds } from '../../../src/model/hold.ts';
import { DNS_ENDPOINT } from '../../../src/model/kinds/dns-endpoint.ts';
import { BatchReader, packBatch } from '../../../src/peers/core/batch.ts';
import { PolicyWording } from '../../../src/peers/core/wording.ts';
import { down, HOST, up, World } from '../reconciler/world.ts';

const [EU, US, ZA] = ['127.0.1.1', '127.0.2.1', '127.0.3.1'];
const MANUAL = { failback: 'manual' };
const DELAY = { 'failback-delay-seconds': '60' };
const ABSENT = { eligible: false, reason: 'NotAdvertised', addresses: [] };
const UNHEARD = { eligible: false, reason: 'NotHeard', addresses: [] };
const linked = (...holds) => ({ heard: 'link', holds });
const SILENT = { heard: 'expired' };
const ON_EU = { cluster: 'eu', by: 'us', serial: 1000, cause: 'silent' };

const app = (tag, more, rest) =>
  application({
    name: 'app',
    addresses: [{ eu: EU, us: US }[tag]],
    annotations: { strategy: 'failover', 'primary-geotag': 'eu,us', ...more },
    ...rest,
  });

function site(tag, more = MANUAL, peers = tag === 'eu' ? 'us' : 'eu') {
  return new World({ env: { CLUSTER_GEO_TAG: tag, EXT_GSLB_CLUSTERS_GEO_TAGS: peers }, linked: true }).put(
    app(tag, more),
  );
}

const standby = (more) => site('us', more).hear('eu', up(EU), linked()).start();
const state = (world) => world.reconciler.hosts.get(HOST);
const held = (world) => (state(world).holds ?? []).map(({ cluster }) => cluster);
const failback = (world, holds = state(world).holds ?? []) =>
  world.order({ kind: 'failback', through: marksOf(holds) });

describe('placing a hold', () => {
  it('is not done under a delay by a new cluster that has never heard the primary', () => {
    const world = site('us', DELAY).hear('eu', UNHEARD, SILENT).start();
    expect([state(world).decision.reason, held(world)]).toEqual(['Failover', []]);
  });

  it.each([
    ['fails', down(EU), linked()],
    ['vanishes', up(EU), SILENT],
    ['loses its route', ABSENT, linked()],
  ])('keeps the host away from a primary that %s, across a restart, until the failback', (_, standing, how) => {
    const us = standby().hear('eu', standing, how).successor().hear('eu', up(EU), linked()).start();
    expect(us.answer()).toEqual([US]);
    expect(us.problems().find(({ reason }) => reason === 'Held').message).toContain(`failback ${HOST} --cluster eu`);
    expect(failback(us).answer()).toEqual([EU]);
    expect(us.orders.inForce()).toEqual([]);
  });

  it('places none for a drain, a failure during it, a shift or a first deployment', () => {
    const drained = standby()
      .order({ cluster: 'eu' })
      .hear('eu', up(EU), SILENT)
      .order({ cluster: 'eu', withdrawn: true });
    const shifted = standby().order({ kind: 'shift', shares: [{ tag: 'us', weight: 1 }] });
    const fresh = site('us').hear('eu', ABSENT, linked()).start().hear('eu', down(EU), linked());
    for (const us of [drained, shifted, fresh]) expect([us.answer(), held(us)]).toEqual([[US], []]);
  });

  it('places it when the placer restarted after the primary vanished', () => {
    expect(held(standby(DELAY).successor().hear('eu', UNHEARD, SILENT).start())).toEqual(['eu']);
  });

  it.each(['link', 'relay', 'held', 'expired'])('gives a gated primary, heard as %s, time to hear us', (heard) => {
    const joined = () => site('us').hear('eu', UNHEARD, { heard, holds: [] }).start().wait(1000);
    const us = joined().hear('eu', up(EU), { heard: 'relay', holds: [] }).wait(60_000);
    expect([us.answer(), held(us)]).toEqual([[EU], []]);
    expect(held(joined().hear('eu', UNHEARD, { heard: 'expired', holds: [] }).wait(5000))).toEqual(['eu']);
  });

  it('places none until someone takes over, and then the failed cluster places it', () => {
    const eu = site('eu').hear('us', down(US), linked()).start();
    eu.apply(app('eu', MANUAL, { ready: false }));
    expect(held(eu)).toEqual([]);
    expect(held(eu.hear('us', up(US), linked()))).toEqual(['eu']);
  });

  it('places none on a silent cluster that is still answered, for want of another', () => {
    const us = standby()
      .apply(app('us', MANUAL, { ready: false }))
      .hear('eu', up(EU), SILENT);
    expect([us.answer(), held(us)]).toEqual([[EU], []]);
    expect(held(us.apply(app('us', MANUAL)))).toEqual(['eu']);
  });

  describe('by a failed cluster, whose taker has told no hold', () => {
    const ALL = { ...MANUAL, 'when-all-down': 'all' };
    const failed = () =>
      site('eu', ALL)
        .hear('us', up(US), linked())
        .start()
        .apply(app('eu', ALL, { ready: false }));

    it.each([
      ['recovers', (eu) => eu.apply(app('eu', MANUAL))],
      ['restarts and recovers', (eu) => eu.successor().put(app('eu', MANUAL)).hear('us', up(US), linked()).start()],
      ['would be the last resort', (eu) => eu.hear('us', down(US), linked())],
    ])('waits until it %s', (_, change) => {
      expect(held(failed())).toEqual([]);
      const eu = change(failed());
      expect(eu.answer()).not.toContain(EU);
      expect(state(eu).holds).toContainEqual(expect.objectContaining({ cluster: 'eu', by: 'eu' }));
    });

    it('is not done once that hold has come, or after its failback', () => {
      const eu = failed().hear('us', up(US), linked({ ...ON_EU, cause: 'failed' }));
      expect(failback(eu).apply(app('eu', MANUAL)).answer()).toEqual([EU]);
    });
  });

  it.each([
    ['is void, and the cluster has failed since', { void: true }, down(EU), linked, ['eu']],
    [
      'is void, and the cluster has vanished since',
      { void: true },
      up(EU),
      (end) => ({ ...SILENT, holds: [end] }),
      ['eu'],
    ],
    ['is void, and the cluster is well', { void: true }, up(EU), linked, []],
    ['was ended by a failback while the cluster is down', {}, down(EU), linked, []],
  ])('when an earlier one %s', (_, why, standing, how, expected) => {
    const us = standby().hear('eu', up(EU), SILENT).wait(1000);
    const end = { ...state(us).holds[0], ended: true, ...why };
    expect(held(us.hear('eu', standing, how(end)))).toEqual(expected);
  });

  it('also holds a failed cluster that the host passed over', () => {
    const us = site('us', { ...MANUAL, 'primary-geotag': 'eu,za,us' }, 'eu,za');
    us.hear('eu', up(EU), linked()).hear('za', down(ZA), linked()).start().hear('eu', up(EU), SILENT);
    expect(held(us)).toEqual(['eu', 'za']);
  });

  it('keeps and tells nothing for a host with neither a delay nor failback: manual', () => {
    const us = standby({}).hear('eu', up(EU), SILENT);
    expect([state(us).holdRecord, us.reports.get(HOST).holds]).toEqual([undefined, undefined]);
  });
});

describe('a held cluster', () => {
  it.each([
    ['when-all-down: all', { 'when-all-down': 'all' }, []],
    ['a stop rule', { 'geo-map': '10.0.0.0/8=eu,stop' }, []],
    ['a shift', {}, [{ kind: 'shift', shares: [{ tag: 'eu', weight: 1 }] }]],
    ['a stop rule and a drain', { 'geo-map': '10.0.0.0/8=eu,stop' }, [{ cluster: 'eu' }]],
  ])('is not the last resort under %s', (_, more, orders) => {
    const us = standby({ ...MANUAL, ...more }).hear('eu', up(EU), SILENT);
    us.order(...orders).apply(app('us', { ...MANUAL, ...more }, { ready: false }));
    for (const [standing, how] of [
      [up(EU), SILENT],
      [up(EU), linked()],
      [down(EU), linked()],
    ]) {
      expect(JSON.stringify(state(us.hear('eu', standing, how)).decision)).not.toContain(EU);
    }
  });

  it('says so itself, and remembers it alone', () => {
    const eu = site('eu').hear('us', up(US), linked(ON_EU)).start().successor().hear('us', UNHEARD, SILENT).start();
    expect(eu.reports.get(HOST).standing).toMatchObject({ eligible: false, reason: 'Held' });
    expect(eu.answer()).not.toContain(EU);
  });

  it('stays out with the cluster that it holds in turn', () => {
    const eu = site('eu').hear('us', up(US), linked(ON_EU, { ...ON_EU, cluster: 'us', by: 'eu' }));
    expect(eu.start().answer()).toEqual([]);
  });

  it('tells its holds while its view is stale', () => {
    const us = standby();
    us.reconciler.setStale(true);
    expect(us.hear('eu', up(EU), SILENT).reports.get(HOST)).toEqual({
      policy: expect.anything(),
      holds: state(us).holds,
    });
    expect(held(us)).toEqual(['eu']);
  });
});

describe('the end of a hold', () => {
  it('is final, whatever an old copy says, and leaves a later hold in force', () => {
    const us = standby().hear('eu', up(EU), SILENT);
    const first = state(us).holds;
    failback(us.hear('eu', up(EU), linked()));
    expect(
      us
        .successor()
        .hear('eu', up(EU), linked(...first))
        .start()
        .answer(),
    ).toEqual([EU]);
    us.hear('eu', up(EU), SILENT);
    expect(held(failback(us, first))).toEqual(['eu']);
  });

  it('reaches a replica that placed the same hold a moment after the leader', () => {
    const [leader, other] = [standby().hear('eu', up(EU), SILENT), standby().wait(300).hear('eu', up(EU), SILENT)];
    other.store.put(DNS_ENDPOINT, leader.successor().store.list(DNS_ENDPOINT)[0]);
    expect(state(other.wait()).holds).toEqual(state(leader).holds);
  });

  it.each([
    ['the placer', () => standby(DELAY).hear('eu', up(EU), SILENT).wait(600_000).hear('eu', up(EU), linked())],
    ['a rebuilt cluster', () => site('eu', DELAY).hear('us', up(US), linked(ON_EU)).start()],
  ])('comes after the delay in %s, which a restart does not begin again', (_, make) => {
    const before = make().wait(30_000);
    const [tag, address] = before.options.env.CLUSTER_GEO_TAG === 'eu' ? ['us', US] : ['eu', EU];
    const world = before.successor().hear(tag, up(address), linked()).start();
    expect(world.wait(29_000).answer()).toEqual([US]);
    expect(world.wait(1000).answer()).toEqual([EU]);
  });

  it('waits under a delay while the cluster says that its own still runs, unless no other is eligible', () => {
    const delayed = { ...down(EU), reason: 'FailbackDelay' };
    const overdue = () => standby(DELAY).hear('eu', up(EU), SILENT).hear('eu', delayed, linked()).wait(3_600_000);
    const afterNews = overdue().hear('eu', { ...delayed, detail: 'again' }, linked());
    expect(held(afterNews)).toEqual(['eu']);
    expect(afterNews.hear('eu', up(EU), linked()).answer()).toEqual([EU]);
    expect(held(overdue().apply(app('us', DELAY, { ready: false })))).toEqual([]);
  });

  it('waits for that without deciding the host again and again', () => {
    const delayed = { ...down(EU), reason: 'FailbackDelay' };
    const us = standby(DELAY).hear('eu', up(EU), SILENT).hear('eu', delayed, linked()).wait(59_000);
    let asked = 0;
    us.onAsk = () => asked++;
    expect(held(us.wait(5000))).toEqual(['eu']);
    expect(asked).toBe(1);
  });

  it('comes at once under a delay when no other is eligible', () => {
    const us = standby(DELAY).hear('eu', up(EU), SILENT).hear('eu', up(EU), linked());
    expect(us.apply(app('us', DELAY, { ready: false })).answer()).toEqual([EU]);
  });

  it.each([
    ['stayed with a majority', 0, 'silent', []],
    ['lost the majority meanwhile', 15_000, 'silent', ['eu']],
    ['has no majority', undefined, 'silent', ['eu']],
    ['was seen to fail', 0, 'failed', ['eu']],
  ])('is void only if the placer was cut off: the cluster %s', (_, since, cause, expected) => {
    const eu = site('eu', MANUAL, 'us,za').hear('us', up(US), linked()).hear('za', ABSENT, linked()).start();
    eu.majoritySince = since === undefined ? undefined : eu.clock.now() + since;
    eu.wait(10_000).hear('us', up(US), SILENT).wait(60_000);
    expect(held(eu.hear('us', up(US), linked({ ...ON_EU, cause })))).toEqual(expected);
  });
});

describe('a hold for a failure that the leader missed', () => {
  const storing = (world, leader) => {
    world.store.put(DNS_ENDPOINT, leader.successor().store.list(DNS_ENDPOINT)[0]);
    return world.wait();
  };
  const following = (world) => Object.assign(storing(world, world), { leads: false });
  const follower = () => following(standby()).hear('eu', down(EU), linked()).hear('eu', up(EU), linked());

  it('lapses after 30 s, and comes back with any copy', () => {
    const us = follower();
    const { holds } = state(us);
    expect(us.wait(29_000).answer()).toEqual([US]);
    expect([us.wait(1000).answer(), state(us).holdRecord.holds]).toEqual([[EU], []]);
    expect(us.hear('eu', up(EU), linked(...holds)).answer()).toEqual([US]);
  });

  it('lapses in the held cluster too', () => {
    const eu = following(site('eu').hear('us', down(US), linked()).start());
    eu.apply(app('eu', MANUAL, { ready: false })).hear('us', up(US), linked());
    expect(eu.apply(app('eu', MANUAL)).answer()).toEqual([US]);
    expect(eu.wait(30_000).answer()).toEqual([EU]);
  });

  it.each([
    ['this replica leads', (us) => Object.assign(us, { leads: true })],
    ['the leader stores it', (us) => storing(us, us)],
    ['a peer tells it', (us) => us.hear('eu', up(EU), linked(...state(us).holds))],
    ['our view is stale', (us) => us.reconciler.setStale(true)],
    ['the held cluster is only polled', (us) => us.hear('eu', up(EU), { heard: 'poll' })],
    ['the held cluster is down', (us) => us.hear('eu', down(EU), linked())],
    [
      'nothing is stored',
      (us) => us.store.remove(DNS_ENDPOINT, 'default', us.store.list(DNS_ENDPOINT)[0].metadata.name),
    ],
  ])('stands if %s', (_, change) => {
    const us = follower();
    change(us);
    expect(held(us.wait(120_000))).toEqual(['eu']);
  });
});

describe('a cluster that starts', () => {
  const isShut = (world) => state(world).decision.answer.type === 'unknown';
  const running = () => site('eu').hear('us', up(US), linked()).start();

  it('gives SERVFAIL until it has heard the peer that was alive, and a poll will not do', () => {
    const eu = running().successor().hear('us', UNHEARD, SILENT).start();
    expect([isShut(eu), eu.reports.get(HOST).standing]).toEqual([true, undefined]);
    expect(eu.reasons()).toContain('HoldsUnheard');
    expect(isShut(eu.successor().hear('us', up(US), { heard: 'poll' }).start())).toBe(true);
    expect(eu.hear('us', up(US), linked()).answer()).toEqual([EU]);
  });

  it('does not wait for a peer that was already lost', () => {
    const eu = running().hear('us', up(US), SILENT).successor().hear('us', UNHEARD, SILENT).start();
    expect(eu.answer()).toEqual([EU]);
  });

  it('needs only a majority', () => {
    const eu = site('eu', MANUAL, 'us,za').hear('us', UNHEARD, SILENT).hear('za', up(ZA), linked()).start();
    expect(eu.answer()).toEqual([EU]);
  });

  it('is let in by a new failback, and not by an old one', () => {
    const eu = site('eu').hear('us', UNHEARD, SILENT).wait(1000).start();
    expect(isShut(eu.order({ kind: 'failback', through: [], at: eu.clock.now() - 500 }))).toBe(true);
    expect(failback(eu).answer()).toEqual([EU]);
  });
});

describe('a cluster on a snapshot', () => {
  const recalling = (world) => {
    world.reconciler.enterSnapshot();
    return world;
  };

  it('places no hold until it really takes over', () => {
    const us = recalling(site('us')).hear('eu', up(EU), linked()).start().hear('eu', down(EU), linked());
    expect(held(us)).toEqual([]);
    us.reconciler.leaveSnapshot(() => {});
    expect([held(us.wait()), us.answer()]).toEqual([['eu'], [US]]);
  });

  it('does not void the hold for its silence, though its probe passes', () => {
    const eu = recalling(site('eu', { ...MANUAL, probe: 'tcp:80' }, 'us,za'));
    eu.probes.set(EU, { state: 'passing' });
    eu.majoritySince = eu.clock.now();
    eu.hear('us', up(US), linked()).hear('za', ABSENT, linked()).start().wait(10_000);
    expect(held(eu.hear('us', up(US), linked(ON_EU)))).toEqual(['eu']);
  });
});

describe('copies of holds', () => {
  it('join to the same in any order', () => {
    const ended = { ...ON_EU, ended: true };
    const copies = [ON_EU, ended, { ...ON_EU, serial: 5 }, { ...ON_EU, by: 'za' }, { ...ended, void: true }];
    const expected = [copies[1], copies[3]];
    expect([merged([], copies), merged([], copies.toReversed())]).toEqual([expected, expected]);
  });

  it('are stored once for hosts that are alike, and count as no memory when damaged', () => {
    const holdRecord = { holds: [ON_EU], served: ['us'] };
    const text = writeHolds(['a', 'b'].map((host) => ({ host, holdRecord })));
    expect(JSON.parse(text)).toEqual({ version: 1, records: [{ ...holdRecord, hosts: ['a', 'b'] }] });
    expect(readHolds({ 'k8gb.io/holds': text }).get('b')).toEqual(holdRecord);
    expect(readHolds({ 'k8gb.io/holds': text.slice(0, -2) })).toBeUndefined();
  });

  it.each([
    [1, undefined],
    [2, [ON_EU]],
  ])('on link version %i arrive as %j', (version, expected) => {
    const facts = new Map([[HOST, { holds: [ON_EU] }]]);
    const batch = packBatch('us', new Set([HOST]), { facts }, new PolicyWording(version, () => {}));
    const { changes } = new BatchReader([state(standby()).zone]).unpack(JSON.parse(JSON.stringify(batch)));
    expect(changes.get(HOST).holds).toEqual(expected);
  });
});
