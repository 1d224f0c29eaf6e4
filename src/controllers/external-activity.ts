import type { V1Node } from '@kubernetes/client-node';
import { NODES, SERVICES } from '../k8s/builtin-types.ts';
import { deletionStartedAt, fieldAt, type Stored } from '../k8s/objects.ts';
import { addressOf, label, sameType, type Item } from '../k8s/resource.ts';
import { eventsSinceDeletion, timeOf } from '../snapshot/events.ts';
import type { Reader } from '../snapshot/reader.ts';
import { duration } from '../text/words.ts';
import type { Question } from './hints.ts';
import { identifyingWords, isApplier, mentions } from './names.ts';
import { allWorkloads } from './workloads.ts';

/** Describes a write or an event, after the deletion began, from the field manager that set the finalizer. */
export function recentActivity(read: Reader, { finalizer, managers }: Question, item: Item): string | undefined {
  const since = deletionStartedAt(item) ?? Infinity;
  const known = managers.filter((manager) => !isApplier(manager));
  const isOwner = (name: string): boolean =>
    known.includes(name) || identifyingWords(finalizer).some((word) => mentions(name, word));
  const ago = (time: number): string => `${duration(read.now - time)} ago, after its deletion began`;
  const write = item.metadata.managedFields?.find(
    ({ manager = '', time = '' }) => Date.parse(time) > since && !isApplier(manager) && isOwner(manager),
  );
  if (write) return `"${write.manager ?? ''}" wrote to ${label(item)} ${ago(Date.parse(write.time ?? ''))}.`;
  for (const event of eventsSinceDeletion(read, item) ?? []) {
    const source = event.reportingComponent || event.source?.component || '';
    const writers = (event.metadata.managedFields ?? []).map(({ manager = '' }) => manager);
    if (
      isOwner(source) ||
      writers.some((writer) => known.includes(writer)) ||
      mentions(source, `${item.type.kind}-controller`)
    ) {
      return `"${source}" reported ${event.reason ?? 'an event'} on ${label(item)} ${ago(timeOf(event))}.`;
    }
  }
  return undefined;
}

/** Why this controller may run without a workload in this cluster, according to the catalogue. */
export function reasonToRunExternally(read: Reader, { entry, item }: Question): string | undefined {
  switch (entry?.owner.runsExternally) {
    case undefined:
      return undefined;
    case 'always':
      return "It runs on the provider's control plane, so it has no workload in the cluster.";
    case 'with-rancher-agent': {
      const agent = allWorkloads(read).workloads.find(({ names }) => names.includes('cattle-cluster-agent'));
      if (agent) return `${label(agent.item)} is installed, so Rancher may manage this cluster from another cluster.`;
      const version = read.version();
      const embedded =
        entry.match.includes('wrangler.cattle.io/*') && version.ok && /k3s|rke2/.test(version.value.gitVersion);
      return embedded
        ? 'k3s and RKE2 run this controller inside the server process, so it has no workload.'
        : undefined;
    }
    case 'on-a-cloud': {
      const sign = signOfCloud(read, item);
      return sign && `${sign}. A cloud provider can run this controller outside the cluster.`;
    }
  }
}

function signOfCloud(read: Reader, item: Item): string | undefined {
  const [nodes, version, service] = read.all(
    () => read.list<Stored<V1Node>>(NODES),
    () => read.version(),
    () => (sameType(item.type, SERVICES) ? read.get(addressOf(item)) : undefined),
  );
  if (service?.ok && fieldAt(service.value, 'status', 'loadBalancer', 'ingress'))
    return `${label(item)} still has a load balancer's address`;
  if (!nodes.ok) return 'The nodes could not be read, so this may be a cloud cluster';
  const provider = nodes.value
    .map(({ spec }) => spec?.providerID?.split(':')[0])
    .find((name) => name && name !== 'kind');
  if (provider) return `The nodes belong to the provider "${provider}"`;
  return version.ok && /gke|eks|aks/.test(version.value.gitVersion)
    ? `The server is ${version.value.gitVersion}`
    : undefined;
}
