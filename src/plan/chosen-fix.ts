import type { Context, FixAction, PlanOptions } from '../findings/context.ts';
import type { Diagnosis, TargetResult } from '../findings/diagnosis.ts';
import type { CheckedFinding, Fix } from '../findings/finding.ts';
import { requireForce } from '../findings/rule.ts';
import { couldNotRead } from '../snapshot/query.ts';
import { consentKey, openingWrites, type Proposal } from '../steps/step.ts';
import { unique } from '../text/words.ts';

/** The offered fix that this run makes. Once --fix has planned its writes, it plans those and no others. */
function chosenAmong({ named, options, fixWrites }: Context, fixes: readonly Fix[]): Fix | undefined {
  const own = options.fix ? fixes.filter(({ target }) => target.uid === named) : [];
  if (!fixWrites) return own.find(({ action }) => action === options.fix);
  const isAgreed = (step: Proposal): boolean =>
    openingWrites([step]).every((write) => fixWrites.has(consentKey(write)));
  return own
    .map((fix) => ({ ...fix, steps: fix.steps.filter(isAgreed) }))
    .find(({ steps }) => openingWrites(steps).length > 0);
}

/** The steps of a finding about a named live object. There are none without --fix, so --yes alone changes nothing. */
export function withChosenFix(context: Context, finding: CheckedFinding): CheckedFinding {
  if (!context.named) return finding;
  const fix = chosenAmong(context, finding.fixes ?? []);
  if (!fix) {
    const waits = context.options.fix ? finding.steps.filter(({ kind }) => kind === 'wait') : [];
    return {
      ...finding,
      state: finding.state === 'fixable' ? 'blocked' : finding.state,
      steps: waits,
      forcedSteps: undefined,
    };
  }
  const chosen = { ...finding, notStuck: undefined, fixes: [{ ...fix, isChosen: true }] };
  if (fix.risk === 'forced')
    return {
      ...chosen,
      state: 'blocked',
      steps: [],
      forcedSteps: { offer: `${fix.summary} To do that anyway`, steps: fix.steps },
    };
  const planned: CheckedFinding = { ...chosen, state: 'fixable', steps: fix.steps };
  if (finding.unseen.length === 0) return planned;
  const warning = `${couldNotRead(finding.unseen)} So it is not known whether this step is needed.`;
  return requireForce(planned, warning, 'To continue without that check');
}

/** The offered fixes that change the target itself, and not an object that it waits for. */
export const ownFixes = ({ target, findings }: TargetResult): Fix[] =>
  findings.flatMap(({ fixes = [] }) => fixes).filter((fix) => fix.target.uid === target.uid);

/** The values of --fix that would change one of the named targets. */
export const offeredActions = ({ results }: Diagnosis, { force }: PlanOptions): FixAction[] =>
  unique(
    results
      .filter(({ isNamedLive }) => isNamedLive)
      .flatMap(ownFixes)
      .filter(({ risk }) => force || risk !== 'forced')
      .map(({ action }) => action),
  );
