import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { askFor } from '../../local-playground/ask.ts';
import { readManifests } from '../../local-playground/lab/crds.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { endpointSlice } from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { folderSites, WebServer } from '../../local-playground/lab/site.ts';
import { findingsAt } from '../cli/doctor/findings.ts';
import { buildMmdb } from '../dns/support/mmdb.ts';
import { gslbLite } from '../support/command.ts';
import { eventually } from '../support/wait.ts';

const [HAMBURG, NANTES, CHICAGO] = ['192.0.2.0/24', '198.51.100.0/24', '203.0.113.0/24'];
const LOCATIONS = 'de=50.11/8.68,fr=48.86/2.35,us=38.9/-77.4';
const OLD = '127.0.9.3';

describe('the examples of steering', () => {
  const lab = new Lab();
  const sites = folderSites(lab, ['de', 'fr', 'us']);
  const [de, fr, us] = sites.map(({ address }) => address);
  let fleet: Fleet;
  let old: WebServer;

  const ask = (name, client = CHICAGO) => askFor(client, `${name}.cloud.example.com`, fleet.controller('us').ports.dns);
  const runOnlyIn = (...tags) =>
    Promise.all(
      sites.map(({ tag, objects }) =>
        objects.apply(endpointSlice({ name: 'web', namespace: 'steering', ready: tags.includes(tag) })),
      ),
    );

  beforeAll(async () => {
    const port = await freePort();
    const servers = [{ tag: 'old', address: OLD }, ...sites].map((site) => new WebServer(site, port));
    [old] = servers;
    for (const server of servers) lab.defer(() => server.stop());
    await Promise.all(servers.map((server) => server.start()));

    const objects = ['service', 'tiers', 'geo-map', 'nearest', 'external']
      .flatMap((name) => readManifests(`examples/steering/${name}.yaml`))
      .map((object) => JSON.parse(JSON.stringify(object).replace(':8080/', `:${port}/`)));
    for (const site of sites) {
      const status = { loadBalancer: { ingress: [{ ip: site.address }] } };
      await site.objects.apply(
        ...objects.map((object) => (object.kind === 'Ingress' ? { ...object, status } : object)),
      );
    }
    await runOnlyIn('de', 'fr', 'us');

    const place = (iso_code, latitude, longitude) => ({ country: { iso_code }, location: { latitude, longitude } });
    const database = join(lab.directory, 'city.mmdb');
    writeFileSync(
      database,
      buildMmdb({
        [HAMBURG]: place('DE', 53.55, 9.99),
        [NANTES]: place('FR', 47.22, -1.55),
        [CHICAGO]: place('US', 41.88, -87.63),
      }),
    );
    const env = { GEOIP_DATABASE: database, CLUSTER_LOCATIONS: LOCATIONS };
    fleet = await Fleet.start(lab, sites, { linked: true, env: () => env });
  });
  afterAll(() => lab.close());

  it('are planned for a client, with no cluster', async () => {
    const plan = (...args) => gslbLite(['plan', '-f', 'examples/steering', '--client', ...args]);
    const places = ['--geoip-database', join(lab.directory, 'city.mmdb'), '--cluster-locations', LOCATIONS];
    const [json, text, wrong] = await Promise.all([
      plan('192.0.2.7', ...places, '-o', 'json'),
      plan('192.0.2.7'),
      plan('hamburg'),
    ]);
    expect(JSON.parse(json.stdout).hosts).toMatchObject([
      { policy: { external: { old: [OLD] } }, client: { shares: { de: 0.3, fr: 0.3, us: 0.3, old: 0.1 } } },
      { client: { geoRule: { clients: ['country:DE'], stop: true }, tier: ['de'] } },
      { client: { tier: ['de', 'fr'] } },
      { client: { tier: ['de'], rule: expect.stringMatching(/de, 39\d km away/) } },
    ]);
    expect(text.stdout).toMatch(/orders\S+ +old +127\.0\.9\.3\n[\s\S]*Tier: +de\+fr\n/);
    expect(text.stderr).toMatch(/the client has no location[\s\S]*externals are neither resolved nor probed/);
    expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('an IPv4 or IPv6 address') });
  });

  it('use both European clusters, then the US', async () => {
    await eventually(() => ask('store')).toEqual([de, fr]);
    await runOnlyIn('fr', 'us');
    await eventually(() => ask('store')).toEqual([fr]);
    await runOnlyIn('us');
    await eventually(() => ask('store')).toEqual([us]);
  });

  it('keep German clients in Germany', async () => {
    const answers = () => Promise.all([ask('records', HAMBURG), ask('records', NANTES)]);
    await runOnlyIn('fr', 'us');
    await eventually(answers).toEqual([['maintenance.example.net'], [fr]]);
    await runOnlyIn('de', 'fr', 'us');
    await eventually(answers).toEqual([[de], [fr]]);
  });

  it('give the closest cluster, as explain says', async () => {
    await runOnlyIn('de', 'fr', 'us');
    const answers = () => Promise.all([HAMBURG, NANTES, CHICAGO].map((client) => ask('video', client)));
    await eventually(answers).toEqual([[de], [fr], [us]]);
    const server = fleet.controller('us').url;
    const { stdout } = await gslbLite([
      'explain',
      'video.cloud.example.com',
      '--client',
      '192.0.2.7',
      '--server',
      server,
    ]);
    expect(stdout).toMatch(/For the client 192\.0\.2\.7\nAnswer: +127\.0\.1\.1\n[\s\S]*Tier: +de\nShares: +de 100%/);
  });

  it('send 10% to the old data centre, while it passes its probe', async () => {
    await runOnlyIn('de', 'fr', 'us');
    const shares = async () => {
      const { clusters } = await fleet.controller('us').json('/api/v1/hosts/orders.cloud.example.com');
      return Object.fromEntries(clusters.map(({ tag, share }) => [tag, share]));
    };
    const drawn = async () => Object.keys(await fleet.sample(fleet.controller('us'), 'orders.cloud.example.com', 200));
    await eventually(shares).toEqual({ de: 0.3, fr: 0.3, us: 0.3, old: 0.1 });
    await eventually(drawn).toContain(OLD);
    expect(await findingsAt(fleet.controller('us').url, 'hosts')).toEqual([]);
    await old.stop();
    await eventually(shares).toMatchObject({ old: 0 });
    await eventually(drawn).not.toContain(OLD);
  });
});
