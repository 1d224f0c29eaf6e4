import { KNOWN_WORKLOADS } from '../catalogue/catalogue.ts';
import { isCustomGroup } from '../k8s/builtin-types.ts';
import { covers } from '../k8s/labels.ts';
import type { Lease } from '../k8s/leases.ts';
import { fieldAt } from '../k8s/objects.ts';
import { groupOf } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import type { Hints } from './hints.ts';
import { mentions, provisionerOf, soundsLikeController, soundsLikeHelper } from './names.ts';
import { allowsUpdate, mayFinish, reaches, type Grant } from './rights.ts';
import type { WorkloadProfile } from './workloads.ts';

/**
 * How well a workload matches a finalizer, strongest first. Only the strongest matches count, so a running dashboard
 * with permissions on a type cannot hide that the operator is stopped. A `name-only` match has no permissions.
 * A `possible` match could serve the type, but nothing links it to this finalizer.
 */
const MATCH_STRENGTHS = ['catalogue', 'controller', 'related', 'name-only', 'possible'] as const;

export interface Candidate {
  readonly workload: WorkloadProfile;
  readonly strength: (typeof MATCH_STRENGTHS)[number];
  readonly why: string;
  readonly mayFinish: boolean | undefined;
}

export function strongest<T extends Candidate>(candidates: readonly T[]): T[] {
  const best = MATCH_STRENGTHS.find((each) => candidates.some(({ strength }) => strength === each));
  return candidates.filter(({ strength }) => strength === best);
}

/** What one workload has in common with the finalizer. */
interface Links {
  /** Its names, and the last part of each image path. The first part is shared by all of a vendor's images. */
  readonly exact: readonly string[];
  readonly isHelper: boolean;
  readonly isCatalogued: boolean;
  readonly manager?: string;
  readonly word?: string;
  readonly role?: Grant;
  readonly lease?: Lease;
  /** Why it could be the controller if none of the other fields is set. */
  readonly weakReason?: string;
}

function linksOf(hints: Hints, workload: WorkloadProfile, grants: readonly Grant[], lease: Lease | undefined): Links {
  const { item, entry, words, namedManagers, isOwnGroup } = hints;
  const { names, images, commands, namespace, serviceAccount } = workload;
  const exact = [...names, ...images.map((image) => image.split('/').at(-1) ?? '')];
  // Ignore the name of the kind, because the controller of a kind Dashboard has "dashboard" in its name.
  const isHelper = soundsLikeHelper(workload.item.metadata.name.replaceAll(item.type.kind.toLowerCase(), ''));
  const able = grants.filter((grant) => allowsUpdate(grant, item));
  const server = hints.isAnonymous ? able.find(({ writes }) => writes.includes(item.type.group)) : undefined;
  const couldBeOwner = able.length > 0 && !isHelper && !entry?.owner.workloads.length;
  const isInMatchingNamespace =
    couldBeOwner &&
    exact.some(soundsLikeController) &&
    words.some((word) => mentions(namespace, word) || mentions(serviceAccount, word));
  const peer = couldBeOwner
    ? grants.flatMap(({ writes }) => writes).find((group) => words.some((word) => group.startsWith(`${word}.`)))
    : undefined;
  const kind = item.type.kind.toLowerCase();
  const isNamedForKind =
    couldBeOwner &&
    isCustomGroup(item.type.group) &&
    (hints.isAnonymous || isOwnGroup(item.type.group)) &&
    exact.some((name) => isControllerName(name, kind) || isControllerName(name, item.type.plural));
  return {
    exact,
    isHelper,
    isCatalogued: !isHelper && (entry?.owner.workloads.some((phrase) => isCalled(exact, phrase)) ?? false),
    manager: namedManagers.find((each) => [...exact, ...commands].some((own) => mentions(own, each))),
    word:
      words.find((each) => [...names, ...images, ...commands].some((own) => mentions(own, each))) ??
      (isNamedForKind ? kind : undefined),
    role: grants.find((grant) => reaches(grant, item) && grant.writes.some(isOwnGroup)),
    lease,
    weakReason: server
      ? `may write ${item.type.group} through ${server.role}`
      : isInMatchingNamespace
        ? 'has the permissions, and its namespace or service account is named like the finalizer'
        : peer && `has the permissions, and may write ${peer}`,
  };
}

export function consider(
  read: Reader,
  hints: Hints,
  workload: WorkloadProfile,
  grants: readonly Grant[],
  lease: Lease | undefined,
): Candidate | undefined {
  const links = linksOf(hints, workload, grants, lease);
  const { isCatalogued, manager, word, role, weakReason } = links;
  if (!isCatalogued && !manager && !word && !role && !lease && !weakReason) return undefined;
  // A workload that an operator created, such as a database, often has a similar name. It matches only with a role.
  if (isOperand(hints, workload, links) && !role) return undefined;
  if (isOtherController(hints, links)) return undefined;

  const { item, entry, isOwnGroup } = hints;
  const allowed = mayFinish(read, workload, item);
  const found = (strength: Candidate['strength'], why: string): Candidate => ({
    workload,
    strength,
    why,
    mayFinish: allowed,
  });
  const { watches } = workload;
  const watchesOthers = watches !== undefined && !covers(watches, item.metadata.namespace ?? '');
  if (watchesOthers && allowed === false) return undefined;
  if (isCatalogued && !servesDriver(hints, workload))
    return found('possible', `runs ${entry?.owner.name ?? ''}, but possibly for another CSI driver`);
  if (isCatalogued && allowed === false && role && servesOtherApi(hints, grants))
    return found(
      'possible',
      `is named like ${entry?.owner.name ?? ''}, but serves ${role.writes.find(isOwnGroup) ?? ''}`,
    );

  const why = isCatalogued
    ? `is ${entry?.owner.name ?? ''}, according to its name or image`
    : [
        role && `may write ${role.writes.find(isOwnGroup) ?? ''} through ${role.role}`,
        lease && `holds lease/${lease.metadata.name}`,
        manager
          ? `is named like the field manager "${manager}"`
          : word && `is named like the ${hints.words.includes(word) ? 'finalizer' : 'type'} ("${word}")`,
      ]
        .filter(Boolean)
        .join(', and ');
  if (!why) return found('possible', weakReason ?? '');
  const strength = isCatalogued ? 'catalogue' : strengthOf(hints, workload, grants, links, allowed);
  if (strength && watchesOthers && item.type.namespaced)
    return found('possible', `${why}, but watches only ${watches.join(', ')}`);
  return strength && found(strength, why);
}

function strengthOf(
  hints: Hints,
  workload: WorkloadProfile,
  grants: readonly Grant[],
  links: Links,
  allowed: boolean | undefined,
): Candidate['strength'] | undefined {
  const { item, entry, namedManagers, isOwnGroup } = hints;
  const { exact, isHelper, manager, word, role, lease } = links;
  const isKnownElsewhere = Boolean(entry?.owner.workloads.length);
  // Names can mislead, so a workload with the role and the permissions is always reported as possible.
  const doubt = role && allowed !== false && !isKnownElsewhere ? 'possible' : undefined;
  if (isOperand(hints, workload, links)) {
    const isOfThisKind = workload.item.metadata.ownerReferences?.some(({ kind }) => kind === item.type.kind);
    return isOfThisKind ? undefined : doubt;
  }
  if (allowed === false && !lease && servesOtherType(hints, grants, links)) return undefined;

  const isManager = namedManagers.some((each) => [...exact, ...workload.commands].includes(each));
  const isControllerLike = !isHelper && (isManager || exact.some(soundsLikeController));
  // Without the permissions, it needs other evidence to be more than a match by name.
  const knowsGroup = grants.some((grant) => grant.reads.some(isOwnGroup) && reaches(grant, item));
  if (isControllerLike && (manager || word || lease || (role && allowed !== false))) {
    const isPlain = exact.some((name) => isControllerName(name, word ?? ''));
    return allowed === false && !(manager || lease || knowsGroup || isPlain) ? 'name-only' : 'controller';
  }
  if (allowed === false && !(knowsGroup && (manager || word) && !isHelper)) return undefined;
  if (isKnownElsewhere && (isHelper || !(role || lease))) return undefined;
  if (isHelper && !lease) return soundsLikeController(workload.item.metadata.name) ? 'possible' : doubt;
  return role && (manager || word || lease) ? 'controller' : 'related';
}

const isControllerName = (name: string, word: string): boolean =>
  ['operator', 'controller'].some((job) => mentions(name, `${word}-${job}`));

/** These tools get permissions on other operators' types, to apply, generate or restore their objects. */
const GENERAL_TOOL = /^(crossplane|velero|(.*-)?kyverno(-.*)?)$/;

/** The components of a product often share one role, so each has permissions on the types of the others. */
function isOtherController({ entry }: Hints, { exact, isCatalogued, manager, word, lease }: Links): boolean {
  if (isCatalogued || manager || lease) return false;
  if (entry?.owner.workloads.length && KNOWN_WORKLOADS.some((phrase) => isCalled(exact, phrase))) return true;
  return !word && exact.some((name) => GENERAL_TOOL.test(name));
}

const servesOtherApi = ({ item }: Hints, grants: readonly Grant[]): boolean =>
  isCustomGroup(item.type.group) && !grants.some(({ reads }) => reads.includes(item.type.group));

/** Owned by one of the operator's own resources, with nothing to show that it is a controller itself. */
function isOperand({ isOwnGroup }: Hints, { item }: WorkloadProfile, links: Links): boolean {
  const { exact, isHelper, isCatalogued, role, lease } = links;
  const isOwned = item.metadata.ownerReferences?.some(({ apiVersion }) => isOwnGroup(groupOf(apiVersion))) ?? false;
  return isOwned && !isCatalogued && !lease && !(role && !isHelper && exact.some(soundsLikeController));
}

/** A vendor can have one operator for each type. This workload is named after another type, and may write that type. */
function servesOtherType({ item, isOwnGroup }: Hints, grants: readonly Grant[], { exact }: Links): boolean {
  const isNamedFor = (plural: string): boolean =>
    exact.some((name) =>
      [plural, plural.replace(/s$/, ''), plural.replace(/es$/, '')].some((each) => mentions(name, each)),
    );
  const others = grants
    .flatMap(({ rules }) => rules)
    .flatMap(({ apiGroups, resources = [] }) => (apiGroups?.some(isOwnGroup) ? resources : []))
    .filter((plural) => /^[a-z]+$/.test(plural) && !item.type.group.includes(plural.replace(/e?s$/, '')));
  return !isNamedFor(item.type.plural) && others.some(isNamedFor);
}

/** Every CSI driver runs the same sidecars, so its own name must show somewhere in the workload. */
function servesDriver({ finalizer, item }: Hints, { object }: WorkloadProfile): boolean {
  const provisioner = finalizer.startsWith('external-provisioner.') ? provisionerOf(item) : undefined;
  const driver = /^external-attacher\/(.+)/.exec(finalizer)?.[1] ?? provisioner;
  if (driver === undefined) return true;
  const text = JSON.stringify([object.metadata.name, fieldAt(object, 'spec', 'template')]).toLowerCase();
  return driver
    .toLowerCase()
    .split(/[.-]/)
    .slice(0, -1)
    .some(
      (word) =>
        !['csi', 'k8s', 'driver', 'storage', 'disk', 'file'].includes(word) && word.length > 2 && text.includes(word),
    );
}

/** A one-word phrase such as `rancher` must be at the end of the name, so that `rancher-monitoring` does not match. */
const isCalled = (names: readonly string[], phrase: string): boolean =>
  names.some((name) =>
    phrase.includes('-') ? mentions(name, phrase) : name === phrase || name.endsWith(`-${phrase}`),
  );
