import process from 'node:process';

const project = (name) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
  extensionsToTreatAsEsm: ['.ts', '.yaml'],
  transform: { '\\.(ts|yaml)$': '<rootDir>/test/harness/transform.js' },
  modulePathIgnorePatterns: ['<rootDir>/build/'],
});

export default {
  projects: [
    project('unit'),
    {
      ...project('e2e'),
      globalSetup: '<rootDir>/test/harness/global-setup.js',
      globalTeardown: '<rootDir>/test/harness/global-teardown.js',
    },
  ],
  reporters: ['default', '<rootDir>/test/harness/count-reporter.js'],
  testSequencer: '<rootDir>/test/harness/sequencer.js',
  // An end-to-end file spends most of its time waiting for its cluster.
  maxWorkers: Number(process.env.UNSTICK_TEST_WORKERS) || 3,
  maxConcurrency: 6,
  testTimeout: 240_000,
  // A worker with nothing left open can still need more than jest's 500 ms to free its heap on a busy machine.
  workerGracefulExitTimeout: 10_000,
};
