import { keepVolumes, volumeNotices } from '../analyzers/deletion/volumes.ts';
import { engine } from '../analyzers/index.ts';
import { withChains } from '../engine/link.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context, TeardownSelection } from '../findings/context.ts';
import { gather, type Diagnosis, type TargetResult } from '../findings/diagnosis.ts';
import { causeKey, type CheckedFinding, type Finding } from '../findings/finding.ts';
import { observed, runRule } from '../findings/rule.ts';
import { fromObjects } from '../graph/graph.ts';
import { isKind } from '../k8s/builtin-types.ts';
import { isTerminating, stuckAt } from '../k8s/objects.ts';
import { addressOf, referenceTo, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { homeOf } from '../steps/step.ts';
import { namedNamespace } from '../targets/named.ts';
import { count } from '../text/words.ts';
import { dependentNotices } from './dependents.ts';
import { elsewhereNotices } from './elsewhere.ts';
import type { Memory } from './memory.ts';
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
import { earlyDenials, keptTargets } from './refusals.ts';
import { scopeOf, type Scope } from './scope.ts';
import { deletes, laterWaves, waitsFor, watchFor } from './wave-steps.ts';
import { wavesOf } from './waves.ts';
import { whatIfNotices } from './what-if.ts';

/** The types that represent a teardown in reports. No request uses them. */
const MANIFESTS = {
  group: 'kubectl-unstick',
  version: 'v1',
  plural: 'manifests',
  kind: 'Manifests',
  namespaced: false,
};

const TEARDOWN = { ...MANIFESTS, plural: 'teardowns', kind: 'Teardown' };

/** The result of a teardown before anything has been found. */
export const teardownResult = (selection: TeardownSelection): TargetResult => ({
  target: { type: selection.of === 'manifests' && !selection.isRelease ? MANIFESTS : TEARDOWN, name: selection.title },
  headline: `Tearing down ${selection.title}.`,
  success: `The teardown of ${selection.title} is finished.`,
  name: `the teardown of ${selection.title}`,
  isTeardown: true,
  findings: [],
  finalSteps: [],
  later: [],
  fingerprint: '',
});

/** Runs the deletion rules on the first wave that still exists. The later waves are planned as plain deletes. */
export function teardown(
  read: Reader,
  given: Context,
  selection: TeardownSelection,
  memory: Memory,
): Diagnosis & { scope: Scope } {
  const words = [...selection.words, ...(selection.includeForeign ? ['--include-foreign'] : [])];
  const context = { ...given, words, isTeardown: true };
  const empty = teardownResult(selection);
  const { target } = empty;
  const scope = read.once('scope', () => scopeOf(read, context, selection, memory));
  const whole = read.once('whole set', () =>
    engine.graphOf(read, context, {
      ...fromObjects(target, []),
      others: [...scope.toDelete, ...scope.owned].map((item) => ({ item, deletionState: 'pending' })),
    }),
  );
  const isFirst = memory.pins.size === 0;
  const [waves, tracked, volumes, plain, recreated, denials, dependents] = read.all(
    () => read.once('waves', () => wavesOf(read, scope.toDelete, scope.owned, scope.volumes)),
    () => trackedNotices(read, scope),
    () => volumeNotices(read, context, whole),
    () =>
      context.mode !== 'diff'
        ? []
        : scope.targets
          ? whatIfNotices(read, context, scope)
          : plainDeleteNotices(read, scope),
    () => withChains(whole, recreatedFindings(read, scope).map(observed), () => undefined),
    () =>
      withChains(
        whole,
        earlyDenials(read, context, whole, scope, isFirst || scope.callers.size > 0).map(observed),
        () => undefined,
      ),
    () =>
      isFirst
        ? read
            .all(
              () => tooLateNotices(read, scope),
              () => read.explain((detail) => dependentNotices(read, detail, scope)),
              () => (scope.targets ? read.explain((detail) => elsewhereNotices(read, detail, scope)) : []),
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
  const stops = [
    ...recreated,
    ...denials,
    ...(current ? [] : withChains(whole, keptTargets(scope).map(observed), () => undefined)),
  ];
  if (!current && stops.length === 0 && !isSettling)
    return { results: [], notices: isFirst ? notices : [...notices, ...remainingNotices(scope)], scope };

  const settle = watchFor([target], context.timings[tracked.length > 0 ? 'watchIfTracked' : 'watchAfterTeardown']);
  const caveat =
    tracked.length > 0 ? ' Their manager can still re-create objects later. Run this command again to check.' : '';
  const base: TargetResult = {
    ...empty,
    success: `${empty.success ?? ''}${caveat}`,
    home: scope.targets && homeOf(scope.targets.map(addressOf)),
    findings: stops,
    fingerprint: [scope.toDelete.length, scope.toDelete.filter(isTerminating).length, scope.owned.length].join(),
  };
  if (denials.length > 0) return { results: [base], notices: [], scope };
  if (!current) return { results: [stops.length > 0 ? base : { ...base, later: [settle] }], notices, scope };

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
