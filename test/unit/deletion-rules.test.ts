import { describe, expect, test } from '@jest/globals';
import { flatten, summarize, writesIn } from '../../src/steps/step.ts';
import {
  binding,
  clusterRole,
  configMap,
  crd,
  deployment,
  HOLD,
  mounting,
  namespace,
  object,
  pod,
  webhook,
} from '../harness/objects.ts';
import { terminating, planFor, team, TEAM } from './deletion-world.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { ago, NOW } from './snapshot.ts';

const node = (status: string) =>
  object('v1', 'Node', undefined, 'n', [], { status: { conditions: [{ type: 'Ready', status }] } });
const stopping = (age: number) =>
  terminating(pod('team', 'p', { nodeName: 'n' }), age, { deletionGracePeriodSeconds: 30 });
const claim = terminating(object('v1', 'PersistentVolumeClaim', 'team', 'data', ['kubernetes.io/pvc-protection']));
const tracked = terminating(pod('team', 'p', {}, ['batch.kubernetes.io/job-tracking']), 600, {
  ownerReferences: [{ kind: 'Job', name: 'j', uid: 'Job:team:j' }],
});
const job = (...types: string[]) =>
  object('batch/v1', 'Job', 'team', 'j', [], {
    status: { conditions: types.map((type) => ({ type, status: 'True' })) },
  });
const lease = (age: number) =>
  object('coordination.k8s.io/v1', 'Lease', 'kube-system', 'kube-controller-manager', [], {
    spec: { renewTime: ago(age), leaseDurationSeconds: 15 },
  });
const held = terminating(configMap('team', 'held', [HOLD]));
const secret = object('v1', 'Secret', 'other', 's');
const widget = (age?: number) => {
  const made = object('acme.example/v1', 'Widget', 'team', 'w', ['acme.example/cleanup']);
  return age === undefined ? made : terminating(made, age);
};
const outsider = [clusterRole('acme', ['acme.example'], ['widgets']), binding('acme', 'acme', 'laptop')];
const remains = {
  type: 'NamespaceContentRemaining',
  status: 'True',
  message: 'Some resources are remaining: secrets. has 1 resource instances',
};
const quietFor = (seconds: number) => ({
  progress: { '/api/v1/namespaces/team': { fingerprint: '1,1,1', at: NOW - seconds * 1000 } },
});

// Each case: the causes with their state, the writes without --force, and the writes with it.
test.each<[string, any[], string[], string[], string[], any?]>([
  ['a pod on a missing node', [team(), stopping(60)], ['node-lost blocked'], [], ['forced delete', 'safe nudge']],
  [
    'a pod on a NotReady node',
    [team(), stopping(60), node('Unknown')],
    ['node-lost blocked'],
    [],
    ['forced delete', 'safe nudge'],
  ],
  ['a pod in its grace period', [team(), stopping(-20), node('True')], ['pod-stopping waiting'], [], []],
  [
    'an overdue pod on a Ready node',
    [team(), stopping(600), node('True')],
    ['pod-not-stopping blocked'],
    [],
    ['forced delete', 'safe nudge'],
  ],
  [
    'a second wave behind a blocked pod',
    [team(), stopping(60), configMap('team', 'c', [HOLD])],
    ['node-lost blocked', 'controller-gone fixable'],
    [],
    ['forced delete', 'safe nudge', 'lossy remove-finalizer', 'safe nudge'],
  ],
  [
    'a claim that only an unscheduled pod names',
    [team(), claim, pod('team', 'p', mounting('data'))],
    ['builtin-finalizer blocked'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a claim whose pods cannot be listed',
    [team(), claim, pod('other', 'p')],
    ['not-fully-seen blocked'],
    [],
    [],
    { failing: { pods: { code: 403, message: 'no' } } },
  ],
  [
    'job-tracking, with the Job gone',
    [team(), tracked],
    ['job-tracking fixable'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'job-tracking, with the Job finished',
    [team(), tracked, job('Complete')],
    ['job-tracking fixable'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'job-tracking, with the Job running',
    [team(), tracked, job()],
    ['job-tracking blocked'],
    [],
    ['forced remove-finalizer'],
  ],
  ['a lapsed controller manager', [team(), held, lease(300)], ['controller-manager-down blocked'], [], []],
  [
    'a live controller manager',
    [team(), held, lease(3)],
    ['controller-gone fixable'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'an undecryptable Secret',
    [team(), secret],
    ['object-unreadable blocked'],
    [],
    [],
    {
      failing: {
        secrets: { code: 500, message: 'unable to transform key "/registry/secrets/team/s": invalid padding on input' },
      },
    },
  ],
  [
    'an unlisted type that is said to remain',
    [team([remains]), secret],
    ['not-fully-seen blocked'],
    [],
    [],
    { failing: { secrets: { code: 403, message: 'no' } } },
  ],
  [
    'an unlisted type that is not',
    [team(), secret, held],
    ['controller-gone fixable'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
    { failing: { secrets: { code: 403, message: 'no' } } },
  ],
  [
    'a controller out of sight, inside --stuck-after',
    [team([], 10), widget(5), ...outsider],
    ['controller-unknown waiting'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a controller outside the cluster, before its object is Terminating',
    [team([], 2), widget(), ...outsider],
    ['controller-unknown waiting'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a controller out of sight that has had its time',
    [team(), widget(31), ...outsider],
    ['controller-unknown blocked'],
    [],
    ['forced remove-finalizer'],
  ],
  ['a young, empty namespace', [team([], 5)], ['deletion-in-progress waiting'], [], []],
  ['an old, empty namespace', [team()], ['unexplained waiting'], ['safe nudge'], ['safe nudge']],
  ['one that a nudge has not moved', [team()], ['unexplained blocked'], [], [], { earlier: quietFor(40) }],
])('%s', (_title, objects, causes, writes, forcedWrites, { failing, earlier } = {}) => {
  const run = (force: boolean) => {
    const { results, plan } = diagnoseFixture({
      world: { objects, failing },
      selection: TEAM,
      options: { force },
      context: earlier,
    });
    return {
      causes: results[0].findings.map(({ code, state }) => `${code} ${state}`),
      writes: writesIn(plan).map(({ risk, change }) => `${risk} ${change.op}`),
    };
  };
  expect([run(false), run(true).writes]).toEqual([{ causes, writes }, forcedWrites]);
});

test.each([
  ['a grace period', [team(), stopping(-10)], 0, 'Wait 10s, to give the kubelet time'],
  ['the last of a grace period', [team(), stopping(-10)], 30_000, 'Wait 10s, to give the kubelet time'],
  [
    '--stuck-after',
    [team(), terminating(held, 20)],
    30_000,
    'Wait 10s, in case the deletion is only slow (--stuck-after 30s)',
  ],
])('a wait for %s says so', (_, objects, stuckAfter, line) => {
  const { plan } = diagnoseFixture({ world: { objects }, selection: TEAM, options: { force: true, stuckAfter } });
  expect(summarize(flatten(plan).slice(0, 1))).toBe(line);
});

test('claims below the instances of a CRD are kept, however deep, and an unreadable list keeps everything', () => {
  const below = (apiVersion: string, kind: string, name: string) => ({
    metadata: { ownerReferences: [{ apiVersion, kind, name, uid: `${kind}:team:${name}` }] },
  });
  const objects = [
    terminating(crd('Database', 'db.example'), 600, { finalizers: ['customresourcecleanup.apiextensions.k8s.io'] }),
    terminating(object('db.example/v1', 'Database', 'team', 'db', ['db.example/x'])),
    object('apps/v1', 'StatefulSet', 'team', 'set', [], below('db.example/v1', 'Database', 'db')),
    object('v1', 'PersistentVolumeClaim', 'team', 'data', [], below('apps/v1', 'StatefulSet', 'set')),
    object('v1', 'PersistentVolume', undefined, 'pv', [], {
      spec: { persistentVolumeReclaimPolicy: 'Delete', claimRef: { uid: 'PersistentVolumeClaim:team:data' } },
    }),
  ];

  const selection = {
    of: 'objects',
    namespace: 'team',
    objects: [{ type: 'customresourcedefinitions', name: 'databases.db.example' }],
  } as const;
  const plan = (failing?: any) =>
    writesIn(diagnoseFixture({ world: { objects, failing }, selection, options: { keepVolumes: true } }).plan).map(
      ({ address }) => address.name,
    );
  expect([plan(), plan({ persistentvolumeclaims: { code: 500, message: 'no' } })]).toEqual([['pv', 'db'], []]);
});

test('a namespace that may wait forever does not delay another namespace', () => {
  const other = terminating(namespace('other', [HOLD], { spec: {} }));
  const objects = [team(), stopping(-3000), node('True'), other];
  const { plan } = diagnoseFixture({ world: { objects }, selection: { of: 'all-namespaces' } });
  expect(flatten(plan).map((step) => summarize([step]))).toEqual([
    `Remove ${HOLD} from namespace/other`,
    'Wait for namespace/other to be deleted',
    'Wait for pod/p in team to be deleted',
    'Wait for namespace/team to be deleted',
  ]);
});

test('a controller with a finalizer on a pod is scaled up before the wait for the objects that are deleted after the pods', () => {
  const objects = [
    team(),
    terminating(pod('team', 'p', {}, ['acme.example/drain'])),
    configMap('team', 'later', [HOLD]),
    deployment('ops', 'acme-operator', 0, { serviceAccountName: 'acme-operator' }),
  ];
  const { plan } = diagnoseFixture({
    world: { objects, allowed: ['ops:acme-operator'] },
    selection: { of: 'all-namespaces' },
    options: { cleanup: 'run' },
  });
  const steps = flatten(plan).map((step) => summarize([step]));
  expect(steps.slice(0, 2)).toEqual([
    expect.stringMatching(/^Scale .* up/),
    expect.stringContaining('to become Terminating'),
  ]);
});

describe('--keep-volumes', () => {
  const volume = (phase: string) =>
    object('v1', 'PersistentVolume', undefined, 'pv', [], {
      spec: { persistentVolumeReclaimPolicy: 'Delete', claimRef: { uid: 'PersistentVolumeClaim:team:data' } },
      status: { phase },
    });
  const claimOf = (kind: string) =>
    object('v1', 'PersistentVolumeClaim', 'team', 'data', [], {
      metadata: { ownerReferences: [{ apiVersion: 'v1', kind, name: 'it', uid: `${kind}:team:it` }] },
    });
  const attachment = object('storage.k8s.io/v1', 'VolumeAttachment', undefined, 'it', [HOLD], {
    spec: { source: { persistentVolumeName: 'pv' } },
  });
  test.each<[string, any[], boolean]>([
    ['the claim that a pod owns', [pod('team', 'it', {}, [HOLD]), claimOf('Pod'), volume('Bound')], true],
    [
      'not a claim that its owner orphans',
      [configMap('team', 'it', ['orphan']), claimOf('ConfigMap'), volume('Bound')],
      false,
    ],
    ['a released volume that only an attachment holds', [attachment, volume('Released')], true],
    ['not a bound one that is detached', [attachment, volume('Bound')], false],
  ])('keeps %s', (_, [target, ...rest], isKept) => {
    const objects = [{ type: `${target.kind.toLowerCase()}s`, name: 'it' }];
    const { results } = diagnoseFixture({
      world: { objects: [namespace('team'), terminating(target), ...rest] },
      selection: { of: 'objects', namespace: 'team', objects },
      options: { keepVolumes: true },
    });
    expect(results[0].findings.some(({ code }) => code === 'volumes-at-risk')).toBe(isKept);
  });
});

test('pods that are not Terminating yet are handled before the other objects', () => {
  const objects = [team([], 1), configMap('team', 'c', [HOLD]), pod('team', 'p', {}, [HOLD])];
  expect(planFor({ objects }, TEAM).steps).toEqual([
    'safe Wait for pod/p to become Terminating',
    `lossy Remove ${HOLD} from pod/p`,
    'safe Wait for configmap/c to become Terminating',
    `lossy Remove ${HOLD} from configmap/c`,
    'safe Wait for namespace/team to be deleted',
  ]);
});

test('removing the finalizer of the owner of a live namespace is forced, and its volumes are named or kept', () => {
  const ownerReferences = [
    { apiVersion: 'acme.example/v1', kind: 'ClusterTenant', name: 't', uid: 'ClusterTenant::t' },
  ];
  const objects = [
    terminating(object('acme.example/v1', 'ClusterTenant', undefined, 't', ['acme.example/cleanup'])),
    namespace('team', [], { metadata: { ownerReferences } }),
    object('v1', 'PersistentVolume', undefined, 'pv', [], {
      spec: { persistentVolumeReclaimPolicy: 'Delete', claimRef: { namespace: 'team', name: 'data' } },
    }),
  ];
  const tenant = { of: 'objects', namespace: 'default', objects: [{ type: 'clustertenants', name: 't' }] };
  expect(planFor({ objects }, tenant)).toMatchObject({
    causes: ['controller-gone blocked'],
    steps: [],
    text: expect.stringMatching(/owns namespace\/team.*persistentvolume\/pv/),
  });
  expect(planFor({ objects }, tenant, { force: true, keepVolumes: true }).steps.slice(0, 2)).toEqual([
    'safe Set persistentvolume/pv to Retain',
    'forced Remove acme.example/cleanup from clustertenant/t',
  ]);
});

describe('an operator that exists', () => {
  const operator = (replicas: number) => [
    {
      ...deployment('ops', 'acme-operator', replicas, { serviceAccountName: 'op' }),
      status: { readyReplicas: replicas },
    },
    clusterRole('acme', ['acme.example'], ['widgets']),
    binding('acme', 'acme', 'ops:op'),
  ];
  const account = object('v1', 'ServiceAccount', 'ops', 'op');
  const seen = (...objects: any[]) => planFor({ objects: [team(), ...objects], allowed: ['ops:op'] }, TEAM);
  const refused = (age: number) => ({
    ...widget(age),
    status: {
      conditions: [{ type: 'Failure', status: 'True', message: 'unable to create new content in namespace team' }],
    },
  });

  test.each([
    ['and only slow', widget(600), 'controller-working waiting'],
    [
      'and paused',
      terminating(widget(), 600, { annotations: { 'crossplane.io/paused': 'true' } }),
      'controller-failing blocked',
    ],
    [
      'and no longer paused',
      terminating(widget(), 600, { annotations: { 'crossplane.io/paused': 'false' } }),
      'controller-working waiting',
    ],
    ['and just refused by the namespace', refused(20), 'controller-failing waiting'],
    ['and refused for minutes', refused(600), 'controller-failing blocked'],
  ])('%s', (_, object, cause) => {
    expect(seen(object, account, ...operator(1)).causes).toEqual([cause]);
  });

  test('without its service account', () => {
    const says = (...more: any[]) => seen(widget(600), ...operator(1), ...more).text.includes('no longer exists');
    expect([says(), says(account)]).toEqual([true, false]);
  });

  test('and is stopped: its own dead webhook is not bypassed until --cleanup is given', () => {
    const world = {
      objects: [
        team(),
        widget(),
        ...operator(0),
        webhook('acme', { url: 'https://x' }, 'widgets', [], { namespaceSelector: {}, apiGroup: 'acme.example' }),
      ],
      allowed: ['ops:op'],
      refusals: { widgets: { code: 500, message: 'failed calling webhook "acme.example.com": down' } },
    };
    expect(planFor(world, TEAM).steps.filter((step) => step.includes('Exempt'))).toEqual([]);
    expect(planFor(world, TEAM, { cleanup: 'skip' }).steps[0]).toContain('Exempt namespace/team');
  });
});

test.each([
  ['forbidden by policy', 'admission-denied blocked'],
  [
    'an error on the server ("forbidden file") has prevented the request from succeeding',
    'webhook-unreachable fixable',
  ],
  ['Post "https://x": Forbidden', 'webhook-unreachable fixable'],
])('a webhook whose call fails with: %s', (problem, cause) => {
  const message = `Internal error occurred: failed calling webhook "guard.example.com": failed to call webhook: ${problem}`;
  const world = {
    objects: [team(), held, webhook('guard', { url: 'https://x' }, 'configmaps', [], { namespaceSelector: {} })],
    refusals: { configmaps: { code: 500, message } },
  };
  expect(planFor(world, TEAM).causes[0]).toBe(cause);
});
