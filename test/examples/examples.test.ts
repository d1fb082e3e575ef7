import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { type Controller, controllerPorts } from '../../local-playground/lab/controller.ts';
import { readManifests } from '../../local-playground/lab/crds.ts';
import { addressesOf, dig } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, endpointSlice } from '../../local-playground/lab/objects.ts';
import { ParentZone } from '../../local-playground/lab/parent-zone.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { program } from '../../local-playground/lab/programs.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';

async function webServer(lab, address, port) {
  const server = createServer((_, response) => response.end()).listen(port, address);
  const stop = () => server.close().closeAllConnections();
  lab.defer(stop);
  await once(server, 'listening');
  return stop;
}

describe('the examples', () => {
  const lab = new Lab();
  const folder = lab.folder('eu');
  const answer = (name) => addressesOf(eu.ports.dns, `${name}.cloud.example.com`);
  const include = (name) => cpSync(join('examples', name), join(folder.path, name), { recursive: true });
  let eu: Controller;
  let parent: ParentZone;
  let probePort: number;

  // The site us is the example of plain machines, on a port that is free.
  beforeAll(async () => {
    parent = await ParentZone.start(await freePort());
    lab.defer(() => parent.close());
    probePort = await freePort();
    const site = lab.folder('us').path;
    const text = readFileSync('examples/plain-machines/manifests/blog.yaml', 'utf8');
    writeFileSync(join(site, 'blog.yaml'), text.replace(':8080/', `:${probePort}/`));
    const peers = { eu: await controllerPorts(), us: await controllerPorts() };
    const env = { RESOLVERS: `127.0.0.1:${parent.port}` };
    [eu] = await Promise.all([
      lab.controller({ tag: 'eu', manifests: folder.path, ports: peers.eu, peers, env }),
      lab.controller({ tag: 'us', manifests: site, ports: peers.us, peers }),
    ]);
  });
  afterAll(() => lab.close());

  it('pass plan', async () => {
    const result = await gslbLite(['plan', '-f', 'examples', '--dns-zone', 'cloud.example.com']);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^8 hosts, 0 errors/m) });
  });

  it("on a central Gateway give the Gateway's address once a pod is ready", async () => {
    include('central-gateway');
    await eventually(() => answer('shop')).toEqual([]);
    await folder.apply(endpointSlice({ name: 'web', namespace: 'shop' }));
    await eventually(() => answer('shop')).toEqual(['192.0.2.10']);
  });

  it('scaled to zero are served for as long as the interceptor is ready', async () => {
    const interceptor = { name: 'keda-add-ons-http-interceptor-proxy', namespace: 'keda' };
    include('central-gateway');
    include('scale-to-zero');
    await folder.apply(endpointSlice(interceptor));
    await eventually(() => answer('reports')).toEqual(['192.0.2.10']);
    await folder.apply(endpointSlice({ ...interceptor, ready: false }));
    await eventually(() => answer('reports')).toEqual([]);
  });

  it("behind an NLB follow the addresses of the load balancer's name", async () => {
    const [proxy] = readManifests('examples/tls-behind-nlb/proxy.yaml');
    // The stand-in resolver knows only example.com.
    const hostname = proxy.status.loadBalancer.ingress[0].hostname.replace(/net$/, 'com');
    const point = (targets) => parent.sync('cloud', [{ dnsName: hostname, recordType: 'A', recordTTL: 1, targets }]);
    point(['127.0.6.1', '127.0.6.2']);
    await folder.apply(
      { ...proxy, status: { loadBalancer: { ingress: [{ hostname }] } } },
      endpointSlice({ name: 'tls-proxy', namespace: 'edge' }),
    );
    await eventually(() => answer('proxy')).toEqual(['127.0.6.1', '127.0.6.2']);
    point(['127.0.6.3']);
    await eventually(() => answer('proxy')).toEqual(['127.0.6.3']);
  });

  it('of plain machines take over from a cluster, with the machines that pass their probe', async () => {
    const stopFirst = await webServer(lab, '127.0.9.1', probePort);
    await webServer(lab, '127.0.9.2', probePort);
    const blog = {
      name: 'blog',
      addresses: ['127.0.1.1'],
      annotations: { strategy: 'failover', 'primary-geotag': 'eu,us' },
    };
    await folder.apply(...application(blog));
    await eventually(() => answer('blog')).toEqual(['127.0.1.1']);
    await folder.apply(endpointSlice({ ...blog, ready: false }));
    await eventually(() => answer('blog')).toEqual(['127.0.9.1', '127.0.9.2']);
    stopFirst();
    await eventually(() => answer('blog')).toEqual(['127.0.9.2']);
  });

  describeWith(['helm'], 'of tenants', () => {
    it('serve the others while one load balancer is late, and send that tenant to the fallback', async () => {
      const rendered = execFileSync(program('helm'), ['template', 'examples/tenants'], { encoding: 'utf8' });
      const objects = parseAllDocuments(rendered).map((document) => document.toJS());
      const provide = (tenant, ip) => {
        const route = objects.find(({ kind, metadata }) => kind === 'Ingress' && metadata.namespace === tenant);
        return folder.apply({ ...route, status: { loadBalancer: { ingress: [{ ip }] } } });
      };
      await folder.apply(
        ...objects,
        ...['acme', 'globex', 'initech'].map((namespace) => endpointSlice({ name: 'portal', namespace })),
      );
      await provide('globex', '127.0.5.2');
      await provide('initech', '127.0.5.3');
      await eventually(() => Promise.all(['globex', 'initech'].map(answer))).toEqual([['127.0.5.2'], ['127.0.5.3']]);
      await eventually(async () => (await dig(eu.ports.dns, 'acme.cloud.example.com')).packet.answers).toMatchObject([
        { domain: 'maintenance.example.net' },
      ]);
      await provide('acme', '127.0.5.1');
      await eventually(() => answer('acme')).toEqual(['127.0.5.1']);
    });
  });
});
