import { loadAll } from 'js-yaml';
import { readFileSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { FIX_ACTIONS } from '../findings/context.ts';
import { REPORT_FORMAT } from '../findings/report.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { fieldAt, parseJson } from '../k8s/objects.ts';
import { decodeText, schemaProblem } from '../text/files.ts';
import { ParseBudget } from '../text/parse-budget.ts';
import { count } from '../text/words.ts';
import { syntaxProblem } from '../text/yaml.ts';
import { clusterSchema, riskSchema } from './format.ts';

const text = z.string();
const optionalText = z.optional(text);
const names = z.array(text);
const objects = z.array(z.object({ type: text, name: text }));
const withUid = z.object({ uid: optionalText });
const identity = { kind: text, apiVersion: text, name: text, namespace: optionalText };

const manifestSchema = z.object({
  ...identity,
  source: text,
  keep: z.optional(z.boolean()),
  labels: z.optional(z.record(text, text)),
});

const requestSchema = z.object({
  method: z.enum(['PATCH', 'PUT', 'POST', 'DELETE']),
  path: text.check(z.regex(/^\/apis?(\/[^/?#\s]+)+$/)),
  body: z.union([z.array(z.unknown()), z.looseObject({})]),
});

const stepSchema = z.object({
  summary: text,
  risk: riskSchema,
  status: text,
  strands: z.optional(z.array(withUid)),
  impact: z.optional(z.object({ deletes: z.array(withUid), volumes: z.array(withUid) })),
  target: z.object({ ...identity, uid: optionalText }),
  request: z.optional(requestSchema),
});

const planSchema = z.object({
  cluster: clusterSchema,
  causes: z.array(
    z.object({ code: text, verdict: optionalText, finalizers: z.optional(names), affected: z.array(withUid) }),
  ),
  steps: z.array(stepSchema),
  invocation: z.object({
    options: z.object({
      force: z.boolean(),
      finalize: z.boolean(),
      keepVolumes: z.boolean(),
      cleanup: z.optional(z.enum(['run', 'skip'])),
      fix: z.optional(z.enum(FIX_ACTIONS)),
      stuckAfter: z.number().check(z.nonnegative()),
      helmIdleAfter: z.optional(z.number().check(z.nonnegative())),
    }),
    selection: z.discriminatedUnion('of', [
      z.object({ of: z.literal('pods'), namespace: optionalText, names, selector: optionalText }),
      z.object({ of: z.literal('namespaces'), names }),
      z.object({ of: z.literal('all-namespaces') }),
      z.object({
        of: z.literal('manifests'),
        manifests: z.array(manifestSchema),
        title: text,
        words: names,
        namespace: text,
        isNamespaceGiven: z.boolean(),
        includeForeign: z.boolean(),
      }),
      z.object({ of: z.literal('objects'), namespace: text, objects }),
      z.object({
        of: z.literal('live-objects'),
        namespace: text,
        objects,
        title: text,
        words: names,
        includeForeign: z.boolean(),
      }),
      z.object({ of: z.literal('releases'), namespace: text, names, driver: optionalText }),
      z.object({
        of: z.literal('release-teardown'),
        namespace: text,
        name: text,
        driver: optionalText,
        words: names,
        includeForeign: z.boolean(),
      }),
      z.object({ of: z.literal('orphans'), names }),
      z.object({ of: z.literal('cluster'), namespace: optionalText, fallback: text }),
    ]),
  }),
});

/** These limits keep the parser within the memory that Node gives it. */
const LARGEST = 256 * 2 ** 20;
const MOST_JSON_VALUES = 8_000_000;
const MOST_YAML_VALUES = 3_000_000;

export type SavedPlan = z.infer<typeof planSchema>;

export const MAKE_A_NEW_PLAN = 'Nothing was changed. Make a new plan with: kubectl unstick diff ... -o json';

/** Reads the output of `diff -o json` or `diff -o yaml`. The file `-` is standard input. */
export function readSavedPlan(file: string): SavedPlan {
  const name = file === '-' ? 'on standard input' : file;
  const refuse = (problem: string, next: string = MAKE_A_NEW_PLAN): CommandError =>
    new CommandError(`the plan ${name} ${problem}`, next);
  let content: string;
  try {
    if (file !== '-' && statSync(file).size > LARGEST) throw new Error(`it is larger than ${LARGEST / 2 ** 20} MiB`);
    content = decodeText(readFileSync(file === '-' ? 0 : file));
  } catch (error) {
    throw refuse(`cannot be read: ${messageOf(error)}`, 'Check the path of the file.');
  }
  const isJson = /^\s*\{/.test(content);
  const most = isJson ? MOST_JSON_VALUES : MOST_YAML_VALUES;
  new ParseBudget(most, () => refuse(`has more than ${count(most, 'value')}`)).spendOn(
    content,
    isJson ? /[,[{]/g : /[\n,[{\\]|[-?] /g,
  );
  let documents: unknown[];
  try {
    const json = parseJson(content);
    documents = json === undefined ? loadAll(content, { maxAliases: 0 }).filter((each) => each !== null) : [json];
  } catch (error) {
    throw refuse(`is damaged: ${syntaxProblem(error)}`);
  }
  if (documents.length !== 1) throw refuse(documents.length === 0 ? 'is empty' : 'contains more than one document');
  const format = fieldAt(documents[0], 'formatVersion');
  if (typeof format === 'number' && format > REPORT_FORMAT)
    throw refuse(
      `has formatVersion ${format}, which is from a newer release`,
      'Upgrade kubectl unstick, or make the plan again with this release.',
    );
  if (format !== REPORT_FORMAT) throw refuse(`is not a plan: it has no formatVersion of ${REPORT_FORMAT}`);
  if (fieldAt(documents[0], 'dump')) throw refuse('was made from a dump, so no server has checked its steps');
  if (fieldAt(documents[0], 'reports')) throw refuse('is a report on several clusters');
  const parsed = planSchema.safeParse(documents[0]);
  if (!fieldAt(documents[0], 'invocation')) throw refuse('is damaged, or is not from diff: it has no invocation field');
  if (!parsed.success) throw refuse(`is damaged: ${schemaProblem(parsed.error)}`);
  if (parsed.data.steps.some(({ status }) => status !== 'planned'))
    throw refuse('is the report of a run, and not a plan from diff');
  return parsed.data;
}
