import { lookUp } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { entryWith } from '../catalogue/user-entries.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context } from '../findings/context.ts';
import type { CheckedFinding } from '../findings/finding.ts';
import { requireForce } from '../findings/rule.ts';
import { firstItem, itemsOf, parentsIn, type Graph } from '../graph/graph.ts';
import { cascadeIn } from '../impact/cascade.ts';
import { containedIn, isContainer } from '../impact/containers.ts';
import { readsHiding } from '../impact/owners.ts';
import { CRDS, isCustomGroup, isKind, NAMESPACES, uidsOf } from '../k8s/builtin-types.ts';
import { isForbidden } from '../k8s/failure.ts';
import { itemOf, label, labelsOf, uniqueItems, type Item } from '../k8s/resource.ts';
import { isComplete, listType } from '../snapshot/inventory.ts';
import { couldNotRead, type Unseen } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { countedByKind, describeImpact, limitedByImpact } from '../steps/impact.ts';
import { endsInDeletion, homeOf, openingWrites, type Write } from '../steps/step.ts';
import { impactOf } from './impact.ts';

const KEEP = { text: 'To keep an owned object, first remove this owner from its metadata.ownerReferences.' };

/**
 * The failed reads that may hide an owned namespace or CRD. Custom resources often own those. Built-in objects rarely
 * do, and a namespace's own admin may not list them, so a missing permission does not count there.
 */
function blindTo(read: Reader, roots: readonly Item[]): readonly Unseen[] {
  const owners = roots.filter(({ type }) => !type.namespaced);
  if (owners.length === 0) return [];
  const isCustom = owners.some(({ type }) => isCustomGroup(type.group));
  return read.flatMap([NAMESPACES, CRDS], (type) => {
    if (isCustom) return readsHiding(read, type);
    const { value, unseen } = read.track(() => listType(read, type));
    return value.gaps.every(({ failure }) => isForbidden(failure)) ? [] : unseen;
  });
}

/** A warning if Kubernetes would delete a live namespace, or a CRD with instances, after these objects. */
export function harmBeyond(read: Reader, context: Context, graph: Graph, roots: readonly Item[]): string | undefined {
  const [{ value: reached }, unseen] = read.all(
    () => cascadeIn(read, context).after(roots),
    () => blindTo(read, roots),
  );
  const hasContent = (container: Item): boolean => {
    if (isKind(container, NAMESPACES.kind)) return true;
    const instances = read.track(() => containedIn(read, container)).value;
    return instances.items.length > 0 || !isComplete(instances);
  };
  const containers = read.filter(reached.filter(isContainer), hasContent);
  const inGraph = containers.length > 0 ? uidsOf(itemsOf(graph.nodes)) : new Set();
  const live = containers.filter(({ metadata }) => !inGraph.has(metadata.uid));
  if (live.length > 0) {
    const content = live.some((item) => isKind(item, CRDS.kind))
      ? 'all objects that belong to them'
      : 'all their content';
    return `An object of this deletion owns ${labelsOf(live, 10)}. Kubernetes deletes owned objects together with their owner, and with ${content}.`;
  }
  return unseen.length > 0 ? `${couldNotRead(unseen)} So it is not known what else this step deletes.` : undefined;
}

/** A warning if a removed finalizer exists to keep the dependents of its object, and it has some. */
function protectionLost(read: Reader, context: Context, writes: readonly Write[]): string | undefined {
  const protecting = writes.flatMap(({ change, address: { type }, seen }) => {
    if (change.op !== 'remove-finalizer' || !seen) return [];
    const { finalizer } = change;
    const own = lookUp(finalizer, type);
    const isKnown = [own, entryWith(read.userEntries, finalizer, type)].some((entry) => entry?.protectsDependents);
    const isNamedSo = !own && CONVENTIONS.protectiveWords.some((word) => finalizer.toLowerCase().includes(word));
    return isKnown || isNamedSo ? [{ item: itemOf(type, seen), finalizer, isKnown }] : [];
  });
  const [first] = protecting;
  if (!first) return undefined;
  const { value, unseen } = cascadeIn(read, context).after(protecting.map(({ item }) => item));
  const purpose = `${first.finalizer} ${first.isKnown ? 'protects' : 'may protect'} the objects that ${label(first.item)} owns.`;
  if (value.length > 0) return `${purpose} Without it, the garbage collector deletes them.`;
  return unseen.length > 0 ? `${purpose} ${couldNotRead(unseen)}` : undefined;
}

interface GraphIndex {
  readonly parents: ReadonlyMap<string, Item>;
  readonly live: ReadonlySet<string>;
}

const indexes = new WeakMap<Graph, GraphIndex>();

/** A graph can have thousands of findings, so it is indexed once. */
function indexOf(graph: Graph): GraphIndex {
  const index = indexes.get(graph) ?? {
    parents: parentsIn(graph),
    live: uidsOf(itemsOf(graph.nodes.filter(({ deletionState }) => deletionState === 'live'))),
  };
  indexes.set(graph, index);
  return index;
}

/** The objects that a finding lets Kubernetes delete: its own, and those that wait for them, up to the target. */
function unblockedBy(graph: Graph, { affected }: CheckedFinding, writes: readonly Write[]): Item[] {
  const written = writes.flatMap((write) =>
    endsInDeletion(write) && write.seen ? [itemOf(write.address.type, write.seen)] : [],
  );
  if (graph.of === 'live') return written;
  const { parents, live } = indexOf(graph);
  const items = new Set([...affected, ...written, ...firstItem(graph)]);
  for (const { metadata } of items) {
    const parent = parents.get(metadata.uid);
    if (parent) items.add(parent);
  }
  return uniqueItems([...written, ...[...items].filter(({ metadata }) => !live.has(metadata.uid))]);
}

/** Makes steps need --force if the garbage collector would then do harm. Steps that are only offered get their impact too. */
export function withCascade(read: Reader, context: Context, graph: Graph, finding: CheckedFinding): CheckedFinding {
  const writes = openingWrites([...finding.steps, ...(finding.forcedSteps?.steps ?? [])]);
  if (traitsOf(finding).hasOwnGuards || (!finding.choices && writes.every(({ risk }) => risk === 'safe')))
    return finding;
  const roots = unblockedBy(graph, finding, writes);
  const [warning] = read
    .all(
      () => harmBeyond(read, context, graph, roots),
      () => protectionLost(read, context, writes),
    )
    .filter((each) => each !== undefined);
  const gated = warning ? requireForce(finding, warning, 'To delete those objects too') : finding;
  const isPlanned = gated.steps.some(({ kind }) => kind !== 'wait') || (context.options.force && gated.forcedSteps);
  if (isPlanned && context.mode !== 'scan') return gated;
  const impact = impactOf(read, context, { roots, cascade: cascadeIn(read, context) });
  if (impact.deletes.length === 0) return gated;
  const home = homeOf([graph.target]);
  const [, ...details] = describeImpact([{ ...impact, unseen: [] }], home);
  const line = [
    `When this deletion finishes, Kubernetes also deletes ${countedByKind(impact.deletes, home)}.`,
    ...details,
  ];
  const [first] = finding.affected;
  const general = first && entryWith(read.userEntries, finding.finalizers?.[0] ?? '', first.type)?.leaves;
  const limit = (text: string): string => (general ? text.replace(general, () => limitedByImpact(general)) : text);
  const advice = gated.advice.map((each) => ({ ...each, text: limit(each.text) }));
  const saysHowToKeep = advice.some(({ text }) => text.includes('ownerReferences'));
  return {
    ...gated,
    evidence: [...gated.evidence, line.join(' ')],
    advice: [...advice, ...(warning && !saysHowToKeep ? [KEEP] : [])],
    forcedSteps: gated.forcedSteps && { ...gated.forcedSteps, offer: limit(gated.forcedSteps.offer) },
  };
}
