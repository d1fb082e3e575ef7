import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { CLI } from '../../local-playground/lab/controller.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { RELEASED_CLI } from '../../local-playground/lab/release.ts';
import { apiSites, folderSites } from '../../local-playground/lab/site.ts';
import { eventually, hostOf, publishedBy, setReady } from '../e2e/fleet-checks.ts';
import { deploy, expectLinked, expectNeverNamed, expectReplies, failback, MANUAL } from '../e2e/state-checks.ts';
import { describeWith } from '../support/requires.ts';

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 300_000 });

const SETTINGS = { PEER_TIMEOUT_SECONDS: '120', DNS_RATE_LIMIT: '0', LEASE_DURATION_SECONDS: '5' };

async function start({ controllers }: Fleet, cli: string) {
  await Promise.all(controllers.map((each) => each.use(cli).start()));
  await expectLinked(controllers);
}

describeWith(['release', 'kube-apiserver'], 'a hold', () => {
  const [lab, onManifests] = [new Lab(), new Lab()];
  afterAll(() => Promise.all([lab.close(), onManifests.close()]));

  it.concurrent('is left in place by the release, and binds again after the next upgrade', async () => {
    // us stores nothing, so the hold can come back only from eu's DNSEndpoint.
    const [eu] = await apiSites(lab, ['eu']);
    const [, us] = folderSites(lab, ['eu', 'us']);
    // `freed` has a hold that was ended, and remembers annotations that the release does not know.
    const freed = { ...MANUAL, group: 'shop' };
    await deploy([eu, us], { db: MANUAL, freed });
    const fleet = await Fleet.start(lab, [eu, us], { linked: true, env: () => SETTINGS });
    const expectAnswer = (tag, name = 'db') => expectReplies(fleet, name, { eu: tag, us: tag });
    const expectPublished = ({ address }) =>
      eventually(async () => (await publishedBy(eu, 'db'))?.[hostOf('db')], [address]);
    async function stored() {
      const records = await eu.apiServer.client.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint');
      const kept = ({ metadata: { name, uid, annotations } }) => [name, { uid, holds: annotations?.['k8gb.io/holds'] }];
      return Object.fromEntries(records.map(kept));
    }
    const expectStored = (name, text) =>
      eventually(async () => (await stored())[name]?.holds, expect.stringContaining(text));

    for (const name of ['db', 'freed']) await expectAnswer('eu', name);
    for (const name of ['db', 'freed']) await setReady(eu, name, false);
    await expectStored('freed', '"cluster":"eu"');
    await setReady(eu, 'freed', true);
    await failback(fleet, 'eu', 'group/shop');
    await expectStored('freed', '"ended":true');
    await expectAnswer('eu', 'freed');
    await expectPublished(us);
    await expectStored('db', '"cluster":"eu"');
    await fleet.stop();
    const before = await stored();

    // The release knows no holds. It serves the host from eu again, and so rewrites the object.
    await setReady(eu, 'db', true);
    await deploy([eu], { freed: { ...freed, strategy: 'failsafe' } });
    await start(fleet, RELEASED_CLI);
    for (const name of ['db', 'freed']) await expectAnswer('eu', name);
    await expectPublished(eu);
    await fleet.stop();
    expect(await stored()).toEqual(before);

    await expectNeverNamed(fleet, 'db', 'eu', async () => {
      await start(fleet, CLI);
      await expectAnswer('us');
    });
    await expectAnswer('eu', 'freed');
    await failback(fleet, 'eu', hostOf('db'));
    await expectAnswer('eu');
  });

  it.concurrent('in a snapshot outlasts a run of the release too', async () => {
    const sites = folderSites(onManifests, ['eu', 'us']);
    await deploy(sites, { db: MANUAL });
    const env = ({ tag }) => ({ ...SETTINGS, STATE_DIR: join(onManifests.directory, tag, 'state') });
    const fleet = await Fleet.start(onManifests, sites, { linked: true, env });
    await expectReplies(fleet, 'db', { eu: 'eu', us: 'eu' });
    await setReady(sites[0], 'db', false);
    await expectReplies(fleet, 'db', { eu: 'us', us: 'us' });
    await fleet.stop();

    await setReady(sites[0], 'db', true);
    await start(fleet, RELEASED_CLI);
    await expectReplies(fleet, 'db', { eu: 'eu', us: 'eu' });
    await fleet.stop();

    await expectNeverNamed(fleet, 'db', 'eu', async () => {
      await start(fleet, CLI);
      await expectReplies(fleet, 'db', { eu: 'us', us: 'us' });
    });
  });
});
