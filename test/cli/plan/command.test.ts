import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { gslbLite } from '../../support/command.ts';

const plan = (args, input = '', env = {}) => gslbLite(['plan', ...args], { input, env });

const route = (more = '') => `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  annotations:
    k8gb.io/strategy: failover
    k8gb.io/primary-geotag: ue
    ${more}
spec:
  rules: [{ host: app.example.org }]
`;

describe('gslb-lite plan', () => {
  it('prints what the manual shows', async () => {
    const [, command, output] = /```console\n\$ gslb-lite plan (.*)\n([^`]*)```/.exec(
      readFileSync('docs/plan.md', 'utf8'),
    );
    expect(await plan(command.split(' '))).toMatchObject({ code: 0, stdout: output, stderr: '' });
  });

  it('needs no setting, and then counts every host', async () => {
    const { code, stdout, stderr } = await plan(['-f', '-', '-n', 'shop', '-o', 'json'], route());
    const { hosts, problems } = JSON.parse(stdout);
    expect(hosts).toEqual([
      { host: 'app.example.org', route: 'Ingress/shop/app', strategy: 'failover', health: 'NotFound', addresses: [] },
    ]);
    expect(problems.map(({ reason }) => reason)).not.toContain('UnknownGeoTag');
    expect([code, stderr]).toEqual([0, expect.stringContaining('no zone is set')]);
  });

  it("checks zones and tags with the controller's settings", async () => {
    const env = { DNS_ZONE: 'cloud.example.com', CLUSTER_GEO_TAG: 'eu', EXT_GSLB_CLUSTERS_GEO_TAGS: 'za' };
    const { hosts, problems } = JSON.parse((await plan(['-f', '-', '-o', 'json'], route(), env)).stdout);
    expect([hosts, problems.map(({ reason }) => reason)]).toEqual([[], ['HostOutsideZone', 'UnknownGeoTag']]);
  });

  it('exits with 1 on an error, and gives its line', async () => {
    const { code, stdout } = await plan(['-f', '-', '-f', 'missing.yaml'], route('k8gb.io/dns-ttl-seconds: 30'));
    expect(code).toBe(1);
    expect(stdout).toContain('<stdin>:8: error UnquotedAnnotation: Ingress/default/app: ');
    expect(stdout).toContain('missing.yaml: error UnreadableFile: no such file or folder');
  });

  const fixed = (name, recordType, target, metadata = {}) => ({
    apiVersion: 'externaldns.k8s.io/v1alpha1',
    kind: 'DNSEndpoint',
    metadata: { name, namespace: 'edge', labels: { 'k8gb.io/dnstype': 'local' }, ...metadata },
    spec: { endpoints: [{ dnsName: 'x.example.org', recordType, targets: [target] }] },
  });
  it.each([
    [[fixed('a', 'A', '127.0.0.7'), fixed('b', 'A', '127.0.0', { labels: {} })], {}, 0, /^0 hosts, 0 errors, 0 warn/],
    [[fixed('a', 'A', '127.0.0')], {}, 1, /error StaticRecordInvalid: DNSEndpoint\/edge\/a: .*"127.0.0"/],
    [[fixed('a', 'HTTPS', '1 . alpn=h2'), fixed('b', 'MX', '0 .')], {}, 0, /^0 hosts, 0 errors, 0 warn/],
    [[fixed('a', 'SRV', '10 5 5060')], {}, 1, /StaticRecordInvalid.*weight port target.*the target is missing/],
    [[fixed('a', 'A', '127.0.0.7')], { DNS_ZONE: 'cloud.example.com' }, 1, /StaticRecordInvalid.* is outside/],
    [[fixed('a', 'A', '127.0.0.7'), fixed('b', 'CNAME', 'example.net')], {}, 1, /Conflict: DNSEndpoint\/edge\/b/],
    [[fixed('a', 'A', '127.0.0')], { STATIC_NAMESPACES: 'k8gb' }, 0, /warning StaticRecordIgnored/],
  ])('checks static records: %#', async (objects, env, code, words) => {
    expect(await plan(['-f', '-'], JSON.stringify(objects), env)).toMatchObject({
      code,
      stdout: expect.stringMatching(words),
    });
  });

  it('exits with 2 on a bad setting', async () => {
    expect(await plan(['-f', '-', '--dns-zone', 'not a zone'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('DNS_ZONE'),
    });
  });

  it("keeps a manifest's control characters from the terminal", async () => {
    const { stdout } = await plan(['-f', '-'], route().replace('name: app', 'name: "a\\e[2Jb"'));
    expect(stdout).toContain('a\\u001b[2Jb');
    expect(stdout).not.toContain('\u001b');
  });
});
