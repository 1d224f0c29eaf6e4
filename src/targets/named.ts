import { conversionDown } from '../admission/conversion-webhook.ts';
import { admissionNotices } from '../admission/live-object.ts';
import { predates, reused } from '../analyzers/deletion/orphans.ts';
import { corruption, isCorrupt } from '../analyzers/deletion/unreadable.ts';
import { engine } from '../analyzers/index.ts';
import { kubectl, unstick } from '../findings/commands.ts';
import { placeOf, targetKey, type Context } from '../findings/context.ts';
import { onlyNotice, singleCause, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import { fromNamespace, fromObjects, type Namespace, type Start } from '../graph/graph.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { preferredTypes, resolveType } from '../k8s/discovery.ts';
import {
  CommandError,
  isConversionFailure,
  isForbidden,
  isUncollected,
  visibleIn,
  type Failure,
} from '../k8s/failure.ts';
import { isTerminating } from '../k8s/objects.ts';
import {
  addressOf,
  apiVersionOf,
  itemOf,
  kubectlArguments,
  label,
  referenceTo,
  sameType,
  type Address,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import { inventoryOf, isComplete, readObject } from '../snapshot/inventory.ts';
import { COLLECT_ALL, type Known } from '../snapshot/query.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import { isTemporary } from '../steps/recreation.ts';
import { nearName } from '../text/near-name.ts';
import { count, listOf } from '../text/words.ts';
import { expectForNamespace } from './expected-reads.ts';

export function cannotRead(context: Context, what: string, failure: Failure): CommandError {
  if (isUncollected(failure)) return new CommandError(`the dump does not have ${what}`, COLLECT_ALL);
  const next = isForbidden(failure)
    ? `Use a context with more permissions. To list yours: ${kubectl(context, 'auth', 'can-i', '--list')}`
    : 'Try again once the API server answers.';
  return new CommandError(`cannot read ${what} in ${placeOf(context)}: ${failure.message}`, next);
}

/** The objects of a list that a command cannot do without. Some of them are enough, if a dump has no more. */
export function requireListed<T>(context: Context, what: string, listed: Known<readonly T[]>): readonly T[] {
  if (!listed.ok && visibleIn(listed).length === 0) throw cannotRead(context, what, listed.failure);
  return visibleIn(listed);
}

function readNamespace(read: Reader, context: Context, name: string): Namespace | undefined {
  const [stored] = read.all(
    () => read.get<Namespace>({ type: NAMESPACES, name }),
    () => read.prefetchDiscovery(),
  );
  if (!stored.ok) throw cannotRead(context, `namespace/${name}`, stored.failure);
  return stored.value;
}

export function terminatingNamespace(read: Reader, context: Context, namespace: Namespace): Diagnosis {
  expectForNamespace(read, context, namespace);
  return engine.analyze(read, context, fromNamespace(namespace, inventoryOf(read, namespace.metadata.name)));
}

export function namedNamespace(read: Reader, context: Context, name: string): Diagnosis {
  const namespace = readNamespace(read, context, name);
  const address = { type: NAMESPACES, name };
  if (namespace && isTerminating(namespace)) return terminatingNamespace(read, context, namespace);
  if (namespace) {
    const advice = [{ text: 'To look for stuck objects in it', command: unstick(context, 'scan', '-n', name) }];
    const refusals = admissionNotices(read, context, itemOf(NAMESPACES, namespace));
    return { results: [], notices: [{ ...notDeleting(address), advice }, ...refusals] };
  }
  const orphans = inventoryOf(read, name).items.filter(({ type }) => type.kind !== 'Event');
  if (orphans.length === 0) return onlyNotice(read.explain((detail) => absent(read, detail, context, address)));
  return onlyNotice({
    code: 'orphans',
    replacesAllClear: true,
    isRepeated: true,
    summary: `${label(address)} does not exist in ${placeOf(context)}, but ${count(orphans.length, 'object is', 'objects are')} still stored in it.`,
    affected: orphans.map(referenceTo),
    advice: [{ text: 'To delete them', command: unstick(context, 'orphans', name) }],
  });
}

export function namedOrphans(read: Reader, context: Context, name: string): Diagnosis {
  const namespace = readNamespace(read, context, name);
  const target = { type: NAMESPACES, name };
  if (namespace && !isTemporary(namespace)) {
    const evidence = 'Someone created the namespace after its orphaned objects were found. They are part of it again.';
    return context.progress[targetKey(target)]
      ? singleCause(target, `${label(target)} exists again.`, reused(target, evidence))
      : onlyNotice({ code: 'no-orphans', summary: `namespace/${name} exists, so it has no orphaned objects.` });
  }
  const content = inventoryOf(read, name);
  if (namespace && isTerminating(namespace)) return engine.analyze(read, context, fromNamespace(namespace, content));
  // Events expire by themselves.
  const items = content.items.filter((item) => item.type.kind !== 'Event' && (!namespace || predates(namespace, item)));
  const start: Start = { of: 'orphans', target, namespace, since: 0, content: { ...content, items } };
  if (items.length > 0 || namespace || !isComplete(content)) return engine.analyze(read, context, start);
  const summary = `No objects are left from a namespace called ${name} in ${placeOf(context)}.`;
  return onlyNotice({ code: 'no-orphans', summary });
}

/** The type for a word, as kubectl accepts it. */
export function typeNamed(read: Reader, context: Context, word: string): ResourceType {
  const [type] = resolveType(read.discovery(), word);
  if (!type) throw unknownType(read, context, word);
  return type;
}

export function addressNamed(read: Reader, context: Context, namespace: string, word: string, name: string): Address {
  const type = typeNamed(read, context, word);
  return { type, name, namespace: type.namespaced ? namespace : undefined };
}

/** Diagnoses the deletion of an object. `ifLive` takes over if the object is not being deleted. */
export function objectAt(
  read: Reader,
  context: Context,
  address: Address,
  ifLive: (item: Item) => Diagnosis = () => onlyNotice(notDeleting(address)),
): Diagnosis {
  const found = readObject(read, address);
  const [[item], [gap]] = [found.items, found.gaps];
  if (gap && isConversionFailure(gap.failure))
    return singleCause(address, `${label(address)} cannot be read.`, conversionDown(read, context, gap, []));
  if (gap && isCorrupt(gap.failure))
    return singleCause(address, `${label(address)} cannot be read.`, corruption(address, gap, []));
  if (gap) throw cannotRead(context, label(address), gap.failure);
  if (!item) return onlyNotice(read.explain((detail) => absent(read, detail, context, address)));
  if (!isTerminating(item)) return ifLive(item);
  const home = address.namespace === undefined ? undefined : read.get({ type: NAMESPACES, name: address.namespace });
  if (home?.ok && !home.value) {
    throw new CommandError(
      `${label(address)} is an orphan: its namespace no longer exists, so it cannot be patched`,
      `Delete it with: ${unstick(context, 'orphans', address.namespace ?? '')}`,
    );
  }
  return engine.analyze(read, context, fromObjects(addressOf(item), [item], found.rerouted));
}

function unknownType(read: Reader, context: Context, word: string): CommandError {
  const discovery = read.discovery();
  const commands = [
    'scan',
    'dump',
    'helm',
    'orphans',
    'delete',
    'completion',
    'diff',
    'apply',
    'history',
    'undo',
    'version',
  ];
  const types = preferredTypes(discovery).flatMap((type) => [type.plural, type.kind.toLowerCase(), ...type.shortNames]);
  const near = nearName(word, [...commands, ...types]);
  if (discovery.isPartial)
    return new CommandError(`the dump has no type "${word}"`, near ? `Did you mean "${near}"?` : COLLECT_ALL);
  const silent = listOf(discovery.failed.map(apiVersionOf));
  const failed = silent && ` It may belong to ${silent}, which does not answer.`;
  return new CommandError(
    `"${word}" is neither a command nor a type in ${placeOf(context)}`,
    `${near ? `Did you mean "${near}"?` : `List the types with: ${kubectl(context, 'api-resources')}`}${failed}`,
  );
}

const notDeleting = (address: Address): Notice => ({
  code: 'not-deleting',
  summary: `${label(address)} is not being deleted, so it is not changed.`,
  affected: [referenceTo(address)],
});

export function absent(read: Reader, detail: DetailReader, context: Context, address: Address): Notice {
  const notice = {
    code: 'not-found',
    replacesAllClear: true,
    summary: `${label(address)} does not exist in ${placeOf(context)}.`,
    affected: [referenceTo(address)],
  };
  if (Object.keys(context.progress).length > 0) return notice;
  const [nearby, elsewhere] = read.all(
    () => detail.list(address.type, { namespace: address.namespace, form: 'metadata' }),
    () =>
      address.namespace ? detail.list(address.type, { form: 'metadata', fields: `metadata.name=${address.name}` }) : [],
  );
  const names = nearby.map(({ metadata }) => metadata.name);
  const name = elsewhere[0] ? address.name : nearName(address.name, names);
  if (name === undefined) return notice;
  const meant = { ...address, name, namespace: elsewhere[0]?.metadata.namespace ?? address.namespace };
  const words = sameType(meant.type, NAMESPACES) ? ['ns', name] : kubectlArguments(meant);
  const command = unstick(context, ...(context.isTeardown ? ['diff', 'delete'] : []), ...words);
  return { ...notice, advice: [{ text: `Did you mean ${label(meant)}?`, command }] };
}
