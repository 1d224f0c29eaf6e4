import type { CoreV1Event, V1Node } from '@kubernetes/client-node';
import { EVENTS, NODES, SERVICES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, markedAt, type KubeObject, type Stored } from '../model/objects.ts';
import { addressOf, label, sameType, type Item } from '../model/resource.ts';
import { duration } from '../model/words.ts';
import type { Question } from './clues.ts';
import { isApplier, mentions, tellingWords } from './names.ts';
import { allWorkloads } from './workloads.ts';

export type Event = Stored<CoreV1Event>;

export const timeOf = (event: Event): number =>
  Date.parse(
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? '',
  );

/** The events about an object since its deletion began, or undefined if events cannot be read. */
export function eventsSinceMarked(look: Look, item: Item): Event[] | undefined {
  const since = markedAt(item);
  if (since === undefined) return [];
  const namespace = item.metadata.namespace ?? 'default';
  const byObject = look.once(`events ${namespace}`, () => {
    const fact = look.list<Event>(EVENTS, { namespace });
    return fact.ok
      ? Map.groupBy(fact.value, ({ involvedObject: { uid, kind, name } }) => uid ?? `${kind ?? ''}/${name ?? ''}`)
      : undefined;
  });
  if (!byObject) return undefined;
  const events = [item.metadata.uid, `${item.type.kind}/${item.metadata.name}`].flatMap(
    (key) => byObject.get(key) ?? [],
  );
  return events.filter((event) => timeOf(event) >= since).sort((a, b) => timeOf(b) - timeOf(a));
}

/** A write or an event, since the deletion began, from whoever set the finalizer. */
export function signOfLife(look: Look, { finalizer, managers }: Question, item: Item): string | undefined {
  const since = markedAt(item) ?? Infinity;
  const known = managers.filter((manager) => !isApplier(manager));
  const isOwner = (name: string): boolean =>
    known.includes(name) || tellingWords(finalizer).some((word) => mentions(name, word));
  const ago = (time: number): string => `${duration(look.now - time)} ago, after its deletion began`;
  const write = item.metadata.managedFields?.find(
    ({ manager = '', time = '' }) => Date.parse(time) > since && !isApplier(manager) && isOwner(manager),
  );
  if (write) return `"${write.manager ?? ''}" wrote to ${label(item)} ${ago(Date.parse(write.time ?? ''))}.`;
  for (const event of eventsSinceMarked(look, item) ?? []) {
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

/** Why the catalogue expects this controller to run where we cannot see it, in this cluster. */
export function reasonToBeOutOfSight(look: Look, { entry, item }: Question): string | undefined {
  switch (entry?.owner.outOfSight) {
    case undefined:
      return undefined;
    case 'always':
      return "It runs on the provider's control plane, where no workload shows.";
    case 'with-rancher-agent': {
      const agent = allWorkloads(look).workloads.find(({ names }) => names.includes('cattle-cluster-agent'));
      if (agent) return `${label(agent.item)} is installed, so Rancher may be managing this cluster from another.`;
      const version = look.version();
      const embedded =
        entry.match.includes('wrangler.cattle.io/*') && version.ok && /k3s|rke2/.test(version.value.gitVersion);
      return embedded ? 'k3s and RKE2 run such handlers inside the server, where no workload shows.' : undefined;
    }
    case 'on-a-cloud': {
      const sign = signOfCloud(look, item);
      return sign && `${sign}, and a provider can run this controller where no workload shows.`;
    }
  }
}

function signOfCloud(look: Look, item: Item): string | undefined {
  const [nodes, version, service] = look.all(
    () => look.list<Stored<V1Node>>(NODES),
    () => look.version(),
    () => (sameType(item.type, SERVICES) ? look.peek<KubeObject>(addressOf(item)) : undefined),
  );
  if (fieldAt(service, 'status', 'loadBalancer', 'ingress'))
    return `${label(item)} still has a load balancer's address`;
  if (!nodes.ok) return 'The nodes could not be read to tell whether this is a cloud';
  const provider = nodes.value
    .map(({ spec }) => spec?.providerID?.split(':')[0])
    .find((name) => name && name !== 'kind');
  if (provider) return `The nodes belong to the provider "${provider}"`;
  return version.ok && /gke|eks|aks/.test(version.value.gitVersion)
    ? `The server is ${version.value.gitVersion}`
    : undefined;
}
