// Containers that have started, and that keep their pod from becoming Ready without any error.
import { containersOf, podLabel, statusesOf } from '../../k8s/pods.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { timeOf } from '../../snapshot/events.ts';
import { ago, editSpec, ownerLabel } from '../../workloads/messages.ts';
import { restartsAlways, statusWord } from '../../workloads/pod-status.ts';
import { stillStarting, workloadFault, type PodRule } from '../../workloads/problem.ts';
import { containerOf } from '../../workloads/timeline.ts';
import { commandText } from './probes.ts';

/** A hook that has run for less than this is not called stuck. */
const USUAL_HOOK = 20_000;

/** While a postStart hook runs, the kubelet reports no status. So the pod shows ContainerCreating, and has no log. */
export const postStartHook: PodRule = (ctx, { pod, events, workload }) => {
  const isCreating = (name: string): boolean => {
    const status = statusesOf(pod).find((each) => each.name === name);
    return /^(ContainerCreating|PodInitializing)$/.test(status?.state?.waiting?.reason ?? '');
  };
  // The kubelet starts one container after another, so only the hook of the last one can still be running.
  const started = events.findLast(({ reason }) => reason === 'Started');
  const startedNames = events.filter(({ reason }) => reason === 'Started').map(containerOf);
  const container = containersOf(pod).findLast(({ name }) => startedNames.includes(name));
  const hook = container?.lifecycle?.postStart;
  if (!started || !container || !hook || !isCreating(container.name)) return undefined;
  const age = `Container ${container.name} of ${podLabel(pod)} started ${ago(ctx, timeOf(started))}, and the pod still shows ${statusWord(pod)}.`;
  const usual = ctx.context.options.stuckAfter === 0 ? 0 : USUAL_HOOK;
  if (ctx.read.now - timeOf(started) < usual + (hook.sleep?.seconds ?? 0) * 1000) return stillStarting(workload, age);
  const action = hook.exec
    ? `runs: ${commandText(hook.exec.command)}`
    : hook.httpGet
      ? `asks for ${maskCredentials(hook.httpGet.path ?? '/')} on port ${hook.httpGet.port}.`
      : 'sleeps.';
  return {
    ...workloadFault('post-start-hook', workload, container.name),
    summary: `The postStart hook of container ${container.name} of ${ownerLabel(workload)} has not finished.`,
    evidence: [age, `The hook ${action}`, 'Kubernetes sets no time limit for a hook.'],
    advice: [editSpec(ctx, workload, 'Provide what the hook waits for, or give the hook a timeout')],
  };
};

/** A container with a restartPolicy of its own has finished, in a pod that is meant to keep running. */
export const finishedContainer: PodRule = (ctx, { pod, workload }) => {
  const statuses = pod.status?.containerStatuses ?? [];
  const done = statuses.filter(({ name, state }) => state?.terminated?.exitCode === 0 && !restartsAlways(pod, name));
  const [first] = done;
  if (!first || !statuses.every((each) => each.ready || done.includes(each))) return undefined;
  return {
    ...workloadFault('container-finished', workload, first.name),
    summary: `Container ${first.name} of ${ownerLabel(workload)} has finished, and its restartPolicy does not start it again. So the pod is never Ready.`,
    evidence: [`In ${podLabel(pod)}, it ended with exit code 0. A pod is Ready only while all of its containers run.`],
    advice: [editSpec(ctx, workload, 'If the pod must become Ready, make that container an init container')],
  };
};
