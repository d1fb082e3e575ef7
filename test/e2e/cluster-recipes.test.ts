// The recipes' Helm, kubectl and cleanup commands as they are written, on one API server with no kubelet.
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import type { ApiServer } from '../../local-playground/lab/api-server.ts';
import { CLI } from '../../local-playground/lab/controller.ts';
import { dig } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import type { LabProcess } from '../../local-playground/lab/process.ts';
import { program } from '../../local-playground/lab/programs.ts';
import { CHART, environmentOf, run } from '../chart/helm.ts';
import { type PodPorts, podOf, podPorts, reference } from '../chart/pod.ts';
import { makeCertificate, StandIn } from '../publish/delegation/support/stand-in.ts';
import { gslbLite } from '../support/command.ts';
import { codeBlock } from '../support/manual.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';

const APP = reference('networking.k8s.io/v1', 'Ingress', 'app', 'default');
const DEPLOYMENT = reference('apps/v1', 'Deployment', 'gslb-lite');
const EXTERNAL_DNS = 'app.kubernetes.io/component=external-dns';

const block = (text: string) => codeBlock('recipes.md', text);

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

describeWith(['kube-apiserver', 'helm', 'kubectl', 'openssl'], 'the recipes, in a cluster', () => {
  const lab = new Lab();
  afterAll(() => lab.close());
  const inLab = (file: string) => join(lab.directory, file);
  let api: ApiServer;
  let ports: PodPorts;
  let pod: LabProcess;

  function shell(script: string, input = ''): Promise<string> {
    const env = { PATH: inLab('bin') + delimiter + process.env.PATH, HOME: lab.directory, KUBECONFIG: api.kubeconfig };
    return run('sh', ['-ec', script], { cwd: lab.directory, env, input });
  }

  /** The block's second command waits for pods, which need a kubelet. */
  function upgradeWith(values: string): Promise<string> {
    appendFileSync(inLab('gslb-values.yaml'), values);
    return shell(`${codeBlock('operations.md', 'rollout status').split('\n')[0]} --install`);
  }

  const namesOf = async (what: string) => (await shell(`kubectl get ${what} -o name`)).match(/(?<=\/).+/g) ?? [];

  beforeAll(async () => {
    api = await lab.apiServer({ name: 'eu', crds: [] });
    mkdirSync(inLab('bin'));
    for (const name of ['helm', 'kubectl']) symlinkSync(program(name), inLab(`bin/${name}`));
    symlinkSync(CLI, inLab('bin/gslb-lite'));
    symlinkSync(CHART, inLab('chart'));
    const stringData = { PEER_KEY: randomBytes(32).toString('hex') };
    await api.client.apply(
      { ...reference('v1', 'Secret', 'gslb-lite-peer-key'), stringData },
      ...application({ name: 'app', annotations: { strategy: 'roundRobin' }, addresses: ['127.0.1.1'] }),
    );
    await upgradeWith(codeBlock('getting-started.md', 'imageRepo:') + codeBlock('delegation.md', 'name: rfc2136 }'));
    const glue = { status: { loadBalancer: { ingress: [{ ip: '127.0.1.53' }] } } };
    await api.client.patch(reference('v1', 'Service', 'gslb-lite-dns'), glue, 'status');
    ports = await podPorts();
    pod = await podOf(lab, api, await api.client.get(DEPLOYMENT), ports, { SHUTDOWN_DELAY_SECONDS: '0' });
    await pod.start();
  });

  it('answer a challenge by hand', async () => {
    const challenge = block('kind: DNSEndpoint');
    const [{ dnsName, targets }] = parse(challenge).spec.endpoints;
    await shell('kubectl apply -f -', challenge);
    const texts = async () => (await dig(ports.dns, dnsName, { type: 'TXT' })).packet.answers.map(({ data }) => data);
    await eventually(async () => (await texts()).flat()).toEqual(targets);
  });

  it("get a GeoIP database: the downloader's files are the Secret's keys", async () => {
    for (const file of ['account-id.txt', 'license-key.txt']) writeFileSync(inLab(file), '42');
    await shell(codeBlock('chart.md', 'create secret generic maxmind'));
    await upgradeWith(codeBlock('chart.md', 'existingSecret: maxmind'));

    const { containers, initContainers, volumes } = (await api.client.get(DEPLOYMENT)).spec.template.spec;
    const { secretName } = volumes.find(({ name }) => name === 'geoip-secret').secret;
    const { data } = await api.client.get(reference('v1', 'Secret', secretName));
    const env = environmentOf(initContainers[0]);
    const files = [env.GEOIPUPDATE_ACCOUNT_ID_FILE, env.GEOIPUPDATE_LICENSE_KEY_FILE];
    expect(files.map((file) => basename(file))).toEqual(Object.keys(data));
    expect(environmentOf(containers[0]).GEOIP_DATABASE).toBe(`${env.GEOIPUPDATE_DB_DIR}/GeoLite2-City.mmdb`);
  });

  it('retire a cluster: the delegation goes while ExternalDNS stays, and then all but the orders', async () => {
    const annotations = async () => Object.keys((await api.client.get(APP)).metadata.annotations).sort();
    await shell('kubectl apply -f -', codeBlock('drain.md', 'kind: ConfigMap'));
    await eventually(annotations).toEqual(['k8gb.io/status', 'k8gb.io/strategy']);
    await eventually(() => namesOf('dnsendpoints -A')).toEqual(['app', 'challenge', expect.stringContaining('extdns')]);
    await eventually(() => namesOf('configmaps -n k8gb')).toEqual(['gslb-lite-drain', 'gslb-lite-state']);

    const [scale, remove] = block('--replicas=0').split('\n');
    await shell(scale);
    expect((await api.client.get(DEPLOYMENT)).spec.replicas).toBe(0);
    await pod.stop();
    await shell(remove);
    expect(await namesOf('dnsendpoints -A')).toEqual(['app', 'challenge']);
    const replicas = `kubectl -n k8gb get deployments -l ${EXTERNAL_DNS} -o jsonpath={.items[*].spec.replicas}`;
    expect(await shell(replicas)).toBe('1');

    await shell(block('uninstall gslb-lite'));
    expect(await namesOf('deployments,services,configmaps -n k8gb')).toEqual(['gslb-lite-drain']);
    expect([await namesOf('dnsendpoints -A'), await annotations()]).toEqual([['challenge'], ['k8gb.io/strategy']]);
  });

  it('retire a cluster from a stand-in for Infoblox', async () => {
    const lines = block('--infoblox-only').trim().split('\n');
    const exported = Object.fromEntries([...lines.join(' ').matchAll(/(\w+)=(\S+)/g)].map((match) => match.slice(1)));
    const grid = await StandIn.start(makeCertificate(lab.directory));
    const [eu, us] = ['eu', 'us'].map((tag) => ({ name: `gslb-ns-${tag}-cloud.example.com`, address: '127.0.1.53' }));
    grid.objects.create('zone_delegated', { fqdn: 'cloud.example.com', delegate_to: [eu, us] });
    const { code, stderr } = await gslbLite(lines.at(-1).split(' ').slice(1), { env: { ...exported, ...grid.env } });
    expect(code, stderr).toBe(0);
    expect(grid.entries()).toEqual([expect.stringContaining(us.name)]);
  });
});
