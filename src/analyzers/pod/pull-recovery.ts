import type { V1ServiceAccount } from '@kubernetes/client-node';
import { SECRETS, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { createdAt, type KubeObject, type Stored } from '../../k8s/objects.ts';
import { referencesOf, type Pod } from '../../k8s/pods.ts';
import { timeOf, type Event } from '../../snapshot/events.ts';
import { exists, findIfReadable, listEvents, type PodContext } from '../../workloads/context.ts';
import { ago } from '../../workloads/messages.ts';
import type { UnreadyPod } from '../../workloads/problem.ts';
import type { PullFailure } from './pull-failure.ts';

export const pullSecretsOf = (pod: Pod): string[] =>
  referencesOf(pod).flatMap(({ use, name }) => (use === 'image-pull' ? name : []));

export const missingPullSecrets = (ctx: PodContext, pod: Pod): string[] =>
  pullSecretsOf(pod).filter(
    (name) => exists(ctx, { type: SECRETS, namespace: pod.metadata.namespace, name }) === false,
  );

const existingSecrets = (ctx: PodContext, pod: Pod, names: readonly (string | undefined)[]): KubeObject[] =>
  names.flatMap((name) => findIfReadable(ctx, SECRETS, name, pod.metadata.namespace, 'metadata') ?? []);

/** A pod without pull secrets gets those of its service account only at creation. So these Secrets were added later. */
export function secretsAddedToAccount(ctx: PodContext, pod: Pod): KubeObject[] {
  if (pullSecretsOf(pod).length > 0) return [];
  const { spec, metadata } = pod;
  const account = findIfReadable<Stored<V1ServiceAccount>>(
    ctx,
    SERVICE_ACCOUNTS,
    spec?.serviceAccountName,
    metadata.namespace,
  );
  return existingSecrets(ctx, pod, account?.imagePullSecrets?.map(({ name }) => name) ?? []);
}

/** Looks for evidence that the pull would succeed now. The evidence must be newer than the pod and its last failure. */
export function whyPullShouldWork(ctx: PodContext, unready: UnreadyPod, failure: PullFailure): string | undefined {
  const { pod, workload } = unready;
  const { kind, image, at } = failure;
  if (at === 0 || kind === 'architecture' || kind === 'rate-limit') return undefined;
  const after = Math.max(at, createdAt(pod));
  const events = listEvents(ctx);
  if (!events.ok) return undefined;
  const pulls = ctx.read.once(`pulls by image ${ctx.workloadIndex.namespace ?? ''}`, () =>
    Map.groupBy(
      events.value.filter(({ reason }) => reason === 'Pulled'),
      ({ message = '' }) => /^Successfully pulled image "([^"]+)"/.exec(message)?.[1],
    ),
  );
  const isRefusal = kind === 'credentials' || kind === 'ambiguous';
  // After a refusal, the other pod must have the same credentials. After a network error, it must be on the same node.
  const isComparable = ({ involvedObject, source }: Event): boolean =>
    isRefusal
      ? workload.pods.some(({ metadata }) => metadata.uid === involvedObject.uid)
      : kind === 'name' || source?.host === pod.spec?.nodeName;
  const pull = pulls.get(image)?.find((event) => timeOf(event) > after && isComparable(event));
  if (pull)
    return `pod/${pull.involvedObject.name} pulled the image ${ago(ctx, timeOf(pull))}, after the last failure.`;
  const secret = existingSecrets(ctx, pod, isRefusal ? pullSecretsOf(pod) : []).find((each) => createdAt(each) > after);
  if (!secret) return undefined;
  return `The pull secret ${secret.metadata.name} was created ${ago(ctx, createdAt(secret))}, after the last failure.`;
}
