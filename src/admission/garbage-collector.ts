import { isBuiltIn } from '../catalogue/catalogue.ts';
import type { Context } from '../findings/context.ts';
import type { Finding } from '../findings/finding.ts';
import { blockersFor, type Graph, type GraphNode } from '../graph/graph.ts';
import { deletion, nudge, removal, untilReleased } from '../graph/steps.ts';
import { dependentsOf, ownersOf } from '../impact/owners.ts';
import { deletionStartedAt, finalizersOf } from '../k8s/objects.ts';
import { addressOf, sameType, typeName } from '../k8s/resource.ts';
import { isComplete } from '../snapshot/inventory.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Write } from '../steps/step.ts';
import { duration } from '../text/words.ts';
import type { DryRunCheck } from './dry-runs.ts';

/** The controllers of these finalizers retry as soon as the object changes. The garbage collector does not. */
const RETRIES_ON_CHANGE = /\/(pvc?-protection|job-tracking)$/;

/** The garbage collector's delay doubles after each failure, up to this. It is never longer than the deletion's age. */
const LONGEST_BACK_OFF = 1_000_000;
const NOTICEABLE = 15_000;

/** Whether only the garbage collector would delete this object. */
function isLeftToCollector(read: Reader, { item, deletionState, holdsUp }: GraphNode): boolean {
  const { namespace } = item.metadata;
  return (
    deletionState === 'pending' &&
    holdsUp?.finalizer === 'foregroundDeletion' &&
    !(namespace && isNamespaceTerminating(read, namespace))
  );
}

/** If a dependent has another owner, the garbage collector keeps it and only removes one owner reference. */
export function hasOtherOwner(read: Reader, graph: Graph, node: GraphNode): boolean {
  if ((node.item.metadata.ownerReferences?.length ?? 0) < 2 || !isLeftToCollector(read, node)) return false;
  const isBeingDeleted = (uid: string): boolean =>
    graph.nodes.some(({ item, deletionState }) => deletionState !== 'live' && item.metadata.uid === uid);
  return ownersOf(read, node.item).some(({ uid, item }) => item !== undefined && !isBeingDeleted(uid));
}

/** After many failures, Kubernetes retries only every 15 minutes. These steps do its work or make it retry now. */
export function retrySteps(read: Reader, context: Context, graph: Graph, blocked: readonly DryRunCheck[]): Write[] {
  const theirs = blocked.filter(({ write, subresource }) => !write && !subresource);
  const isBlocked = ({ item }: GraphNode, verb: DryRunCheck['verb']): boolean =>
    theirs.some((attempt) => attempt.verb === verb && sameType(attempt.address.type, item.type));
  return read.flatMap(graph.of === 'orphans' ? [] : graph.nodes, (node): Write[] => {
    const { item, deletionState } = node;
    const isDue = (finalizer: string): boolean =>
      RETRIES_ON_CHANGE.test(finalizer) &&
      isBuiltIn(finalizer, item.type) &&
      !blockersFor(node, finalizer)?.items.length;
    if (deletionState === 'terminating' && isBlocked(node, 'UPDATE') && finalizersOf(item).some(isDue))
      return [nudge(context, graph, addressOf(item), { metadata: item.metadata }, 'remove')];
    if (!isBlocked(node, 'DELETE') || !isLeftToCollector(read, node) || hasOtherOwner(read, graph, node)) return [];
    const write = deletion(context, graph, item, 'lossy', 'The garbage collector would delete it in its next attempt.');
    const hasDependents = dependentsOf(read, item, false).items.length > 0;
    return [hasDependents ? { ...write, change: { op: 'delete', foreground: true } } : write];
  });
}

/** We cannot make the garbage collector retry an update. We wait for it, or remove its finalizer with --force. */
export function collectorWaits(
  read: Reader,
  context: Context,
  graph: Graph,
  blocked: readonly DryRunCheck[],
): Pick<Finding, 'evidence' | 'affected' | 'state' | 'steps' | 'forcedSteps'>[] {
  const types = new Set(blocked.flatMap(({ verb, item }) => (verb === 'UPDATE' && item ? typeName(item.type) : [])));
  const terminating = graph.nodes.filter(
    ({ item, deletionState }) => deletionState === 'terminating' && types.has(typeName(item.type)),
  );
  return read.flatMap(graph.of === 'orphans' ? [] : terminating, ({ item }) => {
    const finalizer = finalizersOf(item).find((each) => each === 'foregroundDeletion' || each === 'orphan');
    if (!finalizer) return [];
    const dependents = dependentsOf(read, item, finalizer !== 'orphan');
    // It does retry when a dependent is deleted.
    if (finalizer !== 'orphan' && dependents.items.length > 0) return [];
    const isFree = dependents.items.length === 0 && isComplete(dependents);
    const delay = Math.min(read.now - (deletionStartedAt(item) ?? read.now), LONGEST_BACK_OFF);
    const wait = untilReleased([item], finalizer, 'Wait for the garbage collector to remove its finalizer from {}');
    const forcedSteps = {
      offer: `No dependents are left for ${finalizer} to wait for. To remove it without waiting for the garbage collector`,
      steps: [removal(context, graph, item, finalizer, 'forced', 'Normally the garbage collector removes it.')],
    };
    const isFar = delay > NOTICEABLE;
    const backOff = `The garbage collector waits longer after each failure. Its next attempt can take up to ${duration(Math.ceil(delay / 60_000) * 60_000)}.`;
    const offered = isFree && isFar ? forcedSteps : undefined;
    return [
      {
        evidence: isFar ? [backOff] : [],
        affected: [item],
        state: 'waiting',
        steps: [wait],
        forcedSteps: offered,
      } as const,
    ];
  });
}
