import { tryWrites } from '../admission/dry-runs.ts';
import { refusalOf } from '../admission/refusal.ts';
import type { Context } from '../findings/context.ts';
import type { Observation } from '../findings/finding.ts';
import type { Graph } from '../graph/graph.ts';
import { deletion } from '../graph/steps.ts';
import { isKind, uidsOf } from '../k8s/builtin-types.ts';
import { isDenial } from '../k8s/failure.ts';
import { isTerminating } from '../k8s/objects.ts';
import { labelsOf, referenceTo } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isCustom } from './containers.ts';
import { keptBy } from './guard.ts';
import { keeping } from './notices.ts';
import type { Scope } from './scope.ts';

/**
 * The denials that must be known before the first wave of a named namespace. A policy that protects the namespace also
 * means its content. And a webhook that the teardown deletes must still be obeyed for the objects that come after it.
 * Custom resources are checked in their own wave, because a webhook often allows their deletion only in some order.
 */
export function earlyDenials(
  read: Reader,
  context: Context,
  graph: Graph,
  scope: Scope,
  checksContent: boolean,
): Observation[] {
  const { targets = [], emptied, toDelete } = scope;
  const namespaces = targets.filter((item) => isKind(item, 'Namespace') && emptied.includes(item.metadata.name));
  const content = checksContent
    ? toDelete.filter((item) => emptied.includes(item.metadata.namespace ?? '') && !isCustom(item))
    : [];
  const writes = [...namespaces, ...content]
    .filter((item) => !isTerminating(item))
    .map((item) => deletion(context, graph, item, 'lossy', ''));
  const denied = tryWrites(read, context, graph, writes).filter(({ failures }) => failures.some(isDenial));
  return read.flatMap(denied, (outcome) => {
    const refusal = refusalOf(read, context, graph, outcome);
    return refusal
      ? [{ ...refusal, evidence: [...(refusal.evidence ?? []), 'So nothing more in the namespace is deleted.'] }]
      : [];
  });
}

/** An object that the user named is not silently kept. The exit code says that it still exists. */
export function keptTargets({ targets = [], guards }: Scope): Observation[] {
  const kept = uidsOf(keptBy(guards));
  const affected = targets.filter(({ metadata }) => kept.has(metadata.uid));
  const [first] = affected;
  if (!first) return [];
  const guard = guards.find((each) => uidsOf(keptBy([each])).has(first.metadata.uid));
  const summary = `${labelsOf(affected)} ${affected.length > 1 ? 'are' : 'is'} not deleted.`;
  const evidence = guard ? [keeping(guard)] : [];
  return [
    { code: 'target-kept', groupKey: '', subject: referenceTo(first), affected, state: 'blocked', summary, evidence },
  ];
}
