import { contentOf, itemsOf, pendingIn, type Rule } from '../../graph/graph.ts';
import { deletion } from '../../graph/steps.ts';
import { referenceTo } from '../../k8s/resource.ts';
import { isComplete } from '../../snapshot/inventory.ts';
import { specFinalizersOf } from '../../steps/change.ts';
import { notFullySeen } from './unreadable.ts';

/** The namespace controller stops when spec.finalizers is empty, even if the namespace still has content. */
export const abandoned: Rule = (_read, context, graph) => {
  if (graph.of !== 'namespace' || !graph.namespace || specFinalizersOf(graph.namespace).includes('kubernetes'))
    return [];
  if (contentOf(graph).length === 0 && !isComplete(graph))
    return [notFullySeen(graph.target, graph, itemsOf(graph.nodes))];
  const notTerminating = pendingIn(graph);
  if (notTerminating.length === 0 || specFinalizersOf(graph.namespace).length > 0) return [];
  const consequence = 'The namespace controller stopped before it deleted this.';
  return [
    {
      code: 'namespace-abandoned',
      groupKey: graph.target.name,
      summary: "Someone emptied the namespace's spec.finalizers, so Kubernetes has stopped deleting its content.",
      subject: referenceTo(graph.target),
      evidence: ['Only its metadata.finalizers keep the namespace. Removing them now would leave its content in etcd.'],
      affected: notTerminating,
      state: 'fixable',
      steps: notTerminating.map((item) => deletion(context, graph, item, 'lossy', consequence)),
    },
  ];
};
