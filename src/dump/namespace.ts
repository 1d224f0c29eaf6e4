import type { Selection } from '../findings/context.ts';
import { hasRecordName, RECORD_TYPES } from '../helm/records.ts';
import { EVENTS, PODS } from '../k8s/builtin-types.ts';
import { resolveType } from '../k8s/discovery.ts';
import { CommandError } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { sameType, typeName } from '../k8s/resource.ts';
import { listOf, unique } from '../text/words.ts';
import type { Dump } from './dump.ts';

/** The objects that a command names, each with the words for its type. */
function namedBy(selection: Selection): { types: string[]; name: string }[] {
  if ('objects' in selection) return selection.objects.map(({ type, name }) => ({ types: [type], name }));
  if (selection.of === 'pods') return selection.names.map((name) => ({ types: [PODS.plural], name }));
  const releases =
    selection.of === 'releases' ? selection.names : selection.of === 'release-teardown' ? [selection.name] : [];
  return releases.map((name) => ({ types: RECORD_TYPES.map(typeName), name }));
}

/** The namespace for a command without -n: the one that has the named objects, or else the only one in the dump. */
export function namespaceFor({ lists, discovery }: Dump, selection: Selection): string {
  const homesOf = (objects: readonly KubeObject[]): string[] =>
    unique(objects.flatMap(({ metadata }) => metadata.namespace ?? [])).sort();
  const named = namedBy(selection).flatMap(({ types, name }) => {
    const wanted = types.flatMap((word) => resolveType(discovery, word).slice(0, 1));
    return lists
      .flatMap(({ type, items }) => (wanted.some((each) => sameType(each, type)) ? items : []))
      .filter(
        (each) => (types.length > 1 ? hasRecordName(each) && each.metadata.labels?.name : each.metadata.name) === name,
      );
  });
  const homes = homesOf(named);
  if (homes.length > 1)
    throw new CommandError(
      `the dump has such an object in more than one namespace: ${listOf(homes, 8)}`,
      'Choose one with -n.',
    );
  const all = homesOf(lists.flatMap(({ type, items }) => (sameType(type, EVENTS) ? [] : items)));
  return homes[0] ?? (all.length === 1 ? all[0] : undefined) ?? 'default';
}
