import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../../src/kube/api/client.ts';
import { readKubeconfig } from '../../../src/kube/api/kubeconfig.ts';

const folder = mkdtempSync(join(tmpdir(), 'gslb-kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string): string {
  writeFileSync(join(folder, name), content, { mode: 0o700 });
  return join(folder, name);
}

function config(name: string, { user = {}, cluster = {}, context = {} } = {}): string {
  return stringify({
    'current-context': name,
    clusters: [{ name, cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
  });
}

const base64 = (text: string) => Buffer.from(text).toString('base64');

it.each([
  ['a token with a line end', { user: { token: 'abc\n' } }, { headers: { Authorization: 'Bearer abc' } }],
  ['a token file beside it', { user: { tokenFile: 'token' } }, { tokenFile: join(folder, 'token') }],
  [
    'a name and a password',
    { user: { username: 'jo', password: 'pw' } },
    { headers: { Authorization: `Basic ${base64('jo:pw')}` } },
  ],
  [
    "an auth provider's token",
    { user: { 'auth-provider': { name: 'gcp', config: { 'access-token': 'abc' } } } },
    { headers: { Authorization: 'Bearer abc' } },
  ],
  ['an insecure cluster', { cluster: { 'insecure-skip-tls-verify': true } }, { tls: { rejectUnauthorized: false } }],
  [
    'a CA file beside it',
    { cluster: { 'certificate-authority': 'client.crt' } },
    { tls: { ca: 'CERT', rejectUnauthorized: undefined } },
  ],
  ['impersonation', { user: { as: 'jo' } }, { headers: { 'Impersonate-User': 'jo' } }],
  [
    'a client certificate',
    { user: { 'client-certificate': 'client.crt', 'client-key-data': base64('KEY') } },
    { tls: { cert: 'CERT', key: 'KEY' } },
  ],
  [
    'a server name and a proxy',
    { cluster: { 'tls-server-name': 'api', 'proxy-url': 'socks5://127.0.0.1:2' } },
    { tls: { servername: 'api' }, proxyUrl: 'socks5://127.0.0.1:2' },
  ],
  ['a namespace', { context: { namespace: 'shop' } }, { namespace: 'shop' }],
  ['no namespace', {}, { namespace: 'default', tls: { rejectUnauthorized: undefined } }],
])('reads %s', async (_, parts, expected) => {
  file('client.crt', 'CERT');
  expect(await readKubeconfig({ files: [file('config', config('a', parts))] })).toMatchObject(expected);
});

it('runs a plugin that lies beside the file, and tells it what kubectl would', async () => {
  const status = '{ token: JSON.parse(process.env.KUBERNETES_EXEC_INFO).apiVersion + process.env.EXTRA }';
  file('plugin', `#!${process.execPath}\nconsole.log(JSON.stringify({ status: ${status} }))`);
  const exec = { apiVersion: 'v1', command: './plugin', env: [{ name: 'EXTRA', value: '-x' }] };
  const { headers } = await readKubeconfig({ files: [file('config', config('a', { user: { exec } }))] });
  expect(headers).toEqual({ Authorization: 'Bearer v1-x' });
});

const shell = (script: string) => ({ command: 'sh', args: ['-c', script] });

it.each([
  [{ command: './none', installHint: 'See the wiki.' }, 'none is not installed: See the wiki.'],
  [shell('echo log in first >&2; exit 3'), 'ended with status 3: log in first'],
  [shell('echo hunter2'), /printed no ExecCredential with a token or a certificate$/],
  [{ ...shell('true'), interactiveMode: 'Always' }, 'must prompt (interactiveMode: Always)'],
])('says why the plugin %j gave nothing', async (exec, message) => {
  await expect(readKubeconfig({ files: [file('config', config('a', { user: { exec } }))] })).rejects.toThrow(message);
});

it("takes a plugin's client certificate", async () => {
  const exec = shell(`echo '{"status":{"clientCertificateData":"CERT","clientKeyData":"KEY"}}'`);
  const { tls } = await readKubeconfig({ files: [file('config', config('a', { user: { exec } }))] });
  expect(tls).toMatchObject({ cert: 'CERT', key: 'KEY' });
});

it('merges files as kubectl does: the first to set a value wins', async () => {
  const texts = ['', config('a', { user: { token: '1' } }), config('a', { user: { token: '2' } }), config('b')];
  const files = texts.map((text, index) => file(`part-${index}`, text));
  expect(await readKubeconfig({ files })).toMatchObject({ context: 'a', headers: { Authorization: 'Bearer 1' } });
  expect(await readKubeconfig({ files, context: 'b' })).toMatchObject({ context: 'b' });
});

it('names the contexts there are when the chosen one is not', async () => {
  const connecting = connect({ kubeconfig: file('config', config('a')), context: 'b' });
  await expect(connecting).rejects.toThrow('there is no context "b" (it has: a)');
});

it('names the line of broken YAML without quoting it', async () => {
  const error = await readKubeconfig({ files: [file('config', 'users:\n  token: hunter2: x\n')] }).catch(String);
  expect(error).toContain('line 2');
  expect(error).not.toContain('hunter2');
});

it('does not guess a server when the file is missing', async () => {
  await expect(connect({ kubeconfig: join(folder, 'none') })).rejects.toThrow('there is no kubeconfig at');
});
