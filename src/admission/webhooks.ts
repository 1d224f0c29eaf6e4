import { MUTATING_WEBHOOKS, NAMESPACES, VALIDATING_WEBHOOKS } from '../k8s/builtin-types.ts';
import { covers, selects } from '../k8s/labels.ts';
import { itemOf, sameType, type Address, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Webhook, WebhookConfiguration } from '../steps/exemption.ts';

export interface ConfiguredWebhook {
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

export const webhooksIn = (item: Item, configuration: WebhookConfiguration): ConfiguredWebhook[] =>
  (configuration.webhooks ?? []).map((webhook) => ({ item, configuration, webhook }));

/** Every admission webhook, or undefined if they cannot be read. */
export function allWebhooks(read: Reader): ConfiguredWebhook[] | undefined {
  return read.once('hooks', () => {
    const lists = read.each([MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS], (type) => {
      const listed = read.list<WebhookConfiguration>(type);
      return listed.ok ? listed.value.flatMap((each) => webhooksIn(itemOf(type, each), each)) : undefined;
    });
    return lists.every((each) => each !== undefined) ? lists.flat() : undefined;
  });
}

export const isMutating = ({ item }: ConfiguredWebhook): boolean => sameType(item.type, MUTATING_WEBHOOKS);

export function rulesCover(
  { webhook }: ConfiguredWebhook,
  { address: { type }, verb, subresource = '' }: Operation,
): boolean {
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

/** The webhooks that would be called. It ignores matchConditions, so only a dry run is certain. */
export function webhooksFor(read: Reader, operation: Operation): ConfiguredWebhook[] {
  const { type, namespace } = operation.address;
  // Webhooks are never called for their own configuration.
  if (type.group === MUTATING_WEBHOOKS.group) return [];
  const covering = (allWebhooks(read) ?? []).filter(
    (hook) => rulesCover(hook, operation) && selects(hook.webhook.objectSelector, operation.labels),
  );
  if (covering.length === 0 || (!namespace && !sameType(type, NAMESPACES))) return covering;
  const home = namespace ? read.get({ type: NAMESPACES, name: namespace }) : undefined;
  const labels = home ? home.ok && home.value?.metadata.labels : operation.labels;
  return covering.filter(({ webhook }) => !labels || selects(webhook.namespaceSelector, labels));
}
