import { couldNotRead } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { openingWrites, type Proposal, type Write } from '../steps/step.ts';
import type { CheckedFinding, Finding, Observation } from './finding.ts';

/** Makes a finding's irreversible steps need --force, and says why. */
export function requireForce<T extends Finding>(finding: T, warning: string, offer: string): T {
  const force = (write: Write): Write =>
    write.risk === 'safe'
      ? write
      : { ...write, risk: 'forced', consequence: `${warning} ${write.consequence ?? ''}`.trim() };
  const forced = (steps: readonly Proposal[]): Proposal[] =>
    steps.map((step) =>
      step.kind === 'wait' ? step : step.kind === 'write' ? force(step) : { ...step, apply: force(step.apply) },
    );
  const { steps = [], evidence = [], forcedSteps } = finding;
  if (openingWrites(steps).every(({ risk }) => risk === 'safe'))
    return forcedSteps ? { ...finding, forcedSteps: { ...forcedSteps, steps: forced(forcedSteps.steps) } } : finding;
  const offered = { offer, steps: forced(steps) };
  return { ...finding, state: 'blocked', evidence: [...evidence, warning], steps: [], forcedSteps: offered };
}

const checked = (finding: Finding): CheckedFinding => ({
  steps: [],
  evidence: [],
  advice: [],
  unseen: [],
  chain: [],
  parts: [finding],
  ...finding,
});

export const observed: (observation: Observation) => CheckedFinding = checked;

/** Runs a rule. If one of its reads fails, its steps that cannot be undone are planned only with --force. */
export function runRule(read: Reader, rule: () => readonly Finding[]): CheckedFinding[] {
  const { value, unseen } = read.track(rule);
  if (unseen.length === 0) return value.map(checked);
  const warning = `${couldNotRead(unseen)} So it is not known whether this step is needed, or what else it deletes.`;
  return value.map((finding) => ({
    ...requireForce(checked(finding), warning, 'To continue without that check'),
    unseen,
  }));
}
