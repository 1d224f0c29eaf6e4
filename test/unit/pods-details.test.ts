// The last step to a pod's cause: its log, its probes and hooks, and the features of newer Kubernetes releases.
import { describe, expect, test } from '@jest/globals';
import { isSelected, untoleratedTaints } from '../../src/k8s/placement.ts';
import { isReady } from '../../src/k8s/readiness.ts';
import { parseMessage } from '../../src/snapshot/log-lines.ts';
import { tellingLines } from '../../src/workloads/logs.ts';
import { statusWord } from '../../src/workloads/pod-status.ts';
import { podSpec } from '../harness/objects.ts';
import { clusterWide, named, old, scanOf } from './live-world.ts';
import { CREATING } from './pods-fixtures.ts';
import { app, condition, crashing, event, node, on, podWith, READY, refused, waiting } from './pods-world.ts';
import { ago } from './snapshot.ts';

const noise = Array.from({ length: 200 }, (_, index) => `served request ${index}`);

test.each([
  ['an error after much else', [...noise, 'FATAL: no config', 'bye'], ['FATAL: no config', 'bye']],
  ['no error', ['one', 'two'], ['one', 'two']],
  ['a retry loop', ['waiting for db, try 1', 'waiting for db, try 2'], ['waiting for db, try 2']],
  [
    'a Python trace',
    ['Traceback (most recent call last):', '  File "a.py", line 1, in x', "KeyError: 'URL'"],
    ["KeyError: 'URL'"],
  ],
  [
    'a Go panic',
    ['panic: nil map', '', 'goroutine 1 [running]:', 'main.main()', '\t/src/main.go:9 +0x1d'],
    ['panic: nil map'],
  ],
  [
    'a Java trace',
    ['IllegalStateException: no pool', ...noise.map(() => '\tat a.B.c(B.java:1)'), 'Caused by: no driver'],
    ['IllegalStateException: no pool', 'Caused by: no driver'],
  ],
  [
    'an address before the error',
    ['target is db-1:5432', 'loading', 'ERROR cannot connect'],
    ['target is db-1:5432', 'ERROR cannot connect'],
  ],
  ['a host after the error', ['connection refused', 'host=db-1', 'bye'], ['connection refused', 'host=db-1', 'bye']],
  ['an error long before the end', ['ERROR once', ...noise], ['served request 199']],
])('the lines that are quoted from %s', (_, log, expected) => {
  expect(tellingLines(parseMessage(log.join('\n')))).toEqual(expected);
});

describe('the log of a crash', () => {
  const objects = [
    node('a'),
    ...app('web', [
      [on('a'), crashing(1)],
      [on('a'), crashing(1)],
    ]),
  ];
  const db = old('v1', 'Service', 'db', { spec: { ports: [{ port: 5432 }] } });
  const logging = (line: string, more: any[] = [], rest = {}, asked?: any[]) =>
    named([...objects, ...more], 'deployment/web', {}, { logs: { 'web-0': [[60, line]] }, asked }, rest);

  test('is masked, and is in a report only with --logs', () => {
    const line = 'FATAL: login with password=hunter2 failed';
    const { text, report } = logging(line);
    expect([text.includes('password=*** failed'), JSON.stringify(report).includes('FATAL')]).toEqual([true, false]);
    expect(logging(line, [], { withLogs: true }).report.causes[0].logs).toEqual([
      'FATAL: login with password=*** failed',
    ]);
  });

  test('is read from the previous run of one container, and not at all with --logs=false', () => {
    const logsAsked = (context: object) => {
      const asked: any[] = [];
      logging('FATAL', [], { context }, asked);
      return asked.filter(({ ask }) => ask === 'log').map(({ pod, previous }) => [pod, previous]);
    };
    expect([logsAsked({}), logsAsked({ skipsLogs: true })]).toEqual([[['web-0', true]], []]);
  });

  test.each<[string, any[], string | undefined]>([
    ['dial tcp: lookup db on 10.96.0.10:53: no such host', [], 'but service/db in team does not exist'],
    ['cannot connect to redis://cache.shop.svc.cluster.local:6379', [], 'but service/cache in shop does not exist'],
    ['waiting for db:3306', [db], 'that Service has only port 5432'],
    ['waiting for db:5432', [db], undefined],
    ['cannot connect to https://api.example.com:443', [], undefined],
    ['cannot connect to localhost:8080', [], undefined],
    ['connect failed at main.go:42', [], undefined],
    [
      'pods is forbidden: User "system:serviceaccount:team:web" cannot list resource "pods" in API group "" in the namespace "team"',
      [],
      'serviceaccount/web in team may not list pods in team',
    ],
  ])('"%s" is checked against the cluster', (line, more, clue) => {
    const clues = logging(line, more).report.causes[0].evidence.filter((each) => /\bthe log\b/i.test(each));
    expect(clues).toEqual(clue ? [expect.stringContaining(clue)] : []);
  });
});

const inMain = {
  involvedObject: { kind: 'Pod', name: 'web-0', uid: 'Pod:team:web-0', fieldPath: 'spec.containers{main}' },
};
const web = (status: object, container = {}, spec = {}) => [
  node('a'),
  ...app('web', [[podSpec({ nodeName: 'a', ...spec }, container), status]]),
];
const pending = (status: object, spec = {}, container = {}) => [
  node('a'),
  podWith('p', podSpec(spec, container), status),
];
const schedulerLease = old('coordination.k8s.io/v1', 'Lease', 'kube-scheduler', {
  metadata: { namespace: 'kube-system' },
  spec: { renewTime: ago(1) },
});
const notReady = {
  phase: 'Running',
  containerStatuses: [{ name: 'main', restartCount: 0, started: true, state: { running: { startedAt: ago(900) } } }],
};
const finished = (name: string, exitCode = 0, reason = 'Completed') => ({
  name,
  restartCount: 0,
  state: { terminated: { exitCode, reason } },
});
const running = { name: 'main', restartCount: 0, ready: true, state: { running: {} } };

test.each<[string, any[], string, string]>([
  [
    'a probe on another port',
    web(notReady, { ports: [{ containerPort: 80 }], readinessProbe: { tcpSocket: { port: 8080 } } }),
    'probe-failing',
    'port 8080, but the container declares only port 80',
  ],
  [
    'a hook that hangs',
    [
      ...web(CREATING, { lifecycle: { postStart: { exec: { command: ['wait', '--token', 'abc123'] } } } }),
      event('web-0', 'Started', '', 300, inMain),
    ],
    'post-start-hook',
    'The hook runs: wait --token ***',
  ],
  [
    'a volume that waits for a detach',
    [
      ...web(CREATING),
      event('web-0', 'FailedAttachVolume', 'Waiting for detach for volume "v" Volume is already used'),
    ],
    'volume-multi-attach',
    'the application is down',
  ],
  [
    'a wrong tag with two logins',
    web(waiting('ErrImagePull', '[failed to resolve: x: not found, failed to resolve: 401 Unauthorized]')),
    'image-not-found',
    'was not found',
  ],
  [
    'an image volume',
    web(
      waiting('ErrImageNeverPull', 'Container image "weights:9" is not present with pull policy of Never'),
      {},
      { volumes: [{ name: 'w', image: { reference: 'weights:9' } }] },
    ),
    'image-not-found',
    'The image weights:9',
  ],
  [
    'a short image name',
    web(waiting('ImageInspectError', 'short name mode is enforcing, but image name returns ambiguous list')),
    'image-pull-failed',
    'Name the image with its registry',
  ],
  [
    'no address from Cilium',
    [
      ...web(CREATING),
      event('web-0', 'FailedCreatePodSandBox', 'plugin type="cilium-cni" failed: no IPs currently available'),
    ],
    'node-addresses-exhausted',
    'no IP address left',
  ],
  [
    "the pod's own memory limit",
    web(crashing(137, 'OOMKilled'), {}, { resources: { limits: { memory: '64Mi' } } }),
    'oom-killed',
    "The pod's memory limit is 64Mi",
  ],
  [
    "the pod's own request",
    pending(refused('1 Insufficient cpu'), { resources: { requests: { cpu: '64' } } }),
    'insufficient-resources',
    'more cpu than any node has',
  ],
  [
    'a container that is never restarted',
    web(
      { phase: 'Running', containerStatuses: [running, finished('once')] },
      {},
      { restartPolicy: 'Always', containers: [{ name: 'main' }, { name: 'once', restartPolicy: 'Never' }] },
    ),
    'container-finished',
    'Container once',
  ],
  [
    'a missing device claim',
    [
      ...pending({ phase: 'Pending' }, { resourceClaims: [{ name: 'gpu', resourceClaimName: 'absent' }] }),
      schedulerLease,
    ],
    'device-claim-missing',
    'resourceclaim/absent',
  ],
  [
    'a silent scheduler that runs',
    [...pending({ phase: 'Pending' }), schedulerLease],
    'pod-not-starting',
    'The scheduler is running',
  ],
  [
    'a device from a class',
    [
      ...pending(
        refused('1 Insufficient cpu. still not schedulable,'),
        {},
        { resources: { requests: { cpu: '3', 'acme.example/gpu': '1' } } },
      ),
      clusterWide('resource.k8s.io/v1', 'DeviceClass', 'gpu', { spec: { extendedResourceName: 'acme.example/gpu' } }),
    ],
    'insufficient-resources',
    'No node has enough free cpu for',
  ],
  [
    'a preemption in progress',
    [
      ...pending({ ...refused('1 Insufficient cpu'), nominatedNodeName: 'a' }),
      podWith('victim', on('a'), READY, { deletionTimestamp: ago(-20), deletionGracePeriodSeconds: 30 }),
    ],
    'pod-starting',
    'waits there for pod/victim',
  ],
])('%s', (_, objects, code, text) => {
  const { report, text: shown } = scanOf(objects, { only: ['pods'] });
  expect([report.causes.map((cause) => cause.code), shown]).toEqual([[code], expect.stringContaining(text)]);
});

test('an empty node selector term matches no node', () => {
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{}] } } };
  expect(isSelected({ spec: { affinity } } as any, node('a') as any)).toBe(false);
});

test.each([
  ['Gt', '900', 0],
  ['Gt', '950', 1],
  ['Lt', '999', 0],
])('a toleration with %s %s leaves %i taints of 950', (operator, value, left) => {
  const tainted = node('a', [], { spec: { taints: [{ key: 'sla', value: '950', effect: 'NoSchedule' }] } });
  expect(
    untoleratedTaints({ spec: { tolerations: [{ key: 'sla', operator, value }] } } as any, tainted as any),
  ).toHaveLength(left);
});

test('a Deployment that is past its deadline is not ready, although its old pods are', () => {
  const conditions = [condition('Progressing', 'False', 60, { reason: 'ProgressDeadlineExceeded' })];
  expect(
    isReady('Deployment', {
      metadata: {},
      spec: { replicas: 3 },
      status: { replicas: 3, readyReplicas: 3, conditions },
    } as any),
  ).toBe(false);
});

test.each<[string, object, object?]>([
  ['Init:1/2', { initContainerStatuses: [finished('a'), { name: 'b', state: { running: {} } }] }],
  ['Init:ExitCode:3', { initContainerStatuses: [finished('a', 3, '')] }],
  [
    'Init:CrashLoopBackOff',
    { initContainerStatuses: [{ name: 'a', state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
  ],
  ['NotReady', { phase: 'Running', containerStatuses: [finished('work'), running] }],
  ['Running', notReady],
  ['Evicted', { phase: 'Failed', reason: 'Evicted' }],
  ['Terminating', READY, { deletionTimestamp: ago(1) }],
])('the status %s', (word, status, metadata = {}) => {
  expect(statusWord(podWith('p', { initContainers: [{ name: 'a' }, { name: 'b' }] }, status, metadata))).toBe(word);
});

test("a log that names a Service leads to a dnsPolicy that bypasses the cluster's DNS", () => {
  const objects = [...web(crashing(1), {}, { dnsPolicy: 'Default' }), old('v1', 'Service', 'db', { spec: {} })];
  const { text } = named(objects, 'deployment/web', {}, { logs: { 'web-0': [[60, "wget: bad address 'db'"]] } });
  expect(text).toContain('which exists. With dnsPolicy Default');
});
