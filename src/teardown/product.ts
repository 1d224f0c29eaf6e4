import { needsCleanup } from '../catalogue/catalogue.ts';
import { installationsOf } from '../controllers/installation.ts';
import { domainMatchesGroup, identifyingWords, mentions, specificWords } from '../controllers/names.ts';
import { allGrants, grantsOf } from '../controllers/rights.ts';
import { groupsWrittenBy } from '../controllers/served.ts';
import type { WorkloadProfile } from '../controllers/workloads.ts';
import {
  CRDS,
  DAEMON_SETS,
  DEPLOYMENTS,
  isCustomGroup,
  isKind,
  JOBS,
  PODS,
  SERVICE_ACCOUNTS,
  STATEFUL_SETS,
} from '../k8s/builtin-types.ts';
import { covers } from '../k8s/labels.ts';
import { keyOf, keyOfItem, sameType, type Item, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { isCustom } from './containers.ts';
import { servicesOf } from './needs.ts';
import type { Operator } from './operators.ts';

/** The last word of a namespace that was made for one product. */
const OWN_NAMESPACE = /-(system|operators?|controllers?)$/;

/** Most annotations of a Secret are masked, so they say nothing. */
const releasesOf = ({ metadata }: Item): string[] =>
  installationsOf(metadata)
    .map(([key, value]) => value || key)
    .filter((value) => value !== '***');

export const groupOfDefinition = ({ metadata }: Item): string => metadata.name.replace(/^[^.]*\./, '');

/** Whether both have labels that name an installation, and these do not even share a word. */
export function isFromAnotherInstallation(item: Item, workload: WorkloadProfile): boolean {
  const [theirs, own] = [releasesOf(item), releasesOf(workload.item)];
  const isAlike = (a: string, b: string): boolean => mentions(a, b) || mentions(b, a);
  return theirs.length > 0 && own.length > 0 && !theirs.some((a) => own.some((b) => isAlike(a, b)));
}

/** The words that name a workload's product. Each must show in two places, so that a prefix such as `prod` is not one. */
function productWords({ names, images, namespace, item }: WorkloadProfile, groups: ReadonlySet<string>): string[] {
  const releases = releasesOf(item);
  const groupWords = [...groups].flatMap(identifyingWords);
  const isInName = (word: string): boolean => [...names, ...releases].some((name) => mentions(name, word));
  const fromHome = specificWords(namespace.replace(OWN_NAMESPACE, '')).filter(
    (word) => isInName(word) || groupWords.some((each) => each.startsWith(word)),
  );
  return unique([...[...groupWords, ...images.flatMap(specificWords)].filter(isInName), ...fromHome, ...releases]);
}

/**
 * The members that were probably installed with a controller. A controller can reach its partners by a default address
 * or read its settings through the API, and no manifest shows that. So a doubt keeps the object. `served` are the types
 * for whose instances the controller is kept.
 */
export function installedWith(
  read: Reader,
  { workload }: Operator,
  served: readonly ResourceType[],
  operators: readonly Operator[],
  members: readonly Item[],
): Item[] {
  const { namespace } = workload;
  const groups = new Set([
    ...served.map(({ group }) => group).filter(isCustomGroup),
    ...groupsWrittenBy(read, workload),
  ]);
  const words = productWords(workload, groups);
  const isNamed = (name: string): boolean => words.some((word) => mentions(name, word));
  const isOwnNamespace = (name: string | undefined): boolean =>
    name !== undefined && (isNamed(name) || (name === namespace && OWN_NAMESPACE.test(name)));
  const grants = grantsOf(read, workload).filter(({ scope }) => (scope ?? namespace) === namespace);
  // If the cluster's RBAC cannot be read, it may have any permission, unless a Role shows that it serves only this namespace.
  const isUnknown = !allGrants(read).complete && !grants.some(({ scope, writes }) => scope && writes.length > 0);
  const may = (verb: string, ...types: ResourceType[]): boolean =>
    isUnknown ||
    grants
      .flatMap(({ rules }) => rules)
      .some(
        ({ verbs, apiGroups, resources }) =>
          covers(verbs, verb) &&
          types.some(({ group, plural }) => covers(apiGroups, group) && covers(resources, plural)),
      );
  const withService = new Set(
    read.flatMap(operators, (each) =>
      each.workload.namespace === namespace && servicesOf(read, each.workload)?.length !== 0 ? each.sources : [],
    ),
  );

  const isHome = ({ metadata }: Item): boolean => metadata.namespace === namespace;
  const createsPods = may('create', PODS, JOBS, DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS);
  const mayUse = (item: Item): boolean => {
    if (isKind(item, 'ConfigMap', 'Secret'))
      return isHome(item) && ['get', 'list', 'watch'].some((verb) => may(verb, item.type));
    return (
      isOwnNamespace(item.metadata.namespace) ||
      withService.has(item) ||
      (isHome(item) && isKind(item, 'Service', 'NetworkPolicy'))
    );
  };
  const isPart = (item: Item): boolean => {
    if (isKind(item, 'ServiceAccount') && isHome(item) && createsPods) return true;
    if (isFromAnotherInstallation(item, workload)) return false;
    if (releasesOf(workload.item).length > 0 && releasesOf(item).length > 0) return true;
    if (isKind(item, CRDS.kind)) return [...groups].some((group) => domainMatchesGroup(groupOfDefinition(item), group));
    // Such custom resources are its work. Any other may be its configuration.
    if (isCustom(item) && (needsCleanup(item) || served.some((type) => sameType(type, item.type)))) return false;
    return (
      isNamed(item.metadata.name) ||
      mayUse(item) ||
      (isCustom(item) && !item.type.namespaced && groups.has(item.type.group))
    );
  };
  const parts = members.filter(isPart);
  const rights = rightsOfAccounts(read, parts);
  return unique([...parts, ...members.filter((item) => rights.has(keyOfItem(item)))]);
}

/** The keys of the bindings and roles of these service accounts. An operator gives such accounts to the pods that it creates. */
function rightsOfAccounts(read: Reader, items: readonly Item[]): Set<string> {
  const accounts = new Set(items.filter((item) => isKind(item, SERVICE_ACCOUNTS.kind)).map(keyOfItem));
  const held = (accounts.size > 0 ? allGrants(read).grants : []).filter(
    ({ holder }) =>
      holder.kind === 'ServiceAccount' && accounts.has(keyOf('', holder.kind, holder.namespace, holder.name ?? '')),
  );
  return new Set(held.flatMap(({ binding, roleKeys }) => [keyOfItem(binding), ...roleKeys]));
}
