import { revertWarning } from '../controllers/manager.ts';
import type { Context } from '../findings/context.ts';
import type { Fix } from '../findings/finding.ts';
import { fixWrite, offer } from '../findings/live.ts';
import { untilGone } from '../graph/steps.ts';
import { label, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Backend } from './backend.ts';

/**
 * Deletes a webhook configuration or an APIService whose Service is gone. A Service that still exists and selects no
 * pod may get its pods back, so that needs --force. If it has pods, they should be repaired instead.
 */
export function removalOf(
  read: Reader,
  context: Context,
  item: Item,
  backends: readonly Backend[],
  effect: string,
): Fix[] {
  const isGone = backends.every(({ state }) => state === 'gone');
  if (
    !isGone &&
    !backends.every(({ state, because }) => state === 'gone' || (state === 'no-endpoints' && because?.length === 0))
  )
    return [];
  const doubt = isGone ? undefined : 'Its Service still exists, so the pods may come back.';
  const effects = [
    doubt,
    effect,
    'A copy is saved first, and undo creates it again.',
    revertWarning(read, item),
  ].filter((each) => each !== undefined);
  const write = fixWrite(item, { op: 'delete' }, isGone ? 'lossy' : 'forced', 'Delete {}', ...effects);
  return [
    offer(context, 'remove', item, `Delete ${label(item)}. ${effects.join(' ')}`, [write, untilGone('gone', [item])]),
  ];
}
