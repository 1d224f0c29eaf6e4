import { expect, test } from '@jest/globals';
import { faultProxy } from '../harness/fault-proxy.ts';
import {
  account,
  binding,
  boundClaim,
  clusterRole,
  configMap,
  deployment,
  HOLD,
  namespace,
  object,
  service,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace } from '../harness/setup.ts';
import { useSharedCluster } from '../harness/suite.ts';
import { bundle, User } from '../harness/user.ts';

const cluster = useSharedCluster();

async function ownedBy(...args: string[]) {
  const { apiVersion, kind, metadata } = await cluster.get(...args);
  return { metadata: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] } };
}

test.concurrent('--include-foreign deletes by name, and so saves, what goes in a later wave', async () => {
  const set = [namespace('adopt'), deployment('adopt', 'web', 0)];
  await cluster.create(...set, object('v1', 'Secret', 'adopt', 'theirs'));
  const user = new User(cluster);
  expect([(await user.json('delete -f - --yes --include-foreign', bundle(...set))).code, user.writes()]).toEqual([
    0,
    ['delete deployments adopt/web', 'delete secrets adopt/theirs', 'delete namespaces adopt'],
  ]);
});

test.concurrent(
  'a member is kept if the garbage collector would also delete a namespace with foreign content',
  async () => {
    const anchor = clusterRole('anchor', [''], ['pods']);
    await cluster.create(anchor);
    await cluster.create(
      namespace('anchored', [], await ownedBy('clusterrole', 'anchor')),
      configMap('anchored', 'theirs'),
    );
    const user = new User(cluster);
    const { code, text } = await user.json('delete -f - --yes', bundle(anchor));
    expect([code, user.writes(), text]).toEqual([0, [], expect.stringContaining('it owns namespace/anchored')]);
  },
);

test.concurrent('an object that loses its owner reference between waves keeps its namespace', async () => {
  const set = [namespace('retain'), deployment('retain', 'db', 0)];
  await cluster.create(...set);
  await cluster.create(configMap('retain', 'backup', [], await ownedBy('-n', 'retain', 'deployment', 'db')));
  const proxy = await faultProxy(cluster, async ({ method, path }) => {
    if (method !== 'GET' || !path.endsWith('/retain/deployments/db')) return;
    if (proxy.log.some((each) => each.method === 'DELETE'))
      await cluster.patch(['-n', 'retain', 'configmap', 'backup'], { metadata: { ownerReferences: null } });
  });
  const user = new User(cluster);
  const { code, text } = await user
    .json(`delete -f - --yes --server ${proxy.url}`, bundle(...set))
    .finally(proxy.close);
  expect([code, user.writes(), text]).toEqual([
    0,
    ['delete deployments retain/db'],
    expect.stringContaining('not in the manifests: configmap/backup'),
  ]);
  expect(text).toContain('These objects were kept: namespace/retain.');
});

test.concurrent("a controller is kept for another team's Service that carries its finalizer", async () => {
  const set = [
    account('balancer', 'lb'),
    clusterRole('lb', [''], ['services']),
    binding('lb', 'lb', 'balancer:lb'),
    deployment('balancer', 'spread-controller', 0, { serviceAccountName: 'lb' }),
    configMap('balancer', 'spare'),
  ];
  await addNamespace(cluster, 'balancer', ...set);
  const theirs = service('default', 'balanced');
  await cluster.create({ ...theirs, metadata: { ...theirs.metadata, finalizers: ['spread.example/release'] } });
  const user = new User(cluster);
  const { code, all } = await user.run('delete -f - --yes', bundle(...set));
  expect([code, user.writes()]).toEqual([0, ['delete configmaps balancer/spare']]);
  expect(all).toMatch(
    /service\/balanced in default.* pipe the same manifests to: kubectl unstick delete -f - --include-foreign/,
  );
});

test.concurrent("a namespace's own admin does not remove an operator that has foreign instances", async () => {
  await addCrd(cluster, 'Queue', 'queues.example');
  const rights = binding('runner', 'runner', 'tenancy:default', 'tenancy');
  const set = [
    {
      ...clusterRole('runner', ['queues.example'], ['queues']),
      kind: 'Role',
      metadata: { namespace: 'tenancy', name: 'runner' },
    },
    { ...rights, roleRef: { ...rights.roleRef, kind: 'Role' } },
    deployment('tenancy', 'runner', 0),
    configMap('tenancy', 'spare'),
  ];
  await addNamespace(
    cluster,
    'tenancy',
    ...set,
    object('queues.example/v1', 'Queue', 'tenancy', 'theirs', [HOLD]),
    binding('tenant', 'cluster-admin', 'tenant', 'tenancy'),
  );
  const user = new User(cluster, 'tenant');
  await until('the binding counts', async () =>
    cluster.kubectl('auth', 'can-i', 'get', 'roles', '-n', 'tenancy', '--as', 'tenant'),
  );
  const { code, text } = await user.json('delete -f - --yes', bundle(...set));
  expect([code, user.writes(), text]).toEqual([
    0,
    ['delete configmaps tenancy/spare'],
    expect.stringContaining('may serve queues.queues.example'),
  ]);
});

test.concurrent('old manifests find their objects, and a live Secret that Helm keeps stays', async () => {
  const keep = { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } };
  await addNamespace(
    cluster,
    'legacy',
    deployment('legacy', 'web', 0),
    configMap('legacy', 'lower'),
    object('v1', 'Secret', 'legacy', 'kept', [], keep),
  );
  const user = new User(cluster);
  const set = [
    object('extensions/v1beta1', 'Deployment', 'legacy', 'web'),
    object('v1', 'configmap', 'legacy', 'lower'),
    object('v1', 'Secret', 'legacy', 'kept'),
  ];
  const hook = { apiVersion: 'batch/v1', kind: 'Job', metadata: { generateName: 'migrate-' } };
  expect(await user.run('delete -f - --yes', bundle(...set, hook))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('items[3] has a generateName and no name'),
  });
  expect([(await user.json('delete -f - --yes', bundle(...set))).code, user.writes()]).toEqual([
    0,
    ['delete deployments legacy/web', 'delete configmaps legacy/lower'],
  ]);
});

test.concurrent('someone who forgets -n is told where the objects are', async () => {
  await addNamespace(cluster, 'released', configMap('released', 'forgotten'));
  const user = new User(cluster);
  const { code, all } = await user.run('delete -f - --yes', bundle(object('v1', 'ConfigMap', undefined, 'forgotten')));
  expect([code, user.writes(), all]).toEqual([
    0,
    [],
    expect.stringMatching(/not exist: configmap\/forgotten in default.* diff delete -f - -n released/),
  ]);
});

test.concurrent("undo's commands make again what a teardown deleted, as they are given", async () => {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'c', image: 'none' }] } };
  const set = [
    namespace('again'),
    object('batch/v1', 'Job', 'again', 'once', [], { spec: { suspend: true, template } }),
    object('v1', 'ConfigMap', 'again', 'large', [], { data: { text: 'x'.repeat(300_000) } }),
    service('again', 'web'),
    deployment('again', 'web', 0),
  ];
  await addNamespace(cluster, 'again', ...set.slice(1));
  const user = new User(cluster);
  expect((await user.run('delete -f - --yes', bundle(...set))).code).toBe(0);
  const { stdout } = await user.run('undo');
  for (const [, verb, file] of stdout.matchAll(/kubectl (apply|create) -f (\S+)/g))
    await cluster.kubectl(verb!, '-f', file!);
  const made = await cluster.kubectl(
    '-n',
    'again',
    'get',
    'job/once',
    'cm/large',
    'svc/web',
    'deploy/web',
    '-o',
    'name',
  );
  expect(made.trim().split('\n')).toHaveLength(4);
});

test.concurrent("undo warns that a volume's copy names its old claim", async () => {
  const set = boundClaim('old', 'volume').slice(0, 1);
  await cluster.create(...set);
  const user = new User(cluster);
  expect((await user.run('delete -f - --yes', bundle(...set))).code).toBe(0);
  expect((await user.run('undo')).all).toMatch(/spec\.claimRef\.uid .* kubectl apply -f \S+old-volume\.json/);
});
