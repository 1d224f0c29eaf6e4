import type { V1LabelSelector, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { edgesTo, forEachItem } from '../../graph/graph.ts';
import { API_SERVICES, AUTOSCALERS, isCustomGroup, isWorkload, PODS } from '../../k8s/builtin-types.ts';
import { mayHideTypes, typeOfKind } from '../../k8s/discovery.ts';
import { selects } from '../../k8s/labels.ts';
import {
  conditionOf,
  conditionsOf,
  createdAt,
  fieldAt,
  timeAt,
  type Condition,
  type KubeObject,
  type Stored,
} from '../../k8s/objects.ts';
import { isLive, templateOf, type Pod } from '../../k8s/pods.ts';
import { numberAt } from '../../k8s/readiness.ts';
import { groupOf, kubectlArguments, label, wholeItem, type Address, type Item } from '../../k8s/resource.ts';
import { findListed, listedIn, listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { count, listOf, unique } from '../../text/words.ts';
import { quoted, suggest, suggestChange, suggestDescribe } from '../../workloads/messages.ts';
import { WORKLOAD_KINDS } from '../../workloads/workload-index.ts';

type Autoscaler = Stored<V2HorizontalPodAutoscaler>;

/** A metrics server needs about this long to have the first sample of a new pod. */
const FIRST_SAMPLE = 90_000;

const METRICS_APIS: Readonly<Record<string, string>> = {
  Resource: 'metrics.k8s.io',
  ContainerResource: 'metrics.k8s.io',
  Pods: 'custom.metrics.k8s.io',
  Object: 'custom.metrics.k8s.io',
  External: 'external.metrics.k8s.io',
};

/** The condition that says why it cannot scale. An autoscaler whose target is at zero is turned off on purpose. */
const failureOf = ({ object }: Item): Condition | undefined =>
  conditionsOf(object).find(
    ({ type, status, reason = '' }) =>
      ['AbleToScale', 'ScalingActive'].includes(type) &&
      status === 'False' &&
      !/^(ScalingDisabled|Backoff)/.test(reason),
  );

const isActive = (item: Item): boolean => !failureOf(item) && conditionOf(item.object, 'ScalingActive') !== undefined;

/** The workload to scale. Undefined if it cannot be read, and `missing` if it does not exist. */
function targetOf(
  read: Reader,
  context: Context,
  { object, metadata: { namespace } }: Item,
): Item | 'missing' | undefined {
  const { apiVersion = '', kind = '', name = '' } = (object as Autoscaler).spec?.scaleTargetRef ?? {};
  const type =
    WORKLOAD_KINDS.find((each) => each.kind === kind && !isCustomGroup(groupOf(apiVersion))) ??
    typeOfKind(read.discovery(), groupOf(apiVersion), kind);
  if (!type) return mayHideTypes(read.discovery(), groupOf(apiVersion)) ? undefined : 'missing';
  const found = findListed(read, { type, namespace, name }, scopeOf(context, namespace));
  return found.ok ? (found.value ? wholeItem(type, found.value) : 'missing') : undefined;
}

/** Utilization is a share of the request. The pods are checked, because a LimitRange or a webhook can add requests. */
function missingRequests(read: Reader, context: Context, item: Item, target: Item): string[] {
  const { namespace } = item.metadata;
  const selector = fieldAt(target.object, 'spec', 'selector') as V1LabelSelector | undefined;
  const pods = (listedIn<Pod>(read, PODS, scopeOf(context, namespace), namespace) ?? []).filter(
    (pod) => isLive(pod) && selector?.matchLabels && selects(selector, pod.metadata.labels),
  );
  const specs = (pods.length > 0 ? pods : [templateOf(target.object as KubeObject)]).map(({ spec }) => spec);
  const lines = ((item.object as Autoscaler).spec?.metrics ?? []).flatMap(({ resource, containerResource }) => {
    const metric = resource ?? containerResource;
    if (metric?.target.type !== 'Utilization') return [];
    return specs
      .filter((spec) => containerResource ?? !spec?.resources?.requests?.[metric.name])
      .flatMap((spec) => spec?.containers ?? [])
      .filter(
        ({ name, resources }) =>
          name === (containerResource?.container ?? name) &&
          !(resources?.requests?.[metric.name] ?? resources?.limits?.[metric.name]),
      )
      .map(({ name }) => `container ${name} has no ${metric.name} request`);
  });
  return unique(lines);
}

/** Says which of the metrics APIs that it needs are missing, or do not answer. */
function missingApis(read: Reader, { object }: Item): { text: string; down?: Address }[] {
  const { types, failed, isPartial } = read.discovery();
  return unique(((object as Autoscaler).spec?.metrics ?? []).flatMap(({ type }) => METRICS_APIS[type] ?? [])).flatMap(
    (group) => {
      const down = failed.find((each) => each.group === group);
      if (down)
        return {
          text: `The API ${group} does not answer.`,
          down: { type: API_SERVICES, name: `${down.version}.${group}` },
        };
      const isServed =
        isPartial ||
        types.some((type) => type.group === group) ||
        read
          .explain((detail) => detail.list(API_SERVICES, { form: 'metadata' }).map(({ metadata }) => metadata.name))
          .some((name) => name.replace(/^[^.]*\./, '') === group);
      return isServed
        ? []
        : {
            text: `The cluster has no API ${group}, so ${group === METRICS_APIS.Resource ? 'metrics-server' : 'a metrics adapter'} is not installed.`,
          };
    },
  );
}

function cannotScale(read: Reader, context: Context, item: Item): Finding | undefined {
  if (isActive(item)) return undefined;
  const [failure, target] = [failureOf(item), targetOf(read, context, item)];
  const since = timeAt(failure?.lastTransitionTime) || createdAt(item);
  const reported = failure ? [quoted(`It reports ${failure.reason ?? ''}`, failure.message)] : [];
  const { kind = '', name = '' } = (item.object as Autoscaler).spec?.scaleTargetRef ?? {};
  if (target === 'missing')
    return about(item, 'autoscaler-target-missing', {
      ...needsChange(read, context, since),
      summary: `${label(item)} cannot scale, because its target ${kind.toLowerCase()}/${name} does not exist.`,
      evidence: reported,
      advice: [
        suggest(
          { context },
          'Correct scaleTargetRef. The autoscaler then sets the replicas of that workload, and may lower them',
          'edit',
          ...kubectlArguments(item),
        ),
      ],
    });
  if (target && fieldAt(target.object, 'spec', 'replicas') === 0) return undefined;
  const [requests, apis] = read.all(
    () => (target ? missingRequests(read, context, item, target) : []),
    () => missingApis(read, item),
  );
  if (target && requests.length > 0) {
    const text = 'Set the requests. That replaces the pods, and the autoscaler may then lower the replicas';
    return about(item, 'autoscaler-no-requests', {
      ...needsChange(read, context, since),
      summary: `${label(item)} cannot compute the utilization, because in ${label(target, item.metadata.namespace)}, ${listOf(requests)}.`,
      evidence: [
        'Utilization is a percentage of the request.',
        ...apis.map((each) => `There is a second problem. ${each.text}`),
        ...(apis.length > 0 ? [] : reported),
      ],
      advice: [suggestChange({ read, context }, target, text, 'edit')],
    });
  }
  const hasNoReadyPod =
    target && isWorkload(target) && numberAt(target.object as KubeObject, 'status', 'readyReplicas') === 0;
  // Pods that are not ready have no metrics. The engine goes on to those pods.
  if (apis.length === 0 && (!failure || (hasNoReadyPod && failure.type === 'ScalingActive'))) return undefined;
  const down = apis
    .flatMap((each) => each.down ?? [])
    .flatMap((address) => {
      const api = read.ifReadable(address);
      return api ? wholeItem(API_SERVICES, api) : [];
    });
  const isAboutMetrics = apis.length > 0 || /Metric/.test(failure?.reason ?? '');
  return about(item, isAboutMetrics ? 'autoscaler-no-metrics' : 'autoscaler-failing', {
    ...(apis.length > 0 ? needsChange(read, context, since) : mayPass(read, context, since, FIRST_SAMPLE)),
    groupKey: apis[0]?.text ?? item.metadata.uid,
    because: down,
    summary: `${label(item)} cannot scale${isAboutMetrics ? ', because it gets no metrics' : ''}.`,
    evidence: [...apis.map(({ text }) => text), ...reported],
    advice: [
      suggestDescribe(
        { context },
        `${isAboutMetrics ? 'Install or repair the server for these metrics. ' : ''}To see the autoscaler's events`,
        item,
      ),
    ],
  });
}

/** Explains HorizontalPodAutoscalers that cannot scale. */
export const autoscalerAnalyzer: Analyzer = {
  kinds: [AUTOSCALERS],
  status: (item) =>
    isActive(item)
      ? { state: 'Current', note: 'active' }
      : { state: 'Failed', note: failureOf(item)?.reason ?? 'no status yet' },
  waitsFor(read, context, { item }) {
    const target = isActive(item) ? undefined : targetOf(read, context, item);
    return edgesTo('manages', typeof target === 'object' ? [target] : []);
  },
  rules: [forEachItem(cannotScale)],
  describe(_read, _context, item) {
    const { spec, status } = item.object as Autoscaler;
    if (conditionOf(item.object, 'ScalingActive')?.reason === 'ScalingDisabled')
      return `${label(item)} does not scale, because its target is scaled to zero.`;
    if (!isActive(item)) return `${label(item)} has not computed a number of replicas yet, and no error was found.`;
    return `${label(item)} is not stuck. It wants ${status?.desiredReplicas ?? 0} of at most ${count(spec?.maxReplicas ?? 0, 'replica')}.`;
  },
  area: 'workloads',
  scan: (read, _context, namespace) => listItems(read, AUTOSCALERS, namespace).filter((item) => !isActive(item)),
};
