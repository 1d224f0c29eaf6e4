import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';
import { dump } from 'js-yaml';
import { pack } from 'tar-stream';
import { loadDump } from '../../src/dump/load.ts';
import { answererOf } from '../../src/dump/source.ts';
import { runFixture } from './fixture.ts';
import { stored } from './snapshot.ts';

const root = mkdtempSync(path.join(tmpdir(), 'unstick-dumps-'));
afterAll(() => rmSync(root, { recursive: true }));

export type Files = Record<string, string | Uint8Array>;

/** Writes the files into a new folder, and returns its path. */
export function folderOf(files: Files): string {
  const folder = mkdtempSync(path.join(root, 'd'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

export const fileOf = (content: string | Uint8Array) => path.join(folderOf({ saved: content }), 'saved');

export function tarOf(files: Files): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, Buffer.from(content));
  tar.finalize();
  return buffer(tar as any);
}

/** As kubectl prints an object: with its keys sorted. */
export const yaml = (value: unknown) => dump(JSON.parse(JSON.stringify(value)), { sortKeys: true, seqNoIndent: true });

export const json = (value: unknown) => `${JSON.stringify(value, undefined, 4)}\n`;

export const list = (items: any[], kind = 'List', apiVersion = 'v1') => ({
  apiVersion,
  kind,
  items: items.map(stored),
  metadata: { resourceVersion: '' },
});

export const SCAN = { of: 'cluster', fallback: 'default' };

export async function diagnoseFile(file: string, selection: any = SCAN) {
  const loaded = await loadDump(file);
  const world = { objects: [], answer: answererOf(loaded), now: loaded.takenAt };
  const context = { mode: selection.of === 'cluster' ? 'scan' : 'diff' };
  const { report } = runFixture({ world, selection, context, options: { stuckAfter: 0 }, withLogs: true });
  return {
    ...loaded,
    report,
    found: report.causes.map(({ code, subject }) => `${code} ${subject.name}`),
    names: loaded.lists.flatMap(({ items }) => items.map(({ kind, metadata }) => `${kind}/${metadata.name}`)),
    warned: loaded.warnings.map(({ text }) => text).join('\n'),
  };
}
