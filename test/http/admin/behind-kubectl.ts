// Run by fleets.test.ts in a network namespace of its own, because the API server's proxy refuses loopback endpoints.
// It reads the status page through `kubectl proxy`, and prints the text that it saw at each step, as JSON.
import { execFileSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { controllerPorts } from '../../../local-playground/lab/controller.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, CONTROLLER_NAMESPACE, endpointSlice, ZONE } from '../../../local-playground/lab/objects.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { LabProcess } from '../../../local-playground/lab/process.ts';
import { program } from '../../../local-playground/lab/programs.ts';
import { Relay } from '../../../local-playground/lab/relay.ts';
import { waitUntil } from '../../../local-playground/lab/wait.ts';
import { STALE_MS } from '../../../src/model/time.ts';
import { launchBrowser } from './browser.ts';
import { Reader } from './reader.ts';

const POD_IP = '192.0.2.10';
/** SIGUSR2 moves a controller's clock on, so that nobody waits minutes for a stale view. */
const SKIP_AHEAD = `
  const now = performance.now.bind(performance);
  process.on('SIGUSR2', () => { performance.now = () => now() + ${STALE_MS}; });`;

if (Object.keys(networkInterfaces()).length > 0) throw new Error('this must run in a new network namespace');
execFileSync(program('ip'), ['link', 'set', 'lo', 'up']);
execFileSync(program('ip'), ['address', 'add', `${POD_IP}/32`, 'dev', 'lo']);

const lab = new Lab();
try {
  const [api, browser] = await Promise.all([lab.apiServer({ crds: [] }), launchBrowser()]);
  lab.defer(() => browser.close());
  const relay = await Relay.start(api.port);
  lab.defer(() => relay.close());

  const ports = await controllerPorts();
  const metadata = { name: 'status', namespace: CONTROLLER_NAMESPACE };
  const spec = { containers: [{ name: 'main', image: 'none' }] };
  const addresses = [{ ip: POD_IP, targetRef: { kind: 'Pod', ...metadata } }];
  const hosts = [`app.${ZONE}`, `*.app.${ZONE}`];
  await api.client.apply(
    ...application({ name: 'app', hosts, addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } }),
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ name: 'http', port: 80 }] } },
    { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: { podIP: POD_IP, podIPs: [{ ip: POD_IP }] } },
    {
      apiVersion: 'v1',
      kind: 'Endpoints',
      metadata,
      subsets: [{ addresses, ports: [{ name: 'http', port: ports.http }] }],
    },
  );

  const port = await freePort();
  const service = `http://127.0.0.1:${port}/api/v1/namespaces/${metadata.namespace}/services/status:http/proxy`;
  const kubectl = new LabProcess({
    name: 'kubectl proxy',
    command: program('kubectl'),
    args: ['proxy', `--kubeconfig=${api.kubeconfig}`, `--port=${port}`],
    isReady: async () => (await fetch(`${service}/readyz`)).ok,
  });
  const [controller] = await Promise.all([
    lab.controller({
      tag: 'eu',
      ports,
      kubeconfig: api.writeKubeconfig('relayed', { url: `https://127.0.0.1:${relay.port}` }),
      env: {
        METRICS_ADDRESS: `0.0.0.0:${ports.http}`,
        NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(SKIP_AHEAD)}`,
      },
    }),
    lab.own(kubectl).start(),
  ]);

  // With no slash at its end, as people type it.
  const reader = await Reader.open(browser, service);
  const saw: Record<string, unknown> = { port: ports.http };
  async function look(step: string, awaited: RegExp, part = reader.body): Promise<void> {
    await waitUntil(`${awaited} at the step "${step}"`, async () => {
      const text = await Reader.text(part);
      saw[step] = text;
      if (!awaited.test(text)) throw new Error(text);
      return true;
    });
  }

  await look('list', /Healthy.*127\.0\.1\.1/);
  await reader.explain(`*.app.${ZONE}`);
  await look('wildcard', /127\.0\.1\.1/, reader.dialog);
  await reader.page.goto(`${service}/#ap.${ZONE}`);
  await look('mistyped', /Not served/, reader.dialog);
  await reader.page.goto(`${service}/#app.${ZONE}`);

  relay.cut();
  await api.client.apply(endpointSlice({ name: 'app', ready: false }));
  process.kill(Number(controller.pid), 'SIGUSR2');
  await look('stale', /cannot follow its API server/);
  await look('staleExplanation', /127\.0\.1\.1/, reader.dialog);
  saw.staleHeader = await Reader.text(reader.banner);
  relay.heal();
  await look('current', /^(?!.*cannot follow).*has no ready endpoint/);

  await controller.kill();
  await look('gone', /Connection lost/);
  console.log(JSON.stringify({ ...saw, complaints: reader.complaints }));
} finally {
  await lab.close();
}
