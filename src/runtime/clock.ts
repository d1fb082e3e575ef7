import type { Clock } from '../model/time.ts';

const { timeOrigin } = performance;

/** The same in every thread, and it runs on while the process is stopped. */
export function monotonicMs(): number {
  // Once optimized this allocates nothing, unlike `hrtime.bigint` and `performance.now`.
  const time = process.hrtime();
  return time[0] * 1000 + time[1] / 1e6;
}

export const systemClock: Clock = {
  now: () => timeOrigin + performance.now(),
  after(ms, callback) {
    if (ms <= 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};
