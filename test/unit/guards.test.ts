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
  mounting,
  namespace,
  object,
  pod,
  service,
  webhook,
} from '../harness/objects.ts';
import { ago } from './snapshot.ts';
import { CLEANUP, operator, owned, ownedBy, partOf, plan, teardownOf } from './teardown-world.ts';

const ACME = operator('acme-operator', 'acme.example');
const THEIRS = object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs', CLEANUP);
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const FORBIDDEN = { code: 403, message: 'forbidden' };
const SPARE = configMap('shop', 'spare');

test('an API that does not answer keeps a namespace, unless the manifests register it', () => {
  const api = apiService('store.example', 'shop', 'api');
  const world = { failedGroups: [{ group: 'store.example', version: 'v1beta1', reason: 'stale' }] };
  expect([plan([namespace('shop')], [api], world).deleted, plan([namespace('shop'), api], [], world).deleted]).toEqual([
    [],
    ['APIService/v1beta1.store.example', 'Namespace/shop'],
  ]);
});

const withRule = ([holder, role, ...rest]: any[], apiGroups: string[], resources: string[]) => [
  holder,
  { ...role, rules: [...role.rules, { apiGroups, resources, verbs: ['create', 'update'] }] },
  ...rest,
];

test('a controller is kept for a foreign built-in object that has its finalizer, and for no other', () => {
  const set = [...withRule(ACME, [''], ['services']), SPARE];
  const balanced = (finalizer: string) => object('v1', 'Service', 'elsewhere', 'balanced', [finalizer]);
  expect(plan(set, [balanced(CLEANUP[0])])).toMatchObject({
    deleted: ['ConfigMap/spare'],
    said: expect.stringContaining('it serves services that are not in the manifests: service/balanced in elsewhere'),
  });
  expect(plan(set, [balanced('other.example/cleanup')]).deleted).toHaveLength(5);
  expect(plan(set, [balanced('other.example/cleanup')], { failing: { services: FORBIDDEN } }).deleted).toEqual([
    'ConfigMap/spare',
  ]);
});

test('a kept controller keeps aggregated roles, what it reads by name, and what supplies its Secrets', () => {
  const [holder, role, bound, workload] = operator(
    'acme-operator',
    'acme.example',
    { priorityClassName: 'high', volumes: ['tls', 'cloud'].map((name) => ({ name, secret: { secretName: name } })) },
    { args: ['--config=shop/tuning'] },
  );
  const set = [
    { ...holder, imagePullSecrets: [{ name: 'pull' }] },
    { ...role, aggregationRule: { clusterRoleSelectors: [{ matchLabels: { part: 'acme' } }] } },
    owned(clusterRole('part', ['acme.example'], ['*']), { labels: { part: 'acme' } }),
    bound,
    workload,
    object('scheduling.k8s.io/v1', 'PriorityClass', undefined, 'high'),
    object('v1', 'Secret', 'shop', 'pull'),
    configMap('shop', 'tuning'),
    object('cert-manager.io/v1', 'Certificate', 'shop', 'serving', [], {
      spec: { secretName: 'tls', issuerRef: { name: 'self' } },
    }),
    object('cert-manager.io/v1', 'Issuer', 'shop', 'self'),
    object('vault.example/v1', 'ExternalSecret', 'shop', 'cloud'),
    SPARE,
  ];
  const cloud = owned(object('v1', 'Secret', 'shop', 'cloud'), ownedBy('vault.example/v1', 'ExternalSecret', 'cloud'));
  expect(plan(set, [THEIRS, cloud]).deleted).toEqual(['ConfigMap/spare']);
});

test('a kept operator keeps the separate workloads behind its conversion and admission webhooks', () => {
  const definition = crd('Bucket', 'acme.example');
  definition.spec.conversion = { webhook: { clientConfig: { service: { namespace: 'shop', name: 'converter' } } } };
  const set = [
    ...partOf('acme', ...ACME),
    definition,
    webhook('checks', { service: { namespace: 'shop', name: 'checker' } }, 'buckets', [], { apiGroup: 'acme.example' }),
    ...['converter', 'checker', 'web'].flatMap((name) => partOf(name, deployment('shop', name), service('shop', name))),
  ];
  expect(plan(set, [THEIRS]).deleted).toEqual(['Deployment/web', 'Service/web']);
});

test("an operator that only makes another operator's resources is not kept for them", () => {
  const monitoring = withRule(
    operator('scrape-operator', 'monitoring.example'),
    ['monitoring.example'],
    ['scrapers/status'],
  );
  const theirs = object('monitoring.example/v1', 'ServiceMonitor', 'elsewhere', 'theirs');
  const client = withRule(ACME, ['monitoring.example'], ['servicemonitors']);
  expect([plan(client, [...monitoring, theirs]).deleted.length, plan(monitoring, [...client, theirs]).deleted]).toEqual(
    [4, []],
  );
});

test('of two copies of an operator, each with rights in one namespace, one is not kept for the other', () => {
  const copy = (home: string) => [
    account(home, 'acme-operator'),
    binding('acme', 'acme-operator', `${home}:acme-operator`, home),
    deployment(home, 'acme-operator', 1, { serviceAccountName: 'acme-operator' }),
  ];
  const around = [ACME[1], THEIRS];
  expect([
    plan(copy('shop'), [...around, ...copy('elsewhere')]).deleted.length,
    plan(copy('elsewhere'), [...around, ...copy('shop')]).deleted,
  ]).toEqual([3, []]);
});

test.each(['cronjobs', 'rolebindings'])('an operator keeps its rights when %s cannot be listed', (plural) => {
  const set = [...operator('controller-manager', 'acme.example'), crd('Bucket', 'acme.example')];
  expect(plan(set, [THEIRS], { failing: { [plural]: FORBIDDEN } }).deleted).toEqual([]);
});

test.each([
  ['a namespace', namespace('team'), configMap('team', 'theirs'), 'namespace/team, which contains objects'],
  ['a CRD', crd('Bucket', 'acme.example'), THEIRS, 'buckets.acme.example, which has instances'],
])('a member that owns %s with foreign content is kept', (_, container, content, said) => {
  const set = [object('tenancy.example/v1', 'ClusterTenant', undefined, 'team')];
  const child = owned(container, ownedBy('tenancy.example/v1', 'ClusterTenant', 'team', ''));
  expect(plan(set, [child, content])).toMatchObject({ deleted: [], said: expect.stringContaining(said) });
  expect(plan(set, [child]).deleted).toEqual(['ClusterTenant/team']);
});

test('a volume is kept while a foreign claim is bound to it', () => {
  const [volume, claim] = boundClaim('shop', 'data');
  volume.spec.claimRef = { uid: 'PersistentVolumeClaim:shop:data' };
  expect([plan([volume], [claim]).deleted, plan([volume, claim]).deleted.length]).toEqual([[], 2]);
});

test('an object that loses its owner reference during the run keeps its namespace', () => {
  const [home, database] = [namespace('shop'), object('acme.example/v1', 'Database', 'shop', 'db')];
  const backup = configMap('shop', 'backup');
  const run = teardownOf([home, database]);
  expect(run([home, database, owned(backup, ownedBy('acme.example/v1', 'Database', 'db'))]).deleted).toContain(
    'Namespace/shop',
  );
  expect(run([home, backup])).toMatchObject({ deleted: [], said: expect.stringContaining('configmap/backup') });
});

test('the Endpoints and leader records of an owned object do not keep a namespace, even after that object is gone', () => {
  const [home, stack] = [namespace('shop'), object('acme.example/v1', 'Stack', 'shop', 'top')];
  const lease = (name: string, holderIdentity: string, silence: number) =>
    object('coordination.k8s.io/v1', 'Lease', 'shop', name, [], { spec: { holderIdentity, renewTime: ago(silence) } });
  const left = [
    object('v1', 'Endpoints', 'shop', 'db'),
    lease('leader', 'db-5d8f-x2_1', 1),
    lease('lapsed', 'somebody', 3600),
    owned(configMap('shop', 'lock'), {
      annotations: { 'control-plane.alpha.kubernetes.io/leader': '{"holderIdentity":"db-5d8f-x2_1"}' },
    }),
  ];
  const made = [service('shop', 'db'), deployment('shop', 'db')].map((each) =>
    owned(each, ownedBy('acme.example/v1', 'Stack', 'top')),
  );
  const run = teardownOf([home, stack]);
  expect([
    run([home, stack, ...made, ...left]).deleted,
    run([home, ...left]).deleted,
    run([home, lease('live', 'somebody', 1)]).deleted,
  ]).toEqual([['Stack/top', 'Namespace/shop'], ['Namespace/shop'], []]);
});

test('--include-foreign does not delete what Helm keeps, and names the objects that lose their controller', () => {
  const home = namespace('shop');
  expect(teardownOf([home], true)([home, owned(configMap('shop', 'old'), KEEP), SPARE]).deleted).toEqual([]);
  expect(teardownOf(ACME, true)([...ACME, THEIRS])).toMatchObject({
    deleted: expect.arrayContaining(['Deployment/acme-operator']),
    said: expect.stringMatching(/deletes deployment\/acme-operator in shop, although it serves .*bucket\/theirs/),
  });
});

test('a foreign object that uses a deleted object is named', () => {
  const set = [service('shop', 'hook'), clusterRole('shared', [''], ['pods']), boundClaim('shop', 'data')[1]];
  const around = [
    webhook('made-at-run-time', { service: { namespace: 'shop', name: 'hook' } }, 'pods', []),
    binding('theirs', 'shared', 'somebody'),
    pod('shop', 'reader', mounting('data')),
  ];
  const { deleted, said } = plan(set, around);
  expect([deleted.length, said.split('\n'), plan([...set, ...around]).said]).toEqual([
    3,
    [
      /service\/hook .*made-at-run-time/,
      /clusterrole\/shared, .*clusterrolebinding\/theirs/,
      /claim\/data .*pod\/reader/,
    ].map((each) => expect.stringMatching(each)),
    '',
  ]);
});

test('a member whose controlling owner stays gets a warning, and a longer watch', () => {
  const child = owned(SPARE, ownedBy('acme.example/v1', 'Stack', 'top'));
  const { said, actions } = plan([child], [object('acme.example/v1', 'Stack', 'shop', 'top')]);
  expect([said, actions.at(-1)]).toMatchObject([
    expect.stringContaining('stack/top in shop manages'),
    { until: { after: 10_000 } },
  ]);
});

test('an operator is kept while it cleans up after an owner that has gone', () => {
  const ownerless = (made: any) => owned(made, { deletionTimestamp: ago(5), ...ownedBy('v1', 'ConfigMap', 'gone') });
  expect(plan(ACME, [ownerless(THEIRS), SPARE])).toMatchObject({
    deleted: [],
    said: expect.stringContaining('bucket/theirs'),
  });
});

test('a reader of a type is kept for its instances, also when Helm keeps the CRD', () => {
  const reader = operator('proxy-controller', 'edge.example');
  reader[1] = clusterRole('proxy-controller', ['edge.example'], ['*'], ['get', 'list', 'watch']);
  const theirs = object('edge.example/v1', 'Route', 'elsewhere', 'theirs');
  expect(plan([...reader, owned(crd('Route', 'edge.example'), KEEP)], [theirs]).deleted).toEqual([]);
});

test.each(['--repo=repo:8081', 'http://repo.shop.svc/'])('a kept controller keeps what it calls as %s', (argument) => {
  const set = [
    ...partOf('acme', ...operator('acme-operator', 'acme.example', {}, { args: [argument] })),
    ...['repo', 'web'].flatMap((name) => partOf(name, deployment('shop', name), service('shop', name))),
  ];
  expect(plan(set, [THEIRS]).deleted).toEqual(['Deployment/web', 'Service/web']);
});

test('an app that only sounds like a controller is not kept', () => {
  const app = deployment('shop', 'orders', 1, {}, { image: 'registry.example/acme/order-manager:1' });
  expect(plan([app], [...ACME, THEIRS], { allowed: ['shop:acme-operator'] }).deleted).toEqual(['Deployment/orders']);
});

describe('a CSI driver', () => {
  const driver = [
    object('storage.k8s.io/v1', 'CSIDriver', undefined, 'disk.example'),
    deployment('shop', 'driver', 1, {}, { image: 'sig-storage/csi-provisioner' }),
  ];
  function stored(within: string, policy: string) {
    const [volume, claim] = boundClaim(within, 'data', policy);
    const claimRef = { namespace: within, name: 'data', uid: `PersistentVolumeClaim:${within}:data` };
    return [{ ...volume, spec: { ...volume.spec, claimRef, csi: { driver: 'disk.example' } } }, claim];
  }

  test('is kept for a volume that others use, or that it has yet to delete', () => {
    const [used, released, retained] = [
      stored('other', 'Retain'),
      ...['Delete', 'Retain'].map((policy) => stored('other', policy).slice(0, 1)),
    ];
    expect([used, released, retained].map((around) => plan(driver, around).deleted.length)).toEqual([0, 0, 2]);
  });

  test('waits for the volume of a claim that an earlier run deleted', () => {
    const [volume, claim] = stored('shop', 'Delete');
    expect(
      teardownOf([...driver, claim])([...driver, volume, boundClaim('other', 'unrelated')[1]]).waves.slice(0, 2),
    ).toEqual(['PersistentVolume/shop-data', 'Deployment/driver']);
  });
});

describe('a resource that the operator itself owns', () => {
  const byOperator = ownedBy('apps/v1', 'Deployment', 'acme-operator');
  const bucket = object('acme.example/v1', 'Bucket', 'shop', 'default', CLEANUP);

  test('goes before it, through any objects between them', () => {
    const around = [owned(SPARE, byOperator), owned(bucket, ownedBy('v1', 'ConfigMap', 'spare'))];
    expect(plan(ACME, around).waves.slice(0, 2)).toEqual(['Bucket/default', 'Deployment/acme-operator']);
  });

  test('is reported if it comes back, and keeps its operator', () => {
    const run = teardownOf(ACME);
    run([...ACME, owned(bucket, byOperator)]);
    expect(run([...ACME, owned(bucket, { ...byOperator, uid: 'again' })])).toMatchObject({
      deleted: [],
      codes: ['recreated'],
    });
  });
});

test("the Lease of a deleted operator on the host's network does not keep a namespace, even after its pod is gone", () => {
  const [home, workload] = [namespace('shop'), deployment('shop', 'agent')];
  const runner = (hostNetwork: boolean) =>
    owned(
      pod('shop', 'agent-1', { nodeName: 'ip-1.internal', hostNetwork }),
      ownedBy('apps/v1', 'Deployment', 'agent'),
    );
  const lease = object('coordination.k8s.io/v1', 'Lease', 'shop', 'lock', [], {
    spec: { holderIdentity: 'ip-1_5f2c', renewTime: ago(1) },
  });
  const run = teardownOf([home, workload]);
  run([home, workload, runner(true), lease]);
  expect([
    run([home, lease, deployment('other', 'unrelated')]).deleted,
    plan([home, workload], [runner(false), lease]).deleted,
  ]).toEqual([['Namespace/shop'], ['Deployment/agent']]);
});

test('a Terminating namespace cannot be kept, and its foreign objects are named', () => {
  const going = owned(namespace('shop', [], { spec: { finalizers: ['kubernetes'] } }), { deletionTimestamp: ago(5) });
  expect(plan([going, SPARE], [configMap('shop', 'theirs')]).said).toContain(
    'namespace/shop is already Terminating, so Kubernetes also deletes objects that are not in the manifests: configmap/theirs',
  );
});
