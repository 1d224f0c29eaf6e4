// The roles under docs/rbac, as they stand there. Some cases block the whole cluster, so they run one after another.
import { beforeAll, expect, test } from '@jest/globals';
import {
  account,
  apiService,
  binding,
  clusterRole,
  configMap,
  deployment,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, stuckRookCeph, storedUnder, stuckNamespace, untilRefused } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';

const cluster = useCluster();
let reader: User;
let fixer: User;

beforeAll(async () => {
  [reader, fixer] = [new User(cluster, 'reader'), new User(cluster, 'fixer')];
  await cluster.kubectl('apply', '-f', `${ROOT}/docs/rbac`);
  await cluster.create(binding('readers', 'unstick-reader', 'reader'), binding('fixers', 'unstick-fixer', 'fixer'));
  await addCrd(cluster, 'Topic', 'queue.example');
  await addNamespace(
    cluster,
    'queue',
    account('queue', 'operator'),
    deployment('queue', 'queue-operator', 0, { serviceAccountName: 'operator' }),
  );
  await cluster.create(
    clusterRole('queue', ['queue.example'], ['topics']),
    binding('queue', 'queue', 'queue:operator'),
  );
  await Promise.all([
    stuckRookCeph(cluster),
    stuckNamespace(
      cluster,
      'paused',
      object('queue.example/v1', 'Topic', 'paused', 'orders', ['queue.example/cleanup']),
    ),
    ...['stranded', 'guarded'].map((name) => stuckNamespace(cluster, name)),
  ]);
});

const refusedByRbac = (user: User) =>
  user.requests().filter(({ annotations }) => annotations?.['authorization.k8s.io/decision'] === 'forbid');

const gist = ({ report }: any) => report.causes.map(({ code, subject, verdict }: any) => [code, subject.name, verdict]);

test('the reader finds what an administrator finds, and is shown the same requests', async () => {
  const admin = new User(cluster);
  const [seen, whole] = [await reader.json('scan'), await admin.json('scan')];
  expect(seen.codes).toEqual(expect.arrayContaining(['controller-gone', 'controller-stopped']));
  expect([gist(seen), seen.report.unseen]).toEqual([gist(whole), []]);
  const [planned, checked] = [await reader.json('diff ns rook-ceph'), await admin.json('diff ns rook-ceph')];
  expect(planned.requests.map(({ request }) => request)).toEqual(checked.requests.map(({ request }) => request));
  expect(new Set(planned.requests.map(({ dryRun }) => dryRun))).toEqual(new Set(['client']));
});

test('the reader cannot fix', async () => {
  const { code, all } = await reader.run('ns rook-ceph --yes --stuck-after=0s');
  expect([code, all]).toEqual([2, expect.stringMatching(/patch/)]);
  expect(await storedUnder(cluster, 'rook-ceph')).toHaveLength(2);
});

async function fixes(line: string) {
  const { code, report, stderr } = await fixer.json(`${line} --yes --timeout=90s`);
  expect({ code, outcome: report.outcome, stderr }).toEqual({ code: 0, outcome: 'fixed', stderr });
  expect(refusedByRbac(fixer).map(({ verb, requestURI }) => `${verb} ${requestURI}`)).toEqual([]);
}

test('the fixer removes finalizers', () => fixes('ns rook-ceph'));

test('the fixer bypasses a dead webhook', async () => {
  await cluster.create(webhook('dead', { service: { namespace: 'gone', name: 'gone' } }, 'configmaps', ['guarded']));
  await untilRefused(cluster, 'label', 'configmap', 'held', '-n', 'guarded', 'a=b');
  await fixes('ns guarded');
  expect(fixer.writes().filter((write) => write.includes('webhookconfigurations'))).toHaveLength(2);
});

test('the fixer clears orphans', async () => {
  await cluster.raw('replace', '/api/v1/namespaces/stranded/finalize', {
    ...(await cluster.get('namespace', 'stranded')),
    spec: {},
  });
  await until('it is gone', async () => !(await cluster.get('namespace', 'stranded')));
  await fixes('orphans stranded');
  expect(await storedUnder(cluster, 'stranded')).toEqual([]);
});

test('the fixer finalizes', async () => {
  await fixes('ns paused --finalize');
  expect(fixer.writes()).toContain('update namespaces/finalize paused');
});

test('the fixer tears manifests down', async () => {
  await addNamespace(cluster, 'app', configMap('app', 'settings'));
  await fixes(`delete -f ${cluster.write('app.json', JSON.stringify(configMap('app', 'settings')))}`);
});

test('the fixer removes a dead APIService, and restores it', async () => {
  await cluster.create(service('kube-system', 'metrics'), apiService('metrics.k8s.io', 'kube-system', 'metrics'));
  await stuckNamespace(cluster, 'measured', configMap('measured', 'plain'));
  await fixes('ns measured');
  expect(fixer.writes()).toContain('create apiservices v1beta1.metrics.k8s.io');
});

test.each([
  ['reader', 'patch configmaps'],
  ['reader', 'delete pods'],
  ['fixer', 'create pods'],
  ['fixer', 'impersonate users'],
  ['fixer', 'escalate clusterroles'],
  ['fixer', 'bind clusterroles'],
])('the %s may not %s', async (name, what) => {
  await expect(cluster.kubectl('auth', 'can-i', ...what.split(' '), '--as', name)).rejects.toThrow(/\bno\n$/);
});
