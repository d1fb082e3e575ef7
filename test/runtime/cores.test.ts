import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { cpuLimit } from '../../src/runtime/cores.ts';

const V1 = '3:cpuset:/\n2:cpu,cpuacct:/pods/a\n0::/';
const quota = (value: string) => ({
  'cpu,cpuacct/cpu.cfs_quota_us': value,
  'cpu,cpuacct/cpu.cfs_period_us': '100000',
});

it.each([
  ['version 2', '0::/', { 'cpu.max': '250000 100000' }, 2.5],
  ['version 2 with no limit', '0::/', { 'cpu.max': 'max 100000' }, Infinity],
  ['a tighter parent', '0::/pod/app', { 'pod/cpu.max': '50000 100000', 'pod/app/cpu.max': '400000 100000' }, 0.5],
  ['version 1, mounted at the container’s own group', V1, quota('300000'), 3],
  ['version 1 with no limit', V1, quota('-1'), Infinity],
  ['a system with no cgroups', '', {}, Infinity],
])('reads the CPU limit of %s', (_, groups, files, cores) => {
  const root = mkdtempSync(join(tmpdir(), 'cgroup-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  function save(path: string, text: string) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  }
  save('proc/self/cgroup', groups);
  for (const [path, text] of Object.entries<string>(files)) save(join('sys/fs/cgroup', path), text);
  expect(cpuLimit(root)).toBe(cores);
});
