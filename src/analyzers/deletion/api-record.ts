import { dryRunOf, tryOut } from '../../admission/dry-runs.ts';
import type { Context } from '../../findings/context.ts';
import { isForbidden, isUncollected } from '../../k8s/failure.ts';
import type { KubeObject } from '../../k8s/objects.ts';
import { isAllowed } from '../../plan/gate.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { recordOf } from '../../steps/marks.ts';
import type { TemporaryChangeSpec, Write } from '../../steps/step.ts';

/** Records a removed APIService while it is removed. It is left out if it exists, or if it cannot be created and deleted. */
export function recordSteps(read: Reader, context: Context, api: KubeObject): TemporaryChangeSpec[] {
  if (context.mode === 'scan') return [];
  const { address, object } = recordOf(api);
  const shared = { kind: 'write', risk: 'safe', address } as const;
  const apply: Write = {
    ...shared,
    stage: 'last-nudge',
    change: { op: 'create', object },
    action: 'Create {} temporarily',
    consequence: 'It records the removed API, so that a scan from any machine finds it if this run is killed.',
  };
  const restore: Write = { ...shared, stage: 'gone', change: { op: 'delete' }, action: 'Delete {}' };
  const record = { kind: 'temporary', apply, restore, isRecord: true } as const;
  const [creating, deleting] = read.each(
    [apply, restore],
    (write) => tryOut(read, context, dryRunOf(write)).failures[0],
  );
  // Someone with more permissions may apply the plan of a diff.
  const isPossible = creating
    ? context.mode === 'diff' && (isForbidden(creating) || isUncollected(creating))
    : (deleting?.code ?? 404) === 404;
  return isPossible && isAllowed(context, record) ? [record] : [];
}
