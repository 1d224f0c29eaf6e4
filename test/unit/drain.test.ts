import { describe, expect, test } from '@jest/globals';
import { budget } from '../harness/objects.ts';
import { runningController } from './cleanup-world.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { clusterWide, named, old, scanOf } from './live-world.ts';
import { app, condition, crashing, node, on, podWith, READY, refused } from './pods-world.ts';
import { ago } from './snapshot.ts';

const CORDONED = { spec: { unschedulable: true } };
const REFUSAL = {
  refusals: {
    '/eviction': { code: 429, message: "Cannot evict pod as it would violate the pod's disruption budget." },
  },
};

const host = (name: string, more: any = {}) =>
  node(name, [], { ...more, labels: { host: name, zone: 'z1', ...more.labels } });

/** A budget for the pods of web, with the status that Kubernetes would give it. */
const guard = (spec: object, [expectedPods, currentHealthy, desiredHealthy] = [1, 1, 1]) => ({
  ...budget('team', 'web', spec),
  status: {
    expectedPods,
    currentHealthy,
    desiredHealthy,
    disruptionsAllowed: Math.max(0, currentHealthy - desiredHealthy),
  },
});

function web(podSpec = {}, spec = {}, metadata = {}) {
  const [own, ...rest] = app('web', [[on('a', podSpec), READY]]);
  return [{ ...own, metadata: { ...own.metadata, ...metadata }, spec: { ...own.spec, ...spec } }, ...rest];
}

const drain = (objects: any[], world = {}, options = {}) =>
  named([host('a', CORDONED), ...objects], 'node/a', { fix: 'drain', ...options }, world);
const opsOf = ({ writes }: any) => writes.map(({ change }: any) => change.op);

const claim = (mode: string) =>
  old('v1', 'PersistentVolumeClaim', 'data', { spec: { accessModes: [mode], volumeName: 'disk' } });
const MOUNTS = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const apart = (topologyKey: string, kind = 'podAntiAffinity', name = 'web') => ({
  affinity: {
    [kind]: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app: name } } }],
    },
  },
});
const requests = (cpu: string) => ({ containers: [{ name: 'main', resources: { requests: { cpu } } }] });

describe('an extra replica', () => {
  const target = { spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' } } };
  const owned = { ownerReferences: [{ kind: 'Store', name: 'x', uid: 'x', controller: true }] };

  test.each([
    ['minAvailable 1', [guard({ minAvailable: 1 }), ...web()]],
    ['minAvailable 50%', [guard({ minAvailable: '50%' }), ...web()]],
    ['a volume that many nodes can mount', [guard({ minAvailable: 1 }), ...web(MOUNTS), claim('ReadWriteMany')]],
    ['anti-affinity between hosts', [guard({ minAvailable: 1 }), ...web(apart('host'))]],
  ])('is used with %s', (_, objects) => {
    expect(opsOf(drain([host('b'), ...objects], REFUSAL))).toEqual(['set', 'evict', 'set']);
  });

  test.each([
    ['with maxUnavailable 0, the budget would still', [guard({ maxUnavailable: 0 }), ...web()]],
    ['with minAvailable 100%, the budget would still', [guard({ minAvailable: '100%' }), ...web()]],
    ['with minAvailable 2, the budget would still', [guard({ minAvailable: 2 }, [1, 1, 2]), ...web()]],
    [
      'horizontalpodautoscaler/web sets the replicas',
      [...web(), old('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', target)],
    ],
    ['scaledobject/web sets the replicas', [...web(), old('keda.sh/v1alpha1', 'ScaledObject', 'web', target)]],
    ['store/x owns deployment/web', web({}, {}, owned)],
    ['only one node at a time can mount persistentvolumeclaim/data', [...web(MOUNTS), claim('ReadWriteOnce')]],
    ['deployment/web has the strategy Recreate', web({}, { strategy: { type: 'Recreate' } })],
    ['the new pod could be put on this node', web({ tolerations: [{ operator: 'Exists' }] })],
    ['it has no room', web(requests('5'))],
    ['it has no room', web(apart('zone'))],
  ])('is not used, even with --force, because %s', (why, objects) => {
    const budgets = objects.some(({ kind }: any) => kind === 'PodDisruptionBudget') ? [] : [guard({ minAvailable: 1 })];
    const { writes, found, text } = drain([host('b'), ...objects, ...budgets], REFUSAL, { force: true });
    expect([writes, found, text]).toEqual([
      [],
      ['budget-too-strict web'],
      expect.stringContaining(`cannot be used, because ${why}`),
    ]);
  });
});

describe('room on another node', () => {
  const port = { containers: [{ name: 'main', ports: [{ hostPort: 80 }] }] };
  const local = {
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'host', operator: 'In', values: ['a'] }] }] },
    },
  };
  const onB = (spec: object) => podWith('other', on('b', spec), READY);

  test.each([
    ['the cluster has no other node', web()],
    ['1 node is cordoned', [host('b', CORDONED), ...web()]],
    ['1 node is not ready', [node('b', [condition('Ready', 'Unknown')]), ...web()]],
    ['1 node is tainted', [host('b', { spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } }), ...web()]],
    ['excluded by its node selector', [host('b'), ...web({ nodeSelector: { host: 'a' } })]],
    ['short of cpu', [host('b'), ...web(requests('2')), onB(requests('3'))]],
    ['short of cpu', [host('b'), ...web(requests('3')), ...app('second', [[on('a', requests('3')), READY]])]],
    ['already using its host port', [host('b'), ...web(port), onB(port)]],
    [
      'unable to mount its volume',
      [
        host('b'),
        ...web(MOUNTS),
        claim('ReadWriteOnce'),
        clusterWide('v1', 'PersistentVolume', 'disk', { spec: local }),
      ],
    ],
    ['excluded by pod affinity', [host('b'), ...web(), onB(apart('host'))]],
    ['excluded by pod affinity', [host('b'), ...web(apart('host', 'podAffinity', 'db'))]],
  ])('is missing if %s', (why, objects) => {
    const { found, text } = named([host('a', CORDONED), ...objects], 'node/a');
    expect([found, text]).toEqual([[expect.stringMatching(/^drain-no-room/)], expect.stringContaining(why)]);
    expect(drain(objects).writes.at(-1)?.consequence).toContain('New pods stay Pending');
  });

  test('is not taken by the pod that leaves', () => {
    expect(named([host('a', CORDONED), host('b'), ...web(apart('zone'))], 'node/a')).toMatchObject({
      found: [],
      notices: ['not-deleting', 'drain-preview'],
    });
  });
});

test('the pods of DaemonSets, static pods and finished pods stay', () => {
  const owner = (kind: string) => ({ ownerReferences: [{ kind, name: 'x', uid: kind, controller: true }] });
  const pods = [
    podWith('agent', on('a'), READY, owner('DaemonSet')),
    podWith('etcd', on('a'), READY, owner('Node')),
    podWith('done', on('a'), { phase: 'Succeeded' }),
  ];
  expect(opsOf(named([host('a'), ...pods], 'node/a', { fix: 'drain', force: true }))).toEqual(['edit']);
});

test.each([
  ['karpenter.sh/do-not-disrupt', 'true', ['drain-do-not-disrupt web-0']],
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'false', ['drain-do-not-disrupt web-0']],
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'true', ['drain-unfinished a']],
])('the annotation %s: %s', (key, value, found) => {
  const objects = [host('b'), ...app('web', [[on('a'), READY, { annotations: { [key]: value } }]])];
  const isForced = found[0].includes('disrupt');
  expect([drain(objects).found, drain(objects).writes.length]).toEqual([found, isForced ? 0 : 1]);
  expect(drain(objects, {}, { force: true }).writes.map(({ risk }) => risk)).toEqual([isForced ? 'forced' : 'lossy']);
});

test('a budget is followed to the unready pod on another node', () => {
  const objects = [
    host('b'),
    guard({ minAvailable: 1 }, [2, 1, 1]),
    ...app('web', [
      [on('a'), READY],
      [on('b'), crashing(1)],
    ]),
  ];
  expect(drain(objects, REFUSAL)).toMatchObject({ found: ['budget-used-up web', 'crash-loop web'], writes: [] });
  expect(named([host('a'), ...objects], 'poddisruptionbudget/web').found).toEqual([
    'budget-used-up web',
    'crash-loop web',
  ]);
});

test('an old unready pod does not stop the drain while the budget has room for another eviction', () => {
  const pods = app('web', [
    [on('a'), READY],
    [on('a'), READY],
    [on('b'), crashing(1)],
  ]);
  expect(opsOf(drain([host('b'), guard({ maxUnavailable: 2 }, [3, 2, 1]), ...pods]))).toEqual(['evict', 'evict']);
});

test('a budget that allows nothing is obeyed, also if the server would accept the eviction', () => {
  expect(drain([host('b'), guard({ maxUnavailable: 0 }), ...web()])).toMatchObject({
    found: ['budget-too-strict web'],
    writes: [],
  });
});

test.each([1, '50%'])(
  'with minAvailable %s, a status that still counts a removed pod does not replace the extra replica',
  (minAvailable) => {
    expect(opsOf(drain([host('b'), guard({ minAvailable }, [2, 2, 1]), ...web()]))).toEqual(['set', 'evict', 'set']);
  },
);

test('a budget whose pods have no controller cannot be computed, and its pods are still counted', () => {
  const objects = [
    guard({ maxUnavailable: 1 }, [0, 0, 0]),
    podWith('lone', on('a'), READY, { labels: { app: 'web' } }),
  ];
  expect(named([host('a'), ...objects], 'poddisruptionbudget/web')).toMatchObject({
    notices: ['not-deleting', 'budget-failing'],
    text: expect.stringContaining('1 of 1 pod ready'),
  });
  expect(drain(objects, REFUSAL, { force: true })).toMatchObject({
    found: expect.arrayContaining(['budget-failing web']),
    writes: [],
  });
});

test('the plan warns only if no ready pod of a workload is left', () => {
  const warns = (other: string) =>
    drain([
      host('b'),
      ...app('web', [
        [on('a'), READY],
        [on(other), READY],
      ]),
    ]).writes[0].consequence?.includes('is down');
  expect([warns('a'), warns('b')]).toEqual([true, false]);
});

test('a pod that can only come back is not evicted', () => {
  expect(drain(web({ tolerations: [{ operator: 'Exists' }] }))).toMatchObject({
    found: ['drain-pod-returns web-0'],
    writes: [],
  });
});

test('a pod that does not stop is followed to its finalizer', () => {
  const held = { deletionTimestamp: ago(600), deletionGracePeriodSeconds: 0, finalizers: ['example.com/hold'] };
  const { found } = named([host('a', CORDONED), podWith('old', on('a'), { phase: 'Succeeded' }, held)], 'node/a');
  expect(found).toEqual(['drain-pod-terminating old', 'controller-gone old']);
});

describe('a scan', () => {
  const strict = [guard({ maxUnavailable: 0 }), ...web()];

  test.each([
    ['cordoned', CORDONED, ['budget-too-strict web'], []],
    [
      'tainted by the cluster autoscaler',
      { spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] } },
      ['budget-too-strict web'],
      [],
    ],
    ['not being drained', {}, [], ['budget-too-strict']],
  ])('of a node that is %s', (_, more, found, notices) => {
    expect(scanOf([host('a', more), host('b'), ...strict], { only: ['nodes', 'workloads'] }, REFUSAL)).toMatchObject({
      found,
      notices,
    });
  });

  test('mentions a budget that has only just been used up, and gives no all-clear', () => {
    const taints = [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: ago(5) }];
    const pods = app('web', [
      [on('a'), READY],
      [on('b'), crashing(1)],
    ]);
    const objects = [
      host('a', { spec: { unschedulable: true, taints } }),
      host('b'),
      guard({ minAvailable: 1 }, [2, 1, 1]),
      ...pods,
    ];
    const selection = { of: 'cluster', fallback: 'team', only: ['nodes'] };
    const { causes, notices } = diagnoseFixture({
      world: { objects, ...REFUSAL },
      selection,
      context: { mode: 'scan' },
    });
    expect([causes, notices]).toMatchObject([[], [{ code: 'budget-used-up', replacesAllClear: true }]]);
  });

  test('of one namespace reports its budget that holds up a drain', () => {
    const { found } = scanOf([host('a', CORDONED), host('b'), ...strict], { namespace: 'team' }, REFUSAL);
    expect(found).toEqual(['budget-too-strict web']);
  });

  test('reports the budget beside the pods that the cordon keeps Pending', () => {
    const pending = app('late', [[{}, refused('1 node(s) were unschedulable')]]);
    const { found } = scanOf([host('a', CORDONED), ...strict, ...pending], { only: ['pods', 'nodes'] }, REFUSAL);
    expect(found).toEqual(['node-cordoned a', 'budget-too-strict web']);
  });
});

describe('a Terminating machine', () => {
  const machine = (metadata = {}, providerID = 'cloud://a') =>
    old('cluster.x-k8s.io/v1beta1', 'Machine', 'm', {
      metadata: { deletionTimestamp: ago(600), finalizers: ['machine.cluster.x-k8s.io'], ...metadata },
      spec: { providerID },
      status: { nodeRef: { name: 'a' } },
    });
  const found = (object: any) => {
    const objects = [
      host('a', { spec: { unschedulable: true, providerID: 'cloud://a' } }),
      guard({ maxUnavailable: 0 }),
      ...web(),
      object,
    ];
    const controller = runningController('capi-controller-manager', undefined, 'cluster.x-k8s.io');
    return named(
      [...objects, ...controller],
      'machine/m',
      {},
      { ...REFUSAL, allowed: ['ops:capi-controller-manager'] },
    );
  };

  test('is followed to the budget, and keeps its finalizer', () => {
    const { report, writes } = found(machine());
    expect([report.causes.map(({ chain }) => chain.map(({ kind }) => kind)), writes]).toEqual([
      [['Machine', 'Node', 'Pod', 'PodDisruptionBudget']],
      [],
    ]);
  });

  test.each([
    ['skips the drain', machine({ annotations: { 'machine.cluster.x-k8s.io/exclude-node-draining': '' } })],
    ['belongs to another cluster', machine({}, 'cloud://elsewhere')],
  ])('is not if it %s', (_, object) => {
    expect(found(object).text).not.toContain('poddisruptionbudget');
  });
});
