import { sameType, type Address, type Item, type ResourceType } from './resource.ts';

const namespaced = (group: string, plural: string, kind: string): ResourceType => ({
  group,
  version: 'v1',
  plural,
  kind,
  namespaced: true,
});
const clusterWide = (group: string, plural: string, kind: string): ResourceType => ({
  ...namespaced(group, plural, kind),
  namespaced: false,
});

const ADMISSION = 'admissionregistration.k8s.io';
const RBAC = 'rbac.authorization.k8s.io';

export const API_SERVICES = clusterWide('apiregistration.k8s.io', 'apiservices', 'APIService');
export const AUTOSCALERS = {
  ...namespaced('autoscaling', 'horizontalpodautoscalers', 'HorizontalPodAutoscaler'),
  version: 'v2',
};
export const BUDGETS = namespaced('policy', 'poddisruptionbudgets', 'PodDisruptionBudget');
export const CLAIMS = namespaced('', 'persistentvolumeclaims', 'PersistentVolumeClaim');
export const CLUSTER_ROLES = clusterWide(RBAC, 'clusterroles', 'ClusterRole');
export const CLUSTER_ROLE_BINDINGS = clusterWide(RBAC, 'clusterrolebindings', 'ClusterRoleBinding');
export const CONFIG_MAPS = namespaced('', 'configmaps', 'ConfigMap');
export const CONTROLLER_REVISIONS = namespaced('apps', 'controllerrevisions', 'ControllerRevision');
export const CRDS = clusterWide('apiextensions.k8s.io', 'customresourcedefinitions', 'CustomResourceDefinition');
export const CRON_JOBS = namespaced('batch', 'cronjobs', 'CronJob');
export const DAEMON_SETS = namespaced('apps', 'daemonsets', 'DaemonSet');
export const DEPLOYMENTS = namespaced('apps', 'deployments', 'Deployment');
export const ENDPOINT_SLICES = namespaced('discovery.k8s.io', 'endpointslices', 'EndpointSlice');
export const EVENTS = namespaced('', 'events', 'Event');
export const INGRESSES = namespaced('networking.k8s.io', 'ingresses', 'Ingress');
export const INGRESS_CLASSES = clusterWide('networking.k8s.io', 'ingressclasses', 'IngressClass');
export const JOBS = namespaced('batch', 'jobs', 'Job');
export const LEASES = namespaced('coordination.k8s.io', 'leases', 'Lease');
export const MUTATING_WEBHOOKS = clusterWide(
  ADMISSION,
  'mutatingwebhookconfigurations',
  'MutatingWebhookConfiguration',
);
export const NAMESPACES = clusterWide('', 'namespaces', 'Namespace');
export const NODES = clusterWide('', 'nodes', 'Node');
export const PODS = namespaced('', 'pods', 'Pod');
export const POLICIES = clusterWide(ADMISSION, 'validatingadmissionpolicies', 'ValidatingAdmissionPolicy');
export const QUOTAS = namespaced('', 'resourcequotas', 'ResourceQuota');
export const REPLICA_SETS = namespaced('apps', 'replicasets', 'ReplicaSet');
export const REPLICATION_CONTROLLERS = namespaced('', 'replicationcontrollers', 'ReplicationController');
export const ROLES = namespaced(RBAC, 'roles', 'Role');
export const ROLE_BINDINGS = namespaced(RBAC, 'rolebindings', 'RoleBinding');
export const SECRETS = namespaced('', 'secrets', 'Secret');
export const SERVICE_ACCOUNTS = namespaced('', 'serviceaccounts', 'ServiceAccount');
export const SERVICES = namespaced('', 'services', 'Service');
export const STATEFUL_SETS = namespaced('apps', 'statefulsets', 'StatefulSet');
export const STORAGE_CLASSES = clusterWide('storage.k8s.io', 'storageclasses', 'StorageClass');
export const VALIDATING_WEBHOOKS = clusterWide(
  ADMISSION,
  'validatingwebhookconfigurations',
  'ValidatingWebhookConfiguration',
);
export const VOLUMES = clusterWide('', 'persistentvolumes', 'PersistentVolume');
export const VOLUME_ATTACHMENTS = clusterWide('storage.k8s.io', 'volumeattachments', 'VolumeAttachment');

/** Groups under k8s.io that Kubernetes itself serves. Others there, such as Gateway API, are custom. */
const BUILTIN_GROUP =
  /^(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|flowcontrol\.apiserver|internal\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io$/;

export const isCustomGroup = (group: string): boolean => group.includes('.') && !BUILTIN_GROUP.test(group);

export const isPod = ({ type }: { readonly type: ResourceType }): boolean => sameType(type, PODS);

const WORKLOAD =
  /^(apps\/(Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/(Cron)?Job|\/(Pod|ReplicationController))$/;

export const isWorkload = ({ type }: Item | Address): boolean => WORKLOAD.test(`${type.group}/${type.kind}`);

export const isKind = ({ type }: Item | Address, ...kinds: readonly string[]): boolean =>
  kinds.includes(type.kind) && (!type.group.includes('.') || type.group.endsWith('.k8s.io'));

export const uidsOf = (items: Iterable<Item>): Set<string> => new Set([...items].map(({ metadata }) => metadata.uid));

/** The finalizer under which the API server deletes the instances of a CRD. */
export const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';
