import type { Context, Selection } from '../findings/context.ts';
import { RELEASES } from '../helm/records.ts';
import { groupOf, keyOf, keyOfItem } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { addressNamed } from '../targets/named.ts';

/** The keys of the objects that a command names, whether or not they exist. Runs that share a key have the same target. */
export function targetKeysOf(read: Reader, context: Context, selection: Selection): string[] {
  switch (selection.of) {
    case 'namespaces':
    case 'orphans':
      return selection.names.map((name) => keyOf('', 'Namespace', undefined, name));
    case 'objects':
    case 'live-objects':
      return selection.objects.map(({ type, name }) =>
        keyOfItem(addressNamed(read, context, selection.namespace, type, name)),
      );
    case 'manifests':
      return selection.manifests.map(({ apiVersion, kind, namespace, name }) =>
        keyOf(groupOf(apiVersion), kind, kind === 'Namespace' ? undefined : (namespace ?? selection.namespace), name),
      );
    case 'releases':
    case 'release-teardown':
      return ('names' in selection ? selection.names : [selection.name]).map((name) =>
        keyOfItem({ type: RELEASES, namespace: selection.namespace, name }),
      );
    case 'pods':
      return selection.names.map((name) => keyOf('', 'Pod', selection.namespace, name));
    case 'all-namespaces':
      return [selection.of];
    case 'cluster':
      return [];
  }
}
