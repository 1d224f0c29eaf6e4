import type { Cause } from '../findings/finding.ts';
import type { Address } from '../k8s/resource.ts';
import {
  consentKey,
  fold,
  type Action,
  type Sent,
  type TemporaryChange,
  type Wait,
  type Write,
} from '../steps/step.ts';
import { Freshness } from './freshness.ts';
import { send, type Sender } from './send.ts';
import { deniesAfterAll, restore, revertedByOthers, revertOf, tookEffect } from './temporary-change.ts';
import { waitFor } from './wait.ts';

const WRITES_AT_ONCE = 32;
const STILL_NEEDED: Sent = { status: 'failed', detail: 'the change that it records is still in place' };
const NOT_NEEDED: Sent = { status: 'skipped', detail: 'no longer needed' };

/** The result of comparing a new diagnosis with the running plan. */
export interface Review {
  /** Nothing is left to do, or something new needs a new plan. */
  readonly isOutdated: boolean;
  /** The consent keys of the writes that are still needed. */
  readonly wanted: ReadonlySet<string>;
}

export interface ExecutionEnvironment extends Sender {
  readonly deadline: () => number;
  /** How many milliseconds the last diagnosis took. */
  readonly diagnosisTime: () => number;
  /** Called before a diagnosis in the middle of a step, so that our own writes do not look like a controller's. */
  readonly wrote: () => void;
  readonly review: (inTemporaryChange: boolean, isWaiting: boolean) => Promise<Review>;
  readonly progress: (steps: readonly (Write | Wait)[], left: readonly Address[] | number) => void;
  readonly finished: (steps: readonly (Write | Wait)[]) => void;
}

export type ExecutionEnding = 'complete' | 'outdated' | 'timeout' | 'failed';

/** Runs one plan. Each temporary change is reverted, also after an error or a signal. */
export class Execution {
  readonly sentByStep = new Map<Write | Wait, Sent>();
  /** The reverts that failed. They leave the cluster changed. */
  readonly unrestored: Write[] = [];
  reverted?: Cause;
  /** Whether steps relied on a temporary change that another run made. */
  usedOthersChange = false;
  private readonly env: ExecutionEnvironment;
  private readonly open: TemporaryChange[] = [];
  private wanted?: ReadonlySet<string>;
  private isStale: boolean;
  private readonly freshness: Freshness;

  /** `isStale` is true if time has passed at a prompt since the diagnosis. */
  constructor(env: ExecutionEnvironment, isStale: boolean) {
    this.env = env;
    this.isStale = isStale;
    this.freshness = new Freshness(env, env.diagnosisTime);
  }

  async run(actions: readonly Action[]): Promise<ExecutionEnding> {
    for (let index = 0; index < actions.length;) {
      const next = actions.findIndex((action, at) => at >= index && action.kind === 'temporary');
      const plain = actions.slice(index, next < 0 ? undefined : next).filter((action) => action.kind !== 'temporary');
      for (const steps of fold(plain)) {
        const writes = steps.filter((step) => step.kind === 'write');
        const ending = await (steps[0]?.kind === 'wait' ? this.wait(steps[0]) : this.write(writes));
        if (ending !== 'complete') return ending;
      }
      const temporaryChange = actions[next];
      const ending = temporaryChange?.kind === 'temporary' ? await this.temporaryChange(temporaryChange) : 'complete';
      if (ending !== 'complete') return ending;
      index = next < 0 ? actions.length : next + 1;
    }
    return 'complete';
  }

  private async review(isWaiting: boolean = false): Promise<boolean> {
    for (const temporaryChange of this.open) this.reverted ??= await revertedByOthers(this.env.client, temporaryChange);
    if (this.reverted) return false;
    const { isOutdated, wanted } = await this.freshness.renew(() => this.env.review(this.open.length > 0, isWaiting));
    this.wanted = wanted;
    return !isOutdated;
  }

  /** After a wait or many writes, diagnose again before any write, because a controller may have come back. */
  private async isCurrent(): Promise<boolean> {
    this.env.signal.throwIfAborted();
    if (!this.isStale && !this.freshness.isOutdated) return true;
    this.isStale = false;
    return this.review();
  }

  private isWanted(write: Write): boolean {
    return write.change.op === 'nudge' || (this.wanted?.has(consentKey(write)) ?? true);
  }

  private async write(writes: readonly Write[]): Promise<ExecutionEnding> {
    if (!(await this.isCurrent())) return 'outdated';
    const over = new AbortController();
    if (writes.length > WRITES_AT_ONCE && writes[0]?.change.op === 'remove-finalizer')
      this.freshness.watchControllers(over.signal);
    try {
      for (let next = 0; ;) {
        const sent = await this.sendWhileCurrent(writes, next);
        this.env.signal.throwIfAborted();
        if (sent.hasFailed) return 'failed';
        if ((next = sent.next) === writes.length) break;
        this.env.wrote();
        if (!(await this.review())) return 'outdated';
      }
    } finally {
      over.abort();
      this.env.finished(writes);
    }
    // The next steps wait for the deleted object. If the delete was skipped, they would wait forever.
    return writes.some((write) => write.change.op === 'delete' && this.sentByStep.get(write) === NOT_NEEDED)
      ? 'outdated'
      : 'complete';
  }

  /** Sends the writes from index `first` on, until one fails or the diagnosis is too old. */
  private async sendWhileCurrent(
    writes: readonly Write[],
    first: number,
  ): Promise<{ next: number; hasFailed: boolean }> {
    const errors: unknown[] = [];
    let [next, left, hasFailed] = [first, writes.length - first, false];
    const mayContinue = (): boolean =>
      !hasFailed &&
      errors.length === 0 &&
      !this.env.signal.aborted &&
      (next < first + WRITES_AT_ONCE || !this.freshness.isOutdated);
    const sendInTurn = async (): Promise<void> => {
      for (let write = writes[next]; write && mayContinue(); write = writes[next]) {
        next++;
        const sent = this.isWanted(write) ? await send(this.env, write, { isRestore: write.isRestore }) : NOT_NEEDED;
        this.sentByStep.set(write, sent);
        hasFailed ||= sent.status === 'failed' && write.change.op !== 'nudge';
        this.env.progress(writes, --left);
      }
    };
    await Promise.all(
      Array.from({ length: WRITES_AT_ONCE }, () => sendInTurn().catch((error: unknown) => errors.push(error))),
    );
    if (errors.length > 0) throw errors[0];
    return { next, hasFailed };
  }

  private async wait(wait: Wait): Promise<ExecutionEnding> {
    const tick = (pending: readonly Address[]): void => this.env.progress([wait], pending);
    const result = await waitFor(wait, { ...this.env, tick, shouldContinue: () => this.review(true) });
    this.isStale = true;
    if (result !== 'outdated')
      this.sentByStep.set(wait, result === 'met' ? { status: 'done' } : { status: 'failed', detail: 'timed out' });
    this.env.finished([wait]);
    return result === 'met' ? 'complete' : result;
  }

  private async temporaryChange(temporaryChange: TemporaryChange): Promise<ExecutionEnding> {
    if (!(await this.isCurrent())) return 'outdated';
    const { apply, inner } = temporaryChange;
    if (this.isWanted(apply) && (await deniesAfterAll(this.env.client, temporaryChange, this.env.signal)))
      return 'outdated';
    const purpose = { wayBack: revertOf(temporaryChange.restore) };
    const applied = this.isWanted(apply) ? await send(this.env, apply, purpose) : NOT_NEEDED;
    this.sentByStep.set(apply, applied);
    // If someone else has already made this change, we do not revert it. If they created the namespace, we stop.
    if (applied.status === 'skipped' || (applied.status === 'failed' && !applied.mayHaveLanded)) {
      this.env.finished([apply]);
      if (applied.status === 'failed') return 'failed';
      if (apply.change.op === 'create') return 'outdated';
      this.usedOthersChange ||= this.isWanted(apply);
      return this.run(inner);
    }
    this.open.push(temporaryChange);
    try {
      this.env.finished([apply]);
      if (applied.status === 'failed') return 'failed';
      if (!(await tookEffect(this.env, temporaryChange))) {
        this.reverted = await revertedByOthers(this.env.client, temporaryChange);
        this.sentByStep.set(apply, { ...applied, status: 'failed', detail: 'the bypass never took effect' });
        return 'failed';
      }
      // With the bypass active, a dry run reaches webhooks and policies that it could not reach before.
      this.isStale ||= temporaryChange.probe !== undefined || apply.change.op === 'create';
      return await this.run(inner);
    } finally {
      this.open.pop();
      const isStillNeeded = temporaryChange.isRecord && this.unrestored.length > 0;
      const sent = isStillNeeded ? STILL_NEEDED : await restore(this.env, temporaryChange.restore);
      // A gateway can time out on a request and still deliver it later.
      const mayArriveLater = applied.status === 'failed' && sent.status === 'skipped';
      const restored: Sent = mayArriveLater
        ? { status: 'failed', detail: 'the change got no answer, and may still be applied' }
        : sent;
      this.sentByStep.set(temporaryChange.restore, restored);
      if (restored.status === 'failed') this.unrestored.push(temporaryChange.restore);
      else if (applied.entry) await this.env.journal.restored(applied.entry);
      this.env.finished([temporaryChange.restore]);
    }
  }
}
