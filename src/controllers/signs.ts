import { KNOWN_WORKLOADS } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { CRDS } from '../k8s/builtin-types.ts';
import type { Metadata } from '../k8s/objects.ts';
import { typeName } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { MANAGED_BY, type Hints } from './hints.ts';
import { installationsOf } from './installation.ts';
import { fitsLease, type HeldLease } from './leases.ts';
import {
  compact,
  isApplier,
  isCalled,
  isSameName,
  isToolkitManager,
  mentions,
  soundsLikeController,
  soundsLikeHelper,
  soundsLikeSideJob,
  specificWords,
} from './names.ts';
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
  /** One of its names has the field manager as a word. That is too little to identify it. */
  readonly mentionsManager: boolean;
  /** It holds a matching Lease right now. */
  readonly isLeader: boolean;
  /** The object's managed-by label names it. */
  readonly isLabelled: boolean;
  readonly lease?: HeldLease;
  /** A word of the finalizer or the type that is in its name. Without permissions on the type, that proves nothing. */
  readonly word?: string;
  /** All such words of the finalizer and its API group. */
  readonly words: readonly string[];
  /** Its whole name is that word, or that word and `operator` or `controller`. */
  readonly hasPlainName: boolean;
  /** Only its namespace, its service account or the path of its image has such a word. */
  readonly isNearby: boolean;
  readonly isHelper: boolean;
  readonly isSideJob: boolean;
  readonly soundsLikeController: boolean;
}

export const lastPartOf = (image: string): string => image.split('/').at(-1) ?? '';

/** A command that says nothing about the program, such as a shell or a start script. */
const isLauncher = (command: string): boolean =>
  /^(\w*sh|env|dotnet|ruby|perl|tini|dumb-init|.*\.sh|.*entrypoint.*)$/.test(command) || isToolkitManager(command);

/** Whether a field manager is the name of a workload. Either can have more words, as in `prod-helm-controller`. */
const isNameOf = (name: string, manager: string): boolean =>
  isSameName(name, manager) ||
  (soundsLikeHelper(name) === soundsLikeHelper(manager) &&
    ((/\w[-_.]\w/.test(manager) && mentions(name, manager)) || (name.includes('-') && manager.startsWith(`${name}-`))));

type ManagerSigns = Pick<Signs, 'manager' | 'isOwnName' | 'fitsManager'>;

function managerSigns(
  { managers }: Hints,
  { names, images, commands }: Names,
  leases: readonly HeldLease[],
): ManagerSigns {
  const [name = ''] = names;
  const leaseWriters = leases.flatMap(({ lease }) =>
    (lease.metadata.managedFields ?? []).map((each) => each.manager ?? ''),
  );
  const is = (manager: string, some: readonly string[]): boolean => some.some((each) => isSameName(each, manager));
  // One image can hold several programs. Then only the command says which of them runs.
  const runsAnother = (manager: string): boolean =>
    commands.length === images.length &&
    !commands.some(isLauncher) &&
    is(manager, images.map(lastPartOf)) &&
    !is(manager, commands);
  const own = managers.find((manager) => isNameOf(name, manager));
  const others = managers.filter((manager) => !runsAnother(manager));
  const manager =
    own ?? others.find((each) => is(each, [...names, ...images.map(lastPartOf), ...commands, ...leaseWriters]));
  const hasWordsOf = (each: string): boolean =>
    specificWords(each).every((word) => [...names, ...images, ...commands].some((own) => mentions(own, word)));
  return {
    manager,
    isOwnName: own !== undefined,
    fitsManager: managers.length === 0 || manager !== undefined || others.some(hasWordsOf),
  };
}

/** `hasControllerRole` is set if the subject's own service account has a controller's permissions on the type. */
export function signsOf(
  hints: Hints,
  subject: Names,
  leases: readonly HeldLease[],
  hasControllerRole: boolean = false,
): Signs {
  const { item, entry, words, ownsType } = hints;
  const { names, images, commands, namespace, serviceAccount } = subject;
  const [name = '', kind] = [names[0], item.type.kind.toLowerCase()];
  // The first part of an image's path is shared by all of a vendor's images.
  const all = [...names, ...images.map(lastPartOf), ...commands];
  const ofManager = managerSigns(hints, subject, leases);
  // Ignore the name of the kind, because the controller of a kind Dashboard has "dashboard" in its name.
  const job =
    ofManager.isOwnName || (hasControllerRole && soundsLikeHelper(serviceAccount)) ? '' : name.replaceAll(kind, '');
  const isSideJob = soundsLikeSideJob(job);
  const { workloads, siblings = [], leases: knownLeases = [] } = entry?.owner ?? {};
  const isSibling = siblings.some((phrase) => isCalled([name], phrase));
  const isOwner = (phrase: string): boolean => isCalled(all, phrase) && (!isSideJob || soundsLikeSideJob(phrase));
  const isCatalogued =
    !isSibling &&
    (workloads?.some(isOwner) === true || leases.some(({ lease }) => knownLeases.includes(lease.metadata.name)));
  const isHelper = !isCatalogued && soundsLikeHelper(job);
  // A helper often runs the same program as the controller.
  const manager = isHelper && (isSideJob || !hasControllerRole) ? undefined : ofManager.manager;
  const isTool =
    !manager &&
    CONVENTIONS.generalTools.some((each) => all.includes(each)) &&
    !words.some((word) => mentions(name, word));
  const isOtherOwner = workloads !== undefined && KNOWN_WORKLOADS.some((phrase) => isCalled(all, phrase));
  const kindWords = ownsType === 'no' ? [] : [kind, item.type.plural];
  const isPlain = (word: string): boolean =>
    name === word ||
    all.some((each) => ['operator', 'controller'].some((suffix) => mentions(each, `${word}-${suffix}`)));
  const shared = words.filter((word) => all.some((each) => mentions(each, word)));
  const fitting = leases.filter(({ lease }) => fitsLease(hints, lease.metadata.name));
  const live = fitting.find(({ lapsedFor }) => lapsedFor === undefined);
  const label = item.metadata.labels?.[MANAGED_BY];
  return {
    ...ofManager,
    manager,
    isCatalogued,
    isKnownAsOther: !isCatalogued && (isSibling || isTool || isOtherOwner),
    isLabelled:
      label !== undefined && !isSideJob && !names.some(isApplier) && all.some((each) => isSameName(each, label)),
    lease: live ?? fitting[0],
    isLeader: live !== undefined,
    mentionsManager: hints.setters.some((setter) => all.some((each) => mentions(each, setter))),
    words: shared,
    word: shared[0] ?? kindWords.find(isPlain) ?? (isSideJob ? undefined : ofManager.manager),
    hasPlainName: !isHelper && [...words, ...kindWords].some(isPlain),
    isNearby: words.some((word) => [namespace, serviceAccount, ...images].some((each) => mentions(each, word))),
    isHelper,
    isSideJob: isHelper && isSideJob,
    soundsLikeController: !isHelper && all.some(soundsLikeController),
  };
}

/** Everything that `signsOf` looks for in a name. */
export const phrasesOf = ({ item: { type, metadata }, entry, words, managers, setters }: Hints): string[] =>
  [
    words,
    managers,
    setters,
    entry?.owner.workloads ?? [],
    type.kind,
    type.plural,
    metadata.labels?.[MANAGED_BY] ?? [],
  ].flat();

/** A quick test that is true for every workload whose names could give a sign. Most workloads of a cluster fail it. */
export function nameFilter(hints: Hints): (subject: Names) => boolean {
  const { managers } = hints;
  const wanted = phrasesOf(hints).map(compact);
  return ({ names, images, commands }) => {
    const text = compact([...names, ...images, ...commands].join(''));
    return wanted.some((each) => text.includes(each)) || managers.some((each) => each.startsWith(names[0] ?? ''));
  };
}

const installationLabelsOf = (metadata: Metadata): string[] => installationsOf(metadata).map((each) => each.join('='));

/** Whether the same Helm release or bundle installed the workload and the CRD of the object. */
export function cameWithCrd(read: Reader, { item, ownsType }: Hints, workload: WorkloadProfile): boolean {
  const own = installationLabelsOf(workload.item.metadata);
  if (ownsType === 'no' || own.length === 0 || workload.names.some(isApplier)) return false;
  const crd = read.get({ type: CRDS, name: typeName(item.type) }, 'metadata');
  return (
    crd.ok && crd.value !== undefined && installationLabelsOf(crd.value.metadata).some((each) => own.includes(each))
  );
}
