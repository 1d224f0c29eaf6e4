// Admission that Kubernetes 1.34 does not have by default: mutating policies, and configuration from files.
import { describe, expect, test } from '@jest/globals';
import { deniedBy } from '../../src/k8s/failure.ts';
import { configMap, HOLD, namespace, object, webhook } from '../harness/objects.ts';
import { planFor, team, TEAM, terminating } from './deletion-world.ts';
import { diagnoseFixture } from './failed-reads.ts';

const HELD = terminating(configMap('team', 'held', [HOLD]));
const POLICY = object('admissionregistration.k8s.io/v1', 'MutatingAdmissionPolicy', undefined, 'stamp');
const NO_ANSWER = {
  code: 500,
  message:
    'Internal error occurred: failed calling webhook "guard.example.com": failed to call webhook: ' +
    'Post "https://guard.test/check?timeout=5s": connection refused',
};
const listed = (url: string, resource: string): object =>
  webhook('guard', { url }, resource, [], { namespaceSelector: {} });

describe('a webhook that fails a dry run and is not in the API', () => {
  test.each<[string, object[]]>([
    ['there is no configuration', []],
    ['a webhook of that name has another address', [listed('https://other.test/check', 'configmaps')]],
    ['a webhook of that name checks another type', [listed('https://guard.test/check', 'secrets')]],
  ])('is named, and nothing is planned, if %s', (_, configurations) => {
    const world = { objects: [team(), HELD, ...configurations], refusals: { configmaps: NO_ANSWER } };
    const { causes, steps, text } = planFor(world, TEAM, { force: true });
    expect([causes, steps]).toEqual([['webhook-unreachable blocked', 'controller-gone blocked'], []]);
    expect(text).toMatch(/guard\.example\.com does not answer.*https:\/\/guard\.test\/check\..*staticManifestsDir/);
  });

  test('is reported for a live object', () => {
    const live = configMap('team', 'live');
    const { notices } = diagnoseFixture({
      world: { objects: [namespace('team'), live, POLICY], refusals: { configmaps: NO_ANSWER } },
      selection: { of: 'objects', namespace: 'team', objects: [{ type: 'configmap', name: 'live' }] },
    });
    expect(notices.map(({ summary }) => summary)).toContain(
      'The webhook guard.example.com does not answer, so the API server would refuse updates of configmap/live in team.',
    );
  });
});

test.each([
  ["policy 'stamp' with binding 'all' denied request: no such key", { policy: 'stamp', isMutating: true }],
  ['policy "stamp" denied request: failed to configure policy', { policy: 'stamp', isMutating: true }],
  ["ValidatingAdmissionPolicy 'keep' with binding 'all' denied request: no", { policy: 'keep' }],
  [`admission webhook "a.test" denied the request: policy 'own' denied request`, { webhook: 'a.test' }],
  ["violates the policy 'restricted'", {}],
])('the refusal %s', (message, names) => expect(deniedBy(message)).toEqual(names));

describe("a policy that only the namespace's condition names", () => {
  function causesFor(name: string, ...objects: object[]): string[] {
    const message = `Failed to delete all resource types, 1 remaining: policy '${name}' with binding 'all' denied request: no`;
    const home = team([{ type: 'NamespaceDeletionContentFailure', status: 'True', message }]);
    const { report } = diagnoseFixture({
      world: { objects: [home, configMap('team', 'plain'), ...objects] },
      selection: TEAM,
    });
    return report.causes.filter(({ code }) => code === 'admission-denied').map(({ subject }) => subject.kind);
  }

  test('is the cause while it exists', () => expect(causesFor('stamp', POLICY)).toEqual(['MutatingAdmissionPolicy']));

  test('is not the cause after it was deleted', () => expect(causesFor('deleted', POLICY)).toEqual([]));

  test('is the cause if it comes from a file', () => expect(causesFor('a.static.k8s.io')).toEqual(['Namespace']));
});
