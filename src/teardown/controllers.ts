import { search } from '../controllers/candidates.ts';
import { isBuiltIn, lookUp } from '../controllers/catalogue.ts';
import { managersOf } from '../controllers/names.ts';
import { TIES } from '../controllers/ties.ts';
import type { Workload } from '../controllers/workloads.ts';
import { isCustomGroup } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { finalizersOf } from '../model/objects.ts';
import { typeName, type Item } from '../model/resource.ts';
import { unique, uniqueBy } from '../model/words.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';

/** One operator serves every namespace, or each has its own. So many are looked up for each type. */
const NAMESPACES_TRIED = 25;

const controllerFinalizers = (item: Item): string[] =>
  finalizersOf(item).filter((finalizer) => !isBuiltIn(finalizer, item.type.kind));

export const isHeld = (item: Item): boolean => controllerFinalizers(item).length > 0;

export interface Served {
  readonly finalizer: string;
  readonly items: readonly Item[];
  readonly controllers: readonly Workload[];
}

/** Groups objects by what they need of a controller, and finds it. A custom resource needs one with or without a finalizer. */
export function controllersOf(look: Look, items: readonly Item[]): Served[] {
  const pairs = items.flatMap((item) => {
    const finalizers = controllerFinalizers(item);
    return (finalizers.length === 0 && isCustomGroup(item.type.group) ? [`${item.type.group}/any`] : finalizers).map(
      (finalizer) => ({ item, finalizer }),
    );
  });
  return look.each(
    [...Map.groupBy(pairs, ({ item, finalizer }) => `${typeName(item.type)} ${finalizer}`).values()],
    (alike) => {
      const tried = uniqueBy(alike, ({ item }) => item.metadata.namespace).slice(0, NAMESPACES_TRIED);
      const found = look.each(tried, ({ item, finalizer }) =>
        look.once(`controllers ${item.metadata.uid} ${finalizer}`, () => {
          const { candidates } = search(look, {
            finalizer,
            item,
            managers: managersOf(item, finalizer),
            entry: lookUp(finalizer, item.type.kind),
          });
          return TIES.map((tie) => candidates.filter((each) => each.tie === tie)).find((tier) => tier.length > 0) ?? [];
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

/** Installers that leave a label on what they install, in place of an owner reference. */
const INSTALLED_BY: readonly { kind: string; label: string }[] = [
  { kind: 'HelmRelease', label: 'helm.toolkit.fluxcd.io/name' },
  { kind: 'Kustomization', label: 'kustomize.toolkit.fluxcd.io/name' },
  { kind: 'Application', label: INSTANCE },
  { kind: 'HelmChart', label: INSTANCE },
  { kind: 'ClusterServiceVersion', label: 'olm.owner' },
];

/** The custom resources, among these, that a controller comes from. */
export function installersOf(look: Look, { item }: Workload, among: ReadonlyMap<string, readonly Item[]>): Item[] {
  const { labels = {}, annotations = {} } = item.metadata;
  const application = annotations['argocd.argoproj.io/tracking-id']?.split(':')[0];
  const named = [
    ...INSTALLED_BY.map(({ kind, label }) => `${kind}/${labels[label] ?? ''}`),
    `Application/${application ?? ''}`,
  ];
  const owners = ancestorsOf(look, item).flatMap(
    (owner) => among.get(kindAndName(owner))?.filter(({ metadata }) => metadata.uid === owner.metadata.uid) ?? [],
  );
  // Any kind may leave its name as the instance. But an operator and what it serves are often namesakes, too.
  const namesakes = (among.get(`*/${labels[INSTANCE] ?? ''}`) ?? []).filter((each) =>
    controllersOf(look, [each]).some(
      ({ controllers }) =>
        controllers.length > 0 && controllers.every((other) => other.item.metadata.uid !== item.metadata.uid),
    ),
  );
  return unique([...owners, ...named.flatMap((key) => among.get(key) ?? []), ...namesakes]).filter(({ type }) =>
    isCustomGroup(type.group),
  );
}

/** Custom resources by their kind and name, and under the kind `*` by their name alone. */
export const byKindAndName = (items: readonly Item[]): Map<string, Item[]> =>
  new Map([...Map.groupBy(items, kindAndName), ...Map.groupBy(items, ({ metadata }) => `*/${metadata.name}`)]);

const kindAndName = ({ type, metadata }: Item): string => `${type.kind}/${metadata.name}`;
