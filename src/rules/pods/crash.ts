import { JOBS } from '../../model/builtin-types.ts';
import { label } from '../../model/resource.ts';
import { count, duration } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { containersOf, statusesOf, timeAt } from './census.ts';
import { ago, atWorkload, inManifest, onPod, quoted, type PodRule } from './diagnosis.ts';
import { isBetweenCrashes, waitingFor } from './symptoms.ts';
import { containerOf } from './timeline.ts';

const MEANINGS: Readonly<Record<number, string>> = {
  0: 'It ends without an error, but this pod expects it to keep running.',
  126: 'Code 126 usually means that its command is not executable.',
  127: 'Code 127 usually means that its command was not found.',
  137: 'Code 137 means that it was killed (SIGKILL).',
  139: 'Code 139 is a segmentation fault.',
  143: 'Code 143 means that it was told to stop (SIGTERM).',
};

/** A container's termination message is never quoted: it can be the end of its log, with whatever that holds. */
export const crash: PodRule = (ward, { pod, workload, events }) => {
  if (isFinished(pod) && workload.item.type !== JOBS) return undefined;
  const isInit = (name: string): boolean => pod.spec?.initContainers?.some((each) => each.name === name) ?? false;
  const status = statusesOf(pod).find((each) => {
    const { state, name, ready, lastState } = each;
    if (state?.waiting) return /^(CrashLoopBackOff|RunContainerError)$/.test(state.waiting.reason ?? '');
    if (state?.terminated)
      return state.terminated.exitCode !== 0 || (!isInit(name) && pod.spec?.restartPolicy === 'Always');
    return (
      isBetweenCrashes(each, ward.look.now) ||
      (!ready && each.restartCount > 0 && ward.look.now - timeAt(lastState?.terminated?.finishedAt) < 60_000)
    );
  });
  if (!status) return undefined;
  const { name, restartCount, state, lastState } = status;
  const end = state?.terminated ?? lastState?.terminated;
  const who = `${isInit(name) ? 'Init container' : 'Container'} ${name} of ${label(workload.item)}`;
  const isOom = end?.reason === 'OOMKilled';
  const refusal = /^(StartError|ContainerCannotRun)$/.test(end?.reason ?? '')
    ? end?.message
    : end
      ? undefined
      : state?.waiting?.message;
  const probe = events.findLast(
    (event) =>
      event.reason === 'Unhealthy' && containerOf(event) === name && /^(Liveness|Startup)/.test(event.message ?? ''),
  );
  const isProbed = !isOom && probe !== undefined && [0, 137, 143].includes(end?.exitCode ?? -1);
  const limit = containersOf(pod).find((each) => each.name === name)?.resources?.limits?.memory;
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
      summary: `Container ${status.name} of ${label(workload.item)} cannot be created.`,
      evidence: [quoted(reason, message)],
      advice: [inManifest(ward, workload, next)],
    }),
  };
};
