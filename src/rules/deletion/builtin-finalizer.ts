import { lookUp } from '../../controllers/catalogue.ts';
import { JOBS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { conditionOf, finalizersOf, isMarked, stuckAt } from '../../model/objects.ts';
import { label, referenceTo, type Item } from '../../model/resource.ts';
import { listOf } from '../../model/words.ts';
import { CRD_CLEANUP, dependentsOf } from './blockers.ts';
import { complaintsAbout } from './controller-reports.ts';
import { isComplete } from './inventory.ts';
import { quietFor, type Held, type Rule, type Scene } from './scene.ts';
import { removal } from './steps.ts';

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';

/** Kubernetes takes a moment to notice that a blocker has gone. */
const SETTLE = 15_000;

/** A finalizer of Kubernetes' own that stays although nothing that we can see holds it. */
export const builtinFinalizer: Rule = (look, context, scene) => {
  // In a namespace that does not exist, Kubernetes cannot write either.
  if ((quietFor(look, context, scene) ?? Infinity) < SETTLE || (scene.of === 'orphans' && !scene.namespace)) return [];
  const overdue = scene.held.filter(
    ({ item }) => look.now >= (stuckAt(item, Math.max(context.options.stuckAfter, SETTLE / 3)) ?? Infinity),
  );
  const pairs = overdue.flatMap((held) => finalizersOf(held.item).map((finalizer) => ({ held, finalizer })));
  return look.each(pairs, ({ held, finalizer }) => explain(look, context, scene, held, finalizer)).flat();
};

function explain(look: Look, context: Context, scene: Scene, { item, waitsFor }: Held, finalizer: string): Cause[] {
  const entry = lookUp(finalizer, item.type.kind);
  const blockers = waitsFor.get(finalizer);
  if (!entry?.owner.builtIn || (blockers && (blockers.items.length > 0 || !isComplete(blockers)))) return [];
  if (finalizer === JOB_TRACKING) return [jobTracking(look, context, scene, item)];

  const dependents = finalizer === 'orphan' ? dependentsOf(look, item, false) : undefined;
  const owned = dependents?.items.map((each) => label(each)) ?? [];
  const cause: Cause = {
    code: 'builtin-finalizer',
    identity: finalizer,
    summary: `${entry.owner.name} has not removed ${finalizer}.`,
    subject: referenceTo(item),
    evidence: [
      ...(blockers ? [`Nothing that it guards is left for ${label(item)}.`] : []),
      ...(owned.length > 0 ? [`The garbage collector has yet to take its reference off ${listOf(owned)}.`] : []),
      ...complaintsAbout(look, [item]).failing,
    ],
    affected: [item],
    advice: [
      {
        text: blockers
          ? `Read the log of ${entry.owner.name}. A broken conversion webhook or API anywhere can stall it.`
          : entry.wayOut,
      },
    ],
    finalizers: [finalizer],
    stance: 'stop',
    remedy: [],
  };
  // Stripping these strands instances in etcd, or deletes what was meant to be kept. No flag does that.
  if (finalizer === CRD_CLEANUP) return [];
  if (dependents && (owned.length > 0 || !isComplete(dependents))) return [cause];
  return [
    {
      ...cause,
      override: {
        offer: `${entry.leaves} To remove it all the same`,
        remedy: [removal(context, scene, item, finalizer, 'forced', entry.leaves)],
      },
    },
  ];
}

function jobTracking(look: Look, context: Context, scene: Scene, pod: Item): Cause {
  const owner = pod.metadata.ownerReferences?.find(({ kind }) => kind === 'Job');
  const fact = owner && look.get({ type: JOBS, namespace: pod.metadata.namespace, name: owner.name });
  const job = fact?.ok && fact.value?.metadata.uid === owner?.uid ? fact.value : undefined;
  const over =
    job !== undefined &&
    (isMarked(job) || ['Complete', 'Failed'].some((type) => conditionOf(job, type)?.status === 'True'));
  const counts = fact?.ok === false || (job !== undefined && !over);
  const base = {
    code: 'job-tracking',
    identity: `${owner?.uid ?? ''} ${String(counts)}`,
    summary: 'The Job controller has not released pods that it tracks.',
    subject: referenceTo(pod),
    evidence: [
      counts
        ? `job/${owner?.name ?? ''} may still need to count them.`
        : `Their Job is ${job ? 'over' : 'gone'}, so nothing counts them any more.`,
    ],
    affected: [pod],
    advice: [],
    finalizers: [JOB_TRACKING],
  } as const;
  if (!counts)
    return {
      ...base,
      stance: 'fix',
      remedy: [removal(context, scene, pod, JOB_TRACKING, 'lossy', 'The pod and its logs go.')],
    };
  const remedy = [
    removal(
      context,
      scene,
      pod,
      JOB_TRACKING,
      'forced',
      'The Job loses count of this pod, and may run its work again.',
    ),
  ];
  return {
    ...base,
    stance: 'stop',
    remedy: [],
    override: { offer: "To remove it and spoil the Job's counts", remedy },
  };
}
