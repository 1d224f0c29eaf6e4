import { kubectl, patchCommand } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Advice, Finding } from '../findings/finding.ts';
import type { Graph } from '../graph/graph.ts';
import { failedWebhook, isForbidden, type WebhookFailure } from '../k8s/failure.ts';
import { selects } from '../k8s/labels.ts';
import { referenceTo, typeName, uniqueItems } from '../k8s/resource.ts';
import { maskCredentials } from '../snapshot/credentials.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isExempt, isNamedBy, type Webhook } from '../steps/exemption.ts';
import { temporaryNamespaceLabels } from '../steps/recreation.ts';
import { excerpt, listOf, unique } from '../text/words.ts';
import { backendOf } from './backend.ts';
import { bypassOf } from './bypass.ts';
import { reportedWebhook } from './denial.ts';
import { lacksNamespace, type DryRunCheck, type Outcome } from './dry-runs.ts';
import { collectorWaits, retrySteps } from './garbage-collector.ts';
import { allWebhooks, isMutating, rulesCover, webhooksFor, type ConfiguredWebhook } from './webhooks.ts';

interface WebhookHit {
  readonly attempt: DryRunCheck;
  /** Absent for a webhook that no dry run of ours reaches. */
  readonly failure?: WebhookFailure;
  /** Absent if the configurations cannot be read, or if none of them has this webhook. */
  readonly hook?: ConfiguredWebhook;
}

/** Webhooks that do not answer and have failurePolicy: Fail. Each is bypassed for the target only, then restored. */
export function deadWebhooks(read: Reader, context: Context, graph: Graph, outcomes: readonly Outcome[]): Finding[] {
  const hits = read.flatMap(outcomes, (outcome) => hitsOf(read, graph, outcome));
  const byHook = Map.groupBy(hits, ({ hook, failure }) => hook ?? failure?.name);
  const hooks = (): ConfiguredWebhook[] => (outcomes.length > 0 && allWebhooks(read)) || [];
  const [dead, bypassed] = read.all(
    () => read.flatMap([...byHook.values()], (group) => explain(read, context, graph, group)),
    () => read.flatMap(hooks(), (hook) => behindBypass(read, context, graph, hook, outcomes)),
  );
  return [...dead, ...bypassed];
}

/** While a bypass is active, dry runs pass. The steps that it was made for must stay in the plan. */
function behindBypass(
  read: Reader,
  context: Context,
  graph: Graph,
  hook: ConfiguredWebhook,
  outcomes: readonly Outcome[],
): Finding[] {
  const { item, webhook } = hook;
  const attempts = outcomes
    .filter(({ attempt, result }) => result && rulesCover(hook, attempt) && isExempt(webhook, attempt.address))
    .map(({ attempt }) => attempt);
  if (attempts.length === 0) return [];
  const affected = attempts.flatMap((attempt) => attempt.item ?? []);
  const finding = { ...headOf(hook, webhook.name), subject: referenceTo(item), affected };
  const steps = retrySteps(read, context, graph, attempts).filter(({ change }) => change.op === 'delete');
  return [
    ...(steps.length > 0 ? [{ ...finding, state: 'fixable', steps } as const] : []),
    ...collectorWaits(read, context, graph, attempts).map((part) => ({ ...finding, ...part })),
  ];
}

export const headOf = (
  hook: ConfiguredWebhook | undefined,
  name: string,
): Pick<Finding, 'code' | 'groupKey' | 'summary'> => ({
  code: 'webhook-unreachable',
  groupKey: `${hook?.item.metadata.uid ?? ''} ${name}`,
  summary: `The ${hook ? (isMutating(hook) ? 'mutating ' : 'validating ') : ''}webhook ${name} does not answer, so the API server rejects the requests that it should check.`,
});

function hitsOf(read: Reader, graph: Graph, outcome: Outcome): WebhookHit[] {
  const { attempt, failures } = outcome;
  const named = failures
    .flatMap((failure) => failedWebhook(failure) ?? [])
    .flatMap((failure): WebhookHit[] => {
      const hooks = (allWebhooks(read) ?? []).filter(
        (hook) =>
          isNamedBy(failure, hook.webhook) && rulesCover(hook, attempt) && hook.webhook.failurePolicy !== 'Ignore',
      );
      const selected = webhooksFor(read, attempt).filter((hook) => hooks.includes(hook));
      if (hooks.length === 0) return [{ attempt, failure }];
      return (selected.length > 0 ? selected : hooks).map((hook) => ({ attempt, failure, hook }));
    });
  const awaitsTemporaryNamespace = graph.of === 'orphans' && lacksNamespace(outcome);
  // A dry run shows only the first failing webhook. A user without write permission sees none.
  const isCutShort = named.length > 0 || awaitsTemporaryNamespace || failures.some(isForbidden);
  const reported = attempt.verb === 'DELETE' && !attempt.write ? reportedWebhook(graph) : undefined;
  if (!isCutShort && !reported) return [];
  const called = webhooksFor(read, attempt).filter(
    ({ webhook }) =>
      !awaitsTemporaryNamespace || selects(webhook.namespaceSelector, temporaryNamespaceLabels(graph.target.name)),
  );
  // A webhook without endpoints is sure to fail. Its matchConditions may skip our user but not the controller.
  const expected = read.flatMap(called, (hook): WebhookHit[] => {
    const { failurePolicy, matchConditions, clientConfig } = hook.webhook;
    const { service } = clientConfig;
    const isCalled = matchConditions?.length ? reported && isNamedBy(reported, hook.webhook) : isCutShort;
    if (failurePolicy === 'Ignore' || !isCalled || !service || named.some((each) => each.hook === hook)) return [];
    return backendOf(read, service).answers === false ? [{ attempt, hook }] : [];
  });
  return [...named, ...expected].filter(({ hook }) => !hook || !isExempt(hook.webhook, attempt.address));
}

function explain(read: Reader, context: Context, graph: Graph, group: readonly WebhookHit[]): Finding[] {
  const { hook } = group[0] ?? {};
  const failure = group.find((each) => each.failure)?.failure;
  const name = hook?.webhook.name ?? failure?.name ?? '';
  const attempts = group.map(({ attempt }) => attempt);
  const describe = ({ verb, address, subresource }: DryRunCheck): string =>
    `${verb} of ${typeName(address.type)}${subresource ? `/${subresource}` : ''}`;
  const blocked = listOf(unique(attempts.map(describe)));
  const fault = failure ? `A dry run of ${blocked} fails: ${excerpt(failure.problem)}` : `It is called for ${blocked}.`;
  const service = hook?.webhook.clientConfig.service;
  const backend = service && backendOf(read, service);
  const repair = { text: 'The webhook still fails for the rest of the cluster. Repair the Service behind it.' };
  const finding: Finding = {
    ...headOf(hook, name),
    subject: referenceTo(hook?.item ?? graph.target),
    because: backend?.because,
    evidence: backend ? [fault, backend.evidence] : [fault],
    affected: uniqueItems(attempts.flatMap(({ item }) => item ?? [])),
    advice: [hook && backend?.state === 'gone' ? removeWebhook(context, hook) : repair],
    state: 'blocked',
  };
  const needsRights = { text: 'To bypass it, you need the permission to read and patch webhook configurations.' };
  if (!hook && !allWebhooks(read)) return [{ ...finding, advice: [needsRights] }];
  if (!hook) return [{ ...finding, ...unlisted(fault, failure?.url) }];

  const bypass = bypassOf(read, context, graph, hook, attempts);
  const isBypassed = bypass.state === 'fixable' || (context.options.force && bypass.forcedSteps !== undefined);
  return [
    { ...finding, ...bypass, evidence: [...(finding.evidence ?? []), ...(bypass.evidence ?? [])] },
    ...(isBypassed ? collectorWaits(read, context, graph, attempts) : []).map((part) => ({ ...finding, ...part })),
  ];
}

/** From Kubernetes 1.37, the API server can load webhooks from files by default. The API does not list those. */
const unlisted = (fault: string, url: string | undefined): Pick<Finding, 'evidence' | 'advice'> => ({
  evidence: [
    fault,
    ...(url ? [`Its address is ${maskCredentials(url.replace(/\?.*/, ''))}.`] : []),
    'The API lists no configuration that sends these requests to this webhook, so it cannot be bypassed.',
  ],
  advice: [
    { text: 'If its configuration was changed or deleted a moment ago, run this again.' },
    {
      text: "Otherwise the API server may load it from a file. Repair the webhook's server, or ask the owner of the control plane to check staticManifestsDir in the API server's --admission-control-config-file.",
    },
  ],
});

export function removeWebhook(context: Context, { item, configuration, webhook }: ConfiguredWebhook): Advice {
  const text =
    'The Service of the webhook is gone. Without the webhook, the requests that it should check are accepted as they are. If the Service will not come back, remove the webhook';
  const names = [item.type.kind.toLowerCase(), item.metadata.name];
  const all = configuration.webhooks ?? [];
  const serviceOf = ({ clientConfig: { service } }: Webhook): string => [service?.namespace, service?.name].join();
  if (all.every((each) => serviceOf(each) === serviceOf(webhook)))
    return { text, command: kubectl(context, 'delete', ...names) };
  const path = `/webhooks/${all.indexOf(webhook)}`;
  const patch = [
    { op: 'test', path: `${path}/name`, value: webhook.name },
    { op: 'remove', path },
  ];
  return { text, command: patchCommand(context, names, patch) };
}
