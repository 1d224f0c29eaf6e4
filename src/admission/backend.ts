import type { V1EndpointSlice, V1Service } from '@kubernetes/client-node';
import { faultOf } from '../controllers/workloads.ts';
import { ENDPOINT_SLICES, PODS, SERVICES } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { isTerminating, type Stored } from '../k8s/objects.ts';
import type { Pod } from '../k8s/pods.ts';
import { label, wholeItem, type Item } from '../k8s/resource.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count } from '../text/words.ts';

export interface Backend {
  /** `gone` includes a Service that is being deleted, also with its namespace. */
  readonly state: 'gone' | 'no-endpoints' | 'has-endpoints' | 'unseen';
  readonly evidence: string;
  /** False when a request to it is sure to fail. */
  readonly answers?: false;
  /** The Service, if it has no endpoints because its pods are not ready. */
  readonly because?: readonly Item[];
  /** The Service, if it has no endpoints for any reason. */
  readonly service?: Item;
}

/** The state of the Service of a webhook or of an aggregated API. */
export function backendOf(read: Reader, { namespace = '', name = '' }: { namespace?: string; name?: string }): Backend {
  const address = { type: SERVICES, namespace, name };
  const subject = label(address);
  const [service, withNamespace] = read.all(
    () => read.get<Stored<V1Service>>(address),
    () => isNamespaceTerminating(read, namespace),
  );
  if (!service.ok) return { state: 'unseen', evidence: `${subject} could not be read.` };
  if (!service.value) return { state: 'gone', answers: false, evidence: `${subject} does not exist.` };
  if (withNamespace || isTerminating(service.value))
    return { state: 'gone', evidence: `${subject} is being deleted${withNamespace ? ' with its namespace' : ''}.` };

  const { selector, type } = service.value.spec ?? {};
  const [slices, pods] = read.all(
    () => read.list<Stored<V1EndpointSlice>>(ENDPOINT_SLICES, { namespace }),
    () => read.track(() => read.list<Pod>(PODS, { namespace })).value,
  );
  if (!slices.ok || type === 'ExternalName')
    return { state: 'unseen', evidence: `${subject} exists, but its endpoints could not be checked.` };
  const own = slices.value.filter(({ metadata }) => metadata.labels?.['kubernetes.io/service-name'] === name);
  const ready = own
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false).length;
  const suspects = 'Check the network from the control plane, the port and the certificate.';
  if (ready > 0)
    return { state: 'has-endpoints', evidence: `${subject} has ${count(ready, 'ready endpoint')}. ${suspects}` };
  if (!pods.ok) return { state: 'no-endpoints', answers: false, evidence: `${subject} has no ready endpoints.` };
  const selected = pods.value.filter(({ metadata }) => selector && selects({ matchLabels: selector }, metadata.labels));
  const why = selected.map(faultOf).find(Boolean) ?? (selected[0] ? 'its pods are not ready' : 'no pod matches it');
  const because = selected.length > 0 ? [wholeItem(SERVICES, service.value)] : [];
  return {
    state: 'no-endpoints',
    answers: false,
    evidence: `${subject} has no ready endpoints: ${why}.`,
    because,
    service: wholeItem(SERVICES, service.value),
  };
}
