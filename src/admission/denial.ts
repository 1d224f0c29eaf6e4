import { kubectl } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Advice, Finding, Observation } from '../findings/finding.ts';
import { failureCondition, pendingIn, quietFor, type Graph } from '../graph/graph.ts';
import { deniedBy, failedWebhook, isDenial, type Failure, type WebhookFailure } from '../k8s/failure.ts';
import { addressOf, kubectlArguments, referenceTo, type Address } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isExempt, isNamedBy } from '../steps/exemption.ts';
import { excerpt } from '../text/words.ts';
import { isFromFile, policyNamedIn } from './policies.ts';
import { allWebhooks, type ConfiguredWebhook } from './webhooks.ts';

/** The namespace controller retries 5 seconds after a nudge, and needs some time in a large cluster. */
const RETRIED_WITHIN = 20_000;

interface Denier {
  readonly who: string;
  readonly source?: Address;
  readonly advice: Advice;
}

/** The webhook or policy that a denial names. Names are not unique, so pass the most likely `hooks` first. */
export function denierOf(read: Reader, context: Context, message: string, hooks: readonly ConfiguredWebhook[]): Denier {
  const { webhook, policy } = deniedBy(message);
  const hook = hooks.find((each) => each.webhook.name === webhook);
  const source = hook ? addressOf(hook.item) : policyNamedIn(read, message);
  const who = webhook ? `The webhook ${webhook}` : policy ? `The admission policy ${policy}` : 'Admission';
  const command = source && kubectl(context, 'describe', ...kubectlArguments(source));
  return { who, source, advice: { text: 'Do what its message asks, or contact its owner', command } };
}

const contentFailure = (graph: Graph): Failure => ({
  code: 0,
  message: failureCondition(graph, 'NamespaceDeletionContentFailure') ?? '',
});

/** The webhook that did not answer the namespace controller at its last try. */
export const reportedWebhook = (graph: Graph): WebhookFailure | undefined => failedWebhook(contentFailure(graph));

type Report = Pick<Finding, 'code' | 'groupKey' | 'summary' | 'subject' | 'advice'>;

function denial(read: Reader, context: Context, graph: Graph, message: string): Report | undefined {
  const hooks = allWebhooks(read);
  const { who, source, advice } = denierOf(read, context, message, hooks ?? []);
  const stored = source && read.get(source, 'metadata');
  if (stored ? stored.ok && !stored.value : hooks && !isFromFile(deniedBy(message).policy)) return undefined;
  return {
    code: 'admission-denied',
    groupKey: `${who} namespace controller`,
    summary: `${who} refused the namespace controller in its last attempt. No flag bypasses a denial.`,
    subject: referenceTo(source ?? graph.target),
    advice: [advice],
  };
}

function noAnswer(read: Reader, graph: Graph, failure: WebhookFailure): Report | undefined {
  const hooks = allWebhooks(read);
  const hook = hooks?.find(
    ({ webhook }) =>
      isNamedBy(failure, webhook) && webhook.failurePolicy !== 'Ignore' && !isExempt(webhook, graph.target),
  );
  if (hooks && !hook) return undefined;
  const text =
    'Repair the Service behind the webhook. It is bypassed only after a dry run shows that it fails. For that dry run, you need the permission to delete these objects.';
  return {
    code: 'webhook-unreachable',
    groupKey: `${hook?.item.metadata.uid ?? ''} ${failure.name}`,
    summary: `The webhook ${failure.name} did not answer in the namespace controller's last attempt, so the request was rejected.`,
    subject: referenceTo(hook?.item ?? graph.target),
    advice: [{ text }],
  };
}

/**
 * A refusal that our dry runs do not get, because it depends on the user or because we may not send them. It comes from
 * the namespace's condition, which can be a minute old. So it stops a fix only after a retry has failed too.
 */
export function reportedRefusal(read: Reader, context: Context, graph: Graph): Observation | undefined {
  const failure = contentFailure(graph);
  const pending = pendingIn(graph);
  if (pending.length === 0) return undefined;
  const silent = failedWebhook(failure);
  const report = isDenial(failure)
    ? denial(read, context, graph, failure.message)
    : silent && noAnswer(read, graph, silent);
  const state = (quietFor(read, context, graph) ?? 0) > RETRIED_WITHIN ? 'blocked' : 'waiting';
  return report && { ...report, evidence: [excerpt(failure.message)], affected: pending, state, needsRetry: true };
}
