import { describe, expect, test } from '@jest/globals';
import { parseSelector } from '../../src/model/selector.ts';
import { diagnose } from '../../src/rules/diagnose.ts';
import { namespace } from '../harness/objects.ts';
import { expectGolden } from '../harness/suite.ts';
import { CREATING, down, EVICTED, freed, full, LOW_DISK, one, withNode } from './pods-scenes.ts';
import { app, assess, condition, crashing, event, node, on, podWith, READY, waiting } from './pods-world.ts';
import { ago, context, evaluate } from './snapshot.ts';

test('workloads that fail on one node and run on others are that node', () => {
  const objects = [node('a', [], { info: { kernelVersion: '5.4.0' } }), node('b')];
  const apps = ['web', 'db'].flatMap((name) =>
    app(name, [
      [on('a'), crashing(1)],
      [on('b'), READY],
    ]),
  );
  const { found, text } = assess({ objects: [...objects, ...apps] });
  expect(found).toEqual(['node-suspect stop Node/a']);
  expect(text).toContain('kernel 5.4.0 (others: 6.1.0)');
  expect(
    assess({ objects: [...objects, ...['web', 'db'].flatMap((name) => app(name, [[on('a'), crashing(1)]]))] }).found,
  ).toHaveLength(2);
});

test('a dead node is one cause in `pods` and in `scan`, and requests do not grow with its pods', () => {
  const world = (size: number) => {
    const going = { deletionTimestamp: ago(300), deletionGracePeriodSeconds: 30 };
    const pods = Array.from({ length: size }, (): [any, any, any?][] => [
      [on('a'), CREATING],
      [on('a'), CREATING, going],
      [on('b'), crashing(1)],
    ]);
    return { objects: [namespace('team'), down('a'), node('b'), ...app('web', pods.flat())], asked: [] };
  };
  const [few, many] = [world(2), world(200)];
  expect(assess(few).found.sort()).toEqual(['crash-loop stop Deployment/web', 'node-lost stop Node/a']);
  expect(assess(many).causes.find(({ code }) => code === 'node-lost')!.affected).toHaveLength(400);
  expect(many.asked).toHaveLength(few.asked.length);
  const survey = (mode: string) =>
    new Set(
      evaluate(world(2), (look) =>
        diagnose(look, context({}, { mode }), { of: 'cluster', fallback: 'team' }),
      ).traces.flatMap(({ causes }) => causes.map(({ code, identity }) => `${code} ${identity}`)),
    );
  expect([survey('scan').size, [...survey('diff')]]).toEqual([2, ['node-lost node/a']]);
});

test('a pod that is gone or elsewhere gets a pointer', () => {
  const world = withNode([...one(READY), podWith('keeper', on('a'), READY, { namespace: 'postgres' })]);
  const said = (name: string) => assess(world, { namespace: 'team', names: [name] }).text;
  expect(said('web-6d4b75cb6d-x7k2p')).toContain('kubectl unstick pods -n team -l app=web');
  expect(said('keeper')).toContain('kubectl unstick pods keeper -n postgres');
});

test.each(['', 'a=b,', 'a b', 'a in b', 'a=b=c', '=b'])('the selector "%s" is refused', (text) => {
  expect(() => parseSelector(text)).toThrow('not a label selector');
});

describe('golden', () => {
  const NODES = ['node-1', 'node-2', 'node-3'];
  const ended = (phase: string, reason: string) => ({
    phase,
    conditions: [condition('DisruptionTarget', 'True', 1200, { reason: 'TerminationByKubelet', message: LOW_DISK })],
    containerStatuses: [{ name: 'main', state: { terminated: { reason } } }],
  });
  const DEAD = [
    EVICTED,
    ended('Failed', 'Error'),
    ended('Succeeded', 'Completed'),
    ended('Failed', 'ContainerStatusUnknown'),
  ];
  const argo = (live: (index: number) => any) =>
    ['server', 'repo-server', 'redis', 'dex-server', 'notifications', 'applicationset'].flatMap((name, index) => {
      const statuses = [...DEAD.slice(index % 2), live(index)];
      return app(
        name,
        statuses.map((status, each) => [on(NODES[(index + each) % 3]!), status]),
        'argocd',
      );
    });
  const backOff = waiting('ImagePullBackOff', 'Back-off pulling image "quay.io/argoproj/argocd:v2"');

  test('27 pods of a fresh install, on three full disks', () => {
    const { page, causes } = assess({
      objects: [...NODES.map(full), ...argo((index) => (index % 2 ? CREATING : backOff))],
    });
    expect(causes.map(({ affected }) => affected.length)).toEqual([27]);
    expectGolden('pods-disk-full.txt', page);
  });

  test('the same after disk was added', () => {
    expectGolden(
      'pods-disk-freed.txt',
      assess({ objects: [...NODES.map(freed), ...argo((index) => (index % 2 ? READY : backOff))] }).page,
    );
  });

  test('one node of three reports late', () => {
    const old = { info: { kubeletVersion: 'v1.31.2' }, labels: { 'node.kubernetes.io/instance-type': 't3.small' } };
    const usual = { labels: { 'node.kubernetes.io/instance-type': 'm5.large' } };
    const objects = [
      ...NODES.map((name, index) => node(name, [], index === 2 ? old : usual)),
      ...app('keeper', [
        [on('node-1'), READY],
        [on('node-2'), READY],
        [on('node-3'), CREATING, { creationTimestamp: ago(300) }],
      ]),
      event('keeper-2', 'Scheduled', 'Successfully assigned team/keeper-2 to node-3', 300),
      event(
        'keeper-2',
        'FailedMount',
        'MountVolume.SetUp failed for volume "queries" : failed to sync configmap cache: timed out waiting for the condition',
        298,
      ),
      event('keeper-2', 'Pulled', 'Container image "postgres:16" already present on machine', 290),
      event('keeper-2', 'Started', 'Started container main', 289),
    ];
    expectGolden('pods-status-late.txt', assess({ objects }, { namespace: 'team', names: ['keeper-2'] }).page);
  });
});
