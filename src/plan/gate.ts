import type { Cause } from '../model/cause.ts';
import { rerun } from '../model/commands.ts';
import type { Context } from '../model/context.ts';
import { exempts } from '../model/exemption.ts';
import { addressOf, type Address } from '../model/resource.ts';
import { consentKey, objectsOf, openingWrites, type Proposal } from '../model/step.ts';

/** With --force, a cause's forced steps take the place of its others. Without, they are only offered. */
export function gate(context: Context, target: Address, { override, ...cause }: Cause): Cause {
  if (!override) return cause;
  if (context.options.force) return { ...cause, stance: 'fix', remedy: override.remedy };
  return {
    ...cause,
    advice: [...cause.advice, { text: override.offer, command: rerun(context, target, { force: true }) }],
  };
}

/** Withdraws what a saved plan does not cover, and what is pointless or harmful while the target cannot finish. */
export function holdBack(
  context: Context,
  of: 'namespace' | 'object' | 'orphans',
  proposed: readonly Cause[],
): Cause[] {
  const causes = proposed.map((cause) => withinSavedPlan(context, cause));
  const stops = causes.filter(({ stance }) => stance === 'stop');
  if (stops.length === 0) return causes;
  const frozen = stops.some(({ code }) => code === 'volumes-at-risk' || code === 'namespace-reused');
  // A namespace marks nothing else while a pod remains, and orphans are released together or not at all.
  const neverMarked =
    of === 'orphans' || stops.some(({ affected }) => affected.some(({ type }) => type.kind === 'Pod'));
  const isUseful = (cause: Cause, proposal: Proposal): boolean => {
    const { stage } = proposal.kind === 'detour' ? proposal.apply : proposal;
    if (frozen || stage === 'last-prod' || (stage === 'own' && !context.options.finalize)) return false;
    if (neverMarked && ['prod', 'mark', 'release', 'cleanup'].includes(stage)) return false;
    return cause.stance !== 'wait' || context.options.finalize;
  };
  // Nothing is done to a stopped controller's objects until --cleanup says which way.
  const undecided = new Set(
    stops
      .filter(({ code }) => code === 'controller-stopped')
      .flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)),
  );
  const narrowed = (each: Proposal): Proposal[] => {
    if (each.kind !== 'wait' || each.stage !== 'mark') return [each];
    const objects = each.objects.filter(({ uid = '' }) => !undecided.has(uid));
    return objects.length > 0 ? [{ ...each, objects }] : [];
  };
  const left = causes.map((cause) => ({
    ...cause,
    remedy: cause.remedy.filter((proposal) => isUseful(cause, proposal)).flatMap(narrowed),
  }));
  // Nothing is exempted from a webhook that none of the remaining steps would meet.
  const steps = left.flatMap(({ remedy }) => remedy);
  const touched = new Set(
    steps.flatMap((each) => (each.kind === 'detour' ? [] : objectsOf(each))).map(({ uid }) => uid),
  );
  const written = openingWrites(steps).map(({ address }) => address);
  const isIdle = ({ affected }: Cause, each: Proposal): boolean => {
    if (each.kind !== 'detour' || each.apply.change.op !== 'exempt' || context.options.finalize) return false;
    const { exemption } = each.apply.change;
    return exemption.by === 'namespace'
      ? !affected.some(({ metadata }) => touched.has(metadata.uid))
      : ![...affected.map(addressOf), ...written].some((address) => exempts(exemption, address));
  };
  return left.map((cause) => ({ ...cause, remedy: cause.remedy.filter((each) => !isIdle(cause, each)) }));
}

export const isAllowed = ({ allowed }: Context, proposal: Proposal): boolean =>
  !allowed || openingWrites([proposal]).every((write) => allowed.has(consentKey(write)));

function withinSavedPlan(context: Context, cause: Cause): Cause {
  const remedy = cause.remedy.filter((proposal) => isAllowed(context, proposal));
  if (remedy.length === cause.remedy.length) return cause;
  const advice = [...cause.advice, { text: 'The saved plan does not cover all of this. Make a new one.' }];
  return { ...cause, stance: 'stop', advice, remedy: openingWrites(remedy).length > 0 ? remedy : [] };
}
