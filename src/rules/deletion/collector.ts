import { isBuiltIn } from '../../controllers/catalogue.ts';
import { isNamespaceGoing } from '../../controllers/workloads.ts';
import type { Cause } from '../../model/cause.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, markedAt } from '../../model/objects.ts';
import { addressOf, sameType, typeName } from '../../model/resource.ts';
import type { Wait, Write } from '../../model/step.ts';
import { duration } from '../../model/words.ts';
import { dependentsOf } from './blockers.ts';
import { isComplete } from './inventory.ts';
import { ownersOf } from './owners.ts';
import type { Probe } from './probes.ts';
import type { Held, Scene } from './scene.ts';
import { deletion, nudge, removal } from './steps.ts';

/** Finalizers whose controller tries again as soon as the object changes. The garbage collector does not. */
const WAKES_ON_CHANGE = /\/(pvc?-protection|job-tracking)$/;

/** The garbage collector's delay doubles with each failure, up to this. So it is at most the age of the deletion. */
const LONGEST_BACK_OFF = 1_000_000;
const NOTICEABLE = 15_000;

/** Whether nothing but the garbage collector would delete it. */
function isLeftToCollector(look: Look, { item, fate, holdsUp }: Held): boolean {
  const { namespace } = item.metadata;
  return (
    fate === 'doomed' &&
    holdsUp?.finalizer === 'foregroundDeletion' &&
    !(namespace && isNamespaceGoing(look, namespace))
  );
}

/** The garbage collector keeps a dependent for as long as any one of its owners stays, and only updates it. */
export function hasOtherOwner(look: Look, scene: Scene, held: Held): boolean {
  if ((held.item.metadata.ownerReferences?.length ?? 0) < 2 || !isLeftToCollector(look, held)) return false;
  const isGoing = (uid: string): boolean =>
    scene.held.some(({ item, fate }) => fate !== 'live' && item.metadata.uid === uid);
  return ownersOf(look, held.item).some(({ uid, item }) => item !== undefined && !isGoing(uid));
}

/**
 * After minutes of failed requests, Kubernetes' controllers try again only every quarter of an hour. These steps get
 * their work going once the requests would pass.
 */
export function catchUp(look: Look, context: Context, scene: Scene, blocked: readonly Probe[]): Write[] {
  const theirs = blocked.filter(({ write, subresource }) => !write && !subresource);
  const isBlocked = ({ item }: Held, verb: Probe['verb']): boolean =>
    theirs.some((probe) => probe.verb === verb && sameType(probe.address.type, item.type));
  const writes = look.each(scene.of === 'orphans' ? [] : scene.held, (held): Write[] => {
    const { item, fate, waitsFor } = held;
    const isDue = (finalizer: string): boolean =>
      WAKES_ON_CHANGE.test(finalizer) && isBuiltIn(finalizer, item.type.kind) && !waitsFor.get(finalizer)?.items.length;
    if (fate === 'marked' && isBlocked(held, 'UPDATE') && finalizersOf(item).some(isDue))
      return [nudge(context, scene, addressOf(item), { metadata: item.metadata }, 'remove')];
    if (!isBlocked(held, 'DELETE') || !isLeftToCollector(look, held) || hasOtherOwner(look, scene, held)) return [];
    const write = deletion(
      context,
      scene,
      item,
      'lossy',
      'The garbage collector would delete it too, at its next try.',
    );
    const hasDependents = dependentsOf(look, item, false).items.length > 0;
    return [hasDependents ? { ...write, change: { op: 'delete', foreground: true } } : write];
  });
  return writes.flat();
}

/** Nothing wakes the garbage collector for an update. Its next try is waited for, unless --force does its work. */
export function nextTries(
  look: Look,
  context: Context,
  scene: Scene,
  blocked: readonly Probe[],
): Pick<Cause, 'evidence' | 'affected' | 'stance' | 'remedy' | 'override'>[] {
  const types = new Set(blocked.flatMap(({ verb, item }) => (verb === 'UPDATE' && item ? typeName(item.type) : [])));
  const marked = scene.held.filter(({ item, fate }) => fate === 'marked' && types.has(typeName(item.type)));
  const parts = look.each(scene.of === 'orphans' ? [] : marked, ({ item }) => {
    const finalizer = finalizersOf(item).find((each) => each === 'foregroundDeletion' || each === 'orphan');
    if (!finalizer) return [];
    const dependents = dependentsOf(look, item, finalizer !== 'orphan');
    // A dependent that goes does wake it.
    if (finalizer !== 'orphan' && dependents.items.length > 0) return [];
    const isFree = dependents.items.length === 0 && isComplete(dependents);
    const delay = Math.min(look.now - (markedAt(item) ?? look.now), LONGEST_BACK_OFF);
    const wait: Wait = {
      kind: 'wait',
      stage: 'cleanup',
      objects: [addressOf(item)],
      until: { state: 'released', finalizers: [finalizer] },
      action: 'Wait for the garbage collector to release {}',
    };
    const override = {
      offer: `Nothing is left for ${finalizer} to guard. To remove it without waiting for the garbage collector`,
      remedy: [removal(context, scene, item, finalizer, 'forced', "That is the garbage collector's job.")],
    };
    const isFar = delay > NOTICEABLE;
    const backOff = `The garbage collector backs off after each failure. Its next try can be ${duration(Math.ceil(delay / 60_000) * 60_000)} away.`;
    return {
      evidence: isFar ? [backOff] : [],
      affected: [item],
      stance: 'wait',
      remedy: [wait],
      override: isFree && isFar ? override : undefined,
    } as const;
  });
  return parts.flat();
}
