import type { PastRun } from '../../findings/history.ts';
import { sameCluster, type Cluster } from '../../findings/report.ts';
import { readCopy, readHistory, readRun, RUNNING } from '../../journal/history.ts';
import { CommandError } from '../../k8s/failure.ts';
import type { Diagnoser } from '../../run/planner.ts';
import { undo as undoRule } from '../../run/undo.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { driveOn } from '../drive.ts';

export const undo: Command = {
  name: 'undo',
  usage: '[RUN]',
  summary: 'Revert the changes of a run, where that is possible',
  examples: ['undo', 'undo 20261225-101502 --dry-run'],
  flags: ['yes', 'dry-run', 'force', 'timeout', 'output'],
  async run(invocation) {
    const { words, flags } = invocation;
    if (words.length > 1) throw new CommandError('undo takes at most one run');
    const named = words[0] === undefined ? undefined : readRun(words[0]);
    const connection = connect(flags, ['undo', ...words].join(' '), { usesCatalogue: false });
    const current = await connection.session.cluster();
    const past = named ?? readHistory().runs.findLast((run) => isUndoCandidate(run, current));
    if (past) requireUndoable(past, current);
    const diagnose: Diagnoser['first'] = (read, context) =>
      past ? undoRule(read, context, past, readCopy) : { results: [], notices: [] };
    const allClear = past
      ? `Run ${past.run} (${past.command}) has no change left that can be reverted.`
      : 'No run has changed this cluster from this machine.';
    return driveOn(invocation, connection, {
      target: { first: diagnose, again: diagnose, undoes: past?.run },
      allClear,
    });
  },
};

const isUndoCandidate = ({ cluster, command, entries }: PastRun, current: Cluster): boolean =>
  sameCluster(cluster, current) !== false && !/^undo\b/.test(command) && entries.some(({ isRestore }) => !isRestore);

function requireUndoable({ run, cluster, outcome }: PastRun, current: Cluster): void {
  const isSameCluster = sameCluster(cluster, current);
  if (isSameCluster === undefined)
    throw new CommandError(
      `cannot tell whether run ${run} was on this cluster, because namespace/kube-system cannot be read`,
      'Nothing was changed. Try again with the permissions that the run had.',
    );
  if (!isSameCluster)
    throw new CommandError(
      `run ${run} was on another cluster, ${cluster.server} (context ${cluster.context})`,
      'Nothing was changed. Select that cluster with --context.',
    );
  if (outcome === RUNNING)
    throw new CommandError(
      `run ${run} is still running`,
      'Wait until it ends, or interrupt it. An interrupted run restores its own temporary changes.',
    );
}
