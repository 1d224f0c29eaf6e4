import type { V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { PODS, STATEFUL_SETS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { textAt, type Stored } from '../../model/objects.ts';
import { addressOf, kubectlArguments, label, referenceTo, type Item } from '../../model/resource.ts';
import { isFinished } from './pod.ts';
import type { Rule, Scene } from './scene.ts';
import { deletion, untilGone } from './steps.ts';

/** A guard is doing its job: it waits for an object that nobody is deleting. The guard itself is never removed. */
export const liveBlocker: Rule = (look, context, scene) =>
  look
    .each(scene.held, ({ item, fate, holdsUp }) => {
      if (fate !== 'live' || !holdsUp) return [];
      return item.type === PODS
        ? podInTheWay(look, context, scene, item, holdsUp.item)
        : [otherInTheWay(look, context, item, holdsUp.item, holdsUp.finalizer)];
    })
    .flat();

function podInTheWay(look: Look, context: Context, scene: Scene, item: Item, claim: Item): Cause[] {
  const pod = look
    .glance<Stored<V1Pod>>(PODS, { namespace: item.metadata.namespace })
    .find(({ metadata }) => metadata.uid === item.metadata.uid);
  if (!pod) return [];
  const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller);
  const ownerName = owner && `${owner.kind.toLowerCase()}/${owner.name}`;
  const base = {
    code: 'claim-in-use',
    subject: referenceTo(claim),
    evidence: [
      `${label(item)} is ${pod.status?.phase ?? 'Pending'} on node/${pod.spec?.nodeName ?? ''}${ownerName ? `, and belongs to ${ownerName}` : ''}.`,
    ],
    affected: [claim, item],
  } as const;
  if (isFinished(pod)) {
    const summary = `A finished pod still names ${label(claim)}, and any pod that does protects it.`;
    return [
      {
        ...base,
        identity: `${claim.metadata.uid} finished`,
        summary,
        advice: [],
        stance: 'fix',
        remedy: [deletion(context, scene, item, 'lossy', 'It has finished; its logs go with it.')],
      },
    ];
  }
  const consequence = `This stops a live pod outside the target.${ownerName ? ` ${ownerName} will make another, which cannot start without the claim.` : ''}`;
  const override = { offer: 'To delete the pod', remedy: [deletion(context, scene, item, 'forced', consequence)] };
  if (isScaledAway(look, pod)) {
    const summary = `${ownerName ?? ''} is scaling down, and has yet to reach the pod on ${label(claim)}.`;
    return [
      {
        ...base,
        identity: `${claim.metadata.uid} leaving`,
        summary,
        advice: [],
        stance: 'wait',
        remedy: [untilGone('drain', [item])],
        override,
      },
    ];
  }
  return [
    {
      ...base,
      identity: claim.metadata.uid,
      summary: `${label(claim)} is in use by a live pod, and is protected until that pod is gone.`,
      advice: [
        { text: `Stop ${ownerName ?? label(item)}, or take the claim out of it; the claim then goes by itself.` },
      ],
      stance: 'stop',
      remedy: [],
      override,
    },
  ];
}

/** A StatefulSet stops its pods one at a time, from the last. */
function isScaledAway(look: Look, { metadata }: Stored<V1Pod>): boolean {
  const owner = metadata.ownerReferences?.find(({ controller, kind }) => controller && kind === STATEFUL_SETS.kind);
  const set =
    owner && look.peek<Stored<V1StatefulSet>>({ type: STATEFUL_SETS, namespace: metadata.namespace, name: owner.name });
  const { replicas = Infinity, ordinals } = set?.spec ?? {};
  return Number(metadata.name.split('-').at(-1)) >= replicas + (ordinals?.start ?? 0);
}

function otherInTheWay(look: Look, context: Context, item: Item, guarded: Item, finalizer: string): Cause {
  const object = look.peek(addressOf(item));
  const node = textAt(object, 'spec', 'nodeName');
  const problem = ['detachError', 'attachError', 'error'].flatMap(
    (field) => textAt(object, 'status', field, 'message') ?? [],
  );
  return {
    code: 'blocker-not-deleted',
    identity: item.metadata.uid,
    summary: `${label(guarded)} waits for ${label(item)}, which nobody is deleting.`,
    subject: referenceTo(item),
    evidence: [
      `${finalizer} holds for as long as ${label(item)} needs it.`,
      ...(node ? [`It is attached to node/${node}.`] : []),
      ...problem,
    ],
    affected: [guarded],
    advice: [
      node
        ? {
            text: 'Kubernetes detaches a volume once no pod on that node uses it',
            command: kubectl(context, 'get', 'pods', '-A', `--field-selector=spec.nodeName=${node}`),
          }
        : {
            text: `If that ${item.type.kind} and its data are no longer wanted, delete it`,
            command: kubectl(context, 'delete', ...kubectlArguments(item)),
          },
    ],
    stance: 'stop',
    remedy: [],
  };
}
