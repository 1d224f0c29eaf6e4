import { object, podSpec } from '../harness/objects.ts';
import { app, condition, dead, event, node, on, ownedBy, podWith, READY, waiting } from './pods-world.ts';
import { ago } from './snapshot.ts';

export const CREATING = waiting('ContainerCreating');
export const LOW_DISK = 'The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi, available: 0.';
export const EVICTED = dead('Evicted', LOW_DISK);
export const taint = (key: string) => ({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
export const full = (name: string) =>
  node(name, [condition('DiskPressure', 'True', 900)], taint('node.kubernetes.io/disk-pressure'));
export const freed = (name: string) => node(name, [condition('DiskPressure', 'False', 120)]);
export const down = (name: string, message = 'Kubelet stopped posting node status.') =>
  node(name, [condition('Ready', 'False', 600, { message })], taint('node.kubernetes.io/not-ready'));
export const asking = (requests: object) => podSpec({}, { resources: { requests } });
export const one = (status: any, spec: any = on('a')) => app('web', [[spec, status]]);
export const warned = (reason: string, message: string, spec?: any) => [
  ...one(CREATING, spec),
  event('web-0', reason, message),
];
export const unpulled = (message: string) => [
  ...one(waiting('ImagePullBackOff', 'Back-off pulling image'), on('a', podSpec({}, { image: 'quay.io/acme/web:1' }))),
  event('web-0', 'Failed', `Failed to pull image "quay.io/acme/web:1": ${message}`, 300),
];
export const podless = (message: string) => [
  ...app('web', []),
  event('web-rs', 'FailedCreate', `Error creating: ${message}`, 60, { kind: 'ReplicaSet' }),
];
export const claim = (status: object, spec = {}) =>
  object('v1', 'PersistentVolumeClaim', 'team', 'data', [], { spec, status });
export const BOUND = claim({ phase: 'Bound' }, { volumeName: 'pv-1' });
export const lease = (name: string) =>
  object('coordination.k8s.io/v1', 'Lease', 'kube-system', name, [], {
    spec: { renewTime: ago(900), leaseDurationSeconds: 15 },
  });
export const job = object('batch/v1', 'Job', 'team', 'report', [], { spec: {} });
/** A controller that makes its pods itself. Its pods are of revision `now` unless their metadata says otherwise. */
export function set(kind: string, name: string, pods: [any, any, any?][], spec = {}, status = {}) {
  const counts = {
    replicas: pods.length,
    desiredNumberScheduled: pods.length,
    readyReplicas: pods.filter(([, each]) => each === READY).length,
  };
  return [
    object('apps/v1', kind, 'team', name, [], {
      metadata: { creationTimestamp: ago(7200) },
      spec: { replicas: pods.length, ...spec },
      status: { ...counts, updateRevision: 'now', ...status },
    }),
    ...pods.map(([podSpec, each, metadata], index) =>
      podWith(`${name}-${index}`, podSpec, each, {
        labels: { 'controller-revision-hash': 'now' },
        ...ownedBy(kind, name),
        ...metadata,
      }),
    ),
  ];
}
export const FORBIDDEN = { code: 403, message: 'forbidden' };
export const withNode = (objects: any[]) => ({
  objects: objects.some(({ kind }) => kind === 'Node') ? objects : [node('a'), ...objects],
});
