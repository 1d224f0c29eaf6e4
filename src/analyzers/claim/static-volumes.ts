// Claims that wait for a volume that exists already.
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import type { Volume } from '../../impact/volumes.ts';
import { CLAIMS, VOLUMES } from '../../k8s/builtin-types.ts';
import { isTerminating } from '../../k8s/objects.ts';
import type { Claim } from '../../k8s/pods.ts';
import { itemOf, label, wholeItem, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { differences, isReservedFor, rebindOf, untilBound } from '../../workloads/binding.ts';

type Details = Partial<Finding> & Pick<Finding, 'summary'>;

const NEW_CLAIM =
  'Most fields of a claim cannot be changed, so correct its manifest and create it again. A claim that was never bound holds no data.';

function aboutVolume(read: Reader, context: Context, item: Item, volume: Volume): Details {
  const claim = item.object as Claim;
  const name = label(itemOf(VOLUMES, volume));
  const { claimRef, persistentVolumeReclaimPolicy: policy = '' } = volume.spec ?? {};
  const holder = label({ type: CLAIMS, namespace: claimRef?.namespace, name: claimRef?.name ?? '' });
  const isReleased = volume.status?.phase === 'Released';
  if (claimRef && !isReservedFor(volume, claim))
    return {
      summary: `It asks for ${name}, which ${isReleased ? 'is Released, and still holds the data of the deleted' : 'belongs to'} ${holder}.`,
      advice: [
        {
          text: isReleased
            ? `If this claim should get that data, put its namespace and name into the volume's claimRef, and remove the uid there. Do not remove the whole claimRef, because any claim could then take the data.`
            : `Use another volume. ${NEW_CLAIM}`,
        },
      ],
    };
  const mismatch = differences(claim, volume);
  if (mismatch.length > 0)
    return {
      summary: `The nearest volume is ${name}, but ${mismatch.join('; ')}.`,
      advice: [{ text: `Create a volume that fits, or change the claim. ${NEW_CLAIM}` }],
    };
  if (!claimRef?.uid || claimRef.uid === claim.metadata.uid)
    return {
      summary: `${name} fits, and Kubernetes should bind it soon.`,
      state: 'waiting',
      steps: context.named ? [untilBound(item)] : [],
    };
  const fixes = rebindOf(read, context, item, volume, claim);
  return {
    summary: `${name} is Released, and its claimRef still has the UID of an earlier claim of that name.`,
    evidence: [`The claimRef has the UID ${claimRef.uid}, and this claim has ${claim.metadata.uid}.`],
    affected: [item, wholeItem(VOLUMES, volume)],
    fixes,
    advice:
      policy === 'Retain'
        ? []
        : [
            {
              text: `The reclaim policy of the volume is ${policy}, so its data may be destroyed at any time. To keep the data, set the policy to Retain first.`,
            },
          ],
  };
}

/** Explains a claim by the volume that it names, or by the free volume that comes nearest. Undefined if there is none. */
export function byStaticVolume(read: Reader, context: Context, item: Item): Details | undefined {
  const claim = item.object as Claim;
  const listed = read.optional(() => read.list<Volume>(VOLUMES));
  if (!listed.ok) return undefined;
  const { volumeName } = claim.spec ?? {};
  if (volumeName) {
    const named = listed.value.find(({ metadata }) => metadata.name === volumeName);
    return named
      ? aboutVolume(read, context, item, named)
      : {
          summary: `It asks for the volume ${volumeName}, which does not exist.`,
          advice: [{ text: `Create that PersistentVolume, or change the claim. ${NEW_CLAIM}` }],
        };
  }
  const free = read.once('free volumes', () => listed.value.filter(({ status }) => status?.phase !== 'Bound'));
  const [nearest] = free
    .filter((volume) => !isTerminating(volume) && (isReservedFor(volume, claim) || !volume.spec?.claimRef))
    .map((volume) => ({ volume, distance: isReservedFor(volume, claim) ? -1 : differences(claim, volume).length }))
    .sort((a, b) => a.distance - b.distance);
  // With WaitForFirstConsumer, a volume that fits can still be on a node that the pod cannot use.
  const isUndecided = nearest?.distance === 0 && nearest.volume.spec?.nodeAffinity;
  return nearest && !isUndecided ? aboutVolume(read, context, item, nearest.volume) : undefined;
}
