import { CONVENTIONS } from '../catalogue/conventions.ts';
import { scopeOf, type Context } from '../findings/context.ts';
import { AUTOSCALERS } from '../k8s/builtin-types.ts';
import { typeOfKind } from '../k8s/discovery.ts';
import { textAt } from '../k8s/objects.ts';
import { wholeItem, type Item } from '../k8s/resource.ts';
import { listedIn } from '../snapshot/lookups.ts';
import { Reader } from '../snapshot/reader.ts';

/** The HorizontalPodAutoscalers and the custom resources that set the replicas of a workload. */
export function autoscalersOf(read: Reader, context: Context, workload: Item): Item[] {
  const { namespace, name } = workload.metadata;
  const custom = CONVENTIONS.scalers.flatMap(({ group, kind, field }) => {
    const type = typeOfKind(read.discovery(), group, kind);
    return type ? [{ type, field }] : [];
  });
  return read.flatMap([...custom, { type: AUTOSCALERS, field: 'spec.scaleTargetRef.name' }], ({ type, field }) =>
    (listedIn(read, type, scopeOf(context, namespace), namespace) ?? [])
      .filter(
        (each) =>
          textAt(each, ...field.split('.')) === name &&
          (textAt(each, 'spec', 'scaleTargetRef', 'kind') ?? workload.type.kind) === workload.type.kind,
      )
      .map((each) => wholeItem(type, each)),
  );
}
