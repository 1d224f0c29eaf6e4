// A pipeline often deploys, and tears down, with an account that its own manifests define.
import { expect, test } from '@jest/globals';
import { account, binding, clusterRole, configMap, deployment, namespace, object } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { useSharedCluster } from '../harness/suite.ts';
import { bundle, User } from '../harness/user.ts';

const cluster = useSharedCluster();

/** The flag that logs in as a service account, once that may delete ConfigMaps at home. */
async function loginOf(home: string, name: string) {
  const asked = ['auth', 'can-i', 'delete', 'configmaps', '-n', home, `--as=system:serviceaccount:${home}:${name}`];
  await until('the binding counts', () => cluster.kubectl(...asked));
  return `--token=${(await cluster.kubectl('create', 'token', name, '-n', home)).trim()}`;
}

const left = async (...args: string[]) =>
  (await cluster.kubectl('get', ...args, '--ignore-not-found', '-o', 'name')).trim().split('\n').filter(Boolean);

const keptIn = ({ notices }: any) =>
  notices
    .find(({ code }: any) => code === 'still-kept')
    ?.affected.map(({ kind, name }: any) => `${kind}/${name}`)
    .sort();

test.concurrent('the account, binding and role of the run stay, and an administrator can finish', async () => {
  const inside = [account('ci', 'deployer'), account('ci', 'web'), configMap('ci', 'web'), deployment('ci', 'web', 0)];
  const rights = [
    clusterRole('ci', ['*'], ['*'], ['*']),
    binding('ci', 'ci', 'ci:deployer'),
    binding('ci-web', 'view', 'ci:web'),
  ];
  await addNamespace(cluster, 'ci', ...inside, ...rights);
  const set = bundle(namespace('ci'), ...inside, ...rights);
  const user = new User(cluster);

  const { code, report, text } = await user.json(`delete -f - --yes ${await loginOf('ci', 'deployer')}`, set);
  expect([code, keptIn(report)]).toEqual([
    0,
    ['ClusterRole/ci', 'ClusterRoleBinding/ci', 'Namespace/ci', 'ServiceAccount/deployer'],
  ]);
  expect(text).toMatch(/you get your permissions from them.*as another user/);
  expect(await left('-n', 'ci', 'sa/web', 'cm/web', 'deploy/web', 'clusterrolebinding/ci-web')).toEqual([]);

  expect((await user.json('delete -f - --yes', set)).code).toBe(0);
  expect(await left('ns/ci', 'clusterrole/ci', 'clusterrolebinding/ci')).toEqual([]);
});

test.concurrent('rights that end at a namespace are kept too, and a role that grants none of them goes', async () => {
  const role = (name: string, resources: string[]) =>
    object('rbac.authorization.k8s.io/v1', 'Role', 'team', name, [], {
      rules: [{ apiGroups: ['*'], resources, verbs: ['*'] }],
    });
  const bound = (name: string) => {
    const made = binding(name, name, 'team:deployer', 'team');
    return { ...made, roleRef: { ...made.roleRef, kind: 'Role' } };
  };
  const set = [
    role('deploy', ['configmaps', 'roles', 'rolebindings']),
    role('debug', ['pods/log']),
    bound('deploy'),
    bound('debug'),
    configMap('team', 'settings'),
  ];
  await addNamespace(cluster, 'team', account('team', 'deployer'), ...set);
  const line = `delete -f - --yes ${await loginOf('team', 'deployer')}`;
  const { code, report } = await new User(cluster).json(line, bundle(...set));
  expect([code, keptIn(report)]).toEqual([0, ['Role/deploy', 'RoleBinding/deploy']]);
  expect(await left('-n', 'team', 'role/debug', 'rolebinding/debug', 'cm/settings')).toEqual([]);
});

test.concurrent('a namespace that contains the account stays, even with --include-foreign', async () => {
  const set = [namespace('home'), configMap('home', 'settings')];
  await addNamespace(cluster, 'home', set[1], account('home', 'runner'));
  await cluster.create(binding('runner', 'cluster-admin', 'home:runner'));
  const [user, login] = [new User(cluster), await loginOf('home', 'runner')];

  const { text } = await user.json(`diff delete -f - ${login}`, bundle(...set));
  expect(text).toContain('deleting it would also delete serviceaccount/runner in home');
  expect(text).not.toContain('--include-foreign');

  const { code } = await user.json(`delete -f - --yes --include-foreign ${login}`, bundle(...set));
  expect([code, await left('-n', 'home', 'sa/runner', 'cm/settings')]).toEqual([0, ['serviceaccount/runner']]);
});
