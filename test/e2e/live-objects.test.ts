// Objects that are not being deleted and need no running pod. Some cases affect the whole cluster, so they run in turn.
import { beforeAll, expect, test } from '@jest/globals';
import { admissionServer } from '../harness/admission-server.ts';
import { follow } from '../harness/advice.ts';
import {
  apiService,
  binding,
  boundClaim,
  clusterRole,
  configMap,
  crd,
  deployment,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, untilRefused } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';
import { untilReported } from '../harness/workloads.ts';

const cluster = useCluster();
const GONE = { service: { namespace: 'gone', name: 'gone' } };

beforeAll(async () => {
  await cluster.kubectl('apply', '-f', `${ROOT}/docs/rbac`);
  await cluster.create(binding('readers', 'unstick-reader', 'reader'), binding('fixers', 'unstick-fixer', 'fixer'));
});

test('an all-clear says what was checked, and is not printed for a missing namespace', async () => {
  const user = new User(cluster);
  expect([await user.run(''), await user.run('--only storage,nodes'), await user.run('deploy -A')]).toMatchObject([
    { code: 0, all: expect.stringMatching(/Nothing is stuck\. Checked: deletions, pods, .* custom resources\./) },
    { code: 0, all: expect.stringContaining('Checked: storage, nodes and drains.') },
    { code: 0, all: expect.stringContaining('No such object was found') },
  ]);
  for (const line of ['-n absent', '-n absent --only network', 'deploy -n absent', 'pods -n absent']) {
    const { all } = await user.run(line);
    expect([all.includes('namespace/absent does not exist'), all.includes('is stuck')]).toEqual([true, false]);
  }
});

test.each([
  ['--fix rollback', '--fix needs named targets'],
  ['deploy -A --fix rollback', '--fix needs named targets'],
  ['svc/kubernetes --fix rollback', 'cannot be used with service/kubernetes'],
  ['deploy/web --fix repair', '--fix cannot be "repair"'],
  ['--only disks', '--only cannot be "disks"'],
  ['deploy/web --only pods', '--only cannot be used with'],
  ['deploy web -l a=b', 'names or -l'],
  ['deploy', 'add the name of an object, or -n, -A or -l'],
])('%s is an error', async (line, message) => {
  expect(await new User(cluster).run(line)).toMatchObject({ code: 2, all: expect.stringContaining(message) });
});

test('a Released volume is bound to the new claim of the same name, with the permissions of the fixer', async () => {
  const [volume, claim] = boundClaim('shop', 'data');
  await addNamespace(cluster, 'shop', volume!, claim!);
  const phase = async (...args: string[]) => (await cluster.get(...args)).status.phase;
  await until('the claim is bound', async () => (await phase('pvc', 'data', '-n', 'shop')) === 'Bound');
  await cluster.kubectl('-n', 'shop', 'delete', 'pvc', 'data');
  await until('the volume is released', async () => (await phase('pv', 'shop-data')) === 'Released');
  const user = new User(cluster, 'fixer');
  expect([await user.json('scan'), await user.json('pv shop-data')]).toMatchObject([
    { code: 0 },
    { code: 0, text: expect.stringContaining('--fix rebind') },
  ]);

  await cluster.create(claim!);
  expect((await user.json('scan')).report.causes).toMatchObject([
    { code: 'claim-unbound', fixes: [{ action: 'rebind' }] },
  ]);
  const { report } = await user.json('pv shop-data --fix rebind --yes --timeout=90s');
  expect([report.outcome, await phase('pvc', 'data', '-n', 'shop'), user.writes()]).toEqual([
    'fixed',
    'Bound',
    ['patch persistentvolumes shop-data'],
  ]);
  expect(await user.json('undo --yes')).toMatchObject({ requests: [], report: { notices: [{ code: 'cannot-undo' }] } });
});

test('a webhook without a Service is found by the reader, removed by the fixer, and restored by undo', async () => {
  await addNamespace(cluster, 'gated', configMap('gated', 'settings'));
  await cluster.create(webhook('gate', GONE, 'configmaps', ['gated']));
  await untilRefused(cluster, 'label', 'configmap', 'settings', '-n', 'gated', 'a=b');
  const before = (await cluster.get('validatingwebhookconfiguration', 'gate')).webhooks;
  const [reader, fixer] = [new User(cluster, 'reader'), new User(cluster, 'fixer')];
  expect([await reader.json('scan'), await reader.json('-n gated'), await reader.json('-n shop')]).toMatchObject([
    {
      codes: ['webhook-unreachable'],
      text: expect.stringContaining('It blocks UPDATE and DELETE of configmaps, in gated'),
    },
    { codes: ['webhook-unreachable'] },
    { code: 0 },
  ]);
  for (const user of [reader, fixer])
    expect((await user.json('cm/settings -n gated')).report.notices.map(({ code }: any) => code)).toEqual([
      'not-deleting',
      'admission-refuses',
      'admission-refuses',
    ]);

  expect((await fixer.json('validatingwebhookconfiguration gate --fix remove --yes')).report.outcome).toBe('fixed');
  await until('an update is accepted', () => cluster.kubectl('label', 'configmap', 'settings', '-n', 'gated', 'a=b'));
  expect((await fixer.json('undo --yes')).code).toBe(0);
  expect((await cluster.get('validatingwebhookconfiguration', 'gate')).webhooks).toEqual(before);
  await cluster.kubectl('delete', 'validatingwebhookconfiguration', 'gate');
});

test('a dry run finds a webhook that does not answer, and the advice removes only that one', async () => {
  const alive = await admissionServer(cluster, ({ operation }) =>
    operation === 'DELETE' ? 'it is protected' : undefined,
  );
  await addNamespace(cluster, 'mixed', configMap('mixed', 'settings'));
  const configuration: any = webhook('alive', alive, 'configmaps', ['mixed']);
  configuration.webhooks.push(
    (webhook('lost', GONE, 'secrets', ['mixed'], { operations: ['CREATE'] }) as any).webhooks[0],
  );
  await cluster.create(
    configuration,
    webhook('closed', { url: 'https://127.0.0.1:1/' }, 'services', ['mixed'], { operations: ['CREATE'] }),
  );
  const { report } = await untilReported(cluster, '-n mixed', /lost\.example\.com.*connection refused/);
  expect(report.causes.map(({ subject, fixes }: any) => [subject.name, fixes])).toEqual([
    ['alive', undefined],
    ['closed', undefined],
  ]);

  const user = new User(cluster);
  await follow(user, report, 'remove the webhook');
  expect(await user.run('validatingwebhookconfiguration alive')).toMatchObject({
    code: 0,
    all: expect.stringContaining('its webhooks answer'),
  });
  expect(await user.run('cm/settings -n mixed')).toMatchObject({
    code: 0,
    all: expect.stringMatching(/would refuse the deletion of .* it is protected/),
  });
  expect([user.writes(), await cluster.get('-n', 'mixed', 'services')]).toEqual([
    ['patch validatingwebhookconfigurations alive'],
    undefined,
  ]);
  expect(await cluster.get('-n', 'mixed', 'configmap', 'settings')).toBeDefined();
  await cluster.kubectl('delete', 'validatingwebhookconfiguration', 'alive', 'closed');
});

test('an APIService without a Service is removed, and restored by undo', async () => {
  await cluster.create(apiService('lost.example', 'gone', 'gone'));
  await untilReported(cluster, '--only admission', /api-service-gone/);
  const user = new User(cluster);
  expect((await user.json('apiservice v1beta1.lost.example --fix remove --yes')).report.outcome).toBe('fixed');
  await user.json('undo --yes');
  expect(user.writes()).toEqual(['delete apiservices v1beta1.lost.example', 'create apiservices v1beta1.lost.example']);
  await cluster.kubectl('delete', 'apiservice', 'v1beta1.lost.example');
});

test('--only needs the permissions of its area alone, and the annotation silences an object', async () => {
  const claim = object('v1', 'PersistentVolumeClaim', 'narrow', 'logs', [], {
    spec: { storageClassName: 'absent', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });
  await addNamespace(cluster, 'narrow', claim, service('narrow', 'lost'));
  await cluster.create(
    clusterRole(
      'storage',
      ['', 'storage.k8s.io'],
      ['persistentvolumeclaims', 'persistentvolumes', 'storageclasses', 'events'],
      ['list'],
    ),
    binding('storage', 'storage', 'tenant'),
  );
  const tenant = new User(cluster, 'tenant');
  await until(
    'the role is in effect',
    async () => (await tenant.json('-n narrow --only storage')).report.unseen.length === 0,
  );
  expect((await tenant.json('-n narrow --only storage')).report).toMatchObject({
    checked: ['storage'],
    causes: [{ code: 'storage-class-missing' }],
  });
  await cluster.kubectl('-n', 'narrow', 'annotate', 'pvc', 'logs', 'kubectl-unstick/ignore=true');
  expect(await tenant.json('-n narrow --only storage')).toMatchObject({
    code: 0,
    report: { notices: [{ code: 'ignored' }] },
  });
  expect((await new User(cluster).json('-n narrow')).codes).toEqual(['service-selector']);
});

test('a custom resource is followed to the Deployment that it owns, and a change that nobody has seen is found', async () => {
  const definition: any = crd('Shop', 'acme.example');
  definition.spec.versions[0].subresources = { status: {} };
  await cluster.create(definition);
  await addNamespace(cluster, 'custom');
  await until('the type is served', () =>
    cluster.create(object('acme.example/v1', 'Shop', 'custom', 'main', [], { spec: { size: 1 } })),
  );
  expect((await untilReported(cluster, '-n custom', /no status and no finalizer/)).report.causes).toMatchObject([
    { verdict: 'gone' },
  ]);

  const setReady = (status: string, message: string) =>
    cluster.patch(['shop', 'main', '-n', 'custom', '--subresource=status'], {
      status: { observedGeneration: 1, conditions: [{ type: 'Ready', status, message }] },
    });
  await setReady('True', '');
  const user = new User(cluster);
  expect(await user.run('shop/main -n custom')).toMatchObject({
    code: 0,
    all: expect.stringContaining('is not stuck. It reports Ready=True'),
  });
  await cluster.patch(['shop', 'main', '-n', 'custom'], { spec: { size: 2 } });
  expect((await user.json('shop/main -n custom')).text).toContain('No controller has acted on the last change');

  await setReady('False', 'the front end is down');
  const { apiVersion, kind, metadata } = await cluster.get('-n', 'custom', 'shop', 'main');
  const front: any = deployment('custom', 'front', 1, { serviceAccountName: 'absent' });
  front.metadata.ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  await cluster.create(front);
  const { report } = await untilReported(
    cluster,
    'shop/main -n custom',
    /service-account-missing.*the front end is down/,
  );
  expect(report.causes[0].chain.map((each: any) => each.kind)).toEqual(['Shop', 'Deployment', 'ServiceAccount']);
});
