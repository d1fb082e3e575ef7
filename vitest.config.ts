import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.ts';

/** Tests of the pure core. They leave nothing behind, so a worker loads the modules once for all of them. */
const CORE = ['test/{model,mappers,strategies,core,peers/core}/**/*.test.ts', 'test/architecture.test.ts'];
/** These lie among them, but start programs or register strategies. */
const IMPURE = ['test/mappers/real-crds.test.ts', 'test/strategies/registry.test.ts'];
/** Their peers give up within seconds, so a starved controller would look dead. They run last, two at a time. */
const TIMED = ['test/e2e/{faults,state}.test.ts'];
const LIMITS = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // More than CI's two cores, because the tests of real processes spend much of their time waiting.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...LIMITS, name: 'alone', include: ['test/**/*.test.ts'], exclude: [...CORE, ...TIMED] } },
      { test: { ...LIMITS, name: 'beside-core', include: IMPURE } },
      { test: { ...LIMITS, name: 'core', include: CORE, exclude: IMPURE, isolate: false } },
      { test: { ...LIMITS, name: 'timed', include: TIMED, maxWorkers: 2, sequence: { groupOrder: 1 } } },
    ],
  },
});
