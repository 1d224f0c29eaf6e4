import { patchCommand } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import { gather, singleCause, type Diagnosis } from '../findings/diagnosis.ts';
import type { Finding } from '../findings/finding.ts';
import { runRule } from '../findings/rule.ts';
import { addressOf, label, referenceTo } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { requestFor } from '../steps/change.ts';
import { exemptionsOf, type Exemption } from '../steps/exemption.ts';
import { allWebhooks, type ConfiguredWebhook } from './webhooks.ts';

/** The exemptions that our runs added to webhook configurations. Any machine can find them, without the journal. */
export function leftBypasses(read: Reader, context: Context): Diagnosis {
  const hooks = allWebhooks(read) ?? [];
  return gather(
    hooks.flatMap((hook) => exemptionsOf(hook.webhook).flatMap((each) => leftBypass(read, context, hook, each))),
  );
}

function leftBypass(read: Reader, context: Context, hook: ConfiguredWebhook, exemption: Exemption): Diagnosis[] {
  const { item, configuration: seen, webhook } = hook;
  const address = addressOf(item);
  const whom = exemption.by === 'namespace' ? `namespace/${exemption.namespace}` : 'some named objects';
  const change = { op: 'unexempt', webhook: webhook.name, exemption } as const;
  const action = `Remove the exemption for ${whom} from {}`;
  const command = patchCommand(
    context,
    [item.type.kind.toLowerCase(), address.name],
    requestFor(change, address, seen).body,
  );
  const finding: Finding = {
    code: 'detour-left-behind',
    groupKey: `${item.metadata.uid} ${JSON.stringify(change)}`,
    summary: `A run of kubectl unstick exempted ${whom} from the webhook ${webhook.name}, and has not removed the exemption.`,
    subject: referenceTo(item),
    evidence: ['That run is still active, or it was killed. The next fix on the same machine removes the exemption.'],
    affected: [item],
    advice: [{ text: 'To remove the exemption now', command }],
    state: 'fixable',
    steps: [{ kind: 'write', stage: 'remove', risk: 'safe', address, change, action, seen }],
  };
  const [headline, success] = [`${label(item)} still has a bypass.`, `The bypass in ${label(item)} is removed.`];
  return runRule(read, () => [finding]).map((each) => singleCause(address, headline, each, success));
}
