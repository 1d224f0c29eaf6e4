import { CommandError } from '../../k8s/failure.ts';
import type { Command } from '../command.ts';
import { SOURCE_FLAGS, type FlagName } from '../flags.ts';
import { apply } from './apply.ts';
import { completion } from './completion.ts';
import { remove } from './delete.ts';
import { dump } from './dump.ts';
import { helm } from './helm.ts';
import { history } from './history.ts';
import { ns } from './ns.ts';
import { object } from './object.ts';
import { orphans } from './orphans.ts';
import { pods } from './pods.ts';
import { scan } from './scan.ts';
import { undo } from './undo.ts';
import { version } from './version.ts';

export const NAMED_COMMANDS = [scan, ns, pods, helm, orphans, remove, dump, apply, history, undo, completion, version];
export const COMMANDS = [...NAMED_COMMANDS, object];

/** A word that is not the name of a command is a type, so it selects `TYPE NAME`. */
export const commandNamed = (word: string = ''): Command =>
  NAMED_COMMANDS.find(({ name, aliases }) => name === word || aliases?.includes(word)) ?? object;

export function requireDiffSupport({ name, supportsDiff }: Command): void {
  if (!supportsDiff) throw new CommandError(`diff cannot be used with ${name}`, 'See: kubectl unstick diff --help');
}

export const flagsOf = ({ flags, diagnoses }: Command): FlagName[] => [
  ...flags,
  ...(diagnoses ? ([...SOURCE_FLAGS, 'full'] as const) : []),
];
