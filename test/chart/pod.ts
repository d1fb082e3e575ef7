// A stand-in for the kubelet. It runs a rendered container as a local process, with the container's own arguments,
// variables and mounted files and its ServiceAccount's token. Only addresses change, so that all stays on loopback.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ApiServer } from '../../local-playground/lab/api-server.ts';
import { CLI } from '../../local-playground/lab/controller.ts';
import type { Lab } from '../../local-playground/lab/lab.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { environmentOf } from './helm.ts';

export type PodPorts = Record<'dns' | 'http' | 'link' | 'webhook', number>;

const LISTENERS = {
  dns: 'DNS_ADDRESS',
  http: 'METRICS_ADDRESS',
  link: 'PEER_LINK_ADDRESS',
  webhook: 'WEBHOOK_ADDRESS',
};

export async function podPorts(): Promise<PodPorts> {
  return { dns: await freePort(), http: await freePort(), link: await freePort(), webhook: await freePort() };
}

export const reference = (apiVersion: string, kind: string, name: string, namespace = 'k8gb') => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

/** `workload` is a Deployment or a Job, as the API server has it. Starting waits for the readiness probe. */
export async function podOf(lab: Lab, api: ApiServer, workload, ports?: PodPorts, network = {}): Promise<LabProcess> {
  const { namespace, name } = workload.metadata;
  const pod = workload.spec.template.spec;
  const [container] = pod.containers;
  const env = { ...environmentOf(container), EDGE_DNS_SERVERS: '127.0.0.1:9', RESOLVERS: '127.0.0.1:9', ...network };
  for (const [listener, variable] of Object.entries(LISTENERS)) {
    if (env[variable] !== undefined) env[variable] = `127.0.0.1:${ports[listener]}`;
  }

  const root = mkdtempSync(join(lab.directory, 'pod-'));
  for (const { name: volume, mountPath } of container.volumeMounts ?? []) {
    const { secret } = pod.volumes.find((each) => each.name === volume);
    const { data = {} } = secret ? await api.client.get(reference('v1', 'Secret', secret.secretName, namespace)) : {};
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [key, value] of Object.entries(data)) writeFileSync(join(root, mountPath, key), value, 'base64');
    for (const [variable, value] of Object.entries(env)) {
      if (`${value}/`.startsWith(`${mountPath}/`)) env[variable] = join(root, value);
    }
  }

  const probes = [container.startupProbe, container.livenessProbe, container.readinessProbe];
  const passes = async ({ httpGet }) => (await fetch(`http://127.0.0.1:${ports[httpGet.port]}${httpGet.path}`)).ok;
  return lab.own(
    new LabProcess({
      name,
      command: process.execPath,
      args: [CLI, ...container.args],
      env: { ...env, KUBECONFIG: await api.kubeconfigFor(namespace, pod.serviceAccountName) },
      isReady: async () => (await Promise.all(probes.map(passes))).every(Boolean),
    }),
  );
}
