// OpenShift serves each role and role binding again in authorization.openshift.io, with the same UID.
import { describe, expect, test } from '@jest/globals';
import { binding, namespace, object } from '../harness/objects.ts';
import { plan } from './teardown-world.ts';

const DEFAULTS = ['deployers', 'image-builders', 'image-pullers'].map((name) =>
  binding(`system:${name}`, `system:${name}`, 'shop:default', 'shop'),
);
const ROLE = object('rbac.authorization.k8s.io/v1', 'Role', 'shop', 'reader');
const copiesOf = (objects: any[]): any[] =>
  objects.map((each) => ({ ...each, apiVersion: 'authorization.openshift.io/v1' }));

describe.each<[string, (objects: any[]) => any[]]>([
  ['after', (objects) => [...objects, ...copiesOf(objects)]],
  ['before', (objects) => [...copiesOf(objects), ...objects]],
])("when discovery has OpenShift's group %s the built-in group", (_, twice) => {
  test('the default role bindings do not keep a namespace', () => {
    expect(plan([namespace('shop')], twice(DEFAULTS)).deleted).toEqual(['Namespace/shop']);
  });

  test('a role in the manifests does not keep its namespace', () => {
    const around = twice([...DEFAULTS, ROLE]).filter((each) => each !== ROLE);
    expect(plan([namespace('shop'), ROLE], around).deleted).toEqual(['Role/reader', 'Namespace/shop']);
  });

  test('a role that is not in the manifests keeps the namespace, and is named once', () => {
    const { deleted, said } = plan([namespace('shop')], twice([...DEFAULTS, ROLE]));
    expect([deleted, said.match(/role[\w.]*\/[\w:-]+/g)]).toEqual([[], ['role/reader']]);
  });
});

test("a role in the manifests under OpenShift's group does not keep its namespace", () => {
  expect(plan([namespace('shop'), ...copiesOf([ROLE])], [ROLE]).deleted).toEqual(['Role/reader', 'Namespace/shop']);
});
