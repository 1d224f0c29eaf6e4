import type { V1NodeSelectorTerm, V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, VOLUMES } from '../../model/builtin-types.ts';
import type { CauseCode } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionOf, type Stored } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { itemOf, referenceTo } from '../../model/resource.ts';
import { listOf, unique } from '../../model/words.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { bornAt, directory, isLive, nodesOf, type Node, type Pod } from './census.ts';
import type { Claim } from './claim.ts';
import {
  atNode,
  atWorkload,
  describeNode,
  inManifest,
  nodeList,
  nodesBlamed,
  quoted,
  workloadList,
  type Diagnosis,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { ailmentOf, downNodes } from './node-down.ts';
import { changedAlone, PRESSURES, relievedAt, underPressure } from './node-pressure.ts';
import {
  barringTaints,
  isHealthTaint,
  isSelected,
  meetsAny,
  spellSelection,
  spellTaint,
  spellTerms,
} from './placement.ts';
import { beyondAll, shortOf } from './resources.ts';

/** The scheduler tries every waiting pod again at least this often. */
const RETRY = 330_000;
const SHALLOW =
  /taint|were unschedulable|node affinity\/selector|node selector|NodeAffinity|requested (node name|hostname)/;
const ELSEWHERE = /volume node affinity|PersistentVolume's node affinity|volume zone/;
const KEPT_APART = /anti-affinity|topology spread/;

export function schedulerMessage({ pod, warnings }: Patient): string {
  const said =
    conditionOf(pod, 'PodScheduled')?.message ?? warnings.find(({ reason }) => reason === 'FailedScheduling')?.message;
  return (said ?? '')
    .replace(/^\(combined from similar events\): /, '')
    .replace(/\s*(no new claims to deallocate,|preemption:|(?<=\. )not found$).*/s, '');
}

/** A reason can hold a comma, so the split is at each count. */
function reasonsIn(message: string): { nodes: number; text: string }[] {
  return (/nodes are available: (.*)/s.exec(message)?.[1] ?? '')
    .replace(/[.\s]+$/, '')
    .split(/, (?=\d+ )/)
    .filter(Boolean)
    .map((part) => ({ nodes: parseInt(part) || 1, text: part.replace(/^\d+ /, '') }));
}

/** The nodes that the pod selects, and those of them that it could use if they were healthy. */
function candidates(ward: Ward, pod: Pod): { selected: Node[]; open: Node[]; isPinned: boolean } | undefined {
  const nodes = nodesOf(ward.look);
  const pins = pinsOf(ward, pod).map(({ terms }) => terms);
  const key = JSON.stringify([pod.spec?.nodeSelector, pod.spec?.affinity?.nodeAffinity, pod.spec?.tolerations, pins]);
  return ward.look.once(`candidates ${key}`, () => {
    if (!nodes) return undefined;
    const chosen = [...nodes.values()].filter((node) => isSelected(pod, node));
    // Where its volumes leave it some nodes, what stops those is the cause, and the conflict on the others is not.
    const near = pins.length > 0 ? chosen.filter((node) => pins.every((terms) => meetsAny(terms, node))) : [];
    const selected = near.length > 0 ? near : chosen;
    const open = selected.filter((node) => barringTaints(pod, node).every(isHealthTaint));
    return { selected, open, isPinned: near.length > 0 };
  });
}

/** The pod's claims whose volumes can be reached from some nodes only. */
function pinsOf({ look, census }: Ward, pod: Pod): { claim: Claim; terms: V1NodeSelectorTerm[] }[] {
  return claimsOf(pod).flatMap((name) => {
    const [claims, volumes] = look.all(
      () => directory<Claim>(look, census, CLAIMS),
      () => directory<Stored<V1PersistentVolume>>(look, census, VOLUMES),
    );
    const claim = claims?.(name, pod.metadata.namespace);
    const terms = volumes?.(claim?.spec?.volumeName ?? '')?.spec?.nodeAffinity?.required?.nodeSelectorTerms;
    return claim && terms ? [{ claim, terms }] : [];
  });
}

const namesOf = (nodes: readonly Node[]): string[] => nodes.map(({ metadata }) => metadata.name);

/**
 * Each node reports only the first filter that it fails, so the largest count is rarely the cause. The cause is
 * what stops the nodes that the pod was meant for.
 */
export const unschedulable: PodRule = (ward, patient) => {
  const { pod, workload } = patient;
  const message = pod.spec?.nodeName ? '' : schedulerMessage(patient);
  if (!message) return undefined;
  const said = quoted('The scheduler', message);
  const found = candidates(ward, pod);
  const { selected = [], open = [], isPinned = false } = found ?? {};
  const reasons = reasonsIn(message).filter(({ text }) => !SHALLOW.test(text));
  const deep = reasons.filter(({ text }) => !(isPinned && ELSEWHERE.test(text)));
  const own = (code: CauseCode, problem: string, next: string, ...evidence: string[]): Diagnosis => ({
    ...atWorkload(workload),
    code,
    explain: (cases) => ({
      summary: `${workloadList(cases)} ${problem}.`,
      evidence: [...evidence, said],
      advice: [inManifest(ward, workload, next)],
    }),
  });
  const hasNoNodes = message.includes('no nodes available') || nodesOf(ward.look)?.size === 0;
  if (hasNoNodes) {
    const explain: Diagnosis['explain'] = () => ({
      summary: 'The cluster has no node to run pods on.',
      evidence: [said],
      advice: [{ text: 'Add a node, or see why none has joined', command: kubectl(ward.context, 'get', 'nodes') }],
    });
    return { ...atWorkload(workload), code: 'unschedulable', identity: 'no nodes', explain };
  }
  if (found ? selected.length === 0 : deep.length === 0 && /affinity|selector/.test(message))
    return {
      ...own(
        'node-affinity',
        `can run nowhere: no node${found ? '' : ' that is open to them'} matches what the pods select`,
        'Label or add such a node, or correct the selection',
        `They require ${spellSelection(pod)}.`,
      ),
      identity: spellSelection(pod),
    };
  if (found && open.length === 0) return tainted(ward, pod, selected, said);
  if (beyondAll(pod, open).length > 0) return shortOf(ward, patient, [], open, said);
  const refusing = deep.reduce((most, { nodes }) => Math.max(most, nodes), 0);
  // Replicas that must keep apart need every node. If one has none of them and is out of use, it is the cause.
  const isSpread = deep.length > 0 && deep.every(({ text }) => KEPT_APART.test(text));
  const taken = ward.look.once(
    `nodes of ${workload.item.metadata.uid}`,
    () => new Set(workload.pods.filter(isLive).map(({ spec }) => spec?.nodeName)),
  );
  const vacant = open.filter(({ metadata }) => !taken.has(metadata.name));
  const isOneEach = isSpread && open.length - vacant.length >= refusing;
  // The scheduler's counts also take in the nodes that its volumes rule out.
  const sick = isOneEach
    ? sickNodes(ward, pod, vacant, 1, message)
    : sickNodes(ward, pod, open, Math.min(refusing, isPinned ? open.length : Infinity), message);
  if (sick) return sick;

  const says = (pattern: RegExp): boolean => deep.some(({ text }) => pattern.test(text));
  const lacking = deep.flatMap(
    ({ text }) => /^Insufficient (\S+)/.exec(text)?.[1] ?? (text === 'Too many pods' ? 'pods' : []),
  );
  // Where only its own replicas keep it off some nodes, the others would do if they had room.
  const apart = deep.filter(({ text }) => KEPT_APART.test(text)).reduce((sum, { nodes }) => sum + nodes, 0);
  if (lacking.length > 0 && apart > 0 && vacant.length > 0 && apart <= open.length - vacant.length)
    return shortOf(ward, patient, lacking, vacant, said);
  if (says(/pod (anti-)?affinity|pods anti-affinity|topology spread/))
    return own(
      'pod-affinity',
      'has affinity or spread rules that no node can meet',
      'Add nodes or zones, run fewer replicas, or make the rule a preference',
    );
  if (says(ELSEWHERE)) return volumeZone(ward, patient, said);
  if (lacking.length > 0) return shortOf(ward, patient, lacking, open, said);
  if (says(/free ports/))
    return own(
      'unschedulable',
      'needs a host port that is taken on every node',
      'Drop the hostPort, or run no more replicas than nodes',
    );
  if (!found && /node\.kubernetes\.io\/(not-ready|unreachable)/.test(message)) {
    const explain: Diagnosis['explain'] = () => ({
      summary: 'The nodes that these pods could run on are not ready.',
      evidence: [said],
      advice: [describeNode(ward, [], 'Do not tolerate the taint. Ask someone who may read nodes to look at them')],
    });
    return { ...atWorkload(workload), code: 'node-lost', identity: 'unread nodes', explain };
  }
  if (deep.length < reasons.length && deep.length === 0) return volumeZone(ward, patient, said);
  if (!found && message.includes('taint'))
    return own(
      'untolerated-taint',
      'tolerates the taints of no node',
      'Ask someone who may read nodes whether they are healthy. If so, and it belongs there, add the toleration',
    );
  return own('unschedulable', 'cannot be scheduled', 'Provide what the scheduler names, or ask for less');
};

function sickNodes(
  ward: Ward,
  pod: Pod,
  open: readonly Node[],
  refusing: number,
  message: string,
): Diagnosis | undefined {
  const sick = ward.look.once(`sick ${namesOf(open).join()}`, () => [
    ...PRESSURES.map((pressure) => ({ pressure, nodes: open.filter((node) => isTrue(node, pressure.condition)) })),
    ...[...Map.groupBy(open, ailmentOf)].flatMap(([code, nodes]) => (code ? [{ code, nodes }] : [])),
  ]);
  const [worst] = sick.toSorted((a, b) => b.nodes.length - a.nodes.length);
  // One sick node among many full ones is not why the pod waits.
  if (worst && worst.nodes.length >= Math.max(1, refusing) && message.includes('taint'))
    return 'code' in worst
      ? downNodes(ward, worst.code, namesOf(worst.nodes))
      : underPressure(ward, pod, worst.pressure, namesOf(worst.nodes));
  if (refusing > 0) return undefined;
  for (const pressure of PRESSURES) {
    if (open.length === 0 && message.includes(pressure.taint)) return underPressure(ward, pod, pressure, []);
    const relieved = open.filter((node) => {
      const at = relievedAt(node, pressure) ?? 0;
      return (
        at >= bornAt(pod) &&
        ward.look.now - at < RETRY &&
        (changedAlone(node, pressure) || message.includes(pressure.taint))
      );
    });
    if (relieved.length > 0) return underPressure(ward, pod, pressure, namesOf(relieved), 'wait');
  }
  return undefined;
}

function tainted(ward: Ward, pod: Pod, selected: readonly Node[], said: string): Diagnosis {
  const barred = selected.map((node) => ({
    name: node.metadata.name,
    taints: unique(
      barringTaints(pod, node)
        .filter((taint) => !isHealthTaint(taint))
        .map(spellTaint),
    ),
  }));
  const cordoned = barred.filter(({ taints }) => taints.join() === 'node.kubernetes.io/unschedulable:NoSchedule');
  const workers = barred.filter(({ taints }) => !taints.some((taint) => taint.startsWith('node-role.kubernetes.io/')));
  const meant = [cordoned, workers].find((some) => some.length > 0) ?? barred;
  const nodes = meant.map(({ name }) => name);
  const taints = unique(meant.flatMap((each) => each.taints)).sort();
  return {
    ...atNode(ward, nodes[0] ?? ''),
    nodes,
    code: cordoned.length > 0 ? 'node-cordoned' : 'untolerated-taint',
    identity: taints.join(),
    explain: (cases) => ({
      summary:
        cordoned.length > 0
          ? `${nodeList(nodesBlamed(cases))} ${nodesBlamed(cases).length > 1 ? 'are' : 'is'} cordoned, and these pods may run nowhere else.`
          : `Every node that these pods may use has a taint that they do not tolerate: ${listOf(taints)}.`,
      evidence: [`On ${nodeList(nodesBlamed(cases))}: ${listOf(taints)}.`, said],
      advice:
        cordoned.length > 0
          ? [{ text: 'Once its maintenance is over', command: kubectl(ward.context, 'uncordon', nodes[0] ?? '') }]
          : [
              describeNode(ward, nodes, 'A taint reserves a node. To see for what'),
              ...cases
                .slice(0, 1)
                .map(({ workload }) => inManifest(ward, workload, 'If the pods belong there, add the toleration')),
            ],
    }),
  };
}

function volumeZone(ward: Ward, { pod, workload }: Patient, said: string): Diagnosis {
  const pinned = pinsOf(ward, pod);
  return {
    ...atWorkload(workload),
    ...(pinned[0] && { subject: referenceTo(itemOf(CLAIMS, pinned[0].claim)) }),
    code: 'volume-zone',
    explain: (cases) => ({
      summary: `The volumes of ${workloadList(cases)} are where no usable node is.`,
      evidence: [
        ...pinned.map(({ claim, terms }) => `The volume of claim ${claim.metadata.name} needs ${spellTerms(terms)}.`),
        said,
      ],
      advice: [
        {
          text: 'Add or free a node there, or migrate the data; deleting the claim can destroy it. To see the zones',
          command: kubectl(ward.context, 'get', 'nodes', '-L', 'topology.kubernetes.io/zone'),
        },
        { text: 'For new volumes, use a storage class with volumeBindingMode WaitForFirstConsumer.' },
      ],
    }),
  };
}
