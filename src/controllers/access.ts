import { isCustomGroup } from '../k8s/builtin-types.ts';
import { covers } from '../k8s/labels.ts';
import type { Hints } from './hints.ts';
import { allowsUpdate, canWrite, reaches, type Grant } from './rights.ts';

type Rule = Grant['rules'][number];

/**
 * What the roles of a service account say about it, from the weakest to the strongest.
 * - `wildcard`: it may write the type, through a role that is not about this API.
 * - `user`: a role lets it write the type, but it may not watch the type or write its status.
 * - `writer`: it may watch and write the type. For a finalizer on another project's type, it writes the finalizer's API.
 * - `controller`: it is a writer, and a role names the type's `/status` or `/finalizers`.
 */
export const LEVELS = ['none', 'wildcard', 'user', 'writer', 'controller'] as const;

export type Level = (typeof LEVELS)[number];

export const isAtLeast = (level: Level, least: Level): boolean => LEVELS.indexOf(level) >= LEVELS.indexOf(least);

export interface Access {
  readonly level: Level;
  /** The role that gives this level. */
  readonly role?: string;
  /** The finalizer's own API group, if the level comes from there and not from the object's type. */
  readonly group?: string;
  readonly watches: boolean;
  /** It may write no status in the API group, although the controller has written one. */
  readonly lacksStatus: boolean;
  /** A role names the type's `/status`. That stays when only the permission on the type itself is lost. */
  readonly namesStatus: boolean;
  /** A role names the type itself, and lets it watch and write it. */
  readonly namesType: boolean;
  /** It may write no other type, apart from events and Leases. */
  readonly writesOnlyType: boolean;
  /** The custom API groups that it may write, in any namespace. */
  readonly writes: readonly string[];
  /** It has a controller's permissions on a type of another API. */
  readonly controlsOtherApi: boolean;
}

const SUBRESOURCE = /^[^*]+\/(status|finalizers)$/;

export function accessOf(hints: Hints, all: readonly Grant[]): Access {
  const { item, ownsType, writesStatus, isOwnGroup } = hints;
  const { group, plural } = item.type;
  const grants = all.filter((grant) => reaches(grant, item));
  const having = (test: (rule: Rule) => boolean | undefined): Grant | undefined =>
    grants.find(
      ({ isSpecific, rules }) => isSpecific && rules.some((rule) => !rule.resourceNames?.length && test(rule)),
    );
  const writing = (test: (resource: string) => boolean): Grant | undefined =>
    having((rule) => canWrite(rule) && rule.apiGroups?.includes(group) && rule.resources?.some(test));

  const watches = grants.some(({ rules }) =>
    rules.some(
      (rule) => covers(rule.verbs, 'watch') && covers(rule.apiGroups, group) && covers(rule.resources, plural),
    ),
  );
  const onType = writing((each) => each === plural || each === '*');
  const onStatus = writing((each) => each === `${plural}/status`);
  const onParts = onStatus ?? writing((each) => each === `${plural}/finalizers`);
  const lacksStatus = writesStatus && !writing((each) => each === '*' || each.endsWith('/status'));
  const writes = all.flatMap((grant) => grant.writes);
  const facts = {
    watches,
    lacksStatus,
    writes,
    writesOnlyType: all
      .flatMap(({ rules }) => rules.filter(canWrite))
      .every(({ resources = [] }) =>
        resources.every((each) => [plural, 'events', 'leases'].includes(each.split('/')[0] ?? '')),
      ),
    namesStatus: onStatus !== undefined,
    namesType: watches && writing((each) => each === plural) !== undefined,
    controlsOtherApi: all.some(({ rules }) =>
      rules.some(
        (rule) =>
          canWrite(rule) &&
          rule.resources?.some((each) => SUBRESOURCE.test(each)) &&
          rule.apiGroups?.some(
            (each) => isCustomGroup(each) && each !== group && (ownsType === 'yes' || !isOwnGroup(each)),
          ),
      ),
    ),
  };
  const onOwnApi = ownsType === 'yes' ? undefined : grants.find((grant) => grant.writes.some(isOwnGroup));
  if (onOwnApi) return { ...facts, level: 'writer', role: onOwnApi.role, group: onOwnApi.writes.find(isOwnGroup) };
  if (onType && ownsType !== 'no') {
    const level = watches && onParts ? 'controller' : watches && !lacksStatus ? 'writer' : 'user';
    return { ...facts, level, role: onType.role };
  }
  const able = grants.find((grant) => allowsUpdate(grant, item));
  return { ...facts, level: able ? 'wildcard' : 'none', role: able?.role };
}
