import { checkedAlone } from '../admission/check-steps.ts';
import { needsCleanup } from '../catalogue/catalogue.ts';
import type { Context } from '../findings/context.ts';
import { untilGone } from '../graph/steps.ts';
import { isKind, isWorkload } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { addressOf, type Address, type Item } from '../k8s/resource.ts';
import { isAllowed } from '../plan/gate.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Wait, Write } from '../steps/step.ts';
import type { Scope } from './scope.ts';
import type { Wave } from './waves.ts';

/** Why an object is deleted, if the user did not name it. */
function noteOn(
  { generations, includedForeign, deletedEarly, callers, outside }: Scope,
  item: Item,
): string | undefined {
  if (generations.has(item)) return `An old ${item.type.kind} that kustomize generated. Nothing uses it.`;
  if (includedForeign.has(item)) return `It is ${outside}, and is deleted because of --include-foreign.`;
  if (deletedEarly.has(item))
    return 'Its owner is deleted later. It is deleted now, while its controller can still run the cleanup.';
  if (!callers.has(item.metadata.uid)) return undefined;
  return isKind(item, 'APIService')
    ? 'Its backend runs in the namespace. Without a backend it would block the deletion of every namespace, so it is deleted first. The whole cluster loses this API.'
    : 'Its backend runs in the namespace. Without a backend it could block requests in the whole cluster, so it is deleted first. None of its webhooks checks or changes a request after that, also if it has another backend.';
}

export function deletes(scope: Scope, { title, members }: Wave): Write[] {
  const writes = members
    .filter((item) => !isTerminating(item))
    .map((item): Write => ({
      kind: 'write',
      stage: 'remove',
      risk: 'lossy',
      address: addressOf(item),
      // Foreground deletion waits for a workload's pods. It is not used if the workload has a finalizer, which its own
      // pods may have to remove.
      change:
        isWorkload(item) && !isKind(item, 'Pod') && !needsCleanup(item)
          ? { op: 'delete', foreground: true }
          : { op: 'delete' },
      action: `Delete {} (${title})`,
      consequence: noteOn(scope, item),
      seen: { metadata: item.metadata },
    }));
  return [...Map.groupBy(writes, ({ consequence }) => consequence).values()].flat();
}

export const watchFor = (objects: readonly Address[], after: number): Wait => ({
  kind: 'wait',
  stage: 'finalized',
  objects,
  until: { state: 'settled', after },
  action: 'Watch for re-created objects',
});

/** An operator may re-create the objects that it owns. Detect that before the operator is deleted. */
export function waitsFor({ timings }: Context, { deletedEarly }: Scope, { members, followers }: Wave): Wait[] {
  const early = members.filter((item) => deletedEarly.has(item)).map(addressOf);
  return [
    untilGone('gone', [...members, ...followers]),
    ...(early.length > 0 ? [watchFor(early, timings.watchAfterTeardown)] : []),
  ];
}

/** A later wave is diagnosed when it starts. Until then, dry runs only check that its deletes are allowed. */
export function laterWaves(read: Reader, context: Context, scope: Scope, waves: readonly Wave[]): (Write | Wait)[] {
  const all = waves.map((wave) => ({ wave, writes: deletes(scope, wave) }));
  const uncovered = all.findIndex(({ writes }) => !writes.every((write) => isAllowed(context, write)));
  return read.flatMap(all.slice(0, uncovered < 0 ? undefined : uncovered), ({ wave, writes }) => [
    ...checkedAlone(read, context, writes, true).filter((each) => each.kind === 'write'),
    ...waitsFor(context, scope, wave),
  ]);
}
