import { PODS } from '../../model/builtin-types.ts';
import { gather, type Cause, type Findings, type Trace } from '../../model/cause.ts';
import { finalizersOf } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { addressOf, itemOf, label } from '../../model/resource.ts';
import { EMPTY } from '../deletion/inventory.ts';
import { objectScene } from '../deletion/scene.ts';
import { trace } from '../deletion/trace.ts';
import { nodesOf, timeAt, type Pod } from './census.ts';
import type { Ward } from './diagnosis.ts';

const LONG_OVERDUE = 15_000;

/**
 * Terminating pods, by the deletion rules. Those probe each pod with dry runs, so where only a person can help, one
 * pod stands for all that are held alike.
 */
export function terminating({ look, context }: Ward, pods: readonly Pod[]): Findings {
  const traceOf = (pod: Pod): Findings => trace(look, context, objectScene(look, itemOf(PODS, pod), EMPTY));
  const groups = Map.groupBy(pods, (pod) => {
    const { namespace, deletionTimestamp, deletionGracePeriodSeconds, uid } = pod.metadata;
    const isOverdue = look.now - timeAt(deletionTimestamp) > Math.max(LONG_OVERDUE, context.options.stuckAfter);
    if (!isOverdue || !deletionGracePeriodSeconds || finalizersOf(pod).length > 0) return uid;
    const node = pod.spec?.nodeName ?? '';
    return `${node} ${isTrue(nodesOf(look)?.get(node), 'Ready') ? (namespace ?? '') : ''}`;
  });
  const found = look.each([...groups.values()], ([first, ...rest]): Findings[] => {
    if (!first) return [];
    const lead = traceOf(first);
    const [model] = lead.traces;
    const isAlike = model?.causes.every(
      ({ code, stance }) => stance === 'stop' && /^(node-lost|pod-not-stopping)$/.test(code),
    );
    if (!model || !isAlike) return [lead, ...look.each(rest, traceOf)];
    const traces = rest.map((pod): Trace => {
      const item = itemOf(PODS, pod);
      const causes = model.causes.map((cause) => ({ ...cause, affected: [item] }));
      return {
        ...model,
        target: addressOf(item),
        headline: `${label(item)} is Terminating too.`,
        causes,
        closing: [],
        blockers: [],
      };
    });
    return [lead, { traces, notices: [] }];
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
    const host = cause.code === 'node-lost' && cause.stance === 'stop' ? byNode.get(cause.subject.name) : undefined;
    return host
      ? { ...host, affected: cause.affected, advice: [...host.advice, ...cause.advice], remedy: cause.remedy }
      : cause;
  };
  return gather([
    { ...deletions, traces: deletions.traces.map((each) => ({ ...each, causes: each.causes.map(join) })) },
    pods,
  ]);
}
