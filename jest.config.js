import process from 'node:process';

export default {
  testMatch: ['<rootDir>/test/**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/test/harness/transform.js' },
  globalSetup: '<rootDir>/test/harness/global-setup.js',
  modulePathIgnorePatterns: ['<rootDir>/build/'],
  reporters: ['default', '<rootDir>/test/harness/count-reporter.js'],
  // Each end-to-end file has a cluster of its own, and spends most of its time waiting for it.
  maxWorkers: Number(process.env.UNSTICK_TEST_WORKERS) || 3,
  maxConcurrency: 4,
  testTimeout: 240_000,
};
