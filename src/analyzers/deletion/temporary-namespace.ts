import { dryRunOf, type DryRunCheck } from '../../admission/dry-runs.ts';
import type { Context } from '../../findings/context.ts';
import type { CheckedFinding } from '../../findings/finding.ts';
import { itemsOf, type Graph } from '../../graph/graph.ts';
import { untilGone } from '../../graph/steps.ts';
import { NAMESPACES } from '../../k8s/builtin-types.ts';
import { finalizersOf } from '../../k8s/objects.ts';
import type { Item } from '../../k8s/resource.ts';
import { TEMPORARY, temporaryNamespaceLabels } from '../../steps/recreation.ts';
import { openingWrites, type Proposal, type Stage, type Write } from '../../steps/step.ts';

function creation({ target: address }: Graph, stage: Stage): Write {
  const metadata = { name: address.name, labels: { [TEMPORARY]: 'true' } };
  return {
    kind: 'write',
    stage,
    risk: 'safe',
    address,
    change: { op: 'create', object: { apiVersion: 'v1', kind: NAMESPACES.kind, metadata } },
    action: 'Create {} temporarily, because the next steps need it',
  };
}

const removal = ({ target, nodes }: Graph): Write => ({
  kind: 'write',
  stage: 'namespace-finalizers',
  risk: 'safe',
  address: target,
  change: { op: 'delete' },
  action: 'Delete the temporary {}',
  consequence: 'This is skipped if a new object has appeared in the namespace.',
  onlyHolding: nodes.map(({ item }) => item.metadata.uid),
});

/** The orphans whose deletion needs the namespace. For a pod, the kubelet must first write its status. */
function needingNamespace({ nodes }: Graph, writes: readonly Write[]): Item[] {
  const late = new Set(writes.filter(({ stage }) => stage === 'nudge').map(({ address }) => address.uid));
  const deleted = new Set(writes.filter(({ change }) => change.op === 'delete').map(({ address }) => address.uid));
  const isStopping = ({ metadata }: Item): boolean =>
    Boolean(metadata.deletionGracePeriodSeconds) && !deleted.has(metadata.uid);
  return itemsOf(nodes).filter(
    (item) => finalizersOf(item).length > 0 || late.has(item.metadata.uid) || isStopping(item),
  );
}

/** Admission can refuse to create or to delete the temporary namespace. */
export function temporaryNamespaceDryRuns(context: Context, graph: Graph, writes: readonly Write[]): DryRunCheck[] {
  const [item] = graph.of === 'orphans' && context.mode !== 'scan' ? needingNamespace(graph, writes) : [];
  if (!item) return [];
  const labels = temporaryNamespaceLabels(graph.target.name);
  const planned = graph.namespace ? [removal(graph)] : [creation(graph, 'remove-later'), removal(graph)];
  return planned.map((write) => ({ ...dryRunOf(write, item), labels }));
}

/** A PATCH needs the object's namespace, so it is created for as long as finalizers are being removed. */
export function temporaryNamespaceSteps(graph: Graph, findings: readonly CheckedFinding[]): Proposal[] {
  const isBlocked = findings.some(
    ({ code, state, affected }) =>
      code === 'namespace-reused' || code === 'not-fully-seen' || (state === 'blocked' && affected.length > 0),
  );
  if (isBlocked) return [];
  const writes = openingWrites(findings.flatMap(({ steps }) => steps));
  const waiting = needingNamespace(graph, writes);
  const all = itemsOf(graph.nodes);
  if (waiting.length === 0 && !graph.namespace) return all.length > 0 ? [untilGone('gone', all)] : [];
  const released: Proposal[] = waiting.length > 0 ? [untilGone('cleanup', waiting)] : [];
  const namespaceGone = untilGone('gone', [graph.target]);
  if (graph.namespace) return [...released, removal(graph), namespaceGone];
  const apply = creation(graph, writes.some(({ stage }) => stage === 'nudge') ? 'nudge' : 'remove-later');
  return [{ kind: 'temporary', apply, restore: removal(graph) }, ...released, namespaceGone];
}
