import type { V1Namespace } from '@kubernetes/client-node';
import { isNamespaceGoing } from '../../controllers/workloads.ts';
import { CLAIMS, NAMESPACES, VOLUMES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { specFinalizersOf } from '../../model/change.ts';
import { targetKey, type Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { conditionOf, finalizersOf, isMarked, markedAt, type Stored } from '../../model/objects.ts';
import { addressOf, itemOf, sameType, typeName, type Address, type Item } from '../../model/resource.ts';
import { uniqueBy } from '../../model/words.ts';
import { blockersOf, type Blockers } from './blockers.ts';
import { combine, EMPTY, type Inventory } from './inventory.ts';

export type Namespace = Stored<V1Namespace>;

export interface Held {
  readonly item: Item;
  /** `doomed`: not marked yet, but the deletion will reach it. `live`: in the way, and nothing is deleting it. */
  readonly fate: 'marked' | 'doomed' | 'live';
  readonly holdsUp?: { readonly item: Item; readonly finalizer: string };
  readonly waitsFor: Map<string, Blockers>;
}

/** A target, and everything that stands in its way. */
export interface Scene extends Omit<Inventory, 'items'> {
  readonly of: 'namespace' | 'object' | 'orphans';
  readonly target: Address;
  /** For orphans, the namespace is the temporary one while that exists. */
  readonly namespace?: Namespace;
  /** The target comes first, unless it is a namespace that no longer exists. */
  readonly held: readonly Held[];
  readonly since: number;
  readonly fingerprint: string;
}

export type Rule = (look: Look, context: Context, scene: Scene) => Cause[];

export function namespaceScene(look: Look, namespace: Namespace, content: Inventory): Scene {
  const root = itemOf(NAMESPACES, namespace);
  return walk(
    look,
    { of: 'namespace', target: addressOf(root), namespace, since: markedAt(root) ?? 0 },
    [root, ...content.items],
    content,
  );
}

export function objectScene(look: Look, item: Item, found: Inventory): Scene {
  return walk(look, { of: 'object', target: addressOf(item), since: markedAt(item) ?? 0 }, [item], {
    ...found,
    gaps: [],
    failedGroups: [],
  });
}

export function orphanScene(look: Look, name: string, content: Inventory, temporary?: Namespace): Scene {
  return walk(
    look,
    { of: 'orphans', target: { type: NAMESPACES, name }, namespace: temporary, since: 0 },
    content.items,
    content,
  );
}

/** For a teardown: the objects that are stuck, and others that stand beside them and that no rule is to look into. */
export function setScene(
  look: Look,
  target: Address,
  stuck: readonly Item[],
  others: readonly Item[],
  fate: Held['fate'],
): Scene {
  const since = stuck.reduce((latest, item) => Math.max(latest, markedAt(item) ?? 0), 0);
  const scene = walk(look, { of: 'object', target, since }, stuck, EMPTY);
  const inScene = new Set(scene.held.map(({ item }) => item.metadata.uid));
  const beside = others
    .filter(({ metadata }) => !inScene.has(metadata.uid))
    .map((item): Held => ({ item, fate, waitsFor: new Map() }));
  return {
    ...scene,
    held: [...scene.held, ...beside],
    fingerprint: [scene.fingerprint, others.length, others.filter(isMarked).length].join(),
  };
}

/** Follows each guarding finalizer to what it waits for, across kinds, until nothing new turns up. */
function walk(
  look: Look,
  base: Pick<Scene, 'of' | 'target' | 'namespace' | 'since'>,
  start: readonly Item[],
  content: Inventory,
): Scene {
  const held = new Map<string, Held>();
  const parts = new Set<Inventory>([content]);
  let frontier = start.map((item): Held => ({ item, fate: isMarked(item) ? 'marked' : 'doomed', waitsFor: new Map() }));
  while (frontier.length > 0) {
    for (const each of frontier) held.set(each.item.metadata.uid, each);
    const guards = frontier
      // A namespace gets to a claim only after the pods on it.
      .filter(({ item, fate, holdsUp }) => fate === 'marked' || (fate === 'doomed' && isClaimOfVolume(item, holdsUp)))
      .flatMap((each) => finalizersOf(each.item).map((finalizer) => ({ each, finalizer })));
    const found = look.each(guards, ({ each, finalizer }): Held[] => {
      const blockers = blockersOf(look, each.item, finalizer);
      if (!blockers) return [];
      each.waitsFor.set(finalizer, blockers);
      parts.add(blockers);
      return look.each(
        blockers.items.filter(({ metadata }) => !held.has(metadata.uid)),
        (item): Held => {
          const doomed =
            blockers.cascade ||
            (item.metadata.namespace !== undefined && isNamespaceGoing(look, item.metadata.namespace));
          return {
            item,
            fate: isMarked(item) ? 'marked' : doomed ? 'doomed' : 'live',
            holdsUp: { item: each.item, finalizer },
            waitsFor: new Map(),
          };
        },
      );
    });
    frontier = uniqueBy(found.flat(), ({ item }) => item.metadata.uid);
  }
  const all = [...held.values()];
  const { gaps, rerouted } = combine([...parts].map((part) => ({ ...part, items: [] })));
  const lasting = all.filter(({ item }) => item.type.kind !== 'Event');
  const finalizers = lasting.reduce(
    (sum, { item }) => sum + finalizersOf(item).length,
    base.namespace ? specFinalizersOf(base.namespace).length : 0,
  );
  return {
    ...base,
    held: all,
    gaps: uniqueBy(gaps, ({ type }) => typeName(type)),
    rerouted: uniqueBy(rerouted, ({ type }) => typeName(type)),
    failedGroups: content.failedGroups,
    fingerprint: [all.length, lasting.filter(({ fate }) => fate === 'marked').length, finalizers].join(),
  };
}

const isClaimOfVolume = (item: Item, holdsUp: Held['holdsUp']): boolean =>
  sameType(item.type, CLAIMS) && holdsUp !== undefined && sameType(holdsUp.item.type, VOLUMES);

export const isTarget = ({ target }: Scene, { metadata }: Item): boolean => metadata.uid === target.uid;

/** Everything but the target itself. */
export const contentOf = (scene: Scene): Held[] => scene.held.filter(({ item }) => !isTarget(scene, item));

/** Server time from which the target counts as stuck. */
export const ripeAt = ({ since }: Scene, { options }: Context): number => since + options.stuckAfter;

/** For how long this run has seen no progress. Undefined at the first look. */
export function quietFor(look: Look, context: Context, scene: Scene): number | undefined {
  const before = context.progress[targetKey(scene.target)];
  return before && (before.fingerprint === scene.fingerprint ? look.now - before.at : 0);
}

/** The namespace controller's own complaint of one type, if it stands. It lags one sync behind. */
export function complaint({ of, namespace }: Scene, type: string): string | undefined {
  const condition = of === 'namespace' ? conditionOf(namespace, type) : undefined;
  return condition?.status === 'True' ? (condition.message ?? '') : undefined;
}

export const isFailing = (scene: Scene): boolean =>
  ['NamespaceDeletionContentFailure', 'NamespaceDeletionDiscoveryFailure'].some(
    (type) => complaint(scene, type) !== undefined,
  );

/** For how long the deletion may have stood still: its age, or less if this run has seen it move. */
export const stillFor = (look: Look, context: Context, scene: Scene): number =>
  Math.min(look.now - scene.since, quietFor(look, context, scene) ?? Infinity);
