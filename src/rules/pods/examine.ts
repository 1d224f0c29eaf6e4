import { isTrue } from '../../model/readiness.ts';
import { isFinished } from '../deletion/pod.ts';
import { eventsOf, nodesOf, type Pod, type Workload } from './census.ts';
import { claim } from './claim.ts';
import { containerConfig, crash } from './crash.ts';
import type { Case, Diagnosis, Patient, PodRule, Ward } from './diagnosis.ts';
import { eviction } from './eviction.ts';
import { imagePull } from './image-pull.ts';
import { missingAccount, missingConfig } from './missing-config.ts';
import { noPod, shortMakers } from './no-pod.ts';
import { nodeDown } from './node-down.ts';
import { behindFullDisk, nodePressure, shortSince } from './node-pressure.ts';
import { notReady } from './not-ready.ts';
import { sandbox } from './sandbox.ts';
import { gated, schedulerAbsent } from './scheduler.ts';
import { statusLag } from './status-lag.ts';
import { unwellSince } from './symptoms.ts';
import { standingWarnings } from './timeline.ts';
import { unschedulable } from './unschedulable.ts';
import { volume } from './volume.ts';

/** A new cause is one more rule here. The first that knows a pod has it, so the deeper causes come first. */
const FOR_THE_LIVING: readonly PodRule[] = [
  nodeDown,
  statusLag,
  nodePressure,
  gated,
  claim,
  schedulerAbsent,
  unschedulable,
  missingConfig,
  missingAccount,
  volume,
  sandbox,
  imagePull,
  containerConfig,
  crash,
  behindFullDisk,
];
const FOR_THE_DEAD: readonly PodRule[] = [nodePressure, eviction, crash];

function diagnose(ward: Ward, patient: Patient): Diagnosis {
  for (const rule of isFinished(patient.pod) ? FOR_THE_DEAD : FOR_THE_LIVING) {
    const diagnosis = rule(ward, patient);
    if (diagnosis) return diagnosis;
  }
  return notReady(ward, patient);
}

/** Diagnoses each unwell pod of these workloads. Events and nodes are read only once something is wrong. */
export function examine(ward: Ward, workloads: readonly Workload[]): { cases: Case[]; young: Pod[] } {
  const { look, census, context } = ward;
  const isOld = (since: number): boolean =>
    context.options.stuckAfter === 0 || look.now - since >= context.options.stuckAfter;
  const { unwell, short } = look.once('unwell', () => ({
    unwell: workloads.flatMap((workload) => {
      const isServing = workload.pods.some((pod) => isTrue(pod, 'Ready'));
      return workload.pods.flatMap((pod) => {
        const since = unwellSince(pod, workload, look.now, isServing);
        return since === undefined ? [] : [{ pod, workload, isDue: isOld(since) || isOld(shortSince(look, pod)) }];
      });
    }),
    short: workloads.filter((workload) => shortMakers(workload).length > 0),
  }));
  const due = unwell.filter(({ isDue }) => isDue);
  const [first] = due;
  if (first)
    look.all(
      () => nodesOf(look),
      () => eventsOf(look, census, first.pod),
    );
  const cases = look.all(
    () =>
      look.each(due, ({ pod, workload }) =>
        look.once(`case ${pod.metadata.uid}`, (): Case[] => {
          const events = eventsOf(look, census, pod);
          const patient = { pod, workload, events, warnings: standingWarnings(pod, events) };
          return [{ workload, patient, diagnosis: diagnose(ward, patient) }];
        }),
      ),
    () =>
      look.each(short, (workload): Case[] => {
        const found = noPod(ward, workload);
        return found && isOld(found.since) ? [{ workload, diagnosis: found.diagnosis }] : [];
      }),
  );
  return { cases: cases.flat(2), young: unwell.filter(({ isDue }) => !isDue).map(({ pod }) => pod) };
}
