import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from './cluster.ts';
import { object } from './objects.ts';
import { until } from './processes.ts';

const ROOM = { cpu: '4', memory: '16Gi', pods: '110' };

/** Nodes without a kubelet. A loop keeps them Ready, marks their pods as running, and removes those that are deleted. */
export class SimulatedNodes {
  /** The nodes on which pods run, and do not become ready. */
  readonly slow = new Set<string>();
  private readonly cluster: Cluster;
  private readonly names = new Set<string>();
  private loop?: Promise<void>;
  private isStopped = false;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  async add(name: string, labels = {}) {
    const metadata = { labels: { 'kubernetes.io/hostname': name, ...labels } };
    const status = { capacity: ROOM, allocatable: ROOM, conditions: [{ type: 'Ready', status: 'True' }] };
    await this.cluster.create(object('v1', 'Node', undefined, name, [], { metadata, status }));
    this.names.add(name);
    this.loop ??= this.run();
    await until(`${name} has no taint`, async () => !(await this.cluster.get('node', name)).spec.taints);
  }

  stop() {
    this.isStopped = true;
    return this.loop;
  }

  private async run() {
    const { rest } = this.cluster;
    for (let round = 0; !this.isStopped; round++, await sleep(300)) {
      const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
      const beats = round % 20 === 0 ? [...this.names] : [];
      const pods = JSON.parse((await rest.send('GET', '/api/v1/pods').catch(() => undefined)) ?? '{}').items ?? [];
      // An object can be deleted at any moment, and the next round tries again.
      await Promise.allSettled([
        ...beats.map((name) => rest.send('PATCH', `/api/v1/nodes/${name}/status`, { status: { conditions } })),
        ...pods.filter(({ spec }: any) => this.names.has(spec.nodeName)).map((pod: any) => this.update(pod)),
      ]);
    }
  }

  private async update({ metadata, spec, status }: any) {
    const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
    if (metadata.deletionTimestamp) return this.cluster.rest.send('DELETE', `${path}?gracePeriodSeconds=0`);
    const ready = !this.slow.has(spec.nodeName);
    const conditions = [
      { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: new Date().toISOString() },
    ];
    if (status.phase === 'Running' && status.conditions[0].status === conditions[0].status) return;
    const state = { running: { startedAt: conditions[0].lastTransitionTime } };
    const containerStatuses = spec.containers.map(({ name, image }: any) => ({
      name,
      image,
      imageID: '',
      ready,
      restartCount: 0,
      state,
    }));
    return this.cluster.rest.send('PATCH', `${path}/status`, {
      status: { phase: 'Running', conditions, containerStatuses },
    });
  }
}
