// What every benchmark shares: taking figures, and printing them beside their targets.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Lab } from '../local-playground/lab/lab.ts';
import { REPOSITORY } from '../local-playground/lab/programs.ts';

export type Target = { readonly atMost: number } | { readonly atLeast: number };

/** Linux counts CPU time for user space in hundredths of a second. */
const TICKS_PER_SECOND = 100;

export function report(what: string, figure: number, unit: string, target?: Target): void {
  const show = (value: number) => `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`.trim();
  const met = target && ('atMost' in target ? figure <= target.atMost : figure >= target.atLeast);
  const bound = target && ('atMost' in target ? `at most ${show(target.atMost)}` : `at least ${show(target.atLeast)}`);
  console.log(`${what.padEnd(76)}${show(figure).padStart(12)}${bound ? `  ${bound}: ${met ? 'met' : 'MISSED'}` : ''}`);
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)] ?? Number.NaN;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** User and system time of all the process's threads. */
export function cpuSeconds(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** Each living thread's CPU seconds, by its id. They are counted in nanoseconds, so a short round will do. */
export function threadSeconds(pid: number): Map<string, number> {
  const read = (thread: string) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  return new Map(readdirSync(`/proc/${pid}/task`).map((thread) => [thread, read(thread) / 1e9]));
}

export const sum = (values: Iterable<number>) => [...values].reduce((total, value) => total + value, 0);

/** `VmRSS` is resident now, and `VmHWM` the most that ever was. A megabyte is a million bytes. */
export function megabytes(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const [, kibibytes] = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return (Number(kibibytes) * 1024) / 1e6;
}

export async function inLab<T>(measure: (lab: Lab) => Promise<T>): Promise<T> {
  const lab = new Lab();
  return measure(lab).finally(() => lab.close());
}

/** Runs the benchmark at that URL in a network namespace of its own. */
export function runIsolated(url: string): void {
  const command = [process.execPath, ...process.execArgv, '--eval', `import('${url}').then(({ run }) => run())`];
  const { status } = spawnSync(join(REPOSITORY, 'local-playground/lab/isolated.sh'), command, { stdio: 'inherit' });
  if (status !== 0) throw new Error(`${url} failed`);
}

/** Calls `work` for each item, so many at once. */
export async function eachOf<Item>(items: Iterable<Item>, atOnce: number, work: (item: Item) => Promise<unknown>) {
  const queue = [...items].values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}

export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, at) => from + at);
}
