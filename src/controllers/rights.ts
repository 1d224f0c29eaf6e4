import type { V1ClusterRole, V1RoleBinding } from '@kubernetes/client-node';
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, isCustomGroup, ROLE_BINDINGS, ROLES } from '../k8s/builtin-types.ts';
import { covers, selects } from '../k8s/labels.ts';
import type { Stored } from '../k8s/objects.ts';
import { itemOf, keyOf, keyOfItem, type Item } from '../k8s/resource.ts';
import type { Right } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { WorkloadProfile } from './workloads.ts';

type Role = Stored<V1ClusterRole>;
type Binding = Stored<V1RoleBinding>;
type PolicyRule = NonNullable<Role['rules']>[number];

/** Every installed operator adds its types to these, so being bound to one says nothing about a workload. */
const EVERYDAY_ROLES = ['admin', 'edit', 'view'];

export type Holder =
  | { readonly kind: 'ServiceAccount'; readonly namespace: string; readonly name?: string }
  | { readonly kind: 'User' | 'Group'; readonly name: string };

/** One role, given to one holder, in one namespace or everywhere. */
export interface Grant {
  readonly holder: Holder;
  readonly role: string;
  /** The binding, and the keys of its role and of the roles that this role aggregates. */
  readonly binding: Item;
  readonly roleKeys: readonly string[];
  readonly scope?: string;
  readonly rules: readonly PolicyRule[];
  /** False for the roles admin, edit and view. */
  readonly isSpecific: boolean;
  /** The custom API groups that the role names. */
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

export const canWrite = ({ verbs }: PolicyRule): boolean =>
  verbs.some((verb) => ['update', 'patch', '*'].includes(verb));

/** Every grant in the cluster. With `within`, only the grants of the Roles and RoleBindings in that namespace. */
export function allGrants(read: Reader, within?: string): { grants: Grant[]; complete: boolean } {
  return read.once(`grants ${within ?? ''}`, () => {
    const types = [ROLES, ROLE_BINDINGS, ...(within ? [] : [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS])].reverse();
    const lists = read.each(types, (type) => ({
      type,
      listed: read.list<Role & Binding>(type, { namespace: within }),
    }));
    const all = lists.flatMap(({ type, listed }) => (listed.ok ? listed.value.map((each) => ({ ...each, type })) : []));
    const roles = new Map(all.filter(({ roleRef }) => !roleRef).map((role) => [keyOfItem(role), role]));
    const clusterRoles = [...roles.values()].filter(({ type }) => type === CLUSTER_ROLES);
    const grants = all
      .filter(({ roleRef }) => roleRef)
      .flatMap(({ type, metadata, roleRef: { kind, name }, subjects }) => {
        const key = keyOf(type.group, kind, kind === 'Role' ? metadata.namespace : undefined, name);
        const role = roles.get(key);
        const rules = role?.rules ?? [];
        const specific = kind === 'ClusterRole' && EVERYDAY_ROLES.includes(name) ? [] : rules;
        const groupsOf = (some: readonly PolicyRule[]): string[] =>
          some.flatMap(({ apiGroups }) => apiGroups ?? []).filter(isCustomGroup);
        const shared = {
          role: `${kind.toLowerCase()}/${name}`,
          binding: { type, metadata },
          roleKeys: [key, ...read.once(`parts of ${key}`, () => partsOf(role, clusterRoles))],
          scope: metadata.namespace,
          rules,
          isSpecific: specific === rules,
          reads: groupsOf(specific),
          writes: groupsOf(specific.filter(canWrite)),
        };
        return (subjects ?? []).map((subject): Grant => ({ ...shared, holder: holderOf(subject, metadata.namespace) }));
      });
    return { grants, complete: lists.every(({ listed }) => listed.ok) };
  });
}

/** An aggregated role loses the rules of each part that is deleted. A part can be aggregated itself. */
function partsOf(role: Role | undefined, clusterRoles: readonly Role[]): string[] {
  const whole = new Set(role ? [role] : []);
  for (const { aggregationRule } of whole)
    for (const selector of aggregationRule?.clusterRoleSelectors ?? [])
      for (const part of clusterRoles) if (selects(selector, part.metadata.labels)) whole.add(part);
  return [...whole].slice(1).map((part) => keyOfItem(itemOf(CLUSTER_ROLES, part)));
}

/** The grants of one workload. Someone who may not read the cluster's RBAC can often read that of its namespace. */
export function grantsOf(read: Reader, workload: WorkloadProfile): Grant[] {
  return read.once(`grants of ${workload.item.metadata.uid}`, () => {
    const { grants, complete } = allGrants(read);
    const own = complete ? [] : allGrants(read, workload.namespace).grants;
    return [...grants, ...own].filter((grant) => isHeldBy(grant, workload));
  });
}

function holderOf(
  { kind, name, namespace }: NonNullable<Binding['subjects']>[number],
  within: string | undefined,
): Holder {
  if (kind === 'ServiceAccount') return { kind, name, namespace: namespace ?? within ?? '' };
  const account = /^system:serviceaccounts?:([^:]+)(?::(.+))?$/.exec(name);
  if (account) return { kind: 'ServiceAccount', namespace: account[1] ?? '', name: account[2] };
  return { kind: kind === 'User' ? 'User' : 'Group', name };
}

export const isHeldBy = ({ holder }: Pick<Grant, 'holder'>, { namespace, serviceAccount }: WorkloadProfile): boolean =>
  holder.kind === 'ServiceAccount' &&
  holder.namespace === namespace &&
  (holder.name ?? serviceAccount) === serviceAccount;

export const reaches = ({ scope }: Grant, item: Item): boolean =>
  scope === undefined || scope === item.metadata.namespace;

export function allowsUpdate(grant: Grant, item: Item): boolean {
  return (
    reaches(grant, item) &&
    grant.rules.some(
      (rule) => canWrite(rule) && covers(rule.apiGroups, item.type.group) && covers(rule.resources, item.type.plural),
    )
  );
}

type Account = Pick<WorkloadProfile, 'namespace' | 'serviceAccount'>;

export const userOf = ({ namespace, serviceAccount }: Account): string =>
  `system:serviceaccount:${namespace}:${serviceAccount}`;

/** A SubjectAccessReview for the service account of a workload. Undefined if the review fails. */
export function isAllowed(read: Reader, workload: Account, right: Right): boolean | undefined {
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${workload.namespace}`, 'system:authenticated'];
  const answer = read.access({ user: userOf(workload), groups, resourceAttributes: right });
  return answer.ok ? answer.value : undefined;
}

export const rightOn = ({ type, metadata: { namespace, name } }: Item, verb: string): Right => ({
  group: type.group,
  resource: type.plural,
  namespace,
  name,
  verb,
});

/** Whether a workload may use one of these verbs on the item. Uses a SubjectAccessReview, or else the RBAC objects. */
export function mayFinish(
  read: Reader,
  workload: WorkloadProfile,
  item: Item,
  verbs: readonly string[],
): boolean | undefined {
  const answers = read.each(verbs, (verb) => isAllowed(read, workload, rightOn(item, verb)));
  if (answers.includes(true)) return true;
  if (!answers.includes(undefined)) return false;
  return allGrants(read).grants.some((grant) => isHeldBy(grant, workload) && allowsUpdate(grant, item)) || undefined;
}
