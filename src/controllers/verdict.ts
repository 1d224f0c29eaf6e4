import type { Verdict } from '../findings/finding.ts';
import { LEASES } from '../k8s/builtin-types.ts';
import { lapsesAt } from '../k8s/leases.ts';
import { isTerminating } from '../k8s/objects.ts';
import { label, typeName, type Item } from '../k8s/resource.ts';
import { eventsSinceDeletion } from '../snapshot/events.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import { couldNotRead } from '../snapshot/query.ts';
import { Reader } from '../snapshot/reader.ts';
import { capital, duration, listOf } from '../text/words.ts';
import { search, type Search } from './candidates.ts';
import { reasonToRunExternally, recentActivity } from './external-activity.ts';
import type { Question } from './hints.ts';
import { strongest, type Candidate } from './matching.ts';
import { domainOf, isApplier, provisionerOf } from './names.ts';
import { healthOf, type Health } from './workloads.ts';

interface Examined extends Candidate {
  readonly health: Health;
}

export interface Judgement {
  readonly verdict: Verdict;
  readonly evidence: readonly string[];
  /** The workload that a verdict of working or stopped is about. */
  readonly controller?: Examined;
  /** Set if several stopped workloads match equally well. None of them is then scaled up. */
  readonly isAmbiguous?: boolean;
  /** Set if a failed read may hide the controller. */
  readonly isIncomplete?: boolean;
}

/** Decides whether anything will ever remove a finalizer from these items, which share a type and a namespace. */
export function judge(read: Reader, question: Question, items: readonly Item[]): Judgement {
  const { finalizer, item, managers } = question;
  const key = [
    'search',
    finalizer,
    typeName(item.type),
    item.metadata.namespace,
    provisionerOf(item),
    ...managers,
  ].join(' ');
  const [
    {
      value: [found, examined],
      unseen,
    },
    events,
  ] = read.all(
    () =>
      read.track(() => {
        const result = read.once(key, () => search(read, question));
        return [result, read.each(result.candidates, (candidate) => examine(read, candidate, item))] as const;
      }),
    () => read.track(() => read.each(items, (each) => eventsSinceDeletion(read, each))),
  );
  const terminating = examined.filter(({ health }) => health.state === 'being-deleted');
  const remaining = examined.filter((each) => !terminating.includes(each));
  const best = strongest(remaining);
  const origin = managers.length > 0 ? [originOf(question)] : [];
  const about = (each: Examined): string => describe(each, item);

  const working = best.find((each) => each.strength !== 'possible' && isRunning(each) && each.mayFinish === true);
  if (working) return { verdict: 'working', controller: working, evidence: [...origin, about(working)] };

  // Recent writes suggest a controller outside the cluster only if no workload in the cluster matches.
  const seen = examined.some(({ strength }) => strength !== 'possible');
  const signs = read.track(() => [
    ...externalLeases(read, found),
    ...(best.length > 0 ? [] : [...externalUsers(found), ...[reasonToRunExternally(read, question) ?? []].flat()]),
    ...(seen ? [] : items.flatMap((each) => recentActivity(read, question, each) ?? []).slice(0, 2)),
  ]);
  const missed = [
    ...unseen,
    ...signs.unseen,
    ...(seen ? [] : events.unseen),
    ...(best.length > 0 ? [] : found.externalUsers.unseen),
  ];
  const doubts = [
    ...(missed.length > 0 ? [`${couldNotRead(missed)} A controller may exist there.`] : []),
    ...best.flatMap((each) => doubtAbout(each, item) ?? []),
    ...signs.value,
  ];
  // Whoever plans a step from this verdict depends on these reads too.
  read.dependsOn(missed);
  if (doubts.length > 0)
    return { verdict: 'unknown', evidence: [...origin, ...doubts], isIncomplete: missed.length > 0 };

  // If there are several copies of the controller, prefer one with permissions on this object.
  const likeliest = best.some((each) => each.mayFinish) ? best.filter((each) => each.mayFinish) : best;
  const stopped = likeliest.find(isRunning) ?? likeliest.find(({ health }) => health.state === 'down') ?? likeliest[0];
  if (stopped) {
    const others = remaining
      .filter((each) => each !== stopped)
      .slice(0, 3)
      .map((each) => `Also: ${about(each)}`);
    const isAmbiguous = best.filter((each) => each.mayFinish).length > 1;
    return {
      verdict: 'stopped',
      controller: stopped,
      isAmbiguous,
      evidence: [...origin, about(stopped), ...others, ...externalUsers(found)],
    };
  }
  const domain = domainOf(finalizer);
  const subject = domain?.endsWith(`.${item.type.group}`) ? item.type.group : (domain ?? finalizer);
  const nobody = `No ${terminating.length > 0 ? 'other ' : ''}controller for ${subject} was found (checked workloads, Leases and role bindings).`;
  return {
    verdict: 'gone',
    evidence: [
      ...origin,
      ...terminating.map(({ workload, health }) => `${label(workload.item)} ${health.detail}.`),
      nobody,
    ],
  };
}

const isRunning = ({ health }: Examined): boolean => health.state === 'ready' || health.state === 'starting';

function examine(read: Reader, candidate: Candidate, item: Item): Examined {
  const [health, isInTerminating] = read.all(
    () => healthOf(read, candidate.workload),
    () => isNamespaceTerminating(read, candidate.workload.namespace),
  );
  // The pods of a Terminating namespace are deleted first. The controller can finish only while one is still ready.
  const canFinish =
    health.state === 'ready' &&
    candidate.mayFinish !== false &&
    (isTerminating(item) || item.metadata.namespace !== candidate.workload.namespace);
  return {
    ...candidate,
    health:
      isInTerminating && !canFinish
        ? { state: 'being-deleted', detail: 'is being deleted with its namespace' }
        : health,
  };
}

function originOf({ finalizer, managers, entry }: Question): string {
  const who = listOf(managers.map((manager) => `"${manager}"`));
  return managers.every((manager) => isApplier(manager) && !entry?.owner.workloads.includes(manager))
    ? `${finalizer} was set by a manifest or a command (${who}).`
    : `${who} set ${finalizer}.`;
}

function describe({ workload, why, health, mayFinish }: Examined, { type, metadata }: Item): string {
  const where = metadata.namespace ? ` in ${metadata.namespace}` : '';
  const rights =
    mayFinish === false ? `, and its service account may neither update nor patch ${typeName(type)}${where}` : '';
  return `${label(workload.item)} ${why}. It ${health.detail}${rights}.`;
}

function doubtAbout(candidate: Examined, item: Item): string | undefined {
  if (candidate.strength === 'possible')
    return `${describe(candidate, item)} It is not known whether this finalizer belongs to it.`;
  if (candidate.health.state === 'periodic') return describe(candidate, item);
  return isRunning(candidate) && candidate.mayFinish === undefined
    ? `${describe(candidate, item)} Its permissions could not be checked.`
    : undefined;
}

function externalLeases(read: Reader, found: Search): string[] {
  return read
    .filter(found.externalLeases, ({ metadata }) => !isNamespaceTerminating(read, metadata.namespace ?? ''))
    .map(
      (lease) =>
        `${label({ type: LEASES, metadata: lease.metadata })} is held by "${lease.spec?.holderIdentity ?? ''}", which is not a workload in this cluster. ` +
        `Unless it is renewed, it expires in ${duration(Math.max(lapsesAt(lease) - read.now, 1000))}.`,
    );
}

const externalUsers = (found: Search): string[] =>
  found.externalUsers.value
    .slice(0, 3)
    .map(
      ({ holder, role }) =>
        `${capital(holder.kind)} "${holder.name ?? ''}" ${holder.kind === 'ServiceAccount' ? 'has a long-lived token in use, and ' : ''}is bound to ${role}. It may be a controller outside the cluster.`,
    );
