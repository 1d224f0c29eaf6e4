import { controllerOf, createdAt } from '../../k8s/objects.ts';
import { isLive, type Pod } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { nodesOf } from '../../snapshot/lookups.ts';
import { count, uniqueBy } from '../../text/words.ts';
import type { PodContext } from '../../workloads/context.ts';
import { describeNode, suggest } from '../../workloads/messages.ts';
import { explainProblem, nodeFault, unreadyPodsOf, type PodFinding, type Problem } from '../../workloads/problem.ts';

const onePerWorkload = (findings: readonly PodFinding[]): PodFinding[] =>
  uniqueBy(findings, ({ workload }) => workload);

/** Only pods of the same revision are compared, because a new revision can fail on every node. */
const revisionOf = (pod: Pod): string =>
  `${controllerOf(pod)?.uid ?? ''} ${pod.metadata.labels?.['controller-revision-hash'] ?? ''}`;

/** The failing pods whose replicas are Ready only on other nodes, if they are a large share of the pods on this node. */
function failingOnlyHere({ read }: PodContext, node: string, failing: PodFinding[], podsOnNode: Pod[]): PodFinding[] {
  const found = failing.filter(({ workload: { item, pods }, unready }) => {
    const revision = unready && revisionOf(unready.pod);
    const readyOn = read.once(`ready on ${item.metadata.uid} ${revision ?? ''}`, () => {
      const ready = pods.filter((pod) => isTrue(pod, 'Ready') && revisionOf(pod) === revision);
      return new Set(ready.map(({ spec }) => spec?.nodeName));
    });
    return readyOn.size > 0 && !readyOn.has(node);
  });
  const workloads = onePerWorkload(found).length;
  return workloads >= 2 && found.length / podsOnNode.length >= (workloads > 2 ? 0.25 : 0.5) ? found : [];
}

/** The pods that wait for no known reason, if the node has started no pod since the oldest of them was created. */
function neverStarted(failing: PodFinding[], podsOnNode: Pod[]): PodFinding[] {
  const waiting = failing.filter(({ problem }) => problem.hasNoReason);
  const since = unreadyPodsOf(waiting).reduce((earliest, { pod }) => Math.min(earliest, createdAt(pod)), Infinity);
  const hasStarted = podsOnNode.some((pod) => pod.status?.phase === 'Running' && createdAt(pod) >= since);
  return onePerWorkload(waiting).length >= 2 && !hasStarted ? waiting : [];
}

const suspectNode = (ctx: PodContext, node: string, failing: readonly PodFinding[]): Problem => ({
  ...nodeFault(ctx, 'node-suspect', [node]),
  summary: ({ findings, nodes }) =>
    `${count(onePerWorkload(findings).length, 'workload')} fail on ${nodes}, and do not fail in this way on other nodes.`,
  explain() {
    const examples = onePerWorkload(failing).slice(0, 3);
    const explanations = examples.map((each) => explainProblem(each.problem, [each]));
    const advice = [
      describeNode(ctx, 'Check the node first, before you change the workloads', node),
      suggest(ctx, 'To keep new pods off the node in the meantime', 'cordon', node),
      ...(explanations[0]?.advice ?? []).slice(0, 1),
    ];
    return { evidence: explanations.map(({ summary }) => summary), advice };
  },
});

/** If several workloads fail on one node and not on other nodes, the node is reported as the cause. */
export function suspectNodes(
  findings: readonly PodFinding[],
  ctx: PodContext,
): (finding: PodFinding) => Problem | undefined {
  const candidates = findings.filter(({ problem }) => problem.mayBeNodeFault);
  if (candidates.length === 0) return () => undefined;
  const failingByNode = Map.groupBy(candidates, ({ unready }) => unready?.pod.spec?.nodeName);
  const livePods = Map.groupBy(ctx.workloadIndex.pods.filter(isLive), ({ spec }) => spec?.nodeName);
  const hasHealthyNode = [...(nodesOf(ctx.read) ?? [])].some(
    ([name, node]) => isTrue(node, 'Ready') && !failingByNode.get(name)?.some(({ problem }) => problem.hasNoReason),
  );
  const problems = new Map<PodFinding, Problem>();
  for (const [node, failing] of failingByNode) {
    if (!node) continue;
    const pods = livePods.get(node) ?? [];
    const found = [
      ...failingOnlyHere(ctx, node, failing, pods),
      ...(hasHealthyNode ? neverStarted(failing, pods) : []),
    ];
    for (const each of found) problems.set(each, suspectNode(ctx, node, found));
  }
  return (finding) => problems.get(finding);
}
