import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { MAPPERS } from '../../src/mappers/registry.ts';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { describeWith } from '../support/requires.ts';
import { CHART, environmentOf, render } from './helm.ts';

const portsOf = (service) => service.spec.ports.map(({ port, protocol }) => `${port}/${protocol}`);
const publicPorts = ({ all }) =>
  all('Service')
    .filter(({ spec }) => spec.type === 'LoadBalancer')
    .map(portsOf);
const servers = (use_tcp) => ({ servers: [{ port: 5353, zones: [{ zone: '.', use_tcp }] }] });
const covers = (rule, { group, plural }) => rule.apiGroups.includes(group) && rule.resources.includes(plural);
const verbsOn = (role, kind) => role.rules.filter((rule) => covers(rule, kind)).flatMap(({ verbs }) => verbs);

describeWith(['helm'], "the chart's objects", () => {
  it('put DNS and the link on the public Service, and the status page on one of its own', async () => {
    const { one } = await render({ peerLink: { existingSecret: 'key' } });
    expect(one('Service', 'gslb-lite-dns').spec).toMatchObject({
      type: 'LoadBalancer',
      externalTrafficPolicy: 'Local',
    });
    expect(portsOf(one('Service', 'gslb-lite-dns'))).toEqual(['53/UDP', '53/TCP', '5380/TCP']);
    expect(one('Service', 'gslb-lite-status')).toMatchObject({
      metadata: { labels: { 'app.kubernetes.io/name': 'gslb-lite', 'app.kubernetes.io/component': 'status' } },
      spec: { type: 'ClusterIP', ports: [{ name: 'http', targetPort: 'http' }] },
    });
  });

  it('split the protocols over two Services with one address', async () => {
    const { one } = await render({}, 'everything');
    const [udp, tcp] = [one('Service', 'gslb-lite-dns'), one('Service', 'gslb-lite-dns-tcp')];
    expect([portsOf(udp), portsOf(tcp)]).toEqual([['53/UDP'], ['53/TCP', '5380/TCP']]);
    expect([udp.spec.loadBalancerIP, tcp.spec.loadBalancerIP]).toEqual(['192.0.2.53', '192.0.2.53']);
    expect(udp.metadata.annotations).toEqual({ 'example.com/shared-address': 'dns' });
    expect(tcp.metadata.annotations).toEqual({ ...udp.metadata.annotations, 'example.com/protocol': 'tcp' });
  });

  it.each([
    [{ service: { udpOnly: true } }, [['53/UDP']]],
    [{ coredns: servers(false) }, [['53/UDP']]],
    [{ coredns: servers(true) }, [['53/UDP', '53/TCP']]],
    [{ coredns: servers(false), service: { splitProtocols: true } }, [['53/UDP'], ['53/TCP']]],
    [{ coredns: servers(false), peerLink: { existingSecret: 'key' } }, [['53/UDP', '53/TCP', '5380/TCP']]],
  ])('leave TCP out when asked, unless something needs it: %j', async (values, ports) => {
    expect(publicPorts(await render(values))).toEqual(ports);
  });

  it.each([
    ['eks', [['53/UDP', '53/TCP']], 'eipalloc-aaaa'],
    ['gke', [['53/UDP'], ['53/TCP']], '"loadBalancerIP":"192.0.2.53"'],
    ['aks', [['53/UDP', '53/TCP']], 'azure-pip-name'],
    ['metallb', [['53/UDP', '53/TCP']], '"loadBalancerIP":"192.0.2.53"'],
    ['openshift', [['53/UDP', '53/TCP']], 'routes/custom-host'],
  ])('render for %s, with the lines that its comments say to add', async (platform, ports, text) => {
    const file = readFileSync(join(CHART, 'platforms', `${platform}.yaml`), 'utf8');
    const rendered = await render(parse(file.replace(/^( +)# (?=\S+: \S+$)/gm, '$1')));
    expect(publicPorts(rendered)).toEqual(ports);
    expect(JSON.stringify(rendered.objects)).toContain(text);
    expect('runAsUser' in rendered.pod.securityContext).toBe(platform !== 'openshift');
  });

  it.each(['builtin', 'coredns', 'k8s_crd'])('lead every Service to an open port of the pod: %s', async (server) => {
    const { all, one, pod } = await render({ dns: { server } }, 'everything');
    const { labels } = one('Deployment').spec.template.metadata;
    const ports = pod.containers.flatMap((container) => container.ports ?? []);
    const admitted = one('NetworkPolicy').spec.ingress.flatMap((rule) => rule.ports);
    expect(all('Service')).toHaveLength(4);
    for (const { spec } of all('Service')) {
      expect(labels).toMatchObject(spec.selector);
      for (const { targetPort, protocol } of spec.ports) {
        const targets = ports.filter((port) => port.name === targetPort && port.protocol === protocol);
        expect(targets).toHaveLength(1);
        expect(admitted).toContainEqual({ protocol, port: targets[0].containerPort });
      }
    }
    const volumes = pod.volumes.map(({ name }) => name);
    for (const { name } of pod.containers.flatMap((each) => each.volumeMounts)) expect(volumes).toContain(name);
  });

  it('keep a stopping pod ready and alive for as long as it answers', async () => {
    const { pod, one } = await render({ rollout: { shutdownDelaySeconds: 45 }, dns: { server: 'coredns' } });
    expect(readSettings(environmentOf(pod.containers[0])).shutdownDelaySeconds).toBe(45);
    expect(one('ConfigMap', 'gslb-lite-coredns').data.Corefile).toContain('lameduck 45s');
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(45);
    for (const { readinessProbe } of pod.containers) {
      expect(readinessProbe.periodSeconds * (readinessProbe.failureThreshold - 1)).toBeGreaterThan(45);
    }
    expect(one('Deployment').spec).toMatchObject({ replicas: 2, strategy: { rollingUpdate: { maxUnavailable: 0 } } });
    expect(one('PodDisruptionBudget').spec.maxUnavailable).toBe(1);
  });

  it('leave DNS to k8s_crd when asked', async () => {
    const { pod, one } = await render({ dns: { server: 'k8s_crd' } }, 'everything');
    expect(readSettings(environmentOf(pod.containers[0])).dns.addresses).toEqual([]);
    expect(pod.containers[1].image).toContain('/k8s_crd:');
    const { Corefile } = one('ConfigMap', 'gslb-lite-coredns').data;
    expect(Corefile).toMatch(/a\.b\.example\.org:5353 \{[^}]*filter k8gb\.io\/dnstype=local\s+negttl 60\s/);
    expect(Corefile).not.toContain('forward');
  });

  it('grant what each Mapper reads, and no wildcard, Secret or ConfigMap but those of orders', async () => {
    const { all, one } = await render({}, 'everything');
    const role = one('ClusterRole', 'gslb-lite-k8gb');
    const [validate, guard] = all('ValidatingWebhookConfiguration')[0].webhooks;
    for (const { kind, reads } of MAPPERS) {
      expect(verbsOn(role, kind), kind.kind).toEqual(['get', 'list', 'watch', 'patch']);
      expect(verbsOn(one('ClusterRole', 'gslb-lite-k8gb-uninstall'), kind), kind.kind).toContain('patch');
      expect(validate.rules.filter((rule) => covers(rule, kind))).toHaveLength(1);
      for (const read of reads) {
        expect(verbsOn(role, read), read.kind).toEqual(expect.arrayContaining(['list', 'watch']));
        expect(guard.rules.filter((rule) => covers(rule, read))).toHaveLength(read.namespaced ? 1 : 0);
      }
    }
    for (const [group, plural] of [
      ['networking.k8s.io', 'ingressclasses'],
      ['gateway.networking.k8s.io', 'gateways'],
      ['networking.istio.io', 'gateways'],
    ]) {
      expect(validate.rules.filter((rule) => covers(rule, { group, plural }))).toHaveLength(1);
    }
    const rules = [...all('ClusterRole'), ...all('Role')].flatMap((each) => each.rules);
    expect(JSON.stringify(rules)).not.toMatch(/\*|secrets/);
    const forPeople = one('Role', 'gslb-lite-orders').rules;
    const onConfigMaps = rules.filter((rule) => rule.resources.includes('configmaps') && !forPeople.includes(rule));
    expect(onConfigMaps.map(({ resourceNames, verbs }) => [resourceNames, verbs])).toEqual([
      [
        ['gslb-lite-drain', 'gslb-lite-orders', 'gslb-lite-state'],
        ['list', 'watch'],
      ],
      [['gslb-lite-state'], ['create', 'patch']],
    ]);
    expect(all('RoleBinding').map(({ roleRef }) => roleRef.name)).not.toContain('gslb-lite-orders');
    const held = all('ConfigMap').filter(({ metadata }) => /-(drain|orders|state)$/.test(metadata.name));
    expect(held).toEqual([]);
    expect(all('Secret')).toEqual([]);
  });

  it("grant what OpenShift asks of a patch, and keep AKS's hands off the webhook", async () => {
    const { all, one } = await render({}, 'everything');
    for (const name of ['gslb-lite-k8gb', 'gslb-lite-k8gb-uninstall']) {
      const customHost = { group: 'route.openshift.io', plural: 'routes/custom-host' };
      expect(verbsOn(one('ClusterRole', name), customHost)).toEqual(['create']);
    }
    expect(verbsOn(one('Role', 'gslb-lite'), { group: 'externaldns.k8s.io', plural: 'dnsendpoints' })).toContain(
      'delete',
    );
    expect(all('ValidatingWebhookConfiguration')[0].metadata.labels['admissions.enforcer/disabled']).toBe('true');
  });

  it('grant Roles and nothing cluster-wide with watchNamespaces', async () => {
    const values = { watchNamespaces: ['shop', 'k8gb', 'shop'], settings: { STATIC_NAMESPACES: 'acme, k8gb' } };
    const { all } = await render(values, 'k8gb');
    expect([...all('ClusterRole'), ...all('ClusterRoleBinding')]).toEqual([]);
    expect(all('Role').map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual([
      'k8gb/gslb-lite-orders',
      'k8gb/gslb-lite',
      'shop/gslb-lite-k8gb',
      'k8gb/gslb-lite-k8gb',
      'acme/gslb-lite-k8gb:static',
      'shop/gslb-lite-k8gb-uninstall',
      'k8gb/gslb-lite-k8gb-uninstall',
    ]);
  });

  it('leave out the CRD, the rights and ExternalDNS when they are your own', async () => {
    const kinds = async (values) => (await render(values)).objects.map(({ kind }) => kind);
    expect(await kinds({})).toContain('CustomResourceDefinition');
    const values = { k8gb: { deployCrds: false, deployRbac: false }, extdns: { enabled: true, deploy: false } };
    expect(await kinds(values)).toEqual(['PodDisruptionBudget', 'Service', 'Service', 'Deployment']);
  });

  it.each([
    [['--aws-zone-type=public'], ['--aws-zone-type=public']],
    [
      {
        'aws-prefer-cname': null,
        'rfc2136-port': 1053,
        'rfc2136-zone': ['a', 'b'],
        'tsig-axfr': true,
        key: 'c2VjcmV0==',
      },
      ['--key=c2VjcmV0==', '--rfc2136-port=1053', '--rfc2136-zone=a', '--rfc2136-zone=b', '--tsig-axfr'],
    ],
  ])('set ExternalDNS up for delegation from our namespace alone: %j', async (extraArgs, flags) => {
    const { one } = await render({ extdns: { enabled: true, provider: { name: 'aws' }, extraArgs } });
    const { args } = one('Deployment', 'gslb-lite-external-dns').spec.template.spec.containers[0];
    expect(args).toEqual(
      expect.arrayContaining([
        ...['--source=crd', '--namespace=k8gb', '--label-filter=k8gb.io/dnstype=extdns', '--managed-record-types=NS'],
        ...['--domain-filter=example.com', '--txt-owner-id=k8gb-eu', '--txt-prefix=k8gb-eu-', '--provider=aws'],
        ...flags,
      ]),
    );
  });
});
