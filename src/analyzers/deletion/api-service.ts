import type { V1APIService } from '@kubernetes/client-node';
import { backendOf } from '../../admission/backend.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { failureCondition, firstItem, pendingIn, type Graph, type Rule } from '../../graph/graph.ts';
import { deletion, untilGone } from '../../graph/steps.ts';
import { API_SERVICES, isPod, NAMESPACES } from '../../k8s/builtin-types.ts';
import { storesNothing, type FailedGroup } from '../../k8s/discovery.ts';
import {
  conditionOf,
  describeCondition,
  finalizersOf,
  isTerminating,
  lastWriter,
  type KubeObject,
  type Stored,
} from '../../k8s/objects.ts';
import { apiVersionOf, itemOf, referenceTo } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { specFinalizersOf } from '../../steps/change.ts';
import { recreation } from '../../steps/recreation.ts';
import type { Risk, TemporaryChangeSpec } from '../../steps/step.ts';
import { duration, excerpt, listOf, uniqueBy } from '../../text/words.ts';
import { recordSteps } from './api-record.ts';
import { apisReportedDown } from './uncollected.ts';
import { unlistedIn } from './unreadable.ts';

/** No namespace can finish deleting while one aggregated API cannot list its objects. */
export const apiService: Rule = (read, context, graph) => {
  if (graph.of !== 'namespace' || !graph.namespace || !specFinalizersOf(graph.namespace).includes('kubernetes'))
    return [];
  // Discovery is cached, so it can still name an API whose lists already fail.
  const unavailable = graph.gaps
    .filter(({ failure }) => failure.code === 503)
    .map(({ type, failure }) => ({ ...type, reason: failure.message }));
  const apis = uniqueBy([...graph.failedGroups, ...unavailable, ...apisReportedDown(read, graph)], apiVersionOf);
  return read.flatMap(apis, (failed) => explain(read, context, graph, failed));
};

function explain(read: Reader, context: Context, graph: Graph, failed: FailedGroup): Finding[] {
  const address = { type: API_SERVICES, name: `${failed.version}.${failed.group}` };
  const api = apiVersionOf(failed);
  const [stored, others] = read.all(
    () => read.get<Stored<V1APIService>>(address),
    () =>
      read.explain((detail) =>
        detail
          .list(NAMESPACES, { form: 'metadata' })
          .filter((each) => isTerminating(each) && each.metadata.uid !== graph.target.uid)
          .map(({ metadata }) => metadata.name),
      ),
  );
  const command = kubectl(context, 'describe', 'apiservice', address.name);
  const down = {
    code: 'api-service-down',
    groupKey: address.name,
    summary: `The API ${api} does not answer. No namespace can finish deleting until it does.`,
    affected: firstItem(graph),
    advice: [
      {
        text: 'If you still need this API, repair the Service behind it. Namespaces then finish deleting by themselves. To see its state',
        command,
      },
    ],
  } as const;
  if (!stored.ok) {
    const confirmed = failureCondition(graph, 'NamespaceDeletionDiscoveryFailure')?.includes(api);
    return confirmed
      ? [{ ...down, subject: referenceTo(address), evidence: ['Its APIService could not be read.'], state: 'blocked' }]
      : [];
  }
  // Kubernetes manages the APIServices of built-in groups and of CRDs, and re-creates them at once.
  if (!stored.value || stored.value.metadata.labels?.['kube-aggregator.kubernetes.io/automanaged']) return [];

  const object = stored.value;
  const item = itemOf(API_SERVICES, object);
  const backend = object.spec?.service ? backendOf(read, object.spec.service) : undefined;
  const available = conditionOf(object, 'Available');

  const names = `${others.length > 1 ? 'namespaces' : 'namespace'} ${listOf(others, 20)}`;
  const alsoUnblocks = others.length > 0 ? ` This also unblocks the Terminating ${names}.` : '';
  const evidence = [
    available?.status === 'True'
      ? `The APIService is Available, but ${failed.reason}.`
      : excerpt(available ? describeCondition(available) : 'The APIService has no Available condition.'),
    backend?.evidence ?? 'The APIService names no Service.',
    ...registeredSince(read, graph, object),
  ];
  const stores = storesNothing(failed.group)
    ? ''
    : ' Objects that this API stores for the namespace will not be deleted.';
  const found = { ...down, subject: referenceTo(item), evidence, because: backend?.because };
  if (backend?.state === 'gone') {
    const consequence = `The API is removed from the whole cluster, until its add-on is installed again.${stores}${alsoUnblocks}`;
    const summary = `The Service of the API ${api} is gone. No namespace can finish deleting while that API is registered.`;
    const steps = [{ ...deletion(context, graph, item, 'lossy', consequence), seen: object }];
    const prevention = "Next time, delete an add-on's APIService before its Service.";
    return [{ ...found, code: 'api-service-gone', summary, state: 'fixable', steps, prevention }];
  }
  // With a finalizer it would be deleted later, when this run is no longer there to restore it.
  const hasFinalizers = 'The APIService has finalizers, so it cannot be removed temporarily.';
  if (finalizersOf(object).length > 0) return [{ ...found, evidence: [...evidence, hasFinalizers], state: 'blocked' }];
  const consequence = `For a few seconds, the API is unavailable in the whole cluster.${stores || ' It stores no objects.'}${alsoUnblocks}`;
  const removal = (risk: Risk): TemporaryChangeSpec => ({
    kind: 'temporary',
    apply: {
      ...deletion(context, graph, item, risk, consequence),
      stage: 'last-nudge',
      action: 'Remove {} temporarily',
      seen: object,
    },
    restore: {
      kind: 'write',
      stage: 'gone',
      risk: 'safe',
      address,
      change: { op: 'create', object: recreation(API_SERVICES, object) },
      action: 'Restore {}',
    },
  });
  const unregister = (risk: Risk): TemporaryChangeSpec[] => [...recordSteps(read, context, object), removal(risk)];
  // Pods can take long to stop, so wait for them before the API is removed.
  const pods = pendingIn(graph).filter(isPod);
  const podsGone = pods.length > 0 ? [untilGone('cleanup', pods)] : [];
  if (storesNothing(failed.group)) return [{ ...found, state: 'fixable', steps: [...podsGone, ...unregister('safe')] }];
  // Removing the API helps only once nothing else blocks the namespace.
  read.dependsOn(unlistedIn(graph));
  const offer = `Or remove the API until the namespace is deleted.${stores}${alsoUnblocks} To do that`;
  return [{ ...found, state: 'blocked', forcedSteps: { offer, steps: [...podsGone, ...unregister('forced')] } }];
}

/** Whoever re-created the APIService during this deletion may do that again after we delete it. */
function registeredSince(read: Reader, { since }: Graph, object: KubeObject): string[] {
  const created = Date.parse(object.metadata.creationTimestamp ?? '');
  const manager = lastWriter(object);
  return created > since && manager
    ? [`"${manager}" created the APIService ${duration(read.now - created)} ago, after the deletion began.`]
    : [];
}
