// What an object refers to and has lost, and which objects still refer to it.
import type { CatalogueEntry } from '../../catalogue/schema.ts';
import { domainMatchesGroup } from '../../controllers/names.ts';
import { isCustomGroup, SECRETS, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { mayHideTypes, preferredTypes } from '../../k8s/discovery.ts';
import { fieldAt, isRecord, isTerminating, textAt, type KubeObject } from '../../k8s/objects.ts';
import {
  groupOf,
  itemOf,
  label,
  sameType,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../../k8s/resource.ts';
import { isNamespaceTerminating } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { uniqueBy } from '../../text/words.ts';
import type { Report } from './controller-reports.ts';

const MOST_REFERENCES = 8;
const MOST_TYPES = 20;
const DEEPEST = 3;
const NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

/** These fields name what the controller creates, and not what it needs. */
const OUTPUT = /write|target|output|destination|template/i;

interface Reference {
  readonly field: string;
  /** One for each type that could be meant. The reference is lost only if none of them exists. */
  readonly addresses: readonly Address[];
  /** Set if the catalogue says that the cleanup needs it. */
  readonly need?: { readonly advice?: string };
}

export interface LostReference extends Pick<Reference, 'need'> {
  readonly address: Address;
  readonly evidence: string;
}

const typesOf = (read: Reader): ResourceType[] => read.once('preferred types', () => preferredTypes(read.discovery()));

const typeNamed = (read: Reader, name: string): ResourceType | undefined =>
  [SECRETS, SERVICE_ACCOUNTS, ...typesOf(read)].find((type) => typeName(type) === name);

/** A type whose CRD is gone. It has no version, and its kind is only used in messages. */
function unserved(name: string): ResourceType {
  const [plural = '', ...group] = name.split('.');
  return { group: group.join('.'), version: '', plural, kind: plural.replace(/(?<=ss)es$|s$/, ''), namespaced: true };
}

function addressesOf(
  types: readonly ResourceType[],
  name: string | undefined,
  namespace: string | undefined,
): Address[] {
  if (name === undefined || !NAME.test(name)) return [];
  return types
    .filter(({ namespaced }) => !namespaced || NAME.test(namespace ?? ''))
    .map((type) => ({ type, name, namespace: type.namespaced ? namespace : undefined }));
}

/** Follows the API conventions: `fooName`, `fooRef.name`, and a `fooRef` that has a kind. */
function conventionalReferences(
  read: Reader,
  { type, metadata }: Item,
  value: unknown,
  path: readonly string[],
): Reference[] {
  if (!isRecord(value) || path.length > DEEPEST) return [];
  return Object.entries(value).flatMap(([key, field]): Reference[] => {
    if (OUTPUT.test(key)) return [];
    const at = [...path, key];
    const noun = /^(\w+?)(Name|(Key)?Ref(erence)?)$/.exec(key)?.[1]?.toLowerCase();
    const name = typeof field === 'string' ? field : textAt(field, 'name');
    if (noun === undefined || name === undefined) return conventionalReferences(read, { type, metadata }, field, at);
    const [kind, apiVersion] = [textAt(field, 'kind'), textAt(field, 'apiVersion')];
    const group = apiVersion ? groupOf(apiVersion) : (textAt(field, 'group') ?? textAt(field, 'apiGroup'));
    const isMeant = (each: ResourceType): boolean =>
      kind
        ? each.kind === kind && (group ?? each.group) === each.group
        : each.kind.toLowerCase() === noun &&
          (noun.endsWith('class') || (isCustomGroup(type.group) && domainMatchesGroup(type.group, each.group)));
    const core = noun.endsWith('secret') ? SECRETS : noun === 'serviceaccount' ? SERVICE_ACCOUNTS : undefined;
    const types = core && !kind ? (isCustomGroup(type.group) ? [core] : []) : typesOf(read).filter(isMeant);
    const namespace = textAt(field, 'namespace') ?? textAt(value, 'namespace') ?? metadata.namespace;
    return [{ field: at.join('.'), addresses: addressesOf(types, name, namespace) }];
  });
}

function isMissing(read: Reader, address: Address): boolean {
  const { group, version } = address.type;
  if (version === '') return group !== '' && !mayHideTypes(read.discovery(), group);
  const found = read.track(() => read.get(address, 'metadata')).value;
  return found.ok && !found.value;
}

/** `home` is the namespace of the controller. */
export function lostReferences(
  read: Reader,
  entry: CatalogueEntry | undefined,
  { item, object }: Report,
  home: string | undefined,
): LostReference[] {
  const needed = (entry?.needs ?? []).flatMap(({ type, field, inControllerNamespace, advice }): Reference[] => {
    if (inControllerNamespace && !home) return [];
    const name = textAt(object, ...field.split('.'));
    const namespace = inControllerNamespace ? home : item.metadata.namespace;
    return [
      { field, addresses: addressesOf([typeNamed(read, type) ?? unserved(type)], name, namespace), need: { advice } },
    ];
  });
  const all = [...needed, ...conventionalReferences(read, item, fieldAt(object, 'spec'), ['spec'])];
  const references = uniqueBy(all, ({ field }) => field).filter(({ addresses }) => addresses.length > 0);
  return read.flatMap(references.slice(0, MOST_REFERENCES), ({ field, addresses, need }) => {
    const [address] = addresses;
    if (!address || !read.each(addresses, (each) => isMissing(read, each)).every(Boolean)) return [];
    return [
      {
        address,
        need,
        evidence: `${field} of ${label(item)} names ${label(address)}, ${address.type.version ? 'which does not exist' : `but the cluster has no type ${typeName(address.type)}`}.`,
      },
    ];
  });
}

/** The objects that refer to this one in a field that the catalogue names, and that nothing is deleting. */
export function knownUsers(read: Reader, entry: CatalogueEntry | undefined, item: Item): Item[] {
  return read.flatMap(entry?.usedBy ?? [], ({ type, field }) =>
    liveObjects(
      read,
      typeNamed(read, type),
      item,
      (object) => textAt(object, ...field.split('.')) === item.metadata.name,
    ),
  );
}

/** The same for any type of the object's own API group, by the conventions. It lists those types, so it is slow. */
export function likelyUsers(read: Reader, item: Item): Item[] {
  if (!isCustomGroup(item.type.group)) return [];
  const types = typesOf(read).filter(({ group }) => group === item.type.group);
  const isItem = ({ type, name }: Address): boolean => sameType(type, item.type) && name === item.metadata.name;
  return read.flatMap(types.slice(0, MOST_TYPES), (type) =>
    liveObjects(read, type, item, (object) =>
      conventionalReferences(read, itemOf(type, object), fieldAt(object, 'spec'), ['spec']).some(({ addresses }) =>
        addresses.some(isItem),
      ),
    ),
  );
}

function liveObjects(
  read: Reader,
  type: ResourceType | undefined,
  near: Item,
  isUser: (object: KubeObject) => boolean,
): Item[] {
  if (!type) return [];
  const namespace = type.namespaced ? near.metadata.namespace : undefined;
  return read.track(() => {
    const listed = read.list(type, { namespace });
    const users = (listed.ok ? listed.value : []).filter((object) => !isTerminating(object) && isUser(object));
    const live = read.filter(
      users,
      ({ metadata }) => !metadata.namespace || !isNamespaceTerminating(read, metadata.namespace),
    );
    return live.map((object) => itemOf(type, object));
  }).value;
}
