import { describe, expect, test } from '@jest/globals';
import { stuckPodsAgain } from '../../src/rules/pods/survey.ts';
import { CREATING, EVICTED, freed, full, job, one, unpulled, withNode } from './pods-scenes.ts';
import { app, assess, crashing, dead, event, on, ownedBy, podWith, READY, waiting } from './pods-world.ts';
import { ago, context, evaluate } from './snapshot.ts';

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

describe('a second look', () => {
  const { traces } = assess({ objects: [freed('a'), ...unpulled('no space left on device')] });
  const targets = traces.map(({ target }) => target);
  const again = (objects: any[], failing = {}) =>
    evaluate({ ...withNode(objects), failing }, (look) =>
      stuckPodsAgain(look, context(), { of: 'pods', names: [] }, targets),
    ).traces.flatMap(({ causes }) => causes.map(({ code }) => code));
  const failure = { code: 500, message: 'etcd is down' };

  test('ends only when the workload is seen ready', () => {
    expect(again(one(READY))).toEqual([]);
    expect(again(app('web', []))).toEqual(['pod-starting']);
    expect(again(app('web', [[on('a'), CREATING, { creationTimestamp: ago(2) }]]))).toEqual(['pod-starting']);
    expect(again(one(crashing(1)))).toEqual(['crash-loop']);
    expect(again([])).toEqual(['unexplained']);
  });

  test('never takes a failed list for success', () => {
    expect(again(one(READY), { deployments: failure })).toEqual(['not-fully-seen']);
    expect(() => again(one(READY), { pods: failure })).toThrow('cannot read the pods');
    expect(assess({ objects: [], failing: { replicasets: failure } }).causes).toMatchObject([
      { code: 'not-fully-seen' },
    ]);
  });
});
