import { dryRunOf, tryOut } from '../admission/dry-runs.ts';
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
import { keptBy } from './guard.ts';
import type { Scope } from './scope.ts';

/** A policy that protects a namespace also means its content. So its denial must be known before the first wave. */
export function namespaceDenials(read: Reader, context: Context, graph: Graph, scope: Scope): Observation[] {
  const namespaces = (scope.targets ?? []).filter(
    (item) => isKind(item, 'Namespace') && scope.emptied.includes(item.metadata.name) && !isTerminating(item),
  );
  return read.flatMap(namespaces, (item) => {
    const outcome = tryOut(read, context, dryRunOf(deletion(context, graph, item, 'lossy', ''), item));
    const refusal = outcome.failures.some(isDenial) && refusalOf(read, context, graph, outcome);
    return refusal
      ? [{ ...refusal, evidence: [...(refusal.evidence ?? []), 'So its content is not deleted either.'] }]
      : [];
  });
}

/** An object that the user named is not silently kept. The exit code says that it still exists. */
export function keptTargets({ targets = [], guards }: Scope): Observation[] {
  const kept = uidsOf(keptBy(guards));
  const affected = targets.filter(({ metadata }) => kept.has(metadata.uid));
  const [first] = affected;
  if (!first) return [];
  const summary = `${labelsOf(affected)} ${affected.length > 1 ? 'are' : 'is'} kept. The warning says why.`;
  return [{ code: 'target-kept', groupKey: '', subject: referenceTo(first), affected, state: 'blocked', summary }];
}
