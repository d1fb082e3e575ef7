import type { Clock } from '../model/time.ts';

const { timeOrigin } = performance;
const ZERO: [number, number] = [0, 0];

/** The same in every thread, and it runs on while the process is stopped. */
export function monotonicMs(): number {
  // Once inlined this allocates nothing. On Node 20 the bare `hrtime()`, `hrtime.bigint` and `performance.now` all do.
  const time = process.hrtime(ZERO);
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
