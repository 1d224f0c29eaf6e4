// A scan searches for a controller once for each finalizer and namespace. These lookups keep each search short.
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, LEASES, ROLE_BINDINGS, ROLES } from '../k8s/builtin-types.ts';
import type { Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Hints } from './hints.ts';
import { allLeases, WITHOUT_NODE_LEASES, type HeldLease } from './leases.ts';
import { allGrants, type Grant } from './rights.ts';
import { nameFilter, phrasesOf } from './signs.ts';
import { allWorkloads, CONTROLLER_KINDS, type WorkloadProfile } from './workloads.ts';

/** An account without a name stands for all service accounts of the namespace. */
export const accountOf = (namespace: string, name: string | undefined): string => `${namespace}/${name ?? ''}`;

export const accountHolding = ({ holder }: Grant): string =>
  holder.kind === 'ServiceAccount' ? accountOf(holder.namespace, holder.name) : '';

/** Every lookup returns its results in the order in which the server listed them. */
export class SearchIndex {
  readonly leases: readonly HeldLease[];
  readonly leasesByLeader: ReadonlyMap<WorkloadProfile | undefined, readonly HeldLease[]>;
  readonly grantsByAccount: ReadonlyMap<string, readonly Grant[]>;
  readonly workloadsByAccount: ReadonlyMap<string, readonly WorkloadProfile[]>;
  private readonly workloads: readonly WorkloadProfile[];
  private readonly grantsByScope: ReadonlyMap<string | undefined, readonly Grant[]>;
  private readonly positions: ReadonlyMap<unknown, number>;
  private readonly byPhrases = new Map<string, readonly WorkloadProfile[]>();

  constructor(workloads: readonly WorkloadProfile[], grants: readonly Grant[], leases: readonly HeldLease[]) {
    this.workloads = workloads;
    this.leases = leases;
    this.leasesByLeader = Map.groupBy(leases, ({ leader }) => leader);
    this.grantsByAccount = Map.groupBy(grants, accountHolding);
    this.grantsByScope = Map.groupBy(grants, ({ scope }) => scope);
    this.workloadsByAccount = new Map([
      ...Map.groupBy(workloads, ({ namespace, serviceAccount }) => accountOf(namespace, serviceAccount)),
      ...Map.groupBy(workloads, ({ namespace }) => accountOf(namespace, undefined)),
    ]);
    const all = [...workloads, ...grants, ...this.grantsByAccount.keys()];
    this.positions = new Map(all.map((each, position) => [each, position]));
  }

  /** Sorts workloads, grants or accounts, and drops repeats. */
  inOrder<T>(some: readonly T[]): T[] {
    return [...new Set(some)].sort((a, b) => (this.positions.get(a) ?? 0) - (this.positions.get(b) ?? 0));
  }

  /** The grants that apply where the item is. */
  grantsReaching({ metadata: { namespace } }: Item): Grant[] {
    return this.inOrder([undefined, namespace].flatMap((scope) => this.grantsByScope.get(scope) ?? []));
  }

  /** The workloads whose names could give a sign. */
  workloadsNamedLike(hints: Hints): readonly WorkloadProfile[] {
    const key = JSON.stringify([phrasesOf(hints), hints.managers]);
    const found = this.byPhrases.get(key) ?? this.workloads.filter(nameFilter(hints));
    this.byPhrases.set(key, found);
    return found;
  }
}

export function expectSearch(read: Reader): void {
  for (const type of [...CONTROLLER_KINDS, ROLES, ROLE_BINDINGS, CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS])
    read.expectList(type);
  read.expectList(LEASES, WITHOUT_NODE_LEASES);
}

export const searchIndexOf = (read: Reader): SearchIndex =>
  read.once('search index', () => {
    const [{ workloads }, { grants }, leases] = read.all(
      () => allWorkloads(read),
      () => allGrants(read),
      () => allLeases(read),
    );
    return new SearchIndex(workloads, grants, leases);
  });
