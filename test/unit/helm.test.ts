import { describe, expect, test } from '@jest/globals';
import { simulate } from '../../src/plan/simulate.ts';
import { sidesOf } from '../../src/render/diff.ts';
import { configMap, deployment, SECRET_VALUE } from '../harness/objects.ts';
import { runFixture } from './fixture.ts';
import { hookOf, manifestOf, OWNED, record } from './helm-world.ts';
import { named, old, scanOf } from './live-world.ts';
import { app, condition, crashing, node, on, READY, refused } from './pods-world.ts';
import { ago } from './snapshot.ts';

const helm = (objects: any[], options = {}, selection = {}, rest = {}) =>
  named(
    objects,
    '/',
    options,
    {},
    { selection: { of: 'releases', namespace: 'team', names: ['shop'], ...selection }, ...rest },
  );

const TEARDOWN = {
  of: 'release-teardown',
  namespace: 'team',
  name: 'shop',
  words: ['delete', 'helm', 'shop'],
  includeForeign: false,
};

const uninstall = (objects: any[], options = {}) => named(objects, '/', options, {}, { selection: TEARDOWN });

const settings = (metadata = {}) => old('v1', 'ConfigMap', 'settings', { metadata: { ...OWNED, ...metadata } });
const manifest = manifestOf(configMap('team', 'settings'));

function web(status: any) {
  const [own, ...rest] = app('web', [[on('a'), status]]);
  return [{ ...own, metadata: { ...own.metadata, ...OWNED } }, ...rest, node('a')];
}

const job = (event: string, ...conditions: any[]) =>
  old('batch/v1', 'Job', 'shop-migrate', {
    metadata: { annotations: { 'helm.sh/hook': event } },
    spec: {},
    status: { conditions },
  });

describe('whether an operation is dead', () => {
  const wrote = (manager: string, more = {}) => settings({ managedFields: [{ manager, time: ago(60), ...more }] });
  const hooks = [hookOf(job('pre-upgrade'), ['pre-upgrade'], 'Running')];

  test.each([
    ['nothing was written for an hour', {}, [settings()], {}, 'safe'],
    ['the record was written 9 minutes ago', { age: 540 }, [], {}, 'forced'],
    ['that is longer than --stuck-after', { age: 540 }, [], { helmIdleAfter: 60_000 }, 'safe'],
    ['--stuck-after is longer than an hour', {}, [], { helmIdleAfter: 7_200_000 }, 'forced'],
    ['Helm has just written an object', {}, [wrote('helm')], {}, 'forced'],
    ['a controller that runs Helm has', {}, [wrote('helm-controller')], {}, 'forced'],
    ['only an autoscaler has', {}, [wrote('kube-controller-manager', { subresource: 'scale' })], {}, 'safe'],
    ['a hook runs', { hooks }, [job('pre-upgrade')], { helmIdleAfter: 0 }, 'forced'],
    ['a hook has just completed', { hooks }, [job('pre-upgrade', condition('Complete', 'True', 5))], {}, 'forced'],
    ['a hook completed long ago', { hooks }, [job('pre-upgrade', condition('Complete', 'True', 3000))], {}, 'safe'],
    ["another release's hook runs", {}, [job('pre-upgrade')], {}, 'safe'],
  ])('if %s', (_, payload, objects, options, risk) => {
    const world = [record(1, 'deployed'), record(2, 'pending-upgrade', { manifest, ...payload }), ...objects];
    const { fixes, writes } = helm(world, { ...options, fix: 'unlock' });
    expect([fixes, writes.length]).toEqual([[`unlock ${risk}`], risk === 'safe' ? 1 : 0]);
  });
});

test('only the newest revision counts, and revisions are compared as numbers', () => {
  expect(helm([record(9, 'pending-upgrade'), record(10, 'deployed')])).toMatchObject({
    found: [],
    notices: ['not-stuck'],
  });
  expect(scanOf([record(9, 'deployed'), record(10, 'pending-rollback')], { only: ['helm'] }).found).toEqual([
    'helm-pending shop',
  ]);
});

test('a scan reads no payload, and helm finds the lock that a changed label hides', () => {
  const asked: any[] = [];
  const objects = [record(1, 'pending-install', { label: 'failed' })];
  expect(scanOf(objects, { only: ['helm'] }, { asked }).notices).toEqual(['helm-failed']);
  expect(
    new Set(asked.filter(({ path }) => path?.includes('secrets')).map(({ ask, form }) => `${ask} ${form}`)),
  ).toEqual(new Set(['list metadata']));
  const { found, text, writes } = helm(objects, { fix: 'unlock' });
  expect([found, writes[0].change]).toMatchObject([
    ['helm-pending shop'],
    { from: { payload: 'pending-install', label: 'failed' } },
  ]);
  expect(text).toContain('Helm reads the status in the payload');
});

test('a scan does not call an operation dead while a hook of an unknown release runs', () => {
  const hook = job('pre-upgrade');
  const { fixes, text } = scanOf(
    [record(1, 'pending-upgrade'), { ...hook, metadata: { ...hook.metadata, name: 'migrate' } }],
    { only: ['helm'] },
  );
  expect([fixes, text]).toEqual([
    ['unlock forced'],
    expect.stringContaining('job/migrate still runs, and it may belong'),
  ]);
});

test('a damaged record is reported, and is neither unlocked nor torn down', () => {
  const objects = [record(1, 'pending-install', { data: { release: 'AAAA' } })];
  expect(helm(objects, { fix: 'unlock', force: true })).toMatchObject({
    found: ['helm-record-damaged sh.helm.release.v1.shop.v1'],
    writes: [],
  });
  expect(() => uninstall(objects)).toThrow('is damaged');
});

test('a removed API in the last deployed manifest blocks the upgrade of a release whose objects are well', () => {
  const served = old('policy/v1', 'PodDisruptionBudget', 'web');
  const stored = { manifest: manifestOf({ ...served, apiVersion: 'policy/v1beta1' }) };
  const blocked = helm([served, record(1, 'deployed', stored), record(2, 'failed')]);
  expect([blocked.found, blocked.notices]).toEqual([['helm-removed-api shop'], []]);
  expect(blocked.text).toMatch(/serves this kind as policy\/v1\..*helm mapkubeapis shop -n team/);
  expect(helm([served, record(1, 'superseded', stored), record(2, 'deployed')]).found).toEqual([]);
});

describe('a failed release', () => {
  const failed = record(1, 'failed', { manifest: manifestOf(deployment('team', 'web')) });

  test('is a notice if its objects are well, and a cause if one is missing', () => {
    expect(helm([failed, ...web(READY)])).toMatchObject({ found: [], notices: ['helm-failed'] });
    expect(helm([failed, deployment('other', 'web')]).found).toEqual(['helm-failed shop']);
  });

  test('has the cause of its pods, with advice for its values', () => {
    const { found, text } = helm([failed, ...web(crashing(137, 'OOMKilled'))]);
    expect([found, text]).toEqual([
      ['oom-killed web'],
      expect.stringContaining('values or the chart of the Helm release shop'),
    ]);
    expect(text).not.toContain('kubectl edit');
  });

  test('has the evidence of the deepest cause', () => {
    const { found, text } = helm([
      failed,
      ...web(crashing(1)).slice(0, -1),
      node('a', [condition('Ready', 'Unknown', 600)]),
    ]);
    expect([found, text]).toEqual([['node-lost a'], expect.stringContaining('node/a became NotReady 10m ago')]);
  });

  test('has one cause for each different problem', () => {
    const [other, ...rest] = app('worker', [[{}, refused('1 Insufficient cpu')]]);
    const both = record(1, 'failed', { manifest: manifestOf(deployment('team', 'web'), other) });
    const { found } = helm([
      both,
      ...web(crashing(1)),
      { ...other, metadata: { ...other.metadata, ...OWNED } },
      ...rest,
    ]);
    expect(found).toEqual(['crash-loop web', 'insufficient-resources worker']);
  });

  test.each([
    [job('pre-upgrade', condition('Complete', 'True')), 'hook-failed', 'ssa', true],
    [old('v1', 'ServiceAccount', 'migrate'), 'hook-succeeded', '', true],
    [old('v1', 'ServiceAccount', 'migrate'), 'hook-succeeded', 'ssa', false],
    [old('v1', 'ServiceAccount', 'migrate'), 'before-hook-creation', '', false],
  ])('is a cause if Helm would not replace its old hook (%#)', (hook, policy, method, isCause) => {
    const hooks = [hookOf(hook, ['pre-upgrade'], 'Succeeded', { delete_policies: [policy] })];
    expect(helm([record(1, 'failed', { hooks, apply_method: method }), hook])).toMatchObject(
      isCause
        ? { found: [`helm-hook-left ${hook.metadata.name}`], notices: [] }
        : { found: [], notices: ['helm-failed'] },
    );
  });
});

test.each([
  ['its name', old('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop'), {}, 'helmrelease/shop'],
  [
    'spec.releaseName',
    old('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'x', { spec: { releaseName: 'shop' } }),
    {},
    'helmrelease/x',
  ],
  [
    'spec.targetNamespace',
    old('helm.cattle.io/v1', 'HelmChart', 'shop', {
      metadata: { namespace: 'kube-system' },
      spec: { targetNamespace: 'team' },
    }),
    {},
    'helmchart/shop',
  ],
  [
    'an owner reference',
    old('a.example/v1', 'Store', 'x'),
    { ownerReferences: [{ apiVersion: 'a.example/v1', kind: 'Store', name: 'x', uid: 'x' }] },
    'store/x',
  ],
])('a controller that owns the release by %s is named, and no helm command is given', (_, owner, metadata, name) => {
  const { text } = helm([record(1, 'deployed'), record(2, 'pending-upgrade', { metadata }), owner]);
  expect([text.includes(`The controller of ${name}`), text.includes('helm rollback')]).toEqual([true, false]);
});

test('a HelmRelease of the same name for another cluster is not the owner', () => {
  const remote = old('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop', { spec: { kubeConfig: {} } });
  expect(helm([record(1, 'pending-install'), remote]).text).not.toContain('The controller of');
});

test('a helm command reaches the same cluster', () => {
  const context = { connectionFlags: ['--context', 'prod', '--as', 'me'] };
  const { text } = helm([record(1, 'deployed'), record(2, 'pending-upgrade')], {}, {}, { context });
  expect(text).toContain('helm rollback shop 1 -n team --kube-context prod --kube-as-user me');
});

test('a release in another namespace is suggested', () => {
  const elsewhere = record(1, 'deployed', { metadata: { namespace: 'other' } });
  expect(helm([elsewhere])).toMatchObject({
    notices: ['not-found'],
    text: expect.stringContaining('kubectl unstick helm shop -n other'),
  });
});

describe('delete helm', () => {
  const deleted = ({ writes }: any) =>
    writes.map(({ address }: any) => address.name.replace('sh.helm.release.v1.shop.', ''));

  test('keeps an object that another release has taken over', () => {
    const taken = settings({ annotations: { ...OWNED.annotations, 'meta.helm.sh/release-name': 'other' } });
    expect(deleted(uninstall([record(1, 'deployed', { manifest }), settings()]))).toEqual(['settings', 'v1']);
    const result = uninstall([record(1, 'deployed', { manifest }), taken]);
    expect([deleted(result), result.notices]).toEqual([['v1'], ['kept']]);
  });

  test('shows no annotation that the chart has rendered', () => {
    const rendered = settings({ annotations: { ...OWNED.annotations, note: SECRET_VALUE } });
    const [step] = simulate(uninstall([record(1, 'deployed', { manifest }), rendered]).writes);
    expect(sidesOf(step as any)[0]).toContain('release-namespace: team\n    note: "***"');
  });

  test('ends after its records are gone, also for a user who may not list ConfigMaps, and stops at a new revision', () => {
    const failing = { configmaps: { code: 403, message: 'configmaps is forbidden' } };
    const earlier = [{ objects: [record(1, 'deployed')], failing }];
    const after = (...objects: any[]) => runFixture({ world: { objects, failing }, earlier, selection: TEARDOWN });
    expect(after().results).toEqual([]);
    expect(after(record(1, 'superseded'), record(2, 'deployed'))).toMatchObject({
      causes: [{ code: 'recreated' }],
      plan: [],
    });
  });

  test('deletes only the records of a release that was uninstalled with its history kept', () => {
    expect(deleted(uninstall([record(1, 'superseded'), record(2, 'uninstalled', { manifest }), settings()]))).toEqual([
      'v1',
      'v2',
    ]);
  });

  test('keeps the records while a guard keeps a namespace for the objects of others', () => {
    const own = old('v1', 'Namespace', 'jobs', { metadata: { ...OWNED, namespace: undefined } });
    const objects = [record(1, 'deployed', { manifest: manifestOf(own) }), own, configMap('jobs', 'foreign')];
    expect(uninstall(objects)).toMatchObject({ found: ['target-kept shop'], writes: [] });
  });

  test.each([
    ['deployed', ['post-delete'], '', [], true],
    ['uninstalling', ['pre-delete'], 'Succeeded', [], false],
    ['uninstalling', ['pre-delete'], 'Running', [job('pre-delete', condition('Complete', 'True'))], false],
    ['uninstalling', ['pre-delete'], 'Running', [], true],
    ['uninstalling', ['pre-install', 'post-delete'], 'Succeeded', [], true],
    ['deployed', ['pre-install'], '', [], false],
  ])('of a release that is %s, with a %j hook in the phase "%s"', (status, events, phase, objects, isForced) => {
    const world = [record(1, status, { hooks: [hookOf(job(events.join()), events, phase)] }), ...objects];
    expect(deleted(uninstall(world))).toEqual(isForced ? [] : ['v1']);
    expect(uninstall(world, { force: true }).writes.map(({ risk }) => risk)).toEqual([isForced ? 'forced' : 'lossy']);
  });
});
