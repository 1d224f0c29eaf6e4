import type { Advice } from '../findings/finding.ts';
import { DAEMON_SETS, STATEFUL_SETS } from '../k8s/builtin-types.ts';
import { fieldAt, textAt } from '../k8s/objects.ts';
import { containerNamed, containersOf, isLive, isServing, podLabel, templateOf, type Pod } from '../k8s/pods.ts';
import { numberAt, partitionOf, updatesOnDelete } from '../k8s/readiness.ts';
import { label } from '../k8s/resource.ts';
import type { PodContext } from './context.ts';
import { suggestForPod } from './messages.ts';
import { unreadyPodsOf, type PodFinding, type UnreadyPod } from './problem.ts';
import type { Workload } from './workload-index.ts';

export const ordinalOf = ({ metadata }: Pod): number => Number(/\d+$/.exec(metadata.name)?.[0]);

export const hasRunningContainer = ({ status }: Pod): boolean =>
  status?.containerStatuses?.some(({ state }) => state?.running) ?? false;

/** Whether a pod has an old template, and its controller may not replace the pod by itself. */
export function isOutdated({ metadata: { labels = {} } }: Pod, workload: Workload): boolean {
  const { item, object } = workload;
  if (item.type === STATEFUL_SETS)
    return labels['controller-revision-hash'] !== textAt(object, 'status', 'updateRevision');
  return (
    item.type === DAEMON_SETS &&
    updatesOnDelete(object) &&
    labels['pod-template-generation'] !== object.metadata.annotations?.['deprecated.daemonset.template.generation']
  );
}

export const isBelowPartition = (pod: Pod, { object }: Workload): boolean =>
  ordinalOf(pod) - numberAt(object, 'spec', 'ordinals', 'start') < partitionOf(object);

/** Whether a StatefulSet's rolling update would replace this pod next, if the pod were Ready. */
export function isNextToUpdate(pod: Pod, workload: Workload): boolean {
  const { item, object, pods } = workload;
  return (
    item.type === STATEFUL_SETS &&
    !updatesOnDelete(object) &&
    !isBelowPartition(pod, workload) &&
    fieldAt(object, 'status', 'observedGeneration') === object.metadata.generation &&
    pods.every((each) => ordinalOf(each) <= ordinalOf(pod) || (isServing(each) && !isOutdated(each, workload)))
  );
}

export const isOrdered = ({ item, object }: Workload): boolean =>
  item.type === STATEFUL_SETS && textAt(object, 'spec', 'podManagementPolicy') !== 'Parallel';

/** With OrderedReady, a StatefulSet creates a pod only if all pods with a lower ordinal are Ready. */
export function waitsForEarlierPod(pod: Pod, workload: Workload): boolean {
  if (!isOrdered(workload)) return false;
  const ready = workload.pods.filter((each) => ordinalOf(each) < ordinalOf(pod) && isServing(each));
  return ready.length < ordinalOf(pod) - numberAt(workload.object, 'spec', 'ordinals', 'start');
}

/** A StatefulSet does not update a pod that is not Ready, so the pod keeps a wrong image after the template is fixed. */
export function imageChangeOf({ pod, workload }: UnreadyPod, image: string): string | undefined {
  if (!isOutdated(pod, workload) || !isNextToUpdate(pod, workload) || hasRunningContainer(pod)) return undefined;
  // An admission webhook may have added the container, or put a mirror's host name in front of the image.
  const name = containersOf(pod).find((each) => each.image === image)?.name;
  const wanted = containerNamed(templateOf(workload.object), name)?.image;
  if (!wanted || image.includes(wanted.split('/').at(-1) ?? '')) return undefined;
  return `${label(workload.item)} now uses the image ${wanted}, but a StatefulSet does not update a pod that is not Ready.`;
}

/** The live pods whose problem is not over, and is not caused by a node. */
export const failingPods = (findings: readonly PodFinding[]): UnreadyPod[] =>
  unreadyPodsOf(findings.filter(({ problem }) => !problem.action && !problem.nodes)).filter(({ pod }) => isLive(pod));

/** It is not known whether the new template fixes the problem, so the user must decide whether to delete the pod. */
export function outdatedAdvice(ctx: PodContext, findings: readonly PodFinding[]): Advice[] {
  const found = failingPods(findings).find(
    ({ pod, workload }) => isOutdated(pod, workload) && !isBelowPartition(pod, workload),
  );
  if (!found) return [];
  const text = `The template of ${label(found.workload.item)} has changed, but ${podLabel(found.pod)} still has the old template. Its controller does not replace this pod by itself. Deleting the pod stops its running containers, and erases its emptyDir volumes. If the current template is correct, delete the pod`;
  return [suggestForPod(ctx, text, 'delete', found.pod)];
}
