import type { Request } from './change.ts';
import type { Discovery } from './discovery.ts';
import { CommandError, isNotFound } from './failure.ts';
import type { KubeObject } from './objects.ts';
import { collectionPath, label, objectPath, typeName, type Address, type ResourceType } from './resource.ts';
import {
  keyOf,
  type AccessQuestion,
  type Fact,
  type Form,
  type Query,
  type Right,
  type Snapshot,
  type Unseen,
} from './snapshot.ts';

const LACKING = new Error('a rule needs a fact that the snapshot lacks');

interface ReadOptions {
  readonly form?: Form;
  /** No conclusion rests on this read, so its failure is not reported as unseen. */
  readonly optional?: boolean;
}

interface ListOptions extends ReadOptions {
  readonly namespace?: string;
  readonly fields?: string;
}

export type Attempt<T> = { readonly done: true; readonly value: T } | { readonly done: false; readonly needs: Query[] };

/**
 * How rules read a snapshot. Asking for a missing fact abandons the attempt, which then returns the queries
 * that it needs; the caller fetches them and tries again. `each` and `all` gather the needs of several
 * branches, so that they are fetched together.
 */
export class Look {
  private readonly snapshot: Snapshot;
  private readonly needs = new Map<string, Query>();
  private readonly remembered = new Map<string, unknown>();
  private readonly missed = new Map<string, Unseen>();

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
  }

  get now(): number {
    return this.snapshot.now;
  }

  get unseen(): Unseen[] {
    return [...this.missed.values()].sort((a, b) => a.what.localeCompare(b.what));
  }

  attempt<T>(rule: (look: Look) => T): Attempt<T> {
    this.needs.clear();
    try {
      return { done: true, value: rule(this) };
    } catch (error) {
      if (error !== LACKING) throw error;
      return { done: false, needs: [...this.needs.values()] };
    }
  }

  each<T, R>(items: readonly T[], branch: (item: T) => R): R[] {
    const results: R[] = [];
    for (const item of items) {
      try {
        results.push(branch(item));
      } catch (error) {
        if (error !== LACKING) throw error;
      }
    }
    if (results.length < items.length) throw LACKING;
    return results;
  }

  all<T extends unknown[]>(...branches: { [Index in keyof T]: () => T[Index] }): T {
    return this.each(branches as (() => unknown)[], (branch) => branch()) as T;
  }

  /** Computes a value once for this snapshot. */
  once<T>(key: string, compute: () => T): T {
    if (!this.remembered.has(key)) this.remembered.set(key, compute());
    return this.remembered.get(key) as T;
  }

  couldNotSee(what: string, reason: string): void {
    this.missed.set(what, { what, reason });
  }

  discovery(): Discovery {
    const fact = this.fact<Discovery>({ ask: 'discovery' });
    if (fact.ok) return fact.value;
    throw new CommandError(
      `cannot list the cluster's API types: ${fact.failure.message}`,
      'Check the connection and your rights with: kubectl api-resources',
    );
  }

  /** Asks for discovery beside another read, whose failure is the one to report. */
  prefetchDiscovery(): void {
    this.fact({ ask: 'discovery' });
  }

  version(): Fact<{ readonly gitVersion: string }> {
    return this.fact({ ask: 'version' });
  }

  /** One object. The value is undefined when the server says that there is none. */
  get<T extends KubeObject>(address: Address, { form = 'whole', optional }: ReadOptions = {}): Fact<T | undefined> {
    const fact = this.fact<T>({ ask: 'get', path: objectPath(address), form });
    if (fact.ok) return fact;
    if (isNotFound(fact.failure)) return { ok: true, value: undefined, at: fact.at };
    if (!optional) this.couldNotSee(label(address), fact.failure.message);
    return fact;
  }

  list<T extends KubeObject>(type: ResourceType, options: ListOptions = {}): Fact<readonly T[]> {
    const { namespace, fields, form = 'whole', optional } = options;
    const path = collectionPath(type, namespace) + (fields ? `?fieldSelector=${encodeURIComponent(fields)}` : '');
    const fact = this.fact<T[]>({ ask: 'list', path, form });
    if (!fact.ok && !optional)
      this.couldNotSee(typeName(type) + (namespace ? ` in ${namespace}` : ''), fact.failure.message);
    return fact;
  }

  /** A list that only adds detail, and is empty when it cannot be read. */
  glance<T extends KubeObject>(type: ResourceType, options: ListOptions = {}): readonly T[] {
    const fact = this.list<T>(type, { ...options, optional: true });
    return fact.ok ? fact.value : [];
  }

  /** An object that only adds detail, and is undefined when it cannot be read. */
  peek<T extends KubeObject>(address: Address): T | undefined {
    const fact = this.get<T>(address, { optional: true });
    return fact.ok ? fact.value : undefined;
  }

  access(question: AccessQuestion): Fact<boolean> {
    return this.fact({ ask: 'access', question });
  }

  /** The server's reason for granting this run a right, which may be empty. The value is undefined for a no. */
  whyAllowed(right: Right): Fact<string | undefined> {
    return this.fact({ ask: 'own-access', right });
  }

  dryRun(request: Request): Fact<KubeObject> {
    return this.fact({ ask: 'dry-run', request });
  }

  private fact<T>(query: Query): Fact<T> {
    const key = keyOf(query);
    const fact = this.snapshot.facts[key];
    if (fact) return fact as Fact<T>;
    this.needs.set(key, query);
    throw LACKING;
  }
}
