import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, gateway, httpRoute, ingress, namespace, service } from '../../../local-playground/lab/objects.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { program } from '../../../local-playground/lab/programs.ts';
import { selfSigned } from '../../support/certificate.ts';
import { describeWith } from '../../support/requires.ts';

const WAIT = { timeout: 30_000 };
const app = (name, annotations, more = {}) => ({ name, addresses: ['127.0.1.1'], annotations, ...more });
const VALID = { strategy: 'roundRobin' };

describeWith(['kube-apiserver', 'kubectl', 'openssl'], 'the admission webhook, through an API server', () => {
  const lab = new Lab();
  let api;
  let controller;
  let port;

  const served = (name) =>
    expect.poll(() => controller.text(`/api/v1/hosts/${name}.cloud.example.com`), WAIT).toBeTruthy();

  // The guard lets a deletion through when its own reads are slow. A dry run can be asked again.
  const refusalToDelete = (object) => expect.poll(() => api.client.refusalToDelete(object), WAIT);

  async function kubectlApply(object) {
    const args = ['--kubeconfig', api.kubeconfig, '--cache-dir', lab.directory, 'apply', '--validate=false', '-f', '-'];
    const running = promisify(execFile)(program('kubectl'), args);
    running.child.stdin.end(JSON.stringify(object));
    return (await running).stderr;
  }

  function register(cert) {
    const hook = (path, operations, resources) => ({
      name: `${path}.k8gb.io`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Ignore',
      clientConfig: { url: `https://127.0.0.1:${port}/${path}`, caBundle: btoa(cert) },
      rules: [{ operations, apiGroups: ['*'], apiVersions: ['*'], resources }],
    });
    return api.client.apply({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'gslb-lite' },
      webhooks: [
        hook('validate', ['CREATE', 'UPDATE'], ['ingresses', 'httproutes']),
        hook('guard', ['DELETE'], ['services', 'gateways', 'endpointslices']),
      ],
    });
  }

  beforeAll(async () => {
    [api, port] = await Promise.all([lab.apiServer(), freePort()]);
    await api.client.apply(ingress(app('legacy', { strategy: 'failover' })));
    const { cert, certFile, keyFile } = selfSigned(lab.directory, 'webhook', 'IP:127.0.0.1');
    const env = { WEBHOOK_ADDRESS: `127.0.0.1:${port}`, WEBHOOK_CERT_FILE: certFile, WEBHOOK_KEY_FILE: keyFile };
    controller = await lab.controller({
      tag: 'eu',
      kubeconfig: api.kubeconfig,
      env: { ...env, WEBHOOK_DELETION_GUARD: 'true' },
    });
    await register(cert);
    let attempt = 0;
    const refusal = () => api.client.apply(ingress(app(`try${attempt++}`, { strategy: 'x' }))).catch(String);
    await vi.waitFor(async () => expect(await refusal()).toMatch(/denied/), WAIT);
  });
  afterAll(() => lab.close());

  it("refuses a bad annotation with the controller's own message", async () => {
    await expect
      .poll(async () => (await api.client.get(ingress(app('legacy')))).metadata.annotations['k8gb.io/status'], WAIT)
      .toBeTruthy();
    const status = JSON.parse((await api.client.get(ingress(app('legacy')))).metadata.annotations['k8gb.io/status']);
    await expect(api.client.apply(ingress(app('new', { strategy: 'failover' })))).rejects.toThrow(
      JSON.stringify(status.problems[0].message).slice(1, -1),
    );
  });

  it('warns of the rest, and lets it through', async () => {
    const warnings = await kubectlApply(ingress(app('warned', { ...VALID, ttl: '5' }, { hosts: ['a.example.org'] })));
    expect(warnings).toMatch(/Warning: UnknownAnnotation: .*dns-ttl-seconds[\s\S]*Warning: HostOutsideZone/);
    expect(await kubectlApply(ingress(app('typo', { stratgy: 'failover' })))).toMatch(/did you mean k8gb.io\/strategy/);
  });

  it('warns of a quorum that the fleet cannot give, and refuses one that the strategy cannot keep', async () => {
    const state = { failback: ' Manual ', group: ' Orders ', quorum: ' TRUE' };
    const fenced = ingress(app('fenced', { strategy: 'failover', 'primary-geotag': 'eu', ...state }));
    expect(await kubectlApply(fenced)).toMatch(/Warning: QuorumImpossible: fenced.* gets SERVFAIL/);
    await expect(api.client.apply(ingress(app('spread', { ...VALID, ...state })))).rejects.toThrow(
      /ConflictingAnnotations: .*failback: manual.*ConflictingAnnotations: .*quorum/,
    );
  });

  it('never blocks an update of an already invalid route, unless it brings a new error', async () => {
    const legacy = ingress(app('legacy'));
    const annotate = (annotations) => api.client.patch(legacy, { metadata: { annotations } });
    await api.client.patch(legacy, { spec: { ingressClassName: 'other' } });
    await annotate({ 'example.com/note': 'x', 'k8gb.io/drain': 'true' });
    await expect(annotate({ 'k8gb.io/dns-ttl-seconds': '0' })).rejects.toThrow(/dns-ttl-seconds/);
  });

  it('refuses to delete a Service or Gateway that a route needs, until told otherwise', async () => {
    const edge = gateway({ name: 'edge', addresses: ['127.0.1.1'] });
    const route = httpRoute({ ...app('web', VALID), gateway: { name: 'edge' }, service: 'shop' });
    const [backend, slice, shop] = application(app('shop', VALID));
    await api.client.apply(edge, backend, slice, shop, route);
    await Promise.all([served('web'), served('shop')]);
    await refusalToDelete(backend).toMatch('needed by HTTPRoute/default/web, Ingress/default/shop');
    await refusalToDelete(edge).toMatch('Gateway/default/edge is needed by HTTPRoute/default/web');
    await api.client.delete(slice);

    await api.client.patch(edge, { metadata: { annotations: { 'k8gb.io/allow-deletion': 'true' } } });
    await api.client.delete(edge, route, shop, backend);
    expect([await api.client.get(edge), await api.client.get(backend)]).toEqual([undefined, undefined]);
  });

  it('does not hold up a namespace that is being deleted', async () => {
    const doomed = app('doomed', VALID, { namespace: 'doomed' });
    await api.client.apply(namespace('doomed'), ...application(doomed));
    await served('doomed');
    const reallyDelete = () => api.client.apply(service(doomed)).then(() => api.client.delete(service(doomed)));
    await expect.poll(() => reallyDelete().catch(String), WAIT).toMatch(/needed by/);
    expect(await api.client.get(service(doomed))).toBeDefined();
    await api.client.delete(namespace('doomed'), service(doomed));
    expect(await api.client.get(service(doomed))).toBeUndefined();
  });

  it('takes up a renewed certificate, and keeps it when the next is broken', async () => {
    const { cert, certFile } = selfSigned(lab.directory, 'webhook', 'IP:127.0.0.1');
    const trusted = () =>
      new Promise((resolve) => {
        const socket = connect({ host: '127.0.0.1', port, ca: cert }, () => resolve(Boolean(socket.end())));
        socket.on('error', () => resolve(false));
      });
    await expect.poll(trusted, WAIT).toBe(true);
    const logged = controller.output.length;
    writeFileSync(certFile, 'half-written');
    await expect.poll(() => controller.output.slice(logged), WAIT).toMatch(/the old one stays/);
    expect(await trusted()).toBe(true);
  });

  it('fails open when the controller is gone', async () => {
    await controller.stop();
    await api.client.apply(ingress(app('unchecked', { strategy: 'x' })));
    expect(await api.client.get(ingress(app('unchecked')))).toBeDefined();
  });
});
