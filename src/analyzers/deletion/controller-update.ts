import { denierOf } from '../../admission/denial.ts';
import { allWebhooks, webhooksFor } from '../../admission/webhooks.ts';
import { userOf } from '../../controllers/rights.ts';
import type { WorkloadProfile } from '../../controllers/workloads.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice } from '../../findings/finding.ts';
import { isDenial } from '../../k8s/failure.ts';
import { finalizersOf, stuckAt } from '../../k8s/objects.ts';
import { addressOf, label, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { requestFor } from '../../steps/change.ts';
import { excerpt } from '../../text/words.ts';

export interface DeniedUpdate {
  readonly who: string;
  readonly evidence: string;
  readonly advice: Advice;
  /** False if the dry run could be sent only as our own user, whom admission may treat differently. */
  readonly isCertain: boolean;
}

/**
 * Tries the update with which the controller would remove its finalizer, as a dry run. A policy can allow that to the
 * controller alone. So a denial is tried again as the controller's service account.
 */
export function deniedUpdate(
  read: Reader,
  context: Context,
  item: Item,
  finalizer: string,
  controller: WorkloadProfile,
): DeniedUpdate | undefined {
  if (!finalizersOf(item).includes(finalizer)) return undefined;
  const address = addressOf(item);
  const [all, hooks] = read.track(
    () => [allWebhooks(read), webhooksFor(read, { address, labels: item.metadata.labels, verb: 'UPDATE' })] as const,
  ).value;
  // An admission policy can deny it too. Those are not listed, so the dry run is also sent once the deletion is overdue.
  if (all && hooks.length === 0 && read.now < (stuckAt(item, context.options.stuckAfter) ?? Infinity)) return undefined;
  const request = requestFor({ op: 'remove-finalizer', finalizer }, address, item);
  const ours = read.dryRun(request);
  if (ours.ok || !isDenial(ours.failure)) return undefined;
  const theirs = read.dryRun(request, userOf(controller));
  if (theirs.ok) return undefined;
  const isCertain = isDenial(theirs.failure);
  const { message } = isCertain ? theirs.failure : ours.failure;
  const sender = isCertain ? "the controller's service account" : 'your own user';
  const evidence = `Removing the finalizer from ${label(item)} is denied, in a dry run as ${sender}: ${excerpt(message)}`;
  return { ...denierOf(read, context, message, [...hooks, ...(all ?? [])]), evidence, isCertain };
}
