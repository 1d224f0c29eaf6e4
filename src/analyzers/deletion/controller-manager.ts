import { lookUp } from '../../catalogue/catalogue.ts';
import { firstItem, type Rule } from '../../graph/graph.ts';
import { LEASES } from '../../k8s/builtin-types.ts';
import { isForbidden } from '../../k8s/failure.ts';
import { CONTROLLER_MANAGER, lapsedFor, type Lease } from '../../k8s/leases.ts';
import { conditionsOf, finalizersOf, timeAt } from '../../k8s/objects.ts';
import { label, referenceTo, wholeItem } from '../../k8s/resource.ts';

/** Without kube-controller-manager, namespace deletion, garbage collection and built-in finalizers all stop. */
export const controllerManager: Rule = (read, context, graph) => {
  const waiting = graph.nodes.filter(
    ({ item, deletionState }) =>
      deletionState === 'terminating' &&
      finalizersOf(item).some((each) => lookUp(each, item.type)?.owner.name === CONTROLLER_MANAGER.name),
  );
  if (graph.of !== 'namespace' && waiting.length === 0) return [];
  const stored = read.track(() => read.get<Lease>(CONTROLLER_MANAGER)).value;
  // No step is less safe while it is down, so a user who may not read this Lease can still fix things.
  if (!stored.ok && !isForbidden(stored.failure)) read.couldNotSee(label(CONTROLLER_MANAGER), stored.failure.message);
  const silence = stored.ok && stored.value ? lapsedFor(stored.value, stored.at) : undefined;
  if (!stored.ok || !stored.value || silence === undefined) return [];
  // Without leader election the Lease is not renewed, but the namespace's conditions are still updated.
  const expiredAt = stored.at - silence + 15_000;
  if (conditionsOf(graph.namespace).some(({ lastTransitionTime }) => timeAt(lastTransitionTime) > expiredAt)) return [];
  const lease = wholeItem(LEASES, stored.value);
  const affected = graph.of === 'namespace' ? firstItem(graph) : waiting.map(({ item }) => item);
  const advice = [{ text: 'Changing these objects would not help. Deletion continues when it runs again.' }];
  const symptom = { subject: referenceTo(lease), because: [lease], isSymptom: true };
  return [{ code: 'controller-manager-down', groupKey: '', state: 'blocked', affected, advice, ...symptom }];
};
