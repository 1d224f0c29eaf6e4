import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../kube/client.ts';
import type { Cause } from '../model/cause.ts';
import { isDone } from '../model/change.ts';
import { isNamedBy } from '../model/exemption.ts';
import { deniedBy, failedWebhook, isDenial, messageOf, type WebhookFailure } from '../model/failure.ts';
import type { WayBack } from '../model/history.ts';
import { lastWriter } from '../model/objects.ts';
import { label, referenceTo } from '../model/resource.ts';
import { summarize, type Detour, type DetourSpec, type Sent, type Write } from '../model/step.ts';
import { dryRun } from './dry-run.ts';
import { readLive, send, type Sender } from './send.ts';

/** Each API server learns of a bypass by itself, so one good answer does not speak for all. */
const PASSES = 3;
const PROBE_FOR = 45_000;
const RESTORE_ROUNDS = 3;

export const wayBackOf = ({ address, change, action, onlyHolding }: Write): WayBack => ({
  address,
  change,
  action,
  onlyHolding,
});

export const restoreFrom = (wayBack: WayBack): Write => ({
  ...wayBack,
  kind: 'write',
  stage: 'finalized',
  risk: 'safe',
});

/** Puts a detour back. It outlasts a short outage, and never throws: other detours wait their turn behind it. */
export async function restore(sender: Sender, write: Write): Promise<Sent> {
  for (let round = 1; ; round++) {
    const sent = await send(sender, write, { isRestore: true }).catch((error: unknown): Sent => ({
      status: 'failed',
      detail: messageOf(error),
    }));
    const passing =
      sent.failure !== undefined && (sent.failure.code === 0 || sent.failure.code >= 500 || sent.failure.code === 429);
    if (!passing || round === RESTORE_ROUNDS) return sent;
    await sleep(1000 * round);
  }
}

/** One failed call can be a live webhook's bad moment. If it now says no, it must not be bypassed. */
export async function deniesAfterAll(client: Client, { probe }: Detour, signal: AbortSignal): Promise<boolean> {
  const result = probe && (await dryRun(client, probe.request, signal));
  return (
    result?.ok === false && isDenial(result.failure) && deniedBy(result.failure.message).webhook === probe?.webhook.name
  );
}

/** Repeats the refused dry run until the bypassed webhook no longer fails it. */
export async function tookEffect(client: Client, detour: Detour, signal: AbortSignal): Promise<boolean> {
  const { probe } = detour;
  if (!probe) return true;
  const until = performance.now() + PROBE_FOR;
  for (let passes = 0; passes < PASSES;) {
    const result = await dryRun(client, probe.request, signal);
    const failing = result.ok ? undefined : failedWebhook(result.failure);
    // Another dead webhook may take its whole timeout on every try. It gets its own bypass, and its own probe.
    if (failing !== undefined && (!isNamedBy(failing, probe.webhook) || bypassesInside(detour, failing))) return true;
    passes = failing === undefined ? passes + 1 : 0;
    if (passes > 0) continue;
    if (performance.now() > until || (await reversal(client, detour))) return false;
    await sleep(100, undefined, { signal });
  }
  return true;
}

/** A mutating and a validating webhook can share both name and address. */
function bypassesInside({ inner }: Detour, failure: WebhookFailure): boolean {
  return inner.some(
    (each) =>
      each.kind === 'detour' &&
      ((each.probe !== undefined && isNamedBy(failure, each.probe.webhook)) || bypassesInside(each, failure)),
  );
}

/** If someone has undone a detour under us, a cause that names them. */
export async function reversal(client: Client, { apply }: DetourSpec): Promise<Cause | undefined> {
  const { address, change } = apply;
  const live = await readLive(client, change.op === 'delete' ? { ...address, uid: undefined } : address);
  if (!live.ok || !live.value || change.op === 'create' || isDone(change, live.value)) return undefined;
  // A controller that someone has scaled further is still awake.
  if (change.op === 'set' && !isDone({ ...change, to: change.from }, live.value)) return undefined;
  const manager = lastWriter(live.value);
  return {
    code: 'detour-reverted',
    identity: label(address),
    summary: `${manager ? `"${manager}"` : 'Someone'} has reverted our temporary change to ${label(address)}, so we stop rather than fight over it.`,
    subject: referenceTo(address),
    evidence: [`Reverted: ${summarize([apply])}.`],
    affected: [],
    advice: [{ text: 'Pause whatever manages that object, or repair the cause through it, and run this again.' }],
    stance: 'stop',
    remedy: [],
  };
}
