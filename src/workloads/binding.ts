// Which volumes can be bound to which claims. The analyzers of claims and of volumes share this.
import { revertWarning } from '../controllers/manager.ts';
import type { Context } from '../findings/context.ts';
import type { Fix } from '../findings/finding.ts';
import { fixWrite, offer, waitUntil } from '../findings/live.ts';
import type { Volume } from '../impact/volumes.ts';
import { CLAIMS, VOLUMES } from '../k8s/builtin-types.ts';
import { formatSelector, selects } from '../k8s/labels.ts';
import { isTerminating, textAt } from '../k8s/objects.ts';
import type { Claim } from '../k8s/pods.ts';
import { quantity } from '../k8s/quantity.ts';
import { label, wholeItem, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Edit } from '../steps/edit.ts';
import type { Wait } from '../steps/step.ts';
import { listOf } from '../text/words.ts';

export const phaseOf = ({ object }: Item): string => textAt(object, 'status', 'phase') ?? 'Pending';

export const classOf = ({ metadata, spec }: Claim | Volume): string =>
  metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName ?? '';

export const isReservedFor = ({ spec }: Volume, { metadata }: Claim): boolean =>
  spec?.claimRef?.namespace === metadata.namespace && spec?.claimRef?.name === metadata.name;

/** The fields in which a volume does not fit a claim. Each entry continues a sentence about the volume. */
export function differences(claim: Claim, volume: Volume): string[] {
  const { accessModes = [], resources, selector, volumeMode = 'Filesystem', volumeName } = claim.spec ?? {};
  const { accessModes: offered = [], capacity, volumeMode: mode = 'Filesystem' } = volume.spec ?? {};
  const [wanted, size] = [resources?.requests?.storage, capacity?.storage];
  const name = (className: string): string => (className ? `"${className}"` : 'none');
  // A claim that names its volume ignores the selector.
  const isSelected =
    volumeName !== undefined || isReservedFor(volume, claim) || selects(selector, volume.metadata.labels);
  return [
    classOf(claim) !== classOf(volume) &&
      `its storageClassName is ${name(classOf(volume))}, and the claim's is ${name(classOf(claim))}`,
    quantity(size) < quantity(wanted) && `its capacity is ${size ?? 0}, and the claim requests ${wanted ?? 0}`,
    !accessModes.every((each) => offered.includes(each)) &&
      `its accessModes are ${listOf(offered)}, and the claim requests ${listOf(accessModes)}`,
    volumeMode !== mode && `its volumeMode is ${mode}, and the claim's is ${volumeMode}`,
    !isSelected && `its labels do not match the claim's selector ${formatSelector(selector)}`,
  ].filter((each) => each !== false);
}

/**
 * Removes the UID of the deleted claim from a Released volume. The claim's name stays, so no other claim can take the
 * data. With another reclaim policy than Retain, the volume may be being deleted, so there is no such fix.
 */
export function rebindOf(
  read: Reader,
  context: Context,
  target: Item,
  volume: Volume,
  claim: Claim | undefined,
): Fix[] {
  const { claimRef, persistentVolumeReclaimPolicy: policy } = volume.spec ?? {};
  if (!claimRef?.uid || policy !== 'Retain' || volume.status?.phase !== 'Released' || isTerminating(volume)) return [];
  const item = wholeItem(VOLUMES, volume);
  const owner = label({ type: CLAIMS, namespace: claimRef.namespace, name: claimRef.name ?? '' });
  const change: Edit = {
    op: 'edit',
    requires: [
      { field: ['spec', 'persistentVolumeReclaimPolicy'], value: policy },
      { field: ['status', 'phase'], value: 'Released' },
      ...(['namespace', 'name'] as const).map((key) => ({ field: ['spec', 'claimRef', key], value: claimRef[key] })),
    ],
    fields: (['uid', 'resourceVersion'] as const)
      .filter((key) => claimRef[key])
      .map((key) => ({ field: ['spec', 'claimRef', key], from: claimRef[key] })),
  };
  const effect = `Only ${owner} can then take the volume, and gets the data of the deleted claim.`;
  const write = fixWrite(
    item,
    change,
    'safe',
    "Remove the deleted claim's UID from {}",
    effect,
    revertWarning(read, item),
  );
  const wait = claim
    ? untilBound(wholeItem(CLAIMS, claim))
    : waitUntil(item, { state: 'phase', phases: ['Available', 'Bound'] }, 'Wait for {} to be Available');
  return [
    offer(context, 'rebind', target, `Remove the deleted claim's UID from ${label(item)}. ${effect}`, [write, wait]),
  ];
}

export const untilBound = (claim: Item): Wait =>
  waitUntil(claim, { state: 'phase', phases: ['Bound'] }, 'Wait for {} to be bound');

/** Whether the scheduler's message says that a pod waits for a volume. */
export const blamesVolumes = (message: string): boolean =>
  /persistent ?volume|VolumeBinding|free storage/i.test(message);
