import type { V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, VOLUMES } from '../../model/builtin-types.ts';
import type { CauseCode } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionOf, type Stored } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { itemOf, referenceTo } from '../../model/resource.ts';
import { listOf, unique } from '../../model/words.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { bornAt, directory, nodesOf, type Node, type Pod } from './census.ts';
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
import { PRESSURES, relievedAt, underPressure } from './node-pressure.ts';
import { barringTaints, isHealthTaint, isSelected, spellSelection, spellTaint, spellTerms } from './placement.ts';
import { beyondAll, shortOf } from './resources.ts';

/** The scheduler tries every waiting pod again at least this often. */
const RETRY = 330_000;
const SHALLOW =
  /taint|were unschedulable|node affinity\/selector|node selector|NodeAffinity|requested (node name|hostname)/;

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
function candidates({ look }: Ward, pod: Pod): { selected: Node[]; open: Node[] } | undefined {
  const nodes = nodesOf(look);
  const key = JSON.stringify([pod.spec?.nodeSelector, pod.spec?.affinity?.nodeAffinity, pod.spec?.tolerations]);
  return look.once(`candidates ${key}`, () => {
    const selected = nodes && [...nodes.values()].filter((node) => isSelected(pod, node));
    return selected && { selected, open: selected.filter((node) => barringTaints(pod, node).every(isHealthTaint)) };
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
  const deep = reasonsIn(message).filter(({ text }) => !SHALLOW.test(text));
  const found = candidates(ward, pod);
  const { selected = [], open = [] } = found ?? {};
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
    return own(
      'node-affinity',
      `selects no node that ${found ? 'exists' : 'it may use'}`,
      'Label or add such a node, or correct the selection',
      `It requires ${spellSelection(pod)}.`,
    );
  if (found && open.length === 0) return tainted(ward, pod, selected, said);
  if (beyondAll(pod, open).length > 0) return shortOf(ward, patient, [], open, said);
  const refusing = deep.reduce((most, { nodes }) => Math.max(most, nodes), 0);
  const sick = sickNodes(ward, pod, open, refusing, message);
  if (sick) return sick;

  const says = (pattern: RegExp): boolean => deep.some(({ text }) => pattern.test(text));
  if (says(/pod (anti-)?affinity|pods anti-affinity|topology spread/))
    return own(
      'pod-affinity',
      'has affinity or spread rules that no node can meet',
      'Add nodes or zones, run fewer replicas, or make the rule a preference',
    );
  if (says(/volume node affinity|PersistentVolume's node affinity|volume zone/)) return volumeZone(ward, patient, said);
  const lacking = deep.flatMap(
    ({ text }) => /^Insufficient (\S+)/.exec(text)?.[1] ?? (text === 'Too many pods' ? 'pods' : []),
  );
  if (lacking.length > 0) return shortOf(ward, patient, lacking, open, said);
  if (says(/free ports/))
    return own(
      'unschedulable',
      'needs a host port that is taken on every node',
      'Drop the hostPort, or run no more replicas than nodes',
    );
  if (!found && message.includes('taint'))
    return own(
      'untolerated-taint',
      'tolerates the taints of no node',
      'If it belongs on those nodes, add the toleration',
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
      const isOwnChange = PRESSURES.some((other) => relievedAt(node, other) !== at);
      return at >= bornAt(pod) && ward.look.now - at < RETRY && (isOwnChange || message.includes(pressure.taint));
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
  const { look, census } = ward;
  const [claims, volumes] = look.all(
    () => directory<Claim>(look, census, CLAIMS),
    () => directory<Stored<V1PersistentVolume>>(look, census, VOLUMES),
  );
  const pinned = claimsOf(pod).flatMap((name) => {
    const claim = claims?.(name, pod.metadata.namespace);
    const where = spellTerms(volumes?.(claim?.spec?.volumeName ?? '')?.spec?.nodeAffinity?.required?.nodeSelectorTerms);
    return claim && where ? [{ claim, where }] : [];
  });
  return {
    ...atWorkload(workload),
    ...(pinned[0] && { subject: referenceTo(itemOf(CLAIMS, pinned[0].claim)) }),
    code: 'volume-zone',
    explain: (cases) => ({
      summary: `The volumes of ${workloadList(cases)} are where no usable node is.`,
      evidence: [
        ...pinned.map(({ claim, where }) => `The volume of claim ${claim.metadata.name} needs ${where}.`),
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
