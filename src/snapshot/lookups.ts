// Indexes over one list each, so that the number of requests does not grow with the number of objects.
import { LEASES, NAMESPACES, NODES, PODS } from '../k8s/builtin-types.ts';
import { isIncomplete, visibleIn } from '../k8s/failure.ts';
import { lapsedFor, type Lease } from '../k8s/leases.ts';
import { isTerminating, type KubeObject } from '../k8s/objects.ts';
import { isFinished, type Node, type Pod } from '../k8s/pods.ts';
import { collectionKey, wholeItem, type Address, type Item, type ResourceType } from '../k8s/resource.ts';
import { MASK } from './credentials.ts';
import type { Form, Known } from './query.ts';
import type { Reader } from './reader.ts';

/** By name, or undefined if they cannot be listed. */
export function nodesOf(read: Reader): ReadonlyMap<string, Node> | undefined {
  return read.once('nodes by name', () => {
    const listed = read.list<Node>(NODES);
    return listed.ok ? new Map(listed.value.map((node) => [node.metadata.name, node])) : undefined;
  });
}

/** The same, but the nodes of an incomplete dump are enough if these names are among them. */
export function nodesWith(read: Reader, names: readonly string[]): ReadonlyMap<string, Node> | undefined {
  const all = nodesOf(read);
  if (all) return all;
  const some = read.once(
    'visible nodes',
    () => new Map(visibleIn(read.list<Node>(NODES)).map((node) => [node.metadata.name, node])),
  );
  return some.size > 0 && names.every((name) => some.has(name)) ? some : undefined;
}

/** The unfinished pods of all namespaces, by node. A node's other pods are rarely in the user's namespace. */
export function podsByNode(read: Reader): ReadonlyMap<string | undefined, readonly Pod[]> | undefined {
  return read.once('pods by node', () => {
    const listed = read.list<Pod>(PODS);
    const placed = listed.ok ? listed.value.filter((pod) => !isFinished(pod)) : undefined;
    return placed && Map.groupBy(placed, ({ spec }) => spec?.nodeName);
  });
}

/** Undefined if the namespace cannot be read. */
export function isNamespaceTerminating(read: Reader, name: string): boolean | undefined {
  const namespace = read.get({ type: NAMESPACES, name });
  return namespace.ok ? namespace.value !== undefined && isTerminating(namespace.value) : undefined;
}

/** One object from the list of its type in `scope`, which is a namespace or the whole cluster. */
export function findListed<T extends KubeObject>(
  read: Reader,
  { type, namespace, name }: Address,
  scope: string | undefined,
  form: Form = 'whole',
): Known<T | undefined> {
  const options = { namespace: type.namespaced ? scope : undefined, form };
  const tried = read.tryList<T>(type, options);
  // An incomplete dump can still have this object. If it has redacted a name, no list can show that the name is missing.
  if (isIncomplete(tried) || name.includes(MASK)) return read.get<T>({ type, namespace, name }, form);
  const listed = tried.ok ? tried : read.list<T>(type, options);
  if (!listed.ok) return listed;
  const byName = read.once(
    `by name ${form} ${collectionKey({ type, namespace: scope })}`,
    () => new Map(listed.value.map((each) => [`${each.metadata.namespace ?? ''}/${each.metadata.name}`, each])),
  );
  return { ...listed, value: byName.get(`${namespace ?? ''}/${name}`) };
}

/** The Lease of a control plane component, and for how long it has not been renewed, if it has expired. */
export function expiredLease(read: Reader, address: Address): { lease: Item; silence: number } | undefined {
  const found = read.get<Lease>(address);
  const silence = found.ok && found.value && lapsedFor(found.value, found.at);
  return found.ok && found.value && silence ? { lease: wholeItem(LEASES, found.value), silence } : undefined;
}

/** The 34 of Kubernetes 1.34. A version that cannot be read counts as the newest. */
export function minorVersion(read: Reader): number {
  const version = read.version();
  return Number((version.ok ? /^v1\.(\d+)/.exec(version.value.gitVersion)?.[1] : undefined) ?? Infinity);
}

/** The objects of a type, whole. It is empty if the list fails, and that failure then prevents an all-clear. */
export function listItems(read: Reader, type: ResourceType, namespace: string | undefined): Item[] {
  return visibleIn(read.list(type, { namespace })).map((object) => wholeItem(type, object));
}

/** The objects of a type in one namespace, from the list of `scope`. Undefined if that list fails. */
export function listedIn<T extends KubeObject>(
  read: Reader,
  type: ResourceType,
  scope: string | undefined,
  namespace: string | undefined,
): readonly T[] | undefined {
  if (scope !== namespace && isIncomplete(read.tryList(type, { namespace: scope })))
    return listedIn(read, type, namespace, namespace);
  const listed = read.list<T>(type, { namespace: scope });
  if (!listed.ok) return undefined;
  const byNamespace = read.once(`by namespace ${collectionKey({ type, namespace: scope })}`, () =>
    Map.groupBy(listed.value, ({ metadata }) => metadata.namespace),
  );
  return byNamespace.get(namespace) ?? [];
}
