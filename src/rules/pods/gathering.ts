import { kubectl } from '../../model/commands.ts';
import { isTrue } from '../../model/readiness.ts';
import { count, uniqueBy } from '../../model/words.ts';
import { isLive, type Workload } from './census.ts';
import { atNode, describeNode, nodeList, nodesBlamed, type Case, type Diagnosis, type Ward } from './diagnosis.ts';
import { PRESSURES } from './node-pressure.ts';

/** While one node still has a shortage, what it left on the others belongs to the same cause, and is not cleared. */
function joinPressures(cases: readonly Case[]): Case[] {
  const current = new Map(
    PRESSURES.map(({ code }) => [
      code as string,
      cases.find(({ diagnosis }) => diagnosis.code === code && !diagnosis.cure)?.diagnosis,
    ]),
  );
  return cases.map((each) => {
    const lasting = current.get(each.diagnosis.code);
    return lasting ? { ...each, diagnosis: { ...lasting, nodes: each.diagnosis.nodes } } : each;
  });
}

/** A replacement that is only starting is the tail of the shortage that evicted the pod before it. */
function joinReplacements(cases: readonly Case[]): Case[] {
  const isShortage = ({ diagnosis }: Case): boolean => PRESSURES.some(({ code }) => code === diagnosis.code);
  const past = new Map(
    cases.filter((each) => each.diagnosis.cure && isShortage(each)).map((each) => [each.workload, each.diagnosis]),
  );
  return cases.map((each) => {
    const shortage =
      each.diagnosis.cure === 'wait' && /^(pod-starting|node-status-late)$/.test(each.diagnosis.code)
        ? past.get(each.workload)
        : undefined;
    return shortage ? { ...each, diagnosis: { ...shortage, cure: 'wait' } } : each;
  });
}

/** Unlike faults are one node's when several workloads fail there, run well elsewhere, and are much of its load. */
function blameNodes(ward: Ward, cases: readonly Case[]): Case[] {
  const readyOn = ({ item, pods }: Workload): Set<string | undefined> =>
    ward.look.once(
      `ready on ${item.metadata.uid}`,
      () => new Set(pods.filter((pod) => isTrue(pod, 'Ready')).map(({ spec }) => spec?.nodeName)),
    );
  const nodeOf = ({ patient }: Case): string | undefined => patient?.pod.spec?.nodeName;
  const odd = cases.filter(
    (each) => each.diagnosis.isVague && readyOn(each.workload).size > 0 && !readyOn(each.workload).has(nodeOf(each)),
  );
  if (odd.length === 0) return [...cases];
  const load = Map.groupBy(ward.census.pods.filter(isLive), ({ spec }) => spec?.nodeName);
  const moved = new Map<Case, Diagnosis>();
  for (const [name, here] of Map.groupBy(odd, nodeOf)) {
    const workloads = uniqueBy(here, ({ workload }) => workload);
    const share = here.length / (load.get(name)?.length ?? 1);
    if (!name || workloads.length < 2 || share < (workloads.length > 2 ? 0.25 : 0.5)) continue;
    const diagnosis: Diagnosis = {
      ...atNode(ward, name),
      code: 'node-suspect',
      identity: 'nodes',
      explain(all) {
        const accounts = workloads.slice(0, 3).map((each) => each.diagnosis.explain([each]));
        return {
          summary: `Failures gather on ${nodeList(nodesBlamed(all))}: ${count(new Set(all.map(({ workload }) => workload)).size, 'workload')} fail there, and are ready on other nodes.`,
          evidence: accounts.map(({ summary }) => summary),
          advice: [
            describeNode(ward, [name], 'Look at the node before the workloads'),
            { text: 'To keep new pods off it meanwhile', command: kubectl(ward.context, 'cordon', name) },
            ...accounts.slice(0, 1).flatMap(({ advice }) => advice.slice(0, 1)),
          ],
        };
      },
    };
    for (const each of here) moved.set(each, diagnosis);
  }
  return cases.map((each) => ({ ...each, diagnosis: moved.get(each) ?? each.diagnosis }));
}

/** What no single pod shows. */
export const regroup = (ward: Ward, cases: readonly Case[]): Case[] =>
  blameNodes(ward, joinReplacements(joinPressures(cases)));
