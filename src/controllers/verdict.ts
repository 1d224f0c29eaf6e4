import type { Verdict } from '../findings/finding.ts';
import { isTerminating } from '../k8s/objects.ts';
import { label, type Item } from '../k8s/resource.ts';
import { eventsSinceDeletion } from '../snapshot/events.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import { couldNotRead } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { count } from '../text/words.ts';
import { search } from './candidates.ts';
import { describeCandidate, describeLease, describeOrigin, describeUser } from './describe.ts';
import { reasonToRunExternally, recentActivity } from './external-activity.ts';
import { keyOfQuestion, type Question } from './hints.ts';
import { linesAbout, logOf } from './log.ts';
import { isNamed, type Candidate } from './matching.ts';
import { domainOf } from './names.ts';
import { programOf, strongest } from './ranking.ts';
import { healthOf, type Health } from './workloads.ts';

const MOST_CANDIDATES = 4;

export interface Examined extends Candidate {
  readonly health: Health;
}

export interface Judgement {
  readonly verdict: Verdict;
  readonly evidence: readonly string[];
  /** The workload that a verdict of working or stopped is about. */
  readonly controller?: Examined;
  /** For a verdict of unknown: the workloads that could be the controller. */
  readonly candidates?: readonly Examined[];
  /** Set if several stopped workloads match equally well. None of them is then scaled up. */
  readonly isAmbiguous?: boolean;
  /** Set if a failed read may hide the controller. */
  readonly isIncomplete?: boolean;
}

/** Decides whether anything will ever remove a finalizer from these items, which have the same `keyOfQuestion`. */
export function judge(read: Reader, question: Question, items: readonly Item[], readsLogs: boolean): Judgement {
  const { finalizer, item, entry } = question;
  const key = `search ${keyOfQuestion(question)} ${JSON.stringify(entry?.owner)}`;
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
  // A controller that is being deleted still shows that the weaker candidates are not the controller.
  const isDeleted = terminating.some((each) => !each.doubt && isNamed(each));
  const likely = remaining.filter((each) => !isDeleted || !each.doubt || isNamed(each));
  const best = withTiesInDoubt(strongest(likely), likely);
  const origin = describeOrigin(question);
  const about = (each: Examined): string => describeCandidate(question, each, each.health);

  const able = best.filter((each) => isRunning(each) && each.mayFinish === true);
  const identified = able.find(({ doubt }) => !doubt);
  if (identified) return { verdict: 'working', controller: identified, evidence: [...origin, about(identified)] };
  const [logging, ...alsoLogging] = read.filter(readsLogs ? able.slice(0, MOST_CANDIDATES) : [], (each) =>
    logsCleanup(read, each, items),
  );
  if (logging && alsoLogging.length === 0) {
    const evidence = [
      ...origin,
      `${about({ ...logging, doubt: undefined })} Its log shows that it handles this deletion.`,
    ];
    return { verdict: 'working', controller: logging, evidence };
  }

  // Recent writes suggest a controller outside the cluster only if no workload in the cluster matches.
  const seen = examined.some(({ doubt }) => !doubt);
  // Operators often bind a group for their administrators. That means nothing if the controller itself has left a trace.
  const users = found.externalUsers.value
    .filter(({ holder }) => holder.kind !== 'Group' || !found.traces.some(isNamed))
    .slice(0, 3)
    .map(describeUser);
  const signs = read.track(() => [
    ...read
      .filter(found.externalLeases, ({ metadata }) => !isNamespaceTerminating(read, metadata.namespace ?? ''))
      .map((lease) => describeLease(lease, read.now)),
    ...(best.length > 0 ? [] : [...users, ...[reasonToRunExternally(read, question) ?? []].flat()]),
    ...(seen ? [] : items.flatMap((each) => recentActivity(read, question, each) ?? []).slice(0, 2)),
  ]);
  const missed = [
    ...unseen,
    ...signs.unseen,
    ...(seen ? [] : events.unseen),
    ...(best.length > 0 ? [] : found.externalUsers.unseen),
  ];
  const isUnchecked = (each: Examined): boolean => isRunning(each) && each.mayFinish === undefined;
  const candidates = best.filter((each) => each.doubt || each.health.state === 'periodic' || isUnchecked(each));
  const hidden = candidates.length - MOST_CANDIDATES;
  const doubts = [
    ...(missed.length > 0 ? [`${couldNotRead(missed)} A controller may exist there.`] : []),
    ...candidates
      .slice(0, MOST_CANDIDATES)
      .map((each) => about(each) + (isUnchecked(each) ? ' Its permissions could not be checked.' : '')),
    ...(hidden > 0 ? [`${count(hidden, 'more workload')} could be the controller too.`] : []),
    ...signs.value,
  ];
  // Whoever plans a step from this verdict depends on these reads too.
  read.dependsOn(missed);
  if (doubts.length > 0)
    return { verdict: 'unknown', evidence: [...origin, ...doubts], candidates, isIncomplete: missed.length > 0 };

  // If there are several copies of the controller, prefer one with permissions on this object.
  const likeliest = best.some((each) => each.mayFinish) ? best.filter((each) => each.mayFinish) : best;
  const stopped = likeliest.find(isRunning) ?? likeliest.find(({ health }) => health.state === 'down') ?? likeliest[0];
  if (stopped) {
    const others = remaining
      .filter((each) => each !== stopped && !each.doubt)
      .slice(0, 3)
      .map((each) => `Also: ${about(each)}`);
    const isAmbiguous = best.filter((each) => each.mayFinish).length > 1;
    return {
      verdict: 'stopped',
      controller: stopped,
      isAmbiguous,
      evidence: [...origin, about(stopped), ...others, ...users],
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
      ...found.traces.slice(0, 1).map(({ description }) => description),
      nobody,
    ],
  };
}

const isRunning = ({ health }: Examined): boolean => health.state === 'ready' || health.state === 'starting';

/** If different programs match equally well and one of them runs, the evidence does not decide. */
function withTiesInDoubt(best: readonly Examined[], all: readonly Examined[]): readonly Examined[] {
  const inDoubt = (some: readonly Examined[]): Examined[] =>
    some.map((each) => ({ ...each, doubt: each.doubt ?? 'Another workload matches equally well' }));
  // One binary can have several jobs, and then its field manager does not say which workload is meant.
  const hasOnlyBinary = ({ signs, doubt, mayFinish }: Examined): boolean =>
    signs.manager !== undefined &&
    !signs.isOwnName &&
    !signs.isCatalogued &&
    !signs.lease &&
    !doubt &&
    mayFinish === true;
  const stopped = all.filter((each) => hasOnlyBinary(each) && !isRunning(each) && !best.includes(each));
  if (stopped.length > 0 && best.every(hasOnlyBinary) && best.some(isRunning)) return inDoubt([...best, ...stopped]);
  const programs = new Set(best.map(({ workload }) => programOf(workload)));
  const isDecided =
    programs.size < 2 || !best.some(isRunning) || best.some((each) => isNamed(each) && each.mayFinish !== false);
  return isDecided ? best : inDoubt(best);
}

function logsCleanup(read: Reader, candidate: Candidate, items: readonly Item[]): boolean {
  if (!candidate.access.watches) return false;
  const log = logOf(read, candidate);
  return items
    .slice(0, 10)
    .some((item) => linesAbout(log, item).some(({ text }) => /finaliz|clean|deletion|Reconciler error/i.test(text)));
}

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
