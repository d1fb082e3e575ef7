import { expect, it, onTestFinished } from 'vitest';
import { app, nameServer, WAIT, ZONE_ENV } from '../support/cluster.ts';
import { StandIn } from '../support/stand-in.ts';
import { installation, type Shared, withMetadata } from './fixture.ts';

const OURS = 'k8gb.io/finalizer';
const OTHER = 'example.com/other';
const DELEGATION = 'k8gb-ns-extdns-cloud-example-com';
const marked = (type) => ({ labels: { 'k8gb.io/dnstype': type, 'app.kubernetes.io/managed-by': 'gslb-lite' } });
const entry = (tag) => ({ name: nameServer(tag), address: '127.0.1.53' });

export function cleanupTests(shared: Shared): void {
  async function leftovers() {
    const site = await installation(shared);
    const { kube, namespace, dnsEndpoint } = site;
    const shop = withMetadata(app('shop', namespace, { status: '{}' })[2], { finalizers: [OTHER, OURS] });
    await kube.apply(shop, dnsEndpoint('shop', marked('local')), dnsEndpoint(DELEGATION, marked('extdns')));
    const endpoints = () => kube.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint', namespace);
    return { ...site, shop, endpointNames: async () => (await endpoints()).map(({ metadata }) => metadata.name) };
  }

  it("waits for the controller to go, then removes all that it wrote and nothing of another's", async () => {
    const { kube, namespace, scope, route, dnsEndpoint, cleanup, finalizersOf } = await installation(shared);
    const grid = await StandIn.start(shared.certificate);
    grid.objects.create('zone_delegated', { fqdn: 'cloud.example.com', delegate_to: [entry('us')] });
    grid.objects.create('record:txt', { name: 'shop-heartbeat-us.example.com', text: '2099-01-01T00:00:00' });
    await kube.apply(...app('shop', namespace), dnsEndpoint('static', { labels: { 'k8gb.io/dnstype': 'local' } }));
    const settings = { NAMESERVER_IPS: '127.0.1.53', SPLIT_BRAIN_CHECK: 'true', EXT_GSLB_CLUSTERS_GEO_TAGS: '' };
    const env = { ...grid.env, ...scope, ...settings };
    const controller = await shared.lab.controller({ tag: 'eu', kubeconfig: shared.api.kubeconfig, env });
    await expect.poll(() => grid.textNames(), WAIT).toHaveLength(3);
    await expect.poll(() => kube.get(dnsEndpoint('shop')), WAIT).toBeDefined();
    await expect.poll(() => finalizersOf('shop'), WAIT).toEqual([OURS]);
    const annotations = async () => (await kube.get(route('shop'))).metadata.annotations;
    await expect.poll(annotations, WAIT).toHaveProperty(['k8gb.io/status']);

    const run = (...args) => cleanup(args, { ...grid.env, ...ZONE_ENV });
    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('stop it first') });
    await controller.stop();

    const writes = grid.writes.length;
    const planned = JSON.parse((await run('--dry-run', '-o', 'json')).stdout).items;
    expect(planned.map(({ type, target }) => `${type} ${target}`)).toEqual([
      `finalizer Ingress/${namespace}/shop`,
      `status Ingress/${namespace}/shop`,
      `dnsEndpoint DNSEndpoint/${namespace}/shop`,
      `nameServer ${nameServer('eu')}`,
      'heartbeat shop-heartbeat-eu.example.com',
      'heartbeat gslb-lite-heartbeat-eu.example.com',
    ]);
    expect([grid.writes.length, await finalizersOf('shop')]).toEqual([writes, [OURS]]);

    const done = await run('-o', 'json');
    expect(JSON.parse(done.stdout).items).toEqual(planned.map((item) => ({ ...item, result: 'removed' })));
    expect([await finalizersOf('shop'), await annotations()]).toEqual([[], { 'k8gb.io/strategy': 'roundRobin' }]);
    expect(await kube.get(dnsEndpoint('shop'))).toBeUndefined();
    expect(await kube.get(dnsEndpoint('static'))).toBeDefined();
    expect([grid.entries(), grid.textNames()]).toEqual([
      [`${nameServer('us')} 127.0.1.53`],
      ['shop-heartbeat-us.example.com'],
    ]);
    expect(await run()).toEqual({ code: 0, stdout: 'Nothing to remove.\n', stderr: '' });
  }, 120_000);

  it("removes the leader's copy of orders, and not what people wrote", async () => {
    const { kube, namespace, cleanup } = await installation(shared);
    const [state, orders] = ['state', 'orders'].map((name) => {
      return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `gslb-lite-${name}`, namespace } };
    });
    await kube.apply(state, orders);
    await cleanup(['--finalizers-only'], ZONE_ENV);
    expect(await kube.get(state)).toBeDefined();
    expect(await cleanup([], ZONE_ENV)).toMatchObject({ code: 0, stdout: expect.stringContaining('gslb-lite-state') });
    expect(await kube.get(state)).toBeUndefined();
    expect(await kube.get(orders)).toBeDefined();
  });

  it('goes ahead with --force while the controller runs', async () => {
    const { kube, namespace, scope, dnsEndpoint, cleanup } = await installation(shared);
    await kube.apply(...app('shop', namespace));
    const controller = await shared.lab.controller({ tag: 'eu', kubeconfig: shared.api.kubeconfig, env: scope });
    // A Lease that is not released would hold up the cleanups of the tests that follow.
    onTestFinished(() => controller.stop());
    await expect.poll(() => kube.get(dnsEndpoint('shop')), WAIT).toBeDefined();
    const uid = async () => (await kube.get(dnsEndpoint('shop')))?.metadata.uid;
    const written = await uid();

    expect(await cleanup([])).toMatchObject({ code: 1, stderr: expect.stringContaining('stop it first') });
    expect(await uid()).toBe(written);

    const forced = await cleanup(['--force', '-o', 'json']);
    expect(forced).toMatchObject({ code: 0, stderr: '' });
    const removal = { type: 'dnsEndpoint', target: `DNSEndpoint/${namespace}/shop`, result: 'removed' };
    expect(JSON.parse(forced.stdout).items).toContainEqual(removal);
    // The controller may have written it back by now, but then as another object.
    expect(await uid()).not.toBe(written);
  });

  it('removes only finalizers when told to, with no settings and only rights to Ingresses', async () => {
    const { kube, namespace, shop, cleanup, finalizersOf, endpointNames } = await leftovers();
    const metadata = { name: 'hook', namespace };
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata };
    await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    const KUBECONFIG = await shared.api.kubeconfigFor(namespace, 'hook');
    const run = () => cleanup(['--finalizers-only'], { KUBECONFIG, INFOBLOX_GRID_HOST: '127.0.0.1' });
    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('no kind of route may be listed') });

    const rules = [{ apiGroups: ['networking.k8s.io'], resources: ['ingresses'], verbs: ['get', 'list', 'patch'] }];
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'hook' };
    const subjects = [{ kind: 'ServiceAccount', ...metadata }];
    await kube.apply({ ...rbac, kind: 'Role', rules }, { ...rbac, kind: 'RoleBinding', roleRef, subjects });
    await expect.poll(run, WAIT).toMatchObject({ code: 0, stdout: expect.stringContaining('skipped services') });
    expect(await finalizersOf('shop')).toEqual([OTHER]);
    expect((await kube.get(shop)).metadata.annotations).toHaveProperty(['k8gb.io/status']);
    expect(await endpointNames()).toEqual([DELEGATION, 'shop']);
  });

  it("cleans the cluster while Infoblox is down, says what failed, and spares another installation's", async () => {
    const { kube, route, dnsEndpoint, cleanup, finalizersOf, endpointNames } = await leftovers();
    await kube.apply(withMetadata(route('theirs'), { labels: { gslb: 'b' }, finalizers: [OURS] }));
    const { apiVersion, kind, metadata } = await kube.get(route('theirs'));
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    await kube.apply(dnsEndpoint('theirs', { ...marked('local'), ownerReferences }));
    const grid = await StandIn.start(shared.certificate);
    grid.intercept = () => 'a 503';

    const result = await cleanup(['--route-selector', 'gslb!=b'], { ...grid.env, ...ZONE_ENV });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('HTTP 503') });
    expect([await finalizersOf('shop'), await finalizersOf('theirs')]).toEqual([[OTHER], [OURS]]);
    expect(await endpointNames()).toEqual(['theirs']);
  });

  it('deletes the delegation with its last entry, needs no API server for it, and guesses no tag', async () => {
    const { cleanup } = await installation(shared);
    const grid = await StandIn.start(shared.certificate);
    grid.objects.create('zone_delegated', { fqdn: 'cloud.example.com', delegate_to: [entry('eu')] });
    const env = { ...grid.env, ...ZONE_ENV, KUBECONFIG: `${shared.lab.directory}/none` };
    const untagged = await cleanup(['--infoblox-only'], { ...env, CLUSTER_GEO_TAG: '' });
    expect(untagged).toMatchObject({ code: 2, stderr: expect.stringContaining('CLUSTER_GEO_TAG') });
    expect(await cleanup(['--infoblox-only'], env)).toMatchObject({ code: 0 });
    expect(grid.entries()).toBeUndefined();
  });
}
