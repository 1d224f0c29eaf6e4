import { createReadStream, existsSync, globSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Manifest } from '../findings/context.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { decodeText } from '../text/files.ts';
import { InputError, Limits, MAX_BYTES, tooLarge } from './limits.ts';
import { manifestsIn } from './objects.ts';

const EXTENSIONS = ['.json', '.yaml', '.yml'];

/** Reads the values of -f: files, folders, patterns and `-`. */
export async function readFiles(names: readonly string[], recursive: boolean): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  const limits = new Limits();
  for (const name of new Set(names)) {
    try {
      for (const file of name === '-' ? [name] : filesAt(name, recursive)) manifests.push(await readFile(file, limits));
    } catch (error) {
      throw error instanceof CommandError ? error : new InputError(`cannot read ${name}: ${messageOf(error)}`);
    }
  }
  return manifests.flat();
}

async function readFile(file: string, limits: Limits): Promise<Manifest[]> {
  const [name, stream] = file === '-' ? ['standard input', process.stdin] : [file, createReadStream(file)];
  // One buffer needs half the memory of chunks that are joined. The size of a pipe is not known.
  const stats = file === '-' ? undefined : statSync(file);
  const bytes = Buffer.allocUnsafe(stats?.isFile() && stats.size > 0 ? Math.min(stats.size, MAX_BYTES) : MAX_BYTES);
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if (size + chunk.length > bytes.length)
      throw bytes.length < MAX_BYTES ? new InputError(`${name} changed while it was read`) : tooLarge(name);
    size += chunk.copy(bytes, size);
  }
  return manifestsIn(decodeText(bytes.subarray(0, size)), name, limits);
}

function filesAt(name: string, recursive: boolean): string[] {
  if (/^https?:\/\//.test(name))
    throw new CommandError(
      `-f does not accept a URL: ${name.replace(/\/\/[^/]*@/, '//')}`,
      'Download the file and pass its path, or pipe it to -f -.',
    );
  const matches = existsSync(name) ? [name] : globSync(name).sort();
  if (matches.length === 0) throw new InputError(`the path ${name} does not exist`);
  const files = matches.flatMap((match) => (statSync(match).isDirectory() ? filesIn(match, recursive) : [match]));
  if (files.length === 0)
    throw new CommandError(
      `${name} contains no ${EXTENSIONS.join(', ')} file`,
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
