import { afterAll, expect, test } from '@jest/globals';
import { serviceWithoutStorage } from '../demo-chain.ts';
import { SimulatedNodes } from '../harness/simulated-nodes.ts';
import { expectGolden, steady, useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

afterAll(() => nodes.stop());
const cluster = useCluster();
const nodes = new SimulatedNodes(cluster);

test('the chain of the demo and the README leads from a Service to a missing StorageClass', async () => {
  await serviceWithoutStorage(cluster, nodes);
  const user = new User(cluster);
  const { code, stdout } = await user.run('svc wiki -n docs --stuck-after 0s');
  expect([code, user.writes()]).toEqual([1, []]);
  const text = steady(stdout)
    // The pod's name varies in length, so its padding is replaced too.
    .replace(/pod\/wiki-\S+ +/, 'pod/wiki-54fbdc779f-br27c       ')
    // The scheduler of Kubernetes 1.25 puts a count here.
    .replace('available: 1 pod has', 'available: pod has');
  expectGolden('chain.txt', text);
  expect((await user.run('svc wiki -n docs --stuck-after 1h')).all).toContain(
    'It is not known yet whether service/wiki in docs is stuck. It is too early to call pod/wiki-',
  );
  expect((await user.run('pods -n docs --stuck-after 1h')).all).toContain('No pod in docs counts as stuck yet.');
  expect((await user.run('pods -n default')).all).toContain('No pod is stuck in default.');
});
