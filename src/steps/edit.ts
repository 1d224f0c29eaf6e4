import { fieldAt, isRecord, type KubeObject } from '../k8s/objects.ts';
import type { PatchOperation } from '../k8s/request.ts';

/** A change to some fields of a live object. `undo` swaps `from` and `to`. A missing value means an absent field. */
export interface Edit {
  readonly op: 'edit';
  readonly fields: readonly { readonly field: readonly string[]; readonly from?: unknown; readonly to?: unknown }[];
  /** Other fields that must still have these values. They are not changed. */
  readonly requires?: readonly { readonly field: readonly string[]; readonly value: unknown }[];
}

/** The server omits nulls and empty maps in some releases, and keeps them in others. */
function normalized(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(normalized);
  if (!isRecord(value)) return value ?? undefined;
  const entries = Object.keys(value)
    .sort()
    .map((key) => [key, normalized(value[key])] as const)
    .filter(([, each]) => each !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export const isSameValue = (a: unknown, b: unknown): boolean =>
  JSON.stringify(normalized(a)) === JSON.stringify(normalized(b));

export const isEdited = ({ fields }: Edit, object: KubeObject): boolean =>
  fields.every(({ field, to }) => isSameValue(fieldAt(object, ...field), to));

const expectedBy = ({ fields, requires = [] }: Edit): NonNullable<Edit['requires']> => [
  ...requires,
  ...fields.map(({ field, from }) => ({ field, value: from })),
];

/** The first field that no longer has the value that the edit expects. */
export const changedField = (edit: Edit, object: KubeObject): string | undefined =>
  expectedBy(edit)
    .find(({ field, value }) => !isSameValue(fieldAt(object, ...field), value))
    ?.field.join('.');

const pointerTo = (field: readonly string[]): string =>
  field.map((part) => `/${part.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

export const editPatch = (edit: Edit): PatchOperation[] => [
  ...expectedBy(edit).map(
    ({ field, value }) => ({ op: 'test', path: pointerTo(field), value: value ?? null }) as const,
  ),
  ...edit.fields.map(({ field, from, to }): PatchOperation => {
    const path = pointerTo(field);
    return to === undefined ? { op: 'remove', path } : { op: from === undefined ? 'add' : 'replace', path, value: to };
  }),
];

export const reversed = ({ fields }: Edit): Edit => ({
  op: 'edit',
  fields: fields.map(({ field, from, to }) => ({ field, from: to, to: from })),
});
