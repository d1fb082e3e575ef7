import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { addressesOf, dig } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import * as objects from '../../local-playground/lab/objects.ts';
import { type ApiSite, apiSites } from '../../local-playground/lab/site.ts';
import { describeWith } from '../support/requires.ts';
import { eventually, expectAnswer, hostOf, publishedBy, setReady } from './fleet-checks.ts';

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

describeWith(['kube-apiserver', 'kube-controller-manager'], 'clusters on real API servers, polling each other', () => {
  const lab = new Lab();
  const env = () => ({ DNS_RATE_LIMIT: '0', PEER_TIMEOUT_SECONDS: '4' });
  let eu: ApiSite;
  let us: ApiSite;
  let za: ApiSite;
  let fleet: Fleet;

  beforeAll(async () => {
    [eu, us, za] = await apiSites(lab, ['eu', 'us', 'za'], ['eu']);
  });
  afterAll(() => lab.close());

  async function deploy(name: string, annotations: Record<string, string>, sites = fleet.sites) {
    for (const site of sites) {
      await site.objects.apply(...objects.application({ name, annotations, addresses: [site.address] }));
    }
  }

  /** Each step stops or starts the application in one cluster, and names who then gets the traffic. */
  async function play(name: string, steps: [ApiSite, 'stops' | 'starts', string[]][]) {
    for (const [site, change, tags] of steps) {
      await setReady(site, name, change === 'starts');
      await expectAnswer(fleet, name, tags);
    }
  }

  describe('two', () => {
    beforeAll(async () => {
      fleet = await Fleet.start(lab, [eu, us], { env });
    });
    afterAll(() => fleet?.stop());

    it('fail over and back, through each dying and returning', async () => {
      await deploy('pair', { strategy: 'failover', 'primary-geotag': 'eu' });
      await expectAnswer(fleet, 'pair', ['eu']);
      await play('pair', [
        [eu, 'stops', ['us']],
        [us, 'stops', []],
        [us, 'starts', ['us']],
        [eu, 'starts', ['eu']],
      ]);
    });
  });

  // Each test has a host of its own, so they run side by side.
  describe.concurrent('three', () => {
    beforeAll(async () => {
      fleet = await Fleet.start(lab, [eu, us, za], { env });
    });

    it.each([
      ['listed', 'us,za', ['us', 'za', 'eu']],
      ['alphabetical', 'us', ['us', 'eu', 'za']],
      ['reversed', 'za,us,eu', ['za', 'us', 'eu']],
    ] as const)(
      'fail over in %s order (%s), through every cluster dying and returning',
      async (name, primary, order) => {
        const sites = { eu, us, za };
        const [first, second, third] = [sites[order[0]], sites[order[1]], sites[order[2]]];
        await deploy(name, { strategy: 'failover', 'primary-geotag': primary });
        await expectAnswer(fleet, name, [first.tag]);
        await play(name, [
          [first, 'stops', [second.tag]],
          [second, 'stops', [third.tag]],
          [third, 'stops', []],
          [third, 'starts', [third.tag]],
          [second, 'starts', [second.tag]],
          [first, 'starts', [first.tag]],
        ]);
      },
    );

    it('use a whole tier, then what is left of it, then the next', async () => {
      await deploy('tiers', { strategy: 'failover', 'primary-geotag': 'us+za,eu' });
      await expectAnswer(fleet, 'tiers', ['us', 'za']);
      await play('tiers', [
        [us, 'stops', ['za']],
        [za, 'stops', ['eu']],
        [us, 'starts', ['us']],
      ]);
    });

    it('keep a network to its rule’s members, and to their last addresses when they are down', async () => {
      const map = (network: string) => ({
        strategy: 'failover',
        'primary-geotag': 'eu',
        'geo-map': `${network}=za,us,stop`,
      });
      await deploy('inside', map('127.0.0.0/8'));
      await deploy('outside', map('10.0.0.0/8'));
      await expectAnswer(fleet, 'outside', ['eu']);
      await expectAnswer(fleet, 'inside', ['za']);
      await eventually(async () => (await publishedBy(eu, 'inside'))?.[hostOf('inside')], [eu.address]);
      await play('inside', [
        [za, 'stops', ['us']],
        [us, 'stops', ['us', 'za']],
      ]);
    });

    it('each probe an external, and leave it while it fails', async () => {
      const legacy = '127.0.9.1';
      let status = 200;
      const server = createServer((_, response) => response.writeHead(status).end());
      lab.defer(() => server.close().closeAllConnections());
      await once(server.listen(0, legacy), 'listening');
      const { port } = server.address();
      // The clusters' own addresses are probed too.
      for (const { address } of fleet.sites) {
        const own = createServer((_, response) => response.end());
        lab.defer(() => own.close().closeAllConnections());
        await once(own.listen(port, address), 'listening');
      }
      await deploy('moving', {
        strategy: 'failover',
        'primary-geotag': 'legacy,us',
        external: `legacy=${legacy}`,
        probe: `http:${port}/`,
        'probe-interval-seconds': '1',
        'probe-timeout-seconds': '1',
        'probe-fall': '1',
        'probe-rise': '1',
      });
      await expectAnswer(fleet, 'moving', [legacy]);
      await eventually(() => fleet.ask(fleet.controller('eu'), `localtargets-${hostOf('moving')}`), ['eu']);
      status = 503;
      await expectAnswer(fleet, 'moving', ['us']);
      status = 200;
      await expectAnswer(fleet, 'moving', [legacy]);
      await deploy('moving', { strategy: 'roundRobin' });
    });

    it('lose and regain a cluster in round robin', async () => {
      await deploy('spread', { strategy: 'roundRobin' });
      await expectAnswer(fleet, 'spread', ['eu', 'us', 'za']);
      await play('spread', [
        [us, 'stops', ['eu', 'za']],
        [us, 'starts', ['eu', 'us', 'za']],
      ]);
    });

    it('keep weights 4:5:2 within sampling error, also after a cluster dies', async () => {
      const queries = 1100;
      async function expectShares(weights: Record<string, number>) {
        const total = Object.values(weights).reduce((sum, weight) => sum + weight);
        for (const controller of fleet.controllers) {
          const seen = async () => Object.keys(await fleet.sample(controller, hostOf('weighted'), 100)).sort();
          await eventually(seen, Object.keys(weights));
          const counts = await fleet.sample(controller, hostOf('weighted'), queries);
          expect(Object.keys(counts).sort()).toEqual(Object.keys(weights));
          for (const [tag, weight] of Object.entries(weights)) {
            const share = weight / total;
            const fiveDeviations = 5 * Math.sqrt(queries * share * (1 - share));
            expect(Math.abs((counts[tag] ?? 0) - queries * share), `${tag}, asked of ${controller.tag}`).toBeLessThan(
              fiveDeviations,
            );
          }
        }
      }

      for (const { objects: cluster, address } of fleet.sites) {
        const gateway = { name: 'public', namespace: 'gateways' };
        const annotations = { strategy: 'roundRobin', weights: 'eu:4,us:5,za:2' };
        await cluster.apply(
          objects.httpRoute({ name: 'weighted', gateway, annotations }),
          objects.service({ name: 'weighted' }),
          objects.endpointSlice({ name: 'weighted' }),
          objects.namespace(gateway.namespace),
          objects.gateway({ ...gateway, addresses: [address] }),
        );
      }
      await expectShares({ eu: 4, us: 5, za: 2 });
      await setReady(us, 'weighted', false);
      await expectShares({ eu: 4, za: 2 });
    });

    it('carry IPv6 addresses between peers', async () => {
      const annotations = { strategy: 'failover', 'primary-geotag': 'za' };
      await deploy('dual', annotations);
      await za.objects.apply(objects.ingress({ name: 'dual', annotations, addresses: [za.address, '2001:db8::3'] }));
      const ask = () => addressesOf(fleet.controller('eu').ports.dns, hostOf('dual'), { type: 'AAAA' });
      await eventually(ask, ['2001:db8::3']);
      await expectAnswer(fleet, 'dual', ['za']);
    });

    it('follow annotations that are added, changed, mistyped, mended and removed', async () => {
      const route = objects.ingress({ name: 'edited', addresses: [] });
      const ask = () => dig(fleet.controller('eu').ports.dns, hostOf('edited'));
      async function annotate(changes: Record<string, string | null>) {
        const patch = { metadata: { annotations: objects.k8gbAnnotations(changes) } };
        for (const site of [eu, us, za]) await site.apiServer.client.patch(route, patch);
      }
      async function status() {
        const text = (await eu.apiServer.client.get(route))?.metadata.annotations?.['k8gb.io/status'];
        return text && JSON.parse(text);
      }

      await deploy('edited', { 'example.com/owner': 'shop' });
      expect((await ask()).rcode).toBe('NXDOMAIN');

      await annotate({ strategy: 'failover', 'primary-geotag': 'us' });
      await expectAnswer(fleet, 'edited', ['us']);
      await eventually(() => publishedBy(eu, 'edited'), {
        [hostOf('edited')]: [us.address],
        [`localtargets-${hostOf('edited')}`]: [eu.address],
      });

      await annotate({ 'primary-geotag': 'za', 'dns-ttl-seconds': '7' });
      await expectAnswer(fleet, 'edited', ['za']);
      await eventually(async () => (await ask()).ttl, 7);

      await annotate({ strategy: 'failvoer' });
      await eventually(async () => JSON.stringify((await status()).problems), expect.stringContaining('failvoer'));
      expect((await ask()).addresses).toEqual([za.address]);

      await annotate({ strategy: 'roundRobin', 'primary-geotag': null });
      await expectAnswer(fleet, 'edited', ['eu', 'us', 'za']);
      await eventually(status, {
        geoTag: 'eu',
        hosts: hostOf('edited'),
        serviceHealth: { [hostOf('edited')]: 'Healthy' },
        healthyRecords: { [hostOf('edited')]: [eu.address, us.address, za.address] },
      });

      await annotate({ strategy: null });
      await eventually(async () => (await ask()).rcode, 'NXDOMAIN');
      await eventually(() => publishedBy(eu, 'edited'), undefined);
      await eventually(async () => (await eu.apiServer.client.get(route))?.metadata.annotations, {
        'example.com/owner': 'shop',
        'k8gb.io/dns-ttl-seconds': '7',
      });
    });

    it('fail over when a namespace is deleted, and do not hold the deletion up', async () => {
      const namespace = objects.namespace('doomed');
      const annotations = { strategy: 'failover', 'primary-geotag': 'eu' };
      for (const site of fleet.sites) {
        const route = { name: 'tenant', namespace: 'doomed', annotations, addresses: [site.address] };
        await site.objects.apply(namespace, ...objects.application(route));
      }
      await expectAnswer(fleet, 'tenant', ['eu']);
      await eventually(() => publishedBy(eu, 'tenant', 'doomed'), expect.anything());

      await eu.objects.delete(namespace);
      await eventually(() => eu.apiServer.client.get(namespace), undefined);
      await expectAnswer(fleet, 'tenant', ['us']);
    });
  });

  describe('three, afterwards', () => {
    it('write nothing while nothing changes', async () => {
      // The API server's own count, since a write that changes nothing leaves no trace on the object.
      async function writes({ apiServer }: ApiSite) {
        const lines = (await apiServer.client.request<string>('GET', '/metrics')).split('\n');
        return lines.filter((line) =>
          /^apiserver_request_total.*resource="(ingresses|httproutes|dnsendpoints)".*verb="(?!GET|LIST|WATCH)/.test(
            line,
          ),
        );
      }
      async function writesAreStill() {
        const before = await Promise.all([eu, us, za].map(writes));
        await setTimeout(3000);
        expect(before.flat().join()).toContain('dnsendpoints');
        expect(await Promise.all([eu, us, za].map(writes))).toEqual(before);
      }
      // The first round may still see the last test's writes.
      await writesAreStill().catch(writesAreStill);
    });

    it('give up on a killed primary, take it back, and exit cleanly', async () => {
      await fleet.controller('us').kill();
      await expectAnswer(fleet, 'listed', ['za'], [fleet.controller('eu'), fleet.controller('za')]);
      await fleet.controller('us').start();
      await expectAnswer(fleet, 'listed', ['us']);
      const exits = await Promise.all(fleet.controllers.map((controller) => controller.stop()));
      expect(exits.map(({ code }) => code)).toEqual([0, 0, 0]);
    });
  });
});
