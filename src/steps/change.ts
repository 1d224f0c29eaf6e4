import { fieldAt, finalizersOf, isRecord, isTerminating, type KubeObject } from '../k8s/objects.ts';
import type { PatchOperation, Request } from '../k8s/request.ts';
import { collectionPath, objectPath, type Address } from '../k8s/resource.ts';
import { editPatch, isEdited, isSameValue, type Edit } from './edit.ts';
import { exemptionPatch, hasExemption, type Exemption } from './exemption.ts';
import { extraReplicaMark, isScaledUp, markPatch } from './marks.ts';
import { hasReleaseStatus, releaseStatusPatch, type ReleaseStatus } from './release-status.ts';

/** Every kind of write that the plugin makes. Consent covers a change and its object's UID. */
export type Change =
  | { readonly op: 'remove-finalizer'; readonly finalizer: string }
  | { readonly op: 'remove-spec-finalizer'; readonly finalizer: string }
  | { readonly op: 'finalize' }
  | { readonly op: 'delete'; readonly immediately?: boolean; readonly foreground?: boolean }
  /** Deletes a pod through the eviction API, which obeys disruption budgets. */
  | { readonly op: 'evict' }
  | { readonly op: 'create'; readonly object: object }
  | {
      readonly op: 'set';
      readonly field: readonly string[];
      readonly from: string | number;
      readonly to: string | number;
      /** The same patch adds or removes the label of a workload that is scaled up temporarily. */
      readonly mark?: 'add' | 'remove';
      /** It gets one more replica for a drain. Otherwise it is a stopped controller that is started. */
      readonly isExtraReplica?: boolean;
    }
  | Edit
  | ReleaseStatus
  /** Removes only that label. */
  | { readonly op: 'unmark' }
  /** Changes an annotation, so that the object's controller retries now. */
  | { readonly op: 'nudge' }
  | { readonly op: 'exempt' | 'unexempt'; readonly webhook: string; readonly exemption: Exemption };

const NUDGES = 'kubectl-unstick/nudges';
const NUDGES_POINTER = `/metadata/annotations/${NUDGES.replace('/', '~1')}`;

export const specFinalizersOf = (namespace: KubeObject): readonly string[] =>
  (fieldAt(namespace, 'spec', 'finalizers') as string[] | undefined) ?? [];

/** Whether the object, or its absence, already shows the change. */
export function isDone(change: Change, object: KubeObject | undefined): boolean {
  if (object === undefined) return change.op !== 'create';
  switch (change.op) {
    case 'remove-finalizer':
      return !finalizersOf(object).includes(change.finalizer);
    case 'remove-spec-finalizer':
      return !specFinalizersOf(object).includes(change.finalizer);
    case 'finalize':
      return specFinalizersOf(object).length === 0;
    case 'delete':
      return isTerminating(object) && !(change.immediately && object.metadata.deletionGracePeriodSeconds);
    case 'evict':
      return isTerminating(object);
    case 'release-status':
      return hasReleaseStatus(change, object);
    case 'create':
      return !isTerminating(object);
    case 'set':
      return fieldAt(object, ...change.field) === change.to;
    case 'edit':
      return isEdited(change, object);
    case 'unmark':
      return !isScaledUp(object);
    case 'nudge':
      return false;
    case 'exempt':
    case 'unexempt':
      return hasExemption(object, change.webhook, change.exemption) === (change.op === 'exempt');
  }
}

/** Whether the object that a patch returned has the change. A mutating webhook may have added to an edited field. */
export const showsChange = (change: Change, object: KubeObject): boolean =>
  change.op === 'nudge' ||
  isDone(change, object) ||
  (change.op === 'edit' && change.fields.every(({ field, from }) => !isSameValue(fieldAt(object, ...field), from)));

/** The request that makes the change to the object as it is now. */
export function requestFor(change: Change, address: Address, object: KubeObject | undefined): Request {
  if (change.op === 'create')
    return { method: 'POST', path: collectionPath(address.type, address.namespace), body: change.object };
  const path = objectPath(address);
  const uid = address.uid ?? object?.metadata.uid;
  const preconditions = uid === undefined ? {} : { preconditions: { uid } };
  if (change.op === 'evict') {
    const metadata = { namespace: address.namespace, name: address.name };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions: preconditions };
    return { method: 'POST', path: `${path}/eviction`, body };
  }
  if (change.op === 'delete') {
    const grace = change.immediately ? { gracePeriodSeconds: 0 } : {};
    // Without a propagationPolicy, a Job or a ReplicationController would orphan its pods.
    const propagationPolicy = change.foreground ? 'Foreground' : 'Background';
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', ...preconditions, propagationPolicy, ...grace };
    return { method: 'DELETE', path, body };
  }
  if (object === undefined) throw new Error(`no object at ${path} to change`);
  const patch = (...operations: PatchOperation[]): Request => ({
    method: 'PATCH',
    path,
    body: [{ op: 'test', path: '/metadata/uid', value: uid }, ...operations],
  });
  switch (change.op) {
    case 'remove-finalizer': {
      // The server allows the same finalizer twice in the list.
      const positions = finalizersOf(object).flatMap((each, index) =>
        each === change.finalizer ? `/metadata/finalizers/${index}` : [],
      );
      return patch(
        ...positions.reverse().flatMap((at): PatchOperation[] => [
          { op: 'test', path: at, value: change.finalizer },
          { op: 'remove', path: at },
        ]),
      );
    }
    case 'remove-spec-finalizer': {
      const others = specFinalizersOf(object).filter((each) => each !== change.finalizer);
      return finalize(path, object, others);
    }
    case 'finalize':
      return finalize(path, object, []);
    case 'set': {
      const at = `/${change.field.join('/')}`;
      return patch(
        { op: 'test', path: at, value: change.from },
        { op: 'replace', path: at, value: change.to },
        ...(change.mark
          ? markPatch(object, change.mark, change.isExtraReplica ? extraReplicaMark(Number(change.from)) : undefined)
          : []),
      );
    }
    case 'edit':
      return patch(...editPatch(change));
    case 'release-status':
      return patch(...releaseStatusPatch(change, object));
    case 'unmark':
      return patch(...markPatch(object, 'remove'));
    case 'nudge':
      return patch(...nudge(object));
    case 'exempt':
    case 'unexempt':
      return patch(...exemptionPatch(object, change.webhook, change.exemption, change.op === 'exempt'));
  }
}

/** /finalize accepts no PATCH and also overwrites metadata, so we send the whole object with its resourceVersion. */
function finalize(path: string, namespace: KubeObject, finalizers: readonly string[]): Request {
  const metadata = { ...namespace.metadata, managedFields: undefined };
  return { method: 'PUT', path: `${path}/finalize`, body: { ...namespace, metadata, spec: { finalizers } } };
}

function nudge({ metadata: { annotations } }: KubeObject): PatchOperation[] {
  const count = String((Number(annotations?.[NUDGES]) || 0) + 1);
  if (annotations) return [{ op: 'add', path: NUDGES_POINTER, value: count }];
  // A test against null passes only while the field is absent, so nobody's annotations are overwritten.
  return [
    { op: 'test', path: '/metadata/annotations', value: null },
    { op: 'add', path: '/metadata/annotations', value: { [NUDGES]: count } },
  ];
}

/** Whether a patch from a saved plan only sets our retry annotation. Its counter may be out of date. */
export function isNudge(body: unknown): boolean {
  const changes = Array.isArray(body)
    ? (body as unknown[]).filter((operation) => fieldAt(operation, 'op') !== 'test')
    : [];
  const [path, value] = [fieldAt(changes[0], 'path'), fieldAt(changes[0], 'value')];
  const whole = path === '/metadata/annotations' && isRecord(value) && Object.keys(value).join() === NUDGES;
  return changes.length === 1 && (whole || path === NUDGES_POINTER);
}
