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
import { itemOf, type Item, type ResourceType } from '../k8s/resource.ts';
import { isTrue, numberAt } from '../k8s/readiness.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count, excerpt, unique } from '../text/words.ts';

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
  /** The namespaces in its WATCH_NAMESPACE variable, which operator toolkits use. */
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
  const scope = containers
    .flatMap(({ env }) => env ?? [])
    .find((variable) => /^(WATCH|STRIMZI)_NAMESPACES?$/.test(variable.name));
  const own = scope?.valueFrom?.fieldRef?.fieldPath === 'metadata.namespace';
  return {
    item: itemOf(type, object),
    object,
    namespace,
    serviceAccount: spec?.serviceAccountName || 'default',
    names: unique([name, labels['app.kubernetes.io/name'], labels.app].flatMap((each) => each ?? [])),
    images: containers.map(({ image = '' }) =>
      image.replace(/^([^/]*[.:][^/]*|localhost)\//, '').replace(/[:@].*/, ''),
    ),
    commands: containers.flatMap(({ command }) => command?.[0]?.split('/').at(-1) ?? []),
    watches: own ? [namespace] : scope?.value ? scope.value.split(',').map((each) => each.trim()) : undefined,
  };
}

/** Every workload in the cluster. `complete` is false if a list failed. */
export function allWorkloads(read: Reader): { workloads: WorkloadProfile[]; complete: boolean } {
  return read.once('workloads', () => {
    const lists = read.each([DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS], (type) => ({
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
  const { item, object, namespace } = workload;
  const podsOf = (terminating: boolean = false): Pod[] => {
    const pods = read.list<Pod>(PODS, { namespace });
    // The verdict is unknown if this list fails.
    return (pods.ok ? pods.value : []).filter(
      (pod) => isTerminating(pod) === terminating && selects((object as Scaled).spec?.selector, pod.metadata.labels),
    );
  };
  if (isTerminating(object)) {
    // A finalizer can delay the deletion of a workload, and its pods keep running until then.
    const stillRuns = item.type !== CRON_JOBS && podsOf().some((pod) => isTrue(pod, 'Ready'));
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

  const pods = item.type === PODS ? [object as Pod] : podsOf();
  const fault = pods.map(faultOf).find(Boolean);
  if (fault) return { state: 'down', detail: `has no ready pod: ${fault}` };
  const failure = conditionOf(object, 'ReplicaFailure');
  if (failure?.status === 'True')
    return { state: 'down', detail: `cannot create its pod: ${excerpt(failure.message ?? '')}` };
  const unobserved = numberAt(object, 'status', 'observedGeneration') < (object.metadata.generation ?? 0);
  const young = pods.some((pod) => read.now - createdAt(pod) < START_UP);
  if (young || (unobserved && item.type !== PODS)) return { state: 'starting', detail: 'is starting' };
  // A StatefulSet, or a Deployment with the Recreate strategy, creates the new pod after the old one has stopped.
  if (pods.length === 0 && podsOf(true).some((pod) => read.now < (stuckAt(pod, 0) ?? 0) + START_UP))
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
