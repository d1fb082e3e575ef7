import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { application, ingress, ZONE } from '../../../local-playground/lab/objects.ts';
import type { Host, RouteProblem } from '../../../src/http/admin/api.ts';
import { FAILOVER, Site } from './site.ts';

const addresses = ['127.0.1.1'];
const labels = ({ items }: { items: Host[] }) => items.map(({ host }) => host.split('.')[0]);

describe('the list of hosts', () => {
  const site = new Site({ GEOIP_DATABASE: 'city.mmdb' });
  beforeAll(async () => {
    await site.start([
      ...application({ name: 'api', addresses, annotations: { strategy: 'roundRobin' } }),
      ...application({ name: 'blog', addresses: ['127.0.1.9'], annotations: { ...FAILOVER, typo: '1' } }),
      ...application({ name: 'cart', namespace: 'shop', addresses, annotations: FAILOVER, ready: false }),
      ...application({ name: 'dead', namespace: 'shop', addresses, annotations: FAILOVER, ready: false }),
      ...application({ name: 'alone', addresses, annotations: { strategy: 'geoip' } }),
      ...application({ name: 'invalid', namespace: 'lab', addresses, annotations: { strategy: 'nonsense' } }),
    ]);
    site.hear('za', `api.${ZONE}`, 'NotAdvertised', 'poll');
    for (const tag of ['us', 'za'] as const) {
      site.hear(tag, `dead.${ZONE}`, 'ProbeFailed');
      site.hear(tag, `alone.${ZONE}`, 'NotAdvertised');
    }
  });
  afterAll(() => site.close());

  it('keeps the published shape', async () => {
    const standby = { eligible: true, serving: false, share: 0, reason: 'Healthy', heard: 'link', hasRoute: true };
    expect(await site.get('hosts?search=cart')).toEqual({
      total: 1,
      offset: 0,
      items: [
        {
          host: `cart.${ZONE}`,
          zone: ZONE,
          state: 'FailedOver',
          strategy: 'failover',
          routes: ['Ingress/shop/cart'],
          answer: { reason: 'Failover', clusters: ['us'], addresses: ['127.0.2.1'], ttl: 30 },
          clusters: [
            {
              ...standby,
              tag: 'eu',
              eligible: false,
              reason: 'BackendUnhealthy',
              detail: expect.stringContaining('Service/shop/cart'),
              heard: 'local',
              addresses,
            },
            { ...standby, tag: 'us', serving: true, share: 1, addresses: ['127.0.2.1'] },
            { ...standby, tag: 'za', addresses: ['127.0.3.1'] },
          ],
          problems: [
            {
              route: 'Ingress/shop/cart',
              host: `cart.${ZONE}`,
              severity: 'warning',
              reason: 'NoReadyEndpoints',
              message: expect.any(String),
            },
          ],
        },
      ],
    });
  });

  it.each([
    ['', ['alone', 'api', 'blog', 'cart', 'dead']],
    ['sort=severity', ['dead', 'cart', 'api', 'blog', 'alone']],
    ['state=Down', ['dead']],
    ['state=degraded', ['api']],
    ['state=+failed-over;DOWN,', ['cart', 'dead']],
    ['state=Down&state=Healthy', ['alone', 'blog', 'dead']],
    ['strategy=round-robin', ['api']],
    ['namespace=Shop', ['cart', 'dead']],
    ['namespace=sho', []],
    ['namespace=shop&state=Down', ['dead']],
    [`zone=${ZONE.toUpperCase()}.&state=Down`, ['dead']],
    ['zone=example.com', []],
    ['serving=us', ['api', 'cart']],
    ['only=eu', ['alone']],
    ['missing=za', ['alone']],
    ['problems=true', ['api', 'blog', 'cart', 'dead']],
    ['problems=false', ['alone']],
    [`search=API.${ZONE}.`, ['api']],
    ['search=ingress/shop+ca', ['cart']],
    ['search=127.0.1.9', ['blog']],
    ['search=.*', []],
    ['search=&state=&continue=&limit=1', ['alone']],
  ])('selects by ?%s', async (query, expected) => {
    expect(labels(await site.get(`hosts?${query}`))).toEqual(expected);
  });

  it.each([
    ['stat=Down', 'unknown parameter "stat"'],
    ['state=broken', 'it takes Down, FailedOver'],
    ['serving=asia', 'the clusters are eu, us, za'],
    ['limit=0', 'from 1 to 500'],
    ['limit=501', 'from 1 to 500'],
    ['limit=ten', 'from 1 to 500'],
    ['limit=1&limit=2', 'only once'],
    ['sort=host,severity', 'one value'],
    ['continue=made-up', 'the previous page'],
    [`search=${[...'abcdefghijklmnopq'].join('+')}`, 'at most 16 words'],
  ])('refuses ?%s', async (query, words) => {
    expect(await site.get(`hosts?${query}`)).toMatchObject({
      code: 400,
      reason: 'BadParameter',
      message: expect.stringContaining(words),
    });
  });

  it('lists problems with errors first, also those of a route that has no host', async () => {
    const routes = async (query: string) =>
      (await site.get(`problems?${query}`)).items.map(({ route }: RouteProblem) => route);
    expect(await routes('')).toEqual([
      'Ingress/lab/invalid',
      'Ingress/default/blog',
      'Ingress/shop/cart',
      'Ingress/shop/dead',
    ]);
    expect(await routes('severity=error')).toEqual(['Ingress/lab/invalid']);
    expect(await routes('namespace=shop&reason=noreadyendpoints&limit=1')).toEqual(['Ingress/shop/cart']);
  });
});

it("keeps one host's problem off the other hosts of its route", async () => {
  const hosts = [`a.${ZONE}`, `b.${ZONE}`];
  const site = await new Site().start(
    application({ name: 'app', hosts, addresses, annotations: { ...FAILOVER, typo: '1' }, ready: false }),
  );
  onTestFinished(() => site.close());
  const problems = [{ message: expect.stringMatching(/^b\./) }, { reason: 'UnknownAnnotation' }];
  expect((await site.get('hosts')).items[1]).toMatchObject({ problems });
  expect(await site.get(`hosts/b.${ZONE}`)).toMatchObject({ problems });
});

describe('paging', () => {
  const route = (name: string) => ingress({ name, addresses, annotations: { ...FAILOVER, 'health-policy': 'none' } });

  it.each(['host', 'severity'])('by %s repeats and skips nothing while hosts come and go', async (sort) => {
    const site = await new Site().start(['b', 'c', 'd', 'e', 'f'].map(route));
    onTestFinished(() => site.close());
    const first = await site.get(`hosts?sort=${sort}&limit=2`);
    site.remove(route('b'));
    site.remove(route('c'));
    site.apply(route('a'));
    const second = await site.get(`hosts?sort=${sort}&limit=2&continue=${first.continue}`);
    const third = await site.get(`hosts?sort=${sort}&limit=2&continue=${second.continue}`);
    expect([first, second, third].map(labels)).toEqual([['b', 'c'], ['d', 'e'], ['f']]);
    expect(third).not.toHaveProperty('continue');
  });

  it('lets other work run during a long pass, and shares the pass between requests', async () => {
    const seen: number[] = [];
    let waiting = false;
    let visits = 0;
    const extraProblems = () => {
      visits++;
      if (!waiting) setImmediate(() => seen.push(visits));
      waiting = true;
      return [];
    };
    const site = await new Site().start(
      Array.from({ length: 1500 }, (_, index) => route(`h${index}`)),
      { extraProblems },
    );
    onTestFinished(() => site.close());
    await Promise.all(['hosts', 'cluster', 'problems'].map((path) => site.get(path)));
    expect(seen[0]).toBeLessThan(1500);
    expect(visits).toBe(1500);
  });

  it('shows a problem that no event announced', async () => {
    const conflicts: { severity: 'error'; reason: string; message: string }[] = [];
    const site = await new Site().start([route('a')], { extraProblems: () => conflicts });
    onTestFinished(() => site.close());
    const errors = async () => (await site.get('problems?severity=error')).total;
    expect(await errors()).toBe(0);
    conflicts.push({ severity: 'error', reason: 'Conflict', message: 'taken' });
    site.clock.advance(10_000);
    expect(await errors()).toBe(1);
  });
});
