import { afterAll, beforeAll, expect, it } from 'vitest';
import type { ApiServer } from '../../../local-playground/lab/api-server.ts';
import { DNS_ENDPOINT_CRD, looseCrd } from '../../../local-playground/lab/crds.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import type { Check } from '../../../src/cli/doctor/check.ts';
import { connect } from '../../../src/kube/api/client.ts';
import { watchCluster } from '../../../src/kube/api/source.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { GATEWAY, NAMESPACE } from '../../../src/mappers/gateway-api/kinds.ts';
import { INGRESS } from '../../../src/mappers/ingress.ts';
import { DNS_ENDPOINT } from '../../../src/model/kinds/dns-endpoint.ts';
import { SERVICE } from '../../../src/model/kinds/service.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { Site } from '../../http/admin/site.ts';
import { describeWith } from '../../support/requires.ts';
import { findingsAt } from './findings.ts';

const RBAC = 'rbac.authorization.k8s.io';
const metadata = { name: 'gslb-lite' };
const rule = (group: string, resource: string, ...verbs: string[]) => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});
const role = (...rules: object[]) => ({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules });
const READS = [
  rule('networking.k8s.io', 'ingresses', 'list', 'watch'),
  rule('externaldns.k8s.io', 'dnsendpoints', 'get', 'list', 'watch'),
];

describeWith(['kube-apiserver'], "doctor, on a controller's standing with its API server", () => {
  const lab = new Lab();
  const site = new Site();
  let api: ApiServer;
  let skippedMs = 0;

  beforeAll(async () => {
    api = await lab.apiServer({ crds: [looseCrd(GATEWAY.group, GATEWAY.kind, 'v1')] });
    await api.client.apply(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, namespace: 'k8gb' } },
      role(...READS),
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', ...metadata },
        subjects: [{ kind: 'ServiceAccount', ...metadata, namespace: 'k8gb' }],
      },
    );
    const client = await connect({ kubeconfig: await api.kubeconfigFor('k8gb', 'gslb-lite') });
    const stop = new AbortController();
    const source = watchCluster({
      client,
      requests: [INGRESS, SERVICE, DNS_ENDPOINT, GATEWAY, NAMESPACE].map((kind) => ({ kind })),
      store: new ObjectStore(),
      clock: { ...systemClock, now: () => systemClock.now() + skippedMs },
      timing: { watchSeconds: 30, recheckMs: 200 },
      log: site.logged.log,
      signal: stop.signal,
    });
    await site.listen({ source, client });
    lab.defer(() => Promise.all([stop.abort(), client.close(), site.close()]));
  });
  afterAll(() => lab.close());

  function found(area: Check['area']) {
    const look = () => {
      // The controller reuses its review of its rights for a few seconds.
      site.clock.advance(10_000);
      return findingsAt(site.url, area);
    };
    return expect.poll(look, { timeout: 40_000, interval: 250 });
  }
  const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

  it('finds a replica that is not ready', async () => {
    await found('controller').toEqual(like(/^ControllerNotReady: .* is syncing/));
    site.reconciler.start();
    await found('controller').toEqual([]);
  });

  it('finds each missing right, and the missing CRD', async () => {
    await found('permissions').toEqual(
      like(
        /^PermissionMissing: .*may not list and watch Service /,
        /^KindNotWatched: .*may not read Gateway\.gateway\.networking\.k8s\.io, so/,
        /^PermissionMissing: .*may not patch ingresses\.networking\.k8s\.io in all namespaces/,
        /^PermissionMissing: .*may not create, patch, delete dnsendpoints/,
        /^PermissionMissing: .*may not create events/,
        /^PermissionMissing: .*may not create, patch configmaps in k8gb/,
        /^PermissionMissing: .*may not create, get, update leases\.coordination\.k8s\.io in k8gb/,
        /^DnsEndpointCrdMissing: /,
      ),
    );
  });

  it('finds nothing once they are mended as it says', async () => {
    await api.installCrds([DNS_ENDPOINT_CRD]);
    await api.client.apply(
      role(
        ...READS,
        rule('', 'services', 'list', 'watch', 'patch'),
        rule('networking.k8s.io', 'ingresses', 'patch'),
        rule('externaldns.k8s.io', 'dnsendpoints', 'create', 'patch', 'delete'),
        rule('', 'events', 'create'),
        rule('', 'configmaps', 'create', 'patch'),
        rule('', 'namespaces', 'list', 'watch'),
        rule(GATEWAY.group, 'gateways', 'list', 'watch'),
        rule('coordination.k8s.io', 'leases', 'create'),
        { ...rule('coordination.k8s.io', 'leases', 'get', 'update'), resourceNames: ['gslb-lite'] },
      ),
    );
    await found('permissions').toEqual([]);
  });

  it('finds a lost API server, and later the stale view', async () => {
    await api.kill();
    await found('controller').toEqual(like(/^WatchFailing: .* cannot be read: /));
    await found('permissions').toEqual(like(/^PermissionsUnknown: /));
    skippedMs = 150_000;
    await found('controller').toEqual(like(/^ViewStale: /, /^WatchFailing: /));
  });
});
