import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { dig } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, CONTROLLER_NAMESPACE, ZONE } from '../../local-playground/lab/objects.ts';
import { Relay } from '../../local-playground/lab/relay.ts';
import { orderEntry } from '../../src/core/orders/stored.ts';
import { SnapshotFile } from '../../src/snapshot/file.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';

vi.setConfig({ testTimeout: 240_000 });
const lab = new Lab();
afterAll(() => lab.close());

const ADDRESS = '127.0.1.1';
const app = (name, annotations = {}, rest = {}) =>
  application({ name, addresses: [ADDRESS], annotations: { strategy: 'roundRobin', ...annotations }, ...rest });
const failover = { strategy: 'failover', 'primary-geotag': 'eu' };
const configMap = (name, data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: CONTROLLER_NAMESPACE },
  data,
});
function drainOrder(name) {
  const { key, value } = orderEntry({
    kind: 'drain',
    subject: `host/${name}.${ZONE}`,
    cluster: 'eu',
    origin: 'eu',
    version: 1,
  });
  return configMap('gslb-lite-orders', { [key]: value });
}
async function answer(controller, name) {
  const { rcode, addresses } = await dig(controller.ports.dns, `${name}.${ZONE}`);
  return addresses.join() || rcode;
}
const answers = (controller, ...names) => Promise.all(names.map((name) => answer(controller, name)));
function stateDir(name) {
  const STATE_DIR = join(lab.directory, `${name}-state`);
  const path = join(STATE_DIR, 'snapshot');
  return { env: { STATE_DIR }, path, text: () => (existsSync(path) ? readFileSync(path, 'utf8') : '') };
}

describe.concurrent('a site on manifests', () => {
  it('remembers delays, valid annotations and orders through kill -9, and no secret', async ({ expect }) => {
    const [folder, { env, text }] = [lab.folder('remembers'), stateDir('remembers')];
    const delayed = (ready) => app('delayed', { ...failover, 'failback-delay-seconds': '600' }, { ready });
    const probed = app('probed', { probe: 'http:9/', 'probe-headers': 'Authorization: hunter2' });
    await folder.apply(...app('typo'), ...app('ordered'), ...delayed(true), ...probed, drainOrder('ordered'));
    const controller = await lab.controller({ tag: 'eu', manifests: folder.path, env });
    await folder.delete(drainOrder('ordered'));
    await folder.apply(...delayed(false));
    await vi.waitFor(() => expect(text()).toMatch(/failback\\":\\"failed/), 100_000);
    await vi.waitFor(() => expect(text()).toMatch(/gslb-lite-state.*ordered/), 100_000);
    await controller.kill();
    expect(text()).toContain('(withheld)');
    expect(text()).not.toContain('hunter2');

    await folder.apply(...app('typo', { strategy: 'roundRobbin' }));
    await controller.start();
    expect(await answers(controller, 'typo', 'ordered')).toEqual([ADDRESS, 'NOERROR']);
    await controller.stop();
    expect(text()).toMatch(/failback\\":\\"failed/);
  });

  it('keeps what it knows of a route whose file is broken at the start', async ({ expect }) => {
    const [folder, { env }] = [lab.folder('broken'), stateDir('broken')];
    await folder.apply(...app('web'));
    const controller = await lab.controller({ tag: 'eu', manifests: folder.path, env });
    await controller.stop();
    writeFileSync(folder.fileOf(app('web')[2]), 'kind: [\n');
    await controller.start();
    await controller.restart();
    await folder.apply(...app('web', { strategy: 'roundRobbin' }));
    await vi.waitFor(async () => expect(await answer(controller, 'web')).toBe(ADDRESS), 100_000);
  });

  it('answers as ever while it cannot write, says so once, and writes when it can', async ({ expect }) => {
    const [folder, { env, text }] = [lab.folder('unwritable'), stateDir('unwritable')];
    writeFileSync(env.STATE_DIR, 'a file in place of the folder');
    const controller = await lab.controller({ tag: 'eu', manifests: folder.path, env });
    await folder.apply(...app('web'));
    await vi.waitFor(async () => expect(await answer(controller, 'web')).toBe(ADDRESS), 100_000);
    expect((await controller.json('/api/v1/cluster')).snapshot.error).toMatch(/cannot be written/);
    expect((await controller.stop()).code).toBe(0);
    expect(controller.output.match(/SnapshotNotWritten/g)).toHaveLength(1);
    await controller.start();
    rmSync(env.STATE_DIR);
    await vi.waitFor(() => expect(text()).toContain(`web.${ZONE}`), 100_000);
  });
});

describeWith(['kube-apiserver'], 'a replica that starts with its API server down', () => {
  it('answers from a snapshot less than a day old, and goes over to the real objects without a gap', async () => {
    const server = await lab.apiServer();
    const relay = await Relay.start(server.port);
    lab.defer(() => relay.close());
    const kubeconfig = server.writeKubeconfig('relayed', { url: `https://127.0.0.1:${relay.port}` });
    const record = {
      apiVersion: 'externaldns.k8s.io/v1alpha1',
      kind: 'DNSEndpoint',
      metadata: { name: 'fixed', namespace: CONTROLLER_NAMESPACE, labels: { 'k8gb.io/dnstype': 'local' } },
      spec: { endpoints: [{ dnsName: `fixed.${ZONE}`, recordType: 'A', targets: ['127.0.1.9'] }] },
    };
    await server.client.apply(
      ...['web', 'moved', 'gone', 'drained', 'ordered'].flatMap((name) => app(name)),
      ...app('sick', {}, { ready: false }),
      ...app('manual', { ...failover, failback: 'manual' }),
      configMap('gslb-lite-drain', { Ingress_default_drained: '' }),
      drainOrder('ordered'),
      record,
    );
    const [{ env, path, text }, old] = [stateDir('cluster'), stateDir('old')];
    const controller = await lab.controller({ tag: 'eu', kubeconfig, env });
    await eventually(() => answer(controller, 'manual')).toBe(ADDRESS);
    await controller.stop();
    const [before, { mtimeMs }] = [text(), statSync(path)];
    await new SnapshotFile(old.env.STATE_DIR, 'eu').write(Date.now() - 86_400_000, before.split('\n').slice(1, -2));

    relay.cut();
    await server.client.apply(...app('moved', {}, { addresses: ['127.0.1.2'] }));
    await server.client.delete(app('gone')[2]);
    const tooOld = await lab.controller({ tag: 'eu', kubeconfig, env: old.env, start: false });
    tooOld.spawn();
    await controller.start();
    const steady = () => answers(controller, 'web', 'fixed', 'drained', 'ordered', 'sick');
    const expected = [ADDRESS, '127.0.1.9', 'NOERROR', 'NOERROR', 'NOERROR'];
    expect(await steady()).toEqual(expected);
    expect(await answers(controller, 'moved', 'gone', 'manual')).toEqual([ADDRESS, ADDRESS, 'SERVFAIL']);
    const cluster = () => controller.json('/api/v1/cluster');
    const serving = { ready: true, leader: false, stale: true, orders: { inForce: 2 }, snapshot: { serving: true } };
    expect(await cluster()).toMatchObject(serving);
    expect(controller.output).toContain('ServingSnapshot');
    await eventually(() => tooOld.output).toContain('is over a day old');
    expect(await answer(tooOld, 'web')).toBe('SERVFAIL');
    await tooOld.kill();
    expect([text(), statSync(path).mtimeMs]).toEqual([before, mtimeMs]);

    relay.heal();
    do expect(await steady()).toEqual(expected);
    while (!(await cluster()).leader);
    await eventually(() => answers(controller, 'moved', 'gone', 'manual')).toEqual(['127.0.1.2', 'NXDOMAIN', ADDRESS]);
    expect(await cluster()).toMatchObject({ stale: false, snapshot: { serving: false } });
    await eventually(text).toContain('127.0.1.2');
    expect(text()).not.toContain(`gone.${ZONE}`);
  });
});
