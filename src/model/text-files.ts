import { boolYaml11Tag, CORE_SCHEMA, defineScalarTag, mapTag, mergeTag, seqTag, YAMLException } from 'js-yaml';
import { messageOf } from './failure.ts';

/** UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes. */
export function decodeText(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8').decode(bytes);
}

const binary = defineScalarTag('tag:yaml.org,2002:binary', {
  identify: () => false,
  resolve: (source) => Buffer.from(source, 'base64').toString(),
});

/** kubectl ignores tags that it does not know. */
const anyTag = ['!', 'tag:'].flatMap((tagName) => [
  defineScalarTag(tagName, { matchByTagPrefix: true, identify: () => false, resolve: (source) => source }),
  { ...seqTag, tagName, matchByTagPrefix: true },
  { ...mapTag, tagName, matchByTagPrefix: true },
]);

/** As kubectl reads YAML: `yes` is true, `<<` merges, and the last of two equal keys wins. */
export const KUBECTL_YAML = {
  schema: CORE_SCHEMA.withTags(boolYaml11Tag, mergeTag, binary, ...anyTag),
  json: true,
} as const;

/** A password that starts with `*` or `!` reads as an alias or a tag, and the parser would name it. */
export const withoutValues = (reason: string): string =>
  reason.replace(/\b(alias|tag|anchor)\b(.*?)(: | "| !<).*/s, '$1$2');

/** A parser's complaint without its excerpt of the file, which can hold a credential. */
export function syntaxProblem(error: unknown): string {
  if (!(error instanceof YAMLException)) return messageOf(error);
  return (error.mark ? `line ${error.mark.line + 1}: ` : '') + withoutValues(error.reason);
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
