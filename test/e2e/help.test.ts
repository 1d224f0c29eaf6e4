import { expect, test } from '@jest/globals';
import { COMMANDS } from '../../src/cli/commands/index.ts';
import { start } from '../harness/processes.ts';
import { BINARY } from '../harness/user.ts';

const run = (line: string) => start([BINARY, ...line.split(' ')], { env: {} }).finished;
const wordFor = (name: string) => (name === '$0' ? 'pvc' : name);

const pages = [
  '--help',
  'diff --help',
  ...COMMANDS.flatMap(({ name, supportsDiff }) =>
    (supportsDiff ? ['', 'diff '] : ['']).map((prefix) => `${prefix}${wordFor(name)} --help`),
  ),
];

test.concurrent.each([...pages, 'options'])('%s fits 24 lines of 80 columns', async (line) => {
  const { code, stdout, stderr } = await run(line);
  const lines = stdout.trimEnd().split('\n');
  expect({ code, stderr, wide: lines.filter((each) => each.length > 80) }).toEqual({ code: 0, stderr: '', wide: [] });
  expect(lines.length).toBeLessThanOrEqual(24);
  expect(stdout).toMatch(line === 'options' ? /--context/ : /\nExamples:\n {2}kubectl unstick \S/);
});

test('the overview lists every command, and the help of a command lists all its flags', async () => {
  const { stdout } = await run('--help');
  for (const { name, summary, flags } of COMMANDS) {
    expect(stdout).toContain(name === '$0' ? 'TYPE NAME...' : summary);
    const help = await run(`help ${wordFor(name)}`);
    expect(help.stdout).toContain(summary);
    expect(flags.filter((flag) => !help.stdout.includes(`--${flag} `))).toEqual([]);
  }
});

test.each([
  ['compeltion', 'Did you mean "completion"?'],
  ['scan --contxt a', 'Did you mean --context?'],
  ['completion tcsh', 'bash, zsh, fish'],
])('%s gets a suggestion and exit 2', async (line, suggestion) => {
  expect(await run(line)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(suggestion) });
});

test('version prints the same line with and without the parser', async () => {
  expect(await run('version --client')).toEqual(await run('--version'));
});
