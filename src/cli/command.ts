import type { FlagName, Flags } from './flags.ts';

export interface Invocation {
  /** The words after the command's name. */
  readonly words: readonly string[];
  readonly flags: Flags;
  /** Under `diff`, or with --dry-run. */
  readonly isDiff: boolean;
}

/** 0: nothing is stuck, or no longer. 1: something is, or is still to do. 2: the command failed. */
export type ExitCode = 0 | 1 | 2;

export interface Command {
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly usage: string;
  readonly summary: string;
  /** More lines for its own help. */
  readonly details?: readonly string[];
  readonly examples: readonly string[];
  readonly flags: readonly FlagName[];
  /** Whether it also stands after `diff`. */
  readonly plans?: boolean;
  readonly run: (invocation: Invocation) => Promise<ExitCode>;
}
