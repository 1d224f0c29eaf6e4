import { spawn } from 'node:child_process';
import type { Manifest } from '../model/context.ts';
import { CommandError } from '../model/failure.ts';
import { readBounded } from './files.ts';
import { manifestsIn } from './objects.ts';

/** The standalone program comes first, since kubectl's embedded copy lags behind it. */
const BUILDERS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;

/** `say` gets the name of the builder, and whatever that prints beside its output. */
export async function kustomize(
  folder: string,
  flags: readonly string[],
  say: (line: string) => void,
): Promise<Manifest[]> {
  for (const [program, verb] of BUILDERS) {
    const name = `${program} ${verb}`;
    const child = spawn(program, [verb, ...flags, '--', folder], { stdio: ['ignore', 'pipe', 'pipe'] });
    const failure = await new Promise<NodeJS.ErrnoException | undefined>((resolve) =>
      child.on('spawn', () => resolve(undefined)).on('error', resolve),
    );
    if (failure?.code === 'ENOENT') continue;
    if (failure) throw new CommandError(`${program} did not start: ${failure.message}`);
    say(`Building ${folder} with ${name}.`);
    const closed = new Promise<number | null>((resolve) => child.on('close', resolve));
    const source = `the output of ${name}`;
    const [output, complaints, code] = await Promise.all([
      readBounded(child.stdout, source),
      readBounded(child.stderr, source),
      closed,
    ]).finally(() => child.kill());
    for (const line of complaints.split(/\r?\n/).filter(Boolean)) say(line);
    if (code !== 0)
      throw new CommandError(`${name} failed for ${folder}`, 'Its own message is above. Nothing was deleted.');
    return manifestsIn(output, source);
  }
  throw new CommandError('-k needs kustomize or kubectl on your PATH');
}
