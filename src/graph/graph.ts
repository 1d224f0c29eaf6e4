import type { V1Namespace } from '@kubernetes/client-node';
import { targetKey, type Context } from '../findings/context.ts';
import type { Finding } from '../findings/finding.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { conditionOf, deletionStartedAt, type Stored } from '../k8s/objects.ts';
import { addressOf, itemOf, type Address, type Item } from '../k8s/resource.ts';
import { EMPTY, type Gap, type Inventory } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';

export type Namespace = Stored<V1Namespace>;

/** Objects that a node waits for, and what could not be listed while looking for them. */
export interface Edges extends Inventory {
  /** Steps may change what is reached through `owns` and `guarded-by`. The other edges only explain. */
  readonly why: 'owns' | 'guarded-by' | 'served-by' | 'manages';
  /** The finalizer that waits for these objects. */
  readonly finalizer?: string;
}

export interface GraphNode {
  readonly item: Item;
  /** `pending`: the target's deletion will reach it, and has not yet. `live`: nothing is deleting it. */
  readonly deletionState: 'terminating' | 'pending' | 'live';
  /** The node through which this one was found. */
  readonly holdsUp?: { readonly item: Item; readonly finalizer?: string };
  readonly isReadOnly?: boolean;
  readonly waitsFor: readonly Edges[];
}

/** Where a walk begins. */
export interface Start {
  /** In a `live` graph each of `items` is a target of its own. Every other graph is one deletion. */
  readonly of: 'namespace' | 'object' | 'orphans' | 'live';
  readonly target: Address;
  /** For orphans, this is the temporary namespace while that exists. */
  readonly namespace?: Namespace;
  /** When the deletion began. */
  readonly since: number;
  readonly content: Inventory;
  /** Objects that are part of the graph, and whose own blockers are not looked for. */
  readonly others?: readonly Omit<GraphNode, 'waitsFor'>[];
}

/** A target, and everything that it waits for. */
export interface Graph extends Omit<Start, 'content' | 'others'>, Omit<Inventory, 'items'> {
  /** The target comes first, unless it is a namespace that no longer exists. */
  readonly nodes: readonly GraphNode[];
  readonly fingerprint: string;
}

export type Rule = (read: Reader, context: Context, graph: Graph, nodes: readonly GraphNode[]) => readonly Finding[];

export function fromNamespace(namespace: Namespace, content: Inventory): Start {
  const root = itemOf(NAMESPACES, namespace);
  const since = deletionStartedAt(root) ?? 0;
  return {
    of: 'namespace',
    target: addressOf(root),
    namespace,
    since,
    content: { ...content, items: [root, ...content.items] },
  };
}

/** `rerouted`: the types among these that could only be read through another version. */
export function fromObjects(target: Address, items: readonly Item[], rerouted: readonly Gap[] = []): Start {
  const since = items.reduce((latest, item) => Math.max(latest, deletionStartedAt(item) ?? 0), 0);
  return { of: 'object', target, since, content: { ...EMPTY, items, rerouted } };
}

export const fromLive = (items: readonly Item[]): Start => ({
  of: 'live',
  target: { type: NAMESPACES, name: '*' },
  since: 0,
  content: { ...EMPTY, items },
});

export const blockersFor = ({ waitsFor }: GraphNode, finalizer: string): Edges | undefined =>
  waitsFor.find((each) => each.finalizer === finalizer);

/** By UID, the object that waits for each node. A live object belongs to the first target that leads to it. */
export const parentsIn = ({ of, nodes }: Graph): Map<string, Item> =>
  new Map(
    nodes.flatMap(({ item, waitsFor, holdsUp }) =>
      of === 'live'
        ? holdsUp
          ? [[item.metadata.uid, holdsUp.item] as const]
          : []
        : waitsFor.flatMap(({ items }) => items.map(({ metadata }) => [metadata.uid, item] as const)),
    ),
  );

export const itemsOf = (nodes: readonly GraphNode[]): Item[] => nodes.map(({ item }) => item);

/** The objects that the deletion will reach, and has not reached yet. */
export const pendingIn = ({ nodes }: Graph): Item[] =>
  itemsOf(nodes.filter((node) => node.deletionState === 'pending'));

/** The target as a list of affected objects. It is empty for orphans without content. */
export const firstItem = ({ nodes }: Graph): Item[] => itemsOf(nodes.slice(0, 1));

export const isTarget = ({ target }: Graph, { metadata }: Item): boolean => metadata.uid === target.uid;

/** All nodes except the target itself. */
export const contentOf = (graph: Graph): GraphNode[] => graph.nodes.filter(({ item }) => !isTarget(graph, item));

/** Server time from which the target counts as stuck. */
export const stuckSince = ({ since }: Graph, { options }: Context): number => since + options.stuckAfter;

/** For how long this run has seen no progress. Undefined in the first diagnosis. */
export function quietFor(read: Reader, context: Context, graph: Graph): number | undefined {
  const before = context.progress[targetKey(graph.target)];
  return before && (before.fingerprint === graph.fingerprint ? read.now - before.at : 0);
}

/** The message of a namespace's condition, if it is True. It describes the controller's previous attempt. */
export function failureCondition({ of, namespace }: Graph, type: string): string | undefined {
  const condition = of === 'namespace' ? conditionOf(namespace, type) : undefined;
  return condition?.status === 'True' ? (condition.message ?? '') : undefined;
}

/** The finalizers that the namespace controller names in the status of a Terminating namespace. */
export function remainingFinalizers(namespace: Namespace | undefined): string[] {
  const { status, message = '' } = conditionOf(namespace, 'NamespaceFinalizersRemaining') ?? {};
  return status === 'True' ? [...message.matchAll(/ (\S+) in \d+ resource/g)].map(([, name = '']) => name) : [];
}

export const isFailing = (graph: Graph): boolean =>
  ['NamespaceDeletionContentFailure', 'NamespaceDeletionDiscoveryFailure'].some(
    (type) => failureCondition(graph, type) !== undefined,
  );

/** The time since the deletion began, or since this run last saw it make progress. */
export const stillFor = (read: Reader, context: Context, graph: Graph): number =>
  Math.min(read.now - graph.since, quietFor(read, context, graph) ?? Infinity);

export const edgesTo = (why: Edges['why'], items: readonly Item[]): Edges[] => [{ ...EMPTY, items, why }];

/** Makes a rule that looks at one object at a time. */
export const forEachItem =
  (rule: (read: Reader, context: Context, item: Item) => Finding | readonly Finding[] | undefined): Rule =>
  (read, context, _graph, nodes) =>
    read.flatMap(nodes, ({ item }) => [rule(read, context, item) ?? []].flat());
