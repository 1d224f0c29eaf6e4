import type { V1ObjectMeta } from '@kubernetes/client-node';

/** A client-node type as it arrives in JSON, where timestamps are strings. */
type Wire<T> = T extends Date
  ? string
  : T extends (infer Element)[]
    ? Wire<Element>[]
    : T extends object
      ? { [Key in keyof T]: Wire<T[Key]> }
      : T;

export type Metadata = Wire<V1ObjectMeta> & { name: string; uid: string };

export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: Metadata;
}

export type Stored<T> = Omit<Wire<T>, 'metadata'> & KubeObject;

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export const finalizersOf = (object: KubeObject): readonly string[] => object.metadata.finalizers ?? [];

export const isTerminating = (object: KubeObject): boolean => object.metadata.deletionTimestamp !== undefined;

/** When the deletion was requested. deletionTimestamp includes the grace period, so it can be in the future. */
export function deletionStartedAt({ metadata }: KubeObject): number | undefined {
  if (metadata.deletionTimestamp === undefined) return undefined;
  return Date.parse(metadata.deletionTimestamp) - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

/** When a Terminating object starts to count as stuck. That is never during its grace period. */
export function stuckAt(object: KubeObject, stuckAfter: number): number | undefined {
  const since = deletionStartedAt(object);
  if (since === undefined) return undefined;
  return since + Math.max(stuckAfter, (object.metadata.deletionGracePeriodSeconds ?? 0) * 1000);
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Reads a nested field of a value whose shape is not known. */
export function fieldAt(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce<unknown>((at, key) => (isRecord(at) && Object.hasOwn(at, key) ? at[key] : undefined), value);
}

export function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = fieldAt(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function conditionsOf(object: unknown): Condition[] {
  const conditions = fieldAt(object, 'status', 'conditions');
  if (!Array.isArray(conditions)) return [];
  return conditions.filter(isRecord).map((each) => ({
    type: textAt(each, 'type') ?? '',
    status: textAt(each, 'status') ?? '',
    reason: textAt(each, 'reason'),
    message: textAt(each, 'message'),
    lastTransitionTime: textAt(each, 'lastTransitionTime'),
  }));
}

export const conditionOf = (object: unknown, type: string): Condition | undefined =>
  conditionsOf(object).find((each) => each.type === type);

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}${status ? `=${status}` : ''}${reason ? ` (${reason})` : ''}${message ? `: ${message}` : ''}`;
}

/** Undefined for anything that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The name that the server records for our writes, which it takes from the user agent. */
export const FIELD_MANAGER = 'kubectl-unstick';

/** Whether another field manager has set a field since we did. */
export function isSetByOthers({ metadata }: KubeObject, field: readonly string[]): boolean {
  const path = field.map((part) => `f:${part}`);
  const owners = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => fieldAt(fieldsV1, ...path));
  return owners.length > 0 && !owners.some(({ manager }) => manager === FIELD_MANAGER);
}

/** The field manager, other than ourselves, that last wrote to anything but the status. */
export function lastWriter({ metadata }: KubeObject): string | undefined {
  const others = (metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => manager !== FIELD_MANAGER && subresource !== 'status',
  );
  return others.toSorted((a, b) => (a.time ?? '').localeCompare(b.time ?? '')).at(-1)?.manager;
}

export const controllerOf = ({ metadata }: KubeObject): NonNullable<Metadata['ownerReferences']>[number] | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

export const timeAt = (timestamp: string | undefined): number => Date.parse(timestamp ?? '') || 0;

export const createdAt = ({ metadata }: KubeObject): number => timeAt(metadata.creationTimestamp);

/** The entries of a nested list that are objects. It is empty if there is no such list. */
export function recordsAt(value: unknown, ...path: readonly string[]): Record<string, unknown>[] {
  const found = fieldAt(value, ...path);
  return Array.isArray(found) ? found.filter(isRecord) : [];
}

/** The field manager that owns a field. Lists are trimmed, so this needs an object that was read by name. */
export function setterOf(object: KubeObject | undefined, ...field: string[]): { name: string; at: number } | undefined {
  const path = field.map((part) => `f:${part}`);
  return (object?.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => fieldAt(fieldsV1, ...path))
    .map(({ manager = '', time }) => ({ name: manager, at: timeAt(time) }))
    .sort((a, b) => b.at - a.at)[0];
}
