import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { Cluster } from './harness/cluster.ts';
import { stuckRookCeph } from './harness/setup.ts';
import { User } from './harness/user.ts';

const cluster = new Cluster();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void cluster.stop().then(() => process.exit(1)));
try {
  console.log('Starting a throw-away Kubernetes control plane on loopback. Your own kubeconfig is not used.');
  await cluster.start();
  console.log('Deleting the namespace of a Ceph cluster, and with it its operator.');
  await stuckRookCeph(cluster);
  const { env } = new User(cluster);
  const show = async (line: string, expected: number) => {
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
  await show('get namespace rook-ceph', 0);
  await show('get all -n rook-ceph', 0);
  await show('unstick diff ns rook-ceph --stuck-after 0s', 1);
  await show('unstick ns rook-ceph --stuck-after 0s --yes', 0);
  await show('get namespaces', 0);
} finally {
  await cluster.stop();
}
console.log('\nThe cluster and its files have been removed.');
