import { expect, test } from '@jest/globals';
import { account, binding, clusterRole, configMap, crd, deployment, object, service } from '../harness/objects.ts';
import { CLEANUP, operator, partOf, plan } from './teardown-world.ts';

const THEIRS = object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs', CLEANUP);
const withRule = ([holder, role, ...rest]: any[], apiGroup: string, resource: string, verb: string) => [
  holder,
  { ...role, rules: [...role.rules, { apiGroups: [apiGroup], resources: [resource], verbs: [verb] }] },
  ...rest,
];
const ACME = operator('acme-operator', 'acme.example');

test.each<[string, any[], any[]]>([
  [
    'has the same installation label, in any namespace',
    partOf('suite', ...ACME),
    partOf('suite', deployment('edge', 'gateway'), configMap('shop', 'tuning')),
  ],
  [
    'has the name of the product',
    ACME,
    [deployment('shop', 'acme-injector'), clusterRole('acme-view', [''], ['pods'])],
  ],
  ['is behind a Service in its namespace', ACME, [deployment('shop', 'redis'), service('shop', 'redis')]],
  ['it may read through the API', withRule(ACME, '', 'secrets', 'get'), [object('v1', 'Secret', 'shop', 'licence')]],
  [
    'it may give to the pods that it creates',
    withRule(ACME, 'apps', 'deployments', 'create'),
    [account('shop', 'worker'), clusterRole('disks', [''], ['nodes']), binding('disks', 'disks', 'shop:worker')],
  ],
  [
    'is a CRD or a cluster-wide setting of the same project',
    ACME,
    [crd('Snapshot', 'backup.acme.example'), object('acme.example/v1', 'ClusterConfig', undefined, 'main')],
  ],
])('a kept controller keeps what %s', (_, controller, partners) => {
  expect(plan([...controller, ...partners], [THEIRS]).deleted).toEqual([]);
});

test('a kept StatefulSet keeps its claims', () => {
  const { spec, ...rest } = deployment('shop', 'db');
  const database = {
    ...rest,
    kind: 'StatefulSet',
    spec: { ...spec, volumeClaimTemplates: [{ metadata: { name: 'data' } }] },
  };
  const claims = ['data-db-0', 'scratch'].map((name) => object('v1', 'PersistentVolumeClaim', 'shop', name));
  expect(plan([...ACME, database, service('shop', 'db'), ...claims], [THEIRS]).deleted).toEqual([
    'PersistentVolumeClaim/scratch',
  ]);
});

test('another application, and the objects that the controller serves, are still deleted', () => {
  const others = [
    ...partOf('storefront', deployment('shop', 'web'), service('shop', 'web')),
    deployment('blog', 'writer'),
    object('acme.example/v1', 'Bucket', 'shop', 'acme-logs', CLEANUP),
  ];
  expect(plan([...partOf('suite', ...ACME), ...others], [THEIRS]).deleted.sort()).toEqual([
    'Bucket/acme-logs',
    'Deployment/web',
    'Deployment/writer',
    'Service/web',
  ]);
});

test('a controller with wildcard rights is not kept for the objects of another product in its API group', () => {
  const set = [...operator('acme-controller', '*'), crd('Bucket', 'acme.example')];
  const pipeline = object('acme.example/v1', 'Pipeline', 'elsewhere', 'nightly');
  const plain = object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs');
  const definitionOnly = { ...plain, metadata: { ...plain.metadata, namespace: 'shop', name: 'ours' } };
  expect([plan([...set, definitionOnly], [pipeline]).deleted.length, plan(set, [plain]).deleted]).toEqual([6, []]);
});
