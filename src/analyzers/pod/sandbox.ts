import { PODS } from '../../k8s/builtin-types.ts';
import { isLive, podLabel } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { itemOf, label } from '../../k8s/resource.ts';
import { podsByNode } from '../../snapshot/lookups.ts';
import { editSpec, quoted, suggest, suggestForPod } from '../../workloads/messages.ts';
import { statusWord } from '../../workloads/pod-status.ts';
import { nodeFault, workloadFault, type PodRule } from '../../workloads/problem.ts';
import { lacksSandbox } from '../../workloads/timeline.ts';
import { isPluginPod } from './node-plugins.ts';

const SANDBOX_ERRORS = [
  {
    code: 'node-addresses-exhausted',
    pattern:
      /failed to assign an IP|no IP addresses available|no IPs currently available|no (available|free) (IP|address)|range is full|no more free|InsufficientFreeAddresses|IP.* exhausted|all addresses are reserved/i,
    summary: 'There is no IP address left for pods on {}.',
    next: "Add a subnet or pod CIDR, make the range larger, or lower the node's maxPods. If the node runs only a few pods, the network plugin has leaked addresses.",
  },
  {
    code: 'node-network-down',
    pattern: /^(?!.*sandbox image).*(network|cni|plugin type=)/is,
    summary: 'The network plugin on {} cannot set up the network for new pods.',
    next: "Read the logs of the network plugin's pod on that node. If the error is Unauthorized, restart that pod to renew its token. That can interrupt the network of the other pods on the node.",
  },
  {
    code: 'sandbox-failed',
    pattern: /^/,
    summary: 'The container runtime on {} cannot create pod sandboxes.',
    next: 'To read the logs, run this on the node: journalctl -u containerd -u kubelet',
  },
] as const;

/** The runtime creates the sandbox, with the pod's IP address, after the volumes are mounted and before images are pulled. */
export const sandboxFailure: PodRule = (ctx, { pod, events, warnings, workload }) => {
  const node = pod.spec?.nodeName;
  const warning = warnings.find(({ reason }) => reason === 'FailedCreatePodSandBox' || reason === 'NetworkNotReady');
  if (!node || (!warning && (pod.spec?.hostNetwork || !lacksSandbox(pod, events)))) return undefined;
  const message = (warning?.message ?? '').replace(/ ?\\?"[0-9a-f]{32,}\\?"/g, '');
  const evidence = [warning ? quoted(warning.reason ?? '', message) : `${podLabel(pod)} has no sandbox and no IP.`];
  if (/no runtime for|RuntimeClass|sysctl|seccomp|network-attachment-definition|OOM-killed/.test(message))
    return {
      ...workloadFault('container-config', workload),
      summary: `The container runtime cannot create the sandbox that ${podLabel(pod)} asks for.`,
      evidence,
      advice: [editSpec(ctx, workload, 'Change the setting that the error names, or select nodes that support it')],
    };
  const [, network, other] = SANDBOX_ERRORS;
  const { code, summary, next } = warning
    ? (SANDBOX_ERRORS.find(({ pattern }) => pattern.test(message)) ?? other)
    : network;
  const podsOnNode = code === 'sandbox-failed' ? [] : podsByNode(ctx.read)?.get(node);
  const plugin = podsOnNode?.find((each) => isPluginPod(each, 'network') && isLive(each) && !isTrue(each, 'Ready'));
  // Without events, the only evidence is a plugin pod that is not Ready.
  if (!warning && (!plugin || plugin.metadata.uid === pod.metadata.uid)) return undefined;
  if (plugin) evidence.push(`The plugin's ${label(itemOf(PODS, plugin))} has the status ${statusWord(plugin)}.`);
  const listPods = ['get', 'pods', '-A', '-o', 'wide', '--field-selector', `spec.nodeName=${node}`];
  const inspect = plugin
    ? suggestForPod(ctx, "To read the plugin's log", 'logs', plugin, '--all-containers')
    : suggest(ctx, 'To list the pods on the node', ...listPods);
  return {
    ...nodeFault(ctx, code, [node]),
    summary: ({ nodes }) => summary.replace('{}', () => nodes),
    evidence,
    advice: [{ text: next }, inspect],
  };
};
