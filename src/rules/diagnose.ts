import { CRDS, MUTATING_WEBHOOKS, NAMESPACES } from '../model/builtin-types.ts';
import { gather, type Findings } from '../model/cause.ts';
import type { Context, ManifestSelection, Selection } from '../model/context.ts';
import type { Look } from '../model/look.ts';
import { sameType, typeName, type Address } from '../model/resource.ts';
import { leftBypasses } from './deletion/left-bypass.ts';
import { allOrphans, survey, terminatingNamespaces } from './deletion/survey.ts';
import { namedNamespace, namedObject, namedOrphans, objectAt } from './deletion/targets.ts';
import { scanPods, stuckPods } from './pods/survey.ts';
import { withDeletions } from './pods/terminating.ts';

/** What is stuck among the things that the user pointed at, and why. */
export function diagnose(look: Look, context: Context, selection: Exclude<Selection, ManifestSelection>): Findings {
  switch (selection.of) {
    case 'pods':
      return stuckPods(look, context, selection);
    case 'namespaces': {
      const targets = selection.names.map((namespace) => ({ namespace }));
      return gather(look.each(selection.names, (name) => namedNamespace(look, { ...context, targets }, name)));
    }
    case 'all-namespaces':
      return terminatingNamespaces(look, context);
    case 'objects': {
      const { namespace, objects } = selection;
      const targets = objects.map(({ name }) => ({ namespace, name }));
      return gather(
        look.each(objects, ({ type, name }) => namedObject(look, { ...context, targets }, namespace, type, name)),
      );
    }
    case 'orphans':
      return selection.names.length > 0
        ? gather(look.each(selection.names, (name) => namedOrphans(look, context, name)))
        : allOrphans(look, context);
    case 'cluster': {
      const [deletions, pods] = look.all(
        () => survey(look, context, selection.namespace, selection.fallback),
        () => (context.mode === 'scan' ? scanPods(look, context, selection.namespace, selection.fallback) : gather([])),
      );
      return withDeletions(pods, deletions);
    }
  }
}

/** Looks again at targets found earlier, each by its own name, so that a failed list can never pass for "gone". */
export function rediagnose(look: Look, context: Context, targets: readonly Address[]): Findings {
  const places = targets.map((target) => (sameType(target.type, NAMESPACES) ? { namespace: target.name } : target));
  return gather(
    look.each(targets, (target) => {
      const { traces, notices } = again(look, { ...context, targets: places }, target);
      // A namesake with another UID is not the target.
      return {
        traces: traces.filter((trace) => target.uid === undefined || trace.target.uid === target.uid),
        notices: notices.filter(({ code }) => code === 'orphans' || code === 'volumes-at-risk'),
      };
    }),
  );
}

function again(look: Look, context: Context, target: Address): Findings {
  if (sameType(target.type, NAMESPACES))
    return (target.uid === undefined ? namedOrphans : namedNamespace)(look, context, target.name);
  const { types, failed } = look.discovery();
  // A CRD that was Terminating goes with its last instance.
  if (!types.some((type) => sameType(type, target.type)) && !failed.some(({ group }) => group === target.type.group)) {
    const definition = look.get({ type: CRDS, name: typeName(target.type) });
    if (definition.ok && !definition.value) return gather([]);
  }
  return gather([
    objectAt(look, context, target),
    ...(target.type.group === MUTATING_WEBHOOKS.group ? [leftBypasses(look, context)] : []),
  ]);
}
