import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import {
  API_SERVICES,
  CLAIMS,
  CRDS,
  DEPLOYMENTS,
  EVENTS,
  isCustomGroup,
  STATEFUL_SETS,
  uidsOf,
} from '../k8s/builtin-types.ts';
import { storedTypes, storesNothing, type FailedGroup } from '../k8s/discovery.ts';
import {
  isConversionFailure,
  isForbidden,
  isUncollected,
  isUnserved,
  NOT_COLLECTED,
  visibleIn,
  type Failure,
} from '../k8s/failure.ts';
import { fieldAt, type KubeObject, type Stored } from '../k8s/objects.ts';
import {
  apiVersionOf,
  collectionKey,
  itemOf,
  label,
  sameType,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import { uniqueBy } from '../text/words.ts';
import type { Known } from './query.ts';
import { collectionName, type Reader } from './reader.ts';

export type Crd = Stored<V1CustomResourceDefinition>;

export interface Gap {
  readonly type: ResourceType;
  readonly failure: Failure;
}

export interface Inventory {
  readonly items: readonly Item[];
  /** The types that could not be listed. They must not be treated as empty. */
  readonly gaps: readonly Gap[];
  /** Types whose conversion webhook fails, and which were read through another version. */
  readonly rerouted: readonly Gap[];
  readonly failedGroups: readonly FailedGroup[];
}

export const EMPTY: Inventory = { items: [], gaps: [], rerouted: [], failedGroups: [] };

export const isComplete = ({ gaps, failedGroups }: Pick<Inventory, 'gaps' | 'failedGroups'>): boolean =>
  gaps.length === 0 && failedGroups.every(({ group }) => storesNothing(group));

export function combine(parts: readonly Inventory[]): Inventory {
  return {
    items: parts.flatMap(({ items }) => items),
    gaps: parts.flatMap(({ gaps }) => gaps),
    rerouted: parts.flatMap(({ rerouted }) => rerouted),
    failedGroups: parts.flatMap(({ failedGroups }) => failedGroups),
  };
}

/** Reads a type. If its conversion webhook is down, it tries the other versions, starting with the storage version. */
function readThrough(
  read: Reader,
  type: ResourceType,
  readVia: (type: ResourceType) => Known<readonly Item[]>,
): Inventory {
  const direct = readVia(type);
  if (direct.ok) return { ...EMPTY, items: direct.value };
  const gap = { type, failure: direct.failure };
  if (isConversionFailure(direct.failure)) {
    const crd = read.get<Crd>({ type: CRDS, name: typeName(type) });
    const versions = (crd.ok ? crd.value : undefined)?.spec.versions.toSorted(
      (a, b) => Number(b.storage) - Number(a.storage),
    );
    const served = read
      .discovery()
      .types.filter((each) => sameType(each, type))
      .map(({ version }) => version);
    for (const version of versions?.filter((each) => each.served).map(({ name }) => name) ?? served) {
      const other = readVia({ ...type, version });
      if (other.ok) return { ...EMPTY, items: other.value, rerouted: [gap] };
    }
  }
  return { ...EMPTY, items: visibleIn(direct), gaps: [gap] };
}

/** Reads one object by name. The result has one item, no item, or a gap. */
export function readObject(read: Reader, address: Address): Inventory {
  const found = readThrough(read, address.type, (type) => {
    const result = read.get({ ...address, type }, 'metadata');
    return result.ok ? { ...result, value: result.value ? [itemOf(type, result.value)] : [] } : result;
  });
  if (found.rerouted.length > 0) read.recovered(label(address));
  return found;
}

export function listType(read: Reader, type: ResourceType, namespace?: string): Inventory {
  return read.once(`items ${collectionKey({ type, namespace })}`, () => {
    const inventory = readThrough(read, type, (via) => {
      const result = read.list(via, { namespace, form: 'metadata' });
      if (result.ok) return { ...result, value: result.value.map((object) => itemOf(via, object)) };
      if (isUncollected(result.failure)) {
        const collected = visibleIn<KubeObject>(result).map((object) => itemOf(via, object));
        return { ...result, failure: { ...result.failure, collected } };
      }
      if (!hasJustGone(read, via, result.failure)) return result;
      read.recovered(collectionName(type, namespace));
      return { ok: true, value: [], at: result.at };
    });
    if (inventory.rerouted.length > 0) read.recovered(collectionName(type, namespace));
    return inventory;
  });
}

/** A CRD can finish deleting between discovery and its list. Other 404s, a proxy's for one, are failures. */
function hasJustGone(read: Reader, type: ResourceType, failure: Failure): boolean {
  if (!isUnserved(failure) || !isCustomGroup(type.group)) return false;
  const [crd, api] = read.all(
    () => read.get({ type: CRDS, name: typeName(type) }),
    () => read.get({ type: API_SERVICES, name: `${type.version}.${type.group}` }),
  );
  return crd.ok && !crd.value && api.ok && !fieldAt(api.value, 'spec', 'service');
}

const OTHER_TYPES = 'custom resources of other types';

/** Records each API group whose discovery failed, because its objects cannot be listed. */
export function reportFailedGroups(read: Reader): void {
  if (read.discovery().isPartial) read.couldNotSee(OTHER_TYPES, NOT_COLLECTED);
  for (const failed of read.discovery().failed)
    read.couldNotSee(`the API ${apiVersionOf(failed)}`, failed.reason, !storesNothing(failed.group));
}

/** Across the cluster, events are left out: they are many, and expire. */
export const typesIn = (read: Reader, namespace: string | undefined): ResourceType[] =>
  storedTypes(read.discovery()).filter((type) => (namespace ? type.namespaced : !sameType(type, EVENTS)));

/** Everything in one namespace, or in the cluster. */
export function inventoryOf(read: Reader, namespace?: string): Inventory {
  return read.once(`inventory ${namespace ?? ''}`, () => {
    const discovery = read.discovery();
    reportFailedGroups(read);
    return { ...listTypes(read, typesIn(read, namespace), namespace), failedGroups: discovery.failed };
  });
}

/** Two API groups can serve the same object, as OpenShift does with role bindings. It counts once, as the built-in type. */
export function onceEach(all: readonly Item[]): Item[] {
  const builtIn = uidsOf(all.filter(({ type }) => !isCustomGroup(type.group)));
  const items = all.filter(({ type, metadata }) => !isCustomGroup(type.group) || !builtIn.has(metadata.uid));
  return uniqueBy(items, (item) => item.metadata.uid || item);
}

function listTypes(read: Reader, types: readonly ResourceType[], namespace?: string): Inventory {
  const all = combine(read.each(types, (type) => listType(read, type, namespace)));
  return { ...all, items: onceEach(all.items) };
}

/** Deleting these can destroy the data of a volume. */
const WITH_DATA = [CLAIMS, STATEFUL_SETS, DEPLOYMENTS];

export const narrowTypes = (read: Reader): ResourceType[] =>
  storedTypes(read.discovery()).filter((type) => !type.namespaced || WITH_DATA.some((each) => sameType(each, type)));

/** The cluster-scoped objects, and the claims and their workloads. It is the whole cluster if that has been listed already. */
export function narrowInventory(read: Reader): Inventory {
  if (read.hasComputed('inventory ')) return inventoryOf(read);
  return read.once('narrow inventory', () => listTypes(read, narrowTypes(read)));
}

/** The same as `inventoryOf`, but taken from the inventory of the cluster if that has been listed already. */
export function surroundingsOf(read: Reader, namespace: string | undefined): Inventory {
  const isShared =
    namespace !== undefined &&
    !read.hasComputed(`inventory ${namespace}`) &&
    read.hasComputed('inventory ') &&
    !read
      .track(() => inventoryOf(read))
      .value.gaps.some(({ type, failure }) => type.namespaced && isForbidden(failure));
  return isShared ? shareOf(read, namespace) : inventoryOf(read, namespace);
}

/** The part of the cluster's inventory that is in one namespace. */
export function shareOf(read: Reader, namespace: string): Inventory {
  const whole = inventoryOf(read);
  const shares = read.once('shares', () => Map.groupBy(whole.items, ({ metadata }) => metadata.namespace));
  const isGapHere = ({ type, failure }: Gap): boolean =>
    type.namespaced && !(isUncollected(failure) && read.tryList(type, { namespace, form: 'metadata' }).ok);
  return { ...whole, items: shares.get(namespace) ?? [], gaps: read.filter(whole.gaps, isGapHere) };
}

/** What Kubernetes, OpenShift and Istio put into every namespace by themselves. */
const DEFAULTS = [
  /^Event\//,
  /^ConfigMap\/(kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert|istio-ca-crl)$/,
  /^ServiceAccount\/(default|builder|deployer)$/,
  /^Secret\/(default|builder|deployer)-(token|dockercfg)-\w{5}$/,
  /^RoleBinding\/system:(deployers|image-builders|image-pullers)$/,
];

export function isDefault({ type, metadata: { name, annotations = {} } }: Item): boolean {
  // Outside OpenShift, a user created the service accounts with these names.
  const isOpenShift = Object.keys(annotations).some((key) => key.startsWith('openshift.io/'));
  if (isCustomGroup(type.group) || (type.kind === 'ServiceAccount' && name !== 'default' && !isOpenShift)) return false;
  return DEFAULTS.some((pattern) => pattern.test(`${type.kind}/${name}`));
}

export const unlisted = (type: ResourceType, failure: Failure): Inventory => ({ ...EMPTY, gaps: [{ type, failure }] });
