import type { Manifest, ManifestSelection } from '../findings/context.ts';
import { CRDS, isCustomGroup } from '../k8s/builtin-types.ts';
import { preferredTypes } from '../k8s/discovery.ts';
import { CommandError } from '../k8s/failure.ts';
import { collectionKey, groupOf, keyOf, keyOfItem, label, type Address, type Item } from '../k8s/resource.ts';
import { listType, onceEach, readObject, type Crd } from '../snapshot/inventory.ts';
import { COLLECT_ALL } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';

export interface Members {
  /** Every object that the manifests or the command line name, whether or not it exists. */
  readonly named: readonly Address[];
  /** The objects for which neither the manifests nor -n give a namespace. They are looked up in that of the context. */
  readonly defaulted: readonly Address[];
  readonly absent: readonly Address[];
  readonly live: readonly Item[];
  /** For `delete TYPE NAME`: the existing objects that the command line names. */
  readonly targets?: readonly Item[];
  /** The named namespaces whose content belongs to the teardown. */
  readonly emptied: readonly string[];
  /** The part of that content that has no step of its own. */
  readonly rest: readonly Item[];
  /** The UIDs of the webhook configurations and APIServices whose backend is in such a namespace. */
  readonly callers: ReadonlySet<string>;
  /** How messages describe an object that is not a member. */
  readonly outside: string;
  /** The keys of the objects that have Helm's keep annotation in the manifests. */
  readonly annotatedKeep: ReadonlySet<string>;
  /** The labels of each ConfigMap and Secret in the manifests, by its key. */
  readonly labels: ReadonlyMap<string, Manifest['labels']>;
  /** The manifests of a kind that the cluster does not serve. Their objects cannot exist. */
  readonly unserved: readonly Manifest[];
}

/** The kinds of the `extensions` group moved to these groups, and their objects still exist there. */
const ONCE_EXTENSIONS = ['apps', 'networking.k8s.io', 'policy'];

export function findMembers(read: Reader, selection: ManifestSelection): Members {
  const discovery = read.discovery();
  // kubectl also takes a kind in lower case.
  const types = new Map(
    preferredTypes(discovery).flatMap((type) =>
      [type.kind.toLowerCase(), type.kind].map((kind) => [`${type.group}/${kind}`, type] as const),
    ),
  );
  const unserved: Manifest[] = [];
  const defaulted: Address[] = [];
  const annotatedKeep = new Set<string>();
  const labels = new Map<string, Manifest['labels']>();
  const all = selection.manifests.flatMap((manifest): Address[] => {
    const { apiVersion, kind, name, source } = manifest;
    const group = groupOf(apiVersion);
    const type = [group, ...(group === 'extensions' ? ONCE_EXTENSIONS : [])]
      .map((each) => types.get(`${each}/${kind}`))
      .find(Boolean);
    if (!type) {
      if (discovery.isPartial)
        throw new CommandError(`${source}: the dump has no object of the kind ${kind}`, COLLECT_ALL);
      if (discovery.failed.some((failed) => failed.group === group))
        throw new CommandError(
          `${source}: the API ${apiVersion} does not answer, so ${kind} ${name} cannot be read`,
          'Nothing more is deleted. To see which API is unavailable, run: kubectl get apiservices',
        );
      // A custom kind disappears with its CRD, and a beta version with an upgrade. Any other unknown kind is a mistake.
      if (!isCustomGroup(group) && /^(\w[\w.]*\/)?v\d+$/.test(apiVersion))
        throw new CommandError(`${source}: the cluster has no kind ${kind} in ${apiVersion}`, 'Nothing was deleted.');
      unserved.push(manifest);
      return [];
    }
    const namespace = type.namespaced ? (manifest.namespace ?? selection.namespace) : undefined;
    if (type.namespaced && selection.isNamespaceGiven && namespace !== selection.namespace) {
      throw new CommandError(
        `${source}: ${kind} ${name} is in the namespace ${namespace ?? ''}, and -n says ${selection.namespace}`,
        'Nothing was deleted. Leave -n out, or give the namespace of the manifest.',
      );
    }
    if (manifest.labels) labels.set(keyOf(type.group, type.kind, namespace, name), manifest.labels);
    if (manifest.keep) annotatedKeep.add(keyOf(type.group, type.kind, namespace, name));
    if (type.namespaced && !manifest.namespace && !selection.isNamespaceGiven)
      defaulted.push({ type, namespace, name });
    return [{ type, namespace, name }];
  });
  read.each(
    uniqueBy(unserved, ({ apiVersion, kind }) => `${apiVersion} ${kind}`),
    (each) => requireNoneStored(read, each),
  );
  const named = uniqueBy(all, keyOfItem);
  const collections = Map.groupBy(named, collectionKey);
  const found = read.flatMap([...collections.values()], (addresses) => liveAmong(read, addresses));
  const present = new Set(found.map(keyOfItem));
  return {
    named,
    absent: named.filter((address) => !present.has(keyOfItem(address))),
    emptied: [],
    rest: [],
    callers: new Set(),
    outside: selection.isRelease ? 'not part of the release' : 'not in the manifests',
    defaulted,
    annotatedKeep,
    labels,
    unserved,
    live: onceEach(found),
  };
}

/** If a CRD serves no version, its instances cannot be read, but they still exist. */
function requireNoneStored(read: Reader, { apiVersion, kind, name, source }: Manifest): void {
  const group = groupOf(apiVersion);
  const crds = read.list(CRDS, { form: 'metadata' });
  // Most users who may not list CRDs have no such CRD either, and the failed read is reported.
  if (!crds.ok) return;
  const names = crds.value
    .map(({ metadata }) => metadata.name)
    .filter((each) => each.replace(/^[^.]*\./, '') === group);
  const definitions = read.each(names, (each) => {
    const crd = read.get<Crd>({ type: CRDS, name: each });
    if (!crd.ok)
      throw new CommandError(`cannot read the CRD ${each}: ${crd.failure.message}`, 'Nothing more is deleted.');
    return crd.value;
  });
  const hidden = definitions.find(
    (each) => each?.spec.names.kind === kind && !each.spec.versions.some(({ served }) => served),
  );
  if (hidden)
    throw new CommandError(
      `${source}: ${hidden.metadata.name} serves no version, so ${kind} ${name} cannot be read`,
      'Nothing more is deleted. Set `served: true` on a version of that CRD, and run this again.',
    );
}

/** Sends one list request for a type in a namespace. If that fails, reads each object by name. */
function liveAmong(read: Reader, addresses: readonly Address[]): Item[] {
  const [first] = addresses;
  if (!first) return [];
  const names = new Set(addresses.map(({ name }) => name));
  const { items, gaps } = listType(read, first.type, first.namespace);
  if (gaps.length === 0) return items.filter(({ metadata }) => names.has(metadata.name));
  return read.flatMap(addresses, (address) => {
    const found = readObject(read, address);
    const [gap] = found.gaps;
    if (gap)
      throw new CommandError(
        `cannot read ${label(address)}: ${gap.failure.message}`,
        'The order of deletion depends on it, so nothing more is deleted.',
      );
    return found.items;
  });
}
