import { CONVENTIONS } from '../catalogue/conventions.ts';
import { isCustomGroup } from '../k8s/builtin-types.ts';
import { typeOfKind } from '../k8s/discovery.ts';
import { controllerOf, fieldAt } from '../k8s/objects.ts';
import { groupOf, label, type Item } from '../k8s/resource.ts';
import { MASK } from '../snapshot/credentials.ts';
import type { Reader } from '../snapshot/reader.ts';

export interface Manager {
  readonly name: string;
  readonly isGitOps?: boolean;
  readonly warning: string;
  /** Where to change the object, in place of `kubectl edit`. */
  readonly changeIn?: string;
}

function namesOfKind(read: Reader, group: string, kind: string): ReadonlySet<string> {
  return read.once(`names of ${group}/${kind}`, () => {
    const type = typeOfKind(read.discovery(), group, kind);
    return new Set(
      type && read.explain((detail) => detail.list(type, { form: 'metadata' }).map(({ metadata }) => metadata.name)),
    );
  });
}

/** The tool that writes an object again from its own source, such as Argo CD, Flux or Helm. */
export function managerOf(read: Reader, { metadata: { labels, annotations } }: Item): Manager | undefined {
  for (const { key, ifExists, name, ...rest } of CONVENTIONS.managers) {
    const value = labels?.[key] ?? annotations?.[key]?.split(':')[0];
    if (!value || (ifExists && !namesOfKind(read, ifExists.group, ifExists.kind).has(value))) continue;
    // The annotations of a Secret are masked.
    const changeIn = value === MASK ? undefined : rest.changeIn?.replace('{}', () => value);
    return { ...rest, changeIn, name: value === MASK ? name.replace(/'s .*/, '') : name.replace('{}', () => value) };
  }
  return undefined;
}

/** Says who may revert a change to an object, and where the change belongs. */
export function revertWarning(read: Reader, item: Item): string | undefined {
  const owner = controllerOf(item);
  if (owner && isCustomGroup(groupOf(owner.apiVersion ?? '')))
    return `Warning: ${label(owner)} owns this ${item.type.kind}, and its controller may revert the change. Make the change there.`;
  const manager = managerOf(read, item);
  return manager && `Warning: ${manager.name} manages this ${item.type.kind}. ${manager.warning}`;
}

/** Whether a custom resource manages objects in another cluster. */
export const hasRemoteTarget = (object: unknown): boolean =>
  CONVENTIONS.remoteTargets.some(({ field, unless }) => (fieldAt(object, ...field.split('.')) || unless) !== unless);
