import { unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import type { HookEntry } from '../../helm/records.ts';
import { CRDS } from '../../k8s/builtin-types.ts';
import { createdAt } from '../../k8s/objects.ts';
import { itemOf, kubectlArguments, label, labelsOf, referenceTo } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { duration } from '../../text/words.ts';
import { ago } from '../../workloads/messages.ts';
import { explainRelease, helmCommand, rollbackAdvice, upgradeAdvice } from './commands.ts';
import { entryLabel, hookLabel, liveHooks, withRunningHook } from './hooks.ts';
import { addressOfEntry, awaitedObjects, objectsOfRelease } from './objects.ts';
import { ownedSentence, ownerAdvice, ownerOfRelease } from './owner.ts';
import { recordWrittenAt, type ReleaseState } from './releases.ts';

/** A failed release is a symptom of whatever is wrong with its hooks and its objects. If nothing is, it is a notice. */
export function failedRelease(read: Reader, context: Context, state: ReleaseState): Finding {
  const { release, revision, payload } = state;
  const [objects, hooks] = read.all(
    () => objectsOfRelease(read, context, state),
    () => liveHooks(read, context, state).filter(({ isGuess }) => !isGuess),
  );
  const owner = ownerOfRelease(read, context, release, objects.live);
  const since = recordWrittenAt(read, release.newest);
  const { namespace } = release.metadata;
  const { missing } = objects;
  const failedHook = payload?.hooks.find(({ phase }) => phase === 'Failed');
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
      ...(payload?.description.match(/\*{3}|\.{3}/)
        ? [
            {
              text: "To read Helm's whole description of the failure, which may include secret values",
              command: helmCommand(context, release, 'history'),
            },
          ]
        : []),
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
  const summary =
    missing.length > 0
      ? `${label(release)} failed, and not all of its objects exist.`
      : `${label(release)} is marked as failed, but its ${payload ? 'objects' : 'workloads'} show no problem${read.blindSpots.length > 0 ? ', as far as they could be read' : ''}.`;
  return { ...base, summary, because, isSymptom: true, withoutRoot: missing.length > 0 ? 'cause' : 'notice' };
}

/** Helm deletes an old hook before it creates it again, unless the hook has other delete policies. It never deletes a CRD. */
const isKeptByHelm = ({ isPrefix, kind, events, deletePolicies }: HookEntry): boolean =>
  !isPrefix &&
  kind !== CRDS.kind &&
  events.some((event) => event.endsWith('-upgrade')) &&
  deletePolicies.length > 0 &&
  !deletePolicies.includes('before-hook-creation');

/** The hooks that a failed operation has left, and that the next upgrade cannot create again. */
export function leftHooks(read: Reader, context: Context, { release, payload }: ReleaseState): Finding | undefined {
  // Server-side apply takes an existing object over. But a finished Job or pod does not run again.
  const entries = payload?.hooks.filter(
    (each) => isKeptByHelm(each) && (!payload.isServerSide || ['Job', 'Pod'].includes(each.kind)),
  );
  const left = read.flatMap(entries ?? [], (entry) => {
    const address = addressOfEntry(read, entry);
    const found = address && read.get(address, 'metadata');
    return address && found?.ok && found.value ? [itemOf(address.type, found.value)] : [];
  });
  const [first] = left;
  if (!first) return undefined;
  return about(release, 'helm-hook-left', {
    subject: referenceTo(first),
    summary: `An old hook blocks the next upgrade of ${label(release)}: ${labelsOf(left, 3, release.metadata.namespace)}.`,
    evidence: ['Its helm.sh/hook-delete-policy lacks before-hook-creation, so Helm does not replace it.'],
    advice: left.slice(0, 5).map((item) => ({
      text: 'Check that nothing needs it or its log any more, and delete it. This command saves a copy first',
      command: unstick(context, 'delete', ...kubectlArguments(item)),
    })),
  });
}
