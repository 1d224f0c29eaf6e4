import type { Selection } from '../../../src/findings/context.ts';
import {
  account,
  binding,
  clusterRole,
  configMap,
  crd,
  deployment,
  HOLD,
  namespace,
  object,
  webhook,
} from '../../harness/objects.ts';
import { MemoryApi, type Fault, type Request } from './memory-api.ts';

export const named = (type: string, ...names: string[]): Selection => ({
  of: 'objects',
  namespace: 'shop',
  objects: names.map((name) => ({ type, name })),
});

/** What `delete -f` is given. */
export const manifests = (...objects: any[]): Selection => ({
  of: 'manifests',
  manifests: objects.map(({ apiVersion, kind, metadata: { namespace, name } }) => ({
    apiVersion,
    kind,
    namespace,
    name,
    source: 'app.yaml:1',
  })),
  title: 'app.yaml',
  words: ['delete', '-f', 'app.yaml'],
  namespace: 'shop',
  isNamespaceGiven: false,
  includeForeign: false,
});

/** Calls `act` for the first so many requests that match. */
export function onFirst(
  api: MemoryApi,
  times: number,
  matches: (request: Request) => unknown,
  act: (request: Request) => Fault | void,
) {
  return api.intercept((request) => (matches(request) && times-- > 0 ? act(request) : undefined));
}

export const isWrite = (request: Request) => request.isWrite;

export const release = (api: MemoryApi, like: object) => api.update(like, ({ metadata }) => (metadata.finalizers = []));

export const HELD = configMap('shop', 'held', [HOLD]);

/** A deleted ConfigMap with these finalizers. No controller exists. */
export function heldConfigMap(finalizers = [HOLD]) {
  const api = new MemoryApi(namespace('shop'), configMap('shop', 'held', finalizers));
  api.delete(HELD);
  return api;
}

export const BUCKET = object('acme.example/v1', 'Bucket', 'shop', 'logs', ['acme.example/cleanup']);
export const OPERATOR = deployment('acme-system', 'acme-operator', 0, { serviceAccountName: 'operator' });

/** A deleted Bucket whose operator is not installed. */
export function heldBucket() {
  const api = new MemoryApi(namespace('shop'), crd('Bucket', 'acme.example'), BUCKET);
  api.delete(BUCKET);
  return api;
}

/** While it has a replica, the operator is Ready, and releases the Bucket after that many milliseconds. */
export function installOperator(api: MemoryApi, replicas: number, cleanupTime: number) {
  const isRunning = () => api.get(OPERATOR).spec.replicas > 0;
  api.onChange(({ kind, spec, status }) => {
    if (kind !== 'Deployment' || status?.replicas === spec.replicas) return;
    const count = spec.replicas;
    api.update(OPERATOR, (live) => (live.status = { replicas: count, readyReplicas: count, availableReplicas: count }));
    if (count > 0) api.clock.after(cleanupTime, () => isRunning() && api.get(BUCKET) && release(api, BUCKET));
  });
  api.create(
    namespace('acme-system'),
    account('acme-system', 'operator'),
    clusterRole('acme-operator', ['acme.example'], ['buckets']),
    binding('acme-operator', 'acme-operator', 'acme-system:operator'),
    { ...OPERATOR, spec: { ...OPERATOR.spec, replicas } },
  );
}

export const WEBHOOK = webhook('guard', { service: { namespace: 'nowhere', name: 'guard' } }, 'configmaps', ['shop']);

/** The webhook has no Service. It fails each change to a ConfigMap, unless a match condition names that ConfigMap. */
export function addDeadWebhook(api: MemoryApi) {
  api.create(WEBHOOK);
  api.intercept(({ verb, type, namespace, name }) => {
    if (type.plural !== 'configmaps' || !['patch', 'delete'].includes(verb)) return undefined;
    const [{ matchConditions = [] }] = api.get(WEBHOOK).webhooks;
    if (matchConditions.some(({ expression }: any) => expression.includes(`/configmaps/${namespace}/${name}"`)))
      return undefined;
    return {
      code: 500,
      message:
        'Internal error occurred: failed calling webhook "guard.example.com": failed to call webhook: ' +
        'Post "https://guard.nowhere.svc:443/?timeout=5s": service "guard" not found',
    };
  });
}
