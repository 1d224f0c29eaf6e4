import { unstick } from '../findings/commands.ts';
import { placeOf, type PodSelection } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { Advice } from '../findings/finding.ts';
import { isPod, NAMESPACES, PODS } from '../k8s/builtin-types.ts';
import { fieldAt, isRecord, isTerminating } from '../k8s/objects.ts';
import { isLive, podLabel, statusesOf, type Pod } from '../k8s/pods.ts';
import { isTrue } from '../k8s/readiness.ts';
import { itemOf, label, referenceTo } from '../k8s/resource.ts';
import type { DetailReader } from '../snapshot/reader.ts';
import { nearName } from '../text/near-name.ts';
import { eventsSeen, listEvents, type PodContext } from '../workloads/context.ts';
import { suggestForPod } from '../workloads/messages.ts';
import { evictionOf, statusWord } from '../workloads/pod-status.ts';
import { timelineOf } from '../workloads/timeline.ts';
import type { Workload } from '../workloads/workload-index.ts';

export function timelineNotice(ctx: PodContext, pod: Pod): Notice {
  const item = itemOf(PODS, pod);
  // A pod that failed by itself is not stuck, but a user who names the pod wants to know why it failed.
  const hasFailed = pod.status?.phase === 'Failed' && !evictionOf(pod);
  const failed = hasFailed ? statusesOf(pod).find(({ state }) => state?.terminated?.exitCode) : undefined;
  const text = `Container ${failed?.name} exited with code ${failed?.state?.terminated?.exitCode}, and will not be restarted. To see why`;
  return {
    code: 'timeline',
    summary: `${label(item)} ${isTerminating(pod) ? 'is Terminating. It ' : ''}has the status ${statusWord(pod)}${isTrue(pod, 'Ready') ? ', and is Ready' : ''}. Its timeline:`,
    affected: [referenceTo(item)],
    details: timelineOf(pod, eventsSeen(ctx, item), ctx.read.now, listEvents(ctx).ok),
    advice: failed && [suggestForPod(ctx, text, 'logs', pod, '-c', failed.name)],
  };
}

/** A pod's name without the suffixes that its controllers generated. */
const baseName = (name: string): string =>
  name.replace(/(-[bcdfghj-np-tv-z2-9]{6,10}|-\d{8,})?-([a-z0-9]{5}|\d+)$/, '');

function suggestWorkload({ context }: PodContext, { item, object, pods }: Workload): Advice {
  const labels = fieldAt(object, 'spec', 'selector', 'matchLabels');
  const selector = Object.entries(isRecord(labels) ? labels : {}).map((pair) => pair.join('='));
  const current = pods.find(isLive);
  return {
    text: `The name matches ${label(item)}${current ? `, which now has ${podLabel(current)}` : ''}. To check its pods`,
    command: unstick(
      context,
      'pods',
      '-n',
      item.metadata.namespace ?? '',
      ...(selector[0] ? ['-l', selector.join()] : []),
    ),
  };
}

/** The pod may have been replaced, or may be in another namespace, so this suggests what the user may have meant. */
export function notFoundNotice(ctx: PodContext, detail: DetailReader, name: string): Notice {
  const { namespace, pods, workloads } = ctx.workloadIndex;
  const address = { type: PODS, namespace, name };
  const suggestPod = ({ metadata }: Pod): Advice => ({
    text: `Did you mean ${label({ type: PODS, metadata })}?`,
    command: unstick(ctx.context, 'pods', metadata.name, '-n', metadata.namespace ?? ''),
  });
  const workload = workloads.find(({ item }) => !isPod(item) && [name, baseName(name)].includes(item.metadata.name));
  const allPods = detail.list<Pod>(PODS, { form: 'metadata' });
  const sameName = allPods.filter(({ metadata }) => metadata.name === name).slice(0, 3);
  const names = pods.map(({ metadata }) => metadata.name);
  const similar =
    pods[names.indexOf(nearName(name, names) ?? '')] ??
    allPods.find(({ metadata }) => metadata.ownerReferences && baseName(metadata.name) === baseName(name));
  const advice = [...sameName.map(suggestPod), ...(workload ? [suggestWorkload(ctx, workload)] : [])];
  return {
    code: 'not-found',
    summary: `${label(address)} does not exist in ${placeOf(ctx.context)}.`,
    affected: [referenceTo(address)],
    advice: advice.length === 0 && similar ? [suggestPod(similar)] : advice,
  };
}

/** The API server returns an empty list for a namespace that does not exist, so this checks for a mistyped name. */
export function noPodsNotice({ read, context }: PodContext, detail: DetailReader, selection: PodSelection): Notice {
  const { namespace, selector } = selection;
  if (!read.tryList(PODS, { namespace }).ok) return { code: 'no-pods', summary: 'The dump has no such pod.' };
  const found = namespace ? read.get({ type: NAMESPACES, name: namespace }) : undefined;
  if (!namespace || !found?.ok || found.value) {
    const summary = `No pod${namespace ? ` in ${namespace}` : ''} ${selector ? `matches ${selector}` : 'exists'} in ${placeOf(context)}.`;
    return { code: 'no-pods', summary };
  }
  const names = detail.list(NAMESPACES, { form: 'metadata' }).map(({ metadata }) => metadata.name);
  const near = nearName(namespace, names);
  return {
    code: 'no-pods',
    replacesAllClear: true,
    summary: `namespace/${namespace} does not exist in ${placeOf(context)}.`,
    advice: near ? [{ text: `Did you mean namespace/${near}?`, command: unstick(context, 'pods', '-n', near) }] : [],
  };
}
