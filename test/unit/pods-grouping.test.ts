import { describe, expect, test } from '@jest/globals';
import { parseSelector } from '../../src/k8s/selector.ts';
import { mounting, namespace, object, podSpec } from '../harness/objects.ts';
import { expectGolden } from '../harness/suite.ts';
import { diagnoseFixture } from './failed-reads.ts';
import {
  asking,
  BOUND,
  CREATING,
  down,
  EVICTED,
  freed,
  full,
  job,
  LOW_DISK,
  one,
  set,
  unpulled,
  warned,
  withNode,
} from './pods-fixtures.ts';
import {
  app,
  assess,
  condition,
  crashing,
  event,
  node,
  on,
  ownedBy,
  podWith,
  READY,
  refused,
  waiting,
} from './pods-world.ts';
import { ago } from './snapshot.ts';

test('workloads that fail on one node and run on others point to that node', () => {
  const objects = [node('a', [], { info: { kernelVersion: '5.4.0' } }), node('b')];
  const apps = ['web', 'db'].flatMap((name) =>
    app(name, [
      [on('a'), crashing(1)],
      [on('b'), READY],
    ]),
  );
  const { found, text } = assess({ objects: [...objects, ...apps] });
  expect(found).toEqual(['node-suspect blocked Node/a']);
  expect(text).toContain('kernel 5.4.0 (others: 6.1.0)');
  expect(
    assess({ objects: [...objects, ...['web', 'db'].flatMap((name) => app(name, [[on('a'), crashing(1)]]))] }).found,
  ).toHaveLength(2);
});

test('two bad rollouts that land on one node do not point to that node', () => {
  const apps = ['web', 'db'].flatMap((name) => [
    ...app(name, [
      [on('a'), crashing(1)],
      [on('b'), READY, ownedBy('ReplicaSet', `${name}-old`)],
    ]),
    object('apps/v1', 'ReplicaSet', 'team', `${name}-old`, [], {
      metadata: ownedBy('Deployment', name),
      spec: { replicas: 1 },
    }),
  ]);
  expect(assess({ objects: [node('a'), node('b'), ...apps] }).found.sort()).toEqual([
    'crash-loop blocked Deployment/db',
    'crash-loop blocked Deployment/web',
  ]);
});

test('a refusal is not the cause if a pod was created in the same second', () => {
  const objects = [
    ...set('StatefulSet', 'db', [[on('a'), crashing(1)]], { replicas: 3 }),
    event('db', 'FailedCreate', 'serviceaccount "db" not found', 3600, { kind: 'StatefulSet' }),
  ];
  expect(assess(withNode(objects)).found).toEqual(['crash-loop blocked StatefulSet/db']);
});

test("a Job's failure is blamed on its own container, not on the sidecar that was stopped after it", () => {
  const ended = (name: string, exitCode: number) => [{ name, restartCount: 0, state: { terminated: { exitCode } } }];
  const failed = podWith(
    'report-1',
    on('a', { restartPolicy: 'Never', initContainers: [{ name: 'proxy', restartPolicy: 'Always' }] }),
    { phase: 'Failed', initContainerStatuses: ended('proxy', 143), containerStatuses: ended('main', 3) },
    ownedBy('Job', 'report'),
  );
  expect(assess(withNode([job, failed])).text).toContain(
    'Container main of job/report in team keeps exiting with exit code 3',
  );
});

test('of a node that has recovered and one that has not, the second is the subject', () => {
  const objects = [
    node('a'),
    full('b'),
    node('c'),
    ...app('db', [[on('b'), EVICTED]]),
    ...unpulled('no space left on device'),
  ];
  const { found, text } = assess({
    objects: objects.toSorted((x, y) => y.metadata.name.localeCompare(x.metadata.name)),
  });
  expect([found, text]).toEqual([['node-disk-pressure blocked Node/b'], expect.stringContaining('DiskPressure True')]);
});

test("a pull without a reason is not retried while another pod hits the registry's rate limit", () => {
  const pulling = (message: string) => waiting('ImagePullBackOff', message);
  const objects = [
    freed('a'),
    node('b'),
    ...app('web', [
      [on('a'), pulling('Back-off pulling image')],
      [on('b'), pulling('429 Too Many Requests')],
    ]),
    podWith('evicted', on('a'), EVICTED),
  ];
  expect(assess({ objects })).toMatchObject({
    deletes: [],
    found: expect.arrayContaining(['registry-rate-limit blocked Registry/localhost']),
  });
});

test('replicas with anti-affinity lack resources if the nodes without a replica are full', () => {
  const verdict = refused("1 node(s) didn't match pod anti-affinity rules, 2 Insufficient cpu");
  const objects = [
    ...['a', 'b', 'c'].map((name) => node(name)),
    ...app('web', [
      [on('a'), READY],
      [asking({ cpu: '3' }), verdict],
    ]),
  ];
  expect(assess({ objects }).causes.map(({ code }) => code)).toEqual(['insufficient-resources']);
});

test('a terminated pod is blamed on a lost node, and not on an old eviction', () => {
  const lost = node('a', [condition('Ready', 'Unknown'), condition('DiskPressure', 'Unknown')]);
  expect(assess({ objects: [lost, podWith('old', on('a'), EVICTED)] }).found).toEqual(['node-lost blocked Node/a']);
  const ended = {
    phase: 'Failed',
    containerStatuses: [{ name: 'main', state: { terminated: { exitCode: 255, finishedAt: ago(60) } } }],
  };
  const old = podWith('old', on('a'), EVICTED, { creationTimestamp: ago(7 * 86_400) });
  expect(
    assess(
      withNode([
        old,
        ...app('web', [
          [on('a'), ended],
          [on('a'), READY],
        ]),
      ]),
    ).found,
  ).toContain('pod-dead fixable Deployment/web');
});

test('a network plugin that blocks both starting and stopping pods is one cause', () => {
  const going = podWith('going', on('a'), READY, { deletionTimestamp: ago(600), deletionGracePeriodSeconds: 30 });
  const objects = [
    going,
    event('going', 'FailedKillPod', 'failed to destroy network: plugin type="calico": Unauthorized'),
    ...warned('FailedCreatePodSandBox', 'failed to setup network: plugin type="calico": Unauthorized'),
  ];
  expect(assess(withNode(objects)).found).toEqual(['node-network-down blocked Node/a']);
});

describe('problems with one cause are grouped, and others are not', () => {
  const two = (make: (name: string) => any[]) => ['web', 'db'].flatMap(make);
  const WEEK = 7 * 86_400;
  const evictedOn = (name: string, age: number) =>
    app('web', [
      [on(name), { ...EVICTED, conditions: [condition('Ready', 'False', age)] }],
      [on(name), READY],
    ]);
  const stalled = two((name) => app(name, [[on('a'), CREATING]]));
  const unselected = (pool: (name: string) => string) =>
    two((name) =>
      app(name, [[{ nodeSelector: { pool: pool(name) } }, refused("1 node(s) didn't match node selector")]]),
    );
  const unprovided = (error: (name: string) => string) => [
    object('storage.k8s.io/v1', 'StorageClass', undefined, 'slow', [], { provisioner: 'disk.example' }),
    ...two((name) => [
      object('v1', 'PersistentVolumeClaim', 'team', name, [], { spec: { storageClassName: 'slow' } }),
      event(name, 'ProvisioningFailed', error(name), 60, { kind: 'PersistentVolumeClaim' }),
      ...app(name, [[mounting(name), refused('pod has unbound immediate PersistentVolumeClaims')]]),
    ]),
  ];
  const pinned = (reasons: string, spec = {}) => [
    BOUND,
    object('v1', 'PersistentVolume', undefined, 'pv-1', [], {
      spec: {
        nodeAffinity: {
          required: { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] }] },
        },
      },
    }),
    node('b'),
    node('c'),
    ...one(refused(`${reasons}2 node(s) had volume node affinity conflict`), { ...mounting('data'), ...spec }),
  ];
  const apart = (replicas: string[]) => [
    down('a'),
    node('b'),
    node('c'),
    ...app('web', [
      ...replicas.map((name): [any, any] => [on(name), READY]),
      [{}, refused("1 node(s) had untolerated taint(s), 2 node(s) didn't match pod anti-affinity rules")],
    ]),
  ];

  test.each<[string, any[], string[]]>([
    [
      "a CronJob's Jobs",
      two((name) => [
        object('batch/v1', 'Job', 'team', name, [], { metadata: ownedBy('CronJob', 'tick') }),
        podWith(`${name}-0`, on('a'), crashing(1), ownedBy('Job', name)),
      ]),
      ['crash-loop blocked CronJob/tick'],
    ],
    [
      "an operator's pods",
      two((name) => [podWith(name, on('a'), crashing(1), ownedBy('Cluster', 'pg'))]),
      ['crash-loop blocked Cluster/pg'],
    ],
    [
      "not a node's static pods",
      two((name) => [podWith(name, on('a'), crashing(1), ownedBy('Node', 'a'))]),
      ['crash-loop blocked Pod/db', 'crash-loop blocked Pod/web'],
    ],
    ['one label that no node has', unselected(() => 'gpu'), ['node-affinity blocked Deployment/web']],
    [
      'not two labels',
      unselected((name) => name),
      ['node-affinity blocked Deployment/db', 'node-affinity blocked Deployment/web'],
    ],
    [
      'claims that meet one error',
      unprovided((name) => `"${name}": no credentials`),
      ['claim-unbound blocked PersistentVolumeClaim/web'],
    ],
    [
      'not claims that meet two',
      unprovided((name) => (name === 'db' ? 'too large' : 'no such snapshot')),
      ['claim-unbound blocked PersistentVolumeClaim/db', 'claim-unbound blocked PersistentVolumeClaim/web'],
    ],
    [
      'a pull whose reason only one pod still shows',
      app('web', [
        [on('a'), waiting('ImagePullBackOff', 'Back-off pulling image')],
        [on('a'), waiting('ErrImagePull', 'toomanyrequests')],
      ]),
      ['registry-rate-limit blocked Registry/localhost'],
    ],
    [
      'images behind one absent pull secret',
      two((name) =>
        app(name, [
          [
            on('a', podSpec({ imagePullSecrets: [{ name: 'login' }] }, { image: `acme/${name}` })),
            waiting('ErrImagePull', 'pull access denied, repository does not exist'),
          ],
        ]),
      ),
      ['image-pull-denied blocked Registry/docker.io'],
    ],
    [
      'a late node, and a pod on it whose events are gone',
      [...stalled, event('web-0', 'Started', 'Started container main', 600)],
      ['node-status-late blocked Node/a'],
    ],
    [
      'a node that starts nothing, beside one that does',
      [node('a'), node('b'), ...stalled],
      ['node-suspect blocked Node/a'],
    ],
    [
      'not a node that has started a later pod',
      [node('a'), node('b'), ...stalled, podWith('new', on('a'), READY, { creationTimestamp: ago(60) })],
      ['pod-not-starting blocked Deployment/db', 'pod-not-starting blocked Deployment/web'],
    ],
    [
      "a storage driver's pod, and the mounts that need it",
      [
        ...warned('FailedMount', 'driver name ebs not found in the list of registered CSI drivers'),
        ...set('DaemonSet', 'ebs-csi-node', [[on('a'), crashing(1)]]),
      ],
      ['csi-driver-missing blocked Node/a'],
    ],
    [
      'a volume on a dead node',
      [down('a'), ...pinned('1 node(s) had untolerated taint(s), ')],
      ['node-lost blocked Node/a'],
    ],
    [
      'a volume on a full node',
      [node('a'), ...pinned('1 Insufficient cpu, ', asking({ cpu: '3' }))],
      ['insufficient-resources blocked Deployment/web'],
    ],
    ['a volume on no node', pinned(''), ['volume-zone blocked PersistentVolumeClaim/data']],
    ['one replica a node, and a node down', apart(['b', 'c']), ['node-lost blocked Node/a']],
    ["not when others' pods keep it off", apart([]), ['pod-affinity blocked Deployment/web']],
    [
      'a pod still being created just after the disk was freed',
      [
        freed('a'),
        ...app('web', [
          [on('a'), EVICTED],
          [on('a'), CREATING],
        ]),
      ],
      ['node-disk-pressure fixable Node/a'],
    ],
    [
      'evictions on a node that got over the shortage a moment before another',
      [freed('a'), full('b'), ...evictedOn('a', 600), ...app('api', [[on('b'), EVICTED]])],
      ['node-disk-pressure blocked Node/b'],
    ],
    [
      'not those of last week',
      [
        node('a', [condition('DiskPressure', 'False', WEEK)]),
        full('b'),
        ...evictedOn('a', WEEK),
        ...app('api', [[on('b'), EVICTED]]),
      ],
      ['node-disk-pressure blocked Node/b', 'node-disk-pressure fixable Node/a'],
    ],
    [
      'not a missing Secret on a full node',
      [full('a'), ...one(CREATING, on('a', { volumes: [{ name: 'v', secret: { secretName: 'db' } }] }))],
      ['secret-missing blocked Secret/db'],
    ],
  ])('%s', (_, objects, causes) => {
    expect(assess(withNode(objects)).found.sort()).toEqual(causes);
  });
});

test('a dead node is one cause in `pods` and in `scan`, and requests do not grow with its pods', () => {
  const world = (size: number) => {
    const going = { deletionTimestamp: ago(300), deletionGracePeriodSeconds: 30 };
    const pods = Array.from({ length: size }, (): [any, any, any?][] => [
      [on('a'), CREATING],
      [on('a'), CREATING, going],
      [on('b'), crashing(1)],
    ]);
    return { objects: [namespace('team'), down('a'), node('b'), ...app('web', pods.flat())], asked: [] };
  };
  const [few, many] = [world(2), world(200)];
  expect(assess(few).found.sort()).toEqual(['crash-loop blocked Deployment/web', 'node-lost blocked Node/a']);
  expect(assess(many).causes.find(({ code }) => code === 'node-lost')!.affected).toHaveLength(400);
  expect(many.asked).toHaveLength(few.asked.length);
  const causesIn = (mode: string) =>
    new Set(
      diagnoseFixture({
        world: world(2),
        selection: { of: 'cluster', fallback: 'team' },
        context: { mode },
      }).causes.map(({ code, groupKey }) => `${code} ${groupKey}`),
    );
  expect([causesIn('scan').size, [...causesIn('diff')]]).toEqual([2, ['node-lost node/a']]);
});

test('a pod that is gone or in another namespace gets a hint', () => {
  const world = withNode([...one(READY), podWith('keeper', on('a'), READY, { namespace: 'postgres' })]);
  const said = (name: string) => assess(world, { namespace: 'team', names: [name] }).text;
  expect(said('web-6d4b75cb6d-x7k2p')).toContain('kubectl unstick pods -n team -l app=web');
  expect(said('keeper')).toContain('kubectl unstick pods keeper -n postgres');
});

test.each(['', 'a=b,', 'a b', 'a in b', 'a=b=c', '=b'])('the selector "%s" is refused', (text) => {
  expect(() => parseSelector(text)).toThrow('not a label selector');
});

describe('golden', () => {
  const NODES = ['node-1', 'node-2', 'node-3'];
  const ended = (phase: string, reason: string) => ({
    phase,
    conditions: [condition('DisruptionTarget', 'True', 1200, { reason: 'TerminationByKubelet', message: LOW_DISK })],
    containerStatuses: [{ name: 'main', state: { terminated: { reason } } }],
  });
  const DEAD = [
    EVICTED,
    ended('Failed', 'Error'),
    ended('Succeeded', 'Completed'),
    ended('Failed', 'ContainerStatusUnknown'),
  ];
  const argo = (live: (index: number) => any) =>
    ['server', 'repo-server', 'redis', 'dex-server', 'notifications', 'applicationset'].flatMap((name, index) => {
      const statuses = [...DEAD.slice(index % 2), live(index)];
      return app(
        name,
        statuses.map((status, each) => [on(NODES[(index + each) % 3]!), status]),
        'argocd',
      );
    });
  const backOff = waiting('ImagePullBackOff', 'Back-off pulling image "quay.io/argoproj/argocd:v2"');

  test('27 pods of a fresh install, on three full disks', () => {
    const { page, causes } = assess({
      objects: [...NODES.map(full), ...argo((index) => (index % 2 ? CREATING : backOff))],
    });
    expect(causes.map(({ affected }) => affected.length)).toEqual([27]);
    expectGolden('pods-disk-full.txt', page);
  });

  test('the same after disk was added', () => {
    expectGolden(
      'pods-disk-freed.txt',
      assess({ objects: [...NODES.map(freed), ...argo((index) => (index % 2 ? READY : backOff))] }).page,
    );
  });

  test('one node of three reports late', () => {
    const old = { info: { kubeletVersion: 'v1.31.2' }, labels: { 'node.kubernetes.io/instance-type': 't3.small' } };
    const usual = { labels: { 'node.kubernetes.io/instance-type': 'm5.large' } };
    const objects = [
      ...NODES.map((name, index) => node(name, [], index === 2 ? old : usual)),
      ...app('keeper', [
        [on('node-1'), READY],
        [on('node-2'), READY],
        [on('node-3'), CREATING, { creationTimestamp: ago(300) }],
      ]),
      event('keeper-2', 'Scheduled', 'Successfully assigned team/keeper-2 to node-3', 300),
      event(
        'keeper-2',
        'FailedMount',
        'MountVolume.SetUp failed for volume "queries" : failed to sync configmap cache: timed out waiting for the condition',
        298,
      ),
      event('keeper-2', 'Pulled', 'Container image "postgres:16" already present on machine', 290),
      event('keeper-2', 'Started', 'Started container main', 289),
    ];
    expectGolden('pods-status-late.txt', assess({ objects }, { namespace: 'team', names: ['keeper-2'] }).page);
  });
});
