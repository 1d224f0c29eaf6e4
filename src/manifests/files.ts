import { createReadStream, existsSync, globSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Manifest } from '../model/context.ts';
import { CommandError, messageOf } from '../model/failure.ts';
import { decodeText } from '../model/text-files.ts';
import { MOST_BYTES } from './limits.ts';
import { manifestsIn } from './objects.ts';

const EXTENSIONS = ['.json', '.yaml', '.yml'];

/** Reads a stream, and stops as soon as it passes the limit. */
export async function readBounded(stream: AsyncIterable<Buffer>, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MOST_BYTES)
      throw new CommandError(`${name} is larger than ${MOST_BYTES / 2 ** 20} MiB`, 'Nothing was deleted.');
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

/** What -f names: files, folders, patterns and `-`. */
export async function readFiles(names: readonly string[], recursive: boolean): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  for (const name of new Set(names)) {
    try {
      for (const file of name === '-' ? [name] : filesAt(name, recursive)) {
        const shown = file === '-' ? 'standard input' : file;
        manifests.push(
          manifestsIn(await readBounded(file === '-' ? process.stdin : createReadStream(file), shown), shown),
        );
      }
    } catch (error) {
      throw error instanceof CommandError
        ? error
        : new CommandError(`cannot read ${name}: ${messageOf(error)}`, 'Nothing was deleted.');
    }
  }
  return manifests.flat();
}

function filesAt(name: string, recursive: boolean): string[] {
  if (/^https?:\/\//.test(name))
    throw new CommandError(
      `-f takes no address: ${name.replace(/\/\/[^/]*@/, '//')}`,
      'Download it, and pass the file or pipe it to -f -.',
    );
  const matches = existsSync(name) ? [name] : globSync(name).sort();
  if (matches.length === 0) throw new CommandError(`the path ${name} does not exist`, 'Nothing was deleted.');
  const files = matches.flatMap((match) => (statSync(match).isDirectory() ? filesIn(match, recursive) : [match]));
  if (files.length === 0)
    throw new CommandError(
      `${name} holds no ${EXTENSIONS.join(', ')} file`,
      recursive ? undefined : 'To read its subfolders, add -R.',
    );
  const kustomization = files.find((file) => /^kustomization\.ya?ml$/.test(path.basename(file)));
  if (kustomization)
    throw new CommandError(
      `${kustomization} is a kustomization, not a manifest`,
      `Use: -k ${path.dirname(kustomization)}`,
    );
  return files;
}

function filesIn(folder: string, recursive: boolean): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return recursive ? filesIn(file, true) : [];
    return EXTENSIONS.includes(path.extname(file)) ? [file] : [];
  });
}
