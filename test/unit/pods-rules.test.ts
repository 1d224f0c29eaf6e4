import { describe, expect, test } from '@jest/globals';
import { parseSelector } from '../../src/model/selector.ts';
import { diagnose } from '../../src/rules/diagnose.ts';
import { stuckPodsAgain } from '../../src/rules/pods/survey.ts';
import { mounting, namespace, object, podSpec } from '../harness/objects.ts';
import { expectGolden } from '../harness/suite.ts';
import {
  app,
  assess,
  condition,
  crashing,
  dead,
  event,
  node,
  on,
  ownedBy,
  podWith,
  READY,
  refused,
  waiting,
} from './pods-world.ts';
import { ago, context, evaluate } from './snapshot.ts';

const CREATING = waiting('ContainerCreating');
const LOW_DISK = 'The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi, available: 0.';
const EVICTED = dead('Evicted', LOW_DISK);
const taint = (key: string) => ({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
const full = (name: string) =>
  node(name, [condition('DiskPressure', 'True', 900)], taint('node.kubernetes.io/disk-pressure'));
const freed = (name: string) => node(name, [condition('DiskPressure', 'False', 120)]);
const down = (name: string, message = 'Kubelet stopped posting node status.') =>
  node(name, [condition('Ready', 'False', 600, { message })], taint('node.kubernetes.io/not-ready'));
const asking = (requests: object) => podSpec({}, { resources: { requests } });
const one = (status: any, spec: any = on('a')) => app('web', [[spec, status]]);
const warned = (reason: string, message: string, spec?: any) => [
  ...one(CREATING, spec),
  event('web-0', reason, message),
];
const unpulled = (message: string) => [
  ...one(waiting('ImagePullBackOff', 'Back-off pulling image'), on('a', podSpec({}, { image: 'quay.io/acme/web:1' }))),
  event('web-0', 'Failed', `Failed to pull image "quay.io/acme/web:1": ${message}`, 300),
];
const podless = (message: string) => [
  ...app('web', []),
  event('web-rs', 'FailedCreate', `Error creating: ${message}`, 60, { kind: 'ReplicaSet' }),
];
const claim = (status: object, spec = {}) =>
  object('v1', 'PersistentVolumeClaim', 'team', 'data', [], { spec, status });
const BOUND = claim({ phase: 'Bound' }, { volumeName: 'pv-1' });
const lease = (name: string) =>
  object('coordination.k8s.io/v1', 'Lease', 'kube-system', name, [], {
    spec: { renewTime: ago(900), leaseDurationSeconds: 15 },
  });
const job = object('batch/v1', 'Job', 'team', 'report', [], { spec: {} });
const withNode = (objects: any[]) => ({
  objects: objects.some(({ kind }) => kind === 'Node') ? objects : [node('a'), ...objects],
});

// These wordings come from clouds, drivers and older releases, which the test node cannot produce.
test.each<[string, any[], string, string?]>([
  [
    'memory',
    [
      node('a', [condition('MemoryPressure', 'True')]),
      ...one(dead('Evicted', 'The node was low on resource: memory.')),
    ],
    'node-memory-pressure stop Node/a',
  ],
  [
    'PIDs',
    [
      node('a', [condition('PIDPressure', 'True')]),
      ...one(dead('Evicted', 'Pod was rejected: The node had condition: [PIDPressure].')),
    ],
    'node-pid-pressure stop Node/a',
  ],
  ['a silent node hides what it last said', [down('a'), ...one(crashing(1))], 'node-lost stop Node/a'],
  [
    'PLEG',
    [down('a', 'PLEG is not healthy: pleg was last seen active 9m ago'), ...one(CREATING)],
    'node-runtime-unhealthy stop Node/a',
  ],
  [
    'no CNI',
    [
      down('a', 'NetworkReady=false reason:NetworkPluginNotReady'),
      ...one(refused('1 node(s) had untolerated taint(s)'), {}),
    ],
    'node-network-down stop Node/a',
  ],
  [
    'no addresses',
    warned(
      'FailedCreatePodSandBox',
      'failed to setup network for sandbox: add cmd: failed to assign an IP address to container',
    ),
    'node-addresses-exhausted stop Node/a',
  ],
  [
    'CNI token',
    warned('FailedCreatePodSandBox', 'plugin type="calico" failed (add): connection is unauthorized'),
    'node-network-down stop Node/a',
  ],
  ['a kubelet that never reports', one({ phase: 'Pending' }), 'node-status-late stop Node/a'],
  [
    'old taint wording',
    [
      full('a'),
      ...one(refused("1 node(s) had taint {node.kubernetes.io/disk-pressure: }, that the pod didn't tolerate"), {}),
    ],
    'node-disk-pressure stop Node/a',
  ],
  [
    'too big even for a healed node',
    [full('a'), ...one(refused('1 node(s) had untolerated taint(s)'), asking({ cpu: '64' }))],
    'insufficient-resources stop Deployment/web',
    'has 4 in all',
  ],
  [
    'full nodes, one of three down',
    [
      down('a'),
      node('b'),
      node('c'),
      ...['b', 'c'].flatMap((name) => app(name, [[on(name, asking({ cpu: '3500m' })), READY]])),
      ...one(refused('1 node(s) had untolerated taint(s), 2 Insufficient cpu'), asking({ cpu: '3' })),
    ],
    'insufficient-resources stop Deployment/web',
    'requests 3 cpu',
  ],
  [
    'no GPU',
    one(refused('1 Insufficient nvidia.com/gpu'), asking({ 'nvidia.com/gpu': '1' })),
    'insufficient-resources stop Deployment/web',
    'device plugin',
  ],
  [
    'the smaller count',
    one(refused("1 Too many pods, 6 node(s) didn't match Pod's node affinity/selector"), {}),
    'insufficient-resources stop Deployment/web',
    'maxPods',
  ],
  [
    'a taint that the message omits',
    [node('a', [], taint('gpu')), ...one(refused('1 node(s) had untolerated taint(s)'), {})],
    'untolerated-taint stop Node/a',
    'gpu:NoSchedule',
  ],
  [
    'a cordon',
    [node('a', [], { spec: { unschedulable: true } }), ...one(refused('1 node(s) were unschedulable'), {})],
    'node-cordoned stop Node/a',
    'kubectl uncordon a',
  ],
  [
    'anti-affinity',
    one(refused("1 node(s) didn't match pod anti-affinity rules"), {}),
    'pod-affinity stop Deployment/web',
  ],
  [
    'zones',
    [BOUND, ...one(refused('1 node(s) had volume node affinity conflict'), mounting('data'))],
    'volume-zone stop Deployment/web',
  ],
  [
    'no claim',
    one(refused('persistentvolumeclaim "data" not found'), mounting('data')),
    'claim-missing stop PersistentVolumeClaim/data',
  ],
  [
    'no volume',
    [
      claim({ phase: 'Pending' }),
      ...one(refused('pod has unbound immediate PersistentVolumeClaims'), mounting('data')),
    ],
    'claim-unbound stop PersistentVolumeClaim/data',
  ],
  [
    'a claim that only follows its pod',
    [
      claim({ phase: 'Pending' }, { storageClassName: 'late' }),
      object('storage.k8s.io/v1', 'StorageClass', undefined, 'late', [], { volumeBindingMode: 'WaitForFirstConsumer' }),
      ...one(refused('1 Insufficient memory'), { ...mounting('data'), ...asking({ memory: '1Ti' }) }),
    ],
    'insufficient-resources stop Deployment/web',
  ],
  [
    'no scheduler',
    [lease('kube-scheduler'), ...one({ phase: 'Pending' }, {})],
    'scheduler-down stop Lease/kube-scheduler',
    '15m ago',
  ],
  [
    'Multi-Attach',
    [
      BOUND,
      ...warned(
        'FailedAttachVolume',
        'Multi-Attach error for volume "pv-1" Volume is already used by pod(s) old',
        on('a', mounting('data')),
      ),
      event('web-0', 'FailedMount', 'Unable to attach or mount volumes: timed out waiting for the condition', 5),
    ],
    'volume-multi-attach stop PersistentVolumeClaim/data',
    'Recreate',
  ],
  [
    'no CSI driver',
    warned(
      'FailedMount',
      'MountVolume.MountDevice failed for volume "pv-1" : driver name disk.example not found in the list of registered CSI drivers',
    ),
    'csi-driver-missing stop Node/a',
  ],
  [
    'a mount error before a network error',
    [
      ...warned('FailedMount', 'MountVolume.SetUp failed for volume "c" : secret "c" not found'),
      event('web-0', 'FailedCreatePodSandBox', 'no IP addresses available in range set', 5),
    ],
    'node-addresses-exhausted stop Node/a',
    'History',
  ],
  [
    'a Secret that has arrived',
    [
      ...warned('FailedMount', 'MountVolume.SetUp failed for volume "c" : secret "c" not found'),
      object('v1', 'Secret', 'team', 'c', [], { metadata: { creationTimestamp: ago(20) } }),
    ],
    'secret-missing wait Secret/c',
  ],
  [
    'a wrong tag',
    unpulled('rpc error: code = NotFound desc = quay.io/acme/web:1: not found'),
    'image-not-found stop Image/quay.io/acme/web:1',
  ],
  [
    'a wrong platform',
    unpulled('code = NotFound desc = no match for platform in manifest: not found'),
    'image-architecture stop Image/quay.io/acme/web:1',
  ],
  [
    'credentials',
    unpulled('failed with status code [manifests 1]: 401 Unauthorized'),
    'image-pull-denied stop Registry/quay.io',
    'no imagePullSecrets',
  ],
  [
    'credentials or a typo',
    unpulled('pull access denied, repository does not exist or may require authorization'),
    'image-pull-denied stop Image/quay.io/acme/web:1',
    'does not say which',
  ],
  [
    'a rate limit',
    unpulled('toomanyrequests: You have reached your pull rate limit'),
    'registry-rate-limit stop Registry/quay.io',
  ],
  [
    'a disk too full to pull to',
    unpulled('write /var/lib/containerd: no space left on device'),
    'node-disk-pressure stop Node/a',
  ],
  [
    'a wrong tag on a full node',
    [full('a'), ...unpulled('manifest unknown')],
    'image-not-found stop Image/quay.io/acme/web:1',
  ],
  [
    'OOM',
    one(crashing(137, 'OOMKilled'), on('a', podSpec({}, { resources: { limits: { memory: '64Mi' } } }))),
    'oom-killed stop Deployment/web',
    'limit is 64Mi',
  ],
  [
    'Ready between two crashes',
    one({
      ...READY,
      containerStatuses: [
        { ...crashing(1).containerStatuses[0], ready: true, state: { running: { startedAt: ago(2) } } },
      ],
    }),
    'crash-loop stop Deployment/web',
  ],
  [
    'Pod Security',
    podless('pods "web-x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true'),
    'pod-creation-denied stop Namespace/team',
  ],
  [
    'a dead webhook',
    podless('Internal error occurred: failed calling webhook "inject.example": connection refused'),
    'pod-webhook-down stop Deployment/web',
  ],
  [
    'no controller manager',
    [lease('kube-controller-manager'), ...app('web', [])],
    'controller-manager-down stop Lease/kube-controller-manager',
  ],
  [
    'its own limit',
    one(dead('Evicted', 'Usage of EmptyDir volume "tmp" exceeds the limit "1Mi". ')),
    'evicted-own-limit stop Deployment/web',
    'The node is not at fault',
  ],
  ['no clue', one(CREATING), 'pod-not-starting stop Deployment/web', 'no status or event says why'],
])('%s', (_, objects, cause, words = '') => {
  const { found, deletes, text } = assess(withNode(objects));
  expect([found, deletes]).toEqual([[cause], []]);
  expect(text).toContain(words);
});

describe('what is deleted', () => {
  const replaced = (status: any, metadata = {}) =>
    app('web', [
      [on('a'), status, metadata],
      [on('a'), READY],
    ]);
  const noSpace = unpulled('no space left on device');
  const pulled = (age: number) => event('other', 'Pulled', 'Successfully pulled image "quay.io/acme/web:1" in 1s', age);
  test.each<[string, any[], string[], any?]>([
    ['a replaced pod, after the pressure', [freed('a'), ...replaced(EVICTED)], ['web-0']],
    [
      'a replaced pod, after a shutdown',
      replaced(dead('Terminated', 'Pod was terminated in response to imminent node shutdown.')),
      ['web-0'],
    ],
    ['a pod in a back-off from before the disk was freed', [freed('a'), ...noSpace], ['web-0']],
    ['a pod whose image has been pulled since', [...unpulled('not found'), pulled(30)], ['web-0']],
    ['not one whose image was pulled before', [...unpulled('not found'), pulled(900)], []],
    [
      'not the replacement, if it fails too',
      [
        freed('a'),
        ...app('web', [[on('a'), waiting('ErrImagePull', 'no space left on device'), { creationTimestamp: ago(60) }]]),
      ],
      [],
    ],
    ['not a crash loop on a node that has recovered', [freed('a'), ...one(crashing(1))], []],
    [
      'not while another node is still full',
      [freed('a'), full('b'), ...replaced(EVICTED), ...app('db', [[on('b'), EVICTED]])],
      [],
    ],
    ['not before it has been replaced', [freed('a'), ...one(EVICTED)], []],
    ['not a pod without a controller', [freed('a'), podWith('lone', on('a'), EVICTED)], []],
    ["not a Job's pod", [freed('a'), job, podWith('report-0', on('a'), EVICTED, ownedBy('Job', 'report'))], []],
    ["not an operator's pod", [freed('a'), podWith('db-0', on('a'), EVICTED, ownedBy('Cluster', 'db'))], []],
    ['not a pod with a finalizer', [freed('a'), ...replaced(EVICTED, { finalizers: ['example.com/hold'] })], []],
    [
      'only the named pod',
      [
        freed('a'),
        ...app('web', [
          [on('a'), EVICTED],
          [on('a'), EVICTED],
          [on('a'), READY],
        ]),
      ],
      ['web-1'],
      { namespace: 'team', names: ['web-1'] },
    ],
    [
      'only the labelled pods',
      [
        freed('a'),
        ...replaced(EVICTED),
        ...app('db', [
          [on('a'), EVICTED],
          [on('a'), READY],
        ]),
      ],
      ['db-0'],
      { selector: 'app notin (web,x)' },
    ],
  ])('%s', (_, objects, deletes, selection = {}) => {
    const result = assess(withNode(objects), selection);
    expect([result.causes.length, result.deletes]).toEqual([1, deletes]);
  });
});

describe('a second look', () => {
  const { traces } = assess({ objects: [freed('a'), ...unpulled('no space left on device')] });
  const targets = traces.map(({ target }) => target);
  const again = (objects: any[], failing = {}) =>
    evaluate({ ...withNode(objects), failing }, (look) =>
      stuckPodsAgain(look, context(), { of: 'pods', names: [] }, targets),
    ).traces.flatMap(({ causes }) => causes.map(({ code }) => code));
  const failure = { code: 500, message: 'etcd is down' };

  test('ends only when the workload is seen ready', () => {
    expect(again(one(READY))).toEqual([]);
    expect(again(app('web', []))).toEqual(['pod-starting']);
    expect(again(app('web', [[on('a'), CREATING, { creationTimestamp: ago(2) }]]))).toEqual(['pod-starting']);
    expect(again(one(crashing(1)))).toEqual(['crash-loop']);
    expect(again([])).toEqual(['unexplained']);
  });

  test('never takes a failed list for success', () => {
    expect(again(one(READY), { deployments: failure })).toEqual(['not-fully-seen']);
    expect(() => again(one(READY), { pods: failure })).toThrow('cannot read the pods');
    expect(assess({ objects: [], failing: { replicasets: failure } }).causes).toMatchObject([
      { code: 'not-fully-seen' },
    ]);
  });
});

test('workloads that fail on one node and run on others are that node', () => {
  const objects = [node('a', [], { info: { kernelVersion: '5.4.0' } }), node('b')];
  const apps = ['web', 'db'].flatMap((name) =>
    app(name, [
      [on('a'), crashing(1)],
      [on('b'), READY],
    ]),
  );
  const { found, text } = assess({ objects: [...objects, ...apps] });
  expect(found).toEqual(['node-suspect stop Node/a']);
  expect(text).toContain('kernel 5.4.0 (others: 6.1.0)');
  expect(
    assess({ objects: [...objects, ...['web', 'db'].flatMap((name) => app(name, [[on('a'), crashing(1)]]))] }).found,
  ).toHaveLength(2);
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
  expect(assess(few).found.sort()).toEqual(['crash-loop stop Deployment/web', 'node-lost stop Node/a']);
  expect(assess(many).causes.find(({ code }) => code === 'node-lost')!.affected).toHaveLength(400);
  expect(many.asked).toHaveLength(few.asked.length);
  const survey = (mode: string) =>
    new Set(
      evaluate(world(2), (look) =>
        diagnose(look, context({}, { mode }), { of: 'cluster', fallback: 'team' }),
      ).traces.flatMap(({ causes }) => causes.map(({ code, identity }) => `${code} ${identity}`)),
    );
  expect([survey('scan').size, [...survey('diff')]]).toEqual([2, ['node-lost node/a']]);
});

test('a pod that is gone or elsewhere gets a pointer', () => {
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
