import { DAEMON_SETS, DEPLOYMENTS, STATEFUL_SETS } from '../../model/builtin-types.ts';
import type { Advice } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { fieldAt, textAt } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { kubectlArguments, label } from '../../model/resource.ts';
import { containersOf, controllerOf, isLive, type Pod, type Workload } from './census.ts';
import { onPod, type Case, type Patient, type Ward } from './diagnosis.ts';

const REVISION = 'deployment.kubernetes.io/revision';

const ordinalOf = ({ metadata }: Pod): number => Number(/\d+$/.exec(metadata.name)?.[0]);

const isManual = ({ object }: Workload): boolean => textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';

export const hasRunningContainer = ({ status }: Pod): boolean =>
  status?.containerStatuses?.some(({ state }) => state?.running) ?? false;

/** Whether a pod is of an earlier template than its controller's, and the controller does not simply replace it. */
export function isOutdated({ metadata: { labels = {} } }: Pod, workload: Workload): boolean {
  const { item, object } = workload;
  if (item.type === STATEFUL_SETS)
    return labels['controller-revision-hash'] !== textAt(object, 'status', 'updateRevision');
  return (
    item.type === DAEMON_SETS &&
    isManual(workload) &&
    labels['pod-template-generation'] !== object.metadata.annotations?.['deprecated.daemonset.template.generation']
  );
}

const isHeldBack = (pod: Pod, { object }: Workload): boolean =>
  ordinalOf(pod) < Number(fieldAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0);

/** Whether a StatefulSet's rolling update would take this pod next, if only the pod were ready. */
export function isNextInLine(pod: Pod, workload: Workload): boolean {
  const { item, object, pods } = workload;
  return (
    item.type === STATEFUL_SETS &&
    !isManual(workload) &&
    !isHeldBack(pod, workload) &&
    fieldAt(object, 'status', 'observedGeneration') === object.metadata.generation &&
    pods.every(
      (each) =>
        ordinalOf(each) <= ordinalOf(pod) || (isLive(each) && isTrue(each, 'Ready') && !isOutdated(each, workload)),
    )
  );
}

export const isOrdered = ({ item, object }: Workload): boolean =>
  item.type === STATEFUL_SETS && textAt(object, 'spec', 'podManagementPolicy') !== 'Parallel';

/** An ordered StatefulSet makes a pod only while all before it are ready. */
export function isBehindAnother(pod: Pod, workload: Workload): boolean {
  if (!isOrdered(workload)) return false;
  const ready = workload.pods.filter(
    (each) => ordinalOf(each) < ordinalOf(pod) && isLive(each) && isTrue(each, 'Ready'),
  );
  return ready.length < ordinalOf(pod) - Number(fieldAt(workload.object, 'spec', 'ordinals', 'start') ?? 0);
}

/** A StatefulSet waits for a broken pod to be ready before it replaces it, so correcting its image is not enough. */
export function withdrawnImage({ pod, workload }: Patient, image: string): string | undefined {
  if (!isOutdated(pod, workload) || !isNextInLine(pod, workload) || hasRunningContainer(pod)) return undefined;
  const template = (fieldAt(workload.object, 'spec', 'template') ?? {}) as Pick<Pod, 'spec'>;
  // Admission may have put a mirror's name in front of the pod's image, or added the container.
  const name = containersOf(pod).find((each) => each.image === image)?.name;
  const wanted = containersOf(template).find((each) => each.name === name)?.image;
  return wanted && !image.includes(wanted.split('/').at(-1) ?? '')
    ? `${label(workload.item)} now names ${wanted}, but does not replace a pod that is not ready.`
    : undefined;
}

/** A Deployment whose new pods fail goes on serving with its old ones, and so looks well. */
export function rolloutAdvice({ context }: Ward, cases: readonly Case[]): Advice[] {
  const stuck = cases.find(({ patient, workload, diagnosis }) => {
    if (!patient || diagnosis.cure || diagnosis.nodes || workload.item.type !== DEPLOYMENTS || !isLive(patient.pod))
      return false;
    const serving = workload.pods.filter((pod) => isLive(pod) && isTrue(pod, 'Ready'));
    const revisionOf = (pod: Pod): number =>
      Number(
        workload.makers.find(({ metadata }) => metadata.uid === controllerOf(pod)?.uid)?.metadata.annotations?.[
          REVISION
        ],
      );
    return serving.length > 0 && serving.every((pod) => revisionOf(pod) < revisionOf(patient.pod));
  });
  if (!stuck) return [];
  const { item } = stuck.workload;
  const text = `The rollout of ${label(item)} is stuck, and its earlier revision still serves. To go back to that`;
  return [{ text, command: kubectl(context, 'rollout', 'undo', ...kubectlArguments(item)) }];
}

/** Whether the new template mends the fault cannot be told, so the choice is the user's. */
export function outdatedAdvice(ward: Ward, cases: readonly Case[]): Advice[] {
  const found = cases.find(
    ({ patient, workload, diagnosis }) =>
      patient &&
      !diagnosis.cure &&
      !diagnosis.nodes &&
      isLive(patient.pod) &&
      isOutdated(patient.pod, workload) &&
      !isHeldBack(patient.pod, workload),
  );
  if (!found?.patient) return [];
  const { pod, workload } = found.patient;
  return [
    {
      text: `The template of ${label(workload.item)} has changed, and pod/${pod.metadata.name} keeps the old one until it is deleted. If the change mends this`,
      command: onPod(ward, 'delete', pod),
    },
  ];
}
