import { backendOf } from '../admission/backend.ts';
import { claimantOf, newcomersAmong } from '../analyzers/deletion/newcomers.ts';
import { allServedBy } from '../controllers/served.ts';
import { profileOf } from '../controllers/workloads.ts';
import { restoreFrom, UNMARK } from '../execute/temporary-change.ts';
import type { Revert } from '../findings/history.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import {
  createdAt,
  FIELD_MANAGER,
  fieldAt,
  isRecord,
  isSetByOthers,
  isTerminating,
  timeAt,
  type KubeObject,
} from '../k8s/objects.ts';
import { label, labelsOf, sameType } from '../k8s/resource.ts';
import { inventoryOf } from '../snapshot/inventory.ts';
import { couldNotRead } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isDone, type Change } from '../steps/change.ts';
import { isScaledUp } from '../steps/marks.ts';
import { isTemporary } from '../steps/recreation.ts';
import type { Write } from '../steps/step.ts';

/** What to do today about a temporary change that an earlier run did not revert. */
export type RevertState =
  | { readonly is: 'over' }
  /** Reverting it would do harm, and nothing is left to change. */
  | { readonly is: 'obsolete'; readonly why: string }
  /** `doubt` says why the step needs --force. */
  | { readonly is: 'due'; readonly write: Write; readonly doubt?: string }
  | { readonly is: 'blocked'; readonly why: string };

const OVER = { is: 'over' } as const;

/** Compares a recorded revert with the cluster as it is now. */
export function revertState(read: Reader, revert: Revert): RevertState {
  const { value, unseen } = read.track((): RevertState => {
    const { address, change } = revert;
    const found = read.get(address);
    if (!found.ok) return OVER;
    const live =
      found.value && (address.uid ?? found.value.metadata.uid) === found.value.metadata.uid ? found.value : undefined;
    const write = { ...restoreFrom(revert), stage: 'remove', seen: live, isRestore: true } as const;
    if (change.op === 'set') return live && !isTerminating(live) ? scaleBack(read, write, change, live) : OVER;
    if (isDone(change, live)) return OVER;
    if (change.op === 'create') return createAgain(read, write, fieldAt(change.object, 'spec', 'service'));
    if (live && sameType(address.type, NAMESPACES)) return deleteNamespace(read, write, live);
    // The record of an APIService is deleted after that has been restored.
    return { is: 'due', write: change.op === 'delete' ? { ...write, stage: 'remove-later' } : write };
  });
  return unseen.length > 0 ? { is: 'blocked', why: couldNotRead(unseen) } : value;
}

function scaleBack(read: Reader, write: Write, change: Change & { op: 'set' }, live: KubeObject): RevertState {
  const isOurs = fieldAt(live, ...change.field) === change.from && !isSetByOthers(live, change.field);
  // Removing the label is the way to keep the workload running.
  if (!isScaledUp(live) && (change.mark || !isOurs)) return OVER;
  if (!isOurs) {
    const consequence = 'Someone else has set its replicas since, so they are not changed.';
    return { is: 'due', write: { ...write, change: { op: 'unmark' }, action: UNMARK, consequence } };
  }
  if (change.isExtraReplica)
    return { is: 'due', write: { ...write, consequence: 'An earlier drain added one replica.' } };
  const managers = live.metadata.managedFields ?? [];
  const ours = managers.filter(({ manager }) => manager === FIELD_MANAGER);
  const since = Math.max(0, ...ours.map(({ time }) => timeAt(time)));
  // `kubectl scale` to the same number changes no owner. But the server then stores our entry without its time.
  const wasScaled = ours.some(({ time }) => !time);
  const editor = managers.find(
    ({ time, fieldsV1 }) => since > 0 && timeAt(time) > since && fieldAt(fieldsV1, 'f:spec'),
  )?.manager;
  const added = allServedBy(
    read,
    profileOf(write.address.type, live),
    (item) => !isTerminating(item) && createdAt(item) > since,
  );
  const doubt =
    (added.length > 0 && `It now serves ${labelsOf(added)}, which someone created while it was running.`) ||
    (wasScaled && 'Someone ran kubectl scale on it after that run, so they may want it running.') ||
    (editor && `"${editor}" has changed it while it was running.`);
  const consequence = 'An earlier run scaled it up. This stops the controller again.';
  return { is: 'due', write: { ...write, consequence }, doubt: doubt || undefined };
}

function createAgain(read: Reader, write: Write, service: unknown): RevertState {
  const backend = isRecord(service) ? backendOf(read, service) : undefined;
  if (backend?.state !== 'gone') return { is: 'due', write: { ...write, consequence: 'An earlier run removed it.' } };
  const why = `${label(write.address)} is not created again. ${backend.evidence} Without its Service, it would block the deletion of every namespace.`;
  return { is: 'obsolete', why };
}

function deleteNamespace(read: Reader, write: Write, live: KubeObject): RevertState {
  if (!isTemporary(live)) return OVER;
  const why = reasonToKeepNamespace(read, write.address.name, write.onlyHolding ?? [], false) ?? claimantOf(live);
  if (why) return { is: 'blocked', why: `The namespace is not deleted, because ${why}.` };
  return { is: 'due', write: { ...write, address: { ...write.address, uid: live.metadata.uid } } };
}

/** Why a temporary namespace must not be deleted. `known` has the UIDs of the orphans for which it was created. */
export function reasonToKeepNamespace(
  read: Reader,
  name: string,
  known: readonly string[],
  isOurs: boolean,
): string | undefined {
  const { items, gaps } = read.track(() => inventoryOf(read, name)).value;
  const uids = new Set(known);
  const added = newcomersAmong(items, ({ metadata }) => uids.has(metadata.uid), isOurs);
  if (added.length > 0) return `new objects have appeared in it: ${labelsOf(added, 3, name)}`;
  // Nobody can add anything to an API that does not answer.
  return gaps.every(({ failure }) => failure.code === 503) ? undefined : 'not everything in it could be listed';
}
