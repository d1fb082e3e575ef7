// The status page in Chromium, against real controllers in the arrangements that people run.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { type AddressInfo, connect, createServer as createTcpServer, type Server, type Socket } from 'node:net';
import { hostname } from 'node:os';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Browser, Locator } from 'playwright-core';
import { afterAll, beforeAll, it, type TestContext } from 'vitest';
import type { Controller } from '../../../local-playground/lab/controller.ts';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, endpointSlice, ZONE } from '../../../local-playground/lab/objects.ts';
import { program } from '../../../local-playground/lab/programs.ts';
import { folderSites } from '../../../local-playground/lab/site.ts';
import { writePlaces } from '../../../local-playground/places.ts';
import { describeWith } from '../../support/requires.ts';
import { launchBrowser } from './browser.ts';
import { Reader } from './reader.ts';
import { FAILOVER, Site } from './site.ts';

const HOST = `app.${ZONE}`;
const PATIENCE = { timeout: 40_000 };
const SCRIPT_MS = 240_000;

/** Listens as one address for several replicas. `draw` gives the port of the next one. */
type Balancer = (draw: () => number) => Server;

/** As an Ingress or the API server's proxy does. */
const byRequest: Balancer = (draw) =>
  createServer((asked, response) => {
    const options = { host: '127.0.0.1', port: draw(), path: asked.url, headers: asked.headers };
    request(options, (reply) => pipeline(reply, response.writeHead(Number(reply.statusCode), reply.headers), () => {}))
      .on('error', () => response.headersSent || response.writeHead(502).end('Bad Gateway'))
      .end();
  });

/** As a Service does. */
const byConnection: Balancer = (draw) =>
  createTcpServer((client) => pipeline(client, connect(draw(), '127.0.0.1'), client, () => {}));

const nameOf = ({ ports }: Controller) => `${hostname()}:${ports.http}`;

describeWith(['chromium'], 'the status page of real controllers', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  function toolsOf({ expect, onTestFinished }: TestContext) {
    const lab = new Lab();
    onTestFinished(() => lab.close());
    async function open(url: string): Promise<Reader> {
      const reader = await Reader.open(browser, url);
      lab.defer(() => reader.page.close());
      return reader;
    }
    return { lab, open, expect, text: (part: Locator) => expect.poll(() => Reader.text(part), PATIENCE) };
  }

  describeWith(['kube-apiserver', 'kubectl', 'root', 'unshare', 'ip'], 'with a real API server', () => {
    it.concurrent('works through kubectl proxy, and says when its view is stale', { timeout: SCRIPT_MS }, async ({
      expect,
    }) => {
      const script = fileURLToPath(new URL('behind-kubectl.ts', import.meta.url));
      const args = ['--net', process.execPath, '--import', 'tsx', script];
      const saw = JSON.parse((await promisify(execFile)(program('unshare'), args, { timeout: SCRIPT_MS })).stdout);

      expect(saw.complaints).toEqual([]);
      expect(saw.list).toContain(`replica ${hostname()}:${saw.port}`);
      expect(saw.list).toContain('2 hosts');
      expect(saw.wildcard).toContain(`*.${HOST}`);
      expect(saw.mistyped).toContain(`Did you mean ${HOST}`);

      expect(saw.stale).not.toContain('no ready endpoint');
      expect(saw.staleHeader).not.toContain('Live');
      expect(saw.staleExplanation).toContain('cannot follow its API server');
      expect(saw.current).toMatch(/Live.*Down/);
      expect(saw.gone).toContain('does not answer');
    });
  });

  it.concurrent.for([
    ['request', byRequest],
    ['connection', byConnection],
  ] as const)('follows one replica when each %s lands on the next', async ([, balancer], context) => {
    const { lab, open, expect, text } = toolsOf(context);
    const [site] = folderSites(lab, ['eu']);
    const hosts = Array.from({ length: 60 }, (_, index) => `h${String(index).padStart(2, '0')}.${ZONE}`);
    const common = { addresses: [site.address], annotations: FAILOVER };
    await site.objects.apply(
      ...application({ name: 'app', ...common }),
      ...application({ name: 'many', hosts, ...common }),
    );

    const starting = await new Site().listen();
    lab.defer(() => starting.close());
    const older = await lab.controller({ tag: 'eu', manifests: site.folder?.path });
    let replicas = [starting, older];
    let draws = 0;
    const front = balancer(() => Number(new URL(replicas[draws++ % replicas.length].url).port));
    const connections: Socket[] = [];
    front.on('connection', (socket) => connections.push(socket));
    await once(front.listen(0, '127.0.0.1'), 'listening');
    lab.defer(() => front.close());
    const reader = await open(`http://127.0.0.1:${(front.address() as AddressInfo).port}`);
    const { page, banner, dialog } = reader;
    // The page leaves a replica that keeps it waiting, as any does on a busy machine. Here only the draws may move it.
    await page.evaluate(() => {
      AbortSignal.timeout = () => new AbortController().signal;
    });
    const changes = reader.region('Recent changes');
    await text(banner).toContain(`replica ${nameOf(older)}`);
    await site.objects.apply(endpointSlice({ name: 'app', ready: false }));
    await text(changes).toContain('eu → none');

    // It never saw that change, and has a host of its own, as a replica does whose view is ahead.
    const [ahead] = folderSites(lab, ['ahead']);
    await ahead.objects.apply(
      ...application({ name: 'app', ready: false, ...common }),
      ...application({ name: 'many', hosts: [`early.${ZONE}`, ...hosts], ...common }),
    );
    const younger = await lab.controller({ tag: 'eu', manifests: ahead.folder?.path });
    const answered: (string | undefined)[] = [];
    const refused: (string | undefined)[] = [];
    page.on('response', (response) => {
      // Any replica may give the icon.
      if (!response.url().includes('/api/')) return;
      (response.ok() ? answered : refused).push(response.headers()['gslb-replica']);
    });
    // The browser must connect anew, and draws the wrong replica first.
    replicas = [younger, older];
    draws = 0;
    for (const socket of connections) socket.destroy();

    await page.getByRole('button', { name: 'Next' }).click();
    await text(reader.region('Hosts')).toMatch(/61 hosts.*page 2 of 2/);
    expect((await Reader.text(page.getByRole('rowheader'))).match(/h\d\d\.\S+/g)).toEqual(hosts.slice(49));
    await changes.getByRole('link').first().click();
    await text(dialog).toMatch(/Last changes.*eu → none/);
    await site.objects.apply(endpointSlice({ name: 'app' }));
    await text(dialog).toMatch(/Last changes.*none → eu.*eu → none/);
    expect(new Set(answered)).toEqual(new Set([nameOf(older)]));
    expect(refused).toContain(nameOf(younger));

    await older.kill();
    replicas = [younger];
    await text(banner).toContain(`replica ${nameOf(younger)}`);
    await text(dialog).toMatch(/^(?!.*Last changes).*has no ready endpoint/);
    await page.keyboard.press('Escape');
    await text(reader.region('Hosts')).toContain('62 hosts');
    await text(changes).toContain('No answer has changed since this replica started');
    expect(reader.complaints).toEqual([]);
  });

  it.concurrent('says what polling can and cannot tell', async (context) => {
    const { lab, open, expect, text } = toolsOf(context);
    const sites = folderSites(lab, ['eu', 'us']);
    const annotations = { ...FAILOVER, 'dns-ttl-seconds': '1' };
    for (const { objects, address } of sites)
      await objects.apply(...application({ name: 'app', addresses: [address], annotations }));
    const fleet = await Fleet.start(lab, sites, { env: () => ({ RECONCILE_REQUEUE_SECONDS: '1' }) });
    const reader = await open(fleet.controller('us').url);
    await text(reader.row(HOST)).toMatch(/Healthy.*127\.0\.1\.1/);
    await text(reader.region('Clusters')).toContain('up, by poll');

    await sites[0].objects.apply(endpointSlice({ name: 'app', ready: false }));
    await text(reader.row(HOST)).toMatch(/Failed over.*127\.0\.2\.1/);
    await text(reader.region('Recent changes')).toContain('eu → us');
    await reader.explain(HOST);
    await text(reader.dialog).toMatch(
      /unhealthy there, or not deployed: polling cannot tell which.*heard by DNS polling/,
    );
    await reader.page.keyboard.press('Escape');

    await fleet.controller('eu').kill();
    await text(reader.region('Clusters')).toMatch(/silent.*last heard \d+s ago/);
    expect(reader.complaints).toEqual([]);
  });

  it.concurrent('places the clients of a geoip host with a database', async (context) => {
    const { lab, open, expect, text } = toolsOf(context);
    const sites = folderSites(lab, ['eu', 'us']);
    for (const { objects, address } of sites)
      await objects.apply(...application({ name: 'app', addresses: [address], annotations: { strategy: 'geoip' } }));
    const places = writePlaces(lab.directory);
    const fleet = await Fleet.start(lab, sites, { linked: true, env: () => places });
    const reader = await open(fleet.controller('eu').url);
    await text(reader.row(HOST)).toMatch(/Healthy.*by location.*by location/);
    await reader.explain(HOST);

    const client = reader.region('For one client');
    async function ask(address: string): Promise<void> {
      await client.getByRole('textbox').fill(address);
      await client.getByRole('textbox').press('Enter');
    }
    await ask('192.0.2.7');
    await text(client).toMatch(/Answer 127\.0\.1\.1 Why .*continent\.code is "eu"/);
    await ask('203.0.113.7');
    await text(client).toMatch(/Answer 127\.0\.1\.1, 127\.0\.2\.1 Why .*gets them all/);
    await ask('198.51.100.7');
    await text(client).toMatch(/Answer 127\.0\.2\.1 Why .*country\.iso_code is "us"/);

    await sites[1].objects.apply(endpointSlice({ name: 'app', ready: false }));
    await text(client).toMatch(/Answer 127\.0\.1\.1 Why .*Only eu is eligible/);
    expect(reader.complaints).toEqual([]);
  });
});
