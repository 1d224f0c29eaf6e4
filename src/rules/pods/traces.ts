import { PODS } from '../../model/builtin-types.ts';
import type { Cause, Trace } from '../../model/cause.ts';
import { conditionOf } from '../../model/objects.ts';
import { isReady, isTrue, wantedPods } from '../../model/readiness.ts';
import { addressOf, itemOf, label } from '../../model/resource.ts';
import type { Wait } from '../../model/step.ts';
import { duration } from '../../model/words.ts';
import { holdBack } from '../../plan/gate.ts';
import { keyOfCase, outlines, readyPods, type Treated } from './causes.ts';
import { isLive, timeAt, type Pod, type Workload } from './census.ts';
import { atWorkload, type Case, type Ward } from './diagnosis.ts';
import { onItsWay } from './not-ready.ts';
import { treat, vet } from './remedy.ts';

/** A container without a probe is Ready from its first moment, also when it crashes in its second. */
const PROOF = 5000;

/** A Job can finish, and a lone pod can also be deleted, while it is waited for. */
const SUCCESS: Readonly<Record<string, string>> = { Job: 'running or complete', Pod: 'no longer stuck' };

const provenAt = ({ pods }: Workload): number =>
  pods
    .filter(isLive)
    .reduce((latest, pod) => Math.max(latest, timeAt(conditionOf(pod, 'Ready')?.lastTransitionTime) + PROOF), 0);

/** The controller's count and our own must agree, since either can be a moment old. */
function isUp(workload: Workload): boolean {
  const { item, object } = workload;
  return (
    isReady(item.type.kind, object) && (item.type === PODS || readyPods(workload) >= wantedPods(item.type.kind, object))
  );
}

/** A workload that was stuck stays a case until it is seen ready, even when none of its pods shows a fault. */
export function convalescence({ look }: Ward, workload: Workload): Case[] {
  const name = label(workload.item);
  if (isTrue(workload.object, 'Failed')) {
    const explain = (): { summary: string; evidence: []; advice: [] } => ({
      summary: `${name} has failed.`,
      evidence: [],
      advice: [],
    });
    return [{ workload, diagnosis: { ...atWorkload(workload), code: 'pod-dead', explain } }];
  }
  if (!isUp(workload))
    return [{ workload, diagnosis: onItsWay(workload, `${name} does not have all of its pods ready.`) }];
  return look.now < provenAt(workload)
    ? [{ workload, diagnosis: onItsWay(workload, `${name} has only just become ready.`) }]
    : [];
}

function closing({ look }: Ward, workload: Workload): Wait {
  const base = { kind: 'wait', objects: [addressOf(workload.item)] } as const;
  // Rounded, so that workloads that came up together share one step.
  const at = Math.ceil(provenAt(workload) / PROOF) * PROOF;
  return isUp(workload) && look.now < provenAt(workload)
    ? { ...base, stage: 'finalized', until: { state: 'time', at }, action: `Give {} ${duration(PROOF)} to prove ready` }
    : { ...base, stage: 'gone', until: { state: 'ready' }, action: 'Wait for {} to be ready' };
}

/** One trace a workload. Each carries its share of its causes, which the assessor merges again. */
export function tracesOf(ward: Ward, cases: readonly Case[], isChosen: (pod: Pod) => boolean): Trace[] {
  const treatments = vet(
    ward,
    cases.map((each) => treat(ward, each, isChosen)),
  );
  const treated = cases.map((each, index): Treated => ({ ...each, stance: 'stop', ...treatments[index] }));
  const outlined = outlines(ward, treated);
  return [...Map.groupBy(treated, ({ workload }) => workload)].map(([workload, own]): Trace => {
    const shares = [...Map.groupBy(own, keyOfCase)].flatMap(([key, some]): Cause[] => {
      const outline = outlined.get(key);
      const stance = (['stop', 'fix'] as const).find((worst) => some.some((each) => each.stance === worst)) ?? 'wait';
      const affected = some.map(({ patient }) => (patient ? itemOf(PODS, patient.pod) : workload.item));
      return outline ? [{ ...outline, stance, affected, remedy: some.flatMap(({ write }) => write ?? []) }] : [];
    });
    const causes = holdBack(ward.context, 'object', [...shares, ...own.flatMap(({ refusal }) => refusal ?? [])]);
    return {
      of: 'workload',
      target: addressOf(workload.item),
      headline: `${label(workload.item)} has pods that do not run.`,
      success: `${label(workload.item)} is ${SUCCESS[workload.item.type.kind] ?? 'ready'}.`,
      causes,
      closing: causes.some(({ stance }) => stance === 'stop') ? [] : [closing(ward, workload)],
      blockers: [],
      remaining: 0,
      fingerprint: [own.length, readyPods(workload)].join(),
    };
  });
}
