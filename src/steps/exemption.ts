import type { V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import type { WebhookFailure } from '../k8s/failure.ts';
import type { KubeObject, Stored } from '../k8s/objects.ts';
import type { PatchOperation } from '../k8s/request.ts';
import type { Address } from '../k8s/resource.ts';
import { digest } from '../text/words.ts';

export type WebhookConfiguration = Stored<V1ValidatingWebhookConfiguration>;
export type Webhook = NonNullable<WebhookConfiguration['webhooks']>[number];

/** An entry that makes a webhook skip one namespace or some named objects. It can be recognized as ours. */
export type Exemption =
  | { readonly by: 'namespace'; readonly namespace: string }
  | { readonly by: 'condition'; readonly name: string; readonly expression: string };

/** A valid label value, but not a valid namespace name. So it marks the entry as ours, and exempts nothing. */
const SELECTOR_MARK = 'kubectl-unstick.bypass';
const CONDITION_MARK = 'kubectl-unstick/bypass-';

const fullName = ({ type, namespace, name }: Address): string =>
  [type.group, type.plural, namespace ?? '', name].join('/');

/** The server takes expressions of up to 100,000 characters. */
const LONGEST_LIST = 80_000;

/** Splits objects into batches that each fit in one match condition. The batches are the same in every diagnosis. */
export function inBatches(objects: readonly Address[]): Address[][] {
  let length = 0;
  const batchOf = (address: Address): number => Math.floor((length += fullName(address).length + 3) / LONGEST_LIST);
  const sorted = objects.toSorted((a, b) => (fullName(a) < fullName(b) ? -1 : 1));
  return [...Map.groupBy(sorted, batchOf).values()];
}

export function exemptObjects(objects: readonly Address[]): Exemption {
  const names = objects.map(fullName).sort();
  // A collection delete has no name, and a cluster-scoped request has no namespace. Without has(), both would fail.
  const requested =
    "request.resource.group + '/' + request.resource.resource + '/' + (has(request.namespace) ? request.namespace : '') + '/' + request.name";
  const expression = `!(has(request.name) && (${requested}) in ${JSON.stringify([...new Set(names)])})`;
  return { by: 'condition', name: CONDITION_MARK + digest(expression), expression };
}

export function exemptionsOf(webhook: Webhook): Exemption[] {
  const selectors = (webhook.namespaceSelector?.matchExpressions ?? []).filter(
    ({ values }) => values?.[1] === SELECTOR_MARK,
  );
  const conditions = (webhook.matchConditions ?? []).filter(({ name }) => name.startsWith(CONDITION_MARK));
  return [
    ...selectors.map(({ values }): Exemption => ({ by: 'namespace', namespace: values?.[0] ?? '' })),
    ...conditions.map(({ name, expression }): Exemption => ({ by: 'condition', name, expression })),
  ];
}

export function exempts(exemption: Exemption, address: Address): boolean {
  return exemption.by === 'namespace'
    ? exemption.namespace === (address.type.kind === 'Namespace' ? address.name : address.namespace)
    : exemption.expression.includes(JSON.stringify(fullName(address)));
}

export const isExempt = (webhook: Webhook, address: Address): boolean =>
  exemptionsOf(webhook).some((each) => exempts(each, address));

interface Place {
  readonly hook: string;
  readonly list: string;
  readonly entry: object;
  readonly isEmpty: boolean;
  readonly index: number;
}

function locate(configuration: KubeObject, name: string, exemption: Exemption): Place {
  const webhooks = (configuration as WebhookConfiguration).webhooks ?? [];
  const position = webhooks.findIndex((each) => each.name === name);
  const hook = `/webhooks/${position}`;
  if (exemption.by === 'namespace') {
    const entries = webhooks[position]?.namespaceSelector?.matchExpressions ?? [];
    return {
      hook,
      list: `${hook}/namespaceSelector/matchExpressions`,
      entry: { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [exemption.namespace, SELECTOR_MARK] },
      isEmpty: entries.length === 0,
      index: entries.findIndex(({ values }) => values?.[0] === exemption.namespace && values[1] === SELECTOR_MARK),
    };
  }
  const entries = webhooks[position]?.matchConditions ?? [];
  return {
    hook,
    list: `${hook}/matchConditions`,
    entry: { name: exemption.name, expression: exemption.expression },
    isEmpty: entries.length === 0,
    index: entries.findIndex((each) => each.name === exemption.name),
  };
}

export const hasExemption = (configuration: KubeObject, webhook: string, exemption: Exemption): boolean =>
  locate(configuration, webhook, exemption).index >= 0;

/** Adds or removes only our own entry, because other tools also change these lists. */
export function exemptionPatch(
  configuration: KubeObject,
  webhook: string,
  exemption: Exemption,
  add: boolean,
): PatchOperation[] {
  const { hook, list, entry, isEmpty, index } = locate(configuration, webhook, exemption);
  const rightWebhook: PatchOperation = { op: 'test', path: `${hook}/name`, value: webhook };
  const at = `${list}/${index}`;
  if (!add) return [rightWebhook, { op: 'test', path: at, value: entry }, { op: 'remove', path: at }];
  if (!isEmpty) return [rightWebhook, { op: 'add', path: `${list}/-`, value: entry }];
  return [rightWebhook, { op: 'test', path: list, value: null }, { op: 'add', path: list, value: [entry] }];
}

/** An error names a webhook and its address, but not its configuration, and names are not unique. */
export function isNamedBy({ name, url }: WebhookFailure, webhook: Webhook): boolean {
  const { service, url: direct } = webhook.clientConfig;
  const own = service
    ? `https://${service.name}.${service.namespace}.svc:${service.port ?? 443}${service.path ?? ''}`
    : (direct ?? '');
  const plain = (address: string): string => address.replace(/\?.*/, '').replace(/\/+$/, '');
  return webhook.name === name && (url === undefined || plain(url) === plain(own));
}
