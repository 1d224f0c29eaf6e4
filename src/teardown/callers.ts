import { allWebhooks } from '../admission/webhooks.ts';
import { API_SERVICES, CRDS, isCustomGroup } from '../k8s/builtin-types.ts';
import { fieldAt, textAt } from '../k8s/objects.ts';
import { itemOf, typeName, type Item } from '../k8s/resource.ts';
import type { Crd } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { serviceAt } from './needs.ts';

/** An object that makes the API server call a Service. A webhook configuration is one caller for each of its webhooks. */
export interface Caller {
  readonly item: Item;
  /** The key of the Service. */
  readonly service: string;
  /** The namespace of the Service. Undefined for a webhook with a URL. */
  readonly namespace?: string;
}

const callerOf = (item: Item, service: unknown): Caller => ({
  item,
  service: serviceAt(service),
  namespace: textAt(service, 'namespace'),
});

/** The admission webhooks and the APIServices of the cluster. */
export function registrations(read: Reader): Caller[] {
  const [hooks = [], apis] = read.all(
    () => allWebhooks(read),
    () => read.list(API_SERVICES),
  );
  return [
    ...hooks.map(({ item, webhook }) => callerOf(item, webhook.clientConfig.service)),
    ...(apis.ok ? apis.value : []).map((api) => callerOf(itemOf(API_SERVICES, api), fieldAt(api, 'spec', 'service'))),
  ];
}

/** The CRDs that have a conversion webhook. CRDs are large, so only those that serve several versions are read. */
export function conversions(read: Reader): Caller[] {
  const versions = read.discovery().types.filter(({ group }) => isCustomGroup(group));
  const names = unique([...Map.groupBy(versions, typeName)].flatMap(([name, all]) => (all.length > 1 ? [name] : [])));
  return read.flatMap(names, (name) => {
    const found = read.get<Crd>({ type: CRDS, name });
    const crd = found.ok ? found.value : undefined;
    const service = crd?.spec.conversion?.webhook?.clientConfig?.service;
    return crd && service ? [callerOf(itemOf(CRDS, crd), service)] : [];
  });
}
