// The reasons why a controller that runs cannot finish its cleanup.
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { podsOf } from '../../controllers/workloads.ts';
import type { CauseCode } from '../../findings/codes.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import { quietFor, type Graph } from '../../graph/graph.ts';
import { EVENTS } from '../../k8s/builtin-types.ts';
import { isIncomplete } from '../../k8s/failure.ts';
import { deletionStartedAt, fieldAt } from '../../k8s/objects.ts';
import { isServing } from '../../k8s/pods.ts';
import { changedAt } from '../../k8s/readiness.ts';
import { kubectlArguments, label, labelsOf, referenceTo, type Item, type Reference } from '../../k8s/resource.ts';
import { isNamespaceTerminating } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { duration, matchesPattern } from '../../text/words.ts';
import type { LogReport } from './controller-log.ts';
import { errorsIn, type Report } from './controller-reports.ts';
import type { DeniedUpdate } from './controller-update.ts';
import { grantOf, resourceOf, rightNamedIn } from './grant.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';
import type { LostReference } from './references.ts';

/** Many controllers fail at first, for example in a Terminating namespace, and still finish within this time. */
export const HARMLESS_FOR = 120_000;
/** After this time, an error that the controller reports is not expected to pass. */
const FAILING_AFTER = 600_000;
/** Deleting a cloud database can take half an hour, in which its controller may write nothing. */
const SILENT_AFTER = 3_600_000;
/** A controller that still writes to an object is stalled too, if it has not finished after this time. */
const BUSY_AFTER = 86_400_000;
/** After a change, a controller gets at least this long to react. */
export const REACTS_WITHIN = 10_000;

export interface Obstacle {
  readonly code?: CauseCode;
  /** Objects with the same controller and the same key are reported as one cause. */
  readonly key: string;
  /** Completes the sentence "The controller is running, but ...". */
  readonly problem: string;
  readonly evidence?: readonly string[];
  readonly advice: readonly Advice[];
  /** Its advice replaces the catalogue's general advice. */
  readonly isComplete?: boolean;
  readonly subject?: Reference;
  readonly via?: Finding['via'];
  readonly because?: readonly Item[];
}

/** All that is known about a cleanup that has not finished. */
export interface Cleanup {
  readonly found: JudgedFinalizer;
  readonly reports: readonly Report[];
  readonly log: LogReport;
  readonly lost: readonly LostReference[];
  /** The objects for which the catalogue says that the finalizer waits. */
  readonly users: readonly Item[];
  readonly denied?: DeniedUpdate;
  /** The time since the last of the objects was deleted. It is 0 while one is not Terminating. */
  readonly age: number;
}

const allErrors = (reports: readonly Report[], log: LogReport): string[] => [...errorsIn(reports), ...log.quotes];

export const ageOf = (read: Reader, items: readonly Item[]): number =>
  read.now - items.reduce((latest, item) => Math.max(latest, deletionStartedAt(item) ?? read.now), 0);

/** The first reason why waiting cannot help. */
export function obstacleOf(read: Reader, context: Context, graph: Graph, cleanup: Cleanup): Obstacle | undefined {
  const { denied } = cleanup;
  const certain = inUse(context, cleanup) ?? (denied?.isCertain ? denial(cleanup) : undefined);
  if (certain) return certain;
  // The other reasons are less sure. They do not end a run that has just seen progress, or that has just started a teardown.
  const patience = Math.max(context.options.stuckAfter, context.words ? HARMLESS_FOR : REACTS_WITHIN);
  if ((quietFor(read, context, graph) ?? Infinity) < patience) return closedNamespace(read, context, cleanup, false);
  return (
    closedNamespace(read, context, cleanup, true) ??
    lostNeed(cleanup) ??
    missingRight(read, context, cleanup) ??
    (cleanup.age > HARMLESS_FOR ? denial(cleanup) : undefined) ??
    repeatedError(cleanup) ??
    // A controller that was scaled up in this run is not to blame for the age of the deletion.
    (context.options.cleanup === 'run' ? undefined : (oldError(cleanup) ?? stall(read, cleanup)))
  );
}

/** An annotation that pauses the controller, or that forbids it to delete something. */
export function annotationOn(context: Context, { items, entry }: JudgedFinalizer): Obstacle | undefined {
  const rules: { annotation: string; value?: string; warning?: string }[] = [
    ...CONVENTIONS.pauses,
    ...(entry?.protectedBy ?? []),
  ];
  for (const item of items)
    for (const { annotation, value = '*', warning } of rules) {
      const set = item.metadata.annotations?.[annotation];
      if (set === undefined || !matchesPattern(value, set)) continue;
      if (warning) {
        const text = `${warning} If the deletion was a mistake, change nothing yet. If you want it, change that annotation`;
        const advice = [{ text, command: kubectl(context, 'edit', ...kubectlArguments(item)) }];
        const evidence = value === '*' ? [] : [`The annotation of ${label(item)} has ${value.replaceAll('*', '')}.`];
        return {
          key: annotation,
          isComplete: true,
          problem: `${label(item)} is protected by the annotation ${annotation}`,
          evidence,
          advice,
        };
      }
      const text = 'To let the cleanup run, which deletes what the controller manages for this object';
      const advice = [{ text, command: kubectl(context, 'annotate', ...kubectlArguments(item), `${annotation}-`) }];
      return { key: annotation, problem: `${label(item)} is paused by the annotation ${annotation}`, advice };
    }
  return undefined;
}

function inUse(context: Context, { found, users }: Cleanup): Obstacle | undefined {
  const [subject] = users;
  if (!subject) return undefined;
  const text = `Deleting ${label(subject)} also deletes what it runs or manages. If you no longer need it, delete it`;
  return {
    code: 'blocker-not-deleted',
    key: subject.metadata.uid,
    isComplete: true,
    subject: referenceTo(subject),
    problem: `it keeps ${found.finalizer} because of ${labelsOf(users)}, which nobody is deleting`,
    advice: [
      { text, command: kubectl(context, 'delete', ...kubectlArguments(subject)) },
      { text: `Or change it to use another ${found.first.type.kind}.` },
    ],
  };
}

const adviceFor = ({ address, need }: LostReference): Advice => ({
  text: need?.advice ?? `If the cleanup needs ${label(address)}, create it again.`,
});

function denial({ denied, lost }: Cleanup): Obstacle | undefined {
  if (!denied) return undefined;
  const problem = `${denied.who.replace(/^\w/, (first) => first.toLowerCase())} ${denied.isCertain ? 'denies' : 'may deny'} the update that removes its finalizer`;
  return { key: denied.who, isComplete: true, problem, advice: [...lost.map(adviceFor), denied.advice] };
}

function closedNamespace(
  read: Reader,
  { options }: Context,
  { found, reports, log, age }: Cleanup,
  trustsCatalogue: boolean,
): Obstacle | undefined {
  const { entry, first } = found;
  const { namespace } = first.metadata;
  const isReported =
    age > Math.max(options.stuckAfter, HARMLESS_FOR) &&
    allErrors(reports, log).some((line) => line.includes('unable to create new content in namespace'));
  const isKnown =
    trustsCatalogue &&
    entry?.creates &&
    reports.length > 0 &&
    namespace &&
    read.track(() => isNamespaceTerminating(read, namespace)).value;
  if (!isReported && !isKnown) return undefined;
  return {
    key: 'closed namespace',
    problem: `its cleanup needs to create ${entry?.creates ? `a ${entry.creates}` : 'an object'}, which is not allowed in a Terminating namespace`,
    advice: [{ text: 'Waiting will not help. Do the cleanup by hand, then remove the finalizer with --force.' }],
  };
}

function lostNeed({ lost, reports, log }: Cleanup): Obstacle | undefined {
  const errors = allErrors(reports, log);
  const isBlamed = ({ address }: LostReference): boolean =>
    errors.some((line) => line.replaceAll('\\"', '"').includes(`"${address.name}" not found`));
  const needed = lost.filter((each) => each.need || isBlamed(each));
  const [first] = needed;
  if (first)
    return {
      key: label(first.address),
      isComplete: true,
      problem: `its cleanup needs ${label(first.address)}, which does not exist`,
      advice: needed.map(adviceFor),
    };
  const specs = JSON.stringify(reports.map(({ object }) => fieldAt(object, 'spec')));
  const missing = errorsIn(reports)
    .map((line) => /([\w.]+ ("[^"]+")) not found/.exec(line))
    .find((found) => found?.[2] && specs.includes(found[2]))?.[1];
  if (!missing) return undefined;
  return {
    key: missing,
    problem: `it cannot find ${missing}, which the object names in its spec`,
    advice: [{ text: `Create ${missing} again. The controller then runs its cleanup.` }],
  };
}

function missingRight(read: Reader, context: Context, { found, reports, log }: Cleanup): Obstacle | undefined {
  const workload = found.controller?.doubt ? undefined : found.controller?.workload;
  const right = workload && rightNamedIn(read, workload, allErrors(reports, log));
  if (!right) return undefined;
  const problem = `its service account ${workload.serviceAccount} may not ${right.verb} ${resourceOf(right)}, which its cleanup needs`;
  return { key: problem, problem, advice: [grantOf(read, context, workload, right)] };
}

const failing = (problem: string): Obstacle => ({
  key: 'error',
  problem,
  advice: [
    { text: 'Waiting is unlikely to help. Fix what the error names, and the controller then finishes by itself.' },
  ],
});

const repeatedError = ({ log }: Cleanup): Obstacle | undefined =>
  log.keepsFailing && failing(`its cleanup of ${label(log.keepsFailing)} keeps failing`);

function oldError({ reports, log, age }: Cleanup): Obstacle | undefined {
  const hasError = log.isFailing || reports.some(({ isFailing }) => isFailing);
  return hasError && age > FAILING_AFTER ? failing(`its cleanup still fails after ${duration(age)}`) : undefined;
}

function stall(read: Reader, { found, reports, log, lost, age }: Cleanup): Obstacle | undefined {
  const lastActive = Math.max(log.activeAt, ...reports.map(({ activeAt }) => activeAt));
  // A dump that lacks the events does not show that the controller is silent.
  const events = read.each(reports, ({ item }) =>
    read.tryList(EVENTS, { namespace: item.metadata.namespace ?? 'default' }),
  );
  const silence = events.some(isIncomplete) ? 0 : Math.min(age, read.now - lastActive);
  if (found.controller?.health.state !== 'ready' || (silence < SILENT_AFTER && age < BUSY_AFTER)) return undefined;
  const isSilent = silence >= SILENT_AFTER;
  const text = isSilent
    ? 'Waiting is unlikely to help. A controller may ignore a finalizer that an older version added, or an object outside the namespaces or labels that it watches.'
    : 'Waiting is unlikely to help. Find out what the controller waits for.';
  return {
    code: 'controller-stalled',
    key: `silent ${String(isSilent)}`,
    problem: isSilent
      ? `has done nothing about this deletion for ${duration(silence)}`
      : `has not finished its cleanup in ${duration(age)}`,
    evidence: isSilent
      ? [
          `${labelsOf(reports.map(({ item }) => item))}: no write, no new condition and no event for ${duration(silence)}.`,
          ...recentStart(read, found),
        ]
      : [],
    advice: [...lost.map(adviceFor), { text }],
  };
}

function recentStart(read: Reader, { controller }: JudgedFinalizer): string[] {
  const pods = controller ? read.track(() => podsOf(read, controller.workload)).value.filter(isServing) : [];
  const uptime = read.now - Math.min(...pods.map((pod) => changedAt(pod, 'Ready')));
  return pods.length > 0 && uptime < HARMLESS_FOR
    ? [
        `The controller's pod has been ready for only ${duration(uptime)}. If you have just repaired it, run this again in a minute.`,
      ]
    : [];
}
