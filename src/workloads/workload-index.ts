import {
  DAEMON_SETS,
  DEPLOYMENTS,
  JOBS,
  PODS,
  REPLICA_SETS,
  REPLICATION_CONTROLLERS,
  STATEFUL_SETS,
} from '../k8s/builtin-types.ts';
import { isIncomplete, liveFailureOf, visibleIn, type Failure } from '../k8s/failure.ts';
import { controllerOf, fieldAt, isTerminating, type KubeObject } from '../k8s/objects.ts';
import { isLive, isServing, type Pod } from '../k8s/pods.ts';
import { numberAt, wantedPods } from '../k8s/readiness.ts';
import { keyOfItem, referenceTo, wholeItem, type Item, type Reference, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';

/** A controller and its pods. A pod without a known controller is a workload by itself. */
export interface Workload {
  readonly item: Item;
  readonly object: KubeObject;
  readonly pods: Pod[];
  /** The objects that create the pods: the workload itself, or a Deployment's ReplicaSets. */
  readonly podOwners: KubeObject[];
  /** An incomplete dump may lack some of its pods, or the ReplicaSets that lead to them. */
  readonly hasUnseenPods?: boolean;
}

export interface WorkloadIndex {
  readonly namespace?: string;
  readonly pods: readonly Pod[];
  readonly workloads: readonly Workload[];
  /** The types of workload that could not be listed. */
  readonly unlisted: readonly ResourceType[];
  /** Why the pods could not be listed. If this is set, do not use the index. */
  readonly failure?: Failure;
  /** Each workload, by its own UID and by the UIDs of its pods. */
  readonly byUid: ReadonlyMap<string, Workload>;
}

/** Deployments must come first, because each ReplicaSet is added to its Deployment. */
export const WORKLOAD_KINDS = [DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS, JOBS, REPLICATION_CONTROLLERS];

export function indexWorkloads(read: Reader, namespace: string | undefined): WorkloadIndex {
  return read.once(`workloads ${namespace ?? ''}`, () => {
    const [listed, lists] = read.all(
      () => read.list<Pod>(PODS, { namespace }),
      () => read.each(WORKLOAD_KINDS, (type) => ({ type, list: read.list(type, { namespace }) })),
    );
    const pods = visibleIn(listed);
    const isPartial = isIncomplete(listed) || lists.some(({ list }) => isIncomplete(list));
    const lacks = (type: ResourceType, { metadata }: KubeObject): boolean =>
      !read.tryList(type, { namespace: metadata.namespace }).ok;
    const unseen = new Set(
      read.flatMap(isPartial ? lists : [], ({ type, list }) =>
        read.filter(
          visibleIn(list),
          (each) => lacks(PODS, each) || (type === DEPLOYMENTS && lacks(REPLICA_SETS, each)),
        ),
      ),
    );
    const byPodOwner = new Map<string | undefined, Workload>();
    for (const { type, list } of lists) {
      for (const object of visibleIn(list)) {
        const parent = type === REPLICA_SETS ? byPodOwner.get(controllerOf(object)?.uid) : undefined;
        const workload = parent ?? {
          item: wholeItem(type, object),
          object,
          pods: [],
          podOwners: [],
          hasUnseenPods: unseen.has(object),
        };
        if (type !== DEPLOYMENTS) workload.podOwners.push(object);
        byPodOwner.set(object.metadata.uid, workload);
      }
    }
    const workloads = [...new Set(byPodOwner.values())];
    // Without its ReplicaSet, a pod still leads to its Deployment, because the ReplicaSet's name is made from that name.
    const unlinked = new Map(
      workloads.flatMap((each) =>
        each.hasUnseenPods && each.item.type === DEPLOYMENTS ? [[keyOfItem(each.item), each] as const] : [],
      ),
    );
    const deploymentOf = (pod: Pod): Workload | undefined => {
      const [{ kind, name = '' } = {}, { namespace, labels }] = [controllerOf(pod), pod.metadata] as const;
      const suffix = `-${labels?.['pod-template-hash'] ?? ''}`;
      return kind === REPLICA_SETS.kind && name.endsWith(suffix)
        ? unlinked.get(keyOfItem({ type: DEPLOYMENTS, namespace, name: name.slice(0, -suffix.length) }))
        : undefined;
    };
    for (const pod of pods) {
      const workload = byPodOwner.get(controllerOf(pod)?.uid) ?? (unlinked.size > 0 ? deploymentOf(pod) : undefined);
      if (workload) workload.pods.push(pod);
      else workloads.push({ item: wholeItem(PODS, pod), object: pod, pods: [pod], podOwners: [] });
    }
    const byUid = new Map(
      workloads.flatMap((each) => [each.item, ...each.pods].map(({ metadata }) => [metadata.uid, each] as const)),
    );
    const unlisted = lists.filter(({ list }) => !list.ok).map(({ type }) => type);
    return { namespace, pods, workloads, byUid, unlisted, failure: liveFailureOf(listed) };
  });
}

/** The object in which a user changes the pod spec: a Job's CronJob, a pod's custom resource, or the workload itself. */
export function specOwnerOf({ item, object }: Workload): Reference {
  const owner = controllerOf(object);
  const hasTemplate = item.type.kind === 'Pod' ? owner?.kind !== 'Node' : owner?.kind === 'CronJob';
  if (!owner || !hasTemplate) return referenceTo(item);
  const { apiVersion, kind, name, uid } = owner;
  return { apiVersion, kind, namespace: item.metadata.namespace, name, uid };
}

export const readyPods = ({ pods, object, hasUnseenPods }: Workload): number =>
  Math.max(
    pods.filter(isServing).length,
    ...(hasUnseenPods ? ['readyReplicas', 'numberReady', 'ready'] : []).map((field) =>
      numberAt(object, 'status', field),
    ),
  );

/** The status field in which a controller counts its pods, if that field is not `replicas`. */
const COUNT_FIELDS: Readonly<Record<string, string>> = { DaemonSet: 'currentNumberScheduled', Job: 'active' };

export const countedPods = (kind: string, owner: KubeObject): number =>
  numberAt(owner, 'status', COUNT_FIELDS[kind] ?? 'replicas');

/** The pod owners of a workload that have fewer pods than they should. */
export function ownersLackingPods({ item, object, podOwners, pods, hasUnseenPods }: Workload): KubeObject[] {
  const { kind } = item.type;
  if (isTerminating(object) || kind === 'Pod') return [];
  if (hasUnseenPods)
    return [...podOwners, object].filter((each) => countedPods(kind, each) < wantedPods(kind, each)).slice(0, 1);
  const live = pods.filter(isLive);
  const byPodOwner = Map.groupBy(live, (pod) => controllerOf(pod)?.uid);
  const lacking = podOwners.filter((each) => (byPodOwner.get(each.metadata.uid)?.length ?? 0) < wantedPods(kind, each));
  // A Deployment also lacks pods if its controller has not created or scaled the ReplicaSet.
  const isBehind = fieldAt(object, 'spec', 'paused') !== true && live.length < wantedPods(kind, object);
  return lacking.length === 0 && isBehind ? [object] : lacking;
}

/** The workload of an object. For the ReplicaSet of a Deployment, that is the Deployment. */
export const workloadOf = ({ byUid }: WorkloadIndex, object: KubeObject): Workload | undefined =>
  byUid.get(object.metadata.uid) ?? byUid.get(controllerOf(object)?.uid ?? '');
