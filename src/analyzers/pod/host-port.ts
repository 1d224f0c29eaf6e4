import { PODS } from '../../k8s/builtin-types.ts';
import type { Node, Pod } from '../../k8s/pods.ts';
import { hostPortsOf } from '../../k8s/ports.ts';
import { itemOf, label } from '../../k8s/resource.ts';
import { podsByNode } from '../../snapshot/lookups.ts';
import { listOf } from '../../text/words.ts';
import type { PodContext } from '../../workloads/context.ts';
import type { PodExplanation, Problem } from '../../workloads/problem.ts';

/** Adds the host ports, and the pods that hold them on the nodes that the pod could use. */
export function withHostPorts({ read }: PodContext, pod: Pod, nodes: readonly Node[], problem: Problem): Problem {
  const wanted = hostPortsOf(pod);
  const sharedWith = (other: Pod): string[] => hostPortsOf(other).filter((port) => wanted.includes(port));
  const explain = (): Partial<PodExplanation> => {
    const holders = nodes
      .flatMap(({ metadata }) => podsByNode(read)?.get(metadata.name) ?? [])
      .filter((each) => sharedWith(each).length > 0);
    const lines = holders
      .slice(0, 3)
      .map(
        (each) =>
          `On node/${each.spec?.nodeName ?? ''}, ${label(itemOf(PODS, each))} holds the host port ${listOf(sharedWith(each))}.`,
      );
    return {
      evidence: [
        ...(lines.length > 0 ? lines : [`The pods need the host port ${listOf(wanted)}.`]),
        ...(problem.evidence ?? []),
      ],
    };
  };
  return {
    ...problem,
    explain,
    contested: { what: 'the host port', isHeldBy: (other) => sharedWith(other).length > 0 },
  };
}
