import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { dig } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import {
  application,
  endpointSlice,
  ingress,
  namespace as namespaceObject,
} from '../../local-playground/lab/objects.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { apiSites, folderSites } from '../../local-playground/lab/site.ts';
import { expectAnswer, hostOf } from '../e2e/fleet-checks.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { soon } from '../support/wait.ts';
import { captures, expectKept, fieldsOf, ofBoth, RELEASED } from './versions.ts';

const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu,us' };

/** Between them they bring out every optional field. Nothing listens on `closedPort`. */
const routesWith = (closedPort) => ({
  delayed: { ...FAILOVER, 'failback-delay-seconds': '3600', fallback: '127.0.9.1' },
  weighted: { strategy: 'roundRobin', weights: 'eu:1,us:2', 'no-such-key': 'true' },
  probed: { strategy: 'roundRobin', probe: `tcp:${closedPort}`, fallback: 'sorry.example.com' },
  located: { strategy: 'geoip' },
  spread: { strategy: 'roundRobin' },
});

const released = (path) => readFileSync(join(RELEASED.root, 'dist', path), 'utf8');

// Processes start slowly on a busy machine. Each wait has a shorter limit of its own.
vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

describeWith(['release', 'kube-apiserver'], "in the same state, today's code gives the release's", () => {
  const lab = new Lab();
  /** By version, whose name is also the namespace of its objects. */
  const fleets = {};
  let eu;

  /** Two clusters after a failover. `eu` delegates through ExternalDNS, and `us` fails to through Infoblox. */
  async function stage({ name: namespace, cli }, closedPort) {
    const us = { ...folderSites(lab, ['eu', 'us'])[1], folder: lab.folder(namespace) };
    await eu.objects.apply(namespaceObject(namespace));
    for (const [objects, address] of [
      [eu.objects, eu.address],
      [us.folder, us.address],
    ]) {
      for (const [name, annotations] of Object.entries(routesWith(closedPort)))
        await objects.apply(...application({ name, namespace, addresses: [address], annotations }));
    }
    const infoblox = {
      INFOBLOX_GRID_HOST: '127.0.0.1',
      INFOBLOX_WAPI_PORT: String(closedPort),
      INFOBLOX_WAPI_USERNAME: 'user',
      INFOBLOX_WAPI_PASSWORD: 'password',
    };
    const fleet = await Fleet.start(lab, [eu, us], {
      linked: true,
      cli: { eu: cli, us: cli },
      env: ({ tag, address }) => ({
        POD_NAMESPACE: namespace,
        WATCH_NAMESPACES: namespace,
        NAMESERVER_IPS: address,
        // No glue is found for za, which is a peer with an error.
        ...(tag === 'eu' ? { EXTDNS_ENABLED: 'true' } : { ...infoblox, EXT_GSLB_CLUSTERS_GEO_TAGS: 'eu,za' }),
      }),
    });
    const controller = fleet.controller('eu');
    const setReady = (ready) => eu.objects.apply(endpointSlice({ name: 'delayed', namespace, ready }));
    await setReady(false);
    await expectAnswer(fleet, 'delayed', ['us'], [controller]);
    await setReady(true);
    await soon(async () => {
      expect(await controller.json(`/api/v1/hosts/${hostOf('delayed')}`)).toHaveProperty('failbackAt');
      expect((await dig(controller.ports.dns, hostOf('probed'))).packet.answers).toHaveLength(1);
      expect((await controller.json('/api/v1/peers')).items[0].transport).toBe('link');
      expect((await controller.json('/api/v1/cluster')).zones[0].delegation).toHaveProperty('lastSuccessAt');
      expect((await fleet.controller('us').json('/api/v1/cluster')).zones[0].delegation).toHaveProperty('error');
    });
    fleets[namespace] = fleet;
  }

  beforeAll(async () => {
    [eu] = await apiSites(lab, ['eu']);
    const closedPort = await freePort();
    await ofBoth((version) => stage(version, closedPort));
  });
  afterAll(() => lab.close());

  async function get({ name }, path, tag = 'eu') {
    const response = await fetch(fleets[name].controller(tag).url + path);
    const type = response.headers.get('content-type').split(';')[0];
    return {
      head: `${response.status} ${type}`,
      body: await (type.endsWith('json') ? response.json() : response.text()),
    };
  }

  /** The release's refusals list what it has. */
  const listedBy = async (path) => /(?:has|takes) (.*)$/.exec((await get(RELEASED, path)).body.message)[1].split(', ');
  const apiPaths = async () => [
    ...(await listedBy('/api/v1/nothing')).map((route) => `/api/v1/${route}`),
    ...Object.keys(routesWith(0)).map((name) => `/api/v1/hosts/${hostOf(name)}`),
  ];

  it('HTTP routes and their parameters', async () => {
    const paths = ['/', ...captures(released('admin/server.js'), /path === '(.*?)'/g)];
    for (const path of await apiPaths()) {
      const parameters = (await listedBy(`${path}?nothing`)).filter((name) => name !== 'none');
      paths.push(path, ...parameters.map((name) => `${path}?${name}=`));
    }
    const facts = await ofBoth((version) =>
      Promise.all(paths.map(async (path) => `${path} ${(await get(version, path)).head}`)),
    );
    expectKept(facts, '/api/v1/hosts?state= 200 application/json');
    expect(facts[0]).toContain('/readyz 200 text/plain');
  });

  it('JSON fields in the API', async () => {
    const paths = [
      ...(await apiPaths()),
      '/api/v1/hosts?limit=1',
      `/api/v1/hosts/${hostOf('weighted')}?without=us&client=127.0.0.1`,
      `/api/v1/hosts/${hostOf('sprad')}`,
    ];
    // `via` needs a third cluster, and fleet.test.ts has it.
    const declared = captures(released('admin/api.d.ts'), /readonly (\w+)\??:/g).filter((field) => field !== 'via');
    await soon(async () => {
      const facts = await ofBoth(async (version) => {
        const replies = ['eu', 'us'].flatMap((tag) =>
          paths.map(async (path) => fieldsOf((await get(version, path, tag)).body, `${path} `)),
        );
        return (await Promise.all(replies)).flat();
      });
      expectKept([declared, captures(facts[0].join('\n'), /\.(\w+): /g)], 'failbackAt');
      expectKept(facts, '/api/v1/hosts .items[].answer.ttl: number');
    });
  });

  it('metrics, with their types and labels', async () => {
    await soon(async () => {
      const texts = await ofBoth(
        async (version) => (await get(version, '/metrics')).body + (await get(version, '/metrics', 'us')).body,
      );
      // Labels show only on a sample, so each of the release's families must have one here.
      const sampled = captures(texts[0], /^(\w+?)(?:_bucket)?[{ ]/gm);
      expectKept([captures(texts[0], /^# TYPE (\w+)/gm), sampled], 'gslb_lite_ready');
      expectKept(texts.map(seriesIn), 'gslb_lite_peer_state{peer}');
    });
  });

  it('fields in the status annotation', async () => {
    await soon(async () => {
      const facts = await ofBoth(async ({ name }) => {
        const routes = await eu.apiServer.client.list('networking.k8s.io/v1', 'Ingress', name);
        return routes.flatMap(({ metadata }) =>
          fieldsOf(JSON.parse(metadata.annotations['k8gb.io/status']), metadata.name),
        );
      });
      expectKept(facts, 'weighted.problems[].reason: string');
    });
  });

  it('events of status --watch', async () => {
    const watches = await ofBoth(({ name, cli }) => {
      const args = [cli, 'status', '--watch', '-o', 'json', '--server', fleets[name].controller('eu').url];
      return lab.own(new LabProcess({ name: 'status --watch', command: process.execPath, args })).start();
    });
    const fieldsIn = ({ output }) => captures(output, /^(\{.*)\n/gm).flatMap((line) => fieldsOf(JSON.parse(line)));
    await soon(() => expectKept(watches.map(fieldsIn), '.problem.reason: string'));
    await Promise.all(watches.map((watch) => watch.stop()));
  });

  // Last, because a drain changes the state.
  it('JSON fields and exit codes of every command', async () => {
    const gslb = {
      apiVersion: 'k8gb.io/v1beta1',
      kind: 'Gslb',
      metadata: { name: 'app' },
      spec: {
        strategy: { type: 'roundRobin', unheardOf: true },
        resourceRef: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: 'app' },
      },
    };
    const input = [gslb, ingress({ name: 'app', addresses: [] })].map((each) => JSON.stringify(each)).join('\n---\n');
    const facts = await ofBoth(async ({ name, cli }) => {
      const server = ['--server', fleets[name].controller('eu').url];
      const cluster = ['--kubeconfig', eu.apiServer.kubeconfig];
      const reading = [
        ['status', ...server],
        ['explain', hostOf('weighted'), '--without', 'us', '--client', '127.0.0.1', ...server],
        ['explain', hostOf('sprad'), ...server],
        ['doctor', ...server],
        ['plan', '-f', lab.folder(name).path],
        ['migrate', '-f', '-'],
        ['cleanup', '--dry-run', '--force', '--pod-namespace', name, '--watch-namespaces', name, ...cluster],
      ];
      async function factsOf(args) {
        const { code, stdout, stderr } = await gslbLite([...args, '-o', 'json'], { cli, input });
        expect(stdout, `${name} ${args[0]}: ${stderr}`).not.toBe('');
        return [`${args[0]} exits with ${code}`, ...fieldsOf(JSON.parse(stdout), args[0])];
      }
      const found = (await Promise.all(reading.map(factsOf))).flat();
      for (const verb of ['drain', 'undrain'])
        found.push(...(await factsOf([verb, 'ingress/spread', '-n', name, ...server, ...cluster])));
      return found;
    });
    const all = captures(released('cli/main.js'), /^ +(\w+): \{ summary/gm).filter((command) => command !== 'run');
    expectKept([all, captures(facts[0].join('\n'), /^(\w+) exits/gm)], 'cleanup');
    expectKept(facts, 'doctor.checks[].findings[].remedy: string');
  });
});

/** Each family with its type, and each series' name with each of its labels. */
function seriesIn(text: string): string[] {
  const samples = Array.from(text.matchAll(/^(\w+)(\{.*\})? /gm));
  return [
    ...captures(text, /^# TYPE (.*)/gm),
    ...samples.flatMap(([, name, labels = '']) => [
      name,
      ...captures(labels, /[{,](\w+)="/g).map((label) => `${name}{${label}}`),
    ]),
  ];
}
