import type { RunResult } from '../findings/result.ts';
import { writeDiagnosis } from '../render/diagnosis.ts';
import { markdownOf } from '../render/markdown.ts';
import { reportOf, serialize } from '../render/report.ts';
import type { ExitCode } from './command.ts';
import { externalDiff, runExternalDiff } from './external-diff.ts';
import type { Flags } from './flags.ts';
import { Terminal } from './terminal.ts';

/** Prints the result of a scan or a diff, as text or as a report. */
export async function printDiagnosis(
  terminal: Terminal,
  result: RunResult,
  flags: Flags,
  mode: 'scan' | 'diff',
): Promise<ExitCode> {
  if (!flags.output) {
    terminal.print(process.stdout, (page) => writeDiagnosis(page, result, mode, externalDiff().length === 0));
    await runExternalDiff(result.steps.map(({ step }) => step));
  }
  return finish(terminal, result, flags);
}

/** Prints the report, if the user asked for one, and returns the exit code. */
export function finish(terminal: Terminal, result: RunResult, { output, logs }: Flags): ExitCode {
  terminal.clear();
  if (output)
    process.stdout.write(output === 'markdown' ? markdownOf(result, logs) : serialize(reportOf(result, logs), output));
  if (result.error) throw result.error;
  return result.outcome === 'stuck' ? 1 : 0;
}
