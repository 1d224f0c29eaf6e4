import { isRecord, type KubeObject } from '../k8s/objects.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const isSecretPath = (path: string): boolean => /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/|\?|$)/.test(path);

const masked = (values: object): Record<string, string> =>
  Object.fromEntries(Object.keys(values).map((key) => [key, '***']));

export const RESOURCE_POLICY = 'helm.sh/resource-policy';

export const saysKeep = (policy: string | undefined): boolean => policy?.trim().toLowerCase() === 'keep';

export const TOKEN_OWNER = 'kubernetes.io/service-account.name';

/** Masks a Secret's values and annotations, because tools copy the values there. Two known annotations are kept. */
export function maskSecret<T extends KubeObject>(secret: T): T {
  const { annotations } = secret.metadata;
  const keep = saysKeep(annotations?.[RESOURCE_POLICY]) && { [RESOURCE_POLICY]: 'keep' };
  const owner = annotations?.[TOKEN_OWNER] && { [TOKEN_OWNER]: annotations[TOKEN_OWNER] };
  const values = Object.entries(secret).filter(
    ([key, value]) => ['data', 'stringData'].includes(key) && isRecord(value),
  );
  return {
    ...secret,
    ...Object.fromEntries(values.map(([key, value]) => [key, masked(value as object)])),
    metadata: {
      ...secret.metadata,
      ...(annotations ? { annotations: { ...masked(annotations), ...keep, ...owner } } : {}),
    },
  };
}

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
