import { dryRunOf, tryOut } from '../admission/dry-runs.ts';
import { managerOf } from '../controllers/manager.ts';
import { fixWrite } from '../findings/live.ts';
import { DEPLOYMENTS, REPLICA_SETS } from '../k8s/builtin-types.ts';
import { failedWebhook, isDenial, isForbidden } from '../k8s/failure.ts';
import { controllerOf, textAt } from '../k8s/objects.ts';
import { isServing, podLabel, templateOf } from '../k8s/pods.ts';
import { isRolledOut, wantedPods } from '../k8s/readiness.ts';
import { label } from '../k8s/resource.ts';
import { namesOfUnseen } from '../snapshot/query.ts';
import type { Change } from '../steps/change.ts';
import { isScaledUp } from '../steps/marks.ts';
import type { TemporaryChangeSpec } from '../steps/step.ts';
import { excerpt, listOf } from '../text/words.ts';
import { autoscalersOf } from '../workloads/autoscalers.ts';
import type { PodContext } from '../workloads/context.ts';
import type { Workload } from '../workloads/workload-index.ts';
import { coversLabels, desiredAt, settingOf, type BudgetState } from './budgets.ts';
import type { Eviction } from './evictions.ts';
import { ignoresCordon } from './nodes.ts';
import { volumesOfPod } from './room.ts';

/** Why one more replica must not be used to move this pod. Undefined if it satisfies the budget and is safe. */
export function whyNoExtraReplica(
  ctx: PodContext,
  { pod, workload, budgets: [state], noRoom }: Eviction,
): string | undefined {
  if (!state || state.problem === 'failing') return 'the status of the budget cannot be computed';
  const { budget, size } = state;
  const name = workload && label(workload.item, pod.metadata.namespace);
  if (desiredAt(budget, size + 1) > size) return `with ${settingOf(budget)}, the budget would still allow no eviction`;
  if (
    workload?.item.type !== DEPLOYMENTS &&
    ctx.workloadIndex.unlisted.some((type) => [DEPLOYMENTS, REPLICA_SETS].includes(type))
  )
    return `it is not known whether ${podLabel(pod)} belongs to a Deployment`;
  if (workload?.item.type !== DEPLOYMENTS || !name) return `${podLabel(pod)} does not belong to a Deployment`;
  const { item, object } = workload;
  if (ctx.context.abandoned?.has(item.metadata.uid))
    return 'this run has tried one, and the new pod did not become ready';
  if (!coversLabels(budget, templateOf(object).metadata?.labels))
    return `a new pod of ${name} would not have the labels that the budget selects`;
  if (!isRolledOut(item.type.kind, object) || state.pods.filter(isServing).length < size || isScaledUp(object))
    return `${name} is in a rollout, is already scaled up, or has pods that are not ready`;
  const owner = controllerOf(item);
  if (owner) return `${label(owner)} owns ${name}, and its controller would scale it back`;
  const { value, unseen } = ctx.read.track(() =>
    ctx.read.all(
      () => autoscalersOf(ctx.read, ctx.context, item),
      () => volumesOfPod(ctx, pod),
    ),
  );
  const [[autoscaler], volumes] = value;
  if (autoscaler) return `${label(autoscaler, pod.metadata.namespace)} sets the replicas of ${name}`;
  // An ephemeral volume has a new claim for each pod.
  const single = volumes.find(
    ({ claim }) =>
      controllerOf(claim)?.uid !== pod.metadata.uid && !claim.spec?.accessModes?.some((mode) => mode.endsWith('Many')),
  );
  if (single)
    return `only one node at a time can mount persistentvolumeclaim/${single.claim.metadata.name} (${listOf(single.claim.spec?.accessModes ?? [])})`;
  const disk = pod.spec?.volumes?.find(
    (each) =>
      each.awsElasticBlockStore ?? each.azureDisk ?? each.gcePersistentDisk ?? each.cinder ?? each.rbd ?? each.iscsi,
  );
  if (disk) return `only one node at a time can mount the volume ${disk.name}`;
  if (unseen.length > 0) return `${namesOfUnseen(unseen)} could not be read`;
  if (textAt(object, 'spec', 'strategy', 'type') === 'Recreate')
    return `${name} has the strategy Recreate, so its pods may not be able to run side by side`;
  if (ignoresCordon(pod, workload)) return 'the new pod could be put on this node although it is cordoned';
  return noRoom ? `no other node has room for it (${noRoom})` : whyNotScaled(ctx, workload, state);
}

/** Without the scale-up, the steps after it would wait for ever. A `diff` needs no write permission, so it still shows them. */
function whyNotScaled(ctx: PodContext, workload: Workload, state: BudgetState): string | undefined {
  const { read, context } = ctx;
  if (context.options.fix !== 'drain') return undefined;
  const [failure] = tryOut(read, context, dryRunOf(extraReplica(ctx, workload, state, [0, 0]).apply)).failures;
  const isRefused =
    failure && (isForbidden(failure) ? context.mode === 'fix' : isDenial(failure) || failedWebhook(failure));
  return isRefused ? `the API server refuses to scale the Deployment: ${excerpt(failure.message, 300)}` : undefined;
}

/** Adds one replica from the first of these turns to the second. */
export function extraReplica(
  { read }: PodContext,
  { item, object }: Workload,
  { item: budget }: BudgetState,
  [first, last]: [number, number],
): TemporaryChangeSpec {
  const replicas = wantedPods(item.type.kind, object);
  const scale = (from: number, to: number, mark: 'add' | 'remove'): Change => {
    return { op: 'set', field: ['spec', 'replicas'], from, to, mark, isExtraReplica: true };
  };
  const why = `${label(budget, item.metadata.namespace)} then allows an eviction. The replicas are put back afterwards, also after a failure or Ctrl-C.`;
  const manager = managerOf(read, item);
  const warning = manager?.isGitOps ? `If ${manager.name} reverts this change, the run stops.` : undefined;
  return {
    kind: 'temporary',
    apply: {
      ...fixWrite(
        item,
        scale(replicas, replicas + 1, 'add'),
        'safe',
        `Scale {} up from ${replicas} to ${replicas + 1}`,
        why,
        warning,
      ),
      turn: first,
    },
    restore: {
      ...fixWrite(item, scale(replicas + 1, replicas, 'remove'), 'safe', `Scale {} back to ${replicas}`),
      turn: last,
    },
  };
}
