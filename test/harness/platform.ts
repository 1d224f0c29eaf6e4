import { test } from '@jest/globals';

/** A test that runs a shell or a shell script. */
export const testExceptOnWindows = process.platform === 'win32' ? test.skip : test;
