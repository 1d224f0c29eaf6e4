import type { V1StorageClass } from '@kubernetes/client-node';
import type { Analyzer } from '../../engine/analyzer.ts';
import type { Finding } from '../../findings/finding.ts';
import { CLAIMS, STORAGE_CLASSES } from '../../k8s/builtin-types.ts';
import { textAt, type Stored } from '../../k8s/objects.ts';
import type { Claim } from '../../k8s/pods.ts';
import { label, referenceTo, type Item } from '../../k8s/resource.ts';
import { listOf, unique } from '../../text/words.ts';
import { byNamespace, eventsSeen, find, type PodContext } from '../../workloads/context.ts';
import { quoted, suggest, suggestDescribe } from '../../workloads/messages.ts';

const claimsIn = (group: readonly Finding[]): string[] =>
  unique(group.flatMap(({ affected }) => affected.map((item) => label(item))));

function unboundClaim(ctx: PodContext, item: Item): Finding {
  const { storageClassName: className, volumeName } = (item.object as Claim).spec ?? {};
  const found = find<Stored<V1StorageClass>>(ctx, STORAGE_CLASSES, className);
  const storageClass = found.ok ? found.value : undefined;
  const events = eventsSeen(ctx, item);
  const event = events.findLast(({ type }) => type === 'Warning') ?? events.at(-1);
  const evidence = event ? [quoted(`${event.reason ?? ''} on ${label(item)}`, event.message)] : [];
  const base = { affected: [item], state: 'blocked' } as const;

  if (className && found.ok && !storageClass && !volumeName) {
    const text = 'Create the StorageClass, or create the claims again with a class that exists. To list the classes';
    const explain: Finding['explain'] = (_, group) => ({
      summary: `storageclass/${className} does not exist, so the claims that use it get no volume.`,
      evidence: [`The pods wait for ${listOf(claimsIn(group))}.`, ...evidence],
      advice: [suggest(ctx, text, 'get', 'storageclasses')],
    });
    const subject = referenceTo({ type: STORAGE_CLASSES, name: className });
    return { ...base, code: 'storage-class-missing', groupKey: className, subject, explain };
  }

  const why = volumeName
    ? `It asks for the volume ${volumeName}, and cannot bind to that volume.`
    : className
      ? `${storageClass?.provisioner ?? 'The provisioner'} has not created a volume for it.`
      : 'It has no StorageClass, and no available volume matches it.';
  const text = storageClass
    ? "Check that the provisioner is running. To see the claim's events"
    : 'Create a matching PersistentVolume or a default StorageClass. To see what the claim requests';
  const explain: Finding['explain'] = (_, group) => {
    const others = listOf(claimsIn(group).slice(1));
    return {
      summary: `${label(item)} is not bound. ${why}`,
      evidence: others ? [`The same is true for ${others}.`, ...evidence] : evidence,
      advice: [suggestDescribe(ctx, text, item)],
    };
  };
  // Claims of one class share a cause if their errors differ only in names and numbers.
  const error = event?.type === 'Warning' ? (event.message ?? '').replace(/"[^"]*"|\S*\d\S*/g, '') : '';
  const groupKey = volumeName ? label(item) : `${className ?? ''} ${error}`;
  return { ...base, code: 'claim-unbound', groupKey, subject: referenceTo(item), explain };
}

/** Explains PersistentVolumeClaims that are not bound. */
export const claimAnalyzer: Analyzer = {
  kinds: [CLAIMS],
  status({ object }) {
    const phase = textAt(object, 'status', 'phase') ?? 'Pending';
    return { state: phase === 'Bound' ? 'Current' : 'InProgress', note: phase };
  },
  rules: [byNamespace((ctx, items) => ctx.read.each(items, (item) => unboundClaim(ctx, item)))],
};
