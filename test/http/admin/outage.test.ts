import { execFileSync } from 'node:child_process';
import { describe, expect, it, onTestFinished } from 'vitest';
import { application, endpointSlice, ZONE } from '../../../local-playground/lab/objects.ts';
import { readSubject } from '../../../src/cli/orders/arguments.ts';
import { orderCommand } from '../../../src/core/orders/commands.ts';
import { FAILOVER, gslb, Site } from './site.ts';

const addresses = ['127.0.1.1'];
const app = (name: string, annotations: object = FAILOVER, more = {}) =>
  application({ name, addresses, annotations, ...more });
const labels = ({ items }) => items.map(({ host }) => host.split('.')[0]);
const commands = ({ next }) => next.map(({ command }) => command);

async function siteWith(objects, env = {}, options = {}): Promise<Site> {
  const site = await new Site(env).start(objects, options);
  onTestFinished(() => site.close());
  return site;
}

function give(site: Site, ...given) {
  site.orders.setStored({ given: given.map((order) => ({ origin: 'us', version: 1, ...order })) });
  site.reconciler.flush();
}

describe('a dead cluster', () => {
  it.each([FAILOVER, { strategy: 'roundRobin' }])('leaves Down a host that it still answers for: %o', async (how) => {
    const host = `app.${ZONE}`;
    const site = await siteWith([...app('app', how, { ready: false }), ...app('fine')]);
    site.hear('za', host, 'NotAdvertised');
    site.clock.advance(60_000);
    site.hear('us', host, 'Healthy', 'expired');
    expect(await site.get('hosts?state=Down')).toMatchObject({
      items: [{ host, state: 'Down', answer: { addresses: ['127.0.2.1'] } }],
    });
    expect((await site.get('cluster')).hosts).toMatchObject({ Down: 1, FailedOver: 0, Degraded: 0 });
    const fall = { from: ['us'], to: ['us'], state: 'Down', causes: [{ tag: 'us', reason: 'PeerSilent' }] };
    expect((await site.get('changes')).items[0]).toMatchObject(fall);
    expect((await gslb('status', '--server', site.url)).stdout).toMatch(/1 Down[\s\S]*app\.\S+ +Down/);
    expect((await gslb('explain', host, '--server', site.url)).stdout).toMatch(/ago +us \(Down\) +us: PeerSilent/);
    site.hear('us', host, 'Healthy');
    expect((await site.get('changes')).items.slice(0, 2).map(({ state }) => state === 'Down')).toEqual([false, true]);
  });

  it('does not mark a host that it never had', async () => {
    const site = await siteWith([...app('ours'), ...app('shared')]);
    site.hear('us', `ours.${ZONE}`, 'NotAdvertised');
    site.hear('us', `ours.${ZONE}`, 'NotAdvertised', 'expired');
    site.hear('us', `shared.${ZONE}`, 'Healthy', 'expired');
    expect((await site.get('hosts')).items).toMatchObject([
      { state: 'Healthy', clusters: [{}, { hasRoute: false, reason: 'NotAdvertised' }, {}] },
      { state: 'Degraded', clusters: [{}, { hasRoute: true, reason: 'PeerSilent' }, {}] },
    ]);
  });
});

describe('the impact of taking a cluster out', () => {
  async function fleet() {
    const site = await siteWith([
      ...app('moves'),
      ...app('spread', { strategy: 'roundRobin' }),
      ...app('stays', { strategy: 'failover', 'primary-geotag': 'us' }),
      ...app('alone', { ...FAILOVER, 'when-all-down': 'all' }),
      ...app('db', { ...FAILOVER, group: 'shop' }),
      ...app('web', { strategy: 'failover', 'primary-geotag': 'eu,za', group: 'shop' }),
    ]);
    for (const tag of ['us', 'za'] as const) site.hear(tag, `alone.${ZONE}`, 'NotAdvertised');
    return site;
  }

  it('counts where hosts go, and tells a drain from a loss', async () => {
    const site = await fleet();
    const destinations = [
      { to: ['us'], count: 3 },
      { to: ['us', 'za'], count: 1 },
    ];
    const counts = { unchanged: 1, moved: 4, stranded: 1, destinations };
    expect(await site.get('impact?cluster=eu')).toEqual({
      cluster: 'eu',
      drain: { ...counts, unanswered: 1 },
      loss: { ...counts, unanswered: 0 },
    });
    expect(labels(await site.get('hosts?drained=eu&effect=moved'))).toEqual(['db', 'moves', 'spread', 'web']);
    expect((await site.get('hosts?without=eu&effect=stranded')).items).toMatchObject([
      { supposed: { effect: 'stranded', answer: { addresses } } },
    ]);
    expect((await site.get(`hosts/alone.${ZONE}?drained=eu`)).drained.answer.addresses).toEqual([]);
  });

  it('foresees what a real drain then does', async () => {
    const site = await fleet();
    const foreseen = (await site.get('hosts?drained=eu')).items.map(({ supposed }) => supposed.answer);
    give(site, { kind: 'drain', subject: 'all', cluster: 'eu' });
    expect((await site.get('hosts')).items.map(({ answer }) => answer)).toEqual(foreseen);
    expect((await site.get('impact?cluster=eu')).drain).toMatchObject({ unchanged: 6 });
  });

  it('counts on a cluster that waits out a delay, and not on one that is held by hand', async () => {
    const site = await siteWith([
      ...app('auto', { ...FAILOVER, 'failback-delay-seconds': '60' }),
      ...app('manual', { strategy: 'failover', 'primary-geotag': 'us,eu', failback: 'manual' }),
    ]);
    for (const name of ['auto', 'manual']) site.hear('za', `${name}.${ZONE}`, 'NotAdvertised');
    for (const ready of [false, true]) site.apply(endpointSlice({ name: 'auto', ready }));
    site.hear('us', `manual.${ZONE}`, 'ProbeFailed');
    site.hear('us', `manual.${ZONE}`, 'Healthy');
    expect(labels(await site.get('hosts?without=us&effect=moved'))).toEqual(['auto']);
    expect(labels(await site.get('hosts?without=eu&effect=stranded'))).toEqual(['manual']);
    expect([labels(await site.get('hosts?held=us')), labels(await site.get('hosts?held=za'))]).toEqual([
      ['manual'],
      [],
    ]);
    const label = expect.stringMatching(/^Fail back to us.*once it is up and its data is current$/);
    expect((await site.get(`hosts/manual.${ZONE}`)).next).toEqual([
      { label, command: `gslb-lite failback manual.${ZONE} --cluster us` },
    ]);
    expect((await site.get('cluster')).clusters[1].next).toContainEqual({
      label,
      command: 'gslb-lite failback --all --cluster us',
    });
  });

  it('knows that a lost cluster takes its vote along, and a drained one does not', async () => {
    const quorum = { possible: true, lacks: () => false };
    const site = await siteWith(app('db', { ...FAILOVER, quorum: 'true' }), {}, { quorum });
    expect((await site.get('impact?cluster=us')).loss).toMatchObject({ unchanged: 1 });
    site.peers = [site.peers[0], { ...site.peers[1], state: 'expired' }];
    expect(await site.get('impact?cluster=us')).toMatchObject({
      drain: { unchanged: 1 },
      loss: { stranded: 1, unanswered: 1 },
    });
    expect((await site.get(`hosts/db.${ZONE}?without=us`)).without.answer.noQuorum).toBe(true);
  });

  it('does not count a host as healthy while it gets SERVFAIL for want of a quorum', async () => {
    const quorum = { possible: true, lacks: () => true };
    const site = await siteWith(app('db', { ...FAILOVER, quorum: 'true' }), {}, { quorum });
    expect((await site.get('cluster')).hosts).toMatchObject({ Healthy: 0, Pending: 1 });
    expect((await site.get('hosts?state=Pending')).items).toMatchObject([{ state: 'Pending' }]);
  });

  it('refuses a question that it cannot answer', async () => {
    const site = await siteWith(app('app'));
    for (const path of ['impact', 'impact?cluster=eu,us', 'impact?cluster=mars', 'hosts?effect=moved'])
      expect((await site.get(path)).reason, path).toBe('BadParameter');
  });
});

it('gives pages by offset, and says where each page starts', async () => {
  const site = await siteWith(['a', 'b', 'c', 'd', 'e'].flatMap((name) => app(name)));
  const second = await site.get('hosts?limit=2&offset=2');
  expect([labels(second), second.offset, second.total]).toEqual([['c', 'd'], 2, 5]);
  expect(await site.get(`hosts?limit=2&continue=${second.continue}`)).toMatchObject({ offset: 4, items: [{}] });
  site.apply(endpointSlice({ name: 'e', ready: false }));
  expect(labels(await site.get('hosts?sort=severity&limit=2&offset=2'))).toEqual(['b', 'c']);
  expect(await site.get('hosts?offset=9')).toEqual({ items: [], total: 5, offset: 9 });
  for (const bad of ['-1', '1.5', 'two', `1&continue=${second.continue}`])
    expect((await site.get(`hosts?offset=${bad}`)).reason, bad).toBe('BadParameter');
});

it('searches for what people paste, and says why a name is not served', async () => {
  const site = await siteWith([
    ...app('shop'),
    ...app('wild', FAILOVER, { hosts: [`*.team.${ZONE}`] }),
    ...app('mistyped', { strategy: 'sideways' }),
    ...app('astray', FAILOVER, { hosts: ['astray.example.org'] }),
    ...app('plain', {}),
  ]);
  const search = async (text: string) => {
    const page = await site.get(`hosts?search=${encodeURIComponent(text)}`);
    return [...labels(page), ...(page.notServed ?? []).map(({ host, reason }) => `${host.split('.')[0]} ${reason}`)];
  };
  const shop = `shop.${ZONE}`;
  const cases = [
    ...[`https://me@Shop.${ZONE}:8443/a,b?c=d;e`, `${shop}:443`, `${shop}.`, `${shop}.:443/x`, `${shop}/cart`],
    ...[`<https://${shop}>`, `${shop}?a=1`, `${shop}:443?a=1`, `${shop}#top`],
    ...['Ingress/default/shop', 'shop.cl', 'shop 127.0.1.1:80'],
  ];
  for (const text of cases) expect(await search(text), text).toEqual(['shop']);
  expect(await search(`https://a.b.team.${ZONE}/`)).toEqual(['*']);
  expect(await search('misty')).toEqual(['mistyped RouteRefused']);
  expect(await search(`mistyped.${ZONE}:443`)).toEqual(['mistyped RouteRefused']);
  expect(await search('astray')).toEqual(['astray RouteRefused']);
  expect(await search(`plain.${ZONE}`)).toEqual(['plain NotOptedIn']);
  expect(await search(`nobody.${ZONE}`)).toEqual(['nobody NoRoute']);
  for (const text of [`hop.${ZONE}`, `https://hop.${ZONE}/`])
    expect(await search(text), text).toEqual(['shop', 'hop NoRoute']);
  expect(await search(`typed.${ZONE}`)).toEqual(['typed NoRoute', 'mistyped RouteRefused']);
  expect(await search(`team.${ZONE}`)).toEqual(['*']);
  expect(await search(`https://team.${ZONE}/`)).toEqual(['*', 'team NoRoute']);
  expect(await search('http://[')).toEqual([]);
  expect((await site.get('hosts?search=misty')).notServed[0].message).toContain('sideways');
});

it('says which peers may have a host that it does not know', async () => {
  const site = await siteWith(app('app'), { PEER_KEY: 'k'.repeat(64) });
  const why = async () => (await site.get(`hosts/elsewhere.${ZONE}`)).message;
  expect(await why()).toBe(`no route has the host elsewhere.${ZONE} in eu, and no linked peer serves it`);
  const [us, za] = site.peers;
  site.peers = [
    { ...us, transport: 'relay' },
    { ...za, transport: 'poll' },
    { ...us, tag: 'ap', transport: 'none', state: 'expired' },
    { ...us, tag: 'vote', transport: 'none', witness: true },
  ];
  expect(await why()).toMatch(/It may be in a peer that is not linked: za, ap$/);
});

describe('the next step', () => {
  it('undoes the orders of a host and of a cluster, which is shown as drained', async () => {
    const site = await siteWith([...app('app'), ...app('wild', FAILOVER, { hosts: [`*.${ZONE}`] })]);
    const shift = { kind: 'shift', subject: `host/*.${ZONE}`, shares: [{ tag: 'za', weight: 1 }] };
    give(site, { kind: 'drain', subject: 'all', cluster: 'eu', author: 'on-call' }, shift);
    site.peers = [{ ...site.peers[0], state: 'silent' }, site.peers[1]];
    expect(commands(await site.get(`hosts/*.${ZONE}`))).toEqual([
      'gslb-lite undrain --all --cluster eu',
      `gslb-lite shift '*.${ZONE}' --cancel`,
      `gslb-lite drain '*.${ZONE}' --cluster za`,
    ]);
    const { clusters } = await site.get('cluster');
    expect(clusters.map(({ drained }) => drained)).toMatchObject([
      { hosts: 2, orders: [{ author: 'on-call' }] },
      undefined,
      undefined,
    ]);
    expect(clusters.map(commands)).toEqual([
      ['gslb-lite undrain --all --cluster eu'],
      ['gslb-lite doctor', 'gslb-lite drain --all --cluster us'],
      [`gslb-lite shift '*.${ZONE}' --cancel`, 'gslb-lite drain --all --cluster za'],
    ]);
  });

  it('is doctor for a fault, and never a drain of the last member', async () => {
    const site = await siteWith(app('app'));
    for (const tag of ['us', 'za'] as const) site.hear(tag, `app.${ZONE}`, 'ProbeFailed');
    expect(commands(await site.get(`hosts/app.${ZONE}`))).toEqual(['gslb-lite doctor']);
  });

  it('reaches the command as one word, which it reads as the same subject', () => {
    const wordIn = (subject: string) =>
      String(execFileSync('sh', ['-c', orderCommand('undrain', subject).replace('gslb-lite undrain', 'printf %s')]));
    for (const subject of [`host/*.${ZONE}`, 'namespace/shop', 'group/shop/db', 'Ingress/shop/app'])
      expect(readSubject(wordIn(subject), 'default').subject).toBe(subject);
    const odd = `it's $HOME "and" \`more\`; *`;
    expect(wordIn(odd)).toBe(odd);
  });
});
