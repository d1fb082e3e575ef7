import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { ZONE } from '../../local-playground/lab/objects.ts';
import { program } from '../../local-playground/lab/programs.ts';
import { adminAt } from '../../src/cli/admin-client.ts';
import { describeWith } from '../support/requires.ts';

const PATIENCE_MS = 240_000;

describe('--server', () => {
  it.each(['', 'ftp://127.0.0.1', 'http://', 'http://user:password@127.0.0.1'])('refuses "%s"', (server) => {
    expect(() => adminAt(server)).toThrow(/^--server takes/);
  });

  it('says when something else answers there', async () => {
    const other = createServer((_request, response) => response.end('<html>'));
    await once(other.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void other.close());
    const admin = adminAt(` http://127.0.0.1:${(other.address() as AddressInfo).port}/ `);
    await expect(admin.get('hosts')).rejects.toThrow('is it METRICS_ADDRESS?');
  });
});

describeWith(['kube-apiserver', 'root', 'unshare', 'ip'], "through the API server's service proxy", () => {
  let gave: Record<string, { code: number; stdout: string; stderr: string }>;
  beforeAll(async () => {
    const script = fileURLToPath(new URL('through-proxy.ts', import.meta.url));
    const args = ['--net', process.execPath, '--import', 'tsx', script];
    gave = JSON.parse((await promisify(execFile)(program('unshare'), args, { timeout: PATIENCE_MS })).stdout);
  }, 2 * PATIENCE_MS);

  it.each([
    ['permitted', 'works for somebody with rights in one namespace only', 0, /app\.cloud\.example\.com +Healthy/],
    ['notServed', "keeps the controller's reason for a 404", 1, /Not served \(NoRoute\).*Did you mean app\./],
    ['notInstalled', 'says when no Service has the labels', 1, /no Service in .* has the labels/],
    ['noReplica', 'says what to do when no replica runs', 1, /Service k8gb\/status.*port-forward/],
    ['onlyStarting', 'gives no list from a replica that is starting', 1, /^gslb-lite: this replica is still syncing/],
    ['forbidden', 'names the right that is missing', 1, /You need "get" on services\/proxy in k8gb/],
    ['twice', 'does not guess between two installations', 2, /default\/status, k8gb\/status.*--controller-namespace/],
    ['chosen', 'takes the one that is named', 0, /Seen from eu/],
  ])('%s: %s', (name, _, code, pattern) => {
    expect(gave[name].stdout + gave[name].stderr).toMatch(pattern);
    expect(gave[name].code).toBe(code);
  });

  it('asks again when it draws the replica that is starting', () => {
    expect(gave.mixed).toEqual(expect.arrayContaining([2]));
    expect(gave.mixed).not.toContain(0);
    // Twelve unlucky draws in a row happen once in 4,096 requests.
    expect(gave.mixed).toSatisfy((totals: number[]) => totals.length >= 18);
  });

  it('carries a wildcard name and parameters unharmed', () => {
    expect(JSON.parse(gave.wildcard.stdout)).toMatchObject({
      host: `*.app.${ZONE}`,
      without: { answer: { clusters: ['za'] } },
    });
  });

  it("leaves the page's links relative", () => {
    expect(gave.page).toContain('src="main.js"');
  });
});
