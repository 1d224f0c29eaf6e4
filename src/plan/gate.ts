import { traitsOf } from '../findings/codes.ts';
import { rerun } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { CheckedFinding } from '../findings/finding.ts';
import type { Graph } from '../graph/graph.ts';
import { untilTerminating } from '../graph/steps.ts';
import { isPod, uidsOf } from '../k8s/builtin-types.ts';
import { addressOf, type Address } from '../k8s/resource.ts';
import { exempts } from '../steps/exemption.ts';
import { consentKey, objectsOf, openingWrites, type Proposal } from '../steps/step.ts';

/** With --force, a finding's forced steps replace its normal steps. Without it, they are only offered. */
export function gate(context: Context, target: Address, { forcedSteps, ...finding }: CheckedFinding): CheckedFinding {
  if (!forcedSteps) return finding;
  if (context.options.force) return { ...finding, state: 'fixable', steps: forcedSteps.steps };
  return {
    ...finding,
    advice: [...finding.advice, { text: forcedSteps.offer, command: rerun(context, target, { force: true }) }],
  };
}

/** Withdraws the steps that a saved plan does not cover, or that are useless or harmful while the target is blocked. */
export function holdBack(
  context: Context,
  { of, gaps }: Pick<Graph, 'of' | 'gaps'>,
  proposed: readonly CheckedFinding[],
): CheckedFinding[] {
  const findings = proposed.map((finding) => withinSavedPlan(context, finding));
  const stops = findings.filter(({ state }) => state === 'blocked');
  const mayHavePods = of === 'namespace' && gaps.some(isPod);
  if (stops.length === 0) return mayHavePods ? findings.map(untilPodsAreSeen) : findings;
  const stopsAll = stops.some((each) => traitsOf(each).stopsAllSteps);
  // A namespace deletes nothing else while a pod remains. Orphans are fixed all together or not at all.
  const contentStays = of === 'orphans' || mayHavePods || stops.some(({ affected }) => affected.some(isPod));
  const isUseful = (finding: CheckedFinding, proposal: Proposal): boolean => {
    const { stage } = proposal.kind === 'temporary' ? proposal.apply : proposal;
    if (stopsAll || stage === 'last-nudge' || (stage === 'namespace-finalizers' && !context.options.finalize))
      return false;
    if (contentStays && ['nudge', 'wait-for-deletion', 'remove-later', 'cleanup'].includes(stage)) return false;
    return finding.state !== 'waiting' || context.options.finalize;
  };
  // A stopped controller's objects are not changed until the user chooses with --cleanup.
  const undecided = uidsOf(stops.filter((each) => traitsOf(each).awaitsChoice).flatMap(({ affected }) => affected));
  const narrowed = (each: Proposal): Proposal[] => {
    if (each.kind !== 'wait' || each.stage !== 'wait-for-deletion') return [each];
    const objects = each.objects.filter(({ uid = '' }) => !undecided.has(uid));
    return objects.length > 0 ? [{ ...each, objects }] : [];
  };
  const left = findings.map((finding) => ({
    ...finding,
    steps: finding.steps.filter((proposal) => isUseful(finding, proposal)).flatMap(narrowed),
  }));
  // A bypass is withdrawn if none of the remaining steps needs it.
  const planned = left.flatMap(({ steps }) => steps);
  const touched = new Set(
    planned.flatMap((each) => (each.kind === 'temporary' ? [] : objectsOf(each))).map(({ uid }) => uid),
  );
  const written = openingWrites(planned).map(({ address }) => address);
  const isUnneeded = ({ affected }: CheckedFinding, each: Proposal): boolean => {
    if (each.kind !== 'temporary' || each.apply.change.op !== 'exempt' || context.options.finalize) return false;
    const { exemption } = each.apply.change;
    return exemption.by === 'namespace'
      ? !affected.some(({ metadata }) => touched.has(metadata.uid))
      : ![...affected.map(addressOf), ...written].some((address) => exempts(exemption, address));
  };
  return left.map((finding) => ({ ...finding, steps: finding.steps.filter((each) => !isUnneeded(finding, each)) }));
}

export const isAllowed = ({ allowed }: Context, proposal: Proposal): boolean =>
  !allowed || openingWrites([proposal]).every((write) => allowed.has(consentKey(write)));

function withinSavedPlan(context: Context, finding: CheckedFinding): CheckedFinding {
  const steps = finding.steps.filter((proposal) => isAllowed(context, proposal));
  if (steps.length === finding.steps.length) return finding;
  const advice = [
    ...finding.advice,
    { text: 'The saved plan does not include all steps for this cause. Make a new plan.' },
  ];
  return { ...finding, state: 'blocked', advice, steps: openingWrites(steps).length > 0 ? steps : [] };
}

/** A namespace deletes its other content only after its pods. If they cannot be listed, that may never happen. */
const untilPodsAreSeen = (finding: CheckedFinding): CheckedFinding => ({
  ...finding,
  steps: finding.steps.flatMap<Proposal>((step) =>
    step.kind === 'write' && step.stage === 'remove-later' ? untilTerminating([step.address]) : [step],
  ),
});
