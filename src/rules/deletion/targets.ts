import { NAMESPACES } from '../../model/builtin-types.ts';
import { type Findings, type Notice } from '../../model/cause.ts';
import { kubectl, unstick } from '../../model/commands.ts';
import { targetKey, type Context } from '../../model/context.ts';
import { preferredTypes, resolveType } from '../../model/discovery.ts';
import { CommandError, isConversionFailure, isForbidden, type Failure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { nearName } from '../../model/near-name.ts';
import { isMarked } from '../../model/objects.ts';
import { isTemporary } from '../../model/recreation.ts';
import { apiVersionOf, kubectlArguments, label, referenceTo, sameType, type Address } from '../../model/resource.ts';
import { count, listOf } from '../../model/words.ts';
import { conversionDown } from './conversion.ts';
import { inventoryOf, isComplete, readObject } from './inventory.ts';
import { predates, reused } from './orphans.ts';
import { namespaceScene, objectScene, orphanScene, type Namespace } from './scene.ts';
import { lone, trace } from './trace.ts';
import { corruption, isCorrupt } from './unreadable.ts';

const only = (notice: Notice): Findings => ({ traces: [], notices: [notice] });

export function cannotRead(context: Context, what: string, failure: Failure): CommandError {
  const next = isForbidden(failure)
    ? `Use a context with more rights. See yours with: ${kubectl(context, 'auth', 'can-i', '--list')}`
    : 'Try again once the API server answers.';
  return new CommandError(`cannot read ${what} in context ${context.contextName}: ${failure.message}`, next);
}

function readNamespace(look: Look, context: Context, name: string): Namespace | undefined {
  const [fact] = look.all(
    () => look.get<Namespace>({ type: NAMESPACES, name }, { optional: true }),
    () => look.prefetchDiscovery(),
  );
  if (!fact.ok) throw cannotRead(context, `namespace/${name}`, fact.failure);
  return fact.value;
}

export function namedNamespace(look: Look, context: Context, name: string): Findings {
  const namespace = readNamespace(look, context, name);
  const address = { type: NAMESPACES, name };
  if (namespace && isMarked(namespace))
    return trace(look, context, namespaceScene(look, namespace, inventoryOf(look, name)));
  if (namespace) {
    const advice = [{ text: 'To look for stuck objects in it', command: unstick(context, 'scan', '-n', name) }];
    return only({ ...notDeleting(address), advice });
  }
  const stranded = inventoryOf(look, name).items.filter(({ type }) => type.kind !== 'Event');
  if (stranded.length === 0) return only(absent(look, context, address));
  return only({
    code: 'orphans',
    summary: `${label(address)} does not exist in context ${context.contextName}, but ${count(stranded.length, 'object is', 'objects are')} still stored under its name.`,
    affected: stranded.map(referenceTo),
    advice: [{ text: 'To clear them', command: unstick(context, 'orphans', name) }],
  });
}

export function namedOrphans(look: Look, context: Context, name: string): Findings {
  const namespace = readNamespace(look, context, name);
  const target = { type: NAMESPACES, name };
  if (namespace && !isTemporary(namespace) && context.progress[targetKey(target)]) {
    return lone(
      target,
      `${label(target)} exists again.`,
      reused(target, 'Someone has created it since the orphans were found, and it has inherited them.'),
    );
  }
  if (namespace && !isTemporary(namespace))
    return only({ code: 'no-orphans', summary: `namespace/${name} exists, so nothing in it is an orphan.` });
  const content = inventoryOf(look, name);
  if (namespace && isMarked(namespace)) return trace(look, context, namespaceScene(look, namespace, content));
  // Events expire by themselves.
  const items = content.items.filter((item) => item.type.kind !== 'Event' && (!namespace || predates(namespace, item)));
  if (items.length > 0 || namespace || !isComplete(content))
    return trace(look, context, orphanScene(look, name, { ...content, items }, namespace));
  return only({
    code: 'no-orphans',
    summary: `Nothing is stored under the name ${name} in context ${context.contextName}.`,
  });
}

export function namedObject(look: Look, context: Context, namespace: string, word: string, name: string): Findings {
  const [type] = resolveType(look.discovery(), word);
  if (!type) throw unknownType(look, context, word);
  if (sameType(type, NAMESPACES)) return namedNamespace(look, context, name);
  return objectAt(look, context, { type, name, namespace: type.namespaced ? namespace : undefined });
}

export function objectAt(look: Look, context: Context, address: Address): Findings {
  const { type } = address;
  const found = readObject(look, address);
  const [[item], [gap]] = [found.items, found.gaps];
  if (gap && isConversionFailure(gap.failure))
    return lone(address, `${label(address)} cannot be read.`, conversionDown(look, context, gap, []));
  if (gap && isCorrupt(gap.failure))
    return lone(address, `${label(address)} cannot be read.`, corruption(address, type, gap.failure, []));
  if (gap) throw cannotRead(context, label(address), gap.failure);
  if (!item) return only(absent(look, context, address));
  if (!isMarked(item)) return only(notDeleting(address));
  const home =
    address.namespace === undefined
      ? undefined
      : look.get({ type: NAMESPACES, name: address.namespace }, { optional: true });
  if (home?.ok && !home.value) {
    throw new CommandError(
      `${label(address)} is an orphan: its namespace no longer exists, so it cannot be patched`,
      `Clear it with: ${unstick(context, 'orphans', address.namespace ?? '')}`,
    );
  }
  return trace(look, context, objectScene(look, item, found));
}

function unknownType(look: Look, context: Context, word: string): CommandError {
  const discovery = look.discovery();
  const words = [
    'scan',
    'orphans',
    'delete',
    'completion',
    'diff',
    'apply',
    'history',
    'undo',
    'version',
    ...preferredTypes(discovery).flatMap(({ plural, kind, shortNames }) => [plural, kind.toLowerCase(), ...shortNames]),
  ];
  const near = nearName(word, words);
  const failed =
    discovery.failed.length > 0
      ? ` It may belong to ${listOf(discovery.failed.map(apiVersionOf))}, which does not answer.`
      : '';
  return new CommandError(
    `"${word}" is neither a command nor a type in context ${context.contextName}`,
    `${near ? `Did you mean "${near}"?` : `List the types with: ${kubectl(context, 'api-resources')}`}${failed}`,
  );
}

const notDeleting = (address: Address): Notice => ({
  code: 'not-deleting',
  summary: `${label(address)} is not being deleted, so it is left alone.`,
  affected: [referenceTo(address)],
});

function absent(look: Look, context: Context, address: Address): Notice {
  const notice = {
    code: 'not-found',
    summary: `${label(address)} does not exist in context ${context.contextName}.`,
    affected: [referenceTo(address)],
  };
  if (Object.keys(context.progress).length > 0) return notice;
  const [nearby, elsewhere] = look.all(
    () => look.glance(address.type, { namespace: address.namespace, form: 'metadata' }),
    () =>
      address.namespace ? look.glance(address.type, { form: 'metadata', fields: `metadata.name=${address.name}` }) : [],
  );
  const name = nearName(
    address.name,
    nearby.map(({ metadata }) => metadata.name),
  );
  const meant = elsewhere[0]
    ? { ...address, namespace: elsewhere[0].metadata.namespace }
    : name === undefined
      ? undefined
      : { ...address, name };
  const words = meant && (sameType(meant.type, NAMESPACES) ? ['ns', meant.name] : kubectlArguments(meant));
  return {
    ...notice,
    advice: meant && words ? [{ text: `Did you mean ${label(meant)}?`, command: unstick(context, ...words) }] : [],
  };
}
