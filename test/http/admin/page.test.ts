import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, endpointSlice, ZONE } from '../../../local-playground/lab/objects.ts';
import { folderSites } from '../../../local-playground/lab/site.ts';
import { describeWith } from '../../support/requires.ts';
import { launchBrowser } from './browser.ts';
import { FAILOVER, Site } from './site.ts';

const HOST = `app.${ZONE}`;
const addresses = ['127.0.1.1'];
const PATIENCE = { timeout: 40_000 };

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
  async function open(url: string, hash = ''): Promise<void> {
    complaints = [];
    page = await browser.newPage();
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => line.text().startsWith('Failed to load resource') || complaints.push(line.text()));
    page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
    await page.goto(`${url}/${hash}`);
  }

  async function openSite(site: Site, hash = ''): Promise<void> {
    onTestFinished(() => site.close());
    await open(site.url, hash);
  }

  const text = (selector: string) => expect.poll(() => page.locator(selector).first().textContent(), PATIENCE);
  const focused = () => expect.poll(() => page.evaluate(() => document.activeElement?.textContent), PATIENCE);

  it('follows a failover between real controllers, and says when it has lost its own', async () => {
    const lab = new Lab();
    onTestFinished(() => lab.close());
    const sites = folderSites(lab, ['eu', 'us']);
    for (const { objects, address } of sites)
      await objects.apply(...application({ name: 'app', addresses: [address], annotations: FAILOVER }));
    const us = (await Fleet.start(lab, sites, { linked: true })).controller('us');
    await open(us.url);
    await text('tbody tr').toMatch(/Healthy.100%.standby127\.0\.1\.1$/);
    await text('#clusters').toContain('up, by link');

    await sites[0].objects.apply(endpointSlice({ name: 'app', ready: false }));
    await text('tbody tr').toMatch(/Failed over.BackendUnhealthy.100%127\.0\.2\.1$/);
    await text('#timeline li').toMatch(/^eu → us\d+s ago.*eu: BackendUnhealthy/);
    await page.locator('#timeline a').first().click();
    await text('dialog').toContain('Service/default/app has no ready endpoint');

    await us.kill();
    await text('#connection').toContain('Connection lost');
    await text('dialog').toContain('The controller does not answer');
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
    await page.keyboard.press('Tab');
    await page.keyboard.press('Space');
    await text('#outcome').toMatch(/^127\.0\.2\.1/);
    await focused().toBe('without eu');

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
    await page.getByText('without us').click();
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
    await text('#notices').toContain('still syncing');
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
});
