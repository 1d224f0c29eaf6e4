import { isCustomGroup } from '../model/builtin-types.ts';
import { covers } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import { fieldAt } from '../model/objects.ts';
import { groupOf } from '../model/resource.ts';
import { OWNERS_WORKLOADS } from './catalogue.ts';
import type { Clues } from './clues.ts';
import type { Lease } from './leases.ts';
import { mentions, provisionerOf, soundsLikeController, soundsLikeHelper } from './names.ts';
import { allowsUpdate, mayFinish, reaches, type Grant } from './rights.ts';
import type { Workload } from './workloads.ts';

/**
 * How firmly a workload is tied to the finalizer, firmest first. Only the firmest tie present decides, so a
 * running dashboard with rights on a type cannot hide that the type's operator is stopped.
 * A `namesake` has no rights, and only a word in common. A `suspect` could serve the type, and nothing says whether
 * this finalizer is its own.
 */
export const TIES = ['catalogue', 'controller', 'associate', 'namesake', 'suspect'] as const;

export interface Candidate {
  readonly workload: Workload;
  readonly tie: (typeof TIES)[number];
  readonly why: string;
  readonly mayFinish: boolean | undefined;
}

/** What one workload has in common with the finalizer. */
interface Links {
  /** Its names, and the last part of its images: an image's organisation names a whole family of programs. */
  readonly exact: readonly string[];
  readonly isHelper: boolean;
  readonly isCatalogued: boolean;
  readonly manager?: string;
  readonly word?: string;
  readonly role?: Grant;
  readonly lease?: Lease;
  /** Why it could be the controller, with none of those. */
  readonly hunch?: string;
}

function linksOf(clues: Clues, workload: Workload, grants: readonly Grant[], lease: Lease | undefined): Links {
  const { item, entry, words, namedManagers, isOwnGroup } = clues;
  const { names, images, commands, namespace, serviceAccount } = workload;
  const exact = [...names, ...images.map((image) => image.split('/').at(-1) ?? '')];
  // The controller of Dashboards may well be called so.
  const isHelper = soundsLikeHelper(workload.item.metadata.name.replaceAll(item.type.kind.toLowerCase(), ''));
  const able = grants.filter((grant) => allowsUpdate(grant, item));
  const server = clues.isAnonymous ? able.find(({ writes }) => writes.includes(item.type.group)) : undefined;
  const couldBeOwner = able.length > 0 && !isHelper && !entry?.owner.workloads.length;
  const isAtHome =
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
    (clues.isAnonymous || isOwnGroup(item.type.group)) &&
    exact.some((name) => isRunnerOf(name, kind) || isRunnerOf(name, item.type.plural));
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
    hunch: server
      ? `may write ${item.type.group} through ${server.role}`
      : isAtHome
        ? 'has the rights, and a namespace or account named like the finalizer'
        : peer && `has the rights, and may write ${peer}`,
  };
}

export function consider(
  look: Look,
  clues: Clues,
  workload: Workload,
  grants: readonly Grant[],
  lease: Lease | undefined,
): Candidate | undefined {
  const links = linksOf(clues, workload, grants, lease);
  const { isCatalogued, manager, word, role, hunch } = links;
  if (!isCatalogued && !manager && !word && !role && !lease && !hunch) return undefined;
  // Without a role, what an operator runs for a resource, such as a database, only shares the operator's name.
  if (isOperand(clues, workload, links) && !role) return undefined;
  if (hasAnotherJob(clues, links)) return undefined;

  const { item, entry, isOwnGroup } = clues;
  const allowed = mayFinish(look, workload, item);
  const found = (tie: Candidate['tie'], why: string): Candidate => ({ workload, tie, why, mayFinish: allowed });
  const { watches } = workload;
  const looksAway = watches !== undefined && !covers(watches, item.metadata.namespace ?? '');
  if (looksAway && allowed === false) return undefined;
  if (isCatalogued && !servesDriver(clues, workload))
    return found('suspect', `runs ${entry?.owner.name ?? ''}, though perhaps for another driver`);
  if (isCatalogued && allowed === false && role && servesOtherApi(clues, grants))
    return found(
      'suspect',
      `is named like ${entry?.owner.name ?? ''}, but serves ${role.writes.find(isOwnGroup) ?? ''}`,
    );

  const why = isCatalogued
    ? `is ${entry?.owner.name ?? ''}, by its name or image`
    : [
        role && `may write ${role.writes.find(isOwnGroup) ?? ''} through ${role.role}`,
        lease && `holds lease/${lease.metadata.name}`,
        manager
          ? `is named like the field manager "${manager}"`
          : word && `is named like the ${clues.words.includes(word) ? 'finalizer' : 'type'} ("${word}")`,
      ]
        .filter(Boolean)
        .join(', and ');
  if (!why) return found('suspect', hunch ?? '');
  const tie = isCatalogued ? 'catalogue' : tieOf(clues, workload, grants, links, allowed);
  if (tie && looksAway && item.type.namespaced)
    return found('suspect', `${why}, but watches only ${watches.join(', ')}`);
  return tie && found(tie, why);
}

function tieOf(
  clues: Clues,
  workload: Workload,
  grants: readonly Grant[],
  links: Links,
  allowed: boolean | undefined,
): Candidate['tie'] | undefined {
  const { item, entry, namedManagers, isOwnGroup } = clues;
  const { exact, isHelper, manager, word, role, lease } = links;
  const isKnownElsewhere = Boolean(entry?.owner.workloads.length);
  // A name can mislead, so one with the role and the rights is never passed over in silence.
  const doubt = role && allowed !== false && !isKnownElsewhere ? 'suspect' : undefined;
  if (isOperand(clues, workload, links)) {
    const isOfThisKind = workload.item.metadata.ownerReferences?.some(({ kind }) => kind === item.type.kind);
    return isOfThisKind ? undefined : doubt;
  }
  if (allowed === false && !lease && servesSibling(clues, grants, links)) return undefined;

  const isManager = namedManagers.some((each) => [...exact, ...workload.commands].includes(each));
  const isControllerLike = !isHelper && (isManager || exact.some(soundsLikeController));
  // Without the rights, only a trace of once having had them sets it apart from a namesake.
  const knowsGroup = grants.some((grant) => grant.reads.some(isOwnGroup) && reaches(grant, item));
  if (isControllerLike && (manager || word || lease || (role && allowed !== false))) {
    const isPlain = exact.some((name) => isRunnerOf(name, word ?? ''));
    return allowed === false && !(manager || lease || knowsGroup || isPlain) ? 'namesake' : 'controller';
  }
  if (allowed === false && !(knowsGroup && (manager || word) && !isHelper)) return undefined;
  if (isKnownElsewhere && (isHelper || !(role || lease))) return undefined;
  if (isHelper && !lease) return soundsLikeController(workload.item.metadata.name) ? 'suspect' : doubt;
  return role && (manager || word || lease) ? 'controller' : 'associate';
}

const isRunnerOf = (name: string, word: string): boolean =>
  ['operator', 'controller'].some((job) => mentions(name, `${word}-${job}`));

/** Tools that are given rights on other operators' types, to apply, generate or restore their objects. */
const GENERALIST = /^(crossplane|velero|(.*-)?kyverno(-.*)?)$/;

/** The parts of a product often share one role, and with it the rights on each other's types. */
function hasAnotherJob({ entry }: Clues, { exact, isCatalogued, manager, word, lease }: Links): boolean {
  if (isCatalogued || manager || lease) return false;
  if (entry?.owner.workloads.length && OWNERS_WORKLOADS.some((phrase) => isCalled(exact, phrase))) return true;
  return !word && exact.some((name) => GENERALIST.test(name));
}

const servesOtherApi = ({ item }: Clues, grants: readonly Grant[]): boolean =>
  isCustomGroup(item.type.group) && !grants.some(({ reads }) => reads.includes(item.type.group));

/** Owned by one of the operator's own resources, with nothing to show that it is a controller itself. */
function isOperand({ isOwnGroup }: Clues, { item }: Workload, links: Links): boolean {
  const { exact, isHelper, isCatalogued, role, lease } = links;
  const isOwned = item.metadata.ownerReferences?.some(({ apiVersion }) => isOwnGroup(groupOf(apiVersion))) ?? false;
  return isOwned && !isCatalogued && !lease && !(role && !isHelper && exact.some(soundsLikeController));
}

/** A vendor may ship one operator for each type. One that is named for another type, and may write that, is not ours. */
function servesSibling({ item, isOwnGroup }: Clues, grants: readonly Grant[], { exact }: Links): boolean {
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
function servesDriver({ finalizer, item }: Clues, { object }: Workload): boolean {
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

/** A one-word phrase such as `rancher` must end the name: `rancher-monitoring` is something else. */
const isCalled = (names: readonly string[], phrase: string): boolean =>
  names.some((name) =>
    phrase.includes('-') ? mentions(name, phrase) : name === phrase || name.endsWith(`-${phrase}`),
  );
