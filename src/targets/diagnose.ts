import { leftBypasses } from '../admission/left-bypass.ts';
import type {
  Context,
  PodSelection,
  ReleaseSelection,
  ReleaseTeardownSelection,
  Selection,
  TeardownSelection,
} from '../findings/context.ts';
import { gather, type Diagnosis } from '../findings/diagnosis.ts';
import { CRDS, MUTATING_WEBHOOKS, NAMESPACES } from '../k8s/builtin-types.ts';
import { keyOfItem, sameType, typeName, type Address } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { allOrphans, terminatingNamespaces } from './deletions.ts';
import { namedNamespace, namedOrphans, objectAt } from './named.ts';
import { stuckNamesake } from './namesake.ts';
import { scan } from './scan.ts';

/** Finds what is stuck in the user's selection, and why. */
export function diagnose(
  read: Reader,
  context: Context,
  selection: Exclude<
    Selection,
    TeardownSelection | PodSelection | ReleaseSelection | ReleaseTeardownSelection | { readonly of: 'objects' }
  >,
): Diagnosis {
  switch (selection.of) {
    case 'namespaces': {
      const targets = selection.names.map((namespace) => ({ namespace }));
      return gather(read.each(selection.names, (name) => namedNamespace(read, { ...context, targets }, name)));
    }
    case 'all-namespaces':
      return terminatingNamespaces(read, context);
    case 'orphans':
      return selection.names.length > 0
        ? gather(read.each(selection.names, (name) => namedOrphans(read, context, name)))
        : allOrphans(read, context);
    case 'cluster':
      return scan(read, context, selection);
  }
}

/** Diagnoses earlier targets again. Each is read by name, so that a failed list is never taken for a deleted target. */
export function rediagnose(read: Reader, context: Context, targets: readonly Address[]): Diagnosis {
  const keys = targets.map((target) => (sameType(target.type, NAMESPACES) ? { namespace: target.name } : target));
  return gather(
    read.each(targets, (target) => {
      const { results, notices } = again(read, { ...context, targets: keys }, target);
      const namesake = results.find(
        (each) =>
          target.uid !== undefined && each.target.uid !== target.uid && keyOfItem(each.target) === keyOfItem(target),
      );
      if (namesake) return stuckNamesake(context, namesake.target);
      return {
        results: results.filter((result) => target.uid === undefined || result.target.uid === target.uid),
        notices: notices.filter(({ isRepeated }) => isRepeated),
      };
    }),
  );
}

function again(read: Reader, context: Context, target: Address): Diagnosis {
  if (sameType(target.type, NAMESPACES))
    return (target.uid === undefined ? namedOrphans : namedNamespace)(read, context, target.name);
  const { types, failed } = read.discovery();
  // A Terminating CRD is deleted together with its last instance.
  if (!types.some((type) => sameType(type, target.type)) && !failed.some(({ group }) => group === target.type.group)) {
    const definition = read.get({ type: CRDS, name: typeName(target.type) });
    if (definition.ok && !definition.value) return gather([]);
  }
  return gather([
    objectAt(read, context, target),
    ...(target.type.group === MUTATING_WEBHOOKS.group ? [leftBypasses(read, context)] : []),
  ]);
}
