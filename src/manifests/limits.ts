/** Far above real bundles, the largest of which are about 20 MB. docs/teardown.md states them. */
export const MOST_BYTES = 128 * 2 ** 20;
export const DEEPEST = 500;
/** The values that one document may stand for once its aliases are expanded, beyond one for each of its characters. */
export const MOST_EXPANDED = 1_000_000;

/** A fault in the input, at a line of its file. */
export class BadDocument extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

export interface Document {
  readonly value: unknown;
  readonly line: number;
}
