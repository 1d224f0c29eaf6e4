import type { V1ClusterRole, V1RoleBinding } from '@kubernetes/client-node';
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, isCustomGroup, ROLE_BINDINGS, ROLES } from '../model/builtin-types.ts';
import { covers } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import type { Stored } from '../model/objects.ts';
import type { Item } from '../model/resource.ts';
import type { Workload } from './workloads.ts';

type Role = Stored<V1ClusterRole>;
type Binding = Stored<V1RoleBinding>;
type Rule = NonNullable<Role['rules']>[number];

/** Every installed operator adds its types to these, so being bound to one says nothing about a workload. */
const EVERYDAY_ROLES = ['admin', 'edit', 'view'];

export type Holder =
  | { readonly kind: 'ServiceAccount'; readonly namespace: string; readonly name?: string }
  | { readonly kind: 'User' | 'Group'; readonly name: string };

/** One role, given to one holder, in one namespace or everywhere. */
export interface Grant {
  readonly holder: Holder;
  readonly role: string;
  readonly scope?: string;
  readonly rules: readonly Rule[];
  /** The custom API groups that the role names. */
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

const canWrite = ({ verbs }: Rule): boolean => verbs.some((verb) => ['update', 'patch', '*'].includes(verb));

export function allGrants(look: Look): { grants: Grant[]; complete: boolean } {
  return look.once('grants', () => {
    const facts = look.all(
      () => look.list<Role>(CLUSTER_ROLES),
      () => look.list<Role>(ROLES),
      () => look.list<Binding>(CLUSTER_ROLE_BINDINGS),
      () => look.list<Binding>(ROLE_BINDINGS),
    );
    const [clusterRoles, roles, clusterBindings, bindings] = facts;
    const everyRole = [clusterRoles, roles].flatMap((fact) => (fact.ok ? fact.value : []));
    const byName = new Map(everyRole.map((role) => [`${role.metadata.namespace ?? ''}/${role.metadata.name}`, role]));
    const grants = [clusterBindings, bindings]
      .flatMap((fact) => (fact.ok ? fact.value : []))
      .flatMap(({ metadata: { namespace }, roleRef: { kind, name }, subjects }) => {
        const rules = byName.get(`${kind === 'Role' ? (namespace ?? '') : ''}/${name}`)?.rules ?? [];
        const telling = kind === 'ClusterRole' && EVERYDAY_ROLES.includes(name) ? [] : rules;
        const groupsOf = (some: readonly Rule[]): string[] =>
          some.flatMap(({ apiGroups }) => apiGroups ?? []).filter(isCustomGroup);
        const shared = {
          role: `${kind.toLowerCase()}/${name}`,
          scope: namespace,
          rules,
          reads: groupsOf(telling),
          writes: groupsOf(telling.filter(canWrite)),
        };
        return (subjects ?? []).map((subject): Grant => ({ ...shared, holder: holderOf(subject, namespace) }));
      });
    return { grants, complete: facts.every(({ ok }) => ok) };
  });
}

export function holderOf(
  { kind, name, namespace }: NonNullable<Binding['subjects']>[number],
  within: string | undefined,
): Holder {
  if (kind === 'ServiceAccount') return { kind, name, namespace: namespace ?? within ?? '' };
  const account = /^system:serviceaccounts?:([^:]+)(?::(.+))?$/.exec(name);
  if (account) return { kind: 'ServiceAccount', namespace: account[1] ?? '', name: account[2] };
  return { kind: kind === 'User' ? 'User' : 'Group', name };
}

export const isHeldBy = ({ holder }: Pick<Grant, 'holder'>, { namespace, serviceAccount }: Workload): boolean =>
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

/** Whether a workload may take a finalizer off the item, by the server's word where we may ask for it. */
export function mayFinish(look: Look, workload: Workload, item: Item): boolean | undefined {
  const { namespace, serviceAccount } = workload;
  const who = {
    user: `system:serviceaccount:${namespace}:${serviceAccount}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  };
  const what = {
    group: item.type.group,
    resource: item.type.plural,
    namespace: item.metadata.namespace,
    name: item.metadata.name,
  };
  const answers = look.each(['update', 'patch'], (verb) =>
    look.access({ ...who, resourceAttributes: { ...what, verb } }),
  );
  if (answers.some((answer) => answer.ok && answer.value)) return true;
  if (answers.every(({ ok }) => ok)) return false;
  return allGrants(look).grants.some((grant) => isHeldBy(grant, workload) && allowsUpdate(grant, item)) || undefined;
}
