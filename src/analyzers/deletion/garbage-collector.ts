import { conversionDown } from '../../admission/conversion-webhook.ts';
import type { Finding } from '../../findings/finding.ts';
import { blockersFor, itemsOf, quietFor, type Graph, type Rule } from '../../graph/graph.ts';
import { isCustomGroup } from '../../k8s/builtin-types.ts';
import { storedTypes } from '../../k8s/discovery.ts';
import { isConversionFailure } from '../../k8s/failure.ts';
import { finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { labelsOf, typeName, type Item } from '../../k8s/resource.ts';
import { combine, listType } from '../../snapshot/inventory.ts';
import { minorVersion } from '../../snapshot/lookups.ts';
import { REACTS_WITHIN } from './obstacles.ts';

/** From this minor version on, the garbage collector starts even if it cannot list every type. */
const FIXED_IN = 32;

/** The objects for which the garbage collector has the next step to take. */
function waitingForCollector({ nodes }: Graph): Item[] {
  const waiting = nodes.filter((node) => {
    const { item } = node;
    const dependents = blockersFor(node, 'foregroundDeletion')?.items;
    const isUntouched = dependents !== undefined && (dependents.length === 0 || !dependents.every(isTerminating));
    return isTerminating(item) && (isUntouched || finalizersOf(item).includes('orphan'));
  });
  return itemsOf(waiting);
}

/** In older releases, one type that cannot be listed stops the garbage collector for the whole cluster. */
export const garbageCollector: Rule = (read, context, graph) => {
  const isMoving = (quietFor(read, context, graph) ?? Infinity) < REACTS_WITHIN;
  const affected = graph.of === 'orphans' || isMoving ? [] : waitingForCollector(graph);
  if (affected.length === 0 || read.track(() => minorVersion(read)).value >= FIXED_IN) return [];
  const types = storedTypes(read.discovery()).filter(({ group }) => isCustomGroup(group));
  const { gaps, rerouted } = read.track(() => combine(read.each(types, (type) => listType(read, type)))).value;
  const broken = [...gaps, ...rerouted].filter(({ failure }) => isConversionFailure(failure));
  return read.each(broken, (gap): Finding => {
    const down = conversionDown(read, context, gap, affected);
    const rule = `Before Kubernetes 1.${FIXED_IN}, the garbage collector does not start until it can list every type. So it cannot finish deleting ${labelsOf(affected)}.`;
    return {
      ...down,
      summary: `The conversion webhook of ${typeName(gap.type)} is down, which keeps the garbage collector from running.`,
      evidence: [...(down.evidence ?? []), rule],
    };
  });
};
