// A header's value is searched for in everything that a running fleet and its commands give out.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { afterAll, expect, it } from 'vitest';
import { controllerPorts } from '../../local-playground/lab/controller.ts';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { selfSigned } from '../support/certificate.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';

const MARKER = 'zq7marker';
const HOST = 'app.cloud.example.com';
const [GOOD, BAD] = ['127.0.1.1', '127.0.1.2'];
const PATHS = ['hosts', `hosts/${HOST}`, 'problems', 'peers', 'changes', 'cluster'].map((path) => `/api/v1/${path}`);

describeWith(['kube-apiserver', 'openssl'], "a probe's header", () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  async function serve(address, port, handle) {
    const server = createServer(handle);
    await once(server.listen(port, address), 'listening');
    lab.defer(() => server.close().closeAllConnections());
  }

  it('reaches the health page and nowhere else, and a restart without it moves no traffic', async () => {
    const [port, collector, webhook] = [await freePort(), await freePort(), await freePort()];
    const shown = { traces: '' };
    const keep = (place, value) => {
      shown[place] = (shown[place] ?? '') + (typeof value === 'string' ? value : JSON.stringify(value));
    };
    for (const address of [GOOD, BAD]) {
      await serve(address, port, ({ headers: { authorization } }, response) => {
        response.writeHead(authorization === `Bearer ${MARKER}` ? 200 : 401);
        response.end(address === GOOD ? 'healthy' : `you sent ${authorization}`);
      });
    }
    await serve('127.0.0.1', collector, async (incoming, response) => {
      keep('traces', await text(incoming));
      response.end('{}');
    });
    const valid = {
      strategy: 'roundRobin',
      probe: `http:${port}/`,
      'probe-timeout-seconds': '10',
      'probe-body': 'healthy',
      'probe-headers': `Authorization: Bearer ${MARKER}`,
      'probe-header': `Authorization: Bearer ${MARKER}`,
    };
    const app = (more, name = 'app', addresses = [GOOD, BAD]) =>
      application({ name, addresses, annotations: { ...valid, ...more } });
    const [right, wrong] = [app({}), app({ 'probe-headers': `Authorization Bearer ${MARKER}` })];

    const api = await lab.apiServer();
    await api.client.apply(...right, ...app({}, 'down', [BAD]));
    const { cert, certFile, keyFile } = selfSigned(lab.directory, 'webhook', 'IP:127.0.0.1');
    const peers = { eu: await controllerPorts(), us: await controllerPorts() };
    const env = { PEER_KEY: 'k'.repeat(44), LOG_LEVEL: 'debug' };
    const [eu, us] = await Promise.all([
      lab.controller({
        tag: 'eu',
        kubeconfig: api.kubeconfig,
        ports: peers.eu,
        peers,
        env: {
          ...env,
          TRACING_ENABLED: 'true',
          OTEL_EXPORTER_OTLP_ENDPOINT: `127.0.0.1:${collector}`,
          WEBHOOK_ADDRESS: `127.0.0.1:${webhook}`,
          WEBHOOK_CERT_FILE: certFile,
          WEBHOOK_KEY_FILE: keyFile,
        },
      }),
      lab.controller({ tag: 'us', manifests: lab.folder('us').path, ports: peers.us, peers, env }),
    ]);
    const objects = async (apiVersion, kind) => JSON.stringify(await api.client.list(apiVersion, kind));
    const records = () => objects('externaldns.k8s.io/v1alpha1', 'DNSEndpoint');
    const status = async () => (await api.client.get(right.at(-1))).metadata.annotations['k8gb.io/status'];

    async function review(object) {
      const kind = { group: 'networking.k8s.io', version: 'v1', kind: 'Ingress' };
      const asked = { uid: '1', operation: 'CREATE', kind, object };
      const options = { method: 'POST', ca: cert, agent: false, headers: { 'content-type': 'application/json' } };
      const sent = request(`https://127.0.0.1:${webhook}/validate`, options);
      sent.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: asked }));
      return text((await once(sent, 'response'))[0]);
    }

    async function gather(manifests) {
      for (const site of [eu, us]) {
        for (const path of [...PATHS, '/metrics']) keep(`${site.tag} API`, await site.text(path));
        keep(`${site.tag} log`, site.output);
      }
      keep('records', await records());
      keep('events', await objects('v1', 'Event'));
      keep('status', await status());
      keep('webhook', await review(manifests.at(-1)));
      const gslb = {
        apiVersion: 'k8gb.absa.oss/v1beta1',
        kind: 'Gslb',
        metadata: manifests.at(-1).metadata,
        spec: {
          strategy: { type: 'roundRobin' },
          resourceRef: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: 'app' },
        },
      };
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...manifests, gslb] });
      const zone = { DNS_ZONE: 'cloud.example.com', EDGE_DNS_ZONE: 'example.com', CLUSTER_GEO_TAG: 'eu' };
      for (const args of [
        ['plan', '-f', '-'],
        ['migrate', '-f', '-'],
        ['explain', HOST, '--server', eu.url],
      ]) {
        const runs = [args, [...args, '-o', 'json']].map((each) => gslbLite(each, { input, env: zone }));
        keep(args[0], await Promise.all(runs));
      }
    }

    await eventually(() => addressesOf(us.ports.dns, HOST)).toEqual([GOOD]);
    await eventually(() => us.text('/api/v1/hosts/down.cloud.example.com')).toContain('in the body');
    await eventually(records).toContain(`[\\"${BAD}\\"]`);
    await eventually(status).toContain('UnknownAnnotation');
    await gather(right);

    await api.client.apply(wrong.at(-1));
    await eventually(() => objects('v1', 'Event')).toContain('InvalidAnnotation');
    await eu.stop();
    keep('eu log', eu.output);
    await eu.start();
    await eventually(status).toContain('ProbeRefused');
    expect(await addressesOf(eu.ports.dns, HOST)).toEqual([GOOD]);
    await gather(wrong);

    const refusal = expect.stringContaining('line 1 does not start');
    expect(shown).toMatchObject({
      traces: expect.stringContaining('reconcile'),
      records: expect.stringContaining('(withheld)'),
      ...Object.fromEntries(
        ['eu API', 'events', 'status', 'webhook', 'plan', 'migrate', 'explain'].map((place) => [place, refusal]),
      ),
    });
    expect(Object.keys(shown).filter((place) => shown[place].includes(MARKER))).toEqual([]);
  }, 240_000);
});
