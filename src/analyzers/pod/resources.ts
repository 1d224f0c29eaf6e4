import { DAEMON_SETS } from '../../k8s/builtin-types.ts';
import { typeOfKind } from '../../k8s/discovery.ts';
import { textAt } from '../../k8s/objects.ts';
import { podLabel, type Node, type Pod } from '../../k8s/pods.ts';
import { allocatable, requestedResources, requestOf } from '../../k8s/quantity.ts';
import { podsByNode } from '../../snapshot/lookups.ts';
import { listOf, unique } from '../../text/words.ts';
import type { PodContext } from '../../workloads/context.ts';
import { describeNode, editSpec } from '../../workloads/messages.ts';
import { workloadFault, type Problem, type UnreadyPod } from '../../workloads/problem.ts';
import { schedulerEvidence } from './scheduler.ts';

function formatAmount(resource: string, amount: number): string {
  if (resource === 'cpu')
    return Math.round(amount * 1000) % 1000 === 0 ? `${Math.round(amount)}` : `${Math.round(amount * 1000)}m`;
  if (!/memory|storage|hugepages/.test(resource)) return `${amount}`;
  return amount >= 2 ** 30 ? `${Number((amount / 2 ** 30).toFixed(1))}Gi` : `${Math.round(amount / 2 ** 20)}Mi`;
}

/** A DeviceClass can offer an extended resource, which then is in no node's allocatable. */
function isOfferedByDeviceClass({ read }: PodContext, resource: string): boolean {
  if (resource.startsWith('deviceclass.resource.kubernetes.io/')) return true;
  const type = resource.includes('/') ? typeOfKind(read.discovery(), 'resource.k8s.io', 'DeviceClass') : undefined;
  const classes = type && read.tryList(type);
  return (
    classes?.ok === true && classes.value.some((each) => textAt(each, 'spec', 'extendedResourceName') === resource)
  );
}

/** The resources for which the pod's request is larger than the whole capacity of every node. */
export function oversizedRequests(ctx: PodContext, pod: Pod, nodes: readonly Node[]): string[] {
  const known = nodes.filter(({ status }) => status?.allocatable);
  return requestedResources(pod).filter((resource) => {
    const request = requestOf(pod, resource);
    return (
      known.length > 0 &&
      known.every((node) => allocatable(node, resource) < request) &&
      !isOfferedByDeviceClass(ctx, resource)
    );
  });
}

function compareWithCapacity({ read }: PodContext, pod: Pod, resource: string, nodes: readonly Node[]): string {
  const format = (amount: number): string => formatAmount(resource, amount);
  const request = `${podLabel(pod)} ${resource === 'pods' ? 'needs a pod slot' : `requests ${format(requestOf(pod, resource))} ${resource}`}.`;
  const scheduled = podsByNode(read);
  const capacities = nodes.map((node) => {
    const total = allocatable(node, resource);
    const used = (scheduled?.get(node.metadata.name) ?? []).reduce((sum, each) => sum + requestOf(each, resource), 0);
    return { name: node.metadata.name, total, free: Math.max(0, total - used) };
  });
  const [largest] = capacities.toSorted((a, b) => b.total - a.total);
  const [emptiest] = capacities.toSorted((a, b) => b.free - a.free);
  if (!largest || !emptiest) return request;
  if (largest.total === 0) return `${request} None of the nodes that the pod can use has this resource.`;
  if (!scheduled || largest.total < requestOf(pod, resource))
    return `${request} The largest node that the pod can use, ${largest.name}, has ${format(largest.total)} in total.`;
  return `${request} On the node with the most room, ${emptiest.name}, only ${format(emptiest.free)} of ${format(emptiest.total)} is free.`;
}

/** Whether the pod would fit on the node of `other`, if `other` stopped. */
function fitsInPlaceOf({ read }: PodContext, pod: Pod, other: Pod, nodes: readonly Node[]): boolean {
  const node = nodes.find(({ metadata }) => metadata.name === other.spec?.nodeName);
  const others =
    node &&
    podsByNode(read)
      ?.get(node.metadata.name)
      ?.filter(({ metadata }) => metadata.uid !== other.metadata.uid);
  if (!node || !others) return false;
  return Object.keys(node.status?.allocatable ?? {}).every(
    (resource) =>
      [pod, ...others].reduce((sum, each) => sum + requestOf(each, resource), 0) <=
        allocatable(node, resource) + 1e-9 || requestOf(pod, resource) === 0,
  );
}

/** A pod that is too large for every node is a cause of its own. Pods that wait for the same full nodes share a cause. */
export function insufficientResources(ctx: PodContext, unready: UnreadyPod, lacking: string[], nodes: Node[]): Problem {
  const { pod, workload } = unready;
  const oversized = oversizedRequests(ctx, pod, nodes);
  const resources = (oversized.length > 0 ? oversized : unique(lacking)).toSorted();
  const isUnavailable = oversized.some((resource) => nodes.every((node) => allocatable(node, resource) === 0));
  const isTooLarge = oversized.length > 0 && !isUnavailable;
  const isDaemonSet = workload.item.type === DAEMON_SETS;
  const what = listOf(resources.map((resource) => (resource === 'pods' ? 'pod slots' : resource)));
  const names = nodes.map(({ metadata }) => metadata.name);
  const addCapacity = isDaemonSet
    ? 'More nodes do not help a DaemonSet. Move other pods off the node, or give it a higher priority class, which makes the scheduler stop other pods'
    : `Add a ${isTooLarge ? 'larger ' : ''}node`;
  const next = isUnavailable
    ? 'Add a node with this resource, or check the device plugin that should advertise it. To see what the nodes have'
    : resources.includes('pods')
      ? "Add a node, or raise the kubelet's maxPods. To see the pods on each node"
      : `${addCapacity}. The scheduler counts requests, not real usage. To see the requests`;
  return {
    ...workloadFault('insufficient-resources', workload, what),
    ...(!isTooLarge && !isDaemonSet && { groupKey: `${what} ${names.join()}` }),
    contested:
      oversized.length > 0
        ? undefined
        : { what: `the ${what}`, isHeldBy: (other) => fitsInPlaceOf(ctx, pod, other, nodes) },
    summary: ({ workloads }) =>
      isTooLarge
        ? `The pods of ${workloads} request more ${what} than any node has.`
        : `No node has enough free ${what} for ${workloads}.`,
    advice: [
      describeNode(ctx, next, names.length === 1 ? names[0] : undefined),
      ...(resources.includes('pods') ? [] : [editSpec(ctx, workload, "Or lower the pod's requests")]),
    ],
    explain: () => ({
      evidence: [...resources.map((each) => compareWithCapacity(ctx, pod, each, nodes)), schedulerEvidence(unready)],
    }),
  };
}
