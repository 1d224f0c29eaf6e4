import { controllerOf } from '../../k8s/objects.ts';
import type { Pod } from '../../k8s/pods.ts';

/** The names of DaemonSets that give the pods on a node their network or their volumes. */
const PLUGIN_NAMES = {
  network:
    /\bcni\b|calico-node|^cilium$|flannel|weave-net|antrea-agent|\bcanal$|ovnkube-node|multus|^aws-node$|^a?netd$|kube-router|kindnet/,
  storage: /csi/,
} as const;

export function isPluginPod(pod: Pod, role: keyof typeof PLUGIN_NAMES): boolean {
  const owner = controllerOf(pod);
  return owner?.kind === 'DaemonSet' && PLUGIN_NAMES[role].test(owner.name);
}
