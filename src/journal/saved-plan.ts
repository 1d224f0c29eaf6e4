import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import * as z from 'zod/mini';
import { CommandError, messageOf } from '../model/failure.ts';
import { fieldAt, parseJson } from '../model/objects.ts';
import { REPORT_FORMAT } from '../model/report.ts';
import { decodeText, shapeProblem, syntaxProblem } from '../model/text-files.ts';
import { clusterSchema, riskSchema } from './format.ts';

const names = z.array(z.string());

const identified = z.object({ uid: z.optional(z.string()) });

const manifestSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  namespace: z.optional(z.string()),
  source: z.string(),
  keep: z.optional(z.boolean()),
  labels: z.optional(z.record(z.string(), z.string())),
});

const planSchema = z.object({
  cluster: clusterSchema,
  causes: z.array(
    z.object({
      code: z.string(),
      verdict: z.optional(z.string()),
      finalizers: z.optional(names),
      affected: z.array(identified),
    }),
  ),
  steps: z.array(
    z.object({
      summary: z.string(),
      risk: riskSchema,
      status: z.string(),
      strands: z.optional(z.array(identified)),
      target: z.object({
        kind: z.string(),
        apiVersion: z.string(),
        name: z.string(),
        namespace: z.optional(z.string()),
        uid: z.optional(z.string()),
      }),
      request: z.optional(
        z.object({
          method: z.enum(['PATCH', 'PUT', 'POST', 'DELETE']),
          path: z.string().check(z.regex(/^\/apis?(\/[^/?#\s]+)+$/)),
          body: z.union([z.array(z.unknown()), z.looseObject({})]),
        }),
      ),
    }),
  ),
  invocation: z.object({
    options: z.object({
      force: z.boolean(),
      finalize: z.boolean(),
      keepVolumes: z.boolean(),
      cleanup: z.optional(z.enum(['run', 'skip'])),
      stuckAfter: z.number().check(z.nonnegative()),
    }),
    selection: z.discriminatedUnion('of', [
      z.object({ of: z.literal('pods'), namespace: z.optional(z.string()), names, selector: z.optional(z.string()) }),
      z.object({ of: z.literal('namespaces'), names }),
      z.object({ of: z.literal('all-namespaces') }),
      z.object({
        of: z.literal('manifests'),
        manifests: z.array(manifestSchema),
        title: z.string(),
        words: names,
        namespace: z.string(),
        isNamespaceGiven: z.boolean(),
        includeForeign: z.boolean(),
      }),
      z.object({
        of: z.literal('objects'),
        namespace: z.string(),
        objects: z.array(z.object({ type: z.string(), name: z.string() })),
      }),
      z.object({ of: z.literal('orphans'), names }),
      z.object({ of: z.literal('cluster'), namespace: z.optional(z.string()), fallback: z.string() }),
    ]),
  }),
});

export type SavedPlan = z.infer<typeof planSchema>;

export const MAKE_A_NEW_PLAN = 'Nothing was changed. Make a new plan with: kubectl unstick diff ... -o json';

/** Reads what `diff -o json` or `-o yaml` wrote, from a file or from `-`. */
export function readSavedPlan(file: string): SavedPlan {
  const name = file === '-' ? 'on standard input' : file;
  const refuse = (problem: string, next: string = MAKE_A_NEW_PLAN): CommandError =>
    new CommandError(`the plan ${name} ${problem}`, next);
  let text: string;
  try {
    text = decodeText(readFileSync(file === '-' ? 0 : file));
  } catch (error) {
    throw refuse(`cannot be read: ${messageOf(error)}`, 'Check its path.');
  }
  let documents: unknown[];
  try {
    const json = parseJson(text);
    documents = json === undefined ? loadAll(text, { maxAliases: 0 }).filter((each) => each !== null) : [json];
  } catch (error) {
    throw refuse(`is damaged: ${syntaxProblem(error)}`);
  }
  if (documents.length !== 1) throw refuse(documents.length === 0 ? 'is empty' : 'holds more than one document');
  const format = fieldAt(documents[0], 'formatVersion');
  if (typeof format === 'number' && format > REPORT_FORMAT)
    throw refuse(
      `has formatVersion ${format}, from a newer release`,
      'Upgrade kubectl unstick, or make the plan again with this one.',
    );
  if (format !== REPORT_FORMAT) throw refuse(`is not a plan: it has no formatVersion of ${REPORT_FORMAT}`);
  const parsed = planSchema.safeParse(documents[0]);
  if (!parsed.success)
    throw refuse(
      fieldAt(documents[0], 'invocation')
        ? `is damaged: ${shapeProblem(parsed.error)}`
        : 'is damaged, or is not from diff: it has no invocation',
    );
  if (parsed.data.steps.some(({ status }) => status !== 'planned'))
    throw refuse('is the report of a run that has already been carried out');
  return parsed.data;
}
