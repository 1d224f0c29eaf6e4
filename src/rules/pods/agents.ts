import { isTrue } from '../../model/readiness.ts';
import { controllerOf, isLive, podsByNode, type Pod } from './census.ts';
import type { Ward } from './diagnosis.ts';

/** The DaemonSets without which a node's pods get no network, or no volumes. */
const ROLES = {
  network:
    /\bcni\b|calico-node|^cilium$|flannel|weave-net|antrea-agent|\bcanal$|ovnkube-node|multus|^aws-node$|^a?netd$|kube-router|kindnet/,
  storage: /csi/,
} as const;

export type Role = keyof typeof ROLES;

export function isAgent(pod: Pod, role: Role): boolean {
  const owner = controllerOf(pod);
  return owner?.kind === 'DaemonSet' && ROLES[role].test(owner.name);
}

export const failingAgent = ({ look }: Ward, node: string, role: Role): Pod | undefined =>
  podsByNode(look)
    ?.get(node)
    ?.find((pod) => isAgent(pod, role) && isLive(pod) && !isTrue(pod, 'Ready'));
