import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import type { Controller } from '../../local-playground/lab/controller.ts';
import { dig } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, CONTROLLER_NAMESPACE, ingress, k8gbAnnotations } from '../../local-playground/lab/objects.ts';
import { type ApiSite, apiSites, optionsFor } from '../../local-playground/lab/site.ts';
import { ORDERS_CONFIG_MAP, STATE_CONFIG_MAP } from '../../src/model/order.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { eventually, expectAnswer, hostOf, outcomesDuring, publishedBy } from './fleet-checks.ts';

const failover = (order: string) => ({ strategy: 'failover', 'primary-geotag': order, 'dns-ttl-seconds': '1' });

/** Each test has hosts of its own, in all three clusters. */
const HOSTS = {
  recorded: failover('eu,us,za'),
  moving: failover('eu,us,za'),
  unrevised: failover('eu,us,za'),
  parted: failover('eu,us,za'),
  overslept: failover('eu,us,za'),
  kept: failover('za,eu,us'),
  shifted: failover('eu,us,za'),
  restored: failover('eu,za,us'),
  headless: failover('eu,us,za'),
};

/** A host whose pods are ready only in eu and us, and the two commands: where each is given, and whom it drains. */
const RACES = [
  { name: 'own', subject: 'Ingress/default/own', from: { eu: 'eu', us: 'us' } },
  { name: 'crossed', subject: hostOf('crossed'), from: { eu: 'us', us: 'eu' } },
  { name: 'mixed', subject: 'Ingress/default/mixed', from: { eu: 'eu', us: 'za' } },
  { name: 'together', subject: hostOf('together'), from: { eu: 'za', us: 'za' } },
];

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

describeWith(['kube-apiserver'], 'orders in three linked clusters, of which us has two replicas', () => {
  const lab = new Lab();
  let sites: Record<string, ApiSite>;
  let fleet: Fleet;

  const run = (tag: string, ...args: string[]) => gslbLite([...args, ...optionsFor(sites[tag], fleet.controller(tag))]);
  async function give(tag: string, ...args: string[]) {
    const { code, stdout, stderr } = await run(tag, ...args);
    expect(code, stdout + stderr).toBe(0);
  }

  const of = (...tags: string[]) => tags.flatMap((tag) => fleet.replicas(tag));
  const kill = (controllers: readonly Controller[]) => Promise.all(controllers.map((each) => each.kill()));
  const start = (controllers: readonly Controller[]) => Promise.all(controllers.map((each) => each.start()));
  const answersNow = (name: string, askers: readonly Controller[]) =>
    Promise.all(askers.map(async (each) => String(await fleet.ask(each, hostOf(name)))));

  const configMap = (name: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: CONTROLLER_NAMESPACE },
  });
  const stored = async (tag: string, name: string) => (await sites[tag].apiServer.client.get(configMap(name)))?.data;

  async function expectLinked(controllers = fleet.controllers) {
    for (const controller of controllers) {
      const transports = async () => (await controller.json('/api/v1/peers')).items.map(({ transport }) => transport);
      await eventually(transports, ['link', 'link']);
    }
  }

  /** Until every controller knows that all three clusters have the withdrawal, so that nothing is still on its way. */
  async function expectWithdrawn(name: string) {
    for (const controller of fleet.controllers) {
      const listed = async () => {
        const { items } = await controller.json(`/api/v1/orders?ended=true&subject=host/${hostOf(name)}`);
        return items.map(({ state, has }) => [state, has.toSorted()]);
      };
      await eventually(listed, [['withdrawn', ['eu', 'us', 'za']]]);
    }
  }

  beforeAll(async () => {
    const all = await apiSites(lab, ['eu', 'us', 'za']);
    sites = Object.fromEntries(all.map((site) => [site.tag, site]));
    const pairs = RACES.map(({ name }) => [name, { strategy: 'roundRobin' }]);
    await Promise.all(
      all.map(({ tag, objects, address }) =>
        objects.apply(
          ...[...Object.entries(HOSTS), ...pairs].flatMap(([name, annotations]) =>
            application({ name, annotations, addresses: [address], ready: tag !== 'za' || name in HOSTS }),
          ),
        ),
      ),
    );
    fleet = await Fleet.start(lab, all, {
      linked: true,
      relayed: true,
      replicas: { us: 2 },
      // Nobody is given up on, so only an order can move an answer.
      env: () => ({ PEER_TIMEOUT_SECONDS: '300', LEASE_DURATION_SECONDS: '5', DNS_RATE_LIMIT: '0' }),
    });
    await expectLinked();
    for (const [name, annotations] of Object.entries(HOSTS))
      await expectAnswer(fleet, name, [annotations['primary-geotag'].slice(0, 2)]);
  });
  afterEach(() => start(fleet.controllers));
  afterAll(() => lab.close());

  it.concurrent('leave an Event and a log line in every cluster, with the user that the API server knows', async () => {
    const host = hostOf('recorded');
    async function expectRecord(reason: string) {
      const tells = (text: string) => [host, 'admin', reason].every((part) => text.includes(part));
      for (const [tag, { apiServer }] of Object.entries(sites)) {
        const events = async () => (await apiServer.client.list('v1', 'Event')).filter(({ message }) => tells(message));
        await eventually(async () => [tag, (await events()).length], [tag, 1]);
      }
      for (const controller of fleet.controllers)
        await eventually(() => controller.output.split('\n').filter(tells).length, 1);
    }

    await give('us', 'drain', host, '--cluster', 'eu', '--reason', 'kernel upgrade', '--wait');
    expect(await answersNow('recorded', of('eu', 'za'))).toEqual(['us', 'us']);
    await expectRecord('kernel upgrade');

    await give('za', 'undrain', host, '--cluster', 'eu', '--reason', 'all done');
    await expectAnswer(fleet, 'recorded', ['eu']);
    await expectRecord('all done');
  });

  it.concurrent('follow a new primary from the first cluster that has it, under policy-revision', async () => {
    const annotate = (tag: string, name: string, annotations: Record<string, string>) =>
      sites[tag].apiServer.client.patch(ingress({ name, addresses: [] }), {
        metadata: { annotations: k8gbAnnotations(annotations) },
      });

    // Without a revision, the old primary and the new one name each other for as long as the rollout lasts.
    await annotate('eu', 'unrevised', failover('us,eu,za'));
    await expectAnswer(fleet, 'unrevised', ['us'], of('eu'));
    await expectAnswer(fleet, 'unrevised', ['eu'], of('us'));

    for (const [revision, order, rollout] of [
      ['1', 'us,eu,za', ['eu', 'za', 'us']],
      ['2', 'eu,us,za', ['za', 'us', 'eu']],
    ] as const) {
      const [first, ...rest] = rollout;
      const primary = order.slice(0, 2);
      const change = { ...failover(order), 'policy-revision': revision };
      await annotate(first, 'moving', change);
      await expectAnswer(fleet, 'moving', [primary]);
      const outcomes = await outcomesDuring(fleet, { askers: () => fleet.controllers, names: ['moving'] }, async () => {
        for (const tag of rest) {
          // This change must move nothing, so a later one to another host shows that it has been read.
          await annotate(tag, 'moving', change);
          await annotate(tag, 'unrevised', failover(revision === '1' ? 'za' : 'us'));
          await expectAnswer(fleet, 'unrevised', [revision === '1' ? 'za' : 'us'], of(tag));
        }
      });
      expect(outcomes).toEqual([primary]);
    }
  });

  it.each(RACES)('leave a host an answer when its two members are drained at once: $name', async (race) => {
    const { name, subject, from } = race;
    const members = ['eu', 'us'];
    await expectAnswer(fleet, name, members);

    const outcomes = await outcomesDuring(fleet, { askers: () => fleet.controllers, names: [name] }, async () => {
      const results = await Promise.all(members.map((tag) => run(from[tag], 'drain', subject, '--cluster', tag)));
      const refused = members.filter((_, index) => results[index].code !== 0);
      expect(refused, JSON.stringify(results)).not.toEqual([]);
      for (const { stderr } of results.filter(({ code }) => code !== 0))
        expect(stderr).toContain(`last eligible cluster for ${hostOf(name)}`);
      await expectAnswer(fleet, name, refused);
    });
    expect(['eu,us', 'eu', 'us']).toEqual(expect.arrayContaining(outcomes));
  });

  it('arrive after a partition, from either side of it', async () => {
    for (const peer of ['eu', 'za']) fleet.cut('us', peer);
    try {
      await Promise.all([
        give('us', 'drain', hostOf('parted'), '--cluster', 'eu'),
        give('za', 'drain', hostOf('overslept'), '--cluster', 'eu'),
      ]);
      await expectAnswer(fleet, 'parted', ['us'], of('us'));
      await expectAnswer(fleet, 'overslept', ['us'], of('eu', 'za'));
      expect(await answersNow('parted', of('eu', 'za'))).toEqual(['eu', 'eu']);
      expect(await answersNow('overslept', of('us'))).toEqual(['eu', 'eu']);
    } finally {
      for (const peer of ['eu', 'za']) fleet.heal('us', peer);
    }
    for (const name of ['parted', 'overslept']) await expectAnswer(fleet, name, ['us']);
    await expectLinked();
  });

  it('stay undone when a replica that slept through the undoing returns', async () => {
    const [, sleeper] = of('us');
    const awake = fleet.controllers.filter((each) => each !== sleeper);
    await give('za', 'drain', hostOf('overslept'), '--cluster', 'eu', '--force');
    await expectAnswer(fleet, 'overslept', ['us']);

    sleeper.pause();
    try {
      await give('eu', 'undrain', hostOf('overslept'), '--cluster', 'eu');
      await expectAnswer(fleet, 'overslept', ['eu'], awake);
    } finally {
      sleeper.resume();
    }
    const outcomes = await outcomesDuring(fleet, { askers: () => awake, names: ['overslept'] }, () =>
      expectWithdrawn('overslept'),
    );
    expect(outcomes).toEqual(['eu']);
    await expectAnswer(fleet, 'overslept', ['eu']);
  });

  it('stay undone when the cluster that gave and undid them is restored from a backup', async () => {
    await give('us', 'drain', hostOf('restored'), '--cluster', 'eu');
    await expectAnswer(fleet, 'restored', ['za']);
    const backup = [];
    for (const name of [ORDERS_CONFIG_MAP, STATE_CONFIG_MAP])
      backup.push({ ...configMap(name), data: await stored('us', name) });
    expect(JSON.stringify(backup)).toContain(hostOf('restored'));
    await give('us', 'undrain', hostOf('restored'), '--cluster', 'eu');
    await expectAnswer(fleet, 'restored', ['eu']);

    const outcomes = await outcomesDuring(fleet, { askers: () => of('eu', 'za'), names: ['restored'] }, async () => {
      await kill(of('us'));
      await sites.us.objects.delete(...backup);
      await sites.us.objects.apply(...backup);
      await start(of('us'));
      await expectWithdrawn('restored');
    });
    expect(outcomes).toEqual(['eu']);
    await expectAnswer(fleet, 'restored', ['eu']);
  });

  it('survive the restart of every controller, and the loss of the cluster that they were given in', async () => {
    await Promise.all([
      give('us', 'drain', hostOf('kept'), '--cluster', 'za'),
      give('us', 'shift', hostOf('shifted'), 'za:100'),
    ]);
    await expectAnswer(fleet, 'kept', ['eu']);
    await expectAnswer(fleet, 'shifted', ['za']);
    for (const name of ['kept', 'shifted'])
      await eventually(async () => JSON.stringify(await stored('za', STATE_CONFIG_MAP)), expect.stringContaining(name));
    await eventually(async () => (await publishedBy(sites.za, 'kept'))?.[hostOf('kept')], [sites.eu.address]);

    await kill(fleet.controllers);
    await sites.us.objects.delete(configMap(ORDERS_CONFIG_MAP), configMap(STATE_CONFIG_MAP));

    // Alone, za has only its own API server to learn from. Its very first answers count.
    await start(of('za'));
    expect([await answersNow('kept', of('za')), await answersNow('shifted', of('za'))]).toEqual([['eu'], ['za']]);

    await start(of('eu', 'us'));
    await expectLinked();
    await expectAnswer(fleet, 'kept', ['eu']);
    await expectAnswer(fleet, 'shifted', ['za']);

    await give('eu', 'shift', hostOf('shifted'), '--cancel');
    await expectAnswer(fleet, 'shifted', ['eu']);
  });

  // Last, because the API server stays down.
  it('drain eu from us while the API server of eu is down', async () => {
    await sites.eu.apiServer.kill();
    expect(await answersNow('headless', of('eu', 'za'))).toEqual(['eu', 'eu']);
    await give('us', 'drain', hostOf('headless'), '--cluster', 'eu');
    await expectAnswer(fleet, 'headless', ['us']);
    const polled = await dig(fleet.controller('eu').ports.dns, `localtargets-${hostOf('headless')}`);
    expect(polled.rcode).toBe('NXDOMAIN');

    await give('za', 'undrain', hostOf('headless'), '--cluster', 'eu');
    await expectAnswer(fleet, 'headless', ['eu']);
  });
});
