import type { V1StorageClass } from '@kubernetes/client-node';
import { CLAIMS, STORAGE_CLASSES } from '../../k8s/builtin-types.ts';
import { isTerminating, type Stored } from '../../k8s/objects.ts';
import { claimsOf, podLabel, type Claim } from '../../k8s/pods.ts';
import { kubectlArguments, label, wholeItem } from '../../k8s/resource.ts';
import { blamesVolumes } from '../../workloads/binding.ts';
import { find, type PodContext } from '../../workloads/context.ts';
import { suggest } from '../../workloads/messages.ts';
import { objectFault, workloadFault, type PodRule } from '../../workloads/problem.ts';
import { lacksSandbox } from '../../workloads/timeline.ts';
import { schedulerEvidence, schedulerMessage } from './scheduler.ts';

/** A pod is scheduled only if each of its claims exists, and is bound or can be bound on the chosen node. */
export const unusableClaim: PodRule = (ctx, unready) => {
  const { pod, workload } = unready;
  const isScheduled = Boolean(pod.spec?.nodeName);
  const names = isScheduled && !lacksSandbox(pod, unready.events) ? [] : claimsOf(pod);
  const message = schedulerMessage(unready);
  const evidence = message ? [schedulerEvidence(unready)] : [];
  const { namespace = '' } = pod.metadata;
  for (const name of names) {
    const found = find<Claim>(ctx, CLAIMS, name, namespace);
    if (!found.ok) {
      if (!/persistentvolumeclaim/i.test(message)) return undefined;
      return {
        ...workloadFault('claim-unbound', workload),
        summary: ({ workloads }) => `A PersistentVolumeClaim of ${workloads} cannot be used.`,
        evidence,
        advice: [suggest(ctx, 'To see why', 'describe', 'pvc', ...names, '-n', namespace)],
      };
    }
    const claim = found.value;
    const address = { type: CLAIMS, namespace, name, uid: claim?.metadata.uid };
    if (!claim || (isTerminating(claim) && !isScheduled)) {
      const text = claim
        ? 'Wait for the deletion to finish, then create the claim again. If the deletion is stuck'
        : 'Create the claim, or correct its name in the pod spec. To list the claims';
      const words = claim ? ['unstick', ...kubectlArguments(address)] : ['get', 'pvc', '-n', namespace];
      return {
        ...objectFault('claim-missing', address),
        summary: `${label(address)} ${claim ? 'is being deleted' : 'does not exist'}.`,
        evidence: [`${podLabel(pod)} mounts this claim.`, ...evidence],
        advice: [suggest(ctx, text, ...words)],
      };
    }
    if (claim.status?.phase === 'Bound' || waitsForPod(ctx, claim, message)) continue;
    // The claim analyzer says why the claim is not bound, and decides which claims share a cause.
    const [summary, because] = [`${label(address)} is not bound.`, [wholeItem(CLAIMS, claim)]];
    return { ...objectFault('claim-unbound', address), groupKey: '', because, summary, evidence };
  }
  return undefined;
};

/**
 * With WaitForFirstConsumer, a claim stays unbound until its pod is scheduled. Such a claim is the cause only if a node
 * has been selected, or if the scheduler's message is about volumes.
 */
function waitsForPod(ctx: PodContext, { metadata, spec }: Claim, message: string): boolean {
  const storageClass = find<Stored<V1StorageClass>>(ctx, STORAGE_CLASSES, spec?.storageClassName);
  return (
    (!storageClass.ok || storageClass.value?.volumeBindingMode === 'WaitForFirstConsumer') &&
    metadata.annotations?.['volume.kubernetes.io/selected-node'] === undefined &&
    !blamesVolumes(message)
  );
}
