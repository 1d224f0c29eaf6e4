import { describe, expect, test } from '@jest/globals';
import { account, deployment, HOLD, mounting, namespace, object, podSpec, SECRET_VALUE } from '../harness/objects.ts';
import { fromSecret } from '../harness/pod-faults.ts';
import { BOUND, CREATING, down, FORBIDDEN, job, lease, one, podless, set, warned, withNode } from './pods-fixtures.ts';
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

const secret = (name: string, data: object, age = 7200) =>
  object('v1', 'Secret', 'team', name, [], { data, metadata: { creationTimestamp: ago(age) } });
const mounts = (source: object, container = {}) => on('a', podSpec({ volumes: [{ name: 'v', ...source }] }, container));
const KEYED = mounts({ secret: { secretName: 'db', items: [{ key: 'password' }] } });
const TOKEN = { ...mounts({ projected: { sources: [{ serviceAccountToken: {} }] } }), serviceAccountName: 'robot' };
const quota = (hard: object, used: object, spec = {}) =>
  object('v1', 'ResourceQuota', 'team', 'q', [], { spec: { hard, ...spec }, status: { used } });
const OVER_QUOTA = podless('exceeded quota: q, requested: limits.cpu=500m,pods=1, used: pods=2, limited: pods=2');
const empty = (spec = {}, container = {}) =>
  set('StatefulSet', 'db', [], { replicas: 1, template: { spec: podSpec(spec, container) } });
const disk = (accessMode = 'ReadWriteOnce') => [
  BOUND,
  object('v1', 'PersistentVolume', undefined, 'pv-1', [], {
    spec: { accessModes: [accessMode], csi: { driver: 'disk.example' } },
  }),
  ...one(CREATING, on('a', mounting('data'))),
];
const attachment = (nodeName: string, status: object) =>
  object('storage.k8s.io/v1', 'VolumeAttachment', undefined, `to-${nodeName}`, [], {
    spec: { nodeName, source: { persistentVolumeName: 'pv-1' } },
    status,
  });
const UNKNOWN = 'pod-not-starting blocked Deployment/web';

describe('what the objects show when no event does, or when the event is out of date', () => {
  test.each<[string, any[], string, string?]>([
    [
      'a mounted ConfigMap, behind an attached volume',
      [
        ...one(CREATING, mounts({ configMap: { name: 'c' } }, fromSecret('db'))),
        event('web-0', 'SuccessfulAttachVolume', 'AttachVolume.Attach succeeded'),
      ],
      'configmap-missing blocked ConfigMap/c',
      'are missing too: secret/db in team',
    ],
    ['not an optional one', one(CREATING, mounts({ configMap: { name: 'c', optional: true } })), UNKNOWN],
    [
      'a mounted key',
      [secret('db', { user: SECRET_VALUE }), ...one(CREATING, KEYED)],
      'key-missing blocked Secret/db',
      'Its keys: user',
    ],
    ['not a key that is there', [secret('db', { password: SECRET_VALUE }), ...one(CREATING, KEYED)], UNKNOWN],
    [
      'a key that has been added',
      [
        secret('db', { password: SECRET_VALUE }),
        ...one(waiting('CreateContainerConfigError', "couldn't find key password in Secret team/db")),
      ],
      'key-missing waiting Secret/db',
    ],
    [
      'a mount error whose Secret came long ago',
      [
        secret('db', {}, 600),
        ...one(CREATING),
        event('web-0', 'FailedMount', 'MountVolume.SetUp failed for volume "v" : secret "db" not found', 900),
      ],
      UNKNOWN,
      'status updates may be late',
    ],
    ["a placed pod's account", one(CREATING, TOKEN), 'service-account-missing blocked ServiceAccount/robot'],
    [
      'an account that is back',
      [
        account('team', 'robot'),
        ...warned('FailedMount', 'failed to fetch token: serviceaccounts "robot" not found', TOKEN),
      ],
      'pod-starting waiting Deployment/web',
    ],
    [
      "a placed pod's claim",
      one(CREATING, on('a', mounting('data'))),
      'claim-missing blocked PersistentVolumeClaim/data',
    ],
    [
      'an attachment that fails',
      [...disk(), attachment('a', { attached: false, attachError: { message: 'disk is in another zone' } })],
      'volume-attach-failed blocked PersistentVolumeClaim/data',
      'another zone',
    ],
    [
      'a volume that another node holds',
      [...disk(), attachment('b', { attached: true })],
      'volume-multi-attach blocked PersistentVolumeClaim/data',
      'attached to node/b',
    ],
    ['not one that nodes may share', [...disk('ReadWriteMany'), attachment('b', { attached: true })], UNKNOWN],
    [
      'a volume that a dead node holds',
      [node('a'), down('b'), ...disk(), attachment('b', { attached: true })],
      'node-lost blocked Node/b',
      'claim data is attached to node/b',
    ],
    [
      'a driver that is not registered',
      [...disk(), object('storage.k8s.io/v1', 'CSINode', undefined, 'a', [], { spec: { drivers: null } })],
      'csi-driver-missing blocked Node/a',
    ],
    [
      'a network plugin that crashes',
      [...one(CREATING), ...set('DaemonSet', 'calico-node', [[on('a', { hostNetwork: true }), crashing(1)]])],
      'node-network-down blocked Node/a',
      'kubectl logs pod/calico-node-0 -n team -c main --previous',
    ],
    [
      "a StatefulSet's account",
      empty({ serviceAccountName: 'robot' }),
      'service-account-missing blocked ServiceAccount/robot',
    ],
    [
      "a StatefulSet's quota",
      [
        quota({ 'requests.cpu': '2' }, { 'requests.cpu': '1500m' }),
        ...empty({}, { resources: { requests: { cpu: '1' } } }),
      ],
      'quota-exceeded blocked ResourceQuota/q',
      '1500m of 2',
    ],
    [
      'a StatefulSet with no pod and no reason',
      [quota({ pods: '0' }, {}, { scopes: ['Terminating'] }), ...empty()],
      'pods-missing blocked StatefulSet/db',
      'kubectl annotate statefulsets.apps db -n team',
    ],
    [
      'a Deployment that may not make its ReplicaSet',
      [
        quota({ 'count/replicasets.apps': '0' }, {}),
        {
          ...deployment('team', 'web'),
          status: {
            conditions: [
              condition('Progressing', 'False', 600, {
                reason: 'ReplicaSetCreateError',
                message: 'exceeded quota: q, requested: count/replicasets.apps=1, used: count/replicasets.apps=0',
              }),
            ],
          },
        },
      ],
      'quota-exceeded blocked ResourceQuota/q',
    ],
    [
      'a Deployment that was scaled while its controller is down',
      [lease('kube-controller-manager'), { ...one(READY)[0], spec: { replicas: 2 } }, ...one(READY).slice(1)],
      'controller-manager-down blocked Lease/kube-controller-manager',
    ],
    [
      'a quota that has been raised',
      [quota({ pods: '3', 'limits.cpu': '2' }, { pods: '2', 'limits.cpu': '1500m' }), ...OVER_QUOTA],
      'quota-exceeded waiting ResourceQuota/q',
      'kubectl annotate replicasets.apps web-rs -n team',
    ],
    [
      'a quota that has been raised in part',
      [quota({ pods: '3', 'limits.cpu': '2' }, { pods: '2', 'limits.cpu': '1600m' }), ...OVER_QUOTA],
      'quota-exceeded blocked ResourceQuota/q',
    ],
  ])('%s', (_, objects, cause, words = '') => {
    const { found, deletes, text } = assess(withNode(objects));
    expect([found, deletes]).toEqual([[cause], []]);
    expect(text).toContain(words);
    expect(text).not.toContain(SECRET_VALUE);
  });
});

test.each<[string, any[], string, string]>([
  ['secrets', one(CREATING, KEYED), UNKNOWN, 'No status or event says why'],
  ['serviceaccounts', one(CREATING, TOKEN), UNKNOWN, 'No status or event says why'],
  ['resourcequotas', OVER_QUOTA, 'quota-exceeded blocked ResourceQuota/q', 'is used up'],
  ['events', one(CREATING), UNKNOWN, 'could not be read'],
  [
    'nodes',
    one(refused('3 node(s) had untolerated taint {node.kubernetes.io/unreachable: }'), {}),
    'node-lost blocked Deployment/web',
    'Do not add a toleration for the taint',
  ],
  ['nodes', warned('NodeNotReady', 'Node is not ready'), 'node-lost blocked Node/a', 'could not be read'],
])('%s that cannot be read are not assumed to be absent or healthy', (plural, objects, cause, words) => {
  const { found, text } = assess({ ...withNode(objects), failing: { [plural]: FORBIDDEN } });
  expect(found).toEqual([cause]);
  expect(text).toContain(words);
});

const restarted = (age: number, lasted: number) => ({
  phase: 'Running',
  conditions: [condition('Ready', 'False', age)],
  containerStatuses: [
    {
      name: 'main',
      restartCount: 4,
      state: { running: { startedAt: ago(age) } },
      lastState: { terminated: { exitCode: 1, reason: 'Error', startedAt: ago(age + lasted), finishedAt: ago(age) } },
    },
  ],
});
const halfDone = {
  phase: 'Running',
  containerStatuses: [
    { name: 'fetch', state: { terminated: { exitCode: 0, reason: 'Completed' } } },
    { name: 'main', ready: true, state: { running: { startedAt: ago(3000) } } },
  ],
};

test.each<[string, any[], string[]]>([
  [
    'a Job of which one container is done',
    [job, podWith('report-0', on('a', { restartPolicy: 'Never' }), halfDone, ownedBy('Job', 'report'))],
    [],
  ],
  ['a Job in the pause after a failure', [{ ...job, status: { failed: 1 } }], []],
  ["a Job that is another controller's", [{ ...job, spec: { managedBy: 'kueue.x-k8s.io/multikueue' } }], []],
  [
    'a StatefulSet that waits out minReadySeconds',
    set('StatefulSet', 'db', [[on('a'), READY]], { replicas: 2, minReadySeconds: 3600 }),
    [],
  ],
  [
    'a StatefulSet that waits for its first pod',
    set('StatefulSet', 'db', [[on('a'), crashing(1)]], { replicas: 3 }),
    ['crash-loop'],
  ],
  ['a restart a moment ago, after a day of work', one(restarted(5, 86_400)), []],
  ['a restart after a day of work, still warming up', one(restarted(40, 86_400)), ['pod-starting']],
  ['a restart after seconds of work', one(restarted(5, 3)), ['crash-loop']],
])('only what is stuck is reported: %s', (_, objects, codes) => {
  expect(assess(withNode(objects)).causes.map(({ code }) => code)).toEqual(codes);
});

test('a mistyped namespace is named as such', () => {
  const { text } = assess({ objects: [namespace('argocd')] }, { namespace: 'argcd' });
  expect(text).toMatch(/namespace\/argcd does not exist.*kubectl unstick pods -n argocd/);
});

test('a named pod that failed by itself is not stuck, and gets its exit code and its log', () => {
  const failed = { phase: 'Failed', containerStatuses: [{ name: 'main', state: { terminated: { exitCode: 3 } } }] };
  const { found, text } = assess(withNode([podWith('once', on('a'), failed)]), { namespace: 'team', names: ['once'] });
  expect(found).toEqual([]);
  expect(text).toMatch(/exited with code 3.*kubectl logs pod\/once -n team -c main/);
});

describe('requests do not grow with', () => {
  const going = (grace: number) => ({
    deletionTimestamp: ago(300),
    deletionGracePeriodSeconds: grace,
    finalizers: [HOLD],
  });
  test.each<[string, (name: string) => any[], string[], boolean]>([
    [
      'pods that a finalizer holds',
      (name) => [podWith(name, {}, { phase: 'Failed' }, going(0))],
      ['controller-gone'],
      true,
    ],
    [
      'such pods on a dead node',
      (name) => [podWith(name, on('b'), READY, going(30))],
      ['node-lost', 'controller-gone'],
      true,
    ],
    [
      'Secrets that lack a key',
      (name) => [
        secret(name, {}),
        ...app(name, [[on('a'), waiting('CreateContainerConfigError', `couldn't find key k in Secret team/${name}`)]]),
      ],
      ['key-missing'],
      false,
    ],
  ])('%s', (_, make, codes, isWritten) => {
    // A single pod is not diagnosed as part of a group, and must get the same result.
    const [, few, many] = [1, 30, 90].map((size) => {
      const names = Array.from({ length: size }, (__, index) => `p${index}`).sort();
      const world = { objects: [namespace('team'), node('a'), down('b'), ...names.flatMap(make)], asked: [] };
      const { causes, results, deletes } = assess(world);
      expect([...new Set(causes.map(({ code }) => code))]).toEqual(codes);
      expect([results.length, deletes]).toEqual([size, isWritten ? names : []]);
      return world.asked.length;
    });
    expect(many).toBe(few);
  });
});
