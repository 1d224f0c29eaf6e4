import { NAMESPACES } from '../../model/builtin-types.ts';
import { gather, type Findings, type Notice } from '../../model/cause.ts';
import { unstick } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isForbidden } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { isMarked, stuckAt } from '../../model/objects.ts';
import { isTemporary } from '../../model/recreation.ts';
import { label, referenceTo, sameType, type Item } from '../../model/resource.ts';
import { count, duration, listOf, unique } from '../../model/words.ts';
import { inventoryOf, isComplete, shareOf, type Inventory } from './inventory.ts';
import { leftBypasses } from './left-bypass.ts';
import { namespaceScene, objectScene, type Namespace, type Scene } from './scene.ts';
import { cannotRead, namedNamespace, namedOrphans } from './targets.ts';
import { lone, trace } from './trace.ts';
import { notFullySeen } from './unreadable.ts';

function allNamespaces(look: Look, context: Context): readonly Namespace[] {
  const [fact] = look.all(
    () => look.list<Namespace>(NAMESPACES, { optional: true }),
    () => look.prefetchDiscovery(),
  );
  if (!fact.ok) throw cannotRead(context, 'the namespaces', fact.failure);
  return fact.value;
}

export function terminatingNamespaces(look: Look, context: Context): Findings {
  const names = allNamespaces(look, context)
    .filter(isMarked)
    .map(({ metadata }) => metadata.name);
  return gather(look.each(names, (name) => namedNamespace(look, context, name)));
}

/** Each suspect is read again by name, since a namespace can come or go between two lists. */
function orphansAmong(look: Look, context: Context, namespaces: readonly Namespace[], { items }: Inventory): Findings {
  const known = new Set(
    namespaces.filter((each) => !isTemporary(each) || isMarked(each)).map(({ metadata }) => metadata.name),
  );
  const suspects = unique(items.flatMap(({ metadata }) => metadata.namespace ?? [])).filter((name) => !known.has(name));
  return { ...gather(look.each(suspects, (name) => namedOrphans(look, context, name))), notices: [] };
}

export function allOrphans(look: Look, context: Context): Findings {
  const namespaces = allNamespaces(look, context);
  const inventory = inventoryOf(look);
  const found = orphansAmong(look, context, namespaces, inventory);
  return found.traces.length > 0
    ? found
    : blindSpots({ ...inventory, gaps: inventory.gaps.filter(({ type }) => type.namespaced) });
}

/** "Nothing is stuck" rests on every list, so a failed one is a finding when there is no other. */
function blindSpots(inventory: Inventory, namespace?: string): Findings {
  if (isComplete(inventory)) return gather([]);
  const target = { type: NAMESPACES, name: namespace ?? '*' };
  return lone(
    target,
    'Nothing is stuck in what could be read, but not everything could be.',
    notFullySeen(target, inventory, []),
  );
}

/** Every stuck deletion in the cluster, or in one namespace. */
export function survey(look: Look, context: Context, chosen: string | undefined, fallback: string): Findings {
  const [listed] = look.all(
    () => (chosen === undefined ? look.list<Namespace>(NAMESPACES) : undefined),
    () => look.prefetchDiscovery(),
  );
  if (listed && !listed.ok && !isForbidden(listed.failure)) throw cannotRead(context, 'the namespaces', listed.failure);
  if (!listed?.ok) {
    const narrowed: Notice = {
      code: 'one-namespace',
      summary: `You may not list namespaces, so only ${fallback} was looked at.`,
    };
    const found = surveyNamespace(look, context, chosen ?? fallback);
    return listed ? { ...found, notices: [narrowed, ...found.notices] } : found;
  }
  const [inventory, bypasses] = look.all(
    () => inventoryOf(look),
    () => leftBypasses(look, context),
  );
  const active = new Set(
    listed.value.filter((each) => !isMarked(each) && !isTemporary(each)).map(({ metadata }) => metadata.name),
  );
  const loose = inventory.items.filter(
    ({ type, metadata }) =>
      !sameType(type, NAMESPACES) && (metadata.namespace === undefined || active.has(metadata.namespace)),
  );
  const [stuck, orphans] = look.all(
    () =>
      traceAll(look, context, listed.value.filter(isMarked), (name) => shareOf(look, name), {
        ...inventory,
        items: loose,
      }),
    () => orphansAmong(look, context, listed.value, inventory),
  );
  const found = gather([stuck, orphans, bypasses]);
  return found.traces.length > 0 ? found : gather([found, blindSpots(inventory)]);
}

function surveyNamespace(look: Look, context: Context, name: string): Findings {
  const [fact, inventory] = look.all(
    () => look.get<Namespace>({ type: NAMESPACES, name }),
    () => inventoryOf(look, name),
  );
  if (fact.ok && (!fact.value || isTemporary(fact.value))) {
    const orphans = namedOrphans(look, context, name);
    return orphans.traces.length > 0 ? orphans : namedNamespace(look, context, name);
  }
  if (!fact.ok && inventory.items.length === 0) throw cannotRead(context, `namespace/${name}`, fact.failure);
  const going = fact.ok && fact.value && isMarked(fact.value) ? [fact.value] : [];
  const found = traceAll(
    look,
    context,
    going,
    () => inventory,
    going.length > 0 ? { ...inventory, items: [] } : inventory,
  );
  return found.traces.length > 0 ? found : gather([found, blindSpots(inventory, name)]);
}

function traceAll(
  look: Look,
  context: Context,
  namespaces: readonly Namespace[],
  contentOf: (name: string) => Inventory,
  loose: Inventory,
): Findings {
  const isOld = (object: Item | Namespace): boolean =>
    look.now >= (stuckAt(object, context.options.stuckAfter) ?? Infinity);
  // A diff shows the wait for a young deletion as a step. A scan reports only what is stuck already.
  const counts = (object: Item | Namespace): boolean => context.mode !== 'scan' || isOld(object);
  const marked = loose.items.filter(isMarked);
  const scenes = look.all(
    () =>
      look.each(namespaces.filter(counts), (namespace) =>
        namespaceScene(look, namespace, contentOf(namespace.metadata.name)),
      ),
    () => look.each(marked.filter(counts), (item) => objectScene(look, item, loose)),
  );
  const traced = look.each(outermost(scenes.flat()), (scene) => ({ scene, found: trace(look, context, scene) }));
  const isUnderWay = ({ scene, found }: (typeof traced)[number]): boolean =>
    scene.of === 'object' &&
    !scene.held.slice(0, 1).some(({ item }) => isOld(item)) &&
    found.traces.every(({ causes }) => causes.every(({ stance }) => stance === 'wait'));
  const young = [
    ...namespaces.filter((each) => !counts(each)).map(({ metadata }) => referenceTo({ type: NAMESPACES, metadata })),
    ...marked.filter((each) => !counts(each)).map(referenceTo),
    ...traced.filter(isUnderWay).map(({ scene }) => referenceTo(scene.target)),
  ];
  const notice: Notice = {
    code: 'too-young',
    summary: `${count(young.length, 'deletion has', 'deletions have')} not waited ${duration(context.options.stuckAfter)} yet, or for a grace period: ${listOf(young.map((each) => label(each)))}.`,
    affected: young,
    advice:
      context.options.stuckAfter > 0 && context.mode === 'scan'
        ? [{ text: 'To look at them now', command: unstick(context, 'scan', '--stuck-after=0s') }]
        : [],
  };
  return gather([
    ...traced.filter((each) => !isUnderWay(each)).map(({ found }) => found),
    { traces: [], notices: young.length > 0 ? [notice] : [] },
  ]);
}

/** Leaves out each target that is only a blocker of a larger one. */
function outermost(scenes: readonly Scene[]): Scene[] {
  const covered = new Set<string | undefined>();
  const kept = new Set<Scene>();
  for (const scene of scenes.toSorted((a, b) => b.held.length - a.held.length)) {
    if (scene.of === 'object' && covered.has(scene.target.uid)) continue;
    kept.add(scene);
    for (const { item } of scene.held) covered.add(item.metadata.uid);
  }
  return scenes.filter((scene) => kept.has(scene));
}
