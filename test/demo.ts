import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { serviceWithoutStorage } from './demo-chain.ts';
import { Cluster } from './harness/cluster.ts';
import { stuckRookCeph } from './harness/setup.ts';
import { SimulatedNodes } from './harness/simulated-nodes.ts';
import { User } from './harness/user.ts';

const cluster = new Cluster();
const nodes = new SimulatedNodes(cluster);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void cluster.stop().then(() => process.exit(1)));
try {
  console.log('Starting a temporary Kubernetes control plane on loopback. Your own kubeconfig is not used.');
  await cluster.start();
  const { env } = new User(cluster);
  const show = async (line: string, expected: number): Promise<void> => {
    console.log(`\n$ kubectl ${line}`);
    const { TERM, NO_COLOR } = process.env;
    const [code] = await once(
      spawn(path.join(cluster.bin, 'kubectl'), line.split(' '), {
        env: { ...env, TERM, NO_COLOR },
        stdio: ['ignore', 'inherit', 'inherit'],
      }),
      'exit',
    );
    if (code !== expected) throw new Error(`kubectl ${line} ended with ${code}, not ${expected}`);
  };

  console.log('\n1. A Service has no endpoints. The cause is three objects away.');
  await serviceWithoutStorage(cluster, nodes);
  await show('get service,deployment,pod -n docs', 0);
  await show('unstick svc wiki -n docs --stuck-after 0s', 1);

  console.log('\n2. The namespace of a Ceph cluster was deleted, and its operator with it.');
  await stuckRookCeph(cluster);
  await show('get namespace rook-ceph', 0);
  await show('get all -n rook-ceph', 0);
  await show('unstick diff ns rook-ceph --stuck-after 0s', 1);
  await show('unstick ns rook-ceph --stuck-after 0s --yes', 0);
  await show('get namespaces', 0);
} finally {
  await nodes.stop();
  await cluster.stop();
}
console.log('\nThe cluster and its files have been removed.');
