import { EVENTS, isKind } from '../k8s/builtin-types.ts';
import { finalizersOf, isTerminating } from '../k8s/objects.ts';
import { typeName, type Item } from '../k8s/resource.ts';
import { combine, type Inventory } from '../snapshot/inventory.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { specFinalizersOf } from '../steps/change.ts';
import { uniqueBy } from '../text/words.ts';
import { itemsOf, type Edges, type Graph, type GraphNode, type Start } from './graph.ts';

/** Follows what each object waits for, across kinds, until no new object is found. */
export function walk(
  read: Reader,
  { content, others = [], ...base }: Start,
  edgesOf: (node: GraphNode) => readonly Edges[],
): Graph {
  const nodes = new Map<string, GraphNode>();
  const parts = new Set<Inventory>([content]);
  const stateOf = (item: Item, isOwned: boolean): GraphNode['deletionState'] => {
    if (base.of === 'live') return 'live';
    if (isTerminating(item)) return 'terminating';
    const { namespace } = item.metadata;
    return isOwned || (namespace !== undefined && isNamespaceTerminating(read, namespace)) ? 'pending' : 'live';
  };
  let frontier = content.items.map((item): GraphNode => ({ item, deletionState: stateOf(item, true), waitsFor: [] }));
  while (frontier.length > 0) {
    const expanded = read.each(frontier, (node) => ({ ...node, waitsFor: edgesOf(node) }));
    for (const node of expanded) nodes.set(node.item.metadata.uid, node);
    const found = read.flatMap(expanded, (node) =>
      read.flatMap(node.waitsFor, (edges) => {
        parts.add(edges);
        const holdsUp = { item: node.item, finalizer: edges.finalizer };
        const isReadOnly = node.isReadOnly || !['owns', 'guarded-by'].includes(edges.why);
        const fresh = edges.items.filter(({ metadata }) => !nodes.has(metadata.uid));
        return read.each(fresh, (item) => ({
          item,
          deletionState: stateOf(item, edges.why === 'owns'),
          holdsUp,
          isReadOnly,
          waitsFor: [],
        }));
      }),
    );
    frontier = uniqueBy(found, ({ item }) => item.metadata.uid);
  }
  for (const node of others)
    if (!nodes.has(node.item.metadata.uid)) nodes.set(node.item.metadata.uid, { ...node, waitsFor: [] });

  const { gaps, rerouted } = combine([...parts].map((part) => ({ ...part, items: [] })));
  const lasting = itemsOf([...nodes.values()]).filter((item) => !isKind(item, EVENTS.kind));
  const finalizers =
    lasting.flatMap(finalizersOf).length + (base.namespace ? specFinalizersOf(base.namespace).length : 0);
  return {
    ...base,
    nodes: [...nodes.values()],
    gaps: uniqueBy(gaps, ({ type }) => typeName(type)),
    rerouted: uniqueBy(rerouted, ({ type }) => typeName(type)),
    failedGroups: content.failedGroups,
    fingerprint: [nodes.size, lasting.filter(isTerminating).length, finalizers].join(),
  };
}
