import { MUTATING_WEBHOOKS, NAMESPACES, VALIDATING_WEBHOOKS } from '../../model/builtin-types.ts';
import type { Webhook, WebhookConfiguration } from '../../model/exemption.ts';
import { covers, selects } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { itemOf, sameType, type Address, type Item } from '../../model/resource.ts';

export interface Hook {
  readonly item: Item;
  readonly configuration: WebhookConfiguration;
  readonly webhook: Webhook;
}

/** A request as admission sees it. */
export interface Operation {
  readonly address: Address;
  readonly labels?: Readonly<Record<string, string>>;
  readonly verb: 'CREATE' | 'UPDATE' | 'DELETE';
  readonly subresource?: string;
}

/** Every admission webhook, or undefined if they cannot be read. */
export function allHooks(look: Look): Hook[] | undefined {
  return look.once('hooks', () => {
    const lists = look.each([MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS], (type) => ({
      type,
      fact: look.list<WebhookConfiguration>(type, { optional: true }),
    }));
    if (lists.some(({ fact }) => !fact.ok)) return undefined;
    return lists.flatMap(({ type, fact }) =>
      (fact.ok ? fact.value : []).flatMap((configuration) =>
        (configuration.webhooks ?? []).map((webhook) => ({
          item: itemOf(type, configuration),
          configuration,
          webhook,
        })),
      ),
    );
  });
}

export const isMutating = ({ item }: Hook): boolean => item.type === MUTATING_WEBHOOKS;

export function rulesCover({ webhook }: Hook, { address: { type }, verb, subresource = '' }: Operation): boolean {
  const names = (resource: string): boolean => {
    const [plural = '', sub = ''] = resource.split('/');
    return covers([plural], type.plural) && covers([sub], subresource);
  };
  const scope = type.namespaced ? 'Namespaced' : 'Cluster';
  return (webhook.rules ?? []).some(
    (rule) =>
      covers(rule.operations, verb) &&
      covers(rule.apiGroups, type.group) &&
      covers([rule.scope ?? '*'], scope) &&
      rule.resources?.some(names),
  );
}

/** The webhooks that would be called, leaving aside matchConditions. Only a dry run says for sure. */
export function hooksFor(look: Look, operation: Operation): Hook[] {
  const { type, namespace } = operation.address;
  // Webhooks are never called for their own configuration.
  if (type.group === MUTATING_WEBHOOKS.group) return [];
  const covering = (allHooks(look) ?? []).filter(
    (hook) => rulesCover(hook, operation) && selects(hook.webhook.objectSelector, operation.labels),
  );
  if (covering.length === 0 || (!namespace && !sameType(type, NAMESPACES))) return covering;
  const labels = namespace ? look.peek({ type: NAMESPACES, name: namespace })?.metadata.labels : operation.labels;
  return covering.filter(({ webhook }) => !labels || selects(webhook.namespaceSelector, labels));
}
