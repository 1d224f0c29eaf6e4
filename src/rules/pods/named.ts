import { NAMESPACES, PODS } from '../../model/builtin-types.ts';
import type { Advice, Notice } from '../../model/cause.ts';
import { unstick } from '../../model/commands.ts';
import type { PodSelection } from '../../model/context.ts';
import { nearName } from '../../model/near-name.ts';
import { fieldAt, isRecord } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { itemOf, label, referenceTo } from '../../model/resource.ts';
import { eventsOf, isLive, statusesOf, type Pod, type Workload } from './census.ts';
import { onPod, type Ward } from './diagnosis.ts';
import { evictionOf, statusWord } from './symptoms.ts';
import { timelineOf } from './timeline.ts';

export function timelineNotice(ward: Ward, pod: Pod): Notice {
  const { look, census } = ward;
  const item = itemOf(PODS, pod);
  // A pod that failed by itself is not stuck, yet whoever names it wants to know how it ended.
  const failed =
    pod.status?.phase === 'Failed' && !evictionOf(pod)
      ? statusesOf(pod).find(({ state }) => state?.terminated?.exitCode)
      : undefined;
  const advice = failed && {
    text: `Container ${failed.name} ended with exit code ${failed.state?.terminated?.exitCode ?? ''}, and is not restarted. To see why`,
    command: onPod(ward, 'logs', pod, '-c', failed.name),
  };
  return {
    code: 'timeline',
    summary: `${label(item)} shows ${statusWord(pod)}${isTrue(pod, 'Ready') ? ', and is ready' : ''}. Its timeline:`,
    affected: [referenceTo(item)],
    details: timelineOf(pod, eventsOf(look, census, pod), look.now),
    advice: advice && [advice],
  };
}

/** A pod's name without the parts that its controllers made up. */
const stemOf = (name: string): string => name.replace(/(-[bcdfghj-np-tv-z2-9]{6,10}|-\d{8,})?-([a-z0-9]{5}|\d+)$/, '');

function pointerTo({ context }: Ward, { item, object, pods }: Workload): Advice {
  const labels = fieldAt(object, 'spec', 'selector', 'matchLabels');
  const selector = isRecord(labels)
    ? Object.entries(labels)
        .map(([key, value]) => `${key}=${String(value)}`)
        .join(',')
    : '';
  const [heir] = pods.filter(isLive);
  return {
    text: `Its name points to ${label(item)}${heir ? `, which now has pod/${heir.metadata.name}` : ''}`,
    command: unstick(context, 'pods', '-n', item.metadata.namespace ?? '', ...(selector ? ['-l', selector] : [])),
  };
}

/** A name copied from an old screen, or from another namespace, still says where to look. */
export function absentNotice(ward: Ward, name: string): Notice {
  const { look, census, context } = ward;
  const address = { type: PODS, namespace: census.namespace, name };
  const suggest = ({ metadata }: Pick<Pod, 'metadata'>): Advice => ({
    text: `Did you mean ${label({ type: PODS, metadata })}?`,
    command: unstick(context, 'pods', metadata.name, '-n', metadata.namespace ?? ''),
  });
  const [workload] = census.workloads
    .filter(({ item }) => item.type !== PODS && [name, stemOf(name)].includes(item.metadata.name))
    .map((each) => pointerTo(ward, each));
  const everywhere = look.glance<Pod>(PODS, { form: 'metadata' });
  const namesakes = everywhere.filter(({ metadata }) => metadata.name === name).slice(0, 3);
  const near = nearName(
    name,
    census.pods.map(({ metadata }) => metadata.name),
  );
  const kin =
    census.pods.find(({ metadata }) => metadata.name === near) ??
    everywhere.find(({ metadata }) => metadata.ownerReferences && stemOf(metadata.name) === stemOf(name));
  const advice = [...namesakes.map(suggest), ...(workload ? [workload] : [])];
  return {
    code: 'not-found',
    summary: `${label(address)} does not exist in context ${context.contextName}.`,
    affected: [referenceTo(address)],
    advice: advice.length === 0 && kin ? [suggest(kin)] : advice,
  };
}

/** An empty answer may only mean a mistyped namespace. */
export function noPodsNotice({ look, context }: Ward, { namespace, selector }: PodSelection): Notice {
  const home = namespace ? look.get({ type: NAMESPACES, name: namespace }, { optional: true }) : undefined;
  if (!namespace || !home?.ok || home.value)
    return {
      code: 'no-pods',
      summary: `No pod${namespace ? ` in ${namespace}` : ''} ${selector ? `matches ${selector}` : 'exists'} in context ${context.contextName}.`,
    };
  const near = nearName(
    namespace,
    look.glance(NAMESPACES, { form: 'metadata' }).map(({ metadata }) => metadata.name),
  );
  return {
    code: 'no-pods',
    summary: `namespace/${namespace} does not exist in context ${context.contextName}.`,
    advice: near ? [{ text: `Did you mean namespace/${near}?`, command: unstick(context, 'pods', '-n', near) }] : [],
  };
}
