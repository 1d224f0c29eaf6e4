import { isBuiltIn, lookUp } from '../../controllers/catalogue.ts';
import type { Entry } from '../../controllers/catalogue/entry.ts';
import { domainOf, managersOf, provisionerOf } from '../../controllers/names.ts';
import { judge, type Judgement } from '../../controllers/verdict.ts';
import type { Cause } from '../../model/cause.ts';
import { specFinalizersOf } from '../../model/change.ts';
import { targetKey, type Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, isMarked, markedAt } from '../../model/objects.ts';
import { addressOf, label, referenceTo, typeName, type Item } from '../../model/resource.ts';
import type { Proposal, Risk, Wait, Write } from '../../model/step.ts';
import { capital, duration, listOf } from '../../model/words.ts';
import { stoppedController } from './controller-stopped.ts';
import { workingController } from './controller-working.ts';
import { isComplete } from './inventory.ts';
import { namespacesBelow } from './owners.ts';
import { contentOf, isTarget, type Held, type Rule, type Scene } from './scene.ts';
import { removal } from './steps.ts';

/** One finalizer, on objects that one verdict covers, with the parts that every verdict's cause shares. */
export interface Case extends Judgement {
  readonly finalizer: string;
  readonly first: Item;
  readonly items: readonly Item[];
  readonly entry?: Entry;
  readonly base: Pick<Cause, 'identity' | 'subject' | 'evidence' | 'affected' | 'advice' | 'verdict' | 'finalizers'>;
  readonly remove: (risk: Risk, warning?: string) => Write[];
  readonly wait: Wait;
}

/** A finalizer that waits for a controller's clean-up: look for that controller. */
export const controller: Rule = (look, context, scene) => {
  const pairs = scene.held.flatMap((held) =>
    awaitedBy(scene, held).map((finalizer) => ({
      item: held.item,
      finalizer,
      managers: managersOf(held.item, finalizer),
    })),
  );
  const groups = Map.groupBy(pairs, ({ item, finalizer, managers }) =>
    [finalizer, typeName(item.type), item.metadata.namespace, provisionerOf(item), ...managers].join(' '),
  );
  const causes = look.each([...groups.values()], (group) => {
    const [question] = group;
    if (!question) return [];
    const entry = lookUp(question.finalizer, question.item.type.kind);
    const items = group.map(({ item }) => item);
    const judgement = judge(look, { ...question, entry }, items);
    const found = caseOf(context, scene, {
      ...judgement,
      finalizer: question.finalizer,
      first: question.item,
      items,
      entry,
    });
    const live = namespacesBelow(look, items)?.filter(
      (each) => !isMarked(each) && !scene.held.some(({ item }) => item.metadata.uid === each.metadata.uid),
    );
    return causeOf(look, context, scene, found).map((cause) => (live?.length ? takingAlong(cause, live) : cause));
  });
  return causes.flat();
};

/** Once a tenant or a profile is released, the garbage collector deletes its namespaces: harm beyond the target. */
function takingAlong(cause: Cause, namespaces: readonly Item[]): Cause {
  const warning = `Once it goes, Kubernetes deletes ${listOf(
    namespaces.map((each) => label(each)),
    10,
  )}, which it owns, with everything in there.`;
  const isRemoval = (each: Proposal): each is Write => each.kind === 'write';
  const forced = (remedy: readonly Proposal[]): Proposal[] =>
    remedy.map((each) =>
      isRemoval(each) ? { ...each, risk: 'forced', consequence: `${warning} ${each.consequence ?? ''}` } : each,
    );
  const { override, remedy } = cause;
  const warned = { ...cause, evidence: [...cause.evidence, warning] };
  if (!remedy.some(isRemoval))
    return { ...warned, override: override && { ...override, remedy: forced(override.remedy) } };
  const keep = { text: 'To keep such a namespace, first take the entry out of its metadata.ownerReferences.' };
  return {
    ...warned,
    advice: [...cause.advice, keep],
    stance: 'stop',
    remedy: [],
    override: { offer: 'To let that happen', remedy: forced(remedy) },
  };
}

function awaitedBy(scene: Scene, { item, fate, waitsFor }: Held): string[] {
  if (fate === 'live') return [];
  let finalizers = finalizersOf(item);
  if (scene.of === 'namespace' && scene.namespace && isTarget(scene, item)) {
    const inSpec = specFinalizersOf(scene.namespace);
    // Without `kubernetes`, these are all that keeps the namespace, and with it the way to its content.
    if (!inSpec.includes('kubernetes') && (contentOf(scene).length > 0 || !isComplete({ ...scene, items: [] })))
      return [];
    finalizers = [...finalizers, ...inSpec];
  }
  const isGuarding = (finalizer: string): boolean => {
    const blockers = waitsFor.get(finalizer);
    return blockers !== undefined && (blockers.items.length > 0 || !isComplete(blockers));
  };
  return [...new Set(finalizers)].filter(
    (finalizer) => !isBuiltIn(finalizer, item.type.kind) && !isGuarding(finalizer),
  );
}

function caseOf(context: Context, scene: Scene, facts: Omit<Case, 'base' | 'remove' | 'wait'>): Case {
  const { finalizer, first, items, entry, controller, verdict, evidence } = facts;
  const workload = controller?.workload.item;
  const leaves =
    entry?.leaves ??
    'Its clean-up never runs: whatever its controller made for it stays behind, but for the objects that it owns.';
  return {
    ...facts,
    base: {
      identity: workload?.metadata.uid ?? entry?.owner.name ?? domainOf(finalizer) ?? finalizer,
      subject: referenceTo(workload ?? first),
      evidence,
      affected: items,
      advice: entry && verdict !== 'gone' ? [{ text: entry.wayOut }] : [],
      verdict,
      finalizers: [finalizer],
    },
    remove: (risk, warning) =>
      items.map((item) => removal(context, scene, item, finalizer, risk, warning ? `${warning} ${leaves}` : leaves)),
    wait: {
      kind: 'wait',
      stage: 'cleanup',
      objects: items.map(addressOf),
      until: { state: 'released', finalizers: [finalizer] },
      action: `Wait for ${workload ? label(workload) : 'its controller'} to clean up {}`,
    },
  };
}

function causeOf(look: Look, context: Context, scene: Scene, found: Case): Cause[] {
  const { base, entry, finalizer, remove } = found;
  const owner = entry?.owner.name ?? `the controller of ${domainOf(finalizer) ?? finalizer}`;
  switch (found.verdict) {
    case 'gone': {
      const summary = entry
        ? `${capital(owner)} is gone, so nothing will ever remove its finalizers.`
        : `No controller was found for ${domainOf(finalizer) ?? finalizer}, so nothing will ever remove its finalizers.`;
      const idle =
        context.options.cleanup === 'run'
          ? ['--cleanup run has no controller to start, so this clean-up does not run.']
          : [];
      const gone = { ...base, code: 'controller-gone', summary, evidence: [...base.evidence, ...idle] } as const;
      if (!entry?.forced) return [{ ...gone, stance: 'fix', remedy: remove('lossy'), lesson: lessonOf(found) }];
      const override = {
        offer: `Removing ${finalizer} does harm of its own. ${entry.leaves} To do it all the same`,
        remedy: remove('forced'),
      };
      return [
        {
          ...gone,
          identity: `${base.identity} ${finalizer}`,
          advice: [{ text: entry.wayOut }],
          stance: 'stop',
          remedy: [],
          override,
        },
      ];
    }
    case 'unknown':
      return [
        {
          ...base,
          code: 'controller-unknown',
          summary: `${capital(owner)} may be running out of sight, so its finalizers are left to it.`,
          ...benefitOfDoubt(look, context, scene, found),
          override: { offer: 'If you know that it is gone', remedy: remove('forced', 'Its controller may be alive.') },
        },
      ];
    case 'working':
      return [workingController(look, context, found)];
    case 'stopped':
      return stoppedController(look, context, scene, found);
  }
}

/** Until --stuck-after is over, time can still settle it: the controller may finish, or its last Lease may lapse. */
function benefitOfDoubt(
  look: Look,
  { options, progress }: Context,
  scene: Scene,
  found: Case,
): Pick<Cause, 'stance' | 'remedy'> {
  const { stuckAfter, finalize } = options;
  // One that works through its objects in turn starts the time afresh with each.
  const movedAt = progress[targetKey(scene.target)]?.movedAt ?? 0;
  const isYoung = found.items.some((item) => look.now < Math.max(markedAt(item) ?? look.now, movedAt) + stuckAfter);
  if (!isYoung || finalize || scene.of === 'orphans') return { stance: 'stop', remedy: [] };
  const action = `Give its controller time to clean up {} (--stuck-after ${duration(stuckAfter)})`;
  return { stance: 'wait', remedy: [{ ...found.wait, action }] };
}

function lessonOf({ entry, first, finalizer }: Case): string | undefined {
  if (entry) return entry.owner.workloads.length > 0 && !first.type.group ? undefined : `Next time: ${entry.wayOut}`;
  return `Next time, delete what carries ${finalizer} while its controller still runs.`;
}
