import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { cacheFolder, fromCondaForge } from '../harness/binaries.ts';
import { onPath, start } from '../harness/processes.ts';
import { ROOT } from '../harness/user.ts';

const tools = path.join(cacheFolder('actionlint'), 'bin');
const isAtHand = existsSync(path.join(tools, 'actionlint')) || onPath('actionlint');
const canInstall = ['micromamba', 'mamba', 'conda'].some(onPath);

(isAtHand || canInstall ? test : test.skip)('the workflows pass actionlint (needs it, or micromamba)', async () => {
  // actionlint checks each script with shellcheck when it finds that.
  if (!isAtHand) await fromCondaForge('actionlint', ['actionlint', 'shellcheck']);
  const cwd = path.join(ROOT, '.github/workflows');
  const env = { PATH: [tools, process.env.PATH].join(path.delimiter) };
  expect(readdirSync(cwd)).toEqual(expect.arrayContaining(['ci.yaml', 'release.yaml']));
  expect(await start(['actionlint', ...readdirSync(cwd)], { cwd, env }).finished).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
});
