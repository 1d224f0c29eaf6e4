import { boolYaml11Tag, CORE_SCHEMA, mergeTag, YAMLException } from 'js-yaml';
import { messageOf } from './failure.ts';

/** UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes. */
export function decodeText(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8').decode(bytes);
}

/** As kubectl reads YAML: `yes` is true, `<<` merges, and the last of two equal keys wins. */
export const KUBECTL_YAML = { schema: CORE_SCHEMA.withTags(boolYaml11Tag, mergeTag), json: true } as const;

/** A parser's complaint without its excerpt of the file, which can hold a credential. */
export function syntaxProblem(error: unknown): string {
  if (!(error instanceof YAMLException)) return messageOf(error);
  return error.mark ? `line ${error.mark.line + 1}: ${error.reason}` : error.reason;
}

/** The first complaint of a schema check, with the path to the field. */
export function shapeProblem({
  issues,
}: {
  issues: readonly { path: readonly PropertyKey[]; message: string; expected?: string }[];
}): string {
  const [issue] = issues;
  const field = issue?.path.map(String).join('.') || 'the top level';
  return issue?.expected ? `${field} should be of type ${issue.expected}` : `${field} is not valid`;
}
