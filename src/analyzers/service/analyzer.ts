import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass } from '../../findings/live.ts';
import { edgesTo, forEachItem } from '../../graph/graph.ts';
import { PODS, SERVICES } from '../../k8s/builtin-types.ts';
import { createdAt, finalizersOf, timeAt } from '../../k8s/objects.ts';
import { isLive, isServing } from '../../k8s/pods.ts';
import { label, wholeItem, type Item } from '../../k8s/resource.ts';
import { eventsIfReadable, lastWarning } from '../../snapshot/events.ts';
import { listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { count } from '../../text/words.ts';
import { quoted, suggestDescribe } from '../../workloads/messages.ts';
import { backendsOf, selectorOf, workloadsBehind, type Service } from './backends.ts';
import { noPods } from './no-pods.ts';
import { wrongTargetPort } from './ports.ts';

/** A cloud provider that has begun to create a load balancer gets this long. */
const USUAL_CREATION = 300_000;

function lacksAddress({ object }: Item): boolean {
  const { spec, status } = object as Service;
  return spec?.type === 'LoadBalancer' && !status?.loadBalancer?.ingress?.length && !spec.externalIPs?.length;
}

function pendingLoadBalancer(read: Reader, context: Context, item: Item): Finding | undefined {
  if (!lacksAddress(item)) return undefined;
  const events = eventsIfReadable(read, scopeOf(context, item.metadata.namespace), item);
  const [warning, [finalizer]] = [lastWarning(events), finalizersOf(item)];
  const event = warning ?? events?.at(-1);
  const isUntouched = !finalizer && !event;
  const { loadBalancerClass } = (item.object as Service).spec ?? {};
  const controller = `a load balancer controller${loadBalancerClass ? ` for the class ${loadBalancerClass}` : ''}`;
  const since = Math.max(createdAt(item), isUntouched || warning ? 0 : timeAt(events?.[0]?.firstTimestamp));
  return about(item, 'load-balancer-pending', {
    ...mayPass(read, context, since, isUntouched || warning ? 0 : USUAL_CREATION),
    groupKey: isUntouched ? `untouched ${loadBalancerClass ?? ''}` : item.metadata.uid,
    summary: `${label(item)} is a LoadBalancer, and has no address.${isUntouched ? ' No controller seems to have touched it.' : ''}`,
    evidence: [
      event
        ? quoted(event.reason ?? '', event.message)
        : finalizer
          ? `It has the finalizer ${finalizer}, so a controller has seen it. No event says more.`
          : `It has no finalizer${events ? ' and no event' : ', and its events could not be read'}.`,
    ],
    advice: [
      isUntouched
        ? {
            text: `Check that the cluster has ${controller}, and that it runs. Kubernetes does not include one: a cloud provider or an add-on such as MetalLB does. Inside the cluster, the Service works without one.`,
          }
        : suggestDescribe({ context }, 'Read the log of the load balancer controller. To see the events', item),
    ],
  });
}

/** Explains Services. One whose pods fail is no cause of its own, and only leads the engine to those pods. */
export const serviceAnalyzer: Analyzer = {
  kinds: [SERVICES],
  // The object alone does not show whether it has endpoints.
  status: (item) => ({ state: 'InProgress', note: lacksAddress(item) ? 'no address' : '' }),
  waitsFor(read, context, { item }) {
    const pods = backendsOf(read, context, item);
    // One ready pod is enough for a Service, but a user who names it wants to know about the others too.
    if (!pods || (pods.some(isServing) && item.metadata.uid !== context.named)) return [];
    const live = pods.filter(isLive).map((pod) => wholeItem(PODS, pod));
    return edgesTo('served-by', live.length > 0 ? live : (workloadsBehind(read, context, item) ?? []));
  },
  rules: [noPods, wrongTargetPort, pendingLoadBalancer].map(forEachItem),
  describe(read, context, item) {
    if (!selectorOf(item))
      return `${label(item)} has no selector, so Kubernetes does not manage its endpoints. They were not checked.`;
    const ready = backendsOf(read, context, item)?.filter(isServing).length ?? 0;
    return ready > 0
      ? `${label(item)} is not stuck. It selects ${count(ready, 'ready pod')}.`
      : `${label(item)} has no ready pods now. No error was found in the workloads behind it.`;
  },
  area: 'network',
  scan: (read, _context, namespace) => listItems(read, SERVICES, namespace),
};
