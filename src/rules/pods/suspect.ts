import { kubectl } from '../../model/commands.ts';
import { isTrue } from '../../model/readiness.ts';
import { count, unique, uniqueBy } from '../../model/words.ts';
import { bornAt, controllerOf, isLive, nodesOf, type Pod } from './census.ts';
import {
  atNode,
  describeNode,
  nodeList,
  nodeOf,
  nodesBlamed,
  patientsOf,
  type Case,
  type Diagnosis,
  type Ward,
} from './diagnosis.ts';

const oneEach = (cases: readonly Case[]): Case[] => uniqueBy(cases, ({ workload }) => workload);

/** That an earlier template runs well says nothing about a node. */
const revisionOf = (pod: Pod): string =>
  `${controllerOf(pod)?.uid ?? ''} ${pod.metadata.labels?.['controller-revision-hash'] ?? ''}`;

/** The faults of workloads that run well elsewhere, if they are much of the node's load. */
function oddOnes({ look }: Ward, name: string, here: readonly Case[], load: readonly Pod[]): Case[] {
  const readyOn = ({ workload: { item, pods }, patient }: Case): Set<string | undefined> => {
    const revision = patient && revisionOf(patient.pod);
    return look.once(`ready on ${item.metadata.uid} ${revision ?? ''}`, () => {
      const ready = pods.filter((pod) => isTrue(pod, 'Ready') && revisionOf(pod) === revision);
      return new Set(ready.map(({ spec }) => spec?.nodeName));
    });
  };
  const odd = here.filter((each) => readyOn(each).size > 0 && !readyOn(each).has(name));
  const workloads = oneEach(odd).length;
  return workloads >= 2 && odd.length / load.length >= (workloads > 2 ? 0.25 : 0.5) ? odd : [];
}

/** The pods that wait without a reason, if the node has started none since the first of them came. */
function stalledOnes(here: readonly Case[], load: readonly Pod[]): Case[] {
  const mute = here.filter(({ diagnosis }) => diagnosis.isMute);
  const since = patientsOf(mute).reduce((earliest, { pod }) => Math.min(earliest, bornAt(pod)), Infinity);
  const hasStarted = load.some((pod) => pod.status?.phase === 'Running' && bornAt(pod) >= since);
  return oneEach(mute).length >= 2 && !hasStarted ? mute : [];
}

/** Unlike faults of several workloads are one node's, when other nodes do not have them. */
export function blameNodes(ward: Ward, cases: readonly Case[]): Case[] {
  const vague = Map.groupBy(
    cases.filter(({ diagnosis }) => diagnosis.isVague),
    nodeOf,
  );
  if (vague.size === 0) return [...cases];
  const loads = Map.groupBy(ward.census.pods.filter(isLive), ({ spec }) => spec?.nodeName);
  const hasWellNode = [...(nodesOf(ward.look) ?? [])].some(
    ([name, node]) => isTrue(node, 'Ready') && !vague.get(name)?.some(({ diagnosis }) => diagnosis.isMute),
  );
  const moved = new Map<Case, Diagnosis>();
  for (const [name, here] of vague) {
    if (!name) continue;
    const load = loads.get(name) ?? [];
    const odd = unique([...oddOnes(ward, name, here, load), ...(hasWellNode ? stalledOnes(here, load) : [])]);
    const diagnosis: Diagnosis = {
      ...atNode(ward, name),
      code: 'node-suspect',
      identity: 'nodes',
      explain(all) {
        const accounts = oneEach(odd)
          .slice(0, 3)
          .map((each) => each.diagnosis.explain([each]));
        return {
          summary: `Failures gather on ${nodeList(nodesBlamed(all))}: ${count(oneEach(all).length, 'workload')} fail there, and not in this way on other nodes.`,
          evidence: accounts.map(({ summary }) => summary),
          advice: [
            describeNode(ward, [name], 'Look at the node before the workloads'),
            { text: 'To keep new pods off it meanwhile', command: kubectl(ward.context, 'cordon', name) },
            ...accounts.slice(0, 1).flatMap(({ advice }) => advice.slice(0, 1)),
          ],
        };
      },
    };
    for (const each of odd) moved.set(each, diagnosis);
  }
  return cases.map((each) => ({ ...each, diagnosis: moved.get(each) ?? each.diagnosis }));
}
