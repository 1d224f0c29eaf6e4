import { leavesOf, lookUp } from '../../catalogue/catalogue.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { runRule } from '../../findings/rule.ts';
import { blockersFor, quietFor, type Graph, type GraphNode, type Rule } from '../../graph/graph.ts';
import { removal } from '../../graph/steps.ts';
import { dependentsOf } from '../../impact/owners.ts';
import { CRD_CLEANUP, JOBS } from '../../k8s/builtin-types.ts';
import { finalizersOf, isTerminating, stuckAt } from '../../k8s/objects.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { label, labelsOf, referenceTo, type Item } from '../../k8s/resource.ts';
import { isComplete } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';
import type { Risk, Write } from '../../steps/step.ts';
import { errorsIn, reportsOn } from './controller-reports.ts';

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';

/** Kubernetes can take this long to notice that a blocking object was deleted. */
const SETTLE = 15_000;

/** A built-in finalizer is still there, although we see no object that it waits for. */
export const builtinFinalizer: Rule = (read, context, graph) => {
  // Kubernetes cannot remove a finalizer in a namespace that does not exist.
  if ((quietFor(read, context, graph) ?? Infinity) < SETTLE || (graph.of === 'orphans' && !graph.namespace)) return [];
  const overdue = graph.nodes.filter(
    ({ item }) => read.now >= (stuckAt(item, Math.max(context.options.stuckAfter, SETTLE / 3)) ?? Infinity),
  );
  const pairs = overdue.flatMap((node) => finalizersOf(node.item).map((finalizer) => ({ node, finalizer })));
  return read.flatMap(pairs, ({ node, finalizer }) =>
    runRule(read, () => explain(read, context, graph, node, finalizer)),
  );
};

function explain(read: Reader, context: Context, graph: Graph, node: GraphNode, finalizer: string): Finding[] {
  const { item } = node;
  const entry = lookUp(finalizer, item.type);
  const blockers = blockersFor(node, finalizer);
  if (!entry?.owner.builtIn || (blockers && (blockers.items.length > 0 || !isComplete(blockers)))) return [];
  if (finalizer === JOB_TRACKING) return [jobTracking(read, context, graph, item)];

  const dependents = finalizer === 'orphan' ? dependentsOf(read, item, false) : undefined;
  const owned = dependents?.items ?? [];
  const readLog = `Read the log of ${entry.owner.name}. A broken conversion webhook or aggregated API anywhere in the cluster can stop it.`;
  const finding: Finding = {
    code: 'builtin-finalizer',
    groupKey: finalizer,
    summary: `${entry.owner.name} has not removed ${finalizer}.`,
    subject: referenceTo(item),
    evidence: [
      ...(blockers ? [`Nothing is left that this finalizer waits for on ${label(item)}.`] : []),
      ...(owned.length > 0
        ? [`The garbage collector has not removed the owner reference from ${labelsOf(owned)}.`]
        : []),
      ...errorsIn(reportsOn(read, [item])),
    ],
    affected: [item],
    advice: [{ text: (blockers ? undefined : entry.properFix) ?? readLog }],
    finalizers: [finalizer],
    state: 'blocked',
  };
  // No flag removes these two: that would leave instances in etcd, or delete objects that should be kept.
  if (finalizer === CRD_CLEANUP) return [];
  if (dependents && (owned.length > 0 || !isComplete(dependents))) return [finding];
  const steps = [removal(context, graph, item, finalizer, 'forced', leavesOf(entry))];
  return [{ ...finding, forcedSteps: { offer: `${leavesOf(entry)} To remove the finalizer anyway`, steps } }];
}

function jobTracking(read: Reader, context: Context, graph: Graph, pod: Item): Finding {
  const owner = pod.metadata.ownerReferences?.find(({ kind }) => kind === 'Job');
  const stored = owner && read.get({ type: JOBS, namespace: pod.metadata.namespace, name: owner.name });
  const job = stored?.ok && stored.value?.metadata.uid === owner?.uid ? stored.value : undefined;
  const isFinished =
    job !== undefined && (isTerminating(job) || ['Complete', 'Failed'].some((type) => isTrue(job, type)));
  const isCounted = stored?.ok === false || (job !== undefined && !isFinished);
  const evidence = isCounted
    ? `job/${owner?.name ?? ''} may still need to count these pods.`
    : `Their Job ${job ? 'has finished' : 'no longer exists'}, so nothing will count these pods.`;
  const base = {
    code: 'job-tracking',
    groupKey: `${owner?.uid ?? ''} ${String(isCounted)}`,
    summary: 'The Job controller has not removed its tracking finalizer from these pods.',
    subject: referenceTo(pod),
    evidence: [evidence],
    affected: [pod],
    finalizers: [JOB_TRACKING],
  } as const;
  const remove = (risk: Risk, loss: string): Write[] => [removal(context, graph, pod, JOB_TRACKING, risk, loss)];
  if (!isCounted) return { ...base, state: 'fixable', steps: remove('lossy', 'The pod and its logs are deleted.') };
  const steps = remove('forced', 'The Job will not count this pod, and may run its work again.');
  const offer = "To remove the finalizer anyway, which makes the Job's counts wrong";
  return { ...base, state: 'blocked', forcedSteps: { offer, steps } };
}
