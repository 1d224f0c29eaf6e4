import type { Options } from 'yargs';
import type { Command } from './command.ts';
import { CONNECTION_FLAGS, FLAGS, type FlagName } from './flags.ts';

const DIFF = { usage: 'diff [any command that plans]', summary: 'Show the plan as JSON patches; changes nothing' };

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
  "kubectl's connection flags go after `unstick`; `kubectl unstick options` lists",
  'them. Exit codes: 0 nothing is stuck, 1 something still is, 2 the command failed.',
];

export function overview(commands: readonly Command[]): string {
  const rows = [
    ...commands.filter(({ plans, name }) => plans || name === 'scan'),
    DIFF,
    ...commands.filter(({ plans, name }) => !plans && name !== 'scan'),
  ];
  return [
    'Tells you why something in Kubernetes is stuck, and fixes it safely.',
    '',
    'Usage: kubectl unstick [COMMAND] [FLAGS]     (alone: scan)',
    ...table(rows.map(({ usage, summary }) => [usage, summary])),
    ...examples(['diff ns rook-ceph', 'ns rook-ceph', 'ns --help']),
    ...FOOT,
  ].join('\n');
}

export function helpFor({ usage, summary, flags, examples: lines }: Command, isDiff: boolean): string {
  const prefix = isDiff ? 'diff ' : '';
  const shown = flags.filter((name) => !isDiff || !['yes', 'dry-run', 'timeout'].includes(name));
  const samples = isDiff ? lines.map((line) => prefix + line.replace(' --yes', '')) : lines;
  return [
    `${isDiff ? DIFF.summary : summary}.`,
    '',
    `Usage: kubectl unstick ${prefix}${usage}`,
    ...(shown.length > 0 ? flagTable(shown) : []),
    ...examples(samples),
    ...FOOT,
  ].join('\n');
}

export const connectionHelp = (): string =>
  [
    "kubectl's connection flags, which every command takes:",
    ...flagTable(Object.keys(CONNECTION_FLAGS) as FlagName[]),
  ].join('\n');
