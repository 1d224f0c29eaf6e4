import { kubectl } from '../../findings/commands.ts';
import { targetKey, type Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import type { Graph } from '../../graph/graph.ts';
import { deletionStartedAt } from '../../k8s/objects.ts';
import { labelsOf, slashArguments } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { capital, duration } from '../../text/words.ts';
import { blockedDrainOf } from './blocked-drain.ts';
import { errorsIn, reportsOn } from './controller-reports.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';
import { annotationOn } from './obstacles.ts';
import { lostReferences } from './references.ts';

/** The controller may be out of sight, or may be one of several workloads. What it reports on the object is still quoted. */
export function unknownController(read: Reader, context: Context, graph: Graph, found: JudgedFinalizer): Finding {
  const { base, owner, entry, items, finalizer, candidates = [], remove } = found;
  const reports = reportsOn(read, items);
  const lost = read.flatMap(reports, (report) => lostReferences(read, entry, report, undefined));
  const annotation = annotationOn(context, found);
  const drain = blockedDrainOf(read, context, found);
  const workloads = candidates.map(({ workload }) => workload.item);
  const finding: Finding = {
    ...base,
    code: 'controller-unknown',
    summary:
      workloads.length > 0
        ? `It is not known whether ${labelsOf(workloads).replace(/ and (?!\d)/, ' or ')} is the controller of ${finalizer}, so the finalizer is not removed.`
        : `${capital(owner)} may be running where this plugin cannot see it, so its finalizers are not removed.`,
    evidence: [
      ...base.evidence,
      ...errorsIn(reports),
      ...lost.map(({ evidence }) => evidence),
      ...(annotation ? [`${annotation.problem}.`] : []),
      ...reports.flatMap(({ notes }) => notes),
      ...(drain ? [`${drain.problem}.`, ...(drain.evidence ?? [])] : []),
    ],
    advice: [...(annotation?.advice ?? []), ...(drain?.advice ?? []), ...waysToSettle(context, found), ...base.advice],
    because: [...base.because, ...(drain?.because ?? [])],
    ...waitWhileYoung(read, context, graph, found),
  };
  if (context.options.cleanup !== 'run' || !(found.isIncomplete || workloads.length > 0)) {
    const steps = remove('forced', 'The controller may still be running.');
    const offer = `${entry?.ifRunning ?? ''} If you are sure that the controller is gone`.trim();
    return { ...finding, forcedSteps: { offer, steps } };
  }
  // With --cleanup=run, --force is meant for starting the controller. A doubt must not turn that into a skipped cleanup.
  const needs = found.isIncomplete ? 'the reads that failed, to find the controller' : 'to know the controller';
  const text = `--cleanup=run needs ${needs}. If you are sure that the controller is gone, use --force without --cleanup.`;
  return { ...finding, advice: [...(finding.advice ?? []), { text }] };
}

function waysToSettle(context: Context, { candidates = [], first }: JudgedFinalizer): Advice[] {
  if (candidates.length === 0) return [];
  const logs = candidates
    .filter(({ health }) => health.state === 'ready')
    .slice(0, 3)
    .map(({ workload }) => {
      const text = `To find the controller, look for "${first.metadata.name}" in the log of each candidate`;
      return {
        text,
        command: kubectl(context, 'logs', ...slashArguments(workload.item), '--all-containers', '--tail=500'),
      };
    });
  return [
    ...logs,
    {
      text: 'If you know the controller, put its name under `workloads` in your own catalogue file, and pass that file with --catalogue.',
    },
  ];
}

/** Until --stuck-after has passed, the controller may still finish, or its last Lease may expire. */
function waitWhileYoung(
  read: Reader,
  { options, progress }: Context,
  graph: Graph,
  found: JudgedFinalizer,
): Pick<Finding, 'state' | 'steps'> {
  const { stuckAfter, finalize } = options;
  // A controller may handle its objects one at a time, so any progress restarts the time.
  const movedAt = progress[targetKey(graph.target)]?.movedAt ?? 0;
  const isYoung = found.items.some(
    (item) => read.now < Math.max(deletionStartedAt(item) ?? read.now, movedAt) + stuckAfter,
  );
  if (!isYoung || finalize || graph.of === 'orphans') return { state: 'blocked' };
  const action = `Give the controller time to clean up {} (--stuck-after ${duration(stuckAfter)})`;
  return { state: 'waiting', steps: [{ ...found.wait, action }] };
}
