import { CommandError, messageOf } from '../model/failure.ts';
import { printable, printableLines } from '../render/page.ts';
import type { ExitCode } from './command.ts';
import { dispatch } from './dispatch.ts';

function complain(error: unknown): ExitCode {
  const say = (text: string): boolean => process.stderr.write(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${text}\n`);
  if (error instanceof CommandError)
    say([`error: ${error.message}`, error.next ?? []].flat().map(printable).join('\n'));
  else if (error instanceof Error && error.name === 'AbortError') say('error: interrupted');
  else {
    say(`error: kubectl unstick failed unexpectedly: ${printable(messageOf(error))}`);
    say(
      process.env.UNSTICK_DEBUG && error instanceof Error
        ? printableLines(error.stack ?? '')
        : 'This is a bug. `kubectl unstick history` shows what was changed; UNSTICK_DEBUG=1 prints a trace.',
    );
  }
  return 2;
}

/** Open connections would keep the process alive, and exiting at once would cut a pipe's output short. */
async function exit(code: ExitCode): Promise<never> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  process.exit(code);
}

// A reader that has gone, as with `| head`, must not stop a fix between a detour and its way back.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
process.on('uncaughtException', (error) => void exit(complain(error)));

void dispatch(process.argv.slice(2)).catch(complain).then(exit);
