import { patchCommand } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import { gather, singleCause, type Diagnosis } from '../findings/diagnosis.ts';
import type { Finding } from '../findings/finding.ts';
import { runRule } from '../findings/rule.ts';
import { addressOf, label, referenceTo, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { requestFor } from '../steps/change.ts';
import { exemptionsOf, type WebhookConfiguration } from '../steps/exemption.ts';
import type { Write } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';
import { allWebhooks } from './webhooks.ts';

interface Bypass {
  readonly item: Item;
  readonly summary: string;
  /** The step that removes it, and the same as a kubectl command. */
  readonly write: Write;
  readonly command: string;
}

/** The exemptions that our runs added to a webhook configuration. Any machine can find them, without the journal. */
export function bypassesIn(context: Context, item: Item, seen: WebhookConfiguration): Bypass[] {
  const address = addressOf(item);
  return (seen.webhooks ?? []).flatMap((webhook) =>
    exemptionsOf(webhook).map((exemption): Bypass => {
      const whom = exemption.by === 'namespace' ? `namespace/${exemption.namespace}` : 'some named objects';
      const change = { op: 'unexempt', webhook: webhook.name, exemption } as const;
      const action = `Remove the exemption for ${whom} from {}`;
      return {
        item,
        summary: `A run of kubectl unstick exempted ${whom} from the webhook ${webhook.name}, and has not removed the exemption.`,
        write: { kind: 'write', stage: 'remove', risk: 'safe', address, change, action, seen },
        command: patchCommand(
          context,
          [item.type.kind.toLowerCase(), address.name],
          requestFor(change, address, seen).body,
        ),
      };
    }),
  );
}

export function leftBypasses(read: Reader, context: Context): Diagnosis {
  const hooks = uniqueBy(allWebhooks(read) ?? [], ({ configuration }) => configuration);
  const found = hooks.flatMap(({ item, configuration }) => bypassesIn(context, item, configuration));
  return gather(found.flatMap((each) => leftBypass(read, each)));
}

function leftBypass(read: Reader, { item, summary, write, command }: Bypass): Diagnosis[] {
  const { address, change } = write;
  const finding: Finding = {
    code: 'detour-left-behind',
    groupKey: `${item.metadata.uid} ${JSON.stringify(change)}`,
    summary,
    subject: referenceTo(item),
    evidence: ['That run is still active, or it was killed. The next fix on the same machine removes the exemption.'],
    affected: [item],
    advice: [{ text: 'To remove the exemption now', command }],
    state: 'fixable',
    steps: [write],
  };
  const [headline, success] = [`${label(item)} still has a bypass.`, `The bypass in ${label(item)} is removed.`];
  return runRule(read, () => [finding]).map((each) => singleCause(address, headline, each, success));
}
