import { isCustomGroup } from '../k8s/builtin-types.ts';
import { isConversionFailure, NOT_COLLECTED, type Failure } from '../k8s/failure.ts';
import { selects } from '../k8s/labels.ts';
import { fieldAt, type KubeObject } from '../k8s/objects.ts';
import { apiVersionOf, typeName } from '../k8s/resource.ts';
import { parseSelector } from '../k8s/selector.ts';
import { MASK } from '../snapshot/credentials.ts';
import type { Form, Known } from '../snapshot/query.ts';
import type { SavedList } from './dump.ts';

interface PathParts {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly parameters: URLSearchParams;
}

const PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?$/;

export function parsePath(path: string): PathParts {
  const [start = '', parameters] = path.split('?');
  const [, group = '', version = '', namespace, plural = '', name] = PATH.exec(start) ?? [];
  const decoded = (part: string | undefined): string | undefined => part && decodeURIComponent(part);
  return {
    group,
    version,
    plural,
    namespace: decoded(namespace),
    name: decoded(name),
    parameters: new URLSearchParams(parameters),
  };
}

/** All that a dump holds of one version of one type. */
interface Collection {
  /** By namespace and then by name. The namespace of a cluster-scoped object is the empty string. */
  readonly objects: Map<string, Map<string, KubeObject>>;
  /** The complete lists and the failed ones, by namespace. The empty string stands for the whole cluster. */
  readonly lists: Map<string, SavedList>;
  form: Form;
}

const uncollected = (collected: readonly KubeObject[] = []): Failure => ({
  code: 0,
  message: NOT_COLLECTED,
  collected,
});

export const notCollected = (at: number): Known => ({ ok: false, failure: uncollected(), at });

/** Answers `get` and `list` from saved lists. An object is absent only if a complete list does not have it. */
export class Store {
  private readonly byVersion = new Map<string, Collection>();
  /** The versions of a custom type show the same objects. Those of a built-in type can differ in fields that rules read. */
  private readonly byCustomType = new Map<string, Collection>();

  add(list: SavedList): void {
    const { type, namespace = '', items, isPartial, form } = list;
    const key = `${apiVersionOf(type)} ${type.plural}`;
    const collection: Collection = this.byVersion.get(key) ?? { objects: new Map(), lists: new Map(), form };
    this.byVersion.set(key, collection);
    if (isCustomGroup(type.group) && !list.failure) this.byCustomType.set(typeName(type), collection);
    if (!isPartial) collection.lists.set(namespace, list);
    if (form === 'metadata') collection.form = form;
    for (const object of items) {
      const { name, namespace: home = '', resourceVersion } = object.metadata;
      const byName = collection.objects.get(home) ?? new Map<string, KubeObject>();
      collection.objects.set(home, byName);
      // Of two copies, the newer one counts.
      if (!(Number(byName.get(name)?.metadata.resourceVersion) > Number(resourceVersion))) byName.set(name, object);
    }
  }

  /** `now` is the time of an answer that comes from no complete list. */
  answer(path: string, form: Form, now: number): Known {
    const { group, version, plural, namespace, name, parameters } = parsePath(path);
    const collection =
      this.byVersion.get(`${apiVersionOf({ group, version })} ${plural}`) ??
      this.byCustomType.get(typeName({ group, plural }));
    const fields = parameters.get('fieldSelector');
    const needsWhole = form === 'whole' || (fields !== null && !fields.startsWith('metadata.'));
    if (!collection) return notCollected(now);
    const own = collection.lists.get(namespace ?? '');
    const list = own ?? collection.lists.get('');
    const at = list?.at ?? now;
    const isComplete = list !== undefined && !list.failure;
    const hasForm = !needsWhole || collection.form === 'whole';
    // A conversion fails for every object of its version. Any other failure may be about one object, or one scope.
    const { failure } = list ?? {};
    if (failure && ((own && name === undefined) || isConversionFailure(failure))) return { ok: false, failure, at };
    if (name !== undefined) {
      const value = collection.objects.get(namespace ?? '')?.get(name);
      if (value) return hasForm ? { ok: true, value, at } : notCollected(at);
      const notFound = { code: 404, message: `${plural} "${name}" not found` };
      return isComplete && !name.includes(MASK) ? { ok: false, failure: notFound, at } : notCollected(at);
    }
    const scopes = namespace === undefined ? [...collection.objects.values()] : [collection.objects.get(namespace)];
    const all = scopes.flatMap((byName) => [...(byName?.values() ?? [])]);
    if (!hasForm && all.length > 0) return notCollected(at);
    const value = all.filter(selectorFor(parameters.get('labelSelector'), fields));
    return isComplete ? { ok: true, value, at } : { ok: false, failure: uncollected(value), at };
  }
}

function selectorFor(labels: string | null, fields: string | null): (object: KubeObject) => boolean {
  const wanted = labels === null ? undefined : parseSelector(labels);
  const [, field = '', not, value] = /^(.*?)(!?)=(.*)$/s.exec(fields ?? '') ?? [];
  return (object) =>
    selects(wanted, object.metadata.labels) &&
    (fields === null || (fieldAt(object, ...field.split('.')) === value) !== Boolean(not));
}
