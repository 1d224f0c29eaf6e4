import { describe, expect, test } from '@jest/globals';
import { crd, namespace, object, webhook } from '../harness/objects.ts';
import { diagnoseCleanup, runningController } from './cleanup-world.ts';
import { runFixture } from './fixture.ts';
import { ago, NOW } from './snapshot.ts';

const [HOUR, DAY] = [3600, 86_400];
const error = (text: string, name = 'held') =>
  JSON.stringify({ level: 'error', msg: 'Reconciler error', namespace: 'team', name, error: text });
const repeated = (text: string, name?: string) => [9, 5, 1].map((age) => [age, error(text, name)]);
const warning = (message: string) =>
  object('v1', 'Event', 'team', 'e', [], {
    type: 'Warning',
    reason: 'Failed',
    message,
    involvedObject: { uid: 'held' },
    lastTimestamp: ago(5),
  });
const failedCondition = (message: string) => ({ conditions: [{ type: 'DeletionError', message }] });
const justWrote = (fingerprint: string) => ({
  progress: { '/apis/acme.example/v1/namespaces/team/buckets/held': { fingerprint, at: NOW } },
});

test.each<[string, string, any, string?]>([
  ['nothing is wrong', 'controller-working waiting', {}],
  ['an error that is logged again and again', 'controller-failing blocked', { log: repeated('3 open sessions') }],
  ['one error, a moment ago', 'controller-failing waiting', { log: [[2, error('timeout')]] }],
  ['one error, and nothing after it', 'controller-failing blocked', { age: 200, log: [[190, error('access denied')]] }],
  [
    'an error that only asks for another attempt',
    'controller-failing waiting',
    { log: repeated('waiting for the disk to detach') },
  ],
  [
    'an error from which it has recovered',
    'controller-failing waiting',
    {
      log: [
        [50, error('x')],
        [45, error('x')],
        [2, 'level=info msg=detached object=team/held'],
      ],
    },
  ],
  ['the error of another object', 'controller-working waiting', { log: repeated('x', 'other') }],
  [
    'an error from before the deletion',
    'controller-working waiting',
    {
      log: [
        [90, error('x')],
        [80, error('x')],
      ],
    },
  ],
  ['logs that are turned off', 'controller-working waiting', { log: repeated('x'), context: { skipsLogs: true } }],
  ['a log that cannot be read', 'controller-working waiting', { world: { logs: {} } }, 'log could not be read'],
  [
    'an error, in a run that has just seen progress',
    'controller-failing waiting',
    { log: repeated('x'), context: justWrote('') },
  ],
  [
    'a condition without a status',
    'controller-failing waiting',
    { status: failedCondition('quota') },
    'DeletionError: quota',
  ],
  ['a Warning event', 'controller-failing waiting', { objects: [warning('disk is busy')] }, 'Failed: disk is busy'],
  [
    'an error that has lasted',
    'controller-failing blocked',
    { status: failedCondition('quota'), age: HOUR },
    'still fails after 1h',
  ],
  [
    'a condition, with the controller out of sight',
    'controller-unknown blocked',
    { controller: [], finalizer: 'networking.gke.io/neg-finalizer', status: failedCondition('in use') },
    'DeletionError: in use',
  ],
  ['a dependency that is still being deleted', 'controller-failing waiting', { log: repeated('DependencyViolation') }],
  [
    'an old error, followed by progress',
    'controller-failing waiting',
    {
      age: 700,
      log: [
        [690, error('x')],
        [5, 'INFO deleting team/held, 90%'],
      ],
    },
  ],
  [
    'an error from long before the deletion',
    'controller-failing waiting',
    {
      age: 700,
      status: {
        conditions: [{ type: 'Backup', status: 'False', reason: 'BackupFailed', lastTransitionTime: ago(DAY) }],
      },
    },
  ],
  [
    'a reason that denies errors',
    'controller-working waiting',
    { age: 700, status: { conditions: [{ type: 'Degraded', status: 'False', reason: 'NoErrors' }] } },
  ],
  [
    'an error whose reason starts with No',
    'controller-failing waiting',
    { status: { conditions: [{ type: 'Ready', status: 'False', reason: 'NoCredentialsError' }] } },
  ],
  [
    'an old error, and a controller that this run has started',
    'controller-failing waiting',
    { age: DAY, status: failedCondition('quota'), options: { cleanup: 'run' } },
  ],
  [
    'a lost Secret, and a controller that this run has started',
    'controller-working waiting',
    { age: DAY, spec: { secretName: 'login' }, options: { cleanup: 'run' } },
  ],
  [
    'a lost Secret, and a controller that is still busy',
    'controller-working waiting',
    { age: 2 * HOUR, spec: { secretName: 'login' }, log: [[9, 'INFO draining team/held']] },
  ],
  ['half an hour of silence', 'controller-working waiting', { age: HOUR / 2 }],
  ['nine days of silence', 'controller-stalled blocked', { age: 9 * DAY }, 'done nothing about this deletion for 9d'],
  [
    'two hours, with a recent write',
    'controller-working waiting',
    { age: 2 * HOUR, metadata: { managedFields: [{ manager: 'manager', time: ago(60) }] } },
  ],
  [
    'two hours, with a recent log line',
    'controller-working waiting',
    { age: 2 * HOUR, log: [[9, 'INFO draining team/held']] },
  ],
  [
    'nine days of recent writes',
    'controller-stalled blocked',
    { age: 9 * DAY, metadata: { managedFields: [{ manager: 'manager', time: ago(60) }] } },
    'not finished its cleanup in 9d',
  ],
  [
    'an old deletion, and a controller that this run has started',
    'controller-working waiting',
    { age: 9 * DAY, options: { cleanup: 'run' } },
  ],
  [
    'a lost Secret alone',
    'controller-working waiting',
    { spec: { auth: { secretRef: { name: 'login' } } } },
    'spec.auth.secretRef of bucket/held in team names secret/login',
  ],
  [
    'a lost Secret that the error names',
    'controller-failing blocked',
    { spec: { credentialsSecretName: 'login' }, log: [[1, error('secrets "login" not found')]] },
    'needs secret/login',
  ],
  [
    'a lost class, after hours',
    'controller-stalled blocked',
    {
      age: 2 * HOUR,
      spec: { bucketClassName: 'gold' },
      objects: [object('acme.example/v1', 'BucketClass', undefined, 'silver')],
    },
    'bucketclass/gold',
  ],
  [
    'something in the spec that a condition cannot find',
    'controller-failing blocked',
    { spec: { tenant: 'blue' }, status: failedCondition('tenant "blue" not found') },
    'Create tenant',
  ],
  [
    'an object that still refers to it',
    'controller-working waiting',
    {
      age: 600,
      objects: [object('acme.example/v1', 'Export', 'team', 'nightly', [], { spec: { bucketRef: { name: 'held' } } })],
    },
    'still used by export/nightly',
  ],
  [
    'a pause',
    'controller-failing blocked',
    { metadata: { annotations: { 'crossplane.io/paused': 'true' } } },
    'is paused',
  ],
])('%s: %s', (_title, expected, changes, quoted = 'is running') => {
  const { result, text, report } = diagnoseCleanup(changes);
  expect([result, report.steps.filter(({ request }) => request)]).toEqual([expected, []]);
  expect(text).toContain(quoted);
});

test('a stalled controller is not called working, and the way out is a command', () => {
  const { cause } = diagnoseCleanup({ age: 9 * DAY });
  expect([cause.verdict, cause.advice.at(-1)]).toEqual(['unknown', expect.stringMatching(/held -n team --force$/)]);
  expect(diagnoseCleanup({ age: 9 * DAY, options: { force: true } }).report.steps[0].risk).toBe('forced');
});

test('a report has log lines only on request, and never a credential', () => {
  const changes = {
    log: repeated('open mysql://root:hunter2@db failed'),
    status: failedCondition('login with password=hunter2'),
  };
  expect(diagnoseCleanup(changes).text).not.toMatch(/mysql|hunter2/);
  const { cause, text } = diagnoseCleanup({ ...changes, withLogs: true });
  expect(cause.logs).toEqual([expect.stringContaining('open mysql://root:***@db failed')]);
  expect(text).not.toContain('hunter2');
});

test('a Secret that the controller only writes is not called lost', () => {
  expect(
    diagnoseCleanup({ spec: { writeConnectionSecretToRef: { name: 'out' }, target: { secretName: 'out' } } }).text,
  ).not.toContain('secret/out');
});

describe('what the catalogue knows', () => {
  const balancer = {
    apiVersion: 'v1',
    kind: 'Service',
    finalizer: 'service.k8s.aws/resources',
    controller: runningController('aws-load-balancer-controller'),
  };
  const attributes = (value: string) => ({
    annotations: { 'service.beta.kubernetes.io/aws-load-balancer-attributes': value },
  });
  const ray = { finalizer: 'ray.io/gcs-ft-redis-cleanup-finalizer', controller: runningController('kuberay-operator') };
  const release = {
    kind: 'HelmRelease',
    finalizer: 'finalizers.fluxcd.io',
    controller: runningController('helm-controller'),
    spec: { serviceAccountName: 'deployer' },
  };
  const application = {
    apiVersion: 'argoproj.io/v1',
    kind: 'Application',
    finalizer: 'resources-finalizer.argocd.argoproj.io',
    controller: runningController('argocd-application-controller'),
    spec: { project: 'blue' },
  };
  const GATEWAYS = 'gateway.networking.k8s.io/v1';
  const gatewayClass = (gateway: object) => ({
    apiVersion: GATEWAYS,
    kind: 'GatewayClass',
    home: '',
    finalizer: 'gateway-exists-finalizer.gateway.networking.k8s.io',
    spec: { controllerName: 'acme.example/gateways' },
    controller: runningController('acme-operator', undefined, 'gateway.networking.k8s.io'),
    objects: [object(GATEWAYS, 'Gateway', 'team', 'front', [], { spec: { gatewayClassName: 'held' }, ...gateway })],
  });

  test.each<[string, string, any, string?]>([
    [
      'a protecting annotation',
      'controller-failing blocked',
      { ...balancer, metadata: attributes('a=b,deletion_protection.enabled=true') },
      'the controller deletes the load balancer',
    ],
    [
      'the same annotation, turned off',
      'controller-working waiting',
      { ...balancer, metadata: attributes('deletion_protection.enabled=false') },
    ],
    [
      'a cleanup Job in a Terminating namespace',
      'controller-failing blocked',
      { ...ray, isTerminating: true },
      'remain in Redis',
    ],
    ['a cleanup Job in a live namespace', 'controller-working waiting', ray],
    ['a lost service account', 'controller-failing blocked', release, 'spec.suspend'],
    [
      'a service account that exists',
      'controller-working waiting',
      { ...release, objects: [object('v1', 'ServiceAccount', 'team', 'deployer')] },
    ],
    [
      'a service account that cannot be read',
      'controller-working waiting',
      { ...release, world: { failing: { serviceaccounts: { code: 403, message: 'no' } } } },
    ],
    ['a project whose type is gone too', 'controller-failing blocked', application, 'appproject/blue'],
    [
      "a project in the controller's namespace",
      'controller-working waiting',
      { ...application, objects: [object('argoproj.io/v1', 'AppProject', 'ops', 'blue')] },
    ],
    ['a class that is in use', 'blocker-not-deleted blocked', gatewayClass({}), 'gateway/front in team'],
    [
      'a class whose user is being deleted',
      'controller-working waiting',
      gatewayClass({ metadata: { deletionTimestamp: ago(1) } }),
    ],
  ])('%s: %s', (_title, expected, changes, quoted = 'is running') => {
    const { result, text } = diagnoseCleanup(changes);
    expect([result, text]).toEqual([expected, expect.stringContaining(quoted)]);
  });

  test('a forced step says what a running controller then does', () => {
    const { report } = diagnoseCleanup({
      finalizer: 'karpenter.sh/termination',
      controller: runningController('karpenter'),
      options: { force: true },
    });
    expect(report.steps[0].consequence).toContain('terminates the machine');
  });

  test('an object that owns a CRD with instances is released only with --force', () => {
    const owned = crd('Widget', 'w.example');
    owned.metadata.ownerReferences = [
      { apiVersion: 'acme.example/v1', kind: 'ClusterDefinition', name: 'held', uid: 'held' },
    ];
    const definition = { kind: 'ClusterDefinition', home: '', controller: [] };
    const instance = object('w.example/v1', 'Widget', 'elsewhere', 'theirs');
    const empty = diagnoseCleanup({ ...definition, objects: [{ ...owned, status: {} }] });
    expect([diagnoseCleanup(definition).result, empty.result]).toEqual(Array(2).fill('controller-gone fixable'));
    expect(diagnoseCleanup({ ...definition, objects: [owned, instance] })).toMatchObject({
      result: 'controller-gone blocked',
      text: expect.stringContaining('widgets.w.example'),
    });
  });
});

describe('admission', () => {
  const denying = (impersonation?: string, age = 5) => ({
    age,
    objects: [webhook('guard', { url: 'https://127.0.0.1:1' }, 'buckets', [], { apiGroup: 'acme.example' })],
    world: {
      impersonation,
      refusals: {
        buckets: { code: 400, message: 'admission webhook "guard.example.com" denied the request: no class' },
      },
    },
  });

  test("a denial of the controller's update is quoted, and ends the wait", () => {
    const { result, text } = diagnoseCleanup(denying());
    expect([result, text]).toEqual(['controller-failing blocked', expect.stringContaining('no class')]);
    expect(text).not.toContain('--force');
  });

  test('a denial that applies only to our own user is not a cause', () => {
    expect(diagnoseCleanup(denying('allowed', 600))).toMatchObject({
      result: 'controller-working waiting',
      text: expect.not.stringContaining('no class'),
    });
  });

  test('a denial that cannot be checked as the controller ends the wait only later', () => {
    expect(diagnoseCleanup(denying('forbidden'))).toMatchObject({
      result: 'controller-working waiting',
      text: expect.stringContaining('as your own user'),
    });
    expect(diagnoseCleanup(denying('forbidden', 600)).cause.summary).toContain('may deny');
  });
});

describe('a grant', () => {
  const provisioner = (version: string) => ({
    finalizer: 'external-provisioner.volume.kubernetes.io/finalizer',
    controller: runningController('share', `sig-storage/csi-provisioner:${version}`),
    world: { deniedVerbs: ['patch'] },
  });

  test('names only the verb that the controller lacks', () => {
    const { result, cause } = diagnoseCleanup(provisioner('v5.1.0'));
    expect([result, cause.advice.join().match(/--verb=\S+|--serviceaccount=[\w:]+/g)]).toEqual([
      'controller-no-rights blocked',
      ['--verb=patch', '--serviceaccount=ops:share'],
    ]);
  });

  test('is not advised for a version that does not need the verb', () => {
    expect(diagnoseCleanup(provisioner('v4.0.1')).result).toBe('controller-working waiting');
  });

  test('is not advised for a workload that is only a candidate', () => {
    const [namesake] = runningController('acme-order-manager');
    expect(diagnoseCleanup({ controller: [namesake], world: { allowed: [] } })).toMatchObject({
      result: 'controller-unknown blocked',
      text: expect.not.stringContaining('clusterrole'),
    });
  });

  test.each([
    ['acme-operator', ['delete'], true],
    ['acme-operator', [], false],
    ['someone-else', ['delete'], false],
  ])('follows a logged error about %s, if it is still true (%j)', (name, deniedVerbs, isAdvised) => {
    const log = [
      [
        1,
        error(
          `User "system:serviceaccount:ops:${name}" cannot delete resource "jobs" in API group "batch" in the namespace "team"`,
        ),
      ],
    ];
    const { text } = diagnoseCleanup({ log, world: { deniedVerbs } });
    expect(text.includes('create role finish-delete-jobs --verb=delete --resource=jobs.batch -n team')).toBe(isAdvised);
  });
});

test.each([
  ['v1.31.4', true],
  ['v1.32.0', false],
])('on %s, a dead conversion webhook elsewhere explains a foreground deletion: %s', (version, isBlamed) => {
  const owner = object('apps/v1', 'Deployment', 'team', 'web', ['foregroundDeletion'], {
    metadata: { uid: 'web', deletionTimestamp: ago(60) },
  });
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid: 'web', blockOwnerDeletion: true },
  ];
  const objects = [
    namespace('team'),
    owner,
    object('apps/v1', 'ReplicaSet', 'team', 'web-1', [], { metadata: { ownerReferences } }),
    crd('Gizmo', 'g.example'),
    object('g.example/v1', 'Gizmo', 'far', 'one'),
  ];
  const fail = ({ path }: any) =>
    path === '/apis/g.example/v1/gizmos'
      ? { code: 500, message: 'conversion webhook for g.example/v1 failed' }
      : undefined;
  const { report } = runFixture({
    world: { objects, version, fail },
    selection: { of: 'objects', namespace: 'team', objects: [{ type: 'deployment', name: 'web' }] },
    options: { force: true },
  });
  expect(report.causes.some(({ subject }) => subject.name === 'gizmos.g.example')).toBe(isBlamed);
  expect(report.steps.filter(({ request }) => request)).toEqual([]);
});
