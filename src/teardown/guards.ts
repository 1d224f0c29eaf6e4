import { CRDS, isCustomGroup } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { label, placeOfItem, type Item } from '../model/resource.ts';
import { RESOURCE_POLICY, saysKeep } from '../model/secrets.ts';
import { isComplete, isDefault, type Inventory } from '../rules/deletion/inventory.ts';
import { contentOf, isContainer, ownedContainers } from './containers.ts';
import { isKind, uidsOf, type Family } from './family.ts';
import { carriersOf, type Guard } from './guard.ts';
import { operatorGuards } from './operator-guards.ts';
import { boundVolumes } from './volumes.ts';

const PROTECTED = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

const KEEP = `${RESOURCE_POLICY}: keep`;

const isProtected = (item: Item): boolean => isKind(item, 'Namespace') && PROTECTED.includes(item.metadata.name);

export const isToBeKept = (item: Item): boolean =>
  !isMarked(item) && saysKeep(item.metadata.annotations?.[RESOURCE_POLICY]);

/** What no flag deletes: Kubernetes' own namespaces, and what Helm is told to keep. */
export function fixedGuards(look: Look, members: readonly Item[], marked: ReadonlySet<string>): Guard[] {
  const keep = members.filter((item) => isToBeKept(item) || (!isMarked(item) && marked.has(placeOfItem(item))));
  return look
    .each(
      [
        { kept: members.filter(isProtected), why: 'Kubernetes needs it' },
        { kept: keep, why: `it is marked ${KEEP}` },
      ],
      (guard) => ({ ...guard, support: carriersOf(look, members, guard.kept), foreign: [], isLiftable: false }),
    )
    .filter(({ kept }) => kept.length > 0);
}

/** What others depend on. What could not be listed counts as somebody's. */
export function foreignGuards(look: Look, unmarked: readonly Item[], family: Family): Guard[] {
  return look
    .all(
      () => containerGuards(look, unmarked, family),
      () => operatorGuards(look, unmarked, family),
      () => volumeGuards(look, unmarked, family),
    )
    .flat();
}

/** Namespaces and CRDs take their content along, whether they are in the set or owned by something in it. */
function containerGuards(look: Look, members: readonly Item[], family: Family): Guard[] {
  const owned = ownedContainers(look, members, family);
  const own = uidsOf(members);
  const apis = new Set(members.filter((item) => isKind(item, 'APIService')).map(({ metadata }) => metadata.name));
  const guards = look.each([...members.filter(isContainer), ...owned.items], (container): Guard[] => {
    const content = withoutApis(contentOf(look, container), apis);
    const isDefinition = isKind(container, CRDS.kind);
    // An instance that is being deleted still needs its CRD. A namespace would only wait for it.
    const foreign = family.among(
      content.items.filter((item) => !isDefault(item) && (isDefinition || !isMarked(item))),
      'foreign',
    );
    if (foreign.length === 0 && isComplete(content) && !isProtected(container)) return [];
    const [holds, unseen] = isDefinition
      ? ['has instances outside the set', 'has instances that could not be listed']
      : ['holds objects outside the set', 'may hold objects that could not be listed'];
    const marked = foreign.filter(isToBeKept);
    const fixed = isProtected(container) ? 'Kubernetes needs' : marked.length > 0 && `holds objects marked ${KEEP}`;
    const fault = fixed || (foreign.length > 0 ? holds : unseen);
    const carriers = carriersOf(look, members, [container]);
    const guard = { foreign: marked.length > 0 ? marked : foreign, isCascade: true, isLiftable: !fixed };
    if (own.has(container.metadata.uid))
      return [{ ...guard, kept: [container], support: carriers, why: `it ${fault}` }];
    return carriers.length > 0
      ? [{ ...guard, kept: carriers, why: `it owns ${label(container)}, which ${fault}` }]
      : [];
  });
  const unsure = isComplete(owned) ? [] : members.filter(({ type }) => !type.namespaced && isCustomGroup(type.group));
  const blind: Guard = {
    kept: unsure,
    support: carriersOf(look, members, unsure),
    why: 'the namespaces and CRDs that it may own could not be listed',
    foreign: [],
    isLiftable: true,
  };
  return [...guards.flat(), ...(unsure.length > 0 ? [blind] : [])];
}

/** The set's own APIs are unregistered before any namespace goes, so no namespace takes along what they store. */
function withoutApis(content: Inventory, apis: ReadonlySet<string>): Inventory {
  const stays = ({ version, group }: { version: string; group: string }): boolean => !apis.has(`${version}.${group}`);
  return {
    ...content,
    gaps: content.gaps.filter(({ type }) => stays(type)),
    failedGroups: content.failedGroups.filter(stays),
  };
}

/** A volume that is deleted under a claim that stays would hang, and be lost as soon as that claim goes. */
function volumeGuards(look: Look, members: readonly Item[], family: Family): Guard[] {
  const volumes = members.filter((item) => isKind(item, 'PersistentVolume'));
  if (volumes.length === 0) return [];
  const claims = new Map(boundVolumes(look).map(({ volume, claim }) => [volume.metadata.uid, claim]));
  return look
    .each(volumes, (volume): Guard[] => {
      const claim = claims.get(volume.metadata.uid);
      const foreign = claim && !isMarked(claim) ? family.among([claim], 'foreign') : [];
      return foreign.length > 0
        ? [{ kept: [volume], why: 'it is bound to a claim that stays', foreign, isLiftable: true }]
        : [];
    })
    .flat();
}
