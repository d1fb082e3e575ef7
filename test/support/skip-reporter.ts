import type { Reporter, TestModule } from 'vitest/node';

/** Ends a run with what was skipped or failed and why, where it cannot scroll away, and with a plain count. */
export default class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    const inState = (state: string) => tests.filter((test) => test.result().state === state);
    const [skipped, failed] = [inState('skipped'), inState('failed')];
    if (skipped.length > 0) {
      console.log('\nSKIPPED, so this run says nothing about:');
      for (const test of skipped) console.log(`  ${test.module.relativeModuleId}: ${test.fullName}`);
      console.log('docs/contributing.md says how to get what they need.\n');
    }
    // The tests behind a failed hook count as skipped, which would hide the cause.
    for (const module of modules) {
      for (const { message } of [module, ...module.children.allSuites()].flatMap((suite) => suite.errors())) {
        console.log(`FAILED outside a test: ${module.relativeModuleId}: ${message}`);
      }
    }
    for (const test of failed) {
      console.log(`FAILED: ${test.module.relativeModuleId}: ${test.fullName}: ${test.result().errors?.[0]?.message}`);
    }
    console.log(`${inState('passed').length} passed, ${failed.length} failed, ${skipped.length} skipped`);
    if (process.env.CI && skipped.some((test) => test.name !== 'needs UPSTREAM_FIXTURES')) {
      console.log('CI may skip only the tests that need UPSTREAM_FIXTURES.');
      process.exitCode = 1;
    }
  }
}
