import type { Cluster } from './cluster.ts';
import { NODE } from './kubelet.ts';
import { deployment, mounting, namespace, object, pod, podSpec } from './objects.ts';
import { until } from './processes.ts';

const shell = (script: string) => ({ command: ['sh', '-c', script] });
export const fromSecret = (name: string, key = 'password') => ({
  env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name, key } } }],
});
const job = (within: string, name: string, script: string) =>
  object('batch/v1', 'Job', within, name, [], {
    spec: { backoffLimit: 0, template: { spec: podSpec({ restartPolicy: 'Never' }, shell(script)) } },
  });
const claim = (within: string, name: string, storageClassName: string) =>
  object('v1', 'PersistentVolumeClaim', within, name, [], {
    spec: { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: '1Gi' } } },
  });

/** One fault in each namespace, with the text that appears in its pods, ReplicaSets or events when the fault begins. */
export const FAULTS: Record<string, { shows: string; objects: (within: string) => object[] }> = {
  healthy: {
    shows: '"phase": "Failed"',
    objects: (ns) => [deployment(ns, 'web'), job(ns, 'passed', 'true'), job(ns, 'failed', 'false')],
  },
  secret: {
    shows: 'CreateContainerConfigError',
    objects: (ns) => [
      deployment(ns, 'api', 2, {}, fromSecret('db')),
      deployment(
        ns,
        'worker',
        1,
        { volumes: [{ name: 'db', secret: { secretName: 'db' } }] },
        { volumeMounts: [{ name: 'db', mountPath: '/db' }] },
      ),
    ],
  },
  key: {
    shows: "couldn't find key",
    objects: (ns) => [
      object('v1', 'Secret', ns, 'db', [], { stringData: { user: 'do-not-print-me' } }),
      deployment(ns, 'api', 1, {}, fromSecret('db')),
    ],
  },
  root: {
    shows: 'runAsNonRoot and',
    objects: (ns) => [deployment(ns, 'api', 1, { securityContext: { runAsNonRoot: true } })],
  },
  big: {
    shows: 'Insufficient cpu',
    objects: (ns) => [deployment(ns, 'model', 2, {}, { resources: { requests: { cpu: '500' } } })],
  },
  picky: { shows: 'Unschedulable', objects: (ns) => [deployment(ns, 'api', 1, { nodeSelector: { disk: 'ssd' } })] },
  gated: {
    shows: 'SchedulingGated',
    objects: (ns) => [pod(ns, 'batch', { schedulingGates: [{ name: 'example.com/quota' }] })],
  },
  claim: {
    shows: 'unbound immediate',
    objects: (ns) => [claim(ns, 'data', 'fast'), deployment(ns, 'db', 1, mounting('data'))],
  },
  pull: {
    shows: 'ImagePullBackOff',
    objects: (ns) => ['api', 'web'].map((name) => deployment(ns, name, 1, {}, { image: `127.0.0.1:1/${name}:1` })),
  },
  crash: { shows: 'CrashLoopBackOff', objects: (ns) => [deployment(ns, 'api', 1, {}, shell('exit 3'))] },
  init: {
    shows: 'CrashLoopBackOff',
    objects: (ns) => [
      deployment(ns, 'api', 1, { initContainers: podSpec({}, { name: 'migrate', ...shell('exit 7') }).containers }),
    ],
  },
  command: { shows: 'StartError', objects: (ns) => [deployment(ns, 'api', 1, {}, { command: ['/nowhere'] })] },
  probe: {
    shows: 'Readiness probe failed',
    objects: (ns) => [deployment(ns, 'api', 1, {}, { readinessProbe: { exec: shell('false'), periodSeconds: 2 } })],
  },
  quota: {
    shows: 'exceeded quota',
    objects: (ns) => [
      object('v1', 'ResourceQuota', ns, 'small', [], { spec: { hard: { pods: '0' } } }),
      deployment(ns, 'api'),
    ],
  },
  account: { shows: 'FailedCreate', objects: (ns) => [deployment(ns, 'api', 1, { serviceAccountName: 'robot' })] },
};

export const untilShown = (cluster: Cluster, within: string, text: string) =>
  until(`${within} shows ${text}`, async () =>
    JSON.stringify(await cluster.get('-n', within, 'pods,replicasets,events'), undefined, 1).includes(text),
  );

async function addNamespaces(cluster: Cluster, names: string[]) {
  await cluster.create(...names.map((name) => namespace(name)));
  await until('the service accounts exist', () => cluster.get('-n', names.at(-1)!, 'serviceaccount', 'default'));
}

export async function addFaults(cluster: Cluster, names: string[]) {
  await addNamespaces(cluster, names);
  await cluster.create(...names.flatMap((name) => FAULTS[name]!.objects(name)));
  for (const name of names) await untilShown(cluster, name, FAULTS[name]!.shows);
}

/** Three Deployments, all running. */
export async function addArgo(cluster: Cluster) {
  await addNamespaces(cluster, ['argocd']);
  await cluster.create(...['server', 'repo-server', 'redis'].map((name) => deployment('argocd', name)));
  await cluster.kubectl('-n', 'argocd', 'wait', '--for=condition=Available', 'deployment', '--all', '--timeout=90s');
}

export async function untilEvicted(cluster: Cluster) {
  await until('three pods are evicted', async () => {
    const { items } = await cluster.get('-n', 'argocd', 'pods');
    const having = (phase: string) => items.filter(({ status }: any) => status.phase === phase).length;
    return having('Running') === 0 && having('Pending') === 3;
  });
  await untilShown(cluster, 'argocd', 'FailedScheduling');
}

export const untilPressureEnds = (cluster: Cluster) =>
  cluster.kubectl('wait', '--for=condition=DiskPressure=False', `node/${NODE}`, '--timeout=90s');

/** Adds a policy that denies one operation, waits until `attempt` is refused, and returns a function that removes the policy. */
export async function forbid(
  cluster: Cluster,
  name: string,
  within: string,
  what: string,
  attempt: () => Promise<unknown>,
) {
  const admission = 'admissionregistration.k8s.io/v1';
  const [operation, resource] = what.split(' ');
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': within } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: [operation], resources: [resource] }],
  };
  await cluster.create(
    object(admission, 'ValidatingAdmissionPolicy', undefined, name, [], {
      spec: { matchConstraints, validations: [{ expression: 'false' }] },
    }),
    object(admission, 'ValidatingAdmissionPolicyBinding', undefined, name, [], {
      spec: { policyName: name, validationActions: ['Deny'] },
    }),
  );
  await until('the policy is in force', () =>
    attempt().then(
      () => false,
      () => true,
    ),
  );
  return async () => {
    await cluster.kubectl('delete', 'validatingadmissionpolicybinding', name);
    await until('the policy is lifted', attempt);
  };
}

/** A pod whose mount fails and then succeeds, while a policy denies its kubelet's status updates. */
export async function addLaggingPod(cluster: Cluster) {
  await addNamespaces(cluster, ['postgres']);
  await cluster.create(
    pod('postgres', 'keeper', { volumes: [{ name: 'queries', configMap: { name: 'queries' } }] }, [], {
      volumeMounts: [{ name: 'queries', mountPath: '/queries' }],
    }),
  );
  await untilShown(cluster, 'postgres', 'FailedMount');
  const touch = ['pod/keeper', '-n', 'postgres', '--subresource=status', '--dry-run=server'];
  await forbid(cluster, 'freeze', 'postgres', 'UPDATE pods/status', () =>
    cluster.patch(touch, { status: { message: 'x' } }),
  );
  await cluster.kubectl('-n', 'postgres', 'create', 'configmap', 'queries');
  await untilShown(cluster, 'postgres', '"reason": "Started"');
}
