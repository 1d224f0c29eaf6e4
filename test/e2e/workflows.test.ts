import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { optionalTool } from '../harness/binaries.ts';
import { start } from '../harness/processes.ts';
import { ROOT } from '../harness/user.ts';

// actionlint checks each script with shellcheck if shellcheck is on the PATH.
const actionlint = optionalTool('actionlint', ['actionlint', 'shellcheck']);

(actionlint ? test : test.skip)('the workflows pass actionlint (needs actionlint or micromamba)', async () => {
  const cwd = path.join(ROOT, '.github/workflows');
  const env = { PATH: [await actionlint!(), process.env.PATH].join(path.delimiter) };
  expect(readdirSync(cwd)).toEqual(expect.arrayContaining(['ci.yaml', 'release.yaml']));
  expect(await start(['actionlint', ...readdirSync(cwd)], { cwd, env }).finished).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
});
