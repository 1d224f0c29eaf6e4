import type { Command } from '../command.ts';
import { apply } from './apply.ts';
import { completion } from './completion.ts';
import { remove } from './delete.ts';
import { history } from './history.ts';
import { ns } from './ns.ts';
import { object } from './object.ts';
import { orphans } from './orphans.ts';
import { pods } from './pods.ts';
import { scan } from './scan.ts';
import { undo } from './undo.ts';
import { version } from './version.ts';

export const COMMANDS: readonly Command[] = [
  scan,
  ns,
  object,
  pods,
  orphans,
  remove,
  apply,
  history,
  undo,
  completion,
  version,
];
