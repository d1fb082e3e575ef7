import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.ts';

/**
 * These replace timers, variables or other globals, or register something for good, so each gets a process of its own.
 * The rest leave nothing behind, and a worker loads the modules once for all of them.
 */
const APART = [
  'test/dns/{client/*,server/transport/*,server/threads,server/steering/steer,server/dnssec/signer}.test.ts',
  'test/kube/{api/access,api/api-server,manifests/files,manifests/read-errors}.test.ts',
  'test/{runtime/*,snapshot/keeper,strategies/registry,publish/delegation/name-servers}.test.ts',
];
/** Their peers give up within seconds, so a starved controller would look dead. They run last, two at a time. */
const TIMED = ['test/e2e/{faults,state}.test.ts'];
const LIMITS = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // More than CI's two cores, because the tests of real processes spend much of their time waiting.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...LIMITS,
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...APART, ...TIMED],
          isolate: false,
        },
      },
      { test: { ...LIMITS, name: 'apart', include: APART } },
      { test: { ...LIMITS, name: 'timed', include: TIMED, maxWorkers: 2, sequence: { groupOrder: 1 } } },
    ],
  },
});
