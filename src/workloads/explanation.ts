import type { V1Service } from '@kubernetes/client-node';
import { unstick } from '../findings/commands.ts';
import type { Advice, Explanation, Finding, Fix, Observation } from '../findings/finding.ts';
import { PODS, SERVICES } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { controllerOf, type Stored } from '../k8s/objects.ts';
import { isFinished, isServing, podLabel, type Pod } from '../k8s/pods.ts';
import { isTrue, wantedPods } from '../k8s/readiness.ts';
import { itemOf, label, labelsOf } from '../k8s/resource.ts';
import { nodesOf } from '../snapshot/lookups.ts';
import { count, unique, uniqueBy } from '../text/words.ts';
import { compareNodes } from './compare-nodes.ts';
import type { PodContext } from './context.ts';
import { rollbackOf } from './fixes.ts';
import { logDetails } from './logs.ts';
import { quoted, suggestForPod } from './messages.ts';
import { statusWord } from './pod-status.ts';
import { explainProblem, nodeReference, unreadyPodsOf, type PodFinding } from './problem.ts';
import { isOutdated, outdatedAdvice } from './revision.ts';
import { isInNewestRevision, rolloutDetails } from './rollout.ts';
import { isHistory } from './timeline.ts';
import { readyPods } from './workload-index.ts';

export interface PodFix extends Pick<Finding, 'state' | 'steps'> {
  /** Why the pod is not deleted, although the cause of its problem is over. */
  readonly whyKept?: string;
}

type PlannedFinding = Finding & PodFinding & PodFix;

function fixesFor(ctx: PodContext, found: PodFinding): Fix[] {
  const { read } = ctx;
  const { workload } = found;
  if (!isInNewestRevision(ctx, found)) return [];
  return read.once(`rollback ${workload.item.metadata.uid}`, () => [rollbackOf(ctx, workload) ?? []].flat());
}

/** The Services that have no ready endpoints because of these pods. They are no causes of their own. */
function serviceEvidence({ read, workloadIndex }: PodContext, findings: readonly PodFinding[]): string[] {
  const down = uniqueBy(unreadyPodsOf(findings), ({ workload }) => workload)
    .filter(({ workload }) => readyPods(workload) === 0 && !workload.hasUnseenPods)
    .slice(0, 20);
  const listed =
    down.length > 0 ? read.tryList<Stored<V1Service>>(SERVICES, { namespace: workloadIndex.namespace }) : undefined;
  const selected = (listed?.ok ? listed.value : []).filter(({ metadata, spec }) => {
    const isBackend = (pod: Pod): boolean =>
      pod.metadata.namespace === metadata.namespace && selects({ matchLabels: spec?.selector }, pod.metadata.labels);
    return (
      spec?.selector &&
      !spec.publishNotReadyAddresses &&
      down.some(({ pod }) => isBackend(pod)) &&
      !workloadIndex.pods.some((pod) => isBackend(pod) && isServing(pod))
    );
  });
  const names = labelsOf(selected.map((each) => itemOf(SERVICES, each)));
  return names ? [`Because of this, ${names} ${selected.length > 1 ? 'have' : 'has'} no ready endpoints.`] : [];
}

/** Makes a finding without steps for the engine. Its explanation covers all pods with the same cause. */
export function toFinding(ctx: PodContext, found: PodFinding): Observation & PodFinding {
  const { code, groupKey, subject, because, action } = found.problem;
  const isPodFinding = (each: Finding): each is PlannedFinding => 'problem' in each;
  return {
    ...found,
    code,
    groupKey,
    subject,
    because,
    isSymptom: true,
    fixes: fixesFor(ctx, found),
    state: action ? 'waiting' : 'blocked',
    affected: [found.unready ? itemOf(PODS, found.unready.pod) : found.workload.item],
    explain: (_, group) => explainGroup(ctx, group.filter(isPodFinding)),
  };
}

/** For example: "deployment/web in shop, 1/3 ready: 2 Evicted". */
function workloadLine(findings: readonly PodFinding[]): string {
  const { workload } = findings[0] as PodFinding;
  const { item, object } = workload;
  const words = unreadyPodsOf(findings).map(({ pod }) =>
    statusWord(pod).replace(/^Running$/, isTrue(pod, 'Ready') ? '$&' : '$& (not ready)'),
  );
  if (item.type === PODS) return `${label(item)}: ${words[0] ?? 'starting'}`;
  const statuses = [...Map.groupBy(words.sort(), String)].map(([word, same]) => count(same.length, word, word));
  const [ready, wanted] = [readyPods(workload), wantedPods(item.type.kind, object)];
  const separator = words.length === 0 ? '' : ready < wanted ? ': ' : ', and also ';
  return `${label(item)}, ${ready}/${wanted} ready${separator}${statuses.join(', ')}`;
}

/** `kubectl describe` still shows old warnings, and a user could take such a warning for the cause. */
function oldWarning(findings: readonly PodFinding[], evidence: readonly string[]): string[] {
  for (const { pod, events } of unreadyPodsOf(findings).slice(0, 20)) {
    const old = events.findLast(
      (event) => event.type === 'Warning' && event.reason !== 'FailedScheduling' && isHistory(pod, events, event),
    );
    const isQuoted = evidence.some((line) => line.includes((old?.message ?? '').slice(0, 20)));
    if (old && !isQuoted && !isFinished(pod))
      return [quoted(`An old ${old.reason ?? ''} warning on ${podLabel(pod)} is not the cause`, old.message)];
  }
  return [];
}

/** Compares the nodes that cause the problem, or the only node on which it occurs, with the healthy nodes. */
function nodeEvidence(ctx: PodContext, findings: readonly PodFinding[], faultyNodes: readonly string[]): string[] {
  const isOver = findings.some(({ problem }) => problem.action === 'delete' || problem.action === 'recreate');
  const nodes = unique(unreadyPodsOf(findings).map(({ pod }) => pod.spec?.nodeName));
  if (isOver || nodes.length === 0) return [];
  if (faultyNodes.length > 0) return compareNodes(ctx, faultyNodes);
  const [only] = nodes;
  if (!only || nodes.length > 1 || !findings[0]?.problem.mayBeNodeFault) return [];
  const isReadyElsewhere = (pod: Pod): boolean => isTrue(pod, 'Ready') && pod.spec?.nodeName !== only;
  const isSignificant = findings.length > 2 || findings.some(({ workload }) => workload.pods.some(isReadyElsewhere));
  if (!isSignificant || (nodesOf(ctx.read)?.size ?? 0) < 2) return [];
  return [[`All of the failing pods are on node/${only}.`, ...compareNodes(ctx, [only])].join(' ')];
}

/** Names the pods that the plan does not delete although their cause is over, and says what happens to them. */
function keptPodsAdvice(ctx: PodContext, findings: readonly PlannedFinding[]): Advice[] {
  const byReason = Map.groupBy(findings, ({ whyKept, state }) => `${whyKept ?? ''} ${state}`);
  return [...byReason.values()].flatMap((kept): Advice | [] => {
    const { whyKept, unready, workload } = kept[0] as PlannedFinding;
    if (!whyKept || !unready) return [];
    const { pod } = unready;
    const names = labelsOf(kept.flatMap(({ affected }) => affected));
    const text = `The plan does not delete ${names}. ${whyKept}`;
    if (!isFinished(pod)) return { text: `${text} The kubelet retries by itself within 5 minutes.` };
    if (workload.item.type !== PODS || controllerOf(pod)?.kind === 'Node') return { text };
    const next = 'A finished pod never runs again. Save its manifest and any logs that you need, then delete it';
    return suggestForPod(ctx, `${text} ${next}`, 'delete', pod);
  });
}

function explainGroup(ctx: PodContext, findings: readonly PlannedFinding[]): Explanation {
  const { problem } = findings[0] as PlannedFinding;
  const { faultyNodes = [], evidence = [], advice = [], ...rest } = explainProblem(problem, findings);
  const parts = findings.flatMap((each) => (each.problem.related ? { ...each, problem: each.problem.related } : []));
  const distinct = uniqueBy(parts, (each) => `${each.problem.code} ${each.problem.groupKey}`);
  const related = ctx.read.each(distinct.slice(0, 2), (each) => explainProblem(each.problem, [each]));
  const byWorkload = [...Map.groupBy(findings, ({ workload }) => workload.item.metadata.uid).values()];
  const workloads = byWorkload.flatMap(([first]) => first?.workload ?? []);
  const [namespace = '', ...others] = unique(workloads.map(({ item }) => item.metadata.namespace));
  const deletes =
    ctx.context.mode === 'scan' && workloads.length > 1 ? findings.filter(({ steps }) => steps?.length).length : 0;
  const command = unstick(ctx.context, 'pods', ...(others.length > 0 ? ['-A'] : ['-n', namespace]));
  // Causes are sorted by the number of live pods that they block. A workload with no Ready pod adds one more.
  const weight =
    findings.filter(({ unready }) => !unready || !isFinished(unready.pod)).length +
    workloads.filter((each) => readyPods(each) === 0).length;
  const [faulty] = faultyNodes;
  const logged = findings.find((each) => each.unready && each.problem === problem)?.unready;
  const [log, rollout, services] = ctx.read.all(
    () => logged && problem.log && logDetails(ctx, logged.pod, problem.log),
    () => rolloutDetails(ctx, findings),
    () => serviceEvidence(ctx, findings),
  );
  const outdated = outdatedAdvice(ctx, findings);
  // If only outdated pods fail, the template may be correct already.
  const isTemplateUntried =
    outdated.length > 0 && unreadyPodsOf(findings).every(({ pod, workload }) => isOutdated(pod, workload));
  return {
    ...rest,
    summary: [rest.summary, rollout.summary].filter(Boolean).join(' '),
    logs: log?.logs,
    subject: faulty && !faultyNodes.includes(problem.subject.name) ? nodeReference(ctx, faulty) : undefined,
    evidence: [
      ...evidence,
      ...(log?.evidence ?? []),
      ...related.map((each) => [each.summary, ...(each.evidence ?? []).slice(0, 1)].join(' ')),
      ...oldWarning(findings, evidence),
      ...nodeEvidence(ctx, findings, faultyNodes),
      ...rollout.evidence,
      ...services,
    ],
    advice: [
      ...(deletes > 0 ? [{ text: `To delete ${count(deletes, 'stuck pod')}`, command }] : []),
      ...outdated,
      ...related.flatMap((each) => (each.advice ?? []).slice(0, 1)),
      ...advice.filter(({ command }) => !isTemplateUntried || !command?.startsWith('kubectl edit')),
      ...rollout.advice,
      ...keptPodsAdvice(ctx, findings),
    ],
    spread: { weight, size: findings.length, workloads: byWorkload.map(workloadLine) },
  };
}
