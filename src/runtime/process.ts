// All that changes the process as a whole. Only `run` may: a program that embeds the controller keeps its own ways.

import { readdirSync, readlinkSync } from 'node:fs';
import { getPriority, setPriority } from 'node:os';
import { basename } from 'node:path';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { isMainThread } from 'node:worker_threads';
import { BURST_POLL_MS } from '../core/reconciler/bursts.ts';

/** Of each half of the young generation. It grows by doubling, so it usually stops at 8 MB. */
const ENOUGH_YOUNG_BYTES = 6 * 2 ** 20;
/** Of the way to the limit. At the limit itself, V8 would collect in one long pause. */
const NEARLY_FULL_PERCENT = 95;

/**
 * Left alone on a machine with room, V8 grows the old generation to four times what is live, and the young to 48 MB, or
 * on Node 24 to 192 MB. The peak memory in bench/scale/sweep.ts needs this. Starting a thread undoes it in part.
 */
export function keepHeapSmall(): void {
  // Less would interrupt a change to every host with full collections. More would take 10,000 routes past 250 MB.
  setFlagsFromString('--heap-growing-percent=20');
  setFlagsFromString('--semi-space-growth-factor=1');
  // Sharing so small a job costs more than it saves, and on a busy node leaves this thread waiting for the others.
  setFlagsFromString('--no-parallel-scavenge');
}

/**
 * V8 shrinks the young generation of an idle process. Unable to grow back, it would slow the drain in
 * bench/scale/bursts.ts. Its limit can only be set on Node's command line, so growth is turned on and off.
 */
export function letYoungHeapGrow(): void {
  let growing = false;
  new PerformanceObserver(() => {
    const wanted = youngBytes() < ENOUGH_YOUNG_BYTES;
    if (wanted !== growing) setFlagsFromString(`--semi-space-growth-factor=${wanted ? 2 : 1}`);
    growing = wanted;
  }).observe({ entryTypes: ['gc'] });
}

/**
 * V8 starts a full collection well before the old generation's limit, so most changes to every host would set one off.
 * That would free little, since the earlier states are still to be logged. While `isBusy`, no thread starts one until it is
 * nearly at its limit. Gives a function to call whenever `isBusy` may have become true. The `orders` benchmark needs this.
 */
export function postponeCollections(isBusy: () => boolean): () => void {
  let watch: NodeJS.Timeout | undefined;
  function resume(): void {
    if (isBusy()) return;
    setFlagsFromString('--incremental-marking-hard-trigger=0');
    clearInterval(watch);
    watch = undefined;
  }
  return () => {
    if (watch || !isBusy()) return;
    setFlagsFromString(`--incremental-marking-hard-trigger=${NEARLY_FULL_PERCENT}`);
    watch = setInterval(resume, BURST_POLL_MS).unref();
  };
}

function youngBytes(): number {
  const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
  return young ? young.space_used_size + young.space_available_size : 0;
}

const BACKGROUND_NICER_BY = 10;
/** This leaves the main thread a quarter of a core that both want, so a flood of queries cannot stop it. */
const MAIN_NICER_BY = 5;
const NICEST = 19;

/**
 * Gives a function that makes the process's present background threads give way to this thread and the main one. While
 * the reconciler is busy, V8's four collector threads are too, and an equal share of a scarce core leaves queries waiting
 * behind all of them. The latency in bench/dns-churn.ts needs this.
 */
export function backgroundDemotion(): () => void {
  let threads: number[] = [];
  tryOnLinux(() => {
    const own = Number(basename(readlinkSync('/proc/thread-self')));
    const all = readdirSync('/proc/self/task').map(Number);
    threads = all.filter((thread) => thread !== own && thread !== process.pid);
  });
  return () => renice(BACKGROUND_NICER_BY, threads.splice(0));
}

/** Makes the main thread give way to a responder that is already running. bench/dns-churn.ts needs this too. */
export function demoteMainThread(): void {
  renice(MAIN_NICER_BY, [process.pid]);
}

/** Sets threads that much nicer than the caller. */
function renice(by: number, threads: readonly number[]): void {
  for (const thread of threads) tryOnLinux(() => setPriority(thread, Math.min(getPriority() + by, NICEST)));
}

/** Only Linux has a priority for each thread. */
function tryOnLinux(action: () => void): void {
  if (process.platform !== 'linux') return;
  try {
    action();
  } catch {
    // There is no /proc, a thread has ended, or a sandbox forbids the call. Only latency under load suffers.
  }
}

/** Node writes them to stderr, and waits if that is a stopped terminal. */
export function redirectWarnings(warn: (message: string) => void): void {
  process.removeAllListeners('warning').on('warning', (warning) => warn(String(warning)));
}

/** Ends the whole process from any thread, whatever the others are doing. */
export async function killProcess(): Promise<void> {
  process.kill(process.pid, 'SIGKILL');
  // The first process of a container is immune to its own signals, and only its main thread can make it exit.
  if (isMainThread) process.exit(1);
  // The inspector interrupts a loop, though not a system call. It opens no port for this.
  const session = new (await import('node:inspector')).Session();
  session.connectToMainThread();
  session.post('Runtime.evaluate', { expression: 'process.reallyExit(1)' });
}
