import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Reader } from 'maxmind';
import { pack } from 'tar-stream';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CLI } from '../../local-playground/lab/controller.ts';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { downloadDatabase } from '../../src/cli/fetch-geoip/download.ts';
import { buildMmdb } from '../dns/support/mmdb.ts';
import { describeWith } from '../support/requires.ts';
import { environmentOf, notes, render, STATE_MOUNT, STATE_VOLUME, template } from './helm.ts';

const KEY = 'k3y-of-ours';
const [OLD, NEW] = ['EU', 'NA'].map((code) => buildMmdb({ '127.0.0.0/8': { continent: { code } } }));
const LOGIN = `Basic ${Buffer.from(`42:${KEY}`).toString('base64')}`;
const eventually = (read) => expect.poll(read, { timeout: 30_000 });

async function tarGz(files) {
  const archive = pack();
  for (const [name, bytes] of Object.entries(files)) archive.entry({ name }, bytes);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

const lab = new Lab();
let reply;
let host;
const source = createServer((request, response) => reply(response, request));
const serve = (bytes) => (response) => response.end(bytes);
const failing = (status) => (response) => response.writeHead(status).end(KEY);

beforeAll(async () => {
  await once(source.listen(0, '127.0.0.1'), 'listening');
  host = `127.0.0.1:${source.address().port}`;
});
afterAll(async () => {
  await lab.close();
  source.close().closeAllConnections();
});

async function downloadOverOld(url = `http://42:${KEY}@${host}/db?key=${KEY}`) {
  const file = join(mkdtempSync(join(lab.directory, 'download-')), 'geoip.mmdb');
  writeFileSync(file, OLD);
  const { signal } = new AbortController();
  const error = await downloadDatabase({ url, file, maxMegabytes: 1, signal }).catch(({ message }) => message);
  expect(readdirSync(dirname(file))).toEqual(['geoip.mmdb']);
  return { error, kept: readFileSync(file) };
}

it.each([
  ['plain', () => NEW],
  ['gzip', () => gzipSync(NEW)],
  ['tar.gz', () => tarGz({ 'City_1/LICENSE.txt': 'text', 'City_1/._City.mmdb': 'x', 'City_1/City.mmdb': NEW })],
])('downloads a database with a login, through a redirect: %s', async (_, body) => {
  const bytes = await body();
  reply = (response, { url, headers }) => {
    if (url === '/moved') response.end(bytes);
    else response.writeHead(headers.authorization === LOGIN ? 302 : 401, { location: '/moved' }).end();
  };
  expect(await downloadOverOld()).toEqual({ error: undefined, kept: NEW });
});

it.each([
  ['a refusal', () => failing(401), /answered with status 401/],
  ['a web page', () => serve('<html>'), /not in MaxMind format/],
  ['nothing', () => serve(''), /incomplete/],
  ['a cut file', () => serve(NEW.subarray(0, -10)), /./],
  ['a cut gzip', () => serve(gzipSync(NEW).subarray(0, -4)), /unexpected end/],
  ['a cut connection', () => (response) => response.write(NEW, () => response.destroy()), /request to .* failed/],
  ['a bad redirect', () => (response) => response.writeHead(302, { location: `http://[${KEY}` }).end(), /failed/],
  ['too much', () => serve(Buffer.alloc(2 ** 21)), /larger than 1 MiB/],
  ['too much once unpacked', () => serve(gzipSync(Buffer.alloc(2 ** 21))), /larger than 1 MiB/],
  ['an archive with none', async () => serve(await tarGz({ 'a.csv': 'x' })), /holds 0 .mmdb/],
  ['an archive with two', async () => serve(await tarGz({ 'a.mmdb': NEW, 'b.mmdb': NEW })), /holds 2 .mmdb/],
])('keeps the good database, and the key to itself, when the source gives %s', async (_, handler, cause) => {
  reply = await handler();
  const { error, kept } = await downloadOverOld();
  expect([error, error.includes(KEY), kept]).toEqual([expect.stringMatching(cause), false, OLD]);
});

it('does not quote a URL that it cannot read', async () => {
  expect((await downloadOverOld(`${host}/?key=${KEY}`)).error).toBe('the URL is not one http or https URL');
});

/** The downloading containers as local processes, with their volumes as folders. */
async function podWith(values, secret, programs = {}) {
  const { pod, one } = await render(values);
  const root = mkdtempSync(join(lab.directory, 'pod-'));
  const local = (text) => text.replace(/\/(var\/lib\/geoip|etc\/gslb-lite|etc\/coredns)/g, `${root}$&`);
  const binaries = Object.entries(one('ConfigMap', 'gslb-lite-coredns')?.binaryData ?? {});
  const volumes = {
    geoip: [],
    'geoip-secret': Object.entries(secret),
    corefile: binaries.map(([name, text]) => [name, Buffer.from(text, 'base64')]),
  };
  for (const [name, script] of Object.entries(programs)) writeFileSync(join(root, name), script, { mode: 0o755 });

  const processOf = ({ name, command, args = [], env = [], volumeMounts }) => {
    for (const { name: volume, mountPath } of volumeMounts) {
      mkdirSync(local(mountPath), { recursive: true });
      for (const [key, bytes] of volumes[volume]) writeFileSync(join(local(mountPath), key), bytes);
    }
    const [program, ...rest] = [...(command ?? [process.execPath, CLI]), ...args];
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, local(value)]));
    const PATH = `${root}:${process.env.PATH}`;
    return lab.own(new LabProcess({ name, command: program, args: rest.map(local), env: { ...variables, PATH } }));
  };
  const [first, refresh] = [pod.initContainers.at(-1), pod.containers.at(-1)].map(processOf);
  const initialize = async () => {
    await first.start();
    return (await first.exited).code;
  };
  return { pod, one, local, first, refresh, initialize };
}

const pluginPath = (one) => /geodatafilepath (.*)/.exec(one('ConfigMap', 'gslb-lite-coredns').data.Corefile)?.[1];
const placeOf = (bytes) => new Reader(bytes).get('127.0.0.1');

describeWith(['helm'], "the chart's GeoIP database", () => {
  const K8S_CRD = { dns: { server: 'k8s_crd' } };
  const QUICK = { refreshHours: 0.0001, firstDownloadSeconds: 1 };

  it('does not hold a pod back while its source hangs, and then reaches the running responder', async () => {
    const geoip = { ...QUICK, download: { existingSecret: 'geo' } };
    const secret = { GEOIP_URL: `http://${host}/db?key=${KEY}\n` };
    const { pod, local, first, refresh, initialize } = await podWith({ geoip }, secret);
    reply = () => {};
    expect([await initialize(), first.output]).toEqual([0, expect.stringContaining('took over 1 s')]);

    const GEOIP_DATABASE = local(environmentOf(pod.containers[0]).GEOIP_DATABASE);
    const folder = lab.folder('objects');
    const name = 'app.cloud.example.com';
    const annotations = { strategy: 'geoip' };
    await folder.apply(...application({ name: 'app', hosts: [name], addresses: ['127.0.1.1'], annotations }));
    const eu = await lab.controller({ tag: 'eu', manifests: folder.path, env: { GEOIP_DATABASE } });
    expect(await addressesOf(eu.ports.dns, name)).toEqual(['127.0.1.1']);
    const loads = () => eu.output.split('loaded the geoip database').length - 1;

    reply = failing(503);
    await refresh.start();
    await eventually(() => refresh.output).toContain('status 503');
    for (const database of [OLD, NEW]) {
      const before = loads();
      reply = (response) => {
        reply = failing(503);
        response.end(gzipSync(database));
      };
      await eventually(loads).toBe(before + 1);
      expect(readFileSync(GEOIP_DATABASE)).toEqual(database);
    }
    await refresh.stop();
    expect([(await refresh.exited).code, (first.output + refresh.output).includes(KEY)]).toEqual([0, false]);
  });

  it('is empty for k8s_crd until a download succeeds, and is never emptied again', async () => {
    const geoip = { download: { url: `http://${host}/db` } };
    const { pod, one, local, refresh, initialize } = await podWith({ ...K8S_CRD, geoip }, {});
    const place = () => placeOf(readFileSync(local(pluginPath(one))));
    reply = failing(503);
    expect([await initialize(), place()]).toEqual([0, null]);
    reply = serve(NEW);
    await refresh.start();
    await eventually(place).toEqual({ continent: { code: 'NA' } });
    reply = failing(503);
    expect([await initialize(), place()]).toEqual([0, { continent: { code: 'NA' } }]);
    expect(pod.containers[1].volumeMounts).toContainEqual({
      name: 'geoip',
      mountPath: '/var/lib/geoip',
      readOnly: true,
    });
  });

  it('comes from a stand-in for geoipupdate, whose failures end no container', async () => {
    const standIn = `#!/bin/sh
      login="$(cat "$GEOIPUPDATE_ACCOUNT_ID_FILE"):$(cat "$GEOIPUPDATE_LICENSE_KEY_FILE")"
      url="http://$login@${host}/geoip/databases/$GEOIPUPDATE_EDITION_IDS/download"
      exec "${process.execPath}" "${CLI}" fetch-geoip --url="$url" "$GEOIPUPDATE_DB_DIR/$GEOIPUPDATE_EDITION_IDS.mmdb"`;
    const geoip = { ...QUICK, geoipupdate: { existingSecret: 'maxmind' } };
    const secret = { GEOIPUPDATE_ACCOUNT_ID: '42\n', GEOIPUPDATE_LICENSE_KEY: `${KEY}\n` };
    const { one, local, refresh, initialize } = await podWith({ ...K8S_CRD, geoip }, secret, { geoipupdate: standIn });
    const file = local(pluginPath(one));
    reply = () => {};
    expect([await initialize(), placeOf(readFileSync(file))]).toEqual([0, null]);

    for (const database of [OLD, NEW]) {
      const archive = await tarGz({ 'City_1/GeoLite2-City.mmdb': database });
      reply = (response, { headers }) => response.writeHead(headers.authorization === LOGIN ? 200 : 401).end(archive);
      if (!refresh.running) await refresh.start();
      await eventually(() => readFileSync(file)).toEqual(database);
    }
    reply = failing(401);
    await eventually(() => refresh.output).toContain('status 401');
    await refresh.stop();
    expect([(await refresh.exited).code, refresh.output.includes(KEY)]).toEqual([0, false]);
  });

  it('is an empty one for k8s_crd by default, but never hides one that the plugin may have', async () => {
    const { one } = await render(K8S_CRD);
    const empty = Buffer.from(one('ConfigMap', 'gslb-lite-coredns').binaryData['empty.mmdb'], 'base64');
    expect([pluginPath(one), placeOf(empty)]).toEqual(['/etc/coredns/empty.mmdb', null]);
    const mounted = { extraVolumeMounts: [{ name: 'geo', mountPath: '/geoip.mmdb', subPath: 'geoip.mmdb' }] };
    for (const coredns of [mounted, { image: { repository: 'example.com/our-coredns' } }]) {
      expect(pluginPath((await render({ ...K8S_CRD, coredns })).one)).toBeUndefined();
    }
    expect(await notes({ ...K8S_CRD, coredns: mounted })).toContain('WARNING: k8s_crd exits');
  });

  it('puts your containers around its own, which are confined as the controller is and alone see the Secret', async () => {
    const [before, beside] = ['before', 'beside'].map((name) => ({ name, image: 'example.com/tool:1' }));
    const geoip = { geoipupdate: { existingSecret: 'maxmind' } };
    const { pod } = await render({ geoip, initContainers: [before], extraContainers: [beside] });
    const [controller] = pod.containers;
    const confined = (name) => ({ name, securityContext: controller.securityContext, resources: { limits: {} } });
    expect(pod.initContainers).toMatchObject([before, confined('geoip-first')]);
    expect(pod.containers).toMatchObject([controller, confined('geoip-refresh'), beside]);
    expect(controller.volumeMounts).toEqual([
      { name: 'geoip', mountPath: '/var/lib/geoip', readOnly: true },
      STATE_MOUNT,
    ]);
    expect(environmentOf(controller).GEOIP_DATABASE).toBe('/var/lib/geoip/GeoLite2-City.mmdb');
    expect(pod.volumes).toEqual([
      { name: 'geoip', emptyDir: {} },
      { name: 'geoip-secret', secret: { secretName: 'maxmind' } },
      STATE_VOLUME,
    ]);
  });

  it.each([
    [{ download: { url: `https://example.com/db?key=${KEY}` } }, 'no login and no query'],
    [{ download: { url: `https://42:${KEY}@example.com/db` } }, 'no login and no query'],
    [{ download: { existingSecret: 'a' }, geoipupdate: { existingSecret: 'b' } }, 'set only one of'],
    [{ download: { existingSecret: 'a' }, volume: { configMap: { name: 'b' } } }, 'cannot be written'],
  ])('refuses %j', async (geoip, message) => {
    await expect(template({ geoip })).rejects.toThrow(message);
  });
});
