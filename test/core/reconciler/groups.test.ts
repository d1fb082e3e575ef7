import { describe, expect, it } from 'vitest';
import { application, endpointSlice, ingress } from '../../../local-playground/lab/objects.ts';
import { groupsIn, previewOrder } from '../../../src/core/orders/preview.ts';
import { supposer } from '../../../src/core/orders/suppose.ts';
import { addressesOf } from '../../../src/model/decision.ts';
import { marksOf } from '../../../src/model/hold.ts';
import { up, World } from './world.ts';

const IPS = { eu: '127.0.1.1', us: '127.0.2.1', za: '127.0.3.1' };
const TAGS = Object.keys(IPS);
const ABSENT = { eligible: false, reason: 'NotAdvertised', addresses: [] };
const hostOf = (name) => `${name}.cloud.example.com`;
const tagOf = (addresses) => TAGS.filter((tag) => addresses?.includes(IPS[tag])).join('+');
const app = (tag, name, more, rest) => ({
  name,
  host: hostOf(name),
  addresses: [IPS[tag]],
  annotations: { strategy: 'failover', 'primary-geotag': 'eu,us', group: 'shop', ...more },
  ...rest,
});

/** Three Reconcilers that hear each other's reports. `eu` and `us` have the hosts, and `za` is only a name server. */
class Sites {
  worlds = Object.fromEntries(
    TAGS.map((tag) => {
      const env = { CLUSTER_GEO_TAG: tag, EXT_GSLB_CLUSTERS_GEO_TAGS: TAGS.filter((each) => each !== tag).join() };
      return [tag, new World({ env, linked: true })];
    }),
  );
  #told = new Map();

  constructor(hosts = { db: {}, web: {} }, heard = 'link') {
    this.names = Object.keys(hosts);
    this.heard = heard;
    for (const tag of ['eu', 'us'])
      for (const name of this.names) this.worlds[tag].put(application(app(tag, name, hosts[name])));
    for (const world of Object.values(this.worlds)) world.start();
    this.settle();
  }

  /** Passes reports on until none changes. */
  settle() {
    for (let round = 0; round < 8; round++) {
      const news = TAGS.flatMap((tag) =>
        this.names.map(hostOf).map((host) => ({ tag, host, report: this.worlds[tag].reports.get(host) })),
      ).filter(({ tag, host, report }) => this.#told.get(tag + host) !== report);
      if (news.length === 0) return this;
      for (const { tag, host, report } of news) {
        this.#told.set(tag + host, report);
        const { standing = ABSENT, policy, holds } = report ?? {};
        for (const to of TAGS.filter((each) => each !== tag)) {
          if (this.heard === 'link') this.worlds[to].hear(tag, standing, { host, policy, holds, heard: 'link' });
          else this.worlds[to].hear(tag, standing.eligible ? up(...standing.addresses) : ABSENT, { host });
        }
      }
    }
    throw new Error('the clusters oscillate');
  }

  pods(tag, name, ready) {
    this.worlds[tag].apply(endpointSlice({ name, ready }));
    return this.settle();
  }

  wait(ms) {
    for (const world of Object.values(this.worlds)) world.wait(ms);
    return this.settle();
  }

  order(...orders) {
    for (const world of Object.values(this.worlds)) world.order(...orders);
    return this.settle();
  }

  at(tag) {
    return this.names.map((name) => tagOf(this.worlds[tag].answer(hostOf(name)))).join();
  }

  /** What the name servers say, each distinct answer once. */
  get answers() {
    return [...new Set((this.heard === 'link' ? TAGS : ['eu', 'us']).map((tag) => this.at(tag)))].join(' / ');
  }

  preview(proposal) {
    return previewOrder(this.worlds.eu.reconciler, [], proposal);
  }
}

describe('a group', () => {
  it('leaves a cluster in which one host is down, names that host, and returns', () => {
    const sites = new Sites().pods('eu', 'db', false);
    expect(sites.answers).toBe('us,us');
    expect(sites.worlds.eu.reports.get(hostOf('web')).standing).toEqual({
      eligible: false,
      reason: 'GroupMemberDown',
      addresses: [IPS.eu],
      detail: 'db.cloud.example.com, of the same group, is BackendUnhealthy there',
    });
    expect(sites.pods('eu', 'db', true).answers).toBe('eu,eu');
  });

  it.each(['link', 'poll'])('is together exactly while a cluster has all of it, heard by %s', (heard) => {
    const sites = new Sites({ db: {}, web: {}, api: {} }, heard);
    const switches = ['eu', 'us'].flatMap((tag) => sites.names.map((name) => ({ tag, name })));
    for (let state = 0; state < 64; state++) {
      for (const flipped of [0, 16].map((bit) => state ^ bit)) {
        const isUp = (tag, name) => !(flipped & (1 << switches.findIndex((s) => s.tag === tag && s.name === name)));
        for (const each of switches) {
          if (each.up === isUp(each.tag, each.name)) continue;
          each.up = isUp(each.tag, each.name);
          sites.pods(each.tag, each.name, each.up);
        }
        const whole = ['eu', 'us'].find((tag) => sites.names.every((name) => isUp(tag, name)));
        const expected = sites.names.map((name) => whole ?? ['eu', 'us'].find((tag) => isUp(tag, name)) ?? '');
        expect(sites.answers).toBe(expected.join());
      }
    }
  });

  it('moves at a name server in the turn in which it hears of one host', () => {
    const sites = new Sites();
    const { eu, za } = sites.worlds;
    const { standing, policy } = eu.apply(endpointSlice({ name: 'db', ready: false })).reports.get(hostOf('db'));
    const seen = new Set();
    za.reconciler.subscribe(() => za.clock.after(0, () => seen.add(sites.at('za'))));
    za.hear('eu', standing, { host: hostOf('db'), policy, heard: 'link' });
    expect([...seen]).toEqual(['us,us']);
  });

  it('leaves no host unanswered between the loss of the last whole cluster and the word of the other', () => {
    const sites = new Sites().pods('eu', 'db', false);
    sites.worlds.us.apply(endpointSlice({ name: 'web', ready: false }));
    expect(sites.at('us')).toBe('us,eu');
  });

  it('avoids a cluster that lacks one of its hosts, until no cluster has that host', () => {
    const sites = new Sites();
    const remove = (tag) => sites.worlds[tag].remove(ingress(app(tag, 'db'))).wait() && sites.settle();
    expect(remove('eu').answers).toBe('us,us');
    expect(sites.worlds.eu.local(hostOf('web')).detail).toContain('has no route there');
    expect(remove('us').answers).toBe(',eu');
  });

  it('leaves a silent cluster as soon as one host is given up there', () => {
    const sites = new Sites();
    const { standing, policy } = sites.worlds.eu.reports.get(hostOf('db'));
    sites.worlds.za.hear('eu', standing, { host: hostOf('db'), policy, heard: 'expired' });
    expect(sites.at('za')).toBe('us,us');
  });

  it('is apart from the same name in another namespace, and from a host that has left it', () => {
    const sites = new Sites().pods('eu', 'db', false);
    sites.names.push('other');
    for (const tag of ['eu', 'us']) sites.worlds[tag].apply(application(app(tag, 'other', {}, { namespace: 'b' })));
    expect(sites.settle().answers).toBe('us,us,eu');
    for (const tag of ['eu', 'us']) sites.worlds[tag].apply(ingress(app(tag, 'db', { group: '' })));
    expect(sites.settle().answers).toBe('us,eu,eu');
  });

  it('follows one primary, and warns the host that names another', () => {
    const sites = new Sites({ db: {}, web: { 'primary-geotag': 'us' } });
    const reasons = sites.names.map((name) => sites.worlds.eu.reasons(`Ingress/default/${name}`));
    expect([sites.answers, reasons]).toEqual(['eu,eu', [[], ['GroupDiffers']]]);
  });

  it('is refused above 100 hosts', () => {
    const world = new World();
    const add = (n) => world.put(application(app('eu', `h${n}`)));
    for (let n = 0; n < 100; n++) add(n);
    expect(world.start().reasons('Ingress/default/h0')).toEqual([]);
    expect(add(100).wait().reasons('Ingress/default/h0')).toEqual(['GroupTooLarge']);
  });

  it('decides no host outside it when it moves', () => {
    const sites = new Sites({ db: {}, web: {}, lone: { group: '' } });
    const asked = new Set();
    sites.worlds.eu.onAsk = (host) => asked.add(host);
    expect([sites.pods('eu', 'db', false).answers, [...asked]]).toEqual(['us,us,eu', ['db', 'web'].map(hostOf)]);
  });
});

describe('the failback delay in a group', () => {
  const delay = { 'failback-delay-seconds': '60' };

  it.each([
    ['the host that failed', { db: delay, web: {} }],
    ['another host', { db: {}, web: delay }],
    ['both', { db: delay, web: delay }],
  ])('keeps all of it away, once, when it is on %s', (_, hosts) => {
    const sites = new Sites(hosts).pods('eu', 'db', false).wait(100_000).pods('eu', 'db', true);
    expect(sites.wait(59_000).answers).toBe('us,us');
    expect(sites.wait(1001).answers).toBe('eu,eu');
  });

  it('is waived when no other cluster has the whole group', () => {
    const sites = new Sites({ db: delay, web: {} }).pods('eu', 'db', false).pods('eu', 'db', true);
    expect(sites.pods('us', 'web', false).answers).toBe('eu,eu');
  });

  it('does not follow the drain of another host', () => {
    const drain = { subject: `host/${hostOf('db')}`, cluster: 'eu' };
    const sites = new Sites({ db: {}, web: delay }).order(drain);
    expect([sites.answers, sites.order({ ...drain, withdrawn: true }).wait(2000).answers]).toEqual(['us,us', 'eu,eu']);
  });
});

describe('a group with failback: manual', () => {
  const manual = { failback: 'manual' };
  const heldIn = (sites) =>
    sites.names.flatMap((name) => sites.worlds.us.reconciler.hosts.get(hostOf(name)).holds ?? []);

  it.each([
    ['the host that failed', { db: manual, web: {} }, 1],
    ['another host', { db: {}, web: manual }, 1],
    ['both', { db: manual, web: manual }, 2],
  ])('stays away until a failback, when it is on %s', (_, hosts, count) => {
    const sites = new Sites(hosts).wait(10_000).pods('eu', 'db', false).pods('eu', 'db', true).wait(100_000);
    const holds = heldIn(sites);
    expect([sites.answers, holds.map(({ cluster }) => cluster)]).toEqual(['us,us', Array(count).fill('eu')]);
    const failback = { kind: 'failback', subject: 'group/default/shop', cluster: 'eu', through: marksOf(holds) };
    expect(sites.order(failback).answers).toBe('eu,eu');
  });

  it('comes together, with no new hold, when a failback ends holds that had split it', () => {
    const sites = new Sites({ db: manual, web: manual }).wait(10_000).pods('eu', 'db', false).pods('eu', 'db', true);
    const failback = (subject) => sites.order({ kind: 'failback', subject, through: marksOf(heldIn(sites)) });
    failback(`host/${hostOf('web')}`)
      .pods('us', 'web', false)
      .pods('us', 'web', true);
    expect([sites.answers, heldIn(sites).map(({ cluster }) => cluster)]).toEqual(['us,eu', ['eu', 'us']]);
    expect([failback('group/default/shop').answers, heldIn(sites)]).toEqual(['eu,eu', []]);
  });

  it('is not held for the drain of one host', () => {
    const drain = { subject: `host/${hostOf('db')}`, cluster: 'eu' };
    const sites = new Sites({ db: manual, web: manual }).wait(10_000).order(drain);
    expect([sites.answers, sites.order({ ...drain, withdrawn: true }).wait(2000).answers]).toEqual(['us,us', 'eu,eu']);
  });
});

describe('orders and applications with state', () => {
  const to = (weights) => Object.entries(weights).map(([tag, weight]) => ({ tag, weight }));

  it('covers the hosts of a group by its name', () => {
    const sites = new Sites({ db: {}, web: {}, lone: { group: '' } });
    const drain = { kind: 'drain', subject: 'group/default/shop', cluster: 'eu' };
    expect([sites.preview(drain).covered.count, sites.order(drain).answers]).toEqual([2, 'us,us,eu']);
  });

  it('foresees that the drain of one host moves the others, in a slice of the hosts too', () => {
    const sites = new Sites();
    const drain = { kind: 'drain', subject: `host/${hostOf('db')}`, cluster: 'eu' };
    expect(sites.preview(drain)).toMatchObject({ covered: { count: 1 }, moves: [{ count: 2, to: ['us'] }] });
    const { hosts, routes } = sites.worlds.eu.reconciler;
    const slice = { routes, hosts: new Map([...hosts].filter(([host]) => host === hostOf('web'))) };
    expect(previewOrder(slice, [], drain, [], groupsIn(hosts.values())).moves).toMatchObject([{ count: 1 }]);
  });

  it('foresees that a host is decided alone without the last whole cluster', () => {
    const { hosts } = new Sites().pods('eu', 'db', false).worlds.za.reconciler;
    const { decision } = supposer({ without: ['us'] }, hosts)(hosts.get(hostOf('web')));
    expect(addressesOf(decision.answer)).toEqual([IPS.eu]);
  });

  const manual = { group: '', failback: 'manual' };
  it.each([
    [{}, { subject: 'group/default/shop' }, 'us,us', []],
    [{}, { subject: 'all', shares: to({ eu: 0, us: 100 }) }, 'us,us', []],
    [{}, { subject: `host/${hostOf('db')}` }, 'eu,eu', ['PartOfGroup']],
    [{}, { subject: 'Ingress/default/db' }, 'eu,eu', ['PartOfGroup']],
    [{}, { subject: 'all', shares: to({ eu: 10, us: 90 }) }, 'eu,eu', ['NotWhole']],
    [{}, { subject: 'all', ramp: { ms: 1000 } }, 'eu,eu', ['NotWhole']],
    [manual, { subject: `host/${hostOf('db')}` }, 'us,eu', []],
    [manual, { subject: 'all', shares: to({ eu: 10, us: 90 }) }, 'eu,eu', ['NotWhole']],
  ])('with %j, answers the shift %j with %s', (more, fields, answers, refused) => {
    const sites = new Sites({ db: more, web: more });
    const shift = { kind: 'shift', shares: to({ us: 100 }), ...fields };
    expect(sites.preview(shift).refused.map(({ reason }) => reason)).toEqual(refused);
    expect(sites.order(shift).wait(2000).answers).toBe(answers);
  });
});
