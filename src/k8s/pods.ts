import type { V1ContainerStatus, V1Node, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { CLAIMS, CONFIG_MAPS, SECRETS } from './builtin-types.ts';
import { fieldAt, isTerminating, textAt, type KubeObject, type Stored } from './objects.ts';
import { isTrue } from './readiness.ts';
import { keyOfItem, type ResourceType } from './resource.ts';

export type Pod = Stored<V1Pod>;
export type Claim = Stored<V1PersistentVolumeClaim>;
export type Node = Stored<V1Node>;
export type Container = NonNullable<Pod['spec']>['containers'][number];
export type ContainerStatus = Omit<Stored<V1ContainerStatus>, 'metadata'>;

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isLive = (pod: Pod): boolean => !isFinished(pod) && !isTerminating(pod);

export const isServing = (pod: Pod): boolean => isLive(pod) && isTrue(pod, 'Ready');

export const podLabel = ({ metadata }: Pod): string => `pod/${metadata.name}`;

export const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

export const containersOf = ({ spec }: Pick<Pod, 'spec'>): Container[] => [
  ...(spec?.initContainers ?? []),
  ...(spec?.containers ?? []),
];

export const containerNamed = (pod: Pick<Pod, 'spec'>, name: string | undefined): Container | undefined =>
  containersOf(pod).find((each) => each.name === name);

/** The pod template of a workload or a CronJob. A pod is its own template. */
export function templateOf(object: KubeObject): Partial<Pick<Pod, 'metadata' | 'spec'>> {
  const nested = fieldAt(object, 'spec', 'template') ?? fieldAt(object, 'spec', 'jobTemplate', 'spec', 'template');
  return nested ?? object;
}

/** A Secret, ConfigMap or PersistentVolumeClaim that a pod spec refers to. */
export interface PodReference {
  readonly type: ResourceType;
  readonly name: string;
  readonly use: 'volume' | 'driver' | 'environment' | 'image-pull';
  readonly isOptional?: boolean;
  /** For a volume: its name, and the keys that it mounts. */
  readonly volume?: string;
  readonly keys?: readonly string[];
}

/** Every object that a pod spec refers to, except its service account. */
export function referencesOf({ metadata, spec }: Partial<Pick<Pod, 'metadata' | 'spec'>>): PodReference[] {
  type Source = { name?: string; optional?: boolean; items?: { key: string }[] } | undefined;
  const to = (type: ResourceType, use: PodReference['use'], source: Source, volume?: string): PodReference[] => {
    const { name, optional: isOptional, items = [] } = source ?? {};
    return name ? [{ type, name, use, isOptional, volume, keys: items.map(({ key }) => key) }] : [];
  };
  const volumes = (spec?.volumes ?? []).flatMap((volume) => {
    const { name, secret, configMap, projected, persistentVolumeClaim: claim, ephemeral } = volume;
    const sources = [
      { secret: secret && { ...secret, name: secret.secretName }, configMap },
      ...(projected?.sources ?? []),
    ];
    // CSI, Ceph, iSCSI and other volume plugins authenticate with a Secret.
    const credentials = Object.values(volume).map(
      (plugin) => textAt(plugin, 'secretRef', 'name') ?? textAt(plugin, 'nodePublishSecretRef', 'name'),
    );
    return [
      ...sources.flatMap((each) =>
        to(each.secret ? SECRETS : CONFIG_MAPS, 'volume', each.secret ?? each.configMap, name),
      ),
      ...to(CLAIMS, 'volume', { name: ephemeral ? `${metadata?.name ?? ''}-${name}` : claim?.claimName }, name),
      ...to(SECRETS, 'driver', { name: credentials.find(Boolean) ?? volume.azureFile?.secretName }, name),
    ];
  });
  const variables = [...containersOf({ spec }), ...(spec?.ephemeralContainers ?? [])]
    .flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => [valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef]),
      ...envFrom.map(({ secretRef, configMapRef }) => [secretRef, configMapRef]),
    ])
    .flatMap(([secret, configMap]) => to(secret ? SECRETS : CONFIG_MAPS, 'environment', secret ?? configMap));
  return [
    ...volumes,
    ...variables,
    ...(spec?.imagePullSecrets ?? []).flatMap((each) => to(SECRETS, 'image-pull', each)),
  ];
}

export const claimsOf = (pod: Pod): string[] =>
  referencesOf(pod).flatMap(({ type, name }) => (type === CLAIMS ? name : []));

/** The key of each object that a pod, or a workload's pod template, refers to. */
export const keysUsedBy = (object: KubeObject): string[] =>
  referencesOf(templateOf(object)).map(({ type, name }) =>
    keyOfItem({ type, namespace: object.metadata.namespace, name }),
  );
