import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { REPOSITORY } from '../../local-playground/lab/programs.ts';
import { MAX_SNAPSHOT_BYTES, SnapshotFile } from '../../src/snapshot/file.ts';

const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'b' }, data: { note: 'é\n' } };
const line = JSON.stringify(object);
let directory: string;
let file: SnapshotFile;

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'gslb-snapshot-'));
  file = new SnapshotFile(directory, 'eu');
});
afterEach(() => rmSync(directory, { recursive: true }));

it('gives back what was written, to its owner alone', async () => {
  expect(await file.read()).toBeUndefined();
  await file.write(1000, [line, line]);
  expect(await file.read()).toEqual({ at: 1000, objects: [object, object] });
  expect(statSync(file.path).mode & 0o777).toBe(0o600);
});

it.each([
  ['is empty', () => '', /it is damaged/],
  ['is cut short', (text) => text.slice(0, -70), /it is damaged/],
  ['has a changed letter', (text) => text.replace('note', 'nose'), /it is damaged/],
  ['has a changed time', (text) => text.replace('1970', '2970'), /it is damaged/],
  ['is of a later format', () => '{"format":2}\nanything', /a later release wrote it, in format 2/],
])('refuses one that %s, and keeps it', async (_, spoil, why) => {
  await file.write(1000, [line]);
  const spoilt = spoil(readFileSync(file.path, 'utf8'));
  writeFileSync(file.path, spoilt);
  await expect(file.read()).rejects.toThrow(why);
  await file.write(2000, [line]);
  await file.write(3000, [line]);
  const aside = readdirSync(directory).filter((name) => name !== 'snapshot');
  expect(aside.map((name) => readFileSync(join(directory, name), 'utf8'))).toEqual([spoilt]);
  expect((await file.read()).at).toBe(3000);
});

it("refuses another cluster's", async () => {
  await new SnapshotFile(directory, 'us').write(1000, [line]);
  await expect(file.read()).rejects.toThrow(/belongs to the cluster "us"/);
});

it('neither writes nor reads one over the limit', async () => {
  await file.write(1000, [line]);
  await expect(file.write(2000, ['x'.repeat(MAX_SNAPSHOT_BYTES)])).rejects.toThrow(/larger than 128 MiB/);
  expect([(await file.read()).at, readdirSync(directory)]).toEqual([1000, ['snapshot']]);
  truncateSync(file.path, MAX_SNAPSHOT_BYTES + 1);
  await expect(file.read()).rejects.toThrow(/larger than 128 MiB/);
});

it('loses nothing to kill -9 during a write', async () => {
  const writer = `
    import { SnapshotFile } from '${pathToFileURL(join(REPOSITORY, 'dist/snapshot/file.js'))}';
    const [directory, line, first] = process.argv.slice(1);
    const file = new SnapshotFile(directory, 'eu');
    for (let at = Number(first); ; at++) {
      await file.write(at, Array(2000).fill(line));
      console.log(at);
    }`;
  const hasDraft = () => readdirSync(directory).some((name) => name.includes('draft'));
  let at = 0;
  for (let round = 0, caught = 0; caught < 10; round++) {
    const child = spawn(process.execPath, ['--input-type=module', '-e', writer, directory, line, `${at + 1}`]);
    let confirmed = '';
    child.stdout.on('data', (chunk) => (confirmed += chunk));
    await once(child.stdout, 'data');
    // On a busy machine a timer would miss most writes.
    for (const end = Date.now() + 1000; !hasDraft() && Date.now() < end; );
    if (round % 3 === 2) await setImmediate();
    child.kill('SIGKILL');
    await once(child, 'close');
    if (hasDraft()) caught++;
    const snapshot = await file.read();
    at = snapshot.at;
    expect(at).toBeGreaterThanOrEqual(Number(confirmed.trim().split('\n').at(-1)));
    expect(snapshot.objects).toHaveLength(2000);
  }
  await file.write(at, [line]);
  expect(readdirSync(directory)).toEqual(['snapshot']);
});
