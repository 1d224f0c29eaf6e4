import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const FILE = 'build/test-counts.json';

/** Adds jest's counts to those of earlier runs, for .ci/run to print. A file that fails to load is one failure. */
export default class CountReporter {
  onRunComplete(_contexts, results) {
    const { passed = 0, failed = 0, skipped = 0 } = existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {};
    const counts = {
      passed: passed + results.numPassedTests,
      failed: failed + results.numFailedTests + results.numRuntimeErrorTestSuites,
      skipped: skipped + results.numPendingTests,
    };
    mkdirSync('build', { recursive: true });
    writeFileSync(FILE, JSON.stringify(counts));
  }
}
