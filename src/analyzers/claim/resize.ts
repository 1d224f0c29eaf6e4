import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass } from '../../findings/live.ts';
import type { Volume } from '../../impact/volumes.ts';
import { VOLUMES } from '../../k8s/builtin-types.ts';
import { conditionsOf, createdAt, timeAt } from '../../k8s/objects.ts';
import type { Claim } from '../../k8s/pods.ts';
import { quantity } from '../../k8s/quantity.ts';
import { label, type Item } from '../../k8s/resource.ts';
import { eventsIfReadable, lastWarning, timeOf } from '../../snapshot/events.ts';
import { findListed } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { readSetter } from '../../snapshot/setters.ts';
import { quoted, suggestDescribe } from '../../workloads/messages.ts';
import { sidecarEvidence } from './csi.ts';
import { usersOf } from './pending.ts';

/** A driver that is at work on a resize gets this long. */
const USUAL_RESIZE = 300_000;

export function isResizing({ object }: Item): boolean {
  const { spec, status } = object as Claim;
  return (
    status?.phase === 'Bound' &&
    status.capacity?.storage !== undefined &&
    quantity(spec?.resources?.requests?.storage) > quantity(status.capacity.storage)
  );
}

export function hangingResize(read: Reader, context: Context, item: Item): Finding | undefined {
  if (!isResizing(item)) return undefined;
  const claim = item.object as Claim;
  const sizes = `${label(item)} requests ${claim.spec?.resources?.requests?.storage ?? ''}, and still has ${claim.status?.capacity?.storage ?? ''}.`;
  const [all = [], volume, setter] = read.all(
    () => eventsIfReadable(read, scopeOf(context, item.metadata.namespace), item),
    () =>
      read.optional(() => findListed<Volume>(read, { type: VOLUMES, name: claim.spec?.volumeName ?? '' }, undefined)),
    () => readSetter(read, { purpose: 'resizes', most: 10 }, item, 'spec', 'resources', 'requests', 'storage'),
  );
  const events = all.filter(({ reason = '' }) => /Resiz|Expand/.test(reason));
  const conditions = conditionsOf(claim).filter(({ type, status }) => status === 'True' && type.includes('Resiz'));
  const since =
    setter?.at || timeAt(conditions[0]?.lastTransitionTime) || (events[0] ? timeOf(events[0]) : createdAt(claim));
  const error =
    conditions.find(({ type }) => type.endsWith('Error'))?.message ??
    lastWarning(events.filter(({ reason }) => reason !== 'ExternalExpanding'))?.message;
  const driver =
    (volume.ok ? volume.value?.spec?.csi?.driver : undefined) ??
    claim.metadata.annotations?.['volume.kubernetes.io/storage-resizer'];
  const needsMount = conditions.some(({ type }) => type === 'FileSystemResizePending');
  if (needsMount && !error && usersOf(read, context, item)?.length === 0)
    return about(item, 'claim-resize', {
      notStuck: 'deliberate',
      summary: `${sizes} Its file system grows when a pod mounts it.`,
    });
  const why = error
    ? 'The resize fails.'
    : needsMount
      ? 'The volume has grown, but its file system has not.'
      : `The resize waits for the external resizer of ${driver ?? 'its driver'}.`;
  const next = needsMount
    ? 'Some drivers grow a file system only when it is mounted again. That takes a restart of the pod, which is down until then. To see the events first'
    : 'Check the resizer of the CSI driver. Do not delete the claim, because that can destroy its data. To see the events';
  return about(item, 'claim-resize', {
    ...mayPass(read, context, since, conditions.length > 0 && !error ? USUAL_RESIZE : 0),
    explain: () => ({
      summary: `${sizes} ${why}`,
      evidence: [
        ...(error
          ? [quoted('The error is', error)]
          : events.slice(-1).map(({ reason = '', message }) => quoted(reason, message))),
        ...(driver && !error && !needsMount ? sidecarEvidence(read, driver, 'resizer') : []),
      ],
      advice: [suggestDescribe({ context }, next, item)],
    }),
  });
}
