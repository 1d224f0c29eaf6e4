import { ancestorsOf } from '../impact/owners.ts';
import { CRDS, isCustomGroup, uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { keyOf, keyOfItem, typeName, type Item, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';

/** One reason to keep some objects of the manifests. */
export interface Guard {
  readonly kept: readonly Item[];
  /** Kept because the objects in `kept` need them, or because deleting them would also delete those objects. */
  readonly support?: readonly Item[];
  readonly why: string;
  /** The objects outside the manifests that this guard protects. */
  readonly foreign: readonly Item[];
  /** Whether the deletion would also delete the foreign objects. Otherwise they only lose something that they need. */
  readonly isCascade?: boolean;
  /** Whether --include-foreign overrides this guard. */
  readonly canOverride: boolean;
  /** What the user can do if no flag overrides this guard. */
  readonly advice?: string;
}

export const keptBy = (guards: readonly Guard[]): Item[] =>
  guards.flatMap(({ kept, support = [] }) => [...kept, ...support]);

export const definitionOf = (type: ResourceType): string => keyOf(CRDS.group, CRDS.kind, undefined, typeName(type));

/** The members whose deletion would also delete a kept object: its namespace, its CRD and its owners. */
export function deletedWith(read: Reader, members: readonly Item[], kept: readonly Item[]): Item[] {
  const { value: above, unseen } = read.track(() => read.flatMap(kept, (item) => [item, ...ancestorsOf(read, item)]));
  const owners = new Set(above.flatMap(({ metadata }) => metadata.ownerReferences ?? []).map(({ uid }) => uid));
  const keys = new Set(
    above.flatMap((item) => [
      keyOfItem(item),
      keyOf('', 'Namespace', undefined, item.metadata.namespace ?? ''),
      definitionOf(item.type),
    ]),
  );
  for (const item of kept) keys.delete(keyOfItem(item));
  // If an owner cannot be read, any custom resource may own that owner.
  const mayOwn = (item: Item): boolean =>
    owners.has(item.metadata.uid) || (unseen.length > 0 && isCustomGroup(item.type.group));
  const own = uidsOf(kept);
  return members.filter(
    (item) => (keys.has(keyOfItem(item)) || (mayOwn(item) && !own.has(item.metadata.uid))) && !isTerminating(item),
  );
}
