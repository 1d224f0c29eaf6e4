import type { V1APIService } from '@kubernetes/client-node';
import { API_SERVICES, isPod, NAMESPACES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { specFinalizersOf } from '../../model/change.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { storesNothing, type FailedGroup } from '../../model/discovery.ts';
import type { Look } from '../../model/look.ts';
import {
  conditionOf,
  describeCondition,
  finalizersOf,
  isMarked,
  lastWriter,
  type KubeObject,
  type Stored,
} from '../../model/objects.ts';
import { recreation } from '../../model/recreation.ts';
import { apiVersionOf, itemOf, referenceTo } from '../../model/resource.ts';
import type { DetourSpec, Risk } from '../../model/step.ts';
import { duration, excerpt, listOf, uniqueBy } from '../../model/words.ts';
import { backendOf } from './backend.ts';
import { complaint, type Rule, type Scene } from './scene.ts';
import { deletion, untilGone } from './steps.ts';

/** The namespace controller finishes nothing while one API cannot tell it what the namespace holds. */
export const apiService: Rule = (look, context, scene) => {
  if (scene.of !== 'namespace' || !scene.namespace || !specFinalizersOf(scene.namespace).includes('kubernetes'))
    return [];
  // Discovery is cached, so an API that has just died fails its lists first.
  const unavailable = scene.gaps
    .filter(({ failure }) => failure.code === 503)
    .map(({ type, failure }) => ({ ...type, reason: failure.message }));
  return look
    .each(uniqueBy([...scene.failedGroups, ...unavailable], apiVersionOf), (failed) =>
      explain(look, context, scene, failed),
    )
    .flat();
};

function explain(look: Look, context: Context, scene: Scene, failed: FailedGroup): Cause[] {
  const address = { type: API_SERVICES, name: `${failed.version}.${failed.group}` };
  const api = apiVersionOf(failed);
  const [fact, namespaces] = look.all(
    () => look.get<Stored<V1APIService>>(address),
    () => look.glance(NAMESPACES, { form: 'metadata' }),
  );
  const inspect = {
    text: 'Repair its backend, and namespaces go by themselves',
    command: kubectl(context, 'describe', 'apiservice', address.name),
  };
  const base = {
    identity: address.name,
    affected: scene.held.slice(0, 1).map(({ item }) => item),
    advice: [inspect],
    remedy: [],
  };
  const down = {
    ...base,
    code: 'api-service-down',
    summary: `The API ${api} does not answer, and no namespace can finish deleting until it does.`,
  } as const;
  if (!fact.ok) {
    const confirmed = complaint(scene, 'NamespaceDeletionDiscoveryFailure')?.includes(api);
    return confirmed
      ? [{ ...down, subject: referenceTo(address), evidence: ['Its APIService could not be read.'], stance: 'stop' }]
      : [];
  }
  // Kubernetes registers its own groups and those of CRDs, and puts them back at once.
  if (!fact.value || fact.value.metadata.labels?.['kube-aggregator.kubernetes.io/automanaged']) return [];

  const object = fact.value;
  const item = itemOf(API_SERVICES, object);
  const backend = object.spec?.service ? backendOf(look, object.spec.service) : undefined;
  const available = conditionOf(object, 'Available');
  const others = namespaces
    .filter((each) => isMarked(each) && each.metadata.uid !== scene.target.uid)
    .map(({ metadata }) => metadata.name);
  const releases =
    others.length > 0
      ? ` This also releases the Terminating ${others.length > 1 ? 'namespaces' : 'namespace'} ${listOf(others, 20)}.`
      : '';
  const evidence = [
    available?.status === 'True'
      ? `It is Available, yet ${failed.reason}.`
      : excerpt(available ? describeCondition(available) : 'It has no Available condition.'),
    backend?.evidence ?? 'It names no Service.',
    ...registeredSince(look, scene, object),
  ];
  const stores = storesNothing(failed.group) ? '' : ' Whatever that API stores for a namespace is not deleted with it.';
  const found = { subject: referenceTo(item), evidence };
  if (backend?.state === 'gone') {
    const write = deletion(
      context,
      scene,
      item,
      'lossy',
      `The API leaves the whole cluster, until its add-on is installed again.${stores}${releases}`,
    );
    const summary = `The API ${api} has lost its Service, and no namespace can finish deleting while it is registered.`;
    return [
      {
        ...base,
        ...found,
        code: 'api-service-gone',
        summary,
        advice: [],
        stance: 'fix',
        remedy: [{ ...write, seen: object }],
        lesson: "Next time, delete an add-on's APIService before its Service.",
      },
    ];
  }
  // It would only be marked, and go later, when nobody is there to put it back.
  if (finalizersOf(object).length > 0)
    return [
      { ...down, ...found, evidence: [...evidence, 'It has finalizers, so it cannot be set aside.'], stance: 'stop' },
    ];
  const aside = (risk: Risk): DetourSpec => ({
    kind: 'detour',
    apply: {
      ...deletion(
        context,
        scene,
        item,
        risk,
        `For some seconds the API is unregistered in the whole cluster.${stores || ' It stores nothing.'}${releases}`,
      ),
      stage: 'last-prod',
      action: 'Set {} aside',
      seen: object,
    },
    restore: {
      kind: 'write',
      stage: 'gone',
      risk: 'safe',
      address,
      change: { op: 'create', object: recreation(API_SERVICES, object) },
      action: 'Put {} back',
    },
  });
  // The API is away for as long as the namespace takes, and pods can take long.
  const pods = scene.held.filter(({ item, fate }) => fate === 'doomed' && isPod(item)).map((held) => held.item);
  const drained = pods.length > 0 ? [untilGone('cleanup', pods)] : [];
  if (storesNothing(failed.group)) return [{ ...down, ...found, stance: 'fix', remedy: [...drained, aside('safe')] }];
  return [
    {
      ...down,
      ...found,
      stance: 'stop',
      override: {
        offer: `Or set it aside until the namespace is gone.${stores}${releases} To do that`,
        remedy: [...drained, aside('forced')],
      },
    },
  ];
}

/** Whoever registers it again while a namespace waits will undo a deletion too. */
function registeredSince(look: Look, { since }: Scene, object: KubeObject): string[] {
  const created = Date.parse(object.metadata.creationTimestamp ?? '');
  const manager = lastWriter(object);
  return created > since && manager
    ? [`"${manager}" registered it ${duration(look.now - created)} ago, after the deletion began.`]
    : [];
}
