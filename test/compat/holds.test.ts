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

describeWith(['release', 'kube-apiserver'], 'a hold', () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it('is left in place by the release, and binds again after the next upgrade', async () => {
    // us stores nothing, so the hold can come back only from eu's DNSEndpoint.
    const [eu] = await apiSites(lab, ['eu']);
    const [, us] = folderSites(lab, ['eu', 'us']);
    await deploy([eu, us], { db: MANUAL });
    const env = () => ({ PEER_TIMEOUT_SECONDS: '120', DNS_RATE_LIMIT: '0', LEASE_DURATION_SECONDS: '5' });
    const fleet = await Fleet.start(lab, [eu, us], { linked: true, env });
    const expectAnswer = (tag) => expectReplies(fleet, 'db', { eu: tag, us: tag });
    const expectPublished = ({ address }) =>
      eventually(async () => (await publishedBy(eu, 'db'))?.[hostOf('db')], [address]);
    const stored = async () => {
      const [{ metadata }] = await eu.apiServer.client.list('externaldns.k8s.io/v1alpha1', 'DNSEndpoint');
      return { uid: metadata.uid, holds: metadata.annotations?.['k8gb.io/holds'] };
    };
    const stop = () => Promise.all(fleet.controllers.map((each) => each.stop()));
    async function start(cli) {
      await Promise.all(fleet.controllers.map((each) => each.use(cli).start()));
      await expectLinked(fleet.controllers);
    }

    await expectAnswer('eu');
    await setReady(eu, 'db', false);
    await expectPublished(us);
    await eventually(async () => (await stored()).holds, expect.stringContaining('"cluster":"eu"'));
    await stop();
    const before = await stored();

    // The release knows no holds. It serves the host from eu again, and so rewrites the object.
    await setReady(eu, 'db', true);
    await start(RELEASED_CLI);
    await expectAnswer('eu');
    await expectPublished(eu);
    await stop();
    expect(await stored()).toEqual(before);

    await expectNeverNamed(fleet, 'db', 'eu', async () => {
      await start(CLI);
      await expectAnswer('us');
    });
    await failback(fleet, 'eu', hostOf('db'));
    await expectAnswer('eu');
  });
});
