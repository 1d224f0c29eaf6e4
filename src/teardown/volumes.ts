import type { V1PersistentVolume } from '@kubernetes/client-node';
import { provisionerOf } from '../controllers/names.ts';
import { CLAIMS, VOLUMES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import type { Stored } from '../model/objects.ts';
import { itemOf, type Item } from '../model/resource.ts';
import { listType } from '../rules/deletion/inventory.ts';
import { controllersOf, isHeld } from './controllers.ts';
import { isKind, uidsOf, type Family } from './family.ts';
import { operatorsAmong } from './operators.ts';

export interface Binding {
  readonly volume: Item;
  readonly claimUid: string;
  /** Undefined once it is gone. */
  readonly claim?: Item;
  /** Whether the volume is deleted after its claim. */
  readonly isReclaimed: boolean;
}

export function boundVolumes(look: Look): Binding[] {
  return look.once('bound volumes', () => {
    const [volumes, claims] = look.all(
      () => look.glance<Stored<V1PersistentVolume>>(VOLUMES),
      () => listType(look, CLAIMS).items,
    );
    const byUid = new Map(claims.map((claim) => [claim.metadata.uid, claim]));
    return volumes.flatMap(({ metadata, spec }) => {
      const claimUid = spec?.claimRef?.uid;
      const isReclaimed = spec?.persistentVolumeReclaimPolicy === 'Delete';
      return claimUid
        ? { volume: itemOf(VOLUMES, { metadata }), claimUid, claim: byUid.get(claimUid), isReclaimed }
        : [];
    });
  });
}

/** The volumes that a driver in the set must delete once the set's claims are gone. `past`: the UIDs of such claims. */
export function volumesToReclaim(
  look: Look,
  members: readonly Item[],
  family: Family,
  past: ReadonlySet<string>,
): Item[] {
  const drivers = new Set(members.filter((item) => isKind(item, 'CSIDriver')).map(({ metadata }) => metadata.name));
  const operators = operatorsAmong(look, members).map(({ workload }) => workload);
  if (!operators.some(({ images }) => images.some((image) => image.includes('provisioner'))) && drivers.size === 0)
    return [];
  const ours = uidsOf(operators.map(({ item }) => item));
  return look
    .each(boundVolumes(look), ({ volume, claim, claimUid, isReclaimed }) => {
      const isGoing = isReclaimed && (claim ? family.among([claim], 'own').length > 0 : past.has(claimUid));
      const isOurs = (): boolean =>
        drivers.has(provisionerOf(volume) ?? '') ||
        (isHeld(volume) &&
          controllersOf(look, [volume]).some(({ controllers }) =>
            controllers.some(({ item }) => ours.has(item.metadata.uid)),
          ));
      return isGoing && isOurs() ? [volume] : [];
    })
    .flat();
}
