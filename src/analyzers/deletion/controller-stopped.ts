import { destroysOf } from '../../catalogue/catalogue.ts';
import { domainMatchesGroup, domainOf } from '../../controllers/names.ts';
import { allGrants, allowsUpdate, isHeldBy, reaches } from '../../controllers/rights.ts';
import type { WorkloadProfile } from '../../controllers/workloads.ts';
import { kubectl, rerun } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { itemsOf, stuckSince, type Graph } from '../../graph/graph.ts';
import { isCustomGroup, isPod, uidsOf } from '../../k8s/builtin-types.ts';
import { storedTypes } from '../../k8s/discovery.ts';
import { covers } from '../../k8s/labels.ts';
import { finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { addressOf, kubectlArguments, label, labelsOf, sameType, type Item } from '../../k8s/resource.ts';
import { combine, isComplete, listType } from '../../snapshot/inventory.ts';
import { isNamespaceTerminating } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import type { Risk, TemporaryChangeSpec, Write } from '../../steps/step.ts';
import { grantToFinish } from './grant.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';

/** The controller exists but cannot do its cleanup. No step is planned until the user chooses with --cleanup. */
export function stoppedController(read: Reader, context: Context, graph: Graph, found: JudgedFinalizer): Finding[] {
  const { base, controller, entry, remove } = found;
  if (!controller) return [];
  const { workload, health, mayFinish } = controller;
  const name = label(workload.item);
  const lacksRights = mayFinish === false;
  const canScaleUp = health.state === 'scaled-to-zero' && mayFinish === true && !found.isAmbiguous;
  const running = health.state === 'ready' || health.state === 'starting';
  const finding: Finding = {
    ...base,
    code: lacksRights && running ? 'controller-no-rights' : 'controller-stopped',
    summary: running
      ? `${name} is running, but does not have the permission to remove its finalizers.`
      : `${name} ${health.state === 'scaled-to-zero' ? 'is scaled to zero' : 'is not running'}, so it cannot clean up and remove its finalizers.`,
    state: 'blocked',
  };
  const { cleanup } = context.options;
  if (cleanup === 'skip') {
    if (!entry?.forced) return [{ ...finding, state: 'fixable', steps: remove('lossy') }];
    const offer = `${found.leaves(false)} To remove the finalizer anyway`;
    return [{ ...finding, forcedSteps: { offer, steps: remove('forced') } }];
  }
  const deleted = destroysOf(entry);
  const destroys = deleted ? ` ${deleted}` : '';
  const text = `Or skip the cleanup. ${entry?.leaves ?? 'What the controller manages for these objects is then left behind'}`;
  const skip = { text, command: rerun(context, graph.target, { cleanup: 'skip' }) };
  if (!canScaleUp) {
    const text = found.isAmbiguous
      ? 'Several workloads could be the controller. Start the right one yourself'
      : 'Repair the controller, and it then finishes the deletion. To see why it is not running';
    const command = kubectl(context, 'describe', ...kubectlArguments(workload.item));
    const repair = lacksRights
      ? grantToFinish(read, context, controller, found.first, found.items)
      : [{ text, command }];
    const evidence = [...base.evidence, ...(deleted ? [deleted] : [])];
    return [{ ...finding, evidence, advice: [...repair, skip, ...base.advice], choices: ['skip'] }];
  }

  const others = servedElsewhere(read, context, graph, workload, found);
  const evidence = [...base.evidence, ...(others ? [others] : [])];
  const scaleUp = (risk: Risk): TemporaryChangeSpec =>
    temporaryScaleUp(
      context,
      graph,
      workload,
      risk,
      `The controller runs its cleanup.${destroys}${others ? ` ${others}` : ''}`,
    );
  if (cleanup === 'run' && !others) return [{ ...finding, state: 'fixable', steps: [scaleUp('lossy'), found.wait] }];
  if (cleanup === 'run') {
    const offer =
      'Someone may have stopped it on purpose, and it would also reconcile those other objects. To start it anyway';
    return [{ ...finding, evidence, advice: [skip], forcedSteps: { offer, steps: [scaleUp('forced'), found.wait] } }];
  }
  const run = {
    text: `Start the controller until its cleanup is done.${destroys}`,
    command: rerun(context, graph.target, { cleanup: 'run', force: others ? true : undefined }),
  };
  return [{ ...finding, evidence, advice: [run, skip, ...base.advice], choices: ['run', 'skip'] }];
}

function temporaryScaleUp(
  context: Context,
  graph: Graph,
  { item, object }: WorkloadProfile,
  risk: Risk,
  consequence: string,
): TemporaryChangeSpec {
  const scale = (from: number, to: number): Omit<Write, 'risk' | 'action'> => ({
    kind: 'write',
    stage: 'cleanup',
    address: addressOf(item),
    change: { op: 'set', field: ['spec', 'replicas'], from, to, mark: to > from ? 'add' : 'remove' },
    seen: object,
  });
  // A namespace deletes its pods first, and those pods may wait for this controller.
  const hasPods = graph.nodes.some((each) => isPod(each.item) && finalizersOf(each.item).length > 0);
  const [stage, notBefore] = [hasPods ? 'wait-for-pods' : 'cleanup', stuckSince(graph, context)] as const;
  return {
    kind: 'temporary',
    apply: { ...scale(0, 1), stage, risk, action: 'Scale {} up to 1', consequence, notBefore },
    restore: { ...scale(1, 0), risk: 'safe', action: 'Scale {} back to 0' },
  };
}

/** The other objects that the controller would reconcile, as a sentence. Undefined only if there are surely none. */
function servedElsewhere(
  read: Reader,
  context: Context,
  graph: Graph,
  workload: WorkloadProfile,
  { first, finalizer }: JudgedFinalizer,
): string | undefined {
  const grants = allGrants(read).grants.filter((each) => isHeldBy(each, workload));
  const named = new Set(grants.flatMap(({ writes }) => writes));
  const isServed = (group: string): boolean =>
    isCustomGroup(group) &&
    (group === first.type.group || named.has(group) || domainMatchesGroup(domainOf(finalizer), group));
  const types = storedTypes(read.discovery()).filter((type) => isServed(type.group) || sameType(type, first.type));
  const all = combine(read.each(types, (type) => listType(read, type)));
  const inside = uidsOf(itemsOf(graph.nodes));
  const showsRights = grants.some((grant) => allowsUpdate(grant, first));
  const isOutOfReach = (item: Item): boolean =>
    showsRights &&
    item.type.namespaced &&
    !grants.some(
      (grant) => reaches(grant, item) && grant.rules.some(({ apiGroups }) => covers(apiGroups, item.type.group)),
    );
  const isAnotherTarget = (item: Item): boolean =>
    (context.options.cleanup === 'run' ? (context.targets ?? []) : []).some(({ namespace, name }) =>
      name === undefined
        ? namespace !== undefined && namespace === item.metadata.namespace && isNamespaceTerminating(read, namespace)
        : name === item.metadata.name && (item.metadata.namespace ?? namespace) === namespace && isTerminating(item),
    );
  const outside = all.items.filter(
    (item) =>
      !inside.has(item.metadata.uid) &&
      (isServed(item.type.group) || finalizersOf(item).includes(finalizer)) &&
      !isOutOfReach(item) &&
      !isAnotherTarget(item),
  );
  if (outside.length === 0)
    return isComplete(all) ? undefined : 'The other objects that it manages could not be listed.';
  const deleting = outside.some(isTerminating) ? ' It would finish deleting those that are Terminating.' : '';
  return `It also manages ${labelsOf(outside, 8)}.${deleting}`;
}
