import type { V1Pod } from '@kubernetes/client-node';
import { eventsSinceMarked } from '../../controllers/signs.ts';
import { NODES, isPod, PODS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { conditionOf, describeCondition, type KubeObject, type Stored } from '../../model/objects.ts';
import { label, referenceTo, type Item } from '../../model/resource.ts';
import type { Proposal } from '../../model/step.ts';
import { duration, excerpt } from '../../model/words.ts';
import { ripeAt, type Rule, type Scene } from './scene.ts';
import { deletion, untilGone } from './steps.ts';

type Pod = Stored<V1Pod>;

/** A grace period that ends sooner than this is not worth a separate round: the node is blamed at once. */
const NEARLY_OVER = 30_000;
/** What a healthy kubelet may take after the grace period, for volumes and the network. */
const TEARDOWN = 15_000;

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** A deleted pod stays until its kubelet confirms that it has stopped. */
export const pod: Rule = (look, context, scene) => {
  const stopping = scene.held.filter(
    ({ item, fate }) => fate === 'marked' && isPod(item) && item.metadata.deletionGracePeriodSeconds,
  );
  return look.each(stopping, ({ item }) => explain(look, context, scene, item));
};

function explain(look: Look, context: Context, scene: Scene, item: Item): Cause {
  const { namespace, uid, deletionTimestamp = '' } = item.metadata;
  const pods = look.once(
    `pods by uid ${namespace ?? ''}`,
    () => new Map(look.glance<Pod>(PODS, { namespace }).map((each) => [each.metadata.uid, each])),
  );
  const name = pods.get(uid)?.spec?.nodeName;
  const node = name ? look.get({ type: NODES, name }) : undefined;
  const deadline = Date.parse(deletionTimestamp);
  const left = deadline - look.now;
  const trouble = name && node?.ok ? troubleOf(look, node.value) : undefined;
  const subject = name
    ? referenceTo({ type: NODES, name, uid: node?.ok ? node.value?.metadata.uid : undefined })
    : referenceTo(item);
  const where = name ? `node/${name}` : 'its node';
  const force = (warning: string): Proposal[] => [
    {
      ...deletion(context, scene, item, 'forced', warning),
      change: { op: 'delete', immediately: true },
      action: 'Force-delete {}',
      notBefore: Math.max(deadline, ripeAt(scene, context)),
      awaitsKubelet: deadline > ripeAt(scene, context),
    },
  ];
  const twoWriters =
    'Its containers may still be running. A replacement can then start beside them, and two writers on one volume corrupt it.';

  if (trouble && left < NEARLY_OVER) {
    const exists = node?.ok && node.value !== undefined;
    return {
      code: 'node-lost',
      identity: where,
      summary: `${where} ${exists ? 'is not ready' : 'no longer exists'}, so nothing confirms that its pods have stopped.`,
      subject,
      evidence: [trouble],
      affected: [item],
      advice: [
        exists
          ? {
              text: 'Bring the node back. Or, once you are sure that it is powered off, delete it, which removes all of its pods',
              command: kubectl(context, 'delete', 'node', name ?? ''),
            }
          : { text: 'Kubernetes removes the pods of a deleted node after about a minute.' },
      ],
      stance: 'stop',
      remedy: [],
      override: { offer: `${twoWriters} If the machine is really off`, remedy: force(twoWriters) },
    };
  }
  // An orphan's kubelet can report nothing until a namespace stands in.
  const isOrphan = scene.of === 'orphans';
  const ableSince =
    isOrphan && !context.options.force ? Date.parse(scene.namespace?.metadata.creationTimestamp ?? '') || look.now : 0;
  if (look.now - Math.max(deadline, ableSince) < Math.max(TEARDOWN, context.options.stuckAfter)) {
    return {
      code: 'pod-stopping',
      identity: namespace ?? '',
      summary: 'Pods are inside their grace period, and are only being waited for.',
      subject: referenceTo(item),
      evidence: [
        left > 0 ? `${label(item)} has ${duration(left)} left to stop.` : `${label(item)} is being torn down.`,
        ...(trouble ? [`${where}: ${trouble}`] : []),
      ],
      affected: [item],
      advice: [],
      stance: 'wait',
      remedy: [untilGone(isOrphan ? 'cleanup' : 'drain', [item])],
    };
  }
  const warning = eventsSinceMarked(look, item)?.find(({ type }) => type === 'Warning');
  return {
    code: 'pod-not-stopping',
    identity: where,
    summary: `The kubelet of ${where} has not confirmed that its pods have stopped.`,
    subject,
    evidence: [
      `The grace period of ${label(item)} ended ${duration(-left)} ago.`,
      node?.ok ? 'The node is Ready.' : 'The node could not be read.',
      ...(warning ? [excerpt(`${warning.reason ?? ''}: ${warning.message ?? ''}`)] : []),
    ],
    affected: [item],
    advice: [{ text: 'On the node, look for a hung container, unmount or network teardown: journalctl -u kubelet' }],
    stance: 'stop',
    remedy: [],
    override: { offer: `${twoWriters} To delete it all the same`, remedy: force(twoWriters) },
  };
}

function troubleOf(look: Look, node: KubeObject | undefined): string | undefined {
  if (!node) return 'The Node object has been deleted.';
  const ready = conditionOf(node, 'Ready');
  if (!ready) return 'Its kubelet has never reported.';
  if (ready.status === 'True') return undefined;
  const since = Date.parse(ready.lastTransitionTime ?? '');
  return `${Number.isNaN(since) ? '' : `For ${duration(look.now - since)}: `}${excerpt(describeCondition(ready))}`;
}
