import { IMAGE } from './kubelet.ts';

export const HOLD = 'example.com/hold';
export const SECRET_VALUE = 'do-not-print-me';

export const object = (
  apiVersion: string,
  kind: string,
  namespace: string | undefined,
  name: string,
  finalizers: string[] = [],
  rest: any = {},
) => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { namespace, name, finalizers, ...rest.metadata },
});

export const namespace = (name: string, finalizers: string[] = [], rest = {}) =>
  object('v1', 'Namespace', undefined, name, finalizers, rest);

export const configMap = (within: string, name: string, finalizers: string[] = [], rest = {}) =>
  object('v1', 'ConfigMap', within, name, finalizers, { data: { a: 'b' }, ...rest });

export const service = (within: string, name: string) =>
  object('v1', 'Service', within, name, [], { spec: { ports: [{ port: 443 }], selector: { app: name } } });

export const version = (name: string, storage: boolean, schema = {}) => ({
  name,
  served: true,
  storage,
  schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, ...schema } },
});

export const crd = (kind: string, group: string, scope = 'Namespaced') =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, `${kind.toLowerCase()}s.${group}`, [], {
    spec: { group, scope, names: { kind, plural: `${kind.toLowerCase()}s` }, versions: [version('v1', true)] },
  });

export const podSpec = (spec: any = {}, container = {}) => ({
  terminationGracePeriodSeconds: 1,
  containers: [{ name: 'main', image: IMAGE, ...container }],
  ...spec,
});

export const pod = (within: string, name: string, spec = {}, finalizers: string[] = [], container = {}) =>
  object('v1', 'Pod', within, name, finalizers, { spec: podSpec(spec, container) });

export const deployment = (within: string, name: string, replicas = 1, spec = {}, container = {}) =>
  object('apps/v1', 'Deployment', within, name, [], {
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: podSpec(spec, container) },
    },
  });

export const account = (within: string, name: string) => object('v1', 'ServiceAccount', within, name);

const RBAC = 'rbac.authorization.k8s.io';

export const clusterRole = (
  name: string,
  apiGroups: string[],
  resources: string[],
  verbs = ['get', 'list', 'watch', 'update', 'patch'],
) => object(`${RBAC}/v1`, 'ClusterRole', undefined, name, [], { rules: [{ apiGroups, resources, verbs }] });

/** `subject` is `namespace:account`, or a user's name. */
export function binding(name: string, role: string, subject: string, within?: string) {
  const [first, second] = subject.split(':');
  const subjects = [
    second ? { kind: 'ServiceAccount', namespace: first, name: second } : { kind: 'User', apiGroup: RBAC, name: first },
  ];
  return object(`${RBAC}/v1`, within ? 'RoleBinding' : 'ClusterRoleBinding', within, name, [], {
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects,
  });
}

/** Fails closed on UPDATE and DELETE of one resource, in the given namespaces. */
export function webhook(name: string, clientConfig: object, resource: string, namespaces: string[], changes: any = {}) {
  const { kind = 'Validating', operations = ['UPDATE', 'DELETE'], apiGroup = '', ...rest } = changes;
  const namespaceSelector = {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
  };
  const rules = [{ apiGroups: [apiGroup], apiVersions: ['*'], operations, resources: [resource] }];
  return object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, undefined, name, [], {
    webhooks: [
      {
        name: `${name}.example.com`,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        // A live one shares its process with the tests, and must not be given up on when that is busy.
        timeoutSeconds: 'caBundle' in clientConfig ? 30 : 5,
        clientConfig,
        rules,
        ...(namespaces.length > 0 && { namespaceSelector }),
        ...rest,
      },
    ],
  });
}

export const apiService = (group: string, within: string, name: string) =>
  object('apiregistration.k8s.io/v1', 'APIService', undefined, `v1beta1.${group}`, [], {
    metadata: { labels: { app: name } },
    spec: {
      group,
      version: 'v1beta1',
      groupPriorityMinimum: 100,
      versionPriority: 100,
      insecureSkipTLSVerify: true,
      service: { namespace: within, name },
    },
  });

const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };

/** A volume and the claim that binds it. */
export const boundClaim = (
  within: string,
  name: string,
  persistentVolumeReclaimPolicy = 'Retain',
  path = '/nonexistent',
) => [
  object('v1', 'PersistentVolume', undefined, `${within}-${name}`, [], {
    spec: { ...storage, capacity: { storage: '1Gi' }, hostPath: { path }, persistentVolumeReclaimPolicy },
  }),
  object('v1', 'PersistentVolumeClaim', within, name, [], {
    spec: { ...storage, volumeName: `${within}-${name}`, resources: { requests: { storage: '1Gi' } } },
  }),
];

export const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

/** An admission policy on UPDATE and DELETE of a core resource in one namespace, with its binding. */
export function policy(name: string, within: string, resource: string, expression: string) {
  const group = 'admissionregistration.k8s.io/v1';
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': within } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE', 'DELETE'], resources: [resource] }],
  };
  return [
    object(group, 'ValidatingAdmissionPolicy', undefined, name, [], {
      spec: { matchConstraints, validations: [{ expression, message: 'protected' }] },
    }),
    object(group, 'ValidatingAdmissionPolicyBinding', undefined, name, [], {
      spec: { policyName: name, validationActions: ['Deny'] },
    }),
  ];
}

/** A budget for the pods with the label `app`. */
export const budget = (within: string, name: string, spec: object, app = name) =>
  object('policy/v1', 'PodDisruptionBudget', within, name, [], {
    spec: { selector: { matchLabels: { app } }, ...spec },
  });
