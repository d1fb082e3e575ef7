import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, endpointSlice, ZONE } from '../../../local-playground/lab/objects.ts';
import { folderSites } from '../../../local-playground/lab/site.ts';
import { describeWith } from '../../support/requires.ts';
import { isInSight, launchBrowser, overflows } from './browser.ts';
import { FAILOVER, Site } from './site.ts';

const HOST = `app.${ZONE}`;
const addresses = ['127.0.1.1'];
const PATIENCE = { timeout: 40_000 };
const PHONE = { width: 390, height: 844 };
const LAPTOP = { width: 1280, height: 720 };
const DRAIN = { kind: 'drain', subject: 'all', cluster: 'za', origin: 'us', version: 1 } as const;

function names(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${String(index).padStart(3, '0')}.${ZONE}`);
}

async function scrape(url: string): Promise<string> {
  return (await fetch(`${url}/metrics`)).text();
}

/** 306 hosts that eu serves: 99 `a…`, 99 `b…`, 99 `c…`, 8 `d…` and a wildcard. One more is refused. */
function largeSite(): Promise<Site> {
  const route = (name: string, hosts: string[], more = {}) =>
    application({ name, hosts, addresses, annotations: { ...FAILOVER, ...more } });
  return new Site().start([
    ...['a', 'b', 'c'].flatMap((name) => route(name, names(name, 99))),
    ...route('d', names('d', 8), { 'when-all-down': 'all' }),
    ...route('wild', [`*.wild.${ZONE}`]),
    ...route('typo', [`typo.${ZONE}`], { strategy: 'failovr' }),
  ]);
}

describeWith(['chromium'], 'the status page', () => {
  let browser: Browser;
  let page: Page;
  let complaints: string[];

  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  afterEach(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });

  /** Script errors, breaches of the content security policy, and requests to anywhere else fail the test. */
  async function open(url: string, hash = '', viewport = LAPTOP): Promise<void> {
    complaints = [];
    page = await browser.newPage({ viewport });
    page.setDefaultTimeout(PATIENCE.timeout);
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => line.text().startsWith('Failed to load resource') || complaints.push(line.text()));
    page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
    await page.goto(`${url}/${hash}`);
  }

  async function openSite(site: Site, hash = '', viewport = LAPTOP): Promise<void> {
    onTestFinished(() => site.close());
    await open(site.url, hash, viewport);
  }

  const text = (selector: string) => expect.poll(() => page.locator(selector).first().textContent(), PATIENCE);
  const focused = () => expect.poll(() => page.evaluate(() => document.activeElement?.textContent), PATIENCE);
  const press = (name: string | RegExp, within = 'body') => page.locator(within).getByRole('button', { name }).click();
  const inSight = (selector: string) => expect.poll(() => isInSight(page.locator(selector).first()), PATIENCE);
  const filterOf = (selector: string) => page.locator(selector).evaluate((region) => getComputedStyle(region).filter);

  it('follows a failover between real controllers, and says when it has lost its own', async () => {
    const lab = new Lab();
    onTestFinished(() => lab.close());
    const sites = folderSites(lab, ['eu', 'us']);
    for (const { objects, address } of sites)
      await objects.apply(...application({ name: 'app', addresses: [address], annotations: FAILOVER }));
    const fleet = await Fleet.start(lab, sites, { linked: true, env: () => ({ METRICS_ANSWER_HOSTS: HOST }) });
    const us = fleet.controller('us');
    await open(us.url);
    await text('tbody tr').toMatch(/Healthy.100%.standby127\.0\.1\.1$/);
    await text('#clusters').toContain('up, by link');

    await sites[0].objects.apply(endpointSlice({ name: 'app', ready: false }));
    await text('tbody tr').toMatch(/Failed over.BackendUnhealthy.100%127\.0\.2\.1$/);
    await text('#timeline li').toMatch(/^eu → us\d+s ago.*eu: BackendUnhealthy/);
    await page.locator('#timeline a').first().click();
    await text('dialog').toContain('Service/default/app has no ready endpoint');

    await fleet.sample(us, HOST, 5);
    await text('.answers').toMatch(/eu0%0% \(0\)0% \(0\)us100%100% \(5\)100% \(5\)$/);
    expect(await scrape(us.url)).toContain(`gslb_lite_host_answers_total{host="${HOST}",geotag="us"} 5\n`);

    await expect.poll(() => filterOf('#explanation'), PATIENCE).toBe('none');
    await us.kill();
    await text('#connection').toContain('Connection lost');
    await text('dialog').toContain('The controller does not answer');
    expect([await filterOf('main'), await filterOf('#explanation')]).toEqual(['grayscale(1)', 'grayscale(1)']);
    expect(await page.title()).toBe('(connection lost) us · gslb-lite');
    await text('dialog li time').not.toBe(await page.locator('dialog li time').first().textContent());
    await text('tbody tr').toContain('Failed over');
    await us.start();
    await text('#connection').toContain('Live');
    await text('#notices').toBe('');
  }, 120_000);

  it('works by keyboard alone, and keeps the focus when the table is redrawn', async () => {
    const site = await new Site().start(
      application({ name: 'app', hosts: [HOST, `other.${ZONE}`], addresses, annotations: FAILOVER }),
    );
    await openSite(site);
    await text('#pager').toContain('2 hosts');
    await page.keyboard.type('/APP.');
    await page.keyboard.type('cloud');
    await text('#pager').toContain('1 host,');
    await page.keyboard.press('Tab');
    await focused().toBe(HOST);

    site.hear('za', HOST, 'Drained');
    await text('tbody tr').toContain('Drained');
    await page.keyboard.press('Enter');
    await text('dialog').toContain('eu is first in the failover order');
    const lose = page.getByRole('button', { name: 'eu lost' });
    await expect
      .poll(() => page.keyboard.press('Tab').then(() => lose.evaluate((it) => it.matches(':focus'))), PATIENCE)
      .toBe(true);
    await page.keyboard.press('Space');
    await text('#outcome').toMatch(/^127\.0\.2\.1/);
    await focused().toBe('eu lost');

    site.hear('za', HOST, 'Healthy');
    await text('tbody tr').not.toContain('Drained');
    await page.keyboard.press('Escape');
    await focused().toBe(HOST);
  });

  it('shows tiers, rules and externals, and what a typed client gets', async () => {
    const annotations = {
      strategy: 'failover',
      'primary-geotag': 'eu+old,us',
      weights: 'eu:9,old:1,us:1,za:1',
      external: 'old=127.0.9.3',
      'geo-map': '10.0.0.0/8=us+za,stop',
    };
    const site = await new Site().start(application({ name: 'app', addresses, annotations }));
    await openSite(site, `#${HOST}`);
    await text('thead').toContain('External');
    await text('tbody tr').toMatch(/old.by location/);
    await text('#background').toMatch(/Tierseu\+old,us.*old = 127\.0\.9\.3.*10\.0\.0\.0\/8 = us\+za,stop/);

    const ask = (address: string) => page.fill('#client', address).then(() => page.keyboard.press('Enter'));
    await ask('192.0.2.1');
    await text('#client-outcome').toMatch(/Tiereu\+oldShareseu 90%, old 10%$/);
    await ask('<b>10.1');
    await text('#client-outcome').toContain('"<b>10.1"; it takes an IPv4 or IPv6 address');
    await text('#verdict').toContain('external, with no controller');
    await ask(' 10.1.2.3 ');
    await text('#client-outcome').toMatch(/Rule10\.0\.0\.0\/8 = us\+za,stopTierus\+za/);
    await press('us lost');
    await text('#client-outcome').toMatch(/TierzaSharesza 100%$/);
  });

  it('shows markup in names and messages as text', async () => {
    const markup = '<img src=x onerror=alert(1)><b>bold</b>';
    const site = await new Site().start(
      application({ name: 'app', addresses, annotations: { ...FAILOVER, 'k8gb.io/<b>key': '1' } }),
    );
    site.hear('us', HOST, 'ProbeFailed', 'link', markup);
    await openSite(site, `#${HOST}`);
    await text('dialog').toContain(markup);
    await text('#problems').toContain('<b>key');
    await page.goto(`${site.url}/#${encodeURIComponent('<b>bold')}`);
    await text('dialog').toContain('"<b>bold" is not a DNS name');
    expect(await page.locator('main img, dialog img, b').count()).toBe(0);
  });

  it('waits for a replica that is starting, and has a light and a dark theme', async () => {
    const site = await new Site().listen();
    await openSite(site);
    await text('#notices').toBe('This replica is starting, and is still reading its cluster. Trying again…');
    await text('#connection').toContain('Starting');
    site.reconciler.start();
    site.reconciler.flush();
    await text('#table').toContain('No hosts yet');
    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    expect(await red()).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await red()).toBeLessThan(50);
  });

  it('draws one page of 10,000 hosts, worst first, and finds any of them', async () => {
    const routes = Array.from({ length: 100 }, (_, route) => {
      const hosts = Array.from(
        { length: 100 },
        (_, index) => `t${String(route * 100 + index).padStart(4, '0')}.${ZONE}`,
      );
      return application({ name: `r${route}`, hosts, addresses, annotations: FAILOVER });
    });
    const site = await new Site().start(routes.flat());
    site.apply(endpointSlice({ name: 'r99', ready: false }));
    await openSite(site);
    await text('#pager').toContain('10,000 hosts, worst first · page 1 of 200');
    expect(await page.locator('tbody tr').count()).toBe(50);
    await text('tbody a').toBe(`t9900.${ZONE}`);
    await text('#timeline').toContain('and 99 others');

    await page.getByRole('button', { name: 'Next' }).click();
    await text('tbody a').toBe(`t9950.${ZONE}`);
    await page.getByRole('button', { name: 'Previous' }).click();
    await text('tbody a').toBe(`t9900.${ZONE}`);
    await page.getByRole('button', { name: 'Healthy' }).click();
    await text('#pager').toContain('9,900 hosts');
    await page.getByRole('searchbox').fill('t4321');
    await text('tbody a').toBe(`t4321.${ZONE}`);
  });

  it('turns grey when replies are only late, and never calls a stale view live', async () => {
    const source = { synced: Promise.resolve(), staleMs: () => 3_600_000, kinds: () => [] };
    await openSite(await new Site().start([], { source }));
    await text('#connection').toContain('Stale view');
    await page.route('**/api/**', () => {});
    await text('#connection').toContain('Waiting');
    await text('#notices').toMatch(/has not replied yet\. What you see is from \d+s ago/);
    expect(await filterOf('main')).toBe('grayscale(1)');
  });

  it('shows a drain and a hold with who, why and until when', async () => {
    const annotations = { ...FAILOVER, 'primary-geotag': 'us,eu', failback: 'manual' };
    const site = await new Site().start(application({ name: 'app', addresses, annotations }));
    const at = site.clock.now();
    site.orders.setStored({ given: [{ ...DRAIN, author: 'on-call', reason: '<b>kernel', at, until: at + 1_830_000 }] });
    site.hear('us', HOST, 'BackendUnhealthy');
    site.hear('us', HOST, 'Healthy');
    await openSite(site);
    await text('#clusters li:last-child').toMatch(/^za.*Drained for 1 host.*gslb-lite undrain/);
    await text('#headlines').toMatch(/za is drained for 1 host.1 order, 1 hold/);
    await page.locator('tbody a').click();
    for (const region of ['#orders', '#verdict']) {
      await text(region).toMatch(/drain za for all“<b>kernel”Given in us by on-call, \d+s agoUntil .*\(in 30m\)/);
      await text(region).toMatch(/us is held.*eu took over \d+s agoUntil someone fails back.*gslb-lite failback/);
    }
    expect(await page.locator('b').count()).toBe(0);
  });

  it('leads from a silent witness, a lost quorum, many holds and many changes to all that is behind them', async () => {
    const site = new Site({
      EXT_GSLB_CLUSTERS_GEO_TAGS: 'us,za,w',
      WITNESS_TAGS: 'w',
      PEER_LINK_ADDRESSES: 'w=127.0.4.1:5380',
      PEER_KEY: 'k'.repeat(44),
    });
    site.peers.push({ ...site.peers[0], tag: 'w', witness: true, state: 'expired' });
    const route = (name: string, hosts: string[], more: object) =>
      application({ name, hosts, addresses, annotations: { ...FAILOVER, ...more } });
    const held = names('db', 12);
    await site.start(
      [
        ...route('app', [HOST], { drain: 'true' }),
        ...route('db', held, { 'primary-geotag': 'us,eu', failback: 'manual' }),
        ...route('vote', [`vote.${ZONE}`], { quorum: 'true' }),
      ],
      { quorum: { possible: true, lacks: () => true } },
    );
    for (const host of held) site.hear('us', host, 'BackendUnhealthy');
    for (let flap = 0; flap < 32; flap++) site.hear('us', HOST, flap % 2 ? 'Healthy' : 'ProbeFailed');
    await openSite(site);
    await text('tbody tr').toMatch(/^vote.*Pending.*SERVFAIL \(no quorum\)$/);
    await expect.poll(() => page.title(), PATIENCE).toBe('(1 pending) eu · gslb-lite');
    await text('#clusters li:last-child').toMatch(/^w.expireda witness.*last heard \d+s ago/);
    await text('#clusters li').toMatch(/^eu.*Drained for 1 host(?!.*gslb-lite drain)/);

    await press('and 11 others', '#orders');
    await text('#scope').toContain('Only the hosts for which us is held');
    await text('#pager').toContain('12 hosts,');
    await press('and 3 more', '#timeline');
    await text('#timeline li:last-child').toMatch(/^us → eu.*and 11 others/);
  });

  it('gives no row of answers to a cluster that has no route for the host', async () => {
    const answersOf = async () => [{ host: HOST, member: 'eu', total: 3, lastMinute: 3 }];
    const site = await new Site().start(application({ name: 'app', addresses, annotations: FAILOVER }), { answersOf });
    site.hear('za', HOST, 'NotAdvertised');
    await openSite(site, `#${HOST}`);
    await text('.answers tbody').toBe('eu100%100% (3)100% (3)us0%0% (0)0% (0)');
  });

  it('copies the next command, with the clipboard API and without it', async () => {
    const site = await new Site().start(application({ name: 'app', addresses, annotations: FAILOVER }));
    site.orders.setStored({ given: [{ ...DRAIN, subject: `host/${HOST}` }] });
    site.reconciler.flush();
    await openSite(site, `#${HOST}`);
    const { next } = await site.get(`hosts/${HOST}`);
    // Two commands, so that the second paste cannot be the first copy.
    for (const step of [0, 1]) {
      await page.locator('dialog .command button').nth(step).press('Enter');
      await text(`dialog .command button >> nth=${step}`).toBe('Copied');
      await page.locator('#client').clear();
      await page.locator('#client').press('ControlOrMeta+V');
      expect(await page.locator('#client').inputValue()).toBe(next[step].command);
      await page.evaluate(() => Reflect.deleteProperty(Navigator.prototype, 'clipboard'));
    }
  });

  describe('with 306 hosts', () => {
    const onlyInEu = (site: Site, hosts: readonly string[]) => {
      for (const host of hosts) for (const tag of ['us', 'za'] as const) site.hear(tag, host, 'NotAdvertised');
    };

    it('calls a host Down when its only cluster is dead, and marks no host that it never had', async () => {
      const lab = new Lab();
      onTestFinished(() => lab.close());
      const sites = folderSites(lab, ['eu', 'us']);
      const deploy = ({ tag, address, objects }: (typeof sites)[number], name: string, hosts: string[]) =>
        objects.apply(
          ...application({ name, hosts, addresses: [address], annotations: { ...FAILOVER, 'primary-geotag': tag } }),
        );
      await deploy(sites[0], 'solo', [`solo.${ZONE}`]);
      for (const name of ['a', 'b', 'c', 'd', 'e']) await deploy(sites[1], name, names(name, 61));
      const fleet = await Fleet.start(lab, sites, { linked: true });
      await open(fleet.controller('us').url);
      await text('#tiles').toMatch(/Down0.*Healthy306$/);

      await fleet.controller('eu').kill();
      await text('#tiles').toMatch(/Down1.*Degraded0.*Healthy305$/);
      await expect.poll(() => page.title(), PATIENCE).toBe('(1 down) us · gslb-lite');
      await text('#timeline li').toMatch(/Down.*solo\./);
      const scraped = await scrape(fleet.controller('us').url);
      expect(scraped).toContain('\ngslb_lite_hosts_down 1\n');
      expect(scraped).not.toContain('host_answers');
      await text('#headlines').toContain('eu is silent');
      await text('tbody tr:nth-child(2)').toMatch(/^a000.*Healthy.no route.100%/);
      await press('Down', '#tiles');
      await text('#pager').toContain('1 host,');
      await text('tbody tr').toMatch(/^solo.*Down.*127\.0\.1\.1$/);

      expect(await page.locator('#clusters').textContent()).not.toContain('missing here');
      await fleet.controller('us').kill();
      await fleet.controller('us').start();
      await text('#clusters').toContain('not heard since this replica startedHosts that only it has are missing here');
      await page.goto(`${fleet.controller('us').url}/?search=solo.${ZONE}`);
      await text('#scope').toContain('It may be in a peer that is not linked: eu');
    }, 120_000);

    it('says what a drain and a loss of a cluster would do, and lists the hosts', async () => {
      const site = await largeSite();
      onlyInEu(site, names('d', 8));
      for (const host of names('a', 10)) site.hear('us', host, 'ProbeFailed');
      await openSite(site);
      await press('What if eu is taken out?');
      await text('#if-drain').toMatch(/8 left with nothing.298 moved8 hosts → no answer288 hosts → us10 hosts → za0 /);
      await text('#if-loss').toMatch(/8 left with nothing.298 moved8 hosts → dead addresses or a fallback288 hosts/);
      await text('#impact .command').toContain('gslb-lite drain');
      await press('moved', '#if-drain');
      await text('#table tbody tr').toMatch(/^a000.*za127\.0\.3\.1$/);
      await press('left with nothing', '#if-loss');
      await text('#scope').toContain('left with nothing if eu is lost');
      await text('#table tbody tr').toMatch(/^d000.*no member left127\.0\.1\.1$/);
      await press('left with nothing', '#if-drain');
      await page.reload();
      await text('thead').toContain('Answer if eu is drained');
      await text('#table tbody tr').toMatch(/^d000.*no member leftno records$/);

      await page.locator('tbody a').first().click();
      await press('eu lost');
      await text('#outcome').toMatch(/^127\.0\.1\.1/);
      await press('eu lost');
      await press('eu drained');
      await text('#outcome').toMatch(/^no records/);
      await press('Close', 'dialog');
      await press('Close', '#impact');
      await focused().toBe('What if eu is taken out?');
      await text('#pager').toContain('306 hosts');
    });

    it('keeps search, filter and page through a reload and Back, and leaves no dead step', async () => {
      await openSite(await largeSite());
      await page.getByRole('searchbox').pressSequentially('b0');
      await press('Healthy');
      await press('Next');
      await text('tbody a').toBe(`b050.${ZONE}`);
      for (const close of [() => press('Close'), () => page.keyboard.press('Escape'), () => page.goBack()]) {
        await page.locator('tbody a').first().click();
        await text('#verdict').toContain('eu is first');
        await close();
        await page.waitForURL((url) => url.hash === '');
        await focused().toBe(`b050.${ZONE}`);
      }
      await page.reload();
      await text('#pager').toContain('99 hosts, worst first · page 2 of 2');
      await text('#tiles [aria-pressed=true]').toContain('Healthy');
      expect(await page.getByRole('searchbox').inputValue()).toBe('b0');
      await page.goBack();
      await text('#pager').toContain('page 1 of 2');
      await page.goBack();
      await text('#tiles [aria-pressed=true]').toContain('All hosts');
      await page.goBack();
      await text('#pager').toContain('306 hosts');
      expect(await page.getByRole('searchbox').inputValue()).toBe('');
    });

    it('makes the best of a URL that no longer fits', async () => {
      const site = await largeSite();
      await openSite(site, `?page=99#a000.${ZONE}`);
      await press('Close');
      await text('#pager').toContain('page 7 of 7');
      await expect.poll(() => page.url(), PATIENCE).toBe(`${site.url}/?page=7`);
      await page.goto(`${site.url}/?cluster=mars&effect=moved`);
      await text('#impact').toContain('"mars"');
      await press('Show all hosts');
      await text('#pager').toContain('page 1 of 7');
    });

    it('keeps a later page whole when an outage starts, says so, and opens the hosts of a change', async () => {
      const site = await largeSite();
      await openSite(site);
      await page.locator('tbody tr').last().scrollIntoViewIfNeeded();
      await press('Next');
      await text('#pager').toContain('page 2 of 7');
      await inSight('tbody tr');
      await inSight('#pager :focus');

      site.apply(...['a', 'b', 'c'].map((name) => endpointSlice({ name, ready: false })));
      await text('#scope').toContain('297 hosts failed over');
      await text('#pager').toContain('page 2 of 7');
      expect(await page.locator('tbody tr', { hasText: 'Failed over' }).count()).toBe(50);
      await press('Next');
      await text('#pager').toContain('page 3 of 7');

      await press('and 296 others');
      await text('#pager').toContain('297 hosts, worst first · page 1 of 6');
      await text('#scope').toContain('Only the hosts of one change');
    });

    it('finds a pasted URL, a name with a port, a name under a wildcard and a refused host', async () => {
      await openSite(await largeSite());
      for (const [typed, found] of [
        [`https://B007.${ZONE}/cart?a=1,2#top`, `b007.${ZONE}`],
        [`c008.${ZONE}:443`, `c008.${ZONE}`],
        [`shop.wild.${ZONE}`, `*.wild.${ZONE}`],
      ] as const) {
        await page.getByRole('searchbox').fill(typed);
        await text('tbody a').toBe(found);
        await text('#pager').toContain('1 host,');
      }
      await press('Down', '#tiles');
      await text('#table').toContain('No host passes the filter');
      await press('Search all hosts');
      await text('tbody a').toBe(`*.wild.${ZONE}`);
      await page.getByRole('searchbox').fill('typo');
      await text('#scope').toMatch(/Refused here typo\.cloud.*failovr/);
      await page.locator('#scope a').click();
      await text('#verdict').toContain('Ingress/default/typo has the host, but is not served');
    });

    it('fits 390 px and 1280 px, and keeps an explanation’s title and Close in sight', async () => {
      const site = await largeSite();
      const long = `${'long-'.repeat(12)}one.${ZONE}`;
      const route = { name: 'long', hosts: [long], addresses, ready: false };
      site.apply(...application({ ...route, annotations: { ...FAILOVER, 'primary-geotag': 'eu,us,za' } }));
      site.hear('us', long, 'BackendUnhealthy');
      site.hear('us', `a000.${ZONE}`, 'BackendUnhealthy');
      site.hear('za', `a000.${ZONE}`, 'BackendUnhealthy');
      await openSite(site, '', PHONE);
      await text('tbody tr').toMatch(/^long.*100%127\.0\.3\.1$/);
      for (const size of [PHONE, LAPTOP]) {
        await page.setViewportSize(size);
        await page.evaluate(() => scrollTo(0, 0));
        await expect.poll(() => page.locator('thead').isVisible(), PATIENCE).toBe(size === LAPTOP);
        for (const cell of ['th', '[data-label=za]', '.answer code']) await inSight(`tbody ${cell}`);
        expect([await overflows(page.locator('html')), await overflows(page.locator('#table'))]).toEqual([
          false,
          false,
        ]);

        await page.locator('tbody a').first().click();
        await page.getByText('Policy from').scrollIntoViewIfNeeded();
        expect(await isInSight(page.locator('#verdict h3').first())).toBe(false);
        for (const part of ['#detail-title', '#close']) await inSight(part);
        expect(await overflows(page.locator('#explanation'))).toBe(false);
        await press('Close');
        await press('Clusters', '#headlines');
        await inSight('#clusters li');
      }
    });
  });
});
