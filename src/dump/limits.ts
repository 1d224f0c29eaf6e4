import { CommandError } from '../k8s/failure.ts';
import { count } from '../text/words.ts';

/** docs/dumps.md lists these limits. Node cannot hold a text of more than 512 MiB. */
export const MAX_FILE = 500 * 2 ** 20;
export const MAX_OWN_DUMP = 2 * 2 ** 30;
export const MAX_OBJECT_FILES = 4 * 2 ** 30;
export const MAX_CONTENT = 32 * 2 ** 30;
export const MAX_ENTRIES = 500_000;
export const MAX_OBJECTS = 1_000_000;
/** These keep a parser within the memory that Node gives it. A list or a map counts as three values. */
export const MAX_VALUES = 60_000_000;
export const MAX_YAML_OBJECT = 16 * 2 ** 20;

export const sizeOf = (bytes: number): string =>
  bytes < 2 ** 30 ? `${bytes / 2 ** 20} MiB` : `${bytes / 2 ** 30} GiB`;

/** Past a limit, the whole input is refused. */
export class LimitError extends CommandError {
  constructor(message: string) {
    super(message, 'Pass only a part of it, or collect less with: kubectl unstick dump -n NAMESPACE dump.json.gz');
  }
}

export const fileTooLarge = (name: string): Error => new LimitError(`${name} is larger than ${sizeOf(MAX_FILE)}`);

export const tooManyObjects = (name: string): Error =>
  new LimitError(`${name} has more than ${count(MAX_OBJECTS, 'object')}`);
