import type { Ownership } from '../impact/ownership.ts';
import { isCustomGroup, isKind, STORAGE_CLASSES, VOLUMES } from '../k8s/builtin-types.ts';
import { storedTypes } from '../k8s/discovery.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { itemOf, keyOf, keyOfItem, typeName, type Item, type ResourceType } from '../k8s/resource.ts';
import { inventoryOf, listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import type { Members } from './members.ts';

/** The name suffix from kustomize: ten hex digits, in which 0, 1, 3, a and e are replaced by other letters. */
const HASHED = /^(.+)-[2456789bcdfghkmt]{10}$/;

/** These labels change between releases of an overlay. If any other label differs, the object is from another overlay. */
const VERSION_LABEL = /version|revision|release|chart|commit|build|hash|sha/i;

function keyWithoutHash(kind: string, namespace: string | undefined, name: string): string | undefined {
  const base = HASHED.exec(name)?.[1];
  return base && keyOf('', kind, namespace, base);
}

/** Old ConfigMaps and Secrets that kustomize generated for these manifests, and that no other object uses. */
export function earlierGenerations(read: Reader, { named, labels }: Members, ownership: Ownership): Item[] {
  const generated = named.filter((address) => isKind(address, 'ConfigMap', 'Secret') && HASHED.test(address.name));
  const labelsByName = new Map(
    generated.map((address) => [
      keyWithoutHash(address.type.kind, address.namespace, address.name),
      labels.get(keyOfItem(address)) ?? {},
    ]),
  );
  const current = new Set(generated.map(({ type, namespace, name }) => keyOf('', type.kind, namespace, name)));
  const listed = read.each(
    uniqueBy(generated, ({ type, namespace }) => `${type.kind} ${namespace ?? ''}`),
    ({ type, namespace }) => listType(read, type, namespace).items,
  );
  const older = listed.flat().filter(({ type, metadata: { namespace, name, ownerReferences, labels: own = {} } }) => {
    const given = labelsByName.get(keyWithoutHash(type.kind, namespace, name));
    return (
      !ownerReferences?.length &&
      given !== undefined &&
      Object.entries(given).every(([key, value]) => VERSION_LABEL.test(key) || (own[key] ?? value) === value) &&
      !current.has(keyOf('', type.kind, namespace, name))
    );
  });
  return read.flatMap([...Map.groupBy(older, ({ metadata }) => metadata.namespace)], ([namespace, candidates]) => {
    const used = read.track(() => namesUsedByOthers(read, namespace ?? '', ownership));
    return used.unseen.length > 0 ? [] : candidates.filter(({ metadata }) => !used.value.has(metadata.name));
  });
}

/** Any field of any kind can name a ConfigMap, so every text that looks like a generated name counts as a use. */
function namesUsedByOthers(read: Reader, namespace: string, ownership: Ownership): Set<string> {
  // A cluster-scoped object, such as an issuer or a volume, can name a Secret too.
  const clusterScoped = storedTypes(read.discovery()).filter(
    (type) =>
      !type.namespaced && (isCustomGroup(type.group) || isKind({ type, name: '' }, VOLUMES.kind, STORAGE_CLASSES.kind)),
  );
  const foreignIn = (type: ResourceType): KubeObject[] => {
    const listed = read.list(type, { namespace: type.namespaced ? namespace : undefined });
    if (!listed.ok) return [];
    return read.filter(listed.value, (object) => ownership.among([itemOf(type, object)], 'foreign').length > 0);
  };
  const objects = read.all(
    () => read.flatMap(clusterScoped, foreignIn),
    () => {
      const users = inventoryOf(read, namespace).items.filter((item) => !isKind(item, 'ConfigMap', 'Secret', 'Event'));
      return read.flatMap(
        uniqueBy(
          ownership.among(users, 'foreign').map(({ type }) => type),
          typeName,
        ),
        foreignIn,
      );
    },
  );
  return new Set(objects.flat().flatMap((object) => JSON.stringify(object).match(/[a-z0-9.-]{12,253}/g) ?? []));
}
