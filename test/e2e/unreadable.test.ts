import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { object, podSpec } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, remove } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();

/** Starts the API server again with a new key for PodTemplates, and without the old one. */
async function replaceKey(name: string) {
  const providers = [{ aescbc: { keys: [{ name, secret: randomBytes(32).toString('base64') }] } }];
  const settings = {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['podtemplates'], providers }],
  };
  const restart = await cluster.halt('kube-apiserver');
  restart(`--encryption-provider-config=${cluster.write(`${name}.json`, JSON.stringify(settings))}`);
  await until('it answers', () => cluster.kubectl('get', 'namespace', 'default'));
}

test("an object whose key is lost gets the server's reason and the steps to recover, and nothing is written", async () => {
  await replaceKey('first');
  await addNamespace(
    cluster,
    'sealed',
    object('v1', 'PodTemplate', 'sealed', 'one', [], { template: { spec: podSpec() } }),
  );
  await replaceKey('second');
  await remove(cluster, 'namespace', 'sealed');
  const user = new User(cluster);
  // It may have lost its Lease over the restarts, which would be another cause.
  await cluster.halt('kube-controller-manager');
  await cluster.kubectl('-n', 'kube-system', 'delete', 'lease', 'kube-controller-manager');
  for (const target of ['ns sealed', 'podtemplate one -n sealed']) {
    expect(await user.json(`${target} --yes --force`)).toMatchObject({
      code: 1,
      codes: ['object-unreadable'],
      text: expect.stringContaining('encryption configuration'),
    });
  }
  expect(user.writes()).toEqual([]);
});
