import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { RecordContent } from '../helm/records.ts';
import type { Discovery } from '../k8s/discovery.ts';
import { CommandError, isNotFound } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { Request } from '../k8s/request.ts';
import {
  addressOf,
  collectionPath,
  label,
  objectPath,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import type { LogLine } from './log-lines.ts';
import {
  keyOf,
  type AccessQuestion,
  type Form,
  type Known,
  type Query,
  type Right,
  type Snapshot,
  type Unseen,
} from './query.ts';

const NOT_FETCHED = new Error('a rule needs an answer that is not in the snapshot yet');

interface ListOptions {
  readonly namespace?: string;
  readonly fields?: string;
  readonly labels?: string;
  readonly form?: Form;
}

export type Attempt<T> =
  | { readonly done: true; readonly value: T }
  /** The next attempt waits for `needs`. It does not wait for `expected`, which a later attempt will probably need. */
  | { readonly done: false; readonly needs: Query[]; readonly expected: Query[] };

/** A value, with the failed reads that it was computed without. */
export interface Tracked<T> {
  readonly value: T;
  readonly unseen: readonly Unseen[];
}

/** Reads that hide their failures. Only `Reader.explain` gives one out. */
export interface DetailReader {
  list<T extends KubeObject>(type: ResourceType, options?: ListOptions): readonly T[];
  get<T extends KubeObject>(address: Address): T | undefined;
}

/** Sentences, advice and notices, but never a step or a decision. */
type Words =
  | string
  | undefined
  | readonly Words[]
  | (({ readonly summary: string } | { readonly text: string }) & { readonly state?: never; readonly steps?: never });

/**
 * How rules read a snapshot. A query that has no answer yet ends the attempt. The caller then fetches the answers and
 * runs the rule again. `each` and `all` collect the queries of several branches, so that they are fetched together.
 */
export class Reader {
  /** The user's own catalogue entries. */
  readonly userEntries: readonly CatalogueEntry[];
  private readonly snapshot: Snapshot;
  private readonly needs = new Map<string, Query>();
  private readonly expected: Query[] = [];
  private mayJoin?: boolean;
  private readonly cache = new Map<string, Tracked<unknown>>();
  private readonly failed = new Map<string, Unseen>();
  /** The failed reads of the innermost `track`. */
  private tracked = new Map<string, Unseen>();
  /** The failed reads outside of explanations. */
  private relied = new Map<string, Unseen>();

  constructor(snapshot: Snapshot, userEntries: readonly CatalogueEntry[] = []) {
    this.snapshot = snapshot;
    this.userEntries = userEntries;
  }

  get now(): number {
    return this.snapshot.now;
  }

  get isTimeUnknown(): boolean {
    return this.snapshot.isTimeUnknown ?? false;
  }

  get unseen(): Unseen[] {
    return [...this.failed.values()].sort((a, b) => a.what.localeCompare(b.what));
  }

  /** The failed reads that may hide something that is stuck. */
  get blindSpots(): Unseen[] {
    return [...this.relied.values()];
  }

  attempt<T>(rule: (read: Reader) => T): Attempt<T> {
    this.needs.clear();
    try {
      return { done: true, value: rule(this) };
    } catch (error) {
      if (error !== NOT_FETCHED) throw error;
      return { done: false, needs: [...this.needs.values()], expected: this.expected.splice(0) };
    }
  }

  each<T, R>(items: readonly T[], branch: (item: T) => R): R[] {
    const results: R[] = [];
    for (const item of items) {
      try {
        results.push(branch(item));
      } catch (error) {
        if (error !== NOT_FETCHED) throw error;
      }
    }
    if (results.length < items.length) throw NOT_FETCHED;
    return results;
  }

  flatMap<T, R>(items: readonly T[], branch: (item: T) => readonly R[]): R[] {
    return this.each(items, branch).flat();
  }

  filter<T>(items: readonly T[], isWanted: (item: T) => unknown): T[] {
    const wanted = this.each(items, isWanted);
    return items.filter((_, index) => wanted[index]);
  }

  all<T extends unknown[]>(...branches: { [Index in keyof T]: () => T[Index] }): T {
    return this.each(branches as (() => unknown)[], (branch) => branch()) as T;
  }

  /** Computes a value once for this snapshot. Every caller depends on the same failed reads. */
  once<T>(key: string, compute: () => T): T {
    const cached = this.cache.get(key) ?? this.track(compute);
    this.cache.set(key, cached);
    this.dependsOn(cached.unseen);
    return cached.value as T;
  }

  /** Whether `key` is among the first `most` that asked. This keeps requests from growing with the number of objects. */
  isAmongFirst(what: string, most: number, key: string): boolean {
    const known = this.once(`first ${what}`, () => new Set<string>());
    if (known.size < most) known.add(key);
    return known.has(key);
  }

  /** Whether a list in this snapshot has shown that a namespace is not empty. */
  hasListedObjectsIn(namespace: string): boolean {
    const part = `/namespaces/${encodeURIComponent(namespace)}/`;
    return Object.entries(this.snapshot.answers).some(
      ([key, known]) =>
        key.startsWith('list ') && key.includes(part) && known.ok && (known.value as unknown[]).length > 0,
    );
  }

  /** Whether `once` already has this value, so that using it costs no request. */
  hasComputed(key: string): boolean {
    return this.cache.has(key);
  }

  /** Tells which reads failed inside `compute`. The caller must deal with them: an outer `track` does not see them. */
  track<T>(compute: () => T): Tracked<T> {
    const outer = this.tracked;
    this.tracked = new Map();
    try {
      return { value: compute(), unseen: [...this.tracked.values()] };
    } finally {
      this.tracked = outer;
    }
  }

  /** Passes failed reads on to the enclosing `track`. */
  dependsOn(unseen: readonly Unseen[]): void {
    for (const each of unseen) for (const reads of [this.tracked, this.relied]) reads.set(each.what, each);
  }

  /** Writes an explanation. A failed read only removes a detail here, because an explanation cannot return a step. */
  explain<T extends Words>(write: (detail: DetailReader) => T): T {
    const detail: DetailReader = {
      list: <O extends KubeObject>(type: ResourceType, options?: ListOptions) => {
        const listed = this.tryList<O>(type, options);
        return listed.ok ? listed.value : [];
      },
      get: (address) => this.ifReadable(address),
    };
    return this.optional(() => write(detail));
  }

  /** Reads whose failures are reported, but do not prevent an all-clear. A failure here may remove a fix, but never add one. */
  optional<T>(compute: () => T): T {
    const { relied } = this;
    this.relied = new Map();
    try {
      return this.track(compute).value;
    } finally {
      this.relied = relied;
    }
  }

  /** `mayHide` is false for an API that stores nothing. It is reported, and no conclusion depends on it. */
  couldNotSee(what: string, reason: string, mayHide: boolean = true): void {
    this.failed.set(what, { what, reason });
    if (mayHide) this.dependsOn([{ what, reason }]);
  }

  /** Withdraws a failed read, after the same facts were read in another way. */
  recovered(what: string): void {
    for (const reads of [this.failed, this.tracked, this.relied]) reads.delete(what);
  }

  discovery(): Discovery {
    const found = this.answer<Discovery>({ ask: 'discovery' });
    if (found.ok) return found.value;
    throw new CommandError(
      `cannot list the cluster's API types: ${found.failure.message}`,
      'Check the connection and your permissions with: kubectl api-resources',
    );
  }

  /** Asks for discovery together with another read, whose failure is the one to report. */
  prefetchDiscovery(): void {
    this.answer({ ask: 'discovery' });
  }

  /**
   * Lets lists of the cluster answer for single namespaces. Only a command that covers the whole cluster may do that,
   * because a proxy can hide objects from such a list, and still refuse the list of their namespace.
   */
  joinLists(): void {
    this.mayJoin = true;
  }

  /** Starts a list that a later rule will probably need, to save a round trip. It changes no result. */
  expectList(type: ResourceType, options: ListOptions = {}): void {
    this.expected.push(listQuery(type, options, this.mayJoin));
  }

  /** The same for one whole object. */
  expectObject(address: Address): void {
    this.expected.push({ ask: 'get', path: objectPath(address), form: 'whole' });
  }

  version(): Known<{ readonly gitVersion: string }> {
    return this.noted("the server's version", this.answer({ ask: 'version' }));
  }

  /** One object. The value is undefined when the server says that it does not exist. */
  get<T extends KubeObject>(address: Address, form: Form = 'whole'): Known<T | undefined> {
    const found = this.answer<T>({ ask: 'get', path: objectPath(address), form });
    if (found.ok) return found;
    return isNotFound(found.failure) ? { ok: true, value: undefined, at: found.at } : this.noted(label(address), found);
  }

  /** One object, or undefined if it is missing or cannot be read. Use it to explain or to stop waiting, never for a write. */
  ifReadable<T extends KubeObject>(address: Address): T | undefined {
    const found = this.tryGet<T>(address);
    return found.ok ? found.value : undefined;
  }

  /** The same, for a caller that must tell a missing object from a failed read. */
  tryGet<T extends KubeObject>(address: Address): Known<T> {
    return this.answer<T>({ ask: 'get', path: objectPath(address), form: 'whole' });
  }

  list<T extends KubeObject>(type: ResourceType, options: ListOptions = {}): Known<readonly T[]> {
    return this.noted(collectionName(type, options.namespace), this.tryList<T>(type, options));
  }

  /** A list whose failure is not noted. Use it to explain, never for a write. */
  tryList<T extends KubeObject>(type: ResourceType, options: ListOptions = {}): Known<readonly T[]> {
    return this.answer<T[]>(listQuery(type, options, this.mayJoin));
  }

  helmRecord(record: Item): Known<RecordContent> {
    return this.noted(label(record), this.answer({ ask: 'helm-record', path: objectPath(addressOf(record)) }));
  }

  /** A SubjectAccessReview. */
  access(question: AccessQuestion): Known<boolean> {
    return this.answer({ ask: 'access', question });
  }

  /** The server's reason for granting this run a permission. It may be empty, and is undefined for a denial. */
  whyAllowed(right: Right): Known<string | undefined> {
    return this.noted('your own permissions', this.answer({ ask: 'own-access', right }));
  }

  /** The newest lines of a container's log, oldest first. A failure is not noted, because no step depends on a log. */
  log(namespace: string, pod: string, container: string, previous?: boolean): Known<readonly LogLine[]> {
    return this.answer({ ask: 'log', namespace, pod, container, previous });
  }

  dryRun(request: Request, as?: string): Known<KubeObject> {
    return this.answer({ ask: 'dry-run', request, as });
  }

  private noted<T>(what: string, known: Known<T>): Known<T> {
    if (!known.ok) this.couldNotSee(what, known.failure.message);
    return known;
  }

  private answer<T>(query: Query): Known<T> {
    const key = keyOf(query);
    const known = this.snapshot.answers[key];
    if (known) return known as Known<T>;
    this.needs.set(key, query);
    throw NOT_FETCHED;
  }
}

export const collectionName = (type: ResourceType, namespace?: string): string =>
  typeName(type) + (namespace ? ` in ${namespace}` : '');

function listQuery(
  type: ResourceType,
  { namespace, fields, labels, form = 'whole' }: ListOptions,
  mayJoin?: boolean,
): Query {
  const [name, value] = fields ? ['fieldSelector', fields] : ['labelSelector', labels];
  const selector = value ? `?${name}=${encodeURIComponent(value)}` : '';
  return { ask: 'list', path: collectionPath(type, namespace) + selector, form, mayJoin };
}
