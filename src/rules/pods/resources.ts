import { DAEMON_SETS } from '../../model/builtin-types.ts';
import { listOf, unique } from '../../model/words.ts';
import { containersOf, podsByNode, type Node, type Pod } from './census.ts';
import {
  atWorkload,
  describeNode,
  inManifest,
  workloadList,
  type Diagnosis,
  type Patient,
  type Ward,
} from './diagnosis.ts';

const DECIMAL: Readonly<Record<string, number>> = { n: -3, u: -2, m: -1, k: 1, K: 1, M: 2, G: 3, T: 4, P: 5, E: 6 };

export function quantity(text: string | undefined): number {
  const [, digits = '0', prefix = '', binary] = /^([\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]?)(i?)$/.exec(text ?? '') ?? [];
  return Number(digits) * (binary ? 1024 : 1000) ** (DECIMAL[prefix] ?? 0);
}

function spell(resource: string, amount: number): string {
  if (resource === 'cpu')
    return Math.round(amount * 1000) % 1000 === 0 ? `${Math.round(amount)}` : `${Math.round(amount * 1000)}m`;
  if (!/memory|storage|hugepages/.test(resource)) return `${amount}`;
  return amount >= 2 ** 30 ? `${Number((amount / 2 ** 30).toFixed(1))}Gi` : `${Math.round(amount / 2 ** 20)}Mi`;
}

/** As the scheduler counts it: init containers run one at a time, and sidecars stay. */
export function requestOf({ spec }: Pick<Pod, 'spec'>, resource: string): number {
  if (resource === 'pods') return 1;
  let [lasting, peak] = [0, 0];
  for (const { resources, restartPolicy } of spec?.initContainers ?? []) {
    const amount = quantity(resources?.requests?.[resource]);
    peak = Math.max(peak, lasting + amount);
    if (restartPolicy === 'Always') lasting += amount;
  }
  for (const { resources } of spec?.containers ?? []) lasting += quantity(resources?.requests?.[resource]);
  return (
    (quantity(spec?.resources?.requests?.[resource]) || Math.max(lasting, peak)) + quantity(spec?.overhead?.[resource])
  );
}

const allocatable = (node: Node, resource: string): number => quantity(node.status?.allocatable?.[resource]);

/** The resources of which the pod asks more than any of these nodes has, even empty. */
export function beyondAll(pod: Pod, nodes: readonly Node[]): string[] {
  const asked = unique(containersOf(pod).flatMap(({ resources }) => Object.keys(resources?.requests ?? {})));
  const known = nodes.filter(({ status }) => status?.allocatable);
  return asked.filter((resource) => {
    const request = requestOf(pod, resource);
    return known.length > 0 && known.every((node) => allocatable(node, resource) < request);
  });
}

function numbers({ look }: Ward, pod: Pod, resource: string, nodes: readonly Node[]): string {
  const asks = `pod/${pod.metadata.name} ${resource === 'pods' ? 'needs a pod slot' : `requests ${spell(resource, requestOf(pod, resource))} ${resource}`}.`;
  const placed = podsByNode(look);
  const rooms = nodes.map((node) => {
    const total = allocatable(node, resource);
    const used = (placed?.get(node.metadata.name) ?? []).reduce((sum, each) => sum + requestOf(each, resource), 0);
    return { name: node.metadata.name, total, free: Math.max(0, total - used) };
  });
  const [largest] = rooms.toSorted((a, b) => b.total - a.total);
  const [emptiest] = rooms.toSorted((a, b) => b.free - a.free);
  if (!largest || !emptiest) return asks;
  if (largest.total === 0) return `${asks} No node that it may run on offers any.`;
  if (!placed || largest.total < requestOf(pod, resource))
    return `${asks} The largest node that it may run on, ${largest.name}, has ${spell(resource, largest.total)} in all.`;
  return `${asks} The node with most room, ${emptiest.name}, has ${spell(resource, emptiest.free)} of ${spell(resource, emptiest.total)} unrequested.`;
}

/** A pod too large for any node is its own cause. Pods that find the nodes full share one. */
export function shortOf(
  ward: Ward,
  { pod, workload }: Patient,
  lacking: readonly string[],
  nodes: readonly Node[],
  said: string,
): Diagnosis {
  const impossible = beyondAll(pod, nodes);
  const resources = (impossible.length > 0 ? impossible : unique(lacking)).toSorted();
  const isUnoffered = impossible.some((resource) => nodes.every((node) => allocatable(node, resource) === 0));
  const isOversized = impossible.length > 0 && !isUnoffered;
  const isPinned = workload.item.type === DAEMON_SETS;
  const what = listOf(resources.map((resource) => (resource === 'pods' ? 'pod slots' : resource)));
  const own = atWorkload(workload, what);
  const names = nodes.map(({ metadata }) => metadata.name);
  const next = isUnoffered
    ? 'Add such a node, or check the device plugin that should advertise it. To see what nodes offer'
    : resources.includes('pods')
      ? "Add a node, or raise the kubelet's maxPods. To see what runs there"
      : `${isPinned ? 'More nodes do not help a DaemonSet: give it a higher priority class, or make room' : `Add a ${isOversized ? 'larger ' : ''}node`}. Requests count, not use. To see them`;
  return {
    ...own,
    code: 'insufficient-resources',
    identity: isOversized || isPinned ? own.identity : `${what} ${names.join()}`,
    explain: (cases) => ({
      summary: isOversized
        ? `${workloadList(cases)} requests more ${what} than any node has.`
        : `No node has enough ${what} free for ${workloadList(cases)}.`,
      evidence: [...resources.map((resource) => numbers(ward, pod, resource, nodes)), said],
      advice: [
        describeNode(ward, names.length === 1 ? names : [], next),
        ...(resources.includes('pods') ? [] : [inManifest(ward, workload, 'Or request less')]),
      ],
    }),
  };
}
