import { MUTATING_WEBHOOKS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { isDone } from '../../model/change.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import {
  failedWebhook,
  isConversionFailure,
  isDenial,
  isForbidden,
  isStale,
  type Failure,
} from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { kubectlArguments, label, referenceTo, typeName } from '../../model/resource.ts';
import { excerpt, listOf } from '../../model/words.ts';
import { conversionDown } from './conversion.ts';
import { denierOf } from './denial.ts';
import type { Outcome, Probe } from './probes.ts';
import { allHooks, hooksFor, isMutating } from './webhooks.ts';

/** A refusal that no bypass may get around: it is named, quoted and obeyed. */
export function refusalOf(look: Look, context: Context, { probe, result, failures }: Outcome): Cause | undefined {
  const { write, speaksForOthers } = probe;
  if (result) {
    const putBack = write?.change.op === 'remove-finalizer' && !isDone(write.change, result);
    return putBack
      ? spoiled(look, context, probe, 'In a dry run the finalizer is still there after its removal.')
      : undefined;
  }
  const denial = failures.find(isDenial);
  if (denial) return write || speaksForOthers ? denied(look, context, probe, denial) : undefined;
  const failure = failures.find((each) => !failedWebhook(each) && !isForbidden(each) && !isStale(each));
  // A hiccup in a dry run decides nothing. The write itself is still guarded, and reports its own failure.
  if (!failure || failure.code === 0 || failure.code === 429 || failure.foreign) return undefined;
  const base = common(probe, failure.message);
  if (isConversionFailure(failure))
    return conversionDown(look, context, { type: probe.address.type, failure }, base.affected);
  if (
    failure.code === 422 &&
    /may not|immutable/.test(failure.message) &&
    !failure.message.includes('failed rule') &&
    hooksFor(look, probe).some(isMutating)
  ) {
    return spoiled(look, context, probe, failure.message);
  }
  if (failure.code === 422) {
    return {
      ...base,
      code: 'object-invalid',
      identity: typeName(probe.address.type),
      summary: `The stored ${probe.address.type.kind} no longer passes validation, so every update to it is refused, a finalizer's removal too.`,
      advice: [
        {
          text: 'Mend the fields that the server names, then run this again. Do not loosen or delete the CRD',
          command: kubectl(context, 'edit', ...kubectlArguments(probe.address)),
        },
      ],
    };
  }
  return write
    ? {
        ...base,
        code: 'write-refused',
        identity: failure.message,
        summary: `The server refuses the change to ${label(probe.address)}.`,
        advice: [],
      }
    : undefined;
}

function common(
  { address, item }: Probe,
  message: string,
): Pick<Cause, 'subject' | 'evidence' | 'affected' | 'stance' | 'remedy'> {
  return {
    subject: referenceTo(address),
    evidence: [excerpt(message)],
    affected: item ? [item] : [],
    stance: 'stop',
    remedy: [],
  };
}

const REQUESTS = { CREATE: 'creation', UPDATE: 'update', DELETE: 'deletion' } as const;

function denied(look: Look, context: Context, probe: Probe, { message }: Failure): Cause {
  const { who, source, advice } = denierOf(context, message, [...hooksFor(look, probe), ...(allHooks(look) ?? [])]);
  const what = probe.verb === 'CREATE' ? ` of ${label(probe.address)}` : '';
  return {
    ...common(probe, message),
    code: 'admission-denied',
    identity: `${who} ${probe.verb}`,
    summary: `${who} is alive and refuses the ${REQUESTS[probe.verb]}${what}. No flag bypasses it.`,
    subject: referenceTo(source ?? probe.address),
    advice: [advice],
  };
}

function spoiled(look: Look, context: Context, probe: Probe, message: string): Cause {
  const hooks = hooksFor(look, probe).filter(isMutating);
  const names = listOf(hooks.map(({ webhook }) => webhook.name));
  const who =
    hooks.length === 1
      ? `The mutating webhook ${names}`
      : hooks.length > 1
        ? `One of the mutating webhooks ${names}`
        : 'A mutating webhook or policy';
  return {
    ...common(probe, message),
    code: 'webhook-spoils-patch',
    identity: names,
    summary: `${who} rewrites updates so that no finalizer can be removed. No flag bypasses it.`,
    subject: referenceTo(hooks[0]?.item ?? probe.address),
    advice: [
      {
        text: 'Have it leave objects that are being deleted alone, or limit it to CREATE',
        command: kubectl(
          context,
          'describe',
          ...(hooks[0] ? kubectlArguments(hooks[0].item) : [MUTATING_WEBHOOKS.plural]),
        ),
      },
    ],
  };
}
