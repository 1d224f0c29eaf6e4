import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { API_SERVICES, CRDS, EVENTS, isCustomGroup } from '../../model/builtin-types.ts';
import { storedTypes, storesNothing, type FailedGroup } from '../../model/discovery.ts';
import { isConversionFailure, isUnserved, type Failure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { fieldAt, type Stored } from '../../model/objects.ts';
import {
  apiVersionOf,
  collectionKey,
  itemOf,
  sameType,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../../model/resource.ts';
import type { Fact } from '../../model/snapshot.ts';

export type Crd = Stored<V1CustomResourceDefinition>;

export interface Gap {
  readonly type: ResourceType;
  readonly failure: Failure;
}

export interface Inventory {
  readonly items: readonly Item[];
  /** Types that could not be listed. They are not empty. */
  readonly gaps: readonly Gap[];
  /** Types whose conversion webhook fails, and which were read through another version. */
  readonly rerouted: readonly Gap[];
  readonly failedGroups: readonly FailedGroup[];
}

export const EMPTY: Inventory = { items: [], gaps: [], rerouted: [], failedGroups: [] };

export const isComplete = ({ gaps, failedGroups }: Inventory): boolean =>
  gaps.length === 0 && failedGroups.every(({ group }) => storesNothing(group));

export function combine(parts: readonly Inventory[]): Inventory {
  return {
    items: parts.flatMap(({ items }) => items),
    gaps: parts.flatMap(({ gaps }) => gaps),
    rerouted: parts.flatMap(({ rerouted }) => rerouted),
    failedGroups: parts.flatMap(({ failedGroups }) => failedGroups),
  };
}

/** Reads a type, and past a dead conversion webhook through the version that its objects are stored in. */
function readThrough(look: Look, type: ResourceType, read: (type: ResourceType) => Fact<readonly Item[]>): Inventory {
  const direct = read(type);
  if (direct.ok) return { ...EMPTY, items: direct.value };
  const gap = { type, failure: direct.failure };
  if (isConversionFailure(direct.failure)) {
    const versions = look
      .peek<Crd>({ type: CRDS, name: typeName(type) })
      ?.spec.versions.toSorted((a, b) => Number(b.storage) - Number(a.storage));
    const served = look
      .discovery()
      .types.filter((each) => sameType(each, type))
      .map(({ version }) => version);
    for (const version of versions?.filter((each) => each.served).map(({ name }) => name) ?? served) {
      const other = read({ ...type, version });
      if (other.ok) return { ...EMPTY, items: other.value, rerouted: [gap] };
    }
  }
  return { ...EMPTY, gaps: [gap] };
}

/** One object by name: an item, none, or a gap. */
export function readObject(look: Look, address: Address): Inventory {
  return readThrough(look, address.type, (type) => {
    const fact = look.get({ ...address, type }, { form: 'metadata', optional: true });
    return fact.ok ? { ...fact, value: fact.value ? [itemOf(type, fact.value)] : [] } : fact;
  });
}

export function listType(look: Look, type: ResourceType, namespace?: string): Inventory {
  return look.once(`items ${collectionKey({ type, namespace })}`, () => {
    const inventory = readThrough(look, type, (via) => {
      const fact = look.list(via, { namespace, form: 'metadata', optional: true });
      if (fact.ok) return { ...fact, value: fact.value.map((object) => itemOf(via, object)) };
      return hasJustGone(look, via, fact.failure) ? { ok: true, value: [], at: fact.at } : fact;
    });
    for (const { failure } of inventory.gaps)
      look.couldNotSee(typeName(type) + (namespace ? ` in ${namespace}` : ''), failure.message);
    return inventory;
  });
}

/** A CRD can finish deleting between discovery and its list. Other 404s, a proxy's for one, are failures. */
function hasJustGone(look: Look, type: ResourceType, failure: Failure): boolean {
  if (!isUnserved(failure) || !isCustomGroup(type.group)) return false;
  const [crd, api] = look.all(
    () => look.get({ type: CRDS, name: typeName(type) }, { optional: true }),
    () => look.get({ type: API_SERVICES, name: `${type.version}.${type.group}` }, { optional: true }),
  );
  return crd.ok && !crd.value && api.ok && !fieldAt(api.value, 'spec', 'service');
}

/** Everything in one namespace, or in the cluster. Across the cluster, events are left out: they are many, and expire. */
export function inventoryOf(look: Look, namespace?: string): Inventory {
  return look.once(`inventory ${namespace ?? ''}`, () => {
    const discovery = look.discovery();
    for (const failed of discovery.failed) look.couldNotSee(`the API ${apiVersionOf(failed)}`, failed.reason);
    const types = storedTypes(discovery).filter((type) => (namespace ? type.namespaced : !sameType(type, EVENTS)));
    return { ...combine(look.each(types, (type) => listType(look, type, namespace))), failedGroups: discovery.failed };
  });
}

/** One namespace's share of the whole cluster's inventory. */
export function shareOf(look: Look, namespace: string): Inventory {
  const whole = inventoryOf(look);
  const shares = look.once('shares', () => Map.groupBy(whole.items, ({ metadata }) => metadata.namespace));
  return { ...whole, items: shares.get(namespace) ?? [], gaps: whole.gaps.filter(({ type }) => type.namespaced) };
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
  // Anywhere but on OpenShift, an account of these names is somebody's own.
  const isOpenShift = Object.keys(annotations).some((key) => key.startsWith('openshift.io/'));
  if (isCustomGroup(type.group) || (type.kind === 'ServiceAccount' && name !== 'default' && !isOpenShift)) return false;
  return DEFAULTS.some((pattern) => pattern.test(`${type.kind}/${name}`));
}

/** Made by somebody, and not by a controller for another object. */
export const isDeliberate = (item: Item): boolean =>
  !isDefault(item) && !item.metadata.ownerReferences?.length && typeName(item.type) !== 'endpoints';
