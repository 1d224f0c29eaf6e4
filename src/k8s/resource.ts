import { listOf, uniqueBy } from '../text/words.ts';
import type { KubeObject, Metadata } from './objects.ts';

export interface ResourceType {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly uid?: string;
}

/** An object's metadata, with the type that it was read through. */
export interface Item {
  readonly type: ResourceType;
  readonly metadata: Metadata;
  /** The whole object, if it was read. */
  readonly object?: KubeObject;
}

/** Enough to find an object again. Only an object that has not been created yet has no UID. */
export interface Address {
  readonly type: ResourceType;
  readonly namespace?: string;
  readonly name: string;
  readonly uid?: string;
}

export const apiVersionOf = ({ group, version }: Pick<ResourceType, 'group' | 'version'>): string =>
  group ? `${group}/${version}` : version;

/** The type as kubectl spells it in full, such as `deployments.apps`. */
export const typeName = ({ group, plural }: Pick<ResourceType, 'group' | 'plural'>): string =>
  group ? `${plural}.${group}` : plural;

/** The same for all objects that one list returns, whatever version they were read through. */
export const collectionKey = ({ type, namespace }: Pick<Address, 'type' | 'namespace'>): string =>
  `${typeName(type)} ${namespace ?? ''}`;

export const sameType = (a: ResourceType, b: ResourceType): boolean => a.plural === b.plural && a.group === b.group;

export const itemOf = (type: ResourceType, { metadata }: KubeObject): Item => ({ type, metadata });

export const wholeItem = (type: ResourceType, object: KubeObject): Item => ({
  type,
  metadata: object.metadata,
  object,
});

export function addressOf({ type, metadata: { namespace, name, uid } }: Item): Address {
  const { group, version, plural, kind, namespaced } = type;
  return { type: { group, version, plural, kind, namespaced }, namespace, name, uid };
}

export function referenceTo(object: Item | Address): Reference {
  const { namespace, name, uid } = 'metadata' in object ? object.metadata : object;
  return { apiVersion: apiVersionOf(object.type), kind: object.type.kind, namespace, name, uid };
}

export function collectionPath(type: ResourceType, namespace?: string): string {
  const scope = type.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${type.group ? 'apis' : 'api'}/${apiVersionOf(type)}${scope}/${type.plural}`;
}

export const objectPath = ({ type, namespace, name }: Address): string =>
  `${collectionPath(type, namespace)}/${encodeURIComponent(name)}`;

/** Such as `secret/db in shop`. The namespace is left out if it is `within`. */
export function label(object: Reference | Item | Address, within?: string): string {
  const { kind, namespace, name } = 'type' in object ? referenceTo(object) : object;
  return `${kind.toLowerCase()}/${name}${namespace && namespace !== within ? ` in ${namespace}` : ''}`;
}

/** Several objects as a list in a sentence. It names at most `most` of them, and counts the rest. */
export function labelsOf(objects: readonly (Reference | Item | Address)[], most?: number, within?: string): string {
  const labels = objects.map((each) => label(each, within));
  return listOf(labels, most);
}

export const uniqueItems = (items: readonly Item[]): Item[] => uniqueBy(items, ({ metadata }) => metadata.uid);

/** The arguments that name an object to kubectl. A role can be called `--all`, which would be a flag as a word of its own. */
export function kubectlArguments(object: Item | Address): string[] {
  const { namespace, name } = referenceTo(object);
  return name.startsWith('-')
    ? slashArguments(object)
    : [typeName(object.type), name, ...(namespace ? ['-n', namespace] : [])];
}

/** A key for an object without its UID. An owner reference or a manifest is enough to compute it. */
export const keyOf = (group: string, kind: string, namespace: string | undefined, name: string): string =>
  [group, kind, namespace ?? '', name].join('/');

export function keyOfItem(item: Item | Address): string {
  const { namespace, name } = referenceTo(item);
  return keyOf(item.type.group, item.type.kind, namespace, name);
}

export const groupOf = (apiVersion: string): string =>
  apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';

/** The same as `kubectlArguments`, for the commands that take TYPE/NAME as one word, such as `logs`. */
export function slashArguments(object: Item | Address): string[] {
  const { namespace, name } = referenceTo(object);
  return [`${typeName(object.type)}/${name}`, ...(namespace ? ['-n', namespace] : [])];
}
