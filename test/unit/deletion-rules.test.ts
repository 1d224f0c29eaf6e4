import { describe, expect, test } from '@jest/globals';
import { flatten, summarize, writesIn } from '../../src/model/step.ts';
import { makePlan } from '../../src/plan/plan.ts';
import { diagnose } from '../../src/rules/diagnose.ts';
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
import { marked, planFor, TEAM, team } from './deletion-world.ts';
import { ago, context, evaluate, NOW } from './snapshot.ts';

const node = (status: string) =>
  object('v1', 'Node', undefined, 'n', [], { status: { conditions: [{ type: 'Ready', status }] } });
const stopping = (age: number) => marked(pod('team', 'p', { nodeName: 'n' }), age, { deletionGracePeriodSeconds: 30 });
const claim = marked(object('v1', 'PersistentVolumeClaim', 'team', 'data', ['kubernetes.io/pvc-protection']));
const tracked = marked(pod('team', 'p', {}, ['batch.kubernetes.io/job-tracking']), 600, {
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
const held = marked(configMap('team', 'held', [HOLD]));
const secret = object('v1', 'Secret', 'other', 's');
const widget = (age?: number) => {
  const made = object('acme.example/v1', 'Widget', 'team', 'w', ['acme.example/cleanup']);
  return age === undefined ? made : marked(made, age);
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

// Each case: the causes with their stance, the writes without --force, and the writes with it.
test.each<[string, any[], string[], string[], string[], any?]>([
  ['a pod on a missing node', [team(), stopping(60)], ['node-lost stop'], [], ['forced delete', 'safe nudge']],
  [
    'a pod on a NotReady node',
    [team(), stopping(60), node('Unknown')],
    ['node-lost stop'],
    [],
    ['forced delete', 'safe nudge'],
  ],
  ['a pod in its grace period', [team(), stopping(-20), node('True')], ['pod-stopping wait'], [], []],
  [
    'an overdue pod on a Ready node',
    [team(), stopping(600), node('True')],
    ['pod-not-stopping stop'],
    [],
    ['forced delete', 'safe nudge'],
  ],
  [
    'a second wave behind a blocked pod',
    [team(), stopping(60), configMap('team', 'c', [HOLD])],
    ['node-lost stop', 'controller-gone fix'],
    [],
    ['forced delete', 'safe nudge', 'lossy remove-finalizer', 'safe nudge'],
  ],
  [
    'a claim that only an unscheduled pod names',
    [team(), claim, pod('team', 'p', mounting('data'))],
    ['builtin-finalizer stop'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a claim whose pods cannot be listed',
    [team(), claim, pod('other', 'p')],
    ['not-fully-seen stop'],
    [],
    [],
    { failing: { pods: { code: 403, message: 'no' } } },
  ],
  [
    'job-tracking, with the Job gone',
    [team(), tracked],
    ['job-tracking fix'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'job-tracking, with the Job finished',
    [team(), tracked, job('Complete')],
    ['job-tracking fix'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'job-tracking, with the Job running',
    [team(), tracked, job()],
    ['job-tracking stop'],
    [],
    ['forced remove-finalizer'],
  ],
  ['a lapsed controller manager', [team(), held, lease(300)], ['controller-manager-down stop'], [], []],
  [
    'a live controller manager',
    [team(), held, lease(3)],
    ['controller-gone fix'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
  ],
  [
    'an undecryptable Secret',
    [team(), secret],
    ['object-unreadable stop'],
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
    ['not-fully-seen stop'],
    [],
    [],
    { failing: { secrets: { code: 403, message: 'no' } } },
  ],
  [
    'an unlisted type that is not',
    [team(), secret, held],
    ['controller-gone fix'],
    ['lossy remove-finalizer'],
    ['lossy remove-finalizer'],
    { failing: { secrets: { code: 403, message: 'no' } } },
  ],
  [
    'a controller out of sight, inside --stuck-after',
    [team([], 10), widget(5), ...outsider],
    ['controller-unknown wait'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a controller out of sight, before its object is marked',
    [team([], 2), widget(), ...outsider],
    ['controller-unknown wait'],
    [],
    ['forced remove-finalizer'],
  ],
  [
    'a controller out of sight that has had its time',
    [team(), widget(31), ...outsider],
    ['controller-unknown stop'],
    [],
    ['forced remove-finalizer'],
  ],
  ['a young, empty namespace', [team([], 5)], ['deletion-in-progress wait'], [], []],
  ['an old, empty namespace', [team()], ['unexplained wait'], ['safe nudge'], ['safe nudge']],
  ['one that a nudge has not moved', [team()], ['unexplained stop'], [], [], { earlier: quietFor(40) }],
])('%s', (_title, objects, causes, writes, forcedWrites, { failing, earlier } = {}) => {
  const run = (force: boolean) => {
    const given = context({ force }, earlier);
    const { traces } = evaluate({ objects, failing }, (look) =>
      diagnose(look, given, { of: 'namespaces', names: ['team'] }),
    );
    return {
      causes: traces[0].causes.map(({ code, stance }) => `${code} ${stance}`),
      writes: writesIn(makePlan(traces, given.options, NOW)).map(({ risk, change }) => `${risk} ${change.op}`),
    };
  };
  expect([run(false), run(true).writes]).toEqual([{ causes, writes }, forcedWrites]);
});

test.each([
  ['a grace period', [team(), stopping(-10)], 0, 'Wait 10s, to give the kubelet its time'],
  ['the last of a grace period', [team(), stopping(-10)], 30_000, 'Wait 10s, to give the kubelet its time'],
  ['--stuck-after', [team(), marked(held, 20)], 30_000, 'Wait 10s, in case it is only slow (--stuck-after 30s)'],
])('a wait for %s says so', (_, objects, stuckAfter, line) => {
  const given = context({ force: true, stuckAfter });
  const { traces } = evaluate({ objects }, (look) => diagnose(look, given, { of: 'namespaces', names: ['team'] }));
  expect(summarize(flatten(makePlan(traces, given.options, NOW)).slice(0, 1))).toBe(line);
});

test('claims below the instances of a CRD are kept, however deep, and an unreadable list keeps everything', () => {
  const below = (apiVersion: string, kind: string, name: string) => ({
    metadata: { ownerReferences: [{ apiVersion, kind, name, uid: `${kind}:team:${name}` }] },
  });
  const objects = [
    marked(crd('Database', 'db.example'), 600, { finalizers: ['customresourcecleanup.apiextensions.k8s.io'] }),
    marked(object('db.example/v1', 'Database', 'team', 'db', ['db.example/x'])),
    object('apps/v1', 'StatefulSet', 'team', 'set', [], below('db.example/v1', 'Database', 'db')),
    object('v1', 'PersistentVolumeClaim', 'team', 'data', [], below('apps/v1', 'StatefulSet', 'set')),
    object('v1', 'PersistentVolume', undefined, 'pv', [], {
      spec: { persistentVolumeReclaimPolicy: 'Delete', claimRef: { uid: 'PersistentVolumeClaim:team:data' } },
    }),
  ];
  const given = context({ keepVolumes: true });
  const selection = {
    of: 'objects',
    namespace: 'team',
    objects: [{ type: 'customresourcedefinitions', name: 'databases.db.example' }],
  } as const;
  const plan = (failing?: any) =>
    writesIn(
      makePlan(evaluate({ objects, failing }, (look) => diagnose(look, given, selection)).traces, given.options, NOW),
    ).map(({ address }) => address.name);
  expect([plan(), plan({ persistentvolumeclaims: { code: 500, message: 'no' } })]).toEqual([['pv', 'db'], []]);
});

test('a namespace that may wait for ever holds up no other', () => {
  const other = marked(namespace('other', [HOLD], { spec: {} }));
  const { traces } = evaluate({ objects: [team(), stopping(-3000), node('True'), other] }, (look) =>
    diagnose(look, context(), { of: 'all-namespaces' }),
  );
  expect(flatten(makePlan(traces, context().options, NOW)).map((step) => summarize([step]))).toEqual([
    `Remove ${HOLD} from namespace/other`,
    'Wait for namespace/other to go',
    'Wait for pod/p in team to go',
    'Wait for namespace/team to go',
  ]);
});

test('a controller that holds a pod is woken before the wait for what is marked after the pods', () => {
  const objects = [
    team(),
    marked(pod('team', 'p', {}, ['acme.example/drain'])),
    configMap('team', 'later', [HOLD]),
    deployment('ops', 'acme-operator', 0, { serviceAccountName: 'acme-operator' }),
  ];
  const given = context({ cleanup: 'run' });
  const { traces } = evaluate({ objects, allowed: ['ops:acme-operator'] }, (look) =>
    diagnose(look, given, { of: 'all-namespaces' }),
  );
  const steps = flatten(makePlan(traces, given.options, NOW)).map((step) => summarize([step]));
  expect(steps.slice(0, 2)).toEqual([expect.stringMatching(/^Scale .* up/), expect.stringContaining('to be marked')]);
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
    const { traces } = evaluate({ objects: [namespace('team'), marked(target), ...rest] }, (look) =>
      diagnose(look, context({ keepVolumes: true }), { of: 'objects', namespace: 'team', objects }),
    );
    expect(traces[0].causes.some(({ code }) => code === 'volumes-at-risk')).toBe(isKept);
  });
});

test('unmarked pods have a round of their own, before the rest', () => {
  const objects = [team([], 1), configMap('team', 'c', [HOLD]), pod('team', 'p', {}, [HOLD])];
  expect(planFor({ objects }, TEAM).steps).toEqual([
    'safe Wait for pod/p to be marked for deletion',
    `lossy Remove ${HOLD} from pod/p`,
    'safe Wait for configmap/c to be marked for deletion',
    `lossy Remove ${HOLD} from configmap/c`,
    'safe Wait for namespace/team to go',
  ]);
});

test('releasing the owner of a live namespace is forced, and its volumes are named or kept', () => {
  const ownerReferences = [
    { apiVersion: 'acme.example/v1', kind: 'ClusterTenant', name: 't', uid: 'ClusterTenant::t' },
  ];
  const objects = [
    marked(object('acme.example/v1', 'ClusterTenant', undefined, 't', ['acme.example/cleanup'])),
    namespace('team', [], { metadata: { ownerReferences } }),
    object('v1', 'PersistentVolume', undefined, 'pv', [], {
      spec: { persistentVolumeReclaimPolicy: 'Delete', claimRef: { namespace: 'team', name: 'data' } },
    }),
  ];
  const tenant = { of: 'objects', namespace: 'default', objects: [{ type: 'clustertenants', name: 't' }] };
  expect(planFor({ objects }, tenant)).toMatchObject({
    causes: ['controller-gone stop'],
    steps: [],
    text: expect.stringMatching(/deletes namespace\/team.*persistentvolume\/pv/),
  });
  expect(planFor({ objects }, tenant, { force: true, keepVolumes: true }).steps.slice(0, 2)).toEqual([
    'safe Set persistentvolume/pv to Retain',
    'forced Remove acme.example/cleanup from clustertenant/t',
  ]);
});

describe('an operator that is there', () => {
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
    ['and only slow', widget(600), 'controller-working wait'],
    [
      'and paused',
      marked(widget(), 600, { annotations: { 'crossplane.io/paused': 'true' } }),
      'controller-failing stop',
    ],
    [
      'and no longer paused',
      marked(widget(), 600, { annotations: { 'crossplane.io/paused': 'false' } }),
      'controller-working wait',
    ],
    ['and just refused by the namespace', refused(20), 'controller-failing wait'],
    ['and refused for minutes', refused(600), 'controller-failing stop'],
  ])('%s', (_, object, cause) => {
    expect(seen(object, account, ...operator(1)).causes).toEqual([cause]);
  });

  test('without its service account', () => {
    const says = (...more: any[]) => seen(widget(600), ...operator(1), ...more).text.includes('no longer exists');
    expect([says(), says(account)]).toEqual([true, false]);
  });

  test('and stopped has nothing marked past its own dead webhook, until --cleanup says which way', () => {
    const world = {
      objects: [
        team(),
        widget(),
        ...operator(0),
        webhook('acme', { url: 'https://x' }, 'widgets', [], { namespaceSelector: {}, apiGroup: 'acme.example' }),
      ],
      allowed: ['ops:op'],
      refuse: ({ path }: any) =>
        path.includes('widgets')
          ? { code: 500, message: 'failed calling webhook "acme.example.com": down' }
          : undefined,
    };
    expect(planFor(world, TEAM).steps.filter((step) => step.includes('Exempt'))).toEqual([]);
    expect(planFor(world, TEAM, { cleanup: 'skip' }).steps[0]).toContain('Exempt namespace/team');
  });
});

test.each([
  ['forbidden by policy', 'admission-denied stop'],
  ['an error on the server ("forbidden file") has prevented the request from succeeding', 'webhook-unreachable fix'],
  ['Post "https://x": Forbidden', 'webhook-unreachable fix'],
])('a webhook whose call fails with: %s', (problem, cause) => {
  const message = `Internal error occurred: failed calling webhook "guard.example.com": failed to call webhook: ${problem}`;
  const world = {
    objects: [team(), held, webhook('guard', { url: 'https://x' }, 'configmaps', [], { namespaceSelector: {} })],
    refuse: ({ path }: any) => (path.includes('configmaps') ? { code: 500, message } : undefined),
  };
  expect(planFor(world, TEAM).causes[0]).toBe(cause);
});
