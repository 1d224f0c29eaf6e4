import type { V1ServiceAccount } from '@kubernetes/client-node';
import { timeOf, type Event } from '../../controllers/signs.ts';
import { EVENTS, SECRETS, SERVICE_ACCOUNTS } from '../../model/builtin-types.ts';
import type { KubeObject, Stored } from '../../model/objects.ts';
import { bornAt, directory, type Pod } from './census.ts';
import { ago, type Patient, type Ward } from './diagnosis.ts';
import type { PullFailure } from './pull-failure.ts';

const isRefused = ({ kind }: PullFailure): boolean => kind === 'credentials' || kind === 'ambiguous';

export const pullSecretsOf = ({ spec }: Pod): string[] => (spec?.imagePullSecrets ?? []).map(({ name = '' }) => name);

export function absentSecrets({ look, census }: Ward, pod: Pod): string[] {
  return pullSecretsOf(pod).filter((name) => {
    const find = directory(look, census, SECRETS, 'metadata');
    return find && !find(name, pod.metadata.namespace);
  });
}

/** A pod that names no pull secret is given its account's, but only as it is created. These came too late for it. */
export function missedSecrets({ look, census }: Ward, pod: Pod): KubeObject[] {
  if (pullSecretsOf(pod).length > 0) return [];
  const { namespace } = pod.metadata;
  const accounts = directory<Stored<V1ServiceAccount>>(look, census, SERVICE_ACCOUNTS);
  return (accounts?.(pod.spec?.serviceAccountName ?? '', namespace)?.imagePullSecrets ?? []).flatMap(
    ({ name = '' }) => directory(look, census, SECRETS, 'metadata')?.(name, namespace) ?? [],
  );
}

/** A dated sign, later than both the pod and its last failure, that the pull would now succeed. */
export function reliefOf(ward: Ward, { pod, workload }: Patient, failure: PullFailure): string | undefined {
  const { kind, image, at } = failure;
  const { look, census } = ward;
  if (at === 0 || kind === 'architecture' || kind === 'rate-limit') return undefined;
  const after = Math.max(at, bornAt(pod));
  const pulls = look.once('pulls by image', () =>
    Map.groupBy(
      look.glance<Event>(EVENTS, { namespace: census.namespace }).filter(({ reason }) => reason === 'Pulled'),
      ({ message = '' }) => /^Successfully pulled image "([^"]+)"/.exec(message)?.[1],
    ),
  );
  const isRefusal = isRefused(failure);
  // Another pod's success proves little if it has other credentials, or its node another route to the registry.
  const pull = pulls
    .get(image)
    ?.find(
      (event) =>
        timeOf(event) > after &&
        (kind === 'name' || isRefusal || event.source?.host === pod.spec?.nodeName) &&
        (!isRefusal || workload.pods.some(({ metadata }) => metadata.uid === event.involvedObject.uid)),
    );
  if (pull)
    return `pod/${pull.involvedObject.name ?? ''} pulled it ${ago(ward, timeOf(pull))}, after the last failure.`;
  const secret = (isRefusal ? pullSecretsOf(pod) : [])
    .map((name) => directory(look, census, SECRETS, 'metadata')?.(name, pod.metadata.namespace))
    .find((each) => each && bornAt(each) > after);
  return (
    secret &&
    `The pull secret ${secret.metadata.name} was created ${ago(ward, bornAt(secret))}, after the last failure.`
  );
}
