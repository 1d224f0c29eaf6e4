import type { Cause } from '../../model/cause.ts';
import { isDone } from '../../model/change.ts';
import type { Context } from '../../model/context.ts';
import { failedWebhook, isForbidden, isStale } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { openingWrites, type Check, type Proposal, type Write } from '../../model/step.ts';
import { gate } from '../../plan/gate.ts';
import { deadWebhooks } from './dead-webhook.ts';
import { orphanInTheWay } from './orphans.ts';
import { lacksNamespace, ourProbes, probeOf, theirProbes, tryOut, type Outcome } from './probes.ts';
import { refusalOf } from './refusal.ts';
import type { Scene } from './scene.ts';
import { standInProbes } from './stand-in.ts';

/** Causes that only say "it has not happened", which a refusal explains better. */
const isSymptom = ({ code, stance }: Cause): boolean =>
  code === 'pod-not-stopping' || code === 'builtin-finalizer' || (code === 'job-tracking' && stance === 'stop');

/** Tries the steps, and what others must do, as dry runs. Refusals become causes, and refused steps are withdrawn. */
export function admission(look: Look, context: Context, scene: Scene, proposed: readonly Cause[]): Cause[] {
  const causes = look.each(proposed, (cause) => ({ ...cause, remedy: withWholeObjects(look, context, cause.remedy) }));
  const writes = causes.flatMap(({ remedy }) => remedy).flatMap(triableWrites);
  const probes = look.all(
    () => standInProbes(context, scene, writes),
    () => ourProbes(look, context, scene, writes),
    () => theirProbes(look, context, scene, writes),
  );
  const outcomes = look.each(probes.flat(), (probe) => tryOut(look, context, probe));
  const refusals = look.each(outcomes, (outcome) =>
    lacksNamespace(outcome) ? orphanInTheWay(context, scene, outcome.probe) : refusalOf(look, context, outcome),
  );
  const refused = outcomes.filter((_, index) => refusals[index]);
  const hopeless = new Set(refused.map(({ probe }) => probe.address.uid));
  const dead = deadWebhooks(
    look,
    context,
    scene,
    outcomes.filter(({ probe }) => !hopeless.has(probe.address.uid)),
  ).map((cause) => gate(context, scene.target, cause));

  const found = [...refusals.filter((cause) => cause !== undefined), ...dead];
  const explained = new Set(found.flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)));
  const stopped = new Set(
    found
      .filter(({ stance }) => stance === 'stop')
      .flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)),
  );
  const withdrawn = new Set(refused.map(({ probe }) => probe.write));
  const unreachable = dead.some(({ stance }) => stance === 'stop');
  for (const { probe, failures } of outcomes)
    if (unreachable && failures.some(failedWebhook)) withdrawn.add(probe.write);
  const checks = new Map(outcomes.map((outcome) => [outcome.probe.write, checkOf(outcome)]));

  const kept = causes.filter(
    (cause) => !(isSymptom(cause) && cause.affected.every(({ metadata }) => explained.has(metadata.uid))),
  );
  const vetted = look.each(kept, (cause): Cause => {
    const lost = (write: Write): boolean =>
      withdrawn.has(write) || (write.stage === 'release' && stopped.has(write.address.uid ?? ''));
    const remedy = cause.remedy.filter((each) => !triableWrites(each).some(lost));
    const emptied =
      remedy.length < cause.remedy.length && (cause.code === 'volumes-at-risk' || openingWrites(remedy).length === 0);
    return emptied
      ? { ...cause, stance: 'stop', remedy: [] }
      : { ...cause, remedy: checked(look, context, remedy, (write) => checks.get(write)) };
  });
  return [...look.each(found, (cause) => ({ ...cause, remedy: checkedAlone(look, context, cause.remedy) })), ...vetted];
}

/** What is set aside must be let back in, and admission answers a create before the server says "it exists". */
const triableWrites = (proposal: Proposal): Write[] => [
  ...openingWrites([proposal]),
  ...(proposal.kind === 'detour' && proposal.restore.change.op === 'create' ? [proposal.restore] : []),
];

/** A diff shows its lines of context, so it reads the objects that rules know by their metadata alone. */
export function withWholeObjects(look: Look, { mode }: Context, proposals: readonly Proposal[]): readonly Proposal[] {
  if (mode !== 'diff') return proposals;
  return look.each(proposals, (proposal) => {
    if (proposal.kind !== 'write' || !proposal.seen || proposal.seen.kind) return proposal;
    const whole = look.peek(proposal.address);
    return whole && whole.metadata.uid === proposal.address.uid && !isDone(proposal.change, whole)
      ? { ...proposal, seen: whole }
      : proposal;
  });
}

/** Dry-runs steps that were proposed after the others had been tried. */
export function checkedAlone(look: Look, context: Context, proposals: readonly Proposal[]): Proposal[] {
  return checked(look, context, proposals, (write) =>
    context.mode === 'scan' ? undefined : checkOf(tryOut(look, context, probeOf(write))),
  );
}

function checked(
  look: Look,
  context: Context,
  proposals: readonly Proposal[],
  checkFor: (write: Write) => Check | undefined,
): Proposal[] {
  return look.each(proposals, (proposal): Proposal => {
    if (proposal.kind === 'wait') return proposal;
    if (proposal.kind === 'write') return { ...proposal, check: checkFor(proposal) };
    return {
      ...proposal,
      apply: { ...proposal.apply, check: checkFor(proposal.apply) },
      restore: { ...proposal.restore, check: checkOfRestore(look, context, proposal.restore) },
    };
  });
}

/** A way back cannot be tried before the way there. But rights and admission answer before "it exists" or "not found". */
function checkOfRestore(look: Look, context: Context, restore: Write): Check {
  const later: Check = { by: 'client', why: 'it follows from an earlier step' };
  if (context.mode === 'scan' || !['create', 'delete'].includes(restore.change.op)) return later;
  const [failure] = tryOut(look, context, probeOf(restore)).failures;
  // A dead webhook has either got its bypass by now, or has cost the plan this detour.
  return !failure || isStale(failure) || failedWebhook(failure)
    ? later
    : { by: 'client', why: 'the server would refuse it', forbidden: failure.message };
}

function checkOf(outcome: Outcome): Check {
  const { result } = outcome;
  const [failure] = outcome.failures;
  if (result) return { by: 'server', result };
  if (failure && isForbidden(failure))
    return { by: 'client', why: 'you may not make this change', forbidden: failure.message };
  if (failure && failedWebhook(failure))
    return { by: 'client', why: 'the webhook blocks a dry run until it is bypassed' };
  return {
    by: 'client',
    why: lacksNamespace(outcome) ? 'its namespace does not exist yet' : `its dry run failed: ${failure?.message ?? ''}`,
  };
}
