import type { Cluster } from './cluster.ts';
import { configMap, crd, deployment, HOLD, namespace, object, SECRET_VALUE } from './objects.ts';
import { until } from './processes.ts';

export async function addCrd(cluster: Cluster, kind: string, group: string, scope?: string) {
  await cluster.create(crd(kind, group, scope));
  await until(`${kind} is served`, () => cluster.kubectl('get', `${kind.toLowerCase()}s.${group}`).then(() => true));
}

/** Makes a namespace, and waits until pods may be created in it. */
export async function addNamespace(cluster: Cluster, name: string, ...content: object[]) {
  await cluster.create(namespace(name));
  if (content.some((each: any) => each.kind === 'Pod'))
    await until('the default service account exists', () => cluster.get('-n', name, 'serviceaccount', 'default'));
  if (content.length > 0) await cluster.create(...content);
}

export const remove = (cluster: Cluster, ...args: string[]) => cluster.kubectl('delete', ...args, '--wait=false');

/** Deletes a namespace, and returns once the namespace controller has reported on it. */
export async function deleteNamespace(cluster: Cluster, name: string) {
  await remove(cluster, 'namespace', name);
  await until(`namespace ${name} has conditions`, async () => (await cluster.get('namespace', name)).status.conditions);
}

export async function stuckNamespace(cluster: Cluster, name: string, ...content: object[]) {
  await addNamespace(cluster, name, ...(content.length > 0 ? content : [configMap(name, 'held', [HOLD])]));
  await deleteNamespace(cluster, name);
}

/** What is stored under a namespace's name, whether or not the namespace exists. */
export async function storedUnder(cluster: Cluster, name: string, ...moreTypes: string[]): Promise<string[]> {
  const types = [
    'configmaps',
    'secrets',
    'pods',
    'persistentvolumeclaims',
    'deployments',
    'serviceaccounts',
    ...moreTypes,
  ];
  return (await cluster.kubectl('get', types.join(), '-n', name, '-o', 'name')).split('\n').filter(Boolean);
}

/** Waits until the API server uses a new webhook or policy. */
export function untilRefused(cluster: Cluster, ...args: string[]) {
  return until(`kubectl ${args.join(' ')} is refused`, () =>
    cluster.kubectl(...args, '--dry-run=server').then(
      () => false,
      () => true,
    ),
  );
}

/** A Ceph cluster whose operator was deleted with its namespace, beside a bystander with look-alike content. */
export async function stuckRookCeph(cluster: Cluster) {
  const guard = ['ceph.rook.io/disaster-protection'];
  const data = { stringData: { 'mon-secret': SECRET_VALUE } };
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(data) };
  await addCrd(cluster, 'CephCluster', 'ceph.rook.io');
  await addNamespace(cluster, 'bystander', configMap('bystander', 'keep', [HOLD]));
  await addNamespace(cluster, 'rook-ceph', deployment('rook-ceph', 'rook-ceph-operator'));
  await cluster.createAs(
    'rook',
    object('ceph.rook.io/v1', 'CephCluster', 'rook-ceph', 'rook-ceph', ['cephcluster.ceph.rook.io']),
    object('ceph.rook.io/v1', 'CephCluster', 'bystander', 'other', ['cephcluster.ceph.rook.io']),
    configMap('rook-ceph', 'rook-ceph-mon-endpoints', guard),
    object('v1', 'Secret', 'rook-ceph', 'rook-ceph-mon', guard, { ...data, metadata: { annotations } }),
  );
  await deleteNamespace(cluster, 'rook-ceph');
  await until('its content is Terminating', async () => (await storedUnder(cluster, 'rook-ceph')).length === 2);
}

export const finalize = (cluster: Cluster, name: string) =>
  cluster.raw('replace', `/api/v1/namespaces/${name}/finalize`, {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name },
    spec: {},
  });

/** Makes orphans, as emptying a stuck namespace's finalizers does. */
export async function forceDeleteNamespace(cluster: Cluster, name: string, ...content: object[]) {
  await addNamespace(cluster, name, ...content);
  await deleteNamespace(cluster, name);
  await finalize(cluster, name);
  await until('the namespace is gone', async () => !(await cluster.get('namespace', name)));
}
