import { CONVENTIONS } from '../../catalogue/conventions.ts';
import type { Explanation, Finding } from '../../findings/finding.ts';
import { about, needsChange } from '../../findings/live.ts';
import { HOOK_ANNOTATION } from '../../helm/records.ts';
import { CRON_JOBS, JOBS } from '../../k8s/builtin-types.ts';
import { conditionOf, controllerOf, createdAt, fieldAt, textAt, timeAt, type KubeObject } from '../../k8s/objects.ts';
import { isLive, podLabel, statusesOf } from '../../k8s/pods.ts';
import { changedAt, isTrue } from '../../k8s/readiness.ts';
import { label, referenceTo, uniqueItems } from '../../k8s/resource.ts';
import { anyOf, count, listOf } from '../../text/words.ts';
import { findIfReadable, type PodContext } from '../../workloads/context.ts';
import { resumeOf, untilRolledOut, whoSet } from '../../workloads/fixes.ts';
import { logDetails } from '../../workloads/logs.ts';
import { ago, editSpec, ownerLabel, PODS_UNSEEN, quoted, suggestForPod } from '../../workloads/messages.ts';
import { isPartlyCompleted } from '../../workloads/pod-status.ts';
import type { Workload } from '../../workloads/workload-index.ts';

/** An unknown container that outlives the first one may be a second worker. A scan gives it this long. */
const SECOND_WORKER = 600_000;

/** The Jobs of one CronJob, and those with one generateName, are runs of the same work. */
function seriesOf({ metadata }: KubeObject): string {
  const owner = controllerOf({ metadata });
  return owner?.kind === 'CronJob'
    ? owner.uid
    : metadata.generateName
      ? `${metadata.namespace ?? ''}/${owner?.uid ?? ''}/${metadata.generateName}`
      : metadata.uid;
}

/** Says which later run has succeeded. A CronJob remembers that even after it has deleted the Job. */
function laterSuccess(ctx: PodContext, { object }: Workload): string | undefined {
  const { read, workloadIndex } = ctx;
  const complete = read.once(`complete jobs ${workloadIndex.namespace ?? ''}`, () =>
    Map.groupBy(
      workloadIndex.workloads.filter((each) => each.item.type === JOBS && isTrue(each.object, 'Complete')),
      (each) => seriesOf(each.object),
    ),
  );
  const later = complete.get(seriesOf(object))?.find((each) => createdAt(each.object) >= createdAt(object));
  if (later) return label(later.item);
  const owner = controllerOf(object);
  const cronJob =
    owner?.kind === 'CronJob' ? findIfReadable(ctx, CRON_JOBS, owner.name, object.metadata.namespace) : undefined;
  return timeAt(textAt(cronJob, 'status', 'lastSuccessfulTime')) > changedAt(object, 'Failed')
    ? 'a later run'
    : undefined;
}

function explainFailure(ctx: PodContext, workload: Workload, runs: number): Explanation {
  const { item, object, pods } = workload;
  const condition = conditionOf(object, 'Failed');
  const failures = pods
    .toSorted((a, b) => createdAt(b) - createdAt(a))
    .flatMap((pod) =>
      statusesOf(pod).flatMap(({ name, state, lastState }) => {
        const end = state?.terminated ?? lastState?.terminated;
        const isSidecar = pod.spec?.initContainers?.some(
          (each) => each.name === name && each.restartPolicy === 'Always',
        );
        return end?.exitCode && !isSidecar ? [{ pod, container: name, end }] : [];
      }),
    );
  const [last] = failures;
  const log = last && logDetails(ctx, last.pod, last);
  const cronJob = controllerOf(object)?.kind === 'CronJob' ? ownerLabel(workload) : undefined;
  const isHook = HOOK_ANNOTATION in (item.metadata.annotations ?? {});
  const startError =
    last?.end.reason === 'StartError' ? [quoted('The container runtime reports', last.end.message)] : [];
  return {
    summary: `${label(item)} has failed, and will not retry.${cronJob && !ctx.workloadIndex.unlisted.includes(JOBS) ? ` No later run of ${cronJob} has succeeded.` : ''}`,
    evidence: [
      quoted(
        `It failed ${ago(ctx, changedAt(object, 'Failed'))} with ${condition?.reason ?? 'no reason'}`,
        condition?.message,
      ),
      ...(runs > 1 ? [`${count(runs, 'run')} have failed. This is the latest.`] : []),
      last
        ? `Container ${last.container} of ${podLabel(last.pod)} exited with code ${last.end.exitCode}${last.end.reason && last.end.reason !== 'Error' ? ` (${last.end.reason})` : ''}.`
        : workload.hasUnseenPods
          ? `${PODS_UNSEEN}.`
          : 'No pod with a failed container is left, so there is no log to read.',
      ...startError,
      ...(log?.evidence ?? []),
    ],
    logs: log?.logs,
    advice: [
      ...(last ? [suggestForPod(ctx, 'To read the whole log', 'logs', last.pod, '-c', last.container)] : []),
      {
        text: cronJob
          ? 'Fix the cause. The CronJob starts a new Job at its next schedule.'
          : `Fix the cause${isHook ? ' in the chart or its values. Helm then runs this hook again' : ', and create the Job again under a new name'}. Check first that its work is safe to repeat, because the failed run may have done a part of it.`,
      },
    ],
  };
}

export function failedJob(ctx: PodContext, workload: Workload): Finding | undefined {
  const { item, object } = workload;
  if (item.type !== JOBS || !isTrue(object, 'Failed')) return undefined;
  const later = laterSuccess(ctx, workload);
  if (later)
    return about(item, 'job-failed', {
      notStuck: 'deliberate',
      summary: `${label(item)} failed, but ${later} has succeeded since.`,
    });
  return about(item, 'job-failed', {
    groupKey: seriesOf(object),
    since: changedAt(object, 'Failed'),
    explain(_, group) {
      const runs = uniqueItems(group.flatMap(({ affected }) => affected)).sort((a, b) => createdAt(b) - createdAt(a));
      const latest = ctx.workloadIndex.byUid.get(runs[0]?.metadata.uid ?? '') ?? workload;
      return {
        ...explainFailure(ctx, latest, runs.length),
        subject: latest === workload ? undefined : referenceTo(latest.item),
      };
    },
  });
}

/** A Job finishes only when all of its containers have. A proxy or a log shipper never does. */
export function heldBySidecar(ctx: PodContext, workload: Workload): Finding | undefined {
  const { item, pods } = workload;
  const helpers = anyOf([...CONVENTIONS.helperContainers, ...CONVENTIONS.sidecars]);
  for (const pod of item.type === JOBS ? pods.filter((each) => isLive(each) && isPartlyCompleted(each)) : []) {
    const { done = [], running = [] } = Object.groupBy(pod.status?.containerStatuses ?? [], ({ state }) =>
      state?.terminated ? 'done' : 'running',
    );
    const main = pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'] ?? pod.spec?.containers[0]?.name;
    const areHelpers = running.every(({ name }) => helpers.test(name));
    if (running.length === 0 || !(areHelpers || done.some(({ name }) => name === main))) continue;
    const [finished, open] = [done, running].map((some) => listOf(some.map(({ name }) => name)));
    const since = Math.max(...done.map(({ state }) => timeAt(state?.terminated?.finishedAt)));
    const fix = `${areHelpers ? `Make ${open}` : `If ${open} only serves the other containers, make it`} a native sidecar: move it to initContainers, with restartPolicy: Always (Kubernetes 1.29 or later). A new Job repeats the work, so check that this is safe`;
    return about(item, 'job-sidecar', {
      ...needsChange(ctx.read, ctx.context, since, areHelpers ? 0 : SECOND_WORKER),
      groupKey: seriesOf(workload.object),
      summary: `In ${label(item)}, container ${finished} has finished, but container ${open} keeps the Job open.`,
      evidence: [
        `In ${podLabel(pod)}, ${finished} ended with exit code 0, ${ago(ctx, since)}. A Job completes only when all of its containers have ended.`,
      ],
      advice: [editSpec(ctx, workload, fix)],
    });
  }
  return undefined;
}

export function suspendedJob({ read, context }: PodContext, workload: Workload): Finding | undefined {
  const { item, object } = workload;
  if (
    item.type !== JOBS ||
    !context.named ||
    fieldAt(object, 'spec', 'suspend') !== true ||
    isTrue(object, 'Complete') ||
    isTrue(object, 'Failed')
  )
    return undefined;
  const pods = Math.min(
    Number(fieldAt(object, 'spec', 'parallelism') ?? 1),
    Number(fieldAt(object, 'spec', 'completions') ?? Infinity),
  );
  return about(item, 'suspended', {
    notStuck: 'deliberate',
    summary: `${label(item)} is suspended, so it runs no pods until it is resumed.${whoSet(read, item, 'suspend')}`,
    fixes: [resumeOf(read, context, item, `It starts ${count(pods, 'pod')} at once.`, [untilRolledOut(workload)])],
  });
}
