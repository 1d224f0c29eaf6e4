import { fieldAt, type KubeObject } from '../model/objects.ts';

/** The text of an object's saved copy: all of it, in a form that the server takes back. */
export function copyOf(object: KubeObject): string {
  // The server makes a Job's selector from its UID, and accepts one from outside only if it is declared manual.
  const isJob = object.kind === 'Job' && fieldAt(object, 'apiVersion') === 'batch/v1';
  const copy = isJob ? { ...object, spec: { ...(fieldAt(object, 'spec') as object), manualSelector: true } } : object;
  return `${JSON.stringify(copy, undefined, 2)}\n`;
}
