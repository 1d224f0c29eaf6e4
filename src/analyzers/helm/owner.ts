import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { hasRemoteTarget } from '../../controllers/manager.ts';
import { unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice } from '../../findings/finding.ts';
import type { Release } from '../../helm/records.ts';
import { typeOfKind } from '../../k8s/discovery.ts';
import { textAt, type KubeObject } from '../../k8s/objects.ts';
import { addressOf, groupOf, kubectlArguments, label, wholeItem, type Address, type Item } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';

/** The first template whose fields all exist. */
function firstFilled(templates: readonly string[], object: KubeObject): string | undefined {
  const valueOf = (path: string): string => textAt(object, ...path.split('.')) ?? '';
  return templates
    .find((template) => [...template.matchAll(/\{(.*?)\}/g)].every(([, path = '']) => valueOf(path)))
    ?.replace(/\{(.*?)\}/g, (_, path: string) => valueOf(path));
}

function listedOwners(read: Reader, context: Context): Item[] {
  return read.flatMap(CONVENTIONS.releaseOwners, ({ group, kind }) => {
    const type = typeOfKind(read.discovery(), group, kind);
    if (!type) return [];
    const wide = read.tryList(type, { namespace: context.scanned });
    return (wide.ok ? wide.value : []).map((object) => wholeItem(type, object));
  });
}

function runs(owner: Item, { metadata }: Release): boolean {
  const { group, kind } = owner.type;
  const entry = CONVENTIONS.releaseOwners.find((each) => each.group === group && each.kind === kind);
  const { object } = owner;
  if (!entry || !object || hasRemoteTarget(object)) return false;
  return (
    firstFilled(entry.release, object) === metadata.name && firstFilled(entry.storage, object) === metadata.namespace
  );
}

/** A controller can also put its name on the objects of the release. */
function namedByLabels(read: Reader, objects: readonly Item[]): Address | undefined {
  for (const { key, namespaceKey = '', kind } of CONVENTIONS.managers) {
    const entry = CONVENTIONS.releaseOwners.find((each) => each.kind === kind);
    const type = entry && typeOfKind(read.discovery(), entry.group, entry.kind);
    const { labels } = objects.find(({ metadata }) => metadata.labels?.[key])?.metadata ?? {};
    if (type && labels) return { type, name: labels[key] ?? '', namespace: labels[namespaceKey] };
  }
  return undefined;
}

/** The custom resource whose controller runs Helm for this release. */
export function ownerOfRelease(
  read: Reader,
  context: Context,
  release: Release,
  objects: readonly Item[],
): Address | undefined {
  const { namespace, ownerReferences: [reference] = [] } = release.newest.metadata;
  const type = reference && typeOfKind(read.discovery(), groupOf(reference.apiVersion), reference.kind);
  if (type) return { type, name: reference.name, namespace: type.namespaced ? namespace : undefined };
  const owner = listedOwners(read, context).find((each) => runs(each, release));
  return owner ? addressOf(owner) : namedByLabels(read, objects);
}

export const ownedSentence = (owner: Address): string =>
  `The controller of ${label(owner)} (${owner.type.group}) runs Helm for this release.`;

export const ownerAdvice = (context: Context, owner: Address): Advice => ({
  text: 'Make changes in that object, and not with the helm command. To see what its controller reports',
  command: unstick(context, ...kubectlArguments(owner)),
});
