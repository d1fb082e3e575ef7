import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import type { Controller } from '../../local-playground/lab/controller.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import type { LabProcess } from '../../local-playground/lab/process.ts';
import { apiSites, folderSites, WebServer } from '../../local-playground/lab/site.ts';
import { waitUntil } from '../../local-playground/lab/wait.ts';
import type { Cluster, Host } from '../../src/http/admin/api.ts';
import { describeWith } from '../support/requires.ts';
import { eventually, expectAnswer, hostOf, outcomesDuring, publishedBy, setReady } from './fleet-checks.ts';

const PEER_TIMEOUT_SECONDS = 4;
/** Long enough for a cluster that is not heard to be given up on. */
const PAST_PEER_TIMEOUT_MS = (PEER_TIMEOUT_SECONDS + 3) * 1000;

const FAULTS = [
  { fault: 'kill -9', cause: (victim: LabProcess) => victim.kill(), mend: (victim: LabProcess) => victim.start() },
  { fault: 'SIGSTOP', cause: (victim: LabProcess) => victim.pause(), mend: (victim: LabProcess) => victim.resume() },
];

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

const names = ['plain', 'probed'];

/** Every fault is in eu, so only eu needs an API server. */
async function startScene(lab: Lab) {
  const [eu] = await apiSites(lab, ['eu']);
  const [, us, za] = folderSites(lab, ['eu', 'us', 'za']);
  const sites = [eu, us, za];
  let ingressOfEu: WebServer;
  const port = await freePort();
  const failover = { strategy: 'failover', 'primary-geotag': 'eu,us,za' };
  const probe = {
    probe: `http:${port}/`,
    'probe-interval-seconds': '1',
    'probe-fall': '3',
    'probe-rise': '1',
    'probe-timeout-seconds': '10',
  };
  for (const site of sites) {
    const ingress = await new WebServer(site, port).start();
    lab.defer(() => ingress.stop());
    if (site === eu) ingressOfEu = ingress;
    await site.objects.apply(
      ...application({ name: 'plain', addresses: [site.address], annotations: failover }),
      ...application({ name: 'probed', addresses: [site.address], annotations: { ...failover, ...probe } }),
    );
  }
  const fleet = await Fleet.start(lab, sites, {
    linked: true,
    relayed: true,
    replicas: { eu: 2 },
    env: ({ tag }) => ({
      PEER_TIMEOUT_SECONDS: String(PEER_TIMEOUT_SECONDS),
      LEASE_DURATION_SECONDS: '5',
      SHUTDOWN_DELAY_SECONDS: tag === 'eu' ? '5' : '0',
      DNS_RATE_LIMIT: '0',
    }),
  });

  const peersOfEu = () => [fleet.controller('us'), fleet.controller('za')];
  const everyone = () => fleet.controllers;

  async function howHeard(listener: string, tag: string) {
    const { clusters } = await fleet.controller(listener).json<Host>(`/api/v1/hosts/${hostOf('plain')}`);
    return clusters.find((cluster) => cluster.tag === tag)?.heard;
  }

  async function leadersAmong(replicas: readonly Controller[]) {
    const states = await Promise.all(replicas.map((replica) => replica.json<Cluster>('/api/v1/cluster')));
    return replicas.filter((_, index) => states[index]?.leader);
  }

  /** The application stops in eu and returns: the askers must follow, and so must eu's DNSEndpoint. */
  async function expectEuToWork(askers: readonly Controller[]) {
    const published = async () => (await publishedBy(eu, 'plain'))?.[hostOf('plain')];
    for (const [ready, site] of [[false, us] as const, [true, eu] as const]) {
      await setReady(eu, 'plain', ready);
      await expectAnswer(fleet, 'plain', [site.tag], askers);
      await eventually(published, [site.address]);
    }
  }

  async function expectCalm() {
    for (const name of names) await expectAnswer(fleet, name, ['eu']);
    for (const { tag } of peersOfEu()) await eventually(() => howHeard(tag, 'eu'), 'link');
  }

  return { eu, fleet, ingressOfEu, peersOfEu, everyone, howHeard, leadersAmong, expectEuToWork, expectCalm };
}

/** The tests mostly wait, so they are shared among fleets that run side by side. Within one they take turns. */
function describeFleet(name: string, define: (scene: Awaited<ReturnType<typeof startScene>>) => void) {
  describe.concurrent(name, () => {
    const lab = new Lab();
    const scene = {};
    beforeAll(async () => void Object.assign(scene, await startScene(lab)));
    beforeEach(() => scene.expectCalm());
    afterAll(() => lab.close());
    define(scene);
  });
}

describeWith(['kube-apiserver'], 'three linked clusters, whose primary has two replicas', () => {
  describeFleet('when traffic or peers are at stake', (scene) => {
    it.sequential('withdraw a dead ingress whose pods are ready, for the host with a probe', async () => {
      const { fleet, ingressOfEu } = scene;
      await ingressOfEu.stop();
      await expectAnswer(fleet, 'probed', ['us']);
      await expectAnswer(fleet, 'plain', ['eu']);
      await ingressOfEu.start();
      await expectAnswer(fleet, 'probed', ['eu']);
    });

    it.sequential('move no traffic when two are cut off from each other, and pass changes through the third', async () => {
      const { fleet, everyone, howHeard, expectEuToWork } = scene;
      const outcomes = await outcomesDuring(fleet, { askers: everyone, names }, async () => {
        fleet.cut('eu', 'us');
        await eventually(() => howHeard('us', 'eu'), 'relay');
        await setTimeout(PEER_TIMEOUT_SECONDS * 1000);
      });
      expect(outcomes).toEqual(['eu']);
      await expectEuToWork(everyone());

      fleet.heal('eu', 'us');
      await eventually(() => howHeard('us', 'eu'), 'link');
    });

    it.sequential('lose no query and change no answer in a rolling restart under load', async () => {
      const { fleet, everyone } = scene;
      // As a Service does, clients follow readiness, a little late.
      const ready = new Set(everyone());
      async function follow(replica: Controller) {
        const isReady = await replica.text('/readyz').then(Boolean, () => false);
        if (isReady) ready.add(replica);
        else ready.delete(replica);
        return isReady;
      }
      const load = { askers: () => [...ready], names: [...names, ...names] };
      const outcomes = await outcomesDuring(fleet, load, async () => {
        for (const replica of fleet.replicas('eu')) {
          const stopped = replica.stop();
          await waitUntil('the replica to be unready', async () => !(await follow(replica)), { intervalMs: 10 });
          expect((await stopped).code).toBe(0);
          replica.spawn();
          await waitUntil('the replica to be ready', () => follow(replica), { intervalMs: 10 });
        }
        await setTimeout(500);
      });
      expect(outcomes).toEqual(['eu']);
    });

    it.sequential.each(FAULTS)(
      'tell $fault of a controller from the loss of its site, by the probe',
      async ({ cause, mend }) => {
        const { fleet, ingressOfEu, peersOfEu } = scene;
        const outcomes = await outcomesDuring(fleet, { askers: peersOfEu, names: ['probed'] }, async () => {
          await Promise.all(fleet.replicas('eu').map(cause));
          await expectAnswer(fleet, 'plain', ['us'], peersOfEu());
        });
        expect(outcomes).toEqual(['eu']);

        await ingressOfEu.stop();
        await expectAnswer(fleet, 'probed', ['us'], peersOfEu());

        await ingressOfEu.start();
        await Promise.all(fleet.replicas('eu').map(mend));
        for (const name of names) await expectAnswer(fleet, name, ['eu']);
      },
    );
  });

  describeFleet('when the control plane fails', (scene) => {
    it.sequential.each(FAULTS)(
      'hand the Lease over on $fault of the leader, and move no traffic',
      async ({ cause, mend }) => {
        const { fleet, everyone, leadersAmong, expectEuToWork } = scene;
        const replicas = fleet.replicas('eu');
        const leader = await waitUntil('a leader', async () => (await leadersAmong(replicas))[0]);
        const survivors = everyone().filter((controller) => controller !== leader);
        const successors = replicas.filter((replica) => replica !== leader);

        const outcomes = await outcomesDuring(fleet, { askers: () => survivors, names }, async () => {
          await cause(leader);
          await Promise.all([
            waitUntil('a new leader', async () => (await leadersAmong(successors))[0]),
            setTimeout(PAST_PEER_TIMEOUT_MS),
          ]);
        });
        expect(outcomes).toEqual(['eu']);
        await expectEuToWork(survivors);

        await mend(leader);
        const leaderUrls = async () => (await leadersAmong(replicas)).map(({ url }) => url);
        await eventually(
          leaderUrls,
          successors.map(({ url }) => url),
        );
      },
    );

    it.sequential.each(FAULTS)(
      'move no traffic on $fault of an API server, and watch it again',
      async ({ cause, mend }) => {
        const { eu, fleet, everyone, expectEuToWork } = scene;
        const outcomes = await outcomesDuring(fleet, { askers: everyone, names }, async () => {
          await cause(eu.apiServer);
          await setTimeout(PAST_PEER_TIMEOUT_MS);
          for (const replica of fleet.replicas('eu')) await replica.text('/readyz');
          await mend(eu.apiServer);
        });
        expect(outcomes).toEqual(['eu']);
        await expectEuToWork(everyone());
      },
    );
  });
});
