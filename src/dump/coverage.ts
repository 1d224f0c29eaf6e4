// Decides for which scope the objects of a file are complete. Only a complete list can show that something is absent.
import type { V1LabelSelector } from '@kubernetes/client-node';
import {
  DAEMON_SETS,
  DEPLOYMENTS,
  NAMESPACES,
  NODES,
  PODS,
  REPLICA_SETS,
  STATEFUL_SETS,
} from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { fieldAt, textAt, type KubeObject } from '../k8s/objects.ts';
import { sameType, type ResourceType } from '../k8s/resource.ts';
import { unique } from '../text/words.ts';
import { countedPods } from '../workloads/workload-index.ts';
import { objectsOfType, type UndatedList } from './dump.ts';
import { hasRealUid } from './objects.ts';

/** The objects of one output. */
export interface Batch {
  readonly byType: ReadonlyMap<ResourceType, readonly KubeObject[]>;
  /** It is a list, and nothing shows that it was filtered or cut off. */
  readonly isWhole: boolean;
  /** The namespace that the layout gives it. */
  readonly namespace?: string;
  /** It comes from `kubectl get`, which does not say whether it had a selector. */
  readonly mayBeFiltered: boolean;
}

function listsOfBatch({ byType, isWhole, namespace: given }: Batch): UndatedList[] {
  const homes = unique([...byType.values()].flat().flatMap(({ metadata }) => metadata.namespace ?? []));
  // One command has one scope. So if it printed objects of two namespaces, it had -A.
  const scope = homes[0] ?? given;
  return [...byType].map(([type, items]) => {
    const isEverywhere = !type.namespaced || homes.length > 1;
    // No cluster lacks these two. So a list without them has only the namespaces that someone asked for.
    const isSelection =
      sameType(type, NAMESPACES) && !['default', 'kube-system'].every((name) => namesIn(items).includes(name));
    const isPartial = !isWhole || isSelection || !(isEverywhere || scope) || !items.every(hasRealUid);
    return { type, namespace: isEverywhere ? undefined : scope, form: 'whole', isPartial, items };
  });
}

const namesIn = (objects: readonly KubeObject[]): string[] => objects.map(({ metadata }) => metadata.name);

/** A workload counts its pods. If the dump has none of them, its pods were listed with a selector. */
function lacksCountedPods(lists: readonly UndatedList[]): boolean {
  const covered = new Set(
    lists.filter(({ type, isPartial }) => sameType(type, PODS) && !isPartial).map(({ namespace }) => namespace),
  );
  const pods = Map.groupBy(objectsOfType(lists, PODS), ({ metadata }) => metadata.namespace);
  return [DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS]
    .flatMap((type) => objectsOfType(lists, type))
    .some((workload) => {
      const { namespace } = workload.metadata;
      const selector = fieldAt(workload, 'spec', 'selector') as V1LabelSelector | undefined;
      return (
        (covered.has(namespace) || covered.has(undefined)) &&
        countedPods(workload.kind ?? '', workload) > 0 &&
        !pods.get(namespace)?.some(({ metadata }) => selects(selector, metadata.labels))
      );
    });
}

/** `hasNodeFolder`: a must-gather has saved each node in a file of its own. */
export function listsOf(batches: readonly Batch[], hasNodeFolder: boolean): UndatedList[] {
  const found = batches.flatMap((batch) => listsOfBatch(batch).map((list) => ({ list, batch })));
  const arePodsFiltered = lacksCountedPods(found.map(({ list }) => list));
  const lists = found.map(({ list, batch }) =>
    arePodsFiltered && batch.mayBeFiltered && sameType(list.type, PODS) ? { ...list, isPartial: true } : list,
  );
  const complete = lists.filter(({ isPartial }) => !isPartial);
  const namespaces = complete.some(({ type }) => sameType(type, NAMESPACES))
    ? namesIn(objectsOfType(lists, NAMESPACES))
    : undefined;
  const everywhere = [...Map.groupBy(complete, ({ type }) => type)].flatMap(([type, some]) => {
    const covered = new Set(some.map(({ namespace }) => namespace));
    return namespaces?.every((name) => covered.has(name)) ? [type] : [];
  });
  const nodes = new Set(namesIn(objectsOfType(lists, NODES)));
  const used = objectsOfType(lists, PODS).flatMap((pod) => textAt(pod, 'spec', 'nodeName') ?? []);
  if (hasNodeFolder && used.length > 0 && used.every((name) => nodes.has(name))) everywhere.push(NODES);
  return [...lists, ...everywhere.map((type): UndatedList => ({ type, form: 'whole', items: [] }))];
}
