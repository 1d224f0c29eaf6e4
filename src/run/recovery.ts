import { checkedAlone } from '../admission/check-steps.ts';
import { causesOf } from '../engine/group.ts';
import { traitsOf } from '../findings/codes.ts';
import { kubectl, unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import { gather, onlyNotice, singleCause, type Assessment, type Diagnosis } from '../findings/diagnosis.ts';
import type { Cause, Observation } from '../findings/finding.ts';
import { requireForce, runRule } from '../findings/rule.ts';
import { CONFIG_MAPS, NAMESPACES } from '../k8s/builtin-types.ts';
import { addressOf, keyOfItem, label, referenceTo, sameType, type Address } from '../k8s/resource.ts';
import { gate, isAllowed } from '../plan/gate.ts';
import { observe } from '../snapshot/observe.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { marksIn, unlabelCommand, type Mark } from './marks.ts';
import { recordAsReverted, type Leftovers, type OpenChange } from './open-changes.ts';
import type { Diagnoser } from './planner.ts';
import { revertState, type RevertState } from './revert.ts';
import type { ReadOnlySession } from './session.ts';
import { targetKeysOf } from './target-keys.ts';

const CODE = 'detour-left-behind';

type Report = Pick<Assessment, 'results' | 'causes' | 'notices'>;

/**
 * Deals with the temporary changes that earlier runs left. `undo`, and a run on the same target, revert them as steps
 * of their plan. Any other run only reports them.
 */
export class Recovery {
  private readonly session: ReadOnlySession;
  private readonly inner: Diagnoser;
  private readonly leftovers: Leftovers;
  private related: readonly OpenChange[] = [];
  /** This run may make the same change again. That must not look as if the earlier one were still open. */
  private readonly ended = new Set<OpenChange>();

  constructor(session: ReadOnlySession, inner: Diagnoser, leftovers: Leftovers) {
    this.session = session;
    this.inner = inner;
    this.leftovers = leftovers;
  }

  /** The command's own diagnosis, together with the reverts that belong to its targets. */
  readonly diagnoser: Diagnoser = {
    first: (read, context) => {
      const own = this.inner.first(read, context);
      const { selection } = this.inner;
      const named = selection ? targetKeysOf(read, context, selection) : [];
      const found = own.results.filter(({ isTeardown }) => !isTeardown).map(({ target }) => keyOfItem(target));
      const keys = new Set([...named, ...found]);
      if (this.session.journal) this.session.journal.targets = [...keys];
      this.related = context.mode === 'scan' ? [] : this.leftovers.changes.filter((each) => this.isRelated(each, keys));
      return this.withReverts(read, context, own);
    },
    again: (read, context, targets) => {
      const reverted = new Set<Address>(this.related.map(({ revert }) => revert.address));
      const own = this.inner.again(
        read,
        context,
        targets.filter((target) => !reverted.has(target)),
      );
      return this.withReverts(read, context, own);
    },
  };

  private isRelated({ past, revert, isCertain }: OpenChange, keys: ReadonlySet<string>): boolean {
    if (!isCertain) return false;
    // A fix has already tried to close a bypass.
    if (revert.change.op === 'unexempt' && this.inner.undoes === undefined) return false;
    if (this.inner.undoes !== undefined) return past.run === this.inner.undoes;
    // `orphans` finds its temporary namespace by the label, and no other command deletes one.
    if (sameType(revert.address.type, NAMESPACES)) return false;
    return past.targets ? past.targets.some((key) => keys.has(key)) : past.command === this.session.journal?.command;
  }

  private withReverts(read: Reader, context: Context, own: Diagnosis): Diagnosis {
    const isBusy = own.results.some(({ findings }) => findings.every(({ state }) => state !== 'blocked'));
    const reverts = read.each(this.related, (change) => {
      const state = this.ended.has(change) ? undefined : revertState(read, change.revert);
      if (state?.is === 'over') this.ended.add(change);
      return state ? asStep(read, context, change, state, isBusy) : gather([]);
    });
    return gather([own, ...reverts]);
  }

  /** This does not depend on a diagnosis, so it can run beside one. */
  searchMarks(context: Context): Promise<Mark[]> {
    return observe(this.session.source, (read) => marksIn(read, context));
  }

  /**
   * The changes that are no part of this run's plan. A fix also notes in the journal which changes are over. A change
   * that can no longer be reverted counts as over only if the user has agreed to this run.
   */
  async report(
    context: Context,
    reported: readonly Cause[],
    marks: readonly Mark[],
    hasConsent: boolean = false,
  ): Promise<Report> {
    const { session, leftovers, related } = this;
    const { report, over } = await observe(session.source, (read) => {
      const states = read.each(leftovers.changes, (change) => ({ change, state: this.stateOf(read, change) }));
      const known = new Set(
        reported
          .filter((cause) => traitsOf(cause).isTemporaryChange || cause.subject.kind === NAMESPACES.kind)
          .map(({ subject }) => label(subject)),
      );
      const others = states.filter(
        ({ change }) => !related.includes(change) && !known.has(label(change.revert.address)),
      );
      const open = states.filter(({ state }) => state.is !== 'over').map(({ change }) => label(change.revert.address));
      const inJournal = new Set([...known, ...open, ...leftovers.active.map((address) => label(address))]);
      const { results, notices } = gather([
        ...withoutRecords(others).map(({ change, state }) => asReport(context, change, state)),
        ...marks.filter(({ item }) => !inJournal.has(label(item))).map((mark) => this.markReport(mark)),
      ]);
      const isOver = ({ change, state }: (typeof states)[number]): boolean =>
        state.is === 'over' || (state.is === 'obsolete' && hasConsent && related.includes(change));
      return {
        report: { results, causes: causesOf(read, results), notices: [...notices, ...leftovers.notices] },
        over: states.filter(isOver).map(({ change }) => change),
      };
    });
    if (context.mode === 'fix') recordAsReverted(over);
    return report;
  }

  private stateOf(read: Reader, change: OpenChange): RevertState {
    if (this.ended.has(change)) return { is: 'over' };
    const why = 'It is not known whether that run was on this cluster, because namespace/kube-system cannot be read.';
    return change.isCertain ? revertState(read, change.revert) : { is: 'blocked', why };
  }

  /** A scan reports a mark in its scope as a cause. For other commands it is a warning, because its run may be active. */
  private markReport({ item, summary, advice }: Mark): Diagnosis {
    const { selection } = this.inner;
    const active = 'That run is still active, or it was killed. This machine has no journal of it.';
    if (selection?.of !== 'cluster' || (selection.namespace ?? item.metadata.namespace) !== item.metadata.namespace)
      return onlyNotice({
        code: CODE,
        level: 'warning',
        summary: `${summary} ${active}`,
        affected: [referenceTo(item)],
        advice,
      });
    const finding = {
      code: CODE,
      groupKey: summary,
      subject: referenceTo(item),
      affected: [],
      state: 'blocked',
    } as const;
    return singleCause(addressOf(item), headlineOf(addressOf(item)), {
      ...finding,
      summary,
      evidence: [active],
      advice,
    });
  }
}

const headlineOf = (address: Address): string =>
  `An earlier run changed ${label(address)} temporarily, and did not revert that.`;

/** The record of an APIService is not worth a line of its own while that APIService is reported. */
function withoutRecords<T extends { change: OpenChange; state: RevertState }>(all: readonly T[]): T[] {
  const isRecord = ({ change }: T): boolean => sameType(change.revert.address.type, CONFIG_MAPS);
  const runs = unique(
    all.filter((each) => !isRecord(each) && each.state.is !== 'over').map(({ change }) => change.past),
  );
  return all.filter((each) => !isRecord(each) || !runs.includes(each.change.past));
}

function findingFor(context: Context, { past, entry, revert }: OpenChange, why?: string): Observation {
  const { address, change } = revert;
  const canKeep = sameType(address.type, NAMESPACES) || (change.op === 'set' && change.mark !== undefined);
  return {
    code: CODE,
    groupKey: `${past.run} ${entry.n}`,
    summary: `Run ${past.run} ended without reverting its temporary change to ${label(address)}.`,
    subject: referenceTo(address),
    evidence: [`The step that made the change: ${entry.summary}.`, ...(why ? [why] : [])],
    affected: [],
    advice: canKeep
      ? [{ text: 'To keep it as it is now, remove the mark', command: unlabelCommand(context, address) }]
      : [],
    state: 'blocked',
  };
}

function asReport(context: Context, change: OpenChange, state: RevertState): Diagnosis {
  if (state.is === 'over') return gather([]);
  const { past, revert } = change;
  const finding = findingFor(context, change, state.is === 'due' ? state.doubt : state.why);
  const text = {
    due: 'To revert it',
    obsolete: 'To stop reporting it, without restoring it',
    blocked: 'To check it again',
  }[state.is];
  const advice = [{ text, command: unstick(context, 'undo', past.run) }, ...(finding.advice ?? [])];
  return singleCause(revert.address, headlineOf(revert.address), { ...finding, advice });
}

/** `isBusy`: the run still works on its target. A controller that was scaled up for that is stopped afterwards. */
function asStep(read: Reader, context: Context, change: OpenChange, state: RevertState, isBusy: boolean): Diagnosis {
  const { address } = change.revert;
  if (state.is === 'over') return gather([]);
  if (state.is === 'obsolete') {
    const advice = change.entry.copies.map((file) => ({
      text: 'If the Service comes back, create it from its backup',
      command: kubectl(context, 'apply', '-f', file),
    }));
    return onlyNotice({ code: 'cannot-undo', summary: state.why, affected: [referenceTo(address)], advice });
  }
  if (state.is === 'blocked') return singleCause(address, headlineOf(address), findingFor(context, change, state.why));
  const { write, doubt } = state;
  if (!isAllowed(context, doubt ? { ...write, risk: 'forced' } : write)) return asReport(context, change, state);
  const steps = checkedAlone(read, context, [doubt ? { ...write, risk: 'lossy' } : write]);
  const proposed = { ...findingFor(context, change), state: 'fixable', steps } as const;
  const [finding] = runRule(read, () => [doubt ? requireForce(proposed, doubt, 'To stop it anyway') : proposed]);
  if (!finding) return gather([]);
  const gated = gate({ ...context, words: ['undo', change.past.run] }, address, finding);
  const isDeferred = isBusy && write.change.op === 'set';
  const { results } = singleCause(
    address,
    headlineOf(address),
    isDeferred ? { ...gated, steps: [] } : gated,
    `Nothing is left of the temporary change to ${label(address)}.`,
  );
  const later = isDeferred ? gated.steps.filter((step) => step.kind === 'write') : undefined;
  return { results: results.map((result) => ({ ...result, later })), notices: [] };
}
