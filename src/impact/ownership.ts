import { needsCleanup } from '../catalogue/catalogue.ts';
import { isKind, isWorkload, LEASES, PODS, SERVICES, uidsOf } from '../k8s/builtin-types.ts';
import { lapsedFor, type Lease } from '../k8s/leases.ts';
import { parseJson, textAt } from '../k8s/objects.ts';
import type { Pod } from '../k8s/pods.ts';
import { itemOf, keyOf, keyOfItem, type Address, type Item } from '../k8s/resource.ts';
import { inventoryOf, listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { ownersOf } from './owners.ts';

/** The annotation that leader election used before Leases existed. */
const LEADER = 'control-plane.alpha.kubernetes.io/leader';

/**
 * `own`: deleted together with the manifests. `foreign`: belongs to someone else. `garbage`: its owners are gone
 * and were not in the manifests, or Kubernetes created it without an owner reference.
 */
export type Relation = 'own' | 'garbage' | 'foreign';

/** The objects of the manifests, and their dependents in earlier rounds of this run. Many may be gone by now. */
export interface EarlierState {
  readonly uids: ReadonlySet<string>;
  readonly keys: ReadonlySet<string>;
  /** As `namespace/name`. */
  readonly workloads: ReadonlySet<string>;
  /** Whether an object has another UID than it had in an earlier round. */
  readonly isNew: (item: Item) => boolean;
}

export function earlierStateOf(
  uids: ReadonlySet<string>,
  addresses: readonly Address[],
  isNew: EarlierState['isNew'],
): EarlierState {
  return {
    uids,
    isNew,
    keys: new Set(addresses.map(keyOfItem)),
    workloads: new Set(addresses.filter(isWorkload).map(({ namespace, name }) => `${namespace ?? ''}/${name}`)),
  };
}

/** Decides whether an object is deleted together with the manifests, or belongs to someone else. */
export class Ownership {
  private readonly read: Reader;
  private readonly deleted: ReadonlySet<string>;
  readonly earlier: EarlierState;
  /** The UIDs of the leader election objects of deleted workloads. Their holders are gone before the namespace is. */
  readonly records = new Set<string>();
  private readonly known = new Map<string, Relation>();

  constructor(read: Reader, deleted: readonly Item[], earlier: EarlierState) {
    this.read = read;
    this.deleted = uidsOf(deleted);
    this.earlier = earlier;
  }

  /** The items that have this relation to the deleted objects. */
  among(items: readonly Item[], relation: Relation): Item[] {
    return this.read.filter(items, (item) => this.relationOf(item) === relation);
  }

  /** The foreign items, and the garbage that still needs cleanup. Both need their controller. */
  dependentsAmong(items: readonly Item[]): Item[] {
    return this.read
      .all(
        () => this.among(items, 'foreign'),
        () => this.among(items.filter(needsCleanup), 'garbage'),
      )
      .flat();
  }

  /** Earlier rounds count only for owners that are gone. If an owner reference was removed, the object is foreign. */
  private relationOf(item: Item, below: readonly string[] = []): Relation {
    const { uid, ownerReferences } = item.metadata;
    if (this.deleted.has(uid)) return 'own';
    if (below.includes(uid) || (needsCleanup(item) && this.earlier.isNew(item))) return 'foreign';
    const path = [...below, uid];
    const relation =
      this.known.get(uid) ??
      (ownerReferences?.length ? this.byOwners(item, path) : this.isByProduct(item, path) ? 'garbage' : 'foreign');
    this.known.set(uid, relation);
    return relation;
  }

  /** The garbage collector keeps an object while any of its owners exists. */
  private byOwners(item: Item, below: readonly string[]): Relation {
    const each = this.read.each(ownersOf(this.read, item), ({ uid, key, item: owner }): Relation => {
      if (this.deleted.has(uid)) return 'own';
      if (typeof owner === 'object') return this.relationOf(owner, below);
      if (this.earlier.uids.has(uid)) return 'own';
      return owner === 'unseen' ? 'foreign' : this.earlier.keys.has(key) ? 'own' : 'garbage';
    });
    return each.includes('foreign') ? 'foreign' : each.includes('own') ? 'own' : 'garbage';
  }

  /** Whether Kubernetes or a deleted workload created this object without an owner reference. */
  private isByProduct(item: Item, below: readonly string[]): boolean {
    const { namespace = '', name, annotations = {} } = item.metadata;
    if (isKind(item, 'ConfigMap', 'Endpoints') && LEADER in annotations)
      return this.isOurRecord(item, textAt(parseJson(annotations[LEADER] ?? ''), 'holderIdentity') ?? '', below);
    if (isKind(item, 'Endpoints'))
      return (
        this.earlier.keys.has(keyOf('', 'Service', namespace, name)) ||
        this.isAnyOwn(
          this.byName(`services in ${namespace}`, () => listType(this.read, SERVICES, namespace).items).get(name),
          below,
        )
      );
    if (isKind(item, 'Secret'))
      return (
        /-token-\w{5}$/.test(name) &&
        'kubernetes.io/service-account.name' in annotations &&
        this.earlier.keys.has(keyOf('', 'ServiceAccount', namespace, name.slice(0, -12)))
      );
    if (!isKind(item, 'Lease')) return false;
    const found = this.read.get<Lease>({ type: LEASES, namespace, name });
    const lease = found.ok ? found.value : undefined;
    return (
      lease !== undefined &&
      (lapsedFor(lease, this.read.now) !== undefined || this.isOurRecord(item, lease.spec?.holderIdentity ?? '', below))
    );
  }

  private isOurRecord(
    { metadata: { uid, namespace = '' } }: Item,
    identity: string,
    below: readonly string[],
  ): boolean {
    if (this.earlier.uids.has(uid) || this.isOurLeader(namespace, identity, below)) return true;
    // A pod with hostNetwork uses the name of its node as its identity.
    const host = identity.split(/[_.]/)[0];
    const pods = this.read.list<Pod>(PODS, { namespace });
    if (!pods.ok) return false;
    const hosted = pods.value
      .filter(({ spec }) => spec?.hostNetwork && spec.nodeName?.split('.')[0] === host)
      .map((pod) => itemOf(PODS, pod));
    if (!this.isAnyOwn(hosted, below)) return false;
    this.records.add(uid);
    return true;
  }

  /** A leader's identity begins with the name of its pod. It is empty after the leader has released the Lease. */
  private isOurLeader(namespace: string, identity: string, below: readonly string[]): boolean {
    const live = this.byName(`workloads in ${namespace}`, () =>
      inventoryOf(this.read, namespace).items.filter(isWorkload),
    );
    const names = [...identity.matchAll(/[-_]|$/g)].map(({ index }) => identity.slice(0, index));
    return (
      identity === '' ||
      names.some((name) => this.earlier.workloads.has(`${namespace}/${name}`) || this.isAnyOwn(live.get(name), below))
    );
  }

  private isAnyOwn(items: readonly Item[] | undefined, below: readonly string[]): boolean {
    return items?.some((item) => this.relationOf(item, below) === 'own') ?? false;
  }

  private byName(key: string, items: () => readonly Item[]): Map<string, Item[]> {
    return this.read.once(key, () => Map.groupBy(items(), ({ metadata }) => metadata.name));
  }
}
