// A release whose newest revision is pending or uninstalling.
import { kubectl, unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import { statusLabelOf } from '../../helm/records.ts';
import { createdAt, finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { kubectlArguments, label, labelsOf, type Address } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { capital, duration, listOf } from '../../text/words.ts';
import { deleteReleaseCommand, explainRelease, helmCommand, rollbackAdvice } from './commands.ts';
import { hookLabel, isDeleteEvent, skippedHooks, withRunningHook, type LiveHook } from './hooks.ts';
import { awaitedObjects, stuckDeletions } from './objects.ts';
import { operationOf, type Operation } from './operation.ts';
import { ownedSentence, ownerAdvice, ownerOfRelease } from './owner.ts';
import { operationStart, type ReleaseState } from './releases.ts';
import { unlockOf } from './unlock.ts';

type Parts = Pick<Finding, 'summary' | 'fixes'> & Required<Pick<Finding, 'evidence' | 'advice'>>;

interface Facts {
  readonly state: ReleaseState;
  readonly operation: Operation;
  readonly owner?: Address;
  readonly age: string;
}

function pending(context: Context, { state, operation, owner, age }: Facts): Parts {
  const { release, revision, status, record } = state;
  const { doubt, runningHook } = operation;
  const mismatch = `The label of the record says ${statusLabelOf(release)}, but Helm reads the status in the payload.`;
  const wait = { text: 'If a helm process or a pipeline still works on this release, wait for it.' };
  const rollback = rollbackAdvice(
    context,
    release,
    'If no helm process or pipeline works on this release any more, you can',
  );
  return {
    summary: `Revision ${revision} of ${label(release)} has been ${status} for ${age}, so Helm refuses every other upgrade.`,
    evidence: status === statusLabelOf(release) ? [] : [mismatch],
    advice: [
      ...(doubt && !owner ? [wait] : []),
      ...(runningHook ? [stopHook(context, runningHook)] : []),
      ...(owner ? [] : rollback),
    ],
    // A scan has not read the payload, and only names the fix.
    fixes: record || context.areas ? [unlockOf(context, state, operation, owner)] : [],
  };
}

const stopHook = (context: Context, { workload: { item } }: LiveHook): Advice => ({
  text: 'If the hook can never finish, fix what it waits for, or stop it. Stopping it can leave its work half done, such as a database migration',
  command: kubectl(context, 'delete', ...kubectlArguments(item)),
});

function uninstalling(context: Context, { state, operation, owner, age }: Facts): Parts {
  const { release, payload } = state;
  const { objects, runningHook, hooks } = operation;
  const { held = [], rest = [] } = Object.groupBy(objects.live, (item) => (isTerminating(item) ? 'held' : 'rest'));
  const { namespace } = release.metadata;
  const blocking = runningHook ?? hooks.find((each) => each.state === 'failed' && each.events.some(isDeleteEvent));
  const byHelm = blocking
    ? {
        text: `To finish with Helm, and skip the hooks. Their cleanup is then not done, and ${label(blocking.workload.item, namespace)} is left behind`,
        command: helmCommand(context, release, 'uninstall', '--no-hooks'),
      }
    : {
        text: `${held.length > 0 ? 'Or, after those objects are gone,' : 'Or'} run the uninstall again`,
        command: helmCommand(context, release, 'uninstall'),
      };
  const forHeld = held.slice(0, 1).map((item) => ({
    text: `To fix only the deletion of ${label(item, namespace)}`,
    command: unstick(context, ...kubectlArguments(item)),
  }));
  const isForced = runningHook ?? (payload ? skippedHooks(payload, hooks)[0] : blocking);
  const byPlugin = {
    text: `To delete what is left of the release, and its records${isForced ? '. This skips its delete hooks' : ''}`,
    command: deleteReleaseCommand(context, release, ...(isForced ? ['--force'] : [])),
  };
  return {
    summary: `${label(release)} has been uninstalling for ${age}. Until that is finished, Helm cannot install it again.`,
    evidence: [
      ...held
        .slice(0, 3)
        .map(
          (item) =>
            `${label(item, namespace)} is Terminating, and waits for ${listOf(finalizersOf(item)) || 'its grace period'}.`,
        ),
      ...(rest.length > 0 ? [`Not deleted yet: ${labelsOf(rest, 3, namespace)}.`] : []),
      ...(payload && objects.live.length === 0 ? ['All of its objects are gone. Only its records are left.'] : []),
    ],
    advice: owner ? [] : blocking ? [byHelm, byPlugin] : [byPlugin, ...forHeld, byHelm],
  };
}

export function unfinished(read: Reader, context: Context, state: ReleaseState): Finding {
  const { release, status } = state;
  const operation = operationOf(read, context, state);
  const { objects, hooks, runningHook } = operation;
  const owner = ownerOfRelease(read, context, release, objects.live);
  const since = operationStart(read, state);
  const isUninstall = status === 'uninstalling';
  const parts = (isUninstall ? uninstalling : pending)(context, {
    state,
    operation,
    owner,
    age: duration(read.now - since),
  });
  const hookItems = hooks.filter((each) => each.state !== 'succeeded').map(({ workload }) => workload.item);
  const finding = about(release, isUninstall ? 'helm-uninstalling' : 'helm-pending', {
    ...parts,
    since,
    affected: [release, release.newest],
    evidence: [operation.evidence, ...parts.evidence, ...(owner ? [ownedSentence(owner)] : [])],
    advice: [
      ...(owner ? [ownerAdvice(context, owner)] : []),
      ...parts.advice,
      ...(context.areas ? [explainRelease(context, release)] : []),
    ],
    because: [
      ...hookItems.filter((item) => !isTerminating(item)),
      ...(isUninstall ? [] : awaitedObjects(objects)),
      ...stuckDeletions(read, context, [...objects.live, ...hooks.map(({ workload }) => workload.item)]),
    ],
  });
  // Upgrades take minutes, so only a user who names the release gets a cause for one that may still be running.
  if (!context.named && !operation.isIdle)
    return {
      ...finding,
      notStuck: 'in-progress',
      summary: `${parts.summary ?? ''} It is too early to tell whether this is stuck.`,
      advice: [...(owner ? [ownerAdvice(context, owner)] : parts.advice), explainRelease(context, release)],
      fixes: [],
    };
  if (!runningHook) return finding;
  const summary = `${capital(hookLabel(runningHook))} has not finished after ${duration(read.now - createdAt(runningHook.workload.item))}. ${parts.summary ?? ''}`;
  return withRunningHook(read, context, { ...finding, summary }, runningHook);
}
