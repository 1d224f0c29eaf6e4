import { traitsOf } from '../findings/codes.ts';
import type { Context } from '../findings/context.ts';
import type { CheckedFinding, Finding } from '../findings/finding.ts';
import { observed, runRule } from '../findings/rule.ts';
import type { Graph } from '../graph/graph.ts';
import { uidsOf } from '../k8s/builtin-types.ts';
import { failedWebhook, isBudgetRefusal, isForbidden, isStale, isUncollected } from '../k8s/failure.ts';
import { gate } from '../plan/gate.ts';
import type { Reader } from '../snapshot/reader.ts';
import { isDone } from '../steps/change.ts';
import { openingWrites, type Check, type Proposal, type Write } from '../steps/step.ts';
import { deadWebhooks } from './dead-webhook.ts';
import { dryRunOf, lacksNamespace, sampleOf, tryOut, tryWrites, type DryRunCheck, type Outcome } from './dry-runs.ts';
import { blockingOrphan } from './missing-namespace.ts';
import { refusalOf } from './refusal.ts';

interface Checked {
  /** New findings: the webhooks, policies and validation errors that refuse a request. */
  readonly refusals: readonly CheckedFinding[];
  readonly findings: readonly CheckedFinding[];
}

/** Tries the steps as dry runs, and also the requests that `others` gives. A refused step is withdrawn. */
export function checkSteps(
  read: Reader,
  context: Context,
  graph: Graph,
  proposed: readonly CheckedFinding[],
  others?: (read: Reader, context: Context, graph: Graph, writes: readonly Write[]) => DryRunCheck[],
): Checked {
  const findings = read.each(proposed, (finding) => ({
    ...finding,
    steps: withWholeObjects(read, context, finding.steps),
  }));
  const writes = findings.flatMap(({ steps }) => steps).flatMap(triableWrites);
  const outcomes = read
    .all(
      () => tryWrites(read, context, graph, writes),
      () => read.each(others?.(read, context, graph, writes) ?? [], (attempt) => tryOut(read, context, attempt)),
    )
    .flat();
  const refusals = read.each(outcomes, (outcome) =>
    lacksNamespace(outcome)
      ? blockingOrphan(context, graph, outcome.attempt)
      : refusalOf(read, context, graph, outcome),
  );
  const refused = outcomes.filter((_, index) => refusals[index]);
  const refusedObjects = new Set(refused.map(({ attempt }) => attempt.address.uid));
  const open = graph.of === 'live' ? [] : outcomes.filter(({ attempt }) => !refusedObjects.has(attempt.address.uid));
  const dead = runRule(read, () => deadWebhooks(read, context, graph, open)).map((each) =>
    gate(context, graph.target, each),
  );
  const found = [...refusals.flatMap((each) => (each ? observed(each) : [])), ...dead];

  const affectedBy = (some: readonly Finding[]): Set<string> => uidsOf(some.flatMap(({ affected }) => affected));
  const [explained, stopped] = [affectedBy(found), affectedBy(found.filter(({ state }) => state === 'blocked'))];
  const isUnreachable = dead.some(({ state }) => state === 'blocked');
  const unreachable = outcomes.filter(({ failures }) => isUnreachable && failures.some(failedWebhook));
  const withdrawn = new Set([...refused, ...unreachable].map(({ attempt }) => attempt.write));
  const isLost = (write: Write): boolean =>
    withdrawn.has(write) || (write.stage === 'remove-later' && stopped.has(write.address.uid ?? ''));
  const checks = new Map(outcomes.map((outcome) => [outcome.attempt.write, checkOf(outcome)]));
  const isExplained = (finding: CheckedFinding): boolean =>
    traitsOf(finding).yieldsToRefusal === true &&
    openingWrites(finding.steps).every(({ risk }) => risk === 'forced') &&
    finding.affected.every(({ metadata }) => explained.has(metadata.uid));

  const kept = read.each(
    findings.filter((each) => !isExplained(each)),
    (finding): CheckedFinding => {
      const steps = finding.steps.filter((each) => !triableWrites(each).some(isLost));
      const isBlocked =
        steps.length < finding.steps.length && (traitsOf(finding).stopsAllSteps || openingWrites(steps).length === 0);
      return isBlocked
        ? { ...finding, state: 'blocked', steps: [] }
        : { ...finding, steps: checked(read, context, steps, (write) => checks.get(write)) };
    },
  );
  return {
    findings: kept,
    refusals: read.each(found, (each) => ({ ...each, steps: checkedAlone(read, context, each.steps) })),
  };
}

/** An object that is removed temporarily must be created again. Admission answers before "already exists" does. */
const triableWrites = (proposal: Proposal): Write[] => [
  ...openingWrites([proposal]),
  ...(proposal.kind === 'temporary' && proposal.restore.change.op === 'create' ? [proposal.restore] : []),
];

/** A diff shows the lines around a change, so it needs whole objects where the rules read only metadata. */
function withWholeObjects(read: Reader, { mode }: Context, proposals: readonly Proposal[]): readonly Proposal[] {
  if (mode !== 'diff') return proposals;
  return read.each(proposals, (proposal) => {
    if (proposal.kind !== 'write' || !proposal.seen || proposal.seen.kind || proposal.change.op === 'delete')
      return proposal;
    const found = read.get(proposal.address);
    const whole = found.ok && found.value;
    return whole && whole.metadata.uid === proposal.address.uid && !isDone(proposal.change, whole)
      ? { ...proposal, seen: whole }
      : proposal;
  });
}

/**
 * Dry-runs steps only to show the result, and makes no findings. `areFarAhead` means that the steps are checked again
 * before they run. A fix then tries one of each sort, to check the user's permissions.
 */
export function checkedAlone(
  read: Reader,
  context: Context,
  proposals: readonly Proposal[],
  areFarAhead: boolean = false,
): Proposal[] {
  const all = context.mode === 'scan' ? [] : openingWrites(proposals).map((write) => dryRunOf(write));
  const tried = new Map(
    (areFarAhead && context.mode === 'fix' ? sampleOf(all, 1) : all).map((each) => [each.write, each]),
  );
  return checked(read, context, proposals, (write) => {
    const attempt = tried.get(write);
    return attempt && checkOf(tryOut(read, context, attempt));
  });
}

function checked(
  read: Reader,
  context: Context,
  proposals: readonly Proposal[],
  checkFor: (write: Write) => Check | undefined,
): Proposal[] {
  return read.each(proposals, (proposal): Proposal => {
    if (proposal.kind === 'wait') return proposal;
    if (proposal.kind === 'write') return { ...proposal, check: checkFor(proposal) };
    return {
      ...proposal,
      apply: { ...proposal.apply, check: checkFor(proposal.apply) },
      restore: { ...proposal.restore, check: checkOfRestore(read, context, proposal.restore) },
    };
  });
}

/** A restore cannot succeed before its change. But its dry run still shows a refusal by RBAC or admission. */
function checkOfRestore(read: Reader, context: Context, restore: Write): Check {
  const later: Check = { by: 'client', why: 'it depends on an earlier step' };
  if (context.mode === 'scan' || !['create', 'delete'].includes(restore.change.op)) return later;
  const [failure] = tryOut(read, context, dryRunOf(restore)).failures;
  // A dead webhook is bypassed by then. If it cannot be, this temporary change is not planned.
  return !failure || isUncollected(failure) || isStale(failure) || failedWebhook(failure)
    ? later
    : { by: 'client', why: 'the server would refuse it', forbidden: failure.message };
}

function checkOf(outcome: Outcome): Check {
  const { result } = outcome;
  const [failure] = outcome.failures;
  if (result) return { by: 'server', result };
  if (failure && isUncollected(failure)) return { by: 'client', why: 'this is a dump' };
  if (failure && isForbidden(failure))
    return { by: 'client', why: 'you may not make this change', forbidden: failure.message };
  if (failure && isBudgetRefusal(failure))
    return { by: 'client', why: 'its disruption budget allows it only after the earlier steps' };
  if (failure && failedWebhook(failure))
    return { by: 'client', why: 'the webhook blocks a dry run until it is bypassed' };
  return {
    by: 'client',
    why: lacksNamespace(outcome) ? 'its namespace does not exist yet' : `its dry run failed: ${failure?.message ?? ''}`,
  };
}
