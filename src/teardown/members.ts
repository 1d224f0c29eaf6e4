import { CRDS, isCustomGroup } from '../model/builtin-types.ts';
import type { Manifest, ManifestSelection } from '../model/context.ts';
import { preferredTypes } from '../model/discovery.ts';
import { CommandError } from '../model/failure.ts';
import type { Look } from '../model/look.ts';
import { collectionKey, groupOf, label, placeOf, placeOfItem, type Address, type Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import { listType, readObject, type Crd } from '../rules/deletion/inventory.ts';

export interface Members {
  /** Every object that the manifests name, whether or not it exists. */
  readonly named: readonly Address[];
  /** Those that are looked for in the context's namespace, because neither they nor -n name one. */
  readonly defaulted: readonly Address[];
  readonly live: readonly Item[];
  /** The places of those that the manifests mark to be kept. */
  readonly marked: ReadonlySet<string>;
  /** By place, the labels that the manifests give to ConfigMaps and Secrets. */
  readonly labels: ReadonlyMap<string, Manifest['labels']>;
  /** Those whose kind the cluster does not serve, so that none can exist. */
  readonly unserved: readonly Manifest[];
}

/** Where the kinds of the `extensions` group went. Their objects outlived that upgrade. */
const ONCE_EXTENSIONS = ['apps', 'networking.k8s.io', 'policy'];

export function findMembers(look: Look, selection: ManifestSelection): Members {
  const discovery = look.discovery();
  // kubectl also takes a kind in lower case.
  const types = new Map(
    preferredTypes(discovery).flatMap((type) =>
      [type.kind.toLowerCase(), type.kind].map((kind) => [`${type.group}/${kind}`, type] as const),
    ),
  );
  const unserved: Manifest[] = [];
  const defaulted: Address[] = [];
  const marked = new Set<string>();
  const labels = new Map<string, Manifest['labels']>();
  const all = selection.manifests.flatMap((manifest): Address[] => {
    const { apiVersion, kind, name, source } = manifest;
    const group = groupOf(apiVersion);
    const type = [group, ...(group === 'extensions' ? ONCE_EXTENSIONS : [])]
      .map((each) => types.get(`${each}/${kind}`))
      .find(Boolean);
    if (!type) {
      if (discovery.failed.some((failed) => failed.group === group))
        throw new CommandError(
          `${source}: the API ${apiVersion} does not answer, so ${kind} ${name} cannot be looked for`,
          'Nothing more is deleted. See what ails it with: kubectl get apiservices',
        );
      // A custom kind goes with its CRD, and an old version with an upgrade. Any other is a mistake.
      if (!isCustomGroup(group) && /^(\w[\w.]*\/)?v\d+$/.test(apiVersion))
        throw new CommandError(`${source}: the cluster has no kind ${kind} in ${apiVersion}`, 'Nothing was deleted.');
      unserved.push(manifest);
      return [];
    }
    const namespace = type.namespaced ? (manifest.namespace ?? selection.namespace) : undefined;
    if (type.namespaced && selection.isNamespaceGiven && namespace !== selection.namespace) {
      throw new CommandError(
        `${source}: ${kind} ${name} is in the namespace ${namespace ?? ''}, and -n says ${selection.namespace}`,
        'Nothing was deleted. Leave -n out, or make the two agree.',
      );
    }
    if (manifest.labels) labels.set(placeOf(type.group, type.kind, namespace, name), manifest.labels);
    if (manifest.keep) marked.add(placeOf(type.group, type.kind, namespace, name));
    if (type.namespaced && !manifest.namespace && !selection.isNamespaceGiven)
      defaulted.push({ type, namespace, name });
    return [{ type, namespace, name }];
  });
  look.each(
    uniqueBy(unserved, ({ apiVersion, kind }) => `${apiVersion} ${kind}`),
    (each) => requireNoneStored(look, each),
  );
  const named = uniqueBy(all, placeOfItem);
  const collections = Map.groupBy(named, collectionKey);
  return {
    named,
    defaulted,
    marked,
    labels,
    unserved,
    live: look.each([...collections.values()], (addresses) => liveAmong(look, addresses)).flat(),
  };
}

/** A CRD that serves no version hides its instances, and they are not gone. */
function requireNoneStored(look: Look, { apiVersion, kind, name, source }: Manifest): void {
  const group = groupOf(apiVersion);
  const definitions = look.each(
    look.glance(CRDS, { form: 'metadata' }).filter(({ metadata }) => metadata.name.replace(/^[^.]*\./, '') === group),
    ({ metadata }) => look.peek<Crd>({ type: CRDS, name: metadata.name }),
  );
  const hidden = definitions.find(
    (each) => each?.spec.names.kind === kind && !each.spec.versions.some(({ served }) => served),
  );
  if (hidden)
    throw new CommandError(
      `${source}: ${hidden.metadata.name} serves no version, so ${kind} ${name} cannot be looked for`,
      'Nothing more is deleted. Set `served: true` on a version of that CRD, and run this again.',
    );
}

/** One list for a type in a namespace. Where that is refused, each object by name. */
function liveAmong(look: Look, addresses: readonly Address[]): Item[] {
  const [first] = addresses;
  if (!first) return [];
  const names = new Set(addresses.map(({ name }) => name));
  const { items, gaps } = listType(look, first.type, first.namespace);
  if (gaps.length === 0) return items.filter(({ metadata }) => names.has(metadata.name));
  return look
    .each(addresses, (address) => {
      const found = readObject(look, address);
      const [gap] = found.gaps;
      if (gap)
        throw new CommandError(
          `cannot read ${label(address)}: ${gap.failure.message}`,
          'The order of deletion depends on it, so nothing more is deleted.',
        );
      return found.items;
    })
    .flat();
}
