import { expect, test } from '@jest/globals';
import { account, binding, clusterRole, configMap, object } from '../harness/objects.ts';
import { owned, ownedBy, plan } from './teardown-world.ts';

const SET = [
  account('shop', 'ci'),
  binding('near', 'deploy', 'shop:ci', 'shop'),
  binding('a "wide" one', 'deploy', 'shop:ci'),
  clusterRole('deploy', ['*'], ['*']),
  configMap('shop', 'settings'),
];

test.each([
  ['', []],
  ['EKS Access Policy: allowed by ClusterRoleBinding "deploy" of ClusterRole "deploy" to User "ci"', []],
  ['RBAC: allowed by ClusterRoleBinding "admins" of ClusterRole "cluster-admin" to Group "ci"', []],
  ['RBAC: allowed by RoleBinding "near/elsewhere" of Role "deploy" to ServiceAccount "ci/elsewhere"', []],
  ['RBAC: allowed by ClusterRoleBinding "admins" of ClusterRole "deploy" to User "ci/shop"', ['ClusterRole/deploy']],
  [
    'RBAC: allowed by RoleBinding "near/shop" of ClusterRole "deploy" to ServiceAccount "ci/shop"',
    ['ServiceAccount/ci', 'RoleBinding/near', 'ClusterRole/deploy'],
  ],
  [
    String.raw`RBAC: allowed by ClusterRoleBinding "a \"wide\" one" of ClusterRole "edit" to Group "staff"`,
    ['ClusterRoleBinding/a "wide" one'],
  ],
])('with the reason %j, a teardown keeps %j', (grant, kept) => {
  const { deleted } = plan(SET, [], { grant });
  const all = SET.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  expect(all.filter((each) => !deleted.includes(each))).toEqual(kept);
});

test("a member is kept if the garbage collector would also delete the run's binding", () => {
  const tenant = object('acme.example/v1', 'Tenant', 'shop', 'team');
  const made = owned(binding('made', 'admin', 'lead', 'shop'), ownedBy('acme.example/v1', 'Tenant', 'team'));
  const grant = 'RBAC: allowed by RoleBinding "made/shop" of ClusterRole "admin" to User "lead"';
  expect(plan([tenant, configMap('shop', 'settings')], [made], { grant })).toMatchObject({
    deleted: ['ConfigMap/settings'],
    said: expect.stringContaining('deleting it would also delete rolebinding/made in shop'),
  });
});
