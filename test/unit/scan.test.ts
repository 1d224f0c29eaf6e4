// What a scan covers, what it passes over, and how it avoids reporting one cause twice.
import { expect, test } from '@jest/globals';
import { configMap, HOLD, namespace, webhook } from '../harness/objects.ts';
import { terminating } from './deletion-world.ts';
import { clusterWide, named, old, scanOf } from './live-world.ts';
import { CREATING, down } from './pods-fixtures.ts';
import { app, condition, crashing, node, on } from './pods-world.ts';

const IGNORE = { annotations: { 'kubectl-unstick/ignore': 'true' } };
const FORBIDDEN = { code: 403, message: 'forbidden' };
const service = (metadata = {}) => old('v1', 'Service', 'lost', { metadata, spec: { selector: { app: 'none' } } });
const claim = old('v1', 'PersistentVolumeClaim', 'data', { spec: {} });
const held = terminating(configMap('team', 'held', [HOLD]));
const crash = (): any[] => [node('a'), ...app('web', [[on('a'), crashing(1)]])];
const gate = (changes = {}, namespaces: string[] = []) =>
  webhook('gate', { service: { namespace: 'gone', name: 'gate' } }, 'configmaps', namespaces, changes);

test('the causes of deletions and pods keep their places before all others', () => {
  expect(scanOf([service(), claim, ...crash(), held]).found).toEqual([
    'controller-gone held',
    'crash-loop web',
    'claim-unbound data',
    'service-selector lost',
  ]);
});

test('--only storage reads nothing of the other areas', () => {
  const failing = Object.fromEntries(
    ['pods', 'services', 'nodes', 'deployments', 'secrets', 'configmaps'].map((plural) => [plural, FORBIDDEN]),
  );
  const { found, report } = scanOf([service(), claim, ...crash(), held], { only: ['storage'] }, { failing });
  expect([found, report.unseen]).toEqual([['claim-unbound data'], []]);
});

test('a type with a selector covers only those objects', () => {
  const objects = [service({ labels: { team: 'a' } }), claim];
  expect(['team=a', 'team=b'].map((selector) => scanOf(objects, { types: ['services'], selector }).found)).toEqual([
    ['service-selector lost'],
    [],
  ]);
});

test.each([[{}], [{ only: ['network'] }], [{ types: ['services'] }]])(
  '%j in a missing namespace gives no all-clear',
  (selection) => {
    expect(scanOf([service()], { namespace: 'taem', ...selection }).notices).toEqual(['not-found']);
  },
);

test('the annotation silences an object in the scan, and not by name', () => {
  const objects = [service(IGNORE), claim];
  expect(scanOf(objects)).toMatchObject({
    found: ['claim-unbound data'],
    text: expect.stringContaining('Passed over 1 stuck object'),
  });
  expect(named(objects, 'service/lost').found).toEqual(['service-selector lost']);
  expect(scanOf([service({ annotations: { 'kubectl-unstick/ignore': 'false' } })]).found).toEqual([
    'service-selector lost',
  ]);
});

test('the annotation on a workload silences its pods, also behind a Service', () => {
  const [machine, workload, ...rest] = crash();
  const front = old('v1', 'Service', 'web', { spec: { selector: { app: 'web' } } });
  expect(
    scanOf([machine, { ...workload, metadata: { ...workload.metadata, ...IGNORE } }, ...rest, front]),
  ).toMatchObject({ found: [], notices: ['ignored'] });
});

test('the annotation on a namespace silences all that is in it', () => {
  const objects = [
    namespace('lab', [], { metadata: IGNORE }),
    service({ namespace: 'lab' }),
    terminating(configMap('lab', 'held', [HOLD])),
  ];
  for (const selection of [{}, { namespace: 'lab' }])
    expect(scanOf(objects, selection)).toMatchObject({
      found: [],
      text: expect.stringContaining('Passed over 2 stuck objects'),
    });
});

test('a lost node with pods and one without are one cause that names both', () => {
  const { found, text } = scanOf([down('a', 'silent'), down('b', 'silent'), ...app('web', [[on('a'), CREATING]])]);
  expect([found, text]).toEqual([['node-lost a'], expect.stringContaining('node/a and node/b are not ready')]);
});

test('an empty node under pressure is reported', () => {
  expect(scanOf([node('a', [condition('MemoryPressure', 'True', 600)])]).found).toEqual(['node-memory-pressure a']);
});

test.each<[string, any, object, string[]]>([
  ['fails closed', gate(), {}, ['webhook-unreachable gate']],
  ['fails open', gate({ failurePolicy: 'Ignore' }), {}, []],
  ['checks a type that is gone', gate({ apiGroup: 'acme.example' }), {}, []],
  ['checks the scanned namespace', gate({}, ['team']), { namespace: 'team' }, ['webhook-unreachable gate']],
  ['checks another namespace', gate({}, ['other']), { namespace: 'team' }, []],
])('a dead webhook that %s', (_, hook, selection, found) => {
  expect(scanOf([hook, configMap('team', 'a')], selection).found).toEqual(found);
});

test('--fix remove spares a configuration in which another webhook has a backend', () => {
  const mixed: any = gate();
  mixed.webhooks.push({ ...mixed.webhooks[0], name: 'alive', clientConfig: { url: 'https://alive.example' } });
  const writesFor = (hook: any) =>
    named([hook, configMap('team', 'a')], 'validatingwebhookconfiguration/gate', { fix: 'remove' }).writes.length;
  expect([writesFor(gate()), writesFor(mixed)]).toEqual([1, 0]);
});

test('--fix remove needs --force while the Service exists', () => {
  const api = clusterWide('apiregistration.k8s.io/v1', 'APIService', 'v1.acme.example', {
    spec: { service: { namespace: 'team', name: 'lost' } },
  });
  const risks = (objects: any[], force = false) =>
    named([api, ...objects], 'apiservice/v1.acme.example', { fix: 'remove', force }).writes.map(({ risk }) => risk);
  expect([risks([]), risks([service()]), risks([service()], true)]).toEqual([['lossy'], [], ['forced']]);
});

test('--fix is refused for another kind, and for an object that is being deleted', () => {
  expect(() => named([service()], 'service/lost', { fix: 'rollback' })).toThrow(
    '--fix rollback cannot be used with service/lost',
  );
  expect(() => named([terminating(claim)], 'persistentvolumeclaim/data', { fix: 'rebind' })).toThrow(
    'is being deleted',
  );
});

test('an empty result is no all-clear if the namespace cannot be read', () => {
  const foundIn = (name: string) =>
    scanOf(
      [old('v1', 'Service', 'a', { spec: {} })],
      { namespace: name, only: ['network'] },
      { failing: { namespaces: FORBIDDEN } },
    ).found;
  expect([foundIn('team'), foundIn('taem')]).toEqual([[], ['not-fully-seen taem']]);
});

test('a webhook that a dry run may have skipped is not called alive', () => {
  const hook = gate({
    clientConfig: { url: 'https://gate.example' },
    matchConditions: [{ name: 'a', expression: 'false' }],
  });
  expect(scanOf([hook, configMap('team', 'a')])).toMatchObject({ found: [], notices: ['cannot-tell'] });
});

test('a dead webhook leads to its workload that is scaled to zero', () => {
  const hook = gate({ clientConfig: { service: { namespace: 'team', name: 'lost' } } });
  const stopped = old('apps/v1', 'Deployment', 'server', {
    spec: { replicas: 0, template: { metadata: { labels: { app: 'none' } } } },
  });
  expect(
    named([hook, service(), stopped, configMap('team', 'a')], 'validatingwebhookconfiguration/gate').found,
  ).toEqual(['webhook-unreachable gate', 'service-scaled-to-zero server']);
});
