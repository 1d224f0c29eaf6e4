import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { journalFolder } from '../../../src/journal/format.ts';
import { runNames } from '../../../src/journal/history.ts';
import { mayHaveOpenChange } from '../../../src/journal/last-line.ts';
import { journalOf, runDiff, runFix, runUndo, useJournalFolder } from './runner.ts';
import { heldBucket, installOperator, named, OPERATOR } from './scenarios.ts';

useJournalFolder();

const file = () => path.join(journalFolder(), runNames()[0], 'journal.jsonl');

/** Scales an operator up, and then makes the journal as long as that of a run with many writes. */
async function longRun(isRevertRefused: boolean) {
  const api = heldBucket();
  installOperator(api, 0, 5000);
  const allow = api.intercept(({ isWrite, name }) =>
    isRevertRefused && isWrite && name === 'acme-operator' && api.get(OPERATOR).spec.replicas === 1
      ? { code: 403, message: 'forbidden' }
      : undefined,
  );
  await runFix(api, named('bucket', 'logs'), { cleanup: 'run' });
  allow();
  edit((text) => text.replace('\n', `\n${'{"type":"result","n":999,"status":"done"}\n'.repeat(2000)}`));
  return api;
}

const edit = (change: (text: string) => string) => writeFileSync(file(), change(readFileSync(file(), 'utf8')));
const asReleased = (text: string) => text.replace(/,"openChanges":\d+/, '');

describe('a long journal', () => {
  test('is not parsed if its run reverted every temporary change', async () => {
    await longRun(false);
    expect([journalOf(runNames()[0]).at(-1), mayHaveOpenChange(file())]).toEqual([
      { type: 'end', outcome: 'fixed', openChanges: 0 },
      false,
    ]);
  });

  test.each([
    ['today', String],
    ['v0.1.0', asReleased],
  ])('of %s is parsed until its open change is reverted', async (_, change) => {
    const api = await longRun(true);
    edit(change);
    expect(mayHaveOpenChange(file())).toBe(true);
    expect((await runDiff(api, named('configmap', 'no-such'))).codes).toEqual(['detour-left-behind']);
    await runUndo(api);
    expect([api.get(OPERATOR).spec.replicas, mayHaveOpenChange(file())]).toEqual([0, false]);
  });

  test.each<[string, (text: string) => string, boolean]>([
    ['of v0.1.0 without temporary changes', (text) => asReleased(text).replace(/^.*"wayBack".*\n/gm, ''), false],
    ['of a killed run', (text) => text.replace(/^.*"end".*\n/m, ''), true],
    ['of a killed run that a later one ended', (text) => text.replace('"fixed"', '"killed"'), true],
    ['with a cut last line', (text) => text.slice(0, -3), true],
    [
      'of a newer format',
      (text) =>
        asReleased(text)
          .replace(/^.*"wayBack".*\n/gm, '')
          .replace('"formatVersion":1', '"formatVersion":2'),
      true,
    ],
  ])('%s', async (_, change, isParsed) => {
    await longRun(false);
    edit(change);
    expect(mayHaveOpenChange(file())).toBe(isParsed);
  });
});
