import { CommandError } from '../k8s/failure.ts';

/** The largest real bundles are about 20 MB. docs/teardown.md lists these limits. */
export const MAX_BYTES = 128 * 2 ** 20;
export const MAX_DEPTH = 500;
/** How many values the aliases of one document may add. */
export const MAX_EXPANDED = 1_000_000;

/** The manifests cannot be read. This error stops the run before it deletes anything. */
export class InputError extends CommandError {
  constructor(message: string) {
    super(message, 'Nothing was deleted.');
  }
}

export const tooLarge = (name: string): Error => new InputError(`${name} is larger than ${MAX_BYTES / 2 ** 20} MiB`);

/** `source` is the file and the line where the document starts, as in `app.yaml:12`. */
export interface Document {
  readonly value: unknown;
  readonly source: string;
}
