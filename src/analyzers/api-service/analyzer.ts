import type { V1APIService } from '@kubernetes/client-node';
import { backendOf } from '../../admission/backend.ts';
import { removalOf } from '../../admission/removal.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import { API_SERVICES } from '../../k8s/builtin-types.ts';
import { storesNothing } from '../../k8s/discovery.ts';
import { conditionOf, createdAt, describeCondition, timeAt, type Stored } from '../../k8s/objects.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { apiVersionOf, label, type Item } from '../../k8s/resource.ts';
import { listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { excerpt } from '../../text/words.ts';
import { suggestDescribe } from '../../workloads/messages.ts';

const serviceOf = ({ object }: Item): { namespace?: string; name?: string } | undefined =>
  (object as Stored<V1APIService>).spec?.service;

/** An APIService without a Service is served by the API server itself. */
const isAggregated = (item: Item): boolean => Boolean(serviceOf(item));

function unavailable(read: Reader, context: Context, item: Item): Finding | undefined {
  const service = serviceOf(item);
  if (!service) return undefined;
  const { group = '', version = '' } = (item.object as Stored<V1APIService>).spec ?? {};
  const available = conditionOf(item.object, 'Available');
  const failed = read.discovery().failed.find((each) => each.group === group && each.version === version);
  if (available?.status === 'True' && !failed) return undefined;
  const backend = backendOf(read, service);
  const isGone = backend.state === 'gone';
  const api = apiVersionOf({ group, version });
  const effect = `The API ${api} is removed from the whole cluster, until its add-on is installed again.`;
  const since = timeAt(available?.status === 'True' ? undefined : available?.lastTransitionTime) || createdAt(item);
  return about(item, isGone ? 'api-service-gone' : 'api-service-down', {
    ...(isGone ? needsChange : mayPass)(read, context, since),
    groupKey: item.metadata.name,
    because: backend.service && [backend.service],
    summary: isGone ? `The Service of the API ${api} is gone.` : `The API ${api} does not answer.`,
    evidence: [
      available?.status === 'True'
        ? `The APIService is Available, but ${failed?.reason ?? ''}.`
        : excerpt(available ? describeCondition(available) : 'The APIService has no Available condition.'),
      backend.evidence,
      `It blocks every request to that API${storesNothing(group) ? ', the autoscalers that need it,' : ''} and the deletion of every namespace.`,
    ],
    advice: [
      isGone
        ? { text: 'Install the add-on again, or remove its APIService if it will not come back.' }
        : suggestDescribe({ context }, 'Repair the server behind this API. To see the APIService', item),
    ],
    fixes: removalOf(read, context, item, [backend], effect),
  });
}

/** Finds aggregated APIs that do not answer, even if no deletion waits for them yet. */
export const apiServiceAnalyzer: Analyzer = {
  kinds: [API_SERVICES],
  status: (item) =>
    isTrue(item.object, 'Available')
      ? { state: 'Current', note: 'Available' }
      : { state: 'Failed', note: 'not Available' },
  rules: [forEachItem(unavailable)],
  describe: (_read, _context, item) =>
    `${label(item)} is not stuck. ${isAggregated(item) ? 'It is Available' : 'The API server itself serves this API'}.`,
  area: 'admission',
  // An API belongs to no namespace. The scan of a namespace reports it if a deletion there waits for it.
  scan: (read, _context, namespace) =>
    namespace === undefined ? listItems(read, API_SERVICES, undefined).filter(isAggregated) : [],
};
