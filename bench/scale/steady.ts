// What is measured at every size.
import { setTimeout } from 'node:timers/promises';
import { apiWrites } from '../api-writes.ts';
import { cpuSeconds, megabytes, percentile, range } from '../figures.ts';
import { type Pair, roll, timeChange, untilWritten } from './pair.ts';

const FAILURES = 300;
const IDLE_SECONDS = 40;

export type Steady = Awaited<ReturnType<typeof measureSteady>>;

export async function measureSteady(pair: Pair) {
  const { eu, us, routes } = pair;
  const { controller } = eu;
  const firstPeakMb = megabytes(controller.pid, 'VmHWM');

  const beforeRestart = await apiWrites([eu, us]);
  const startMs = await roll(eu);
  const restartWrites = (await apiWrites([eu, us])) - beforeRestart;

  const failures: number[] = [];
  for (const round of range(0, FAILURES)) {
    const tenant = (round * 7919) % routes;
    const { sliceMs, answerMs } = await timeChange(pair, tenant, false);
    failures.push(Math.max(sliceMs, answerMs));
    await timeChange(pair, tenant, true);
    await setTimeout(30);
  }
  await untilWritten(eu, us);

  // V8 compacts its heap once after a busy time, which is not the cost of being idle.
  await setTimeout(30_000);
  const [writes, cpu] = [await apiWrites([eu, us]), cpuSeconds(controller.pid)];
  await setTimeout(IDLE_SECONDS * 1000);
  return {
    routes,
    startMs,
    restartWrites,
    medianMs: percentile(failures, 0.5),
    p99Ms: percentile(failures, 0.99),
    idlePercent: ((cpuSeconds(controller.pid) - cpu) / IDLE_SECONDS) * 100,
    idleWrites: (await apiWrites([eu, us])) - writes,
    idleMb: megabytes(controller.pid, 'VmRSS'),
    peakMb: Math.max(firstPeakMb, megabytes(controller.pid, 'VmHWM')),
  };
}
