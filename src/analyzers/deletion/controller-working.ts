import type { Examined } from '../../controllers/verdict.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import type { Graph } from '../../graph/graph.ts';
import { isKind, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { label, labelsOf, slashArguments, uniqueItems } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { excerpt } from '../../text/words.ts';
import { blockedDrainOf } from './blocked-drain.ts';
import { logReport, NO_LOG } from './controller-log.ts';
import { errorsIn, reportsOn } from './controller-reports.ts';
import { deniedUpdate } from './controller-update.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';
import { ageOf, annotationOn, HARMLESS_FOR, obstacleOf, type Cleanup } from './obstacles.ts';
import { knownUsers, likelyUsers, lostReferences } from './references.ts';

/** The controller runs and has its permissions. We wait for it, unless waiting cannot help. */
export function workingController(
  read: Reader,
  context: Context,
  graph: Graph,
  found: JudgedFinalizer,
  controller: Examined,
): Finding {
  const { base, entry, remove, wait } = found;
  const [cleanup, lostAccount] = read.all(
    () => examineCleanup(read, context, found, controller),
    () => read.explain(() => missingAccount(read, controller)),
  );
  const { reports, log, lost, users, denied, age } = cleanup;
  const [obstacle, referring] = read.all(
    () =>
      annotationOn(context, found) ?? blockedDrainOf(read, context, found) ?? obstacleOf(read, context, graph, cleanup),
    () => (age > HARMLESS_FOR && !entry?.usedBy ? read.flatMap(reports, ({ item }) => likelyUsers(read, item)) : users),
  );
  const errors = errorsIn(reports);
  const isFailing = errors.length + log.quotes.length > 0;
  const code = obstacle?.code ?? (isFailing || obstacle ? 'controller-failing' : 'controller-working');
  const progress = isFailing ? 'but reports an error in its cleanup' : 'and has not finished its cleanup yet';
  const isStalled = code === 'controller-stalled';
  const warning = obstacle
    ? 'The controller is running.'
    : 'The controller is running, and may be in the middle of its cleanup.';
  const offer = obstacle
    ? `You can also remove the finalizer. ${found.leaves(true)} To accept that`
    : `${found.entry?.ifRunning ?? ''} To skip its cleanup and remove the finalizer anyway`.trim();
  // With --cleanup=run, --force is meant for starting the controller. It must not skip the cleanup.
  const mayForce = context.options.cleanup !== 'run' && (!denied || context.options.force);
  return {
    ...base,
    code,
    // It is no longer known whether a stalled controller will ever remove the finalizer.
    verdict: isStalled ? 'unknown' : base.verdict,
    groupKey: obstacle ? `${base.groupKey} ${obstacle.key}` : base.groupKey,
    subject: obstacle?.subject ?? base.subject,
    via: obstacle?.via,
    because: [...base.because, ...(obstacle?.because ?? [])],
    summary: `${label(controller.workload.item)} is running, ${obstacle ? `but ${obstacle.problem}` : progress}.`,
    evidence: [
      ...base.evidence,
      ...lostAccount,
      ...errors,
      ...(denied ? [denied.evidence] : []),
      ...lost.map(({ evidence }) => evidence),
      ...(referring.length > 0 ? [`It is still used by ${labelsOf(uniqueItems(referring))}.`] : []),
      ...(obstacle?.evidence ?? []),
      ...reports.flatMap(({ notes }) => notes),
      ...(log.problem ? [`The controller's log could not be read: ${excerpt(log.problem, 200)}`] : []),
      ...(entry?.destroys ? [entry.destroys] : []),
    ],
    logs: log.quotes,
    advice: [
      ...(obstacle?.advice ?? []),
      ...(obstacle?.isComplete ? [] : base.advice),
      ...aboutController(context, controller, isStalled),
    ],
    state: obstacle ? 'blocked' : 'waiting',
    steps: obstacle ? [] : [wait],
    forcedSteps: mayForce ? { offer, steps: remove('forced', warning) } : undefined,
  };
}

function examineCleanup(read: Reader, context: Context, found: JudgedFinalizer, controller: Examined): Cleanup {
  const { items, entry, finalizer } = found;
  const { workload } = controller;
  const [reports, log] = read.all(
    () => reportsOn(read, items),
    () => (context.skipsLogs ? NO_LOG : logReport(read, controller, items)),
  );
  const [lost, users, [denied]] = read.all(
    () => read.flatMap(reports, (report) => lostReferences(read, entry, report, workload.namespace)),
    () => read.flatMap(reports, ({ item }) => knownUsers(read, entry, item)),
    () => read.flatMap(reports, ({ item }) => [deniedUpdate(read, context, item, finalizer, workload) ?? []].flat()),
  );
  return { found, reports, log, lost, users, denied, age: ageOf(read, items) };
}

function aboutController(context: Context, { workload: { item } }: Examined, isStalled: boolean): Advice[] {
  const log = {
    text: "Read the controller's log",
    command: kubectl(context, 'logs', ...slashArguments(item), '--tail=50'),
  };
  const text =
    'A restart makes it look at this object again. It also pauses its other work, and any webhook in the same pod';
  const restart = { text, command: kubectl(context, 'rollout', 'restart', ...slashArguments(item)) };
  return isStalled && isKind(item, 'Deployment', 'StatefulSet') ? [log, restart] : [log];
}

/** A SubjectAccessReview does not show this, because role bindings stay after their service account is deleted. */
function missingAccount(read: Reader, { workload }: Examined): string[] {
  const address = { type: SERVICE_ACCOUNTS, namespace: workload.namespace, name: workload.serviceAccount };
  const account = read.get(address, 'metadata');
  return account.ok && !account.value
    ? [`Its ${label(address)} no longer exists, so its pods cannot log in. Create it again, and restart the pods.`]
    : [];
}
