import type { V1Node } from '@kubernetes/client-node';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { isCustomGroup, NODES, SERVICES } from '../k8s/builtin-types.ts';
import { NOT_COLLECTED } from '../k8s/failure.ts';
import { deletionStartedAt, fieldAt, type Stored } from '../k8s/objects.ts';
import { addressOf, label, sameType, type Item } from '../k8s/resource.ts';
import { eventsSinceDeletion, timeOf } from '../snapshot/events.ts';
import type { Reader } from '../snapshot/reader.ts';
import { duration, matchesPattern } from '../text/words.ts';
import type { Question } from './hints.ts';
import { identifyingWords, isApplier, managersOf, mentions } from './names.ts';
import { allWorkloads } from './workloads.ts';

/** Describes a write or an event, after the deletion began, from the field manager that set the finalizer. */
export function recentActivity(read: Reader, { finalizer, entry }: Question, item: Item): string | undefined {
  const since = deletionStartedAt(item) ?? Infinity;
  // kubectl leaves managedFields out, and only they show the writes of a controller outside the cluster.
  if (!item.metadata.managedFields && read.discovery().isPartial)
    read.couldNotSee(`the managedFields of ${label(item)}`, NOT_COLLECTED);
  const known = managersOf(item, finalizer).filter((manager) => !isApplier(manager));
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
      ((isCustomGroup(item.type.group) || entry !== undefined) && mentions(source, `${item.type.kind}-controller`))
    ) {
      return `"${source}" reported ${event.reason ?? 'an event'} on ${label(item)} ${ago(timeOf(event))}.`;
    }
  }
  return undefined;
}

/** Why this controller may run without a workload in this cluster, according to the catalogue. */
export function reasonToRunExternally(read: Reader, { entry, item }: Question): string | undefined {
  const { always, onCloud, withWorkload, onServer } = entry?.owner.runsOutside ?? {};
  if (always) return "It runs on the provider's control plane, so it has no workload in the cluster.";
  const agent =
    withWorkload && allWorkloads(read).workloads.find(({ names }) => names.some((name) => withWorkload.includes(name)));
  if (agent)
    return `${label(agent.item)} is installed, so the controller may manage this cluster from another cluster.`;
  const version = onServer && read.version();
  if (version?.ok && onServer?.some((each) => version.value.gitVersion.includes(each)))
    return `The server is ${version.value.gitVersion}, which runs this controller inside its own process.`;
  const sign = onCloud && signOfCloud(read, item, onCloud);
  return sign && `${sign}. A cloud provider can run this controller outside the cluster.`;
}

/** `providers` are patterns for the start of a node's providerID. */
function signOfCloud(read: Reader, item: Item, providers: readonly string[]): string | undefined {
  const [nodes, version, service] = read.all(
    () => read.list<Stored<V1Node>>(NODES),
    () => read.version(),
    () => (sameType(item.type, SERVICES) ? read.get(addressOf(item)) : undefined),
  );
  if (service?.ok && fieldAt(service.value, 'status', 'loadBalancer', 'ingress'))
    return `${label(item)} still has a load balancer's address`;
  if (!nodes.ok) return 'The nodes could not be read, so this may be a cloud cluster';
  const isMeant = (name: string | undefined): boolean =>
    name !== undefined && providers.some((pattern) => matchesPattern(pattern, name));
  const provider = nodes.value
    .map(({ spec }) => spec?.providerID?.split(':')[0])
    .find((name) => name && !CONVENTIONS.localProviders.includes(name) && isMeant(name));
  if (provider) return `The nodes belong to the provider "${provider}"`;
  const server = version.ok ? version.value.gitVersion : '';
  const isManaged = Object.entries(CONVENTIONS.managedServers).some(
    ([mark, name]) => server.includes(mark) && isMeant(name),
  );
  return isManaged ? `The server is ${server}` : undefined;
}
