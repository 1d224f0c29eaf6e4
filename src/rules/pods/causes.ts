import { PODS } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { unstick } from '../../model/commands.ts';
import { isTrue, wantedPods } from '../../model/readiness.ts';
import { label } from '../../model/resource.ts';
import { count, listOf, unique, uniqueBy } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { controllerOf, isLive, nodesOf, type Workload } from './census.ts';
import { compareNodes } from './compare.ts';
import { nodeReference, nodesBlamed, onPod, patientsOf, quoted, type Case, type Ward } from './diagnosis.ts';
import type { Treatment } from './remedy.ts';
import { outdatedAdvice, rolloutAdvice } from './revision.ts';
import { statusWord } from './symptoms.ts';
import { isHistory } from './timeline.ts';

export type Treated = Case & Treatment;

/** All of a cause but what differs from one of its workloads to the next. */
export type Outline = Omit<Cause, 'affected' | 'stance' | 'remedy'>;

export const keyOfCase = ({ diagnosis }: Case): string => `${diagnosis.code} ${diagnosis.identity}`;

export const readyPods = ({ pods }: Workload): number =>
  pods.filter((pod) => isLive(pod) && isTrue(pod, 'Ready')).length;

function foldedLine(workload: Workload, cases: readonly Case[]): string {
  const words = [...Map.groupBy(patientsOf(cases), ({ pod }) => statusWord(pod))].sort(([a], [b]) => (a < b ? -1 : 1));
  const { item, object } = workload;
  if (item.type === PODS) return `${label(item)}: ${words[0]?.[0] ?? 'starting'}`;
  const states = words.map(([word, some]) => `${some.length.toLocaleString('en-US')} ${word}`).join(', ');
  return `${label(item)}, ${readyPods(workload)}/${wantedPods(item.type.kind, object)} ready${states ? `: ${states}` : ''}`;
}

/** The warning that `kubectl describe` would mislead with. */
function history(cases: readonly Case[]): string[] {
  for (const { pod, events } of patientsOf(cases).slice(0, 20)) {
    const old = events.findLast(
      (event) => event.type === 'Warning' && event.reason !== 'FailedScheduling' && isHistory(pod, events, event),
    );
    if (old && !isFinished(pod))
      return [
        quoted(`History, not the cause: pod/${pod.metadata.name} has since got past ${old.reason ?? ''}`, old.message),
      ];
  }
  return [];
}

function whereabouts(ward: Ward, cases: readonly Case[], blamed: readonly string[]): string[] {
  const isPast = cases.some(({ diagnosis }) => diagnosis.cure === 'clear' || diagnosis.cure === 'recreate');
  const placed = unique(patientsOf(cases).map(({ pod }) => pod.spec?.nodeName));
  if (isPast || placed.length === 0) return [];
  if (blamed.length > 0) return cases[0]?.diagnosis.code.match(/taint|cordoned/) ? [] : compareNodes(ward, blamed);
  const [only] = placed;
  const isTelling =
    cases.length > 2 ||
    cases.some(({ workload }) => workload.pods.some((pod) => isTrue(pod, 'Ready') && pod.spec?.nodeName !== only));
  if (!only || placed.length > 1 || !isTelling || !cases[0]?.diagnosis.isVague || (nodesOf(ward.look)?.size ?? 0) < 2)
    return [];
  return [`It fails only on node/${only}. ${compareNodes(ward, [only]).join('')}`.trim()];
}

/** The pods that the plan passes over although their cause is gone, and what becomes of them. */
function leftAlone(ward: Ward, cases: readonly Treated[]): Advice[] {
  const held = Map.groupBy(
    cases.filter((each) => each.held),
    (each) => `${each.held ?? ''} ${each.stance}`,
  );
  return [...held.values()].flatMap((some): Advice[] => {
    const pods = patientsOf(some).map(({ pod }) => pod);
    const [[first], [pod]] = [some, pods];
    if (!first || !pod) return [];
    const text = `Left alone, since ${first.held ?? ''}: ${listOf(pods.map(({ metadata }) => label({ type: PODS, metadata })))}.`;
    if (!isFinished(pod)) return [{ text: `${text} The kubelet tries again by itself, within 5 minutes.` }];
    if (first.workload.item.type !== PODS || controllerOf(pod)?.kind === 'Node') return [{ text }];
    return [
      {
        text: `${text} A dead pod never runs again. Once you have its manifest and no more use for its logs`,
        command: onPod(ward, 'delete', pod),
      },
    ];
  });
}

/** One outline a cause, by key. They are ranked by the pods that they block, and a workload that is down counts extra. */
export function outlines(ward: Ward, treated: readonly Treated[]): Map<string, Outline> {
  const groups = [...Map.groupBy(treated, keyOfCase)].map(([key, cases]) => {
    const byWorkload = Map.groupBy(cases, ({ workload }) => workload);
    const down = [...byWorkload.keys()].filter((workload) => readyPods(workload) === 0).length;
    const live = cases.filter(({ patient }) => !patient || !isFinished(patient.pod)).length;
    return { key, cases, byWorkload, down, live };
  });
  groups.sort(
    (a, b) => b.live + b.down - a.live - a.down || b.cases.length - a.cases.length || (a.key < b.key ? -1 : 1),
  );
  const entries = ward.look.each([...groups.entries()], ([index, { key, cases, byWorkload }]): [string, Outline][] => {
    const [first] = cases;
    if (!first) return [];
    const { code, identity, subject, explain } = first.diagnosis;
    const nodes = nodesBlamed(cases);
    const { culprits = nodes, ...account } = explain(cases);
    const where = whereabouts(ward, cases, culprits);
    const links = ward.look.each(
      uniqueBy(
        cases.flatMap((each) => (each.diagnosis.link ? { ...each, diagnosis: each.diagnosis.link } : [])),
        keyOfCase,
      ).slice(0, 2),
      (each) => each.diagnosis.explain([each]),
    );
    const [home, ...elsewhere] = unique(cases.map(({ workload }) => workload.item.metadata.namespace ?? ''));
    const writes = cases.filter(({ write }) => write).length;
    const command = unstick(ward.context, 'pods', ...(elsewhere.length > 0 ? ['-A'] : ['-n', home ?? '']));
    const fix =
      ward.context.mode === 'scan' && writes > 0 ? [{ text: `To clear ${count(writes, 'pod')}`, command }] : [];
    const workloads = [...byWorkload].map(([workload, some]) => foldedLine(workload, some));
    const outline: Outline = {
      ...account,
      code,
      identity,
      subject: culprits[0] && !culprits.includes(subject.name) ? nodeReference(ward, culprits[0]) : subject,
      evidence: [
        ...account.evidence,
        ...links.map(({ summary, evidence }) => [summary, ...evidence.slice(0, 1)].join(' ')),
        ...history(cases),
        ...where,
      ],
      advice: [
        ...fix,
        ...outdatedAdvice(ward, cases),
        ...links.flatMap(({ advice }) => advice.slice(0, 1)),
        ...account.advice,
        ...rolloutAdvice(ward, cases),
        ...leftAlone(ward, cases),
      ],
      spread: { rank: index + 1, workloads, nodes },
    };
    return [[key, outline]];
  });
  return new Map(entries.flat());
}
