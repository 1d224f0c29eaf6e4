import { allGrants } from '../controllers/rights.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { isKind, PODS } from '../k8s/builtin-types.ts';
import { isTerminating, type KubeObject } from '../k8s/objects.ts';
import { keysUsedBy } from '../k8s/pods.ts';
import {
  itemOf,
  keyOfItem,
  labelsOf,
  referenceTo,
  uniqueItems,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import { isDefault } from '../snapshot/inventory.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { registrations } from './callers.ts';
import type { Scope } from './scope.ts';

interface Use {
  readonly user: Item;
  readonly keys: readonly string[];
}

/** Warns about objects outside the manifests that use a deleted object. The deletion is still planned. */
export function dependentNotices(
  read: Reader,
  detail: DetailReader,
  { toDelete, ownership, outside: phrase }: Scope,
): Notice[] {
  const deleted = new Map(toDelete.filter((item) => !isDefault(item)).map((item) => [keyOfItem(item), item]));
  const some = (...kinds: string[]): Item[] => toDelete.filter((item) => isKind(item, ...kinds));
  const uses = <T extends KubeObject>(type: ResourceType, keys: (object: T) => string[], namespace?: string): Use[] =>
    detail.list<T>(type, { namespace }).map((object) => ({ user: itemOf(type, object), keys: keys(object) }));
  const callers = (): Use[] =>
    some('Service').length > 0 ? registrations(read).map(({ item, service }) => ({ user: item, keys: [service] })) : [];
  const bindings = (): Use[] =>
    (some('Role', 'ClusterRole').length > 0 ? allGrants(read).grants : []).map(({ binding, roleKeys }) => ({
      user: binding,
      keys: roleKeys.slice(0, 1),
    }));
  const pods = (): Use[] =>
    read.flatMap(
      unique(some('ConfigMap', 'Secret', 'PersistentVolumeClaim').map(({ metadata }) => metadata.namespace)),
      (namespace) => uses(PODS, keysUsedBy, namespace),
    );
  const kinds = [
    { find: callers, effect: 'Calls to the Service will fail, which can block other requests. Delete the caller too' },
    { find: bindings, effect: 'The subjects of the binding lose these permissions' },
    { find: pods, effect: 'A pod cannot restart without it, and a claim stays Terminating while a pod uses it' },
  ];
  return read.flatMap(kinds, ({ find, effect }): Notice[] => {
    const found = find().filter(({ user, keys }) => !isTerminating(user) && keys.some((key) => deleted.has(key)));
    const users = ownership.among(
      found.map(({ user }) => user),
      'foreign',
    );
    if (users.length === 0) return [];
    const outside = new Set(users);
    const used = unique(
      found.flatMap(({ user, keys }) => (outside.has(user) ? keys.flatMap((each) => deleted.get(each) ?? []) : [])),
    );
    const shown = uniqueItems(users);
    return [
      {
        code: 'in-use',
        level: 'warning',
        summary: `The plan deletes ${labelsOf(used)}, which ${used.length > 1 ? 'are' : 'is'} used by objects that are ${phrase}: ${labelsOf(shown)}. ${effect}.`,
        affected: [...used, ...shown].map(referenceTo),
      },
    ];
  });
}
