import type { V1ValidatingAdmissionPolicy } from '@kubernetes/client-node';
import { allWebhooks } from '../../admission/webhooks.ts';
import { PODS, POLICIES } from '../../k8s/builtin-types.ts';
import { createdAt, type Stored } from '../../k8s/objects.ts';
import { podLabel, statusesOf, type ContainerStatus } from '../../k8s/pods.ts';
import { changedAt } from '../../k8s/readiness.ts';
import { itemOf, label, labelsOf, type Item } from '../../k8s/resource.ts';
import { timeOf } from '../../snapshot/events.ts';
import { nodeOf, type PodContext } from '../../workloads/context.ts';
import { ago, suggestDescribe, suggestForPod } from '../../workloads/messages.ts';
import { nodeFault, stillStarting, type PodRule } from '../../workloads/problem.ts';
import { containerOf } from '../../workloads/timeline.ts';

/** A container's start always shows in an event a moment before it shows in the status. */
const NORMAL_DELAY = 5000;
/** A healthy kubelet reports a container's start in less time than this, even when the kubelet is busy. */
const BUSY_DELAY = 15_000;
const FIRST_REPORT_DELAY = 60_000;

/** The admission policies and webhooks that check the kubelet's updates of pods/status. */
export function statusAdmission({ read }: PodContext): Item[] {
  const coversStatus = (rules: readonly { resources?: string[] }[] = []): boolean =>
    rules.some(({ resources = [] }) => resources.some((each) => /^(pods|\*)\/(status|\*)$/.test(each)));
  const [policies, webhooks = []] = read.all(
    () => read.list<Stored<V1ValidatingAdmissionPolicy>>(POLICIES),
    () => allWebhooks(read),
  );
  const matching = policies.ok
    ? policies.value.filter(({ spec }) => coversStatus(spec?.matchConstraints?.resourceRules))
    : [];
  const configurations = webhooks.filter(({ webhook }) => coversStatus(webhook.rules)).map(({ item }) => item);
  return [...matching.map((each) => itemOf(POLICIES, each)), ...configurations];
}

export const admissionEvidence = (checks: readonly Item[]): string[] =>
  checks.length > 0 ? [`${labelsOf(checks)} may be refusing updates of pods/status.`] : [];

const hasNeverRun = ({ state, lastState, restartCount }: ContainerStatus): boolean =>
  !restartCount && !state?.running && !state?.terminated && !lastState?.terminated;

/** The kubelet sends events and statuses in separate requests, so an event can show a start that the status lacks. */
export const statusLag: PodRule = (ctx, { pod, events, workload }) => {
  const { read } = ctx;
  const node = pod.spec?.nodeName;
  if (!node || pod.status?.phase !== 'Pending') return undefined;
  const statuses = statusesOf(pod);
  const started = events.findLast(
    (event) =>
      event.reason === 'Started' &&
      statuses.filter(({ name }) => name === (containerOf(event) ?? name)).every(hasNeverRun),
  );
  const scheduledAt = changedAt(pod, 'PodScheduled') || createdAt(pod);
  const hasNoReport = statuses.length === 0 && !pod.status.startTime && read.now - scheduledAt > FIRST_REPORT_DELAY;
  if (!started && !hasNoReport) return undefined;
  // Events are read after pods, so the delay is measured up to the time when the pods were read.
  const lag = started ? read.list(PODS, { namespace: ctx.workloadIndex.namespace }).at - timeOf(started) : Infinity;
  if (lag < NORMAL_DELAY && statusAdmission(ctx).length === 0)
    return stillStarting(workload, `${podLabel(pod)} has just started.`);
  return {
    ...nodeFault(ctx, 'node-status-late', [node]),
    action: lag < BUSY_DELAY ? 'wait' : undefined,
    summary: ({ nodes }) =>
      `Pod status updates from ${nodes} are late or missing.${started ? ' Containers have started, but their pods still show Pending.' : ''}`,
    explain() {
      const checks = statusAdmission(ctx);
      const evidence = [
        started
          ? `An event shows that a container of ${podLabel(pod)} started ${ago(ctx, timeOf(started))}, so its volumes are mounted. The pod's status still says Pending${pod.status?.podIP ? '' : ', with no IP'}.`
          : `${podLabel(pod)} was scheduled ${ago(ctx, scheduledAt)}, and the kubelet has not reported any status for it.`,
        ...(nodeOf(ctx, pod) ? [`node/${node} itself reports Ready.`] : []),
        ...admissionEvidence(checks),
      ];
      const text =
        "Check whether the kubelet's updates fail or are throttled. If they are only throttled, raise kubeAPIQPS, and restart the kubelet. Running containers survive that. On the node, run: journalctl -u kubelet | grep -iE 'status for pod|throttl'";
      const confirm = suggestForPod(ctx, 'Deleting the pods does not help. To confirm that a pod runs', 'logs', pod);
      const inspect = checks.map((each) => suggestDescribe(ctx, `Check that ${label(each)} allows the updates`, each));
      return { evidence, advice: [...inspect.slice(0, 1), { text }, ...(started ? [confirm] : [])] };
    },
  };
};
