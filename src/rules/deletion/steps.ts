import { specFinalizersOf } from '../../model/change.ts';
import type { Context } from '../../model/context.ts';
import { finalizersOf, isMarked, stuckAt, type KubeObject } from '../../model/objects.ts';
import { addressOf, type Address, type Item } from '../../model/resource.ts';
import type { Risk, Stage, Wait, Write } from '../../model/step.ts';
import { isTarget, ripeAt, type Scene } from './scene.ts';

/** The removal of one finalizer, at the stage at which its object will be marked for deletion. */
export function removal(
  context: Context,
  scene: Scene,
  item: Item,
  finalizer: string,
  risk: Risk,
  consequence: string,
): Write {
  const namespace = scene.of === 'namespace' && isTarget(scene, item) ? scene.namespace : undefined;
  const inSpec =
    namespace !== undefined &&
    !finalizersOf(item).includes(finalizer) &&
    specFinalizersOf(namespace).includes(finalizer);
  return {
    kind: 'write',
    stage: namespace ? 'own' : isMarked(item) && scene.of !== 'orphans' ? 'remove' : 'release',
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

export function deletion(context: Context, scene: Scene, item: Item, risk: Risk, consequence: string): Write {
  return {
    kind: 'write',
    stage: 'remove',
    risk,
    address: addressOf(item),
    change: { op: 'delete' },
    action: 'Delete {}',
    consequence,
    seen: { metadata: item.metadata },
    notBefore: ripeAt(scene, context),
  };
}

export function untilGone(stage: Stage, items: readonly Item[]): Wait {
  return { kind: 'wait', stage, objects: items.map(addressOf), until: { state: 'gone' }, action: 'Wait for {} to go' };
}

/** The wait for deletes that Kubernetes makes, if there are any. */
export function untilMarked(objects: readonly Address[]): Wait[] {
  const until = { state: 'marked', forAtLeast: 0 } as const;
  return objects.length > 0
    ? [{ kind: 'wait', stage: 'mark', objects, until, action: 'Wait for Kubernetes to delete {}' }]
    : [];
}

export function nudge(context: Context, scene: Scene, address: Address, seen: KubeObject, stage: Stage): Write {
  return {
    kind: 'write',
    stage,
    risk: 'safe',
    address,
    change: { op: 'nudge' },
    action: 'Nudge {} with an annotation, so that Kubernetes tries again now',
    seen,
    notBefore: ripeAt(scene, context),
  };
}
