import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { parseCatalogue } from '../catalogue/parse.ts';
import type { CatalogueEntry } from '../catalogue/schema.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { homeFolder } from '../kube/home.ts';
import { decodeText } from '../text/files.ts';

const LARGEST = 1024 * 1024;

function configFolder(): string | undefined {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  if (XDG_CONFIG_HOME && path.isAbsolute(XDG_CONFIG_HOME)) return path.join(XDG_CONFIG_HOME, 'kubectl-unstick');
  if (process.platform === 'win32' && APPDATA) return path.join(APPDATA, 'kubectl-unstick');
  const home = homeFolder();
  return home && path.join(home, '.config', 'kubectl-unstick');
}

/** A file that cannot be read is an error, because its entries may raise a risk. */
function reading<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new CommandError(`the catalogue ${file} cannot be read: ${messageOf(error)}`, 'Nothing was changed.');
  }
}

function textOf(file: string): string {
  if (statSync(file).size > LARGEST) throw new Error('it is larger than 1 MiB');
  return decodeText(readFileSync(file));
}

/** The entries in the files of --catalogue, and in the YAML files of the config folder. */
export function readUserEntries(given: readonly string[] = []): CatalogueEntry[] {
  const folder = configFolder() ?? '';
  const stored = (existsSync(folder) ? reading(folder, () => readdirSync(folder)) : [])
    .filter((name) => /^[^.].*\.ya?ml$/i.test(name))
    .sort()
    .map((name) => path.join(folder, name));
  return [...given, ...stored].flatMap((file) =>
    parseCatalogue(
      file,
      reading(file, () => textOf(file)),
    ),
  );
}
