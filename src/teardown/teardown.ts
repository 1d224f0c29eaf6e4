import { gather, type Cause, type Findings, type Trace } from '../model/cause.ts';
import type { Context, ManifestSelection } from '../model/context.ts';
import type { Look } from '../model/look.ts';
import { isMarked, stuckAt } from '../model/objects.ts';
import { addressOf, referenceTo, typeName, type Address, type Item } from '../model/resource.ts';
import type { Proposal, Wait, Write } from '../model/step.ts';
import { count, uniqueBy } from '../model/words.ts';
import { isAllowed } from '../plan/gate.ts';
import { checkedAlone, withWholeObjects } from '../rules/deletion/admission.ts';
import { setScene } from '../rules/deletion/scene.ts';
import { untilGone } from '../rules/deletion/steps.ts';
import { namedNamespace } from '../rules/deletion/targets.ts';
import { trace } from '../rules/deletion/trace.ts';
import { keepVolumes, volumeNotices } from '../rules/deletion/volumes.ts';
import { isHeld } from './controllers.ts';
import { dependentNotices } from './dependents.ts';
import { isKind, isWorkload } from './family.ts';
import {
  absentNotices,
  keptNotices,
  overruledNotices,
  plainDeleteNotices,
  recreatedCauses,
  remainingNotices,
  tooLateNotices,
  trackedNotices,
  withMissingWorkloads,
} from './notices.ts';
import { scopeOf, type Memory, type Scope } from './scope.ts';
import { wavesOf, type Wave } from './waves.ts';

/** Stands for the set in reports. No request is ever sent to it. */
const MANIFESTS = {
  group: 'kubectl-unstick',
  version: 'v1',
  plural: 'manifests',
  kind: 'Manifests',
  namespaced: false,
};

/** How long to look on after the last wave, for a manager that puts things back. */
const SETTLE = 2000;
const SETTLE_IF_TRACKED = 10_000;

/** Plans the first wave that is not gone through the deletion rules, and the waves after it as plain deletes. */
export function teardown(
  look: Look,
  given: Context,
  selection: ManifestSelection,
  memory: Memory,
): Findings & { scope: Scope } {
  const context = { ...given, words: [...selection.words, ...(selection.includeForeign ? ['--include-foreign'] : [])] };
  const target: Address = { type: MANIFESTS, name: selection.title };
  const scope = look.once('scope', () => scopeOf(look, selection, memory, context.options.keepVolumes));
  const whole = look.once('whole set', () => setScene(look, target, [], [...scope.doomed, ...scope.owned], 'doomed'));
  const isFirst = memory.pins.size === 0;
  const [waves, tracked, volumes, plain, recreated, dependents] = look.all(
    () => look.once('waves', () => wavesOf(look, scope.doomed, scope.owned, scope.volumes)),
    () => trackedNotices(look, scope),
    () => volumeNotices(look, context, whole),
    () => (context.mode === 'diff' ? plainDeleteNotices(look, scope) : []),
    () => recreatedCauses(look, scope),
    () =>
      isFirst
        ? look
            .all(
              () => tooLateNotices(look, scope),
              () => dependentNotices(look, scope),
            )
            .flat()
        : [],
  );
  const notices = [
    ...keptNotices(context, scope),
    ...(isFirst
      ? [
          ...overruledNotices(scope),
          ...dependents,
          ...tracked,
          ...volumes,
          ...plain,
          ...absentNotices(look, context, scope),
        ]
      : []),
  ];
  const [current, ...later] = waves;
  // The last wave can go with an earlier one, so that the plan's own last step is never reached.
  const isSettling = look.now < (memory.busyAt ?? -Infinity) + SETTLE;
  if (!current && recreated.length === 0 && !isSettling)
    return { traces: [], notices: isFirst ? notices : [...notices, ...remainingNotices(scope)], scope };

  const settle = watchFor([target], tracked.length > 0 ? SETTLE_IF_TRACKED : SETTLE);
  const caveat = tracked.length > 0 ? ' What is tracked can still come back later: run this again to see.' : '';
  const base: Trace = {
    target,
    headline: `Tearing down ${selection.title}.`,
    success: `The teardown of ${selection.title} is finished.${caveat}`,
    name: `the teardown of ${selection.title}`,
    causes: recreated,
    closing: [],
    later: [],
    blockers: [],
    remaining: 0,
    fingerprint: [scope.doomed.length, scope.doomed.filter(isMarked).length, scope.owned.length].join(),
  };
  if (!current) return { traces: [recreated.length > 0 ? base : { ...base, later: [settle] }], notices, scope };

  const items = [...current.members, ...current.followers];
  // A controller gets its time first, so that one out of our sight is not taken for missing.
  const isStuck = (item: Item): boolean =>
    isMarked(item) &&
    (isFirst ||
      memory.markedAtFirst.has(item.metadata.uid) ||
      look.now >= (stuckAt(item, context.options.stuckAfter) ?? 0));
  const [namespaces, stuck] = [true, false].map((wanted) =>
    items.filter((item) => isStuck(item) && isKind(item, 'Namespace') === wanted),
  );
  const scene = setScene(
    look,
    target,
    stuck ?? [],
    items.filter((item) => !isStuck(item)),
    'live',
  );
  const cause: Cause = {
    code: 'teardown',
    identity: selection.title,
    summary: `${count(scope.doomed.length, 'object is', 'objects are')} to go in ${count(waves.length, 'wave')}, each gone before the next starts.`,
    subject: referenceTo(target),
    evidence: [],
    affected: [...scope.doomed, ...current.followers],
    advice: [],
    stance: 'fix',
    remedy: deletes(scope, current),
  };
  const [own, held] = look.all(
    () => trace(look, context, scene, [cause, ...keepVolumes(look, context, whole)]),
    () => gather(look.each(namespaces ?? [], ({ metadata }) => namedNamespace(look, context, metadata.name))),
  );
  const causes = own.traces
    .flatMap((each) => each.causes)
    .filter(({ code }) => code !== 'deletion-in-progress' && code !== 'unexplained')
    .map((each) => withMissingWorkloads(each, scope));
  const isBlocked = [...causes, ...held.traces.flatMap((each) => each.causes)].some(({ stance }) => stance === 'stop');
  const found: Trace = {
    ...base,
    causes: [...causes.map((each) => (isBlocked && each.code === 'teardown' ? halted(each) : each)), ...recreated],
    closing: isBlocked ? [] : waitsFor(scope, current),
    later: isBlocked ? [] : [...laterWaves(look, context, scope, later), settle],
    blockers: stuck?.length
      ? own.traces
          .flatMap(({ blockers }) => blockers)
          .filter(({ item, holdsUp }) => holdsUp !== undefined || isMarked(item))
      : [],
    fingerprint: scene.fingerprint,
  };
  return { traces: [found, ...held.traces], notices, scope };
}

const halted = (cause: Cause): Cause => ({
  ...cause,
  stance: 'stop',
  identity: `${cause.identity} halted`,
  summary: 'The teardown stops at this wave, so that nothing it waits for is removed.',
});

function deletes({ generations, adopted, hastened }: Scope, { title, members }: Wave): Write[] {
  const note = (item: Item): string | undefined =>
    generations.has(item)
      ? "An earlier generation of one of the set's own, which nothing else uses."
      : adopted.has(item)
        ? 'Not in the set: deleted because of --include-foreign.'
        : hastened.has(item)
          ? 'Owned by the set, and deleted now, while its controller can still clean up.'
          : undefined;
  const writes = members
    .filter((item) => !isMarked(item))
    .map((item): Write => ({
      kind: 'write',
      stage: 'remove',
      risk: 'lossy',
      address: addressOf(item),
      // A workload counts as gone once its pods are. One with a finalizer may be the controller that must release it.
      change:
        isWorkload(item) && !isKind(item, 'Pod') && !isHeld(item)
          ? { op: 'delete', foreground: true }
          : { op: 'delete' },
      action: `Delete {} (${title})`,
      consequence: note(item),
      seen: { metadata: item.metadata },
    }));
  return [...Map.groupBy(writes, ({ consequence }) => consequence).values()].flat();
}

const watchFor = (objects: readonly Address[], after: number): Wait => ({
  kind: 'wait',
  stage: 'finalized',
  objects,
  until: { state: 'settled', after },
  action: 'Watch for objects that come back',
});

/** An operator may make again what it owns. That must show while it can still be kept. */
function waitsFor({ hastened }: Scope, { members, followers }: Wave): Wait[] {
  const early = members.filter((item) => hastened.has(item)).map(addressOf);
  return [untilGone('gone', [...members, ...followers]), ...(early.length > 0 ? [watchFor(early, SETTLE)] : [])];
}

/** Each is diagnosed in its turn. For now a diff tries every delete, and a fix one of each type, for the rights. */
function laterWaves(look: Look, context: Context, scope: Scope, waves: readonly Wave[]): (Write | Wait)[] {
  const all = waves.map((wave) => ({ wave, writes: deletes(scope, wave) }));
  const uncovered = all.findIndex(({ writes }) => !writes.every((write) => isAllowed(context, write)));
  return look
    .each(all.slice(0, uncovered < 0 ? undefined : uncovered), ({ wave, writes }) => {
      const tried = new Set(
        context.mode === 'diff' ? writes : uniqueBy(writes, ({ address }) => typeName(address.type)),
      );
      const checked: Proposal[] = look
        .each(writes, (write) =>
          tried.has(write) ? checkedAlone(look, context, withWholeObjects(look, context, [write])) : [write],
        )
        .flat();
      return [...checked.filter((each) => each.kind === 'write'), ...waitsFor(scope, wave)];
    })
    .flat();
}
