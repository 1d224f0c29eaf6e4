import { readCopy, readHistory, readRun, RUNNING } from '../../journal/history.ts';
import type { Findings } from '../../model/cause.ts';
import type { Context } from '../../model/context.ts';
import { CommandError } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { sameCluster } from '../../model/report.ts';
import { undo as undoRule } from '../../rules/undo.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive } from '../drive.ts';
import { settingsOf } from '../settings.ts';

export const undo: Command = {
  name: 'undo',
  usage: 'undo [RUN]',
  summary: 'Put back what can be put back of a run',
  examples: ['undo', 'undo 20261225-101502 --dry-run'],
  flags: ['yes', 'dry-run', 'force', 'timeout', 'output'],
  async run({ words, flags, isDiff }) {
    if (words.length > 1) throw new CommandError('undo takes one run at most');
    const settings = settingsOf(flags, words.length > 0);
    const named = words[0] === undefined ? undefined : readRun(words[0]);
    const connection = connect(flags, ['undo', ...words].join(' '));
    const here = await connection.session.cluster();
    const past =
      named ??
      readHistory().runs.findLast(
        ({ cluster, command, entries }) =>
          sameCluster(cluster, here) !== false &&
          !/^undo\b/.test(command) &&
          entries.some(({ isRestore }) => !isRestore),
      );
    if (past && sameCluster(past.cluster, here) === undefined)
      throw new CommandError(
        `cannot tell whether run ${past.run} was on this cluster, since namespace/kube-system cannot be read`,
        'Nothing was changed. Try again, with the rights that the run had.',
      );
    if (past && !sameCluster(past.cluster, here)) {
      throw new CommandError(
        `run ${past.run} was on another cluster, ${past.cluster.server} (context ${past.cluster.context})`,
        'Nothing was changed. Choose its cluster with --context.',
      );
    }
    if (past?.outcome === RUNNING)
      throw new CommandError(
        `run ${past.run} is still going`,
        'Wait for it, or interrupt it: it puts its temporary changes back by itself.',
      );
    const rule = (look: Look, context: Context): Findings =>
      past ? undoRule(look, context, past, readCopy) : { traces: [], notices: [] };
    const allClear = past
      ? `Run ${past.run} (${past.command}) has left nothing that can be put back.`
      : 'No run has changed this cluster from this machine.';
    return drive(connection, settings, { mode: isDiff ? 'diff' : 'fix', job: { first: rule, again: rule }, allClear });
  },
};
