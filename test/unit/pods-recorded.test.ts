import { expect, test } from '@jest/globals';
import { assess, recorded } from './pods-world.ts';

const faults = recorded('faults');
const withoutEvents = (world: any) => ({
  ...world,
  objects: world.objects.filter(({ kind }: any) => kind !== 'Event'),
});

const CASES: [string, string, string][] = [
  ['secret', 'secret-missing blocked Secret/db', 'deployment/api in secret, 0/2 ready: 2 CreateContainerConfigError'],
  ['key', 'key-missing blocked Secret/db', 'has no key password'],
  ['root', 'container-config blocked Deployment/api', 'numeric runAsUser'],
  ['big', 'insufficient-resources blocked Deployment/model', 'requests 500 cpu'],
  ['picky', 'node-affinity blocked Deployment/api', 'disk=ssd'],
  ['gated', 'scheduling-gated blocked Pod/batch', 'example.com/quota'],
  ['claim', 'storage-class-missing blocked StorageClass/fast', 'persistentvolumeclaim/data'],
  ['pull', 'registry-unreachable blocked Registry/127.0.0.1:1', 'connection refused'],
  ['crash', 'crash-loop blocked Deployment/api', 'exit code 3'],
  ['init', 'crash-loop blocked Deployment/api', '-c migrate --previous'],
  ['command', 'crash-loop blocked Deployment/api', '/nowhere'],
  ['probe', 'probe-failing blocked Deployment/api', 'its readiness probe fails'],
  ['quota', 'quota-exceeded blocked ResourceQuota/small', 'limited: pods=0'],
  ['account', 'service-account-missing blocked ServiceAccount/robot', 'kubectl create serviceaccount robot -n account'],
];

test.each(CASES)('%s: one cause and no write, also once the events have expired', (namespace, cause, words) => {
  for (const world of [faults, withoutEvents(faults)]) {
    const { found, text, deletes } = assess(world, { namespace });
    expect([found, deletes]).toEqual([[cause], []]);
    expect(text).toContain(words);
  }
});

test('healthy pods and finished Jobs, failed ones too, are no findings', () => {
  expect(assess(faults, { namespace: 'healthy' })).toMatchObject({ found: [], notices: [] });
});

test('unrelated faults stay apart, and the one that blocks most comes first', () => {
  const { found, causes } = assess(faults);
  expect(found.toSorted()).toEqual(CASES.map(([, cause]) => cause).sort());
  expect([causes[0]!.code, causes[0]!.affected.length]).toEqual(['secret-missing', 3]);
});

test('nothing younger than --stuck-after is a finding', () => {
  expect(assess(faults, {}, { stuckAfter: 3_600_000 })).toMatchObject({ found: [], notices: [{ code: 'too-young' }] });
});

test('a full disk is one cause, and nothing is deleted while it lasts', () => {
  for (const world of [recorded('disk-full'), withoutEvents(recorded('disk-full'))]) {
    const { found, deletes, causes } = assess(world);
    expect([found, deletes]).toEqual([['node-disk-pressure blocked Node/worker-1'], []]);
    expect(causes[0]!.affected).toHaveLength(world.objects.filter(({ kind }: any) => kind === 'Pod').length);
  }
});

test('once it is freed, the dead pods are deleted and no others', () => {
  const world = recorded('disk-freed');
  const dead = world.objects.filter(({ status }) => /Failed|Succeeded/.test(status?.phase));
  expect(dead.length).toBeGreaterThanOrEqual(3);
  expect(assess(world)).toMatchObject({
    found: ['node-disk-pressure fixable Node/worker-1'],
    deletes: dead.map(({ metadata }) => metadata.name).sort(),
  });
});

test('a node that cannot be read is never taken to have recovered', () => {
  const failing = { nodes: { code: 403, message: 'forbidden' } };
  expect(assess({ ...recorded('disk-freed'), failing })).toMatchObject({
    found: ['node-disk-pressure blocked Node/worker-1'],
    deletes: [],
  });
  expect(assess({ ...recorded('disk-full'), failing }).causes.map(({ code }) => code)).toContain('node-disk-pressure');
});

test('a mount error from before the container started is not the cause, and the node is blamed', () => {
  const { found, text } = assess(recorded('status-lag'), { namespace: 'postgres', names: ['keeper'] });
  expect(found).toEqual(['node-status-late blocked Node/worker-1']);
  expect(text).toMatch(
    /An old FailedMount warning .* is not the cause.*FailedMount \[history\].*Started.*Time spent: scheduling/,
  );
});
