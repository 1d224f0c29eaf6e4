import { isKind } from '../k8s/builtin-types.ts';
import { label, labelsOf, typeName, uniqueItems, type Item } from '../k8s/resource.ts';
import { couldNotRead, type Unseen } from '../snapshot/query.ts';
import { count, listOf, unique, uniqueBy } from '../text/words.ts';

/** What follows from a step, apart from the change to its own object. */
export interface Impact {
  /** The live objects that Kubernetes then deletes. */
  readonly deletes: readonly Item[];
  /** The volumes whose data is destroyed. */
  readonly volumes: readonly { readonly item: Item; readonly description: string }[];
  /** The finalizers whose cleanup starts, and what that destroys. */
  readonly cleanups: readonly { readonly item: Item; readonly finalizer: string; readonly destroys: string }[];
  /** The objects that stay, and whose controller is deleted. */
  readonly withoutController: readonly { readonly controller: Item; readonly items: readonly Item[] }[];
  readonly unseen: readonly Unseen[];
}

const MOST_KINDS = 8;
const MOST_NAMES = 6;
const MOST_SENTENCES = 4;

export const deletedIn = (impact: Impact | undefined): Item[] =>
  impact ? [...impact.deletes, ...impact.volumes.map(({ item }) => item)] : [];

const ORDINARY = ['Pod', 'ReplicaSet', 'ControllerRevision', 'Job', 'Endpoints', 'EndpointSlice', 'Lease', 'ConfigMap'];

/** Controllers create and delete such objects all the time. */
const isOrdinary = (item: Item): boolean =>
  isKind(item, ...ORDINARY) ||
  (item.metadata.ownerReferences?.[0]?.kind === 'Pod' && !isKind(item, 'PersistentVolumeClaim'));

/** The objects that need new consent if an earlier plan did not list them. */
export const notableIn = (impact: Impact | undefined): Item[] => deletedIn(impact).filter((item) => !isOrdinary(item));

const importanceOf = (item: Item): number =>
  isKind(item, 'Namespace', 'CustomResourceDefinition') ? 2 : Number(!isOrdinary(item));

const byKind = (items: readonly Item[]): Item[][] => [
  ...Map.groupBy(
    items.toSorted((a, b) => importanceOf(b) - importanceOf(a)),
    ({ type }) => typeName(type),
  ).values(),
];

/** Such as "1 namespace and 3 pods". */
function countsOf(items: readonly Item[]): string {
  const kinds = byKind(items);
  const counts = kinds
    .slice(0, MOST_KINDS)
    .map(([first, ...others]) =>
      count(
        others.length + 1,
        first?.type.kind.toLowerCase().replace(/^endpoints$/, '$& object') ?? '',
        first?.type.plural,
      ),
    );
  const rest = kinds.slice(MOST_KINDS).flat().length;
  return listOf([...counts, ...(rest > 0 ? [count(rest, 'other object')] : [])], MOST_KINDS);
}

/** The counts, and the first names. Namespaces and CRDs are named first, and then one object of each kind. */
export function countedByKind(items: readonly Item[], home?: string): string {
  if (items.length === 1) return labelsOf(items, 1, home);
  const kinds = byKind(items);
  const first = kinds.flatMap((all) => all.filter((item, index) => index === 0 || importanceOf(item) === 2));
  return `${countsOf(items)}: ${labelsOf(unique([...first, ...kinds.flat()]), MOST_NAMES, home)}`;
}

/** The catalogue may say that everything keeps running. That is not true of what the garbage collector deletes. */
export const limitedByImpact = (catalogueText: string): string => `For the objects that remain: ${catalogueText}`;

function firstOf(sentences: readonly string[], what: string): string[] {
  const left = sentences.length - MOST_SENTENCES;
  return left > 1 ? [...sentences.slice(0, MOST_SENTENCES), `${left} more ${what} are left out here.`] : [...sentences];
}

/** The sentences for the impact of one step, or of several similar steps. */
export function describeImpact(impacts: readonly Impact[], home?: string): string[] {
  const deletes = uniqueItems(impacts.flatMap((each) => each.deletes));
  const volumes = impacts.flatMap((each) => each.volumes).map(({ description }) => description);
  const unseen = uniqueBy(
    impacts.flatMap((each) => each.unseen),
    ({ what }) => what,
  );
  const byCleanup = Map.groupBy(
    impacts.flatMap((each) => each.cleanups),
    ({ finalizer, destroys }) => `the finalizer ${finalizer}. ${destroys}`,
  );
  const cleanups = [...byCleanup].map(([text, some]) => {
    const items = some.map(({ item }) => item);
    return items.length > 1 ? `${countsOf(items)} have ${text}` : `${labelsOf(items, 1, home)} has ${text}`;
  });
  const stopped = impacts
    .flatMap((each) => each.withoutController)
    .map(
      ({ controller, items }) =>
        `Without ${label(controller, home)}, no controller is left for ${countedByKind(items, home)}.`,
    );
  return [
    ...(deletes.length > 0 ? [`Kubernetes then also deletes ${countedByKind(deletes, home)}.`] : []),
    ...(volumes.length > 0 ? [`This destroys the data of ${listOf(volumes, MOST_NAMES)}.`] : []),
    ...firstOf(cleanups, 'finalizers'),
    ...firstOf(stopped, 'controllers'),
    ...(unseen.length > 0 ? [`${couldNotRead(unseen)} Kubernetes may delete more objects there.`] : []),
  ];
}
