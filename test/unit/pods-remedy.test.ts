import { describe, expect, test } from '@jest/globals';
import { account, object, podSpec } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import {
  CREATING,
  EVICTED,
  FORBIDDEN,
  freed,
  full,
  job,
  one,
  set,
  unpulled,
  warned,
  withNode,
} from './pods-fixtures.ts';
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
  waiting,
} from './pods-world.ts';
import { ago } from './snapshot.ts';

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
    ['not one that is pulling again', [freed('a'), ...noSpace, event('web-0', 'Pulling', 'Pulling image', 20)], []],
    [
      'not one that has pulled it itself',
      [...unpulled('not found'), { ...pulled(30), involvedObject: event('web-0', '', '').involvedObject }],
      [],
    ],
    [
      'not one whose node has only come back',
      [
        node(
          'a',
          ['Disk', 'Memory', 'PID'].map((each) => condition(`${each}Pressure`, 'False', 120)),
        ),
        ...noSpace,
      ],
      [],
    ],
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
    [
      'a pod whose mount has backed off from a Secret that now exists',
      [
        ...warned('FailedMount', 'MountVolume.SetUp failed for volume "c" : secret "c" not found'),
        object('v1', 'Secret', 'team', 'c', [], { metadata: { creationTimestamp: ago(20) } }),
      ],
      ['web-0'],
    ],
    [
      'not one that needs it for a variable, which the kubelet soon tries again',
      [
        ...one(waiting('CreateContainerConfigError', 'secret "c" not found')),
        object('v1', 'Secret', 'team', 'c', [], { metadata: { creationTimestamp: ago(20) } }),
      ],
      [],
    ],
    [
      'a replaced pod of a ready node that reports no pressure condition',
      [{ ...node('a'), status: { conditions: [condition('Ready', 'True')] } }, ...replaced(EVICTED)],
      ['web-0'],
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

describe('what is re-created', () => {
  const NO_SPACE = waiting('ImagePullBackOff', 'no space left on device');
  const OLD = { labels: { 'controller-revision-hash': 'old' } };
  const members = (statuses: any[], spec = {}, metadata = {}) =>
    set(
      'StatefulSet',
      'db',
      statuses.map((status) => [on('a'), status, metadata]),
      spec,
    );
  const withImage = (image: string) => ({ template: { spec: podSpec({}, { image }) } });
  const NO_TAG = waiting('ErrImagePull', 'not found');
  const partition = { updateStrategy: { rollingUpdate: { partition: 1 } } };
  const manual = { updateStrategy: { type: 'OnDelete' } };
  const beside = {
    ...NO_SPACE,
    containerStatuses: [...NO_SPACE.containerStatuses, { name: 'db', state: { running: {} } }],
  };
  const ended = (age: number, more = {}) => ({
    terminated: { exitCode: 1, reason: 'Error', startedAt: ago(age + 2), finishedAt: ago(age), ...more },
  });
  const backingOff = (age: number, more = {}) => ({
    ...waiting('CrashLoopBackOff', '', { restartCount: 9, lastState: ended(age, more) }),
    phase: 'Running',
  });
  const twins = (own: any, since: number, twin = {}) =>
    app('web', [
      [on('a'), own],
      [
        on('a'),
        {
          ...READY,
          containerStatuses: [
            {
              name: 'main',
              ready: true,
              restartCount: 9,
              state: { running: { startedAt: ago(since) } },
              lastState: ended(since + 300),
              ...twin,
            },
          ],
        },
      ],
    ]);
  const unstarted = { reason: 'StartError', exitCode: 128, message: 'mkdir /run/x: no space left on device' };

  test.each<[string, any[], string[], string?]>([
    ['the first member of a StatefulSet, before the others exist', members([NO_SPACE], { replicas: 3 }), ['db-0']],
    ['one member at a time', members([READY, NO_SPACE, NO_SPACE]), ['db-1'], 'until the earlier pods are Ready'],
    ['parallel members at once', members([NO_SPACE, NO_SPACE], { podManagementPolicy: 'Parallel' }), ['db-0', 'db-1']],
    ['not a member with a running container', members([beside]), [], 'is running'],
    ['not a member that OnDelete keeps at its revision', members([NO_SPACE], manual, OLD), [], 'newer revision'],
    ['not a member that would be updated out of turn', members([NO_SPACE, READY], {}, OLD), [], 'newer revision'],
    [
      "not a DaemonSet's pod that OnDelete keeps",
      set('DaemonSet', 'agent', [[on('a'), NO_SPACE, { labels: { 'pod-template-generation': '1' } }]], manual),
      [],
      'newer revision',
    ],
    [
      'not a pod on a cordoned node',
      [{ ...freed('b'), spec: { unschedulable: true } }, ...one(NO_SPACE, on('b'))],
      [],
      'The kubelet retries by itself',
    ],
    [
      'not a mirror pod',
      [podWith('etcd-a', on('a'), NO_SPACE, ownedBy('Node', 'a'))],
      [],
      'only represents a static pod',
    ],
    [
      'a member whose image has been corrected',
      members([NO_TAG], withImage('db:2'), OLD),
      ['db-0'],
      'now uses the image db:2',
    ],
    ['not below a partition', members([NO_TAG], { ...withImage('db:2'), ...partition }, OLD), []],
    ['not under OnDelete', members([NO_TAG], { ...withImage('db:2'), ...manual }, OLD), [], 'kubectl delete pod/db-0'],
    [
      'not after some other change',
      members([NO_TAG], { template: { spec: podSpec() } }, OLD),
      [],
      'still has the old template',
    ],
    ['a container that could not start on the full disk', one(backingOff(200, unstarted)), ['web-0']],
    ['not one that has failed so since', one(backingOff(60, unstarted)), []],
    ['not an ordinary crash from before the relief', one(backingOff(200)), []],
    ['a crash loop that a replica has come out of', twins(backingOff(200), 100), ['web-0'], 'has stayed Ready'],
    ['not if it has crashed since', twins(backingOff(50), 100), []],
    ['not if the replica has only just started', twins(backingOff(200), 30), []],
    ['not if the replica never crashed', twins(backingOff(200), 100, { restartCount: 0, lastState: {} }), []],
    ['not if it crashed in another way', twins(backingOff(200, { exitCode: 2 }), 100), []],
    [
      'not a pull that has failed again since the relief',
      [
        ...unpulled('unheard of'),
        event('web-0', 'Failed', 'Failed to pull image "quay.io/acme/web:1": unheard of', 30),
        podWith('lone', on('a'), EVICTED),
      ],
      [],
      'kubectl delete pod/lone -n team',
    ],
    [
      "not for a pull secret of its account's, which may be for another registry",
      [
        { ...account('team', 'robot'), imagePullSecrets: [{ name: 'login' }] },
        object('v1', 'Secret', 'team', 'login'),
        ...one(waiting('ErrImagePull', '401 Unauthorized'), on('a', { serviceAccountName: 'robot' })),
      ],
      [],
      'only new pods get that Secret',
    ],
  ])('%s', (_, objects, deletes, words = '') => {
    const result = assess({ objects: [freed('a'), ...objects] });
    expect(result.deletes).toEqual(deletes);
    expect(result.causes.length).toBeGreaterThan(0);
    expect(result.text).toContain(words);
  });

  test('not long after the pressure has ended, if the events that would show a new failure cannot be read', () => {
    const objects = [node('a', [condition('DiskPressure', 'False', 1800)]), ...one(NO_SPACE)];
    expect(assess({ objects }).deletes).toEqual(['web-0']);
    expect(assess({ objects, failing: { events: FORBIDDEN } }).deletes).toEqual([]);
  });
});

describe('the second diagnosis', () => {
  const earlier = [{ objects: [freed('a'), ...unpulled('no space left on device')] }];
  const again = (objects: any[], failing = {}) =>
    diagnoseFixture({
      world: { ...withNode(objects), failing },
      selection: { of: 'pods', names: [] },
      earlier,
    }).results.flatMap(({ findings }) => findings.map(({ code }) => code));
  const failure = { code: 500, message: 'etcd is down' };

  test('ends only when the workload is seen ready', () => {
    expect(again(one(READY))).toEqual([]);
    expect(again(app('web', []))).toEqual(['pod-starting']);
    expect(again(app('web', [[on('a'), CREATING, { creationTimestamp: ago(2) }]]))).toEqual(['pod-starting']);
    expect(again(one(crashing(1)))).toEqual(['crash-loop']);
    expect(again([])).toEqual(['unexplained']);
  });

  test.each(['replicasets', 'deployments'])(
    'does not report success after %s could not be listed at first',
    (plural) => {
      const world = withNode(one(crashing(1)));
      const { causes } = diagnoseFixture({
        world,
        selection: { of: 'pods', names: [] },
        earlier: [{ ...world, failing: { [plural]: failure } }],
      });
      expect(causes).toContainEqual(
        expect.objectContaining({ code: 'not-fully-seen', summary: expect.stringContaining('belongs to a workload') }),
      );
    },
  );

  test('never takes a failed list for success', () => {
    expect(again(one(READY), { deployments: failure })).toEqual(['not-fully-seen']);
    expect(() => again(one(READY), { pods: failure })).toThrow('cannot read the pods');
    expect(assess({ objects: [], failing: { replicasets: failure } }).causes).toMatchObject([
      { code: 'not-fully-seen' },
    ]);
  });
});
