import { KNOWN_WORKLOADS } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { CRDS } from '../k8s/builtin-types.ts';
import type { Metadata } from '../k8s/objects.ts';
import { typeName } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { matchesPattern } from '../text/words.ts';
import { MANAGED_BY, type Hints } from './hints.ts';
import { fitsLease, type HeldLease } from './leases.ts';
import { isCalled, isSameName, mentions, soundsLikeController, soundsLikeHelper, specificWords } from './names.ts';
import type { WorkloadProfile } from './workloads.ts';

/** The names of a workload, or the one name that a deleted workload has left behind. Its own name comes first. */
export type Names = Pick<WorkloadProfile, 'names' | 'images' | 'commands' | 'namespace' | 'serviceAccount'>;

/** What the names and the Leases of a workload have in common with the finalizer. */
export interface Signs {
  /** The catalogue names it as the owner. */
  readonly isCatalogued: boolean;
  /** The catalogue knows it as something else. */
  readonly isKnownAsOther: boolean;
  /** The field manager that is its name, its command, its image or the writer of its Lease. */
  readonly manager?: string;
  /** Whether that field manager is the name of the workload itself, and not only of a program that others also run. */
  readonly isOwnName: boolean;
  /** The field manager is unknown, or has no word that the workload lacks. */
  readonly fitsManager: boolean;
  /** The object's managed-by label names it. */
  readonly isLabelled: boolean;
  readonly lease?: HeldLease;
  /** A word of the finalizer or the type that is in its name. Without permissions on the type, that proves nothing. */
  readonly word?: string;
  /** Its whole name is that word, or that word and `operator` or `controller`. */
  readonly hasPlainName: boolean;
  /** Only its namespace, its service account or the path of its image has such a word. */
  readonly isNearby: boolean;
  readonly isHelper: boolean;
  readonly soundsLikeController: boolean;
}

export const lastPartOf = (image: string): string => image.split('/').at(-1) ?? '';

export function signsOf(hints: Hints, subject: Names, leases: readonly HeldLease[]): Signs {
  const { item, entry, managers, words, ownsType } = hints;
  const { names, images, commands, namespace, serviceAccount } = subject;
  const [name = '', kind] = [names[0], item.type.kind.toLowerCase()];
  // The first part of an image's path is shared by all of a vendor's images.
  const programs = [...images.map(lastPartOf), ...commands];
  const all = [...names, ...programs];
  const isNameOf = (manager: string): boolean =>
    isSameName(name, manager) ||
    (/\w[-_.]\w/.test(manager) && mentions(name, manager) && soundsLikeHelper(name) === soundsLikeHelper(manager));
  // Ignore the name of the kind, because the controller of a kind Dashboard has "dashboard" in its name.
  const isHelper = soundsLikeHelper(name.replaceAll(kind, '')) && !managers.some(isNameOf);
  const leaseWriters = leases.flatMap(({ lease }) =>
    (lease.metadata.managedFields ?? []).map((each) => each.manager ?? ''),
  );
  // A helper often runs the same program as the controller.
  const isProgramOf = (manager: string): boolean =>
    (!isHelper || soundsLikeHelper(manager)) && [...all, ...leaseWriters].some((each) => isSameName(each, manager));
  const hasWordsOf = (manager: string): boolean =>
    specificWords(manager).every((word) => [...names, ...images, ...commands].some((each) => mentions(each, word))) ||
    all.some((each) => each.includes('-') && manager.startsWith(`${each}-`));
  const kindWords = ownsType === 'no' ? [] : [kind, item.type.plural];
  const isPlain = (word: string): boolean =>
    all.some((each) => ['operator', 'controller'].some((job) => mentions(each, `${word}-${job}`)));
  const isOwner = (phrase: string): boolean => isCalled(all, phrase) && (!isHelper || soundsLikeHelper(phrase));
  const { workloads, siblings = [], leases: knownLeases = [] } = entry?.owner ?? {};
  const isSibling = siblings.some((phrase) => isCalled([name], phrase));
  const isCatalogued =
    !isSibling &&
    ((workloads?.some(isOwner) ?? false) || leases.some(({ lease }) => knownLeases.includes(lease.metadata.name)));
  const manager = managers.find((each) => isNameOf(each) || isProgramOf(each));
  const isTool = manager === undefined && CONVENTIONS.generalTools.some((each) => all.includes(each));
  const label = item.metadata.labels?.[MANAGED_BY];
  return {
    isCatalogued,
    isKnownAsOther:
      !isCatalogued &&
      (isSibling ||
        (isTool && !words.some((word) => mentions(name, word))) ||
        (workloads !== undefined && KNOWN_WORKLOADS.some((phrase) => isCalled(all, phrase)))),
    manager,
    isOwnName: managers.some(isNameOf),
    fitsManager: managers.length === 0 || manager !== undefined || managers.some(hasWordsOf),
    isLabelled: label !== undefined && !isHelper && all.some((each) => isSameName(each, label)),
    lease: leases.find(({ lease }) => fitsLease(hints, lease.metadata.name)),
    word: words.find((word) => all.some((each) => mentions(each, word))) ?? kindWords.find(isPlain),
    hasPlainName: [...words, ...kindWords].some((word) => isPlain(word) || name === word),
    isNearby: words.some((word) => [namespace, serviceAccount, ...images].some((each) => mentions(each, word))),
    isHelper,
    soundsLikeController: !isHelper && all.some(soundsLikeController),
  };
}

function installationsOf({ labels, annotations }: Metadata): string[] {
  return Object.entries({ ...labels, ...annotations })
    .filter(([key]) => CONVENTIONS.installationKeys.some((pattern) => matchesPattern(pattern, key)))
    .map(([key, value]) => `${key}=${value}`);
}

/** Whether the same Helm release or bundle installed the workload and the CRD of the object. */
export function cameWithCrd(read: Reader, { item, ownsType }: Hints, workload: WorkloadProfile): boolean {
  const own = installationsOf(workload.item.metadata);
  if (ownsType === 'no' || own.length === 0) return false;
  const crd = read.get({ type: CRDS, name: typeName(item.type) }, 'metadata');
  return crd.ok && crd.value !== undefined && installationsOf(crd.value.metadata).some((each) => own.includes(each));
}
