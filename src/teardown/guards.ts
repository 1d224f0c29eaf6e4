import { mentions, tellingWords } from '../controllers/names.ts';
import { allWorkloads, type Workload } from '../controllers/workloads.ts';
import { isCustomGroup } from '../model/builtin-types.ts';
import { storedTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { label, placeOf, placeOfItem, typeName, type Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import { inventoryOf, isComplete, isDefault, listType } from '../rules/deletion/inventory.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';
import { controllersOf, groupsWrittenBy, installersOf, kindAndName, needsOf } from './controllers.ts';
import { isKind, isWorkload, type Family } from './family.ts';

const PROTECTED = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/** One reason to keep some of the set. */
export interface Guard {
  readonly kept: readonly Item[];
  readonly why: string;
  /** The objects outside the set that this protects. */
  readonly foreign: readonly Item[];
  /** Whether --include-foreign lifts it. */
  readonly isLiftable: boolean;
}

/** What no flag deletes: Kubernetes' own namespaces, what Helm is told to keep, and whatever those would go with. */
export function fixedGuards(look: Look, members: readonly Item[], marked: ReadonlySet<string>): Guard[] {
  const system = members.filter((item) => isKind(item, 'Namespace') && PROTECTED.includes(item.metadata.name));
  const keep = members.filter(
    (item) =>
      !isMarked(item) &&
      (marked.has(placeOfItem(item)) || item.metadata.annotations?.['helm.sh/resource-policy'] === 'keep'),
  );
  const carriers = carriersOf(look, members, keep);
  return [
    { kept: system, why: 'Kubernetes needs it', foreign: [], isLiftable: false },
    { kept: keep, why: 'it is marked helm.sh/resource-policy: keep', foreign: [], isLiftable: false },
    {
      kept: carriers,
      why: 'deleting it would destroy an object that is marked to be kept',
      foreign: [],
      isLiftable: false,
    },
  ].filter(({ kept }) => kept.length > 0);
}

/** The members whose deletion would take one of these along: its namespace, its CRD and its owners. */
function carriersOf(look: Look, members: readonly Item[], kept: readonly Item[]): Item[] {
  const above = look.each(kept, (item) => [item, ...ancestorsOf(look, item)]).flat();
  const places = new Set(
    above.flatMap((item) => [
      placeOfItem(item),
      placeOf('', 'Namespace', undefined, item.metadata.namespace ?? ''),
      definitionOf(typeName(item.type)),
    ]),
  );
  const already = new Set(kept);
  return members.filter((item) => places.has(placeOfItem(item)) && !already.has(item) && !isMarked(item));
}

const definitionOf = (name: string): string =>
  placeOf('apiextensions.k8s.io', 'CustomResourceDefinition', undefined, name);

/** Namespaces, CRDs and controllers that others depend on. What could not be listed counts as somebody's. */
export function foreignGuards(look: Look, members: readonly Item[], family: Family): Guard[] {
  const foreignAmong = (items: readonly Item[]): Item[] =>
    look.each(items, (item) => (!isDefault(item) && family.kinshipOf(item) === 'foreign' ? [item] : [])).flat();
  const unmarked = members.filter((item) => !isMarked(item));
  const [namespaces, operators] = look.all(
    () =>
      look.each(
        unmarked.filter((item) => isKind(item, 'Namespace')),
        (item): Guard[] => {
          const content = inventoryOf(look, item.metadata.name);
          const foreign = foreignAmong(content.items.filter((each) => !isMarked(each)));
          if (foreign.length > 0)
            return [{ kept: [item], why: 'it holds objects outside the set', foreign, isLiftable: true }];
          return isComplete(content)
            ? []
            : [{ kept: [item], why: 'not all that it holds could be listed', foreign, isLiftable: true }];
        },
      ),
    () => operatorGuards(look, unmarked, foreignAmong),
  );
  return [...namespaces.flat(), ...operators];
}

function operatorGuards(
  look: Look,
  members: readonly Item[],
  foreignAmong: (items: readonly Item[]) => Item[],
): Guard[] {
  const byPlace = new Map(members.map((item) => [placeOfItem(item), item]));
  const custom = Map.groupBy(
    members.filter(({ type }) => isCustomGroup(type.group)),
    kindAndName,
  );
  const mayRunOne = members.some(isWorkload) || custom.size > 0;
  const { workloads, complete } = mayRunOne ? allWorkloads(look) : { workloads: [], complete: true };
  const sources = new Map(
    look.each(workloads, (workload): [string, Item[]] => {
      const member = byPlace.get(placeOfItem(workload.item));
      return [
        workload.item.metadata.uid,
        member ? [member] : custom.size > 0 ? installersOf(look, workload, custom) : [],
      ];
    }),
  );
  const sourceOf = ({ item }: Workload): Item[] => sources.get(item.metadata.uid) ?? [];
  const ours = workloads.filter((workload) => sourceOf(workload).length > 0);
  const written = new Set(look.each(ours, (workload) => groupsWrittenBy(look, workload)).flat());
  const names = [...new Set(ours.flatMap(({ names, images }) => [...names, ...images]))];
  const mayServe = (group: string): boolean =>
    look.once(
      `may serve ${group}`,
      () => written.has(group) || tellingWords(group).some((word) => names.some((name) => mentions(name, word))),
    );
  const types = storedTypes(look.discovery()).filter(
    (type) => isCustomGroup(type.group) && (byPlace.has(definitionOf(typeName(type))) || mayServe(type.group)),
  );

  return look
    .each(types, (type): Guard[] => {
      const { items, gaps } = listType(look, type);
      const foreign = foreignAmong(items);
      if (foreign.length === 0 && gaps.length === 0) return [];
      const what =
        gaps.length > 0 ? `${typeName(type)}, which could not be listed` : `${typeName(type)} outside the set`;
      const definition = byPlace.get(definitionOf(typeName(type)));
      const serving =
        gaps.length > 0
          ? ours.filter((workload) => groupsWrittenBy(look, workload).includes(type.group))
          : controllersOf(look, foreign).flatMap(({ controllers }) => controllers);
      const guards = look.each(
        uniqueBy(serving, ({ item }) => item.metadata.uid).filter((workload) => sourceOf(workload).length > 0),
        (workload): Guard => {
          // An operator fails when a type that it watches disappears.
          const groups = [type.group, ...groupsWrittenBy(look, workload)];
          const definitions = members.filter(
            (item) =>
              item !== definition &&
              isKind(item, 'CustomResourceDefinition') &&
              groups.includes(item.metadata.name.replace(/^[^.]*\./, '')),
          );
          const needs = [
            ...sourceOf(workload),
            ...[...needsOf(look, workload)].flatMap((place) => byPlace.get(place) ?? []),
            ...definitions,
          ];
          return {
            kept: [...new Set([...needs, ...carriersOf(look, members, needs)])],
            why: `${label(workload.item)} serves ${what}, and needs it`,
            foreign,
            isLiftable: true,
          };
        },
      );
      const blind =
        complete || !definition ? [] : members.filter((item) => !isCustomGroup(item.type.group) && item !== definition);
      return [
        ...(definition
          ? [
              {
                kept: [definition],
                why: gaps.length > 0 ? 'its instances could not be listed' : 'it has instances outside the set',
                foreign,
                isLiftable: true,
              },
            ]
          : []),
        ...(blind.length > 0
          ? [
              {
                kept: blind,
                why: `the controller of ${what} could not be looked for, and may need it`,
                foreign,
                isLiftable: true,
              },
            ]
          : []),
        ...guards,
      ];
    })
    .flat();
}
