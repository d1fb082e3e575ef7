// Orders in the real Reconciler, and what the preview says of them.
import { describe, expect, it } from 'vitest';
import { application, endpointSlice } from '../../../local-playground/lab/objects.ts';
import { conditionOf, sharesOf } from '../../../src/core/health/condition.ts';
import { lineOf } from '../../../src/core/orders/book-rules.ts';
import { previewOrder } from '../../../src/core/orders/preview.ts';
import { stepOf } from '../../../src/core/orders/ramp.ts';
import { orderEntry } from '../../../src/core/orders/stored.ts';
import { supposer } from '../../../src/core/orders/suppose.ts';
import { ruleWithOrders } from '../../../src/core/orders/words.ts';
import { addressesOf } from '../../../src/model/decision.ts';
import { lineKey } from '../../../src/model/order.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { down, HOST, up, World } from '../reconciler/world.ts';

const [EU, US, ZA, CDN] = ['127.0.1.1', '127.0.2.1', '127.0.3.1', '127.0.4.1'];
const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu' };
const ROUTE = 'Ingress/default/app';

const started = (annotations = FAILOVER, env = {}) =>
  new World({ env })
    .put(application({ name: 'app', addresses: [EU], annotations }))
    .hear('us', up(US))
    .hear('za', up(ZA))
    .start();
const pods = (ready) => endpointSlice({ name: 'app', ready });
const stateOf = (world) => world.reconciler.hosts.get(HOST);
const shares = (world) => Object.fromEntries(sharesOf(stateOf(world).decision.answer));
const weights = (parts) => Object.entries(parts).map(([tag, weight]) => ({ tag, weight }));
const shift = (parts, more) => ({ kind: 'shift', shares: weights(parts), ...more });
const records = ({ reconciler }) => renderDnsEndpoint(reconciler.routes.get(ROUTE), reconciler).spec.endpoints;

describe('a drain', () => {
  it('that has ended is no longer shown, though a linked peer goes on saying that it is drained', () => {
    const drained = { ...down(US), reason: 'Drained', order: { origin: 'eu', over: 'Healthy' } };
    const site = started().order({ cluster: 'us' }).hear('us', drained, { heard: 'link' });
    expect(stateOf(site).orders).toHaveLength(1);
    expect(stateOf(site.order({ cluster: 'us', withdrawn: true }).wait(2100)).orders).toBeUndefined();
  });

  describe("in a peer's drain ConfigMap", () => {
    const drained = { ...down(US), reason: 'Drained' };
    const local = { kind: 'drain', subject: 'all', cluster: 'us', origin: 'us', version: 0, at: 0, local: true };
    const tell = (site, ...drains) => {
      site.orders.setPeer('us', {
        lines: new Map(drains.map(lineOf).map((line) => [lineKey(line), line])),
        faults: [],
      });
      return site.wait();
    };

    it.each(['link', 'poll'])("is listed when it comes after the peer's Standing, by %s, until it ends", (heard) => {
      const site = tell(started().hear('us', drained, { heard }), local);
      expect(stateOf(site).orders).toEqual([local]);
      expect(stateOf(tell(site).wait(2100)).orders).toBeUndefined();
    });

    it('has a host decided once as it begins, and once as it ends', () => {
      const site = started().hear('us', up(US), { heard: 'link' });
      let decisions = 0;
      site.onAsk = () => decisions++;
      tell(site, local).hear('us', drained, { heard: 'link' });
      expect([stateOf(site).orders, decisions]).toEqual([[local], 1]);
      tell(site).hear('us', up(US), { heard: 'link' }).wait(2100);
      expect([stateOf(site).orders, decisions]).toEqual([undefined, 2]);
    });
  });

  it('in the drain ConfigMap ends at its time', () => {
    const site = started();
    const at = site.clock.now();
    const local = { kind: 'drain', subject: 'all', cluster: 'eu', origin: 'eu', version: 0, local: true };
    const { key, value } = orderEntry({ ...local, at, until: at + 60_000 });
    const metadata = { name: 'gslb-lite-drain', namespace: 'k8gb' };
    site.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { [key]: value } });
    expect([site.wait(59_000).answer(), site.wait(2000).answer()]).toEqual([[US], [EU]]);
  });

  it('shows in our own Standing, records and rule, and leaves no trace when it is undone', () => {
    const site = started();
    const before = stateOf(site);
    site.order({ cluster: 'eu', author: 'ops', reason: 'kernel' });
    const detail = 'drained by an order from ops in eu for all hosts: kernel';
    expect(site.reports.get(HOST).standing).toMatchObject({ eligible: false, reason: 'Drained', detail });
    expect(records(site).map(({ dnsName, targets }) => [dnsName, targets])).toEqual([[HOST, [US]]]);
    expect(ruleWithOrders(stateOf(site))).toContain(`eu is ${detail}.`);
    expect(stateOf(site.order({ cluster: 'eu', withdrawn: true }))).toStrictEqual(before);
  });

  it.each([
    ['all', US],
    [`host/${HOST}`, US],
    ['namespace/default', US],
    [ROUTE, US],
    ['host/*.cloud.example.com', EU],
    ['namespace/other', EU],
    ['group/default/app', EU],
  ])('of %s gives %s', (subject, address) => {
    expect(started().order({ subject, cluster: 'eu' }).answer()).toEqual([address]);
  });

  it('covers a wildcard host by its own name, and a host that only a peer has', () => {
    const host = '*.cloud.example.com';
    const { policy } = stateOf(started());
    const site = started().hear('us', up(US), { host, policy, heard: 'link' }).hear('za', up(ZA), { host });
    expect(site.answer(host)).toEqual([US]);
    expect(site.order({ subject: `host/${host}`, cluster: 'us' }).answer(host)).toEqual([ZA]);
  });

  it('tells peers what our routes are covered by, and takes their word for theirs', () => {
    const site = started().order({ subject: ROUTE, cluster: 'za' }, { subject: 'namespace/theirs', cluster: 'eu' });
    expect([site.reports.get(HOST).standing.subjects, site.answer()]).toEqual([[ROUTE], [EU]]);
    expect(site.hear('us', { ...up(US), subjects: ['namespace/theirs'] }).answer()).toEqual([US]);
    expect(site.order({ subject: 'namespace/theirs', cluster: 'eu', withdrawn: true }).answer()).toEqual([EU]);
  });

  it('for one host is not stretched to another by a peer', () => {
    const subject = 'host/other.cloud.example.com';
    const site = started().order({ subject, cluster: 'eu' });
    expect(site.hear('us', { ...up(US), subjects: [subject] }).answer()).toEqual([EU]);
  });

  it.each(['poll', 'held', 'expired'])('still covers a host when the peer that said so is %s', (heard) => {
    const [host, subject] = ['theirs.cloud.example.com', 'namespace/theirs'];
    const { policy } = stateOf(started());
    const site = started().order({ subject, cluster: 'us' });
    site.hear('us', up(US), { host, policy, heard: 'link' });
    const link = (more) => site.hear('za', { ...up(ZA), ...more }, { host, policy, heard: 'link' });
    const lose = () => site.hear('za', up(ZA), { host, policy, heard });
    expect(link({ subjects: [subject] }).answer(host)).toEqual([ZA]);
    expect(lose().answer(host)).toEqual([ZA]);
    expect(link().answer(host)).toEqual([US]);
    link({ subjects: [subject] });
    expect(lose().order({ subject, cluster: 'us', withdrawn: true }).answer(host)).toEqual([US]);
  });

  it('keeps externals, silent peers and dead ones out of every last resort', () => {
    const site = started({ ...FAILOVER, 'when-all-down': 'all', external: `cdn=${CDN}` }).apply(pods(false));
    site.hear('us', up(US), { heard: 'expired' }).hear('za', down(ZA));
    expect(site.answer()).toEqual([CDN]);
    expect(site.order({ cluster: 'cdn' }).answer()).toEqual([US]);
    expect(site.order({ cluster: 'us' }).answer()).toEqual([EU, ZA]);
    expect(site.order({ cluster: 'za' }).answer()).toEqual([EU]);
  });

  it('starts no failback delay, whatever happens during it, and ends one that nobody else can cover', () => {
    const site = started({ ...FAILOVER, 'failback-delay-seconds': '60' });
    site.order({ cluster: 'eu' }).apply(pods(false)).order({ cluster: 'eu', withdrawn: true });
    expect(site.apply(pods(true)).answer()).toEqual([EU]);
    expect(site.apply(pods(false)).apply(pods(true)).answer()).toEqual([US]);
    expect(site.order({ cluster: 'us' }, { cluster: 'za' }).answer()).toEqual([EU]);
  });

  it.each([
    ['expired', 'Healthy', {}, [US]],
    ['held', 'Healthy', {}, [US]],
    ['expired', 'ProbeFailed', {}, []],
    ['poll', 'Healthy', { 'when-all-down': 'all' }, [EU, US, ZA]],
    ['link', 'Healthy', { 'when-all-down': 'all' }, [EU, ZA]],
  ])('that is undone, of a peer that is %s and was %s under %j, gives %j', (heard, over, more, answer) => {
    const said = { eligible: false, reason: 'Drained', addresses: [US], order: { origin: 'eu', over } };
    const site = started({ ...FAILOVER, 'when-all-down': 'empty', ...more }).apply(pods(false));
    site.order({ cluster: 'us' }).hear('za', down(ZA)).hear('us', said, { heard });
    expect(site.answer()).not.toContain(US);
    expect(site.order({ cluster: 'us', withdrawn: true }).answer()).toEqual(answer);
  });

  it('recomputes only the hosts that it covers', () => {
    const site = started().apply(application({ name: 'other', addresses: [EU], annotations: FAILOVER }));
    const asked = new Set();
    site.onAsk = (host) => asked.add(host);
    site.order({ subject: ROUTE, cluster: 'eu' }).order({ subject: `host/${HOST}`, cluster: 'us' });
    expect([...asked]).toEqual([HOST]);
  });
});

describe('a shift', () => {
  it('draws among its eligible members, also under k8s_crd, and leaves the rest to the Policy', () => {
    const site = started().order(shift({ us: 90, za: 10 }));
    expect([shares(site), stateOf(site).decision.reason]).toEqual([{ us: 0.9, za: 0.1 }, 'Shifted']);
    expect(conditionOf(stateOf(site))).toBe('Healthy');
    expect(records(site).at(-1).labels).toEqual({ strategy: 'roundRobin', 'weight-us-0-90': US, 'weight-za-0-10': ZA });
    expect(site.order({ cluster: 'us' }).answer()).toEqual([ZA]);
    site.hear('za', up(ZA), { heard: 'expired' });
    expect([site.answer(), stateOf(site).decision.reason]).toEqual([[EU], 'Primary']);
  });

  it('keeps weight 0 on standby, and clients sticky', () => {
    const site = started().order(shift({ us: 1, za: 0 }));
    expect([site.answer(), site.hear('us', down(US)).answer()]).toEqual([[US], [ZA]]);
    const sticky = started({ strategy: 'roundRobin', weights: 'eu:1,us:1', 'weight-mode': 'sticky' });
    expect(stateOf(sticky.order(shift({ eu: 1, za: 3 }))).decision.answer.mode).toBe('sticky');
    expect(shares(sticky)).toEqual({ eu: 0.25, za: 0.75 });
  });

  it('goes by the most specific subject, whichever is newer', () => {
    const site = started().order(shift({ za: 1 }, { subject: ROUTE }), shift({ us: 1 }));
    expect(site.answer()).toEqual([ZA]);
    expect(site.order(shift({}, { subject: ROUTE, withdrawn: true })).answer()).toEqual([US]);
  });

  it.each([{ strategy: 'geoip' }, { strategy: 'nearest' }, { ...FAILOVER, 'geo-map': '10.0.0.0/8=za,stop' }])(
    'leaves %j alone',
    (annotations) => {
      const site = started(annotations);
      const before = stateOf(site);
      expect(stateOf(site.order(shift({ us: 1 })))).toBe(before);
    },
  );

  it('ramps in steps from where the Policy has it, or from where it is told', () => {
    const site = started().order(shift({ us: 1 }, { ramp: { ms: 600_000 } }));
    expect(shares(site.wait(29_999))).toEqual({ eu: 1 });
    expect(shares(site.wait(1))).toEqual({ eu: 0.95, us: 0.05 });
    expect(shares(site.wait(270_000))).toEqual({ eu: 0.5, us: 0.5 });
    expect(ruleWithOrders(stateOf(site))).toContain('50% of the way to us:1');
    const { decision } = supposer({ drained: ['za'] }, site.reconciler.hosts)(stateOf(site));
    expect(addressesOf(decision.answer)).toEqual([EU, US]);
    expect(shares(site.wait(300_000))).toEqual({ us: 1 });
    site.order(shift({ eu: 100 }, { ramp: { ms: 10_000, from: weights({ us: 1, za: 1 }) } }));
    expect(shares(site.wait(4000))).toEqual({ eu: 0.4, us: 0.3, za: 0.3 });
  });

  it.each([1, 999, 10_001, 86_400_000])('takes at most 20 steps over %i ms, and none before its time', (ms) => {
    const order = { at: 1000, ramp: { ms } };
    const steps = [];
    for (let step = stepOf(order, 0); step && steps.length < 99; step = stepOf(order, step.endsAt)) steps.push(step);
    expect([steps[0].done, steps.length <= 20, steps.at(-1).endsAt]).toEqual([0, true, 1000 + ms]);
  });
});

describe('the preview', () => {
  const one = { count: 1, hosts: [HOST] };
  const drain = (cluster, more) => ({ kind: 'drain', subject: 'all', cluster, ...more });
  const preview = (site, proposal, announced, orders = site.orders.inForce()) =>
    previewOrder(site.reconciler, orders, proposal, announced);

  it('shows a drain, and its withdrawal', () => {
    const site = started();
    expect(preview(site, drain('eu'))).toEqual({
      covered: one,
      longestTtl: 30,
      members: ['eu', 'us', 'za'],
      moves: [{ ...one, from: ['eu'], to: ['us'] }],
      stranded: { count: 0, hosts: [] },
      refused: [],
      shares: { eu: 1 },
    });
    const { moves } = preview(site.order({ cluster: 'eu' }), drain('eu', { withdraw: true }));
    expect(moves).toEqual([{ ...one, from: ['us'], to: ['eu'] }]);
  });

  it.each([
    ['all', 1],
    [ROUTE, 1],
    ['Ingress/theirs/unknown', 1],
    ['namespace/theirs', 1],
    ['namespace/other', 0],
    ['host/other.cloud.example.com', 0],
  ])('counts an announced drain of %s', (subject, count) => {
    const other = application({ name: 'other', namespace: 'other', addresses: [EU], annotations: FAILOVER });
    const site = started().apply(other).hear('za', down(ZA));
    site.hear('za', up(ZA), { host: 'other.cloud.example.com' });
    expect(preview(site, drain('eu'), [{ subject, cluster: 'us', origin: 'us' }]).stranded.count).toBe(count);
  });

  it("counts a peer's local drain before its Standings come, and no silent peer", () => {
    const site = started().hear('za', up(ZA), { heard: 'expired' });
    const own = drain('eu', { subject: ROUTE, local: true });
    expect(preview(site, own).stranded.count).toBe(0);
    expect(preview(site, own, [], [drain('us', { local: true, origin: 'us', version: 0 })]).stranded).toEqual(one);
  });

  it('sees that the other route of a shared host is down', () => {
    const site = started().hear('us', down(US)).hear('za', down(ZA));
    const second = { name: 'second', hosts: [HOST], addresses: [EU], annotations: FAILOVER };
    const own = drain('eu', { subject: ROUTE, local: true });
    expect(preview(site.apply(application(second)), own).stranded.count).toBe(0);
    expect(preview(site.apply(application({ ...second, ready: false })), own).stranded.count).toBe(1);
  });

  it('counts the clients of a stop rule, and not a host that has no member anyway', () => {
    const site = started({ ...FAILOVER, 'geo-map': '10.0.0.0/8=za,stop' });
    expect(preview(site, drain('za')).stranded).toEqual(one);
    expect(preview(site.hear('za', down(ZA)), drain('za')).stranded.count).toBe(0);
  });

  it('says where a shift has no effect, or loses a family', () => {
    const reasons = (site, parts) =>
      preview(site, shift(parts, { subject: 'all' })).refused.map(({ reason }) => reason);
    expect(reasons(started(), { us: 1 })).toEqual([]);
    expect(reasons(started(), { mars: 1 })).toEqual(['NoSuchMember']);
    expect(reasons(started({ strategy: 'geoip' }), { us: 1 })).toEqual(['PlacedByClient']);
    expect(reasons(started().order(shift({ za: 1 }, { subject: ROUTE })), { us: 1 })).toEqual(['Overridden']);
    expect(preview(started().hear('us', up('::1')), shift({ us: 1 }, { subject: 'all' })).stranded).toEqual(one);
  });
});
