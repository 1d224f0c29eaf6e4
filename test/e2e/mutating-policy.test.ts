import { describe, expect, test } from '@jest/globals';
import { DEFAULT_VERSION, VERSION } from '../harness/binaries.ts';
import { configMap, deployment, HOLD, object } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, deleteNamespace, untilRefused } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const API = 'admissionregistration.k8s.io/v1beta1';

/** A policy for the namespace of the same name. Its expression always fails, so it refuses each of these requests. */
function failing(name: string, operation: string, resource: string): object[] {
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: [operation], resources: [resource] }],
  };
  const expression = '[JSONPatch{op: "add", path: "/metadata/generateName", value: string(1 / 0)}]';
  const mutations = [{ patchType: 'JSONPatch', jsonPatch: { expression } }];
  const spec = { matchConstraints, mutations, failurePolicy: 'Fail', reinvocationPolicy: 'Never' };
  return [
    object(API, 'MutatingAdmissionPolicy', undefined, name, [], { spec }),
    object(API, 'MutatingAdmissionPolicyBinding', undefined, name, [], { spec: { policyName: name } }),
  ];
}

(VERSION === DEFAULT_VERSION ? describe : describe.skip)('a MutatingAdmissionPolicy', () => {
  const cluster = useCluster({ laterGates: true });

  async function refusingUpdates(name: string): Promise<void> {
    const policy = failing(name, 'UPDATE', 'configmaps');
    await addNamespace(cluster, name, configMap(name, 'held', [HOLD]), ...policy);
    await untilRefused(cluster, '-n', name, 'label', 'configmap', 'held', 'a=b');
  }

  test.concurrent('that refuses the removal of a finalizer is named and obeyed', async () => {
    await refusingUpdates('stuck');
    await deleteNamespace(cluster, 'stuck');
    const user = new User(cluster);
    const { code, report } = await user.json('ns stuck --yes --force');
    expect([code, user.writes(), report.causes[0]]).toMatchObject([
      1,
      [],
      {
        code: 'admission-denied',
        summary: expect.stringContaining('The admission policy stuck denies'),
        subject: { apiVersion: API, kind: 'MutatingAdmissionPolicy', name: 'stuck' },
        evidence: [expect.stringMatching(/^policy 'stuck' with binding 'stuck' denied request/)],
      },
    ]);
    const [, words] = /: kubectl (describe .*)/.exec(report.causes[0].advice[0])!;
    expect(await cluster.kubectl(...words.split(' '))).toMatch(/Kind: +MutatingAdmissionPolicy/);
  });

  test.concurrent('that refuses updates of a live object is named in a notice', async () => {
    await refusingUpdates('live');
    const { report } = await new User(cluster).json('configmap held -n live');
    expect(report.notices).toMatchObject([
      { code: 'not-deleting' },
      { code: 'admission-refuses', summary: expect.stringContaining('The admission policy live denies') },
    ]);
  });

  test.concurrent("that refuses a Deployment's pods is the cause", async () => {
    await addNamespace(cluster, 'pods', ...failing('pods', 'CREATE', 'pods'));
    await until('the default service account exists', () => cluster.get('-n', 'pods', 'serviceaccount', 'default'));
    await untilRefused(cluster, '-n', 'pods', 'run', 'probe', '--image=none');
    await cluster.create(deployment('pods', 'web', 1));
    await until('the Deployment reports the refusal', async () =>
      JSON.stringify((await cluster.get('-n', 'pods', 'deployment', 'web')).status).includes('denied request'),
    );
    const { code, report } = await new User(cluster).json('deployment web -n pods --stuck-after 0s');
    expect([code, report.causes]).toMatchObject([
      1,
      [{ code: 'pod-creation-denied', subject: { kind: 'MutatingAdmissionPolicy', name: 'pods' } }],
    ]);
  });
});
