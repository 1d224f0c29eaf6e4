import { mentions } from '../controllers/names.ts';
import { isCustomGroup } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { addressOf, placeOfItem, type Item } from '../model/resource.ts';
import { fieldAt, textAt } from '../model/objects.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';
import {
  controllerFinalizers,
  controllersOf,
  installersOf,
  kindAndName,
  needsOf,
  usedBy,
  type Served,
} from './controllers.ts';
import { isKind, isWorkload } from './family.ts';

/** The order of a teardown. Everything before `registrations` goes while its controller still works. */
export const WAVES = {
  consumers: 'workloads on claims that a controller serves',
  claims: 'claims that a controller serves',
  resources: 'custom resources with clean-up to do',
  held: "objects with a controller's finalizer",
  settings: 'custom resources',
  tenants: "namespaces with a controller's finalizer",
  equipment: "a controller's own objects with its finalizer",
  installers: 'resources that install an operator',
  registrations: 'webhook and API registrations',
  workloads: 'workloads',
  rest: 'claims, configuration and RBAC',
  definitions: 'CRDs',
  namespaces: 'namespaces',
} as const;

type Tier = keyof typeof WAVES;

const TIERS = Object.keys(WAVES) as Tier[];
const rank = (tier: Tier): number => TIERS.indexOf(tier);

/** Kinds that install operators, whether or not a link to the operator shows. */
const INSTALLER =
  /^(operators\.coreos\.com\/(Subscription|ClusterServiceVersion|OperatorGroup|CatalogSource)|pkg\.crossplane\.io\/(Provider|Function|Configuration))$/;
const REGISTRATIONS = [
  'MutatingWebhookConfiguration',
  'ValidatingWebhookConfiguration',
  'APIService',
  'ValidatingAdmissionPolicyBinding',
  'MutatingAdmissionPolicyBinding',
];

export interface Wave {
  readonly title: string;
  readonly members: readonly Item[];
  /** What the members own and a controller must release. The garbage collector deletes these, and the wave waits for them. */
  readonly followers: readonly Item[];
}

const isCustom = ({ type }: Item): boolean => isCustomGroup(type.group);

function usualTier(item: Item): Tier {
  if (isKind(item, 'Namespace')) return 'namespaces';
  if (isKind(item, 'CustomResourceDefinition')) return 'definitions';
  if (INSTALLER.test(`${item.type.group}/${item.type.kind}`)) return 'installers';
  if (controllerFinalizers(item).length > 0)
    return isCustom(item)
      ? 'resources'
      : isKind(item, 'PersistentVolumeClaim')
        ? 'claims'
        : isKind(item, 'PersistentVolume')
          ? 'rest'
          : 'held';
  if (isCustom(item)) return 'settings';
  return isKind(item, ...REGISTRATIONS) ? 'registrations' : isWorkload(item) ? 'workloads' : 'rest';
}

/** Sorts objects into waves: by kind first, and then by what really depends on what. The order of the input does not count. */
export function wavesOf(look: Look, members: readonly Item[], followers: readonly Item[]): Wave[] {
  const levels = new Map([...members, ...followers].map((item) => [item.metadata.uid, rank(usualTier(item))]));
  const levelOf = (item: Item): number => levels.get(item.metadata.uid) ?? 0;
  const move = (item: Item, level: number): void => void levels.set(item.metadata.uid, level);
  const [served, lineage] = look.all(
    () => controllersOf(look, [...members, ...followers]),
    () =>
      look.each([...members, ...followers], (item) => ({
        item,
        above: ancestorsOf(look, item).filter(({ metadata }) => levels.has(metadata.uid)),
      })),
  );
  const controllers = [...new Set(served.flatMap((each) => each.controllers))];
  const needed = new Set(look.each(controllers, (controller) => [...needsOf(look, controller)]).flat());
  const isNeeded = (item: Item): boolean => needed.has(placeOfItem(item));

  // A claim cannot go before the pods that mount it, nor after the CSI driver that deletes its volume.
  const claims = claimsServed(members);
  const mounting = look.each(claims.size > 0 ? members.filter(isWorkload) : [], (item) => ({
    item,
    uses: usedBy(fieldAt(look.peek(addressOf(item)), 'spec'), item.metadata.namespace),
  }));
  for (const { item, uses } of mounting)
    if (!isNeeded(item) && uses.some((place) => claims.has(place))) move(item, rank('consumers'));
  const stillMounted = new Set(mounting.filter(({ item }) => isNeeded(item)).flatMap(({ uses }) => uses));
  const servedByUs = new Set(
    served
      .filter((each) => each.controllers.some(({ item }) => levels.has(item.metadata.uid)))
      .flatMap(({ items }) => items),
  );
  const tenants = new Set(
    members
      .filter((item) => isKind(item, 'Namespace') && servedByUs.has(item) && !isNeeded(item))
      .map(({ metadata }) => metadata.name),
  );
  const homes = new Set(members.filter(isNeeded).map(({ metadata }) => metadata.namespace));

  for (const item of members) {
    const place = placeOfItem(item);
    if (claims.has(place)) move(item, rank(stillMounted.has(place) ? 'rest' : 'claims'));
    else if (isNeeded(item) && levelOf(item) === rank('held'))
      move(item, rank('equipment') + (isWorkload(item) ? 0.5 : 0));
    else if (isKind(item, 'Namespace') && tenants.has(item.metadata.name) && !homes.has(item.metadata.name))
      move(item, rank('tenants'));
    else if (tenants.has(item.metadata.namespace ?? '') && !homes.has(item.metadata.namespace))
      move(item, Math.min(levelOf(item), rank('settings')));
  }
  // What owns something with clean-up to do has clean-up to do.
  for (const { item, above } of lineage) {
    if (levelOf(item) <= rank('held'))
      for (const owner of above) if (levelOf(owner) === rank('settings')) move(owner, rank('resources'));
  }
  raiseInstallers(look, members, served, levelOf, move);
  // Deleted before its owner, an object would only be made again.
  for (const { item, above } of lineage) move(item, Math.max(levelOf(item), ...above.map(levelOf)));

  const isFollower = new Set(followers);
  const byLevel = Map.groupBy(
    [...members, ...followers].toSorted((a, b) => (placeOfItem(a) < placeOfItem(b) ? -1 : 1)),
    levelOf,
  );
  return [...byLevel]
    .sort(([a], [b]) => a - b)
    .map(([level, items]) => ({
      title: WAVES[TIERS[Math.floor(level)] ?? 'rest'],
      members: items.filter((item) => !isFollower.has(item)),
      followers: items.filter((item) => isFollower.has(item)),
    }));
}

/** The places of the claims that carry a controller's finalizer, or whose volumes a driver in the set must delete. */
function claimsServed(members: readonly Item[]): Set<string> {
  const claims = members.filter((item) => isKind(item, 'PersistentVolumeClaim'));
  const drivers = new Set(members.filter((item) => isKind(item, 'CSIDriver')).map(({ metadata }) => metadata.name));
  const groups = [...new Set(members.filter(isCustom).map(({ type }) => type.group.split('.').at(-2) ?? ''))];
  const isServed = (item: Item): boolean => {
    const provisioner = textAt(item.metadata.annotations, 'volume.kubernetes.io/storage-provisioner') ?? '';
    return (
      controllerFinalizers(item).length > 0 ||
      drivers.has(provisioner) ||
      (provisioner !== '' && groups.some((word) => word !== 'k8s' && mentions(provisioner, word)))
    );
  };
  return new Set(claims.filter(isServed).map(placeOfItem));
}

/** An operator that a custom resource installs outlives its own resources, and so on up a chain of them. */
function raiseInstallers(
  look: Look,
  members: readonly Item[],
  served: readonly Served[],
  levelOf: (item: Item) => number,
  move: (item: Item, level: number) => void,
): void {
  const among = Map.groupBy(members.filter(isCustom), kindAndName);
  const links = look
    .each(served, ({ items, controllers }) => {
      const installers = look.each(controllers, (controller) => installersOf(look, controller, among)).flat();
      return { installers, items: items.filter((item) => !installers.includes(item)) };
    })
    .filter(({ installers, items }) => installers.length > 0 && items.length > 0);
  // Each pass settles one more link of the longest chain. A ring of them stays inside the tier.
  const step = 1 / (links.length ** 2 + 2);
  for (let pass = 0; pass < links.length; pass++) {
    for (const { installers, items } of links) {
      const above = items.reduce(
        (level, item) => (levelOf(item) < rank('registrations') ? Math.max(level, levelOf(item) + step) : level),
        rank('installers'),
      );
      for (const installer of installers) move(installer, Math.max(levelOf(installer), above));
    }
  }
}
