import type { V1Pod } from '@kubernetes/client-node';
import { isCustomGroup, PODS } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, isMarked, type Stored } from '../model/objects.ts';
import type { Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import type { Entry } from './catalogue/entry.ts';
import { heldLeases, holderOf, type Lease } from './leases.ts';
import {
  domainMatchesGroup,
  domainOf,
  isApplier,
  isToolkitManager,
  mentions,
  provisionerOf,
  soundsLikeController,
  soundsLikeHelper,
  tellingWords,
} from './names.ts';
import { allGrants, allowsUpdate, isHeldBy, mayFinish, reaches, type Grant } from './rights.ts';
import { allWorkloads, workloadOf, type Workload } from './workloads.ts';

/** A finalizer on objects of one type in one namespace, of which `item` is one. */
export interface Question {
  readonly finalizer: string;
  readonly item: Item;
  readonly managers: readonly string[];
  readonly entry?: Entry;
}

/**
 * How firmly a workload is tied to the finalizer, firmest first. Only the firmest tie present decides, so a
 * running dashboard with rights on a type cannot hide that the type's operator is stopped.
 * A `suspect` serves the type, and nothing says whether this finalizer is its own.
 */
export const TIES = ['catalogue', 'controller', 'associate', 'suspect'] as const;

export interface Candidate {
  readonly workload: Workload;
  readonly tie: (typeof TIES)[number];
  readonly why: string;
  readonly mayFinish: boolean | undefined;
}

export interface Search {
  readonly candidates: readonly Candidate[];
  /** Users and groups with rights that a controller of this finalizer would have. */
  readonly outsiders: readonly Grant[];
  /** Leases that fit the finalizer, held by no workload that we can see. */
  readonly strayLeases: readonly Lease[];
  readonly complete: boolean;
}

/** What a question tells about its controller. */
interface Clues extends Question {
  readonly domain?: string;
  readonly words: readonly string[];
  readonly namedManagers: readonly string[];
  readonly isOwnGroup: (group: string) => boolean;
  /** Whether the finalizer might belong to whoever serves the type, although its domain is another. */
  readonly isAnonymous: boolean;
}

function cluesOf(question: Question): Clues {
  const { finalizer, item, managers, entry } = question;
  const domain = domainOf(finalizer);
  const namedManagers = managers.filter((manager) => !isApplier(manager) && !isToolkitManager(manager));
  // A toolkit's finalizer belongs to whoever serves the type, and so does one set by the writer of its status.
  const ofToolkit = entry?.owner.workloads.length === 0;
  const setsStatus = (item.metadata.managedFields ?? []).some(
    ({ manager = '', subresource }) => subresource === 'status' && namedManagers.includes(manager),
  );
  return {
    ...question,
    domain,
    namedManagers,
    words: ofToolkit && isCustomGroup(item.type.group) ? tellingWords(item.type.group) : tellingWords(finalizer),
    isOwnGroup: (group) =>
      ofToolkit && isCustomGroup(item.type.group)
        ? group === item.type.group
        : domainMatchesGroup(domain, group) || (setsStatus && group === item.type.group),
    isAnonymous: !entry && namedManagers.length === 0 && (domain === undefined || managers.some(isToolkitManager)),
  };
}

export function search(look: Look, question: Question): Search {
  const clues = cluesOf(question);
  const [{ workloads, complete: allSeen }, { grants, complete: allRead }, leases] = look.all(
    () => allWorkloads(look),
    () => allGrants(look),
    () => heldLeases(look),
  );
  const { item, isOwnGroup } = clues;
  const serving = grants.filter(
    (grant) =>
      reaches(grant, item) &&
      grant.writes.some((group) => isOwnGroup(group) || (clues.isAnonymous && group === item.type.group)),
  );
  // Broad rights nominate nobody, but a pod that has them may still be tied by its name. Kubernetes' own run no pod.
  const able = grants.filter((grant) => !grant.role.includes('/system:') && allowsUpdate(grant, item));
  const loose = loosePods(
    look,
    [...serving, ...able].filter((grant) => !workloads.some((workload) => isHeldBy(grant, workload))),
  );
  const fitting = (leases ?? []).filter(({ metadata }) => fitsLease(clues, metadata.name));
  const leaders = new Map(fitting.map((lease) => [lease, holderOf(lease, workloads)]));
  const byNamespace = look.once('grants by namespace', () =>
    Map.groupBy(grants, ({ holder }) => (holder.kind === 'ServiceAccount' ? holder.namespace : '')),
  );

  const candidates = look.each([...workloads, ...loose.workloads], (workload) => {
    const own = (byNamespace.get(workload.namespace) ?? []).filter((grant) => isHeldBy(grant, workload));
    return consider(
      look,
      clues,
      workload,
      own,
      fitting.find((lease) => leaders.get(lease) === workload),
    );
  });
  return {
    candidates: candidates.filter((candidate) => candidate !== undefined),
    outsiders: serving.filter(({ holder }) => holder.kind !== 'ServiceAccount'),
    strayLeases: fitting.filter((lease) => leaders.get(lease) === undefined),
    complete: allSeen && allRead && leases !== undefined && loose.complete,
  };
}

const fitsLease = ({ entry, words, namedManagers, isOwnGroup }: Clues, name: string): boolean =>
  entry?.owner.leases?.includes(name) === true ||
  (name.includes('.') && isOwnGroup(name)) ||
  [...words, ...namedManagers].some((word) => mentions(name, word) && !name.startsWith('kube-'));

/** Pods that use a service account which no Deployment, StatefulSet or DaemonSet does: bare, or run by something else. */
function loosePods(look: Look, grants: readonly Grant[]): { workloads: Workload[]; complete: boolean } {
  const facts = look.each(grants, ({ holder }) => {
    if (holder.kind !== 'ServiceAccount' || holder.name === undefined) return undefined;
    return look.list<Stored<V1Pod>>(PODS, {
      namespace: holder.namespace,
      fields: `spec.serviceAccountName=${holder.name}`,
    });
  });
  const pods = facts
    .flatMap((fact) => (fact?.ok ? fact.value : []))
    .filter((pod) => !isMarked(pod) && !['Succeeded', 'Failed'].includes(pod.status?.phase ?? ''));
  return {
    workloads: uniqueBy(pods, ({ metadata }) => metadata.uid).map((pod) => workloadOf(PODS, pod, pod.spec)),
    complete: facts.every((fact) => fact?.ok !== false),
  };
}

function consider(
  look: Look,
  clues: Clues,
  workload: Workload,
  grants: readonly Grant[],
  lease: Lease | undefined,
): Candidate | undefined {
  const { item, entry, words, namedManagers, isOwnGroup } = clues;
  const { name, ownerReferences } = workload.item.metadata;
  // An image's organisation names a whole family of programs, so only its last part can say "this one".
  const exact = [...workload.names, ...workload.images.map((image) => image.split('/').at(-1) ?? '')];
  const helper = soundsLikeHelper(name);
  const catalogued = !helper && entry?.owner.workloads.some((phrase) => isCalled(exact, phrase));
  const manager = namedManagers.find((each) => [...exact, ...workload.commands].some((own) => mentions(own, each)));
  const word = words.find((each) => [...workload.names, ...workload.images].some((own) => mentions(own, each)));
  const role = grants.find((grant) => reaches(grant, item) && grant.writes.some(isOwnGroup));
  const suspect = clues.isAnonymous
    ? grants.find((grant) => grant.writes.includes(item.type.group) && allowsUpdate(grant, item))
    : undefined;
  if (!catalogued && !manager && !word && !role && !lease && !suspect) return undefined;

  // What an operator runs for a resource, such as a database, shares the operator's name and is not it.
  const operand = ownerReferences?.some(({ apiVersion }) => isOwnGroup(apiVersion.split('/')[0] ?? ''));
  if (operand && !catalogued && !lease && !(role && !helper && exact.some(soundsLikeController))) return undefined;
  const allowed = mayFinish(look, workload, item);
  if (allowed === false && workload.watches && !workload.watches.includes(item.metadata.namespace ?? ''))
    return undefined;
  const found = (tie: Candidate['tie'], why: string): Candidate => ({ workload, tie, why, mayFinish: allowed });
  if (catalogued && !servesDriver(clues, workload))
    return found('suspect', `runs ${entry?.owner.name ?? ''}, though perhaps for another driver`);
  if (catalogued) return found('catalogue', `is ${entry?.owner.name ?? ''}, by its name or image`);

  const isManager = namedManagers.some((each) => [...exact, ...workload.commands].includes(each));
  const controllerLike = !helper && (isManager || exact.some(soundsLikeController));
  const why = [
    role && `may write ${role.writes.find(isOwnGroup) ?? ''} through ${role.role}`,
    lease && `holds lease/${lease.metadata.name}`,
    manager ? `is named like the field manager "${manager}"` : word && `is named like the finalizer ("${word}")`,
  ]
    .filter(Boolean)
    .join(', and ');
  if (!why) return found('suspect', `may write ${item.type.group} through ${suspect?.role ?? ''}`);
  if (controllerLike && (manager || word || lease || (role && allowed !== false))) return found('controller', why);
  // Without the rights, only a trace of once having had them sets it apart from a namesake.
  const knowsGroup = grants.some((grant) => grant.reads.some(isOwnGroup) && reaches(grant, item));
  if (allowed === false && !(knowsGroup && (manager || word) && !helper)) return undefined;
  if (entry?.owner.workloads.length && (helper || !(role || lease))) return undefined;
  if (helper && !lease) return soundsLikeController(name) ? found('suspect', why) : undefined;
  return found(role && (manager || word || lease) ? 'controller' : 'associate', why);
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
