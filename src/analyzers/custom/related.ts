// The objects that a custom resource owns, manages or depends on.
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { hasRemoteTarget } from '../../controllers/manager.ts';
import { siteOf } from '../../controllers/names.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import { AUTOSCALERS, CLAIMS, CRON_JOBS, INGRESSES, isCustomGroup, PODS, SERVICES } from '../../k8s/builtin-types.ts';
import { storedTypes } from '../../k8s/discovery.ts';
import { fieldAt, isRecord, recordsAt, textAt } from '../../k8s/objects.ts';
import { groupOf, itemOf, sameType, uniqueItems, wholeItem, type Item, type ResourceType } from '../../k8s/resource.ts';
import { findListed } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { WORKLOAD_KINDS } from '../../workloads/workload-index.ts';

/** The built-in types whose objects can explain why their owner is stuck. */
const WITH_STATUS = [...WORKLOAD_KINDS, PODS, CRON_JOBS, CLAIMS, SERVICES, INGRESSES, AUTOSCALERS];

interface Pointer {
  readonly group?: string;
  readonly kind?: string;
  readonly namespace?: string;
  readonly name?: string;
}

const isFollowed = (type: ResourceType): boolean =>
  isCustomGroup(type.group) || WITH_STATUS.some((each) => sameType(each, type));

function pointerOf(entry: Record<string, unknown>): Pointer {
  const id = textAt(entry, 'id');
  if (id) {
    const [namespace, name, group, kind] = id.split('_');
    return { namespace: namespace || undefined, name, group, kind };
  }
  const [apiVersion, kind, namespace, name] = ['apiVersion', 'kind', 'namespace', 'name'].map((field) =>
    textAt(entry, field),
  );
  return {
    group: apiVersion === undefined ? (textAt(entry, 'group') ?? textAt(entry, 'apiGroup')) : groupOf(apiVersion),
    kind,
    namespace,
    name,
  };
}

/** The entries of its inventory. They mean nothing here if it manages another cluster. */
function managedBy({ object }: Item): Pointer[] {
  const entries = hasRemoteTarget(object)
    ? []
    : CONVENTIONS.inventories.flatMap((path) => recordsAt(object, ...path.split('.')));
  return entries.map(pointerOf).map((each) => ({ ...each, group: each.group ?? '' }));
}

/** The custom resources that its spec names, such as a source or an issuer. */
function dependenciesOf({ object, type }: Item): Pointer[] {
  const spec = fieldAt(object, 'spec');
  const references = Object.entries(isRecord(spec) ? spec : {}).flatMap(([key, value]) =>
    key.endsWith('Ref') && isRecord(value) ? pointerOf(value) : [],
  );
  return [
    ...references,
    ...recordsAt(spec, 'dependsOn').map((each) => ({ ...pointerOf(each), group: type.group, kind: type.kind })),
  ];
}

function resolve(read: Reader, context: Context, from: Item, { group, kind, name, namespace: given }: Pointer): Item[] {
  const { types } = read.discovery();
  // A reference without a group means a type of the same project, whose groups share a domain.
  const domain = siteOf(from.type.group);
  const type = types.find(
    (each) => each.kind === kind && (group === undefined ? each.group.endsWith(domain) : each.group === group),
  );
  if (!type || !name || !isFollowed(type)) return [];
  const namespace = type.namespaced ? (given ?? from.metadata.namespace) : undefined;
  const found = findListed(read, { type, namespace, name }, scopeOf(context, namespace));
  return found.ok && found.value ? [wholeItem(type, found.value)] : [];
}

/** The objects that name it in an owner reference, or in the labels of a GitOps tool. */
function childrenOf(read: Reader, context: Context, item: Item): Item[] {
  const { namespace, uid, name } = item.metadata;
  const manager = CONVENTIONS.managers.find(({ kind }) => kind === item.type.kind);
  const scope = scopeOf(context, manager ? (textAt(item.object, 'spec', 'targetNamespace') ?? namespace) : namespace);
  const byParent = read.once(`children in ${scope ?? ''}`, () => {
    const types = storedTypes(read.discovery()).filter(
      (type) => isFollowed(type) && (type.namespaced || scope === undefined),
    );
    const items = read.flatMap(types, (type) => {
      const listed = read.tryList(type, { namespace: scope, form: 'metadata' });
      return (listed.ok ? listed.value : []).map((each) => itemOf(type, each));
    });
    const parentsOf = ({ metadata: { ownerReferences = [], labels = {} } }: Item): string[] => [
      ...ownerReferences.map((owner) => owner.uid),
      ...CONVENTIONS.managers.flatMap(({ kind, key, namespaceKey = '' }) =>
        kind && labels[key] ? `${kind}/${labels[namespaceKey] ?? ''}/${labels[key]}` : [],
      ),
    ];
    return Map.groupBy(
      items.flatMap((child) => parentsOf(child).map((parent) => ({ parent, child }))),
      ({ parent }) => parent,
    );
  });
  const children = [uid, `${item.type.kind}/${namespace ?? ''}/${name}`].flatMap((key) => byParent.get(key) ?? []);
  return read.flatMap(children, ({ child: { type, metadata } }) =>
    resolve(read, context, item, { ...metadata, group: type.group, kind: type.kind }),
  );
}

/** `withDependencies` is for an object that is stuck itself. */
export function relatedTo(read: Reader, context: Context, item: Item, withDependencies: boolean): Item[] {
  const pointers = [...managedBy(item), ...(withDependencies ? dependenciesOf(item) : [])];
  const found = read.all(
    () => read.flatMap(pointers, (pointer) => resolve(read, context, item, pointer)),
    () => childrenOf(read, context, item),
  );
  return uniqueItems(found.flat()).filter(({ metadata }) => metadata.uid !== item.metadata.uid);
}
