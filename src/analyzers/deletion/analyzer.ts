import type { Analyzer } from '../../engine/analyzer.ts';
import type { TargetResult } from '../../findings/diagnosis.ts';
import type { Finding } from '../../findings/finding.ts';
import { contentOf, isTarget, parentsIn, type Graph, type GraphNode } from '../../graph/graph.ts';
import { CLAIMS, uidsOf, VOLUMES } from '../../k8s/builtin-types.ts';
import { finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { label, sameType } from '../../k8s/resource.ts';
import { specFinalizersOf } from '../../steps/change.ts';
import { count, duration } from '../../text/words.ts';
import { abandoned } from './abandoned.ts';
import { apiService } from './api-service.ts';
import { blockersOf } from './blockers.ts';
import { builtinFinalizer } from './builtin-finalizer.ts';
import { controllerManager } from './controller-manager.ts';
import { controller } from './controller.ts';
import { conversion } from './conversion.ts';
import { finalizeNotices, finalSteps } from './final-steps.ts';
import { garbageCollector } from './garbage-collector.ts';
import { liveBlocker } from './live-blocker.ts';
import { orphans } from './orphans.ts';
import { othersDryRuns } from './other-requests.ts';
import { pod } from './pod.ts';
import { temporaryNamespaceDryRuns } from './temporary-namespace.ts';
import { uncollectedContent } from './uncollected.ts';
import { unexplained } from './unexplained.ts';
import { unreadable } from './unreadable.ts';
import { keepVolumes, volumeNotices } from './volumes.ts';

/** Objects of any kind that do not finish deleting. */
export const deletionAnalyzer: Analyzer = {
  kinds: 'terminating',
  status: (item) => ({ state: 'Terminating', note: finalizersOf(item).join(', ') }),
  waitsFor(read, _context, { item, deletionState, holdsUp }) {
    // A namespace deletes a claim only after the pods that use it.
    const isClaimOfVolume =
      sameType(item.type, CLAIMS) && holdsUp !== undefined && sameType(holdsUp.item.type, VOLUMES);
    const isDue = deletionState === 'terminating' || (deletionState === 'pending' && isClaimOfVolume);
    return read.flatMap(isDue ? finalizersOf(item) : [], (finalizer) => {
      const blockers = blockersOf(read, item, finalizer);
      return blockers ? [{ ...blockers, finalizer }] : [];
    });
  },
  precheck: controllerManager,
  rules: [
    orphans,
    abandoned,
    apiService,
    conversion,
    garbageCollector,
    unreadable,
    uncollectedContent,
    pod,
    liveBlocker,
    controller,
    builtinFinalizer,
    keepVolumes,
  ],
  dryRuns: (read, context, graph, writes) => [
    ...temporaryNamespaceDryRuns(context, graph, writes),
    ...othersDryRuns(read, context, graph, writes),
  ],
  notices: volumeNotices,
  fallback: unexplained,
  conclude(read, context, graph, findings) {
    const steps = finalSteps(read, context, graph, findings);
    const name = label(graph.target);
    return {
      headline:
        graph.of === 'orphans'
          ? `${name} no longer exists, but ${count(graph.nodes.length, 'object is', 'objects are')} still stored in it.`
          : `${name} has been Terminating for ${duration(read.now - graph.since)}.`,
      success:
        graph.of === 'orphans' ? `No objects are left in the deleted namespace ${graph.target.name}.` : undefined,
      finalSteps: steps,
      blockers: blockers(graph, findings),
      remaining: contentOf(graph).length,
      fingerprint: graph.fingerprint,
      notices: finalizeNotices(read, context, graph, findings, steps),
    };
  },
};

/** The objects to show in the tree: those with finalizers, and those that a cause names. */
function blockers(graph: Graph, findings: readonly Finding[]): TargetResult['blockers'] {
  const named = uidsOf(findings.flatMap(({ affected }) => affected));
  const parents = parentsIn(graph);
  const isShown = ({ item, holdsUp }: GraphNode): unknown =>
    named.has(item.metadata.uid) || finalizersOf(item).length > 0 || isTarget(graph, item) || holdsUp;
  return graph.nodes.filter(isShown).map(({ item, deletionState }) => {
    const inSpec = graph.namespace && isTarget(graph, item) ? specFinalizersOf(graph.namespace) : [];
    const finalizers = [...finalizersOf(item), ...inSpec.filter((each) => each !== 'kubernetes')].join(', ');
    const state = deletionState === 'live' ? '(not being deleted)' : '(deletion has not started)';
    const note = isTerminating(item) || graph.of === 'orphans' ? finalizers : `${finalizers} ${state}`.trim();
    return { item, holdsUp: parents.get(item.metadata.uid)?.metadata.uid, note };
  });
}
