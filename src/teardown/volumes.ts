import type { V1PersistentVolume } from '@kubernetes/client-node';
import { provisionerOf } from '../controllers/names.ts';
import { CLAIMS, VOLUMES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import type { Stored } from '../model/objects.ts';
import { itemOf, placeOf, type Item } from '../model/resource.ts';
import { listType } from '../rules/deletion/inventory.ts';
import { controllersOf, isHeld } from './controllers.ts';
import { isKind, uidsOf, type Family } from './family.ts';
import { operatorsAmong } from './operators.ts';

export interface Binding {
  readonly volume: Item;
  readonly claimUid: string;
  readonly claimPlace: string;
  readonly driver?: string;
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
      const claimPlace = placeOf('', CLAIMS.kind, spec?.claimRef?.namespace, spec?.claimRef?.name ?? '');
      const driver = spec?.csi?.driver ?? provisionerOf({ metadata });
      return claimUid
        ? {
            volume: itemOf(VOLUMES, { metadata }),
            claimUid,
            claimPlace,
            driver,
            claim: byUid.get(claimUid),
            isReclaimed,
          }
        : [];
    });
  });
}

export const driversAmong = (members: readonly Item[]): Set<string | undefined> =>
  new Set(members.filter((item) => isKind(item, 'CSIDriver')).map(({ metadata }) => metadata.name));

/** The volumes of the set's CSI drivers that others still use, or that a driver has yet to delete for them. */
export function volumesOfOthers(look: Look, members: readonly Item[], family: Family): Item[] {
  const drivers = driversAmong(members);
  const served = drivers.size > 0 ? boundVolumes(look).filter(({ driver }) => drivers.has(driver)) : [];
  return look
    .each(served, ({ volume, claim, isReclaimed }) =>
      (claim ? family.among([claim], 'foreign').length > 0 : isReclaimed) ? family.among([volume], 'foreign') : [],
    )
    .flat();
}

/** The volumes that a driver in the set must delete once the set's claims are gone, in this run or an earlier one. */
export function volumesToReclaim(look: Look, members: readonly Item[], family: Family): Item[] {
  const { past } = family;
  const drivers = driversAmong(members);
  const operators = operatorsAmong(look, members).map(({ workload }) => workload);
  if (!operators.some(({ images }) => images.some((image) => image.includes('provisioner'))) && drivers.size === 0)
    return [];
  const ours = uidsOf(operators.map(({ item }) => item));
  return look
    .each(boundVolumes(look), ({ volume, claim, claimUid, claimPlace, driver, isReclaimed }) => {
      const isGoing =
        isReclaimed &&
        (claim ? family.among([claim], 'own').length > 0 : past.uids.has(claimUid) || past.places.has(claimPlace));
      const isOurs = (): boolean =>
        drivers.has(driver) ||
        (isHeld(volume) &&
          controllersOf(look, [volume]).some(({ controllers }) =>
            controllers.some(({ item }) => ours.has(item.metadata.uid)),
          ));
      return isGoing && isOurs() ? [volume] : [];
    })
    .flat();
}
