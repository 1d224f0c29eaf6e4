import { REPORT_FORMAT } from '../../findings/report.ts';
import { journalFolder } from '../../journal/format.ts';
import { prune, readHistory, readRun } from '../../journal/history.ts';
import { CommandError } from '../../k8s/failure.ts';
import { writeRun, writeRuns } from '../../render/history.ts';
import type { Page } from '../../render/page.ts';
import { serialize } from '../../render/report.ts';
import { count } from '../../text/words.ts';
import type { Command } from '../command.ts';
import { Terminal } from '../terminal.ts';

export const history: Command = {
  name: 'history',
  usage: '[RUN]',
  summary: 'Show what earlier runs changed, and where the backups are',
  examples: ['history', 'history 20261225-101502', 'history --prune'],
  flags: ['prune', 'yes', 'output'],
  run({ words: [name, ...more], flags }) {
    if (more.length > 0) throw new CommandError('history takes at most one run');
    const { runs, problems } = name === undefined ? readHistory() : { runs: [readRun(name)], problems: [] };
    const pruned = flags.prune ? prune(runs, name !== undefined) : undefined;
    const write = (page: Page): void => {
      if (pruned) {
        page.say(`Deleted the journal and the backups of ${count(pruned.removed.length, 'run')}.`);
        for (const { run } of pruned.kept)
          page.say(`Kept ${run}: it is still running, or it may have a temporary change to restore.`);
      } else if (runs.length === 0) page.say(`No run has written anything yet. The journal is in ${journalFolder()}.`);
      else if (name === undefined) writeRuns(page, runs);
      else runs.forEach((run) => writeRun(page, run));
    };
    const terminal = new Terminal(true);
    terminal.print(process.stderr, (page) => problems.forEach((problem) => page.say(`Warning: ${problem}`)));
    const report = { runs: pruned?.kept ?? runs, pruned: pruned?.removed.map(({ run }) => run) };
    if (flags.output) process.stdout.write(serialize({ formatVersion: REPORT_FORMAT, ...report }, flags.output));
    else terminal.print(process.stdout, write);
    return 0;
  },
};
