// What a failing pod means for the rollout of its workload.
import { revertWarning } from '../controllers/manager.ts';
import type { Advice, Explanation } from '../findings/finding.ts';
import { DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS } from '../k8s/builtin-types.ts';
import { fieldAt, textAt } from '../k8s/objects.ts';
import { isLive, podLabel } from '../k8s/pods.ts';
import { changedAt, isObserved, isPastDeadline, updatesOnDelete, wantedPods } from '../k8s/readiness.ts';
import { kubectlArguments, label, wholeItem } from '../k8s/resource.ts';
import { count } from '../text/words.ts';
import type { PodContext } from './context.ts';
import { rollbackOf } from './fixes.ts';
import { changesBetween, lastGood, revisionsOf, servingIn } from './history.ts';
import { ago, retryNow, suggest } from './messages.ts';
import type { PodFinding, UnreadyPod } from './problem.ts';
import { maxUnavailable, outageWarning } from './strategy.ts';
import { readyPods, type Workload } from './workload-index.ts';

type Details = Required<Pick<Explanation, 'evidence' | 'advice'>> & { readonly summary?: string };

/** Whether a rollback could help: the problem is not over, is not a node's, and shows in the newest revision. */
export function isInNewestRevision(ctx: PodContext, { workload, unready, problem }: PodFinding): boolean {
  // A container that runs and does not become ready has no error, and can still hold a rollout up.
  if ((problem.action && !problem.log) || problem.code.startsWith('node-') || (unready && !isLive(unready.pod)))
    return false;
  const [newest] = revisionsOf(ctx, workload);
  return newest !== undefined && (!unready || newest.pods.includes(unready.pod));
}

/** After a rollback, the controller removes the pods of the bad revision by itself. Their errors no longer matter. */
export function isBeingReplaced(ctx: PodContext, { pod, workload }: UnreadyPod): boolean {
  const { item, object } = workload;
  if (!isObserved(object)) return true;
  if (item.type === STATEFUL_SETS || updatesOnDelete(object) || fieldAt(object, 'spec', 'paused') === true)
    return false;
  return revisionsOf(ctx, workload)
    .slice(1)
    .some(({ pods }) => pods.includes(pod));
}

/** Says what still serves, and what has changed since the last good revision. */
export function rolloutEvidence(ctx: PodContext, workload: Workload): string[] {
  const { item, object } = workload;
  const revisions = revisionsOf(ctx, workload);
  const [current, good] = [revisions[0], lastGood(revisions)];
  const deadline = isPastDeadline(object)
    ? [
        `The rollout of ${label(item)} passed its progress deadline ${ago(ctx, changedAt(object, 'Progressing'))} (ProgressDeadlineExceeded).`,
      ]
    : [];
  if (!current || !good) return deadline;
  const serving = servingIn(good).length;
  const allowed = fieldAt(object, 'spec', 'strategy', 'rollingUpdate', 'maxUnavailable') as string | number | undefined;
  const stoppedAll =
    textAt(object, 'spec', 'strategy', 'type') === 'Recreate'
      ? 'The strategy Recreate removed all old pods first.'
      : allowed !== undefined && maxUnavailable(workload) >= wantedPods(item.type.kind, object)
        ? `With maxUnavailable ${allowed}, its rolling update strategy removed all old pods first.`
        : 'No pod of an earlier revision is left.';
  const state =
    serving > 0
      ? `Revision ${good.number} of ${label(item)} still serves, with ${count(serving, 'ready pod')}.`
      : readyPods(workload) === 0 &&
        !workload.hasUnseenPods &&
        `${label(item)} has no ready pod, so nothing serves. ${stoppedAll}`;
  return [
    ...deadline,
    ...(state ? [state] : []),
    `Since revision ${good.number}, revision ${current.number} has changed ${changesBetween(good.template, current.template)}.`,
  ];
}

function undoAdvice(ctx: PodContext, workload: Workload): Advice[] {
  const { item, object } = workload;
  const revisions = revisionsOf(ctx, workload);
  const good = lastGood(revisions);
  // After `rollout undo`, a StatefulSet keeps its failing pod. Only --fix rollback deletes that too.
  if (
    !good ||
    (rollbackOf(ctx, workload)?.risk ?? 'forced') === 'forced' ||
    item.type === STATEFUL_SETS ||
    updatesOnDelete(object)
  )
    return [];
  const flags = good === revisions[1] ? [] : [`--to-revision=${good.number}`];
  const warnings = [servingIn(good).length === 0 && outageWarning(workload), revertWarning(ctx.read, item)].filter(
    Boolean,
  );
  const text = [
    ...warnings,
    'If the change in the newest revision is the cause, roll it back. A rollback does not revert changes to data. With kubectl',
  ].join(' ');
  return [suggest(ctx, text, 'rollout', 'undo', ...kubectlArguments(item), ...flags)];
}

/** The new pod needs something that an old pod holds, and the Deployment keeps the old pod until the new one is ready. */
function blockedByOwnPod(ctx: PodContext, { workload, problem: { contested } }: PodFinding): Details | undefined {
  const { item, object } = workload;
  const [current, ...earlier] = item.type === DEPLOYMENTS ? revisionsOf(ctx, workload) : [];
  const old = earlier.flatMap(servingIn);
  const holder = contested && old.find(contested.isHeldBy);
  if (!current || !holder) return undefined;
  const wanted = wantedPods('Deployment', object);
  const allowed = contested.needsAllStopped ? wanted : maxUnavailable(workload) + 1;
  const strategy = contested.needsAllStopped
    ? { type: 'Recreate', rollingUpdate: null }
    : { rollingUpdate: { maxSurge: 0, maxUnavailable: allowed } };
  const setting = contested.needsAllStopped ? 'the strategy Recreate' : `maxSurge 0 and maxUnavailable ${allowed}`;
  const outage =
    allowed >= wanted
      ? `Warning: this stops ${wanted === 1 ? 'the only pod' : 'all pods'} first, so the application is down until a new pod is ready.`
      : `Warning: only ${wanted - allowed} of ${wanted} pods then serve during the rollout.`;
  const change = ['patch', ...kubectlArguments(item), '--type=merge', '-p', JSON.stringify({ spec: { strategy } })];
  const warning = revertWarning(ctx.read, item);
  const retry = retryNow(ctx, wholeItem(REPLICA_SETS, current.source));
  const backOff =
    'After many refusals, the ReplicaSet waits up to 17 minutes before it tries again. So as soon as the old pod is gone, make it retry';
  return {
    summary: `The rollout of ${label(item)} blocks itself: ${contested.what ? `its old pod holds ${contested.what} that the new pod needs` : 'the new pod may not run beside the old pod'}.`,
    evidence: [`The Deployment stops ${podLabel(holder)} only after a new pod is ready.`],
    advice: [
      suggest(
        ctx,
        ['Or let the old pod stop before the new one starts.', outage, warning, `If you accept that, set ${setting}`]
          .filter(Boolean)
          .join(' '),
        ...change,
      ),
      ...(contested.backsOff ? [{ ...retry, text: backOff }] : []),
    ],
  };
}

/** The details for the first workload of a cause that has a rollout. */
export function rolloutDetails(ctx: PodContext, findings: readonly PodFinding[]): Details {
  const [first] = ctx.read.filter(
    findings.slice(0, 50),
    (each) =>
      isInNewestRevision(ctx, each) &&
      (isPastDeadline(each.workload.object) || revisionsOf(ctx, each.workload).length > 1),
  );
  if (!first) return { evidence: [], advice: [] };
  const blocked = blockedByOwnPod(ctx, first);
  return {
    summary: blocked?.summary,
    evidence: [...(blocked?.evidence ?? []), ...rolloutEvidence(ctx, first.workload)],
    advice: blocked?.advice ?? undoAdvice(ctx, first.workload),
  };
}
