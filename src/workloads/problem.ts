import type { CauseCode } from '../findings/codes.ts';
import { kubectl } from '../findings/commands.ts';
import type { Explanation, Finding } from '../findings/finding.ts';
import { NODES } from '../k8s/builtin-types.ts';
import { isIncomplete } from '../k8s/failure.ts';
import type { Pod } from '../k8s/pods.ts';
import { label, referenceTo, type Address, type Item, type Reference } from '../k8s/resource.ts';
import type { Event } from '../snapshot/events.ts';
import { nodesWith } from '../snapshot/lookups.ts';
import type { Unseen } from '../snapshot/query.ts';
import { listOf, unique } from '../text/words.ts';
import { find, type PodContext } from './context.ts';
import { nodeList } from './messages.ts';
import { specOwnerOf, type Workload } from './workload-index.ts';

export interface UnreadyPod {
  readonly pod: Pod;
  readonly workload: Workload;
  /** Oldest first. */
  readonly events: readonly Event[];
  /** The warnings that still apply, newest first. */
  readonly warnings: readonly Event[];
}

/** Everything that has the same cause. `workloads` and `nodes` are lists of names, ready for use in a sentence. */
export interface PodGroup {
  readonly findings: readonly PodFinding[];
  readonly pods: readonly UnreadyPod[];
  readonly workloads: string;
  readonly nodes: string;
  readonly nodeNames: readonly string[];
}

/** What a pod rule returns. `toFinding` adds the affected object and the state, which makes it a Finding. */
export interface Problem extends Pick<Finding, 'code' | 'groupKey' | 'subject' | 'because' | 'evidence' | 'advice'> {
  readonly summary?: string | ((group: PodGroup) => string);
  /** Runs once for the whole group, and overrides the fields above. Use it for text that needs more reads. */
  readonly explain?: (group: PodGroup) => Partial<PodExplanation>;
  /** The nodes that cause the problem. */
  readonly nodes?: readonly string[];
  /** Set if the cause is over, or only needs time. `delete` is for a finished pod, and `recreate` for a live pod. */
  readonly action?: 'delete' | 'recreate' | 'wait';
  readonly notBefore?: number;
  /** The pod's own status proves the problem, so a failed read of its node or its events does not block the action. */
  readonly isCertain?: boolean;
  /** An unhealthy node could cause the same symptom. */
  readonly mayBeNodeFault?: boolean;
  /** The pod has no sandbox, and nothing says why. */
  readonly hasNoReason?: boolean;
  /** The container whose log may say why. `onlyErrors` is for a container that is still running. */
  readonly log?: { readonly container: string; readonly onlyErrors?: boolean };
  /** What the pod lacks, if another pod can hold it. That pod may be an old one of the same Deployment. */
  readonly contested?: {
    /** Absent if the pods exclude each other. */
    readonly what?: string;
    readonly isHeldBy: (pod: Pod) => boolean;
    /** Every old pod must stop to free it. */
    readonly needsAllStopped?: boolean;
    /** The ReplicaSet does not notice when it becomes free. */
    readonly backsOff?: boolean;
  };
  /** The pod's own problem, if that is a part of this larger cause. It is added to the explanation. */
  readonly related?: Problem;
}

export interface PodExplanation extends Explanation {
  /** Set if only some of the group's nodes still cause the problem. */
  readonly faultyNodes?: readonly string[];
}

/** The problem of one pod, or of a workload that has too few pods. */
export interface PodFinding {
  readonly workload: Workload;
  readonly unready?: UnreadyPod;
  readonly problem: Problem;
  readonly since?: number;
  readonly failedReads?: readonly Unseen[];
}

export type PodRule = (ctx: PodContext, unready: UnreadyPod) => Problem | undefined;

export const unreadyPodsOf = (findings: readonly PodFinding[]): UnreadyPod[] =>
  findings.flatMap(({ unready }) => unready ?? []);

export function explainProblem(problem: Problem, findings: readonly PodFinding[]): PodExplanation {
  const nodeNames = unique(findings.flatMap((each) => each.problem.nodes ?? [])).sort();
  const workloads = listOf(unique(findings.map(({ workload }) => label(workload.item))));
  const group = { findings, pods: unreadyPodsOf(findings), workloads, nodes: nodeList(nodeNames), nodeNames };
  const { summary = '', evidence, advice } = problem;
  const text = typeof summary === 'string' ? summary : summary(group);
  return { summary: text, evidence, advice, faultyNodes: nodeNames, ...problem.explain?.(group) };
}

export const nodeReference = ({ read }: PodContext, name: string): Reference =>
  referenceTo({ type: NODES, name, uid: nodesWith(read, [name])?.get(name)?.metadata.uid });

// These functions start a problem with its code and its subject. The same code and `key` make one cause.

export function nodeFault(ctx: PodContext, code: CauseCode, nodes: readonly string[], key: string = 'nodes'): Problem {
  return { code, groupKey: key, subject: nodeReference(ctx, nodes[0] ?? ''), nodes };
}

export function workloadFault(code: CauseCode, workload: Workload, key: string = ''): Problem {
  const subject = specOwnerOf(workload);
  return { code, groupKey: `${subject.uid ?? ''} ${key}`, subject };
}

export function objectFault(code: CauseCode, object: Address | Item, key: string = ''): Problem {
  return { code, groupKey: `${label(object)} ${key}`, subject: referenceTo(object) };
}

// Both a pod and a workload can have the problems below.

export const stillStarting = (workload: Workload, evidence: string): Problem => ({
  ...workloadFault('pod-starting', workload),
  groupKey: '',
  action: 'wait',
  summary: ({ workloads }) => `Pods are still starting, and no error was found: ${workloads}.`,
  evidence: [evidence],
});

export function accountMissing(ctx: PodContext, address: Address, evidence: string): Problem {
  const { context } = ctx;
  const isUnseen = isIncomplete(find(ctx, address.type, address.name, address.namespace, 'metadata'));
  const command = kubectl(context, 'create', 'serviceaccount', address.name, '-n', address.namespace ?? '');
  return {
    ...objectFault('service-account-missing', address),
    summary: isUnseen
      ? `Kubernetes has reported that it cannot find ${label(address)}. The dump does not show whether it exists now.`
      : `${label(address)} does not exist, so the pods that use it cannot start.`,
    evidence: [evidence],
    advice: [{ text: 'Correct serviceAccountName in the pod spec, or create the service account', command }],
  };
}
