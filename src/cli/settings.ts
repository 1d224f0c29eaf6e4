import type { PlanOptions } from '../model/context.ts';
import { CommandError } from '../model/failure.ts';
import { parseDuration } from './arguments.ts';
import type { Flags } from './flags.ts';

export interface Settings {
  readonly options: PlanOptions;
  readonly timeout: number;
  readonly format?: 'json' | 'yaml';
  readonly yes: boolean;
  readonly isNamed: boolean;
}

export function formatOf({ output }: Flags): Settings['format'] {
  if (output === undefined || output === 'json' || output === 'yaml') return output;
  throw new CommandError(`-o takes json or yaml, not "${output}"`);
}

/** Checks the flags before anything connects. `isNamed`: the user has spelled out each target. */
export function settingsOf(flags: Flags, isNamed: boolean): Settings {
  const { cleanup, force = false, finalize = false, yes = false } = flags;
  if (cleanup !== undefined && cleanup !== 'run' && cleanup !== 'skip')
    throw new CommandError(`--cleanup takes run or skip, not "${cleanup}"`);
  const sweeping = (['force', 'finalize', 'cleanup'] as const).find((name) => flags[name]);
  if (sweeping && !isNamed)
    throw new CommandError(`--${sweeping} needs named targets`, 'Name each one that it should apply to.');
  const options: PlanOptions = {
    force,
    finalize,
    cleanup,
    keepVolumes: flags['keep-volumes'] ?? false,
    stuckAfter: parseDuration('stuck-after', flags['stuck-after'] ?? '30s'),
  };
  return { options, timeout: parseDuration('timeout', flags.timeout ?? '5m'), format: formatOf(flags), yes, isNamed };
}
