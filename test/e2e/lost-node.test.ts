import { expect, test } from '@jest/globals';
import { NODE } from '../harness/kubelet.ts';
import { boundClaim, mounting, pod } from '../harness/objects.ts';
import { addNamespace, deleteNamespace, remove, storedUnder } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

withKubelet('pods on a real node', (cluster, node) => {
  async function database(name: string) {
    await addNamespace(
      cluster,
      name,
      ...boundClaim(name, 'data', 'Retain', cluster.folder),
      pod(name, 'db-0', mounting('data'), [], { volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
    );
    await cluster.kubectl('-n', name, 'wait', '--for=condition=Ready', 'pod/db-0', '--timeout=120s');
  }

  test('a running pod on a claim is deleted only with --force, and gracefully', async () => {
    await database('running');
    await remove(cluster, '-n', 'running', 'pvc', 'data');
    const user = new User(cluster);
    expect(await user.json('pvc/data -n running --yes')).toMatchObject({ code: 1, codes: ['claim-in-use'] });
    const { code, requests } = await user.json('pvc/data -n running --yes --force');
    expect([code, requests[0].request.body.gracePeriodSeconds, user.writes()]).toEqual([
      0,
      undefined,
      ['delete pods running/db-0'],
    ]);
  });

  test('a dead node is blamed; with --force its pod is removed, and the claim goes by itself', async () => {
    await database('lost');
    await node().pullThePlug();
    await cluster.kubectl('wait', '--for=condition=Ready=Unknown', `node/${NODE}`, '--timeout=150s');
    await deleteNamespace(cluster, 'lost');
    const user = new User(cluster);
    const { code, report, text } = await user.json('ns lost --yes');
    expect([code, user.writes()]).toEqual([1, []]);
    expect(report.causes).toMatchObject([{ code: 'node-lost', subject: { kind: 'Node', name: NODE } }]);
    expect(text).toContain('corrupts the data');
    expect((await user.json('ns lost --yes --force')).code).toBe(0);
    expect([user.writes(), await storedUnder(cluster, 'lost')]).toEqual([
      ['delete pods lost/db-0', 'patch namespaces lost'],
      [],
    ]);
  });
});
