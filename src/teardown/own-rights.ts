import {
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  ROLE_BINDINGS,
  ROLES,
  SERVICE_ACCOUNTS,
} from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { collectionKey, itemOf, label, placeOfItem, type Address, type Item } from '../model/resource.ts';
import { listOf, unique, uniqueBy } from '../model/words.ts';
import { carriersOf, type Guard } from './guard.ts';

const VERBS = ['list', 'delete'];

const NAMED = String.raw`(\w+) "((?:[^"\\]|\\.)*)"`;
/** How Kubernetes' RBAC explains a yes. A namespaced binding and an account are written as `name/namespace`. */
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

/** What lets this run see and delete the set. All that the manifests name counts, since each look lists it again. */
function sourcesOfRights(look: Look, named: readonly Address[]): Address[] {
  const collections = uniqueBy(named, collectionKey);
  const reasons = look.each(VERBS, (verb) => {
    const everywhere = look.whyAllowed({ verb, group: '*', resource: '*' });
    if (!everywhere.ok || everywhere.value !== undefined) return [everywhere];
    return look.each(collections, ({ type, namespace }) =>
      look.whyAllowed({ verb, group: type.group, resource: type.plural, namespace }),
    );
  });
  const given = unique(reasons.flat().flatMap((fact) => (fact.ok ? (fact.value ?? []) : [])));
  return uniqueBy(given.flatMap(sourcesIn), placeOfItem);
}

/** A run that deleted its own rights would stop halfway, unable even to tell what is left. */
export function ownRightsGuards(look: Look, members: readonly Item[], named: readonly Address[]): Guard[] {
  if (members.length === 0) return [];
  const sources = look.once('own rights', () =>
    look.each(sourcesOfRights(look, named), (address) => {
      const { type, namespace, name } = address;
      return itemOf(type, look.peek(address) ?? { metadata: { namespace, name, uid: '' } });
    }),
  );
  const places = new Set(sources.map(placeOfItem));
  const kept = members.filter((item) => places.has(placeOfItem(item)));
  const carriers = carriersOf(look, members, sources);
  const guard = { foreign: [], isLiftable: false, advice: 'To delete that too, run this again as another user.' };
  if (kept.length > 0) return [{ ...guard, kept, support: carriers, why: 'this run gets its rights from it' }];
  if (carriers.length === 0) return [];
  const carried = sources.filter((source) => carriersOf(look, carriers, [source]).length > 0);
  const why = `it would take along ${listOf(carried.map((item) => label(item)))}, from which this run gets its rights`;
  return [{ ...guard, kept: carriers, why }];
}
