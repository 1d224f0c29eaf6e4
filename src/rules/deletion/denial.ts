import { POLICIES } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isDenial } from '../../model/failure.ts';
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
  const webhook = /admission webhook "([^"]+)" denied/.exec(message)?.[1];
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1];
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

/**
 * A denial that our dry runs do not meet, since it goes by who asks, or hits only the deletion of a whole collection.
 * The namespace's condition tells of it, and can be a minute old, so it stops a fix only once a retry has failed too.
 */
export function reportedDenial(look: Look, context: Context, scene: Scene): Cause | undefined {
  const message = complaint(scene, 'NamespaceDeletionContentFailure');
  const unmarked = contentOf(scene).filter(({ fate }) => fate === 'doomed');
  if (message === undefined || !isDenial({ code: 0, message }) || unmarked.length === 0) return undefined;
  const hooks = allHooks(look);
  const { who, source, advice } = denierOf(context, message, hooks ?? []);
  const fact = source && look.get(source, { form: 'metadata', optional: true });
  if (fact ? fact.ok && !fact.value : hooks) return undefined;
  return {
    code: 'admission-denied',
    identity: `${who} namespace controller`,
    summary: `${who} refused the namespace controller at its last try. No flag bypasses it.`,
    subject: referenceTo(source ?? scene.target),
    evidence: [excerpt(message)],
    affected: unmarked.map(({ item }) => item),
    advice: [advice],
    stance: (quietFor(look, context, scene) ?? 0) > RETRIED_WITHIN ? 'stop' : 'wait',
    remedy: [],
    needsRetry: true,
  };
}
