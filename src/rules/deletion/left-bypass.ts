import { gather, type Findings } from '../../model/cause.ts';
import { requestFor } from '../../model/change.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { exemptionsOf } from '../../model/exemption.ts';
import type { Look } from '../../model/look.ts';
import { addressOf, label, referenceTo } from '../../model/resource.ts';
import type { Write } from '../../model/step.ts';
import { lone } from './trace.ts';
import { allHooks } from './webhooks.ts';

/** Our marked entries in webhook configurations. They show on any machine, with or without the journal. */
export function leftBypasses(look: Look, context: Context): Findings {
  const found = (allHooks(look) ?? []).flatMap(({ item, configuration, webhook }) =>
    exemptionsOf(webhook).map((exemption) => {
      const address = addressOf(item);
      const whom = exemption.by === 'namespace' ? `namespace/${exemption.namespace}` : 'some named objects';
      const write: Write = {
        kind: 'write',
        stage: 'remove',
        risk: 'safe',
        address,
        change: { op: 'unexempt', webhook: webhook.name, exemption },
        action: `Take the exemption for ${whom} out of {}`,
        seen: configuration,
      };
      const patch = JSON.stringify(requestFor(write.change, address, configuration).body);
      return lone(
        address,
        `${label(item)} has a bypass in it.`,
        {
          code: 'detour-left-behind',
          identity: `${item.metadata.uid} ${JSON.stringify(write.change)}`,
          summary: `A run of kubectl unstick has exempted ${whom} from the webhook ${webhook.name}, and has not put that back.`,
          subject: referenceTo(item),
          evidence: ['Either that run is still going, or it was killed. The next fix on its machine puts it back.'],
          affected: [item],
          advice: [
            {
              text: 'To put it back from here',
              command: kubectl(
                context,
                'patch',
                item.type.kind.toLowerCase(),
                item.metadata.name,
                '--type=json',
                '-p',
                patch,
              ),
            },
          ],
          stance: 'fix',
          remedy: [write],
        },
        `The bypass in ${label(item)} is gone.`,
      );
    }),
  );
  return gather(found);
}
