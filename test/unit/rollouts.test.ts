import { describe, expect, test } from '@jest/globals';
import { simulate } from '../../src/plan/simulate.ts';
import { writeDiff } from '../../src/render/diff.ts';
import { Page } from '../../src/render/page.ts';
import { podSpec } from '../harness/objects.ts';
import { named, old, scanOf } from './live-world.ts';
import { condition, crashing, node, on, ownedBy, podWith, READY, refused } from './pods-world.ts';
import { ago } from './snapshot.ts';

const PASSWORD = 'hunter2-do-not-print';
const template = (revision: number, spec = {}, container = {}) => ({
  metadata: { labels: { app: 'web' } },
  spec: podSpec(spec, { image: `web:${revision}`, env: [{ name: 'DB_PASSWORD', value: PASSWORD }], ...container }),
});

/** A Deployment of one replica with a revision for each status. A revision without a status has no pod. */
function rollout(statuses: any[], { spec = {}, metadata = {}, status = {}, podFields = {}, container = {} }: any = {}) {
  const annotations = (revision: number) => ({ 'deployment.kubernetes.io/revision': `${revision}` });
  const counts = {
    replicas: statuses.filter(Boolean).length,
    readyReplicas: statuses.filter((each) => each === READY).length,
    updatedReplicas: 1,
  };
  return [
    node('a'),
    old('apps/v1', 'Deployment', 'web', {
      metadata: { ...metadata, annotations: { ...annotations(statuses.length), ...metadata.annotations } },
      spec: { replicas: 1, template: template(statuses.length, podFields, container), ...spec },
      status: { ...counts, ...status },
    }),
    ...statuses.flatMap((each, index) => {
      const [name, own] = [`web-${index + 1}`, template(index + 1, podFields, container)];
      const labels = { ...own.metadata.labels, 'pod-template-hash': name };
      const set = old('apps/v1', 'ReplicaSet', name, {
        metadata: { ...ownedBy('Deployment', 'web'), annotations: annotations(index + 1) },
        spec: { replicas: each ? 1 : 0, template: { ...own, metadata: { labels } } },
      });
      const placed = each?.phase === 'Pending' ? own.spec : on('a', own.spec);
      return each ? [set, podWith(`${name}-x`, placed, each, { labels, ...ownedBy('ReplicaSet', name) })] : [set];
    }),
  ];
}

const ROLLBACK = { fix: 'rollback' };
const imageSent = ({ writes }: any) => writes.map(({ change }: any) => change.fields[0].to.spec.containers[0].image);

describe('a rollout whose new pod crashes', () => {
  const objects = rollout([READY, crashing(1)]);

  test('says what serves and what has changed, and plans nothing by itself', () => {
    expect(named(objects, 'deployment/web')).toMatchObject({
      found: ['crash-loop web'],
      fixes: ['rollback safe'],
      writes: [],
      text: expect.stringMatching(
        /CrashLoopBackOff.*Revision 1 .* still serves.*image of main \(from web:1 to web:2\)/,
      ),
    });
  });

  test('is found through its ReplicaSet too', () => {
    expect([1, 2].map((revision) => named(objects, `replicaset/web-${revision}`).found)).toEqual([
      [],
      ['crash-loop web'],
    ]);
  });

  test('is rolled back without the hash label, and the report has no password', () => {
    const { writes, report } = named(objects, 'deployment/web', ROLLBACK);
    expect((writes[0].change as any).fields[0].to).toEqual(template(1));
    expect(JSON.stringify(report)).not.toContain(PASSWORD);
  });

  test('goes back to the revision that serves, past one that never did', () => {
    expect(imageSent(named(rollout([READY, undefined, crashing(1)]), 'deployment/web', ROLLBACK))).toEqual(['web:1']);
  });

  test('is not rolled back a second time in one run', () => {
    const result = named(
      rollout([undefined, undefined, crashing(1)]),
      'deployment/web',
      ROLLBACK,
      {},
      { earlier: [{ objects }] },
    );
    expect(result).toMatchObject({ found: ['crash-loop web'], writes: [] });
  });

  test.each([
    [{ labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }, /Flux's Kustomization apps .* in Git/],
    [
      { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:team/web' } },
      /Argo CD's Application shop .* in Git/,
    ],
    [{ annotations: { 'meta.helm.sh/release-name': 'shop' } }, /Helm release shop .* helm upgrade/],
    [
      { ownerReferences: [{ apiVersion: 'acme.example/v1', kind: 'Shop', name: 'a', controller: true }] },
      /shop\/a owns this Deployment/,
    ],
  ])('warns who may revert the fix: %j', (metadata, warning) => {
    expect(
      named(rollout([READY, crashing(1)], { metadata }), 'deployment/web', ROLLBACK).writes[0].consequence,
    ).toMatch(warning);
  });
});

test.each([
  ['is healthy', rollout([undefined, READY])],
  ['has no earlier revision', rollout([crashing(1)])],
  ['is paused', rollout([READY, crashing(1)], { spec: { paused: true } })],
  ['fails only in its old pod', rollout([crashing(1), READY])],
])('a Deployment that %s is not rolled back', (_, objects) => {
  expect(named(objects, 'deployment/web', ROLLBACK)).toMatchObject({
    writes: [],
    notices: expect.arrayContaining(['fix-not-planned']),
  });
});

test.each([
  [{ type: 'Recreate' }, 'The strategy Recreate removed all old pods'],
  [{ rollingUpdate: { maxUnavailable: '100%' } }, 'With maxUnavailable 100%'],
])('the strategy %j is named if nothing serves', (strategy, text) => {
  expect(named(rollout([undefined, crashing(1)], { spec: { strategy } }), 'deployment/web').text).toContain(text);
});

const antiAffinity = {
  requiredDuringSchedulingIgnoredDuringExecution: [
    { labelSelector: { matchLabels: { app: 'web' } }, topologyKey: 'zone' },
  ],
};

test.each([
  ['1 Insufficient cpu', { container: { resources: { requests: { cpu: '3' } } } }, /holds the cpu/],
  [
    "1 node(s) didn't have free ports for the requested pod ports",
    { container: { ports: [{ hostPort: 80 }] } },
    /holds the host port.*pod\/web-1-x in team holds the host port 80\/TCP/,
  ],
  [
    "1 node(s) didn't match pod anti-affinity rules",
    { podFields: { affinity: { podAntiAffinity: antiAffinity } } },
    /may not run beside the old pod/,
  ],
])('a rollout blocks itself with "%s", and the advice warns of the outage first', (reason, fields, text) => {
  const result = named(rollout([READY, refused(reason)], fields), 'deployment/web').text;
  expect(result).toMatch(text);
  expect(result).toMatch(/blocks itself.*Warning: this stops the only pod first.*"maxSurge":0/);
});

test('a rollout does not block itself if the new pod would not fit without the old one either', () => {
  const other = podWith('other', on('a', podSpec({}, { resources: { requests: { cpu: '3500m' } } })), READY);
  const objects = rollout([READY, refused('1 Insufficient cpu')], {
    container: { resources: { requests: { cpu: '1' } } },
  });
  expect(named([...objects, other], 'deployment/web').text).not.toMatch(/blocks itself|maxSurge/);
});

const deadline = { conditions: [condition('Progressing', 'False', 600, { reason: 'ProgressDeadlineExceeded' })] };

test.each<[string, any[], string[]]>([
  [
    'paused with a change',
    rollout([READY], { spec: { paused: true, template: template(2) }, status: { updatedReplicas: 0 } }),
    ['rollout-paused web'],
  ],
  ['paused without one', rollout([READY], { spec: { paused: true } }), []],
  [
    'past its deadline with ready pods',
    rollout([READY, undefined], { status: { ...deadline, updatedReplicas: 0 } }),
    ['rollout-stalled web'],
  ],
])('the scan of a Deployment that is %s', (_, objects, found) => {
  expect([scanOf(objects).found, scanOf(objects, { only: ['pods'] }).found]).toEqual([found, []]);
});

describe('a StatefulSet', () => {
  const set = (updateStrategy: object, metadata = {}, podMetadata = {}) => [
    node('a'),
    old('apps/v1', 'StatefulSet', 'db', {
      metadata,
      spec: { replicas: 2, updateStrategy, template: template(2) },
      status: { replicas: 2, readyReplicas: 2, updateRevision: 'db-new' },
    }),
    ...[0, 1].map((ordinal) =>
      podWith(`db-${ordinal}`, on('a'), READY, {
        labels: { 'controller-revision-hash': 'db-old' },
        ...ownedBy('StatefulSet', 'db'),
        ...(ordinal === 1 && podMetadata),
      }),
    ),
  ];

  test.each<[object, string, string]>([
    [{ type: 'OnDelete' }, 'rollout-on-delete db', 'kubectl delete pod/db-1'],
    [{ rollingUpdate: { partition: 5 } }, 'rollout-partition db', '"partition":1'],
  ])('with %j keeps its old pods, unless an operator wants that', (strategy, found, text) => {
    expect(scanOf(set(strategy))).toMatchObject({ found: [found], text: expect.stringContaining(text) });
    expect(scanOf(set(strategy, ownedBy('Database', 'db'))).found).toEqual([]);
  });

  test('leads to the deletion of its pod, and writes nothing there', () => {
    const objects = set({}, {}, { deletionTimestamp: ago(900), finalizers: ['acme.example/hold'] });
    expect(named(objects, 'statefulset/db')).toMatchObject({
      found: ['rollout-stalled db', 'controller-gone db-1'],
      writes: [],
    });
    expect(scanOf(objects).found).toEqual(['controller-gone db-1']);
  });
});

test('a Deployment that was rolled back goes to the revision that it left only with --force', () => {
  const objects: any[] = rollout([undefined, crashing(1)]);
  objects[2].metadata.creationTimestamp = ago(600);
  expect(named(objects, 'deployment/web').text).not.toMatch(/--fix rollback|rollout undo/);
  expect(named(objects, 'deployment/web', ROLLBACK)).toMatchObject({
    writes: [],
    text: expect.stringContaining('already rolled back'),
  });
  expect(named(objects, 'deployment/web', { ...ROLLBACK, force: true }).writes.map(({ risk }) => risk)).toEqual([
    'forced',
  ]);
});

test('a rollback that stops the ready pods first is lossy, and says so', () => {
  const objects: any[] = rollout([undefined, crashing(1)], { spec: { strategy: { type: 'Recreate' } } });
  const serving = podWith('web-2-y', on('a'), READY, ownedBy('ReplicaSet', 'web-2'));
  const { fixes, text } = named([...objects, serving], 'deployment/web');
  expect([fixes, text]).toEqual([
    ['rollback lossy'],
    expect.stringMatching(/the application is down.*rollout undo.*the application is down.*--fix rollback/),
  ]);
});

test('the diff of a rollback shows no variable or argument, and marks those that change', () => {
  const objects: any[] = rollout([READY, crashing(1)], {
    container: { env: [{ name: 'SALT', value: PASSWORD }], args: ['-a', PASSWORD] },
  });
  objects[2].spec.template.spec = {
    ...objects[2].spec.template.spec,
    containers: [
      { name: 'main', image: 'web:1', env: [{ name: 'SALT', value: `${PASSWORD}-1` }], args: ['-a', PASSWORD] },
    ],
  };
  const page = new Page({ width: 80, colour: false });
  writeDiff(page, simulate(named(objects, 'deployment/web', ROLLBACK).writes), undefined);
  expect(page.toString()).not.toContain(PASSWORD);
  expect(page.toString().match(/\*{3} \(\w+\)/g)).toEqual(['*** (before)', '*** (after)']);
});
