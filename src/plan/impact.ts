import { controllerFinalizers, destroysOf } from '../catalogue/catalogue.ts';
import { entryWith } from '../catalogue/user-entries.ts';
import { allServedBy } from '../controllers/served.ts';
import { allWorkloads } from '../controllers/workloads.ts';
import type { Context } from '../findings/context.ts';
import type { TargetResult } from '../findings/diagnosis.ts';
import { cascadeIn, type Cascade } from '../impact/cascade.ts';
import { describeVolume, volumesDestroyedBy } from '../impact/volumes.ts';
import { isKind, uidsOf, VOLUMES } from '../k8s/builtin-types.ts';
import { finalizersOf, isTerminating } from '../k8s/objects.ts';
import { itemOf, type Address, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Impact } from '../steps/impact.ts';
import { endsInDeletion, flatten, type Action, type Wait, type Write } from '../steps/step.ts';

const NO_IMPACT: Impact = { deletes: [], volumes: [], cleanups: [], withoutController: [], unseen: [] };

/** The deletions to account for. */
interface Deletions {
  /** The objects that are deleted directly. */
  readonly roots: readonly Item[];
  /** Those of them whose finalizers run because of it. */
  readonly started?: readonly Item[];
  /** What is deleted before, and is not counted again. */
  readonly cascade: Cascade;
  /** Everything that is deleted in the end. */
  readonly whole?: Cascade;
  /** The UIDs of the objects that have a step of their own. */
  readonly planned?: ReadonlySet<string>;
}

/** The one account of what follows from a deletion. Every step and every warning about it is made from this. */
export function impactOf(read: Reader, context: Context, deletions: Deletions): Impact {
  const { started = [], cascade, whole = cascade, planned } = deletions;
  const roots = deletions.roots.filter((item) => !cascade.has(item));
  const reached = cascade.after(roots);
  const deletes = reached.value.filter(({ metadata }) => !planned?.has(metadata.uid));
  const items = [...roots, ...reached.value];
  const others = read.track(() =>
    read.all(
      () => (context.options.keepVolumes ? [] : volumesDestroyedBy(read, { items, namespaces: [] })),
      () => withoutController(read, items, whole),
    ),
  );
  const [volumes, stopped] = others.value;
  const cleanups = [...started, ...deletes].flatMap((item) =>
    controllerFinalizers(item).flatMap((finalizer) => {
      const destroys = destroysOf(entryWith(read.userEntries, finalizer, item.type));
      return destroys ? [{ item, finalizer, destroys }] : [];
    }),
  );
  if ([deletes, volumes, cleanups, stopped, reached.unseen].every(({ length }) => length === 0)) return NO_IMPACT;
  return {
    deletes,
    volumes: volumes.map((volume) => ({ item: itemOf(VOLUMES, volume), description: describeVolume(volume) })),
    cleanups,
    withoutController: stopped,
    unseen: reached.unseen,
  };
}

function withoutController(read: Reader, deleted: readonly Item[], whole: Cascade): Impact['withoutController'] {
  const uids = uidsOf(deleted.filter((item) => isKind(item, 'Deployment', 'StatefulSet', 'DaemonSet')));
  if (uids.size === 0) return [];
  const byUid = read.once(
    'workloads by uid',
    () => new Map(allWorkloads(read).workloads.map((workload) => [workload.item.metadata.uid, workload])),
  );
  return read.flatMap([...uids], (uid) => {
    const workload = byUid.get(uid);
    const items = workload ? allServedBy(read, workload, (item) => !whole.has(item)) : [];
    return workload && items.length > 0 ? [{ controller: workload.item, items }] : [];
  });
}

/** Our deletes name a propagation policy, and the server then drops the finalizer `orphan`. */
function afterDelete(item: Item): Item {
  const finalizers = finalizersOf(item).filter((each) => each !== 'orphan');
  return { ...item, metadata: { ...item.metadata, finalizers } };
}

/** Gives each step of a plan its impact. An object is counted at the first step after which it is deleted. */
export function withImpact(
  read: Reader,
  context: Context,
  results: readonly TargetResult[],
  plan: readonly Action[],
): Action[] {
  const known = new Map(
    results
      .flatMap(({ findings, blockers = [] }) => [
        ...findings.flatMap(({ affected }) => affected),
        ...blockers.map(({ item }) => item),
      ])
      .map((item) => [item.metadata.uid, item]),
  );
  const itemsAt = (addresses: readonly Address[]): Item[] => addresses.flatMap(({ uid = '' }) => known.get(uid) ?? []);
  const rootsOf = (step: Write | Wait): Item[] => {
    if (step.kind === 'wait') return itemsAt(step.objects).filter(isTerminating);
    if (!step.seen) return itemsAt([step.address]);
    const item = itemOf(step.address.type, step.seen);
    return [step.change.op === 'delete' ? afterDelete(item) : item];
  };
  const steps = flatten(plan).filter(endsInDeletion);
  const roots = steps.flatMap(rootsOf);
  const inPlan = { ...context, isTeardown: results.some(({ isTeardown }) => isTeardown) };
  // This also asks for all reads at once.
  const whole = cascadeIn(read, inPlan);
  impactOf(read, context, { roots, cascade: whole });

  const [cascade, planned] = [cascadeIn(read, inPlan), uidsOf(roots)];
  const impacts = new Map(
    steps.map((step) => {
      const own = rootsOf(step);
      const started =
        step.kind === 'write' && step.change.op === 'delete' ? own.filter((item) => !isTerminating(item)) : [];
      return [step, impactOf(read, context, { roots: own, started, cascade, whole, planned })] as const;
    }),
  );
  const withOwn = <T extends Write | Wait>(step: T): T =>
    impacts.has(step) ? { ...step, impact: impacts.get(step) } : step;
  const annotate = (actions: readonly Action[]): Action[] =>
    actions.map((action) =>
      action.kind === 'temporary'
        ? { ...action, apply: withOwn(action.apply), inner: annotate(action.inner) }
        : withOwn(action),
    );
  return annotate(plan);
}
