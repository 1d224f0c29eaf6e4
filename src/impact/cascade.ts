import type { Context } from '../findings/context.ts';
import { CLAIMS, isKind, NAMESPACES, NODES, PODS, SECRETS, uidsOf } from '../k8s/builtin-types.ts';
import { finalizersOf, isTerminating } from '../k8s/objects.ts';
import { itemOf, sameType, type Item, type ResourceType } from '../k8s/resource.ts';
import { inventoryOf, isDefault, narrowInventory, surroundingsOf } from '../snapshot/inventory.ts';
import { podsByNode } from '../snapshot/lookups.ts';
import { TOKEN_OWNER } from '../snapshot/masking.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { containedIn, isContainer } from './containers.ts';
import { dependentsIn, ownersOf } from './owners.ts';

/** With more namespaces than this, one cluster-wide list for each type needs fewer requests. */
export const MANY_NAMESPACES = 8;

const ENDPOINTS: ResourceType = { ...CLAIMS, plural: 'endpoints', kind: 'Endpoints' };

/**
 * Follows deletions as Kubernetes does: through owner references, into namespaces, and to the instances of CRDs. It
 * remembers what earlier calls have deleted, because an object with two owners is deleted only after both.
 */
export class Cascade {
  private readonly read: Reader;
  private readonly isThorough: boolean;
  private readonly deleted = new Set<string>();

  /**
   * Listing the whole cluster is too slow for the fix of one namespace. So unless `isThorough` is set, the dependents
   * of a namespace or an APIService are looked for only among cluster-scoped objects, claims and their workloads.
   */
  constructor(read: Reader, isThorough: boolean) {
    this.read = read;
    this.isThorough = isThorough;
  }

  has({ metadata }: Item): boolean {
    return this.deleted.has(metadata.uid);
  }

  /** The live objects that Kubernetes deletes after these, without those that earlier calls returned. */
  after(roots: readonly Item[]): Tracked<Item[]> {
    return this.read.track(() => {
      const reached: Item[] = [];
      let frontier = roots.filter((item) => !this.has(item));
      if (unique(frontier.map(({ metadata }) => metadata.namespace)).length > MANY_NAMESPACES)
        this.read.track(() => inventoryOf(this.read));
      for (const uid of uidsOf(frontier)) this.deleted.add(uid);
      while (frontier.length > 0) {
        const found = this.read.flatMap(frontier, (item) => this.directlyAfter(item));
        frontier = found.filter((item) => !this.has(item) && this.deleted.add(item.metadata.uid));
        for (const item of frontier) reached.push(item);
      }
      return this.read.filter(reached, (item) => !isDefault(item) && !this.isInTerminatingNamespace(item));
    });
  }

  private directlyAfter(item: Item): Item[] {
    const [dependents, content, companions] = this.read.all(
      () => this.read.filter(this.dependentsOf(item), (each) => !this.has(each) && !this.keepsAnOwner(each)),
      () => (isContainer(item) && !isTerminating(item) ? containedIn(this.read, item).items : []),
      () => this.companionsOf(item),
    );
    return [...dependents, ...content, ...companions].filter((each) => !isTerminating(each));
  }

  private dependentsOf(owner: Item): readonly Item[] {
    if (finalizersOf(owner).includes('orphan')) return [];
    const isNarrow = !this.isThorough && isKind(owner, NAMESPACES.kind, 'APIService');
    const around = isNarrow ? narrowInventory(this.read) : surroundingsOf(this.read, owner.metadata.namespace);
    return dependentsIn(around, owner).map(({ item }) => item);
  }

  /** An owner that could not be read may be gone. An owner whose type is not served stops the garbage collector. */
  private keepsAnOwner(item: Item): boolean {
    if (item.metadata.ownerReferences?.every(({ uid }) => this.deleted.has(uid))) return false;
    return ownersOf(this.read, item).some(
      ({ uid, item: owner, isUnserved }) =>
        !this.deleted.has(uid) && (isUnserved || (typeof owner === 'object' && !isTerminating(owner))),
    );
  }

  /** What the controllers of Kubernetes delete with an object, although it has no owner reference. */
  private companionsOf(item: Item): readonly Item[] {
    const { name, namespace } = item.metadata;
    if (sameType(item.type, NODES)) return (podsByNode(this.read)?.get(name) ?? []).map((pod) => itemOf(PODS, pod));
    if (!isKind(item, 'Service', 'ServiceAccount')) return [];
    const byName = this.read.once(`companions ${namespace ?? ''}`, () =>
      Map.groupBy(surroundingsOf(this.read, namespace).items, ({ type, metadata }) => {
        if (sameType(type, ENDPOINTS)) return `Service/${metadata.name}`;
        return sameType(type, SECRETS) && `ServiceAccount/${metadata.annotations?.[TOKEN_OWNER] ?? ''}`;
      }),
    );
    return byName.get(`${item.type.kind}/${name}`) ?? [];
  }

  /** The deletion of such an object was already requested, so it is no news. */
  private isInTerminatingNamespace({ metadata: { namespace } }: Item): boolean {
    if (namespace === undefined) return false;
    const home = this.read.ifReadable({ type: NAMESPACES, name: namespace });
    return home !== undefined && isTerminating(home);
  }
}

export const cascadeIn = (read: Reader, { isTeardown = false }: Context): Cascade => new Cascade(read, isTeardown);
