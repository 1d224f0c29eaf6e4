import type { PastRun } from '../../findings/history.ts';
import { REPORT_FORMAT } from '../../findings/report.ts';
import { journalFolder } from '../../journal/format.ts';
import { backupsOf, deleteRun, mustBeKept, readHistory, readRun } from '../../journal/history.ts';
import { CommandError } from '../../k8s/failure.ts';
import { maskRun, writeRun, writeRuns } from '../../render/history.ts';
import { fencedPage } from '../../render/markdown-text.ts';
import type { Page } from '../../render/page.ts';
import { serialize } from '../../render/report.ts';
import { count } from '../../text/words.ts';
import type { Command, ExitCode } from '../command.ts';
import type { Flags } from '../flags.ts';
import { Terminal } from '../terminal.ts';

export const history: Command = {
  name: 'history',
  usage: '[RUN]',
  summary: 'Show what earlier runs changed, and where the backups are',
  examples: ['history', 'history 20261225-101502', 'history --prune'],
  flags: ['prune', 'yes', 'output'],
  run({ words: [name, ...more], flags }) {
    if (more.length > 0) throw new CommandError('history takes at most one run');
    const terminal = new Terminal(true);
    if (flags.prune) return prune(terminal, name, flags);
    const { runs, problems } = name === undefined ? readHistory() : { runs: [readRun(name)], problems: [] };
    terminal.print(process.stderr, (page) => problems.forEach((problem) => page.say(`Warning: ${problem}`)));
    print(terminal, flags, { runs }, (page) => {
      if (runs.length === 0) page.say(`No run has written anything yet. The journal is in ${journalFolder()}.`);
      else if (name === undefined) writeRuns(page, runs);
      else runs.forEach((run) => writeRun(page, run));
    });
    return 0;
  },
};

interface Listing {
  readonly runs: readonly PastRun[];
  readonly pruned?: readonly string[];
}

function print(terminal: Terminal, { output }: Flags, { runs, pruned }: Listing, write: (page: Page) => void): void {
  if (output === 'markdown') process.stdout.write(`${fencedPage('text', write)}\n`);
  else if (output)
    process.stdout.write(serialize({ formatVersion: REPORT_FORMAT, runs: runs.map(maskRun), pruned }, output));
  else terminal.print(process.stdout, write);
}

/** A journal whose first line is damaged may hide a temporary change, so it is deleted only by name. */
async function prune(terminal: Terminal, name: string | undefined, flags: Flags): Promise<ExitCode> {
  const history = readHistory();
  const isDamaged = name !== undefined && history.damaged.includes(name);
  const runs = name === undefined ? history.runs : isDamaged ? [] : [readRun(name)];
  const kept = runs.filter((run) => mustBeKept(run, name !== undefined));
  const pruned = isDamaged ? [name] : runs.filter((run) => !kept.includes(run)).map(({ run }) => run);
  if (pruned.length > 0 && !flags.yes && terminal.canAsk) {
    const backups = pruned.reduce((sum, run) => sum + backupsOf(run), 0);
    const warning = `This deletes the journal of ${count(pruned.length, 'run')}, with ${count(backups, 'backup')}. A backup may be the only copy of a deleted object.`;
    terminal.print(process.stderr, (page) => page.say(warning));
    if ((await terminal.ask('Delete them? Type yes:', new AbortController().signal)) !== 'yes') {
      print(terminal, flags, { runs, pruned: [] }, (page) => page.say('Nothing was deleted.'));
      return 1;
    }
  }
  pruned.forEach(deleteRun);
  if (name === undefined)
    terminal.print(process.stderr, (page) => history.problems.forEach((problem) => page.say(`Warning: ${problem}`)));
  print(terminal, flags, { runs: kept, pruned }, (page) => {
    page.say(`Deleted the journal and the backups of ${count(pruned.length, 'run')}.`);
    for (const { run } of kept)
      page.say(`Kept ${run}: it is still running, or it may have a temporary change to restore.`);
    for (const run of name === undefined ? history.damaged : []) {
      page.say(`Kept ${run}: its journal is damaged, and may hide a temporary change. To delete it anyway:`);
      page.verbatim(`kubectl unstick history ${run} --prune`, '  ');
    }
  });
  return 0;
}
