import { afterAll, expect, test } from '@jest/globals';
import { NODE } from '../harness/kubelet.ts';
import { budget, deployment } from '../harness/objects.ts';
import { start, until } from '../harness/processes.ts';
import { SimulatedNodes } from '../harness/simulated-nodes.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';
import { addRunning, podsIn, untilReported } from '../harness/workloads.ts';

/** After each change to a pod, how many are ready and are not being deleted. */
function readyCounts(events: string): number[] {
  const ready = new Set<string>();
  return events
    .trim()
    .split('\n')
    .map((line) => {
      const [name, status, deleted] = line.split(',');
      ready[status === 'True' && !deleted ? 'add' : 'delete'](name);
      return ready.size;
    });
}

withKubelet('the drain of a real node', (cluster) => {
  const nodes = new SimulatedNodes(cluster);
  afterAll(() => nodes.stop());

  test('the only replica moves to another node, and one is ready at every moment', async () => {
    await addRunning(cluster, 'shop', deployment('shop', 'web'), budget('shop', 'web', { minAvailable: 1 }));
    await cluster.kubectl('cordon', NODE);
    const user = new User(cluster);
    const drain = `node ${NODE} --fix drain --yes --timeout=120s`;
    await untilReported(cluster, `node ${NODE}`, /can never allow/);
    expect([(await user.json(drain)).text, user.writes()]).toEqual([
      expect.stringContaining('the cluster has no other node'),
      [],
    ]);

    await nodes.add('spare');
    const fields =
      '{.metadata.name},{.status.conditions[?(@.type=="Ready")].status},{.metadata.deletionTimestamp}{"\\n"}';
    const kubectl = [`${cluster.bin}/kubectl`, '--kubeconfig', cluster.path('setup.kubeconfig')];
    const watch = start([
      ...cluster.enter,
      ...kubectl,
      'get',
      'pods',
      '-n',
      'shop',
      '--watch',
      '-o',
      `jsonpath=${fields}`,
    ]);
    await until('the watch has begun', () => watch.output());
    const { report } = await user.json(drain);
    await until('one pod is left', async () => (await podsIn(cluster, 'shop')).length === 1);
    watch.child.kill();
    const counts = readyCounts((await watch.finished).stdout);

    expect([report.outcome, Math.min(...counts), counts.includes(2)]).toEqual(['fixed', 1, true]);
    expect(user.writes()).toEqual([
      'patch deployments shop/web',
      expect.stringMatching(/^create pods\/eviction/),
      'patch deployments shop/web',
    ]);
    expect((await podsIn(cluster, 'shop')).map(({ spec }) => spec.nodeName)).toEqual(['spare']);
  });
});
