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
/**
 * The suite is bound by CPU, and starts a thousand short-lived programs. By default a quarter of their time goes on
 * optimising code that will not run for long, or on Go's collector and idle threads. Hot code is still optimised.
 */
const LATER_JIT = process.versions.node.startsWith('20.')
  ? '--interrupt-budget=2000000'
  : '--invocation-count-for-turbofan=30000';
const COMMON = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  execArgv: [LATER_JIT],
  env: { LAB_NODE_FLAG: LATER_JIT, GOGC: '300', GOMAXPROCS: '1' },
};

export default defineConfig({
  test: {
    // More than CI's two cores, because the tests of real processes spend much of their time waiting.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...COMMON,
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...APART, ...TIMED],
          isolate: false,
        },
      },
      { test: { ...COMMON, name: 'apart', include: APART } },
      { test: { ...COMMON, name: 'timed', include: TIMED, maxWorkers: 2, sequence: { groupOrder: 1 } } },
    ],
  },
});
