import type { V1Service } from '@kubernetes/client-node';
import { allGrants } from '../controllers/rights.ts';
import { allWorkloads } from '../controllers/workloads.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { describeVolume, type Volume } from '../impact/volumes.ts';
import { CLAIMS, isKind, SERVICES, uidsOf, VOLUMES } from '../k8s/builtin-types.ts';
import type { Stored } from '../k8s/objects.ts';
import { itemOf, keyOf, keyOfItem, labelsOf, referenceTo, uniqueItems, type Item } from '../k8s/resource.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import { listOf } from '../text/words.ts';
import { conversions, registrations } from './callers.ts';
import { servicesCalledBy, servicesOf } from './needs.ts';
import { operatorsAmong } from './operators.ts';
import type { Scope } from './scope.ts';

/** What breaks outside a named namespace, and what stays behind there. The deletion is still planned. */
export function elsewhereNotices(read: Reader, detail: DetailReader, scope: Scope): Notice[] {
  return read
    .all(
      () => clientNotices(read, detail, scope),
      () => backendNotices(read, scope),
      () => retainedNotices(detail, scope),
      () => bindingNotices(read, scope),
    )
    .flat();
}

function clientNotices(read: Reader, detail: DetailReader, { toDelete, owned, emptied, ownership }: Scope): Notice[] {
  const services = new Map(
    [...toDelete, ...owned].filter((item) => isKind(item, 'Service')).map((item) => [keyOfItem(item), item]),
  );
  if (services.size === 0) return [];
  const clients = read.all(
    () => allWorkloads(read).workloads.map((workload) => ({ item: workload.item, keys: servicesCalledBy(workload) })),
    () => conversions(read).map(({ item, service }) => ({ item, keys: [service] })),
    () =>
      detail.list<Stored<V1Service>>(SERVICES).map((service) => {
        const [name = '', namespace] = service.spec?.externalName?.split('.') ?? [];
        return { item: itemOf(SERVICES, service), keys: [keyOf('', SERVICES.kind, namespace, name)] };
      }),
  );
  const calling = read.filter(
    clients
      .flat()
      .filter(
        ({ item, keys }) => !emptied.includes(item.metadata.namespace ?? '') && keys.some((key) => services.has(key)),
      ),
    ({ item }) => ownership.among([item], 'foreign').length > 0,
  );
  const used = uniqueItems(calling.flatMap(({ keys }) => keys.flatMap((key) => services.get(key) ?? [])));
  const users = calling.map(({ item }) => item);
  const summary = `The plan deletes ${labelsOf(used)}. These objects have that address in their settings, and their calls will fail: ${labelsOf(users, 6)}.`;
  return users.length > 0
    ? [{ code: 'in-use', level: 'warning', summary, affected: [...used, ...users].map(referenceTo) }]
    : [];
}

/** A Service that stays can lose all of its pods. */
function backendNotices(read: Reader, { toDelete, ownership }: Scope): Notice[] {
  const workloads = operatorsAmong(read, toDelete).map(({ workload }) => workload);
  const [deleted, stopped] = [new Set(toDelete.map(keyOfItem)), uidsOf(workloads.map(({ item }) => item))];
  const homes = new Set(workloads.map(({ namespace }) => namespace));
  const others = allWorkloads(read).workloads.filter(
    ({ item, namespace }) => homes.has(namespace) && !stopped.has(item.metadata.uid),
  );
  const stillServed = read.flatMap(others, (workload) => servicesOf(read, workload) ?? []);
  const emptied = read
    .flatMap(workloads, (workload) => servicesOf(read, workload) ?? [])
    .filter((key) => !deleted.has(key) && !stillServed.includes(key));
  const calling = (emptied.length > 0 ? [...registrations(read), ...conversions(read)] : []).filter(({ service }) =>
    emptied.includes(service),
  );
  const callers = ownership.among(uniqueItems(calling.map(({ item }) => item)), 'foreign');
  const summary = `The plan deletes the only backend of ${labelsOf(callers, 6)}. Its calls will fail, which can block requests and deletions in the whole cluster. Delete the caller first.`;
  return callers.length > 0 ? [{ code: 'in-use', level: 'warning', summary, affected: callers.map(referenceTo) }] : [];
}

function retainedNotices(detail: DetailReader, { toDelete, owned }: Scope): Notice[] {
  const claims = uidsOf([...toDelete, ...owned].filter((item) => isKind(item, CLAIMS.kind)));
  const volumes = (claims.size > 0 ? detail.list<Volume>(VOLUMES) : []).filter(
    ({ spec }) => spec?.persistentVolumeReclaimPolicy === 'Retain' && claims.has(spec.claimRef?.uid ?? ''),
  );
  const summary = `These volumes have the reclaim policy Retain, so they stay with their data: ${listOf(volumes.map(describeVolume), 6)}. Their storage is still in use until you delete it.`;
  const affected = volumes.map((volume) => referenceTo(itemOf(VOLUMES, volume)));
  return volumes.length > 0 ? [{ code: 'left-at-cluster-scope', summary, affected }] : [];
}

function bindingNotices(read: Reader, { toDelete, emptied, ownership }: Scope): Notice[] {
  const going = toDelete.filter((item) => isKind(item, 'Namespace')).map(({ metadata }) => metadata.name);
  const isGoing = (name: string): boolean => going.includes(name) && emptied.includes(name);
  const held: Item[] = (going.length > 0 ? allGrants(read).grants : []).flatMap(({ holder, binding }) =>
    holder.kind === 'ServiceAccount' && isGoing(holder.namespace) ? [binding] : [],
  );
  const bindings = ownership.among(uniqueItems(held), 'foreign');
  const summary = `These bindings stay: ${labelsOf(bindings, 6)}. Anyone who creates the namespace again gets their permissions.`;
  return bindings.length > 0 ? [{ code: 'left-at-cluster-scope', summary, affected: bindings.map(referenceTo) }] : [];
}
