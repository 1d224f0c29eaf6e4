// Records the inputs of the pod table tests from a real kubelet. Run as root: node test/record-pods.ts
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { Cluster } from './harness/cluster.ts';
import { Kubelet } from './harness/kubelet.ts';
import { addArgo, addFaults, addLaggingPod, FAULTS, untilEvicted, untilPressureEnds } from './harness/pod-faults.ts';

const KINDS = 'nodes,pods,events,deployments,replicasets,jobs,persistentvolumeclaims,resourcequotas,secrets,configmaps';
/** Large fields that no rule reads, and fields that describe the recording machine. */
const DROPPED = ['annotations', 'images', 'machineID', 'systemUUID', 'bootID', 'runtimeHandlers', 'volumeMounts'];

const cluster = new Cluster();

async function record(file: string, namespaces: string[]) {
  const { items } = await cluster.get(KINDS, '-A');
  const lines = items
    .filter(
      ({ kind, metadata, involvedObject }: any) =>
        (involvedObject?.kind ?? kind) === 'Node' ||
        (namespaces.includes(metadata.namespace) && metadata.name !== 'kube-root-ca.crt'),
    )
    .map((item: any) =>
      JSON.stringify(item, (key, value) =>
        DROPPED.includes(key) ? undefined : key === 'kernelVersion' ? '6.1.0' : value,
      ).replaceAll(cluster.folder, '/var/lib'),
    );
  const header = JSON.stringify({ recordedAt: new Date() });
  writeFileSync(path.join(import.meta.dirname, 'recorded', file), `${[header, ...lines].join('\n')}\n`);
}

try {
  await cluster.start({ isolated: true });
  const kubelet = await new Kubelet(cluster).start();
  const faults = Object.keys(FAULTS);
  await Promise.all([addFaults(cluster, faults), addLaggingPod(cluster)]);
  await record('faults.jsonl', faults);
  await record('status-lag.jsonl', ['postgres']);
  await cluster.kubectl('delete', 'validatingadmissionpolicybinding', 'freeze');
  await cluster.kubectl('delete', 'namespace', 'postgres', ...faults);
  await addArgo(cluster);
  kubelet.fillDisk();
  await untilEvicted(cluster);
  await record('disk-full.jsonl', ['argocd']);
  kubelet.freeDisk();
  await untilPressureEnds(cluster);
  await new Promise((resolve) => setTimeout(resolve, 15_000));
  await record('disk-freed.jsonl', ['argocd']);
} finally {
  await cluster.stop();
}
