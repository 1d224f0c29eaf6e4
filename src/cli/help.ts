import type { Options } from 'yargs';
import type { Command } from './command.ts';
import { CONNECTION_FLAGS, FLAGS, type FlagName } from './flags.ts';

const DIFF = { usage: 'diff [COMMAND]', summary: 'Show the plan as JSON patches; changes nothing' };

const table = (rows: readonly (readonly [string, string])[]): string[] => {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
};

function flagTable(names: readonly FlagName[]): string[] {
  return table(
    names.map((name) => {
      const { alias, describe = '' }: Options = FLAGS[name];
      return [name.length === 1 ? `-${name}` : `${alias ? `-${String(alias)},` : '   '} --${name}`, describe];
    }),
  );
}

const examples = (lines: readonly string[]): string[] => [
  '',
  'Examples:',
  ...lines.map((line) => `  kubectl unstick ${line}`),
];

const FOOT = [
  '',
  "kubectl's connection flags go after `unstick`. See: kubectl unstick options",
  'Exit codes: 0 nothing is stuck, 1 something still is, 2 the command failed.',
];

const SCREEN_LINES = 24;

/** Blank lines are the first to go when a command outgrows the screen. */
const fitted = (lines: readonly string[]): string =>
  (lines.length > SCREEN_LINES ? lines.filter(Boolean) : lines).join('\n');

/** A command's first form, without its flags. Its own help has the rest. */
const brief = (usage: string): string => usage.replace(/ (\||\[-|\[\w+\|).*/, '');

export function overview(commands: readonly Command[]): string {
  const rows = [
    ...commands.filter(({ plans, name }) => plans || name === 'scan'),
    DIFF,
    ...commands.filter(({ plans, name }) => !plans && name !== 'scan'),
  ];
  return fitted([
    'Tells you why something in Kubernetes is stuck, and fixes it safely.',
    '',
    'Usage: kubectl unstick [COMMAND] [FLAGS]     (alone: scan)',
    ...table(rows.map(({ usage, summary }) => [brief(usage), summary])),
    ...examples(['diff ns rook-ceph', 'ns rook-ceph', 'ns --help']),
    ...FOOT,
  ]);
}

export function helpFor({ usage, summary, details = [], flags, examples: lines }: Command, isDiff: boolean): string {
  const prefix = isDiff ? 'diff ' : '';
  const shown = flags.filter((name) => !isDiff || !['yes', 'dry-run', 'timeout'].includes(name));
  const samples = isDiff ? lines.map((line) => prefix + line.replace(' --yes', '')) : lines;
  return fitted([
    `${isDiff ? DIFF.summary : summary}.`,
    '',
    `Usage: kubectl unstick ${prefix}${usage}`,
    ...details.map((line) => `  ${line}`),
    ...(shown.length > 0 ? flagTable(shown) : []),
    ...examples(samples),
    ...FOOT,
  ]);
}

export const connectionHelp = (): string =>
  [
    "kubectl's connection flags, which every command takes:",
    ...flagTable(Object.keys(CONNECTION_FLAGS) as FlagName[]),
  ].join('\n');
