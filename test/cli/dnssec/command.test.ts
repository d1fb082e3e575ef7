import { createPrivateKey } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { readKeyFolder } from '../../../src/dns/dnssec/folder.ts';
import { run } from '../../chart/helm.ts';
import { gslbLite } from '../../support/command.ts';
import { describeWith } from '../../support/requires.ts';

const ZONE = 'cloud.example.com';
const lab = new Lab();
afterAll(() => lab.close());

function folder(name) {
  const dir = join(lab.directory, name);
  return {
    dir,
    dnssec: (verb, ...args) => gslbLite(['dnssec', verb, '--zone', 'Cloud.Example.com.', '--dir', dir, ...args]),
  };
}

describeWith(['dnssec-keygen', 'dnssec-settime', 'dnssec-dsfromkey', 'dnssec-signzone'], 'dnssec, beside BIND', () => {
  it.each(['13', 'ecdsap384sha384', '15'])('makes keys of algorithm %s that BIND signs with', async (algorithm) => {
    const { dir, dnssec } = folder(`ours-${algorithm}`);
    const { stdout } = await dnssec('keygen', '--ksk', '--zsk', '--algorithm', algorithm, '--inactive', '+1y');
    const [ksk] = stdout.split('\n');
    expect(readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual(Array(4).fill(0o600));
    expect((await dnssec('ds')).stdout).toBe(await run('dnssec-dsfromkey', ['-2', `${ksk}.key`]));
    writeFileSync(join(dir, 'zone'), '$TTL 60\n@ SOA ns.example. a.example. 1 1 1 1 1\n@ NS ns.example.\n');
    // It verifies what it has signed.
    expect(await run('dnssec-signzone', ['-S', '-n1', '-o', ZONE, 'zone'], { cwd: dir })).toContain('zone.signed');
  });

  it.each([
    ['13', 'ec'],
    ['14', 'ec'],
    ['15', 'ed25519'],
  ])("reads BIND's keys of algorithm %s, with their times", async (algorithm, type) => {
    const { dir, dnssec } = folder(`theirs-${algorithm}`);
    mkdirSync(dir);
    const name = (await run('dnssec-keygen', ['-K', dir, '-a', algorithm, '-f', 'KSK', '-L', '600', ZONE])).trim();
    await run('dnssec-settime', ['-K', dir, '-I', '20900101', '-D', '20900201', '-P', 'sync', '20890101', name]);
    const [key] = (await readKeyFolder(dir)).keys;
    const times = { inactive: Date.UTC(2090, 0), delete: Date.UTC(2090, 1), syncPublish: Date.UTC(2089, 0) };
    expect(key).toMatchObject({ ttl: 600, times });
    const der = { key: Buffer.from(key.privateKey, 'base64'), format: 'der', type: 'pkcs8' };
    expect(createPrivateKey(der).asymmetricKeyType).toBe(type);
    expect((await dnssec('ds')).stdout).toBe(await run('dnssec-dsfromkey', ['-2', join(dir, `${name}.key`)]));
  });

  it('names the algorithm of an RSA key', async () => {
    const { dir, dnssec } = folder('rsa');
    mkdirSync(dir);
    await run('dnssec-keygen', ['-K', dir, '-a', 'RSASHA256', '-b', '1024', ZONE]);
    expect(await dnssec('ds')).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('algorithm, 8,') });
  });

  it('rolls a key, with times that BIND reads', async () => {
    const { dnssec } = folder('roll');
    const old = (await dnssec('keygen')).stdout.trim();
    const before = readFileSync(`${old}.private`, 'utf8');
    const settime = (...args) => dnssec('settime', '--tag', old.slice(-5), ...args);
    const next = (await dnssec('keygen', '--activate', '+2 h', '--secret-names')).stdout.trim();
    expect([basename(next), readFileSync(`${old}.private`, 'utf8')]).toEqual([
      expect.stringMatching(/^[\w.-]+$/),
      before,
    ]);
    const { stdout, stderr } = await dnssec('ds');
    expect([stdout.match(/ IN DS /g).length, stderr]).toEqual([2, expect.stringContaining('does not sign yet')]);
    expect(await settime('--inactive', '2090-01-01T12:00Z')).toMatchObject({ code: 0, stderr: '' });
    // BIND prints it as a signed 32-bit number.
    const seconds = (Date.UTC(2090, 0, 1, 12) / 1000) | 0;
    expect(await run('dnssec-settime', ['-u', '-p', 'I', old])).toContain(String(seconds));
    expect((await settime('--inactive', 'now')).stderr).toContain('add a successor');
    await settime('--inactive', 'none');
    expect(readFileSync(`${old}.private`, 'utf8')).toBe(before);
  });
});

it.concurrent.each([
  [['--algorithm', 'RSASHA256'], '--algorithm takes one of 13'],
  [['--zone', '../x'], '--zone takes a DNS name'],
  [['--ttl', '0'], '--ttl takes'],
  [['--inactive', '30'], '--inactive takes now'],
  [['--activate', '+2d', '--delete', '+1d'], 'Delete time would come before its Activate'],
])('keygen refuses %j', async (args, message) => {
  expect(await folder('none').dnssec('keygen', ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
