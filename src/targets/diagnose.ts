import { leftBypasses } from '../admission/left-bypass.ts';
import type { Context, PodSelection, Selection, TeardownSelection } from '../findings/context.ts';
import { gather, type Diagnosis } from '../findings/diagnosis.ts';
import { CRDS, MUTATING_WEBHOOKS, NAMESPACES, PODS } from '../k8s/builtin-types.ts';
import { isForbidden } from '../k8s/failure.ts';
import { keyOfItem, sameType, typeName, type Address } from '../k8s/resource.ts';
import { collectionName, type Reader } from '../snapshot/reader.ts';
import { podContextOf } from '../workloads/context.ts';
import { indexWorkloads, WORKLOAD_KINDS } from '../workloads/workload-index.ts';
import { unlessUnseen } from './all-clear.ts';
import { allOrphans, scanDeletions, terminatingNamespaces } from './deletions.ts';
import { namedNamespace, namedObject, namedOrphans, objectAt } from './named.ts';
import { stuckNamesake } from './namesake.ts';
import { scanLive } from './pods.ts';

/** Finds what is stuck in the user's selection, and why. */
export function diagnose(
  read: Reader,
  context: Context,
  selection: Exclude<Selection, TeardownSelection | PodSelection>,
): Diagnosis {
  switch (selection.of) {
    case 'namespaces': {
      const targets = selection.names.map((namespace) => ({ namespace }));
      return gather(read.each(selection.names, (name) => namedNamespace(read, { ...context, targets }, name)));
    }
    case 'all-namespaces':
      return terminatingNamespaces(read, context);
    case 'objects': {
      const { namespace, objects } = selection;
      const targets = objects.map(({ name }) => ({ namespace, name }));
      return gather(
        read.each(objects, ({ type, name }) => namedObject(read, { ...context, targets }, namespace, type, name)),
      );
    }
    case 'orphans':
      return selection.names.length > 0
        ? gather(read.each(selection.names, (name) => namedOrphans(read, context, name)))
        : allOrphans(read, context);
    case 'cluster': {
      const { namespace, fallback } = selection;
      const found = scanAll(read, context, namespace, fallback);
      return unlessUnseen(read, namespace, found, namespace === undefined ? narrowingReads(read, context) : []);
    }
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

function scanAll(read: Reader, context: Context, namespace: string | undefined, fallback: string): Diagnosis {
  if (context.mode !== 'scan') return scanDeletions(read, context, namespace, fallback);
  const wide = { ...context, isClusterWide: namespace === undefined };
  const live = (): Diagnosis => {
    const { failure } = podContextOf(read, wide, namespace).workloadIndex;
    // A user who may not list the pods of the whole cluster gets those of the context's namespace.
    return failure && isForbidden(failure)
      ? scanLive(read, context, namespace ?? fallback)
      : scanLive(read, wide, namespace);
  };
  return gather(read.all(() => scanDeletions(read, wide, namespace, fallback), live));
}

/** The forbidden lists that limit a scan to the context's namespace. The result names that namespace, and covers only it. */
function narrowingReads(read: Reader, context: Context): string[] {
  const namespaces = read.list(NAMESPACES);
  if (namespaces.ok) return [];
  const { failure } = context.mode === 'scan' ? indexWorkloads(read, undefined) : { failure: undefined };
  return [NAMESPACES, ...(failure && isForbidden(failure) ? [PODS, ...WORKLOAD_KINDS] : [])].map((type) =>
    collectionName(type),
  );
}
