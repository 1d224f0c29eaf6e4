import type { V1EndpointSlice, V1Pod, V1Service } from '@kubernetes/client-node';
import { faultOf, isNamespaceGoing } from '../../controllers/workloads.ts';
import { ENDPOINT_SLICES, PODS, SERVICES } from '../../model/builtin-types.ts';
import { selects } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { isMarked, type Stored } from '../../model/objects.ts';
import { label } from '../../model/resource.ts';
import { count } from '../../model/words.ts';

export interface Backend {
  /** `gone` includes a Service that is going with its namespace. */
  readonly state: 'gone' | 'no-endpoints' | 'has-endpoints' | 'unseen';
  readonly evidence: string;
  /** False when a request to it is sure to fail. */
  readonly answers?: false;
}

/** What is behind the Service of a webhook or an aggregated API. */
export function backendOf(look: Look, { namespace = '', name = '' }: { namespace?: string; name?: string }): Backend {
  const address = { type: SERVICES, namespace, name };
  const subject = label(address);
  const [service, going] = look.all(
    () => look.get<Stored<V1Service>>(address),
    () => isNamespaceGoing(look, namespace),
  );
  if (!service.ok) return { state: 'unseen', evidence: `${subject} could not be read.` };
  if (!service.value) return { state: 'gone', answers: false, evidence: `${subject} does not exist.` };
  if (going || isMarked(service.value))
    return { state: 'gone', evidence: `${subject} is being deleted${going ? ' with its namespace' : ''}.` };

  const { selector, type } = service.value.spec ?? {};
  const [slices, pods] = look.all(
    () => look.list<Stored<V1EndpointSlice>>(ENDPOINT_SLICES, { namespace, optional: true }),
    () => look.glance<Stored<V1Pod>>(PODS, { namespace }),
  );
  if (!slices.ok || type === 'ExternalName')
    return { state: 'unseen', evidence: `${subject} exists; what is behind it could not be seen.` };
  const own = slices.value.filter(({ metadata }) => metadata.labels?.['kubernetes.io/service-name'] === name);
  const ready = own
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false).length;
  if (ready > 0) {
    return {
      state: 'has-endpoints',
      evidence: `${subject} has ${count(ready, 'ready endpoint')}: suspect the network from the control plane, the port, or the certificate.`,
    };
  }
  const behind = selector ? pods.filter(({ metadata }) => selects({ matchLabels: selector }, metadata.labels)) : [];
  const why = behind.map(faultOf).find(Boolean) ?? (behind.length > 0 ? 'its pods are not ready' : 'no pod matches it');
  return { state: 'no-endpoints', answers: false, evidence: `${subject} has no ready endpoints: ${why}.` };
}
