import { journalFolder } from '../../journal/format.ts';
import { prune, readHistory, readRun } from '../../journal/history.ts';
import { CommandError } from '../../model/failure.ts';
import { REPORT_FORMAT } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import { writeRun, writeRuns } from '../../render/history.ts';
import { serialize } from '../../render/report.ts';
import type { Command } from '../command.ts';
import { formatOf } from '../settings.ts';
import { Terminal } from '../terminal.ts';

export const history: Command = {
  name: 'history',
  usage: 'history [RUN]',
  summary: 'Show what earlier runs did, and their saved copies',
  examples: ['history', 'history 20261225-101502', 'history --prune'],
  flags: ['prune', 'yes', 'output'],
  run({ words: [name, ...more], flags }) {
    if (more.length > 0) throw new CommandError('history takes one run at most');
    const format = formatOf(flags);
    const { runs, problems } = name === undefined ? readHistory() : { runs: [readRun(name)], problems: [] };
    const pruned = flags.prune ? prune(runs, name !== undefined) : undefined;
    const terminal = new Terminal(true);
    terminal.print(process.stderr, (page) => problems.forEach((problem) => page.say(`Warning: ${problem}`)));
    if (format)
      process.stdout.write(
        serialize(
          { formatVersion: REPORT_FORMAT, runs: pruned?.kept ?? runs, pruned: pruned?.removed.map(({ run }) => run) },
          format,
        ),
      );
    else {
      terminal.print(process.stdout, (page) => {
        if (pruned) {
          page.say(`Deleted ${count(pruned.removed.length, 'run')}, with the saved copies.`);
          for (const { run } of pruned.kept)
            page.say(`Kept ${run}: it is still going, or may have a temporary change to put back.`);
        } else if (runs.length === 0)
          page.say(`No run has written anything yet. The journal is kept in ${journalFolder()}.`);
        else if (name === undefined) writeRuns(page, runs);
        else runs.forEach((run) => writeRun(page, run));
      });
    }
    return Promise.resolve(0);
  },
};
