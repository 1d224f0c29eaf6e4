import { isFinished } from '../deletion/pod.ts';
import { isAgent } from './agents.ts';
import { nodeOf, type Case, type Diagnosis, type Ward } from './diagnosis.ts';
import { pullFailureOf } from './pull-failure.ts';
import { isOfEarlierShortage, PRESSURES } from './node-pressure.ts';
import { blameNodes } from './suspect.ts';

/** While one node still has a shortage, what it left on the others belongs to the same cause, and is not cleared. */
function joinPressures(ward: Ward, cases: readonly Case[]): Case[] {
  const current = new Map(
    PRESSURES.map((pressure) => [
      pressure.code as string,
      {
        pressure,
        lasting: cases.find(({ diagnosis }) => diagnosis.code === pressure.code && !diagnosis.cure)?.diagnosis,
      },
    ]),
  );
  return cases.map((each) => {
    const { pressure, lasting } = current.get(each.diagnosis.code) ?? {};
    if (!pressure || !lasting) return each;
    if (each.diagnosis.cure === 'clear' && each.patient && isOfEarlierShortage(ward, each.patient.pod, pressure))
      return each;
    return { ...each, diagnosis: { ...lasting, nodes: each.diagnosis.nodes } };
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

/** The lasting causes of these kinds, by each node that they blame. */
function hostsByNode(cases: readonly Case[], codes: RegExp): Map<string | undefined, Diagnosis> {
  const hosts = cases.map(({ diagnosis }) => diagnosis).filter(({ code, cure }) => !cure && codes.test(code));
  return new Map(
    hosts.flatMap((host) => (host.nodes ?? []).map((name) => [name, { ...host, nodes: [name] }] as const)),
  );
}

/** A fault that stops every new pod on a node also explains those whose events are gone, and takes in its failing agent. */
function joinNeighbours(cases: readonly Case[]): Case[] {
  const stopping = hostsByNode(cases, /^(node-(status-late|network-down|addresses-exhausted)|sandbox-failed)$/);
  const served = [
    ['network', hostsByNode(cases, /^node-network-down$/)],
    ['storage', hostsByNode(cases, /^csi-driver-missing$/)],
  ] as const;
  return cases.map((each) => {
    const { patient, diagnosis } = each;
    if (!patient || diagnosis.nodes || diagnosis.cure || isFinished(patient.pod)) return each;
    const common = diagnosis.isMute ? stopping.get(nodeOf(each)) : undefined;
    if (common) return { ...each, diagnosis: common };
    const host = served.find(([role]) => isAgent(patient.pod, role))?.[1].get(nodeOf(each));
    return host ? { ...each, diagnosis: { ...host, link: diagnosis } } : each;
  });
}

/** Older kubelets give the reason for a failed pull only for a moment. Another pod with that image may still show it. */
function joinPulls(cases: readonly Case[]): Case[] {
  const imageOf = ({ patient }: Case): string | undefined => patient && pullFailureOf(patient)?.image;
  const known = new Map(
    cases
      .filter(({ diagnosis: { code, cure } }) => !cure && /^(registry-|image-(?!pull-failed))/.test(code))
      .map((each) => [imageOf(each), each.diagnosis]),
  );
  return cases.map((each) => {
    // A replacement would meet that failure too.
    const isMute = each.patient && pullFailureOf(each.patient)?.kind === 'unknown';
    const isOpen =
      each.diagnosis.code === 'image-pull-failed'
        ? !each.diagnosis.cure
        : each.diagnosis.code === 'node-disk-pressure' && each.diagnosis.cure;
    const reason = isMute && isOpen && known.get(imageOf(each));
    return reason ? { ...each, diagnosis: reason } : each;
  });
}

/** What no single pod shows. */
export const regroup = (ward: Ward, cases: readonly Case[]): Case[] =>
  blameNodes(ward, joinNeighbours(joinPulls(joinReplacements(joinPressures(ward, cases)))));
