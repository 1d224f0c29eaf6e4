// Phrases and commands that several explanations use.
import { managerOf, revertWarning } from '../controllers/manager.ts';
import { kubectl } from '../findings/commands.ts';
import type { Advice } from '../findings/finding.ts';
import { controllerOf } from '../k8s/objects.ts';
import { podLabel, type Pod } from '../k8s/pods.ts';
import { kubectlArguments, label, type Address, type Item } from '../k8s/resource.ts';
import { duration, excerpt, listOf, timestamp } from '../text/words.ts';
import type { PodContext } from './context.ts';
import { outageWarning } from './strategy.ts';
import { specOwnerOf, type Workload } from './workload-index.ts';

type Connected = Pick<PodContext, 'context'>;

export const nodeList = (names: readonly string[]): string =>
  names.length > 0 ? listOf(names.map((name) => `node/${name}`)) : 'A node';

export const ownerLabel = (workload: Workload): string => label(specOwnerOf(workload));

export const ago = ({ read }: Pick<PodContext, 'read'>, time: number): string =>
  !time ? 'some time ago' : read.isTimeUnknown ? `at ${timestamp(time) ?? ''}` : `${duration(read.now - time)} ago`;

export const quoted = (source: string, message: string | undefined): string =>
  `${source}: ${excerpt((message ?? '').replace(/\s+/g, ' ').trim(), 400)}`;

export const suggest = ({ context }: Connected, text: string, ...words: readonly string[]): Advice => ({
  text,
  command: kubectl(context, ...words),
});

export const suggestForPod = (ctx: Connected, text: string, verb: string, pod: Pod, ...flags: string[]): Advice =>
  suggest(ctx, text, verb, podLabel(pod), '-n', pod.metadata.namespace ?? '', ...flags);

export const suggestDescribe = (ctx: Connected, text: string, object: Item | Address): Advice =>
  suggest(ctx, text, 'describe', ...kubectlArguments(object));

export const describeNode = (ctx: Connected, text: string, name?: string): Advice =>
  suggest(ctx, text, 'describe', ...(name ? ['node', name] : ['nodes']));

/** Says where to change a pod's spec. Most of the spec cannot be changed on an existing pod or Job. */
export function editSpec(ctx: Pick<PodContext, 'read' | 'context'>, workload: Workload, text: string): Advice {
  const { item, object } = workload;
  const owner = controllerOf(object);
  if (owner?.kind === 'Node')
    return { text: `${text}. Edit the static pod's file on node/${owner.name}, usually in /etc/kubernetes/manifests.` };
  if (!['Pod', 'Job'].includes(item.type.kind)) {
    return suggestChange(ctx, item, [outageWarning(workload), text].filter(Boolean).join(' '), 'edit');
  }
  return specOwnerOf(workload).uid === item.metadata.uid
    ? { text: `${text}. Edit the manifest of ${label(item)}, and create the ${item.type.kind} again.` }
    : { text: `${text}. Edit ${ownerLabel(workload)}. Only new pods get the change.` };
}

/** After an error, a controller backs off. Any change to its object makes the controller retry at once. */
export function retryNow(ctx: Pick<PodContext, 'read' | 'context'>, owner: Item): Advice {
  const change = [`retried-at=${Math.floor(ctx.read.now / 1000)}`, '--overwrite'];
  return suggest(ctx, 'To make the controller retry now', 'annotate', ...kubectlArguments(owner), ...change);
}

/** Suggests a command that changes an object, after a warning if a tool may revert the change. A chart's object is not edited. */
export function suggestChange(
  ctx: Pick<PodContext, 'read' | 'context'>,
  item: Item,
  text: string,
  verb: string,
  ...flags: string[]
): Advice {
  const changeIn = verb === 'edit' && !controllerOf(item) ? managerOf(ctx.read, item)?.changeIn : undefined;
  if (changeIn) return { text: `${text}. ${changeIn}` };
  const warned = [revertWarning(ctx.read, item), text].filter(Boolean).join(' ');
  return suggest(ctx, warned, verb, ...kubectlArguments(item), ...flags);
}

export const PODS_UNSEEN = 'Its pods would show why, but the dump does not have all of them';
