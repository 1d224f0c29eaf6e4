// Each row is a command line that yargs alone reads differently from kubectl. src/cli/arguments.ts corrects it.
import { expect, test } from '@jest/globals';
import yargs, { type Argv } from 'yargs';
import { parserFor, withoutYes } from '../../src/cli/arguments.ts';
import { FLAGS } from '../../src/cli/flags.ts';

function read(createParser: () => Argv) {
  try {
    return createParser().options(FLAGS).strictOptions().parseSync();
  } catch {
    return 'refused';
  }
}

test.each<[string, object | 'refused']>([
  ['-ojson', { output: 'json' }],
  ['-ynprod', { yes: true, namespace: 'prod' }],
  ['--keep-volumes=1', { 'keep-volumes': true }],
  ['--keep-volumes=True', { 'keep-volumes': true }],
  ['--keep-volumes=yes', 'refused'],
  ['ns --yes false', { yes: true, _: ['ns', 'false'] }],
  ['ns --dry-run client', { 'dry-run': 'server', _: ['ns', 'client'] }],
  ['ns a --_=b', 'refused'],
  ['ns --context --yes', 'refused'],
])('%s means %j', (line, expected) => {
  const meaning = expected === 'refused' ? expected : expect.objectContaining(expected);
  expect(read(() => parserFor(line.split(' ')))).toEqual(meaning);
  expect(read(() => yargs(line.split(' ')).fail(false))).not.toEqual(meaning);
});

test.each([
  ['pods -A --yes', 'pods -A'],
  ['pods -y -n a', 'pods -n a'],
  ['pods --yes=1 -lapp=y', 'pods -lapp=y'],
  ['pods -Ay', 'pods --all-namespaces=true'],
])('"%s" without --yes is "%s"', (line, rest) => {
  expect(withoutYes(line.split(' ')).join(' ')).toBe(rest);
});
