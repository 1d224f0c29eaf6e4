import type { V1StatefulSet } from '@kubernetes/client-node';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import type { Graph, Rule } from '../../graph/graph.ts';
import { deletion, untilGone } from '../../graph/steps.ts';
import { PODS, STATEFUL_SETS } from '../../k8s/builtin-types.ts';
import { controllerOf, textAt, type Stored } from '../../k8s/objects.ts';
import { isFinished, type Pod } from '../../k8s/pods.ts';
import { addressOf, kubectlArguments, label, referenceTo, type Item } from '../../k8s/resource.ts';
import { findListed, isNamespaceTerminating } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';

/** A protection finalizer waits for an object that nobody is deleting. Such a finalizer is never removed. */
export const liveBlocker: Rule = (read, context, graph) =>
  read.flatMap(graph.nodes, ({ item, deletionState, holdsUp }) => {
    if (deletionState !== 'live' || !holdsUp) return [];
    return item.type === PODS
      ? podUsingClaim(read, context, graph, item, holdsUp.item)
      : [otherBlocker(read, context, item, holdsUp.item, holdsUp.finalizer ?? '')];
  });

function podUsingClaim(read: Reader, context: Context, graph: Graph, item: Item, claim: Item): Finding[] {
  const found = findListed<Pod>(read, addressOf(item), item.metadata.namespace);
  const pod = found.ok && found.value;
  // In a Terminating namespace, Kubernetes deletes the pod by itself.
  if (!pod || isNamespaceTerminating(read, item.metadata.namespace ?? '')) return [];
  const owner = controllerOf(pod);
  const ownerName = owner && `${owner.kind.toLowerCase()}/${owner.name}`;
  const base = {
    code: 'claim-in-use',
    subject: referenceTo(claim),
    evidence: [
      `${label(item)} is ${pod.status?.phase ?? 'Pending'} on node/${pod.spec?.nodeName ?? ''}${ownerName ? `, and belongs to ${ownerName}` : ''}.`,
    ],
    affected: [claim, item],
  } as const;
  const { uid } = claim.metadata;
  if (isFinished(pod)) {
    const summary = `A finished pod still refers to ${label(claim)}. Kubernetes keeps a claim until such pods are deleted.`;
    const steps = [deletion(context, graph, item, 'lossy', 'The pod has finished. Its logs are deleted with it.')];
    return [{ ...base, groupKey: `${uid} finished`, summary, state: 'fixable', steps }];
  }
  const consequence = `This stops a running pod that you did not name.${ownerName ? ` ${ownerName} will create another pod, which cannot start without the claim.` : ''}`;
  const forcedSteps = { offer: 'To delete the pod', steps: [deletion(context, graph, item, 'forced', consequence)] };
  if (isBeingScaledDown(read, pod)) {
    const summary = `${ownerName ?? ''} is scaling down, and has not yet stopped the pod that uses ${label(claim)}.`;
    const steps = [untilGone('wait-for-pods', [item])];
    return [{ ...base, groupKey: `${uid} leaving`, summary, state: 'waiting', steps, forcedSteps }];
  }
  const summary = `A pod still uses ${label(claim)}. Kubernetes keeps the claim until that pod is deleted.`;
  const text = `Stop ${ownerName ?? label(item)}, or remove the claim from its spec. Kubernetes then deletes the claim.`;
  return [{ ...base, groupKey: uid, summary, advice: [{ text }], state: 'blocked', forcedSteps }];
}

/** A StatefulSet stops its pods one at a time, starting with the highest number. */
function isBeingScaledDown(read: Reader, { metadata }: Pod): boolean {
  const owner = metadata.ownerReferences?.find(({ controller, kind }) => controller && kind === STATEFUL_SETS.kind);
  const set =
    owner && read.get<Stored<V1StatefulSet>>({ type: STATEFUL_SETS, namespace: metadata.namespace, name: owner.name });
  const { replicas = Infinity, ordinals } = (set?.ok && set.value?.spec) || {};
  return Number(metadata.name.split('-').at(-1)) >= replicas + (ordinals?.start ?? 0);
}

function otherBlocker(read: Reader, context: Context, item: Item, waiting: Item, finalizer: string): Finding {
  const [node, ...errors] = read.explain((detail) => {
    const object = detail.get(addressOf(item));
    return [
      textAt(object, 'spec', 'nodeName'),
      ...['detachError', 'attachError', 'error'].map((field) => textAt(object, 'status', field, 'message')),
    ];
  });
  const text = node
    ? 'Kubernetes detaches the volume when no pod on that node uses it. To list the pods on that node'
    : `If you no longer need that ${item.type.kind} and its data, delete it`;
  const words = node
    ? ['get', 'pods', '-A', `--field-selector=spec.nodeName=${node}`]
    : ['delete', ...kubectlArguments(item)];
  return {
    code: 'blocker-not-deleted',
    groupKey: item.metadata.uid,
    summary: `${label(waiting)} waits for ${label(item)}, which nobody is deleting.`,
    subject: referenceTo(item),
    evidence: [
      `${finalizer} stays for as long as ${label(item)} uses the object.`,
      ...(node ? [`It is attached to node/${node}.`] : []),
      ...errors.flatMap((each) => each ?? []),
    ],
    affected: [waiting],
    advice: [{ text, command: kubectl(context, ...words) }],
    state: 'blocked',
  };
}
