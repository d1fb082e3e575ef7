import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { posix } from 'node:path';

/** How many cores' worth of time the process can get. Node 20 counts the cores and ignores a container's CPU limit. */
export function usableCores(): number {
  return Math.min(availableParallelism(), cpuLimit());
}

/** The tightest quota, in cores, of the process's cgroup and those above it, in either version. Infinity for none. */
export function cpuLimit(root = '/'): number {
  const read = (...path: string[]) => textOf(posix.join(root, ...path));
  let limit = Number.POSITIVE_INFINITY;
  for (const [, controllers = '', group = ''] of read('proc/self/cgroup').matchAll(/^\d+:([^:\n]*):(\/.*)$/gm)) {
    if (controllers !== '' && !controllers.split(',').includes('cpu')) continue;
    // A container may be told its path on the host, yet have its own group mounted as the top one.
    const steps = group.split('/');
    for (let depth = 1; depth <= steps.length; depth++) {
      const folder = posix.join('sys/fs/cgroup', controllers, ...steps.slice(0, depth));
      const [quota, period] = controllers
        ? [read(folder, 'cpu.cfs_quota_us'), read(folder, 'cpu.cfs_period_us')]
        : read(folder, 'cpu.max').split(' ');
      // No limit is written as `max`, or as -1.
      const cores = Number(quota) / Number(period);
      if (cores > 0) limit = Math.min(limit, cores);
    }
  }
  return limit;
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
