import { NAMESPACES, PODS } from '../../model/builtin-types.ts';
import { gather, type Cause, type Findings, type Notice } from '../../model/cause.ts';
import type { Context, PodSelection } from '../../model/context.ts';
import { isForbidden } from '../../model/failure.ts';
import { selects } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { fieldAt, isMarked, stuckAt } from '../../model/objects.ts';
import { addressOf, itemOf, label, referenceTo, sameType, typeName, type Address } from '../../model/resource.ts';
import { parseSelector } from '../../model/selector.ts';
import { count, duration, listOf } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { cannotRead, objectAt } from '../deletion/targets.ts';
import { lone } from '../deletion/trace.ts';
import { prefetchWorkloads, takeCensus, type Pod, type Workload } from './census.ts';
import type { Case, Ward } from './diagnosis.ts';
import { examine } from './examine.ts';
import { regroup } from './gathering.ts';
import { absentNotice, noPodsNotice, timelineNotice } from './named.ts';
import { terminating, withDeletions } from './terminating.ts';
import { convalescence, tracesOf } from './traces.ts';

function listPods(look: Look, namespace: string | undefined): ReturnType<typeof look.list<Pod>> {
  const [fact] = look.all(
    () => look.list<Pod>(PODS, { namespace, optional: true }),
    () => prefetchWorkloads(look, namespace),
  );
  return fact;
}

function openWard(look: Look, context: Context, namespace: string | undefined): Ward {
  const fact = listPods(look, namespace);
  if (!fact.ok) throw cannotRead(context, `the pods${namespace ? ` in ${namespace}` : ''}`, fact.failure);
  return { look, context, census: takeCensus(look, namespace, fact.value) };
}

/** Whether the user's names or labels take in a pod, or a workload that has none. */
function chooser({ names, selector }: PodSelection): {
  pod: (pod: Pod) => boolean;
  workload: (workload: Workload) => boolean;
} {
  const wanted = selector === undefined ? undefined : parseSelector(selector);
  return {
    pod: ({ metadata }) => (names.length === 0 || names.includes(metadata.name)) && selects(wanted, metadata.labels),
    workload: ({ object }) =>
      names.length === 0 &&
      selects(wanted, fieldAt(object, 'spec', 'template', 'metadata', 'labels') as Record<string, string> | undefined),
  };
}

function tooYoung({ context }: Ward, pods: readonly Pod[]): Notice[] {
  const affected = pods.map((pod) => referenceTo(itemOf(PODS, pod)));
  const summary = `${count(pods.length, 'pod is', 'pods are')} not running well, but for less than ${duration(context.options.stuckAfter)} or a grace period: ${listOf(affected.map((each) => label(each)))}.`;
  return pods.length > 0
    ? [
        {
          code: 'too-young',
          summary,
          affected,
          advice: [{ text: 'To count them as stuck now, add --stuck-after=0s.' }],
        },
      ]
    : [];
}

function verdictOn(target: Address, code: Cause['code'], summary: string, advice: string): Findings {
  const cause = { code, identity: label(target), summary, subject: referenceTo(target), evidence: [], affected: [] };
  return lone(target, 'It cannot be said that all is well.', {
    ...cause,
    advice: [{ text: advice }],
    stance: 'stop',
    remedy: [],
  });
}

/** "Nothing is stuck" rests on the lists of workloads too, and on events where one lacks pods. */
function blindSpots({ look, census }: Ward): Findings {
  const missed = [
    ...census.unlisted.map(typeName),
    ...look.unseen.map(({ what }) => what).filter((what) => /^events\b/.test(what)),
  ];
  if (missed.length === 0) return gather([]);
  const summary = `No pod is stuck, but a workload may lack its pods: ${listOf(missed)} could not be listed.`;
  return verdictOn(
    { type: NAMESPACES, name: census.namespace ?? '*' },
    'not-fully-seen',
    summary,
    'Run this again, with the rights to list them.',
  );
}

/** The pods that will not start or stop, among those that the user chose. */
export function stuckPods(look: Look, context: Context, selection: PodSelection): Findings {
  const ward = openWard(look, context, selection.namespace);
  const chosen = chooser(selection);
  const isNamed = selection.names.length > 0;
  const pods = ward.census.pods.filter(chosen.pod);
  const marked = pods.filter(isMarked);
  const isDue = (pod: Pod): boolean => look.now >= (stuckAt(pod, context.options.stuckAfter) ?? 0);
  const [running, going, notices] = look.all(
    (): Findings => {
      const { cases, young } = examine(ward, ward.census.workloads);
      const mine = regroup(ward, cases).filter(({ patient, workload }) =>
        patient ? chosen.pod(patient.pod) : chosen.workload(workload),
      );
      const early = [...young.filter(chosen.pod), ...(isNamed ? [] : marked.filter((pod) => !isDue(pod)))];
      return { traces: tracesOf(ward, mine, chosen.pod), notices: tooYoung(ward, early) };
    },
    () =>
      isNamed
        ? gather(look.each(marked, (pod) => objectAt(look, context, addressOf(itemOf(PODS, pod)))))
        : terminating(ward, marked.filter(isDue)),
    () =>
      look.each(selection.names, (name) => {
        const pod = pods.find(({ metadata }) => metadata.name === name);
        return pod ? timelineNotice(ward, pod) : absentNotice(ward, name);
      }),
  );
  const found = gather([withDeletions(running, going), { traces: [], notices }]);
  if (found.traces.length > 0 || isNamed) return found;
  return gather([
    found,
    blindSpots(ward),
    { traces: [], notices: pods.length === 0 ? [noPodsNotice(ward, selection)] : [] },
  ]);
}

/** Looks again at what was found. A workload is done with when it is seen ready, and a Terminating pod when it is gone. */
export function stuckPodsAgain(
  look: Look,
  context: Context,
  selection: PodSelection,
  targets: readonly Address[],
): Findings {
  const ward = openWard(look, context, selection.namespace);
  const { census } = ward;
  const chosen = chooser(selection);
  const workloads = new Map(census.workloads.map((each) => [each.item.metadata.uid, each]));
  const pods = new Map(census.pods.map((each) => [each.metadata.uid, each]));
  const marked = targets.flatMap(({ uid = '' }) => pods.get(uid) ?? []).filter(isMarked);
  const watched = targets
    .flatMap(({ uid = '' }) => workloads.get(uid) ?? [])
    .filter(({ item }) => item.type !== PODS || !isMarked(item));
  const vanished = targets
    .filter(({ type, uid = '' }) => !sameType(type, PODS) && !workloads.has(uid))
    .map((target) =>
      census.unlisted.some((type) => sameType(type, target.type)) || sameType(target.type, NAMESPACES)
        ? verdictOn(target, 'not-fully-seen', `${label(target)} could not be read again.`, 'Run this again.')
        : verdictOn(
            target,
            'unexplained',
            `${label(target)} was deleted before it was seen ready.`,
            'Run this again to see what is left.',
          ),
    );
  // Somebody else's dead pod is not ours to clear, and a replacement may wait for the room of the pod that it replaces.
  const matters = ({ patient, workload }: Case): boolean =>
    !patient ||
    (isFinished(patient.pod)
      ? chosen.pod(patient.pod)
      : Boolean(patient.pod.spec?.nodeName) ||
        !look.once(`vacating ${workload.item.metadata.uid}`, () =>
          workload.pods.some((pod) => look.now < (stuckAt(pod, 0) ?? 0)),
        ));
  const [traces, going] = look.all(
    () => {
      const cases = regroup(ward, examine(ward, watched).cases).filter(matters);
      const sick = new Set(cases.map(({ workload }) => workload));
      const mending = watched
        .filter((workload) => !sick.has(workload))
        .flatMap((workload) => convalescence(ward, workload));
      return tracesOf(ward, [...cases, ...mending], chosen.pod);
    },
    () => terminating(ward, marked),
  );
  return gather([withDeletions({ traces, notices: [] }, going), ...vanished]);
}

/** The pods' part of a scan. Terminating pods and failed lists are the deletion survey's to report. */
export function scanPods(look: Look, context: Context, chosen: string | undefined, fallback: string): Findings {
  const wide = listPods(look, chosen);
  const namespace = !wide.ok && isForbidden(wide.failure) ? (chosen ?? fallback) : chosen;
  const fact = listPods(look, namespace);
  if (!fact.ok) {
    look.couldNotSee(`pods${namespace ? ` in ${namespace}` : ''}`, fact.failure.message);
    const isKnownToSurvey = !look.list(PODS, { namespace, form: 'metadata', optional: true }).ok;
    return isKnownToSurvey
      ? gather([])
      : verdictOn(
          { type: NAMESPACES, name: namespace ?? '*' },
          'not-fully-seen',
          'The pods could not be read.',
          'Run this again.',
        );
  }
  const ward = { look, context, census: takeCensus(look, namespace, fact.value) };
  const { cases, young } = examine(ward, ward.census.workloads);
  return { traces: tracesOf(ward, regroup(ward, cases), () => true), notices: tooYoung(ward, young) };
}
