import type { Lease } from '../controllers/leases.ts';
import { LEASES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { placeOf, placeOfItem, type Address, type Item } from '../model/resource.ts';
import { ownersOf } from '../rules/deletion/owners.ts';

const WORKLOAD =
  /^(apps\/(Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/(Cron)?Job|\/(Pod|ReplicationController))$/;

export const isWorkload = ({ type }: Item | Address): boolean => WORKLOAD.test(`${type.group}/${type.kind}`);

export const isKind = ({ type }: Item | Address, ...kinds: readonly string[]): boolean =>
  kinds.includes(type.kind) && (!type.group.includes('.') || type.group.endsWith('.k8s.io'));

/** `own`: it goes when the set does. `garbage`: its owners are gone, and were not the set's. */
export type Kinship = 'own' | 'garbage' | 'foreign';

/** Tells what goes with a set of objects from what is somebody else's. */
export class Family {
  private readonly look: Look;
  private readonly going: ReadonlySet<string>;
  private readonly places: ReadonlySet<string>;
  private readonly workloads: ReadonlySet<string>;
  private readonly known = new Map<string, Kinship>();

  /** `going`: the UIDs of what is to be deleted, and of what this run has seen to go with it. */
  constructor(look: Look, going: ReadonlySet<string>, named: readonly Address[]) {
    this.look = look;
    this.going = going;
    this.places = new Set(named.map(placeOfItem));
    this.workloads = new Set(named.filter(isWorkload).map(({ namespace, name }) => `${namespace ?? ''}/${name}`));
  }

  kinshipOf(item: Item, below: readonly string[] = []): Kinship {
    const { uid, ownerReferences } = item.metadata;
    if (this.going.has(uid)) return 'own';
    if (below.includes(uid)) return 'foreign';
    const kinship =
      this.known.get(uid) ??
      (ownerReferences?.length ? this.byOwners(item, [...below, uid]) : this.isByProduct(item) ? 'garbage' : 'foreign');
    this.known.set(uid, kinship);
    return kinship;
  }

  /** An object stays for as long as any one of its owners does. */
  private byOwners(item: Item, below: readonly string[]): Kinship {
    const each = this.look.each(ownersOf(this.look, item), ({ uid, place, item: owner }): Kinship => {
      if (this.going.has(uid)) return 'own';
      if (owner === undefined) return this.places.has(place) ? 'own' : 'garbage';
      return owner === 'unseen' ? 'foreign' : this.kinshipOf(owner, below);
    });
    return each.includes('foreign') ? 'foreign' : each.includes('own') ? 'own' : 'garbage';
  }

  /** What Kubernetes or the set's own workloads make without an owner reference. */
  private isByProduct(item: Item): boolean {
    const { namespace, name } = item.metadata;
    if (isKind(item, 'Endpoints')) return this.places.has(placeOf('', 'Service', namespace, name));
    if (isKind(item, 'Secret'))
      return (
        /-token-\w{5}$/.test(name) &&
        'kubernetes.io/service-account.name' in (item.metadata.annotations ?? {}) &&
        this.places.has(placeOf('', 'ServiceAccount', namespace, name.slice(0, -12)))
      );
    if (!isKind(item, 'Lease')) return false;
    const holder = this.look.peek<Lease>({ type: LEASES, namespace, name })?.spec?.holderIdentity;
    // A leader's identity begins with its pod's name. One that has stepped down leaves it empty.
    const parts = holder?.split('-') ?? [];
    return (
      holder === '' ||
      parts.some((_, index) => this.workloads.has(`${namespace ?? ''}/${parts.slice(0, index).join('-')}`))
    );
  }
}
