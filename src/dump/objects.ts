// Checks one object from a file, and reduces it to what a live read would have given to the rules.
import * as z from 'zod/mini';
import { CRDS } from '../k8s/builtin-types.ts';
import { fieldAt, isRecord, recordsAt, timeAt, type KubeObject } from '../k8s/objects.ts';
import { trimListed } from '../snapshot/trim.ts';
import { schemaProblem } from '../text/files.ts';
import { digest } from '../text/words.ts';

const text = z.string();
const optionalText = z.optional(text);
const timestamp = z.optional(text.check(z.refine((each) => timeAt(each) > 0)));

const objectSchema = z.looseObject({
  metadata: z.looseObject({
    name: text.check(z.minLength(1)),
    namespace: optionalText,
    uid: optionalText,
    deletionTimestamp: timestamp,
    labels: z.optional(z.record(text, text)),
    annotations: z.optional(z.record(text, text)),
    finalizers: z.optional(z.array(text)),
    ownerReferences: z.optional(
      z.array(z.looseObject({ apiVersion: optionalText, kind: optionalText, name: optionalText })),
    ),
    managedFields: z.optional(z.array(z.looseObject({}))),
  }),
});

/** A manifest has none of the fields that the API server adds. */
export const isFromServer = (value: unknown): boolean =>
  ['uid', 'resourceVersion', 'creationTimestamp', 'deletionTimestamp'].some((field) =>
    fieldAt(value, 'metadata', field),
  ) || Object.keys(fieldAt(value, 'status') ?? {}).length > 0;

/** People remove or overwrite a UID before they share an object. */
export const hasRealUid = ({ metadata: { uid } }: KubeObject): boolean => !uid.startsWith('unknown-');

/** The object, or what is wrong with it. */
export function checkedObject(value: Record<string, unknown>): KubeObject | string {
  const given = isRecord(value.metadata) ? Object.entries(value.metadata).filter(([, field]) => field !== null) : [];
  const object = { ...value, metadata: Object.fromEntries(given) };
  const parsed = objectSchema.safeParse(object);
  if (!parsed.success) return schemaProblem(parsed.error);
  const { name, namespace, uid = '' } = parsed.data.metadata;
  if (/^$|^(x+-?)+$|redacted|hidden|\*{3}|\.{3}|[<>]/i.test(uid))
    object.metadata.uid = `unknown-${digest(JSON.stringify([value.kind, namespace, name]))}`;
  const trimmed = trimListed(object as unknown as KubeObject);
  return value.kind === CRDS.kind ? withoutSchemas(trimmed) : trimmed;
}

/** A schema is most of a CRD, and can have default values. Only the names of the status fields are needed. */
export function withoutSchemas(crd: KubeObject): KubeObject {
  const versions = recordsAt(crd, 'spec', 'versions').map(({ schema, ...version }) => {
    const fields = Object.keys(fieldAt(schema, 'openAPIV3Schema', 'properties', 'status', 'properties') ?? {});
    const status = { properties: Object.fromEntries(fields.map((field) => [field, {}])) };
    return { ...version, schema: { openAPIV3Schema: { properties: { status } } } };
  });
  return { ...crd, spec: { ...(fieldAt(crd, 'spec') as object), versions } } as KubeObject;
}
