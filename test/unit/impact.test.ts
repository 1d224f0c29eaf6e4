import { describe, expect, test } from '@jest/globals';
import { boundClaim, configMap, crd, deployment, namespace, object, pod } from '../harness/objects.ts';
import { terminating } from './deletion-world.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { runFixture } from './fixture.ts';
import { CLEANUP, manifestsOf, operator, owned } from './teardown-world.ts';

const ARGO = 'resources-finalizer.argocd.argoproj.io';

const below = (child: any, ...owners: any[]) =>
  owned(child, {
    ownerReferences: owners.map(({ apiVersion, kind, metadata: { namespace, name } }) => ({
      apiVersion,
      kind,
      name,
      uid: [kind, namespace, name].join(':'),
    })),
  });

const stuck = (kind: string, finalizers = CLEANUP, group = 'acme.example') =>
  terminating(object(`${group}/v1`, kind, kind.startsWith('Cluster') ? undefined : 'shop', 'top', finalizers));

function fix(target: any, others: any[], options = {}, diagnose = diagnoseFixture) {
  const objects = [namespace('shop'), target, ...others];
  const { report } = diagnose({
    world: { objects, allowed: ['shop:other-operator'] },
    selection: { of: 'objects', namespace: 'shop', objects: [{ type: target.kind, name: target.metadata.name }] },
    options,
  });
  const names = (references: readonly any[] = []) => references.map(({ name }) => name).sort();
  return {
    risks: report.steps.filter(({ request }) => request).map(({ risk }) => risk),
    deletes: names(report.steps.flatMap(({ impact }) => impact?.deletes ?? [])),
    withoutController: names(report.steps.flatMap(({ impact }) => impact?.withoutController ?? [])),
    text: report.steps.map(({ consequence }) => consequence).join(' '),
    evidence: report.causes.flatMap(({ evidence }) => evidence).join(' '),
  };
}

test('ordinary children are one line of a lossy step, counted by kind', () => {
  const top = stuck('Stack');
  const web = below(deployment('shop', 'web'), top);
  const pods = [...'abcdefgh'].map((name) => below(pod('shop', name), web));
  expect(fix(top, [web, ...pods, configMap('shop', 'other')])).toMatchObject({
    risks: ['lossy'],
    deletes: [...'abcdefgh', 'web'],
    text: expect.stringContaining('also deletes 1 deployment and 8 pods: deployment/web in shop, pod/a in shop'),
  });
});

test('an object stays while another owner does, and so does all that is below an owner that orphans', () => {
  const [top, other] = [stuck('Stack'), configMap('shop', 'other')];
  const keeper = below(configMap('shop', 'keeper', ['orphan']), top);
  const children = [below(configMap('shop', 'shared'), top, other), below(configMap('shop', 'spared'), keeper)];
  expect(fix(top, [other, keeper, ...children]).deletes).toEqual(['keeper']);
});

test('an object with two owners is counted once, at the step that deletes the second', () => {
  const set = [deployment('shop', 'first'), configMap('shop', 'second')];
  const objects = [...set, below(object('v1', 'Secret', 'shop', 'shared'), ...set)];
  const { steps } = diagnoseFixture({ world: { objects }, selection: manifestsOf(set) }).report;
  expect(steps.filter(({ impact }) => impact?.deletes.length).map(({ target }) => target.name)).toEqual(['second']);
});

describe('a removal needs --force', () => {
  test('if the finalizer protects the dependents, and not if there are none', () => {
    const top = stuck('ApplicationSet', [ARGO], 'argoproj.io');
    const application = below(object('argoproj.io/v1', 'Application', 'shop', 'east', [ARGO]), top);
    expect([fix(top, []).risks, fix(top, [application]), fix(top, [application], { force: true })]).toMatchObject([
      ['lossy'],
      {
        risks: [],
        evidence: expect.stringMatching(/application\/east.*deletes everything that the Application deployed/),
      },
      { risks: ['forced'], deletes: ['east'] },
    ]);
  });

  test('if the name of an unknown finalizer says that it protects them', () => {
    const top = stuck('Stack', ['acme.example/keep-children']);
    expect([fix(top, []).risks, fix(top, [below(configMap('shop', 'child'), top)]).risks]).toEqual([['lossy'], []]);
  });

  test('if a namespace is reached through a CRD and its instance', () => {
    const top = stuck('ClusterPackage');
    const tenant = object('t.example/v1', 'ClusterTenant', undefined, 'fruit');
    const others = [
      below(crd('ClusterTenant', 't.example'), top),
      tenant,
      below(namespace('orchard'), tenant),
      pod('orchard', 'picker'),
    ];
    expect([fix(top, others).risks, fix(top, others, { force: true })]).toMatchObject([
      [],
      { risks: ['forced'], deletes: ['clustertenants.t.example', 'fruit', 'orchard', 'picker'] },
    ]);
  });

  test('if it lets a namespace finish that owns a live namespace', () => {
    const parent = terminating(namespace('shop', [], { spec: { finalizers: ['kubernetes'] } }));
    const objects = [parent, stuck('Stack'), below(namespace('child'), parent)];
    const run = (force: boolean) =>
      runFixture({ world: { objects }, selection: { of: 'namespaces', names: ['shop'] }, options: { force } }).report
        .steps;
    expect([run(false), run(true).map(({ risk, impact }) => [risk, impact?.deletes.map(({ name }) => name)])]).toEqual([
      [],
      [
        ['forced', []],
        ['safe', ['child']],
      ],
    ]);
  });
});

test('a claim that a stuck namespace owns elsewhere is listed, and --keep-volumes retains its volume', () => {
  const parent = terminating(namespace('shop', [], { spec: { finalizers: ['kubernetes'] } }));
  const [volume, claim] = boundClaim('elsewhere', 'data', 'Delete');
  volume.spec.claimRef = { uid: 'PersistentVolumeClaim:elsewhere:data' };
  const objects = [parent, stuck('Stack'), volume, below(claim, parent)];
  const { steps } = runFixture({
    world: { objects },
    selection: { of: 'namespaces', names: ['shop'] },
    options: { keepVolumes: true },
  }).report;
  expect([steps[0].target.name, steps.at(-1)?.impact?.deletes.map(({ name }) => name)]).toEqual([
    'elsewhere-data',
    ['data'],
  ]);
});

test('the catalogue does not promise that something keeps running which the garbage collector deletes', () => {
  const top = stuck('Application', [ARGO], 'argoproj.io');
  expect([fix(top, []).text, fix(top, [below(deployment('shop', 'web'), top)]).text]).toEqual([
    expect.stringMatching(/^Without the cleanup, everything/),
    expect.stringMatching(/^Kubernetes then also deletes deployment\/web.* For the objects that remain: Without/),
  ]);
});

test('the objects that lose their controller are named', () => {
  const top = stuck('Stack');
  const [account, role, binding, workload] = operator('other-operator', 'other.example');
  const theirs = object('other.example/v1', 'Queue', 'elsewhere', 'theirs', ['other.example/cleanup']);
  expect(fix(top, [account, role, binding, below(workload, top), theirs]).withoutController).toEqual(['theirs']);
});

test('a type that cannot be listed is named in the step', () => {
  const failing = { secrets: { code: 403, message: 'forbidden' } };
  const diagnose = (fixture: any) => runFixture({ ...fixture, world: { ...fixture.world, failing } });
  expect(fix(stuck('Stack'), [object('v1', 'Secret', 'shop', 'key')], {}, diagnose)).toMatchObject({
    risks: ['lossy'],
    text: expect.stringContaining('Could not read secrets in shop. Kubernetes may delete more'),
  });
});
