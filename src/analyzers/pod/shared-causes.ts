import { isFinished } from '../../k8s/pods.ts';
import type { PodContext } from '../../workloads/context.ts';
import { PRESSURES } from '../../workloads/pressures.ts';
import type { PodFinding, Problem } from '../../workloads/problem.ts';
import { isPluginPod } from './node-plugins.ts';
import { isFromEarlierShortage } from './node-pressure.ts';
import { pullFailureOf } from './pull-failure.ts';
import { suspectNodes } from './suspect-node.ts';

/** Returns the problem that should replace a finding's own problem, or nothing. */
type Reassign = (finding: PodFinding) => Problem | undefined;

/** The problems with these codes whose cause is not over. */
const ongoingProblems = (findings: readonly PodFinding[], codes: RegExp): Problem[] =>
  findings.map(({ problem }) => problem).filter(({ code, action }) => !action && codes.test(code));

/** While any node is still under pressure, pods that were evicted from other nodes join that cause and are not deleted. */
function joinPressures(findings: readonly PodFinding[], ctx: PodContext): Reassign {
  const ongoing = Map.groupBy(ongoingProblems(findings, /-pressure$/), ({ code }) => code);
  return ({ problem: { code, action, nodes }, unready }) => {
    const [pressure, current] = [PRESSURES.find((each) => each.code === code), ongoing.get(code)?.[0]];
    if (!pressure || !current) return undefined;
    const isSeparate = action === 'delete' && unready && isFromEarlierShortage(ctx, unready.pod, pressure);
    return isSeparate ? undefined : { ...current, nodes };
  };
}

/** A pod that is still starting joins the cause that evicted the earlier pod of its workload. */
function joinReplacements(findings: readonly PodFinding[]): Reassign {
  const evicted = findings.filter(({ problem }) => problem.action && problem.code.endsWith('-pressure'));
  const byWorkload = new Map(evicted.map(({ workload, problem }) => [workload, problem]));
  return ({ workload, problem: { action, code } }) => {
    const shortage = byWorkload.get(workload);
    const isStarting = action === 'wait' && /^(pod-starting|node-status-late)$/.test(code);
    return shortage && isStarting ? { ...shortage, action } : undefined;
  };
}

/** An older kubelet shows the reason for a failed pull only briefly. Another pod with the same image may still show it. */
function joinPulls(findings: readonly PodFinding[]): Reassign {
  const explained = findings.filter(
    ({ problem: { code, action } }) => !action && /^(registry-|image-(?!pull-failed))/.test(code),
  );
  const byImage = new Map(explained.map(({ unready, problem }) => [unready && pullFailureOf(unready)?.image, problem]));
  return ({ unready, problem: { code, action } }) => {
    const failure = unready && pullFailureOf(unready);
    // This also cancels a planned deletion after disk pressure, because a new pod would fail for the same reason.
    const isCandidate = code === 'image-pull-failed' ? !action : code === 'node-disk-pressure' && action;
    return failure?.kind === 'unknown' && isCandidate ? byImage.get(failure.image) : undefined;
  };
}

/**
 * A problem that blocks all new pods on a node also explains the pods there whose events have expired. A failing pod of
 * the network or storage plugin joins the problem that it causes on its node.
 */
function joinByNode(findings: readonly PodFinding[]): Reassign {
  const byNode = (codes: RegExp): Map<string | undefined, Problem> =>
    new Map(
      ongoingProblems(findings, codes).flatMap(
        (each) => each.nodes?.map((name) => [name, { ...each, nodes: [name] }] as const) ?? [],
      ),
    );
  const blocking = byNode(/^(node-(status-late|network-down|addresses-exhausted)|sandbox-failed)$/);
  const [network, storage] = [byNode(/^node-network-down$/), byNode(/^csi-driver-missing$/)];
  return ({ unready, problem }) => {
    if (!unready || problem.nodes || problem.action || isFinished(unready.pod)) return undefined;
    const { pod } = unready;
    const node = pod.spec?.nodeName;
    if (problem.hasNoReason && blocking.has(node)) return blocking.get(node);
    const caused = isPluginPod(pod, 'network') ? network.get(node) : isPluginPod(pod, 'storage') && storage.get(node);
    return caused ? { ...caused, related: problem } : undefined;
  };
}

/** Finds the causes that show only when pods are compared. Each pass sees the result of the earlier passes. */
export const regroup = (ctx: PodContext, initial: readonly PodFinding[]): readonly PodFinding[] =>
  [joinPressures, joinReplacements, joinPulls, joinByNode, suspectNodes].reduce((findings, pass) => {
    const reassign = pass(findings, ctx);
    return findings.map((each) => ({ ...each, problem: reassign(each) ?? each.problem }));
  }, initial);
