import { NOTHING } from '../../controllers/catalogue/entry.ts';
import { domainMatchesGroup, domainOf } from '../../controllers/names.ts';
import { allGrants, allowsUpdate, isHeldBy, reaches } from '../../controllers/rights.ts';
import { isNamespaceGoing, type Workload } from '../../controllers/workloads.ts';
import { isCustomGroup, isPod } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl, rerun } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { storedTypes } from '../../model/discovery.ts';
import { covers } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, isMarked } from '../../model/objects.ts';
import { addressOf, kubectlArguments, label, sameType, typeName, type Item } from '../../model/resource.ts';
import type { DetourSpec, Risk, Write } from '../../model/step.ts';
import { listOf } from '../../model/words.ts';
import type { Case } from './controller.ts';
import { combine, isComplete, listType } from './inventory.ts';
import { ripeAt, type Scene } from './scene.ts';

/** A controller that exists and cannot finish. Nothing is planned until --cleanup says which way. */
export function stoppedController(look: Look, context: Context, scene: Scene, found: Case): Cause[] {
  const { base, controller, entry, remove } = found;
  if (!controller) return [];
  const { workload, health, mayFinish } = controller;
  const name = label(workload.item);
  const lacksRights = mayFinish === false;
  const canWake = health.state === 'scaled-to-zero' && !lacksRights && !found.isAmbiguous;
  const running = health.state === 'ready' || health.state === 'starting';
  const cause: Cause = {
    ...base,
    code: lacksRights && running ? 'controller-no-rights' : 'controller-stopped',
    summary: running
      ? `${name} is running, but lacks the rights to remove its finalizers.`
      : `${name} ${health.state === 'scaled-to-zero' ? 'is scaled to zero' : 'is not running'}, so its clean-up never happens.`,
    stance: 'stop',
    remedy: [],
  };
  const { cleanup } = context.options;
  if (cleanup === 'skip') {
    if (!entry?.forced) return [{ ...cause, stance: 'fix', remedy: remove('lossy') }];
    return [{ ...cause, override: { offer: `${entry.leaves} To remove it all the same`, remedy: remove('forced') } }];
  }
  const destroys =
    entry?.destroys === NOTHING
      ? ''
      : ` It will then also destroy what it manages for these objects${entry ? `: ${entry.destroys}` : ', outside the cluster too.'}`;
  const skip: Advice = {
    text: 'Or go without its clean-up, and leave behind what it manages',
    command: rerun(context, scene.target, { cleanup: 'skip' }),
  };
  if (!canWake) {
    const mend = lacksRights
      ? grant(context, workload, found)
      : [
          {
            text: found.isAmbiguous
              ? 'Several workloads could be its controller. Start the right one yourself'
              : 'Get it running, and it finishes by itself',
            command: kubectl(context, 'describe', ...kubectlArguments(workload.item)),
          },
        ];
    return [{ ...cause, advice: [...mend, skip, ...base.advice], choices: ['skip'] }];
  }

  const others = servedElsewhere(look, context, scene, workload, found);
  const evidence = [...base.evidence, ...(others ? [others] : [])];
  const wake = (risk: Risk): DetourSpec =>
    waking(context, scene, workload, risk, `It runs its clean-up.${destroys}${others ? ` ${others}` : ''}`);
  if (cleanup === 'run' && !others) return [{ ...cause, stance: 'fix', remedy: [wake('lossy'), found.wait] }];
  if (cleanup === 'run') {
    const offer =
      'Someone may have stopped it on purpose, and it would reconcile those objects too. To start it all the same';
    return [{ ...cause, evidence, advice: [skip], override: { offer, remedy: [wake('forced'), found.wait] } }];
  }
  const run = {
    text: `Start it until its clean-up is done.${destroys}`,
    command: rerun(context, scene.target, { cleanup: 'run', force: others ? true : undefined }),
  };
  return [{ ...cause, evidence, advice: [run, skip, ...base.advice], choices: ['run', 'skip'] }];
}

function waking(
  context: Context,
  scene: Scene,
  { item, object }: Workload,
  risk: Risk,
  consequence: string,
): DetourSpec {
  const scale = (from: number, to: number): Omit<Write, 'risk' | 'action'> => ({
    kind: 'write',
    stage: 'cleanup',
    address: addressOf(item),
    change: { op: 'set', field: ['spec', 'replicas'], from, to },
    seen: object,
  });
  // A namespace marks the rest only once its pods are gone, and this controller may hold those.
  const hasPods = scene.held.some((each) => isPod(each.item) && finalizersOf(each.item).length > 0);
  return {
    kind: 'detour',
    apply: {
      ...scale(0, 1),
      stage: hasPods ? 'drain' : 'cleanup',
      risk,
      action: 'Scale {} up to 1',
      consequence,
      notBefore: ripeAt(scene, context),
    },
    restore: { ...scale(1, 0), risk: 'safe', action: 'Scale {} back to 0' },
  };
}

/** What else a controller would reconcile once awake, as a sentence. Undefined only when there surely is nothing. */
function servedElsewhere(
  look: Look,
  context: Context,
  scene: Scene,
  workload: Workload,
  { first, finalizer }: Case,
): string | undefined {
  const grants = allGrants(look).grants.filter((each) => isHeldBy(each, workload));
  const named = new Set(grants.flatMap(({ writes }) => writes));
  const isServed = (group: string): boolean =>
    isCustomGroup(group) &&
    (group === first.type.group || named.has(group) || domainMatchesGroup(domainOf(finalizer), group));
  const types = storedTypes(look.discovery()).filter((type) => isServed(type.group) || sameType(type, first.type));
  const all = combine(look.each(types, (type) => listType(look, type)));
  const inside = new Set(scene.held.map(({ item }) => item.metadata.uid));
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
        ? namespace !== undefined && namespace === item.metadata.namespace && isNamespaceGoing(look, namespace)
        : name === item.metadata.name && (item.metadata.namespace ?? namespace) === namespace && isMarked(item),
    );
  const outside = all.items.filter(
    (item) =>
      !inside.has(item.metadata.uid) &&
      (isServed(item.type.group) || finalizersOf(item).includes(finalizer)) &&
      !isOutOfReach(item) &&
      !isAnotherTarget(item),
  );
  if (outside.length === 0) return isComplete(all) ? undefined : 'What else it serves could not be listed.';
  const deleting = outside.some(isMarked) ? ' It would finish deleting those that are marked.' : '';
  return `It also serves ${listOf(
    outside.map((item) => label(item)),
    8,
  )}.${deleting}`;
}

/** We never grant rights. A Terminating namespace takes no RoleBinding, so there the grant is cluster-wide and held to names. */
function grant(context: Context, { namespace, serviceAccount }: Workload, { first, items }: Case): Advice[] {
  const role = `finish-${first.type.plural}`;
  const resource = `--resource=${typeName(first.type)}`;
  const names = items.length <= 20 ? items.map(({ metadata }) => `--resource-name=${metadata.name}`) : [];
  const bind = (name: string): string =>
    kubectl(
      context,
      'create',
      'clusterrolebinding',
      name,
      `--clusterrole=${name}`,
      `--serviceaccount=${namespace}:${serviceAccount}`,
    );
  const make = (name: string, ...rule: string[]): string =>
    `${kubectl(context, 'create', 'clusterrole', name, ...rule)} && ${bind(name)}`;
  return [
    {
      text: 'Let it update these objects, and delete the grant once it has finished',
      command: make(role, '--verb=get,update,patch', resource, ...names),
    },
    { text: 'If it has lost the right to list them too', command: make(`${role}-list`, '--verb=list,watch', resource) },
  ];
}
