import { afterAll, beforeAll, expect, it } from 'vitest';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { RELEASED_CLI } from '../../local-playground/lab/release.ts';
import { folderSites, WebServer } from '../../local-playground/lab/site.ts';
import { expectAnswer, hostOf, setReady } from '../e2e/fleet-checks.ts';
import { describeWith } from '../support/requires.ts';
import { eventually, soon } from '../support/wait.ts';

/** Every cluster has these. `us` runs today's code, between two clusters of the release. */
const SHARED = {
  'release-first': { strategy: 'failover', 'primary-geotag': 'eu,us,za' },
  'today-first': { strategy: 'failover', 'primary-geotag': 'us,za,eu' },
  spread: { strategy: 'roundRobin' },
  weighted: { strategy: 'roundRobin', weights: 'eu:1,us:3,za:0', 'weight-mode': 'order' },
};

/** Each form of Policy and Standing that the link carries. One cluster has them, so the others have only its word. */
const lonePolicies = (port) => ({
  probed: { strategy: 'failover', 'primary-geotag': 'za,us', probe: `http:${port}/up`, 'probe-timeout-seconds': '30' },
  timed: {
    strategy: 'roundRobin',
    'dns-ttl-seconds': '7',
    'failback-delay-seconds': '8',
    'splitbrain-threshold-seconds': '9',
  },
  drawn: { strategy: 'roundRobin', weights: 'eu:2,us:5' },
  located: { strategy: 'geoip' },
  drained: { strategy: 'roundRobin', drain: 'true', 'when-all-down': 'all' },
  short: { strategy: 'roundRobin', 'min-ready': '2', fallback: '127.0.9.1' },
  aliased: { strategy: 'roundRobin', 'min-ready': '2', fallback: 'sorry.example.com' },
});

/** Only today's code can read these, and only `us` has them. */
const newPolicies = (port) => ({
  tiered: {
    strategy: 'failover',
    'primary-geotag': 'old,us+eu,za',
    weights: 'us:3,eu:1',
    external: 'old=127.0.9.1',
    'geo-map': '127.0.0.0/8=us,stop',
    probe: `http:${port}/up`,
    'probe-status': '200',
    'probe-timeout-seconds': '30',
  },
  near: { strategy: 'nearest' },
  sticky: { strategy: 'roundRobin', weights: 'us:2', 'weight-mode': 'sticky', 'weight-by': 'ready-endpoints' },
});

for (const transport of ['link', 'poll']) {
  describeWith(['release'], `the release and today's code in one fleet, by ${transport}`, () => {
    const lab = new Lab();
    const linked = transport === 'link';
    const sites = folderSites(lab, ['eu', 'us', 'za']);
    const [eu, us] = sites;
    const lone = [];
    let fleet: Fleet;

    const peerOf = async (listener, tag) =>
      (await fleet.controller(listener).json('/api/v1/peers')).items.find((peer) => peer.tag === tag);
    const transportOf = async (listener, tag) => (await peerOf(listener, tag)).transport;

    beforeAll(async () => {
      const port = await freePort();
      for (const { tag, address, objects } of sites) {
        const addresses = [address];
        for (const [name, annotations] of Object.entries(SHARED))
          await objects.apply(...application({ name, addresses, annotations }));
        const dual = { strategy: 'roundRobin', 'exposed-ip-addresses': `${address},2001:db8::${address.at(6)}` };
        await objects.apply(...application({ name: 'dual', addresses, annotations: dual }));
        if (!linked || tag === 'za') continue;
        const server = await new WebServer({ tag, address }, port).start();
        lab.defer(() => server.stop());
        for (const [name, annotations] of Object.entries(lonePolicies(port))) {
          lone.push({ tag, name: `${name}-${tag}` });
          await objects.apply(...application({ name: `${name}-${tag}`, addresses, annotations }));
        }
        if (tag !== 'us') continue;
        for (const [name, annotations] of Object.entries(newPolicies(port)))
          await objects.apply(...application({ name, addresses, annotations }));
      }
      const cli = { eu: RELEASED_CLI, za: RELEASED_CLI };
      const env = () => ({ PEER_LINK: linked ? 'required' : undefined });
      fleet = await Fleet.start(lab, sites, { linked, relayed: linked, cli, env });
    });
    afterAll(() => lab.close());

    it('hear each other, and give the same answers', async () => {
      for (const tag of ['eu', 'za']) {
        await eventually(() => Promise.all([transportOf('us', tag), transportOf(tag, 'us')])).toEqual([
          transport,
          transport,
        ]);
      }
      await expectAnswer(fleet, 'release-first', ['eu']);
      await expectAnswer(fleet, 'today-first', ['us']);
      await expectAnswer(fleet, 'spread', ['eu', 'us', 'za']);
      await expectAnswer(fleet, 'weighted', ['eu', 'us']);
      for (const { ports } of fleet.controllers) {
        const ask = () => addressesOf(ports.dns, hostOf('dual'), { type: 'AAAA' });
        await eventually(ask).toEqual(['2001:db8::1', '2001:db8::2', '2001:db8::3']);
      }
    });

    it("follow each other's failures and recoveries", async () => {
      for (const [ready, first, second] of [
        [false, 'us', 'za'],
        [true, 'eu', 'us'],
      ]) {
        await Promise.all([setReady(eu, 'release-first', ready), setReady(us, 'today-first', ready)]);
        await expectAnswer(fleet, 'release-first', [first]);
        await expectAnswer(fleet, 'today-first', [second]);
      }
    });

    if (!linked) return;

    it('take the Policy and the Standing of a host that only the other has', async () => {
      async function viewOf(listener, { tag, name }) {
        const { answer, policy, clusters } = await fleet.controller(listener).json(`/api/v1/hosts/${hostOf(name)}`);
        const { eligible, reason, addresses } = clusters.find((cluster) => cluster.tag === tag);
        return { answer, policy, standing: { eligible, reason, addresses } };
      }
      await expectAnswer(fleet, 'probed-eu', ['eu']);
      await expectAnswer(fleet, 'probed-us', ['us']);
      expect(lone).toHaveLength(14);
      for (const route of lone) {
        // Today's code may tell more than the release does.
        await soon(async () => expect(await viewOf('us', route), route.name).toMatchObject(await viewOf('eu', route)));
      }
    });

    it('give the release the nearest Policy that it can read, and name it where `stop` does not hold', async () => {
      async function policyOf(name) {
        const { strategy, policy } = await fleet.controller('eu').json(`/api/v1/hosts/${hostOf(name)}`);
        return { strategy, ...policy };
      }
      for (const name of ['tiered', 'near', 'sticky']) await expectAnswer(fleet, name, ['us']);
      expect(await policyOf('tiered')).toMatchObject({ strategy: 'failover', order: ['us', 'eu', 'za'] });
      expect(await policyOf('tiered')).not.toHaveProperty('probe');
      expect(await policyOf('near')).toMatchObject({ strategy: 'geoip' });
      expect(await policyOf('sticky')).toMatchObject({ weights: { us: 2 }, weightMode: 'draw' });
      const problems = async () => (await fleet.controller('us').json('/api/v1/problems')).items;
      await eventually(async () =>
        (await problems()).filter(({ reason }) => /^(OlderPeer|PolicyDrift)$/.test(reason)),
      ).toMatchObject([
        {
          reason: 'OlderPeer',
          message: expect.stringContaining(`${hostOf('tiered')}: the name servers of eu, za run`),
        },
      ]);
    });

    it.each([
      ['the release', 'us', 'za'],
      ["today's code", 'za', 'us'],
    ])('pass changes through %s when two are cut off from each other', async (_, listener, via) => {
      fleet.cut('eu', listener);
      await eventually(() => peerOf(listener, 'eu')).toMatchObject({ transport: 'relay', via });
      await eventually(() => peerOf('eu', listener)).toMatchObject({ transport: 'relay', via });
      await setReady(eu, 'release-first', false);
      await expectAnswer(fleet, 'release-first', ['us']);
      await setReady(eu, 'release-first', true);
      await expectAnswer(fleet, 'release-first', ['eu']);
      await expectAnswer(fleet, 'tiered', ['us']);
      fleet.heal('eu', listener);
      await eventually(() => transportOf(listener, 'eu')).toBe('link');
      await eventually(() => transportOf('eu', listener)).toBe('link');
    });

    it('have sent each other nothing that could not be read', () => {
      for (const { output } of fleet.controllers) {
        expect(output).toContain('is linked');
        expect(output).not.toContain('LinkBadFrame');
      }
    });
  });
}
