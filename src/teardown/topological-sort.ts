/**
 * Sorts items into layers, so that each item is in a later layer than those that come `before` it. The items of a
 * cycle share one layer.
 */
export function topologicalLayers<T>(items: readonly T[], before: (item: T) => readonly T[]): T[][] {
  const remaining = new Set(items);
  const earlier = new Map(items.map((item) => [item, new Set(before(item).filter((each) => remaining.has(each)))]));
  // A loop over a Set also visits the elements that it adds, so this finds the indirect predecessors.
  for (const all of earlier.values()) for (const item of all) for (const each of earlier.get(item) ?? []) all.add(each);
  const isReady = (item: T): boolean =>
    [...(earlier.get(item) ?? [])].every((each) => !remaining.has(each) || earlier.get(each)?.has(item));
  const layers: T[][] = [];
  while (remaining.size > 0) {
    const layer = [...remaining].filter(isReady);
    for (const item of layer) remaining.delete(item);
    layers.push(layer);
  }
  return layers;
}
