import { needsCleanup } from '../catalogue/catalogue.ts';
import { byKindAndName, controllersOf, installersOf, type Served } from '../controllers/controllers-of.ts';
import { ancestorsOf } from '../impact/owners.ts';
import { isKind, isWorkload, uidsOf } from '../k8s/builtin-types.ts';
import { keyOfItem, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { claimsServed, mountsOf } from './claims.ts';
import { isCustom } from './containers.ts';
import { needsOf, suppliersOf } from './needs.ts';
import { topologicalLayers } from './topological-sort.ts';
import { boundVolumes } from './volumes.ts';

/** The phases of a teardown, in order. In each phase before `registrations`, the controllers still work. */
const WAVES = {
  consumers: 'workloads that mount the next claims',
  claims: 'claims that need a controller',
  resources: 'custom resources that need cleanup',
  finalized: "objects with a controller's finalizer",
  settings: 'custom resources',
  tenants: "namespaces with a controller's finalizer",
  controllerObjects: 'objects of a controller that have its finalizer',
  controllerWorkloads: 'workloads of a controller that have its finalizer',
  installers: 'resources that install or configure an operator',
  registrations: 'webhook configurations and APIServices',
  workloads: 'workloads',
  rest: 'claims, configuration and RBAC',
  definitions: 'CRDs',
  namespaces: 'namespaces',
} as const;

type Phase = keyof typeof WAVES;

const PHASES = Object.keys(WAVES) as Phase[];
const rank = (phase: Phase): number => PHASES.indexOf(phase);

/** These kinds install operators, even if no label or owner reference shows which one. */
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
  /** Dependents of the members that have a finalizer. The garbage collector deletes them, and the wave waits for that. */
  readonly followers: readonly Item[];
}

function usualPhase(item: Item): Phase {
  if (isKind(item, 'Namespace')) return 'namespaces';
  if (isKind(item, 'CustomResourceDefinition')) return 'definitions';
  if (INSTALLER.test(`${item.type.group}/${item.type.kind}`)) return 'installers';
  if (needsCleanup(item))
    return isCustom(item) ? 'resources' : isKind(item, 'PersistentVolumeClaim') ? 'claims' : 'finalized';
  if (isCustom(item)) return 'settings';
  return isKind(item, ...REGISTRATIONS) ? 'registrations' : isWorkload(item) ? 'workloads' : 'rest';
}

/**
 * Sorts objects into waves, first by kind and then by their dependencies. The order of the input has no effect.
 * `owned` and `volumes` are deleted by controllers.
 */
export function wavesOf(
  read: Reader,
  members: readonly Item[],
  owned: readonly Item[],
  volumes: readonly Item[],
): Wave[] {
  const followers = [...owned.filter(needsCleanup), ...volumes];
  const all = [...members, ...followers];
  const phases = new Map(all.map((item) => [item.metadata.uid, usualPhase(item)]));
  const phaseOf = (item: Item): Phase => phases.get(item.metadata.uid) ?? 'rest';
  const move = (item: Item, phase: Phase): void => void phases.set(item.metadata.uid, phase);
  const withAncestors = (item: Item): Item[] =>
    [item, ...ancestorsOf(read, item)].filter(({ metadata }) => phases.has(metadata.uid));
  const reclaimed = uidsOf([
    ...volumes,
    ...members.filter((item) => isKind(item, 'PersistentVolume') && needsCleanup(item)),
  ]);
  const bound = reclaimed.size > 0 ? boundVolumes(read).filter(({ volume }) => reclaimed.has(volume.metadata.uid)) : [];
  const claimOf = new Map(bound.map(({ volume, claim }) => [volume.metadata.uid, claim]));
  const [served, lineage] = read.all(
    () => controllersOf(read, all),
    () =>
      read.each(all, (item) => {
        // A volume is deleted after its claim, like a dependent after its owner.
        const claim = claimOf.get(item.metadata.uid);
        return { item, above: claim ? withAncestors(claim) : withAncestors(item).slice(1) };
      }),
  );
  const controllers = unique(served.flatMap((each) => each.controllers));
  const needed = new Set(read.flatMap(controllers, (controller) => [...needsOf(read, controller)]));
  const isNeeded = (item: Item): boolean => needed.has(keyOfItem(item));
  for (const volume of volumes) move(volume, 'claims');

  // A claim must be deleted after the pods that mount it, and before the CSI driver that deletes its volume.
  const claims = claimsServed(members, uidsOf(bound.flatMap(({ claim }) => claim ?? [])));
  const mounting = mountsOf(read, members, claims, withAncestors);
  for (const { item, uses } of mounting)
    if (!isNeeded(item) && (uses?.some((key) => claims.has(key)) ?? true)) move(item, 'consumers');
  const stillMounted = new Set(mounting.filter(({ item }) => isNeeded(item)).flatMap(({ uses = [] }) => uses));
  const servedByUs = new Set(
    served
      .filter((each) => each.controllers.some(({ item }) => phases.has(item.metadata.uid)))
      .flatMap(({ items }) => items),
  );
  const tenants = new Set(
    members
      .filter((item) => isKind(item, 'Namespace') && servedByUs.has(item) && !isNeeded(item))
      .map(({ metadata }) => metadata.name),
  );
  const homes = new Set(members.filter(isNeeded).map(({ metadata }) => metadata.namespace));

  for (const item of members) {
    const key = keyOfItem(item);
    const { name, namespace = '' } = item.metadata;
    const isTenant = (each: string): boolean => tenants.has(each) && !homes.has(each);
    if (claims.has(key)) move(item, stillMounted.has(key) ? 'rest' : 'claims');
    else if (isNeeded(item) && phaseOf(item) === 'finalized')
      move(item, isWorkload(item) ? 'controllerWorkloads' : 'controllerObjects');
    else if (isKind(item, 'Namespace') && isTenant(name)) move(item, 'tenants');
    else if (isTenant(namespace) && rank(phaseOf(item)) > rank('settings')) move(item, 'settings');
  }
  // If a dependent needs cleanup, its owner must also be deleted while the controller runs.
  for (const { item, above } of lineage) {
    if (rank(phaseOf(item)) > rank('finalized')) continue;
    for (const owner of above) {
      if (phaseOf(owner) === 'settings') move(owner, 'resources');
      else if (phaseOf(owner) === 'workloads' && !isNeeded(owner)) move(owner, 'finalized');
    }
  }

  // An installer is deleted after the objects that its operator serves, and those can be installers too.
  const servedThrough = objectsByInstaller(read, members, served);
  for (const installer of servedThrough.keys()) move(installer, 'installers');
  const installers = all.filter((item) => phaseOf(item) === 'installers');
  const layers = topologicalLayers(installers, (installer) => servedThrough.get(installer) ?? []);
  const layerOf = new Map(layers.flatMap((layer, index) => layer.map((item) => [item, index] as const)));
  const order = PHASES.flatMap((phase) => (phase === 'installers' ? layers.map(() => phase) : [phase]));
  const waves = new Map(
    all.map((item) => [item.metadata.uid, order.indexOf(phaseOf(item)) + (layerOf.get(item) ?? 0)]),
  );
  const waveOf = (item: Item): number => waves.get(item.metadata.uid) ?? 0;
  const hasController = (wave: number): boolean => wave < order.indexOf('registrations');

  // An owner re-creates a dependent, so the dependent is not deleted earlier, unless its controller would be gone.
  const isMember = new Set(members);
  for (const { item, above } of lineage) {
    const { uid } = item.metadata;
    const isUrgent = isMember.has(item) && needsCleanup(item) && hasController(waveOf(item)) && !claimOf.get(uid);
    waves.set(uid, Math.max(waveOf(item), ...above.map(waveOf).filter((wave) => !isUrgent || hasController(wave))));
  }

  // Nothing deletes a volume after its driver is gone, so no wave waits for such a volume.
  const lost = new Set(volumes.filter((volume) => !hasController(waveOf(volume))));
  const sorted = all.filter((item) => !lost.has(item)).toSorted((a, b) => (keyOfItem(a) < keyOfItem(b) ? -1 : 1));
  return [...Map.groupBy(sorted, waveOf)]
    .sort(([a], [b]) => a - b)
    .map(([wave, items]) => ({
      title: WAVES[order[wave] ?? 'rest'],
      members: items.filter((item) => isMember.has(item)),
      followers: items.filter((item) => !isMember.has(item)),
    }));
}

/** For each resource that installs an operator or supplies its credentials, the objects that the operator serves. */
function objectsByInstaller(read: Reader, members: readonly Item[], served: readonly Served[]): Map<Item, Item[]> {
  const among = byKindAndName(members.filter(isCustom));
  const links = read.flatMap(served, ({ items, controllers }) => {
    const installers = read.flatMap(controllers, (controller) => [
      ...installersOf(read, controller, among),
      ...read.once(`suppliers ${controller.item.metadata.uid}`, () => suppliersOf(read, controller, members)),
    ]);
    const objects = items.filter((item) => !installers.includes(item));
    return objects.length > 0 ? installers.map((installer) => ({ installer, objects })) : [];
  });
  const byInstaller = [...Map.groupBy(links, ({ installer }) => installer)];
  return new Map(byInstaller.map(([installer, own]) => [installer, own.flatMap(({ objects }) => objects)]));
}
