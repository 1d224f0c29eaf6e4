import { distance } from 'fastest-levenshtein';
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, needsChange } from '../../findings/live.ts';
import { AUTOSCALERS, PODS, STATEFUL_SETS } from '../../k8s/builtin-types.ts';
import { formatSelector } from '../../k8s/labels.ts';
import { conditionsOf, controllerOf, createdAt, fieldAt, timeAt } from '../../k8s/objects.ts';
import { isLive } from '../../k8s/pods.ts';
import { itemOf, label, labelsOf, referenceTo, wholeItem, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { listOf, uniqueBy } from '../../text/words.ts';
import { autoscalersOf } from '../../workloads/autoscalers.ts';
import { whoSet } from '../../workloads/fixes.ts';
import { suggestChange } from '../../workloads/messages.ts';
import {
  backendsOf,
  podLabelsOf,
  podsBeside,
  selectorOf,
  workloadsBehind,
  workloadsBeside,
  type Service,
} from './backends.ts';

type Labels = Readonly<Record<string, string>>;

/** What may scale a workload up again. An ordinary HorizontalPodAutoscaler does nothing at zero replicas. */
function scalerOf(
  read: Reader,
  context: Context,
  workload: Item,
): { name: string; startsFromZero: boolean } | undefined {
  const { namespace, annotations = {} } = workload.metadata;
  const owner = controllerOf(workload);
  const mark = CONVENTIONS.scaledDownMarks.find((key) => key in annotations);
  if (owner || mark) return { name: owner ? label(owner) : `the tool that set ${mark ?? ''}`, startsFromZero: true };
  const [scaler] = autoscalersOf(read, context, workload);
  if (!scaler) return undefined;
  const startsFromZero =
    scaler.type !== AUTOSCALERS ||
    fieldAt(scaler.object, 'spec', 'minReplicas') === 0 ||
    controllerOf(scaler) !== undefined;
  return { name: label(scaler, namespace), startsFromZero };
}

function scaledToZero(read: Reader, context: Context, item: Item, workload: Item): Finding {
  const name = label(workload, item.metadata.namespace);
  const scaler = scalerOf(read, context, workload);
  if (scaler) {
    const who = scaler.startsFromZero
      ? `Its replicas are managed by ${scaler.name}.`
      : `${scaler.name} does not scale up from zero. If no other tool does, scale it up yourself.`;
    const summary = `${label(item)} has no endpoints, because ${name} is scaled to zero. ${who}`;
    return about(item, 'service-scaled-to-zero', {
      notStuck: scaler.startsFromZero ? 'deliberate' : 'unknown',
      summary,
    });
  }
  const text = 'Someone may have stopped it on purpose. If it should run, scale it up';
  const since = Math.max(
    createdAt(item),
    ...conditionsOf(workload.object).map(({ lastTransitionTime }) => timeAt(lastTransitionTime)),
  );
  return about(item, 'service-scaled-to-zero', {
    ...needsChange(read, context, since),
    subject: referenceTo(workload),
    explain: () => ({
      summary: `${label(item)} has no endpoints, because ${name} is scaled to zero.`,
      evidence: [`No autoscaler manages that ${workload.type.kind}.${whoSet(read, workload, 'replicas')}`],
      advice: [suggestChange({ read, context }, workload, text, 'scale', '--replicas=1')],
    }),
  });
}

/** 1 for the same text, and 0 for texts that have nothing in common. */
const likeness = (a: string, b: string): number =>
  a === b
    ? 1
    : Math.min(0.9, (a.includes(b) || b.includes(a) ? 0.3 : 0) + 1 - distance(a, b) / Math.max(a.length, b.length));

/** How well the labels fit a selector, from 0 to 1. A key can be misspelt too. */
function closeness(selector: Labels, labels: Labels): number {
  const scores = Object.entries(selector).map(([key, value]) =>
    Object.hasOwn(labels, key)
      ? 0.2 + 0.8 * likeness(value, labels[key] ?? '')
      : Object.values(labels).includes(value)
        ? 0.6
        : 0,
  );
  return scores.reduce((sum, each) => sum + each, 0) / scores.length;
}

function differenceOf(selector: Labels, labels: Labels): string {
  const differing = Object.entries(selector).filter(([key, value]) => labels[key] !== value);
  return listOf(
    differing.map(([key, value]) => {
      const own = Object.hasOwn(labels, key) ? key : Object.keys(labels).find((each) => labels[each] === value);
      return own ? `${own}=${labels[own] ?? ''} instead of ${key}=${value}` : `no label ${key}`;
    }),
  );
}

function matchesNothing(
  read: Reader,
  context: Context,
  item: Item,
  selector: Labels,
  workloads: readonly Item[],
): Finding {
  const pods = (podsBeside(read, context, item) ?? []).filter(isLive);
  const examples = uniqueBy(pods, (pod) => controllerOf(pod)?.uid ?? pod.metadata.uid);
  const [nearest] = [...examples.map((pod) => wholeItem(PODS, pod)), ...workloads]
    .map((each) => ({ item: each, labels: podLabelsOf(each) }))
    .map((each) => ({ ...each, score: closeness(selector, each.labels) }))
    .filter(({ score }) => score > 0)
    .sort(
      (a, b) =>
        b.score - a.score ||
        likeness(item.metadata.name, b.item.metadata.name) - likeness(item.metadata.name, a.item.metadata.name),
    );
  const alike = nearest
    ? pods.filter(
        ({ metadata }) =>
          Object.keys(selector).every((key) => metadata.labels?.[key] === nearest.labels[key]) &&
          closeness(selector, metadata.labels ?? {}) === nearest.score,
      )
    : [];
  const names = labelsOf(
    alike.length > 0 ? alike.map((pod) => itemOf(PODS, pod)) : nearest ? [nearest.item] : [],
    2,
    item.metadata.namespace,
  );
  const summary = `${label(item)} has no endpoints, because its selector ${formatSelector({ matchLabels: selector })} matches no pod.`;
  const owner = controllerOf(item);
  const isMisspelt =
    nearest && Object.entries(selector).every(([key, value]) => distance(value, nearest.labels[key] ?? '') <= 2);
  // Operators keep Services for roles that no pod has now. Charts add headless Services for components that may not exist.
  const isSpare = owner !== undefined || ((item.object as Service).spec?.clusterIP === 'None' && !isMisspelt);
  const text = 'If those are the right pods, correct the selector. They then get the traffic at once';
  return about(item, 'service-selector', {
    ...needsChange(read, context, createdAt(item)),
    ...(isSpare && !context.named && !context.isDeeper && { notStuck: 'deliberate' }),
    summary,
    evidence: [
      nearest
        ? `The nearest match is ${names}, with ${differenceOf(selector, nearest.labels)}.`
        : `No pod or workload in ${item.metadata.namespace ?? ''} has similar labels.`,
      ...(owner ? [`${label(owner)} owns the Service, and may keep it for pods that it does not need now.`] : []),
    ],
    advice: [
      nearest
        ? suggestChange({ read, context }, item, text, 'edit')
        : { text: 'Deploy the pods that it should select. A Service selects only pods in its own namespace.' },
    ],
  });
}

/** Explains a Service that selects no pod. If a workload should have such pods, the engine goes on to that workload. */
export function noPods(read: Reader, context: Context, item: Item): Finding | undefined {
  const selector = selectorOf(item);
  if (!selector || backendsOf(read, context, item)?.length !== 0) return undefined;
  const [all, behind] = [workloadsBeside(read, context, item), workloadsBehind(read, context, item)];
  if (!all || !behind) return undefined;
  // A selector can also name one pod of a StatefulSet, by a label that the template does not have.
  const podName = selector['statefulset.kubernetes.io/pod-name'];
  if (
    podName &&
    all.some(({ type, metadata }) => type === STATEFUL_SETS && podName.replace(/-\d+$/, '') === metadata.name)
  )
    return undefined;
  const [first] = behind;
  if (!first) return matchesNothing(read, context, item, selector, all);
  return behind.every(({ object }) => fieldAt(object, 'spec', 'replicas') === 0)
    ? scaledToZero(read, context, item, first)
    : undefined;
}
