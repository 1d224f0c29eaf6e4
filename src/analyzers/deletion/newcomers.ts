import { isApplier } from '../../controllers/names.ts';
import { isKind } from '../../k8s/builtin-types.ts';
import { lastWriter, type KubeObject } from '../../k8s/objects.ts';
import type { Item } from '../../k8s/resource.ts';
import { isDefault } from '../../snapshot/inventory.ts';

/** Policy tools put these into every new namespace, and would create them again. */
const GENERATED = [
  'ConfigMap',
  'ServiceAccount',
  'Role',
  'RoleBinding',
  'NetworkPolicy',
  'LimitRange',
  'ResourceQuota',
];

/**
 * The objects that show that someone uses a temporary namespace. The dependents of the orphans in it do not.
 * `isOurs` means that this run created the namespace a moment ago. After a longer time, every other object counts.
 */
export function newcomersAmong(items: readonly Item[], isOrphan: (item: Item) => boolean, isOurs: boolean): Item[] {
  return items.filter((item) => {
    if (isOrphan(item) || isDefault(item) || isKind(item, 'Endpoints')) return false;
    const owners = item.metadata.ownerReferences ?? [];
    // An owner in the namespace is an orphan or is reported itself. A pod or a ReplicaSet can outlive its owner.
    const isDependent = owners.every(
      ({ uid, apiVersion }) => items.some(({ metadata }) => metadata.uid === uid) || /^(apps|batch)\//.test(apiVersion),
    );
    return (
      owners.length === 0 || !(isDependent || isKind(item, 'EndpointSlice') || (isOurs && isKind(item, ...GENERATED)))
    );
  });
}

/** Who has applied a manifest to the temporary namespace, or has become its owner. */
export function claimantOf(namespace: KubeObject): string | undefined {
  const [owner] = namespace.metadata.ownerReferences ?? [];
  const writer = lastWriter(namespace);
  if (owner) return `${owner.kind.toLowerCase()}/${owner.name} now owns it`;
  return writer && isApplier(writer) ? `"${writer}" has changed it` : undefined;
}
