// The commands that give an identified controller a permission that it lacks. They are only advice: we never grant one.
import { isAllowed, rightOn, userOf } from '../../controllers/rights.ts';
import type { Candidate } from '../../controllers/matching.ts';
import type { WorkloadProfile } from '../../controllers/workloads.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice } from '../../findings/finding.ts';
import { typeName, type Item } from '../../k8s/resource.ts';
import { isNamespaceTerminating } from '../../snapshot/lookups.ts';
import type { Right } from '../../snapshot/query.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { listOf } from '../../text/words.ts';

const REMOVE_LATER = 'Delete this role and its binding when the controller has finished';

const warningFor = (resource: string): string =>
  resource === 'secrets' ? 'Be careful: the controller can then read the credentials in those Secrets. ' : '';

function grantCommand(
  context: Context,
  workload: WorkloadProfile,
  name: string,
  rule: readonly string[],
  within?: string,
): string {
  const [role, where] = within ? ['role', ['-n', within]] : ['clusterrole', []];
  const account = `--serviceaccount=${workload.namespace}:${workload.serviceAccount}`;
  const bind = kubectl(context, 'create', `${role}binding`, name, `--${role}=${name}`, account, ...where);
  return `${kubectl(context, 'create', role, name, ...rule, ...where)} && ${bind}`;
}

/** The role is cluster-wide, because a Terminating namespace refuses new RoleBindings. */
export function grantToFinish(
  read: Reader,
  context: Context,
  { workload, verbs }: Candidate,
  first: Item,
  items: readonly Item[],
): Advice[] {
  const lacking = read.filter(['get', 'list', 'watch'], (verb) => {
    const right = { ...rightOn(first, verb), name: verb === 'get' ? first.metadata.name : undefined };
    return isAllowed(read, workload, right) !== true;
  });
  const [onObjects, onType] = [
    [...lacking.filter((verb) => verb === 'get'), ...verbs],
    lacking.filter((verb) => verb !== 'get'),
  ];
  const [role, resource] = [`finish-${first.type.plural}`, `--resource=${typeName(first.type)}`];
  const names = items.length <= 20 ? items.map(({ metadata }) => `--resource-name=${metadata.name}`) : [];
  const everywhere = first.type.namespaced ? ' in every namespace' : '';
  const scope = `${names.length > 0 ? `the ${first.type.plural} with these names` : `all ${first.type.plural}`}${everywhere}`;
  const finish = {
    text: `${warningFor(typeName(first.type))}Allow it to ${listOf(onObjects)} ${scope}. ${REMOVE_LATER}`,
    command: grantCommand(context, workload, role, [`--verb=${onObjects.join(',')}`, resource, ...names]),
  };
  const list = {
    text: `If it then still does not finish, also allow it to ${listOf(onType)} all ${first.type.plural}${everywhere}`,
    command: grantCommand(context, workload, `${role}-list`, [`--verb=${onType.join(',')}`, resource]),
  };
  return onType.length > 0 ? [finish, list] : [finish];
}

const FORBIDDEN =
  /User "([^"]+)" cannot (get|list|watch|create|update|patch|delete|deletecollection) resource "([a-z0-9-]+)" in API group "([a-z0-9.-]*)"(?: in the namespace "([a-z0-9-]+)")?/;

/** A permission that an error says the controller lacks, and that it still lacks now. */
export function rightNamedIn(read: Reader, workload: WorkloadProfile, errors: readonly string[]): Right | undefined {
  const named = errors.flatMap((error): Right[] => {
    const [, user, verb = '', resource = '', group = '', namespace] =
      FORBIDDEN.exec(error.replaceAll('\\"', '"')) ?? [];
    return user === userOf(workload) ? [{ verb, resource, group, namespace }] : [];
  });
  return read.filter(named, (right) => isAllowed(read, workload, right) === false)[0];
}

export const resourceOf = ({ resource, group }: Right): string => typeName({ group, plural: resource });

export function grantOf(read: Reader, context: Context, workload: WorkloadProfile, right: Right): Advice {
  const { verb, resource, namespace } = right;
  const within = namespace && !read.track(() => isNamespaceTerminating(read, namespace)).value ? namespace : undefined;
  const rule = [`--verb=${verb}`, `--resource=${resourceOf(right)}`];
  return {
    text: `${warningFor(resourceOf(right))}This lets it ${verb} all ${resourceOf(right)} in ${within ?? 'the whole cluster'}. ${REMOVE_LATER}`,
    command: grantCommand(context, workload, `finish-${verb}-${resource}`, rule, within),
  };
}
