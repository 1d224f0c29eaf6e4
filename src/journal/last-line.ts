import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { fieldAt, parseJson } from '../k8s/objects.ts';
import { JOURNAL_FORMAT, lineSchema } from './format.ts';

/** A shorter journal is always parsed. That is quick, and it finds a damaged one. */
const LONG = 64 * 1024;

/** Tells without parsing a long journal whether its run may have left a temporary change. Every command needs to know. */
export function mayHaveOpenChange(file: string): boolean {
  const end = Buffer.alloc(LONG);
  const descriptor = openSync(file, 'r');
  try {
    const { size } = fstatSync(descriptor);
    if (size < LONG) return true;
    readSync(descriptor, end, { position: size - LONG });
  } finally {
    closeSync(descriptor);
  }
  const last = lineSchema.safeParse(parseJson(end.toString().trimEnd().split('\n').at(-1) ?? '')).data;
  // A later run ends the journal of a killed one, in which a damaged line may still hide a change.
  if (last?.type !== 'end' || last.outcome === 'killed') return true;
  if (last.openChanges !== undefined) return last.openChanges > 0;
  const bytes = readFileSync(file);
  const format = fieldAt(parseJson(bytes.toString('utf8', 0, bytes.indexOf('\n'))), 'formatVersion');
  return format !== JOURNAL_FORMAT || bytes.includes('"wayBack"');
}
