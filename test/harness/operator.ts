import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import path from 'node:path';
import type { Cluster } from './cluster.ts';
import { account, binding, clusterRole, deployment, object } from './objects.ts';
import { until } from './processes.ts';
import { addCrd, addNamespace } from './setup.ts';

/** A working controller for the Buckets of `<name>.example`, in a real pod. Each Bucket owns a file: one that outlives it is a leak. */
export class Operator {
  readonly cluster: Cluster;
  readonly name: string;
  readonly group: string;
  readonly home: string;
  readonly type: string;

  constructor(cluster: Cluster, name: string, home = `${name}-system`) {
    this.cluster = cluster;
    this.name = `${name}-operator`;
    this.group = `${name}.example`;
    this.home = home;
    this.type = `buckets.${this.group}`;
  }

  private get cloud() {
    return this.cluster.path(`cloud-${this.group}`);
  }

  resources() {
    return readdirSync(this.cloud);
  }

  manifests(secondsPerCleanup: number) {
    const { cluster, name, group, home, type } = this;
    mkdirSync(this.cloud, { recursive: true });
    const script = `
      sa=/var/run/secrets/kubernetes.io/serviceaccount
      k() { GOGC=off kubectl -s ${cluster.server} --certificate-authority $sa/ca.crt --token $(cat $sa/token) "$@"; }
      while sleep 2; do
        k get ${type} -A --no-headers -o custom-columns=:.metadata.namespace,:.metadata.name,:.metadata.deletionTimestamp,:.metadata.finalizers |
        while read -r ns name deleted finalizers; do
          case $deleted/$finalizers in
            '<none>/<none>')
              touch /cloud/$ns.$name
              k -n $ns patch ${type} $name --field-manager manager --type merge -p '{"metadata":{"finalizers":["${group}/cleanup"]}}' ;;
            2*/*cleanup*)
              sleep ${secondsPerCleanup}
              k -n $ns get ${type} $name || continue
              rm -f /cloud/$ns.$name
              k -n $ns patch ${type} $name --field-manager manager --type json -p '[{"op":"remove","path":"/metadata/finalizers/0"}]' ;;
          esac
        done
      done`;
    const volumes = [
      { name: 'kubectl', hostPath: { path: realpathSync(path.join(cluster.bin, 'kubectl')) } },
      { name: 'cloud', hostPath: { path: this.cloud } },
    ];
    const container = {
      command: ['sh', '-c', script],
      volumeMounts: [
        { name: 'kubectl', mountPath: '/bin/kubectl' },
        { name: 'cloud', mountPath: '/cloud' },
      ],
    };
    return [
      account(home, name),
      clusterRole(name, [group], ['buckets']),
      binding(name, name, `${home}:${name}`),
      deployment(home, name, 1, { serviceAccountName: name, hostNetwork: true, volumes }, container),
    ];
  }

  async install(secondsPerCleanup = 0): Promise<this> {
    await addCrd(this.cluster, 'Bucket', this.group);
    await addNamespace(this.cluster, this.home, ...this.manifests(secondsPerCleanup));
    return this;
  }

  bucket(within: string, name: string) {
    return object(`${this.group}/v1`, 'Bucket', within, name);
  }

  adopted(within: string, name: string) {
    return until(
      `the operator adopts ${name}`,
      async () => (await this.cluster.get('-n', within, this.type, name)).metadata.finalizers,
    );
  }

  /** A new namespace with one Bucket that the operator has adopted. */
  async serve(within: string) {
    await addNamespace(this.cluster, within, this.bucket(within, 'logs'));
    await this.adopted(within, 'logs');
  }

  async stop() {
    await this.cluster.kubectl('-n', this.home, 'scale', 'deployment', this.name, '--replicas=0');
    await until('its pod is gone', async () => !(await this.cluster.get('-n', this.home, 'pods')));
  }

  async replicas(): Promise<number> {
    return (await this.cluster.get('-n', this.home, 'deployment', this.name)).spec.replicas;
  }
}
