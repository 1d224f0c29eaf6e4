import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import { CLAIMS } from '../../k8s/builtin-types.ts';
import { textAt } from '../../k8s/objects.ts';
import { label, type Item } from '../../k8s/resource.ts';
import { eventsIfReadable, lastWarning } from '../../snapshot/events.ts';
import { listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { phaseOf } from '../../workloads/binding.ts';
import { quoted, suggestDescribe } from '../../workloads/messages.ts';
import { pendingClaim } from './pending.ts';
import { hangingResize, isResizing } from './resize.ts';

function lostClaim(read: Reader, context: Context, item: Item): Finding | undefined {
  if (phaseOf(item) !== 'Lost') return undefined;
  const event = lastWarning(eventsIfReadable(read, scopeOf(context, item.metadata.namespace), item));
  const text =
    'If the disk still exists, create the PersistentVolume again under the same name, with the reclaim policy Retain. To see the claim';
  return about(item, 'claim-unbound', {
    explain: () => ({
      summary: `${label(item)} has lost its volume ${textAt(item.object, 'spec', 'volumeName') ?? ''}.`,
      evidence: event ? [quoted(event.reason ?? '', event.message)] : [],
      advice: [suggestDescribe({ context }, text, item)],
    }),
  });
}

const isCurrent = (item: Item): boolean => phaseOf(item) === 'Bound' && !isResizing(item);

/** Explains PersistentVolumeClaims that are not bound, or that do not grow. */
export const claimAnalyzer: Analyzer = {
  kinds: [CLAIMS],
  status: (item) => ({
    state: isCurrent(item) ? 'Current' : 'InProgress',
    note: isResizing(item) ? 'resizing' : phaseOf(item),
  }),
  rules: [pendingClaim, lostClaim, hangingResize].map(forEachItem),
  describe: (_read, _context, item) =>
    `${label(item)} is not stuck. It is bound to persistentvolume/${textAt(item.object, 'spec', 'volumeName') ?? ''}.`,
  area: 'storage',
  scan: (read, _context, namespace) => listItems(read, CLAIMS, namespace).filter((item) => !isCurrent(item)),
};
