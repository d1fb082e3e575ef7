import { afterAll, beforeAll, expect, it } from 'vitest';
import { controllerPorts } from '../../../local-playground/lab/controller.ts';
import { addressesOf } from '../../../local-playground/lab/dns.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, ZONE } from '../../../local-playground/lab/objects.ts';
import { readState } from '../../../src/core/orders/state.ts';
import { orderEntry } from '../../../src/core/orders/stored.ts';
import { describeWith } from '../../support/requires.ts';
import { eventually } from '../../support/wait.ts';

const namespace = 'k8gb';
const RBAC = 'rbac.authorization.k8s.io';
const reason = 'a "disk"\nlevel=error <b>';
const drain = { kind: 'drain', subject: 'all', cluster: 'eu', origin: 'us', version: 1, author: 'ops', reason };
const app = (address) => application({ name: 'app', addresses: [address], annotations: { strategy: 'roundRobin' } });
const dataOf = (orders) => Object.fromEntries(orders.map(orderEntry).map(({ key, value }) => [key, value]));
const configMap = (name, data = undefined) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data,
});
const STATE = configMap('gslb-lite-state');

function grant(name, ...rules) {
  const subjects = [{ kind: 'ServiceAccount', name: 'controller', namespace }];
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name };
  return [
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules },
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, subjects, roleRef },
  ];
}
const onMaps = (verbs, ...resourceNames) => ({ apiGroups: [''], resources: ['configmaps'], resourceNames, verbs });

// One story: eu is on an API server, with the rights of the first release, and us is on manifests.
describeWith(['kube-apiserver'], 'orders in a cluster', () => {
  const lab = new Lab();
  let client, folder, eu, us;
  const answer = () => addressesOf(eu.ports.dns, `app.${ZONE}`);
  const state = async () =>
    (await client.list('v1', 'ConfigMap', namespace)).find(({ metadata }) => metadata.name === STATE.metadata.name);
  const kept = async () => readState((await state())?.data, 'eu').kept;
  const events = async () =>
    (await client.list('v1', 'Event', namespace)).filter((event) => event.reason.startsWith('Order'));
  const reasons = async () => (await events()).map((event) => event.reason).sort();
  const page = async () => JSON.parse(await eu.text('/api/v1/orders'));

  afterAll(() => lab.close());
  beforeAll(async () => {
    const api = await lab.apiServer();
    client = api.client;
    const others = ['services', 'endpointslices', 'ingresses', 'dnsendpoints', 'leases', 'events'];
    await client.apply(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'controller', namespace } },
      ...grant(
        'old',
        { apiGroups: ['*'], resources: others, verbs: ['*'] },
        onMaps(['list', 'watch'], 'gslb-lite-drain'),
      ),
      ...app('127.0.1.1'),
    );
    folder = lab.folder('us');
    await folder.apply(...app('127.0.2.1'), configMap('gslb-lite-orders', dataOf([drain])));
    const peers = { eu: await controllerPorts(), us: await controllerPorts() };
    const env = { PEER_KEY: 'k'.repeat(32), SHUTDOWN_DELAY_SECONDS: '0' };
    const kubeconfig = await api.kubeconfigFor(namespace, 'controller');
    [eu, us] = await Promise.all([
      lab.controller({ tag: 'eu', kubeconfig, peers, ports: peers.eu, env }),
      lab.controller({ tag: 'us', manifests: folder.path, peers, ports: peers.us, env }),
    ]);
  });

  it("says so when it lacks the rights, and still follows its peers' orders", async () => {
    await eventually(answer).toEqual(['127.0.2.1']);
    expect((await page()).disabled.reason).toBe('OrdersForbidden');
    expect(eu.output).toContain('OrdersForbidden');
    expect(await eu.text('/metrics')).toMatch(/kind="ConfigMap",state="watching"/);
    expect(await state()).toBeUndefined();
  });

  it('takes the rights up when they are granted', async () => {
    const reading = onMaps(['list', 'watch'], 'gslb-lite-orders', 'gslb-lite-state');
    await client.apply(...grant('new', reading, onMaps(['create', 'patch'], 'gslb-lite-state')));
    await expect.poll(kept, { timeout: 40_000 }).toEqual([drain]);
    await eventually(async () => (await page()).disabled).toBeUndefined();
  }, 60_000);

  it('mends a state that was damaged or deleted, and leaves what a later release wrote', async () => {
    const { data } = await state();
    const later = '{"format":2}';
    await client.patch(STATE, { data: { [orderEntry(drain).key]: '{', told: null, junk: '', later } });
    await eventually(async () => (await state()).data).toEqual({ ...data, later });
    await client.delete(STATE);
    await eventually(async () => (await state())?.data).toEqual(data);
  });

  it("has one Event for each order and each end, a peer's local drain too", async () => {
    await client.delete(...(await events()).map((event) => ({ ...event, apiVersion: 'v1', kind: 'Event' })));
    const again = { ...drain, version: 2 };
    await folder.apply(
      configMap('gslb-lite-orders', dataOf([again])),
      configMap('gslb-lite-drain', { Ingress_a_b: '' }),
    );
    await eventually(reasons).toEqual(['OrderGiven', 'OrderGiven', 'OrderReplaced']);
    expect((await events()).map(({ message }) => message)).toContain(
      `the drain of eu for all was given in us by "ops": ${JSON.stringify(reason)}`,
    );
    const brief = { ...drain, origin: 'eu', subject: 'namespace/none', version: 3, until: Date.now() + 1500 };
    await client.apply(configMap('gslb-lite-orders', { ...dataOf([brief]), bad: '{}' }));
    await eventually(reasons).toEqual(['OrderExpired', 'OrderGiven', 'OrderGiven', 'OrderGiven', 'OrderReplaced']);
    expect((await page()).faults).toMatchObject([{ where: 'gslb-lite-orders/bad', reason: 'MalformedOrder' }]);
    await eventually(async () => readState((await state()).data, 'eu').told.orders.size).toBe(2);
  });

  it('restarts with no peer into the same orders, and tells and writes nothing twice', async () => {
    await client.delete(...(await events()).map((event) => ({ ...event, apiVersion: 'v1', kind: 'Event' })));
    await Promise.all([eu.stop(), us.stop()]);
    const before = await state();
    const logged = eu.output.length;
    await eu.start();
    expect((await page()).items).toMatchObject([{ cluster: 'eu', version: 2, state: 'inForce' }]);
    await eventually(() => eu.text('/metrics')).toMatch(/_leader(\{.*\})? 1/);
    expect(await state()).toEqual(before);

    await client.apply(
      configMap('gslb-lite-orders', dataOf([{ ...drain, origin: 'eu', version: 4, withdrawn: true }])),
    );
    await eventually(reasons).toEqual(['OrderWithdrawn']);
    await eventually(answer).toEqual(['127.0.1.1']);
    expect(eu.output.slice(logged).match(/Order(Given|Withdrawn|Replaced|Expired)/g)).toEqual(['OrderWithdrawn']);
  });
});
