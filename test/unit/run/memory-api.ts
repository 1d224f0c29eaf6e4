import { PassThrough } from 'node:stream';
import jsonPatch from 'fast-json-patch';
import type { Api, Call } from '../../../src/kube/api.ts';
import { apiVersionOf, BUILT_IN_TYPES, discoveryOf, typesOfCrd, type ServedType } from '../../harness/served-types.ts';
import { VirtualClock } from './virtual-clock.ts';

export interface Failure {
  readonly code: number;
  readonly message: string;
  readonly about?: string;
  readonly name?: string;
}

/** A failure is sent in place of the reply, and the request has no effect. With `lose-reply` it has its effect. */
export type Fault = Failure | 'lose-reply';

/** A request for objects of a served type. */
export interface Request {
  readonly verb: 'get' | 'list' | 'create' | 'update' | 'patch' | 'delete';
  readonly type: ServedType;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  readonly query: URLSearchParams;
  readonly body?: any;
  readonly isDryRun: boolean;
  /** It changes something if it succeeds. */
  readonly isWrite: boolean;
}

type Reply = { ok: true; value: any } | { ok: false; failure: Failure };

export const NO_REPLY: Failure = { code: 0, message: 'socket hang up' };

/** Virtual milliseconds for each request. */
const ROUND_TRIP = 5;

const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;

const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const ok = (value: unknown): Reply => ({ ok: true, value });
const refused = (code: number, message: string, more = {}): Reply => ({
  ok: false,
  failure: { code, message, ...more },
});
const notFound = (about: string, name?: string) => refused(404, `${about} "${name}" not found`, { about, name });

/**
 * An API server in memory. It has JSON patches, preconditions, dry runs, finalizers, selectors and watches.
 * It has no controllers, admission or RBAC: a test adds what it needs with `onChange` and `intercept`.
 */
export class MemoryApi implements Api {
  readonly server = 'https://127.0.0.1:6443';
  readonly clock = new VirtualClock();
  /** Each write that was sent, as `verb plural namespace/name`. One that did not succeed ends in its status code. */
  readonly writes: string[] = [];
  private objects: any[] = [];
  private revision = 0;
  private readonly interceptors = new Set<(request: Request) => Fault | void>();
  private readonly listeners = new Set<(object: any) => void>();

  constructor(...objects: object[]) {
    const namespaces = ['default', 'kube-system'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name },
    }));
    this.create(...namespaces, ...objects);
  }

  /** `decide` sees each request first. It may change objects, and may return a fault. The result removes it again. */
  intercept(decide: (request: Request) => Fault | void): () => void {
    this.interceptors.add(decide);
    return () => void this.interceptors.delete(decide);
  }

  onChange(listener: (object: any) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  // What other users of the cluster do. None of it shows in `writes`.

  list(fits: (object: any) => unknown): any[] {
    return copy(this.objects.filter(fits));
  }

  /** The stored object with the kind, namespace and name of this one. */
  get(like: any): any {
    return this.list((each) => isSame(each, like))[0];
  }

  create(...objects: object[]) {
    for (const object of objects) this.store(this.created(object));
  }

  update(like: object, change: (object: any) => void) {
    const object = this.get(like);
    change(object);
    this.store(object);
  }

  delete(like: object) {
    this.store(this.deleted(this.get(like)));
  }

  async call<T>({ method, path, accept, body, stop }: Call, signal?: AbortSignal) {
    (signal ?? stop)?.throwIfAborted();
    await this.clock.sleep(ROUND_TRIP, signal);
    const reply = copy(this.answer(method, path, body && copy(body)));
    const isPartial = reply.ok && accept?.includes('as=PartialObjectMetadata');
    return (isPartial ? ok(metadataOf(reply.value)) : reply) as Exclude<Reply, { ok: true }> | { ok: true; value: T };
  }

  async stream(path: string, _accept: string, signal: AbortSignal) {
    const request = this.parse('GET', path);
    if (!request || signal.aborted) return undefined;
    const events = new PassThrough();
    const stop = this.onChange((object) => selects(request, object) && events.write('{}\n'));
    signal.addEventListener('abort', () => (stop(), events.destroy()));
    return events;
  }

  private types(): ServedType[] {
    const definitions = this.objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
    return [...BUILT_IN_TYPES, ...definitions.flatMap(typesOfCrd)];
  }

  private answer(method: string, path: string, body: any): Reply {
    if (path === '/version') return ok({ major: '1', minor: '34', gitVersion: 'v1.34.3' });
    if (path === '/api') return ok(discoveryOf(this.types().filter(({ group }) => !group)));
    if (path === '/apis') return ok(discoveryOf(this.types().filter(({ group }) => group)));
    if (path.startsWith('/apis/authorization.k8s.io/')) return ok({ ...body, status: { allowed: true } });
    const request = this.parse(method, path, body);
    if (!request) return refused(404, 'the server could not find the requested resource');

    const fault = [...this.interceptors].map((decide) => decide(request)).find(Boolean);
    const reply: Reply = typeof fault === 'object' ? { ok: false, failure: fault } : this.serve(request);
    if (request.isWrite) {
      const { verb, type, subresource, namespace, name } = request;
      const what = [verb, [type.plural, subresource], [namespace, name]]
        .map((parts) => [parts].flat().filter(Boolean).join('/'))
        .join(' ');
      this.writes.push(reply.ok ? what : `${what}: ${reply.failure.code}`);
    }
    return fault === 'lose-reply' ? { ok: false, failure: NO_REPLY } : reply;
  }

  private parse(method: string, path: string, body?: any): Request | undefined {
    const { pathname, searchParams: query } = new URL(path, this.server);
    const [root, ...parts] = pathname.slice(1).split('/').map(decodeURIComponent);
    const apiVersion = parts.splice(0, root === 'api' ? 1 : 2).join('/');
    const isNamespaced = parts[0] === 'namespaces' && parts.length > 2 && !['finalize', 'status'].includes(parts[2]);
    const [, namespace] = isNamespaced ? parts.splice(0, 2) : [];
    const [plural, name = body?.metadata?.name, subresource] = parts;
    const type = this.types().find((each) => each.plural === plural && apiVersionOf(each) === apiVersion);
    const verb = VERBS[method as keyof typeof VERBS] ?? (name ? 'get' : 'list');
    // As on a real server, a DELETE with a body ignores ?dryRun.
    const isDryRun = verb === 'delete' && body ? Boolean(body.dryRun?.includes('All')) : query.has('dryRun');
    const isWrite = method !== 'GET' && !isDryRun;
    return type && { verb, type, namespace, name, subresource, query, body, isDryRun, isWrite };
  }

  private serve(request: Request): Reply {
    const { verb, type, name, isWrite } = request;
    const items = this.list((each) => selects(request, each));
    if (verb === 'list')
      return ok({ kind: `${type.kind}List`, metadata: { resourceVersion: String(this.revision) }, items });
    if (!items[0] && verb !== 'create') return notFound(type.plural, name);
    if (verb === 'get') return ok(items[0]);
    const reply = this.changed(request, items[0]);
    if (reply.ok && isWrite) this.store(reply.value);
    return reply;
  }

  /** The object as it is after the request. */
  private changed({ verb, type, namespace, name, body }: Request, live: any): Reply {
    if (verb === 'delete')
      return conflictWith(live, body?.preconditions) ?? ok(this.deleted(live, body?.gracePeriodSeconds));
    // An object whose namespace is gone can only be read and deleted.
    if (namespace && !this.get({ kind: 'Namespace', metadata: { name: namespace } }))
      return notFound('namespaces', namespace);
    if (verb === 'create')
      return live ? refused(409, `${type.plural} "${name}" already exists`) : ok(this.created(body));
    if (verb === 'update') return conflictWith(live, body.metadata) ?? ok(body);
    try {
      for (const operation of body) {
        // In Kubernetes, a test against null passes for a field that is absent.
        const isNullTest = operation.op === 'test' && operation.value === null;
        if (isNullTest && jsonPatch.getValueByPointer(live, operation.path) === undefined) continue;
        jsonPatch.applyOperation(live, operation, true);
      }
    } catch {
      return refused(422, 'the server rejected our request due to an error in our request');
    }
    return ok(live);
  }

  private created(given: object) {
    const object: any = copy(given);
    Object.assign(object.metadata, { uid: `uid-${++this.revision}`, creationTimestamp: this.clock.timestamp() });
    if (object.kind !== 'Namespace') return object;
    object.metadata.labels = { ...object.metadata.labels, 'kubernetes.io/metadata.name': object.metadata.name };
    return { ...object, spec: { finalizers: ['kubernetes'], ...object.spec }, status: { phase: 'Active' } };
  }

  /** Only a pod on a node has a grace period. */
  private deleted(object: any, gracePeriod?: number) {
    const { kind, metadata, spec } = object;
    const seconds = kind === 'Pod' && spec.nodeName ? (gracePeriod ?? spec.terminationGracePeriodSeconds ?? 30) : 0;
    if (seconds < (metadata.deletionGracePeriodSeconds ?? Infinity))
      Object.assign(metadata, {
        deletionTimestamp: this.clock.timestamp(seconds * 1000),
        deletionGracePeriodSeconds: seconds,
      });
    if (kind === 'Namespace') object.status.phase = 'Terminating';
    return object;
  }

  /** Stores the object, or removes it if it is deleted and nothing holds it. */
  private store(given: any) {
    // A real server leaves out the empty lists of a built-in type.
    const isBuiltIn = BUILT_IN_TYPES.some(({ kind }) => kind === given.kind);
    const isLeftOut = (key: string, value: any) =>
      (isBuiltIn || key === 'finalizers') && Array.isArray(value) && value.length === 0;
    const object = JSON.parse(JSON.stringify(given, (key, value) => (isLeftOut(key, value) ? undefined : value)));
    const { kind, metadata, spec } = object;
    metadata.resourceVersion = String(++this.revision);
    const isHeld =
      metadata.finalizers || metadata.deletionGracePeriodSeconds || (kind === 'Namespace' && spec.finalizers);
    this.objects = this.objects.filter((each) => !isSame(each, object));
    if (!metadata.deletionTimestamp || isHeld) this.objects.push(object);
    for (const listener of [...this.listeners]) listener(copy(object));
  }
}

const isSame = (a: any, b: any) =>
  a.kind === b.kind && a.metadata.namespace === b.metadata.namespace && a.metadata.name === b.metadata.name;

function conflictWith(live: any, expected: any = {}): Reply | undefined {
  const field = ['uid', 'resourceVersion'].find((each) => expected[each] && expected[each] !== live.metadata[each]);
  return field ? refused(409, `Operation cannot be fulfilled: the ${field} has changed`) : undefined;
}

const metadataOf = ({ metadata, items }: any): object =>
  items
    ? { kind: 'PartialObjectMetadataList', metadata, items: items.map(metadataOf) }
    : { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata', metadata };

function selects({ type, namespace, name, query }: Request, object: any): boolean {
  const { apiVersion, kind, metadata } = object;
  const field = (path: string) => path.split('.').reduce((value, key) => value?.[key], object) ?? '';
  return (
    kind === type.kind &&
    (apiVersion.split('/').at(-2) ?? '') === type.group &&
    (!namespace || namespace === metadata.namespace) &&
    (!name || name === metadata.name) &&
    matches(query.get('fieldSelector'), field) &&
    matches(query.get('labelSelector'), (key) => metadata.labels?.[key])
  );
}

function matches(selector: string | null, valueOf: (key: string) => string | undefined): boolean {
  return (selector?.split(',') ?? []).every((term) => {
    const parsed = /^(!?)([\w./-]+)(?:(!=|==?)(.*))?$/.exec(term);
    if (!parsed) throw new Error(`the API server in memory does not support the selector "${selector}"`);
    const [, not, key, operator, value] = parsed;
    if (!operator) return (valueOf(key) === undefined) === Boolean(not);
    return (valueOf(key) === value) !== (operator === '!=');
  });
}
