// `delete helm`: the teardown of a release's manifest, and then of its records.
import { checkedAlone } from '../admission/check-steps.ts';
import { listReleases } from '../analyzers/helm/releases.ts';
import { rerun } from '../findings/commands.ts';
import type { Context, ReleaseTeardownSelection } from '../findings/context.ts';
import { onlyNotice, type Diagnosis, type Notice, type TargetResult } from '../findings/diagnosis.ts';
import type { Finding } from '../findings/finding.ts';
import { about } from '../findings/live.ts';
import { runRule } from '../findings/rule.ts';
import { untilGone } from '../graph/steps.ts';
import { revisionOfRecord, type Release } from '../helm/records.ts';
import { uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { addressOf, label, labelsOf, referenceTo, uniqueItems, type Item } from '../k8s/resource.ts';
import { isAllowed } from '../plan/gate.ts';
import { Reader } from '../snapshot/reader.ts';
import type { Wait, Write } from '../steps/step.ts';
import { cannotRead } from '../targets/named.ts';
import { noSuchRelease, releaseNamed } from '../targets/releases.ts';
import { keptBy } from './guard.ts';
import type { Memory } from './memory.ts';
import { scopeOfRelease, type ReleaseScope } from './release-scope.ts';
import { remember } from './scope.ts';
import { teardown, teardownResult } from './teardown.ts';

export interface ReleaseMemory {
  readonly scope?: ReleaseScope;
  readonly objects: Memory;
}

/** The newest record goes last. If the run stops early, Helm and a second run still see the release as it is. */
function recordSteps(read: Reader, context: Context, { objections }: ReleaseScope, release: Release): (Write | Wait)[] {
  const consequence = [
    ...objections.map(({ summary }) => summary),
    'Helm forgets the history and the values of the release. A backup is saved first.',
  ].join(' ');
  const writes = release.records
    .filter((record) => !isTerminating(record))
    .map((record): Write => {
      const isLast = record === release.newest;
      return {
        kind: 'write',
        stage: isLast ? 'remove-later' : 'remove',
        risk: objections.length > 0 ? 'forced' : 'lossy',
        address: addressOf(record),
        change: { op: 'delete' },
        action: `Delete {} (${isLast ? "Helm's newest record" : "Helm's older records"})`,
        consequence: isLast ? consequence : undefined,
        seen: { metadata: record.metadata },
      };
    });
  if (!writes.every((write) => isAllowed(context, write))) return [];
  const checked = checkedAlone(read, context, writes, true).filter((each) => each.kind === 'write');
  return [...checked, untilGone('gone', release.records)];
}

function resultWith({ selection }: ReleaseScope, findings: readonly Finding[], read: Reader): TargetResult {
  const result = teardownResult(selection);
  const checked = runRule(read, () => findings).map((each) => ({ ...each, chain: [{ object: each.subject }] }));
  return { ...result, home: selection.namespace, findings: checked, later: undefined };
}

/** After the objects are gone. The records stay if --include-foreign could delete more, because that needs them. */
function lastRound(
  read: Reader,
  context: Context,
  scope: ReleaseScope,
  release: Release,
  kept: readonly Item[],
): Finding {
  const base = { groupKey: scope.selection.title, subject: referenceTo(release), affected: release.records };
  if (kept.length > 0) {
    const summary = `Helm's records are not deleted, because objects of the release are kept: ${labelsOf(kept)}.`;
    const advice = [
      {
        text: 'To keep those objects for good, give them the annotation helm.sh/resource-policy=keep, and run this again.',
      },
    ];
    return { ...base, code: 'target-kept', state: 'blocked', affected: kept, summary, advice };
  }
  const steps = recordSteps(read, context, scope, release);
  const summary = `Only Helm's records of ${label(release)} are left to delete.`;
  if (steps.length > 0) return { ...base, code: 'teardown', state: 'fixable', summary, steps };
  const advice = [{ text: 'The saved plan does not delete all of them. Make a new plan.' }];
  return { ...base, code: 'target-kept', state: 'blocked', summary, advice };
}

/** Reads only the storage that the release uses. The user may not be allowed to list the other one. */
function sameRelease(read: Reader, context: Context, { newest: { type }, metadata }: Release): Release | undefined {
  const { releases, failure } = listReleases(read, context, metadata.namespace, [type]);
  if (failure) throw cannotRead(context, `the Helm records in ${metadata.namespace ?? ''}`, failure);
  return releases.find((each) => each.metadata.name === metadata.name);
}

export function tearDownRelease(
  read: Reader,
  given: Context,
  selection: ReleaseTeardownSelection,
  memory: ReleaseMemory,
): Diagnosis & { memory: ReleaseMemory } {
  const context = { ...given, words: [...selection.words, ...(selection.includeForeign ? ['--include-foreign'] : [])] };
  const release = memory.scope
    ? sameRelease(read, context, memory.scope.release)
    : releaseNamed(read, context, selection, selection.name);
  const scope = memory.scope ?? (release && scopeOfRelease(read, context, selection, release));
  if (!scope)
    return { ...onlyNotice(noSuchRelease(read, context, selection, selection.name, 'diff', 'delete')), memory };
  const stop = (findings: readonly Finding[]): ReturnType<typeof tearDownRelease> => {
    return { results: [resultWith(scope, findings, read)], notices: [], memory: { ...memory, scope } };
  };

  const known = uidsOf(scope.release.records);
  if (release?.records.some(({ metadata }) => !known.has(metadata.uid))) {
    const summary = `Helm has written revision ${revisionOfRecord(release)} during this run, so nothing more is deleted.`;
    const advice = [{ text: 'Stop the pipeline or the controller that runs Helm. Then run this command again.' }];
    return stop([about(release, 'recreated', { summary, advice })]);
  }
  if (scope.objections.length > 0 && !context.options.force) {
    const offered = { text: 'To delete the release anyway', command: rerun(context, [], { force: true }) };
    return stop(scope.objections.map((each) => ({ ...each, advice: [...(each.advice ?? []), offered] })));
  }

  const objects =
    scope.selection.manifests.length > 0 ? teardown(read, given, scope.selection, memory.objects) : undefined;
  const next = { scope, objects: objects ? remember(memory.objects, objects.scope) : memory.objects };
  const overruled = scope.objections.map(({ code, summary = '' }): Notice => ({ code, level: 'warning', summary }));
  // An uninstall that stopped half way has deleted some objects already, which is no news.
  const notices = [
    ...overruled,
    ...scope.notices,
    ...(objects?.notices ?? []).filter(({ code }) => !['not-found', 'plain-delete'].includes(code)),
  ];
  const guards = objects?.scope.guards ?? [];
  const fixed = uidsOf(keptBy(guards.filter(({ canOverride }) => !canOverride)));
  const kept = uniqueItems(keptBy(guards)).filter(({ metadata }) => !fixed.has(metadata.uid));
  const [first, ...others] = objects?.results ?? [];
  if (!first) {
    const results = release ? [resultWith(scope, [lastRound(read, context, scope, release, kept)], read)] : [];
    return { results, notices, memory: next };
  }
  const goesOn = release && kept.length === 0 && first.later?.length;
  const later = [...(first.later ?? []), ...(goesOn ? recordSteps(read, context, scope, release) : [])];
  return { results: [{ ...first, home: selection.namespace, later }, ...others], notices, memory: next };
}
