import { engine } from '../analyzers/index.ts';
import { traitsOf } from '../findings/codes.ts';
import { gather, type Diagnosis, type TargetResult } from '../findings/diagnosis.ts';
import type { Finding } from '../findings/finding.ts';
import { fromObjects } from '../graph/graph.ts';
import { MANY_NAMESPACES } from '../impact/cascade.ts';
import { PODS } from '../k8s/builtin-types.ts';
import { controllerOf, deletionStartedAt, finalizersOf, timeAt } from '../k8s/objects.ts';
import type { Pod } from '../k8s/pods.ts';
import { isTrue } from '../k8s/readiness.ts';
import { addressOf, itemOf, label } from '../k8s/resource.ts';
import { inventoryOf } from '../snapshot/inventory.ts';
import { nodesOf } from '../snapshot/lookups.ts';
import { objectsOf, type Proposal } from '../steps/step.ts';
import { duration, unique } from '../text/words.ts';
import type { PodContext } from '../workloads/context.ts';

/** A pod is grouped with other pods only if its grace period ended at least this long ago. */
const LONG_OVERDUE = 15_000;

const diagnoseOne = ({ read, context }: PodContext, pod: Pod): Diagnosis =>
  engine.analyze(read, context, fromObjects(addressOf(itemOf(PODS, pod)), [itemOf(PODS, pod)]));

/** Splits a result for several pods into one result for each pod. */
function splitByPod({ read }: PodContext, shared: TargetResult, pods: readonly Pod[]): TargetResult[] {
  const stepsByPod = (proposals: readonly Proposal[]): Map<string | undefined, Proposal[]> =>
    Map.groupBy(
      proposals.flatMap((each): Proposal[] =>
        each.kind === 'wait' ? each.objects.map((one) => ({ ...each, objects: [one] })) : [each],
      ),
      (each) => (each.kind === 'temporary' ? undefined : objectsOf(each)[0]?.uid),
    );
  const stepsByCause = shared.findings.map(({ steps }) => stepsByPod(steps));
  return pods.map((pod): TargetResult => {
    const item = itemOf(PODS, pod);
    const target = addressOf(item);
    return {
      ...shared,
      target,
      headline: `${label(item)} has been Terminating for ${duration(read.now - (deletionStartedAt(pod) ?? 0))}.`,
      findings: shared.findings.map((finding, index) => ({
        ...finding,
        affected: [item],
        steps: stepsByCause[index]?.get(target.uid) ?? [],
      })),
      finalSteps: shared.finalSteps.flatMap((each) => (each.kind === 'wait' ? [{ ...each, objects: [target] }] : [])),
      blockers: [{ item, note: finalizersOf(pod).join(', ') }],
      remaining: 0,
    };
  });
}

/** Diagnoses pods with the same finalizers at once, like the content of a namespace. Only some get a dry run. */
function diagnoseTogether(ctx: PodContext, first: Pod, pods: readonly Pod[]): TargetResult | undefined {
  const { read, context } = ctx;
  const items = pods.map((pod) => itemOf(PODS, pod));
  const graph = engine.graphOf(read, context, fromObjects(addressOf(itemOf(PODS, first)), items));
  if (graph.nodes.length > pods.length) return undefined;
  const { results, notices } = engine.analyze(read, context, graph);
  const shared = notices.length > 0 ? undefined : results[0];
  const appliesToAll = (each: Finding): boolean =>
    traitsOf(each).isPerObject === true && each.affected.length === pods.length;
  return shared?.findings.every(appliesToAll) ? shared : undefined;
}

/** If only their node blocks the pods, no step is planned. The result for the first pod then applies to all of them. */
function diagnoseByExample(ctx: PodContext, first: Pod): TargetResult | undefined {
  const [shared] = diagnoseOne(ctx, first).results;
  const appliesToAll = (each: Finding): boolean => each.state === 'blocked' && traitsOf(each).kubelet !== undefined;
  return shared?.findings.every(appliesToAll) ? shared : undefined;
}

/** The deletion rules send requests for each target, so pods that are blocked in the same way are diagnosed as a group. */
export function diagnoseTerminating(ctx: PodContext, pods: readonly Pod[]): Diagnosis {
  const { read, context } = ctx;
  // A pod can own any object in its namespace.
  if (unique(pods.map(({ metadata }) => metadata.namespace)).length > MANY_NAMESPACES)
    read.track(() => inventoryOf(read));
  const groups = Map.groupBy(pods, (pod) => {
    const { namespace, deletionTimestamp, deletionGracePeriodSeconds: grace, uid } = pod.metadata;
    const isOverdue = read.now - timeAt(deletionTimestamp) > Math.max(LONG_OVERDUE, context.options.stuckAfter);
    if (grace ? !isOverdue : finalizersOf(pod).length === 0) return uid;
    const node = grace ? (pod.spec?.nodeName ?? '') : '';
    const owner = controllerOf(pod);
    if (finalizersOf(pod).length > 0)
      return JSON.stringify([node, namespace, finalizersOf(pod), owner?.kind === 'Job' && owner.uid]);
    return `${node} ${isTrue(nodesOf(read)?.get(node), 'Ready') ? (namespace ?? '') : ''}`;
  });
  const found = read.flatMap([...groups.values()], (group): Diagnosis[] => {
    const [first, second] = group;
    const diagnose = first && finalizersOf(first).length > 0 ? diagnoseTogether : diagnoseByExample;
    const shared = first && second && diagnose(ctx, first, group);
    if (!shared) return read.each(group, (pod) => diagnoseOne(ctx, pod));
    return [{ results: splitByPod(ctx, shared, group), notices: [] }];
  });
  return gather(found);
}
