// Like kubectl, js-yaml 4 accepts a quoted string or a bracket that continues at any indentation. Version 5 does not.
import { CORE_SCHEMA, loadAll, Type, type YAMLException } from 'js-yaml-4';

/** Defines a YAML type for the unquoted values that match a pattern. */
export const scalarType = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve: (text: string) => pattern.test(text), construct });

const BOOLEAN = /^([yYnN]|[yY]es|YES|[nN]o|NO|[tT]rue|TRUE|[fF]alse|FALSE|[oO]n|ON|[oO]ff|OFF)$/;

/** As in kubectl: `yes` is true, `<<` merges, an unknown tag is ignored, and the last of two equal keys wins. */
export const KUBECTL_YAML = {
  json: true,
  schema: CORE_SCHEMA.extend({
    implicit: [scalarType('bool', BOOLEAN, (text) => /^(y|t|on)/i.test(text)), scalarType('merge', /^<<$/, String)],
    explicit: [
      scalarType('binary', /^/, (text) => Buffer.from(text ?? '', 'base64').toString()),
      ...(['mapping', 'sequence', 'scalar'] as const).map((kind) => new Type('', { kind, multi: true })),
    ],
  }),
};

/**
 * Describes a parser error without quoting the file. The parser reads a password that starts with `*` or `!` as an
 * alias or a tag, and its own message would show the password.
 */
export function yamlProblem(error: unknown): { line?: number; reason: string } {
  const { message = '', reason = message, mark } = error as Partial<YAMLException>;
  return { line: mark && mark.line + 1, reason: reason.replace(/\b(alias|tag|anchor)\b(.*?)(: | "| !<).*/s, '$1$2') };
}

export function syntaxProblem(error: unknown): string {
  const { line, reason } = yamlProblem(error);
  return line ? `line ${line}: ${reason}` : reason;
}

/** Counts the values that aliases would expand to, without expanding them. An anchor that contains itself is infinite. */
export function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (!sizes.has(value)) {
    sizes.set(value, Infinity);
    const size = Object.values(value).reduce((sum: number, each) => sum + expandedSize(each, sizes), 1);
    sizes.set(value, size);
  }
  return sizes.get(value) ?? 1;
}

const MOST_VALUES = 1_000_000;

export interface YamlDocument {
  readonly value: unknown;
  /** The line of a field. For a field that is missing, the line of its nearest parent. */
  readonly lineOf: (path: readonly PropertyKey[]) => number;
}

interface YamlNode {
  readonly line: number;
  readonly children: YamlNode[];
  value?: unknown;
}

/** The documents of a file, without the empty ones. Unlike in kubectl, a repeated key is an error. */
export function loadWithLines(content: string): YamlDocument[] {
  const root: YamlNode = { line: 1, children: [] };
  const open = [root];
  // The children of a mapping are its keys and values in turn.
  const childrenOf = new Map<unknown, YamlNode[]>();
  const values = loadAll(content, null, {
    schema: KUBECTL_YAML.schema,
    listener(event, state) {
      if (event === 'open') return void open.push({ line: state.line + 1, children: [] });
      const node = open.pop() ?? root;
      node.value = state.result;
      if (!childrenOf.has(node.value)) childrenOf.set(node.value, node.children);
      open.at(-1)?.children.push(node);
    },
  });
  if (expandedSize(values, new Map()) > MOST_VALUES)
    throw new Error('its aliases expand to more than 1,000,000 values');
  const documents = values.map((value, position): YamlDocument => {
    const lineOf = (path: readonly PropertyKey[]): number => {
      let [at, line] = [value, root.children[position]?.line ?? 1];
      for (const key of path) {
        const children = childrenOf.get(at) ?? [];
        const child = typeof key === 'number' ? children[key] : children.find((each) => each.value === key);
        if (!child) break;
        [at, line] = [(at as Record<PropertyKey, unknown>)[key], child.line];
      }
      return line;
    };
    return { value, lineOf };
  });
  return documents.filter(({ value }) => value !== null && value !== undefined);
}
