import type { CauseCode } from '../../findings/codes.ts';
import { quote } from '../../findings/commands.ts';
import { createdAt, timeAt } from '../../k8s/objects.ts';
import { containerNamed, containersOf, isFinished, podLabel, statusesOf } from '../../k8s/pods.ts';
import { changedAt, isTrue } from '../../k8s/readiness.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { timeOf } from '../../snapshot/events.ts';
import { listOf } from '../../text/words.ts';
import { listEvents, type PodContext } from '../../workloads/context.ts';
import { ago, editSpec, ownerLabel, quoted, suggestForPod } from '../../workloads/messages.ts';
import { statusWord } from '../../workloads/pod-status.ts';
import { stillStarting, workloadFault, type Problem, type UnreadyPod } from '../../workloads/problem.ts';
import { lacksSandbox, LONGEST_PULL } from '../../workloads/timeline.ts';
import { describeProbe } from './probes.ts';
import { admissionEvidence, statusAdmission } from './status-lag.ts';

/** A pod that shows no error counts as stuck after this long in one stage of its start. */
const START_UP = 120_000;

/** Runs when no other rule matches. It checks probes, readiness gates and slow steps, or says that the cause is unknown. */
export function notReady(ctx: PodContext, { pod, workload, events, warnings }: UnreadyPod): Problem {
  const { now } = ctx.read;
  const owner = ownerLabel(workload);
  const stuck = (code: CauseCode, summary: string, evidence: string[], container?: string): Problem => {
    const advice = container
      ? suggestForPod(ctx, "To read the container's log", 'logs', pod, '-c', container)
      : suggestForPod(ctx, "To see the pod's status and events", 'describe', pod);
    return { ...workloadFault(code, workload, container), mayBeNodeFault: true, summary, evidence, advice: [advice] };
  };
  const warning = warnings
    .slice(0, 1)
    .map(({ reason = '', message }) => quoted(reason, maskCredentials(message ?? '')));
  const running = statusesOf(pod).find(({ state, ready }) => state?.running && !ready);
  if (running) {
    const { name, started, state } = running;
    const since = timeAt(state?.running?.startedAt);
    const { readinessProbe, startupProbe } = containerNamed(pod, name) ?? {};
    const probe = (started ? undefined : startupProbe) ?? readinessProbe;
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe ?? {};
    const allowed = probe ? (initialDelaySeconds + periodSeconds * (failureThreshold + 1)) * 1000 : START_UP;
    const age = `Container ${name} of ${podLabel(pod)} started ${ago(ctx, since)}.`;
    const kind = probe === readinessProbe ? 'readiness' : 'startup';
    const asked = probe && describeProbe(pod, name, kind);
    if (now - since < allowed) {
      // It may only be slow. The user can judge that from what it waits for.
      const waits = asked
        ? `Its ${kind} probe has not succeeded yet. ${asked.text}`
        : 'The other containers start only after it.';
      const starting = stillStarting(workload, `${age} ${waits}`);
      const summary = probe
        ? `Container ${name} of ${owner} is not ready yet.`
        : `Init container ${name} of ${owner} has not finished yet.`;
      return {
        ...starting,
        groupKey: workloadFault('pod-starting', workload, name).groupKey,
        summary,
        evidence: [...(starting.evidence ?? []), ...warning],
        log: { container: name, onlyErrors: probe !== undefined },
      };
    }
    if (!probe) {
      const summary = `Init container ${name} of ${owner} has not finished.`;
      return { ...stuck('pod-not-starting', summary, [age, ...warning], name), log: { container: name } };
    }
    const problem = stuck(
      'probe-failing',
      `Container ${name} of ${owner} runs, but its ${kind} probe fails.`,
      [age, asked?.text ?? '', ...warning],
      name,
    );
    const fix = asked?.hasWrongPort ? [editSpec(ctx, workload, "Correct the probe's port")] : [];
    return { ...problem, advice: [...fix, ...(problem.advice ?? [])], log: { container: name, onlyErrors: true } };
  }
  const pulling = events.at(-1)?.reason === 'Pulling' ? events.at(-1) : undefined;
  const changes = ['PodScheduled', 'Initialized', 'ContainersReady'].map((type) => changedAt(pod, type));
  const state = pulling
    ? quoted(`The last event of ${podLabel(pod)} was ${ago(ctx, timeOf(pulling))}`, pulling.message)
    : `${podLabel(pod)} has the status ${statusWord(pod)}, and was created ${ago(ctx, createdAt(pod))}.`;
  const isRecent = now - Math.max(createdAt(pod), ...changes) < START_UP;
  if (!isFinished(pod) && (isRecent || (pulling && now - timeOf(pulling) < LONGEST_PULL)))
    return stillStarting(workload, state);
  const gates = pod.spec?.readinessGates?.map((gate) => gate.conditionType).filter((type) => !isTrue(pod, type));
  if (gates?.length && isTrue(pod, 'ContainersReady')) {
    const summary = `${owner} is running, but no controller has set its readiness gate ${listOf(gates)} to True.`;
    return stuck('readiness-gate', summary, [state]);
  }
  if (pulling) return stuck('pod-not-starting', `${owner} waits for an image pull that does not finish.`, [state]);
  const noReason = warning.length > 0 ? 'The only hint is a warning.' : 'No status or event says why.';
  const why = listEvents(ctx).ok ? noReason : 'The events may say why, but they could not be read.';
  const unknown = stuck('pod-not-starting', `${owner} is not ready. ${why}`, [state, ...warning]);
  const hooked =
    events.length === 0 &&
    pod.status?.phase === 'Pending' &&
    containersOf(pod).find(({ lifecycle }) => lifecycle?.postStart);
  if (hooked)
    return {
      ...unknown,
      evidence: [state, `Container ${hooked.name} has a postStart hook. A hook that hangs would look like this.`],
    };
  if (!lacksSandbox(pod, events)) return unknown;
  const stage = "The pod seems to wait for its volumes or its network, but the node's status updates may be late.";
  return {
    ...unknown,
    hasNoReason: true,
    summary: `${owner} has not started. ${why}`,
    advice: [
      suggestForPod(ctx, 'If this prints a log, the pod is running and its status is out of date', 'logs', pod),
      { text: `On node/${pod.spec?.nodeName}, run: journalctl -u kubelet | grep ${quote(pod.metadata.name)}` },
    ],
    explain: () => ({ evidence: [state, stage, ...admissionEvidence(statusAdmission(ctx))] }),
  };
}
