import { PODS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { label } from '../../model/resource.ts';
import { failingAgent } from './agents.ts';
import { atNode, atWorkload, inManifest, nodeList, nodesBlamed, onPod, quoted, type PodRule } from './diagnosis.ts';
import { statusWord } from './symptoms.ts';
import { lacksSandbox } from './timeline.ts';

const KINDS = [
  {
    code: 'node-addresses-exhausted',
    sign: /failed to assign an IP|no IP addresses available|no (available|free) (IP|address)|range is full|no more free|InsufficientFreeAddresses|IP.* exhausted|all addresses are reserved/i,
    summary: 'There is no IP address left for pods on {}.',
    next: "Enlarge or add a subnet or pod range, or lower the node's maxPods. If few pods run there, the plugin has leaked addresses.",
  },
  {
    code: 'node-network-down',
    sign: /^(?!.*sandbox image).*(network|cni|plugin type=)/is,
    summary: 'The network plugin on {} fails to connect new pods.',
    next: "Read the logs of the network plugin's pod on that node. If it is refused as unauthorized, restarting that pod renews its token.",
  },
  {
    code: 'sandbox-failed',
    sign: /^/,
    summary: 'The container runtime on {} cannot create pod sandboxes.',
    next: 'On the node: journalctl -u containerd -u kubelet',
  },
] as const;

/** The step after volumes and before images: the pod's namespaces and its address. */
export const sandbox: PodRule = (ward, { pod, events, warnings, workload }) => {
  const node = pod.spec?.nodeName;
  const warning = warnings.find(({ reason }) => reason === 'FailedCreatePodSandBox' || reason === 'NetworkNotReady');
  if (!node || (!warning && (pod.spec?.hostNetwork || !lacksSandbox(pod, events)))) return undefined;
  const message = (warning?.message ?? '').replace(/ ?\\?"[0-9a-f]{32,}\\?"/g, '');
  const evidence = [
    warning ? quoted(warning.reason ?? '', message) : `pod/${pod.metadata.name} has no sandbox and no IP.`,
  ];
  if (/no runtime for|RuntimeClass|sysctl|seccomp|network-attachment-definition|OOM-killed/.test(message)) {
    return {
      ...atWorkload(workload),
      code: 'container-config',
      explain: () => ({
        summary: `The runtime cannot give pod/${pod.metadata.name} the sandbox that its spec asks for.`,
        evidence,
        advice: [inManifest(ward, workload, 'Change what the message names, or select nodes that support it')],
      }),
    };
  }
  const { code, summary, next } = warning ? (KINDS.find(({ sign }) => sign.test(message)) ?? KINDS[2]) : KINDS[1];
  const agent = code === 'sandbox-failed' ? undefined : failingAgent(ward, node, 'network');
  // Without events, a plugin that is not running is the one sign left.
  if (!warning && (!agent || agent.metadata.uid === pod.metadata.uid)) return undefined;
  const neighbours = ['get', 'pods', '-A', '-o', 'wide', '--field-selector', `spec.nodeName=${node}`];
  return {
    ...atNode(ward, node),
    code,
    identity: 'nodes',
    explain: (cases) => ({
      summary: summary.replace('{}', () => nodeList(nodesBlamed(cases))),
      evidence: [
        ...evidence,
        ...(agent
          ? [`The plugin's ${label({ type: PODS, metadata: agent.metadata })} shows ${statusWord(agent)}.`]
          : []),
      ],
      advice: [
        { text: next },
        agent
          ? { text: "To read the plugin's log", command: onPod(ward, 'logs', agent, '--all-containers') }
          : { text: 'To see what runs there', command: kubectl(ward.context, ...neighbours) },
      ],
    }),
  };
};
