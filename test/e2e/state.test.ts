import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { apiSites, folderSites, WebServer } from '../../local-playground/lab/site.ts';
import { describeWith } from '../support/requires.ts';
import { eventually, hostOf, setReady } from './fleet-checks.ts';
import {
  deploy,
  expectLinked,
  expectNeverNamed,
  expectReplies,
  FAILOVER,
  failback,
  MANUAL,
  repliesDuring,
  reply,
  splitsDuring,
} from './state-checks.ts';

const SETTINGS = { PEER_TIMEOUT_SECONDS: '3', DNS_RATE_LIMIT: '0', LEASE_DURATION_SECONDS: '5' };
const EU = { eu: 'eu', us: 'eu' };
const US = { eu: 'us', us: 'us' };

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 300_000, maxConcurrency: 12 });

function labFor({ onTestFinished }): Lab {
  const lab = new Lab();
  onTestFinished(() => lab.close());
  return lab;
}

/** Two clusters on manifests, with eu serving every host. `plain` has none of the rules, and shows what they prevent. */
async function startFleet(context, hosts, { witness = false, env = {} } = {}) {
  const lab = labFor(context);
  const sites = folderSites(lab, witness ? ['eu', 'us', 'witness'] : ['eu', 'us']);
  const stateOf = (tag) => join(lab.directory, tag, 'state');
  const all = { plain: FAILOVER, ...hosts };
  await deploy(sites.slice(0, 2), all);
  const fleet = await Fleet.start(lab, sites, {
    linked: true,
    relayed: witness,
    env: ({ tag }) => ({ ...SETTINGS, STATE_DIR: stateOf(tag), WITNESS_TAGS: witness ? 'witness' : undefined, ...env }),
  });
  await expectLinked(fleet.controllers);
  for (const name of Object.keys(all)) await expectReplies(fleet, name, EU);
  return { fleet, eu: sites[0], us: sites[1], stateOf };
}

describe.concurrent('applications with state', () => {
  describeWith(['kube-apiserver'], 'on real API servers', () => {
    it('keep traffic from a site that was lost, across a restart of every controller, until failback', async (context) => {
      const lab = labFor(context);
      const sites = await apiSites(lab, ['eu', 'us']);
      const [eu, us] = sites;
      await deploy(sites, { plain: FAILOVER, db: MANUAL });
      const fleet = await Fleet.start(lab, sites, { linked: true, env: () => SETTINGS });
      const [primary, standby] = fleet.controllers;
      await expectLinked(fleet.controllers);
      await expectReplies(fleet, 'db', EU);
      const storedHolds = async ({ apiServer }) => {
        const records = await apiServer.client.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint');
        return records.find(({ metadata }) => metadata.name === 'db')?.metadata.annotations?.['k8gb.io/holds'];
      };

      await Promise.all([primary.kill(), eu.apiServer.kill()]);
      await expectReplies(fleet, 'db', { us: 'us' });
      await expectNeverNamed(fleet, 'db', 'eu', async () => {
        await Promise.all([
          eu.apiServer.start(),
          eventually(() => storedHolds(us), expect.stringContaining('"cluster":"eu"')),
        ]);
        await standby.kill();

        // Alone, eu knows nothing of what happened while it was away.
        await primary.start();
        await expectReplies(fleet, 'plain', { eu: 'eu' });
        expect(await reply(fleet, 'eu', 'db', 10_000)).toBe('SERVFAIL');

        await standby.start();
        await expectLinked(fleet.controllers);
        await expectReplies(fleet, 'plain', EU);
        await expectReplies(fleet, 'db', US);
      });

      await failback(fleet, 'us', hostOf('db'));
      await expectReplies(fleet, 'db', EU);
    });
  });

  it('never use a held cluster, even when the other fails or vanishes', async (context) => {
    const lastResorts = { open: { ...MANUAL, 'when-all-down': 'all' }, db: MANUAL };
    const { fleet, eu, us } = await startFleet(context, lastResorts);
    const names = Object.keys(lastResorts);
    // In this order, so that a host's new answer shows that the changes before it have been read.
    async function setAllReady(site, ready) {
      for (const name of [...names, 'plain']) await setReady(site, name, ready);
    }

    await setAllReady(eu, false);
    for (const name of [...names, 'plain']) await expectReplies(fleet, name, US);
    const faults = (async () => {
      await setAllReady(eu, true);
      await expectReplies(fleet, 'plain', EU);
      await setAllReady(us, false);
      await expectReplies(fleet, 'db', { eu: 'empty', us: 'empty' });
      await expectReplies(fleet, 'open', US);

      await setAllReady(us, true);
      await expectReplies(fleet, 'db', US);
      await fleet.controller('us').kill();
      const peers = async () => (await fleet.controller('eu').json('/api/v1/peers')).items.map(({ state }) => state);
      await eventually(peers, ['expired']);
      // Nobody has taken over, so us is not held, and is still the last resort.
      for (const name of names) await expectReplies(fleet, name, { eu: 'us' });
    })();
    await Promise.all(names.map((name) => expectNeverNamed(fleet, name, 'eu', () => faults)));

    await failback(fleet, 'eu', hostOf('db'), '--cluster', 'eu');
    await expectReplies(fleet, 'db', { eu: 'eu' });
    expect(await reply(fleet, 'eu', 'open', 10_000)).toBe('us');
  });

  it('keep a hold through kill -9 while its only copy is being written', async (context) => {
    const { fleet, us, stateOf } = await startFleet(context, { db: MANUAL });
    const [primary, standby] = fleet.controllers;
    const isWriting = () => readdirSync(stateOf('us')).some((name) => name.includes('draft'));
    const snapshot = () => readFileSync(join(stateOf('us'), 'snapshot'), 'utf8');
    // eu remembers that it had the traffic, so only the hold can keep it out.
    await primary.stop();
    await eventually(snapshot, expect.stringMatching(/cluster\\":\\"eu/));

    // A write is short. The process is frozen at each sign of one, and killed if that came in time.
    let added = 0;
    while (standby.running || !isWriting()) {
      if (!standby.running) await standby.start();
      const watcher = watch(stateOf('us'), () => {
        standby.pause();
        if (isWriting()) watcher.close();
        else standby.resume();
      });
      context.onTestFinished(() => watcher.close());
      const closed = once(watcher, 'close').then(() => true);
      do await deploy([us], { [`added-${added++}`]: FAILOVER });
      while (!(await Promise.race([closed, setTimeout(200)])) && !context.signal.aborted);
      await standby.kill();
    }

    await expectNeverNamed(fleet, 'db', 'eu', async () => {
      await Promise.all([primary.start(), standby.start()]);
      await expectReplies(fleet, 'plain', EU);
      await expectReplies(fleet, 'db', US);
    });
    expect(standby.output).not.toContain('SnapshotUnused');
    await eventually(isWriting, false);
  });

  it('wait out the failback delay after a site was lost, and after it was rebuilt', async (context) => {
    const seconds = 5;
    const delayed = { ...FAILOVER, 'failback-delay-seconds': String(seconds) };
    const { fleet, stateOf } = await startFleet(context, { delayed });

    for (const fate of ['lost', 'rebuilt']) {
      await fleet.controller('eu').kill();
      await expectReplies(fleet, 'delayed', { us: 'us' });
      if (fate === 'rebuilt') rmSync(stateOf('eu'), { recursive: true });
      const returned = performance.now();
      const replies = await repliesDuring(fleet, 'delayed', async () => {
        await fleet.controller('eu').start();
        await expectReplies(fleet, 'delayed', EU);
      });
      const firstNamed = Math.min(...replies.filter(({ reply }) => reply === 'eu').map(({ at }) => at));
      expect(firstNamed - returned, fate).toBeGreaterThanOrEqual(seconds * 1000);
      expect(replies, fate).toContainEqual(expect.objectContaining({ server: 'eu', reply: 'us' }));
    }
  });

  it('keep a group together while some cluster has all of it', async (context) => {
    const grouped = { ...FAILOVER, group: 'shop' };
    const { fleet, eu, us } = await startFleet(context, { web: grouped, db: grouped, loose: FAILOVER });
    async function expectGroup(replies) {
      for (const name of ['web', 'db']) await expectReplies(fleet, name, replies);
    }

    const faults = (async () => {
      await setReady(eu, 'loose', false);
      await expectReplies(fleet, 'loose', US);
      for (const name of ['db', 'web', 'db']) {
        await setReady(eu, name, false);
        await expectGroup(US);
        await setReady(eu, name, true);
        await expectGroup(EU);
      }
      await fleet.controller('eu').kill();
      await expectGroup({ us: 'us' });
      await setReady(eu, 'web', false);
      await fleet.controller('eu').start();
      await expectReplies(fleet, 'plain', EU);
      await expectGroup(US);
    })();
    const splits = (tag, ...names) =>
      splitsDuring(
        fleet,
        names.map((name) => [tag, name]),
        () => faults,
      );
    expect(
      await Promise.all([splits('eu', 'web', 'db'), splits('us', 'web', 'db'), splits('us', 'plain', 'loose')]),
    ).toEqual([[], [], ['us loose: us, us plain: eu']]);

    // Now neither has all of it, and half a group is better than none.
    await setReady(us, 'db', false);
    await expectReplies(fleet, 'web', US);
    await expectReplies(fleet, 'db', EU);
  });

  describe('with two clusters and a witness', () => {
    const QUORUM = { ...FAILOVER, quorum: 'true' };
    const MOVED = { eu: 'SERVFAIL', us: 'us' };
    const STAYED = { eu: 'eu', us: 'SERVFAIL' };
    const NONE = { eu: 'SERVFAIL', us: 'SERVFAIL' };
    /** eu has no lease, but the others hear that it is well. */
    const DEAF = { eu: 'SERVFAIL', us: 'eu' };
    /** Longer than a lease and than the peers' timeout, to show that a host stays. */
    const WATCH_MS = 6000;
    const others = (tag) => ['eu', 'us', 'witness'].filter((each) => each !== tag);
    const splitsOf = (fleet, name, action) =>
      splitsDuring(
        fleet,
        ['eu', 'us'].map((tag) => [tag, name]),
        action,
      );

    /** Each cut is a method of the fleet and its two ends. `plainSplits` is the control. */
    const PARTITIONS = {
      'eu is cut off': { cuts: ['cut eu us', 'cut eu witness'], outcome: MOVED, plainSplits: true },
      'us is cut off': { cuts: ['cut us eu', 'cut us witness'], outcome: STAYED, plainSplits: true },
      'only the witness reaches both': { cuts: ['cut eu us'], outcome: EU },
      'nobody hears eu': { cuts: ['mute eu us', 'mute eu witness'], outcome: MOVED, plainSplits: true },
      'eu hears nobody': { cuts: ['mute us eu', 'mute witness eu'], outcome: DEAF },
      'nobody can dial eu': { cuts: ['block us eu', 'block witness eu'], outcome: MOVED, plainSplits: true },
      'eu can dial nobody': { cuts: ['block eu us', 'block eu witness'], outcome: DEAF },
      'eu only hears the witness': { cuts: ['cut eu us', 'mute eu witness'], outcome: MOVED, plainSplits: true },
      'eu is only heard by the witness': { cuts: ['cut eu us', 'mute witness eu'], outcome: DEAF },
      'the witness is cut off': { cuts: ['cut witness eu', 'cut witness us'], outcome: EU },
      'us hears nobody': { cuts: ['mute eu us', 'mute witness us'], outcome: STAYED, plainSplits: true },
      'each is alone': { cuts: ['cut eu us', 'cut eu witness', 'cut us witness'], outcome: NONE, plainSplits: true },
    };
    const titles = Object.keys(PARTITIONS);

    it.for([0, 3, 6, 9].map((at) => titles.slice(at, at + 3)))(
      'name one cluster when %s, when %s, and when %s',
      async (partitions, context) => {
        const { fleet } = await startFleet(context, { db: QUORUM }, { witness: true });
        for (const title of partitions) {
          const { cuts, outcome, plainSplits } = PARTITIONS[title];
          const pairs = cuts.map((cut) => cut.split(' '));
          const splits = await splitsOf(fleet, 'db', async () => {
            const control = await splitsOf(fleet, 'plain', async () => {
              await expectReplies(fleet, 'plain', EU);
              for (const [how, one, other] of pairs) fleet[how](one, other);
              if (outcome !== MOVED) await setTimeout(WATCH_MS);
              await expectReplies(fleet, 'db', outcome);
              if (plainSplits) await expectReplies(fleet, 'plain', { eu: 'eu', us: 'us' });
            });
            if (plainSplits) expect(control, title).toContain('eu plain: eu, us plain: us');
            for (const [, one, other] of pairs) fleet.heal(one, other);
            await expectLinked(fleet.controllers);
            await expectReplies(fleet, 'db', EU);
          });
          expect(splits, title).toEqual([]);
        }
      },
    );

    it('name one cluster when the witness changes sides, also across its restart', async (context) => {
      const { fleet } = await startFleet(context, { db: QUORUM }, { witness: true });
      function sideWith(tag, other) {
        fleet.cut('witness', other);
        fleet.heal('witness', tag);
      }
      const splits = await splitsOf(fleet, 'db', async () => {
        await expectReplies(fleet, 'db', EU);
        fleet.cut('eu', 'us');
        sideWith('us', 'eu');
        await expectReplies(fleet, 'db', MOVED);

        // eu has wanted the host all along, and asks for the vote while the lease of us still runs.
        sideWith('eu', 'us');
        await expectReplies(fleet, 'db', STAYED);
        sideWith('us', 'eu');
        await expectReplies(fleet, 'db', MOVED);

        await fleet.controller('witness').kill();
        sideWith('eu', 'us');
        await fleet.controller('witness').start();
        await expectReplies(fleet, 'db', STAYED);
      });
      expect(splits).toEqual([]);
    });

    it('move a host on its probe, without waiting for the timeout', async (context) => {
      const env = { PEER_TIMEOUT_SECONDS: '300' };
      const { fleet, eu, us } = await startFleet(context, {}, { witness: true, env });
      const port = await freePort();
      const ingresses = await Promise.all([eu, us].map((site) => new WebServer(site, port).start()));
      for (const ingress of ingresses) context.onTestFinished(() => ingress.stop());
      await deploy([eu, us], { db: { ...QUORUM, probe: `http:${port}/` } });
      await expectReplies(fleet, 'db', EU);
      const heard = async () =>
        (await fleet.controller('witness').json('/api/v1/peers')).items.map(({ hosts }) => hosts);
      await eventually(heard, [2, 2]);

      ingresses[0].behaviour = 'frozen';
      fleet.controller('eu').pause();
      await expectReplies(fleet, 'db', { us: 'us' });
      await expectReplies(fleet, 'plain', { us: 'eu' });
    });

    it("name one cluster when the primary's controller is frozen and thawed", async (context) => {
      const { fleet } = await startFleet(context, { db: QUORUM, held: { ...MANUAL, ...QUORUM } }, { witness: true });
      const primary = fleet.controller('eu');
      const splits = await splitsOf(fleet, 'db', async () => {
        await expectReplies(fleet, 'db', EU);
        primary.pause();
        for (const name of ['plain', 'db', 'held']) await expectReplies(fleet, name, { us: 'us' });

        await expectNeverNamed(fleet, 'held', 'eu', async () => {
          // These wait in its socket, and are the first thing that it sees.
          const waiting = ['plain', 'db'].map((name) => reply(fleet, 'eu', name, 30_000));
          for (const peer of others('eu')) fleet.cut('eu', peer);
          await reply(fleet, 'us', 'db');
          primary.resume();
          expect(await Promise.all(waiting)).toEqual(['eu', 'SERVFAIL']);

          for (const peer of others('eu')) fleet.heal('eu', peer);
          await expectReplies(fleet, 'db', EU);
          await expectReplies(fleet, 'held', US);
        });
      });
      expect(splits).toEqual([]);

      await failback(fleet, 'us', hostOf('held'));
      await expectReplies(fleet, 'held', EU);
    });
  });
});
