import type { V1DaemonSet, V1Deployment, V1StatefulSet } from '@kubernetes/client-node';
import { CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, PODS, STATEFUL_SETS } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import {
  conditionOf,
  createdAt,
  fieldAt,
  isTerminating,
  stuckAt,
  type KubeObject,
  type Stored,
} from '../k8s/objects.ts';
import { templateOf, type Pod } from '../k8s/pods.ts';
import { isTrue, numberAt } from '../k8s/readiness.ts';
import { itemOf, type Item, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count, excerpt, unique } from '../text/words.ts';
import { namespacesWatchedBy } from './settings.ts';

type Scaled = Stored<V1Deployment | V1StatefulSet | V1DaemonSet>;

/** A pod that is younger than this and shows no error counts as starting. */
const START_UP = 120_000;

export interface WorkloadProfile {
  readonly item: Item;
  readonly object: KubeObject;
  readonly namespace: string;
  readonly serviceAccount: string;
  /** Its own name, and its app labels. */
  readonly names: readonly string[];
  /** Image paths without the registry and tag. The registry is often the same for every workload. */
  readonly images: readonly string[];
  readonly commands: readonly string[];
  /** The namespaces that a setting such as WATCH_NAMESPACE limits it to. */
  readonly watches?: readonly string[];
  /** Set if only its metadata could be read. */
  readonly isUnread?: boolean;
}

export interface Health {
  readonly state: 'ready' | 'starting' | 'scaled-to-zero' | 'down' | 'being-deleted' | 'periodic';
  readonly detail: string;
}

export function profileOf(type: ResourceType, object: KubeObject): WorkloadProfile {
  const { spec } = templateOf(object);
  const { name, namespace = '', labels = {} } = object.metadata;
  const containers = spec?.containers ?? [];
  return {
    item: itemOf(type, object),
    object,
    namespace,
    serviceAccount: spec?.serviceAccountName || 'default',
    names: unique([name, labels['app.kubernetes.io/name'], labels.app].flatMap((each) => each ?? [])),
    images: containers.map(({ image = '' }) =>
      image.replace(/^([^/]*[.:][^/]*|localhost)\//, '').replace(/[:@].*/, ''),
    ),
    commands: containers.flatMap(({ command, args }) => {
      const [first] = command ?? (args?.[0]?.startsWith('/') ? args : []);
      return first?.split('/').at(-1) ?? [];
    }),
    watches: containers.map((container) => namespacesWatchedBy(container, namespace)).find(Boolean),
  };
}

/** The pods that a workload selects, Terminating ones too. None if the list fails. */
export function podsOf(read: Reader, { item, object, namespace }: WorkloadProfile): Pod[] {
  if (item.type === PODS) return [object];
  const pods = read.list<Pod>(PODS, { namespace });
  return (pods.ok ? pods.value : []).filter((pod) => selects((object as Scaled).spec?.selector, pod.metadata.labels));
}

export const CONTROLLER_KINDS = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS];

/** Every workload in the cluster. `complete` is false if a list failed. */
export function allWorkloads(read: Reader): { workloads: WorkloadProfile[]; complete: boolean } {
  return read.once('workloads', () => {
    const lists = read.each(CONTROLLER_KINDS, (type) => ({
      type,
      listed: read.list(type),
    }));

    return {
      workloads: lists.flatMap(({ type, listed }) =>
        listed.ok ? listed.value.map((object) => profileOf(type, object)) : [],
      ),
      complete: lists.every(({ listed }) => listed.ok),
    };
  });
}

export function healthOf(read: Reader, workload: WorkloadProfile): Health {
  const { item, object } = workload;
  // The verdict is unknown if the pods cannot be listed.
  const ownPods = (terminating: boolean = false): Pod[] =>
    podsOf(read, workload).filter((pod) => isTerminating(pod) === terminating);
  if (isTerminating(object)) {
    // A finalizer can delay the deletion of a workload, and its pods keep running until then.
    const stillRuns = item.type !== CRON_JOBS && ownPods().some((pod) => isTrue(pod, 'Ready'));
    return stillRuns
      ? { state: 'ready', detail: 'is being deleted, and still has a ready pod' }
      : { state: 'being-deleted', detail: 'is being deleted' };
  }
  if (item.type === CRON_JOBS) return { state: 'periodic', detail: 'runs on a schedule' };
  const ready =
    item.type === PODS
      ? Number(isTrue(object, 'Ready'))
      : numberAt(object, 'status', item.type === DAEMON_SETS ? 'numberReady' : 'readyReplicas');
  if (fieldAt(object, 'spec', 'replicas') === 0) return { state: 'scaled-to-zero', detail: 'is scaled to zero' };
  if (ready > 0) return { state: 'ready', detail: `has ${count(ready, 'ready pod')}` };

  const pods = ownPods();
  const fault = pods.map(faultOf).find(Boolean);
  if (fault) return { state: 'down', detail: `has no ready pod: ${fault}` };
  const failure = conditionOf(object, 'ReplicaFailure');
  if (failure?.status === 'True')
    return { state: 'down', detail: `cannot create its pod: ${excerpt(failure.message ?? '')}` };
  const unobserved = numberAt(object, 'status', 'observedGeneration') < (object.metadata.generation ?? 0);
  const young = pods.some((pod) => read.now - createdAt(pod) < START_UP);
  if (young || (unobserved && item.type !== PODS)) return { state: 'starting', detail: 'is starting' };
  // A StatefulSet, or a Deployment with the Recreate strategy, creates the new pod after the old one has stopped.
  if (pods.length === 0 && ownPods(true).some((pod) => read.now < (stuckAt(pod, 0) ?? 0) + START_UP))
    return { state: 'starting', detail: 'is restarting' };
  return { state: 'down', detail: pods.length > 0 ? 'has no ready pod' : 'has no pod' };
}

export function faultOf(pod: Pod): string | undefined {
  const subject = `pod/${pod.metadata.name}`;
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False')
    return `${subject} cannot be scheduled (${excerpt(scheduled.message ?? scheduled.reason ?? '')})`;
  for (const { state, restartCount } of [
    ...(pod.status?.initContainerStatuses ?? []),
    ...(pod.status?.containerStatuses ?? []),
  ]) {
    const reason = state?.waiting?.reason;
    if (reason && !['ContainerCreating', 'PodInitializing'].includes(reason)) return `${subject} is in ${reason}`;
    if (state?.terminated && restartCount > 0)
      return `${subject} keeps exiting, with code ${state.terminated.exitCode}`;
  }
  return undefined;
}
