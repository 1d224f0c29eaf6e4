import type { Cluster } from './harness/cluster.ts';
import { deployment, mounting, object, service } from './harness/objects.ts';
import { until } from './harness/processes.ts';
import { addNamespace } from './harness/setup.ts';
import type { SimulatedNodes } from './harness/simulated-nodes.ts';

/** A Service in the namespace `docs` that has no endpoints, because a claim of its pod names the wrong StorageClass. */
export async function serviceWithoutStorage(cluster: Cluster, nodes: SimulatedNodes): Promise<void> {
  await nodes.add('worker-1');
  const spec = {
    storageClassName: 'gold',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
  };
  await addNamespace(
    cluster,
    'docs',
    object('storage.k8s.io/v1', 'StorageClass', undefined, 'standard', [], { provisioner: 'disk.example.com' }),
    object('v1', 'PersistentVolumeClaim', 'docs', 'pages', [], { spec }),
    deployment('docs', 'wiki', 1, mounting('pages')),
    service('docs', 'wiki'),
  );
  await until('the claim and its pod have been refused', async () => {
    const reasons: string[] = (await cluster.get('events', '-n', 'docs')).items.map(({ reason }: any) => reason);
    return ['ProvisioningFailed', 'FailedScheduling'].every((each) => reasons.includes(each));
  });
}
