import { isCustomGroup } from '../model/builtin-types.ts';
import { storedTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import type { KubeObject } from '../model/objects.ts';
import { placeOf, typeName, itemOf, placeOfItem, type Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import { inventoryOf, isComplete, listType } from '../rules/deletion/inventory.ts';
import { isKind, uidsOf, type Family } from './family.ts';
import type { Members } from './members.ts';

/** Kustomize's hash: ten hex digits, with 0, 1, 3, a and e swapped for letters so that it spells nothing. */
const HASHED = /^(.+)-[2456789bcdfghkmt]{10}$/;

/** Labels that change from one release of an overlay to the next. Any other that differs marks another overlay's. */
const MOVING = /version|revision|release|chart|commit|build|hash|sha/i;

function lineOf(kind: string, namespace: string | undefined, name: string): string | undefined {
  const base = HASHED.exec(name)?.[1];
  return base && placeOf('', kind, namespace, base);
}

/** Earlier generations of the set's generated ConfigMaps and Secrets that nothing outside the set uses. */
export function earlierGenerations(look: Look, { named, labels }: Members, family: Family): Item[] {
  const generated = named.filter((address) => isKind(address, 'ConfigMap', 'Secret') && HASHED.test(address.name));
  const lines = new Map(
    generated.map((address) => [
      lineOf(address.type.kind, address.namespace, address.name),
      labels.get(placeOfItem(address)) ?? {},
    ]),
  );
  const current = new Set(generated.map(({ type, namespace, name }) => placeOf('', type.kind, namespace, name)));
  const listed = look.each(
    uniqueBy(generated, ({ type, namespace }) => `${type.kind} ${namespace ?? ''}`),
    ({ type, namespace }) => listType(look, type, namespace).items,
  );
  const older = listed.flat().filter(({ type, metadata: { namespace, name, ownerReferences, labels: own = {} } }) => {
    const given = lines.get(lineOf(type.kind, namespace, name));
    return (
      !ownerReferences?.length &&
      given !== undefined &&
      Object.entries(given).every(([key, value]) => MOVING.test(key) || (own[key] ?? value) === value) &&
      !current.has(placeOf('', type.kind, namespace, name))
    );
  });
  return look
    .each([...Map.groupBy(older, ({ metadata }) => metadata.namespace)], ([namespace, candidates]) => {
      const used = namesUsedByOthers(look, namespace ?? '', family);
      return used ? candidates.filter(({ metadata }) => !used.has(metadata.name)) : [];
    })
    .flat();
}

/** Any kind can name a ConfigMap, in any field, so every hashed name that stands in a foreign object counts. */
function namesUsedByOthers(look: Look, namespace: string, family: Family): Set<string> | undefined {
  const [content, shared] = look.all(
    () => inventoryOf(look, namespace),
    () => clusterScopedReaders(look, family),
  );
  const readers = content.items.filter((item) => !isKind(item, 'ConfigMap', 'Secret', 'Event'));
  const foreign = family.among(readers, 'foreign');
  const uids = uidsOf(foreign);
  const lists = look.each(
    uniqueBy(foreign, ({ type }) => typeName(type)),
    ({ type }) => look.list(type, { namespace }),
  );
  if (!isComplete(content) || lists.some(({ ok }) => !ok)) return undefined;
  const objects = lists.flatMap((fact) => (fact.ok ? fact.value : [])).filter(({ metadata }) => uids.has(metadata.uid));
  return new Set(
    [...objects, ...shared].flatMap((object) => JSON.stringify(object).match(/[a-z0-9.-]{12,253}/g) ?? []),
  );
}

/** An issuer, a provider's configuration or a volume names its Secret from outside any namespace. */
function clusterScopedReaders(look: Look, family: Family): KubeObject[] {
  const types = storedTypes(look.discovery()).filter(
    (type) =>
      !type.namespaced && (isCustomGroup(type.group) || ['PersistentVolume', 'StorageClass'].includes(type.kind)),
  );
  return look
    .each(types, (type) => {
      const objects = look.glance(type);
      const foreign = uidsOf(
        family.among(
          objects.map((object) => itemOf(type, object)),
          'foreign',
        ),
      );
      return objects.filter(({ metadata }) => foreign.has(metadata.uid));
    })
    .flat();
}
