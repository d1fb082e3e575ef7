import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import type { ApiServer } from '../../../local-playground/lab/api-server.ts';
import { DNS_ENDPOINT_CRD, LAB_CRDS, readManifests } from '../../../local-playground/lab/crds.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import * as objects from '../../../local-playground/lab/objects.ts';
import type { Seen } from '../../kube/api/api-proxy.ts';
import { describeWith, upstreamFile } from '../../support/requires.ts';
import { soon } from '../../support/wait.ts';
import { eligible, unheard } from './fixtures.ts';
import { type RigOptions, startRig } from './rig.ts';

const HOST = 'app.cloud.example.com';
const KEY = 'k8gb.io/status';
const US = eligible('us-east-1', '127.0.2.1');
const ZA = eligible('za', '127.0.3.1');
const LITE = { 'k8gb.absa.oss/dnstype': 'local' };
const OURS = { 'k8gb.io/dnstype': 'local', 'app.kubernetes.io/managed-by': 'gslb-lite' };

describeWith(['kube-apiserver'], 'the publisher, on a real API server', () => {
  const lab = new Lab();
  let api: ApiServer;
  let namespace: string;
  let count = 0;
  beforeAll(async () => {
    api = await lab.apiServer({ crds: LAB_CRDS.filter((crd) => crd !== DNS_ENDPOINT_CRD) });
  });
  afterAll(() => lab.close());
  beforeEach(async () => {
    namespace = `publish-${count++}`;
    await api.client.apply(objects.namespace(namespace));
  });

  const start = (options?: RigOptions) => startRig(api, namespace, options);
  const annotations = { strategy: 'roundRobin' };
  const app = (more = {}) =>
    objects.application({ name: 'app', namespace, addresses: ['127.0.1.1'], annotations, ...more });
  const ingress = (name = 'app') => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { name, namespace },
  });
  const endpoint = (name = 'app', metadata = {}, dnsName = HOST) => ({
    apiVersion: 'externaldns.k8s.io/v1alpha1',
    kind: 'DNSEndpoint',
    metadata: { name, namespace, ...metadata },
    spec: { endpoints: [{ dnsName, recordType: 'A', targets: ['127.0.9.9'] }] },
  });
  const ownedBy = (kind: string, name: string, uid = 'an-old-uid') => {
    const apiVersion = kind === 'Ingress' ? 'networking.k8s.io/v1' : 'k8gb.io/v1beta1';
    return [{ apiVersion, kind, name, uid, controller: true }];
  };
  const annotate = (values: object) => api.client.patch(ingress(), { metadata: { annotations: values } });
  const targets = async (name = 'app') => (await api.client.get(endpoint(name)))?.spec.endpoints.at(-1)?.targets;
  const status = async (name = 'app') =>
    JSON.parse((await api.client.get(ingress(name)))?.metadata.annotations?.[KEY] ?? 'null');
  // Now and then the API server sends one of its own about a new Service: ClusterIPNotAllocated.
  const events = async () =>
    (await api.client.list('v1', 'Event', namespace)).filter((event) => event.reportingComponent === 'gslb-lite');
  const endpointNames = async () =>
    (await api.client.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint', namespace)).map(
      ({ metadata }) => metadata.name,
    );
  const isWrite = (request: Seen, plural: string) => request.method !== 'GET' && request.url.includes(plural);

  async function published(more = {}) {
    await api.client.apply(...app(more));
    const rig = await start();
    await rig.settle();
    rig.proxy.seen.length = 0;
    return rig;
  }

  it('writes status without the DNSEndpoint CRD, and the records once it is installed', async () => {
    await api.client.apply(...app());
    const { proxy, idle, failed } = await start();
    await idle();
    expect([proxy.writes(), failed]).toEqual([['PATCH ingresses/app'], []]);
    await api.installCrds([DNS_ENDPOINT_CRD]);
    await soon(async () => expect(await targets()).toEqual(['127.0.1.1']));
  });

  describe('with the CRD', () => {
    beforeAll(() => api.installCrds([DNS_ENDPOINT_CRD]));

    it('sends one Event for each problem of a static DNSEndpoint, across leaders, and leaves the object alone', async () => {
      const fixed = (name, ...entries) => ({
        ...endpoint(name, { labels: LITE }),
        spec: { endpoints: entries.map(([recordType, target]) => ({ dnsName: HOST, recordType, targets: [target] })) },
      });
      const sent = async () =>
        (await events()).map(({ involvedObject: on, reason }) => `${on.kind}/${on.name} ${reason}`).sort();
      await api.client.apply(fixed('a', ['A', '127.0.0.7'], ['A', '127.0.0']));
      const env = { STATIC_NAMESPACES: namespace };
      const first = await start({ env });
      await api.client.apply(fixed('b', ['CNAME', 'example.net']));
      await first.settle();
      const expected = ['DNSEndpoint/a StaticRecordInvalid', 'DNSEndpoint/b StaticRecordConflict'];
      expect(await sent()).toEqual(expected);
      await first.stop();

      const second = await start({ env });
      await second.settle();
      await api.client.patch(endpoint('a'), { metadata: { labels: { team: 'web' } } });
      await second.settle();
      expect(await sent()).toEqual(expected);
      expect(second.proxy.writes()).toEqual(Array(2).fill(expect.stringMatching(/^POST .*events/)));
    });

    it('writes the DNSEndpoint and then the status, once each, and adds no finalizer', async () => {
      await api.client.apply(...app());
      const { proxy, settle } = await start();
      await settle();
      expect(proxy.writes()).toEqual(['POST dnsendpoints', 'PATCH ingresses/app']);
      expect(await status()).toMatchObject({ healthyRecords: { [HOST]: ['127.0.1.1'] } });
      const { metadata } = await api.client.get(ingress());
      expect(metadata).not.toHaveProperty('finalizers');
      expect((await api.client.get(endpoint())).metadata.ownerReferences).toEqual(
        ownedBy('Ingress', 'app', metadata.uid),
      );
    });

    it('writes nothing after a restart, not even the Event for a standing problem', async () => {
      await (await published({ hosts: [HOST, 'app.example.org'] })).stop();
      expect(await events()).toMatchObject([
        { reason: 'HostOutsideZone', involvedObject: { kind: 'Ingress', name: 'app' } },
      ]);
      const { proxy, settle } = await start();
      await settle();
      expect(proxy.writes()).toEqual([]);
    });

    it('leaves a route to the installation that has its zone, and lets go of a host that leaves ours', async () => {
      const ours = await published();
      const other = await start({ env: { DNS_ZONE: 'other.example.com' } });
      await other.settle();
      expect([other.proxy.writes(), await targets()]).toEqual([[], ['127.0.1.1']]);

      await api.client.apply(...app({ hosts: ['app.example.org'] }));
      for (const rig of [ours, other, ours]) await rig.settle();
      expect([await targets(), other.proxy.writes()]).toEqual([undefined, []]);
      expect(await status()).toMatchObject({ hosts: '', problems: [{ reason: 'HostOutsideZone' }] });
    });

    it('names the present host of a route that is outside our zones, also if it changed between terms', async () => {
      const named = async () => (await status()).problems.map(({ message }) => message);
      const first = await start();
      for (const host of ['one.example.org', 'two.example.org']) {
        await api.client.apply(...app({ hosts: [host] }));
        await first.settle();
        expect(await named()).toEqual([expect.stringContaining(host)]);
      }
      await first.stop();
      await api.client.apply(...app({ hosts: ['three.example.org'] }));
      await (await start()).settle();
      expect(await named()).toEqual([expect.stringContaining('three.example.org')]);
    });

    it('does not rewrite a host while its answer is unknown', async () => {
      const last = await published({ ready: false });
      last.hear(HOST, US);
      await last.settle();
      await last.stop();
      const { proxy, view, settle } = await start({ heard: { [HOST]: [unheard('us-east-1')] } });
      await settle();
      expect(view.hosts.get(HOST).decision.answer.type).toBe('unknown');
      expect([proxy.writes(), await targets()]).toEqual([[], ['127.0.2.1']]);
    });

    it("owns only its own annotation, and leaves others' fields alone without a write", async () => {
      const { proxy, hear, settle } = await published();
      const foreign = { labels: { team: 'x' }, annotations: { 'example.com/note': 'x' } };
      await api.client.patch(ingress(), { metadata: foreign });
      await api.client.patch(endpoint(), { metadata: foreign });
      await api.client.patch(endpoint(), { status: { observedGeneration: 1 } }, 'status');
      await api.client.apply(...app());
      await settle();
      expect(proxy.writes()).toEqual([]);

      hear(HOST, US);
      await settle();
      expect(await api.client.get(endpoint())).toMatchObject({ metadata: foreign, status: { observedGeneration: 1 } });
      const { metadata } = await api.client.get(ingress());
      expect(metadata).toMatchObject(foreign);
      const ours = metadata.managedFields.filter(({ manager }) => manager === 'gslb-lite');
      expect(ours.map(({ fieldsV1 }) => fieldsV1)).toEqual([
        { 'f:metadata': { 'f:annotations': { [`f:${KEY}`]: {} } } },
      ]);
    });

    it.each([
      ['edited', () => api.client.patch(endpoint(), { spec: endpoint().spec })],
      ['deleted', () => api.client.delete(endpoint())],
      ['robbed of its annotations', () => api.client.patch(endpoint(), { metadata: { annotations: null } })],
      ['robbed of its labels', () => api.client.patch(endpoint(), { metadata: { labels: null } })],
      ['robbed of its owner', () => api.client.patch(endpoint(), { metadata: { ownerReferences: null } })],
    ])('restores a DNSEndpoint that is %s', async (_, meddle) => {
      const { proxy, settle } = await published();
      const { metadata, spec } = await api.client.get(endpoint());
      await meddle();
      await settle();
      const { labels, annotations, ownerReferences } = metadata;
      expect(await api.client.get(endpoint())).toMatchObject({
        spec,
        metadata: { labels, annotations, ownerReferences },
      });
      expect(proxy.writes()).toHaveLength(1);
    });

    it.each([
      ['opts out', () => annotate({ 'k8gb.io/strategy': null })],
      ['is deleted', () => api.client.delete(ingress())],
      ['is no longer selected', () => api.client.patch(ingress(), { metadata: { labels: { skip: 'yes' } } })],
    ])('removes all it wrote for a route that %s, whether it is running or away', async (_, leave) => {
      const options = { env: { ROUTE_SELECTOR: '!skip' } };
      for (const away of [false, true]) {
        await api.client.delete(ingress());
        await api.client.apply(...app());
        let rig = await start(options);
        await rig.settle();
        expect(await targets()).toEqual(['127.0.1.1']);
        if (away) await rig.stop();
        await leave();
        if (away) rig = await start(options);
        await rig.settle();
        expect([await endpointNames(), await status(), rig.failed]).toEqual([[], null, []]);
        await rig.stop();
      }
    });

    it.each([
      ['k8gb-lite left', () => ({ annotations: LITE, ownerReferences: ownedBy('Ingress', 'app') })],
      ['belonged to a deleted namesake', () => ({ labels: OURS, ownerReferences: ownedBy('Ingress', 'app') })],
      ['k8gb wrote for a Gslb', () => ({ annotations: LITE, ownerReferences: ownedBy('Gslb', 'app') })],
      ['an orphaning delete left', () => ({ annotations: LITE })],
    ])('adopts in place a DNSEndpoint that %s', async (_, metadata) => {
      await api.client.apply(...app(), endpoint('app', metadata()));
      const { proxy, settle } = await start();
      await settle();
      expect(proxy.writes()).toEqual(['PATCH dnsendpoints/app', 'PATCH ingresses/app']);
      const ownerReferences = ownedBy('Ingress', 'app', (await api.client.get(ingress())).metadata.uid);
      expect((await api.client.get(endpoint())).metadata).toMatchObject({ labels: OURS, ownerReferences });
      expect(await targets()).toEqual(['127.0.1.1']);
    });

    it.each([
      ['has no marker', () => endpoint()],
      ['has another owner', () => endpoint('app', { annotations: LITE, ownerReferences: ownedBy('Site', 'app') })],
      [
        "is a Gslb's, and empty",
        () => ({ ...endpoint('app', { annotations: LITE, ownerReferences: ownedBy('Gslb', 'app') }), spec: {} }),
      ],
      [
        "is a Gslb's, for another host",
        () => endpoint('app', { annotations: LITE, ownerReferences: ownedBy('Gslb', 'app') }, 'b.cloud.example.com'),
      ],
      ['holds static records', () => endpoint('app', { annotations: LITE }, 'mail.cloud.example.com')],
    ])('reports a DNSEndpoint that %s, and writes only once it is gone', async (_, foreign) => {
      await api.client.apply(...app(), foreign());
      const { proxy, publisher, view, settle } = await start();
      await settle();
      expect(proxy.writes()).toEqual(['POST events', 'PATCH ingresses/app']);
      expect((await status()).problems).toMatchObject([{ reason: 'DNSEndpointConflict' }]);
      expect(publisher.problemsOf(view.routes.get(`Ingress/${namespace}/app`))).toHaveLength(1);

      await api.client.delete(endpoint());
      await settle();
      expect([await targets(), (await status()).problems]).toEqual([['127.0.1.1'], undefined]);
    });

    it('sweeps what no route needs, and nothing that may be needed', async () => {
      const lite = (name: string) => endpoint(name, { annotations: LITE, ownerReferences: ownedBy('Ingress', name) });
      const [, , theirs] = app({ name: 'kept-unselected', annotations: { ...annotations, status: '{}' } });
      await api.client.apply(
        endpoint('ours', { labels: OURS, ownerReferences: ownedBy('Ingress', 'ours') }),
        endpoint('ours-ownerless', { labels: OURS }),
        lite('lite'),
        lite('opted-out'),
        app({ name: 'opted-out', annotations: { status: '{}' } })[2],
        endpoint('kept-static', { annotations: LITE }),
        endpoint('kept-delegation', { labels: { ...OURS, 'k8gb.io/dnstype': 'extdns' } }),
        endpoint('kept-k8gb', { annotations: LITE, ownerReferences: ownedBy('Gslb', 'kept-k8gb') }),
        endpoint('kept-other-zone', { labels: OURS }, 'app.example.org'),
        lite('kept-unselected'),
        { ...theirs, metadata: { ...theirs.metadata, labels: { skip: 'yes' } } },
        lite('kept-mistyped'),
        app({ name: 'kept-mistyped', annotations: { strategy: 'fastest' } })[2],
      );
      const kept = (await endpointNames()).filter((name) => name.startsWith('kept'));
      await (await start({ env: { ROUTE_SELECTOR: '!skip' } })).settle();
      expect(await endpointNames()).toEqual(kept);
      expect([await status('opted-out'), await status('kept-unselected')]).toEqual([null, {}]);
    });

    it.each([
      ['list', 'ingresses?'],
      ['read', 'ingresses'],
    ])('does not sweep the DNSEndpoint of a route that it may not %s', async (_, forbidden) => {
      await (await published()).stop();
      const { proxy, idle } = await start({ rule: ({ url }) => (url.includes(forbidden) ? 403 : undefined) });
      await idle();
      expect(proxy.writes()).toEqual([]);
    });

    it('names those of other kinds after their kind, and does not fight over a name that two routes share', async () => {
      const gateway = { name: 'edge', namespace };
      await api.client.apply(
        objects.gateway({ ...gateway, addresses: ['127.0.1.7'] }),
        ...app().slice(0, 2),
        objects.httpRoute({ name: 'app', namespace, gateway, annotations }),
      );
      const { proxy, settle } = await start();
      await settle();
      await api.client.apply(...app({ name: 'app-httproute' }));
      await settle();
      expect(await targets('app-httproute')).toEqual(['127.0.1.7']);
      expect((await status('app-httproute')).problems).toMatchObject([{ reason: 'DNSEndpointConflict' }]);
      expect(proxy.writes().filter((write) => write.includes('dnsendpoints'))).toHaveLength(1);
    });

    it('neither repeats nor loses a write while its cache is late', async () => {
      const { proxy, hear, idle, settle } = await published();
      proxy.holdWatches();
      // The last change is back to what the cache still shows.
      for (const peers of [[US], [US], [US, ZA], []]) {
        hear(HOST, ...peers);
        await idle();
      }
      proxy.releaseWatches();
      await settle();
      expect(proxy.writes()).toEqual(Array(3).fill(['PATCH dnsendpoints/app', 'PATCH ingresses/app']).flat());
      expect([await targets(), (await status()).healthyRecords[HOST]]).toEqual([['127.0.1.1'], ['127.0.1.1']]);
    });

    it('retries a write that conflicts, and counts no error', async () => {
      const { proxy, hear, idle, failed, lines } = await published();
      proxy.holdWatches();
      await api.client.patch(endpoint(), { metadata: { labels: { team: 'x' } } });
      hear(HOST, US);
      await idle();
      expect(proxy.seen.filter((request) => isWrite(request, 'dnsendpoints')).map((one) => one.status)).toEqual([
        409, 200,
      ]);
      expect(await targets()).toEqual(['127.0.1.1', '127.0.2.1']);
      expect([failed, lines.filter(({ level }) => level >= 40)]).toEqual([[], []]);
    });

    it.each(['dnsendpoints', 'ingresses'])(
      'undoes a write to %s that was applied but never answered',
      async (plural) => {
        const { proxy, hear, idle } = await published();
        proxy.holdWatches();
        proxy.rule = (request) => {
          if (!isWrite(request, plural)) return undefined;
          proxy.rule = () => undefined;
          hear(HOST);
          return 'lose';
        };
        hear(HOST, US);
        await idle();
        expect(proxy.seen.filter((request) => isWrite(request, plural))).toHaveLength(2);
        expect([await targets(), (await status()).healthyRecords[HOST]]).toEqual([['127.0.1.1'], ['127.0.1.1']]);
      },
    );

    it('sends two DNSEndpoints of over 10,000 targets at a time, and a small one meanwhile', async () => {
      const addresses = Array.from({ length: 256 }, (_, at) => `127.0.1.${at}`);
      for (const name of ['a', 'b', 'c']) {
        const hosts = Array.from({ length: 20 }, (_, at) => `${name}${at}.${objects.ZONE}`);
        await api.client.apply(...app({ name, hosts, addresses }));
      }
      let release: () => void;
      const released = new Promise<undefined>((resolve) => {
        release = () => resolve(undefined);
      });
      const isLarge = (one: Seen) => isWrite(one, 'dnsendpoints') && one.body.length > 100_000;
      const { proxy } = await start({ rule: (one) => (isLarge(one) ? released : undefined) });
      await soon(() => expect(proxy.seen.filter(isLarge)).toHaveLength(2));
      await api.client.apply(...app());
      await soon(async () => expect(await endpointNames()).toEqual(['app']));
      expect(proxy.seen.filter(isLarge)).toHaveLength(2);
      release();
      await soon(async () => expect(await endpointNames()).toEqual(['a', 'app', 'b', 'c']));
    });

    it('waits out a 429', async () => {
      const { proxy, hear, idle, failed } = await published();
      proxy.rule = ({ method }) => (method === 'PATCH' && proxy.writes().length === 1 ? 429 : undefined);
      hear(HOST, US);
      await idle();
      const [first, second] = proxy.seen.filter(({ method }) => method === 'PATCH');
      expect(second.at - first.at).toBeGreaterThan(990);
      expect([await targets(), failed]).toEqual([['127.0.1.1', '127.0.2.1'], []]);
    });

    it('tells the route when its DNSEndpoint is refused, until it is accepted', async () => {
      await api.client.apply(...app());
      const { proxy, failed, settle } = await start({
        rule: (one) => (isWrite(one, 'dnsendpoints') ? 403 : undefined),
      });
      const problems = [{ reason: 'DNSEndpointRejected', message: 'the proxy says 403' }];
      await soon(async () => expect(await status()).toMatchObject({ problems }));
      expect(failed).toContain(`Ingress/${namespace}/app`);
      proxy.rule = () => undefined;
      await settle();
      expect([await targets(), (await status()).problems]).toEqual([['127.0.1.1'], undefined]);
    });

    it('sends one Event each time a problem arises, and keeps the records meanwhile', async () => {
      const { hear, settle } = await published();
      for (const round of [1, 2]) {
        await annotate({ 'k8gb.io/strategy': 'fastest' });
        await settle();
        hear(HOST, round === 1 ? US : ZA);
        await settle();
        expect(await events()).toHaveLength(round);
        expect(await targets()).toHaveLength(2);
        expect((await status()).problems).toHaveLength(1);
        await annotate({ 'k8gb.io/strategy': 'roundRobin' });
        await settle();
        expect(await status()).not.toHaveProperty('problems');
      }
    });

    it('does not repeat an Event whose status the last leader could not write', async () => {
      await api.client.apply(...app({ annotations: { strategy: 'fastest' } }));
      const last = await start({ rule: (request) => (isWrite(request, 'ingresses') ? 500 : undefined) });
      await soon(() => expect(last.failed.length).toBeGreaterThan(1));
      await last.stop();
      await (await start()).settle();
      expect([await events(), (await status()).problems].map(({ length }) => length)).toEqual([1, 1]);
    });

    it('writes the status although Events are forbidden', async () => {
      await api.client.apply(...app({ annotations: { strategy: 'fastest' } }));
      await (await start({ rule: (request) => (isWrite(request, 'events') ? 403 : undefined) })).settle();
      expect((await status()).problems).toHaveLength(1);
    });

    it('gives up a hanging write when its term ends', async () => {
      const { proxy, hear, stop, failed } = await published();
      proxy.rule = () => 'silence';
      hear(HOST, US);
      await soon(() => expect(proxy.writes()).toHaveLength(1));
      await stop();
      expect([proxy.writes().length, failed]).toEqual([1, []]);
    });
  });

  describeWith(['upstream'], "with ExternalDNS's own CRD", () => {
    it('is stored as written, so that a restart writes nothing', async () => {
      await api.installCrds(readManifests(upstreamFile('crds', 'dnsendpoints.externaldns.k8s.io.yaml')));
      const weighted = { annotations: { ...annotations, weights: 'eu:4,za:1' }, addresses: ['127.0.1.1', '::1'] };
      await api.client.apply(...app({ name: 'down', ready: false }));
      await (await published(weighted)).stop();
      expect(await endpointNames()).toEqual(['app', 'down']);
      const { proxy, settle } = await start();
      await settle();
      expect(proxy.writes()).toEqual([]);
    });
  });

  it.each([
    ['HTTPRoute', 'httproutes'],
    ['Gateway', 'gateways'],
  ])('writes nothing for an HTTPRoute while %s is unread, and catches up once it is read', async (optional, plural) => {
    await api.installCrds([DNS_ENDPOINT_CRD]);
    const edge = (address: string) => objects.gateway({ name: 'edge', namespace, addresses: [address] });
    const route = objects.httpRoute({ name: 'app', namespace, gateway: { name: 'edge', namespace }, annotations });
    const named = { name: 'app', namespace };
    await api.client.apply(objects.service(named), objects.endpointSlice(named), edge('127.0.1.1'), route);
    const first = await start();
    await first.settle();
    await first.stop();
    await api.client.apply(edge('127.0.1.2'));

    const { proxy, view, idle } = await start({
      optional,
      rule: ({ url }) => (url.includes(`/${plural}?`) ? 500 : undefined),
    });
    await idle();
    expect([[...view.routes.values()].map(({ remembered }) => remembered), proxy.writes()]).toEqual([[true], []]);
    proxy.rule = () => undefined;
    await soon(async () => expect(await targets('app-httproute')).toEqual(['127.0.1.2']));
  });
});
