import {
  losses,
  overduePods,
  protectedPods,
  refusals,
  returnedPods,
  withAge,
  withoutRoom,
} from '../../drain/blockers.ts';
import { planDrain, type DrainPlan } from '../../drain/drain-plan.ts';
import { drainOf, type Drain, type Eviction } from '../../drain/evictions.ts';
import { drainingSince, isBeingRemoved, isCordoned, isDraining } from '../../drain/nodes.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import { unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding, Fix } from '../../findings/finding.ts';
import { about, offer } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import { uidsOf } from '../../k8s/builtin-types.ts';
import { nodeProblemOf } from '../../k8s/nodes.ts';
import { isTerminating } from '../../k8s/objects.ts';
import { isServing, type Node } from '../../k8s/pods.ts';
import { kubectlArguments, label, labelsOf, type Item } from '../../k8s/resource.ts';
import { couldNotRead } from '../../snapshot/query.ts';
import { Reader } from '../../snapshot/reader.ts';
import { openingWrites } from '../../steps/step.ts';
import { count, listOf, unique } from '../../text/words.ts';

const isChosen = ({ named, options }: Context, item: Item): boolean =>
  options.fix === 'drain' && named === item.metadata.uid;

function fixFor({ ctx, item, node, evictions }: Drain, { steps, evicted, outages }: DrainPlan): Fix[] {
  if (openingWrites(steps).length === 0) return [];
  const all = [...evicted];
  const scaled = steps.flatMap((step) => (step.kind === 'temporary' ? step.apply.address : []));
  const losses = [
    all.some(({ isBare }) => isBare) && 'deletes pods that nothing creates again',
    all.some(({ localVolumes }) => localVolumes.length > 0) && 'deletes local data',
    all.some(({ protection }) => protection) && 'overrules do-not-disrupt annotations',
    outages.size > 0 &&
      `leaves ${labelsOf(unique([...outages].flatMap(({ workload }) => workload?.item ?? [])))} with no ready pod for a while`,
    all.some(({ noRoom, pod }) => noRoom && isServing(pod)) && 'evicts pods that have no room elsewhere',
  ].filter((each) => each !== false);
  const summary = [
    `${isCordoned(node) ? 'Evict' : 'Cordon the node, and evict'} ${count(evicted.size, 'pod')}${evicted.size < evictions.length ? ` of ${evictions.length}` : ''}.`,
    scaled.length > 0 && `To satisfy a budget, add one replica to ${labelsOf(scaled)} for a short time.`,
    losses.length > 0 && `Warning: this ${listOf(losses)}.`,
  ];
  return [offer(ctx.context, 'drain', item, summary.filter(Boolean).join(' '), steps)];
}

/** Each blocker offers the drain that gets past it, if there is one. */
function blockersOf(drain: Drain, evictions: readonly Eviction[], plans: readonly DrainPlan[]): Finding[] {
  const { ctx, node } = drain;
  const byKubectl = isBeingRemoved(node) && !isChosen(ctx.context, drain.item) ? [] : evictions;
  const { returned = [], others = [] } = Object.groupBy(byKubectl, (each) =>
    plans[0]?.returned.includes(each) ? 'returned' : 'others',
  );
  const blockers = [
    ...refusals(drain, evictions),
    ...protectedPods(drain, evictions),
    ...losses(drain, others),
    ...withoutRoom(drain, others),
    ...returnedPods(drain, returned),
  ];
  const fixes = plans.map((plan) => fixFor(drain, plan));
  return blockers.map(({ held, ...finding }) => ({
    since: drainingSince(node) || undefined,
    ...finding,
    fixes: fixes[plans.findIndex(({ evicted }) => held.every((each) => evicted.has(each)))],
  }));
}

/** The node never counts as drained while it has a pod to evict, whatever the reason why that pod has no step. */
function unplanned({ ctx, item }: Drain, left: readonly Eviction[]): Finding {
  const pods = left.map((each) => each.item);
  return about(item, 'drain-unfinished', {
    groupKey: `${item.metadata.uid} left`,
    affected: [item, ...pods],
    summary: `The ${ctx.context.allowed ? 'saved ' : ''}plan does not have the steps that evict ${labelsOf(pods)}.`,
    advice: [{ text: 'Make a new plan after the other pods have moved.' }],
  });
}

/** With --fix drain, one finding has the plan, and the others are what that plan leaves on the node. */
function withFix(drain: Drain, plan: DrainPlan, forced: DrainPlan): Finding[] {
  const { item, evictions, stopping, node } = drain;
  const left = evictions.filter((each) => !plan.evicted.has(each) && !plan.unsaved.includes(each));
  const fixes = fixFor(drain, plan);
  const isLost = nodeProblemOf(node) !== undefined && plan.evicted.size > 0;
  const unfinished = about(item, 'drain-unfinished', {
    affected: [item, ...[...plan.evicted].map((each) => each.item), ...stopping],
    summary: `${evictions.length > 0 ? `The drain of ${label(item)} can evict ${plan.evicted.size} of ${count(evictions.length, 'pod')}` : `${label(item)} has no pod to evict`}. The pods of DaemonSets, static pods and finished pods stay.`,
    evidence: isLost ? ['The node is not ready, so evicted pods may stay Terminating.'] : [],
    fixes,
    ...(fixes.length === 0 && {
      state: 'waiting',
      steps: plan.steps,
      summary: `${count(stopping.length, 'pod is', 'pods are')} still stopping on ${label(item)}.`,
    }),
  });
  const blockers = blockersOf(drain, left, [forced]);
  const explained = uidsOf(blockers.flatMap(({ affected }) => affected));
  const rest = evictions.filter((each) => !plan.evicted.has(each) && !explained.has(each.pod.metadata.uid));
  return [
    ...(plan.steps.length > 0 ? [unfinished] : []),
    ...(rest.length > 0 ? [unplanned(drain, rest)] : []),
    ...blockers,
    ...overduePods(drain),
  ];
}

function preview(drain: Drain, plan: DrainPlan, hasBlockers: boolean): Finding {
  const { item, evictions, stopping } = drain;
  const pods = `A drain has ${count(evictions.length, 'pod')} to evict${stopping.length > 0 ? `, and ${stopping.length} more ${stopping.length > 1 ? 'are' : 'is'} stopping` : ''}`;
  return about(item, 'drain-preview', {
    notStuck: 'harmless',
    summary: hasBlockers
      ? `Nobody is draining ${label(item)}. ${pods}, and would meet the problems below.`
      : `${pods}, and nothing ${drain.ctx.read.blindSpots.length > 0 ? 'that could be read ' : ''}blocks it.`,
    fixes: hasBlockers || evictions.length === 0 ? [] : fixFor(drain, plan),
  });
}

function findingsFor(read: Reader, context: Context, node: Node): Finding[] {
  const drain = drainOf(read, context, node);
  if (drain.ctx.workloadIndex.failure) return [];
  const [plan, forced] = read.all(
    () => planDrain(drain, context.options.force),
    () => planDrain(drain, true),
  );
  if (isChosen(context, drain.item)) return withFix(drain, plan, forced);
  const blockers = [...blockersOf(drain, drain.evictions, [plan, forced]), ...overduePods(drain)];
  if (!isDraining(node))
    return [preview(drain, plan, blockers.length > 0), ...blockers.map((each) => asNotice(context, each))];
  if (blockers.length === 0)
    return context.named && drain.evictions.length + drain.stopping.length > 0 ? [preview(drain, plan, false)] : [];
  return blockers.map((each) => withAge(read, context, { since: drainingSince(node) || undefined, ...each }));
}

/** A notice is not followed to a deeper cause, so it gives the command that does. */
function asNotice(context: Context, finding: Finding): Finding {
  const [unready] = finding.because?.filter((item) => !isTerminating(item)) ?? [];
  const why = unready
    ? [{ text: 'To see why its pods are not ready', command: unstick(context, ...kubectlArguments(unready)) }]
    : [];
  return { ...finding, notStuck: 'harmless', advice: [...why, ...(finding.advice ?? [])] };
}

/** What holds up the drain of a node. If nobody drains the node, and the user names it, these are notices. */
export const blockedDrain = forEachItem((read, context, item) => {
  const node = item.object;
  if (!node || context.isDeeper) return undefined;
  if (isDraining(node) || isChosen(context, item)) return findingsFor(read, context, node);
  if (!context.named) return undefined;
  const { value, unseen } = read.optional(() => read.track(() => findingsFor(read, context, node)));
  const summary = `${couldNotRead(unseen)} So it is not known what would block a drain.`;
  return unseen.length > 0 ? about(item, 'drain-preview', { notStuck: 'harmless', summary }) : value;
});

export const concludeDrain: NonNullable<Analyzer['conclude']> = (_read, context, { target }, findings) => ({
  finalSteps: [],
  // A budget that has refused an eviction adds a wait, so that plan is another one.
  fingerprint: findings.map(({ steps, affected }) => `${steps.length} ${affected.length}`).join(),
  ...(context.options.fix === 'drain' && {
    success: `${label(target)} is drained. It stays cordoned until you uncordon it.`,
  }),
});
