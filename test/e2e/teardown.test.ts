import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import {
  account,
  boundClaim,
  configMap,
  crd,
  deployment,
  HOLD,
  mounting,
  namespace,
  object,
  SECRET_VALUE,
  service,
  webhook,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, untilRefused } from '../harness/setup.ts';
import { expectGolden, steady, useCluster, useSharedCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';

const cluster = useSharedCluster();
// While a test exempts a namespace from a webhook, every other run on that cluster warns about it.
const clusterForExemptions = useCluster();

const bundle = (...objects: object[]) => objects.map((each) => `---\n${JSON.stringify(each)}\n`).join('');
const annotated = (annotations: object, labels = {}) => ({ metadata: { annotations, labels } });

test.concurrent(
  'waves go in order, each pinned to a UID; a diff deletes nothing, and a second run is harmless',
  async () => {
    const set = [
      namespace('order'),
      service('order', 'web'),
      deployment('order', 'web', 0),
      webhook('order', { service: { namespace: 'order', name: 'web' } }, 'ingresses', ['order']),
      object('v1', 'Secret', 'order', 'key', [], { stringData: { key: SECRET_VALUE } }),
    ];
    await addCrd(cluster, 'Part', 'order.example');
    await cluster.create(...set, object('order.example/v1', 'Part', 'order', 'one'));
    const input = bundle(...set, crd('Part', 'order.example'), object('order.example/v1', 'Part', 'order', 'one'));
    const user = new User(cluster);
    await until(
      'the controllers have made their objects',
      async () =>
        (await cluster.kubectl('-n', 'order', 'get', 'replicasets,endpoints,endpointslices', '-o', 'name'))
          .trim()
          .split('\n').length === 3,
    );
    // The generated names differ in length, and so would the line breaks.
    const { stdout } = await user.run('delete -f -', { input });
    const withoutNames = stdout
      .replace(/replicaset\/web-\w+/, 'replicaset/web-HASH')
      .replace(/endpointslice\/web-[^]*?\.\n/, '...\n');
    expectGolden('teardown.plan.txt', steady(withoutNames));
    const diff = await user.json('diff delete -f -', { input });
    expect([
      diff.code,
      user.writes(),
      diff.text.includes(SECRET_VALUE),
      diff.requests.every(({ dryRun }) => dryRun === 'server'),
    ]).toEqual([1, [], false, true]);

    const { code, report, requests } = await user.json('apply - --yes', { input: diff.stdout });
    expect([code, report.error]).toEqual([0, undefined]);
    expect(requests.every(({ request, target }) => request.body.preconditions.uid === target.uid)).toBe(true);
    const kinds = user.writes().map((write) => write.split(' ')[1].replace(/secrets|services/, 'rest'));
    expect(kinds).toEqual([
      'parts',
      'validatingwebhookconfigurations',
      'deployments',
      'rest',
      'rest',
      'customresourcedefinitions',
      'namespaces',
    ]);
    expect(await user.json('delete -f - --yes', { input })).toMatchObject({
      code: 0,
      report: { outcome: 'clear', steps: [] },
    });
  },
);

test.concurrent("what Helm keeps stays with its namespace, and so do Kubernetes' own, whatever the flags", async () => {
  const set = [
    namespace('helm'),
    configMap('helm', 'kept', [], annotated({ 'helm.sh/resource-policy': 'keep' })),
    configMap('helm', 'plain'),
  ];
  await cluster.create(...set);
  const user = new User(cluster);
  const { code, report } = await user.json('delete -f - --yes --include-foreign --force', {
    input: bundle(...set, namespace('kube-public'), namespace('default')),
  });
  expect([code, user.writes()]).toEqual([0, ['delete configmaps helm/plain']]);
  expect(
    report.notices
      .filter((notice: any) => notice.code === 'kept')
      .flatMap(({ affected }: any) => affected.map(({ name }: any) => name))
      .sort(),
  ).toEqual(['default', 'helm', 'kept', 'kube-public']);
});

test.concurrent(
  'a CRD with instances elsewhere is kept, until --include-foreign deletes and saves them first',
  async () => {
    await addCrd(cluster, 'Shared', 'shared.example');
    await addNamespace(cluster, 'neighbour', object('shared.example/v1', 'Shared', 'neighbour', 'theirs'));
    const input = bundle(crd('Shared', 'shared.example'));
    const user = new User(cluster);
    expect(await user.run('delete -f - --yes', { input })).toMatchObject({
      code: 0,
      all: expect.stringContaining('shared/theirs in neighbour'),
    });
    expect(user.writes()).toEqual([]);
    expect((await user.json('delete -f - --yes --include-foreign', { input })).code).toBe(0);
    expect(user.writes()).toEqual([
      'delete shareds neighbour/theirs',
      'delete customresourcedefinitions shareds.shared.example',
    ]);
  },
);

test.concurrent('an instance that appears at the prompt keeps its CRD, and the rest goes on', async () => {
  await addCrd(cluster, 'Late', 'late.example');
  await addNamespace(cluster, 'late');
  const user = new User(cluster);
  const { shows, keys, close } = await terminal(
    user,
    `kubectl unstick delete -f ${cluster.write('late.yaml', bundle(namespace('late'), crd('Late', 'late.example')))}`,
  );
  try {
    await shows(/Type yes:/);
    await cluster.create(object('late.example/v1', 'Late', 'default', 'theirs'));
    await keys('yes', 'Enter');
    expect([await shows(/exit \d/), user.writes()]).toEqual([
      expect.stringMatching(/Keeping[^]*exit 0/),
      ['delete namespaces late'],
    ]);
  } finally {
    await close();
  }
});

test.concurrent('an earlier generation goes, unless a foreign object uses it', async () => {
  const [now, idle, used] = ['2222222222', '4444444444', '5555555555'].map((hash) =>
    configMap('hashed', `settings-${hash}`),
  );
  await addNamespace(
    cluster,
    'hashed',
    now,
    idle,
    used,
    configMap('hashed', 'other-6666666666'),
    deployment('hashed', 'theirs', 0, { volumes: [{ name: 'v', configMap: { name: used.metadata.name } }] }),
  );
  const user = new User(cluster);
  expect((await user.json('delete -f - --yes', { input: bundle(now) })).text).toContain(
    'An old ConfigMap that kustomize generated',
  );
  expect(user.writes()).toEqual([
    'delete configmaps hashed/settings-2222222222',
    'delete configmaps hashed/settings-4444444444',
  ]);
});

test.concurrent("another overlay's generation stays, and so does one that a cluster-scoped object names", async () => {
  const [now, theirs, named, idle] = [
    ['2222222222', 'a', '2'],
    ['4444444444', 'b', '2'],
    ['5555555555', 'a', '1'],
    ['6666666666', 'a', '0'],
  ].map(([hash, app, version]) =>
    object('v1', 'Secret', 'overlays', `key-${hash}`, [], {
      metadata: { labels: { app, version }, annotations: { 'helm.sh/resource-policy': 'delete' } },
    }),
  );
  await addCrd(cluster, 'Issuer', 'issuers.example', 'Cluster');
  await addNamespace(
    cluster,
    'overlays',
    now,
    theirs,
    named,
    idle,
    object('issuers.example/v1', 'Issuer', undefined, 'main', [], { spec: { secretRef: named.metadata.name } }),
  );
  const user = new User(cluster);
  expect((await user.json('delete -f - --yes', { input: bundle(now) })).code).toBe(0);
  expect(user.writes()).toEqual(['delete secrets overlays/key-2222222222', 'delete secrets overlays/key-6666666666']);
});

test.concurrent('what Flux tracks gets a warning, and what comes back is reported with its manager', async () => {
  const tracked = configMap('flux', 'tracked', [], annotated({}, { 'kustomize.toolkit.fluxcd.io/name': 'apps' }));
  await addNamespace(cluster, 'flux', tracked);
  const user = new User(cluster);
  const running = user.json('delete -f - --yes', { input: bundle(namespace('flux-none'), tracked) });
  await until('it is put back', () => cluster.createAs('kustomize-controller', tracked));
  const { code, report, stderr } = await running;
  expect([code, user.writes(), stderr.includes("Flux's Kustomization apps manages")]).toEqual([
    1,
    ['delete configmaps flux/tracked'],
    true,
  ]);
  expect(report.causes[0]).toMatchObject({
    code: 'recreated',
    summary: expect.stringContaining('kustomize-controller'),
  });
});

test.concurrent('a wave that gets stuck is diagnosed and fixed, past a dead webhook too', async () => {
  const set = [configMap('sticks', 'held', [HOLD]), account('sticks', 'later')];
  await addNamespace(
    clusterForExemptions,
    'sticks',
    ...set,
    webhook('sticks', { service: { namespace: 'nowhere', name: 'x' } }, 'serviceaccounts', ['sticks']),
  );
  await untilRefused(clusterForExemptions, '-n', 'sticks', 'delete', 'serviceaccount', 'later');
  const user = new User(clusterForExemptions);
  const { code, codes } = await user.json('delete -f - --yes --force', { input: bundle(...set) });
  expect([code, codes]).toEqual([0, expect.arrayContaining(['controller-gone', 'webhook-unreachable'])]);
  expect(user.writes().map((write) => write.split(' ').slice(0, 2).join(' '))).toEqual([
    'delete configmaps',
    'patch configmaps',
    'patch validatingwebhookconfigurations',
    'delete serviceaccounts',
    'patch validatingwebhookconfigurations',
  ]);
});

test.concurrent('data that would be destroyed is listed, and --keep-volumes retains it', async () => {
  const [volume, claim] = boundClaim('data', 'data', 'Delete');
  const set = [claim, deployment('data', 'db', 1, mounting('data'))];
  await addNamespace(cluster, 'data', volume, ...set);
  await until(
    'the claim is bound',
    async () => (await cluster.get('-n', 'data', 'pvc', 'data')).status.phase === 'Bound',
  );
  const user = new User(cluster);
  expect((await user.run('delete -f -', { input: bundle(...set) })).all).toMatch(
    /destroys the data of persistentvolume\/data-data /,
  );
  const plan = cluster.write(
    'data-plan.json',
    (await user.run('diff delete -f - -o json', { input: bundle(...set) })).stdout,
  );
  expect((await user.run(`apply ${plan}`)).all).toMatch(/destroys the data of persistentvolume\/data-data /);
  expect((await user.json('delete -f - --yes --keep-volumes', { input: bundle(...set) })).code).toBe(0);
  expect(user.writes()).toEqual([
    'patch persistentvolumes data-data',
    'delete deployments data/db',
    'delete persistentvolumeclaims data/data',
  ]);
});

test.concurrent(
  'folders, -R, -n and bad input behave as in kubectl, and nothing is deleted before all is read',
  async () => {
    const folder = cluster.path('manifests');
    mkdirSync(`${folder}/sub`, { recursive: true });
    const bare = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
    for (const [file, text] of Object.entries({ 'a.yaml': bare('a'), 'notes.txt': bare('c'), 'sub/b.yml': bare('b') }))
      writeFileSync(`${folder}/${file}`, text);
    await addNamespace(cluster, 'files', ...['a', 'b', 'c'].map((name) => configMap('files', name)));
    const user = new User(cluster);
    const names = async (flags: string) =>
      (await user.json(`diff delete -n files -f ${folder} ${flags}`)).requests.map(({ target }) => target.name);
    expect([await names(''), await names('-R')]).toEqual([['a'], ['a', 'b']]);
    const fails = async (input: string, why: RegExp) =>
      expect(await user.run(`delete -n files -f ${folder} -f - --yes`, { input })).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(why),
      });
    await fails(`${bare('x')}---\nkind: ConfigMap\n  oops: 1\n`, /standard input:7: /);
    await fails(bundle(configMap('elsewhere', 'x')), /standard input:2: .*-n says files/);
    await fails(bare('x').replace('ConfigMap', 'ConfigMop'), /no kind ConfigMop/);
    expect(await user.run(`delete -k ${folder} --yes`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Building .* with .*kustomize.*\n.*unable to find one of/),
    });
    expect(user.writes()).toEqual([]);
  },
);

test.concurrent('with manifests on standard input, the prompt uses the terminal', async () => {
  await addNamespace(cluster, 'piped', configMap('piped', 'one'));
  const user = new User(cluster);
  const { shows, keys, close } = await terminal(
    user,
    `kubectl unstick delete -f - < ${cluster.write('piped.yaml', bundle(configMap('piped', 'one')))}`,
  );
  try {
    await shows(/Type yes:/);
    await keys('yes', 'Enter');
    expect([await shows(/exit \d/), user.writes()]).toEqual([
      expect.stringContaining('exit 0'),
      ['delete configmaps piped/one'],
    ]);
  } finally {
    await close();
  }
});
