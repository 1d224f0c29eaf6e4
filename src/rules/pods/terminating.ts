import { PODS } from '../../model/builtin-types.ts';
import { gather, type Cause, type Findings, type Trace } from '../../model/cause.ts';
import { finalizersOf, markedAt } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { addressOf, itemOf, label } from '../../model/resource.ts';
import { objectsOf, type Proposal } from '../../model/step.ts';
import { duration } from '../../model/words.ts';
import { EMPTY } from '../deletion/inventory.ts';
import { objectScene, setScene } from '../deletion/scene.ts';
import { trace } from '../deletion/trace.ts';
import { controllerOf, nodesOf, timeAt, type Pod } from './census.ts';
import type { Ward } from './diagnosis.ts';

const LONG_OVERDUE = 15_000;

/** Causes whose steps and evidence for one pod do not depend on the pods beside it. */
const SEPARABLE =
  /^(controller-(gone|unknown|working|failing)|job-tracking|builtin-finalizer|node-lost|pod-not-stopping)$/;

const traceOf = ({ look, context }: Ward, pod: Pod): Findings =>
  trace(look, context, objectScene(look, itemOf(PODS, pod), EMPTY));

/** Gives each pod its own trace, with its part of one that was made for all of them. */
function shareOut({ look }: Ward, model: Trace, pods: readonly Pod[]): Trace[] {
  const partsOf = (proposals: readonly Proposal[]): Map<string | undefined, Proposal[]> =>
    Map.groupBy(
      proposals.flatMap((each): Proposal[] =>
        each.kind === 'wait' ? each.objects.map((one) => ({ ...each, objects: [one] })) : [each],
      ),
      (each) => (each.kind === 'detour' ? undefined : objectsOf(each)[0]?.uid),
    );
  const remedies = model.causes.map(({ remedy }) => partsOf(remedy));
  return pods.map((pod): Trace => {
    const item = itemOf(PODS, pod);
    const target = addressOf(item);
    return {
      ...model,
      target,
      headline: `${label(item)} has been Terminating for ${duration(look.now - (markedAt(pod) ?? 0))}.`,
      causes: model.causes.map((cause, index) => ({
        ...cause,
        affected: [item],
        remedy: remedies[index]?.get(target.uid) ?? [],
      })),
      closing: model.closing.flatMap((each) => (each.kind === 'wait' ? [{ ...each, objects: [target] }] : [])),
      blockers: [{ item, note: finalizersOf(pod).join(', ') }],
      remaining: 0,
    };
  });
}

/** Pods with the same finalizers go through the rules together, as in a namespace, where dry runs are a sample. */
function together(ward: Ward, first: Pod, pods: readonly Pod[]): Trace | undefined {
  const { look, context } = ward;
  const items = pods.map((pod) => itemOf(PODS, pod));
  const scene = setScene(look, addressOf(itemOf(PODS, first)), items, [], 'marked');
  if (scene.held.length > pods.length) return undefined;
  const {
    traces: [model],
    notices,
  } = trace(look, context, scene);
  if (notices.length > 0) return undefined;
  const isAlike = ({ code, affected }: Cause): boolean => SEPARABLE.test(code) && affected.length === pods.length;
  return model?.causes.every(isAlike) ? model : undefined;
}

/** Where nothing but their node holds pods, only a person can help, and one pod stands for all. */
function byExample(ward: Ward, first: Pod): Trace | undefined {
  const [model] = traceOf(ward, first).traces;
  const isAlike = ({ code, stance }: Cause): boolean =>
    stance === 'stop' && /^(node-lost|pod-not-stopping)$/.test(code);
  return model?.causes.every(isAlike) ? model : undefined;
}

/** Terminating pods, by the deletion rules. Those probe each target, so pods that are held alike are taken as one. */
export function terminating(ward: Ward, pods: readonly Pod[]): Findings {
  const { look, context } = ward;
  const groups = Map.groupBy(pods, (pod) => {
    const { namespace, deletionTimestamp, deletionGracePeriodSeconds: grace, uid } = pod.metadata;
    const isOverdue = look.now - timeAt(deletionTimestamp) > Math.max(LONG_OVERDUE, context.options.stuckAfter);
    if (grace ? !isOverdue : finalizersOf(pod).length === 0) return uid;
    const node = grace ? (pod.spec?.nodeName ?? '') : '';
    const owner = controllerOf(pod);
    if (finalizersOf(pod).length > 0)
      return JSON.stringify([node, namespace, finalizersOf(pod), owner?.kind === 'Job' && owner.uid]);
    return `${node} ${isTrue(nodesOf(look)?.get(node), 'Ready') ? (namespace ?? '') : ''}`;
  });
  const found = look.each([...groups.values()], (group): Findings[] => {
    const [first, second] = group;
    const model =
      first && second && (finalizersOf(first).length > 0 ? together(ward, first, group) : byExample(ward, first));
    return model
      ? [{ traces: shareOut(ward, model, group), notices: [] }]
      : look.each(group, (pod) => traceOf(ward, pod));
  });
  return gather(found.flat());
}

/** A node that is down is one cause, whether it keeps pods from running or from going. */
export function withDeletions(pods: Findings, deletions: Findings): Findings {
  const byNode = new Map<string, Cause>();
  const down = pods.traces
    .flatMap(({ causes }) => causes)
    .filter(({ code }) => /^node-(lost|runtime-unhealthy|network-down)$/.test(code));
  for (const cause of new Map(down.map((each) => [each.code, each])).values())
    for (const name of cause.spread?.nodes ?? []) byNode.set(name, cause);
  const join = (cause: Cause): Cause => {
    const host = cause.stance === 'stop' ? byNode.get(cause.subject.name) : undefined;
    const isNetwork =
      cause.code === 'pod-not-stopping' &&
      host?.code === 'node-network-down' &&
      cause.evidence.some((line) => /^FailedKillPod.*(network|cni)/i.test(line));
    return host && (cause.code === 'node-lost' || isNetwork)
      ? { ...host, affected: cause.affected, advice: [...host.advice, ...cause.advice], remedy: cause.remedy }
      : cause;
  };
  return gather([
    { ...deletions, traces: deletions.traces.map((each) => ({ ...each, causes: each.causes.map(join) })) },
    pods,
  ]);
}
