// The file that `dump` writes. docs/formats.md describes it.
import * as z from 'zod/mini';
import { clusterSchema } from '../journal/format.ts';
import { CommandError } from '../k8s/failure.ts';
import { fieldAt, isRecord, textAt, timeAt, type KubeObject } from '../k8s/objects.ts';
import { COLLECT_ALL, type AccessQuestion } from '../snapshot/query.ts';
import { schemaProblem } from '../text/files.ts';
import type { Dump, SavedAnswer } from './dump.ts';

const DUMP_FORMAT = 1;
const KIND = 'UnstickDump';
/** Every dump begins with this text. */
export const DUMP_START = `{"kind":"${KIND}"`;

const text = z.string();
const optionalText = z.optional(text);
const form = z.enum(['metadata', 'whole']);
const failure = z.looseObject({ code: z.number(), message: text });
const typeFields = { group: text, version: text, plural: text, kind: text, namespaced: z.boolean() };

/** A full check of every object would take longer than the diagnosis. */
const object = z.custom<KubeObject>((value) => textAt(value, 'metadata', 'name') !== undefined);

const querySchema = z.union([
  z.object({ ask: z.literal('version') }),
  z.object({ ask: z.enum(['get', 'list']), path: text, form }),
  z.object({ ask: z.literal('helm-record'), path: text }),
  z.object({ ask: z.literal('access'), question: z.custom<AccessQuestion>(isRecord) }),
  z.object({ ask: z.literal('log'), namespace: text, pod: text, container: text, previous: z.optional(z.boolean()) }),
]);

const knownSchema = z.union([
  z.object({ ok: z.literal(true), value: z.unknown(), at: z.number() }),
  z.object({ ok: z.literal(false), failure, at: z.number() }),
]);

const dumpSchema = z.object({
  takenAt: z.iso.datetime({ offset: true }),
  cluster: clusterSchema,
  namespace: optionalText,
  discovery: z.object({
    types: z.array(z.object({ ...typeFields, singular: text, shortNames: z.array(text), verbs: z.array(text) })),
    failed: z.array(z.object({ group: text, version: text, reason: text })),
  }),
  lists: z.array(
    z.object({
      type: z.object(typeFields),
      namespace: optionalText,
      at: z.number(),
      form,
      failure: z.optional(failure),
      items: z.array(object),
    }),
  ),
  answers: z.array(z.object({ query: z.unknown(), known: knownSchema })),
});

export const isOwnDump = (value: unknown): boolean => fieldAt(value, 'kind') === KIND;

export function parseDump(value: unknown, file: string): Dump {
  const format = fieldAt(value, 'formatVersion');
  if (typeof format === 'number' && format > DUMP_FORMAT)
    throw new CommandError(
      `${file} has dump format ${format}, which is from a newer release`,
      'Upgrade kubectl unstick to read it.',
    );
  const parsed = dumpSchema.safeParse(value);
  if (format !== DUMP_FORMAT || !parsed.success)
    throw new CommandError(
      `${file} is damaged: ${parsed.error ? schemaProblem(parsed.error) : 'it has no formatVersion'}`,
      COLLECT_ALL,
    );
  // A later release may save answers to new kinds of queries.
  const answers = parsed.data.answers.flatMap(({ query, known }): SavedAnswer[] => {
    const { data } = querySchema.safeParse(query);
    return data ? [{ query: data, known }] : [];
  });
  return {
    ...parsed.data,
    answers,
    takenAt: timeAt(parsed.data.takenAt),
    layouts: ['unstick'],
    timeSource: 'recorded',
    warnings: [],
  };
}

/** The JSON in pieces. Each object has a line of its own, so that a person can search the file before they share it. */
export function* serializeDump(
  { takenAt, cluster, namespace, discovery, lists, answers }: Dump,
  contents: readonly string[],
): Generator<string, void> {
  const open = (value: object, field: string): string => `${JSON.stringify(value).slice(0, -1)},"${field}":[`;
  const lines = function* (values: readonly unknown[]): Generator<string, void> {
    for (const [index, value] of values.entries()) yield `${index > 0 ? ',' : ''}\n${JSON.stringify(value)}`;
  };
  const head = {
    kind: KIND,
    formatVersion: DUMP_FORMAT,
    takenAt: new Date(takenAt).toISOString(),
    cluster,
    namespace,
    contents,
  };
  yield `${JSON.stringify(head).slice(0, -1)},\n"discovery":${JSON.stringify(discovery)},\n"lists":[`;
  for (const [index, { items, ...list }] of lists.entries()) {
    yield `${index > 0 ? ',' : ''}\n${open(list, 'items')}`;
    yield* lines(items);
    yield ']}';
  }
  yield '],\n"answers":[';
  yield* lines(answers);
  yield ']}\n';
}
