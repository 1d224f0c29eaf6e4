import type { V1ContainerStatus, V1Node, V1Pod } from '@kubernetes/client-node';
import { timeOf, type Event } from '../../controllers/signs.ts';
import {
  DAEMON_SETS,
  DEPLOYMENTS,
  EVENTS,
  JOBS,
  NODES,
  PODS,
  REPLICA_SETS,
  REPLICATION_CONTROLLERS,
  STATEFUL_SETS,
} from '../../model/builtin-types.ts';
import type { Look } from '../../model/look.ts';
import { isMarked, type KubeObject, type Metadata, type Stored } from '../../model/objects.ts';
import { itemOf, type Item, type ResourceType } from '../../model/resource.ts';
import { isFinished } from '../deletion/pod.ts';

export type Pod = Stored<V1Pod>;
export type Node = Stored<V1Node>;
export type ContainerStatus = Omit<Stored<V1ContainerStatus>, 'metadata'>;

/** What pods are folded under, and what must be ready in the end. A pod whose controller is unknown is its own. */
export interface Workload {
  readonly item: Item;
  readonly object: KubeObject;
  readonly pods: Pod[];
  /** The objects that create its pods: itself, or its ReplicaSets. */
  readonly makers: KubeObject[];
}

export interface Census {
  readonly namespace?: string;
  readonly pods: readonly Pod[];
  readonly workloads: readonly Workload[];
  /** The types of workload that could not be listed. */
  readonly unlisted: readonly ResourceType[];
}

/** Deployments come before the ReplicaSets that are folded into them. */
const KINDS = [DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS, JOBS, REPLICATION_CONTROLLERS];

export const controllerOf = ({ metadata }: KubeObject): NonNullable<Metadata['ownerReferences']>[number] | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

export const timeAt = (timestamp: string | undefined): number => Date.parse(timestamp ?? '') || 0;

export const bornAt = ({ metadata }: KubeObject): number => timeAt(metadata.creationTimestamp);

export const isLive = (pod: Pod): boolean => !isFinished(pod) && !isMarked(pod);

export const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

export const containersOf = ({ spec }: Pick<Pod, 'spec'>): NonNullable<Pod['spec']>['containers'] => [
  ...(spec?.initContainers ?? []),
  ...(spec?.containers ?? []),
];

export const prefetchWorkloads = (look: Look, namespace: string | undefined): unknown =>
  look.each(KINDS, (type) => look.list(type, { namespace, optional: true }));

export function takeCensus(look: Look, namespace: string | undefined, pods: readonly Pod[]): Census {
  return look.once(`census ${namespace ?? ''}`, () => {
    const lists = look.each(KINDS, (type) => ({ type, fact: look.list(type, { namespace }) }));
    const byMaker = new Map<string | undefined, Workload>();
    for (const { type, fact } of lists) {
      for (const object of fact.ok ? fact.value : []) {
        const parent = type === REPLICA_SETS ? byMaker.get(controllerOf(object)?.uid) : undefined;
        const workload = parent ?? { item: itemOf(type, object), object, pods: [], makers: [] };
        if (type !== DEPLOYMENTS) workload.makers.push(object);
        byMaker.set(object.metadata.uid, workload);
      }
    }
    const workloads = [...new Set(byMaker.values())];
    for (const pod of pods) {
      const workload = byMaker.get(controllerOf(pod)?.uid);
      if (workload) workload.pods.push(pod);
      else workloads.push({ item: itemOf(PODS, pod), object: pod, pods: [pod], makers: [] });
    }
    return { namespace, pods, workloads, unlisted: lists.filter(({ fact }) => !fact.ok).map(({ type }) => type) };
  });
}

/** By name, or undefined if they cannot be listed. */
export function nodesOf(look: Look): ReadonlyMap<string, Node> | undefined {
  return look.once('nodes by name', () => {
    const fact = look.list<Node>(NODES);
    return fact.ok ? new Map(fact.value.map((node) => [node.metadata.name, node])) : undefined;
  });
}

/** An object's events, oldest first. By UID where they give one, since a StatefulSet's pods inherit each other's names. */
export function eventsOf(
  look: Look,
  { namespace }: Census,
  { metadata }: KubeObject,
  kind: string = PODS.kind,
): readonly Event[] {
  const byObject = look.once(`events by uid ${namespace ?? ''}`, () => {
    const fact = look.list<Event>(EVENTS, { namespace });
    return Map.groupBy(
      fact.ok ? fact.value : [],
      ({ involvedObject: { uid, name }, metadata }) => uid ?? `${metadata.namespace ?? ''}/${name ?? ''}`,
    );
  });
  const named = (byObject.get(`${metadata.namespace ?? ''}/${metadata.name}`) ?? []).filter(
    ({ involvedObject }) => involvedObject.kind === kind,
  );
  return [...(byObject.get(metadata.uid) ?? []), ...named].sort((a, b) => timeOf(a) - timeOf(b));
}

/** The live pods of every namespace, by node: agents and neighbours are rarely in the namespace that was asked for. */
export function podsByNode(look: Look): ReadonlyMap<string | undefined, readonly Pod[]> | undefined {
  return look.once('pods by node', () => {
    const fact = look.list<Pod>(PODS, { optional: true });
    const placed = fact.ok ? fact.value.filter((pod) => !isFinished(pod)) : undefined;
    return placed && Map.groupBy(placed, ({ spec }) => spec?.nodeName);
  });
}

/** Finds objects by name in one list, so that requests do not grow with pods. Undefined if it cannot be read. */
export function directory<T extends KubeObject>(
  look: Look,
  census: Census,
  type: ResourceType,
  form: 'whole' | 'metadata' = 'whole',
): ((name: string, namespace?: string) => T | undefined) | undefined {
  const namespace = type.namespaced ? census.namespace : undefined;
  return look.once(`directory ${type.plural} ${namespace ?? ''}`, () => {
    const fact = look.list<T>(type, { namespace, form });
    if (!fact.ok) return undefined;
    const byName = new Map(fact.value.map((each) => [`${each.metadata.namespace ?? ''}/${each.metadata.name}`, each]));
    return (name: string, within: string = '') => byName.get(`${within}/${name}`);
  });
}
