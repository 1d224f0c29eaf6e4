import { NAMESPACES, POLICIES, QUOTAS, SERVICE_ACCOUNTS } from '../../model/builtin-types.ts';
import type { Advice, CauseCode } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { deniedBy, failedWebhook } from '../../model/failure.ts';
import { kubectlArguments, label, referenceTo, type Address, type Item } from '../../model/resource.ts';
import { allHooks } from '../deletion/webhooks.ts';
import { directory, type Workload } from './census.ts';
import { atWorkload, inManifest, quoted, workloadList, type Diagnosis, type Ward } from './diagnosis.ts';
import { hasRoomNow } from './quota.ts';

const blame = (code: CauseCode, address: Address, summary: string, evidence: string, advice: Advice): Diagnosis => ({
  code,
  identity: `${label(address)} ${summary}`,
  subject: referenceTo(address),
  explain: () => ({ summary, evidence: [evidence], advice: [advice] }),
});

const describe = ({ context }: Ward, text: string, address: Address): Advice => ({
  text,
  command: kubectl(context, 'describe', ...kubectlArguments(address)),
});

/** A controller that has been refused backs off, and starts afresh when its object changes. */
export const retryNow = ({ look, context }: Ward, maker: Item, text: string): Advice => ({
  text,
  command: kubectl(
    context,
    'annotate',
    ...kubectlArguments(maker),
    `retried-at=${Math.floor(look.now / 1000)}`,
    '--overwrite',
  ),
});

export function quotaFull(ward: Ward, namespace: string, name: string, evidence: string): Diagnosis {
  const address = { type: QUOTAS, namespace, name };
  const next = 'Raise it or free some of it. For a rollout, maxSurge 0 needs no extra room. To see its use';
  const summary = `${label(address)} has no room for more pods.`;
  return blame('quota-exceeded', address, summary, evidence, describe(ward, next, address));
}

/** Undefined if service accounts cannot be listed. */
export function hasAccount({ look, census }: Ward, namespace: string, name: string): boolean | undefined {
  const find = directory(look, census, SERVICE_ACCOUNTS, 'metadata');
  return find && find(name, namespace) !== undefined;
}

export function accountMissing({ context }: Ward, namespace: string, name: string, evidence: string): Diagnosis {
  const address = { type: SERVICE_ACCOUNTS, namespace, name };
  return blame(
    'service-account-missing',
    address,
    `${label(address)} does not exist, so no pod can use it.`,
    evidence,
    {
      text: 'Create it, or correct serviceAccountName',
      command: kubectl(context, 'create', 'serviceaccount', name, '-n', namespace),
    },
  );
}

/** Who refused what a controller tried to create. The message outlives its cause, so that is checked where it can be. */
export function refused(ward: Ward, workload: Workload, maker: Item, message: string): Diagnosis {
  const { namespace = '' } = workload.item.metadata;
  const evidence = quoted('Its controller', message);
  const by = (code: CauseCode, address: Address, summary: string, advice: Advice): Diagnosis =>
    blame(code, address, summary, evidence, advice);
  const passed = (code: CauseCode, address: Address, news: string): Diagnosis => ({
    ...blame(
      code,
      address,
      `${label(address)} ${news}. The controller tries again by itself, within 17 minutes.`,
      quoted('History', message),
      retryNow(ward, maker, 'To have it try now'),
    ),
    cure: 'wait',
  });
  const [, verb, quota] = /(exceeded|failed) quota: ([^\s,:]+)/.exec(message) ?? [];
  if (quota) {
    const address = { type: QUOTAS, namespace, name: quota };
    if (hasRoomNow(ward, namespace, quota, message))
      return passed('quota-exceeded', address, 'refused these pods, and is no longer in their way');
    return verb === 'exceeded'
      ? quotaFull(ward, namespace, quota, evidence)
      : by(
          'quota-exceeded',
          address,
          `${label(address)} refuses pods that do not state their requests or limits.`,
          inManifest(ward, workload, 'Add a LimitRange with defaults, or state them'),
        );
  }
  const account = /serviceaccount "([^"]+)" not found/.exec(message)?.[1];
  if (account)
    return hasAccount(ward, namespace, account)
      ? passed(
          'service-account-missing',
          { type: SERVICE_ACCOUNTS, namespace, name: account },
          'was missing, and exists now',
        )
      : accountMissing(ward, namespace, account, evidence);
  const level = /violates PodSecurity "([^"]+)"/.exec(message)?.[1];
  if (level) {
    const summary = `namespace/${namespace} enforces the Pod Security level ${level}, which these pods do not meet.`;
    return by(
      'pod-creation-denied',
      { type: NAMESPACES, name: namespace },
      summary,
      inManifest(ward, workload, 'Set what the message lists'),
    );
  }
  const silent = failedWebhook({ code: 0, message });
  const { policy, webhook } = deniedBy(message);
  const hook = webhook ? allHooks(ward.look)?.find((each) => each.webhook.name === webhook)?.item : undefined;
  const source = hook
    ? { type: hook.type, name: hook.metadata.name, uid: hook.metadata.uid }
    : policy && { type: POLICIES, name: policy };
  if (source) {
    const who = webhook ? `The webhook ${webhook}` : `The admission policy ${source.name}`;
    return silent
      ? by(
          'pod-webhook-down',
          source,
          `${who} does not answer, so no pod can be created.`,
          describe(ward, 'Bring back the service behind it. To see which that is', source),
        )
      : by(
          'pod-creation-denied',
          source,
          `${who} refuses these pods.`,
          describe(ward, 'Meet its condition, or ask whoever owns it', source),
        );
  }
  return {
    ...atWorkload(workload),
    code: silent ? 'pod-webhook-down' : 'pod-creation-denied',
    explain: (cases) => ({
      summary: `The API server refuses the pods of ${workloadList(cases)}.`,
      evidence: [evidence],
      advice: [inManifest(ward, workload, 'Provide or correct what the message names')],
    }),
  };
}
