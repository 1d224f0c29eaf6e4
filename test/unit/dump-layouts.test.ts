import { namespaceFor } from '../../src/dump/namespace.ts';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { noticesAbout } from '../../src/dump/notices.ts';
import { HOLD, namespace, object, service } from '../harness/objects.ts';
import { ROOT } from '../harness/user.ts';
import { team, TEAM, terminating } from './deletion-world.ts';
import { diagnoseFile, fileOf, folderOf, json, list, tarOf, yaml } from './dump-world.ts';
import { record } from './helm-world.ts';
import { old } from './live-world.ts';
import { app, condition, crashing, node, on, READY, waiting } from './pods-world.ts';
import { ago, NOW, stored } from './snapshot.ts';

const [deployment, replicaSet, pod] = app('api', [[on('a'), crashing(1)]]);
const joined = (...outputs: unknown[]) =>
  fileOf(outputs.map((each) => (typeof each === 'string' ? each : yaml(each))).join(''));
const NOTHING_FOUND = ['not-fully-seen *'];

describe('what was not collected is not missing', () => {
  const [, , needy] = app('api', [[on('a'), waiting('CreateContainerConfigError', 'secret "db" not found')]]);
  const secret = (within: string) => object('v1', 'Secret', within, 'other');

  test.each([
    ['no Secrets', [], 'container-config'],
    ['one Secret that was read by name', [stored(secret('team'))], 'container-config'],
    ['the Secrets of another namespace', [list([secret('elsewhere')])], 'container-config'],
    [
      'Secrets that were listed with a selector',
      ['$ kubectl get secrets -l a=b -o yaml\n', list([secret('team')])],
      'container-config',
    ],
    ['one page of the Secrets', [{ ...list([secret('team')]), metadata: { continue: 'next' } }], 'container-config'],
    ['the Secrets of its namespace', [list([secret('team')])], 'secret-missing'],
    ['the Secrets of all namespaces', [list([secret('x'), secret('y')])], 'secret-missing'],
  ])('with %s', async (_, more, code) => {
    const { report } = await diagnoseFile(joined(list([needy]), ...more));
    expect(report.causes.map((cause) => cause.code)).toEqual([code]);
    expect(report.causes[0].evidence.join()).toContain('secret "db" not found');
  });

  test('a finalizer without the workloads has an unknown controller, and no step', async () => {
    const { report } = await diagnoseFile(
      joined(stored(terminating(object('v1', 'ConfigMap', 'team', 'held', [HOLD])))),
      {
        of: 'objects',
        namespace: 'team',
        objects: [{ type: 'cm', name: 'held' }],
      },
    );
    expect([report.causes.map(({ code }) => code), report.steps]).toEqual([['controller-unknown'], []]);
  });

  test('pods that a workload counts, and that are not there, show that the list had a selector', async () => {
    const front = { ...service('team', 'api'), spec: { selector: pod.metadata.labels, ports: [{ port: 80 }] } };
    const [, , other] = app('other', [[on('a'), READY]]);
    const running = {
      ...deployment,
      status: { replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1 },
    };
    expect((await diagnoseFile(joined(list([front, running]), list([other])))).found).toEqual(NOTHING_FOUND);
  });

  test('a pod belongs to its Deployment without the ReplicaSet', async () => {
    const hashed = {
      ...pod,
      metadata: { ...pod.metadata, labels: { 'pod-template-hash': replicaSet.metadata.name.slice('api-'.length) } },
    };
    expect((await diagnoseFile(joined(list([deployment, hashed])))).report.causes).toMatchObject([
      { code: 'crash-loop', subject: { kind: 'Deployment' } },
    ]);
  });

  test('a Deployment that is not ready is reported without its pods', async () => {
    const { report } = await diagnoseFile(joined(stored({ ...deployment, status: { replicas: 1 } })));
    expect(report.causes).toMatchObject([
      { code: 'not-fully-seen', summary: expect.stringContaining('deployment/api in team is not ready') },
    ]);
  });

  const named = (type: string, name: string) => ({ of: 'objects', namespace: 'team', objects: [{ type, name }] });
  const failedJob = old('batch/v1', 'Job', 'once', {
    spec: { template: {} },
    status: { conditions: [condition('Failed', 'True', 600)] },
  });

  test.each([
    ['pods', [deployment], { of: 'pods', names: [] }, /No pod exists/],
    ['events', [pod], { of: 'pods', namespace: 'team', names: [pod.metadata.name] }, /No events were found/],
    ["a Job's pods", [failedJob], named('job', 'once'), /No pod with a failed container/],
  ])('no sentence says that there are no %s', async (_, objects, selection, claim) => {
    const { report } = await diagnoseFile(joined(list(objects)), selection);
    expect([report.outcome, claim.test(JSON.stringify(report))]).toEqual(['stuck', false]);
  });

  test('a name without -n is looked for by its type, and must be in one namespace', async () => {
    const within = (name: string, each: any) => ({ ...each, metadata: { ...each.metadata, namespace: name } });
    const dump = await diagnoseFile(
      joined(list([deployment, service('a', 'api'), service('b', 'api'), within('c', pod)])),
    );
    expect(namespaceFor(dump, named('deploy', 'api') as any)).toBe('team');
    expect(() => namespaceFor(dump, named('svc', 'api') as any)).toThrow('more than one namespace: a and b');
  });

  test('the notice gives a command for what is lacking, but not for Secrets', async () => {
    const dump = await diagnoseFile(joined(list([pod, node('a')])));
    const { advice = [] } = noticesAbout(dump, dump.report.unseen, false).find(({ code }) => code === 'not-collected')!;
    const types = /kubectl get (\S+)/.exec(advice[1].command!)![1].split(',');
    expect(advice[0].command).toBe('kubectl unstick dump dump.json.gz');
    expect(['deploy', 'ev', 'no', 'secrets', 'cm'].filter((type) => types.includes(type))).toEqual(['deploy', 'ev']);
  });
});

describe('a namespace alone', () => {
  test('names the types and the finalizers that it waits for', async () => {
    const conditions = [
      condition('NamespaceContentRemaining', 'True', 500, {
        message:
          'Some resources are remaining: cephclusters.ceph.rook.io has 1 resource instances, secrets. has 2 resource instances',
      }),
      condition('NamespaceFinalizersRemaining', 'True', 500, {
        message:
          'Some content in the namespace has finalizers remaining: cephcluster.ceph.rook.io in 1 resource instances',
      }),
    ];
    const [cause] = (await diagnoseFile(joined(stored(team(conditions))), TEAM)).report.causes;
    expect(cause).toMatchObject({ code: 'not-fully-seen', finalizers: ['cephcluster.ceph.rook.io'] });
    expect(cause.evidence).toContain('cephcluster.ceph.rook.io belongs to the Rook operator.');
    expect(cause.advice.join()).toContain('kubectl get cephclusters.ceph.rook.io -n team -o yaml');
  });

  test('names an API that does not answer', async () => {
    const message =
      'Discovery failed for some groups, 1 failing: unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1';
    const stuck = team([condition('NamespaceDeletionDiscoveryFailure', 'True', 500, { message })]);
    expect((await diagnoseFile(joined(stored(stuck)), TEAM)).found).toEqual([
      'api-service-down v1beta1.metrics.k8s.io',
    ]);
  });

  test('is never said to have nothing that blocks it', async () => {
    expect((await diagnoseFile(joined(stored(team())), TEAM)).found).toEqual(['not-fully-seen team']);
  });
});

describe('the time of a dump', () => {
  const lease = (within: string, age: number) =>
    object('coordination.k8s.io/v1', 'Lease', within, 'l', [], { spec: { renewTime: ago(age) } });

  test('is its newest timestamp, and a grace period in the future does not count', async () => {
    const stopping = terminating(pod, 0, { deletionTimestamp: ago(-3590), deletionGracePeriodSeconds: 3600 });
    const { takenAt, timeSource } = await diagnoseFile(joined(list([{ ...stopping, status: {} }, node('a')])));
    expect([takenAt, timeSource]).toEqual([NOW - 10_000, 'objects']);
  });

  test('does not make the Leases that were read first look expired', async () => {
    const { lists, takenAt, timeSource } = await diagnoseFile(joined(list([lease('a', 120)]), list([lease('b', 0)])));
    expect([takenAt, timeSource, lists.map(({ at }) => NOW - at)]).toEqual([NOW, 'leases', [120_000, 0]]);
  });
});

describe('a support bundle', () => {
  const name = pod.metadata.name;
  const kindless = (...items: any[]) =>
    json(items.map((each) => ({ ...stored(each), kind: undefined, apiVersion: undefined })));
  const claim = old('v1', 'PersistentVolumeClaim', 'data', {
    spec: { storageClassName: 'gold' },
    status: { phase: 'Pending' },
  });
  const backup = old('acme.example/v1', 'Backup', 'nightly', {
    spec: { password: 'SECRET' },
    status: { conditions: [condition('Ready', 'False', 600, { reason: 'Failed' })] },
  });
  const resources = [
    {
      groupVersion: 'v1',
      resources: [
        ['pods', 'Pod', true],
        ['nodes', 'Node', false],
        ['namespaces', 'Namespace', false],
        ['persistentvolumeclaims', 'PersistentVolumeClaim', true, 'pvc'],
      ],
    },
    {
      groupVersion: 'apps/v1',
      resources: [
        ['deployments', 'Deployment', true],
        ['replicasets', 'ReplicaSet', true],
      ],
    },
    { groupVersion: 'storage.k8s.io/v1', resources: [['storageclasses', 'StorageClass', false]] },
    { groupVersion: 'acme.example/v1', resources: [['backups', 'Backup', true]] },
  ].map(({ groupVersion, resources: rows }) => ({
    groupVersion,
    resources: rows.map(([name, kind, namespaced, short]) => ({
      name,
      kind,
      namespaced,
      singularName: '',
      shortNames: short ? [short] : [],
      verbs: ['list', 'delete'],
    })),
  }));
  const files = Object.fromEntries(
    Object.entries({
      'version.yaml': 'apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec:\n  versionNumber: 0.100.0\n',
      'analysis.json': json([{ name: 'check', insight: {} }]),
      'cluster-info/cluster_version.json': json({ info: { gitVersion: 'v1.30.1' } }),
      'cluster-resources/resources.json': json(resources),
      'cluster-resources/namespaces.json': kindless(namespace('team')),
      'cluster-resources/nodes.json': kindless(node('a')),
      'cluster-resources/storage-classes.json': '[]',
      'cluster-resources/pods-errors.json': json({ other: 'forbidden' }),
      'cluster-resources/pods/team.json': json({ ...list([], 'PodList'), items: JSON.parse(kindless(pod)) }),
      'cluster-resources/deployments/team.json': kindless(deployment),
      'cluster-resources/statefulsets-errors.json/team.json': json(list([replicaSet], 'ReplicaSetList', 'apps/v1')),
      'cluster-resources/pvcs/team.json': kindless(claim),
      'cluster-resources/auth-cani-list/team.json': json([{ verbs: ['*'] }]),
      'cluster-resources/custom-resources/backups.acme.example/team.yaml': yaml([stored(backup)]).replace(
        'SECRET',
        '***HIDDEN***',
      ),
      [`cluster-resources/pods/logs/team/${name}/main.log`]: 'starting\n',
      [`cluster-resources/pods/logs/team/${name}/main-previous.log`]: `${'filler\n'.repeat(100_000)}FATAL: password=hunter2 is refused\n`,
    }).map(([file, content]) => [`support-bundle-2026-01-01T12_00_00/${file}`, content]),
  );

  test.each<[string, () => Promise<string>]>([
    ['an archive', async () => fileOf(gzipSync(await tarOf(files)))],
    ['a folder', async () => folderOf(files)],
  ])('is read from %s, with its odd names, its objects without a kind, and its logs', async (_, make) => {
    const { found, report, layouts, warnings, discovery } = await diagnoseFile(await make());
    expect(found.sort()).toEqual(['crash-loop api', 'resource-failed nightly', 'storage-class-missing gold']);
    expect(report.causes.find(({ code }) => code === 'crash-loop')!.logs).toEqual(['FATAL: password=*** is refused']);
    expect([layouts, warnings, discovery.isPartial]).toEqual([['support-bundle'], [], false]);
  });
});

describe('a must-gather', () => {
  const name = pod.metadata.name;
  const elided = { ...record(1, 'pending-install'), data: { release: btoa('1200 bytes long') } };
  const gather = (nodeName: string) =>
    folderOf({
      'must-gather.local.1/timestamp':
        '2026-01-01 13:00:00.5 +0100 CET m=+0.1\n2026-01-01 13:09:00.5 +0100 CET m=+540\n',
      ...Object.fromEntries(
        Object.entries({
          [`cluster-scoped-resources/core/nodes/${nodeName}.yaml`]: `---\n${yaml(stored(node(nodeName)))}`,
          'namespaces/team/team.yaml': yaml(stored(namespace('team'))),
          'namespaces/team/core/pods.yaml': yaml(list([pod], 'PodList')),
          'namespaces/team/core/secrets.yaml': yaml(list([elided], 'SecretList')),
          'namespaces/team/apps/statefulsets.yaml': yaml(list([], 'StatefulSetList', 'apps/v1')),
          [`namespaces/team/pods/${name}/${name}.yaml`]: yaml(stored(pod)),
          [`namespaces/team/pods/${name}/main/main/logs/previous.log`]: `${ago(60)} panic: no config\n`,
          [`namespaces/team/pods/${name}/main/main/logs/previous.insecure.log`]: '',
        }).map(([file, content]) => [`must-gather.local.1/quay-io-image-sha256-1/${file}`, content]),
      ),
    });

  test('has its own time, each pod once, and empty lists that are complete', async () => {
    const { report, takenAt, lists, layouts } = await diagnoseFile(gather('a'), { of: 'pods', names: [] });
    expect([takenAt, layouts]).toEqual([NOW, ['must-gather']]);
    expect(report.causes).toMatchObject([{ code: 'crash-loop', logs: ['panic: no config'], affected: [{ name }] }]);
    expect(lists.find(({ type }) => type.kind === 'StatefulSet')).toMatchObject({
      namespace: 'team',
      isPartial: false,
    });
  });

  test('does not call a node gone because only another node was gathered', async () => {
    expect((await diagnoseFile(gather('b'), { of: 'pods', names: [] })).report.causes).toMatchObject([
      { code: 'crash-loop' },
    ]);
  });

  test('does not call a Helm record damaged because its value was overwritten', async () => {
    const { found } = await diagnoseFile(gather('a'), { of: 'releases', names: ['shop'], namespace: 'team' });
    expect(found).toEqual(['helm-pending shop']);
  });
});

test('in the stdout of cluster-info dump, a log line is never read as an object, and an empty list has its namespace', async () => {
  const lists = ['Event', 'ReplicationController', 'Service', 'DaemonSet', 'Deployment', 'ReplicaSet', 'Pod'].map(
    (kind) =>
      json(
        list(
          [deployment, replicaSet, pod].filter((each) => each.kind === kind),
          `${kind}List`,
          /Set|Deployment/.test(kind) ? 'apps/v1' : 'v1',
        ),
      ),
  );
  const banner = (word: string) => `==== ${word} logs for container main of pod team/${pod.metadata.name} ====\n`;
  const log = `${JSON.stringify(stored(node('from-a-log')))}\n{"broken\nerror: no database`;
  const dump = await diagnoseFile(
    fileOf([json(list([node('a')], 'NodeList')), ...lists, banner('START'), log, banner('END')].join('')),
  );
  expect([dump.layouts, dump.found, dump.names.includes('Node/from-a-log')]).toEqual([
    ['cluster-info'],
    ['crash-loop api'],
    false,
  ]);
  expect(dump.report.causes[0].logs).toContain('error: no database');
  expect(dump.lists.find(({ type }) => type.kind === 'Service')).toMatchObject({ namespace: 'team', isPartial: false });
});

test('a dump of format 1 is read whole', async () => {
  const sample = readFileSync(path.join(ROOT, 'test/formats/dump-v1.json'));
  const { report, lists, answers } = await diagnoseFile(fileOf(gzipSync(sample)));
  const saved = JSON.parse(sample.toString());
  expect([lists, answers]).toEqual([saved.lists, saved.answers]);
  expect(report.causes.map(({ code, logs }) => [code, logs])).toEqual([
    ['crash-loop', ['FATAL: DATABASE_URL is not set']],
  ]);
});
