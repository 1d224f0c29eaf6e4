// Deletions that still make progress when the plan is made.
import { describe, expect, test } from '@jest/globals';
import {
  apiService,
  binding,
  clusterRole,
  configMap,
  deployment,
  HOLD,
  mounting,
  namespace,
  object,
  pod,
  service,
} from '../harness/objects.ts';
import { terminating, planFor, TEAM, team } from './deletion-world.ts';
import { ago, NOW } from './snapshot.ts';

const NODE = object('v1', 'Node', undefined, 'n', [], { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
const running = (spec = {}, name = 'p') => pod('team', name, { nodeName: 'n', ...spec });
const stopping = (age: number, spec = {}) => terminating(running(spec), age, { deletionGracePeriodSeconds: 30 });
const CLAIM = object('v1', 'PersistentVolumeClaim', 'team', 'data', ['kubernetes.io/pvc-protection'], {
  spec: { volumeName: 'pv' },
});
const volume = (finalizers: string[] = []) =>
  object('v1', 'PersistentVolume', undefined, 'pv', finalizers, {
    spec: {
      persistentVolumeReclaimPolicy: 'Delete',
      claimRef: { namespace: 'team', name: 'data', uid: 'PersistentVolumeClaim:team:data' },
    },
    status: { phase: 'Bound' },
  });
const widget = (age: number) =>
  terminating(object('acme.example/v1', 'Widget', 'team', 'w', ['acme.example/cleanup']), age);
const only = (type: string, name: string) => ({ of: 'objects', namespace: 'team', objects: [{ type, name }] });

test("a slow target's volume is kept before any other target is waited for", () => {
  const other = terminating(namespace('other', [HOLD], { spec: {} }));
  const objects = [other, team(), NODE, stopping(-3000), CLAIM, volume()];
  const { steps } = planFor({ objects }, { of: 'all-namespaces' }, { keepVolumes: true });
  expect([steps[0], steps.filter((step) => step.includes('Retain')).length]).toEqual([
    'safe Set persistentvolume/pv to Retain',
    1,
  ]);
});

test('--finalize lets Kubernetes delete what it still can', () => {
  const outsider = [clusterRole('acme', ['acme.example'], ['widgets']), binding('acme', 'acme', 'laptop')];
  const steps = (age: number) =>
    planFor({ objects: [team([], age), widget(age), configMap('team', 'plain'), ...outsider] }, TEAM, {
      finalize: true,
    }).steps.slice(0, 2);
  const finalize = expect.stringMatching(/^lossy Empty the spec\.finalizers/);
  expect([steps(2), steps(600)[0]]).toEqual([
    ['safe Wait for Kubernetes to delete configmap/plain', finalize],
    finalize,
  ]);
});

test('an APIService is removed temporarily only after the pods are gone', () => {
  const api = apiService('metrics.k8s.io', 'ops', 'metrics');
  const status = { conditions: [{ type: 'Available', status: 'False', lastTransitionTime: ago(900) }] };
  const world = {
    objects: [team([], 1), NODE, running(), { ...api, status }, service('ops', 'metrics')],
    failedGroups: [{ group: 'metrics.k8s.io', version: 'v1beta1', reason: 'stale' }],
  };
  expect(planFor(world, TEAM).steps.slice(0, 3)).toEqual([
    'safe Wait for pod/p to be deleted',
    expect.stringMatching(/^safe Create configmap.* in kube-system temporarily/),
    expect.stringMatching(/^safe Remove apiservice.* temporarily/),
  ]);
});

test("an orphaned pod's kubelet gets a namespace to report in", () => {
  const { causes, steps } = planFor(
    { objects: [namespace('default'), NODE, stopping(600)] },
    { of: 'orphans', names: [] },
  );
  expect([causes.includes('pod-stopping waiting'), steps.slice(0, 2)]).toEqual([
    true,
    [expect.stringMatching(/^safe Create namespace\/team/), 'safe Wait for pod/p to be deleted'],
  ]);
});

test.each(['kubernetes.io/pv-controller', 'external-provisioner.volume.kubernetes.io/finalizer'])(
  '%s stays on a volume that is bound',
  (finalizer) => {
    const objects = [namespace('team'), CLAIM, terminating(volume([finalizer]))];
    expect(planFor({ objects }, only('persistentvolumes', 'pv'), { force: true })).toMatchObject({
      causes: ['blocker-not-deleted blocked'],
      steps: [],
    });
  },
);

test.each([
  [1, 'claim-in-use waiting'],
  [2, 'claim-in-use blocked'],
])('the second pod of a StatefulSet that wants %i holds its claim', (replicas, cause) => {
  const ownerReferences = [{ kind: 'StatefulSet', name: 'db', uid: 'StatefulSet:team:db', controller: true }];
  const member = running(mounting('data'), 'db-1');
  const objects = [
    namespace('team'),
    terminating(CLAIM),
    { ...deployment('team', 'db', replicas), kind: 'StatefulSet' },
    { ...member, metadata: { ...member.metadata, ownerReferences } },
  ];
  expect(planFor({ objects }, only('persistentvolumeclaims', 'data')).causes).toEqual([cause]);
});

describe('a controller gets its time', () => {
  const rights = [clusterRole('acme', ['acme.example'], ['widgets'])];

  test.each([
    [-10, 'controller-working waiting'],
    [900, 'controller-stopped blocked'],
  ])('between two pods, %i seconds after the first was due to stop', (age, cause) => {
    const objects = [
      team(),
      widget(600),
      ...rights,
      binding('acme', 'acme', 'ops:op'),
      deployment('ops', 'acme-operator', 1, { serviceAccountName: 'op' }),
      terminating(pod('ops', 'old'), age, { labels: { app: 'acme-operator' }, deletionGracePeriodSeconds: 30 }),
    ];
    expect(planFor({ objects, allowed: ['ops:op'] }, TEAM).causes).toEqual([cause]);
  });

  test.each([
    [5, 'controller-unknown waiting'],
    [40, 'controller-unknown blocked'],
  ])('outside the cluster, %i seconds after it last finished an object', (seconds, cause) => {
    const objects = [team(), widget(600), ...rights, binding('acme', 'acme', 'laptop')];
    const at = NOW - seconds * 1000;
    const progress = { '/api/v1/namespaces/team': { fingerprint: '', at, movedAt: at } };
    expect(planFor({ objects }, TEAM, { stuckAfter: 30_000 }, { progress }).causes).toEqual([cause]);
  });
});

test('--cleanup run says when it has nothing to start', () => {
  const says = (cleanup?: string) =>
    planFor({ objects: [team(), widget(600)] }, TEAM, { cleanup }).text.includes('no controller to start');
  expect([says('run'), says()]).toEqual([true, false]);
});
