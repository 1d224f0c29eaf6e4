import type { V1Service } from '@kubernetes/client-node';
import type { Analyzer } from '../../engine/analyzer.ts';
import { PODS, SERVICES } from '../../k8s/builtin-types.ts';
import { selects } from '../../k8s/labels.ts';
import type { Stored } from '../../k8s/objects.ts';
import { isLive, type Pod } from '../../k8s/pods.ts';
import { wholeItem } from '../../k8s/resource.ts';
import { EMPTY, unlisted } from '../../snapshot/inventory.ts';

/** Has no rules of its own. It leads the engine from a Service without endpoints to the pods that the Service selects. */
export const serviceAnalyzer: Analyzer = {
  kinds: [SERVICES],
  status: () => ({ state: 'InProgress', note: 'no ready endpoints' }),
  waitsFor(read, _context, { item }) {
    const matchLabels = (item.object as Stored<V1Service>).spec?.selector;
    const pods = read.list<Pod>(PODS, { namespace: item.metadata.namespace });
    if (!pods.ok) return [{ ...unlisted(PODS, pods.failure), why: 'served-by' }];
    const selected = pods.value.filter(
      (pod) => matchLabels && isLive(pod) && selects({ matchLabels }, pod.metadata.labels),
    );
    return [{ ...EMPTY, items: selected.map((pod) => wholeItem(PODS, pod)), why: 'served-by' }];
  },
  rules: [],
};
