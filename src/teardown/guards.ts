import { containedIn, isContainer } from '../impact/containers.ts';
import type { Ownership } from '../impact/ownership.ts';
import { CRDS, isCustomGroup, isKind, uidsOf, VOLUMES } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { label, keyOfItem, type Item } from '../k8s/resource.ts';
import { isComplete, isDefault, type Inventory } from '../snapshot/inventory.ts';
import { RESOURCE_POLICY, saysKeep } from '../snapshot/masking.ts';
import { namesOfUnseen } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { ownedContainers } from './containers.ts';
import { deletedWith, type Guard } from './guard.ts';
import { operatorGuards } from './operator-guards.ts';
import { boundVolumes } from './volumes.ts';

const PROTECTED = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

const KEEP = `${RESOURCE_POLICY}: keep`;

export const isProtected = (item: Item): boolean => isKind(item, 'Namespace') && PROTECTED.includes(item.metadata.name);

export const isToBeKept = (item: Item): boolean =>
  !isTerminating(item) && saysKeep(item.metadata.annotations?.[RESOURCE_POLICY]);

/** No flag deletes the system namespaces, or the objects with Helm's keep annotation. */
export function fixedGuards(read: Reader, members: readonly Item[], annotated: ReadonlySet<string>): Guard[] {
  const keep = members.filter((item) => isToBeKept(item) || (!isTerminating(item) && annotated.has(keyOfItem(item))));
  return read
    .each(
      [
        { kept: members.filter(isProtected), why: 'Kubernetes needs it' },
        { kept: keep, why: `it has the annotation ${KEEP}` },
      ],
      (guard) => ({ ...guard, support: deletedWith(read, members, guard.kept), foreign: [], canOverride: false }),
    )
    .filter(({ kept }) => kept.length > 0);
}

/** Keeps what objects outside the manifests depend on. If a list fails, such objects are assumed to exist. */
export function foreignGuards(
  read: Reader,
  notTerminating: readonly Item[],
  ownership: Ownership,
  outside: string,
): Guard[] {
  return read
    .all(
      () => containerGuards(read, notTerminating, ownership, outside),
      () => operatorGuards(read, notTerminating, ownership, outside),
      () => volumeGuards(read, notTerminating, ownership),
    )
    .flat();
}

/** Keeps a namespace or CRD with foreign content, whether the manifests name it or one of their objects owns it. */
function containerGuards(read: Reader, members: readonly Item[], ownership: Ownership, outside: string): Guard[] {
  const { value: owned, unseen: missed } = read.track(() => ownedContainers(read, members, ownership));
  const own = uidsOf(members);
  const apis = new Set(members.filter((item) => isKind(item, 'APIService')).map(({ metadata }) => metadata.name));
  const guards = read.each([...members.filter(isContainer), ...owned], (container): Guard[] => {
    const content = withoutApis(containedIn(read, container), apis);
    const isDefinition = isKind(container, CRDS.kind);
    // A Terminating instance still needs its CRD. A Terminating object in a namespace only delays that namespace.
    const foreign = ownership.among(
      content.items.filter((item) => !isDefault(item) && (isDefinition || !isTerminating(item))),
      'foreign',
    );
    if (foreign.length === 0 && isComplete(content) && !isProtected(container)) return [];
    const [hasForeign, unseen] = isDefinition
      ? [`has instances that are ${outside}`, 'has instances that could not be listed']
      : [`contains objects that are ${outside}`, 'may contain objects that could not be listed'];
    const annotated = foreign.filter(isToBeKept);
    const fixed = isProtected(container)
      ? 'Kubernetes needs'
      : annotated.length > 0 && `contains objects with the annotation ${KEEP}`;
    const reason = fixed || (foreign.length > 0 ? hasForeign : unseen);
    const enclosing = deletedWith(read, members, [container]);
    const guard = { foreign: annotated.length > 0 ? annotated : foreign, isCascade: true, canOverride: !fixed };
    if (own.has(container.metadata.uid))
      return [{ ...guard, kept: [container], support: enclosing, why: `it ${reason}` }];
    return enclosing.length > 0
      ? [{ ...guard, kept: enclosing, why: `it owns ${label(container)}, which ${reason}` }]
      : [];
  });
  const unsure = missed.length === 0 ? [] : members.filter(({ type }) => !type.namespaced && isCustomGroup(type.group));
  const unchecked: Guard = {
    kept: unsure,
    support: deletedWith(read, members, unsure),
    why: 'the namespaces and CRDs that it may own could not be listed',
    foreign: [],
    canOverride: true,
  };
  return [...guards.flat(), ...(unsure.length > 0 ? [unchecked] : [])];
}

/** The APIServices of the manifests are deleted before any namespace, so a namespace cannot delete their objects. */
export function withoutApis(content: Inventory, apis: ReadonlySet<string>): Inventory {
  const stays = ({ version, group }: { version: string; group: string }): boolean => !apis.has(`${version}.${group}`);
  return {
    ...content,
    gaps: content.gaps.filter(({ type }) => stays(type)),
    failedGroups: content.failedGroups.filter(stays),
  };
}

/** A deleted volume stays Terminating while its claim exists, and is lost when that claim is deleted. */
function volumeGuards(read: Reader, members: readonly Item[], ownership: Ownership): Guard[] {
  const volumes = members.filter((item) => isKind(item, 'PersistentVolume'));
  if (volumes.length === 0) return [];
  const bound = read.track(() => boundVolumes(read));
  const [byVolume, isListed] = [
    new Map(bound.value.map((each) => [each.volume.metadata.uid, each])),
    read.list(VOLUMES).ok,
  ];
  const own = uidsOf(members);
  return read.flatMap(volumes, (volume): Guard[] => {
    const { claim, claimUid } = byVolume.get(volume.metadata.uid) ?? {};
    const foreign = claim && !isTerminating(claim) ? ownership.among([claim], 'foreign') : [];
    if (foreign.length > 0)
      return [{ kept: [volume], why: 'it is bound to a claim that is not deleted', foreign, canOverride: true }];
    const isUnsure =
      bound.unseen.length > 0 &&
      (claimUid ? !claim && !own.has(claimUid) && !ownership.earlier.uids.has(claimUid) : !isListed);
    const why = `it may be bound to a claim that is not deleted, and ${namesOfUnseen(bound.unseen)} could not be read`;
    return isUnsure ? [{ kept: [volume], why, foreign, canOverride: true }] : [];
  });
}
