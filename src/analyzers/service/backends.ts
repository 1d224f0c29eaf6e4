import type { V1Service } from '@kubernetes/client-node';
import { scopeOf, type Context } from '../../findings/context.ts';
import { CRON_JOBS, PODS } from '../../k8s/builtin-types.ts';
import { selects } from '../../k8s/labels.ts';
import { controllerOf, type KubeObject, type Stored } from '../../k8s/objects.ts';
import { isFinished, templateOf, type Pod } from '../../k8s/pods.ts';
import { wholeItem, type Item } from '../../k8s/resource.ts';
import { listedIn } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { WORKLOAD_KINDS } from '../../workloads/workload-index.ts';

export type Service = Stored<V1Service>;

export const selectorOf = ({ object }: Item): Record<string, string> | undefined => {
  const { selector = {}, type } = (object as Service).spec ?? {};
  return type === 'ExternalName' || Object.keys(selector).length === 0 ? undefined : selector;
};

/** The pods of a Service's namespace that have not finished. Undefined if the pods cannot be listed. */
export function podsBeside(
  read: Reader,
  context: Context,
  { metadata: { namespace } }: Item,
): readonly Pod[] | undefined {
  return read.once(`unfinished pods ${namespace ?? ''}`, () =>
    listedIn<Pod>(read, PODS, scopeOf(context, namespace), namespace)?.filter((pod) => !isFinished(pod)),
  );
}

/** The pods that a Service selects. Undefined if it has no selector, or if the pods cannot be listed. */
export function backendsOf(read: Reader, context: Context, item: Item): Pod[] | undefined {
  const matchLabels = selectorOf(item);
  const pods = matchLabels && podsBeside(read, context, item);
  if (!pods) return undefined;
  const byLabel = read.once(`pods by label ${item.metadata.namespace ?? ''}`, () =>
    Map.groupBy(
      pods.flatMap((pod) => Object.entries(pod.metadata.labels ?? {}).map((pair) => ({ pair: pair.join('='), pod }))),
      ({ pair }) => pair,
    ),
  );
  const [fewest = []] = Object.entries(matchLabels)
    .map((pair) => byLabel.get(pair.join('=')) ?? [])
    .sort((a, b) => a.length - b.length);
  return fewest.map(({ pod }) => pod).filter((pod) => selects({ matchLabels }, pod.metadata.labels));
}

/** The workloads in a Service's namespace. Undefined if they cannot all be listed. */
export const workloadsBeside = (
  read: Reader,
  context: Context,
  { metadata: { namespace } }: Item,
): Item[] | undefined =>
  read.once(`workloads beside ${namespace ?? ''}`, () => {
    const lists = read.each([...WORKLOAD_KINDS, CRON_JOBS], (type) =>
      listedIn(read, type, scopeOf(context, namespace), namespace)
        ?.filter((each) => controllerOf(each)?.kind !== 'Deployment')
        .map((each) => wholeItem(type, each)),
    );
    return lists.every((each) => each !== undefined) ? lists.flat() : undefined;
  });

export const podLabelsOf = ({ object }: Item): Record<string, string> =>
  templateOf(object as KubeObject).metadata?.labels ?? {};

/** The workloads whose pods a Service would select. */
export const workloadsBehind = (read: Reader, context: Context, item: Item): Item[] | undefined =>
  workloadsBeside(read, context, item)?.filter((each) => selects({ matchLabels: selectorOf(item) }, podLabelsOf(each)));
