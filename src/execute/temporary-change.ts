import type { Cause } from '../findings/finding.ts';
import type { Revert } from '../findings/history.ts';
import { deniedBy, failedWebhook, isDenial, messageOf, type WebhookFailure } from '../k8s/failure.ts';
import { lastWriter } from '../k8s/objects.ts';
import { label, referenceTo } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { isDone } from '../steps/change.ts';
import { isNamedBy } from '../steps/exemption.ts';
import { summarize, type Sent, type TemporaryChange, type TemporaryChangeSpec, type Write } from '../steps/step.ts';
import { dryRun } from './dry-run.ts';
import { readLive, send, type Sender } from './send.ts';

/**
 * Each API server notices a bypass at a different time, and a connection stays with one server. So the first dry run
 * uses the connection that our writes use, and each of the others opens a new one.
 */
const PASSES = 4;

const RESTORE_ROUNDS = 3;

export const UNMARK = 'Remove the label of a temporary change from {}';

export function revertOf({ address, change, action, onlyHolding }: Write): Revert {
  return { address, change, action, onlyHolding };
}

export const restoreFrom = (revert: Revert): Write => ({ ...revert, kind: 'write', stage: 'finalized', risk: 'safe' });

/** Reverts a temporary change. It never throws, because other reverts follow. */
export async function restore(sender: Sender, write: Write): Promise<Sent> {
  const sent = await sendPatiently(sender, write);
  if (sent.status !== 'skipped' || write.change.op !== 'set' || !write.change.mark) return sent;
  // Someone else has set the replicas, so only our label is removed.
  const unmarked = await sendPatiently(sender, { ...write, change: { op: 'unmark' }, action: UNMARK });
  return unmarked.status === 'failed' ? unmarked : sent;
}

/** Retries during a short outage. */
async function sendPatiently(sender: Sender, write: Write): Promise<Sent> {
  for (let round = 1; ; round++) {
    const sent = await send(sender, write, { isRestore: true }).catch((error: unknown): Sent => ({
      status: 'failed',
      detail: messageOf(error),
    }));
    const code = sent.failure?.code;
    const isTransient = code !== undefined && (code === 0 || code >= 500 || code === 429);
    if (!isTransient || round === RESTORE_ROUNDS) return sent;
    await sender.client.clock.sleep(sender.timings.restorePause * round);
  }
}

/** A working webhook can fail one call. If it now denies the request, it must not be bypassed. */
export async function deniesAfterAll(client: Api, { probe }: TemporaryChange, signal: AbortSignal): Promise<boolean> {
  const result = probe && (await dryRun(client, probe.request, signal));
  return (
    result?.ok === false && isDenial(result.failure) && deniedBy(result.failure.message).webhook === probe?.webhook.name
  );
}

/** Repeats the refused dry run until the bypassed webhook no longer fails it. */
export async function tookEffect({ client, timings, signal }: Sender, change: TemporaryChange): Promise<boolean> {
  const { probe } = change;
  if (!probe) return true;
  const until = client.clock.elapsed() + timings.bypassTimeout;
  for (let passes = 0; passes < PASSES;) {
    const result = await dryRun(client, probe.request, signal, { onNewConnection: passes > 0 });
    const failing = result.ok ? undefined : failedWebhook(result.failure);
    // Another dead webhook may time out on every attempt. It gets its own bypass and its own check.
    if (failing !== undefined && (!isNamedBy(failing, probe.webhook) || bypassesInside(change, failing))) return true;
    passes = failing === undefined ? passes + 1 : 0;
    if (passes > 0) continue;
    if (client.clock.elapsed() > until || (await revertedByOthers(client, change))) return false;
    await client.clock.sleep(timings.bypassPoll, signal);
  }
  return true;
}

/** A mutating and a validating webhook can share both name and address. */
function bypassesInside({ inner }: TemporaryChange, failure: WebhookFailure): boolean {
  return inner.some(
    (each) =>
      each.kind === 'temporary' &&
      ((each.probe !== undefined && isNamedBy(failure, each.probe.webhook)) || bypassesInside(each, failure)),
  );
}

/** If someone has reverted our temporary change during the run, this returns a cause that names them. */
export async function revertedByOthers(client: Api, { apply }: TemporaryChangeSpec): Promise<Cause | undefined> {
  const { address, change } = apply;
  const live = await readLive(client, change.op === 'delete' ? { ...address, uid: undefined } : address);
  if (!live.ok || !live.value || change.op === 'create' || isDone(change, live.value)) return undefined;
  // If someone has scaled the controller up further, it is still running.
  if (change.op === 'set' && !isDone({ ...change, to: change.from }, live.value)) return undefined;
  const manager = lastWriter(live.value);
  return {
    code: 'detour-reverted',
    groupKey: label(address),
    summary: `${manager ? `"${manager}"` : 'Someone'} reverted the temporary change to ${label(address)}, so this run stops and does not repeat it.`,
    subject: referenceTo(address),
    evidence: [`Reverted: ${summarize([apply])}.`],
    affected: [],
    advice: [
      { text: 'Pause the tool that manages this object, or make the change in that tool. Then run this again.' },
    ],
    state: 'blocked',
    chain: [{ object: referenceTo(address) }],
  };
}
