import { label, referenceTo, type Address, type Item, type Reference } from '../k8s/resource.ts';
import type { Unseen } from '../snapshot/query.ts';
import { homeOf, type Action, type Proposal } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';
import { traitsOf } from './codes.ts';
import type { Area } from './context.ts';
import type { Advice, Cause, CheckedFinding, Observation } from './finding.ts';
import { observed } from './rule.ts';

/** Something worth knowing that is not stuck. */
export interface Notice {
  readonly code: string;
  readonly summary: string;
  /** `warning`: shown once. `data-loss`: shown again with every plan, and only while it is still true. */
  readonly level?: 'warning' | 'data-loss';
  /** It is still reported when the run diagnoses its targets again. */
  readonly isRepeated?: boolean;
  /** What the user selected does not exist, so no all-clear is printed. */
  readonly replacesAllClear?: boolean;
  /** The scan could not check these areas. */
  readonly unchecked?: readonly Area[];
  readonly affected?: readonly Reference[];
  readonly details?: readonly string[];
  readonly advice?: readonly Advice[];
}

/** One thing that is stuck, and why. */
export interface TargetResult {
  readonly target: Address;
  /** Absent for a workload, which is listed under its causes. */
  readonly headline?: string;
  /** What to call a target that is not an object in the cluster. */
  readonly name?: string;
  /** What to say when it is fixed, in place of "it is gone". */
  readonly success?: string;
  readonly findings: readonly CheckedFinding[];
  /** What was found by following `because`. These have no steps, and the plan does not depend on them. */
  readonly deeper?: readonly CheckedFinding[];
  /** The steps that belong to no single finding, such as the wait for the target. */
  readonly finalSteps: readonly Proposal[];
  readonly isTeardown?: boolean;
  /** The user named this object, and it is not being deleted. So --fix applies to it. */
  readonly isNamedLive?: boolean;
  /** The namespace that a teardown is about. Objects in it are named without their namespace. */
  readonly home?: string;
  /** For a teardown, the waves after the current one. They run after every other step, in this order. */
  readonly later?: readonly Action[];
  /** The objects that block the target, each with the UID of the object that waits for it. */
  readonly blockers?: readonly { readonly item: Item; readonly holdsUp?: string; readonly note: string }[];
  /** How many objects must still be deleted. */
  readonly remaining?: number;
  /** Changes whenever the target makes progress. */
  readonly fingerprint: string;
}

export const homeOfResults = (results: readonly TargetResult[]): string | undefined =>
  homeOf(results.map(({ target, home }) => (home ? { ...target, namespace: home } : target)));

export interface Diagnosis {
  readonly results: readonly TargetResult[];
  readonly notices: readonly Notice[];
}

export const gather = (parts: readonly Partial<Diagnosis>[]): Diagnosis => ({
  results: parts.flatMap(({ results }) => results ?? []),
  notices: parts.flatMap(({ notices }) => notices ?? []),
});

export const onlyNotice = (notice: Notice): Diagnosis => ({ results: [], notices: [notice] });

/** A target that has one finding and no graph. */
export function singleCause(
  target: Address,
  headline: string,
  finding: Observation | CheckedFinding,
  success?: string,
): Diagnosis {
  const checked = 'parts' in finding ? finding : observed(finding);
  const chain = uniqueBy([referenceTo(target), finding.subject], (each) => label(each)).map((object) => ({ object }));
  return {
    results: [{ target, headline, success, findings: [{ ...checked, chain }], finalSteps: [], fingerprint: '' }],
    notices: [],
  };
}

/** A target that could not be diagnosed again. It does not count as fixed. `why` follows its name. */
export const notConfirmed = (target: Address, code: Observation['code'], why: string): Diagnosis =>
  singleCause(target, 'The result could not be confirmed.', {
    code,
    groupKey: label(target),
    subject: referenceTo(target),
    affected: [],
    state: 'blocked',
    summary: `${label(target)} ${why}.`,
    advice: [{ text: 'Run this command again to see what is still stuck.' }],
  });

/** Nothing was found to be stuck, but something could not be read. The target is then only the scope of the search. */
export const isInconclusive = ({ findings }: TargetResult): boolean =>
  findings.length > 0 && findings.every((each) => traitsOf(each).isInconclusive && each.affected.length === 0);

/** A diagnosis with its causes explained and its plan made. */
export interface Assessment extends Diagnosis {
  readonly causes: readonly Cause[];
  readonly plan: readonly Action[];
  readonly unseen: readonly Unseen[];
}
