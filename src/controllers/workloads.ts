import type { V1CronJob, V1DaemonSet, V1Deployment, V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, NAMESPACES, PODS, STATEFUL_SETS } from '../model/builtin-types.ts';
import { selects } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import { conditionOf, fieldAt, isMarked, stuckAt, type KubeObject, type Stored } from '../model/objects.ts';
import { itemOf, type Item, type ResourceType } from '../model/resource.ts';
import { count, excerpt, unique } from '../model/words.ts';

type Pod = Stored<V1Pod>;
type Scaled = Stored<V1Deployment | V1StatefulSet | V1DaemonSet>;

/** A pod younger than this that shows no fault is taken to be on its way up. */
const START_UP = 120_000;

export interface Workload {
  readonly item: Item;
  readonly object: KubeObject;
  readonly namespace: string;
  readonly serviceAccount: string;
  /** Its own name, and its app labels. */
  readonly names: readonly string[];
  /** Image paths without registry or tag: the registry is often the user's own domain, and names every workload. */
  readonly images: readonly string[];
  readonly commands: readonly string[];
  /** The namespaces that it says it serves, by the convention of operator toolkits. */
  readonly watches?: readonly string[];
}

export interface Health {
  readonly state: 'ready' | 'starting' | 'scaled-to-zero' | 'down' | 'being-deleted' | 'periodic';
  readonly detail: string;
}

export function workloadOf(type: ResourceType, object: KubeObject, spec: Pod['spec']): Workload {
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

/** Every workload in the cluster, and whether that is really all of them. */
export function allWorkloads(look: Look): { workloads: Workload[]; complete: boolean } {
  return look.once('workloads', () => {
    const lists = look.each([DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS], (type) => ({
      type,
      fact: look.list(type),
    }));
    const template = (type: ResourceType, object: KubeObject): Pod['spec'] =>
      type === CRON_JOBS
        ? (object as Stored<V1CronJob>).spec?.jobTemplate.spec?.template.spec
        : (object as Scaled).spec?.template.spec;
    return {
      workloads: lists.flatMap(({ type, fact }) =>
        fact.ok ? fact.value.map((object) => workloadOf(type, object, template(type, object))) : [],
      ),
      complete: lists.every(({ fact }) => fact.ok),
    };
  });
}

export function isNamespaceGoing(look: Look, name: string): boolean {
  const namespace = look.peek({ type: NAMESPACES, name });
  return namespace !== undefined && isMarked(namespace);
}

export function healthOf(look: Look, workload: Workload): Health {
  const { item, object, namespace } = workload;
  const podsOf = (areLeaving: boolean = false): Pod[] =>
    look
      .glance<Pod>(PODS, { namespace })
      .filter((pod) => isMarked(pod) === areLeaving && selects((object as Scaled).spec?.selector, pod.metadata.labels));
  if (isMarked(object)) {
    // A finalizer can keep a workload, and its pods run on for as long as it does.
    const runsOn = item.type !== CRON_JOBS && podsOf().some((pod) => conditionOf(pod, 'Ready')?.status === 'True');
    return runsOn
      ? { state: 'ready', detail: 'is being deleted, and still has a ready pod' }
      : { state: 'being-deleted', detail: 'is being deleted' };
  }
  if (item.type === CRON_JOBS) return { state: 'periodic', detail: 'runs on a schedule' };
  const ready =
    item.type === PODS
      ? Number(conditionOf(object, 'Ready')?.status === 'True')
      : Number(fieldAt(object, 'status', item.type === DAEMON_SETS ? 'numberReady' : 'readyReplicas') ?? 0);
  if (fieldAt(object, 'spec', 'replicas') === 0) return { state: 'scaled-to-zero', detail: 'is scaled to zero' };
  if (ready > 0) return { state: 'ready', detail: `has ${count(ready, 'ready pod')}` };

  const pods = item.type === PODS ? [object as Pod] : podsOf();
  const fault = pods.map(faultOf).find(Boolean);
  if (fault) return { state: 'down', detail: `has no ready pod: ${fault}` };
  const failure = conditionOf(object, 'ReplicaFailure');
  if (failure?.status === 'True')
    return { state: 'down', detail: `cannot create its pod: ${excerpt(failure.message ?? '')}` };
  const unobserved = Number(fieldAt(object, 'status', 'observedGeneration') ?? 0) < (object.metadata.generation ?? 0);
  const young = pods.some(({ metadata }) => look.now - Date.parse(metadata.creationTimestamp ?? '') < START_UP);
  if (young || (unobserved && item.type !== PODS)) return { state: 'starting', detail: 'is starting' };
  // A StatefulSet, or a Deployment that re-creates, makes the new pod only once the old one has stopped.
  if (pods.length === 0 && podsOf(true).some((pod) => look.now < (stuckAt(pod, 0) ?? 0) + START_UP))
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
