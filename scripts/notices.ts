import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import path from 'node:path';
import type { Metafile } from 'esbuild';
import { ROOT } from './bundle.ts';

export const NOTICES = 'THIRD_PARTY_NOTICES.txt';

/** Collects the licences of Node and of each package in the bundle. A missing licence stops the build. */
export function notices({ outputs }: Metafile): string {
  const files = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const sections = [nodeNotice(), ...[...folders].sort().map((folder) => packageNotice(path.join(ROOT, folder)))];
  return ['kubectl-unstick contains the following software.\n', ...sections].join(`\n${'='.repeat(80)}\n`);
}

function nodeNotice(): string {
  const folder = path.dirname(realpathSync(process.execPath));
  const file = [folder, path.dirname(folder)].map((each) => path.join(each, 'LICENSE')).find(existsSync);
  if (!file) throw new Error(`found no LICENSE for the Node in ${folder}`);
  return `Node.js ${process.version}\n\n${readFileSync(file, 'utf8')}`;
}

function packageNotice(folder: string): string {
  const read = (file: string): string => readFileSync(path.join(folder, file), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string>;
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file`);
  return [`${name} ${version} (${license})`, ...files.map(read)].join('\n\n');
}
