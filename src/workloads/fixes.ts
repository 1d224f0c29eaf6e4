// The fixes that --fix offers for a workload.
import { revertWarning } from '../controllers/manager.ts';
import type { Context } from '../findings/context.ts';
import type { Fix } from '../findings/finding.ts';
import { fixWrite, offer, waitUntil } from '../findings/live.ts';
import { DEPLOYMENTS, PODS, STATEFUL_SETS } from '../k8s/builtin-types.ts';
import { fieldAt, finalizersOf } from '../k8s/objects.ts';
import { templateOf, type Pod } from '../k8s/pods.ts';
import { hasRollouts, isObserved, isTrue, updatesOnDelete } from '../k8s/readiness.ts';
import { itemOf, label, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { readSetter } from '../snapshot/setters.ts';
import { isSameValue, type Edit } from '../steps/edit.ts';
import type { Proposal, Risk, Wait, Write } from '../steps/step.ts';
import { count } from '../text/words.ts';
import type { PodContext } from './context.ts';
import {
  CHANGE_CAUSE,
  changesBetween,
  lastGood,
  REVISION,
  revisionsOf,
  servingIn,
  wasRolledBackFrom,
  type Revision,
} from './history.ts';
import { ago } from './messages.ts';
import { isBelowPartition, waitsForEarlierPod } from './revision.ts';
import { outageWarning } from './strategy.ts';
import type { Workload } from './workload-index.ts';

export const untilRolledOut = ({ item }: Workload): Wait =>
  waitUntil(
    item,
    { state: 'rolled-out' },
    `Wait for {} to be ready${hasRollouts(item.type.kind) ? ' and up to date' : ''}`,
  );

/** Deletes a pod that its controller then creates again from the current template. */
export const replacePod = (pod: Pod): Write =>
  fixWrite(
    itemOf(PODS, pod),
    { op: 'delete' },
    'lossy',
    'Delete {}, so that its controller creates it from the current template',
    'Its running containers are stopped. Its logs and emptyDir volumes are lost. Its claims are kept.',
  );

/** A StatefulSet, and a DaemonSet with OnDelete, do not replace a pod that is not Ready. */
function stuckPodSteps(workload: Workload, { pods }: Revision): Proposal[] {
  const { item, object } = workload;
  const stays = item.type === STATEFUL_SETS || updatesOnDelete(object);
  const stuck = stays
    ? pods.filter(
        (pod) =>
          !isTrue(pod, 'Ready') &&
          finalizersOf(pod).length === 0 &&
          !isBelowPartition(pod, workload) &&
          !waitsForEarlierPod(pod, workload),
      )
    : [];
  if (stuck.length === 0) return [];
  return [
    waitUntil(item, { state: 'observed' }, 'Wait for the controller of {} to see the change', 'wait-for-pods'),
    ...stuck.map((pod): Write => ({ ...replacePod(pod), stage: 'remove-later' })),
  ];
}

/** A report masks the credentials in a template. So the patch also tests the revision, which identifies the template. */
function revisionField({ item }: Workload): string[] {
  if (item.type === STATEFUL_SETS) return ['status', 'updateRevision'];
  return ['metadata', 'annotations', item.type === DEPLOYMENTS ? REVISION : 'deprecated.daemonset.template.generation'];
}

/** Goes back to the last good revision. As with kubectl, a paused Deployment must be resumed first. */
export function rollbackOf(ctx: PodContext, workload: Workload): Fix | undefined {
  const { read, context } = ctx;
  const { item, object } = workload;
  const revisions = isObserved(object) && fieldAt(object, 'spec', 'paused') !== true ? revisionsOf(ctx, workload) : [];
  const [current, good] = [revisions[0], lastGood(revisions)];
  if (!current || !good || isSameValue(templateOf(object), good.template)) return undefined;
  // Running the same command twice must not bring the bad revision back.
  const isReturn = wasRolledBackFrom(current, good);
  if (isReturn && context.options.fix !== 'rollback') return undefined;
  const [from, to] = [object, good.source].map(({ metadata }) => metadata.annotations?.[CHANGE_CAUSE]);
  const field = revisionField(workload);
  const change: Edit = {
    op: 'edit',
    requires: [{ field, value: fieldAt(object, ...field) }],
    fields: [
      { field: ['spec', 'template'], from: templateOf(object), to: good.template },
      ...(from === to || !object.metadata.annotations
        ? []
        : [{ field: ['metadata', 'annotations', CHANGE_CAUSE], from, to }]),
    ],
  };
  const [serving, replaced] = [servingIn(good).length, servingIn(current).length];
  const warning = revertWarning(read, item);
  const doubt = isReturn
    ? `Warning: ${label(item)} was already rolled back from revision ${good.number}, so that revision is probably the bad one.`
    : undefined;
  const outage = serving === 0 ? outageWarning(workload) : undefined;
  const write = fixWrite(
    item,
    change,
    doubt ? 'forced' : outage ? 'lossy' : 'safe',
    `Roll {} back to revision ${good.number}`,
    doubt,
    outage,
    `This reverts ${changesBetween(current.template, good.template)}.`,
    replaced > 0 ? `It replaces ${count(replaced, 'ready pod')} of revision ${current.number}.` : undefined,
    serving > 0
      ? undefined
      : `No pod of revision ${good.number} runs now, so it is not known whether that revision still works.`,
    'Changes to data, such as a database migration, are not reverted.',
    warning,
  );
  const summary = [doubt, outage, `Roll ${label(item)} back to revision ${good.number}.`, warning]
    .filter(Boolean)
    .join(' ');
  return offer(context, 'rollback', item, summary, [
    write,
    ...stuckPodSteps(workload, current),
    untilRolledOut(workload),
  ]);
}

export const recreateWith = ({ context }: PodContext, { item }: Workload, steps: readonly Proposal[]): Fix =>
  offer(context, 'recreate', item, `Delete the stuck pods of ${label(item)}. Its controller replaces them.`, steps);

/** Sets `spec.paused` or `spec.suspend` to false. `effect` says what then starts. */
export function resumeOf(
  read: Reader,
  context: Context,
  item: Item,
  effect: string,
  waits: readonly Wait[],
  risk: Risk = 'safe',
): Fix {
  // The server omits `paused` when it is false.
  const edit =
    item.type.kind === 'Deployment'
      ? { field: ['spec', 'paused'], from: true }
      : { field: ['spec', 'suspend'], from: true, to: false };
  const warning = revertWarning(read, item);
  const write = fixWrite(item, { op: 'edit', fields: [edit] }, risk, 'Resume {}', effect, warning);
  return offer(context, 'resume', item, [`Resume ${label(item)}.`, effect, warning].filter(Boolean).join(' '), [
    write,
    ...waits,
  ]);
}

/** A sentence that says who set a field of the spec, with a space before it. It is empty if that is not known. */
export function whoSet(read: Reader, item: Item, field: string): string {
  const setter = readSetter(read, { purpose: 'setters', most: 10 }, item, 'spec', field);
  return setter ? ` spec.${field} was set by "${setter.name}", whose last change was ${ago({ read }, setter.at)}.` : '';
}
