import { admissionNotices } from '../admission/live-object.ts';
import { engine } from '../analyzers/index.ts';
import { podAnalyzer, unreadyPodsIn } from '../analyzers/pod/analyzer.ts';
import type { Context, PodSelection } from '../findings/context.ts';
import { gather, notConfirmed, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import { fromLive } from '../graph/graph.ts';
import { isPod, NAMESPACES, PODS } from '../k8s/builtin-types.ts';
import { isTerminating, stuckAt } from '../k8s/objects.ts';
import type { Pod } from '../k8s/pods.ts';
import { isTrue } from '../k8s/readiness.ts';
import {
  addressOf,
  itemOf,
  keyOfItem,
  label,
  labelsOf,
  referenceTo,
  sameType,
  type Address,
  type ResourceType,
} from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { duration, unique } from '../text/words.ts';
import { isChosen, podContextOf, type PodContext } from '../workloads/context.ts';
import { unlessUnseen } from './all-clear.ts';
import { withoutIgnored } from './ignored.ts';
import { cannotRead, objectAt } from './named.ts';
import { stuckNamesake } from './namesake.ts';
import { noPodsNotice, notFoundNotice, timelineNotice } from './pod-notices.ts';
import { diagnoseTerminating } from './terminating-pods.ts';

/** The notice for pods that have not failed for long enough to count as stuck. */
export function tooYoung(ctx: PodContext, terminating: readonly Pod[] = []): Partial<Diagnosis> {
  const unready = unreadyPodsIn(ctx).flatMap(({ pod, isStuck }) => (!isStuck && isChosen(ctx, pod) ? [pod] : []));
  const affected = [...unready, ...terminating].map((pod) => referenceTo(itemOf(PODS, pod)));
  const { stuckAfter } = ctx.context.options;
  const when = stuckAfter > 0 ? `after ${duration(stuckAfter)}, and not during` : 'only after';
  const summary = `It is too early to call ${labelsOf(affected)} stuck. A pod counts as stuck ${when} its grace period.`;
  const advice = stuckAfter > 0 ? [{ text: 'To diagnose such pods sooner, add --stuck-after=0s.' }] : [];
  return { notices: affected.length > 0 ? [{ code: 'too-young', summary, affected, advice }] : [] };
}

function requirePods(read: Reader, given: Context, pods: PodSelection): PodContext {
  const ctx = podContextOf(read, { ...given, pods, isClusterWide: pods.namespace === undefined }, pods.namespace);
  const { failure } = ctx.workloadIndex;
  if (failure) throw cannotRead(given, `the pods${pods.namespace ? ` in ${pods.namespace}` : ''}`, failure);
  return ctx;
}

/** Diagnoses the selected pods that do not start or do not stop. */
export function stuckPods(read: Reader, given: Context, selection: PodSelection): Diagnosis {
  const ctx = requirePods(read, given, selection);
  const { context, workloadIndex } = ctx;
  const isNamed = selection.names.length > 0;
  const pods = workloadIndex.pods.filter((pod) => isChosen(ctx, pod));
  const deleted = pods.filter(isTerminating);
  const { stuck = [], recent = [] } = Object.groupBy(deleted, (pod) =>
    read.now >= (stuckAt(pod, context.options.stuckAfter) ?? 0) ? 'stuck' : 'recent',
  );
  const noticeFor = (name: string): Notice =>
    read.explain((detail) => {
      const pod = pods.find(({ metadata }) => metadata.name === name);
      const listed = read.list(PODS, { namespace: selection.namespace });
      if (!pod && !listed.ok)
        throw cannotRead(context, label({ type: PODS, namespace: selection.namespace, name }), listed.failure);
      return pod ? timelineNotice(ctx, pod) : notFoundNotice(ctx, detail, name);
    });
  const found = gather(
    read.all(
      () =>
        isNamed
          ? gather(read.each(deleted, (pod) => objectAt(read, context, addressOf(itemOf(PODS, pod)))))
          : diagnoseTerminating(ctx, stuck),
      () => engine.analyze(read, context, fromLive(podAnalyzer.scan?.(read, context, selection.namespace) ?? [])),
      () => tooYoung(ctx, isNamed ? [] : recent),
      () => ({ notices: read.each(selection.names, noticeFor) }),
      () => ({
        notices: read.flatMap(isNamed ? pods.filter((pod) => !isTerminating(pod)) : [], (pod) =>
          admissionNotices(read, context, itemOf(PODS, pod)),
        ),
      }),
    ),
  );
  // If every named pod is Ready or does not exist, a failed read of other objects cannot hide a problem.
  if (isNamed)
    return pods.every((pod) => isTrue(pod, 'Ready')) ? found : unlessUnseen(read, selection.namespace, found);
  const isEmpty = found.results.length === 0 && pods.length === 0;
  const notices = isEmpty ? [read.explain((detail) => noPodsNotice(ctx, detail, selection))] : [];
  return gather([
    unlessUnseen(read, selection.namespace, withoutIgnored(read, selection.namespace, found)),
    { notices },
  ]);
}

/** Diagnoses the same targets again. A workload is fixed when it is ready. A Terminating pod is fixed when it is gone. */
export function stuckPodsAgain(
  read: Reader,
  given: Context,
  selection: PodSelection,
  targets: readonly Address[],
): Diagnosis {
  const ctx = requirePods(read, { ...given, isRecheck: true }, selection);
  const { byUid, unlisted, pods, workloads } = ctx.workloadIndex;
  const uids = new Set(targets.map(({ uid }) => uid));
  const deleted = pods.filter((pod) => uids.has(pod.metadata.uid) && isTerminating(pod));
  const watched = targets
    .flatMap(({ uid = '' }) => byUid.get(uid)?.item ?? [])
    .filter((item) => uids.has(item.metadata.uid) && !(isPod(item) && isTerminating(item)));
  // After a failed list, a pod or a ReplicaSet can be a target by itself. It then appears under its owner here.
  const owned = workloads.flatMap(({ item, pods, podOwners }) =>
    [...pods, ...podOwners].filter((each) => each.metadata.uid !== item.metadata.uid && !isTerminating(each)),
  );
  const hasOwner = new Set<string | undefined>(owned.map(({ metadata }) => metadata.uid));
  const missing = targets.filter(
    (target) => hasOwner.has(target.uid) || (!isPod(target) && !byUid.has(target.uid ?? '')),
  );
  const found = read.all(
    () => diagnoseTerminating(ctx, deleted),
    () => engine.analyze(read, ctx.context, fromLive(unique(watched))),
  );
  const names = new Set(targets.filter(isPod).map(keyOfItem));
  const namesakes = pods
    .filter((pod) => !uids.has(pod.metadata.uid) && read.now >= (stuckAt(pod, 0) ?? Infinity))
    .map((pod) => addressOf(itemOf(PODS, pod)))
    .filter((address) => names.has(keyOfItem(address)));
  return gather([
    ...found,
    ...namesakes.map((address) => stuckNamesake(given, address)),
    ...missing.map((target) => unconfirmed(target, unlisted, hasOwner.has(target.uid))),
  ]);
}

/** The result for a target that is no longer a workload in the index. */
function unconfirmed(target: Address, unlisted: readonly ResourceType[], hasOwner: boolean): Diagnosis {
  const isUnread = [...unlisted, NAMESPACES].some((type) => sameType(type, target.type));
  const why = hasOwner
    ? 'belongs to a workload that could not be read when this run started'
    : isUnread
      ? 'could not be read again'
      : 'was deleted before it became ready';
  return notConfirmed(target, hasOwner || isUnread ? 'not-fully-seen' : 'unexplained', why);
}
