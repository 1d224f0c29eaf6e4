import { conditionsOf } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { count, listOf, unique } from '../../model/words.ts';
import { controllerOf, nodesOf, podsByNode, type Node, type Pod } from './census.ts';
import { nodeList, type Ward } from './diagnosis.ts';
import { statusWord } from './symptoms.ts';

const MOST_DIFFERENCES = 6;
/** DaemonSets whose absence from a node is worth a word. Many others run on some nodes only. */
const AGENT =
  /cni|calico|cilium|flannel|weave|antrea|canal|ovn|multus|aws-node|azure-|netd|anetd|kube-proxy|kube-router|csi|longhorn/;

function traitsOf(node: Node, pods: readonly Pod[]): Map<string, string> {
  const { labels = {} } = node.metadata;
  const info = node.status?.nodeInfo;
  const agents = pods.flatMap((pod): [string, string][] => {
    const owner = controllerOf(pod);
    return owner?.kind === 'DaemonSet'
      ? [[`agent ${owner.name}`, isTrue(pod, 'Ready') ? 'ready' : statusWord(pod)]]
      : [];
  });
  const traits: [string, string | undefined][] = [
    ...conditionsOf(node).map(({ type, status }): [string, string] => [type, status]),
    ...agents,
    ['kubelet', info?.kubeletVersion],
    ['runtime', info?.containerRuntimeVersion],
    ['kernel', info?.kernelVersion],
    ['instance type', labels['node.kubernetes.io/instance-type'] ?? labels['beta.kubernetes.io/instance-type']],
    ['system', info?.osImage],
    ['architecture', info?.architecture],
  ];
  return new Map(traits.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

/** How the suspects differ from every healthy node. A value that one healthy node shares explains nothing. */
export function compareNodes({ look }: Ward, suspects: readonly string[]): string[] {
  const nodes = [...(nodesOf(look)?.values() ?? [])];
  const blamed = new Set(suspects);
  const sick = nodes.filter(({ metadata }) => blamed.has(metadata.name));
  const well = nodes.filter((node) => !blamed.has(node.metadata.name) && isTrue(node, 'Ready'));
  if (sick.length === 0 || well.length === 0) return [];
  const pods = podsByNode(look);
  const [ours = [], theirs = []] = [sick, well].map((some) =>
    some.map((node) => traitsOf(node, pods?.get(node.metadata.name) ?? [])),
  );
  const differences = unique([...ours, ...theirs].flatMap((traits) => [...traits.keys()])).flatMap((name) => {
    const [here = [], there = []] = [ours, theirs].map((side) =>
      unique(side.map((traits) => traits.get(name) ?? 'absent')),
    );
    const isTelling = name.startsWith('agent ')
      ? here.join() !== 'ready' && (AGENT.test(name) || here.join() !== 'absent')
      : !here.includes('absent');
    return isTelling && !here.some((value) => there.includes(value))
      ? [`${name} ${listOf(here, 2)} (others: ${listOf(there, 2)})`]
      : [];
  });
  const others = well.length === 1 ? 'the other ready node' : `the ${count(well.length, 'other ready node')}`;
  return [
    differences.length > 0
      ? `Unlike ${others}, ${nodeList(suspects)} ${sick.length > 1 ? 'have' : 'has'} ${differences.slice(0, MOST_DIFFERENCES).join('; ')}.`
      : `No condition, version${pods ? ', agent' : ''} or instance type sets ${nodeList(suspects)} apart from ${others}.`,
  ];
}
