import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { CLI } from '../../local-playground/lab/controller.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import {
  application,
  endpointSlice,
  ingress,
  k8gbAnnotations,
  namespace as namespaceObject,
} from '../../local-playground/lab/objects.ts';
import { importReleased, RELEASED_CLI } from '../../local-playground/lab/release.ts';
import { apiSites, folderSites } from '../../local-playground/lab/site.ts';
import { waitUntil } from '../../local-playground/lab/wait.ts';
import { eventually, expectAnswer, hostOf, outcomesDuring, publishedBy } from '../e2e/fleet-checks.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { soon } from '../support/wait.ts';

const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu,us' };
const DELAYED = { ...FAILOVER, 'failback-delay-seconds': '3600' };
const ROUTES = {
  plain: FAILOVER,
  remote: { ...FAILOVER, 'primary-geotag': 'us,eu' },
  delayed: DELAYED,
  failed: DELAYED,
  mistyped: FAILOVER,
  drained: FAILOVER,
  contested: FAILOVER,
};
/** What `prepare` leads to. With nothing stored, eu would answer most of them otherwise. */
const ANSWERS = {
  plain: 'eu',
  remote: 'us',
  delayed: 'us',
  failed: 'us',
  mistyped: 'eu',
  drained: 'us',
  contested: 'eu',
};

const REASON = ['--reason', 'a "planned" move: déjà vu'];

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

describeWith(['release', 'kube-apiserver'], 'a change of version', () => {
  const lab = new Lab();
  let eu;

  beforeAll(async () => {
    [eu] = await apiSites(lab, ['eu']);
  });
  afterAll(() => lab.close());

  function usFor(namespace) {
    const folder = lab.folder(namespace);
    return { ...folderSites(lab, ['eu', 'us'])[1], folder, objects: folder };
  }

  const records = (namespace) => eu.apiServer.client.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint', namespace);
  const setReady = (namespace, name, ready) => eu.objects.apply(endpointSlice({ name, namespace, ready }));
  const annotate = (namespace, name, annotations) =>
    eu.apiServer.client.patch(ingress({ name, namespace, addresses: [] }), {
      metadata: { annotations: k8gbAnnotations(annotations) },
    });

  async function command(cli, fleet, ...args) {
    const where = ['--kubeconfig', eu.apiServer.kubeconfig, '--server', fleet.controller('eu').url];
    const { code, stdout, stderr } = await gslbLite([...args, ...where, '-o', 'json'], { cli });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  const expectLinked = (controller) =>
    eventually(async () => (await controller.json('/api/v1/peers')).items.map(({ transport }) => transport), ['link']);

  /** A fleet of one version, in namespaces of its own, that has stored all that a restart takes up. */
  async function prepare(cli, namespace, replicas = {}) {
    const us = usFor(namespace);
    // The rival is older and sorts first, so only the memory keeps the host from it.
    const rival = { name: 'rival', namespace: `a-${namespace}`, addresses: ['127.0.9.1'], annotations: FAILOVER };
    await eu.objects.apply(namespaceObject(namespace), namespaceObject(rival.namespace), ...application(rival));
    for (const { objects, address } of [eu, us]) {
      for (const [name, annotations] of Object.entries(ROUTES))
        await objects.apply(...application({ name, namespace, addresses: [address], annotations }));
    }
    const fleet = await Fleet.start(lab, [eu, us], {
      linked: true,
      replicas,
      cli: { eu: cli, us: cli },
      env: () => ({
        POD_NAMESPACE: namespace,
        WATCH_NAMESPACES: `${namespace},${rival.namespace}`,
        PEER_TIMEOUT_SECONDS: '120',
        DNS_RATE_LIMIT: '0',
      }),
    });
    await expectAnswer(fleet, 'remote', ['us']);
    await eu.objects.apply(ingress({ ...rival, hosts: [hostOf('rival'), hostOf('contested')] }));
    await annotate(namespace, 'mistyped', { strategy: 'failsafe' });
    for (const name of ['delayed', 'failed']) await setReady(namespace, name, false);
    await command(cli, fleet, 'drain', `Ingress/${namespace}/drained`, ...(cli === CLI ? REASON : []));
    await expectAnswer(fleet, 'delayed', ['us']);
    await setReady(namespace, 'delayed', true);

    for (const [name, tag] of Object.entries(ANSWERS)) {
      await expectAnswer(fleet, name, [tag]);
      const published = async () => (await publishedBy(eu, name, namespace))?.[hostOf(name)];
      await soon(async () => expect(await published()).toEqual([{ eu, us }[tag].address]));
    }
    const { readMemory } = await importReleased('model/memory.js');
    await soon(async () => {
      const { metadata } = (await records(namespace)).find(({ metadata }) => metadata.name === 'delayed');
      expect(readMemory(metadata.annotations)?.hosts[hostOf('delayed')].failback).toBeTypeOf('number');
    });
    return fleet;
  }

  // Each fleet has namespaces of its own, so they run side by side.
  describe.concurrent.each([
    ["today's code opens what the release stored", 'up', RELEASED_CLI, CLI],
    ["the release opens what today's code stored", 'down', CLI, RELEASED_CLI],
  ])('%s', (_, namespace, writer, reader) => {
    let fleet: Fleet;
    let before;

    const detail = (name) => fleet.controller('eu').json(`/api/v1/hosts/${hostOf(name)}`);
    const answer = (name) => fleet.ask(fleet.controller('eu'), hostOf(name));
    const standing = async (name) => (await detail(name)).clusters.find(({ tag }) => tag === 'eu').reason;
    const stored = async () =>
      (await records(namespace)).map(({ metadata: { name, uid, ownerReferences }, spec }) => ({
        name,
        uid,
        ownerReferences,
        spec,
      }));

    beforeAll(async () => {
      fleet = await prepare(writer, namespace);
      before = { delayed: await detail('delayed'), records: await stored() };
      await fleet.controller('eu').stop();
      // With its peer gone, the reader has nothing but the API server to learn from.
      await fleet.controller('us').kill();
      await setReady(namespace, 'failed', true);
      await fleet.controller('eu').use(reader).start();
    });
    afterAll(() => fleet?.stop());

    it.sequential('the peers in an answer', async () => {
      expect(await answer('remote')).toEqual(['us']);
    });

    it.sequential('a running failback delay, to the millisecond', async () => {
      expect(Date.parse(before.delayed.failbackAt)).toBeGreaterThan(Date.now());
      expect((await detail('delayed')).failbackAt).toBe(before.delayed.failbackAt);
      expect(await answer('delayed')).toEqual(['us']);
    });

    it.sequential('a failure whose delay has yet to start', async () => {
      expect([await standing('failed'), await answer('failed')]).toEqual(['FailbackDelay', ['us']]);
    });

    it.sequential('the last valid annotations', async () => {
      const { policy, problems } = await detail('mistyped');
      expect(problems.map(({ reason }) => reason)).toContain('InvalidAnnotation');
      expect([policy.order, await answer('mistyped')]).toEqual([['eu', 'us'], ['eu']]);
    });

    it.sequential('which namespace holds a host', async () => {
      expect((await detail('contested')).routes).toEqual([`Ingress/${namespace}/contested`]);
    });

    it.sequential('the DNSEndpoints, which it keeps, rewrites and deletes as its own', async () => {
      const touched = ['plain', 'remote', 'failed'];
      const others = (all) => all.filter(({ name }) => !touched.includes(name));
      await annotate(namespace, 'remote', { strategy: null });
      await setReady(namespace, 'plain', false);
      await eventually(() => publishedBy(eu, 'remote', namespace), undefined);
      await soon(async () =>
        expect((await publishedBy(eu, 'plain', namespace))[hostOf('plain')]).not.toEqual([eu.address]),
      );
      const after = await stored();
      expect(others(after)).toEqual(others(before.records));
      expect(after.map(({ uid }) => uid)).toEqual(
        before.records.filter(({ name }) => name !== 'remote').map(({ uid }) => uid),
      );
    });

    it.sequential("a route's drain and the cluster's, which its own command ends", async () => {
      expect([await standing('drained'), await answer('drained')]).toEqual(['Drained', ['us']]);
      await command(reader, fleet, 'undrain', `Ingress/${namespace}/drained`);
      await eventually(() => answer('drained'), ['eu']);

      await command(writer, fleet, 'drain', '--all', '--force', ...(writer === CLI ? REASON : []));
      await eventually(() => standing('drained'), 'Drained');
      expect((await command(reader, fleet, 'undrain', '--all')).drained).toEqual([]);
      await eventually(() => answer('drained'), ['eu']);
    });
  });

  it.concurrent('changes no answer and loses no query, in a rolling upgrade and then a rollback', async () => {
    const fleet = await prepare(RELEASED_CLI, 'rolling', { eu: 2 });
    const serving = new Set(fleet.controllers);
    async function roll() {
      for (const cli of [CLI, RELEASED_CLI]) {
        for (const replica of fleet.controllers) {
          // A Service takes a pod out before it stops. Queries are answered in turn, so this one is the last in hand.
          serving.delete(replica);
          await fleet.ask(replica, hostOf('plain'));
          expect((await replica.stop()).code).toBe(0);
          replica.use(cli).spawn();
          await waitUntil('the replica to be ready', () => replica.text('/readyz'), { intervalMs: 10 });
          serving.add(replica);
        }
        for (const controller of fleet.controllers) await expectLinked(controller);
      }
    }
    const rolled = roll();
    const outcomes = Object.keys(ANSWERS).map(async (name) => {
      const seen = await outcomesDuring(fleet, { askers: () => [...serving], names: [name] }, () => rolled);
      return [name, seen.join(' | ')];
    });
    expect(Object.fromEntries(await Promise.all(outcomes))).toEqual(ANSWERS);
  });

  it.concurrent("has a released peer follow a drain of today's cluster, local or by an order", async () => {
    const namespace = 'mixed';
    const us = usFor(namespace);
    await eu.objects.apply(namespaceObject(namespace));
    for (const { objects, address } of [eu, us])
      await objects.apply(...application({ name: 'plain', namespace, addresses: [address], annotations: FAILOVER }));
    const fleet = await Fleet.start(lab, [eu, us], {
      linked: true,
      cli: { us: RELEASED_CLI },
      env: () => ({ POD_NAMESPACE: namespace, WATCH_NAMESPACES: namespace, PEER_TIMEOUT_SECONDS: '120' }),
    });
    for (const controller of fleet.controllers) await expectLinked(controller);

    for (const subject of [`Ingress/${namespace}/plain`, hostOf('plain')]) {
      await command(CLI, fleet, 'drain', subject, ...REASON);
      await expectAnswer(fleet, 'plain', ['us']);
      await command(CLI, fleet, 'undrain', subject);
      await expectAnswer(fleet, 'plain', ['eu']);
    }
    await fleet.stop();
  });
});
