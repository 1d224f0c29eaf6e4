import { JOBS, PODS, STATEFUL_SETS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { failedWebhook } from '../../model/failure.ts';
import { finalizersOf, isMarked } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { addressOf, itemOf, referenceTo } from '../../model/resource.ts';
import type { Write } from '../../model/step.ts';
import { uniqueBy } from '../../model/words.ts';
import { checkedAlone } from '../deletion/admission.ts';
import { isFinished } from '../deletion/pod.ts';
import { probeOf, tryOut } from '../deletion/probes.ts';
import { refusalOf } from '../deletion/refusal.ts';
import { controllerOf, eventsOf, nodesOf, type Pod, type Workload } from './census.ts';
import { quoted, type Case, type Ward } from './diagnosis.ts';
import { shortMakers } from './no-pod.ts';
import { barringTaints, isSelected } from './placement.ts';
import { hasRunningContainer, isBehindAnother, isNextInLine, isOrdered, isOutdated } from './revision.ts';
import { isRetrying } from './timeline.ts';

/** Dry runs are a sample, so that requests do not grow with pods. */
const SAMPLE = 10;

/** What is done about one case. `held` says why a pod whose cause has passed is left alone all the same. */
export interface Treatment {
  readonly stance: Cause['stance'];
  readonly write?: Write;
  readonly held?: string;
  readonly refusal?: Cause;
}

/** Why a live pod's replacement would not be the same pod again, or would cost more than the rest of a back-off. */
function hazard({ look, census }: Ward, pod: Pod, workload: Workload): string | undefined {
  if (isRetrying(eventsOf(look, census, pod), look.now)) return 'its next try has begun';
  const node = nodesOf(look)?.get(pod.spec?.nodeName ?? '');
  if (node && (barringTaints(pod, node).length > 0 || !isSelected(pod, node)))
    return 'its node would not take its replacement';
  if (isOutdated(pod, workload) && !isNextInLine(pod, workload)) return 'its replacement could be of a newer revision';
  if (isBehindAnother(pod, workload)) return 'its StatefulSet would not replace it until the pods before it are ready';
  return workload.item.type === STATEFUL_SETS && hasRunningContainer(pod)
    ? 'a container of this StatefulSet member is running'
    : undefined;
}

function objection(ward: Ward, pod: Pod, workload: Workload): string | undefined {
  const { look } = ward;
  const owner = controllerOf(pod);
  if (!owner) return 'nothing would replace a pod that has no controller';
  if (owner.kind === 'Node') return 'it only mirrors a static pod';
  if (workload.item.type === JOBS) return 'its Job still counts it';
  if (workload.item.type === PODS) return `its ${owner.kind} is not known to replace it`;
  if (finalizersOf(pod).length > 0) return 'it has a finalizer';
  const isLacking = look.once(
    `lacking ${workload.item.metadata.uid}`,
    () =>
      shortMakers(workload).length > 0 ||
      workload.makers.some((maker) => isMarked(maker) || isTrue(maker, 'ReplicaFailure')),
  );
  // A StatefulSet makes its later pods only once this one is ready.
  const isAwaited = !isFinished(pod) && isOrdered(workload);
  if (isLacking && !isAwaited) return 'its controller has not made all the pods that it should';
  return isFinished(pod) ? undefined : hazard(ward, pod, workload);
}

export function treat(ward: Ward, { patient, workload, diagnosis }: Case, isChosen: (pod: Pod) => boolean): Treatment {
  const { cure, notBefore } = diagnosis;
  if (!cure) return { stance: 'stop' };
  if (cure === 'wait' || !patient) return { stance: 'wait' };
  const { pod } = patient;
  const held = isChosen(pod) ? objection(ward, pod, workload) : 'it is not among the pods that you chose';
  // The kubelet ends a back-off by itself, within five minutes. Nothing revives a dead pod.
  if (held) return { stance: isFinished(pod) ? 'stop' : 'wait', held };
  const write: Write = {
    kind: 'write',
    stage: 'remove',
    risk: 'lossy',
    address: addressOf(itemOf(PODS, pod)),
    change: { op: 'delete' },
    action:
      cure === 'clear' ? 'Delete {}, dead and already replaced' : 'Delete {}, to be re-created without the back-off',
    consequence:
      cure === 'clear'
        ? 'What is left of their logs is lost. A copy of each pod is saved first.'
        : 'Any container that runs in them is stopped, and their logs and emptyDir volumes are lost.',
    seen: { metadata: pod.metadata },
    notBefore,
    awaitsKubelet: true,
  };
  return { stance: 'fix', write };
}

/** Tries deletes as dry runs. A refusal is obeyed, and after one, every delete is tried. */
export function vet({ look, context }: Ward, treatments: readonly Treatment[]): Treatment[] {
  const writes = context.mode === 'scan' ? [] : treatments.flatMap(({ write }) => write ?? []);
  const refusalFor = (write: Write): Cause | undefined => {
    const item = write.seen && itemOf(PODS, write.seen);
    const outcome = tryOut(look, context, probeOf(write, item));
    const [failure] = outcome.failures;
    const webhook = failure && failedWebhook(failure);
    if (!webhook) return refusalOf(look, context, outcome);
    return {
      code: 'write-refused',
      identity: webhook.name,
      summary: `The webhook ${webhook.name} does not answer, so these pods cannot be deleted.`,
      subject: referenceTo(write.address),
      evidence: [quoted('A dry run', failure.message)],
      affected: item ? [item] : [],
      advice: [{ text: 'Bring back the service behind it, then run this again.' }],
      stance: 'stop',
      remedy: [],
    };
  };
  const sample = (context.mode === 'diff' ? writes : uniqueBy(writes, ({ address }) => address.namespace)).slice(
    0,
    SAMPLE,
  );
  const tried = new Set(look.each(sample, refusalFor).some(Boolean) ? writes : sample);
  return look.each(treatments, (treatment): Treatment => {
    const { write } = treatment;
    if (!write || !tried.has(write)) return treatment;
    const refusal = refusalFor(write);
    if (refusal) return { stance: 'stop', refusal };
    return { ...treatment, write: checkedAlone(look, context, [write]).find((each) => each.kind === 'write') };
  });
}
