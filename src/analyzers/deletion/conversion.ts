import { conversionDown } from '../../admission/conversion-webhook.ts';
import { hasOtherOwner } from '../../admission/garbage-collector.ts';
import type { Finding } from '../../findings/finding.ts';
import { firstItem, itemsOf, type Rule } from '../../graph/graph.ts';
import { deletion } from '../../graph/steps.ts';
import { CRDS } from '../../k8s/builtin-types.ts';
import { isConversionFailure } from '../../k8s/failure.ts';
import { finalizersOf } from '../../k8s/objects.ts';
import { labelsOf, sameType, typeName } from '../../k8s/resource.ts';
import type { Crd } from '../../snapshot/inventory.ts';
import type { Write } from '../../steps/step.ts';

/** Kubernetes deletes through the preferred version. If conversion fails, we use a version that needs none. */
export const conversion: Rule = (read, context, graph) => {
  const rerouted = read.flatMap(graph.rerouted, (gap): Finding[] => {
    const nodes = graph.nodes.filter((each) => sameType(each.item.type, gap.type) && each.deletionState !== 'live');
    const version = nodes[0]?.item.type.version;
    if (version === undefined) return [];
    const pending = graph.of === 'orphans' ? [] : nodes.filter(({ deletionState }) => deletionState === 'pending');
    const shared = itemsOf(read.filter(pending, (each) => hasOtherOwner(read, graph, each)));
    const down = conversionDown(read, context, gap, itemsOf(nodes));
    const adding = (...lines: string[]): Finding => ({ ...down, evidence: [...(down.evidence ?? []), ...lines] });
    // Deleting an object that has a finalizer updates it, and every update is converted to the storage version.
    const crd = read.get<Crd>({ type: CRDS, name: typeName(gap.type) });
    const storage = (crd.ok ? crd.value : undefined)?.spec.versions.find((each) => each.storage)?.name;
    const needsWebhook = `The objects are stored as ${version}. Every write converts them to ${storage ?? ''}, which needs the webhook.`;
    if (storage !== undefined && storage !== version && nodes.some(({ item }) => finalizersOf(item).length > 0))
      return [adding(needsWebhook)];
    const works = `Version ${version} needs no conversion, and still works.`;
    const kept = `${labelsOf(shared)} has another owner, so Kubernetes would keep it and only remove this owner reference.`;
    if (shared.length > 0) return [adding(works, kept)];
    const steps = pending.map(({ item }): Write => ({
      ...deletion(context, graph, item, 'lossy', 'Kubernetes is already trying to delete it. The CRD is not changed.'),
      stage: 'nudge',
      action: `Delete {} through ${version}`,
    }));
    return [{ ...adding(works), state: 'fixable', steps }];
  });
  const unreadable = graph.gaps.filter(({ failure }) => isConversionFailure(failure));
  return [...rerouted, ...read.each(unreadable, (gap) => conversionDown(read, context, gap, firstItem(graph)))];
};
