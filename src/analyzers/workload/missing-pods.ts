import { targetKey } from '../../findings/context.ts';
import { REPLICA_SETS, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { CONTROLLER_MANAGER } from '../../k8s/leases.ts';
import {
  conditionOf,
  createdAt,
  fieldAt,
  isTerminating,
  timeAt,
  type Condition,
  type KubeObject,
} from '../../k8s/objects.ts';
import { isLive, templateOf } from '../../k8s/pods.ts';
import { changedAt, isTrue, numberAt, wantedPods } from '../../k8s/readiness.ts';
import { addressOf, label, wholeItem, type Item } from '../../k8s/resource.ts';
import { timeOf } from '../../snapshot/events.ts';
import { expiredLease } from '../../snapshot/lookups.ts';
import { count, duration } from '../../text/words.ts';
import { eventsSeen, exists, type PodContext } from '../../workloads/context.ts';
import { retryNow, suggestDescribe } from '../../workloads/messages.ts';
import { accountMissing, objectFault, workloadFault, type Problem } from '../../workloads/problem.ts';
import { countedPods, ownersLackingPods, type Workload } from '../../workloads/workload-index.ts';
import { findFullQuota } from './quota.ts';
import { creationRefused } from './refused.ts';

/** A running controller creates its next pod in less time than this. */
const CREATE_DELAY = 15_000;
const JOB_CONTROLLER = 'kubernetes.io/job-controller';

type DatedProblem = Problem & { readonly since: number };

const itemFor = ({ item, object }: Workload, podOwner: KubeObject): Item =>
  podOwner === object ? item : wholeItem(REPLICA_SETS, podOwner);

/** A pod that was never created has no status, so the reason comes from the controller's conditions and events. */
export function whyPodsAreMissing(ctx: PodContext, workload: Workload): DatedProblem | undefined {
  const owners = ownersLackingPods(workload).map((each) => itemFor(workload, each));
  if (!owners[0]) return undefined;
  const newest = workload.pods.reduce((latest, pod) => Math.max(latest, createdAt(pod)), 0);
  for (const owner of owners) {
    const condition = failedCondition(owner.object);
    const event = eventsSeen(ctx, owner).findLast(
      ({ reason = '', message }) => /^(FailedCreate|ReplicaSetCreateError)$/.test(reason) && message,
    );
    // An error from the same second as the newest pod is ignored. If it still applies, the controller soon repeats it.
    const recent = event && timeOf(event) > newest ? event : undefined;
    // The condition keeps the first error, and the events have the latest error.
    const message = condition ? (event?.message ?? condition.message) : recent?.message;
    if (message?.includes('because it is being terminated')) return undefined;
    const since = timeAt(condition?.lastTransitionTime ?? recent?.firstTimestamp) || createdAt(owner);
    if (message) return { ...creationRefused(ctx, workload, owner, message), since };
  }
  const expired = expiredLease(ctx.read, CONTROLLER_MANAGER);
  if (!expired || ctx.read.now - newest < expired.silence - CREATE_DELAY)
    return checkTemplate(ctx, workload, owners[0]);
  return {
    ...objectFault('controller-manager-down', expired.lease),
    groupKey: '',
    because: [expired.lease],
    summary: 'kube-controller-manager is not running.',
    since: createdAt(workload.object),
  };
}

function failedCondition(owner: KubeObject | undefined): Condition | undefined {
  if (isTrue(owner, 'ReplicaFailure')) return conditionOf(owner, 'ReplicaFailure');
  const progress = conditionOf(owner, 'Progressing');
  return progress?.reason === 'ReplicaSetCreateError' ? progress : undefined;
}

/** A controller may wait on purpose, for example for an earlier pod to be Ready, or in a Job's back-off. */
const mayWaitOnPurpose = ({ item: { type }, object, pods, hasUnseenPods }: Workload): boolean =>
  hasUnseenPods ||
  countedPods(type.kind, object) >= wantedPods(type.kind, object) ||
  pods.some((pod) => isTerminating(pod) || pod.status?.phase === 'Failed' || (isLive(pod) && !isTrue(pod, 'Ready'))) ||
  numberAt(object, 'status', 'failed') > 0 ||
  (fieldAt(object, 'spec', 'managedBy') ?? JOB_CONTROLLER) !== JOB_CONTROLLER;

/** Only a ReplicaSet keeps the error in its status. After the events of other kinds expire, only the template is left. */
function checkTemplate(ctx: PodContext, workload: Workload, owner: Item): DatedProblem | undefined {
  if (mayWaitOnPurpose(workload)) return undefined;
  const { read, context } = ctx;
  const { item, object, pods } = workload;
  const { namespace } = item.metadata;
  const minReady = numberAt(object, 'spec', 'minReadySeconds') * 1000;
  const since = [
    ...pods.map((pod) => Math.max(createdAt(pod), changedAt(pod, 'Ready') + minReady)),
    ...eventsSeen(ctx, owner).flatMap((event) => (event.type === 'Normal' ? timeOf(event) : [])),
  ].reduce((latest, time) => Math.max(latest, time), createdAt(owner));
  const template = templateOf(owner.object as KubeObject);
  const account = { type: SERVICE_ACCOUNTS, namespace, name: template.spec?.serviceAccountName ?? '' };
  if (account.name && exists(ctx, account) === false)
    return { ...accountMissing(ctx, account, `The pod template of ${label(item)} uses this service account.`), since };
  const quota = findFullQuota(ctx, namespace, template);
  if (quota) return { ...quota, since };
  // A pod that this run has just deleted leaves no timestamp, so the time of the run's last write counts too.
  if (read.now - Math.max(since, context.progress[targetKey(addressOf(item))]?.at ?? 0) < CREATE_DELAY)
    return undefined;
  return {
    ...workloadFault('pods-missing', workload),
    since,
    summary: `${label(item)} has too few pods. No event or condition was found that says why.`,
    evidence: [
      `It has ${pods.filter(isLive).length} of ${count(wantedPods(item.type.kind, object), 'pod')}. Nothing has changed for ${duration(read.now - since)}.`,
    ],
    advice: [
      retryNow(ctx, owner),
      suggestDescribe(
        ctx,
        'Then look for an error in the events. If there is none, check kube-controller-manager',
        owner,
      ),
    ],
  };
}
