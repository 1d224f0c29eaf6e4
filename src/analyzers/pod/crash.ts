import { JOBS } from '../../k8s/builtin-types.ts';
import { controllerOf, timeAt } from '../../k8s/objects.ts';
import {
  containerNamed,
  isFinished,
  isServing,
  podLabel,
  statusesOf,
  type Container,
  type ContainerStatus,
  type Pod,
} from '../../k8s/pods.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { timeOf } from '../../snapshot/events.ts';
import { count, duration, listOf } from '../../text/words.ts';
import type { PodContext } from '../../workloads/context.ts';
import { ago, editSpec, ownerLabel, quoted, suggestForPod } from '../../workloads/messages.ts';
import { exitedEarly, isBetweenCrashes, restartsAlways, waitingFor } from '../../workloads/pod-status.ts';
import { workloadFault, type PodRule, type UnreadyPod } from '../../workloads/problem.ts';
import { containerOf } from '../../workloads/timeline.ts';
import { commandText, describeProbe, probeTiming } from './probes.ts';

const EXIT_CODES: Readonly<Record<number, string>> = {
  0: 'The container exits without an error, but this pod expects it to keep running.',
  126: 'Exit code 126 usually means that the command is not executable.',
  127: 'Exit code 127 usually means that the command was not found.',
  137: 'Exit code 137 means that the container was killed (SIGKILL).',
  139: 'Exit code 139 means a segmentation fault.',
  143: 'Exit code 143 means that the container was told to stop (SIGTERM).',
};

/** How long a replica must run to show that the cause of its crashes is over. */
const RECOVERED = 60_000;

/**
 * Looks for a replica that crashed in the same way, restarted after this pod's last crash, and has stayed Ready.
 * Only the pods of one ReplicaSet are similar enough. Exit codes from 126 up, such as a kill, show no shared cause.
 */
function recoveredReplica(ctx: PodContext, { pod, workload }: UnreadyPod, own: ContainerStatus): string | undefined {
  const { read } = ctx;
  const owner = controllerOf(pod);
  const end = own.lastState?.terminated;
  if (owner?.kind !== 'ReplicaSet' || own.state?.waiting?.reason !== 'CrashLoopBackOff') return undefined;
  if (end?.reason !== 'Error' || end.exitCode >= 126) return undefined;
  const replicas = read.once(`recovered ${owner.uid}`, () =>
    workload.pods.filter((each) => controllerOf(each)?.uid === owner.uid && isServing(each)),
  );
  const longEnough = RECOVERED + 2 * (timeAt(end.finishedAt) - timeAt(end.startedAt));
  for (const replica of replicas) {
    const status = statusesOf(replica).find(({ name }) => name === own.name);
    if (!status || status.restartCount < 2 || !exitedEarly(status) || isBetweenCrashes(status, read.now)) continue;
    const since = timeAt(status.state?.running?.startedAt);
    const hasSameCode = status.lastState?.terminated?.exitCode === end.exitCode;
    if (hasSameCode && since > timeAt(end.finishedAt) && read.now - since > longEnough)
      return `${podLabel(replica)} crashed in the same way, restarted ${ago(ctx, since)}, and has stayed Ready. The kubelet has not restarted ${podLabel(pod)} since then.`;
  }
  return undefined;
}

function isCrashing(pod: Pod, status: ContainerStatus, now: number): boolean {
  const { name, state, ready, lastState } = status;
  const init = pod.spec?.initContainers?.find((each) => each.name === name);
  // The kubelet stops a sidecar when the pod finishes, so a sidecar's exit code shows no error.
  if (isFinished(pod) && init?.restartPolicy === 'Always') return false;
  if (state?.waiting) return /^(CrashLoopBackOff|RunContainerError)$/.test(state.waiting.reason ?? '');
  if (state?.terminated)
    return state.terminated.exitCode !== 0 || (!init && !isFinished(pod) && restartsAlways(pod, name));
  const hasJustExited = !ready && exitedEarly(status) && now - timeAt(lastState?.terminated?.finishedAt) < 60_000;
  return hasJustExited || isBetweenCrashes(status, now);
}

/** The containers of a pod share one network, so only one of them can listen on a port. */
function sharedPort(pod: Pod, name: string): string | undefined {
  const portsOf = (container: Container | undefined): string[] =>
    (container?.ports ?? []).map(({ containerPort, protocol = 'TCP' }) => `${containerPort}/${protocol}`);
  const own = portsOf(containerNamed(pod, name));
  const other = pod.spec?.containers.find(
    (each) => each.name !== name && portsOf(each).some((port) => own.includes(port)),
  );
  return (
    other &&
    `Container ${other.name} also declares port ${listOf(portsOf(other).filter((port) => own.includes(port)))}. Only one container of a pod can listen on a port.`
  );
}

interface CrashReason {
  /** Continues a sentence that starts with the container's name. */
  readonly symptom: string;
  readonly details: readonly (string | undefined)[];
  readonly fix?: string;
  readonly isOom?: boolean;
}

/** The application's own termination message is not quoted here, because it counts as a log. */
function whyCrashing({ pod, events }: UnreadyPod, { name, state, lastState }: ContainerStatus): CrashReason {
  const end = state?.terminated ?? lastState?.terminated;
  const { reason = '', message = '', exitCode = -1 } = end ?? {};
  const { resources, livenessProbe, startupProbe } = containerNamed(pod, name) ?? {};
  if (reason === 'OOMKilled' || (reason === 'StartError' && message.includes('OOM-killed'))) {
    const [limit, podLimit] = [resources?.limits?.memory, pod.spec?.resources?.limits?.memory];
    const otherLimit = podLimit
      ? `The pod's memory limit is ${podLimit}, for all of its containers together.`
      : 'It has no memory limit, so the node ran out of memory.';
    return {
      symptom: `runs out of memory and is killed (OOMKilled, exit code ${exitCode})`,
      details: [limit ? `Its memory limit is ${limit}.` : otherLimit],
      fix: `Give the ${!limit && podLimit ? 'pod' : 'container'} more memory, or fix its memory leak`,
      isOom: true,
    };
  }
  const startError = end ? /^(StartError|ContainerCannotRun)$/.test(reason) && message : state?.waiting?.message;
  if (startError) {
    const details = [quoted('The container runtime reports', startError)];
    return { symptom: 'cannot be started', details, fix: "Correct the container's command, mounts or image" };
  }
  const own = events.filter((event) => containerOf(event) === name);
  const probe = own.findLast(
    (event) => event.reason === 'Unhealthy' && /^(Liveness|Startup)/.test(event.message ?? ''),
  );
  const isKilled = own.some(
    (event) => /failed (liveness|startup) probe/.test(event.message ?? '') && timeOf(event) >= timeAt(end?.startedAt),
  );
  if (probe && (isKilled || [0, 137, 143].includes(exitCode))) {
    const kind = probe.message?.startsWith('Startup') ? 'startup' : 'liveness';
    const asked = describeProbe(pod, name, kind);
    const fix = asked?.hasWrongPort
      ? "Correct the probe's port"
      : /statuscode: 4\d\d/.test(probe.message ?? '')
        ? "Correct the probe's path"
        : 'If the container is only slow, give the probe more time or add a startupProbe';
    const details = [
      asked?.text,
      asked && !asked.hasWrongPort ? probeTiming(pod, name, kind) : undefined,
      quoted('The kubelet reports', maskCredentials(probe.message ?? '')),
    ];
    return { symptom: `keeps being restarted because its ${kind} probe fails`, details, fix };
  }
  const hook = containerNamed(pod, name)?.lifecycle?.postStart;
  if (
    hook &&
    own.some((event) => event.reason === 'FailedPostStartHook' && timeOf(event) >= timeAt(end?.startedAt) - 1000)
  ) {
    const details = [hook.exec && `The hook runs: ${commandText(hook.exec.command)}`];
    return { symptom: 'keeps being stopped because its postStart hook fails', details, fix: 'Correct the hook' };
  }
  const mayBeProbe = !probe && (livenessProbe ?? startupProbe) && [137, 143].includes(exitCode);
  const hint = mayBeProbe
    ? 'The container has a liveness or startup probe. A failed probe causes this code.'
    : undefined;
  return {
    symptom: `keeps exiting${end ? ` with exit code ${exitCode}` : ''}`,
    details: [EXIT_CODES[exitCode], hint, sharedPort(pod, name)],
  };
}

export const crash: PodRule = (ctx, unready) => {
  const { pod, workload } = unready;
  if (isFinished(pod) && workload.item.type !== JOBS) return undefined;
  const status = statusesOf(pod).find((each) => isCrashing(pod, each, ctx.read.now));
  if (!status) return undefined;
  const { name, restartCount, state, lastState } = status;
  const isInit = pod.spec?.initContainers?.some((each) => each.name === name);
  const container = `${isInit ? 'Init container' : 'Container'} ${name} of ${ownerLabel(workload)}`;
  const recovery = recoveredReplica(ctx, unready, status);
  if (recovery) {
    const summary = `${container} kept exiting, but now runs in another replica. These pods are still in CrashLoopBackOff.`;
    return {
      ...workloadFault('crash-loop', workload, `${name} past`),
      action: 'recreate',
      summary,
      evidence: [recovery],
    };
  }
  const { symptom, details, fix, isOom } = whyCrashing(unready, status);
  const end = state?.terminated ?? lastState?.terminated;
  const [started, finished] = [timeAt(end?.startedAt), timeAt(end?.finishedAt)];
  const lastExit = ` It last exited ${ago(ctx, finished)} with exit code ${end?.exitCode}${started ? `, after running for ${duration(finished - started)}` : ''}.`;
  const previous = restartCount > 0 || lastState?.terminated ? ['--previous'] : [];
  return {
    ...workloadFault(isOom ? 'oom-killed' : 'crash-loop', workload, name),
    mayBeNodeFault: !isOom,
    log: { container: name, onlyErrors: isOom },
    summary: `${container} ${symptom}.`,
    evidence: [
      `In ${podLabel(pod)}, the container has restarted ${count(restartCount, 'time')}.${end ? lastExit : ''}`,
      ...details.filter((each) => each !== undefined),
    ],
    advice: [
      suggestForPod(ctx, 'To see why the container exited', 'logs', pod, '-c', name, ...previous),
      ...(fix ? [editSpec(ctx, workload, fix)] : []),
    ],
  };
};

/** Finds a container that the kubelet or the container runtime refuses to create. */
export const containerConfig: PodRule = (ctx, { pod, workload }) => {
  const status = waitingFor(pod, /^(CreateContainer(Config)?Error|P\w+HookError)$/);
  if (!status) return undefined;
  const { reason = '', message = '' } = status.state?.waiting ?? {};
  const fix = message.includes('runAsNonRoot')
    ? 'Set a numeric runAsUser other than 0, or use an image with a numeric USER'
    : 'Fix what the error describes';
  return {
    ...workloadFault('container-config', workload, status.name),
    mayBeNodeFault: reason === 'CreateContainerError',
    summary: `Container ${status.name} of ${ownerLabel(workload)} cannot be created.`,
    evidence: [quoted(reason, message)],
    advice: [editSpec(ctx, workload, fix)],
  };
};
