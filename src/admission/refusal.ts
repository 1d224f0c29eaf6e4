import { kubectl } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Observation } from '../findings/finding.ts';
import type { Graph } from '../graph/graph.ts';
import { MUTATING_WEBHOOKS } from '../k8s/builtin-types.ts';
import { failedWebhook, isConversionFailure, isDenial, isForbidden, isStale, type Failure } from '../k8s/failure.ts';
import { kubectlArguments, label, referenceTo, typeName } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isDone } from '../steps/change.ts';
import { excerpt, listOf } from '../text/words.ts';
import { conversionDown } from './conversion-webhook.ts';
import { denierOf } from './denial.ts';
import type { DryRunCheck, Outcome } from './dry-runs.ts';
import { allWebhooks, isMutating, webhooksFor } from './webhooks.ts';

/** A refusal that must never be bypassed. The finding names who refused, and quotes the message. */
export function refusalOf(
  read: Reader,
  context: Context,
  { of }: Graph,
  { attempt, result, failures }: Outcome,
): Observation | undefined {
  const { write, appliesToSender } = attempt;
  if (result) {
    const isAddedBack = write?.change.op === 'remove-finalizer' && !isDone(write.change, result);
    return isAddedBack
      ? rewritten(read, context, attempt, 'In a dry run the finalizer is still there after its removal.')
      : undefined;
  }
  const denial = failures.find(isDenial);
  if (denial) return write || appliesToSender ? denied(read, context, attempt, denial) : undefined;
  const silent = failures.find(failedWebhook);
  // A webhook is bypassed only for a deletion that is stuck, never to change a live object.
  if (silent && of === 'live') {
    const groupKey = failedWebhook(silent)?.name ?? '';
    const summary = `The webhook ${groupKey} does not answer, so the API server refuses this change.`;
    const advice = [{ text: 'Repair the Service behind the webhook, then run this again.' }];
    return { ...common(attempt, silent.message), code: 'write-refused', groupKey, summary, advice };
  }
  const failure = failures.find((each) => !failedWebhook(each) && !isForbidden(each) && !isStale(each));
  // A temporary error in a dry run proves nothing. The real write has its own checks, and reports its own failure.
  if (!failure || failure.code === 0 || failure.code === 429 || failure.foreign) return undefined;
  const base = common(attempt, failure.message);
  if (isConversionFailure(failure))
    return conversionDown(read, context, { type: attempt.address.type, failure }, base.affected);
  if (failure.code !== 422) {
    const summary = `The API server refuses the change to ${label(attempt.address)}.`;
    return write && { ...base, code: 'write-refused', groupKey: failure.message, summary };
  }
  const isImmutable = /may not|immutable/.test(failure.message) && !failure.message.includes('failed rule');
  if (isImmutable && webhooksFor(read, attempt).some(isMutating))
    return rewritten(read, context, attempt, failure.message);
  const summary = `The stored ${attempt.address.type.kind} is no longer valid, so the API server refuses every update to it. That includes removing a finalizer.`;
  const text = 'Correct the fields that the error names, then run this again. Do not relax or delete the CRD';
  const advice = [{ text, command: kubectl(context, 'edit', ...kubectlArguments(attempt.address)) }];
  return { ...base, code: 'object-invalid', groupKey: typeName(attempt.address.type), summary, advice };
}

function common({ address, item }: DryRunCheck, message: string): Omit<Observation, 'code' | 'groupKey'> {
  return {
    subject: referenceTo(address),
    evidence: [excerpt(message)],
    affected: item ? [item] : [],
    state: 'blocked',
  };
}

const REQUESTS = { CREATE: 'creation', UPDATE: 'update', DELETE: 'deletion' } as const;

function denied(read: Reader, context: Context, attempt: DryRunCheck, { message }: Failure): Observation {
  const hooks = [...webhooksFor(read, attempt), ...(allWebhooks(read) ?? [])];
  const { who, source, advice } = denierOf(read, context, message, hooks);
  const what = attempt.verb === 'CREATE' ? ` of ${label(attempt.address)}` : '';
  return {
    ...common(attempt, message),
    code: 'admission-denied',
    groupKey: `${who} ${attempt.verb}`,
    summary: `${who} denies the ${REQUESTS[attempt.verb]}${what}. No flag bypasses a denial.`,
    subject: referenceTo(source ?? attempt.address),
    advice: [advice],
  };
}

function rewritten(read: Reader, context: Context, attempt: DryRunCheck, message: string): Observation {
  const hooks = webhooksFor(read, attempt).filter(isMutating);
  const names = listOf(hooks.map(({ webhook }) => webhook.name));
  const named = hooks.length > 1 ? `One of the mutating webhooks ${names}` : `The mutating webhook ${names}`;
  const text = 'Change it to skip objects that are being deleted, or limit it to CREATE requests';
  const words = hooks[0] ? kubectlArguments(hooks[0].item) : [MUTATING_WEBHOOKS.plural];
  return {
    ...common(attempt, message),
    code: 'webhook-spoils-patch',
    groupKey: names,
    summary: `${hooks[0] ? named : 'A mutating webhook or policy'} changes each update, so that no finalizer can be removed. No flag bypasses it.`,
    subject: referenceTo(hooks[0]?.item ?? attempt.address),
    advice: [{ text, command: kubectl(context, 'describe', ...words) }],
  };
}
