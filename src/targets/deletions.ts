import { leftBypasses } from '../admission/left-bypass.ts';
import { notFullySeen } from '../analyzers/deletion/unreadable.ts';
import { engine } from '../analyzers/index.ts';
import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import { gather, singleCause, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import { fromNamespace, fromObjects, type Graph, type Namespace } from '../graph/graph.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { isForbidden, liveFailureOf, visibleIn } from '../k8s/failure.ts';
import { isTerminating, stuckAt } from '../k8s/objects.ts';
import { addressOf, labelsOf, referenceTo, sameType, type Item } from '../k8s/resource.ts';
import { EMPTY, inventoryOf, isComplete, shareOf, type Inventory } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isTemporary } from '../steps/recreation.ts';
import { duration, unique } from '../text/words.ts';
import { unlessUnseen } from './all-clear.ts';
import { expectForNamespace, expectForNamespaces } from './expected-reads.ts';
import { cannotRead, namedNamespace, namedOrphans, requireListed, terminatingNamespace } from './named.ts';

const namesOf = (objects: readonly Namespace[]): string[] => objects.map(({ metadata }) => metadata.name);

function allNamespaces(read: Reader, context: Context): readonly Namespace[] {
  const [stored] = read.all(
    () => read.list<Namespace>(NAMESPACES),
    () => read.prefetchDiscovery(),
  );
  return requireListed(context, 'the namespaces', stored);
}

export function terminatingNamespaces(read: Reader, context: Context): Diagnosis {
  const all = allNamespaces(read, context).filter(isTerminating);
  expectForNamespaces(read, all);
  const found = gather(read.each(all, (namespace) => terminatingNamespace(read, context, namespace)));
  return read.list(NAMESPACES).ok ? found : unlessUnseen(read, undefined, found);
}

/** Each missing namespace is read again by name, because it can be created or deleted between two lists. */
function orphansAmong(read: Reader, context: Context, all: readonly Namespace[], { items }: Inventory): Diagnosis {
  const known = new Set(namesOf(all.filter((each) => !isTemporary(each) || isTerminating(each))));
  const missing = unique(items.flatMap(({ metadata }) => metadata.namespace ?? [])).filter((name) => !known.has(name));
  return { ...gather(read.each(missing, (name) => namedOrphans(read, context, name))), notices: [] };
}

export function allOrphans(read: Reader, context: Context): Diagnosis {
  const namespaces = allNamespaces(read, context);
  const listed = read.list(NAMESPACES);
  if (!listed.ok) throw cannotRead(context, 'all namespaces', listed.failure);
  const inventory = inventoryOf(read);
  const found = orphansAmong(read, context, namespaces, inventory);
  return found.results.length > 0
    ? found
    : unlistedTypes({ ...inventory, gaps: inventory.gaps.filter(({ type }) => type.namespaced) });
}

/** "Nothing is stuck" depends on every list. If nothing else was found, a failed list is the finding. */
function unlistedTypes(inventory: Inventory, namespace?: string): Diagnosis {
  if (isComplete(inventory)) return gather([]);
  const target = { type: NAMESPACES, name: namespace ?? '*' };
  const headline = 'Nothing is stuck among the objects that could be read.';
  return singleCause(target, headline, notFullySeen(target, inventory, []));
}

/** Every stuck deletion in the cluster, or in one namespace. */
export function scanDeletions(read: Reader, context: Context, chosen: string | undefined, fallback: string): Diagnosis {
  const [listed] = read.all(
    () => (chosen === undefined ? read.list<Namespace>(NAMESPACES) : undefined),
    () => read.prefetchDiscovery(),
  );
  const failure = listed && liveFailureOf(listed);
  if (failure && !isForbidden(failure)) throw cannotRead(context, 'the namespaces', failure);
  if (!listed || failure) {
    const narrowed: Notice = {
      code: 'one-namespace',
      unchecked: ['nodes'],
      summary: `You may not list namespaces, so only ${fallback} was scanned.`,
      advice: [{ text: 'To scan only that namespace', command: unstick(context, 'scan', '-n', fallback) }],
    };
    const found = scanNamespace(read, context, chosen ?? fallback);
    return listed ? { ...found, notices: [narrowed, ...found.notices] } : found;
  }
  const all = visibleIn(listed);
  const terminating = all.filter(isTerminating);
  for (const namespace of terminating) expectForNamespace(read, context, namespace);
  const [inventory, bypasses] = read.all(
    () => inventoryOf(read),
    () => leftBypasses(read, context),
  );
  const isActive = new Map(all.map((each) => [each.metadata.name, !isTerminating(each) && !isTemporary(each)]));
  // A namespace that is not in an incomplete dump is taken to exist.
  const standalone = inventory.items.filter(
    ({ type, metadata }) =>
      !sameType(type, NAMESPACES) &&
      (metadata.namespace === undefined || (isActive.get(metadata.namespace) ?? !listed.ok)),
  );
  const [stuck, orphans] = read.all(
    () => analyzeAll(read, context, terminating, (name) => shareOf(read, name), { ...inventory, items: standalone }),
    () => (listed.ok ? orphansAmong(read, context, all, inventory) : {}),
  );
  const found = gather([stuck, orphans, bypasses]);
  return found.results.length > 0 ? found : gather([found, unlistedTypes(inventory)]);
}

function scanNamespace(read: Reader, context: Context, name: string): Diagnosis {
  const [stored, inventory] = read.all(
    () => read.get<Namespace>({ type: NAMESPACES, name }),
    () => inventoryOf(read, name),
  );
  if (stored.ok && (!stored.value || isTemporary(stored.value))) {
    const orphans = namedOrphans(read, context, name);
    return orphans.results.length > 0 ? orphans : namedNamespace(read, context, name);
  }
  if (!stored.ok && inventory.items.length === 0) throw cannotRead(context, `namespace/${name}`, stored.failure);
  const terminating = stored.ok && stored.value && isTerminating(stored.value) ? [stored.value] : [];
  const standalone = terminating.length > 0 ? { ...inventory, items: [] } : inventory;
  const found = analyzeAll(read, context, terminating, () => inventory, standalone, ['-n', name]);
  return found.results.length > 0 ? found : gather([found, unlistedTypes(inventory, name)]);
}

/** The stuck deletions among some objects of one scan. */
export function stuckDeletionsAmong(read: Reader, context: Context, items: readonly Item[]): Diagnosis {
  const { namespaces = [], others = [] } = Object.groupBy(items.filter(isTerminating), ({ type }) =>
    sameType(type, NAMESPACES) ? 'namespaces' : 'others',
  );
  const whole = namespaces.map(({ object }) => object as Namespace);
  return analyzeAll(read, context, whole, (name) => inventoryOf(read, name), { ...EMPTY, items: others });
}

function analyzeAll(
  read: Reader,
  context: Context,
  namespaces: readonly Namespace[],
  contentOf: (name: string) => Inventory,
  standalone: Inventory,
  scopeFlags: readonly string[] = [],
): Diagnosis {
  const isOld = (object: Item | Namespace): boolean =>
    read.now >= (stuckAt(object, context.options.stuckAfter) ?? Infinity);
  // A diff shows the wait for a recent deletion as a step. A scan reports only what is already stuck.
  const counts = (object: Item | Namespace): boolean => context.mode !== 'scan' || isOld(object);
  const deleted = standalone.items.filter(isTerminating);
  const starts = [
    ...namespaces.filter(counts).map((each) => fromNamespace(each, contentOf(each.metadata.name))),
    ...deleted.filter(counts).map((item) => fromObjects(addressOf(item), [item], standalone.rerouted)),
  ];
  const graphs = outermost(read.each(starts, (start) => engine.graphOf(read, context, start)));
  const analyzed = read.each(graphs, (graph) => ({ graph, found: engine.analyze(read, context, graph) }));
  const isInProgress = ({ graph, found }: (typeof analyzed)[number]): boolean =>
    graph.of === 'object' &&
    !graph.nodes.slice(0, 1).some(({ item }) => isOld(item)) &&
    found.results.every(({ findings }) => findings.every(({ state }) => state === 'waiting'));
  const young = [
    ...namespaces.filter((each) => !counts(each)).map(({ metadata }) => referenceTo({ type: NAMESPACES, metadata })),
    ...deleted.filter((each) => !counts(each)).map(referenceTo),
    ...analyzed.filter(isInProgress).map(({ graph }) => referenceTo(graph.target)),
  ];
  const recently = `${young.length > 1 ? 'were' : 'was'} deleted less than ${duration(context.options.stuckAfter)} ago, or `;
  const notice: Notice = {
    code: 'too-young',
    summary: `${labelsOf(young)} ${context.options.stuckAfter > 0 ? recently : ''}still ${young.length > 1 ? 'have' : 'has'} a grace period. It is too early to call that stuck.`,
    affected: young,
    advice:
      context.options.stuckAfter > 0 && context.mode === 'scan'
        ? [{ text: 'To check now anyway', command: unstick(context, 'scan', ...scopeFlags, '--stuck-after=0s') }]
        : [],
  };
  const stuck = analyzed.filter((each) => !isInProgress(each)).map(({ found }) => found);
  return gather([...stuck, { notices: young.length > 0 ? [notice] : [] }]);
}

/** Leaves out each target that is only a blocker of a larger one. */
function outermost(graphs: readonly Graph[]): Graph[] {
  const covered = new Set<string | undefined>();
  const kept = new Set<Graph>();
  for (const graph of graphs.toSorted((a, b) => b.nodes.length - a.nodes.length)) {
    if (graph.of === 'object' && covered.has(graph.target.uid)) continue;
    kept.add(graph);
    for (const { item } of graph.nodes) covered.add(item.metadata.uid);
  }
  return graphs.filter((graph) => kept.has(graph));
}
