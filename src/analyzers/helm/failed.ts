import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import { createdAt } from '../../k8s/objects.ts';
import { kubectlArguments, label, labelsOf } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { duration } from '../../text/words.ts';
import { ago } from '../../workloads/messages.ts';
import { explainRelease, rollbackAdvice, upgradeAdvice } from './commands.ts';
import { entryLabel, hookLabel, isInTheWay, liveHooks, withRunningHook } from './hooks.ts';
import { awaitedObjects, objectsOfRelease } from './objects.ts';
import { ownedSentence, ownerAdvice, ownerOfRelease } from './owner.ts';
import { recordWrittenAt, type ReleaseState } from './releases.ts';

/** A failed release is a symptom of whatever is wrong with its hooks and its objects. If nothing is, it is a notice. */
export function failedRelease(read: Reader, context: Context, state: ReleaseState): Finding {
  const { release, revision, payload } = state;
  const [objects, hooks] = read.all(
    () => objectsOfRelease(read, context, state),
    () => liveHooks(read, context, state),
  );
  const owner = ownerOfRelease(read, context, release, objects.live);
  const since = recordWrittenAt(read, release.newest);
  const { namespace } = release.metadata;
  const { missing } = objects;
  const failedHook = payload?.hooks.find(({ phase }) => phase === 'Failed');
  const inTheWay = hooks.filter(isInTheWay);
  const base = about(release, 'helm-failed', {
    since,
    evidence: [
      `Revision ${revision} of ${label(release)} failed ${ago({ read }, since)}.${payload?.description ? ` Helm's description: ${payload.description}` : ''}`,
      ...(failedHook ? [`It failed at ${entryLabel(failedHook)}.`] : []),
      ...(missing.length > 0
        ? [`These objects of its manifest do not exist: ${labelsOf(missing, 3, namespace)}.`]
        : []),
      ...(owner ? [ownedSentence(owner)] : []),
    ],
    advice: [
      ...inTheWay.map((hook) => ({
        text: `The next upgrade fails while ${hookLabel(hook)} exists, because its delete policy lacks before-hook-creation. Save its log, and delete it`,
        command: kubectl(context, 'delete', ...kubectlArguments(hook.workload.item)),
      })),
      ...(owner
        ? [ownerAdvice(context, owner)]
        : [
            upgradeAdvice(context, release, "Correct the release's values or its chart, and upgrade again"),
            ...rollbackAdvice(context, release),
          ]),
      ...(context.areas ? [explainRelease(context, release)] : []),
    ],
  });
  const because = [
    ...hooks.filter((each) => each.state !== 'succeeded').map(({ workload }) => workload.item),
    ...awaitedObjects(objects),
  ];
  const running = hooks.find((each) => each.state === 'running');
  if (running) {
    const summary = `${label(release)} failed, and ${hookLabel(running)} has not finished after ${duration(read.now - createdAt(running.workload.item))}.`;
    return withRunningHook(read, context, { ...base, summary, because }, running);
  }
  const problem =
    missing.length > 0
      ? 'not all of its objects exist'
      : inTheWay[0] && `${hookLabel(inTheWay[0])} blocks the next upgrade`;
  const summary = problem
    ? `${label(release)} failed, and ${problem}.`
    : `${label(release)} is marked as failed, but no problem was found in its ${payload ? 'objects' : 'workloads'}.`;
  return { ...base, summary, because, isSymptom: true, withoutRoot: problem ? 'cause' : 'notice' };
}
