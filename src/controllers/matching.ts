// Decides whether one workload is the controller of a finalizer. docs/controllers.md states these rules in ten lines.
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { covers } from '../k8s/labels.ts';
import { fieldAt } from '../k8s/objects.ts';
import { containersOf, templateOf } from '../k8s/pods.ts';
import { groupOf } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { accessOf, isAtLeast, type Access } from './access.ts';
import type { Hints } from './hints.ts';
import type { HeldLease } from './leases.ts';
import { isCalled } from './names.ts';
import { mayFinish, type Grant } from './rights.ts';
import { cameWithCrd, lastPartOf, signsOf, type Signs } from './signs.ts';
import type { WorkloadProfile } from './workloads.ts';

export interface Evidence {
  readonly signs: Signs;
  readonly access: Access;
  readonly cameWithCrd?: boolean;
  /** Whether it may remove the finalizer. Undefined if that could not be checked. */
  readonly mayFinish: boolean | undefined;
}

export interface Candidate extends Evidence {
  readonly workload: WorkloadProfile;
  /** It needs one of these verbs to remove the finalizer. */
  readonly verbs: readonly string[];
  /** Why it is only a candidate. Undefined if it is identified as the controller. */
  readonly doubt?: string;
}

/** `true` identifies the workload, `false` rules it out, and a text makes it a candidate with that doubt. */
type Conclusion = boolean | string;

const NO_LINK = 'That is not enough to identify it as the controller';
const OTHER_APIS = 'Its roles show that it is the controller of other types';

/** Whether anything besides its permissions links a workload to the finalizer. */
export const isLinked = ({ signs, cameWithCrd }: Omit<Evidence, 'mayFinish'>): boolean =>
  Boolean(signs.word ?? signs.lease) || signs.isLabelled || cameWithCrd === true;

export const isNamed = ({ signs }: Pick<Evidence, 'signs'>): boolean =>
  signs.isCatalogued || signs.manager !== undefined;

export function consider(
  read: Reader,
  hints: Hints,
  workload: WorkloadProfile,
  grants: readonly Grant[],
  leases: readonly HeldLease[],
): Candidate | undefined {
  const access = accessOf(hints, grants);
  const signs = signsOf(hints, workload, leases, access.level === 'controller');
  if (signs.isKnownAsOther) return undefined;
  const facts = { signs, access, cameWithCrd: access.level !== 'none' && cameWithCrd(read, hints, workload) };
  const isWorthAsking =
    isNamed(facts) ||
    signs.mentionsManager ||
    isLinked(facts) ||
    isAtLeast(access.level, 'user') ||
    (access.level === 'wildcard' && signs.isNearby) ||
    (hints.ownsType === 'yes' && access.namesStatus) ||
    isMadeForType(hints, access, leases);
  if (!isWorthAsking) return undefined;

  const verbs = verbsOf(hints, workload);
  const evidence = { ...facts, mayFinish: mayFinish(read, workload, hints.item, verbs) };
  // If the permission could not be checked, the workload counts whenever it would count with either answer.
  const answers = [
    evidence.mayFinish !== false && withPermission(hints, evidence),
    evidence.mayFinish !== true && withoutPermission(hints, evidence),
  ];
  const own = answers.includes(true) || (answers.find(Boolean) ?? (cannotBeRuledOut(hints, evidence) && NO_LINK));
  const conclusion = own && (limitOf(hints, workload, evidence) ?? own);
  return conclusion ? { ...evidence, workload, verbs, doubt: conclusion === true ? undefined : conclusion } : undefined;
}

/** A workload that may update the object stays a candidate if its Lease or the field manager points to it. */
function cannotBeRuledOut({ entry }: Hints, { signs, mayFinish }: Evidence): boolean {
  return mayFinish !== false && (signs.isLeader || (signs.mentionsManager && !entry?.owner.workloads));
}

function withPermission(hints: Hints, evidence: Evidence): Conclusion {
  const { signs, access } = evidence;
  const { level } = access;
  const isLikely =
    isLinked(evidence) && (signs.soundsLikeController || signs.hasPlainName || signs.lease !== undefined);
  if (signs.isCatalogued) return true;
  if (hints.entry?.owner.workloads) {
    const isNamesake = isLikely && signs.word !== undefined && isAtLeast(level, 'writer');
    if (signs.isHelper || !(signs.manager || isNamesake || level === 'controller')) return false;
    const isRenamed = (isNamesake && signs.hasPlainName && signs.fitsManager) || (signs.manager && isLinked(evidence));
    return Boolean(isRenamed) || `It is not named like ${hints.entry.owner.name}`;
  }
  if (signs.manager) return true;

  const otherManager = !signs.fitsManager && `It is not named like the field manager "${hints.managers[0] ?? ''}"`;
  if (!isAtLeast(level, 'user')) {
    if (signs.isSideJob || (otherManager && (access.controlsOtherApi || !isLinked(evidence)))) return false;
    // The label names the creator of an object. A finalizer from a manifest or a command is not the creator's.
    if (signs.isLabelled && !signs.word && !signs.lease)
      return hints.isAnonymous && 'It may only have created the object';
    if (isLikely && !signs.isHelper)
      return otherManager || signs.hasPlainName || !access.controlsOtherApi || OTHER_APIS;
    return NO_LINK;
  }
  if (
    level === 'user' &&
    access.lacksStatus &&
    !(signs.word ?? signs.lease) &&
    !signs.isNearby &&
    !evidence.cameWithCrd
  )
    return false;
  if (signs.isHelper) return 'It is named like a helper of the controller, such as its webhook';
  if (level === 'user' && !(isLikely && (signs.word ?? signs.lease))) return 'It may only be a user of the type';
  const isOfType = access.group === undefined;
  if (otherManager && !(level === 'controller' && !hints.isStandardApi)) return otherManager;
  if (isLinked(evidence) || signs.isNearby) return true;
  const servesMany =
    hints.isStandardApi || hints.ownsType === 'maybe' || (level === 'writer' && access.controlsOtherApi);
  return !(isOfType && servesMany) || NO_LINK;
}

/** A controller can lose a permission. But most workloads without the permission simply serve something else. */
function withoutPermission(hints: Hints, evidence: Evidence): Conclusion {
  const { signs, access } = evidence;
  const { group } = hints.item.type;
  const knowsType =
    access.watches ||
    access.writes.some((each) => (hints.ownsType === 'yes' ? each === group : hints.isOwnGroup(each)));
  const servesOtherApi = access.writes.length > 0 && !knowsType;
  if (signs.isSideJob) return false;
  if (isNamed(evidence)) return !(servesOtherApi && hints.ownsType === 'yes') || OTHER_APIS;
  if (hints.entry?.owner.workloads || !signs.fitsManager) return false;
  if (signs.isLabelled && (hints.ownsType === 'yes' || hints.isAnonymous))
    return access.watches || 'It may only have created the object';
  if (hints.ownsType === 'yes' && !hints.isStandardApi && access.namesStatus && access.watches) return true;
  // A name like the kind, such as bucket-operator, could belong to any project.
  const hasWord = signs.word !== undefined && (access.watches || hints.words.includes(signs.word));
  if (servesOtherApi || (access.controlsOtherApi && !signs.hasPlainName) || !(hasWord || signs.lease)) return false;
  if (hasWord && signs.hasPlainName && signs.soundsLikeController) return true;
  const servesOtherTypes = access.writes.length > 0 && !access.watches && !access.group;
  if (servesOtherTypes) return false;
  if (signs.lease && (access.watches || access.group)) return true;
  return (
    (signs.soundsLikeController || signs.lease !== undefined || (signs.isHelper && access.watches)) &&
    'Only its name links it to this finalizer'
  );
}

/**
 * On another project's type, a toolkit's field manager leaves only a role on that type to go by. Many workloads may write
 * Secrets, so if the finalizer has a name of its own, the role must be for this type alone. A toolkit that has its own
 * coordination, as kopf does, holds no Lease.
 */
function isMadeForType(
  { isAnonymous, ownsType, entry, words }: Hints,
  access: Access,
  leases: readonly HeldLease[],
): boolean {
  const isOfToolkit = entry?.owner.writes !== undefined;
  if (!isAnonymous || ownsType !== 'no' || !access.namesType) return false;
  if (words.length > 0 && !isOfToolkit) return access.writesOnlyType;
  return access.writes.length === 0 || (isOfToolkit && leases.length === 0);
}

/** Why a workload that would otherwise match does not serve this object. */
function limitOf(hints: Hints, workload: WorkloadProfile, evidence: Evidence): Conclusion | undefined {
  const { item, instance, isOwnGroup } = hints;
  const { signs, access } = evidence;
  const { watches } = workload;
  if (watches && item.type.namespaced && !covers(watches, item.metadata.namespace ?? ''))
    return evidence.mayFinish !== false && `It watches only ${watches.join(', ')}`;
  if (instance && !servesInstance(workload, signs, instance)) return `Nothing shows that it serves ${instance}`;
  // A workload that an operator created, such as a database, often has a similar name and even the same role.
  const owner = workload.item.metadata.ownerReferences?.find(({ apiVersion }) => isOwnGroup(groupOf(apiVersion)));
  const hasRole = isAtLeast(access.level, 'user');
  if (!owner || signs.isCatalogued || signs.isOwnName || signs.lease || (hasRole && signs.soundsLikeController))
    return undefined;
  return (
    (hasRole || (signs.manager !== undefined && evidence.mayFinish !== false)) &&
    owner.kind !== item.type.kind &&
    `It belongs to a ${owner.kind}`
  );
}

/** Every CSI driver runs the same sidecars, so its own name must show in the workload or in its Lease. */
function servesInstance({ object }: WorkloadProfile, { lease }: Signs, instance: string): boolean {
  const names = [object.metadata.name, lease?.lease.metadata.name, fieldAt(object, 'spec', 'template')];
  const text = JSON.stringify(names).toLowerCase();
  const words = instance.toLowerCase().split(/[.-]/).slice(0, -1);
  return words.some((word) => !CONVENTIONS.driverWords.includes(word) && word.length > 2 && text.includes(word));
}

/** The catalogue can say that a controller needs one verb, from some version of its image on. */
function verbsOf({ entry }: Hints, { object }: WorkloadProfile): string[] {
  const { name, sinceVersion = '0' } = entry?.verb ?? {};
  const isOlder = containersOf(templateOf(object)).some(({ image = '' }) => {
    const [, program = '', version] = /^([^:]+):v?(\d+\.\d+\.\d+)/.exec(lastPartOf(image)) ?? [];
    const isOwner = entry?.owner.workloads?.some((phrase) => isCalled([program], phrase));
    return isOwner && version !== undefined && version.localeCompare(sinceVersion, 'en', { numeric: true }) < 0;
  });
  return name && !isOlder ? [name] : ['update', 'patch'];
}
