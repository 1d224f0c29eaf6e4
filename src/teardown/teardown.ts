import { checkedAlone } from '../admission/check-steps.ts';
import { keepVolumes, volumeNotices } from '../analyzers/deletion/volumes.ts';
import { engine } from '../analyzers/index.ts';
import { needsCleanup } from '../catalogue/catalogue.ts';
import { withChains } from '../engine/link.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context, ManifestSelection } from '../findings/context.ts';
import { gather, type Diagnosis, type TargetResult } from '../findings/diagnosis.ts';
import { causeKey, type CheckedFinding, type Finding } from '../findings/finding.ts';
import { observed, runRule } from '../findings/rule.ts';
import { fromObjects } from '../graph/graph.ts';
import { untilGone } from '../graph/steps.ts';
import { isKind, isWorkload } from '../k8s/builtin-types.ts';
import { isTerminating, stuckAt } from '../k8s/objects.ts';
import { addressOf, referenceTo, type Address, type Item } from '../k8s/resource.ts';
import { isAllowed } from '../plan/gate.ts';
import { Reader } from '../snapshot/reader.ts';
import type { Wait, Write } from '../steps/step.ts';
import { namedNamespace } from '../targets/named.ts';
import { count } from '../text/words.ts';
import { dependentNotices } from './dependents.ts';
import {
  absentNotices,
  keptNotices,
  overruledNotices,
  plainDeleteNotices,
  recreatedFindings,
  remainingNotices,
  tooLateNotices,
  trackedNotices,
  withMissingWorkloads,
} from './notices.ts';
import { scopeOf, type Memory, type Scope } from './scope.ts';
import { wavesOf, type Wave } from './waves.ts';

/** The type that represents the manifests in reports. No request uses it. */
const MANIFESTS = {
  group: 'kubectl-unstick',
  version: 'v1',
  plural: 'manifests',
  kind: 'Manifests',
  namespaced: false,
};

/** Runs the deletion rules on the first wave that still exists. The later waves are planned as plain deletes. */
export function teardown(
  read: Reader,
  given: Context,
  selection: ManifestSelection,
  memory: Memory,
): Diagnosis & { scope: Scope } {
  const words = [...selection.words, ...(selection.includeForeign ? ['--include-foreign'] : [])];
  const context = { ...given, words, isTeardown: true };
  const target: Address = { type: MANIFESTS, name: selection.title };
  const scope = read.once('scope', () => scopeOf(read, selection, memory, context.options.keepVolumes));
  const whole = read.once('whole set', () =>
    engine.graphOf(read, context, {
      ...fromObjects(target, []),
      others: [...scope.toDelete, ...scope.owned].map((item) => ({ item, deletionState: 'pending' })),
    }),
  );
  const isFirst = memory.pins.size === 0;
  const [waves, tracked, volumes, plain, recreated, dependents] = read.all(
    () => read.once('waves', () => wavesOf(read, scope.toDelete, scope.owned, scope.volumes)),
    () => trackedNotices(read, scope),
    () => volumeNotices(read, context, whole),
    () => (context.mode === 'diff' ? plainDeleteNotices(read, scope) : []),
    () => withChains(whole, recreatedFindings(read, scope).map(observed), () => undefined),
    () =>
      isFirst
        ? read
            .all(
              () => tooLateNotices(read, scope),
              () => read.explain((detail) => dependentNotices(read, detail, scope)),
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
          ...absentNotices(read, context, scope),
        ]
      : []),
  ];
  const [current, ...later] = waves;
  // The last wave can be deleted together with an earlier one. Re-created objects must still be watched for.
  const isSettling = read.now < (memory.busyAt ?? -Infinity) + context.timings.watchAfterTeardown;
  if (!current && recreated.length === 0 && !isSettling)
    return { results: [], notices: isFirst ? notices : [...notices, ...remainingNotices(scope)], scope };

  const settle = watchFor([target], context.timings[tracked.length > 0 ? 'watchIfTracked' : 'watchAfterTeardown']);
  const caveat =
    tracked.length > 0 ? ' Their manager can still re-create objects later. Run this command again to check.' : '';
  const base: TargetResult = {
    target,
    headline: `Tearing down ${selection.title}.`,
    success: `The teardown of ${selection.title} is finished.${caveat}`,
    name: `the teardown of ${selection.title}`,
    isTeardown: true,
    findings: recreated,
    finalSteps: [],
    later: [],
    fingerprint: [scope.toDelete.length, scope.toDelete.filter(isTerminating).length, scope.owned.length].join(),
  };
  if (!current) return { results: [recreated.length > 0 ? base : { ...base, later: [settle] }], notices, scope };

  const items = [...current.members, ...current.followers];
  // Wait for --stuck-after first. Otherwise a controller outside the cluster could be reported as gone.
  const isStuck = (item: Item): boolean =>
    isTerminating(item) &&
    (isFirst ||
      memory.terminatingAtFirst.has(item.metadata.uid) ||
      read.now >= (stuckAt(item, context.options.stuckAfter) ?? 0));
  const [namespaces, stuck] = [true, false].map((wanted) =>
    items.filter((item) => isStuck(item) && isKind(item, 'Namespace') === wanted),
  );
  const others = items.filter((item) => !isStuck(item)).map((item) => ({ item, deletionState: 'live' }) as const);
  const graph = engine.graphOf(read, context, { ...fromObjects(target, stuck ?? []), others });
  const finding: Finding = {
    code: 'teardown',
    groupKey: selection.title,
    summary: `${count(scope.toDelete.length, 'object')} will be deleted in ${count(waves.length, 'wave')}. A wave starts when the objects of the previous wave are gone.`,
    subject: referenceTo(target),
    affected: [...scope.toDelete, ...current.followers],
    state: 'fixable',
    steps: deletes(scope, current),
  };
  const [own, held] = read.all(
    () =>
      engine.analyze(read, context, graph, [
        ...runRule(read, () => [finding]),
        ...runRule(read, () => keepVolumes(read, context, whole)),
      ]),
    () => gather(read.each(namespaces ?? [], ({ metadata }) => namedNamespace(read, context, metadata.name))),
  );
  const findings = own.results
    .flatMap((each) => each.findings)
    .filter((each) => !traitsOf(each).isFallback)
    .map((each) => withMissingWorkloads(each, scope));
  const isBlocked = [...findings, ...held.results.flatMap((each) => each.findings)].some(
    ({ state }) => state === 'blocked',
  );
  const found: TargetResult = {
    ...base,
    findings: [
      ...findings.map((each) => (isBlocked && causeKey(each) === causeKey(finding) ? halted(each) : each)),
      ...recreated,
    ],
    deeper: own.results.flatMap(({ deeper = [] }) => deeper),
    finalSteps: isBlocked ? [] : waitsFor(context, scope, current),
    later: isBlocked ? [] : [...laterWaves(read, context, scope, later), settle],
    blockers: stuck?.length
      ? own.results
          .flatMap(({ blockers = [] }) => blockers)
          .filter(({ item, holdsUp }) => holdsUp !== undefined || isTerminating(item))
      : [],
    fingerprint: graph.fingerprint,
  };
  return { results: [found, ...held.results], notices, scope };
}

const halted = (finding: CheckedFinding): CheckedFinding => ({
  ...finding,
  state: 'blocked',
  groupKey: `${finding.groupKey} halted`,
  summary: 'The teardown stops at this wave, because its objects may still need those of the later waves.',
});

function deletes({ generations, includedForeign, deletedEarly }: Scope, { title, members }: Wave): Write[] {
  const note = (item: Item): string | undefined =>
    generations.has(item)
      ? `An old ${item.type.kind} that kustomize generated. Nothing uses it.`
      : includedForeign.has(item)
        ? 'It is not in the manifests, and is deleted because of --include-foreign.'
        : deletedEarly.has(item)
          ? 'Its owner is in the manifests. It is deleted now, while its controller can still run the cleanup.'
          : undefined;
  const writes = members
    .filter((item) => !isTerminating(item))
    .map((item): Write => ({
      kind: 'write',
      stage: 'remove',
      risk: 'lossy',
      address: addressOf(item),
      // Foreground deletion waits for a workload's pods. It is not used if the workload has a finalizer, which its own
      // pods may have to remove.
      change:
        isWorkload(item) && !isKind(item, 'Pod') && !needsCleanup(item)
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
  action: 'Watch for re-created objects',
});

/** An operator may re-create the objects that it owns. Detect that before the operator is deleted. */
function waitsFor({ timings }: Context, { deletedEarly }: Scope, { members, followers }: Wave): Wait[] {
  const early = members.filter((item) => deletedEarly.has(item)).map(addressOf);
  return [
    untilGone('gone', [...members, ...followers]),
    ...(early.length > 0 ? [watchFor(early, timings.watchAfterTeardown)] : []),
  ];
}

/** A later wave is diagnosed when it starts. Until then, dry runs only check that its deletes are allowed. */
function laterWaves(read: Reader, context: Context, scope: Scope, waves: readonly Wave[]): (Write | Wait)[] {
  const all = waves.map((wave) => ({ wave, writes: deletes(scope, wave) }));
  const uncovered = all.findIndex(({ writes }) => !writes.every((write) => isAllowed(context, write)));
  return read.flatMap(all.slice(0, uncovered < 0 ? undefined : uncovered), ({ wave, writes }) => [
    ...checkedAlone(read, context, writes, true).filter((each) => each.kind === 'write'),
    ...waitsFor(context, scope, wave),
  ]);
}
