import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS } from '../k8s/builtin-types.ts';
import { CommandError, isForbidden, type Failure } from '../k8s/failure.ts';
import { collectionKey, itemOf, keyOfItem, label, labelsOf, type Address, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique, uniqueBy } from '../text/words.ts';
import { deletedWith, type Guard } from './guard.ts';

const VERBS = ['list', 'delete'];

const NAMED = String.raw`(\w+) "((?:[^"\\]|\\.)*)"`;
/** The reason that RBAC gives for an allowed request. It writes a RoleBinding or service account as `name/namespace`. */
const GRANT = new RegExp(`^RBAC: allowed by ${NAMED} of ${NAMED} to ${NAMED}$`);

/** The binding, the role and the service account that a reason names. Other authorizers name none. */
function sourcesIn(reason: string): Address[] {
  const parts = GRANT.exec(reason)?.map((part) => part.replace(/\\(.)/g, '$1'));
  if (!parts) return [];
  const [, , binding = '', roleKind, role = '', subjectKind, subject = ''] = parts;
  const [name = '', namespace] = binding.split('/');
  const [account = '', home] = subject.split('/');
  return [
    { type: namespace ? ROLE_BINDINGS : CLUSTER_ROLE_BINDINGS, namespace, name },
    roleKind === ROLES.kind ? { type: ROLES, namespace, name: role } : { type: CLUSTER_ROLES, name: role },
    ...(subjectKind === SERVICE_ACCOUNTS.kind ? [{ type: SERVICE_ACCOUNTS, namespace: home, name: account }] : []),
  ];
}

/** The RBAC objects that allow this run to list and delete. Deleted objects count too, because each round lists them. */
function sourcesOfRights(read: Reader, named: readonly Address[]): Address[] {
  const collections = uniqueBy(named, collectionKey);
  const reasons = read.each(VERBS, (verb) => {
    const everywhere = read.whyAllowed({ verb, group: '*', resource: '*' });
    if (!everywhere.ok || everywhere.value !== undefined) return [everywhere];
    return read.each(collections, ({ type, namespace }) =>
      read.whyAllowed({ verb, group: type.group, resource: type.plural, namespace }),
    );
  });
  // A user who may delete nothing can only run diff, and wants to see the whole plan.
  if (reasons[VERBS.indexOf('delete')]?.every((reason) => reason.ok && reason.value === undefined)) return [];
  const given = reasons.flat().flatMap((reason) => {
    if (!reason.ok && !isForbidden(reason.failure)) throw cannotCheck('your own permissions', reason.failure);
    return (reason.ok && reason.value) || [];
  });
  return uniqueBy(unique(given).flatMap(sourcesIn), keyOfItem);
}

/** Keeps the permissions of the current user. Without them, the run would stop and could not report what remains. */
export function ownRightsGuards(read: Reader, members: readonly Item[], named: readonly Address[]): Guard[] {
  if (members.length === 0) return [];
  const sources = read.once('own rights', () =>
    read.each(sourcesOfRights(read, named), (address) => {
      const { type, namespace, name } = address;
      const found = read.get(address);
      if (!found.ok && !isForbidden(found.failure)) throw cannotCheck(label(address), found.failure);
      // Most users may not read their own binding. It is still kept by its name, but its owners are unknown.
      return itemOf(type, (found.ok && found.value) || { metadata: { namespace, name, uid: '' } });
    }),
  );
  const keys = new Set(sources.map(keyOfItem));
  const kept = members.filter((item) => keys.has(keyOfItem(item)));
  const enclosing = deletedWith(read, members, sources);
  const guard = { foreign: [], canOverride: false, advice: 'To delete that too, run this command as another user.' };
  if (kept.length > 0) return [{ ...guard, kept, support: enclosing, why: 'you get your permissions from it' }];
  if (enclosing.length === 0) return [];
  const carried = sources.filter((source) => deletedWith(read, enclosing, [source]).length > 0);
  const why = `deleting it would also delete ${labelsOf(carried)}, from which you get your permissions`;
  return [{ ...guard, kept: enclosing, why }];
}

const cannotCheck = (what: string, { message }: Failure): CommandError =>
  new CommandError(
    `cannot read ${what}: ${message}`,
    'The teardown could delete its own permissions, so it stops here.',
  );
