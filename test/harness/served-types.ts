export interface ServedType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly shortNames: readonly string[];
}

/** Each entry is a kind, followed by its short name if it has one. */
const BUILT_IN: Record<string, { namespaced?: string; cluster?: string }> = {
  v1: {
    namespaced: `ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits PersistentVolumeClaim:pvc Pod:po PodTemplate
      ReplicationController:rc ResourceQuota:quota Secret Service:svc ServiceAccount:sa`,
    cluster: 'Namespace:ns Node:no PersistentVolume:pv',
  },
  'admissionregistration.k8s.io/v1': {
    cluster: `MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
      ValidatingWebhookConfiguration`,
  },
  'apiextensions.k8s.io/v1': { cluster: 'CustomResourceDefinition:crd' },
  'apiregistration.k8s.io/v1': { cluster: 'APIService' },
  'apps/v1': { namespaced: 'ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts' },
  'autoscaling/v2': { namespaced: 'HorizontalPodAutoscaler:hpa' },
  'batch/v1': { namespaced: 'CronJob:cj Job' },
  'certificates.k8s.io/v1': { cluster: 'CertificateSigningRequest:csr' },
  'coordination.k8s.io/v1': { namespaced: 'Lease' },
  'discovery.k8s.io/v1': { namespaced: 'EndpointSlice' },
  'events.k8s.io/v1': { namespaced: 'Event:ev' },
  'networking.k8s.io/v1': { namespaced: 'Ingress:ing NetworkPolicy:netpol', cluster: 'IngressClass' },
  'node.k8s.io/v1': { cluster: 'RuntimeClass' },
  'policy/v1': { namespaced: 'PodDisruptionBudget:pdb' },
  'rbac.authorization.k8s.io/v1': { namespaced: 'Role RoleBinding', cluster: 'ClusterRole ClusterRoleBinding' },
  'scheduling.k8s.io/v1': { cluster: 'PriorityClass:pc' },
  'storage.k8s.io/v1': {
    namespaced: 'CSIStorageCapacity',
    cluster: 'CSIDriver CSINode StorageClass:sc VolumeAttachment',
  },
};

const pluralOf = (kind: string) =>
  kind === 'Endpoints' ? 'endpoints' : `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;

export const BUILT_IN_TYPES: readonly ServedType[] = Object.entries(BUILT_IN).flatMap(([apiVersion, scopes]) => {
  const [version, group = ''] = apiVersion.split('/').reverse();
  return Object.entries(scopes).flatMap(([scope, kinds]) =>
    kinds.split(/\s+/).map((entry) => {
      const [kind, ...shortNames] = entry.split(':');
      return { group, version, kind, plural: pluralOf(kind), namespaced: scope === 'namespaced', shortNames };
    }),
  );
});

export const typesOfCrd = ({ spec: { group, scope, names, versions } }: any): ServedType[] =>
  versions
    .filter(({ served }: any) => served)
    .map(({ name }: any) => ({ shortNames: [], ...names, group, version: name, namespaced: scope === 'Namespaced' }));

export const apiVersionOf = ({ group, version }: ServedType) => (group ? `${group}/${version}` : version);

const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

/** The reply of aggregated discovery for these types. */
export const discoveryOf = (types: readonly ServedType[]) => ({
  kind: 'APIGroupDiscoveryList',
  items: [...Map.groupBy(types, ({ group }) => group)].map(([name, ofGroup]) => ({
    metadata: { name },
    versions: [...Map.groupBy(ofGroup, ({ version }) => version)].map(([version, ofVersion]) => ({
      version,
      resources: ofVersion.map(({ kind, plural, namespaced, shortNames }) => ({
        resource: plural,
        responseKind: { kind },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        singularResource: kind.toLowerCase(),
        shortNames,
        verbs: VERBS,
      })),
    })),
  })),
});
