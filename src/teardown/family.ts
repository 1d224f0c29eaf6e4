import type { V1Pod } from '@kubernetes/client-node';
import { lapsedFor, type Lease } from '../controllers/leases.ts';
import { LEASES, PODS, SERVICES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { parseJson, textAt, type Stored } from '../model/objects.ts';
import { itemOf, placeOf, placeOfItem, type Address, type Item } from '../model/resource.ts';
import { inventoryOf, listType } from '../rules/deletion/inventory.ts';
import { ownersOf } from '../rules/deletion/owners.ts';
import { isHeld } from './controllers.ts';

const WORKLOAD =
  /^(apps\/(Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/(Cron)?Job|\/(Pod|ReplicationController))$/;

/** Where leader election kept its record before there were Leases. */
const LEADER = 'control-plane.alpha.kubernetes.io/leader';

export const isWorkload = ({ type }: Item | Address): boolean => WORKLOAD.test(`${type.group}/${type.kind}`);

export const isKind = ({ type }: Item | Address, ...kinds: readonly string[]): boolean =>
  kinds.includes(type.kind) && (!type.group.includes('.') || type.group.endsWith('.k8s.io'));

export const uidsOf = (items: Iterable<Item>): Set<string> => new Set([...items].map(({ metadata }) => metadata.uid));

/** `own`: it goes when the set does. `garbage`: its owners are gone and were not the set's, or it is a by-product. */
export type Kinship = 'own' | 'garbage' | 'foreign';

/** What the manifests name, and what earlier looks in this run saw to go with it. Much of that may be gone by now. */
export interface Past {
  readonly uids: ReadonlySet<string>;
  readonly places: ReadonlySet<string>;
  /** As `namespace/name`. */
  readonly workloads: ReadonlySet<string>;
  /** Whether an object stands where an earlier look saw another. */
  readonly isNew: (item: Item) => boolean;
}

export function pastOf(uids: ReadonlySet<string>, addresses: readonly Address[], isNew: Past['isNew']): Past {
  return {
    uids,
    isNew,
    places: new Set(addresses.map(placeOfItem)),
    workloads: new Set(addresses.filter(isWorkload).map(({ namespace, name }) => `${namespace ?? ''}/${name}`)),
  };
}

/** Tells what goes with a set of objects from what is somebody else's. */
export class Family {
  private readonly look: Look;
  private readonly going: ReadonlySet<string>;
  readonly past: Past;
  /** The UIDs of the leader records that were traced to the set. Their holders go before their namespace does. */
  readonly records = new Set<string>();
  private readonly known = new Map<string, Kinship>();

  constructor(look: Look, going: readonly Item[], past: Past) {
    this.look = look;
    this.going = uidsOf(going);
    this.past = past;
  }

  /** Those of one kinship. */
  among(items: readonly Item[], kinship: Kinship): Item[] {
    return this.look.each(items, (item) => (this.kinshipOf(item) === kinship ? [item] : [])).flat();
  }

  /** Those that are not the set's and need their controller: somebody else's, and garbage with clean-up still to do. */
  dependentsAmong(items: readonly Item[]): Item[] {
    return this.look
      .all(
        () => this.among(items, 'foreign'),
        () => this.among(items.filter(isHeld), 'garbage'),
      )
      .flat();
  }

  /** The past speaks only for owners that are gone. An object that its owner lets go of, to retain it, is no longer ours. */
  private kinshipOf(item: Item, below: readonly string[] = []): Kinship {
    const { uid, ownerReferences } = item.metadata;
    if (this.going.has(uid)) return 'own';
    if (below.includes(uid) || (isHeld(item) && this.past.isNew(item))) return 'foreign';
    const path = [...below, uid];
    const kinship =
      this.known.get(uid) ??
      (ownerReferences?.length ? this.byOwners(item, path) : this.isByProduct(item, path) ? 'garbage' : 'foreign');
    this.known.set(uid, kinship);
    return kinship;
  }

  /** An object stays for as long as any one of its owners does. */
  private byOwners(item: Item, below: readonly string[]): Kinship {
    const each = this.look.each(ownersOf(this.look, item), ({ uid, place, item: owner }): Kinship => {
      if (this.going.has(uid)) return 'own';
      if (typeof owner === 'object') return this.kinshipOf(owner, below);
      if (this.past.uids.has(uid)) return 'own';
      return owner === 'unseen' ? 'foreign' : this.past.places.has(place) ? 'own' : 'garbage';
    });
    return each.includes('foreign') ? 'foreign' : each.includes('own') ? 'own' : 'garbage';
  }

  /** What Kubernetes or the set's own workloads make without an owner reference. */
  private isByProduct(item: Item, below: readonly string[]): boolean {
    const { namespace = '', name, annotations = {} } = item.metadata;
    if (isKind(item, 'ConfigMap', 'Endpoints') && LEADER in annotations)
      return this.isOurRecord(item, textAt(parseJson(annotations[LEADER] ?? ''), 'holderIdentity') ?? '', below);
    if (isKind(item, 'Endpoints'))
      return (
        this.past.places.has(placeOf('', 'Service', namespace, name)) ||
        this.isAnyOwn(
          this.byName(`services in ${namespace}`, () => listType(this.look, SERVICES, namespace).items).get(name),
          below,
        )
      );
    if (isKind(item, 'Secret'))
      return (
        /-token-\w{5}$/.test(name) &&
        'kubernetes.io/service-account.name' in annotations &&
        this.past.places.has(placeOf('', 'ServiceAccount', namespace, name.slice(0, -12)))
      );
    if (!isKind(item, 'Lease')) return false;
    const lease = this.look.peek<Lease>({ type: LEASES, namespace, name });
    return (
      lease !== undefined &&
      (lapsedFor(lease, this.look.now) !== undefined || this.isOurRecord(item, lease.spec?.holderIdentity ?? '', below))
    );
  }

  private isOurRecord(
    { metadata: { uid, namespace = '' } }: Item,
    identity: string,
    below: readonly string[],
  ): boolean {
    if (this.past.uids.has(uid) || this.isOurLeader(namespace, identity, below)) return true;
    // On the host's network, a pod goes by its node's name.
    const host = identity.split(/[_.]/)[0];
    const hosted = this.look
      .glance<Stored<V1Pod>>(PODS, { namespace })
      .filter(({ spec }) => spec?.hostNetwork && spec.nodeName?.split('.')[0] === host)
      .map((pod) => itemOf(PODS, pod));
    if (!this.isAnyOwn(hosted, below)) return false;
    this.records.add(uid);
    return true;
  }

  /** A leader's identity begins with its pod's name. One that has stepped down leaves it empty. */
  private isOurLeader(namespace: string, identity: string, below: readonly string[]): boolean {
    const live = this.byName(`workloads in ${namespace}`, () =>
      inventoryOf(this.look, namespace).items.filter(isWorkload),
    );
    const names = [...identity.matchAll(/[-_]|$/g)].map(({ index }) => identity.slice(0, index));
    return (
      identity === '' ||
      names.some((name) => this.past.workloads.has(`${namespace}/${name}`) || this.isAnyOwn(live.get(name), below))
    );
  }

  private isAnyOwn(items: readonly Item[] | undefined, below: readonly string[]): boolean {
    return items?.some((item) => this.kinshipOf(item, below) === 'own') ?? false;
  }

  private byName(key: string, items: () => readonly Item[]): Map<string, Item[]> {
    return this.look.once(key, () => Map.groupBy(items(), ({ metadata }) => metadata.name));
  }
}
