import { policyNamedIn } from '../../admission/policies.ts';
import { allWebhooks } from '../../admission/webhooks.ts';
import type { CauseCode } from '../../findings/codes.ts';
import type { Advice } from '../../findings/finding.ts';
import { NAMESPACES, QUOTAS, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { deniedBy, failedWebhook } from '../../k8s/failure.ts';
import { label, type Address, type Item } from '../../k8s/resource.ts';
import { exists, type PodContext } from '../../workloads/context.ts';
import { editSpec, quoted, retryNow, suggestDescribe } from '../../workloads/messages.ts';
import { accountMissing, objectFault, workloadFault, type Problem } from '../../workloads/problem.ts';
import type { Workload } from '../../workloads/workload-index.ts';
import { contestedQuota, hasRoomNow, quotaFull } from './quota.ts';

/** Finds what refused a controller's request. The error stays after its cause is fixed, so the cause is checked again. */
export function creationRefused(ctx: PodContext, workload: Workload, owner: Item, message: string): Problem {
  const { namespace = '' } = workload.item.metadata;
  const evidence = quoted('The controller reports', message);
  const refusedBy = (code: CauseCode, object: Address | Item, summary: string, advice: Advice): Problem => ({
    ...objectFault(code, object, summary),
    summary,
    evidence: [evidence],
    advice: [advice],
  });
  const alreadyFixed = (code: CauseCode, address: Address, change: string): Problem => {
    const summary = `${label(address)} ${change}. The controller retries by itself within 17 minutes.`;
    const evidence = [quoted('The earlier error', message)];
    return { ...refusedBy(code, address, summary, retryNow(ctx, owner)), evidence, action: 'wait' };
  };

  const [, verb, quotaName] = /(exceeded|failed) quota: ([^\s,:]+)/.exec(message) ?? [];
  if (quotaName) {
    const quota = { type: QUOTAS, namespace, name: quotaName };
    if (hasRoomNow(ctx, quota, message)) return alreadyFixed('quota-exceeded', quota, 'no longer blocks these pods');
    if (verb === 'exceeded') return { ...quotaFull(ctx, quota, evidence), contested: contestedQuota(message) };
    const advice = editSpec(ctx, workload, 'Add a LimitRange with default values, or set the requests and limits');
    return refusedBy('quota-exceeded', quota, `${label(quota)} refuses pods that set no requests or limits.`, advice);
  }

  const name = /serviceaccount "([^"]+)" not found/.exec(message)?.[1];
  if (name) {
    const account = { type: SERVICE_ACCOUNTS, namespace, name };
    if (!exists(ctx, account)) return accountMissing(ctx, account, evidence);
    return alreadyFixed('service-account-missing', account, 'was missing, and exists now');
  }

  const level = /violates PodSecurity "([^"]+)"/.exec(message)?.[1];
  if (level) {
    const summary = `namespace/${namespace} enforces the Pod Security level ${level}, which these pods do not meet.`;
    const advice = editSpec(ctx, workload, 'Set the fields that the error lists');
    return refusedBy('pod-creation-denied', { type: NAMESPACES, name: namespace }, summary, advice);
  }

  const isDown = failedWebhook({ code: 0, message }) !== undefined;
  const code = isDown ? 'pod-webhook-down' : 'pod-creation-denied';
  const { policy, webhook } = deniedBy(message);
  const configuration = webhook
    ? allWebhooks(ctx.read)?.find((each) => each.webhook.name === webhook)?.item
    : undefined;
  const source = configuration ?? policyNamedIn(ctx.read, message);
  if (source) {
    const who = webhook ? `The webhook ${webhook}` : `The admission policy ${policy}`;
    const [effect, next] = isDown
      ? ['does not answer, so these pods cannot be created', "Start the webhook's server again. To find its Service"]
      : ['refuses these pods', 'Change the pods so that they meet its rules, or ask its owner. To see the rules'];
    return refusedBy(code, source, `${who} ${effect}.`, suggestDescribe(ctx, next, source));
  }
  return {
    ...workloadFault(code, workload),
    summary: ({ workloads }) => `The API server refuses to create the pods of ${workloads}.`,
    evidence: [evidence],
    advice: [editSpec(ctx, workload, 'Fix what the error describes')],
  };
}
