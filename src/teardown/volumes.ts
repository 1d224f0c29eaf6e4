import { needsCleanup } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { controllersOf } from '../controllers/controllers-of.ts';
import { identifyingWords, mentions } from '../controllers/names.ts';
import { Ownership } from '../impact/ownership.ts';
import type { Volume } from '../impact/volumes.ts';
import { CLAIMS, isKind, uidsOf, VOLUMES } from '../k8s/builtin-types.ts';
import { templateOf } from '../k8s/pods.ts';
import { itemOf, keyOf, type Item } from '../k8s/resource.ts';
import { listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { operatorsAmong } from './operators.ts';

export interface BoundVolume {
  readonly volume: Item;
  readonly claimUid: string;
  readonly claimKey: string;
  readonly driver?: string;
  /** Undefined if the claim no longer exists. */
  readonly claim?: Item;
  /** Whether the volume is deleted after its claim. */
  readonly isReclaimed: boolean;
}

/** The volumes that have a claimRef. Call this inside `track`, because a failed list returns no volumes or claims. */
export function boundVolumes(read: Reader): BoundVolume[] {
  return read.once('bound volumes', () => {
    const [volumes, claims] = read.all(
      () => read.list<Volume>(VOLUMES),
      () => listType(read, CLAIMS).items,
    );
    const byUid = new Map(claims.map((claim) => [claim.metadata.uid, claim]));
    return (volumes.ok ? volumes.value : []).flatMap(({ metadata, spec }) => {
      const claimUid = spec?.claimRef?.uid;
      const isReclaimed = spec?.persistentVolumeReclaimPolicy === 'Delete';
      const claimKey = keyOf('', CLAIMS.kind, spec?.claimRef?.namespace, spec?.claimRef?.name ?? '');
      const driver = spec?.csi?.driver ?? metadata.annotations?.['pv.kubernetes.io/provisioned-by'];
      return claimUid
        ? {
            volume: itemOf(VOLUMES, { metadata }),
            claimUid,
            claimKey,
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

export const DRIVER_IMAGE = /\bcsi|provisioner|node-driver-registrar/;

/** A namespace does not contain its CSIDriver object. A driver's name shows in its arguments, its paths or its image. */
function driversRunBy(read: Reader, members: readonly Item[]): Set<string | undefined> {
  const texts = operatorsAmong(read, members)
    .map(({ workload }) => workload)
    .filter(({ images }) => images.some((image) => DRIVER_IMAGE.test(image)))
    .map(({ object, names, images }) => ({
      template: JSON.stringify(templateOf(object)),
      names: [...names, ...images],
    }));
  const used = texts.length > 0 ? unique(boundVolumes(read).flatMap(({ driver }) => driver ?? [])) : [];
  const isRun = (driver: string): boolean => {
    const words = identifyingWords(driver).filter((word) => !CONVENTIONS.driverWords.includes(word));
    const isCalledSo = (name: string): boolean => words.length > 0 && words.every((word) => mentions(name, word));
    return texts.some(({ template, names }) => template.includes(driver) || names.some(isCalledSo));
  };
  return new Set([...driversAmong(members), ...used.filter(isRun)]);
}

/** The volumes outside the manifests that still need one of their CSI drivers, to be used or to be deleted. */
export function volumesOfOthers(read: Reader, members: readonly Item[], ownership: Ownership): Item[] {
  const drivers = driversRunBy(read, members);
  const served = drivers.size > 0 ? boundVolumes(read).filter(({ driver }) => drivers.has(driver)) : [];
  return read.flatMap(served, ({ volume, claim, isReclaimed }) =>
    (claim ? ownership.among([claim], 'foreign').length > 0 : isReclaimed) ? ownership.among([volume], 'foreign') : [],
  );
}

/** The volumes that a CSI driver in the manifests must delete after their claims, which this or an earlier run deletes. */
export function volumesToReclaim(read: Reader, members: readonly Item[], ownership: Ownership): Item[] {
  const { earlier } = ownership;
  const drivers = driversRunBy(read, members);
  const operators = operatorsAmong(read, members).map(({ workload }) => workload);
  if (!operators.some(({ images }) => images.some((image) => image.includes('provisioner'))) && drivers.size === 0)
    return [];
  const ours = uidsOf(operators.map(({ item }) => item));
  return read.flatMap(boundVolumes(read), ({ volume, claim, claimUid, claimKey, driver, isReclaimed }) => {
    const isReleased =
      isReclaimed &&
      (claim ? ownership.among([claim], 'own').length > 0 : earlier.uids.has(claimUid) || earlier.keys.has(claimKey));
    const isOurs = (): boolean =>
      drivers.has(driver) ||
      (needsCleanup(volume) &&
        controllersOf(read, [volume]).some(({ controllers }) =>
          controllers.some(({ item }) => ours.has(item.metadata.uid)),
        ));
    return isReleased && isOurs() ? [volume] : [];
  });
}
