import { POLICIES } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isExempt, isNamedBy } from '../../model/exemption.ts';
import { deniedBy, failedWebhook, isDenial, type Failure, type WebhookFailure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { addressOf, kubectlArguments, referenceTo, type Address } from '../../model/resource.ts';
import { excerpt } from '../../model/words.ts';
import { complaint, contentOf, quietFor, type Scene } from './scene.ts';
import { allHooks, type Hook } from './webhooks.ts';

/** The namespace controller tries again 5 s after a nudge, and a large cluster takes a while to go through. */
const RETRIED_WITHIN = 20_000;

interface Denier {
  readonly who: string;
  readonly source?: Address;
  readonly advice: Advice;
}

/** The webhook or policy that a denial names. Names are not unique, so the likeliest `hooks` come first. */
export function denierOf(context: Context, message: string, hooks: readonly Hook[]): Denier {
  const { webhook, policy } = deniedBy(message);
  const hook = hooks.find((each) => each.webhook.name === webhook);
  const source = hook ? addressOf(hook.item) : policy === undefined ? undefined : { type: POLICIES, name: policy };
  return {
    who: webhook ? `The webhook ${webhook}` : policy ? `The admission policy ${policy}` : 'Admission',
    source,
    advice: {
      text: 'Meet its condition, or ask whoever owns it',
      command: source && kubectl(context, 'describe', ...kubectlArguments(source)),
    },
  };
}

const contentFailure = (scene: Scene): Failure => ({
  code: 0,
  message: complaint(scene, 'NamespaceDeletionContentFailure') ?? '',
});

/** The webhook that did not answer the namespace controller at its last try. */
export const reportedWebhook = (scene: Scene): WebhookFailure | undefined => failedWebhook(contentFailure(scene));

type Report = Pick<Cause, 'code' | 'identity' | 'summary' | 'subject' | 'advice'>;

function denial(look: Look, context: Context, scene: Scene, message: string): Report | undefined {
  const hooks = allHooks(look);
  const { who, source, advice } = denierOf(context, message, hooks ?? []);
  const fact = source && look.get(source, { form: 'metadata', optional: true });
  if (fact ? fact.ok && !fact.value : hooks) return undefined;
  return {
    code: 'admission-denied',
    identity: `${who} namespace controller`,
    summary: `${who} refused the namespace controller at its last try. No flag bypasses it.`,
    subject: referenceTo(source ?? scene.target),
    advice: [advice],
  };
}

function silence(look: Look, scene: Scene, failure: WebhookFailure): Report | undefined {
  const hooks = allHooks(look);
  const hook = hooks?.find(
    ({ webhook }) =>
      isNamedBy(failure, webhook) && webhook.failurePolicy !== 'Ignore' && !isExempt(webhook, scene.target),
  );
  if (hooks && !hook) return undefined;
  return {
    code: 'webhook-unreachable',
    identity: `${hook?.item.metadata.uid ?? ''} ${failure.name}`,
    summary: `The webhook ${failure.name} did not answer the namespace controller at its last try, and fails closed.`,
    subject: referenceTo(hook?.item ?? scene.target),
    advice: [
      {
        text: 'Repair its backend. It is bypassed only once a dry run shows it failing, which takes the right to delete these objects.',
      },
    ],
  };
}

/**
 * A refusal that our dry runs do not meet, since it goes by who asks, or we may not ask at all. The namespace's
 * condition tells of it, and can be a minute old, so it stops a fix only once a retry has failed too.
 */
export function reportedRefusal(look: Look, context: Context, scene: Scene): Cause | undefined {
  const failure = contentFailure(scene);
  const unmarked = contentOf(scene).filter(({ fate }) => fate === 'doomed');
  if (unmarked.length === 0) return undefined;
  const silent = failedWebhook(failure);
  const report = isDenial(failure)
    ? denial(look, context, scene, failure.message)
    : silent && silence(look, scene, silent);
  return (
    report && {
      ...report,
      evidence: [excerpt(failure.message)],
      affected: unmarked.map(({ item }) => item),
      stance: (quietFor(look, context, scene) ?? 0) > RETRIED_WITHIN ? 'stop' : 'wait',
      remedy: [],
      needsRetry: true,
    }
  );
}
