import type { V1StorageClass } from '@kubernetes/client-node';
import { unstick } from '../../findings/commands.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Explanation, Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import type { Volume } from '../../impact/volumes.ts';
import { CLAIMS, PODS, STORAGE_CLASSES, VOLUMES } from '../../k8s/builtin-types.ts';
import { conditionOf, createdAt, textAt, type Stored } from '../../k8s/objects.ts';
import { claimsOf, isLive, type Claim, type Pod } from '../../k8s/pods.ts';
import { itemOf, label, labelsOf, referenceTo, sameType, type Item } from '../../k8s/resource.ts';
import { eventsIfReadable, lastWarning } from '../../snapshot/events.ts';
import { findListed, listedIn, listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { nearName } from '../../text/near-name.ts';
import { listOf, unique } from '../../text/words.ts';
import { blamesVolumes, classOf, phaseOf } from '../../workloads/binding.ts';
import { quoted, suggest, suggestDescribe } from '../../workloads/messages.ts';
import { sidecarEvidence } from './csi.ts';
import { byStaticVolume } from './static-volumes.ts';

type StorageClass = Stored<V1StorageClass>;

const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

const claimsIn = (group: readonly Finding[]): string[] =>
  unique(
    group.flatMap(({ affected }) => affected.filter(({ type }) => sameType(type, CLAIMS)).map((item) => label(item))),
  );

/** The pods that mount a claim. Undefined if the pods cannot be listed. */
export const usersOf = (read: Reader, context: Context, { metadata: { namespace, name } }: Item): Pod[] | undefined =>
  listedIn<Pod>(read, PODS, scopeOf(context, namespace), namespace)?.filter(
    (pod) => isLive(pod) && claimsOf(pod).includes(name),
  );

/** With WaitForFirstConsumer, a claim is the cause only if a node has been selected, or if the scheduler blames volumes. */
function waitsForConsumer(read: Reader, context: Context, item: Item): Finding | undefined {
  if (
    item.metadata.annotations?.['volume.kubernetes.io/selected-node'] !== undefined ||
    textAt(item.object, 'spec', 'volumeName')
  )
    return undefined;
  const users = usersOf(read, context, item) ?? [];
  if (users.some((pod) => blamesVolumes(conditionOf(pod, 'PodScheduled')?.message ?? ''))) return undefined;
  const pods = labelsOf(
    users.map((pod) => itemOf(PODS, pod)),
    3,
    item.metadata.namespace,
  );
  return about(item, 'claim-unbound', {
    notStuck: 'deliberate',
    summary: `${label(item)} is not stuck. With WaitForFirstConsumer, it gets a volume when ${pods ? `${pods} is scheduled` : 'the first pod uses it'}.`,
    advice: users[0] && [
      {
        text: 'To see why the pod is not scheduled',
        command: unstick(context, 'pods', users[0].metadata.name, '-n', item.metadata.namespace ?? ''),
      },
    ],
  });
}

function missingClass(read: Reader, context: Context, item: Item, className: string, evidence: string[]): Finding {
  return about(item, 'storage-class-missing', {
    ...needsChange(read, context, createdAt(item)),
    groupKey: className,
    subject: referenceTo({ type: STORAGE_CLASSES, name: className }),
    explain(detail, group) {
      const names = detail.list(STORAGE_CLASSES).map(({ metadata }) => metadata.name);
      const near = nearName(className, names);
      const known =
        names.length === 0
          ? 'The cluster has no StorageClass.'
          : near
            ? `Did you mean the class "${near}"?`
            : `The cluster has the ${names.length > 1 ? 'classes' : 'class'} ${listOf(names, 5)}.`;
      const text =
        "Create the StorageClass, or create the claims again with a class that exists. A claim's class cannot be changed, and a claim that was never bound holds no data. To list the classes";
      return {
        summary: `storageclass/${className} does not exist, so the claims that use it get no volume.`,
        evidence: [`It is the class of ${listOf(claimsIn(group))}. ${known}`, ...evidence],
        advice: [suggest({ context }, text, 'get', 'storageclasses')],
      };
    },
  });
}

export function pendingClaim(read: Reader, context: Context, item: Item): Finding | undefined {
  if (phaseOf(item) !== 'Pending') return undefined;
  const claim = item.object as Claim;
  const [className, volumeName] = [classOf(claim), claim.spec?.volumeName];
  const [found, events = []] = read.all(
    () => findListed<StorageClass>(read, { type: STORAGE_CLASSES, name: className }, undefined),
    () => eventsIfReadable(read, scopeOf(context, item.metadata.namespace), item),
  );
  const storageClass = found.ok ? found.value : undefined;
  const event = lastWarning(events) ?? events.at(-1);
  const evidence = event ? [quoted(`${event.reason ?? ''} on ${label(item)}`, event.message)] : [];
  const isLate = found.ok
    ? storageClass?.volumeBindingMode === 'WaitForFirstConsumer'
    : event?.reason === 'WaitForFirstConsumer';
  const waiting = isLate ? waitsForConsumer(read, context, item) : undefined;
  if (waiting) return waiting;

  const provisioner = storageClass?.provisioner === NO_PROVISIONER ? undefined : storageClass?.provisioner;
  const isClassMissing = className !== '' && found.ok && !storageClass && !volumeName;
  const near =
    volumeName !== undefined || (!provisioner && (found.ok || !className))
      ? byStaticVolume(read, context, item)
      : undefined;
  // A class needs no object if it only matches claims with static volumes.
  const hasVolumes = (): boolean =>
    read
      .optional(() => listItems(read, VOLUMES, undefined))
      .some((each) => classOf(each.object as Volume) === className && phaseOf(each) !== 'Bound');
  if (isClassMissing && !(near && hasVolumes())) return missingClass(read, context, item, className, evidence);
  if (near) {
    const { summary = '', evidence: own = [], advice, ...rest } = near;
    const age = (near.state ? mayPass : needsChange)(read, context, createdAt(item));
    const explain = (): Explanation => ({
      summary: `${label(item)} is not bound. ${summary}`,
      evidence: [...own, ...evidence],
      advice,
    });
    return about(item, 'claim-unbound', { groupKey: label(item), ...rest, ...(context.isRecheck ? {} : age), explain });
  }

  const why = volumeName
    ? `It asks for the volume ${volumeName}, and cannot bind to that volume.`
    : provisioner || (className && !storageClass)
      ? `${provisioner ?? 'The provisioner'} has not created a volume for it.`
      : `${className ? 'Its class has no provisioner' : 'It has no StorageClass'}, and ${read.tryList(VOLUMES).ok ? 'no available volume matches it' : 'no volume has been bound to it'}.`;
  const text = provisioner
    ? "Check that the provisioner is running. To see the claim's events"
    : 'Create a matching PersistentVolume or a default StorageClass. To see what the claim requests';
  const explain: Finding['explain'] = (_, group) => {
    const others = listOf(claimsIn(group).slice(1));
    const isUnanswered = provisioner && event?.type !== 'Warning' && !provisioner.startsWith('kubernetes.io/');
    return {
      summary: `${label(item)} is not bound. ${why}`,
      evidence: [
        ...(others ? [`The same is true for ${others}.`] : []),
        ...evidence,
        ...(isUnanswered ? sidecarEvidence(read, provisioner, 'provisioner') : []),
      ],
      advice: [suggestDescribe({ context }, text, item)],
    };
  };
  // Claims of one class share a cause if their errors differ only in names and numbers.
  const error = event?.type === 'Warning' ? (event.message ?? '').replace(/"[^"]*"|\S*\d\S*/g, '') : '';
  const groupKey = volumeName ? label(item) : `${className} ${error}`;
  return about(item, 'claim-unbound', { ...mayPass(read, context, createdAt(item)), groupKey, explain });
}
