import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application } from '../../../local-playground/lab/objects.ts';
import { RELEASED_CLI } from '../../../local-playground/lab/release.ts';
import { apiSites } from '../../../local-playground/lab/site.ts';
import { waitUntil } from '../../../local-playground/lab/wait.ts';
import { gslb } from '../../http/admin/site.ts';
import { describeWith } from '../../support/requires.ts';

const RBAC = 'rbac.authorization.k8s.io';
const LIST = '/api/v1/namespaces/k8gb/configmaps/gslb-lite-drain';

// The two clusters have the same names for everything, and even the same tag, as staging and production may.
describeWith(['kube-apiserver'], 'a drain with --server, beside a second cluster', () => {
  const lab = new Lab();
  let here;
  let there;
  let drainer;

  const lists = async (site) =>
    (await site.apiServer.client.list('v1', 'ConfigMap', 'k8gb')).filter(
      ({ metadata }) => metadata.name !== 'gslb-lite-state',
    );
  const drains = async () =>
    [...(await lists(here)), ...(await lists(there))].flatMap(({ data }) => Object.keys(data ?? {}));
  const run = (server, args, kubeconfig = here.apiServer.kubeconfig) =>
    gslb(...args.split(' '), '--server', server, '--kubeconfig', kubeconfig);
  const refusal = (words) => ({ code: 1, stdout: '', stderr: expect.stringMatching(words) });

  beforeAll(async () => {
    [here, there] = await Promise.all(
      (await apiSites(lab, ['one', 'two'])).map(async (site) => {
        const objects = application({
          name: 'app',
          annotations: { strategy: 'roundRobin' },
          addresses: [site.address],
        });
        await site.objects.apply(...objects);
        const { url } = await lab.controller({ tag: 'eu', kubeconfig: site.apiServer.kubeconfig });
        await waitUntil('the status', async () => {
          const [route] = await site.apiServer.client.list('networking.k8s.io/v1', 'Ingress', 'default');
          return route.metadata.annotations['k8gb.io/status']?.includes(site.address);
        });
        return { ...site, url };
      }),
    );
    const metadata = { name: 'drainer', namespace: 'k8gb' };
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['patch', 'create'] }];
    const { client } = here.apiServer;
    await client.apply(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules },
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup: RBAC, kind: 'Role', name: 'drainer' },
        subjects: [{ kind: 'ServiceAccount', ...metadata }],
      },
    );
    drainer = await here.apiServer.kubeconfigFor('k8gb', 'drainer');
    const spec = {
      user: 'system:serviceaccount:k8gb:drainer',
      resourceAttributes: { namespace: 'k8gb', verb: 'patch', resource: 'configmaps' },
    };
    await waitUntil('the rights to count', async () => {
      return (await client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status
        .allowed;
    });
  });
  beforeEach(async () => {
    for (const site of [here, there]) {
      if ((await lists(site)).length > 0) await site.apiServer.client.request('DELETE', LIST);
      await waitUntil(
        'no ConfigMap',
        async () => !(await (await fetch(`${site.url}/api/v1/cluster`)).json()).drainList.uid,
      );
    }
  });
  afterAll(() => lab.close());

  it("is refused for the other cluster's controller, even when forced, and leaves nothing behind", async () => {
    expect(await run(there.url, 'drain --all --force')).toMatchObject(refusal(/is not that of .*Nothing was changed/));
    expect([await lists(here), await lists(there)]).toEqual([[], []]);
  });

  it('needs no right but those to the ConfigMap', async () => {
    expect(await run(there.url, 'drain --all --force', drainer)).toMatchObject(refusal(/ConfigMap .* is not this/));
    expect(await drains()).toEqual([]);
    await here.apiServer.client.request('DELETE', LIST);
    const { code, stdout, stderr } = await run(here.url, 'drain --all --force', drainer);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^Drained in eu .*: all/)]);
    expect(stderr).not.toContain('cannot check');
    expect(await run(there.url, 'undrain --all', drainer)).toMatchObject(refusal(/is not that of/));
    expect(await drains()).toEqual(['all']);
  });

  it('takes -n with --all only for the namespace of the controller', async () => {
    const results = await Promise.all(
      ['drain -n shop --all --force', 'undrain -n shop --all', 'drain --all --force --controller-namespace edge'].map(
        (args) => run(here.url, args),
      ),
    );
    expect(results).toMatchObject([
      { code: 2, stderr: expect.stringContaining('--all means the whole cluster') },
      { code: 2, stderr: expect.stringContaining('--all means the whole cluster') },
      { code: 2, stderr: expect.stringContaining('runs in k8gb') },
    ]);
    expect(await lists(here)).toEqual([]);
    expect(await run(here.url, 'drain -n k8gb --all --force')).toMatchObject({ code: 0 });
    expect(await drains()).toEqual(['all']);
  });

  it('is refused for a controller that reads a folder', async () => {
    const { url } = await lab.controller({ tag: 'eu', manifests: lab.folder('site').path });
    expect(await run(url, 'drain --all')).toMatchObject(refusal(/reads a folder/));
  });

  describeWith(['release'], 'and a controller of the release, which does not say what ConfigMap it sees', () => {
    let own;
    let twin;
    let us;
    beforeAll(async () => {
      // Each is a further replica that does not lead, so the status stays as the first one wrote it.
      const released = async (tag, { apiServer }) =>
        (await lab.controller({ tag, kubeconfig: apiServer.kubeconfig, cli: RELEASED_CLI })).url;
      [own, twin, us] = await Promise.all([released('eu', here), released('eu', there), released('us', there)]);
    });

    it("goes by the routes' status", async () => {
      expect(await run(us, 'drain --all --force')).toMatchObject(refusal(/written by eu/));
      expect(await run(twin, 'drain ing/default/app --force')).toMatchObject(refusal(/addresses/));
      expect(await drains()).toEqual([]);
      expect(await run(own, 'undrain --all')).toMatchObject({ code: 0, stderr: '' });
    });

    it('warns, and names no tag, when it may read nothing that would tell', async () => {
      expect(await run(own, 'drain --all --force', drainer)).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/^Drained in https:/),
        stderr: expect.stringContaining('cannot check whether the controller at --server'),
      });
    });
  });
});
