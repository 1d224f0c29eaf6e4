import type { ResourceType } from './resource.ts';

export interface ServedType extends ResourceType {
  readonly singular: string;
  readonly shortNames: readonly string[];
  readonly verbs: readonly string[];
}

export interface FailedGroup {
  readonly group: string;
  readonly version: string;
  readonly reason: string;
}

export interface Discovery {
  /** Every served version of every type, in the server's order of preference. */
  readonly types: readonly ServedType[];
  readonly failed: readonly FailedGroup[];
  /** It comes from a dump that has no list of the cluster's types, so more types may exist. */
  readonly isPartial?: boolean;
}

/** Whether a type of this group can exist although discovery does not have it. */
export const mayHideTypes = ({ failed, isPartial }: Discovery, group: string): boolean =>
  isPartial === true || failed.some((each) => each.group === group);

/** Each type once, at its preferred version. */
export function preferredTypes({ types }: Discovery): ServedType[] {
  return [...Map.groupBy(types, (type) => `${type.plural}.${type.group}`).values()].flatMap((all) => all.slice(0, 1));
}

/** The types that can hold objects waiting to be deleted. events.k8s.io repeats the core Events. */
export function storedTypes(discovery: Discovery): ServedType[] {
  return preferredTypes(discovery).filter(
    ({ verbs, group }) => verbs.includes('list') && verbs.includes('delete') && group !== 'events.k8s.io',
  );
}

/** The metrics APIs compute their answers and store nothing. */
export const storesNothing = (group: string): boolean => /^((custom|external)\.)?metrics\.k8s\.io$/.test(group);

/** The types that a word such as `pvc`, `Deployment` or `plural.version.group` can mean, the best match first. */
export function resolveType({ types }: Discovery, word: string): ServedType[] {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const suffix = rest.join('.');
  const named = types.filter((type) => [type.plural, type.singular, type.kind.toLowerCase()].includes(name));
  const pool = named.length > 0 ? named : types.filter((type) => type.shortNames.includes(name));
  if (rest.length === 0) return pool;
  const exact = pool.filter(({ group, version }) => suffix === group || suffix === `${version}.${group}`);
  return exact.length > 0 ? exact : pool.filter(({ group }) => suffix !== '' && group.startsWith(suffix));
}

/** The type that an owner reference or an inventory names. */
export const typeOfKind = ({ types }: Discovery, group: string, kind: string): ServedType | undefined =>
  types.find((type) => type.group === group && type.kind === kind);
