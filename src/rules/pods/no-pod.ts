import { timeOf } from '../../controllers/signs.ts';
import { REPLICA_SETS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { targetKey } from '../../model/context.ts';
import { conditionOf, fieldAt, isMarked, type KubeObject } from '../../model/objects.ts';
import { isTrue, wantedPods } from '../../model/readiness.ts';
import { addressOf, itemOf, kubectlArguments, label, referenceTo, type Item } from '../../model/resource.ts';
import { duration } from '../../model/words.ts';
import { bornAt, controllerOf, eventsOf, isLive, timeAt, type Pod, type Workload } from './census.ts';
import { atWorkload, type Diagnosis, type Ward } from './diagnosis.ts';
import { fullQuota } from './quota.ts';
import { accountMissing, hasAccount, quotaFull, refused, retryNow } from './refused.ts';
import { leaseOf, silenceOf } from './scheduler.ts';

/** A running controller has made its next pod well within this. */
const USUAL_GAP = 15_000;
/** Where a controller reports how many pods it has, if not in `replicas`. */
const COUNTS: Readonly<Record<string, string>> = { DaemonSet: 'currentNumberScheduled', Job: 'active' };

interface Lack {
  readonly diagnosis: Diagnosis;
  readonly since: number;
}

/** The objects of a workload that have fewer pods than they should. */
export function shortMakers({ item, object, makers, pods }: Workload): KubeObject[] {
  const { kind } = item.type;
  if (isMarked(object) || kind === 'Pod') return [];
  const live = pods.filter(isLive);
  const byMaker = Map.groupBy(live, (pod) => controllerOf(pod)?.uid);
  const short = makers.filter((maker) => (byMaker.get(maker.metadata.uid)?.length ?? 0) < wantedPods(kind, maker));
  // A Deployment can also fall short by not making, or not scaling, its ReplicaSet.
  const isBehind = fieldAt(object, 'spec', 'paused') !== true && live.length < wantedPods(kind, object);
  return short.length === 0 && isBehind ? [object] : short;
}

const itemFor = ({ item, object }: Workload, maker: KubeObject): Item =>
  maker === object ? item : itemOf(REPLICA_SETS, maker);

/** Why a workload lacks pods, and since when. There is no pod to look at, so the reason is on its controller. */
export function noPod(ward: Ward, workload: Workload): Lack | undefined {
  const short = shortMakers(workload);
  const [first] = short;
  if (!first) return undefined;
  const newest = workload.pods.reduce((latest, pod) => Math.max(latest, bornAt(pod)), 0);
  for (const maker of short) {
    const condition = failureOf(maker);
    const event = eventsOf(ward.look, ward.census, maker, itemFor(workload, maker).type.kind).findLast(
      ({ reason = '', message }) => /^(FailedCreate|ReplicaSetCreateError)$/.test(reason) && message,
    );
    // Times are in whole seconds. A refusal that still holds is soon repeated.
    const recent = event && timeOf(event) > newest ? event : undefined;
    // The condition keeps the first refusal, and the events have the latest.
    const message = condition ? (event?.message ?? condition.message) : recent?.message;
    if (message?.includes('because it is being terminated')) return undefined;
    const since = timeAt(condition?.lastTransitionTime ?? recent?.firstTimestamp) || bornAt(maker);
    if (message) return { diagnosis: refused(ward, workload, itemFor(workload, maker), message), since };
  }
  const silence = silenceOf(ward, 'kube-controller-manager');
  if (silence === undefined || ward.look.now - newest < silence - USUAL_GAP) return untold(ward, workload, first);
  const diagnosis: Diagnosis = {
    code: 'controller-manager-down',
    identity: 'kube-controller-manager',
    subject: referenceTo(leaseOf('kube-controller-manager')),
    explain: () => ({
      summary: 'kube-controller-manager is not running, so no workload gets new pods.',
      evidence: [`Its Lease was last renewed ${duration(silence)} ago.`],
      advice: [{ text: 'Get it running, or ask your provider to.' }],
    }),
  };
  return { diagnosis, since: bornAt(workload.object) };
}

function failureOf(maker: KubeObject): ReturnType<typeof conditionOf> {
  if (isTrue(maker, 'ReplicaFailure')) return conditionOf(maker, 'ReplicaFailure');
  const progress = conditionOf(maker, 'Progressing');
  return progress?.reason === 'ReplicaSetCreateError' ? progress : undefined;
}

/** A controller may hold back on purpose: for a pod before this one, or for the pause after a failure. */
function isHoldingBack({ item, object, pods }: Workload): boolean {
  const { kind } = item.type;
  const manager = fieldAt(object, 'spec', 'managedBy') ?? 'kubernetes.io/job-controller';
  return (
    Number(fieldAt(object, 'status', COUNTS[kind] ?? 'replicas') ?? 0) >= wantedPods(kind, object) ||
    pods.some((pod) => isMarked(pod) || pod.status?.phase === 'Failed' || (isLive(pod) && !isTrue(pod, 'Ready'))) ||
    Boolean(fieldAt(object, 'status', 'failed')) ||
    manager !== 'kubernetes.io/job-controller'
  );
}

/** Only ReplicaSets keep a refusal in their status. For the others, once the events are gone, the template must tell. */
function untold(ward: Ward, workload: Workload, maker: KubeObject): Lack | undefined {
  const { look, census, context } = ward;
  const { item, object, pods } = workload;
  if (isHoldingBack(workload)) return undefined;
  const { namespace = '' } = item.metadata;
  const pause = Number(fieldAt(object, 'spec', 'minReadySeconds') ?? 0) * 1000;
  const since = [
    ...pods.map((pod) => Math.max(bornAt(pod), timeAt(conditionOf(pod, 'Ready')?.lastTransitionTime) + pause)),
    ...eventsOf(look, census, maker, itemFor(workload, maker).type.kind).flatMap((event) =>
      event.type === 'Normal' ? timeOf(event) : [],
    ),
  ].reduce((latest, time) => Math.max(latest, time), bornAt(maker));
  const template = (fieldAt(maker, 'spec', 'template') ?? {}) as Pick<Pod, 'spec'>;
  const account = template.spec?.serviceAccountName;
  if (account && hasAccount(ward, namespace, account) === false)
    return {
      diagnosis: accountMissing(ward, namespace, account, `The pod template of ${label(item)} names it.`),
      since,
    };
  const quota = fullQuota(ward, namespace, template);
  if (quota) return { diagnosis: quotaFull(ward, namespace, quota.name, quota.evidence), since };
  // A pod that this run has just deleted leaves no date behind.
  if (look.now - Math.max(since, context.progress[targetKey(addressOf(item))]?.at ?? 0) < USUAL_GAP) return undefined;
  const diagnosis: Diagnosis = {
    ...atWorkload(workload),
    code: 'pods-missing',
    explain: () => ({
      summary: `${label(item)} lacks pods, and no event or condition in sight says why.`,
      evidence: [
        `It should have ${wantedPods(item.type.kind, object)}, and has ${pods.filter(isLive).length}. Nothing has moved for ${duration(look.now - since)}.`,
      ],
      advice: [
        retryNow(ward, itemFor(workload, maker), 'To have its controller try again'),
        {
          text: 'A refusal then shows among its events. If none does, check kube-controller-manager',
          command: kubectl(context, 'describe', ...kubectlArguments(itemFor(workload, maker))),
        },
      ],
    }),
  };
  return { diagnosis, since };
}
