// One story on two real API servers: docs/getting-started.md as it is written, then an upgrade and an uninstall.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import type { ApiServer } from '../../local-playground/lab/api-server.ts';
import { CLI } from '../../local-playground/lab/controller.ts';
import { DNS_ENDPOINT_CRD, looseCrd } from '../../local-playground/lab/crds.ts';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { endpointSlice, ingress, namespace, service } from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import type { LabProcess } from '../../local-playground/lab/process.ts';
import { program } from '../../local-playground/lab/programs.ts';
import { WebServer } from '../../local-playground/lab/site.ts';
import { MAPPERS } from '../../src/mappers/registry.ts';
import { kindId } from '../../src/model/object.ts';
import { selfSigned } from '../support/certificate.ts';
import { codeBlock } from '../support/manual.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';
import { CHART, run, valuesFile } from './helm.ts';
import { type PodPorts, podOf, podPorts, reference } from './pod.ts';

const HOST = 'app.cloud.example.com';
const ADDRESSES = { eu: '127.0.1.1', us: '127.0.2.1' };
const STEP_TIMEOUT_MS = 240_000;

const APP = reference('networking.k8s.io/v1', 'Ingress', 'app', 'default');
const DEPLOYMENT = reference('apps/v1', 'Deployment', 'gslb-lite');
const dnsEndpoint = (name, where) => reference('externaldns.k8s.io/v1alpha1', 'DNSEndpoint', name, where);
const DELEGATION = dnsEndpoint('k8gb-ns-extdns-cloud-example-com', 'k8gb');

const block = (text: string) => codeBlock('getting-started.md', text);

/** Every kind that the chart's default rights cover, and that is not built in. */
function routeCrds() {
  const kinds = new Map(MAPPERS.flatMap(({ kind, reads }) => [kind, ...reads]).map((kind) => [kindId(kind), kind]));
  return [...kinds.values()]
    .filter(({ group }) => !['', 'networking.k8s.io', 'route.openshift.io'].includes(group))
    .map(({ group, kind, versions, plural }) => looseCrd(group, kind, versions[0], plural));
}

describeWith(['kube-apiserver', 'helm', 'kubectl', 'openssl'], 'the chart on real API servers', () => {
  const lab = new Lab();
  afterAll(() => lab.close());
  const inLab = (file: string) => join(lab.directory, file);
  const apis: Record<string, ApiServer> = {};
  const ports: Record<string, PodPorts> = {};
  const pods: Record<string, LabProcess> = {};

  function shell(script: string): Promise<string> {
    const KUBECONFIG = [apis.eu.kubeconfig, apis.us.kubeconfig].join(delimiter);
    const env = { PATH: inLab('bin') + delimiter + process.env.PATH, HOME: lab.directory, KUBECONFIG };
    return run('sh', ['-ec', script], { cwd: lab.directory, env });
  }

  async function startPod(tag: string): Promise<void> {
    const peer = tag === 'eu' ? 'us' : 'eu';
    const network = {
      PEER_ADDRESSES: `${peer}=127.0.0.1:${ports[peer].dns}`,
      PEER_LINK_ADDRESSES: `${peer}=127.0.0.1:${ports[peer].link}`,
      PROBE_ALLOW_CIDRS: '127.0.0.0/8',
    };
    await pods[tag]?.kill();
    pods[tag] = await podOf(lab, apis[tag], await apis[tag].client.get(DEPLOYMENT), ports[tag], network);
    await pods[tag].start();
  }

  async function expectServedBy(tag: string): Promise<void> {
    for (const { dns } of Object.values(ports)) {
      await eventually(() => addressesOf(dns, HOST)).toEqual([ADDRESSES[tag]]);
    }
    const published = async () => (await apis.eu.client.get(dnsEndpoint('app', 'default')))?.spec.endpoints;
    await eventually(published).toContainEqual(expect.objectContaining({ dnsName: HOST, targets: [ADDRESSES[tag]] }));
  }

  /** What the controller in eu has asked of its API server, as `verb resource code`. */
  function audited(): string[] {
    const events = readFileSync(inLab('audit.log'), 'utf8').split('\n').slice(0, -1);
    return events
      .map((line) => JSON.parse(line))
      .map(({ verb, objectRef, responseStatus }) => `${verb} ${objectRef?.resource} ${responseStatus?.code}`);
  }

  beforeAll(async () => {
    const rules = [{ level: 'Metadata', users: ['system:serviceaccount:k8gb:gslb-lite'] }];
    const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules };
    writeFileSync(inLab('audit.json'), JSON.stringify(policy));
    const args = [
      `--audit-policy-file=${inLab('audit.json')}`,
      `--audit-log-path=${inLab('audit.log')}`,
      // OpenShift turns this on. It asks further rights of those who set owner references.
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
    ];
    [apis.eu, apis.us] = await Promise.all([
      lab.apiServer({ name: 'eu', crds: routeCrds(), args }),
      lab.apiServer({ name: 'us', crds: [DNS_ENDPOINT_CRD] }),
    ]);
    for (const [tag, { client }] of Object.entries(apis)) {
      ports[tag] = await podPorts();
      // The guide creates this namespace itself.
      await client.delete(namespace('k8gb'));
      await client.request('PUT', '/api/v1/namespaces/k8gb/finalize', namespace('k8gb'));
    }
    mkdirSync(inLab('bin'));
    for (const name of ['helm', 'kubectl']) symlinkSync(program(name), inLab(`bin/${name}`));
    symlinkSync(CLI, inLab('bin/gslb-lite'));
    symlinkSync(CHART, inLab('chart'));
  }, STEP_TIMEOUT_MS);

  const step = (name: string, body: () => Promise<void>) => it(name, body, STEP_TIMEOUT_MS);

  step('installs as the guide says, and leaves a DNSEndpoint CRD that exists alone', async () => {
    const crd = await apis.us.client.get(DNS_ENDPOINT_CRD);
    await shell(block('openssl rand'));
    writeFileSync(inLab('gslb-values.yaml'), block('imageRepo:'));
    const notes = await shell(block('upgrade --install'));
    expect(await shell(block('get service'))).toContain('LoadBalancer');

    expect(notes).toContain('cloud.example.com. NS gslb-ns-us-cloud.example.com.');
    expect(await apis.eu.client.get(DNS_ENDPOINT_CRD)).toBeDefined();
    expect(await apis.us.client.get(DNS_ENDPOINT_CRD)).toEqual(crd);
  });

  step("fails over with the Deployment's own settings, and is refused nothing", async () => {
    // Port 80 needs root, so the probe goes to another.
    const port = await freePort();
    const ingresses = Object.entries(ADDRESSES).map(([tag, address]) => new WebServer({ tag, address }, port));
    for (const server of ingresses) {
      await server.start();
      lab.defer(() => server.stop());
    }
    writeFileSync(inLab('app.yaml'), block('kind: Ingress').replace('probe: http:80/', `probe: http:${port}/`));
    await shell(block('apply -f app.yaml'));
    for (const [tag, { client }] of Object.entries(apis)) {
      await client.apply(service({ name: 'app' }), endpointSlice({ name: 'app' }));
      await client.patch(APP, { status: { loadBalancer: { ingress: [{ ip: ADDRESSES[tag] }] } } }, 'status');
    }
    await Promise.all(['eu', 'us'].map(startPod));
    await expectServedBy('eu');
    await shell(block('gslb-lite drain'));
    await expectServedBy('us');
    await shell(block('gslb-lite undrain'));
    await expectServedBy('eu');
    await ingresses[0].stop();
    await expectServedBy('us');
    await ingresses[0].start();
    await expectServedBy('eu');
    await apis.eu.client.apply(endpointSlice({ name: 'app', ready: false }));
    await expectServedBy('us');

    const metrics = async () => (await fetch(`http://127.0.0.1:${ports.eu.http}/metrics`)).text();
    await eventually(metrics).toContain('gslb_lite_peer_transport{peer="us",transport="link"} 1');
    expect(await metrics()).toMatch(/^gslb_lite_dns_queries_total\{type="A",rcode="NOERROR"\} [1-9]/m);
    const unwatched = (await metrics()).match(/^gslb_lite_watch_state(?!.*"watching").*/gm);
    expect(unwatched).toEqual(['gslb_lite_watch_state{kind="Route.route.openshift.io",state="absent"} 1']);

    const other = ingress({ name: 'other', addresses: [], annotations: { strategy: 'roundRobin' } });
    await apis.eu.client.apply(other);
    await eventually(() => apis.eu.client.get(dnsEndpoint('other', 'default'))).toBeDefined();
    await apis.eu.client.patch(other, { metadata: { annotations: { 'k8gb.io/strategy': null } } });
    const writes = ['create events 201', 'patch ingresses 200', 'update leases 200', 'delete dnsendpoints 200'];
    await eventually(audited).toEqual(expect.arrayContaining(writes));
    expect(audited().filter((request) => request.endsWith(' 403'))).toEqual([]);
  });

  step('lets the holders of its Role give orders and no more, and an upgrade resets none', async () => {
    const kubectl = 'kubectl --context eu -n k8gb';
    const asHolder = (command: string) => shell(`${kubectl} --as on-call ${command}`);
    const write = (name: string) => `patch configmap ${name} --type merge -p '{"data":{"note":"kept"}}'`;
    await expect(asHolder(write('gslb-lite-drain'))).rejects.toThrow('forbidden');
    await shell(`${kubectl} create rolebinding on-call --role gslb-lite-orders --user on-call`);
    await eventually(() => asHolder('create configmap gslb-lite-orders').catch(String)).toContain('created');
    await asHolder(write('gslb-lite-orders'));
    await expect(asHolder(write('gslb-lite-state'))).rejects.toThrow('forbidden');
    await expect(asHolder('delete configmap gslb-lite-orders')).rejects.toThrow('forbidden');
    // No Service leads anywhere here, so a request that is let through finds no replica.
    const proxied = (name: string) => asHolder(`get --raw /api/v1/namespaces/k8gb/services/${name}:http/proxy/readyz`);
    await expect(proxied('gslb-lite-status')).rejects.toThrow(/no endpoints|not found/);
    await expect(proxied('gslb-lite-dns')).rejects.toThrow('forbidden');

    const asController = (name: string) =>
      shell(`echo '${JSON.stringify(reference('v1', 'ConfigMap', name))}' |
        ${kubectl} --as system:serviceaccount:k8gb:gslb-lite apply --server-side -f -`);
    await asController('gslb-lite-state');
    for (const name of ['gslb-lite-orders', 'other']) await expect(asController(name)).rejects.toThrow('forbidden');

    const config = JSON.parse(await shell('kubectl --context eu config view --minify --flatten -o json'));
    config.users[0].user.as = 'on-call';
    writeFileSync(inLab('holder.json'), JSON.stringify(config));
    const options = `--all --kubeconfig holder.json --server http://127.0.0.1:${ports.eu.http}`;
    await shell(`gslb-lite drain ${options} && gslb-lite undrain ${options}`);
    await shell(`gslb-lite shift ${options} eu:100 && gslb-lite drain ${options} --cluster us --force`);
    const listed = async () => (await (await fetch(`http://127.0.0.1:${ports.us.http}/api/v1/orders`)).json()).items;
    await eventually(listed).toMatchObject(['drain', 'shift'].map((kind) => ({ kind, author: 'on-call' })));
    const kept = async () => JSON.stringify(await apis.us.client.get(reference('v1', 'ConfigMap', 'gslb-lite-state')));
    await eventually(async () => String(await kept())).toContain('on-call');
    await shell(`gslb-lite shift ${options} --cancel && gslb-lite undrain ${options} --cluster us`);
    await eventually(listed).toEqual([]);

    await shell('helm --kube-context eu -n k8gb upgrade gslb-lite ./chart --reuse-values');
    const orders = reference('v1', 'ConfigMap', 'gslb-lite-orders');
    expect((await apis.eu.client.get(orders)).data.note).toBe('kept');
    await apis.eu.client.patch(orders, { data: { note: null } });
    await shell(`${kubectl} delete rolebinding on-call`);
  });

  step('upgrades to Roles only, with delegation and the webhook, and still fails over', async () => {
    const { client } = apis.eu;
    selfSigned(lab.directory, 'tls', 'IP:127.0.0.1');
    await shell(`
      kubectl --context eu -n k8gb create secret tls webhook-tls --cert tls.crt --key tls.key
      helm --kube-context eu -n k8gb upgrade gslb-lite ./chart --reuse-values --set 'watchNamespaces={default}' \
        --set extdns.enabled=true,extdns.provider.name=aws,uninstallHook.enabled=true \
        --set webhook.enabled=true,webhook.deletionGuard.enabled=true,webhook.timeoutSeconds=30 \
        --set webhook.existingSecret=webhook-tls --set-file webhook.caBundle=tls.crt`);
    expect(await shell('kubectl --context eu get clusterroles -o name')).not.toContain('gslb-lite');
    const glue = { status: { loadBalancer: { ingress: [{ ip: '127.0.1.53' }] } } };
    await client.patch(reference('v1', 'Service', 'gslb-lite-dns'), glue, 'status');

    // No Service leads anywhere here, so the API server is given the pod's own address.
    const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
    const [configuration] = await client.list(type.apiVersion, type.kind);
    const webhooks = configuration.webhooks.map(({ clientConfig: { caBundle, service }, ...webhook }) => ({
      ...webhook,
      clientConfig: { caBundle, url: `https://127.0.0.1:${ports.eu.webhook}${service.path}` },
    }));
    await client.patch({ ...type, metadata: configuration.metadata }, { webhooks });
    const mistyped = ingress({ name: 'mistyped', addresses: [], annotations: { strategy: 'sideways' } });
    const create = () =>
      client.request('POST', '/apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All', mistyped);
    await expect(create(), 'with no replica listening it fails open').resolves.toBeDefined();

    await pods.eu.kill();
    await client.delete(reference('coordination.k8s.io/v1', 'Lease', 'gslb-lite'));
    await startPod('eu');
    await client.apply(endpointSlice({ name: 'app' }));
    await expectServedBy('eu');
    await eventually(async () => JSON.stringify(await client.get(DELEGATION))).toContain('127.0.1.53');
    await expect(create()).rejects.toThrow(/denied the request.*sideways/);
    await eventually(() => client.refusalToDelete(service({ name: 'app' }))).toMatch('needed by Ingress/default/app');
  });

  step('uninstalls without leaving a finalizer or touching the delegation', async () => {
    const { client } = apis.eu;
    await pods.eu.kill();
    await client.patch(APP, { metadata: { finalizers: ['k8gb.io/finalizer', 'example.com/other'] } });
    const delegation = await client.get(DELEGATION);
    expect(delegation.metadata.ownerReferences, 'nothing may take it along').toBeUndefined();
    const uninstalled = shell('helm --kube-context eu -n k8gb uninstall gslb-lite');

    const job = reference('batch/v1', 'Job', 'gslb-lite-uninstall');
    await eventually(() => client.get(job)).toBeDefined();
    // By now a controller that is still stopping can put nothing back.
    expect(
      await client.get(reference('rbac.authorization.k8s.io/v1', 'RoleBinding', 'gslb-lite-k8gb', 'default')),
    ).toBe(undefined);
    const hook = await podOf(lab, apis.eu, await client.get(job));
    hook.spawn();
    expect((await hook.exited).code, hook.output).toBe(0);
    const now = new Date().toISOString();
    const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
    await client.patch(job, { status: { startTime: now, completionTime: now, succeeded: 1, conditions } }, 'status');
    await uninstalled;

    expect((await client.get(APP)).metadata.finalizers).toEqual(['example.com/other']);
    expect(await client.get(DELEGATION)).toEqual(delegation);
    expect(await client.get(reference('v1', 'ConfigMap', 'gslb-lite-state'))).toBeDefined();
    const kinds = 'deployments,services,serviceaccounts,roles,rolebindings,jobs,validatingwebhookconfigurations';
    expect(await shell(`kubectl --context eu get ${kinds} -A -o name`)).not.toContain('gslb-lite');
  });

  step('installs again over what the uninstall left, and rolls an upgrade back', async () => {
    await shell(`
      helm --kube-context eu -n k8gb install gslb-lite ./chart --values gslb-values.yaml --set k8gb.clusterGeoTag=eu
      helm --kube-context eu -n k8gb upgrade gslb-lite ./chart --reuse-values --set replicas=3
      helm --kube-context eu -n k8gb rollback gslb-lite`);
    expect((await apis.eu.client.get(DEPLOYMENT)).spec.replicas).toBe(2);
    expect(await apis.eu.client.get(DELEGATION)).toBeDefined();
  });

  step("leaves ExternalDNS to k8gb's Deployment of the same name, and runs its own once that is gone", async () => {
    const upgrade = `helm --kube-context eu -n k8gb upgrade gslb-lite ./chart --reuse-values \
      --set extdns.enabled=true,extdns.provider.name=aws,extdns.fullnameOverride=k8gb-external-dns`;
    const deployment = reference('apps/v1', 'Deployment', 'k8gb-external-dns');
    const account = reference('v1', 'ServiceAccount', 'k8gb-external-dns');
    const { client } = apis.eu;
    await client.apply(account);
    await shell('kubectl --context eu -n k8gb create deployment k8gb-external-dns --image theirs');
    const theirs = await client.get(deployment);
    expect(await shell(upgrade)).toContain('runs no ExternalDNS yet');
    expect(await client.get(deployment)).toEqual(theirs);

    await client.delete(deployment);
    expect(await shell(upgrade)).toContain('uses the ServiceAccount k8gb-external-dns');
    await client.delete(account);
    expect(await shell(upgrade)).not.toContain('ExternalDNS');
    expect((await client.get(deployment)).spec.template.spec.serviceAccountName).toBe('k8gb-external-dns');
    expect(await client.get(account)).toBeDefined();
  });

  step('refuses a client-side upgrade that would lose a DNS port, and its remedy keeps both', async () => {
    const helm = 'helm --kube-context eu -n k8gb';
    const values = 'gslb-lite ./chart --values gslb-values.yaml --set k8gb.clusterGeoTag=eu';
    await shell(`
      ${helm} upgrade ${values} --set service.splitProtocols=true,dns.port=5300
      ${helm} uninstall gslb-lite
      ${helm} install ${values} --set service.splitProtocols=true,dns.port=5300 --server-side=false`);
    const refusal = await shell(`${helm} upgrade ${values}`).catch(({ message }) => message);
    const remedies = refusal.match(/(?<=`kubectl ).*(?=`)/g);
    expect(remedies).toHaveLength(2);
    for (const remedy of remedies) await shell(`kubectl --context eu ${remedy}`);
    await shell(`${helm} upgrade ${values} --force-replace`);

    const { metadata, spec } = await apis.eu.client.get(reference('v1', 'Service', 'gslb-lite-dns'));
    expect(spec.ports.map(({ name }) => name)).toEqual(['dns-udp', 'dns-tcp', 'link']);
    expect(metadata.annotations).not.toHaveProperty(['gslb-lite/replace']);
    const [{ ports }] = (await apis.eu.client.get(DEPLOYMENT)).spec.template.spec.containers;
    expect(ports.filter(({ containerPort }) => containerPort === 5353)).toHaveLength(2);
  });

  step('is accepted with every option on, under the restricted Pod Security profile', async () => {
    const { client } = apis.us;
    await pods.us.kill();
    await apis.us.installCrds([
      looseCrd('monitoring.coreos.com', 'ServiceMonitor', 'v1'),
      looseCrd('monitoring.coreos.com', 'PrometheusRule', 'v1'),
      looseCrd('cert-manager.io', 'Issuer', 'v1'),
      looseCrd('cert-manager.io', 'Certificate', 'v1'),
    ]);
    await shell(`
      kubectl --context us label namespace k8gb pod-security.kubernetes.io/enforce=restricted
      helm --kube-context us -n k8gb uninstall gslb-lite
      helm --kube-context us -n k8gb install gslb-lite ./chart --values '${valuesFile('everything')}'
      helm --kube-context us -n k8gb get hooks gslb-lite | kubectl --context us create -f -`);

    const workloads = [...(await client.list('apps/v1', 'Deployment')), ...(await client.list('batch/v1', 'Job'))];
    expect(workloads).toHaveLength(3);
    const admit = (spec) =>
      client.request('POST', '/api/v1/namespaces/k8gb/pods?dryRun=All', { metadata: { name: 'pod' }, spec });
    for (const { spec } of workloads) await admit(spec.template.spec);
    await expect(admit({ containers: [{ name: 'plain', image: 'plain' }] })).rejects.toThrow('violates PodSecurity');
  });
});
