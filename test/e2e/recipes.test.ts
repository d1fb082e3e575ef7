// One fleet on manifests, taken through docs/recipes.md. The chart turns the pages' values into the controllers' settings.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { type Controller, type ControllerPorts, controllerPorts } from '../../local-playground/lab/controller.ts';
import { dig } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, ingress } from '../../local-playground/lab/objects.ts';
import { folderSites, optionsFor } from '../../local-playground/lab/site.ts';
import { environmentOf, render } from '../chart/helm.ts';
import { gslbLite } from '../support/command.ts';
import { codeBlock } from '../support/manual.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';
import { setReady } from './fleet-checks.ts';

const HOST = 'app.cloud.example.com';
const PEER_KEY = randomBytes(32).toString('hex');
const ANNOTATIONS = { strategy: 'failover', 'primary-geotag': 'eu', 'dns-ttl-seconds': '1' };

const block = (text: string) => codeBlock('recipes.md', text);

/** The records of one type in a block of zone-file lines. */
function recordsIn(lines: string, wanted: string) {
  return [...lines.matchAll(/^(\S+)\. +\d+ (\w+) +(\S+?)\.?$/gm)]
    .filter(([, , type]) => type === wanted)
    .map(([, name, , target]) => ({ name, target }));
}

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

describeWith(['helm'], 'the recipes', () => {
  const lab = new Lab();
  afterAll(() => lab.close());
  const sites = Object.fromEntries(folderSites(lab, ['eu', 'us', 'za']).map((site) => [site.tag, site]));
  const values = parse(codeBlock('getting-started.md', 'imageRepo:'));
  /** Two for each cluster: a new replica is ready before the old one stops. */
  const ports: Record<string, ControllerPorts[]> = {};
  /** The ready replica of each cluster that resolvers ask. */
  const serving = new Map<string, Controller>();

  function addValues(text: string): void {
    for (const [key, added] of Object.entries(parse(block(text)))) values[key] = { ...values[key], ...added };
  }

  /** As `helm upgrade --install`. Only addresses and the key's place differ from the Deployment's settings. */
  async function rollOut(tag: string): Promise<void> {
    const { pod } = await render({ ...values, k8gb: { ...values.k8gb, clusterGeoTag: tag } });
    const all = environmentOf(pod.containers[0]);
    const settings = Object.entries(all).filter(([name]) => /_ZONES?$|_GEO_TAGS?$/.test(name));
    const old = serving.get(tag);
    const replica = await lab.controller({
      tag,
      manifests: sites[tag].folder.path,
      ports: ports[tag].find((each) => each !== old?.ports),
      peers: Object.fromEntries(all.EXT_GSLB_CLUSTERS_GEO_TAGS.split(',').map((peer) => [peer, ports[peer]])),
      env: { DNS_ZONE: undefined, EDGE_DNS_ZONE: undefined, ...Object.fromEntries(settings), PEER_KEY },
    });
    serving.set(tag, replica);
    await old?.stop();
  }
  const upgrade = (tags = [...serving.keys()]) => Promise.all(tags.map(rollOut));

  const deploy = (tag: string, options = {}) =>
    sites[tag].objects.apply(
      ...application({ name: 'app', annotations: ANNOTATIONS, addresses: [sites[tag].address], ...options }),
    );

  /** A reply's data, with a cluster's tag for its address, or else its error code. */
  async function ask(server: Controller, name: string, type = 'A'): Promise<string> {
    const { rcode, packet } = await dig(server.ports.dns, name, { type });
    const data = packet.answers.flatMap(({ address, ns, domain, data }) => address ?? ns ?? domain ?? data);
    const named = data.map((datum) => Object.values(sites).find(({ address }) => address === datum)?.tag ?? datum);
    return rcode === 'NOERROR' ? named.sort().join() : rcode;
  }

  /** The distinct replies of all name servers. One that was taken out of service meanwhile may have given none. */
  async function replies(name: string, type = 'A'): Promise<string[]> {
    const all = [...serving.values()].map((server) =>
      ask(server, name, type).catch((error) => (serving.get(server.tag) === server ? String(error) : [])),
    );
    return [...new Set((await Promise.all(all)).flat())].sort();
  }

  /** Every reply that a client of the application gets while `steps` run. */
  async function repliesDuring(steps: () => Promise<unknown>): Promise<string[]> {
    const samples = [replies(HOST)];
    const timer = setInterval(() => samples.push(replies(HOST)), 50);
    await steps().finally(() => clearInterval(timer));
    return [...new Set((await Promise.all([...samples, replies(HOST)])).flat())].sort();
  }

  function expectPeers(tag: string, transports: Record<string, string>) {
    const peers = async () => (await serving.get(tag).json('/api/v1/peers')).items;
    const read = async () => Object.fromEntries((await peers()).map(({ tag, transport }) => [tag, transport]));
    return eventually(read).toEqual(transports);
  }

  /** The clusters give themselves the names that these lines delegate to, and each name has glue there. */
  async function expectDelegation(lines: string) {
    const servers = recordsIn(lines, 'NS');
    const names = servers.map(({ target }) => target).sort();
    expect(recordsIn(lines, 'A').map(({ name }) => name)).toEqual(names);
    expect(await replies(servers[0].name, 'NS')).toEqual([names.join()]);
  }

  beforeAll(async () => {
    for (const tag of Object.keys(sites)) ports[tag] = [await controllerPorts(), await controllerPorts()];
    await Promise.all(['eu', 'us'].map((tag) => deploy(tag)));
    await upgrade(['eu', 'us']);
  });

  it('add a zone', async () => {
    const host = 'app.cloud.example.org';
    expect(await replies(host)).toEqual(['REFUSED']);
    const during = await repliesDuring(async () => {
      addValues('loadBalancedZone: cloud.example.org');
      await upgrade();
      await expectDelegation(block('NS gslb-ns-eu-cloud.example.org'));
      await deploy('us', { name: 'second', hosts: [host] });
      await eventually(() => replies(host)).toEqual(['us']);
    });
    expect(during).toEqual(['eu']);
  });

  it('put a public name in front', async () => {
    const { metadata, spec } = parse(block('skip-hosts'));
    const [{ name, target }] = recordsIn(block('3600 CNAME'), 'CNAME');
    expect([target, name]).toEqual(spec.rules.map(({ host }) => host));
    const apply = (tag: string, added = {}) => {
      const annotations = { ...ANNOTATIONS, ...added };
      return sites[tag].objects.apply({
        ...ingress({ name: 'app', annotations, addresses: [sites[tag].address] }),
        spec,
      });
    };
    const metrics = () => serving.get('eu').text('/metrics');
    const during = await repliesDuring(async () => {
      await apply('eu');
      await eventually(metrics).toContain('HostOutsideZone');
      for (const tag of serving.keys()) await apply(tag, metadata.annotations);
      await eventually(metrics).not.toMatch(/^gslb_lite_route_problems\{/m);
    });
    expect(during).toEqual(['eu']);

    await setReady(sites.eu, 'app', false);
    await eventually(() => replies(target)).toEqual(['us']);
    await setReady(sites.eu, 'app', true);
    await eventually(() => replies(target)).toEqual(['eu']);
  });

  it('get certificates', async () => {
    const [{ name, target }] = recordsIn(block('30 CNAME'), 'CNAME');
    const challenge = parse(block('kind: DNSEndpoint'));
    const during = await repliesDuring(async () => {
      addValues('ACME_CHALLENGE_ZONE');
      await upgrade();
      expect(await replies(name, 'TXT')).toEqual([target]);
      await sites.us.objects.apply(challenge);
      await eventually(() => replies(name, 'TXT')).toEqual(['TOKEN']);
      await sites.us.objects.delete(challenge);
      await eventually(() => replies(name, 'TXT')).toEqual([target]);
    });
    expect(during).toEqual(['eu']);
  });

  it('add a cluster', async () => {
    const during = await repliesDuring(async () => {
      addValues('GeoTags: eu,us,za');
      await upgrade();
      await rollOut('za');
      await expectPeers('za', { eu: 'link', us: 'link' });
      await expectPeers('eu', { us: 'link', za: 'link' });
      await expectDelegation(codeBlock('getting-started.md', '30 NS') + block('gslb-ns-za'));
      await deploy('za');
      await eventually(() => ask(serving.get('za'), `localtargets-${HOST}`)).toBe('za');
    });
    expect(during).toEqual(['eu']);
  });

  it('retire a cluster', async () => {
    const eu = serving.get('eu');
    const drain = block('gslb-lite drain').replace('--context eu', '').trim().split(' ').slice(1);
    const whileDraining = await repliesDuring(async () => {
      const { code, stdout, stderr } = await gslbLite([...drain, ...optionsFor(sites.eu, eu)]);
      expect(code, stdout + stderr).toBe(0);
    });
    expect(whileDraining).toEqual(['eu', 'us']);

    const during = await repliesDuring(async () => {
      for (const tag of serving.keys()) await deploy(tag, { annotations: { ...ANNOTATIONS, 'primary-geotag': 'us' } });
      addValues('GeoTags: us,za');
      await upgrade(['us', 'za']);
      await expectPeers('eu', { us: 'poll', za: 'poll' });
    });
    expect(during).toEqual(['us']);

    // Until the parent's records have expired, eu is still asked, and must follow a failure.
    await setReady(sites.us, 'app', false);
    await eventually(() => replies(HOST)).toEqual(['za']);
    serving.delete('eu');
    expect(await repliesDuring(() => eu.stop())).toEqual(['za']);
    await expectPeers('us', { za: 'link' });
    expect(await replies('cloud.example.com', 'NS')).toEqual([expect.not.stringContaining('-eu-')]);
  });
});
