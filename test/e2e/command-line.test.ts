// These tests need no cluster.
import {
  appendFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { start } from '../harness/processes.ts';
import { expectGolden } from '../harness/suite.ts';
import { BINARY, ROOT } from '../harness/user.ts';

const home = mkdtempSync(path.join(tmpdir(), 'unstick-home-'));
afterAll(() => rmSync(home, { recursive: true }));

const run = (line: string, env = {}) => start([BINARY, ...line.split(' ')], { env: { HOME: home, ...env } }).finished;

test('the binary runs with no PATH, and ignores NODE_OPTIONS', async () => {
  const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8'));
  expect(await run('version', { NODE_OPTIONS: '--require /nonexistent' })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`v${version}`),
  });
});

test.each([
  ['ns a --dry-run=none', /--dry-run takes client or server/],
  ['ns a --dry-run=false --yes', /--dry-run takes client or server/],
  ['ns a --dry-run= --yes', /--dry-run takes client or server/],
  ['ns a --no-dry-run', /unknown flag/],
  ['ns a --dryrun --yes', /Did you mean --dry-run/],
  ['ns a --constructor', /unknown flag --constructor/],
  ['ns a --_=b', /unknown flag --_/],
  ['ns a --yes -- --dry-run', /not the name of an object/],
  ['ns a --context --dry-run', /--context needs a value/],
  ['ns a --yes=perhaps', /--yes takes true or false/],
  ['ns a --context -- b', /--context needs a value/],
  ['ns a --get-yargs-completions', /unknown flag/],
  ['diff ns a --selector b', /--selector cannot be used with ns/],
  ['pvc a --all', /--all cannot be used with TYPE NAME/],
  ['ns help', /found no kubeconfig/],
  ['--filename - delete', /standard input contains no objects/],
  ['-- scan a', /scan takes no names/],
  ['ns --all --force', /--force needs named targets/],
  ['ns --all --finalize', /--finalize needs named targets/],
  ['diff --cleanup run', /--cleanup needs named targets/],
  ['orphans --force', /--force needs named targets/],
  ['ns a --all', /not both/],
  ['ns', /name a namespace/],
  ['ns ../a', /not the name of an object/],
  ['ns a --cleanup maybe', /--cleanup cannot be "maybe".*"run", "skip"/],
  ['ns a --timeout 5', /takes a duration/],
  ['ns a -owide', /--output cannot be "wide".*"json", "yaml"/],
  ['scan --yes', /--yes cannot be used with scan/],
  ['histroy', /Did you mean "history"/],
  ['pvc/a b', /TYPE\/NAME/],
  ['diff history', /diff cannot be used with history/],
  ['apply /nonexistent.json', /cannot be read/],
  ['history 20200101-000000', /there is no run/],
  ['ns a', /found no kubeconfig.*\nPass --kubeconfig/],
])('%s fails and says why', async (line, why) => {
  const { code, stdout, stderr } = await run(line);
  expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(why) });
  expect(stderr.trimEnd().split('\n').length).toBeLessThanOrEqual(2);
});

(process.platform === 'linux' ? test : test.skip)('output that cannot be written is an error', async () => {
  expect(await start(['/bin/sh', '-c', `${BINARY} version -o json >/dev/full`]).finished).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot write to standard output: ENOSPC'),
  });
});

describe('the journal', () => {
  function sample(name: string) {
    const env = { XDG_STATE_HOME: path.join(home, name) };
    const root = path.join(env.XDG_STATE_HOME, 'kubectl-unstick');
    cpSync(`${ROOT}/test/formats/journal-v1`, root, { recursive: true });
    const [id] = readdirSync(root);
    return { env, id, root, file: path.join(root, id, 'journal.jsonl') };
  }

  test('every entry of a format 1 journal is read', async () => {
    const { env, id, root } = sample('whole');
    expectGolden('history.txt', (await run(`history ${id}`, env)).stdout.replaceAll(root, 'JOURNAL'));
    const [past] = JSON.parse((await run('history -o json', env)).stdout).runs;
    expect(past).toMatchObject({ outcome: 'fixed', damagedLines: 0 });
    expect(past.entries.map(({ change }: any) => change.op)).toEqual([
      'exempt',
      'nudge',
      'remove-finalizer',
      'unexempt',
    ]);
  });

  test('an unfinished line is reported, and the other lines are read', async () => {
    const { env, id, file } = sample('unfinished');
    appendFileSync(file, '{"type":"intent","n":9,"summ');
    expect(await run(`history ${id}`, env)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/1 line of its journal could not be read[^]*configmap\/held/),
    });
  });

  test("a killed run's damaged journal is pruned only if the user names the run", async () => {
    const { env, id, root, file } = sample('damaged');
    const [start] = readFileSync(file, 'utf8').split('\n');
    writeFileSync(file, `${start}\n{"type":"intent","n":1,"summ\n`);
    utimesSync(file, 0, 0);
    expect([(await run('history --prune', env)).stdout, readdirSync(root)]).toEqual([
      expect.stringContaining(`Kept ${id}`),
      [id],
    ]);
    await run(`history ${id} --prune`, env);
    expect(readdirSync(root)).toEqual([]);
  });

  test('a journal in a newer format is reported, and is never pruned', async () => {
    const { env, root, file } = sample('newer');
    writeFileSync(file, readFileSync(file, 'utf8').replace('"formatVersion":1', '"formatVersion":2'));
    expect(await run('history --prune', env)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('newer release'),
    });
    expect(readdirSync(root)).toHaveLength(1);
  });
});
