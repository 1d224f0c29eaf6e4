import { hasRecordName, RELEASE_NAME, RELEASE_NAMESPACE } from '../helm/records.ts';
import { isRecord, type KubeObject } from '../k8s/objects.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const isSecretPath = (path: string): boolean => /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/|\?|$)/.test(path);

const masked = (values: object): Record<string, string> =>
  Object.fromEntries(Object.keys(values).map((key) => [key, '***']));

export const RESOURCE_POLICY = 'helm.sh/resource-policy';

export const saysKeep = (policy: string | undefined): boolean => policy?.trim().toLowerCase() === 'keep';

export const TOKEN_OWNER = 'kubernetes.io/service-account.name';

const KEPT_ANNOTATIONS = [TOKEN_OWNER, RELEASE_NAME, RELEASE_NAMESPACE];

/** Whether the data of an object at this path is masked. A ConfigMap can be a Helm record, which holds the values. */
export const isConfidential = (path: string, object: KubeObject): boolean =>
  isSecretPath(path) || (/^\/api\/v1\/(namespaces\/[^/]+\/)?configmaps\b/.test(path) && hasRecordName(object));

/** Masks a Secret's values and annotations, because tools copy the values there. A few known annotations are kept. */
export function maskSecret<T extends KubeObject>(secret: T): T {
  const { annotations } = secret.metadata;
  const keep = saysKeep(annotations?.[RESOURCE_POLICY]) && { [RESOURCE_POLICY]: 'keep' };
  const known = Object.fromEntries(Object.entries(annotations ?? {}).filter(([key]) => KEPT_ANNOTATIONS.includes(key)));
  const values = Object.entries(secret).filter(
    ([key, value]) => ['data', 'stringData'].includes(key) && isRecord(value),
  );
  return {
    ...secret,
    ...Object.fromEntries(values.map(([key, value]) => [key, masked(value as object)])),
    metadata: {
      ...secret.metadata,
      ...(annotations ? { annotations: { ...masked(annotations), ...keep, ...known } } : {}),
    },
  };
}

/** The object as a rule may see it. `path` is the path of the request that returned it. */
export const maskAt = (path: string, object: KubeObject): KubeObject =>
  isConfidential(path, object) ? maskSecret(object) : object;

/** Longer annotations are copies of manifests, which no rule reads. */
const LONGEST_ANNOTATION = 512;

/** Drops the copies of the manifest that `kubectl apply` and others leave, which can hold credentials on any kind. */
export function withoutManifestCopies<T extends KubeObject>(object: T): T {
  const { annotations } = object.metadata;
  if (!annotations) return object;
  const kept = Object.entries(annotations).filter(
    ([key, value]) => key !== LAST_APPLIED && value.length <= LONGEST_ANNOTATION,
  );
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(kept) } };
}
