import { conditionsOf, controllerOf } from '../k8s/objects.ts';
import type { Node, Pod } from '../k8s/pods.ts';
import { isTrue } from '../k8s/readiness.ts';
import { nodesOf, podsByNode } from '../snapshot/lookups.ts';
import { count, listOf, unique } from '../text/words.ts';
import type { PodContext } from './context.ts';
import { nodeList } from './messages.ts';
import { statusWord } from './pod-status.ts';

const MOST_DIFFERENCES = 6;
/** It is worth reporting if a node lacks one of these DaemonSets. Many others are meant for only some nodes. */
const ESSENTIAL_DAEMON_SET =
  /cni|calico|cilium|flannel|weave|antrea|canal|ovn|multus|aws-node|azure-|netd|anetd|kube-proxy|kube-router|csi|longhorn/;

function propertiesOf(node: Node, pods: readonly Pod[]): Record<string, string | undefined> {
  const { labels = {} } = node.metadata;
  const info = node.status?.nodeInfo;
  const daemons = pods.flatMap((pod): [string, string][] => {
    const { kind, name = '' } = controllerOf(pod) ?? {};
    return kind === 'DaemonSet' ? [[`daemonset/${name}`, isTrue(pod, 'Ready') ? 'ready' : statusWord(pod)]] : [];
  });
  return {
    ...Object.fromEntries([...conditionsOf(node).map(({ type, status }) => [type, status] as const), ...daemons]),
    kubelet: info?.kubeletVersion,
    runtime: info?.containerRuntimeVersion,
    kernel: info?.kernelVersion,
    'instance type': labels['node.kubernetes.io/instance-type'] ?? labels['beta.kubernetes.io/instance-type'],
    'OS image': info?.osImage,
    architecture: info?.architecture,
  };
}

/** How the named nodes differ from every healthy node. A value that any healthy node also has is left out. */
export function compareNodes({ read }: PodContext, names: readonly string[]): string[] {
  const named = new Set(names);
  const { faulty, healthy } = Object.groupBy(nodesOf(read)?.values() ?? [], (node) =>
    named.has(node.metadata.name) ? 'faulty' : isTrue(node, 'Ready') ? 'healthy' : 'other',
  );
  if (!faulty || !healthy) return [];
  const pods = podsByNode(read);
  const sides = [faulty, healthy].map((side) =>
    side.map((node) => propertiesOf(node, pods?.get(node.metadata.name) ?? [])),
  );
  const differences = unique(sides.flat().flatMap(Object.keys)).flatMap((key) => {
    const [here = [], there = []] = sides.map((side) => unique(side.map((properties) => properties[key] || 'missing')));
    const isRelevant = key.startsWith('daemonset/')
      ? here.join() !== 'ready' && (ESSENTIAL_DAEMON_SET.test(key) || here.join() !== 'missing')
      : !here.includes('missing');
    const isDifferent = !here.some((value) => there.includes(value));
    return isRelevant && isDifferent ? [`${key} ${listOf(here, 2)} (others: ${listOf(there, 2)})`] : [];
  });
  const others = count(healthy.length, 'other Ready node');
  return [
    differences.length > 0
      ? `Compared with ${others}, ${nodeList(names)} ${faulty.length > 1 ? 'have' : 'has'} ${differences.slice(0, MOST_DIFFERENCES).join('; ')}.`
      : `No difference was found between ${nodeList(names)} and ${others} (checked conditions, versions${pods ? ', DaemonSet pods' : ''} and instance types).`,
  ];
}
