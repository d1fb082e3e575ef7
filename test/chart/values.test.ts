import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { VARIABLES } from '../../src/runtime/settings/definitions.ts';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { packageVersion } from '../../src/runtime/version.ts';
import { describeWith } from '../support/requires.ts';
import { CHART, environmentOf, notes, render, run, STATE_MOUNT, STATE_VOLUME, template, valuesFile } from './helm.ts';

const zone = { parentZone: 'example.com', loadBalancedZone: 'cloud.example.com' };
const aws = { enabled: true, provider: { name: 'aws' } };

describeWith(['helm'], "the chart's values", () => {
  it.each(['minimal', 'everything', 'k8gb'])('pass a strict lint and give settings that start: %s', async (name) => {
    expect(await run('helm', ['lint', '--strict', CHART, '--values', valuesFile(name)])).toContain('0 chart(s) failed');
    const { pod } = await render({}, name);
    expect(readSettings(environmentOf(pod.containers[0])).namespace).toBe('k8gb');
  });

  it('render the same every time', async () => {
    const renderings = await Promise.all([1, 2, 3].map(() => template({}, 'everything')));
    expect(new Set(renderings).size).toBe(1);
  });

  it("carry the package's version", () => {
    const chart = parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
    expect(chart).toMatchObject({ version: packageVersion(), appVersion: packageVersion() });
  });

  it("mean what they mean in k8gb's chart", async () => {
    const { pod, one } = await render({}, 'k8gb');
    const [container] = pod.containers;
    expect(readSettings(environmentOf(container))).toMatchObject({
      tag: 'eu-west-1',
      peerTags: ['us-east-1', 'za'],
      zones: [{ name: 'cloud.example.com', parent: 'example.com', negativeTtl: 30 }],
      parentServers: [{ port: 53 }, { host: '127.0.0.2', port: 1053 }],
      exposedIps: ['127.0.1.1'],
      dns: { geoip: { database: '/geoip/geoip.mmdb', fields: ['datacenter'] } },
      metricsAddress: { port: 8090 },
      log: { format: 'json', level: 'debug' },
      delegation: {
        gluePrefix: 'ns-',
        ttl: 60,
        provider: {
          type: 'infoblox',
          port: 8443,
          version: '2.12.1',
          username: 'infoblox/INFOBLOX_WAPI_USERNAME',
          password: 'infoblox/INFOBLOX_WAPI_PASSWORD',
          view: 'outside',
          timeoutSeconds: 25,
          connections: 5,
          verifyTls: false,
          splitBrainCheck: true,
        },
      },
    });
    expect(container.ports).toContainEqual({ name: 'http', containerPort: 8090, protocol: 'TCP' });
    expect(container.volumeMounts).toEqual([STATE_MOUNT, { name: 'geo', mountPath: '/geoip' }]);
    expect(container.securityContext).toMatchObject({ runAsUser: 1000, readOnlyRootFilesystem: false });
    expect(one('Service', 'gslb-lite-dns')).toMatchObject({
      metadata: { annotations: { 'example.com/scheme': 'internal' } },
      spec: { type: 'NodePort' },
    });
  });

  it("take k8gb 0.14's single zone, a negative TTL of 0, and large numbers", async () => {
    const k8gb = { dnsZones: [], dnsZone: 'a.example.org', edgeDNSZone: 'example.org', dnsZoneNegTTL: 0 };
    const { pod } = await render({ k8gb, settings: { DNS_RATE_LIMIT: 1_000_000 } });
    expect(readSettings(environmentOf(pod.containers[0]))).toMatchObject({
      zones: [{ name: 'a.example.org', parent: 'example.org', negativeTtl: 0 }],
      dns: { rateLimit: 1_000_000 },
    });
  });

  it('give one DNS thread on a node of any size, unless more are asked for', async () => {
    const pods = await Promise.all([render({}), render({ settings: { DNS_THREADS: 4 } })]);
    expect(pods.map(({ pod }) => readSettings(environmentOf(pod.containers[0])).dns.threads)).toEqual([1, 4]);
  });

  it("take k8gb 0.19's volumes, and name its keys that have no effect", async () => {
    const k8gb = {
      dynamicZones: false,
      extraVolumes: [{ name: 'trust', secret: { secretName: 'trust' } }],
      extraVolumeMounts: [{ name: 'trust', mountPath: '/trust' }],
    };
    const [{ pod }, said] = await Promise.all([render({ k8gb }), notes({ k8gb })]);
    expect([pod.volumes, pod.containers[0].volumeMounts]).toEqual([
      [STATE_VOLUME, ...k8gb.extraVolumes],
      [STATE_MOUNT, ...k8gb.extraVolumeMounts],
    ]);
    expect(said).toContain('no effect here: k8gb.dynamicZones.');
  });

  it.each([
    ['128Mi', true],
    [200_000_000, true],
    ['256Mi', false],
    ['0.5Gi', false],
    [null, false],
  ])('warn of a memory limit of %s: %s', async (memory, warns) => {
    const said = await notes({ k8gb: { resources: { limits: { memory } } } });
    expect(said.includes('killed for lack of memory')).toBe(warns);
  });

  it.each([
    [{ txtOwnerId: 'dns-<GEOTAG>', txtPrefix: '<GEOTAG>.' }, ['--txt-owner-id=dns-eu', '--txt-prefix=eu.']],
    [{ txtPrefix: false }, ['--txt-owner-id=k8gb-eu']],
  ])("fill in k8gb's placeholder, and allow k8gb-lite's empty prefix: %j", async (extdns, flags) => {
    const { one } = await render({ extdns: { ...aws, ...extdns } });
    const { args } = one('Deployment', 'gslb-lite-external-dns').spec.template.spec.containers[0];
    expect(args.filter((flag) => flag.startsWith('--txt-'))).toEqual(flags);
  });

  it("refuse an ownership record whose label passes 63 characters, with a remedy that's accepted", async () => {
    // The label is k8gb-eu-a-gslb-ns-eu-<zone>.
    const withZoneOf = (length, more = {}) => {
      const dnsZones = [{ ...zone, loadBalancedZone: `${'z'.repeat(length)}.example.com` }];
      return template({ k8gb: { dnsZones }, extdns: aws, ...more });
    };
    await expect(withZoneOf(42)).resolves.toContain('--txt-prefix=k8gb-eu-');
    await expect(withZoneOf(43)).rejects.toThrow(/k8gb-eu-a-gslb-ns-eu-z+\.example\.com.*txtPrefix to "eu\."/);
    await expect(withZoneOf(43, { extdns: { ...aws, txtPrefix: 'eu.' } })).resolves.toContain('--txt-prefix=eu.');
    await expect(withZoneOf(40, { service: { ipFamilyPolicy: 'PreferDualStack' } })).rejects.toThrow('k8gb-eu-aaaa-');
  });

  it('reach every setting but the older forms and the plain key', async () => {
    const schema = JSON.parse(readFileSync(join(CHART, 'values.schema.json'), 'utf8'));
    const more = { watchNamespaces: ['shop'], infoblox: { caConfigMap: 'grid' } };
    const renderings = await Promise.all([render({}, 'everything'), render(more, 'k8gb')]);
    const reached = new Set([
      ...Object.keys(schema.properties.settings.properties),
      ...renderings.flatMap(({ pod }) => Object.keys(environmentOf(pod.containers[0]))),
    ]);
    const others = ['DNS_ZONE', 'EDGE_DNS_ZONE', 'EDGE_DNS_SERVER', 'EDGE_DNS_SERVER_PORT', 'PEER_KEY'];
    expect([...reached, ...others].sort()).toEqual([...VARIABLES].sort());
  });

  it.each([
    ['a misspelt key', { k8gb: { clusterGeotag: 'eu' } }, 'clusterGeotag'],
    ['a misspelt setting', { settings: { PEER_TIMEOUT: 5 } }, 'PEER_TIMEOUT'],
    ['a secret among the settings', { settings: { PEER_KEY: 'secret' } }, 'PEER_KEY'],
    ['a tag with a space', { k8gb: { clusterGeoTag: 'eu west' } }, 'clusterGeoTag'],
    ['a switch given as text', { infoblox: { enabled: 'false' } }, 'boolean'],
    ['a status port that the kubelet cannot reach', { k8gb: { metricsAddress: '127.0.0.1:8080' } }, 'metricsAddress'],
    ['no tag and no zone', { k8gb: { clusterGeoTag: '', dnsZones: [] } }, /GeoTag is required.*dnsZones is required/s],
    ['a zone outside its parent', { k8gb: { dnsZones: [{ ...zone, parentZone: 'ample.com' }] } }, 'does not lie under'],
    ['peers that cannot be found', { k8gb: { extGslbClustersGeoTags: 'us' } }, 'k8gb.edgeDNSServers'],
    ["k8gb's image", { k8gb: { imageRepo: 'docker.io/absaoss/k8gb' } }, "names k8gb's image"],
    ['plugins with no CoreDNS', { k8gb: { dnsZones: [{ ...zone, extraPlugins: ['log'] }] } }, 'need CoreDNS'],
    ['two providers', { extdns: aws, infoblox: { enabled: true, gridHost: 'grid' } }, 'not both'],
    ["k8gb 0.14's providers", { route53: { enabled: true } }, 'extdns.provider.name instead'],
    ['ExternalDNS with no provider', { extdns: { enabled: true } }, 'extdns.provider.name is required'],
    ["another cluster's owner id", { extdns: { ...aws, txtOwnerId: 'k8gb-us' } }, "contain this cluster's tag"],
    ['a filter that hides the parent', { extdns: { ...aws, domainFilters: ['example.org'] } }, 'lacks the parent'],
    ['a required link with no key', { peerLink: { required: true } }, 'peerLink.existingSecret'],
    ['a link with no TCP', { service: { udpOnly: true }, peerLink: { existingSecret: 'key' } }, 'no TCP port'],
    ['k8s_crd with Roles only', { dns: { server: 'k8s_crd' }, watchNamespaces: ['shop'] }, 'every namespace'],
    ['a webhook with no certificate', { webhook: { enabled: true } }, 'needs a certificate'],
    ['a guard with no webhook', { webhook: { deletionGuard: { enabled: true } } }, 'needs webhook.enabled'],
    ['tracing with no collector', { tracing: { enabled: true } }, 'tracing.endpoint'],
    ['two listeners on one port', { dns: { port: 8080 } }, 'share a port'],
    ['an unknown alert', { prometheusRule: { enabled: true, disabled: ['PeerSilent'] } }, 'no alert named PeerSilent'],
  ])('refuse %s', async (_, values, message) => {
    await expect(template(values)).rejects.toThrow(message);
  });
});
