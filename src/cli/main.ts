import path from 'node:path';
import { CommandError, messageOf } from '../k8s/failure.ts';
import type { ExitCode } from './command.ts';
import { VERSION_LINE } from './identity.ts';

let outputError: Error | undefined;

/** The other modules are imported only when needed, because loading them takes longer than starting Node. */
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

async function reportError(error: unknown): Promise<ExitCode> {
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
        : 'This is a bug. `kubectl unstick history` shows what was changed. UNSTICK_DEBUG=1 prints a stack trace.',
    );
  }
  return 2;
}

/** Exits once the output is flushed. Without an explicit exit, open connections would keep the process alive. */
async function exit(code: ExitCode): Promise<never> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  // A stream reports its error a moment after the write.
  await new Promise((resolve) => setImmediate(resolve));
  if (outputError) process.stderr.write(`error: cannot write to standard output: ${outputError.message}\n`);
  process.exit(outputError ? 2 : code);
}

// A closed pipe, as with `| head`, must not stop a fix before it has restored its temporary changes.
process.stderr.on('error', () => undefined);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE' && error.code !== 'ECONNRESET' && !process.stdout.isTTY) outputError ??= error;
});
process.on('uncaughtException', (error) => void reportError(error).then(exit));
// Node's warnings do not apply to the plugin. One of them wrongly says that certificates are not checked.
process.removeAllListeners('warning');

void run(process.argv.slice(2)).catch(reportError).then(exit);
