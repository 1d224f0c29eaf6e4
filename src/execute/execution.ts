import pLimit from 'p-limit';
import type { Cause } from '../model/cause.ts';
import type { Address } from '../model/resource.ts';
import { consentKey, fold, type Action, type Detour, type Wait, type Sent, type Write } from '../model/step.ts';
import { deniesAfterAll, restore, reversal, tookEffect, wayBackOf } from './detour.ts';
import { send, type Sender } from './send.ts';
import { waitFor } from './wait.ts';

const WRITES_AT_ONCE = 32;

/** A fresh diagnosis, set against the plan that is running. */
export interface Review {
  /** Nothing is left to do, or something new needs a new plan. */
  readonly overtaken: boolean;
  /** The consent keys of the writes that are still called for. */
  readonly wanted: ReadonlySet<string>;
}

export interface Surroundings extends Sender {
  readonly deadline: () => number;
  readonly review: (inDetour: boolean, isWaiting: boolean) => Promise<Review>;
  readonly progress: (steps: readonly (Write | Wait)[], left: readonly Address[] | number) => void;
  readonly finished: (steps: readonly (Write | Wait)[]) => void;
}

export type Ending = 'complete' | 'overtaken' | 'timeout' | 'failed';

/** Carries out one plan. However it ends, by an error or a signal too, each detour that was made is put back. */
export class Execution {
  readonly results = new Map<Write | Wait, Sent>();
  /** Restores that failed, which leave the cluster changed. */
  readonly unrestored: Write[] = [];
  reverted?: Cause;
  /** Whether steps ran inside a detour that someone else had made. */
  hasBorrowed = false;
  private readonly around: Surroundings;
  private readonly open: Detour[] = [];
  private wanted?: ReadonlySet<string>;
  private isStale: boolean;

  /** `isStale`: time has passed since the diagnosis, at a prompt. */
  constructor(around: Surroundings, isStale: boolean) {
    this.around = around;
    this.isStale = isStale;
  }

  async run(actions: readonly Action[]): Promise<Ending> {
    for (let index = 0; index < actions.length;) {
      const next = actions.findIndex((action, at) => at >= index && action.kind === 'detour');
      const plain = actions.slice(index, next < 0 ? undefined : next).filter((action) => action.kind !== 'detour');
      for (const steps of fold(plain)) {
        const [first] = steps;
        const ending =
          first?.kind === 'wait'
            ? await this.wait(first)
            : await this.write(steps.filter((step) => step.kind === 'write'));
        if (ending !== 'complete') return ending;
      }
      const detour = actions[next];
      const ending = detour?.kind === 'detour' ? await this.detour(detour) : 'complete';
      if (ending !== 'complete') return ending;
      index = next < 0 ? actions.length : next + 1;
    }
    return 'complete';
  }

  private async review(isWaiting: boolean = false): Promise<boolean> {
    for (const detour of this.open) this.reverted ??= await reversal(this.around.client, detour);
    if (this.reverted) return false;
    const { overtaken, wanted } = await this.around.review(this.open.length > 0, isWaiting);
    this.wanted = wanted;
    return !overtaken;
  }

  /** No write rests on a diagnosis from before a wait: a controller may have come back in the meantime. */
  private async isCurrent(): Promise<boolean> {
    this.around.signal.throwIfAborted();
    if (!this.isStale) return true;
    this.isStale = false;
    return this.review();
  }

  private isWanted(write: Write): boolean {
    return write.change.op === 'nudge' || (this.wanted?.has(consentKey(write)) ?? true);
  }

  private async write(writes: readonly Write[]): Promise<Ending> {
    if (!(await this.isCurrent())) return 'overtaken';
    const errors: unknown[] = [];
    let failed = false;
    let left = writes.length;
    await pLimit(WRITES_AT_ONCE).map(writes, async (write) => {
      if (failed || errors.length > 0 || this.around.signal.aborted) return;
      try {
        const sent: Sent = this.isWanted(write)
          ? await send(this.around, write)
          : { status: 'skipped', detail: 'no longer called for' };
        this.results.set(write, sent);
        failed ||= sent.status === 'failed' && write.change.op !== 'nudge';
        this.around.progress(writes, --left);
      } catch (error) {
        errors.push(error);
      }
    });
    this.around.finished(writes);
    if (errors.length > 0) throw errors[0];
    this.around.signal.throwIfAborted();
    if (failed) return 'failed';
    // The steps after a delete wait for its object, which may now be staying.
    return writes.some((write) => write.change.op === 'delete' && !this.isWanted(write)) ? 'overtaken' : 'complete';
  }

  private async wait(wait: Wait): Promise<Ending> {
    const { client, signal, deadline } = this.around;
    const tick = (pending: readonly Address[]): void => this.around.progress([wait], pending);
    const result = await waitFor(wait, { client, signal, deadline, tick, carryOn: () => this.review(true) });
    this.isStale = true;
    if (result !== 'overtaken')
      this.results.set(wait, result === 'met' ? { status: 'done' } : { status: 'failed', detail: 'timed out' });
    this.around.finished([wait]);
    return result === 'met' ? 'complete' : result;
  }

  private async detour(detour: Detour): Promise<Ending> {
    if (!(await this.isCurrent())) return 'overtaken';
    const { apply, inner } = detour;
    if (this.isWanted(apply) && (await deniesAfterAll(this.around.client, detour, this.around.signal)))
      return 'overtaken';
    const applied: Sent = this.isWanted(apply)
      ? await send(this.around, apply, { wayBack: wayBackOf(detour.restore) })
      : { status: 'skipped', detail: 'no longer called for' };
    this.results.set(apply, applied);
    // A detour that someone else has made is theirs to put back, and a namespace that they have made is theirs to keep.
    if (applied.status === 'skipped' || (applied.status === 'failed' && !applied.mayHaveLanded)) {
      this.around.finished([apply]);
      if (applied.status === 'failed') return 'failed';
      if (apply.change.op === 'create') return 'overtaken';
      this.hasBorrowed ||= this.isWanted(apply);
      return this.run(inner);
    }
    this.open.push(detour);
    try {
      this.around.finished([apply]);
      if (applied.status === 'failed') return 'failed';
      if (!(await tookEffect(this.around.client, detour, this.around.signal))) {
        this.reverted = await reversal(this.around.client, detour);
        this.results.set(apply, { ...applied, status: 'failed', detail: 'the bypass never took effect' });
        return 'failed';
      }
      // Behind a bypass, a dry run reaches webhooks and policies that it could not before.
      this.isStale ||= detour.probe !== undefined || apply.change.op === 'create';
      return await this.run(inner);
    } finally {
      this.open.pop();
      const sent = await restore(this.around, detour.restore);
      // A gateway can give up on a request, and still deliver it.
      const mayYetLand = applied.status === 'failed' && sent.status === 'skipped';
      const restored: Sent = mayYetLand
        ? { status: 'failed', detail: 'the change got no answer, and may yet land' }
        : sent;
      this.results.set(detour.restore, restored);
      if (restored.status === 'failed') this.unrestored.push(detour.restore);
      else if (applied.entry) await this.around.journal.restored(applied.entry);
      this.around.finished([detour.restore]);
    }
  }
}
