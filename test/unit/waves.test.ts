import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import {
  account,
  boundClaim,
  configMap,
  crd,
  deployment,
  mounting,
  namespace,
  object,
  pod,
  service,
  webhook,
} from '../harness/objects.ts';
import { runFixture } from './fixture.ts';
import { CLEANUP, operator, owned, ownedBy, plan, teardownOf } from './teardown-world.ts';

const SHOP = [
  namespace('shop'),
  crd('Bucket', 'acme.example'),
  ...operator('acme-operator', 'acme.example', { volumes: [{ name: 'v', secret: { secretName: 'credentials' } }] }),
  object('v1', 'Secret', 'shop', 'credentials', CLEANUP),
  webhook('acme', { service: { namespace: 'shop', name: 'acme-operator' } }, 'buckets', []),
  object('acme.example/v1', 'Bucket', 'shop', 'logs', CLEANUP),
  object('acme.example/v1', 'Provider', 'shop', 'config'),
  object('v1', 'Service', 'shop', 'balanced', CLEANUP),
  object('v1', 'PersistentVolumeClaim', 'shop', 'data', CLEANUP),
  deployment('shop', 'db', 1, mounting('data')),
];

test('the order holds for any shuffle of the input', () => {
  const expected = [
    'Deployment/db',
    'PersistentVolumeClaim/data',
    'Bucket/logs',
    'Service/balanced',
    'Provider/config',
    'Secret/credentials',
    'ValidatingWebhookConfiguration/acme',
    'Deployment/acme-operator',
    'ServiceAccount/acme-operator ClusterRole/acme-operator ClusterRoleBinding/acme-operator',
    'CustomResourceDefinition/buckets.acme.example',
    'Namespace/shop',
  ];
  expect(plan(SHOP).waves).toEqual(expected);
  fc.assert(
    fc.property(
      fc.shuffledSubarray(SHOP, { minLength: SHOP.length }),
      (set) => void expect(teardownOf(set, false, runFixture)(set).waves).toEqual(expected),
    ),
    { seed: 4, numRuns: 100 },
  );
});

test('an operator that a custom resource installs outlives its own resources, along a chain', () => {
  const [acme, helm] = [operator('acme-operator', 'acme.example'), operator('installer-operator', 'installer.example')];
  const around = [
    ...acme.slice(0, 3),
    owned(acme[3], ownedBy('installer.example/v1', 'Release', 'acme')),
    ...helm.slice(0, 3),
    owned(helm[3], ownedBy('root.example/v1', 'Root', 'top')),
  ];
  const set = [
    object('root.example/v1', 'Root', 'shop', 'top', ['root.example/x']),
    object('installer.example/v1', 'Release', 'shop', 'acme', ['installer.example/x']),
    object('acme.example/v1', 'Bucket', 'shop', 'logs', CLEANUP),
  ];
  expect(plan(set, around).waves).toEqual(['Bucket/logs', 'Release/acme', 'Root/top']);
});

test("a wave waits for the dependents that have a controller's finalizer", () => {
  const child = owned(object('v1', 'Secret', 'shop', 'child', CLEANUP), ownedBy('acme.example/v1', 'Stack', 'top'));
  const { waves, deleted } = plan(
    [object('acme.example/v1', 'Stack', 'shop', 'top'), ...operator('acme-operator', 'acme.example')],
    [child],
  );
  expect([waves.slice(0, 2), deleted.includes('Secret/child')]).toEqual([['Stack/top', 'Secret/child'], false]);
  expect(waves[2]).toBe('Deployment/acme-operator');
});

test('a controller that serves others is kept with all that it needs, although its CRD is not in the manifests', () => {
  const set = [
    namespace('shop'),
    ...operator('acme-operator', 'acme.example', { volumes: [{ name: 'v', configMap: { name: 'needed' } }] }),
    configMap('shop', 'needed'),
    configMap('shop', 'spare'),
    service('shop', 'acme-operator'),
    webhook('acme', { service: { namespace: 'shop', name: 'acme-operator' } }, 'buckets', []),
  ];
  expect(plan(set, [object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs', CLEANUP)]).deleted).toEqual([
    'ConfigMap/spare',
  ]);
});

test('default objects, events, Leases and owned objects do not keep a namespace', () => {
  const around = [
    account('shop', 'default'),
    configMap('shop', 'kube-root-ca.crt'),
    object('v1', 'Event', 'shop', 'e'),
    object('coordination.k8s.io/v1', 'Lease', 'shop', 'leader', [], { spec: { holderIdentity: 'web-5d8f-x2_1' } }),
    owned(object('apps/v1', 'ReplicaSet', 'shop', 'web-5d8f'), ownedBy('apps/v1', 'Deployment', 'web')),
    owned(object('v1', 'Pod', 'shop', 'web-5d8f-x2'), ownedBy('apps/v1', 'ReplicaSet', 'web-5d8f')),
  ];
  const set = [namespace('shop'), deployment('shop', 'web')];
  expect([plan(set, around).deleted, plan(set, [...around, configMap('shop', 'theirs')]).deleted]).toEqual([
    ['Deployment/web', 'Namespace/shop'],
    ['Deployment/web'],
  ]);
});

test('the reads do not grow with the number of objects', () => {
  const reads = (size: number) => {
    const asked: any[] = [];
    const { deleted } = plan(
      [namespace('shop'), ...Array.from({ length: size }, (_, index) => configMap('shop', `c${index}`))],
      [],
      { asked },
    );
    return [asked.length, deleted.length];
  };
  expect(reads(5000)).toEqual([reads(100)[0], 5001]);
});

const ACME = operator('acme-operator', 'acme.example');
const bucket = (name: string) => object('acme.example/v1', 'Bucket', 'shop', name, CLEANUP);

test("what owns an operator's credentials outlives that operator's resources", () => {
  const set = [
    ...operator('acme-operator', 'acme.example', { volumes: [{ name: 'v', secret: { secretName: 'cloud' } }] }),
    object('vault.example/v1', 'ExternalSecret', 'shop', 'cloud', ['vault.example/x']),
    bucket('logs'),
  ];
  const secret = owned(object('v1', 'Secret', 'shop', 'cloud'), ownedBy('vault.example/v1', 'ExternalSecret', 'cloud'));
  expect(plan(set, [secret]).waves.slice(0, 3)).toEqual([
    'Bucket/logs',
    'ExternalSecret/cloud',
    'Deployment/acme-operator',
  ]);
});

test.each([
  ['its operator', ownedBy('apps/v1', 'Deployment', 'acme-operator')],
  ['a ClusterRole', ownedBy('rbac.authorization.k8s.io/v1', 'ClusterRole', 'acme-operator', '')],
])('a resource that %s owns is deleted while the operator runs, whether or not a manifest names it', (_, owner) => {
  const child = owned(bucket('child'), owner);
  for (const { waves, deleted } of [plan([...ACME, child]), plan(ACME, [child])])
    expect([waves.slice(0, 2), deleted[0]]).toEqual([['Bucket/child', 'Deployment/acme-operator'], 'Bucket/child']);
});

test("a workload whose pods carry the operator's finalizer goes before the operator", () => {
  const held = owned(pod('shop', 'web-0', {}, CLEANUP), ownedBy('apps/v1', 'Deployment', 'web'));
  expect(plan([...ACME, deployment('shop', 'web')], [held]).waves.slice(0, 2)).toEqual([
    'Deployment/web Pod/web-0',
    'Deployment/acme-operator',
  ]);
});

test('a wave waits for what a cluster-scoped member owns in other namespaces', () => {
  const far = owned(
    object('acme.example/v1', 'Bucket', 'far', 'child', CLEANUP),
    ownedBy('acme.example/v1', 'ClusterStack', 'top', ''),
  );
  const { waves } = plan([...ACME, object('acme.example/v1', 'ClusterStack', undefined, 'top')], [far]);
  expect(waves.slice(0, 2)).toEqual(['ClusterStack/top Bucket/child', 'Deployment/acme-operator']);
});

test('a CSI driver outlives the volumes of the claims, which outlive the pods of a claim template', () => {
  const [volume, claim]: any[] = boundClaim('shop', 'data-db-0', 'Delete');
  volume.metadata.annotations = { 'pv.kubernetes.io/provisioned-by': 'disk.example' };
  volume.spec.claimRef = { uid: 'PersistentVolumeClaim:shop:data-db-0' };
  const set = [
    object('storage.k8s.io/v1', 'CSIDriver', undefined, 'disk.example'),
    deployment('shop', 'driver'),
    { ...deployment('shop', 'db'), kind: 'StatefulSet' },
    claim,
  ];
  const user = owned(pod('shop', 'db-0', mounting('data-db-0')), ownedBy('apps/v1', 'StatefulSet', 'db'));
  expect(plan(set, [volume, user]).waves.slice(0, 3)).toEqual([
    'StatefulSet/db',
    'PersistentVolumeClaim/data-db-0 PersistentVolume/shop-data-db-0',
    'Deployment/driver',
  ]);
});

test('a last wave that Kubernetes deleted by itself is watched like any other', () => {
  const run = teardownOf([configMap('shop', 'a')]);
  const other = configMap('shop', 'other');
  run([other, configMap('shop', 'a')]);
  expect([run([other], { after: 500 }).actions, run([other], { after: 2500 }).actions]).toEqual([
    [expect.objectContaining({ until: { state: 'settled', after: 2000 } })],
    [],
  ]);
});

test('a resource of any kind may install an operator as its instance, but not its own', () => {
  const instance = (name: string) => [
    ...ACME.slice(0, 3),
    owned(ACME[3], { labels: { 'app.kubernetes.io/instance': name } }),
  ];
  const addon = object('installer.example/v1', 'Addon', 'shop', 'acme', ['installer.example/x']);
  const around = [...instance('acme'), ...operator('installer-operator', 'installer.example')];
  expect(plan([addon, bucket('logs')], around).waves).toEqual(['Bucket/logs', 'Addon/acme']);
  expect(plan([bucket('logs')], [...instance('logs'), bucket('theirs')]).deleted).toEqual(['Bucket/logs']);
});
