import { describe, expect, test } from '@jest/globals';
import { healthOf } from '../../src/analyzers/custom/health.ts';
import { account, binding, clusterRole, crd, deployment, namespace } from '../harness/objects.ts';
import { named, old, scanOf } from './live-world.ts';
import { app, condition, crashing, node, on } from './pods-world.ts';
import { ago } from './snapshot.ts';

const is = (type: string, status: string, reason?: string, more = {}) => ({ type, status, reason, ...more });
const having = (...conditions: object[]) => ({ conditions });
const widget = (name: string, status?: object, rest = {}) =>
  old('acme.example/v1', 'Widget', name, { status, ...rest });

test.each<[string, string, any, any?]>([
  ['failed', 'Ready is False', having(is('Ready', 'False', 'Whatever'))],
  ['failed', 'a status as a boolean', having(is('Ready', false as any))],
  ['failed', 'Stalled beside Reconciling', having(is('Reconciling', 'True'), is('Stalled', 'True'))],
  ['failed', 'Ready, and not Synced', having(is('Ready', 'True'), is('Synced', 'False', 'ReconcileError'))],
  ['failed', 'a type that says NotReady', having(is('NotReady', 'True', 'BadConfig'))],
  ['failed', 'a step that failed', having(is('Uploaded', 'False', 'UploadFailed'))],
  ['failed', 'a missing dependency', having(is('Ready', 'False', 'DependencyNotFound'))],
  ['failed', 'a condition without a status', having({ type: 'ComparisonError' })],
  ['failed', 'a nested condition', { parents: [having(is('Accepted', 'False', 'NotAllowedByListeners'))] }],
  ['failed', 'a phase', { phase: 'CrashLoopBackOff' }],
  ['failed', 'a nested state', { health: { status: 'Degraded' } }],
  ['failed', 'an error', { error: { message: 'no disk' } }],
  ['failed', 'a member', { memberStatus: [{ state: 'Running' }, { state: 'Unreachable' }] }],
  ['failed', 'a service that is turned off', having(is('Ready', 'False', 'ServiceDisabled'))],
  ['failed', 'stopped with an error', { state: 'STOPPED', error: 'crashed' }],
  ['progressing', 'not ready', { ready: false }],
  ['progressing', 'a nested state with a time', { health: { status: 'Progressing', lastTransitionTime: ago(9) } }],
  ['unknown', 'a cancelled run', having(is('Succeeded', 'False', 'Cancelled'))],
  ['unknown', 'a long run', having(is('Succeeded', 'Unknown', 'Running'))],
  [
    'unknown',
    'an old failed operation',
    { health: { status: 'Healthy' }, sync: { status: 'Synced' }, operationState: { phase: 'Failed' } },
  ],
  ['progressing', 'Ready is Unknown', having(is('Ready', 'Unknown'))],
  ['progressing', 'a reason for work', having(is('Ready', 'False', 'Creating'))],
  [
    'progressing',
    'unavailable during a rollout',
    having(is('Available', 'False', 'ReplicasUnavailable'), is('Progressing', 'True')),
  ],
  ['progressing', 'a first phase', { phase: 'Pending' }],
  ['paused', 'suspended with a failure', having(is('Ready', 'False', 'BuildFailed')), { suspend: true }],
  ['paused', 'no replicas', having(is('Available', 'False')), { replicas: 0 }],
  ['paused', 'a reason for a pause', having(is('Synced', 'False', 'ReconcilePaused'))],
  [
    'healthy',
    'a negated failure',
    having(is('Ready', 'True'), is('NoErrors', 'True'), is('Degraded', 'False', 'NotDegraded')),
  ],
  ['healthy', 'a failover', having(is('Ready', 'True'), is('FailoverEnabled', 'True'))],
  ['healthy', 'an optional part', having(is('Ready', 'True'), is('BackupReady', 'False', 'NotConfigured'))],
  ['healthy', 'a failure that is over', having(condition('Failed', 'True', 900), condition('Ready', 'True', 60))],
  ['healthy', 'a history of conditions', having(condition('Ready', 'False', 900), condition('Ready', 'True', 60))],
  ['healthy', 'an earlier run', { phase: 'Running', lastRun: { phase: 'Failed' }, error: 'an old one' }],
  [
    'healthy',
    'a parent that the spec has dropped',
    {
      parents: [1, 2].map((observedGeneration) =>
        having(is('Accepted', observedGeneration > 1 ? 'True' : 'False', '', { observedGeneration })),
      ),
    },
  ],
  ['unknown', 'only numbers', { count: 3 }],
  ['unknown', 'fields of odd types', { conditions: [null, 3, { type: 4 }], phase: 7, error: [] }],
  ['unknown', 'a status that is a text', 'fine'],
])('%s: %s', (state, _, status, spec = {}) => {
  expect(healthOf({ metadata: { name: 'a', uid: 'a' }, status, spec } as any).state).toBe(state);
});

const failing = (message: string, age = 600) => having(condition('Ready', 'False', age, { reason: 'Failed', message }));

test('a failure is quoted with its credentials masked, and equal failures are one cause', () => {
  const objects = ['left', 'right'].map((name) =>
    widget(name, failing(`${name} cannot reach postgres://app:hunter2@db`)),
  );
  const { report, text } = scanOf([
    ...objects,
    widget('other', { state: 'Error: mysql://app:hunter2@db', lastTransitionTime: ago(600) }),
  ]);
  expect(report.causes.map(({ code, affected, since }) => [code, affected.length, since])).toEqual([
    ['resource-failed', 2, '2026-01-01T11:50:00Z'],
    ['resource-failed', 1, '2026-01-01T11:50:00Z'],
  ]);
  expect([text.includes('postgres://app:***@db'), JSON.stringify(report).includes('hunter2')]).toEqual([true, false]);
});

test.each([
  [60, []],
  [1200, ['resource-stalled a']],
])('work that has been in progress for %i seconds gives %j', (age, found) => {
  const status = having(condition('Ready', 'False', age, { reason: 'Provisioning' }));
  expect(scanOf([widget('a', status)], {}, {}, { stuckAfter: 0 }).found).toEqual(found);
});

test('a failed run is not reported after a later run of the same series has succeeded', () => {
  const run = (name: string, phase: string, age: number) =>
    widget(
      name,
      { phase, finishedAt: ago(age) },
      { metadata: { generateName: 'nightly-', creationTimestamp: ago(age) } },
    );
  expect(
    scanOf([
      run('a', 'Failed', 900),
      run('b', 'Succeeded', 600),
      run('c', 'Failed', 300),
    ]).report.causes[0].affected.map(({ name }) => name),
  ).toEqual(['c']);
});

describe('a resource that no controller has picked up', () => {
  const definition = (subresources?: object) => {
    const made: any = crd('Widget', 'acme.example');
    made.spec.versions[0].subresources = subresources;
    return made;
  };
  const operator = (replicas: number) => [
    namespace('acme'),
    account('acme', 'acme-operator'),
    clusterRole('acme-operator', ['acme.example'], ['widgets', 'widgets/status']),
    binding('acme-operator', 'acme-operator', 'acme:acme-operator'),
    {
      ...deployment('acme', 'acme-operator', replicas, { serviceAccountName: 'acme-operator' }),
      status: { readyReplicas: replicas },
    },
  ];
  const verdicts = (...objects: any[]) =>
    scanOf([widget('new'), ...objects], { only: ['custom'] }, { allowed: ['acme:acme-operator'] }).report.causes.map(
      ({ code, verdict }) => `${code} ${verdict}`,
    );
  const done = widget('done', having(is('Ready', 'True')));

  test.each<[string, any[], string[]]>([
    ['has no controller', [definition({ status: {} })], ['resource-not-reconciled gone']],
    ['has a stopped controller', [definition({ status: {} }), ...operator(0)], ['resource-not-reconciled stopped']],
    [
      'is left out by a running controller',
      [definition({ status: {} }), done, ...operator(1)],
      ['resource-not-reconciled working'],
    ],
    ['is of a type that never gets a status', [definition({ status: {} }), ...operator(1)], []],
    ['is only configuration', [definition()], []],
  ])('%s', (_, objects, expected) => expect(verdicts(...objects)).toEqual(expected));

  test('a change that is not observed is reported', () => {
    const behind = widget(
      'a',
      { ...having(is('Ready', 'True')), observedGeneration: 1 },
      { metadata: { generation: 2 } },
    );
    expect(named([behind], 'widget/a')).toMatchObject({
      found: ['resource-not-reconciled a'],
      text: expect.stringContaining('generation 2'),
    });
  });
});

describe('the root cause below a resource', () => {
  const broken = (metadata = {}) => {
    const [workload, ...rest]: any[] = app('web', [[on('a'), crashing(1)]]);
    return [node('a'), { ...workload, metadata: { ...workload.metadata, ...metadata } }, ...rest];
  };
  const flux = (spec = {}) =>
    old('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps', {
      spec,
      status: {
        ...failing('health check failed'),
        inventory: {
          entries: [
            { id: 'team_web_apps_Deployment', v: 'v1' },
            { id: '_team__Namespace', v: 'v1' },
          ],
        },
      },
    });
  const argo = (server: string) =>
    old('argoproj.io/v1alpha1', 'Application', 'apps', {
      spec: { destination: { server } },
      status: {
        health: { status: 'Progressing' },
        resources: [{ group: 'apps', kind: 'Deployment', namespace: 'team', name: 'web' }],
      },
    });
  const chainOf = ({ report }: any) =>
    report.causes.find(({ code }: any) => code === 'crash-loop')?.chain.map(({ kind }: any) => kind);

  test('is found through an inventory, by name and in the scan', () => {
    expect(chainOf(named([flux(), ...broken()], 'kustomization/apps'))).toEqual(['Kustomization', 'Deployment']);
    const scan = scanOf([flux(), ...broken()]);
    expect([scan.found, chainOf(scan)]).toEqual([
      ['crash-loop web', 'resource-failed apps'],
      ['Kustomization', 'Deployment'],
    ]);
  });

  test('is found although the resource itself reports no failure', () => {
    expect(named([argo('https://kubernetes.default.svc'), ...broken()], 'application/apps').found).toEqual([
      'crash-loop web',
    ]);
  });

  test('is not a namesake of what it manages in another cluster', () => {
    expect(named([argo('https://other.example'), ...broken()], 'application/apps').found).toEqual([]);
    expect(named([flux({ kubeConfig: { secretRef: {} } }), ...broken()], 'kustomization/apps').found).toEqual([
      'resource-failed apps',
    ]);
  });

  test('is found through an owner reference', () => {
    const ownerReferences = [
      { apiVersion: 'acme.example/v1', kind: 'Widget', name: 'a', uid: 'Widget:team:a', controller: true },
    ];
    expect(chainOf(named([widget('a', failing('not ready')), ...broken({ ownerReferences })], 'widget/a'))).toEqual([
      'Widget',
      'Deployment',
    ]);
  });

  test('is found through a reference in the spec', () => {
    const source = old('source.toolkit.fluxcd.io/v1', 'GitRepository', 'repo', {
      status: failing('authentication required'),
    });
    const { found } = named(
      [flux({ sourceRef: { kind: 'GitRepository', name: 'repo' } }), source],
      'kustomization/apps',
    );
    expect(found).toEqual(['resource-failed apps', 'resource-failed repo']);
  });
});

test('hundreds of failures with different messages make a limited number of causes', () => {
  const letters = (index: number) => String(index).replace(/\d/g, (digit) => 'abcdefghij'[Number(digit)]!);
  const widgets = Array.from({ length: 200 }, (_, index) => widget(`w${index}`, failing(`no disk ${letters(index)}`)));
  const { causes } = scanOf(widgets, { only: ['custom'] }).report;
  expect([causes.length, causes.flatMap(({ affected }) => affected).length]).toEqual([21, 200]);
});
