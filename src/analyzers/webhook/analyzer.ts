import { backendOf, type Backend } from '../../admission/backend.ts';
import { headOf, removeWebhook } from '../../admission/dead-webhook.ts';
import { removalOf } from '../../admission/removal.ts';
import { webhooksIn, type ConfiguredWebhook } from '../../admission/webhooks.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, needsChange } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../../k8s/builtin-types.ts';
import { deniedBy, failedWebhook } from '../../k8s/failure.ts';
import { createdAt } from '../../k8s/objects.ts';
import { label, type Item } from '../../k8s/resource.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { isNamedBy, type WebhookConfiguration } from '../../steps/exemption.ts';
import { count, excerpt, listOf } from '../../text/words.ts';
import { describeReach, probeFor, reachOf, type Reach } from './reach.ts';

const KINDS = [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS];

const hooksOf = (item: Item): ConfiguredWebhook[] => webhooksIn(item, item.object as WebhookConfiguration);

const backendFor = (read: Reader, { webhook: { clientConfig } }: ConfiguredWebhook): Backend | undefined =>
  clientConfig.service && backendOf(read, clientConfig.service);

/** `answers` is undefined if no dry run reached the webhook. */
function check(
  read: Reader,
  context: Context,
  hook: ConfiguredWebhook,
  reach: Reach,
): { answers?: boolean; evidence: string[]; backend?: Backend } {
  const backend = backendFor(read, hook);
  const evidence = backend ? [backend.evidence] : [];
  if (backend?.answers === false) return { answers: false, evidence, backend };
  const request = hook.webhook.failurePolicy === 'Ignore' ? undefined : probeFor(read, hook, reach, context.scanned);
  const reply = request && read.dryRun(request);
  const failure = reply && !reply.ok ? failedWebhook(reply.failure) : undefined;
  if (failure && isNamedBy(failure, hook.webhook))
    return {
      answers: false,
      backend,
      evidence: [`A dry run fails: ${excerpt(maskCredentials(failure.problem))}`, ...evidence],
    };
  // A request that succeeds may have skipped the webhook because of its matchConditions.
  const hasAnswered =
    reply &&
    (reply.ok ? !hook.webhook.matchConditions?.length : deniedBy(reply.failure.message).webhook === hook.webhook.name);
  return {
    answers: hasAnswered || undefined,
    evidence,
    backend,
  };
}

function deadWebhook(read: Reader, context: Context, hook: ConfiguredWebhook): Finding[] {
  const { item, webhook } = hook;
  const reach = reachOf(read, hook, context.scanned);
  const isHarmless = webhook.failurePolicy === 'Ignore' || reach.types.length === 0;
  if (isHarmless && !context.named) return [];
  const { answers, evidence, backend } = check(read, context, hook, reach);
  if (answers === undefined && !isHarmless && !context.named)
    return [
      about(item, 'webhook-unreachable', {
        notStuck: 'unknown',
        summary: `No dry run could confirm that ${webhook.name} answers.`,
      }),
    ];
  if (answers !== false) return [];
  // Deleting the configuration would also turn off its other webhooks, so all of them must be without a backend.
  const backends = read.each(hooksOf(item), (each) => read.optional(() => backendFor(read, each)));
  const effect = 'The requests that it should check or change are then accepted as they are.';
  const fixes = backends.every((each) => each !== undefined) ? removalOf(read, context, item, backends, effect) : [];
  if (isHarmless) {
    const why = reach.types.length === 0 ? 'its rules match nothing in this cluster' : 'its failurePolicy is Ignore';
    return [
      about(item, 'webhook-unreachable', {
        notStuck: 'deliberate',
        fixes,
        summary: `The webhook ${webhook.name} does not answer. It blocks nothing, because ${why}. ${evidence.join(' ')}`,
      }),
    ];
  }
  const repair = { text: 'Repair the server behind the webhook.' };
  return [
    about(item, 'webhook-unreachable', {
      ...headOf(hook, webhook.name),
      ...needsChange(read, context, createdAt(item)),
      since: undefined,
      because: backend?.service && [backend.service],
      evidence: [`It blocks ${describeReach(hook, reach)}.`, ...evidence],
      advice:
        backend?.state !== 'gone'
          ? [repair]
          : fixes.length > 0
            ? [{ text: 'Install the add-on again, or remove its webhook if it will not come back.' }]
            : [removeWebhook(context, hook)],
      fixes,
    }),
  ];
}

/** Finds admission webhooks that do not answer, and whose failurePolicy makes the API server refuse requests. */
export const webhookAnalyzer: Analyzer = {
  kinds: KINDS,
  status: (item) => ({ state: 'InProgress', note: count(hooksOf(item).length, 'webhook') }),
  rules: [
    forEachItem((read, context, item) => read.flatMap(hooksOf(item), (hook) => deadWebhook(read, context, hook))),
  ],
  describe(read, context, item) {
    const closed = hooksOf(item).filter(({ webhook }) => webhook.failurePolicy !== 'Ignore');
    const untried = read.filter(
      closed,
      (hook) => check(read, context, hook, reachOf(read, hook, undefined)).answers === undefined,
    );
    if (untried.length > 0)
      return `No fault was found in ${label(item)}, but no dry run could confirm that ${listOf(untried.map(({ webhook }) => webhook.name))} answers.`;
    return `${label(item)} blocks nothing. ${closed.length > 0 ? 'A dry run shows that its webhooks answer.' : 'Its failurePolicy is Ignore.'}`;
  },
  area: 'admission',
  scan: (read) => read.flatMap(KINDS, (type) => listItems(read, type, undefined)),
};
