import { mentions } from '../controllers/names.ts';
import { isCustomGroup, PODS } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { addressOf, itemOf, placeOfItem, type Item } from '../model/resource.ts';
import { unique } from '../model/words.ts';
import { fieldAt, textAt } from '../model/objects.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';
import { byKindAndName, controllersOf, installersOf, isHeld, type Served } from './controllers.ts';
import { isKind, isWorkload, uidsOf } from './family.ts';
import { needsOf, suppliersOf, usedBy } from './needs.ts';
import { boundVolumes, driversAmong } from './volumes.ts';

/** The order of a teardown. Everything before `registrations` goes while its controller still works. */
const WAVES = {
  consumers: 'workloads on claims that a controller serves',
  claims: 'claims that a controller serves',
  resources: 'custom resources with clean-up to do',
  held: "objects with a controller's finalizer",
  settings: 'custom resources',
  tenants: "namespaces with a controller's finalizer",
  equipment: "a controller's own objects with its finalizer",
  installers: 'resources that install or supply an operator',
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
  if (isHeld(item)) return isCustom(item) ? 'resources' : isKind(item, 'PersistentVolumeClaim') ? 'claims' : 'held';
  if (isCustom(item)) return 'settings';
  return isKind(item, ...REGISTRATIONS) ? 'registrations' : isWorkload(item) ? 'workloads' : 'rest';
}

/**
 * Sorts objects into waves: by kind first, and then by what really depends on what. The order of the input does not
 * count. `owned` and `volumes` are deleted by others.
 */
export function wavesOf(
  look: Look,
  members: readonly Item[],
  owned: readonly Item[],
  volumes: readonly Item[],
): Wave[] {
  const followers = [...owned.filter(isHeld), ...volumes];
  const all = [...members, ...followers];
  const levels = new Map(all.map((item) => [item.metadata.uid, rank(usualTier(item))]));
  const levelOf = (item: Item): number => levels.get(item.metadata.uid) ?? 0;
  const move = (item: Item, level: number): void => void levels.set(item.metadata.uid, level);
  const withAncestors = (item: Item): Item[] =>
    [item, ...ancestorsOf(look, item)].filter(({ metadata }) => levels.has(metadata.uid));
  const reclaimed = uidsOf([...volumes, ...members.filter((item) => isKind(item, 'PersistentVolume') && isHeld(item))]);
  const bound = reclaimed.size > 0 ? boundVolumes(look).filter(({ volume }) => reclaimed.has(volume.metadata.uid)) : [];
  const claimOf = new Map(bound.map(({ volume, claim }) => [volume.metadata.uid, claim]));
  const [served, lineage] = look.all(
    () => controllersOf(look, all),
    () =>
      look.each(all, (item) => {
        // A volume goes after its claim, as if that owned it.
        const claim = claimOf.get(item.metadata.uid);
        return { item, above: claim ? withAncestors(claim) : withAncestors(item).slice(1) };
      }),
  );
  const controllers = [...new Set(served.flatMap((each) => each.controllers))];
  const needed = new Set(look.each(controllers, (controller) => [...needsOf(look, controller)]).flat());
  const isNeeded = (item: Item): boolean => needed.has(placeOfItem(item));
  for (const volume of volumes) move(volume, rank('claims'));

  // A claim cannot go before the pods that mount it, nor after the CSI driver that deletes its volume.
  const claims = claimsServed(members, uidsOf(bound.flatMap(({ claim }) => claim ?? [])));
  const mounting = mountsOf(look, members, claims, withAncestors);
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
    if (levelOf(item) > rank('held')) continue;
    for (const owner of above) {
      if (levelOf(owner) === rank('settings')) move(owner, rank('resources'));
      else if (levelOf(owner) === rank('workloads') && !isNeeded(owner)) move(owner, rank('held'));
    }
  }
  raiseInstallers(look, members, served, levelOf, move);
  // Deleted before its owner, an object would only be made again. That is still better than after its controller.
  const isMember = new Set(members);
  for (const { item, above } of lineage) {
    const isUrgent =
      isMember.has(item) && isHeld(item) && levelOf(item) < rank('registrations') && !claimOf.get(item.metadata.uid);
    const owners = above.map(levelOf).filter((level) => !isUrgent || level < rank('registrations'));
    move(item, Math.max(levelOf(item), ...owners));
  }

  // Once the driver is gone, nothing deletes a volume.
  const lost = new Set(volumes.filter((volume) => levelOf(volume) >= rank('registrations')));
  const byLevel = Map.groupBy(
    all.filter((item) => !lost.has(item)).toSorted((a, b) => (placeOfItem(a) < placeOfItem(b) ? -1 : 1)),
    levelOf,
  );
  return [...byLevel]
    .sort(([a], [b]) => a - b)
    .map(([level, items]) => ({
      title: WAVES[TIERS[Math.floor(level)] ?? 'rest'],
      members: items.filter((item) => isMember.has(item)),
      followers: items.filter((item) => !isMember.has(item)),
    }));
}

/** What each member's pods mount. Only its pods tell that of a custom resource, or of a StatefulSet's claim templates. */
function mountsOf(
  look: Look,
  members: readonly Item[],
  claims: ReadonlySet<string>,
  withAncestors: (item: Item) => Item[],
): { item: Item; uses: string[] }[] {
  if (claims.size === 0) return [];
  const homes = unique(
    members.filter((item) => claims.has(placeOfItem(item))).map(({ metadata }) => metadata.namespace),
  );
  const [declared, pods] = look.all(
    () =>
      look.each(members.filter(isWorkload), (item) => ({
        item,
        uses: usedBy(fieldAt(look.peek(addressOf(item)), 'spec'), item.metadata.namespace),
      })),
    () => look.each(homes, (namespace) => look.glance(PODS, { namespace })).flat(),
  );
  const running = look.each(pods, (pod) => {
    const uses = usedBy(fieldAt(pod, 'spec'), pod.metadata.namespace);
    return withAncestors(itemOf(PODS, pod))
      .filter((item) => isWorkload(item) || isCustom(item))
      .map((item) => ({ item, uses }));
  });
  return [...declared, ...running.flat()];
}

/** The places of the claims that carry a controller's finalizer, or whose volumes a driver in the set must delete. */
function claimsServed(members: readonly Item[], reclaimed: ReadonlySet<string>): Set<string> {
  const claims = members.filter((item) => isKind(item, 'PersistentVolumeClaim'));
  const drivers = driversAmong(members);
  const groups = [...new Set(members.filter(isCustom).map(({ type }) => type.group.split('.').at(-2) ?? ''))];
  const isServed = (item: Item): boolean => {
    const provisioner = textAt(item.metadata.annotations, 'volume.kubernetes.io/storage-provisioner') ?? '';
    return (
      isHeld(item) ||
      reclaimed.has(item.metadata.uid) ||
      drivers.has(provisioner) ||
      (provisioner !== '' && groups.some((word) => word !== 'k8s' && mentions(provisioner, word)))
    );
  };
  return new Set(claims.filter(isServed).map(placeOfItem));
}

/** What installs an operator, or supplies its credentials, outlives that operator's resources, and so on up a chain. */
function raiseInstallers(
  look: Look,
  members: readonly Item[],
  served: readonly Served[],
  levelOf: (item: Item) => number,
  move: (item: Item, level: number) => void,
): void {
  const among = byKindAndName(members.filter(isCustom));
  const links = look
    .each(served, ({ items, controllers }) => {
      const installers = look
        .each(controllers, (controller) => [
          ...installersOf(look, controller, among),
          ...look.once(`suppliers ${controller.item.metadata.uid}`, () => suppliersOf(look, controller, members)),
        ])
        .flat();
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
