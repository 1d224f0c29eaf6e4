import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import type { Volume } from '../../impact/volumes.ts';
import { CLAIMS, VOLUMES } from '../../k8s/builtin-types.ts';
import { createdAt, timeAt } from '../../k8s/objects.ts';
import type { Claim } from '../../k8s/pods.ts';
import { label, wholeItem, type Item } from '../../k8s/resource.ts';
import { eventsIfReadable, lastWarning } from '../../snapshot/events.ts';
import { findListed, listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { differences, phaseOf, rebindOf, untilBound } from '../../workloads/binding.ts';
import { quoted, suggestDescribe } from '../../workloads/messages.ts';

/** A provisioner deletes a Released volume after it has been detached. */
const USUAL_DELETION = 300_000;

const isLeftOver = (item: Item): boolean => ['Released', 'Failed'].includes(phaseOf(item));

/** The Pending claim for which the volume is reserved, if that claim can take only this volume or a static one. */
function waitingClaim(read: Reader, context: Context, volume: Volume): Claim | undefined {
  const { namespace, name = '' } = volume.spec?.claimRef ?? {};
  const found = namespace
    ? findListed<Claim>(read, { type: CLAIMS, namespace, name }, scopeOf(context, namespace))
    : undefined;
  const claim = found?.ok ? found.value : undefined;
  const fits =
    claim &&
    claim.status?.phase === 'Pending' &&
    (claim.spec?.volumeName ?? volume.metadata.name) === volume.metadata.name &&
    differences(claim, volume).length === 0;
  return fits ? claim : undefined;
}

function released(read: Reader, context: Context, item: Item): Finding | undefined {
  const volume = item.object as Volume;
  const { claimRef, persistentVolumeReclaimPolicy: policy = 'Retain' } = volume.spec ?? {};
  // After --fix rebind, the volume is done only when its claim has taken it.
  const isRebound = context.isRecheck && claimRef && (!claimRef.uid || phaseOf(item) === 'Bound');
  if (!isLeftOver(item) && !isRebound) return undefined;
  const claim = waitingClaim(read, context, volume);
  const owner = label({ type: CLAIMS, namespace: claimRef?.namespace, name: claimRef?.name ?? '' });
  if (isRebound)
    return (
      claim &&
      about(item, 'volume-released', {
        state: 'waiting',
        summary: `${owner} has not taken ${label(item)} yet.`,
        steps: [untilBound(wholeItem(CLAIMS, claim))],
      })
    );
  const since = timeAt(volume.status?.lastPhaseTransitionTime) || createdAt(volume);
  if (policy !== 'Retain') {
    const event = lastWarning(eventsIfReadable(read, undefined, item));
    const message = volume.status?.message ?? event?.message;
    return about(item, 'volume-released', {
      ...mayPass(read, context, since, message ? 0 : USUAL_DELETION),
      summary: `${label(item)} is ${phaseOf(item)}. Its reclaim policy is ${policy}, but that has not happened.`,
      evidence: [`Its claim was ${owner}.`, ...(message ? [quoted('The error is', message)] : [])],
      advice: [
        suggestDescribe(
          { context },
          'Check the provisioner. When it works again, it destroys the data. To keep the data, set the reclaim policy to Retain first. To see the events',
          item,
        ),
      ],
    });
  }
  const fixes = rebindOf(read, context, item, volume, claim);
  if (!claim)
    return about(item, 'volume-released', {
      notStuck: 'deliberate',
      fixes,
      summary: `${label(item)} is Released. It keeps the data of the deleted ${owner}. No claim of that name was found that waits for it.`,
    });
  return about(item, 'volume-released', {
    ...needsChange(read, context, createdAt(claim)),
    affected: [item, wholeItem(CLAIMS, claim)],
    fixes,
    summary: `${label(item)} is Released, so ${owner} cannot bind to it.`,
    evidence: [`Its claimRef still has the UID ${claimRef?.uid ?? ''} of an earlier claim of that name.`],
  });
}

/** Explains PersistentVolumes whose claim has been deleted. */
export const volumeAnalyzer: Analyzer = {
  kinds: [VOLUMES],
  status: (item) => ({ state: isLeftOver(item) ? 'Failed' : 'Current', note: phaseOf(item) }),
  rules: [forEachItem(released)],
  describe: (_read, _context, item) => `${label(item)} is not stuck. It is ${phaseOf(item)}.`,
  area: 'storage',
  // In one namespace, a volume matters only through the claim that waits for it.
  scan: (read, _context, namespace) =>
    namespace === undefined ? listItems(read, VOLUMES, undefined).filter(isLeftOver) : [],
};
