import { describe, expect, it } from 'vitest';
import { application, endpointSlice, ingress, service } from '../../../local-playground/lab/objects.ts';
import { SAMPLES } from '../../mappers/samples.ts';
import { annotated, planOf } from './planning.ts';

const HOST = 'app.cloud.example.com';
const app = (options = {}) =>
  application({
    name: 'app',
    namespace: 'shop',
    addresses: ['127.0.1.1'],
    annotations: { strategy: 'roundRobin' },
    ...options,
  });
const reasons = ({ problems }) => problems.map(({ severity, reason }) => `${severity} ${reason}`);
const rows = ({ hosts }) => hosts.map(({ host, route }) => `${host} ${route}`);

describe('a plan', () => {
  it('shows each host, and the records that would be written', async () => {
    const plan = await planOf(app());
    expect(plan.hosts).toEqual([
      { host: HOST, route: 'Ingress/shop/app', strategy: 'roundRobin', health: 'Healthy', addresses: ['127.0.1.1'] },
    ]);
    expect(plan.problems).toEqual([]);
    expect(plan.dnsEndpoints).toMatchObject([
      {
        metadata: { namespace: 'shop', name: 'app' },
        spec: { endpoints: [`localtargets-${HOST}`, HOST].map((dnsName) => ({ dnsName, targets: ['127.0.1.1'] })) },
      },
    ]);
  });

  const guarded = { strategy: 'failover', 'primary-geotag': 'eu', failback: ' Manual ' };
  const fenced = { ...guarded, group: ' Orders ', quorum: ' TRUE' };
  const pair = { EXT_GSLB_CLUSTERS_GEO_TAGS: 'us' };

  it('shows failback, group and quorum, whatever their case and spaces', async () => {
    const { hosts } = await planOf(app({ annotations: fenced }));
    expect(hosts).toMatchObject([{ policy: { failback: 'manual', group: 'orders', quorum: true } }]);
  });

  it.each([
    ['quorum in two clusters', fenced, pair, ['error QuorumImpossible']],
    ['quorum with a witness', fenced, { ...pair, WITNESS_TAGS: 'za' }, []],
    ['quorum in an unknown fleet', fenced, {}, []],
    ['manual failback without quorum', guarded, pair, ['warning ManualWithoutQuorum']],
  ])('judges %s', async (_, annotations, env, expected) => {
    expect(reasons(await planOf(app({ annotations }), env))).toEqual(expected);
  });

  it.each(SAMPLES)('only warns about a $kind that has nothing around it yet', async ({ route, host }) => {
    const plan = await planOf([{ ...route, status: undefined }]);
    expect(plan.hosts).toMatchObject([{ host, addresses: [] }]);
    expect(new Set(plan.problems.map(({ severity }) => severity))).toEqual(new Set(['warning']));
  });

  it.each(['a.example.org', 'notcloud.example.com', 'cloud.example.com.evil.test'])(
    'serves the host in the zone and skips %s',
    async (other) => {
      const plan = await planOf(app({ hosts: [other, HOST] }));
      expect([rows(plan), reasons(plan)]).toEqual([[`${HOST} Ingress/shop/app`], ['warning HostOutsideZone']]);
    },
  );

  it.each([
    ['any', 'Healthy'],
    ['all', 'Unhealthy'],
  ])('judges two paths with one dead backend by the policy %s, in either order', async (policy, health) => {
    const others = [service({ name: 'up' }), endpointSlice({ name: 'up' }), service({ name: 'down' })];
    const route = ingress({
      name: 'app',
      addresses: ['127.0.1.1'],
      annotations: { strategy: 'geoip', 'health-policy': policy },
    });
    const paths = ['up', 'down'].map((name) => ({ backend: { service: { name } } }));
    for (const ordered of [paths, paths.toReversed()]) {
      const plan = await planOf([{ ...route, spec: { rules: [{ host: HOST, http: { paths: ordered } }] } }, ...others]);
      expect(plan.hosts).toMatchObject([{ health }]);
    }
  });

  it('lists every route of a shared host, and not the claim of another namespace', async () => {
    const plan = await planOf([...app(), ...app({ name: 'canary', hosts: [HOST] }), ...app({ namespace: 'thief' })]);
    expect(rows(plan)).toEqual([`${HOST} Ingress/shop/app`, `${HOST} Ingress/shop/canary`]);
    expect(plan.problems).toMatchObject([{ route: 'Ingress/thief/app', reason: 'HostConflict' }]);
  });

  it.each([
    [{ HOST_NAMESPACES: `${HOST}=blog` }, ['error HostNotAllowed']],
    [{ WATCH_NAMESPACES: 'blog' }, []],
    [{ ROUTE_SELECTOR: 'global=true' }, []],
  ])('publishes nothing under %j', async (env, expected) => {
    const plan = await planOf(app(), env);
    expect([plan.hosts, reasons(plan)]).toEqual([[], expected]);
  });

  const [, slice, route] = app({ name: 'bad' });
  it.each([
    ['a mistyped value', annotated(route, { 'k8gb.io/strategy': 'fastest' }), ['error InvalidAnnotation'], /"fastest"/],
    [
      'a mistyped strategy key',
      { ...route, metadata: { name: 'bad', annotations: { 'k8gb.io/stratgy': 'geoip' } } },
      ['warning NotOptedIn', 'warning UnknownAnnotation'],
      /did you mean k8gb.io\/strategy/,
    ],
    [
      'a mapping for a list',
      { ...route, spec: { rules: { host: HOST } } },
      ['error InvalidObject'],
      /^spec.rules must be a list$/,
    ],
    [
      'a quoted condition',
      { ...slice, endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready: 'false' } }] },
      ['error InvalidObject'],
      /endpoints\[0\].conditions.ready must be a boolean/,
    ],
    [
      'a drain with no colon after its key',
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'gslb-lite-drain', namespace: 'k8gb' }, data: 'all' },
      ['error InvalidObject'],
      /^data must be a mapping$/,
    ],
    ['a kind in the wrong case', { ...route, kind: 'INGRESS' }, ['error InvalidObject'], /did you mean Ingress/],
    [
      'a name that Kubernetes refuses',
      { ...route, metadata: { ...route.metadata, name: 'Bad' } },
      ['error InvalidObject'],
      /"Bad" is not a Kubernetes name/,
    ],
    [
      'an old version',
      { ...route, apiVersion: 'extensions/v1beta1' },
      ['error UnsupportedVersion'],
      /networking.k8s.io\/v1/,
    ],
    [
      'an annotated Deployment',
      { ...route, apiVersion: 'apps/v1', kind: 'Deployment' },
      ['warning UnsupportedKind'],
      /Deployment/,
    ],
    ['a second definition', service({ name: 'app', namespace: 'shop' }), ['warning DuplicateObject'], /defined again/],
  ])('reports %s, and serves the other route', async (_, object, expected, message) => {
    const plan = await planOf([...app(), object]);
    expect([rows(plan), reasons(plan)]).toEqual([[`${HOST} Ingress/shop/app`], expected]);
    expect(plan.problems.at(-1)).toMatchObject({ file: 'in.yaml', line: 1, message: expect.stringMatching(message) });
  });

  it.each([
    [
      'Ingress',
      { defaultBackend: { service: { name: 'a', port: { number: '80' } } } },
      'spec.defaultBackend.service.port.number',
    ],
    [
      'Service',
      { selector: { port: '80' }, ports: [{ port: 80, targetPort: 'web' }, { port: '80' }] },
      'spec.ports[1].port',
    ],
    ['HTTPRoute', { rules: [{ backendRefs: [{ name: 'a', port: '80' }] }] }, 'spec.rules[0].backendRefs[0].port'],
  ])('reports a quoted port in a %s', async (kind, spec, field) => {
    const { apiVersion } = SAMPLES.find(({ route }) => route.kind === kind).route;
    const { problems } = await planOf({ apiVersion, kind, metadata: { name: 'a' }, spec });
    const message = `${field} is the text "80", which Kubernetes will refuse: it must be a number`;
    expect(problems).toEqual([
      { route: `${kind}/default/a`, severity: 'error', reason: 'InvalidObject', message, file: 'in.yaml', line: 1 },
    ]);
  });

  it('passes over other kinds, even those with no name', async () => {
    const plan = await planOf([{ apiVersion: 'batch/v1', kind: 'Job', metadata: { generateName: 'hook-' } }]);
    expect(plan).toEqual({ hosts: [], problems: [], dnsEndpoints: [] });
  });
});

it('does not take a geoip host for one with no database', async () => {
  expect(reasons(await planOf(app({ annotations: { strategy: 'geoip' } })))).toEqual([]);
});

it('takes a static name in the zone for a source of addresses, as the controller does', async () => {
  const [name, marks] = ['lb.cloud.example.com', { 'k8gb.absa.oss/dnstype': 'local' }];
  const objects = app({ annotations: { strategy: 'roundRobin', 'exposed-hostnames': name } });
  const record = {
    apiVersion: 'externaldns.k8s.io/v1alpha1',
    kind: 'DNSEndpoint',
    metadata: { namespace: 'dns', name: 'lb', labels: marks, annotations: marks },
    spec: { endpoints: [{ dnsName: name, recordType: 'A', targets: ['127.0.1.1'] }] },
  };
  expect(reasons(await planOf(objects))).toContain('warning AddressSteered');
  expect(reasons(await planOf([...objects, record]))).toEqual(['warning HostnameUnresolved']);
});
