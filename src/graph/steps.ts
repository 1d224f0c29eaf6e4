import type { Context } from '../findings/context.ts';
import { finalizersOf, isTerminating, stuckAt, type KubeObject } from '../k8s/objects.ts';
import { addressOf, type Address, type Item } from '../k8s/resource.ts';
import { specFinalizersOf } from '../steps/change.ts';
import type { Risk, Stage, Wait, Write } from '../steps/step.ts';
import { isTarget, stuckSince, type Graph } from './graph.ts';

/** Removes one finalizer. If the object is not Terminating yet, the step is in a later stage. */
export function removal(
  context: Context,
  graph: Graph,
  item: Item,
  finalizer: string,
  risk: Risk,
  consequence: string,
): Write {
  const namespace = graph.of === 'namespace' && isTarget(graph, item) ? graph.namespace : undefined;
  const inSpec =
    namespace && !finalizersOf(item).includes(finalizer) && specFinalizersOf(namespace).includes(finalizer);
  const stage = isTerminating(item) && graph.of !== 'orphans' ? 'remove' : 'remove-later';
  return {
    kind: 'write',
    stage: namespace ? 'namespace-finalizers' : stage,
    risk,
    address: addressOf(item),
    change: { op: inSpec ? 'remove-spec-finalizer' : 'remove-finalizer', finalizer },
    action: `Remove ${finalizer} from ${inSpec ? 'the spec of ' : ''}{}`,
    consequence,
    seen: namespace ?? { metadata: item.metadata },
    notBefore: stuckAt(item, context.options.stuckAfter),
    awaitsKubelet: (item.metadata.deletionGracePeriodSeconds ?? 0) * 1000 > context.options.stuckAfter,
  };
}

export function deletion(context: Context, graph: Graph, item: Item, risk: Risk, consequence: string): Write {
  return {
    kind: 'write',
    stage: 'remove',
    risk,
    address: addressOf(item),
    change: { op: 'delete' },
    action: 'Delete {}',
    consequence,
    seen: { metadata: item.metadata },
    notBefore: stuckSince(graph, context),
  };
}

export function untilGone(stage: Stage, objects: readonly (Item | Address)[]): Wait {
  const addresses = objects.map((each) => ('metadata' in each ? addressOf(each) : each));
  return { kind: 'wait', stage, objects: addresses, until: { state: 'gone' }, action: 'Wait for {} to be deleted' };
}

export function untilReleased(items: readonly Item[], finalizer: string, action: string): Wait {
  const until = { state: 'released', finalizers: [finalizer] } as const;
  return { kind: 'wait', stage: 'cleanup', objects: items.map(addressOf), until, action };
}

/** Waits until Kubernetes has started to delete these objects, if there are any. */
export function untilTerminating(objects: readonly Address[]): Wait[] {
  const until = { state: 'terminating', forAtLeast: 0 } as const;
  return objects.length > 0
    ? [{ kind: 'wait', stage: 'wait-for-deletion', objects, until, action: 'Wait for Kubernetes to delete {}' }]
    : [];
}

export function nudge(context: Context, graph: Graph, address: Address, seen: KubeObject, stage: Stage): Write {
  return {
    kind: 'write',
    stage,
    risk: 'safe',
    address,
    change: { op: 'nudge' },
    action: 'Add an annotation to {}, so that Kubernetes retries now',
    seen,
    notBefore: stuckSince(graph, context),
  };
}
