import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Reads UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

interface Issue {
  readonly path: readonly PropertyKey[];
  readonly expected?: string;
  readonly message: string;
}

/** Describes the first error of a schema check, with the path to the field. */
export function schemaProblem({ issues: [issue] }: { issues: readonly Issue[] }): string {
  const field = issue?.path.map(String).join('.') || 'the top level';
  return issue?.expected ? `${field} should be of type ${issue.expected}` : `${field} is not valid`;
}
