import { JOBS, PODS, STATEFUL_SETS } from '../../k8s/builtin-types.ts';
import { controllerOf, finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { isSelected, untoleratedTaints } from '../../k8s/placement.ts';
import { isFinished } from '../../k8s/pods.ts';
import { isObserved, isTrue, updatesOnDelete } from '../../k8s/readiness.ts';
import { addressOf, itemOf } from '../../k8s/resource.ts';
import { couldNotRead } from '../../snapshot/query.ts';
import type { Write } from '../../steps/step.ts';
import { eventsSeen, isChosen, nodeOf, type PodContext } from '../../workloads/context.ts';
import type { PodFix } from '../../workloads/explanation.ts';
import { replacePod } from '../../workloads/fixes.ts';
import type { PodFinding, UnreadyPod } from '../../workloads/problem.ts';
import {
  failingPods,
  hasRunningContainer,
  isNextToUpdate,
  isOrdered,
  isOutdated,
  waitsForEarlierPod,
} from '../../workloads/revision.ts';
import { isRetrying } from '../../workloads/timeline.ts';
import { ownersLackingPods } from '../../workloads/workload-index.ts';

const DELETIONS = {
  delete: {
    action: 'Delete {} (terminated and already replaced)',
    consequence: 'Any remaining logs are lost. A backup of each pod is saved first.',
  },
  recreate: {
    action: 'Delete {} to end the back-off (the controller re-creates each pod)',
    consequence: 'Running containers in these pods are stopped. Their logs and emptyDir volumes are lost.',
  },
};

/** Checks that the replacement would be the same pod, and that deleting is no worse than waiting for the back-off. */
function whyKeepLivePod(ctx: PodContext, { pod, workload }: UnreadyPod): string | undefined {
  if (isRetrying(eventsSeen(ctx, itemOf(PODS, pod)), ctx.read.now)) return 'A retry has already begun.';
  const node = nodeOf(ctx, pod);
  if (node && (untoleratedTaints(pod, node).length > 0 || !isSelected(pod, node)))
    return 'A new pod could not be scheduled on the same node.';
  if (isOutdated(pod, workload) && !isNextToUpdate(pod, workload)) return 'A new pod could get a newer revision.';
  if (waitsForEarlierPod(pod, workload)) return 'The StatefulSet creates no new pod until the earlier pods are Ready.';
  if (workload.item.type !== STATEFUL_SETS || !hasRunningContainer(pod)) return undefined;
  return 'A StatefulSet pod is not deleted while one of its containers is running.';
}

function whyKeep(ctx: PodContext, unready: UnreadyPod): string | undefined {
  const { pod, workload } = unready;
  const owner = controllerOf(pod);
  if (!isChosen(ctx, pod)) return 'Only the pods that you selected are deleted.';
  if (!owner) return 'A pod without a controller would not be replaced.';
  if (owner.kind === 'Node') return 'A mirror pod only represents a static pod.';
  if (workload.item.type === JOBS) return 'A Job still counts its pods.';
  if (workload.item.type === PODS) return `It is not known whether the owner (${owner.kind}) replaces a deleted pod.`;
  if (finalizersOf(pod).length > 0) return 'A pod with a finalizer could get stuck in Terminating.';
  if (workload.hasUnseenPods) return 'The dump may lack other pods of its workload.';
  const lacksPods = ctx.read.once(
    `lacks pods ${workload.item.metadata.uid}`,
    () =>
      ownersLackingPods(workload).length > 0 ||
      workload.podOwners.some((podOwner) => isTerminating(podOwner) || isTrue(podOwner, 'ReplicaFailure')),
  );
  // An ordered StatefulSet is expected to lack pods, because it creates the later pods only after this pod is Ready.
  const isExpected = !isFinished(pod) && isOrdered(workload);
  if (lacksPods && !isExpected) return 'The controller has not created all of its pods.';
  return isFinished(pod) ? undefined : whyKeepLivePod(ctx, unready);
}

/** Deletes a pod whose cause is over, or says why the pod is kept. Undefined if there is nothing to delete. */
export function planFix(
  ctx: PodContext,
  unready: UnreadyPod,
  { problem, failedReads = [] }: PodFinding,
): PodFix | undefined {
  const { action, notBefore } = problem;
  if (!action || action === 'wait') return undefined;
  const { pod } = unready;
  const check = ctx.read.track(() => whyKeep(ctx, unready));
  const unseen = [...(problem.isCertain ? [] : failedReads), ...check.unseen];
  const whyKept = check.value ?? (unseen.length > 0 ? couldNotRead(unseen) : undefined);
  // The kubelet retries a live pod by itself within five minutes. A finished pod stays until someone deletes it.
  if (whyKept) return { state: isFinished(pod) ? 'blocked' : 'waiting', whyKept };
  const write: Write = {
    kind: 'write',
    stage: 'remove',
    risk: 'lossy',
    address: addressOf(itemOf(PODS, pod)),
    change: { op: 'delete' },
    ...DELETIONS[action],
    seen: { metadata: pod.metadata },
    notBefore,
    awaitsKubelet: true,
  };
  return { state: 'fixable', steps: [write] };
}

/** A failing pod with an old template, which its controller does not replace. Only --fix deletes it. */
export function replaceOutdated(found: PodFinding): Write[] {
  return failingPods([found])
    .filter(({ pod, workload }) => {
      const getsNewTemplate = updatesOnDelete(workload.object)
        ? isObserved(workload.object)
        : isNextToUpdate(pod, workload);
      return (
        isOutdated(pod, workload) &&
        getsNewTemplate &&
        !isTrue(pod, 'Ready') &&
        finalizersOf(pod).length === 0 &&
        !waitsForEarlierPod(pod, workload)
      );
    })
    .map(({ pod }) => replacePod(pod));
}
