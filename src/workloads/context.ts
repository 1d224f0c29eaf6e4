import { scopeOf, type Context } from '../findings/context.ts';
import type { Finding } from '../findings/finding.ts';
import { itemsOf, type Rule } from '../graph/graph.ts';
import { EVENTS } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { Node, Pod } from '../k8s/pods.ts';
import type { Address, Item, ResourceType } from '../k8s/resource.ts';
import { parseSelector } from '../k8s/selector.ts';
import { eventsOf, type Event } from '../snapshot/events.ts';
import { findListed, nodesWith } from '../snapshot/lookups.ts';
import type { Form, Known } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { notReadySince } from './pod-status.ts';
import { indexWorkloads, ownersLackingPods, type Workload, type WorkloadIndex } from './workload-index.ts';

/** What the rules for pods, workloads and claims can read. */
export interface PodContext {
  readonly read: Reader;
  readonly context: Context;
  readonly workloadIndex: WorkloadIndex;
}

/** Looks an object up in the list of its type, so that all pods share one request. */
export function find<T extends KubeObject>(
  { read, workloadIndex }: PodContext,
  type: ResourceType,
  name: string = '',
  namespace?: string,
  form?: Form,
): Known<T | undefined> {
  return findListed<T>(read, { type, name, namespace }, workloadIndex.namespace, form);
}

/** Undefined if the object is missing or cannot be read. Use `exists` to tell the two apart. */
export function findIfReadable<T extends KubeObject>(...args: Parameters<typeof find>): T | undefined {
  const found = find<T>(...args);
  return found.ok ? found.value : undefined;
}

export const nodeOf = ({ read }: PodContext, pod: Pod): Node | undefined =>
  nodesWith(read, [])?.get(pod.spec?.nodeName ?? '');

export const listEvents = ({ read, workloadIndex: { namespace } }: PodContext): Known<readonly Event[]> =>
  read.list<Event>(EVENTS, { namespace });

/** Whether an object exists. Undefined if its type cannot be listed. */
export function exists(ctx: PodContext, { type, name, namespace }: Address): boolean | undefined {
  const found = find(ctx, type, name, namespace, 'metadata');
  return found.ok ? found.value !== undefined : undefined;
}

/** Empty if events cannot be read. The rules then use the status, and the failed read blocks steps that depend on it. */
export function eventsSeen({ read, workloadIndex }: PodContext, item: Item): readonly Event[] {
  const events = eventsOf(read, workloadIndex.namespace, item);
  return events.ok ? events.value : [];
}

/** Failed lists are not passed on. A pod whose workload could not be listed counts as a bare pod, which is never deleted. */
export function podContextOf(read: Reader, context: Context, namespace: string | undefined): PodContext {
  const { value } = read.track(() => indexWorkloads(read, scopeOf(context, namespace)));
  return { read, context, workloadIndex: value };
}

/** Makes a rule that runs once for each namespace, or once for all namespaces in a cluster-wide command. */
export function byNamespace(rule: (ctx: PodContext, items: Item[]) => readonly Finding[]): Rule {
  return (read, context, _graph, nodes) => {
    const batches = Map.groupBy(itemsOf(nodes), ({ metadata }) =>
      context.isClusterWide ? undefined : metadata.namespace,
    );
    return read.flatMap([...batches], ([namespace, batch]) => {
      const ctx = podContextOf(read, context, namespace);
      return ctx.workloadIndex.failure ? [] : rule(ctx, batch);
    });
  };
}

export const isOldEnough = ({ read, context: { options } }: PodContext, since: number): boolean =>
  options.stuckAfter === 0 || read.now - since >= options.stuckAfter;

/** Whether the names and labels on the command line select a pod or a pod template. */
export function isChosen({ read, context }: PodContext, { metadata }: Partial<Pick<Pod, 'metadata'>>): boolean {
  const { names = [], selector } = context.pods ?? {};
  const wanted = selector === undefined ? undefined : read.once(`selector ${selector}`, () => parseSelector(selector));
  return (names.length === 0 || names.includes(metadata?.name ?? '')) && selects(wanted, metadata?.labels);
}

/** The workloads that lack pods, or that have a pod that does not work. A ready workload can still have evicted pods. */
export function workloadsWithPodProblems({ read, workloadIndex }: PodContext): Workload[] {
  return read.once(`workloads to scan ${workloadIndex.namespace ?? ''}`, () => {
    const mayBeStuck = (workload: Workload): boolean =>
      ownersLackingPods(workload).length > 0 ||
      workload.pods.some((pod) => notReadySince(pod, workload, read.now, false) !== undefined);
    return workloadIndex.failure ? [] : workloadIndex.workloads.filter(mayBeStuck);
  });
}
