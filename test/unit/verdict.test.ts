import { expect, test } from '@jest/globals';
import { binding, clusterRole, deployment, namespace, object, pod } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { ago } from './snapshot.ts';

function workload(
  name: string,
  {
    replicas = 1,
    ready = replicas,
    image = 'localhost/busybox',
    within = 'ops',
    env,
    command,
    account = name,
    metadata,
  }: any = {},
) {
  const made = deployment(within, name, replicas, { serviceAccountName: account }, { image, env, command });
  return { ...made, metadata: { ...made.metadata, ...metadata }, status: { readyReplicas: ready } };
}
const rights = (name: string, group = 'acme.example', verbs?: string[], within?: string) => [
  clusterRole(name, [group], ['*'], verbs),
  binding(name, name, `ops:${name}`, within),
];
const operator = (name: string, options?: object) => [workload(name, options), ...rights(name)];
const wildcard = (name: string, options?: object) => [workload(name, options), ...rights(name, '*', ['*'])];
const role = (name: string, resources: string[], verbs?: string[], group = 'acme.example') => [
  clusterRole(name, [group], resources, verbs),
  binding(name, name, `ops:${name}`),
];
const controllerRole = (name: string, group?: string) => role(name, ['buckets', 'buckets/status'], undefined, group);
const cloudNode = (provider: string) =>
  object('v1', 'Node', undefined, 'n', [], { spec: { providerID: `${provider}:///n` } });
const made = (days: number, objects: any[]) =>
  objects.map((each) => ({ ...each, metadata: { ...each.metadata, creationTimestamp: ago(days * 86_400) } }));
const RELEASE = { annotations: { 'meta.helm.sh/release-name': 'store' } };
const MANAGED = { labels: { 'app.kubernetes.io/managed-by': 'vold' } };
const PROVISIONED = {
  apiVersion: 'v1',
  finalizer: 'external-provisioner.volume.kubernetes.io/finalizer',
  kind: 'Secret',
  manager: 'csi-provisioner',
  metadata: { annotations: { 'pv.kubernetes.io/provisioned-by': 'share.csi.test' } },
};
const lease = (name: string, holderIdentity: string, age: number) =>
  object('coordination.k8s.io/v1', 'Lease', 'ops', name, [], {
    spec: { holderIdentity, leaseDurationSeconds: 15, renewTime: ago(age) },
  });
const event = (component: string, age: number) =>
  object('v1', 'Event', 'team', 'e', [], {
    involvedObject: { uid: 'held' },
    source: { component },
    lastTimestamp: ago(age),
  });
const ROOK = {
  finalizer: 'cephcluster.ceph.rook.io',
  apiVersion: 'ceph.rook.io/v1',
  kind: 'CephCluster',
  manager: 'rook',
};
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KOPF = { finalizer: 'kopf.zalando.org/KopfFinalizerMarker', manager: 'kopf' };
const BALANCER = { apiVersion: 'v1', kind: 'Service', finalizer: 'service.kubernetes.io/load-balancer-cleanup' };
const RANCHER = { finalizer: 'controller.cattle.io/namespace-auth', manager: 'rancher', ...SECRET };

// Unless a case says otherwise: acme.example/cleanup, set by "manager" on a Bucket that was deleted a minute ago.
test.each<[string, string, any[], any?]>([
  ['nothing at all', 'gone', []],
  ['an operator found by its rights alone', 'working by thing', operator('thing')],
  ['an operator scaled to zero', 'stopped by thing', operator('thing', { replicas: 0 })],
  ['an operator without a ready pod', 'stopped by thing', operator('thing', { ready: 0 })],
  ['an operator that has lost its binding', 'stopped by acme-operator', [workload('acme-operator')], { allowed: [] }],
  ['a namesake without rights', 'gone', [workload('acme-website')], { allowed: [] }],
  [
    'a stopped operator beside a running client',
    'stopped by acme-operator',
    [...operator('acme-operator', { replicas: 0 }), ...operator('portal')],
  ],
  [
    'a reader of the group',
    'gone',
    [workload('dashboard'), ...rights('dashboard', 'acme.example', ['list'])],
    { allowed: [] },
  ],
  ['an unrelated workload with wildcard rights', 'gone', wildcard('deployer')],
  ['wildcard rights and a matching name', 'working by acme', wildcard('acme')],
  [
    'wildcard rights and a matching image',
    'working by x',
    wildcard('x', { image: 'registry.test/team/acme-controller:1' }),
  ],
  [
    "wildcard rights, and only the registry's host matching",
    'gone',
    wildcard('deployer', { image: 'registry.acme.example/deployer:1' }),
  ],
  [
    'wildcard rights and the name of the field manager',
    'working by janitor',
    wildcard('janitor'),
    { manager: 'janitor' },
  ],
  [
    'a GitOps tool that applied the finalizer',
    'gone',
    wildcard('argocd-application-controller'),
    { manager: 'argocd-application-controller' },
  ],
  [
    'a holder of the edit role',
    'gone',
    [workload('ci'), clusterRole('edit', ['acme.example'], ['*']), binding('ci', 'edit', 'ops:ci')],
  ],
  [
    'rights in another namespace only',
    'gone',
    [workload('thing'), ...rights('thing', 'acme.example', undefined, 'ops')],
    { allowed: [] },
  ],
  [
    'an operator that watches another namespace',
    'gone',
    [workload('acme-operator', { env: [{ name: 'WATCH_NAMESPACE', value: 'ops' }] })],
    { allowed: [] },
  ],
  [
    'an operator in a Terminating namespace, with no pod left',
    'gone',
    [...operator('thing', { ready: 0 }), namespace('ops', [], { metadata: { deletionTimestamp: ago(60) } })],
  ],
  [
    'an operator in a bare pod',
    'working by bare',
    [
      {
        ...pod('ops', 'bare', { serviceAccountName: 'bare' }),
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      },
      ...rights('bare'),
    ],
  ],
  ...[
    ['acme-operator', 'working by acme-operator'],
    ['toolbox', 'gone'],
  ].map(([name, verdict]): [string, string, any[]] => [
    `a bare pod named ${name} with wildcard rights`,
    verdict!,
    [
      {
        ...pod('ops', name!, { serviceAccountName: 'admin' }),
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      },
      ...rights('admin', '*', ['*']),
    ],
  ]),
  [
    'another domain and another manager',
    'gone',
    operator('acme-operator'),
    { finalizer: 'backup.test/hold', manager: 'backup-agent' },
  ],
  [
    "another domain, and a toolkit's manager name",
    'unknown',
    operator('acme-operator'),
    { finalizer: 'backup.test/hold' },
  ],
  ['no domain at all', 'unknown', operator('thing'), { finalizer: 'cleanup', manager: 'kubectl-create' }],
  ['a sibling domain', 'working by thing', operator('thing'), { finalizer: 'finalizers.storage.acme.example/x' }],
  ["a Secret with the operator's domain", 'working by thing', operator('thing'), SECRET],
  ['rights on Secrets alone', 'gone', [workload('mirror'), ...rights('mirror', '')], SECRET],
  ['a user bound to the group', 'unknown', [clusterRole('r', ['acme.example'], ['*']), binding('r', 'r', 'laptop')]],
  [
    'a user who may only read the group',
    'gone',
    [clusterRole('r', ['acme.example'], ['*'], ['get']), binding('r', 'r', 'auditor')],
  ],
  ...[
    ['2025-12-31', 'unknown'],
    ['2025-12-01', 'gone'],
  ].map(([day, verdict]): [string, string, any[]] => [
    `an account with the role, whose token was last used on ${day}`,
    verdict!,
    [
      ...rights('agent'),
      object('v1', 'Secret', 'ops', 'agent-token', [], {
        type: 'kubernetes.io/service-account-token',
        metadata: {
          annotations: { 'kubernetes.io/service-account.name': 'agent' },
          labels: { 'kubernetes.io/legacy-token-last-used': day },
        },
      }),
    ],
  ]),
  ['a fresh Lease held from elsewhere', 'unknown', [lease('1a.acme.example', 'laptop_1', 2)]],
  ['a lapsed Lease', 'gone', [lease('1a.acme.example', 'laptop_1', 600)]],
  [
    'a Lease held by a workload with wildcard rights',
    'working by plain',
    [lease('1a.acme.example', 'plain-7d9-x_1', 2), ...wildcard('plain')],
  ],
  ['a write since the deletion began', 'unknown', [], { wrote: 10 }],
  ['an event since the deletion began', 'unknown', [event('acme-controller', 10)]],
  ['an event from before it', 'gone', [event('acme-controller', 600)]],
  ['an event from someone else', 'gone', [event('policy-scanner', 10)]],
  ['workloads that cannot be listed', 'unknown', [], { failing: { deployments: { code: 500, message: 'no' } } }],
  ['bindings that cannot be listed', 'unknown', [], { failing: { rolebindings: { code: 403, message: 'no' } } }],
  [
    'Leases that cannot be listed, and a working operator',
    'working by thing',
    operator('thing'),
    { failing: { leases: { code: 403, message: 'no' } } },
  ],
  ["an operator's leftover webhook", 'gone', [workload('acme-webhook')], { allowed: [] }],
  ['a webhook by its name, with the role and the rights', 'unknown', operator('acme-webhook')],
  ['the controller of Dashboards', 'working by dashboard-sync', operator('dashboard-sync'), { kind: 'Dashboard' }],
  ...['Install', 'Bucket'].map((kind): [string, string, any[]] => [
    `an agent with the role, owned by a resource of the kind ${kind}`,
    kind === 'Bucket' ? 'gone' : 'unknown',
    operator('acme-agent', { metadata: { ownerReferences: [{ apiVersion: 'acme.example/v1', kind }] } }),
  ]),
  [
    'a shared domain above the type',
    'working by thing',
    [workload('thing'), ...rights('thing', 'widgets.example.com')],
    { apiVersion: 'widgets.example.com/v1', finalizer: 'example.com/cleanup', manager: 'kubectl-patch' },
  ],
  [
    'no domain, and a manager that no workload is named for',
    'unknown',
    operator('thing'),
    { finalizer: 'cleanup', manager: 'vold' },
  ],
  [
    'a namesake without rights beside the controller',
    'working by vold',
    [workload('acme-order-manager'), ...operator('vold')],
    { allowed: ['ops:vold'] },
  ],
  [
    'another controller of Ingresses',
    'gone',
    [workload('ingress-nginx-controller')],
    { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', finalizer: 'ingress.k8s.aws/resources', allowed: [] },
  ],
  [
    'wildcard rights, and only its namespace matching',
    'unknown',
    [
      workload('controller-manager', { within: 'acme-system' }),
      clusterRole('all', ['*'], ['*'], ['*']),
      binding('all', 'all', 'acme-system:controller-manager'),
    ],
    { allowed: ['acme-system:controller-manager'] },
  ],
  [
    'a stopped copy with the rights beside a running one without',
    'stopped by acme-operator-team',
    [workload('acme-operator'), ...operator('acme-operator-team', { replicas: 0 })],
    { allowed: ['ops:acme-operator-team'] },
  ],
  [
    "the vendor's operator for another type",
    'gone',
    [
      workload('acme-topic-operator'),
      clusterRole('t', ['acme.example'], ['topics']),
      binding('t', 't', 'ops:acme-topic-operator'),
    ],
    { allowed: [] },
  ],
  [
    'an operator with the rights that watches another namespace',
    'unknown',
    operator('thing', { env: [{ name: 'WATCH_NAMESPACE', value: 'ops' }] }),
  ],
  ...[true, false].map((isRunning): [string, string, any[]] => [
    `an operator that is being deleted, ${isRunning ? 'with' : 'without'} a ready pod`,
    isRunning ? 'working by thing' : 'gone',
    [
      ...operator('thing', { metadata: { deletionTimestamp: ago(60) } }),
      object('v1', 'Pod', 'ops', 'thing-1', [], {
        metadata: { labels: { app: 'thing' } },
        status: { conditions: [{ type: 'Ready', status: isRunning ? 'True' : 'False' }] },
      }),
    ],
  ]),
  [
    'a controller that another operator installed',
    'working by acme-controller',
    operator('acme-controller', { metadata: { ownerReferences: [{ apiVersion: 'operator.acme.example/v1' }] } }),
  ],
  [
    "this driver's CSI attacher",
    'working by ebs-csi-controller',
    [workload('ebs-csi-controller', { image: 'sig-storage/csi-attacher' })],
    { finalizer: 'external-attacher/ebs-csi-aws-com' },
  ],
  [
    "another driver's CSI attacher",
    'unknown',
    [workload('ebs-csi-controller', { image: 'sig-storage/csi-attacher' })],
    { finalizer: 'external-attacher/rook-ceph-rbd-csi-ceph-com' },
  ],
  ['Rook, by the catalogue', 'working by rook-ceph-operator', [workload('rook-ceph-operator')], ROOK],
  ["Rook's toolbox", 'gone', wildcard('rook-ceph-tools'), ROOK],
  [
    "one of Ceph's own daemons",
    'gone',
    [
      workload('rook-ceph-mgr-a', { metadata: { ownerReferences: [{ apiVersion: 'ceph.rook.io/v1' }] } }),
      ...rights('rook-ceph-mgr-a', 'ceph.rook.io'),
    ],
    ROOK,
  ],
  ["a toolkit's finalizer, and whoever serves the type", 'working by thing', operator('thing'), KOPF],
  ['wildcard rights, and named for the kind', 'working by bucket-operator', wildcard('bucket-operator')],
  ["the same under a toolkit's finalizer", 'working by bucket-operator', wildcard('bucket-operator'), KOPF],
  [
    "not under somebody else's",
    'gone',
    wildcard('bucket-operator'),
    { finalizer: 'backup.test/hold', manager: 'backup-agent' },
  ],
  ['nor without the rights', 'gone', [workload('bucket-operator')], { allowed: [] }],
  [
    "rights on Secrets and on the toolkit's own group",
    'working by syncer',
    [workload('syncer'), clusterRole('s', ['', 'kopf.dev'], ['*']), binding('s', 's', 'ops:syncer')],
    { ...KOPF, ...SECRET },
  ],
  [
    "another of Flux's controllers, with their shared role",
    'gone',
    [
      workload('kustomize-controller', { image: 'fluxcd/kustomize-controller' }),
      ...rights('kustomize-controller', 'helm.toolkit.fluxcd.io'),
    ],
    {
      finalizer: 'finalizers.fluxcd.io',
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      manager: 'helm-controller',
    },
  ],
  [
    "a CSI sidecar under Longhorn's account",
    'gone',
    [workload('csi-provisioner'), ...rights('csi-provisioner', 'longhorn.io')],
    { finalizer: 'longhorn.io', apiVersion: 'longhorn.io/v1', kind: 'Volume', manager: 'longhorn-manager' },
  ],
  ['a policy engine that may generate the type', 'gone', operator('kyverno-background-controller')],
  [
    'Crossplane and another of its providers',
    'gone',
    [...operator('crossplane'), workload('provider-helm-1a'), ...rights('provider-helm-1a', 'helm.crossplane.io')],
    { finalizer: 'finalizer.managedresource.crossplane.io', manager: 'provider', allowed: ['ops:crossplane'] },
  ],
  ...[true, false].map((isThere): [string, string, any[], any] => [
    `the vendor's catalogued operator for another API, ${isThere ? 'beside' : 'without'} the right one`,
    isThere ? 'working by psmdb-operator' : 'unknown',
    [
      workload('pxc-operator'),
      ...rights('pxc-operator', 'pxc.percona.com'),
      ...(isThere ? [workload('psmdb-operator'), ...rights('psmdb-operator', 'psmdb.percona.com')] : []),
    ],
    { finalizer: 'percona.com/delete-backup', apiVersion: 'psmdb.percona.com/v1', allowed: ['ops:psmdb-operator'] },
  ]),
  ["GKE's own", 'unknown', [], { finalizer: 'networking.gke.io/neg-finalizer' }],
  [
    'a load balancer on a cloud',
    'unknown',
    [object('v1', 'Node', undefined, 'n', [], { spec: { providerID: 'aws:///i-1' } })],
    BALANCER,
  ],
  ['a load balancer off a cloud', 'gone', [object('v1', 'Node', undefined, 'n')], BALANCER],
  [
    'Rancher, with its agent',
    'unknown',
    wildcard('cattle-cluster-agent', { image: 'rancher/rancher-agent:v2' }),
    RANCHER,
  ],
  ['Rancher, with only its monitoring left', 'gone', wildcard('rancher-monitoring-grafana'), RANCHER],
  // A controller's permissions differ from a user's.
  [
    'a controller beside a user of its type',
    'working by vold',
    [workload('portal'), ...role('portal', ['buckets']), workload('vold'), ...controllerRole('vold')],
  ],
  [
    'a stopped controller beside a running user',
    'stopped by vold',
    [workload('portal'), ...role('portal', ['buckets']), workload('vold', { replicas: 0 }), ...controllerRole('vold')],
  ],
  [
    'a user that cannot have written the status',
    'gone',
    [workload('backup-operator'), ...role('backup-operator', ['buckets'])],
    { statusBy: 'manager' },
  ],
  ['a writer that may not watch', 'unknown', [workload('portal'), ...role('portal', ['buckets'], ['get', 'patch'])]],
  [
    'two programs that match equally well',
    'unknown',
    [...operator('north', { image: 'north' }), ...operator('south', { image: 'south' })],
  ],
  ['two copies of one program', 'working by south', [...operator('north', { replicas: 0 }), ...operator('south')]],
  [
    'a standard API, which many products implement',
    'unknown',
    [workload('vold'), ...controllerRole('vold', 'store.k8s.io')],
    { apiVersion: 'store.k8s.io/v1', finalizer: 'store.k8s.io/x' },
  ],
  // The field manager.
  [
    'the command is the field manager',
    'stopped by one',
    [...operator('one', { replicas: 0, command: ['/bin/vold'] }), ...operator('acme-controller')],
    { manager: 'vold' },
  ],
  [
    'another program from the same image',
    'stopped by one',
    [
      ...operator('one', { replicas: 0, image: 'vold', command: ['/vold'] }),
      ...operator('two', { image: 'vold', command: ['/indexer'] }),
    ],
    { manager: 'vold' },
  ],
  [
    'the writer of a Lease is the field manager',
    'working by plain',
    [
      {
        ...lease('x', 'plain-7d9-x_1', 2),
        metadata: { namespace: 'ops', name: 'x', managedFields: [{ manager: 'vold' }] },
      },
      ...wildcard('plain'),
    ],
    { manager: 'vold' },
  ],
  [
    'the writer of the status, for a finalizer from a manifest',
    'stopped by vold',
    [...operator('vold', { replicas: 0 }), ...operator('acme-controller')],
    { manager: 'kubectl-create', statusBy: 'vold' },
  ],
  [
    'a sibling, and no trace of the field manager',
    'unknown',
    operator('acme-mail-controller'),
    { manager: 'vold-controller' },
  ],
  [
    'an agent with wildcard rights that runs the field manager',
    'unknown',
    wildcard('edge-agent', { image: 'vold' }),
    { manager: 'vold' },
  ],
  // What a deleted controller leaves behind.
  [
    'a sibling, and the binding of the field manager',
    'gone',
    [...operator('acme-mail-controller'), ...rights('vold-controller')],
    { manager: 'vold-controller' },
  ],
  [
    'a sibling, and the expired Lease of the field manager',
    'gone',
    [...operator('acme-mail-controller'), lease('x', 'vold-controller-7d9-x_1', 600)],
    { manager: 'vold-controller' },
  ],
  [
    "a webhook that still runs as the controller's account",
    'gone',
    [workload('acme-webhook', { account: 'acme-operator' }), ...controllerRole('acme-operator')],
    { allowed: ['ops:acme-operator'] },
  ],
  [
    'the binding of an old installation beside the new one',
    'working by prod-acme-operator',
    [
      ...operator('prod-acme-operator'),
      ...controllerRole('acme-operator'),
      lease('1a.acme.example', 'acme-operator-7d9-x_1', 600),
    ],
  ],
  ['the binding of an idle job beside a candidate', 'unknown', [...wildcard('acme-k8s'), ...rights('acme-backup')]],
  [
    'a deleted plug-in of a running product',
    'unknown',
    [workload('acme-controller'), ...controllerRole('acme-controller'), ...rights('acme-audit-controller')],
    { finalizer: 'audit.acme.example' },
  ],
  [
    'a sibling that is as old as the binding',
    'gone',
    made(90, [...operator('scaler'), ...controllerRole('acme-controller')]),
  ],
  [
    'a workload that is newer than the binding',
    'unknown',
    [...made(5, operator('scaler')), ...made(90, controllerRole('acme-controller'))],
  ],
  [
    'a workload that is newer than the expired Lease',
    'unknown',
    [...made(5, operator('acme-agent')), ...made(90, [lease('1a.acme.example', 'acme-operator-7d9-x_1', 9e5)])],
  ],
  [
    'the holder of the Lease beside a binding',
    'unknown',
    made(90, [
      ...wildcard('acme-agent'),
      lease('1a.acme.example', 'acme-agent-7d9-x_1', 2),
      ...controllerRole('acme-operator'),
    ]),
  ],
  [
    "the binding of a Helm hook's job",
    'unknown',
    made(90, [...wildcard('acme-k8s'), ...rights('acme-operator-pre-delete')]),
  ],
  // Too little to identify a workload can be too much to rule it out.
  [
    'a helper by its name that holds the Lease',
    'unknown',
    [...wildcard('acme-deployer'), lease('1a.acme.example', 'acme-deployer-7d9-x_1', 2)],
  ],
  ['the field manager as one word of a name', 'unknown', wildcard('prod-vold'), { manager: 'vold' }],
  ["wildcard rights, and the vendor's image", 'unknown', wildcard('vold', { image: 'registry.test/acme/vold' })],
  [
    'an agent that has lost update',
    'unknown',
    [workload('acme-agent'), ...role('acme-agent', ['buckets'], ['watch'])],
    { allowed: [] },
  ],
  [
    "a third party's finalizer, and a status under the same toolkit name",
    'unknown',
    [workload('vold'), ...role('vold', ['buckets'])],
    { finalizer: 'corp.test/hold', statusBy: 'manager' },
  ],
  ['a recent event from the controller of a load balancer', 'unknown', [event('service-controller', 5)], BALANCER],
  [
    'an unrelated writer of Secrets, and a finalizer with a domain',
    'gone',
    [workload('mirror'), ...role('mirror', ['secrets', 'configmaps'], undefined, '')],
    SECRET,
  ],
  [
    'a role for Secrets alone, and the same finalizer',
    'unknown',
    [workload('mirror'), ...role('mirror', ['secrets'], undefined, '')],
    SECRET,
  ],
  [
    'a GitOps tool that the managed-by label names',
    'gone',
    wildcard('argocd-application-controller', { image: 'vold' }),
    { metadata: MANAGED },
  ],
  // Installed together, labels and owners.
  [
    'wildcard rights, and the release of the CRD',
    'working by store-manager',
    [
      ...wildcard('store-manager', { metadata: RELEASE }),
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, 'buckets.acme.example', [], {
        metadata: RELEASE,
      }),
    ],
  ],
  [
    'the managed-by label names a workload that has lost patch',
    'stopped by vold',
    [workload('vold'), ...role('vold', ['buckets'], ['get', 'list', 'watch'])],
    { allowed: [], metadata: MANAGED },
  ],
  [
    'the managed-by label names a workload without any role',
    'unknown',
    [workload('vold')],
    { allowed: [], metadata: MANAGED },
  ],
  [
    'a controller that may still write the status',
    'stopped by vold',
    [
      workload('vold'),
      clusterRole('s', ['acme.example'], ['buckets/status']),
      binding('s', 's', 'ops:vold'),
      ...role('vold', ['buckets'], ['watch']),
    ],
    { allowed: [] },
  ],
  [
    "the controller of the object's owner",
    'working by thing',
    operator('thing'),
    {
      ...SECRET,
      finalizer: 'hold',
      metadata: { ownerReferences: [{ apiVersion: 'acme.example/v1', kind: 'Bucket', name: 'b', uid: 'b' }] },
    },
  ],
  [
    'a role made for this built-in type',
    'unknown',
    [workload('dns-sync'), ...role('dns-sync', ['secrets'], undefined, '')],
    { ...KOPF, ...SECRET },
  ],
  [
    'a candidate whose log names the object',
    'working by dns-sync',
    [
      workload('dns-sync'),
      ...role('dns-sync', ['secrets'], undefined, ''),
      object('v1', 'Pod', 'ops', 'p', [], {
        metadata: { labels: { app: 'dns-sync' } },
        spec: { containers: [{ name: 'main' }] },
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      }),
    ],
    { ...KOPF, ...SECRET, logs: { p: [[5, '[INFO] [team/held] Deletion is in progress']] } },
  ],
  // A vendor's name identifies nobody.
  [
    "the vendor's operator for another API",
    'gone',
    [workload('acme-mail-operator'), ...controllerRole('acme-mail-operator', 'mail.acme.example')],
    { allowed: [] },
  ],
  [
    'a namesake of the field manager that serves another API',
    'unknown',
    [workload('vold'), ...controllerRole('vold', 'other.test')],
    { allowed: [], manager: 'vold' },
  ],
  // The catalogue.
  [
    'a sibling that the catalogue lists',
    'gone',
    [workload('strimzi-cluster-operator'), ...controllerRole('strimzi-cluster-operator', 'kafka.strimzi.io')],
    { apiVersion: 'kafka.strimzi.io/v1', finalizer: 'strimzi.io/topic-operator' },
  ],
  [
    "another namespace's copy of the owner",
    'gone',
    [workload('cnrm-controller-manager-a', { command: ['/manager', '--scoped-namespace=a'] })],
    { finalizer: 'cnrm.cloud.google.com/finalizer', allowed: [] },
  ],
  [
    'the owner of this kind',
    'stopped by argocd-applicationset-controller',
    [workload('argocd-application-controller'), workload('argocd-applicationset-controller', { replicas: 0 })],
    { apiVersion: 'argoproj.io/v1', kind: 'ApplicationSet', finalizer: 'resources-finalizer.argocd.argoproj.io' },
  ],
  ['a provisioner on a cloud', 'unknown', [cloudNode('gce')], PROVISIONED],
  ["a provisioner's Lease, held from elsewhere", 'unknown', [lease('share-csi-test', '17_1', 2)], PROVISIONED],
  ['a provisioner off a cloud', 'gone', [cloudNode('kind')], PROVISIONED],
  ['ACK on its own cloud', 'unknown', [cloudNode('aws')], { finalizer: 'finalizers.s3.services.k8s.aws/Bucket' }],
  ['ACK on another cloud', 'gone', [cloudNode('gce')], { finalizer: 'finalizers.s3.services.k8s.aws/Bucket' }],
])('%s: %s', (_title, expected, objects, changes = {}) => {
  const {
    finalizer = 'acme.example/cleanup',
    apiVersion = 'acme.example/v1',
    kind = 'Bucket',
    manager = 'manager',
    wrote = 3600,
    failing,
    statusBy,
    logs,
  } = changes;
  const status = statusBy ? [{ manager: statusBy, subresource: 'status', time: ago(wrote) }] : [];
  const fieldsV1 = { 'f:metadata': { 'f:finalizers': { [`v:"${finalizer}"`]: {} } } };
  const held = object(apiVersion, kind, 'team', 'held', [finalizer], {
    metadata: {
      uid: 'held',
      deletionTimestamp: ago(60),
      managedFields: [{ manager, time: ago(wrote), fieldsV1 }, ...status],
      ...changes.metadata,
    },
  });
  const allowed = changes.allowed ?? objects.map(({ metadata }) => `ops:${metadata.name}`);
  const home = objects.some((each) => each.kind === 'Namespace' && each.metadata.name === 'team')
    ? []
    : [namespace('team')];
  const [{ verdict, subject, evidence }] = diagnoseFixture({
    world: { objects: [held, ...home, ...objects], allowed, failing, logs },
    selection: { of: 'objects', namespace: 'team', objects: [{ type: kind, name: 'held' }] },
  }).causes;
  expect(subject.uid === 'held' ? verdict : `${verdict} by ${subject.name}`).toBe(expected);
  expect(evidence.length).toBeGreaterThan(1);
});
