import { CommandError } from '../k8s/failure.ts';
import type { FlagName, Flags } from './flags.ts';

export interface Invocation {
  /** This command with --full. It is absent if the command has that flag already, or cannot take it. */
  readonly fullCommand?: string;
  /** The words after the command's name. */
  readonly words: readonly string[];
  readonly flags: Flags;
  /** `diff` when the command follows the word diff, or has --dry-run. */
  readonly mode: 'scan' | 'diff' | 'fix';
  /** Whether the user named each target. */
  readonly isNamed: boolean;
}

/** 0: nothing is stuck. 1: something is still stuck, or a step was not applied. 2: the command failed. */
export type ExitCode = 0 | 1 | 2;

export interface Command {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** The arguments, and any further lines for the command's help. */
  readonly usage: string;
  readonly summary: string;
  readonly examples: readonly string[];
  readonly flags: readonly FlagName[];
  /** It also takes the flags that read a dump or several clusters. */
  readonly diagnoses?: boolean;
  readonly supportsDiff?: boolean;
  /** Whether the flags name the targets. Otherwise only the words after the command do. */
  readonly namesTargets?: (flags: Flags) => boolean;
  readonly run: (invocation: Invocation) => ExitCode | Promise<ExitCode>;
}

export const changesNoDump = (what: string): CommandError =>
  new CommandError(
    `${what} cannot be used with --from, because a dump cannot be changed`,
    'Nothing was changed. To make a change, run the command on the cluster itself, without --from.',
  );
