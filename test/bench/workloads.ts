// Many Deployments with their ReplicaSets and pods. They are copies of one that the real controllers created.
import { randomUUID } from 'node:crypto';
import type { Cluster } from '../harness/cluster.ts';
import { deployment, object } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { bulk, range, store } from './bulk.ts';

const NAMESPACES = 20;
const [NAME, HOME] = ['original-app', 'original-team'];
const AN_HOUR_AGO = new Date(Date.now() - 3_600_000).toISOString().replace(/\.\d+/, '');

const condition = (type: string, status = 'True') => ({ type, status, lastTransitionTime: AN_HOUR_AGO });

const CONTAINER = {
  image: `registry.example.com/shop/${NAME}:1.4.2`,
  ports: [{ name: 'http', containerPort: 8080 }],
  env: range(8).map((index) => ({ name: `SETTING_${index}`, value: `value-of-setting-${index}` })),
  resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
  readinessProbe: { httpGet: { path: '/ready', port: 'http' } },
  livenessProbe: { httpGet: { path: '/live', port: 'http' } },
};

const RUNNING = {
  phase: 'Running',
  conditions: ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) =>
    condition(type),
  ),
  hostIP: '10.0.0.1',
  podIP: '10.1.0.1',
  startTime: AN_HOUR_AGO,
  containerStatuses: [
    {
      name: 'main',
      image: CONTAINER.image,
      imageID: `registry.example.com/shop/${NAME}@sha256:${'5f'.repeat(32)}`,
      containerID: `containerd://${'3c'.repeat(32)}`,
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: AN_HOUR_AGO } },
    },
  ],
};

/** Each failing workload has a cause of its own: its image, its ConfigMap, its program or its node selector. */
const FAILURES: ((pod: any, name: string) => void)[] = [
  (pod) => wait(pod, 'ImagePullBackOff', `Back-off pulling image "${pod.spec.containers[0].image}": not found`),
  (pod, name) => {
    pod.spec.containers[0].envFrom = [{ configMapRef: { name } }];
    wait(pod, 'CreateContainerConfigError', `configmap "${name}" not found`);
  },
  (pod) => {
    wait(pod, 'CrashLoopBackOff', 'back-off 5m0s restarting failed container=main');
    const terminated = { exitCode: 1, reason: 'Error', startedAt: AN_HOUR_AGO, finishedAt: AN_HOUR_AGO };
    Object.assign(pod.status.containerStatuses[0], { restartCount: 9, lastState: { terminated } });
    pod.status.phase = 'Running';
  },
  (pod, name) => {
    Object.assign(pod.spec, { nodeName: undefined, nodeSelector: { pool: name } });
    const message = "0/200 nodes are available: 200 node(s) didn't match Pod's node affinity/selector.";
    const unschedulable = { ...condition('PodScheduled', 'False'), reason: 'Unschedulable', message };
    pod.status = { phase: 'Pending', conditions: [unschedulable] };
  },
];

function wait({ status }: any, reason: string, message: string) {
  status.phase = 'Pending';
  for (const each of status.conditions) if (/^(Containers)?Ready$/.test(each.type)) each.status = 'False';
  Object.assign(status.containerStatuses[0], { ready: false, started: false, state: { waiting: { reason, message } } });
}

export interface Addition {
  deployments: number;
  replicas: number;
  /** Nodes to add. Pods are spread over the newest nodes. */
  nodes?: number;
  isFailing?: (index: number) => boolean;
}

/** Stops the controllers and the scheduler, because no kubelet reports for the nodes. Returns a function that adds workloads. */
export async function workloadCopier(cluster: Cluster) {
  for (const name of [HOME, ...range(NAMESPACES).map((index) => `team-${index}`)]) await addNamespace(cluster, name);
  const room = { cpu: '16', memory: '64Gi', pods: '110' };
  const status = { conditions: [condition('Ready')], capacity: room, allocatable: room };
  await cluster.halt('kube-scheduler');
  await cluster.create(deployment(HOME, NAME, 1, {}, CONTAINER));
  const { name } = (await until('the pod exists', () => cluster.get('pods', '-n', HOME))).items[0].metadata;
  const url = `/api/v1/namespaces/${HOME}/pods/${name}/status?fieldManager=kubelet`;
  await bulk(cluster, [['PATCH', url, { status: RUNNING }]]);
  await until('it is available', async () => (await cluster.get('deploy', NAME, '-n', HOME)).status.availableReplicas);
  await cluster.halt('kube-controller-manager');
  await cluster.create(object('v1', 'Node', undefined, 'original-node', [], { status }));
  const read = async (...args: string[]) =>
    JSON.parse(await cluster.kubectl('get', ...args, '--show-managed-fields', '-o', 'json'));
  const [node, { items }] = [await read('node', 'original-node'), await read('deploy,rs,pods', '-n', HOME)];
  await cluster.kubectl('delete', 'deploy,rs,pods,events', '--all', '-n', HOME, '--force');
  await cluster.kubectl('delete', 'node', 'original-node');
  const original = JSON.stringify(items).replace(
    /"creationTimestamp":"[^"]+"/g,
    `"creationTimestamp":"${AN_HOUR_AGO}"`,
  );

  const made = { deployments: 0, nodes: 0, failing: 0, pods: 0 };
  let nodeNames: string[] = [];
  const renamed = (each: any, name: string) => ({ ...each, metadata: { ...each.metadata, name, uid: randomUUID() } });

  function copy(index: number, replicas: number, isFailing: boolean) {
    const name = `app-${index}`;
    let text = original.replaceAll(NAME, name).replaceAll(HOME, `team-${index % NAMESPACES}`);
    for (const { metadata } of items) text = text.replaceAll(metadata.uid, randomUUID());
    const [owner, replicaSet, pod] = JSON.parse(text);
    const ready = isFailing ? undefined : replicas;
    for (const { spec, status } of [owner, replicaSet]) {
      spec.replicas = replicas;
      Object.assign(status, { replicas, readyReplicas: ready, availableReplicas: ready });
    }
    owner.status.updatedReplicas = replicas;
    pod.spec.nodeName = 'any';
    if (isFailing) FAILURES[made.failing++ % FAILURES.length]!(pod, name);
    const pods = range(replicas).map((number) => ({
      ...renamed(pod, `${replicaSet.metadata.name}-p${number}`),
      spec: { ...pod.spec, nodeName: pod.spec.nodeName && nodeNames[made.pods++ % nodeNames.length] },
    }));
    return [owner, replicaSet, ...pods];
  }

  return async ({ deployments, replicas, nodes = 0, isFailing = () => false }: Addition) => {
    if (nodes > 0) nodeNames = range(nodes, made.nodes).map((index) => `node-${index}`);
    await store(
      cluster,
      nodeNames.slice(0, nodes).map((name) => renamed(node, name)),
    );
    const indexes = range(deployments, made.deployments);
    for (let at = 0; at < deployments; at += 100)
      await store(
        cluster,
        indexes.slice(at, at + 100).flatMap((index) => copy(index, replicas, isFailing(index))),
      );
    made.nodes += nodes;
    made.deployments += deployments;
    // This list waits until the API server's cache has every pod.
    await until('the pods are served', () => cluster.kubectl('get', 'pods', '-n', HOME, '-o', 'name').then(() => true));
  };
}
