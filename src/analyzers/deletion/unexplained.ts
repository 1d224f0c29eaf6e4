import { reportedRefusal } from '../../admission/denial.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { CheckedFinding, Observation } from '../../findings/finding.ts';
import { contentOf, firstItem, isFailing, pendingIn, quietFor, stuckSince, type Graph } from '../../graph/graph.ts';
import { conditionsOf, describeCondition, isTerminating } from '../../k8s/objects.ts';
import { kubectlArguments, label, referenceTo } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { count, duration, excerpt } from '../../text/words.ts';
import { unexplainedInDump } from './uncollected.ts';

/** A namespace with this many objects may simply be slow to delete. */
const LARGE = 100;

/** The finding for a target when no rule has found what blocks it now. */
export function unexplained(
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
): Observation[] {
  const isAboutNow = ({ state, affected, steps }: CheckedFinding): boolean =>
    state === 'blocked' ||
    (steps.length > 0 && affected.some(isTerminating)) ||
    steps.some(({ kind }) => kind === 'temporary');
  const isBlocked = findings.some(({ state }) => state === 'blocked');
  const isAdmissionKnown = findings.some(({ code }) => /^(admission|webhook)-/.test(code));
  const isExplained = findings.some(isAboutNow);
  if (isExplained && (!isBlocked || isAdmissionKnown)) return [];
  const reported = reportedRefusal(read, context, graph);
  // If something else blocks the target too, a retry would not help.
  if (reported) return [isBlocked ? { ...reported, state: 'blocked', needsRetry: false } : reported];
  if (isExplained) return [];
  const inDump = findings.length === 0 && unexplainedInDump(read, graph);
  if (inDump) return [inDump];
  const remaining = contentOf(graph).length;
  const quiet = quietFor(read, context, graph);
  const young = read.now < stuckSince(graph, context);
  const normalPause = remaining >= LARGE ? 30_000 : 10_000;
  // After an error the namespace controller backs off for up to a minute.
  const stalled = !young && (quiet ?? 0) > normalPause + (isFailing(graph) ? 65_000 : 20_000);
  if (findings.length > 0 && !stalled) return [];

  const name = label(graph.target);
  const base = { groupKey: name, subject: referenceTo(graph.target), affected: firstItem(graph) };
  const isNormal = young || (quiet === undefined ? remaining >= LARGE : quiet < normalPause);
  // After it deletes pods, the namespace controller waits for half of their grace period.
  const isBackingOff = quiet !== undefined && !stalled && graph.of === 'namespace' && pendingIn(graph).length > 0;
  if (isNormal || isBackingOff) {
    const evidence = remaining > 0 ? [`${count(remaining, 'object')} left to delete. Nothing blocks them.`] : [];
    const summary = `Nothing blocks ${name}. Kubernetes is still deleting it.`;
    return [{ ...base, code: 'deletion-in-progress', summary, evidence, state: 'waiting', needsRetry: !isNormal }];
  }
  const conditions = read.explain((detail) =>
    conditionsOf(graph.namespace ?? detail.get(graph.target)).map((each) => excerpt(describeCondition(each))),
  );
  const command = kubectl(context, 'describe', ...kubectlArguments(graph.target));
  return [
    {
      ...base,
      code: 'unexplained',
      summary: `No known cause explains why ${name} has not been deleted.`,
      evidence: [
        'Checked: finalizers and their controllers, pods and their nodes, dependents, aggregated APIs, admission and conversion webhooks, and the controller manager.',
        `${count(remaining, 'object')} found${graph.gaps.length > 0 ? `; ${count(graph.gaps.length, 'type')} could not be listed` : ''}.`,
        ...(stalled ? [`Nothing has changed for ${duration(quiet ?? 0)}.`] : []),
        ...(conditions.length > 0 ? conditions : ['It has no conditions.']),
      ],
      advice: [{ text: "Read kube-controller-manager's log, and check the object", command }],
      state: stalled ? 'blocked' : 'waiting',
      needsRetry: true,
    },
  ];
}
