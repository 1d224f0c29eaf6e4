import { CRDS } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { placeOf, placeOfItem, typeName, type Item, type ResourceType } from '../model/resource.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';

/** One reason to keep some of the set. */
export interface Guard {
  readonly kept: readonly Item[];
  /** Kept only because the others need them, or would go with them. */
  readonly support?: readonly Item[];
  readonly why: string;
  /** The objects outside the set that this protects. */
  readonly foreign: readonly Item[];
  /** Whether deleting it would destroy them, and not only leave them in the lurch. */
  readonly isCascade?: boolean;
  /** Whether --include-foreign lifts it. */
  readonly isLiftable: boolean;
  /** The way past a guard that no flag lifts. */
  readonly advice?: string;
}

export const keptBy = (guards: readonly Guard[]): Item[] =>
  guards.flatMap(({ kept, support = [] }) => [...kept, ...support]);

export const definitionOf = (type: ResourceType): string => placeOf(CRDS.group, CRDS.kind, undefined, typeName(type));

/** The members whose deletion would take one of these along: its namespace, its CRD and its owners. */
export function carriersOf(look: Look, members: readonly Item[], kept: readonly Item[]): Item[] {
  const above = look.each(kept, (item) => [item, ...ancestorsOf(look, item)]).flat();
  const places = new Set(
    above.flatMap((item) => [
      placeOfItem(item),
      placeOf('', 'Namespace', undefined, item.metadata.namespace ?? ''),
      definitionOf(item.type),
    ]),
  );
  for (const item of kept) places.delete(placeOfItem(item));
  return members.filter((item) => places.has(placeOfItem(item)) && !isMarked(item));
}
