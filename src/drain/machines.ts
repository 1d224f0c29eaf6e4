// Follows a Terminating Node, or the resource that stands for its machine, to what holds up its drain.
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context } from '../findings/context.ts';
import type { Finding } from '../findings/finding.ts';
import { isCustomGroup, NODES } from '../k8s/builtin-types.ts';
import { typeOfKind } from '../k8s/discovery.ts';
import { fieldAt, isTerminating, textAt, type KubeObject } from '../k8s/objects.ts';
import type { Node } from '../k8s/pods.ts';
import { addressOf, referenceTo, sameType, wholeItem, type Item } from '../k8s/resource.ts';
import { listItems, nodesOf } from '../snapshot/lookups.ts';
import { Reader } from '../snapshot/reader.ts';
import { overduePods, protectedPods, refusals } from './blockers.ts';
import { drainOf } from './evictions.ts';
import { isDraining } from './nodes.ts';

/** While pods move, their budget is used up again and again. That is normal for this long. */
const MOVES_WITHIN = 120_000;
const MOST_MACHINES = 5;

interface Path {
  /** The objects between the Terminating one and the pods, with the node last. */
  readonly through: readonly Item[];
  readonly node: Node;
  readonly finalizer: string;
}

type MachineKind = (typeof CONVENTIONS.machines)[number];

function nodeOfMachine(read: Reader, entry: MachineKind, machine: KubeObject | undefined): Node | undefined {
  const name = textAt(machine, ...entry.node.split('.'));
  if (!name || (entry.unless && machine?.metadata.annotations?.[entry.unless] !== undefined)) return undefined;
  const node = nodesOf(read)?.get(name);
  // The Machines of a management cluster name the nodes of other clusters.
  const provider = textAt(machine, 'spec', 'providerID') ?? textAt(machine, 'status', 'providerID');
  return node && isDraining(node) && (provider ?? node.spec?.providerID) === node.spec?.providerID ? node : undefined;
}

function pathsFrom(read: Reader, item: Item, finalizer: string): Path[] {
  if (sameType(item.type, NODES)) {
    const node = nodesOf(read)?.get(item.metadata.name);
    const drains = CONVENTIONS.machines.some((each) => each.finalizer === finalizer);
    return node && drains ? [{ through: [], node, finalizer }] : [];
  }
  return read.flatMap(isCustomGroup(item.type.group) ? CONVENTIONS.machines : [], (entry): Path[] => {
    const to = (machine: KubeObject | undefined, ...through: Item[]): Path[] => {
      const node = nodeOfMachine(read, entry, machine);
      return node ? [{ through: [...through, wholeItem(NODES, node)], node, finalizer: entry.finalizer }] : [];
    };
    if (entry.group === item.type.group && entry.kind === item.type.kind)
      return entry.finalizer === finalizer ? to(read.ifReadable(addressOf(item))) : [];
    const type =
      entry.class && !item.type.namespaced ? typeOfKind(read.discovery(), entry.group, entry.kind) : undefined;
    const usesItem = ({ object }: Item): boolean => {
      const reference = fieldAt(object, ...(entry.class ?? '').split('.'));
      return textAt(reference, 'name') === item.metadata.name && textAt(reference, 'kind') === item.type.kind;
    };
    const machines = type
      ? listItems(read, type, undefined).filter((each) => isTerminating(each) && usesItem(each))
      : [];
    return read.flatMap(machines.slice(0, MOST_MACHINES), (machine) => to(machine.object, machine));
  });
}

function blockersOn(read: Reader, context: Context, { through, node, finalizer }: Path): Finding[] {
  const drain = drainOf(read, context, node);
  const obeyed = drain.evictions.filter(({ protection }) => protection?.finalizer === finalizer);
  const isLasting = ({ code, since = 0 }: Finding): boolean =>
    !traitsOf({ code }).passesByItself || read.now - since >= Math.max(context.options.stuckAfter, MOVES_WITHIN);
  const links = through.map((each) => ({
    object: referenceTo(each),
    note: isTerminating(each) ? 'Terminating' : 'cordoned',
  }));
  return [...refusals(drain, drain.evictions), ...protectedPods(drain, obeyed), ...overduePods(drain)]
    .filter(isLasting)
    .map((each) => ({ ...each, via: [...links, ...(each.via ?? [])] }));
}

/** What holds up the drains that a finalizer waits for. A failed read only leaves something out. */
export const blockedDrains = (read: Reader, context: Context, items: readonly Item[], finalizer: string): Finding[] =>
  read.optional(() =>
    read.flatMap(items.filter(isTerminating).slice(0, MOST_MACHINES), (item) =>
      read.flatMap(pathsFrom(read, item, finalizer), (path) => blockersOn(read, context, path)),
    ),
  );
