import { timeOf } from '../../controllers/signs.ts';
import { JOBS } from '../../model/builtin-types.ts';
import { isTrue } from '../../model/readiness.ts';
import { count, duration } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { containersOf, controllerOf, isLive, statusesOf, timeAt, type ContainerStatus } from './census.ts';
import {
  ago,
  atWorkload,
  inManifest,
  onPod,
  ownerLabel,
  quoted,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { diedYoung, isBetweenCrashes, waitingFor } from './symptoms.ts';
import { containerOf } from './timeline.ts';

const MEANINGS: Readonly<Record<number, string>> = {
  0: 'It ends without an error, but this pod expects it to keep running.',
  126: 'Code 126 usually means that its command is not executable.',
  127: 'Code 127 usually means that its command was not found.',
  137: 'Code 137 means that it was killed (SIGKILL).',
  139: 'Code 139 is a segmentation fault.',
  143: 'Code 143 means that it was told to stop (SIGTERM).',
};

/** How long a replica must have run to show that what crashed it is over. */
const RECOVERED = 60_000;

/**
 * A replica of the same template that crashed in the same way, started after this one's last crash, and has stayed
 * ready. Only a ReplicaSet's pods are alike enough for that, and a kill says nothing about what they have in common.
 */
function recoveredTwin(ward: Ward, { pod, workload }: Patient, own: ContainerStatus): string | undefined {
  const { look } = ward;
  const owner = controllerOf(pod);
  const end = own.lastState?.terminated;
  if (owner?.kind !== 'ReplicaSet' || own.state?.waiting?.reason !== 'CrashLoopBackOff') return undefined;
  if (end?.reason !== 'Error' || end.exitCode >= 126) return undefined;
  const twins = look.once(`recovered ${owner.uid}`, () =>
    workload.pods.filter((each) => controllerOf(each)?.uid === owner.uid && isLive(each) && isTrue(each, 'Ready')),
  );
  const proof = RECOVERED + 2 * (timeAt(end.finishedAt) - timeAt(end.startedAt));
  for (const twin of twins) {
    const status = statusesOf(twin).find(({ name }) => name === own.name);
    if (!status || status.restartCount < 2 || !diedYoung(status) || isBetweenCrashes(status, look.now)) continue;
    const since = timeAt(status.state?.running?.startedAt);
    const isAlike = status.lastState?.terminated?.exitCode === end.exitCode;
    if (isAlike && since > timeAt(end.finishedAt) && look.now - since > proof)
      return `pod/${twin.metadata.name} crashed in the same way, started again ${ago(ward, since)}, and has stayed ready. pod/${pod.metadata.name} has not been tried since.`;
  }
  return undefined;
}

/** A container's termination message is never quoted: it can be the end of its log, with whatever that holds. */
export const crash: PodRule = (ward, patient) => {
  const { pod, workload, events } = patient;
  if (isFinished(pod) && workload.item.type !== JOBS) return undefined;
  const isInit = (name: string): boolean => pod.spec?.initContainers?.some((each) => each.name === name) ?? false;
  // A sidecar is stopped when its pod ends, and its exit code says only that.
  const isStopped = ({ name }: ContainerStatus): boolean =>
    isFinished(pod) &&
    (pod.spec?.initContainers ?? []).some((each) => each.name === name && each.restartPolicy === 'Always');
  const status = statusesOf(pod).find((each) => {
    if (isStopped(each)) return false;
    const { state, name, ready, lastState } = each;
    if (state?.waiting) return /^(CrashLoopBackOff|RunContainerError)$/.test(state.waiting.reason ?? '');
    if (state?.terminated)
      return state.terminated.exitCode !== 0 || (!isInit(name) && pod.spec?.restartPolicy === 'Always');
    return (
      isBetweenCrashes(each, ward.look.now) ||
      (!ready && diedYoung(each) && ward.look.now - timeAt(lastState?.terminated?.finishedAt) < 60_000)
    );
  });
  if (!status) return undefined;
  const { name, restartCount, state, lastState } = status;
  const end = state?.terminated ?? lastState?.terminated;
  const who = `${isInit(name) ? 'Init container' : 'Container'} ${name} of ${ownerLabel(workload)}`;
  const relief = recoveredTwin(ward, patient, status);
  if (relief) {
    const summary = `${who} kept exiting, and now runs in another replica. These pods still sit in their back-off.`;
    return {
      ...atWorkload(workload, `${name} past`),
      code: 'crash-loop',
      cure: 'recreate',
      explain: () => ({ summary, evidence: [relief], advice: [] }),
    };
  }
  const isOom = end?.reason === 'OOMKilled' || (end?.reason === 'StartError' && /OOM-killed/.test(end.message ?? ''));
  const refusal = /^(StartError|ContainerCannotRun)$/.test(end?.reason ?? '')
    ? end?.message
    : end
      ? undefined
      : state?.waiting?.message;
  const probe = events.findLast(
    (event) =>
      event.reason === 'Unhealthy' && containerOf(event) === name && /^(Liveness|Startup)/.test(event.message ?? ''),
  );
  const isKilled = events.some(
    (event) =>
      containerOf(event) === name &&
      /failed (liveness|startup) probe/.test(event.message ?? '') &&
      timeOf(event) >= timeAt(end?.startedAt),
  );
  const isProbed = !isOom && probe !== undefined && (isKilled || [0, 137, 143].includes(end?.exitCode ?? -1));
  const { resources, livenessProbe, startupProbe } = containersOf(pod).find((each) => each.name === name) ?? {};
  const limit = resources?.limits?.memory;
  const mayBeProbed = !isOom && !probe && (livenessProbe ?? startupProbe) && [137, 143].includes(end?.exitCode ?? -1);
  const lasted = timeAt(end?.startedAt) && ` after ${duration(timeAt(end?.finishedAt) - timeAt(end?.startedAt))}`;
  const logs = {
    text: 'To see why it ended',
    command: onPod(ward, 'logs', pod, '-c', name, ...(restartCount > 0 || lastState?.terminated ? ['--previous'] : [])),
  };
  const summary = isOom
    ? `${who} is killed for lack of memory (OOMKilled, exit code ${end.exitCode}).`
    : refusal
      ? `${who} cannot be started.`
      : isProbed
        ? `${who} keeps being restarted because its probe fails.`
        : `${who} keeps exiting${end ? `, with exit code ${end.exitCode}` : ''}.`;
  const detail = isOom
    ? limit
      ? `Its memory limit is ${limit}.`
      : 'It has no memory limit, so the node itself ran short.'
    : refusal
      ? quoted('The runtime', refusal)
      : isProbed
        ? quoted('The kubelet', probe.message)
        : MEANINGS[end?.exitCode ?? -1];
  const mend = isOom
    ? 'Give it more memory, or mend the leak'
    : refusal
      ? 'Correct its command, mounts or image'
      : isProbed
        ? 'If it is only slow, relax the probe or add a startupProbe'
        : undefined;
  return {
    ...atWorkload(workload, name),
    code: isOom ? 'oom-killed' : 'crash-loop',
    isVague: !isOom,
    explain: () => ({
      summary,
      evidence: [
        `In pod/${pod.metadata.name} it has had ${count(restartCount, 'restart')}${end ? `, and last ended ${ago(ward, timeAt(end.finishedAt))}${lasted || ''}, with exit code ${end.exitCode}` : ''}.`,
        ...(detail ? [detail] : []),
        ...(mayBeProbed ? ['It has a liveness or startup probe, and the kubelet stops it so when that fails.'] : []),
      ],
      advice: [logs, ...(mend ? [inManifest(ward, workload, mend)] : [])],
    }),
  };
};

/** The kubelet or the runtime refuses to make the container at all. */
export const containerConfig: PodRule = (ward, { pod, workload }) => {
  const status = waitingFor(pod, /^(CreateContainer(Config)?Error|P\w+HookError)$/);
  if (!status) return undefined;
  const { reason = '', message = '' } = status.state?.waiting ?? {};
  const next = message.includes('runAsNonRoot')
    ? 'Set a numeric runAsUser other than 0, or use an image with a numeric USER'
    : 'Correct what the message names';
  return {
    ...atWorkload(workload, status.name),
    code: 'container-config',
    isVague: reason === 'CreateContainerError',
    explain: () => ({
      summary: `Container ${status.name} of ${ownerLabel(workload)} cannot be created.`,
      evidence: [quoted(reason, message)],
      advice: [inManifest(ward, workload, next)],
    }),
  };
};
