import { expect, test } from '@jest/globals';
import { assess, recorded } from './pods-world.ts';

const faults = recorded('faults');
const withoutEvents = (world: any) => ({
  ...world,
  objects: world.objects.filter(({ kind }: any) => kind !== 'Event'),
});

const CASES: [string, string, string][] = [
  ['secret', 'secret-missing stop Secret/db', 'deployment/api in secret, 0/2 ready: 2 CreateContainerConfigError'],
  ['key', 'key-missing stop Secret/db', 'has no key password'],
  ['root', 'container-config stop Deployment/api', 'numeric runAsUser'],
  ['big', 'insufficient-resources stop Deployment/model', 'requests 500 cpu'],
  ['picky', 'node-affinity stop Deployment/api', 'disk=ssd'],
  ['gated', 'scheduling-gated stop Pod/batch', 'example.com/quota'],
  ['claim', 'storage-class-missing stop StorageClass/fast', 'persistentvolumeclaim/data'],
  ['pull', 'registry-unreachable stop Registry/127.0.0.1:1', 'connection refused'],
  ['crash', 'crash-loop stop Deployment/api', 'exit code 3'],
  ['init', 'crash-loop stop Deployment/api', '-c migrate --previous'],
  ['command', 'crash-loop stop Deployment/api', '/nowhere'],
  ['probe', 'probe-failing stop Deployment/api', 'does not pass its probe'],
  ['quota', 'quota-exceeded stop ResourceQuota/small', 'limited: pods=0'],
  ['account', 'service-account-missing stop ServiceAccount/robot', 'kubectl create serviceaccount robot -n account'],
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
    expect([found, deletes]).toEqual([['node-disk-pressure stop Node/worker-1'], []]);
    expect(causes[0]!.affected).toHaveLength(world.objects.filter(({ kind }: any) => kind === 'Pod').length);
  }
});

test('once it is freed, the dead pods are deleted and no others', () => {
  const world = recorded('disk-freed');
  const dead = world.objects.filter(({ status }) => /Failed|Succeeded/.test(status?.phase));
  expect(dead.length).toBeGreaterThanOrEqual(3);
  expect(assess(world)).toMatchObject({
    found: ['node-disk-pressure fix Node/worker-1'],
    deletes: dead.map(({ metadata }) => metadata.name).sort(),
  });
});

test('a node that cannot be read is never taken to have recovered', () => {
  const failing = { nodes: { code: 403, message: 'forbidden' } };
  expect(assess({ ...recorded('disk-freed'), failing })).toMatchObject({
    found: ['node-disk-pressure stop Node/worker-1'],
    deletes: [],
  });
  expect(assess({ ...recorded('disk-full'), failing }).causes.map(({ code }) => code)).toContain('node-disk-pressure');
});

test('a mount error that a start has overtaken is history, and the node is blamed', () => {
  const { found, text } = assess(recorded('status-lag'), { namespace: 'postgres', names: ['keeper'] });
  expect(found).toEqual(['node-status-late stop Node/worker-1']);
  expect(text).toMatch(/History, not the cause.*FailedMount \[history\].*Started.*Time spent: scheduling/);
});
