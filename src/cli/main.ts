import path from 'node:path';
import { CommandError, messageOf } from '../model/failure.ts';
import type { ExitCode } from './command.ts';
import { VERSION_LINE } from './identity.ts';

let lostOutput: Error | undefined;

/** The rest of the program is loaded only when it is needed, since loading it takes longer than starting Node. */
async function run(argv: readonly string[]): Promise<ExitCode> {
  const isShim = path.basename(process.argv0).startsWith('kubectl_complete-');
  if (isShim || argv[0] === '__complete') {
    const { complete } = await import('./completion/complete.ts');
    process.stdout.write(await complete(argv.slice(isShim ? 0 : 1)));
  } else if (argv[0] === 'version' && argv.slice(1).every((word) => word === '--client'))
    process.stdout.write(VERSION_LINE);
  else return (await import('./dispatch.ts')).dispatch(argv);
  return 0;
}

async function complain(error: unknown): Promise<ExitCode> {
  const { printable, printableLines } = await import('../render/page.ts');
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
  // A stream reports its error a moment after the write.
  await new Promise((resolve) => setImmediate(resolve));
  if (lostOutput) process.stderr.write(`error: cannot write to standard output: ${lostOutput.message}\n`);
  process.exit(lostOutput ? 2 : code);
}

// A reader that has gone, as with `| head`, must not stop a fix between a detour and its way back.
process.stderr.on('error', () => undefined);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE' && error.code !== 'ECONNRESET' && !process.stdout.isTTY) lostOutput ??= error;
});
process.on('uncaughtException', (error) => void complain(error).then(exit));
// Node's warnings are about its own variables, and one claims that certificates go unchecked when they do not.
process.removeAllListeners('warning');

void run(process.argv.slice(2)).catch(complain).then(exit);
