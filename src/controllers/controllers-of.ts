import { controllerFinalizers, lookUp } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { entryWith } from '../catalogue/user-entries.ts';
import { ancestorsOf } from '../impact/owners.ts';
import { isCustomGroup } from '../k8s/builtin-types.ts';
import { typeName, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique, uniqueBy } from '../text/words.ts';
import { search } from './candidates.ts';
import { strongest } from './ranking.ts';
import type { WorkloadProfile } from './workloads.ts';

/** Each namespace can have its own copy of an operator. The controller is looked up in this many namespaces. */
const NAMESPACES_TRIED = 25;

export interface Served {
  readonly finalizer: string;
  readonly items: readonly Item[];
  readonly controllers: readonly WorkloadProfile[];
}

/** Finds the controllers for each type and finalizer. A custom resource has a controller even without a finalizer. */
export function controllersOf(read: Reader, items: readonly Item[]): Served[] {
  const pairs = items.flatMap((item) => {
    const finalizers = controllerFinalizers(item);
    return (finalizers.length === 0 && isCustomGroup(item.type.group) ? [`${item.type.group}/any`] : finalizers).map(
      (finalizer) => ({ item, finalizer }),
    );
  });
  return read.each(
    [...Map.groupBy(pairs, ({ item, finalizer }) => `${typeName(item.type)} ${finalizer}`).values()],
    (alike) => {
      const tried = uniqueBy(alike, ({ item }) => item.metadata.namespace).slice(0, NAMESPACES_TRIED);
      const found = read.each(tried, ({ item, finalizer }) =>
        read.once(`controllers ${item.metadata.uid} ${finalizer}`, () => {
          const questions = [entryWith(read.userEntries, finalizer, item.type), lookUp(finalizer, item.type)];
          // A user's entry can add a controller, and cannot take one away.
          return read.flatMap(unique(questions), (entry) =>
            strongest(search(read, { finalizer, item, entry }).candidates),
          );
        }),
      );
      return {
        finalizer: alike[0]?.finalizer ?? '',
        items: alike.map(({ item }) => item),
        controllers: uniqueBy(
          found.flat().map(({ workload }) => workload),
          ({ item }) => item.metadata.uid,
        ),
      };
    },
  );
}

const INSTANCE = 'app.kubernetes.io/instance';

/** The custom resources in `among` that installed the workload of a controller. */
export function installersOf(
  read: Reader,
  { item }: WorkloadProfile,
  among: ReadonlyMap<string, readonly Item[]>,
): Item[] {
  const { labels = {}, annotations = {} } = item.metadata;
  const named = CONVENTIONS.installers.map(
    ({ kind, key }) => `${kind}/${labels[key] ?? annotations[key]?.split(':')[0] ?? ''}`,
  );
  const owners = ancestorsOf(read, item).flatMap(
    (owner) => among.get(kindAndName(owner))?.filter(({ metadata }) => metadata.uid === owner.metadata.uid) ?? [],
  );
  // An installer of any kind can put its name in the instance label. But a resource often has the same name as its
  // own operator, so it counts only if a different controller serves it.
  const sameName = (among.get(`*/${labels[INSTANCE] ?? ''}`) ?? []).filter((each) =>
    controllersOf(read, [each]).some(
      ({ controllers }) =>
        controllers.length > 0 && controllers.every((other) => other.item.metadata.uid !== item.metadata.uid),
    ),
  );
  return unique([...owners, ...named.flatMap((key) => among.get(key) ?? []), ...sameName]).filter(({ type }) =>
    isCustomGroup(type.group),
  );
}

/** Custom resources by their kind and name, and under the kind `*` by their name alone. */
export const byKindAndName = (items: readonly Item[]): Map<string, Item[]> =>
  new Map([...Map.groupBy(items, kindAndName), ...Map.groupBy(items, ({ metadata }) => `*/${metadata.name}`)]);

const kindAndName = ({ type, metadata }: Item): string => `${type.kind}/${metadata.name}`;
