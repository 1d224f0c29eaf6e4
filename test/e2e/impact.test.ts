// Compares what a plan says will be deleted with what the real garbage collector then deletes.
import { writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import {
  account,
  clusterRole,
  configMap,
  crd,
  deployment,
  HOLD,
  namespace,
  object,
  service,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, remove } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();

/** Each object by its name, with the names of its owners. The first one is deleted. Owners come before their dependents. */
type Graph = [made: any, ...owners: string[]][];

const argumentsOf = ({ apiVersion, kind, metadata: { namespace, name } }: any) => [
  apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind,
  name,
  ...(namespace ? ['-n', namespace] : []),
];

async function create(graph: Graph) {
  const live = new Map<string, any>();
  for (const [made, ...owners] of graph) {
    const ownerReferences = owners.map((name) => {
      const { apiVersion = 'unserved.example/v1', kind = 'Ghost', metadata } = live.get(name) ?? {};
      return { apiVersion, kind, name, uid: metadata?.uid ?? name };
    });
    await until(`${made.kind} is served`, () =>
      cluster.create({ ...made, metadata: { ...made.metadata, ownerReferences } }).then(() => true),
    );
    live.set(made.metadata.name, await cluster.get(...argumentsOf(made)));
  }
  return [...live.values()];
}

/** The garbage collector has seen a type once it has deleted an object of it. Before that, it would miss an owner. */
async function collectorKnows(kind: string, group: string) {
  await addCrd(cluster, kind, group, 'Cluster');
  await create([
    [object(`${group}/v1`, kind, undefined, 'probe')],
    [clusterRole(`probe.${group}`, [''], ['pods']), 'probe'],
  ]);
  await remove(cluster, `${kind}.${group}`, 'probe');
  await until(
    'the garbage collector knows the type',
    async () => !(await cluster.get('clusterrole', `probe.${group}`)),
  );
}

const role = (name: string) => clusterRole(name, [''], ['pods']);
const secret = (within: string, name: string, rest = {}) => object('v1', 'Secret', within, name, [], rest);

/** ConfigMaps in which each has up to two earlier ones as owners. The same seed gives the same graph. */
function randomGraph(within: string, seed: number): Graph {
  const next = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  return Array.from({ length: 12 }, (_, index) => {
    const owners = index < 2 ? [] : Array.from({ length: 1 + next(2) }, () => `m${index === 2 ? 0 : next(index)}`);
    return [configMap(within, `m${index}`, index > 2 && next(8) === 0 ? ['orphan'] : []), ...new Set(owners)];
  });
}

const GRAPHS: Record<string, (name: string) => Graph> = {
  chain: (n) => [
    [configMap(n, 'top')],
    [secret(n, 'middle'), 'top'],
    [configMap(n, 'bottom'), 'middle'],
    [configMap(n, 'other')],
  ],
  diamond: (n) => [
    [configMap(n, 'top')],
    [secret(n, 'left'), 'top'],
    [secret(n, 'right'), 'top'],
    [configMap(n, 'both'), 'left', 'right'],
  ],
  'shared-child': (n) => [
    [configMap(n, 'top')],
    [configMap(n, 'other')],
    [secret(n, 'shared'), 'top', 'other'],
    [secret(n, 'below'), 'shared'],
  ],
  'orphaning-child': (n) => [
    [configMap(n, 'top')],
    [configMap(n, 'keeper', ['orphan']), 'top'],
    [secret(n, 'spared'), 'keeper'],
  ],
  'unserved-owner': (n) => [[configMap(n, 'top')], [secret(n, 'haunted'), 'top', 'ghost'], [secret(n, 'plain'), 'top']],
  workload: (n) => [
    [configMap(n, 'top')],
    [deployment(n, 'web', 0), 'top'],
    [service(n, 'front'), 'top'],
    [account(n, 'robot'), 'top'],
    [
      secret(n, 'token', {
        type: 'kubernetes.io/service-account-token',
        metadata: { annotations: { 'kubernetes.io/service-account.name': 'robot' } },
      }),
    ],
  ],
  'across-namespaces': (n) => [
    [role(n)],
    [configMap(n, 'here'), n],
    [configMap('default', `${n}-there`), n],
    [role(`${n}-part`), n],
  ],
  'nested-namespaces': (n) => [
    [role(n)],
    [namespace(`${n}-a`), n],
    [namespace(`${n}-b`), `${n}-a`],
    [secret(`${n}-b`, 'content')],
    [secret(n, 'outside')],
  ],
  definition: (n) => [
    [role(n)],
    [crd('Widget', `${n}.example`), n],
    [object(`${n}.example/v1`, 'Widget', n, 'instance')],
    [secret(n, 'outside')],
  ],
  ...Object.fromEntries([11, 2222, 333_333].map((seed) => [`random-${seed}`, (n: string) => randomGraph(n, seed)])),
};

async function compare(live: any[], command: string) {
  const user = new User(cluster);
  const { steps } = (await user.json(`diff ${command}`)).report;
  const promised: any[] = steps.flatMap(({ target, request, impact }: any) => [
    ...(request ? [target] : []),
    ...(impact?.deletes ?? []),
  ]);
  expect((await user.json(`${command} --yes`)).code).toBe(0);
  await until('all that the plan named is gone', async () =>
    (await Promise.all(promised.map((each) => isGone({ ...each, metadata: each })))).every(Boolean),
  );
  // The garbage collector works in order, so it is idle once it has deleted a later dependent.
  const probe = `after-${live[0].metadata.uid}`;
  await create([[role(probe)], [role(`${probe}-child`), probe]]);
  await remove(cluster, 'clusterrole', probe);
  await until('the garbage collector is idle', () => isGone(role(`${probe}-child`)));
  const gone = await Promise.all(live.map(isGone));
  const names = (objects: any[]) => objects.map(({ metadata }) => metadata.name);
  expect(names(live.filter((_, index) => gone[index]))).toEqual(
    names(live.filter(({ metadata }) => promised.some(({ uid }) => uid === metadata.uid))),
  );
}

const isGone = (made: any) =>
  cluster.get(...argumentsOf(made)).then(
    (found) => !found,
    (error) => /doesn't have a resource type|could not find the requested/.test(error.message) || Promise.reject(error),
  );

test.concurrent.each(Object.keys(GRAPHS))('the removal of a finalizer deletes what its plan said: %s', async (name) => {
  await addNamespace(cluster, name);
  const [[top], ...others] = GRAPHS[name](name);
  const live = await create([[{ ...top, metadata: { ...top.metadata, finalizers: [HOLD] } }], ...others]);
  await remove(cluster, ...argumentsOf(top));
  await compare(live, `${argumentsOf(top).join(' ')} --force`);
});

test.concurrent.each(Object.keys(GRAPHS))('delete TYPE NAME deletes what its plan said: %s', async (kind) => {
  const name = `live-${kind}`;
  await addNamespace(cluster, name);
  const live = await create(GRAPHS[kind](name));
  await compare(live, `delete ${argumentsOf(live[0]).join(' ')} --include-foreign`);
});

test.concurrent('a saved plan is refused if its object has come to own more', async () => {
  await collectorKnows('Tenant', 'saved.example');
  const [tenant] = await create([
    [object('saved.example/v1', 'Tenant', undefined, 'saved', [HOLD])],
    [namespace('saved-a'), 'saved'],
  ]);
  await remove(cluster, 'tenant.saved.example', 'saved');
  const user = new User(cluster);
  expect((await user.json('tenant.saved.example saved --yes')).code).toBe(1);
  const file = cluster.path('saved-impact.json');
  writeFileSync(file, (await user.json('diff tenant.saved.example saved --force')).stdout);
  const ownerReferences = [{ apiVersion: tenant.apiVersion, kind: 'Tenant', name: 'saved', uid: tenant.metadata.uid }];
  await cluster.create(namespace('saved-b', [], { metadata: { ownerReferences } }));
  expect([await user.run(`apply ${file} --yes`), user.writes()]).toMatchObject([
    { code: 2, all: expect.stringContaining('it would now also delete namespace/saved-b') },
    [],
  ]);
  await cluster.patch(['namespace', 'saved-b'], { metadata: { ownerReferences: null } });
  expect(await user.run(`apply ${file} --yes`)).toMatchObject({
    code: 0,
    all: expect.stringContaining('also deletes namespace/saved-a'),
  });
});
