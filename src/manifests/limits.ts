import { CommandError } from '../k8s/failure.ts';
import { ParseBudget } from '../text/parse-budget.ts';
import { count } from '../text/words.ts';

/** The largest real bundles are about 20 MB. docs/teardown.md lists these limits. */
export const MAX_BYTES = 128 * 2 ** 20;
/** The parser makes several copies of a document. */
export const MAX_YAML_DOCUMENT = 48 * 2 ** 20;
/** These apply to all files of a command together. */
export const MAX_OBJECTS = 200_000;
export const MAX_VALUES = 5_000_000;
export const MAX_EXPANDED = 1_000_000;

/** The manifests cannot be read. This error stops the run before it deletes anything. */
export class InputError extends CommandError {
  constructor(message: string) {
    super(message, 'Nothing was deleted.');
  }
}

export const tooLarge = (name: string): Error => new InputError(`${name} is larger than ${MAX_BYTES / 2 ** 20} MiB`);

/** What is left of the limits for the rest of the input. */
export class Limits {
  /** The file that is being read. */
  file = '';
  readonly values = new ParseBudget(
    MAX_VALUES,
    () => new InputError(`${this.file}: the input has more than ${count(MAX_VALUES, 'line')} and values`),
  );
  readonly objects = new ParseBudget(
    MAX_OBJECTS,
    () => new InputError(`${this.file}: the input has more than ${count(MAX_OBJECTS, 'object')}`),
  );
  readonly aliases = new ParseBudget(
    MAX_EXPANDED,
    () =>
      new InputError(
        `${this.file}: the aliases expand to more than ${count(MAX_EXPANDED, 'value')}, counted over all input`,
      ),
  );
}

export function linesIn(text: string): number {
  let lines = 0;
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) === 10) lines++;
  return lines;
}

/** `source` is the file and the line where the document starts, as in `app.yaml:12`. */
export interface Document {
  readonly value: unknown;
  readonly source: string;
}
