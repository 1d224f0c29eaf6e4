import { describe, expect, test } from '@jest/globals';
import {
  account,
  apiService,
  binding,
  boundClaim,
  clusterRole,
  configMap,
  crd,
  deployment,
  namespace,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { CLEANUP, operator, owned, ownedBy, roundsOf } from './teardown-world.ts';

const SHOP = namespace('shop');
const ACME = operator('acme-operator', 'acme.example');
const OURS = object('acme.example/v1', 'Bucket', 'shop', 'logs', CLEANUP);
const THEIRS = object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs', CLEANUP);
const BACKEND = [deployment('shop', 'hook'), service('shop', 'hook')];
const HOOK = webhook('guard', { service: { namespace: 'shop', name: 'hook' } }, 'configmaps', []);

const named = (type: string, name: string, includeForeign = false) =>
  roundsOf({
    of: 'live-objects',
    objects: [{ type, name }],
    title: name,
    words: [],
    namespace: 'shop',
    includeForeign,
  });
const deleteShop = (includeForeign = false) => named('namespace', 'shop', includeForeign);

test('custom resources go first, then what calls into the namespace, and the namespace last', () => {
  const objects = [
    SHOP,
    ...ACME,
    OURS,
    ...BACKEND,
    HOOK,
    apiService('metrics.k8s.io', 'shop', 'hook'),
    account('shop', 'default'),
  ];
  expect(deleteShop()(objects).waves).toEqual([
    'Bucket/logs',
    'ValidatingWebhookConfiguration/guard APIService/v1beta1.metrics.k8s.io',
    'Deployment/acme-operator Deployment/hook',
    'Service/hook ServiceAccount/acme-operator',
    'Namespace/shop',
  ]);
});

test('an operator that serves another namespace keeps its own, and the run does not end as done', () => {
  const run = deleteShop();
  expect([run([SHOP, ...ACME, OURS, THEIRS]).deleted, run([SHOP, ...ACME, THEIRS])]).toMatchObject([
    ['Bucket/logs'],
    { deleted: [], codes: ['target-kept'] },
  ]);
  expect(deleteShop(true)([SHOP, ...ACME, THEIRS]).deleted).toEqual([
    'Deployment/acme-operator',
    'ServiceAccount/acme-operator',
    'Namespace/shop',
  ]);
});

test.each(['default', 'kube-system', 'kube-public', 'kube-node-lease'])(
  'neither %s nor its content is deleted',
  (name) => {
    expect(named('namespace', name, true)([namespace(name), configMap(name, 'precious')])).toMatchObject({
      deleted: [],
      codes: ['target-kept'],
    });
  },
);

test('a namespace that a policy protects is not emptied', () => {
  const refusals = {
    '/namespaces/guarded': { code: 400, message: 'admission webhook "guard.example.com" denied the request: no' },
  };
  const bucket = object('acme.example/v1', 'Bucket', 'guarded', 'precious');
  expect(named('namespace', 'guarded')([namespace('guarded'), bucket], { refusals })).toMatchObject({
    deleted: [],
    codes: ['admission-denied'],
  });
});

test('a webhook in the namespace is obeyed, although the teardown would delete it first', () => {
  const refusals = {
    '/configmaps/precious': { code: 400, message: 'admission webhook "guard.example.com" denied the request: no' },
  };
  expect(deleteShop()([SHOP, ...BACKEND, HOOK, configMap('shop', 'precious')], { refusals })).toMatchObject({
    deleted: [],
    codes: ['admission-denied'],
  });
});

test('a namespace in which Helm keeps an object is not emptied', () => {
  const kept = owned(deployment('shop', 'db'), { annotations: { 'helm.sh/resource-policy': 'keep' } });
  expect(deleteShop(true)([SHOP, kept, configMap('shop', 'settings')])).toMatchObject({
    deleted: [],
    codes: ['target-kept'],
  });
});

test('an operator that a built-in object owns is kept for other namespaces too', () => {
  const workload = owned(ACME[3], ownedBy('v1', 'ConfigMap', 'anchor'));
  expect(deleteShop()([SHOP, ...ACME.slice(0, 3), workload, configMap('shop', 'anchor'), THEIRS]).deleted).toEqual([]);
});

test('deleting the only backend of a webhook gives a warning', () => {
  expect(named('deployment', 'hook')([SHOP, ...BACKEND, HOOK]).said).toMatch(
    /only backend of validatingwebhookconfiguration\/guard/,
  );
});

describe('a Service stays, with its workload and the namespace,', () => {
  test('if its webhook configuration also calls another backend', () => {
    const other = webhook('other', { url: 'https://127.0.0.1:1' }, 'pods', []);
    const objects = [
      SHOP,
      ...BACKEND,
      { ...HOOK, webhooks: [...HOOK.webhooks, ...other.webhooks] },
      configMap('shop', 'spare'),
    ];
    expect([deleteShop()(objects).deleted, deleteShop(true)(objects).deleted[0]]).toEqual([
      ['ConfigMap/spare'],
      'ValidatingWebhookConfiguration/guard',
    ]);
  });

  test('also if it has an owner', () => {
    const kept = owned(HOOK, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    expect(
      deleteShop()([SHOP, BACKEND[0], owned(BACKEND[1], ownedBy('apps/v1', 'Deployment', 'hook')), kept]).deleted,
    ).toEqual([]);
  });

  test('if it converts objects that stay', () => {
    const definition = crd('Route', 'edge.example');
    definition.spec.conversion = { webhook: { clientConfig: { service: { namespace: 'shop', name: 'hook' } } } };
    const routes = ['v1', 'v2'].map((version) => object(`edge.example/${version}`, 'Route', 'elsewhere', version));
    expect(deleteShop()([SHOP, ...BACKEND, definition, ...routes]).deleted).toEqual([]);
  });
});

test('a CSI driver is kept for the volumes of other namespaces', () => {
  const [volume, claim] = boundClaim('elsewhere', 'data', 'Delete');
  const claimRef = { namespace: 'elsewhere', name: 'data', uid: 'PersistentVolumeClaim:elsewhere:data' };
  const driver = deployment(
    'shop',
    'driver',
    1,
    {},
    { image: 'csi-provisioner', args: ['--drivername=disk.acme.example'] },
  );
  const world = (name: string) => [
    SHOP,
    driver,
    claim,
    { ...volume, spec: { ...volume.spec, claimRef, csi: { driver: name } } },
  ];
  expect([
    deleteShop()(world('disk.acme.example')).deleted,
    deleteShop()(world('nfs.other.example')).deleted.length,
  ]).toEqual([[], 2]);
});

describe('an object that comes back', () => {
  const again = (made: any) => owned(made, { uid: 'second' });

  test('is left to the namespace if it needs no controller there', () => {
    const [run, synced] = [deleteShop(), configMap('shop', 'synced')];
    run([SHOP, synced]);
    expect(run([SHOP, again(synced)])).toMatchObject({ deleted: ['Namespace/shop'], codes: ['teardown'] });
  });

  test('keeps its operator and the namespace if it needs cleanup', () => {
    const run = deleteShop();
    run([SHOP, ...ACME, OURS]);
    expect(run([SHOP, ...ACME, again(OURS)])).toMatchObject({ deleted: [], codes: ['recreated', 'target-kept'] });
  });

  test('is deleted again after its backend has stopped, if it is a webhook configuration', () => {
    const run = deleteShop();
    run([SHOP, ...BACKEND, HOOK]);
    expect([run([SHOP, ...BACKEND, again(HOOK)]).waves[0], run([SHOP, BACKEND[1], again(HOOK)]).waves[0]]).toEqual([
      'Deployment/hook',
      'ValidatingWebhookConfiguration/guard',
    ]);
  });
});

test('a named operator or CRD is kept for the objects that need it', () => {
  const objects = [SHOP, ...ACME, crd('Bucket', 'acme.example'), OURS];
  expect([
    named('deployment', 'acme-operator')(objects).codes,
    named('customresourcedefinition', 'buckets.acme.example')(objects).codes,
    named('customresourcedefinition', 'buckets.acme.example', true)(objects).waves,
  ]).toEqual([['target-kept'], ['target-kept'], ['Bucket/logs', 'CustomResourceDefinition/buckets.acme.example']]);
});

test('diff says what would hang, what would leak, what stays and what breaks elsewhere', () => {
  const [volume, claim] = boundClaim('shop', 'data');
  volume.spec.claimRef = { namespace: 'shop', name: 'data', uid: 'PersistentVolumeClaim:shop:data' };
  const client = deployment('elsewhere', 'client', 1, {}, { env: [{ name: 'URL', value: 'http://hook.shop.svc' }] });
  const running = [...ACME.slice(0, 3), { ...ACME[3], status: { readyReplicas: 1 } }];
  const abandoned = object('old.example/v1', 'Queue', 'shop', 'jobs', ['old.example/cleanup']);
  const { said } = deleteShop()(
    [SHOP, ...running, OURS, abandoned, ...BACKEND, HOOK, configMap('shop', 'a'), volume, claim, client],
    { mode: 'diff' },
  );
  for (const part of [
    /bucket\/logs waits .* deployment\/acme-operator would be deleted before it can clean up.* can leak/,
    /queue\/jobs waits .* No controller for it was found/,
    /guard\.example\.com must answer before configmaps can be deleted/,
    /Retain, so they stay with their data: persistentvolume\/shop-data/,
    /their calls will fail: deployment\/client in elsewhere/,
    /These bindings stay: clusterrolebinding\/acme-operator/,
  ])
    expect(said).toMatch(part);
});

test('an object that two API groups serve is deleted once, as the built-in type', () => {
  const real = binding('readers', 'view', 'somebody', 'shop');
  const twin = owned({ ...real, apiVersion: 'authorization.openshift.io/v1' }, { uid: 'RoleBinding:shop:readers' });
  const { actions } = deleteShop()([SHOP, twin, real, clusterRole('view', [''], ['pods'])]);
  expect(actions.flatMap((each: any) => each.address?.type.group ?? [])).toEqual(['rbac.authorization.k8s.io', '']);
});
